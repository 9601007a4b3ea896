//! One look at the call that each thread of a run is in.

use crate::run::{Ending, Run};
use crate::scan::{Problem, Purpose, Recorded, scan};
use crate::sites::{Site, Sites};
use qmpi_model::Function;
use qmpi_records::cells::{Absence, Cell, CurrentCall, Flags, LISTED_PEERS, OpenOperations, Peer};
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
    /// They make this call again and again, find nothing, and do nothing else.
    Polling,
    /// All their tools that could tell are switched off, so it is not known where they stand.
    Off,
}

/// A thread in one call. Its rank, and the tick at which it entered.
pub type Stay = (u32, u64);

/// In seconds. A shorter run of polls is an ordinary wait.
const LEAST_POLLING: f64 = 0.1;

pub struct OpenList {
    /// Each with its index in the call's array of requests, if there is one.
    pub operations: Vec<(Peer, Option<u32>)>,
    /// Some may have finished.
    pub is_rough: bool,
}

impl OpenList {
    fn of(records: &Records, thread: u64, since: u64) -> Option<OpenList> {
        let cells =
            Vec::from_iter(records.all::<OpenOperations>().filter(|cell| cell.thread == thread && cell.since == since));
        let operations = cells.iter().flat_map(|cell| cell.peers.iter().zip(cell.indices).take(cell.count as usize));
        let operations = operations.map(|(&peer, index)| (Peer::unpack(peer), index.try_into().ok())).collect();
        Some(OpenList { operations, is_rough: cells.first()?.is_rough != 0 })
    }
}

pub struct Thread {
    pub rank: u32,
    pub site: Arc<Site>,
    pub call: CurrentCall,
    pub state: State,
    /// For how long it has been in the call.
    pub seconds: f64,
    /// What it still waits for, if the recorder has found that out.
    pub open: Option<OpenList>,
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
    /// Whether it is in a call, or makes the same ones in vain.
    pub fn is_inside(&self) -> bool {
        matches!(self.state, State::Inside | State::Polling)
    }

    /// Whether its list of peers may lack some, or have some that it no longer waits for.
    pub fn has_rough_peers(&self) -> bool {
        let waits_for_all = self.state == State::Inside && self.site.model == Some(Function::WAITALL);
        self.open.as_ref().map_or(waits_for_all && self.call.requests > 1, |open| open.is_rough)
    }

    pub fn stay(&self) -> Stay {
        (self.rank, if self.state == State::Polling { self.call.polling_since } else { self.call.since })
    }

    pub fn peers(&self) -> Vec<Peer> {
        if let Some(open) = &self.open {
            return open.operations.iter().map(|(peer, _)| *peer).collect();
        }
        let count = if self.state == State::Inside { self.call.count as usize } else { 0 };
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
        (self.state == State::Inside && self.call.members > 0)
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

/// When the instance last came back into the chain. A call that began earlier has passed it by.
fn back_since(recorded: &Recorded) -> u64 {
    recorded.records.all::<Absence>().map(|absence| absence.until).max().unwrap_or(0)
}

/// For how long a thread has done nothing but poll, if it still does. A job that was killed has ended a moment after that.
fn seconds_polling(records: &Records, call: &CurrentCall) -> Option<f64> {
    let (process, scale) = (&records.process, Scale::of(&records.process));
    let (length, since_last) = (
        scale.seconds(call.polled_at.saturating_sub(call.polling_since)),
        scale.seconds(process.last_tick.saturating_sub(call.polled_at)),
    );
    let is_recent = since_last < 2.0 + 3.0 * length / call.polls.max(1) as f64;
    let is_polling =
        call.polling_since != 0 && call.is_only_polling != 0 && process.stopped == 0 && process.off_since == 0;
    (is_polling && is_recent && length >= LEAST_POLLING).then_some(length)
}

/// Threads outside MPI say nothing about a hang, unless all are. Then the last to leave stands for the rank.
fn telling_threads(recorded: &Recorded, sites: &[Arc<Site>]) -> Vec<Thread> {
    let (records, rank) = (&recorded.records, recorded.records.rank());
    let outside = if records.process.stopped != 0 { State::Finished } else { State::After };
    let thread = |((call, place), number): ((CurrentCall, Place), u64)| {
        let (state, site, seconds, since) = match seconds_polling(records, &call) {
            Some(seconds) => (State::Polling, call.poll_site, seconds, Some(call.polling_since)),
            None if call.inside != 0 => (State::Inside, call.site, seconds_inside(records, &call), Some(call.since)),
            None => (outside, call.site, 0.0, None),
        };
        let (site, origin) = (sites[recorded.sites.get(site)?.id()].clone(), Some((records.path().clone(), place)));
        let open = since.and_then(|since| OpenList::of(records, number, since));
        Some(Thread { rank, site, call, seconds, state, open, origin })
    };
    let mut threads: Vec<Thread> = records.all_with_places().zip(0..).filter_map(thread).collect();
    threads.sort_by_key(|thread| std::cmp::Reverse((thread.is_inside(), thread.call.since)));
    let inside = threads.iter().filter(|thread| thread.is_inside()).count();
    let has_no_call_since = || threads.first().map_or(0, |latest| latest.call.since) < back_since(recorded);
    if inside == 0 && (is_off(recorded) || has_no_call_since()) {
        let state = if outside == State::Finished { outside } else { State::Off };
        return vec![Thread {
            rank,
            site: Arc::default(),
            call: Cell::zero(),
            state,
            seconds: 0.0,
            open: None,
            origin: None,
        }];
    }
    threads.truncate(inside.max(1));
    threads
}

impl Snapshot {
    /// Each rank is taken from the best informed of its tools.
    fn of_host(mut host: Vec<Recorded>, sites: &[Arc<Site>], ending: &Ending) -> Snapshot {
        host.retain(|recorded| recorded.tool().is_some_and(|tool| tool.keeps_current_calls()));
        host.sort_by_cached_key(|recorded| {
            (recorded.records.rank(), is_off(recorded), back_since(recorded), recorded.tool())
        });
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
            let calls = cells.iter().filter_map(move |&((_, place), rank)| {
                Some((rank, place.read_again::<CurrentCall>(file.as_ref()?).ok()?))
            });
            calls.flat_map(|(rank, call)| [(rank, call.since), (rank, call.polling_since)])
        });
        stays.collect()
    }
}
