//! Each communicator's members in the order of their ranks. OTF2 names a peer by its rank in the communicator.

use crate::replay::Trace;
use qmpi_records::events::Event;
use rustc_hash::FxHashMap;

pub const WORLD_COMM_ID: u64 = 1;
const BUFFER: usize = 64 << 10;
/// Stands for a rank that no event gives, so that such members come last.
const UNKNOWN: u64 = u64::MAX;

/// For each communicator by its id, each member's rank by its world rank.
pub struct Members {
    by_comm: FxHashMap<u64, FxHashMap<u32, u64>>,
    world_size: u64,
}

impl Members {
    /// Reads all events once. Where members have not said their ranks, the ranks are closed up and those members come
    /// last, in the order of the world. That is so for intercommunicators, and for the traces of the first release.
    pub fn of(trace: &Trace) -> Members {
        let mut by_comm: FxHashMap<u64, FxHashMap<u32, u64>> = FxHashMap::default();
        for process in &trace.processes {
            for event in process.records.streams(BUFFER).flatten() {
                let (comm, other) = match event {
                    Event::Send(message, _) | Event::Receive(message, _) => (message.comm, message.peer),
                    Event::Collective(collective, _) => (collective.comm, collective.root),
                    Event::Member { comm, rank } => {
                        by_comm.entry(comm).or_default().insert(process.rank, rank);
                        continue;
                    }
                    _ => continue,
                };
                if comm != WORLD_COMM_ID {
                    let members = by_comm.entry(comm).or_default();
                    for member in [process.rank].into_iter().chain(u32::try_from(other)) {
                        members.entry(member).or_insert(UNKNOWN);
                    }
                }
            }
        }
        for members in by_comm.values_mut() {
            for (member, rank) in in_order(members).into_iter().zip(0..) {
                members.insert(member as u32, rank);
            }
        }
        Members { by_comm, world_size: trace.size() }
    }

    /// The rank in a communicator of the process with this world rank, unless that is none.
    pub fn rank_in(&self, comm: u64, world_rank: i32) -> Option<u32> {
        let world_rank = u32::try_from(world_rank).ok()?;
        if comm == WORLD_COMM_ID { Some(world_rank) } else { Some(*self.by_comm.get(&comm)?.get(&world_rank)? as u32) }
    }

    /// A communicator's members as world ranks.
    pub fn list(&self, comm: u64) -> Vec<u64> {
        if comm == WORLD_COMM_ID {
            (0..self.world_size).collect()
        } else {
            self.by_comm.get(&comm).map(in_order).unwrap_or_default()
        }
    }
}

fn in_order(members: &FxHashMap<u32, u64>) -> Vec<u64> {
    let mut list: Vec<(u64, u32)> = members.iter().map(|(&member, &rank)| (rank, member)).collect();
    list.sort_unstable();
    list.into_iter().map(|(_, member)| member.into()).collect()
}
