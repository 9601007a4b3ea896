//! Which ranks wait for which, and whether that makes a cycle.

use super::snapshot::{CollectiveKey, Snapshot, State, Thread};
use qmpi_records::cells::Peer;
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};

/// A collective waits for all its absent members. This many of them are enough to find a cycle, as a rule.
const MAX_AWAITED_MEMBERS: usize = 16;

/// For each collective in progress, the members that are not in it.
pub type Absentees<'a> = BTreeMap<CollectiveKey<'a>, Vec<u32>>;

pub fn absentees(snapshot: &Snapshot) -> Absentees<'_> {
    let mut absent: BTreeMap<CollectiveKey, BTreeSet<u32>> = BTreeMap::new();
    for thread in &snapshot.threads {
        if let Some(key) = thread.collective() {
            absent.entry(key).or_insert_with(|| thread.members(snapshot.size)).remove(&thread.rank);
        }
    }
    absent.into_iter().map(|(key, ranks)| (key, ranks.into_iter().collect())).collect()
}

/// A rank on the path of the search, with how many of the ranks that it awaits have been tried.
struct Visit {
    rank: u32,
    tried: usize,
}

/// Depth-first, without recursion: a ring of 100,000 ranks is one path.
fn find_cycle(awaited_by: &BTreeMap<u32, Vec<u32>>) -> Vec<u32> {
    let (mut finished, mut on_path) = (FxHashSet::default(), FxHashSet::default());
    for &start in awaited_by.keys() {
        let mut path = vec![Visit { rank: start, tried: 0 }];
        on_path.insert(start);
        while let Some(visit) = path.last_mut() {
            let awaited = awaited_by.get(&visit.rank).filter(|_| !finished.contains(&visit.rank));
            let Some(&next) = awaited.and_then(|awaited| awaited.get(visit.tried)) else {
                on_path.remove(&visit.rank);
                finished.insert(visit.rank);
                path.pop();
                continue;
            };
            visit.tried += 1;
            if !on_path.insert(next) {
                return path.iter().map(|visit| visit.rank).skip_while(|&rank| rank != next).collect();
            }
            path.push(Visit { rank: next, tried: 0 });
        }
    }
    Vec::new()
}

/// Messages as a send offers them or a receive asks for them. A receive's sender and tag may be wildcards.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Envelope {
    from: i32,
    to: i32,
    tag: i32,
}

impl Envelope {
    fn of(rank: u32, peer: &Peer) -> Envelope {
        let (from, to) = if peer.sending { (rank as i32, peer.rank) } else { (peer.rank, rank as i32) };
        Envelope { from, to, tag: peer.tag }
    }

    /// What the receives that could take this send ask for.
    fn takers(self) -> impl Iterator<Item = Envelope> {
        [self.from, Peer::ANY_RANK]
            .into_iter()
            .flat_map(move |from| [self.tag, Peer::ANY_TAG].map(|tag| Envelope { from, tag, ..self }))
    }
}

/// The sends and the receives that ranks are in.
#[derive(Default)]
struct Offers {
    asked: FxHashSet<Envelope>,
    /// The takers of all sends.
    answered: FxHashSet<Envelope>,
}

impl Offers {
    fn add(&mut self, rank: u32, peer: &Peer) {
        if peer.sending {
            self.answered.extend(Envelope::of(rank, peer).takers());
        } else {
            self.asked.insert(Envelope::of(rank, peer));
        }
    }

    /// Whether the other end is there too. A send and its receive are under way, however long they take.
    fn is_under_way(&self, rank: u32, peer: &Peer) -> bool {
        let envelope = Envelope::of(rank, peer);
        if peer.sending {
            envelope.takers().any(|taker| self.asked.contains(&taker))
        } else {
            self.answered.contains(&envelope)
        }
    }
}

/// Ranks of which each waits for the next, and the last for the first. Only threads that are stuck count.
pub fn cycle(snapshot: &Snapshot, absentees: &Absentees, is_stuck: impl Fn(&Thread) -> bool) -> Vec<u32> {
    let stuck: Vec<&Thread> = snapshot.threads.iter().filter(|thread| thread.is_inside() && is_stuck(thread)).collect();
    let blocked: FxHashSet<u32> = stuck.iter().map(|thread| thread.rank).collect();
    let blocked_among =
        |ranks: &[u32]| ranks.iter().copied().filter(|rank| blocked.contains(rank)).take(MAX_AWAITED_MEMBERS).collect();
    let blocked_absentees: Absentees = absentees.iter().map(|(&key, ranks)| (key, blocked_among(ranks))).collect();
    let mut offers = Offers::default();
    for thread in &snapshot.threads {
        for peer in thread.peers() {
            offers.add(thread.rank, &peer);
        }
    }

    let mut awaited_by: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for thread in stuck {
        // Any rank could end a wildcard receive, so it waits for a particular one only when all are blocked.
        let for_any = (blocked.len() == snapshot.size as usize && thread.state == State::Inside)
            .then(|| (thread.rank + 1) % snapshot.size);
        let unanswered = thread.peers().into_iter().filter(|peer| !offers.is_under_way(thread.rank, peer));
        let ranks =
            unanswered.filter_map(|peer| if peer.rank == Peer::ANY_RANK { for_any } else { peer.rank.try_into().ok() });
        let awaited = awaited_by.entry(thread.rank).or_default();
        awaited.extend(ranks.filter(|rank| blocked.contains(rank)));
        if let Some(key) = thread.collective() {
            awaited.extend(&blocked_absentees[&key]);
        }
    }
    find_cycle(&awaited_by)
}

#[cfg(test)]
mod tests {
    use super::*;
    use qmpi_records::cells::{Cell, CurrentCall, LISTED_PEERS};

    #[test]
    fn a_cycle_is_found_past_a_tail_and_not_in_a_chain() {
        let graph = |edges: &[(u32, &[u32])]| {
            find_cycle(&edges.iter().map(|(rank, awaited)| (*rank, awaited.to_vec())).collect())
        };
        assert_eq!(graph(&[(0, &[1]), (1, &[4, 2]), (2, &[3]), (3, &[1])]), [1, 2, 3]);
        assert_eq!(graph(&[(0, &[1, 2]), (1, &[2]), (2, &[])]), [0; 0]);
    }

    #[test]
    fn a_send_and_its_receive_are_no_cycle() {
        let thread = |rank, peer: Peer| {
            let call = CurrentCall { inside: 1, count: 1, peers: [peer.pack(); LISTED_PEERS], ..Cell::zero() };
            Thread {
                seconds: 0.0,
                rank,
                site: Default::default(),
                call,
                state: State::Inside,
                open: None,
                origin: None,
            }
        };
        let cycle_with = |receive_tag| {
            let send = thread(0, Peer { rank: 1, tag: 5, sending: true });
            let receive = thread(1, Peer { rank: 0, tag: receive_tag, sending: false });
            let mut snapshot = Snapshot::default();
            (snapshot.threads, snapshot.size) = (vec![send, receive], 2);
            cycle(&snapshot, &Absentees::new(), |_| true)
        };
        assert_eq!([cycle_with(5), cycle_with(Peer::ANY_TAG), cycle_with(6)], [vec![], vec![], vec![0, 1]]);
    }
}
