//! Which ranks wait for which, and whether that makes a cycle.

use super::snapshot::{CollectiveKey, Snapshot, Thread};
use qmpi_records::cells::Peer;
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
    let mut finished = BTreeSet::new();
    for &start in awaited_by.keys() {
        let (mut path, mut on_path) = (vec![Visit { rank: start, tried: 0 }], BTreeSet::from([start]));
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

/// Whether a receive on one rank could take what a send on another offers.
fn fits(sender: u32, send: &Peer, receiver: u32, receive: &Peer) -> bool {
    send.sending
        && !receive.sending
        && send.rank == receiver as i32
        && [sender as i32, Peer::ANY_RANK].contains(&receive.rank)
        && [send.tag, Peer::ANY_TAG].contains(&receive.tag)
}

/// Whether the other end is there too. A send and its receive are under way, however long they take.
fn is_under_way(peers_by_rank: &BTreeMap<u32, Vec<Peer>>, rank: u32, peer: &Peer) -> bool {
    let candidates = u32::try_from(peer.rank).map_or(0..=u32::MAX, |other| other..=other);
    peers_by_rank.range(candidates).any(|(&other, theirs)| {
        theirs.iter().any(|theirs| fits(rank, peer, other, theirs) || fits(other, theirs, rank, peer))
    })
}

/// Ranks of which each waits for the next, and the last for the first. Only threads that are stuck count.
pub fn cycle(snapshot: &Snapshot, absentees: &Absentees, is_stuck: impl Fn(&Thread) -> bool) -> Vec<u32> {
    let stuck: Vec<&Thread> = snapshot.threads.iter().filter(|thread| thread.is_inside() && is_stuck(thread)).collect();
    let blocked: BTreeSet<u32> = stuck.iter().map(|thread| thread.rank).collect();
    let blocked_among =
        |ranks: &[u32]| ranks.iter().copied().filter(|rank| blocked.contains(rank)).take(MAX_AWAITED_MEMBERS).collect();
    let blocked_absentees: Absentees = absentees.iter().map(|(&key, ranks)| (key, blocked_among(ranks))).collect();
    let mut peers_by_rank: BTreeMap<u32, Vec<Peer>> = BTreeMap::new();
    for thread in &snapshot.threads {
        peers_by_rank.entry(thread.rank).or_default().extend(thread.peers());
    }

    let mut awaited_by: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    for thread in stuck {
        // Any rank could end a wildcard receive, so it waits for a particular one only when all are blocked.
        let for_any = (blocked.len() == snapshot.size as usize).then(|| (thread.rank + 1) % snapshot.size);
        let unanswered = thread.peers().into_iter().filter(|peer| !is_under_way(&peers_by_rank, thread.rank, peer));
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
            Thread { rank, site: Default::default(), call, has_finalized: false }
        };
        let cycle_with = |receive_tag| {
            let send = thread(0, Peer { rank: 1, tag: 5, sending: true });
            let receive = thread(1, Peer { rank: 0, tag: receive_tag, sending: false });
            cycle(&Snapshot { threads: vec![send, receive], size: 2, ..Snapshot::default() }, &Absentees::new(), |_| {
                true
            })
        };
        assert_eq!([cycle_with(5), cycle_with(Peer::ANY_TAG), cycle_with(6)], [vec![], vec![], vec![0, 1]]);
    }
}
