//! A profile by call path, and as a tree from the program's start down.

use super::spread::Totals;
use crate::sites::{CallPath, Frame};
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// All calls by one path.
#[derive(Serialize)]
pub struct PathRow {
    /// The path.
    #[serde(flatten)]
    pub path: Arc<CallPath>,
    /// Their sums.
    #[serde(flatten)]
    pub total: Totals,
}

/// A frame of the call tree, with all calls below it. The tree follows each path down to the user's innermost line, and
/// has then only what that line has called, and the MPI function.
#[derive(Serialize)]
pub struct TreeRow {
    /// How many rows lie above it. Its parent is the last row before it with a lesser depth.
    pub depth: usize,
    /// That of an MPI function has only the name.
    #[serde(flatten)]
    pub frame: Frame,
    /// The sums.
    #[serde(flatten)]
    pub total: Totals,
}

#[derive(Default)]
struct Node {
    total: Totals,
    children: BTreeMap<Frame, Node>,
}

impl Node {
    fn list(self, depth: usize, rows: &mut Vec<TreeRow>) {
        let mut children: Vec<(Frame, Node)> = self.children.into_iter().collect();
        children.sort_by(|(_, a), (_, b)| b.total.seconds.total_cmp(&a.total.seconds));
        for (frame, node) in children {
            rows.push(TreeRow { depth, frame, total: node.total });
            node.list(depth + 1, rows);
        }
    }
}

/// Each row comes before those below it, and the slower of two before the quicker.
pub fn call_tree(paths: &[PathRow]) -> Vec<TreeRow> {
    let (mut root, mut rows) = (Node::default(), Vec::new());
    for PathRow { path, total } in paths {
        let own = path.own_frame().unwrap_or(0);
        let called = own.checked_sub(1).map(|index| path.frames[index].name());
        let names = called.into_iter().chain([path.function.clone()]).map(Frame::named);
        let mut node = &mut root;
        for frame in path.frames[own..].iter().rev().map(|frame| (**frame).clone()).chain(names) {
            node = node.children.entry(frame).or_default();
            node.total += *total;
        }
    }
    root.list(0, &mut rows);
    rows
}
