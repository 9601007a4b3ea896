//! Each communicator's members in the order of their ranks. OTF2 names a peer by its rank in the communicator.

use crate::replay::Trace;
use qmpi_records::events::Event;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

pub const WORLD_COMM_ID: u64 = 1;
const BUFFER: usize = 64 << 10;
/// Stands for a rank that no event gives, so that such members come last.
const UNKNOWN: u64 = u64::MAX;

/// A process in a communicator, or the difference between two.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Member {
    world_rank: i64,
    rank: i64,
}

/// Members that follow each other at equal steps, in the world and in the communicator.
#[derive(PartialEq, Eq, Hash)]
struct Stretch {
    first: Member,
    step: Member,
    count: i64,
}

impl Stretch {
    fn nth(&self, index: i64) -> Member {
        let Stretch { first, step, .. } = self;
        Member { world_rank: first.world_rank + index * step.world_rank, rank: first.rank + index * step.rank }
    }
}

/// A communicator's members in the order of the world. A regular one takes the same room whatever its size.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Group(Vec<Stretch>);

impl Group {
    fn of_world(size: u64) -> Group {
        Group(vec![Stretch {
            first: Member { world_rank: 0, rank: 0 },
            step: Member { world_rank: 1, rank: 1 },
            count: size as i64,
        }])
    }

    /// No world rank is below the one before. One that is the same is left out.
    fn push(&mut self, world_rank: u32, rank: u32) {
        let member = Member { world_rank: world_rank.into(), rank: rank.into() };
        match self.0.last_mut() {
            Some(last) if last.nth(last.count - 1).world_rank == member.world_rank => {}
            Some(last @ Stretch { count: 1, .. }) => {
                last.step = Member {
                    world_rank: member.world_rank - last.first.world_rank,
                    rank: member.rank - last.first.rank,
                };
                last.count = 2;
            }
            Some(last) if last.nth(last.count) == member => last.count += 1,
            _ => self.0.push(Stretch { first: member, step: Member { world_rank: 1, rank: 1 }, count: 1 }),
        }
    }

    fn size(&self) -> u64 {
        self.0.iter().map(|stretch| stretch.count as u64).sum()
    }

    fn rank_of(&self, world_rank: i64) -> Option<u32> {
        let stretch =
            &self.0[self.0.partition_point(|stretch| stretch.first.world_rank <= world_rank).checked_sub(1)?];
        let index = (world_rank - stretch.first.world_rank) / stretch.step.world_rank;
        (index < stretch.count && stretch.nth(index).world_rank == world_rank).then(|| stretch.nth(index).rank as u32)
    }

    /// The members' world ranks, in the order of the communicator.
    pub fn list(&self) -> Vec<u64> {
        let mut members: Vec<Member> =
            self.0.iter().flat_map(|stretch| (0..stretch.count).map(|index| stretch.nth(index))).collect();
        members.sort_unstable_by_key(|member| member.rank);
        members.into_iter().map(|member| member.world_rank as u64).collect()
    }
}

/// The communicator that an event acts on, and the world rank of its peer or root, which is negative if it has none.
fn use_of(event: Event) -> Option<(u64, i32)> {
    match event {
        Event::Send(message, _) | Event::Receive(message, _) => Some((message.comm, message.peer)),
        Event::Collective(collective, _) => Some((collective.comm, collective.root)),
        Event::Open(opened) => Some((opened.comm, -1)),
        _ => None,
    }
}

/// Each event with its world rank, in the order of the ranks.
fn all_events<'a>(trace: &'a Trace) -> impl Iterator<Item = (u32, Event)> + 'a {
    trace
        .processes
        .iter()
        .flat_map(|process| process.records.streams(BUFFER).flatten().map(|event| (process.rank, event)))
}

/// For communicators of which not every member has said its rank: intercommunicators, those with ranks that left no trace,
/// and those of format version 1. The known ranks are closed up, and the other members follow in the order of the world.
fn pieced_together(trace: &Trace, comms: &FxHashSet<u64>) -> impl Iterator<Item = (u64, Group)> + use<> {
    let mut by_comm: FxHashMap<u64, BTreeMap<u32, u64>> = FxHashMap::default();
    for (own, event) in all_events(trace) {
        if let Event::Member { comm, rank, .. } = event
            && comms.contains(&comm)
        {
            by_comm.entry(comm).or_default().insert(own, rank);
        } else if let Some((comm, other)) = use_of(event).filter(|(comm, _)| comms.contains(comm)) {
            for member in [own].into_iter().chain(u32::try_from(other)) {
                by_comm.entry(comm).or_default().entry(member).or_insert(UNKNOWN);
            }
        }
    }
    by_comm.into_iter().map(|(comm, members)| {
        let mut order: Vec<(u64, u32)> = members.iter().map(|(&member, &rank)| (rank, member)).collect();
        order.sort_unstable();
        let mut group = Group::default();
        for (member, said) in members {
            group.push(member, order.partition_point(|&earlier| earlier < (said, member)) as u32);
        }
        (comm, group)
    })
}

/// By the communicator's id.
pub struct Members(FxHashMap<u64, Group>);

impl Members {
    /// Reads all events once, and once more if some communicators have to be pieced together.
    pub fn of(trace: &Trace) -> Members {
        let (mut groups, mut sizes) = (FxHashMap::<u64, Group>::default(), FxHashMap::default());
        let mut used = FxHashSet::default();
        for (own, event) in all_events(trace) {
            if let Event::Member { comm, rank, size } = event {
                groups.entry(comm).or_default().push(own, rank as u32);
                sizes.insert(comm, size);
            } else if let Some((comm, _)) = use_of(event).filter(|&(comm, _)| comm != WORLD_COMM_ID) {
                used.insert(comm);
            }
        }
        used.retain(|comm| groups.get(comm).is_none_or(|group| group.size() != sizes[comm]));
        if !used.is_empty() {
            groups.extend(pieced_together(trace, &used));
        }
        groups.insert(WORLD_COMM_ID, Group::of_world(trace.size()));
        Members(groups)
    }

    /// The rank in a communicator of the process with this world rank, unless that is none.
    pub fn rank_in(&self, comm: u64, world_rank: i32) -> Option<u32> {
        self.0.get(&comm)?.rank_of(world_rank.into())
    }

    pub fn group(&self, comm: u64) -> Option<&Group> {
        self.0.get(&comm)
    }
}

#[test]
fn a_regular_group_is_one_stretch_and_any_other_is_kept_whole() {
    let group_of = |list: &[u32]| {
        let mut group = Group::default();
        for (world_rank, rank) in list.iter().copied().zip(0..).collect::<BTreeMap<u32, u32>>() {
            group.push(world_rank, rank);
            group.push(world_rank, rank);
        }
        assert!(group.list().into_iter().eq(list.iter().map(|&member| u64::from(member))));
        assert!((-1..12).all(|member| group.rank_of(member)
            == list.iter().position(|&known| i64::from(known) == member).map(|rank| rank as u32)));
        group.0.len()
    };
    assert_eq!([group_of(&[9, 6, 3, 0]), group_of(&[4]), group_of(&[5, 1, 2, 10, 7])], [1, 1, 3]);
}
