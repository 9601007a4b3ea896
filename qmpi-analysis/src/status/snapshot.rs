//! One look at the call that each thread of a run is in.

use crate::run::{Problem, Run};
use crate::sites::{Site, Sites};
use qmpi_records::cells::{CurrentCall, Flags, LISTED_PEERS, Peer};
use qmpi_records::{RecordingTool, Records};
use std::collections::BTreeSet;
use std::rc::Rc;

pub struct Thread {
    pub rank: u32,
    pub site: Rc<Site>,
    pub call: CurrentCall,
    /// Its rank has finalized MPI.
    pub has_finalized: bool,
}

/// Threads that are in the same collective have the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CollectiveKey<'a> {
    comm: u64,
    function: &'a str,
}

impl Thread {
    pub fn is_inside(&self) -> bool {
        self.call.inside != 0
    }

    pub fn peers(&self) -> Vec<Peer> {
        let count = if self.is_inside() { self.call.count as usize } else { 0 };
        self.call.peers.iter().take(count).map(|&word| Peer::unpack(word)).collect()
    }

    /// The ranks of the collective that it is in, as far as they are known.
    pub fn members(&self, world_size: u32) -> BTreeSet<u32> {
        let (CurrentCall { peers, stride, .. }, count) = (self.call, self.call.members.min(world_size.into()));
        let members: Vec<u64> = if count as usize <= LISTED_PEERS {
            peers[..count as usize].into()
        } else if stride != 0 {
            (0..count).map(|index| peers[0].wrapping_add(index.wrapping_mul(stride))).collect()
        } else {
            Vec::new()
        };
        members.into_iter().filter_map(|member| member.try_into().ok()).collect()
    }

    pub fn collective(&self) -> Option<CollectiveKey<'_>> {
        (self.is_inside() && self.call.members > 0)
            .then_some(CollectiveKey { comm: self.call.comm, function: &self.site.function })
    }
}

#[derive(Default)]
pub struct Snapshot {
    /// In the order of their ranks.
    pub threads: Vec<Thread>,
    pub size: u32,
    /// One of its processes is alive on this host.
    pub is_running: bool,
    /// Some files are copies from other hosts, and may be seconds old.
    pub may_lag: bool,
    pub problems: Vec<Problem>,
}

fn is_alive(records: &Records) -> bool {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let maps = || std::fs::read_to_string(format!("/proc/{}/maps", records.process.pid)).unwrap_or_default();
    let is_recording = || [".qrec", "qmpi-records"].iter().any(|mark| maps().contains(mark));
    records.process.stopped == 0 && records.text(records.process.host) == host.trim() && is_recording()
}

/// Threads outside MPI say nothing about a hang, unless all are. Then the last to leave stands for the rank.
fn telling_threads(records: &Records, sites: &mut Sites) -> Vec<Thread> {
    let (local, has_finalized) = (sites.of(records), records.process.stopped != 0);
    let thread = |call: CurrentCall| {
        Some(Thread { rank: records.rank(), site: sites.all[local.get(&call.site)?.id].clone(), call, has_finalized })
    };
    let mut threads: Vec<Thread> = records.all().filter_map(thread).collect();
    threads.sort_by_key(|thread| std::cmp::Reverse((thread.is_inside(), thread.call.since)));
    threads.truncate(threads.iter().filter(|thread| thread.is_inside()).count().max(1));
    threads
}

impl Snapshot {
    /// Each rank is taken from the best informed of its tools.
    pub fn take(run: &Run, sites: &mut Sites) -> Snapshot {
        let with_tool = |instance| {
            Some((run.tool_of(String::as_str(instance)).filter(|tool| tool.keeps_current_calls())?, instance))
        };
        let instances: BTreeSet<(RecordingTool, &String)> = run.instances.keys().filter_map(with_tool).collect();
        let (mut snapshot, mut seen) = (Snapshot::default(), BTreeSet::new());
        for (_, instance) in instances {
            if run.instances[instance].keys().all(|rank| seen.contains(rank)) {
                continue;
            }
            run.read(instance, &mut snapshot.problems, |records| {
                snapshot.size = records.process.size as u32;
                let is_lagging = records.process.stopped == 0 && records.process.flags().contains(Flags::LAGGING);
                snapshot.may_lag |= is_lagging && !is_alive(&records);
                snapshot.is_running = snapshot.is_running || is_alive(&records);
                if seen.insert(records.rank()) {
                    snapshot.threads.extend(telling_threads(&records, sites));
                }
            });
        }
        snapshot.threads.sort_by_key(|thread| thread.rank);
        snapshot
    }
}
