//! One look at the call that each thread of a run is in.

use crate::run::{Ending, Run};
use crate::scan::{Problem, Purpose, Recorded, scan};
use crate::sites::{Site, Sites};
use qmpi_records::cells::{Cell, CurrentCall, Flags, LISTED_PEERS, Peer};
use qmpi_records::clock::Scale;
use qmpi_records::{Place, Records};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

/// Where ranks stand with respect to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// They are outside MPI, and this was their last call.
    After,
    /// They have finalized MPI.
    Finished,
    /// They are in the call.
    Inside,
    /// All their tools that could tell are switched off, so it is not known where they stand.
    Off,
}

/// A thread in one call. Its rank, and the tick at which it entered.
pub type Stay = (u32, u64);

pub struct Thread {
    pub rank: u32,
    pub site: Arc<Site>,
    pub call: CurrentCall,
    pub state: State,
    /// For how long it has been in the call.
    pub seconds: f64,
    /// Where `call` was read from.
    pub origin: Option<(Arc<Path>, Place)>,
}

/// Threads that are in the same collective have the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CollectiveKey<'a> {
    comm: u64,
    function: &'a str,
}

impl Thread {
    pub fn is_inside(&self) -> bool {
        self.state == State::Inside
    }

    pub fn stay(&self) -> Stay {
        (self.rank, self.call.since)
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
    /// Some files are copies, from this host or from others.
    has_copies: bool,
    pub problems: Vec<Problem>,
}

/// For how long a thread has been in its call, as far as is known, if its process has not finished.
pub fn seconds_inside(records: &Records, call: &CurrentCall) -> f64 {
    let process = &records.process;
    let is_stuck = call.inside == 1 && process.stopped == 0 && process.off_since == 0;
    if is_stuck { Scale::of(process).seconds(process.last_tick.saturating_sub(call.since)) } else { 0.0 }
}

fn is_off(recorded: &Recorded) -> bool {
    recorded.records.process.off_since != 0
}

/// Threads outside MPI say nothing about a hang, unless all are. Then the last to leave stands for the rank.
fn telling_threads(recorded: &Recorded, sites: &[Arc<Site>]) -> Vec<Thread> {
    let (records, rank) = (&recorded.records, recorded.records.rank());
    let outside = if records.process.stopped != 0 { State::Finished } else { State::After };
    let thread = |(call, place): (CurrentCall, Place)| {
        let (site, origin) =
            (sites[recorded.sites.get(call.site)?.id()].clone(), Some((records.path().clone(), place)));
        Some(Thread {
            rank,
            site,
            call,
            seconds: seconds_inside(records, &call),
            state: if call.inside != 0 { State::Inside } else { outside },
            origin,
        })
    };
    let mut threads: Vec<Thread> = records.all_with_places().filter_map(thread).collect();
    threads.sort_by_key(|thread| std::cmp::Reverse((thread.is_inside(), thread.call.since)));
    let inside = threads.iter().filter(|thread| thread.is_inside()).count();
    if inside == 0 && is_off(recorded) {
        let state = if outside == State::Finished { outside } else { State::Off };
        return vec![Thread { rank, site: Arc::default(), call: Cell::zero(), state, seconds: 0.0, origin: None }];
    }
    threads.truncate(inside.max(1));
    threads
}

impl Snapshot {
    /// Each rank is taken from the best informed of its tools.
    fn of_host(mut host: Vec<Recorded>, sites: &[Arc<Site>], ending: &Ending) -> Snapshot {
        host.retain(|recorded| recorded.tool().is_some_and(|tool| tool.keeps_current_calls()));
        host.sort_by_cached_key(|recorded| (recorded.records.rank(), is_off(recorded), recorded.tool()));
        host.dedup_by_key(|recorded| recorded.records.rank());
        let mut snapshot = Snapshot::default();
        for recorded @ Recorded { records, .. } in &host {
            let is_copy = records.process.stopped == 0 && records.process.flags().contains(Flags::LAGGING);
            snapshot.size = records.process.size as u32;
            snapshot.has_copies |= is_copy;
            snapshot.may_lag |= is_copy && !ending.is_alive(records);
            snapshot.is_running = snapshot.is_running || ending.is_alive(records);
            snapshot.threads.extend(telling_threads(recorded, sites));
        }
        snapshot
    }

    pub fn take(run: &Run, sites: &mut Sites) -> Snapshot {
        let mut all = Snapshot::default();
        let merge = |host: Snapshot| {
            all.size = all.size.max(host.size);
            all.has_copies |= host.has_copies;
            all.may_lag |= host.may_lag;
            all.is_running |= host.is_running;
            all.threads.extend(host.threads);
        };
        let of_host = |host, sites: &[Arc<Site>]| Snapshot::of_host(host, sites, run.ending());
        let problems = scan(run, Purpose::CurrentCalls, sites, of_host, merge);
        all.threads.sort_by_key(|thread| thread.rank);
        Snapshot { problems, ..all }
    }

    /// The calls that its threads are in now. Only their cells are read again, unless a file must be brought up to date.
    pub fn stays_now(&self, run: &Run, sites: &mut Sites) -> FxHashSet<Stay> {
        if self.has_copies {
            return Snapshot::take(run, sites).threads.iter().map(Thread::stay).collect();
        }
        let mut cells: Vec<_> =
            self.threads.iter().filter_map(|thread| Some((thread.origin.as_ref()?, thread.rank))).collect();
        cells.sort_by_key(|((path, _), _)| Arc::as_ptr(path).addr());
        let by_file = cells.par_chunk_by(|((one, _), _), ((other, _), _)| Arc::ptr_eq(one, other));
        let stays = by_file.flat_map_iter(|cells| {
            let ((path, _), _) = cells[0];
            let file = File::open(path).ok();
            cells.iter().filter_map(move |&((_, place), rank)| {
                Some((rank, place.read_again::<CurrentCall>(file.as_ref()?).ok()?.since))
            })
        });
        stays.collect()
    }
}
