//! Which nodes of a graph of needs can never go on.

use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;

pub enum Needs<Node> {
    /// Of none, that means that it can go on.
    All(Vec<Node>),
    /// Of none, that means that it never will.
    Any(Vec<Node>),
}

/// The nodes that can never go on, among those that can be reached from the first. Each has those that it needs and that never
/// can either.
pub fn stuck<Node: Copy + Eq + Hash>(
    first: impl IntoIterator<Item = Node>,
    mut needs_of: impl FnMut(Node) -> Needs<Node>,
) -> FxHashMap<Node, Vec<Node>> {
    let mut coming = Vec::from_iter(first);
    let mut seen = FxHashSet::from_iter(coming.iter().copied());
    let (mut waiting, mut needed_by, mut free) =
        (FxHashMap::default(), FxHashMap::<Node, Vec<Node>>::default(), Vec::new());
    while let Some(node) = coming.pop() {
        let (missing, needed) = match needs_of(node) {
            Needs::All(needed) => (needed.len(), needed),
            Needs::Any(needed) => (1, needed),
        };
        for &other in &needed {
            needed_by.entry(other).or_default().push(node);
            coming.extend(seen.insert(other).then_some(other));
        }
        if missing == 0 {
            free.push(node);
        } else {
            waiting.insert(node, (missing, needed));
        }
    }
    while let Some(node) = free.pop() {
        for other in needed_by.remove(&node).unwrap_or_default() {
            if let Some((missing, _)) = waiting.get_mut(&other) {
                *missing -= 1;
                if *missing == 0 {
                    waiting.remove(&other);
                    free.push(other);
                }
            }
        }
    }
    let among_stuck = |needed: &Vec<Node>| needed.iter().copied().filter(|other| waiting.contains_key(other)).collect();
    waiting.iter().map(|(&node, (_, needed))| (node, among_stuck(needed))).collect()
}

#[test]
fn one_way_out_frees_a_choice_but_not_a_demand_for_all() {
    let stuck_with = |needs_of_first: fn(Vec<u8>) -> Needs<u8>| {
        let needs = |node| match node {
            0 => needs_of_first(vec![1, 2]),
            1 => Needs::All(vec![0]),
            _ => Needs::All(Vec::new()),
        };
        std::collections::BTreeMap::from_iter(stuck([0], needs))
    };
    assert_eq!(stuck_with(Needs::Any), [].into());
    assert_eq!(stuck_with(Needs::All), [(0, vec![1]), (1, vec![0])].into());
}
