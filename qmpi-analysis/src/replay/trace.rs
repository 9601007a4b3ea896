//! The events of one instance on all ranks, and their hosts' clocks.

use crate::progress::Progress;
use crate::run::{Problem, Run};
use crate::sites::{LocalSites, RegionPaths, Sites, region_paths};
use qmpi_records::Records;
use qmpi_records::cells::{self, Flags};
use qmpi_records::clock::Scale;
use rustc_hash::FxHashMap;

pub struct Process {
    pub rank: u32,
    pub records: Records,
    pub sites: LocalSites,
    /// Its messages and collectives can be paired with those of other ranks.
    pub is_in_step: bool,
    regions: RegionPaths,
    /// The index of its host's clock.
    pub(super) host: usize,
}

impl Process {
    /// Whether its events are all that happened.
    pub fn is_whole(&self) -> bool {
        let process = &self.records.process;
        (process.flags() - Flags::SKIPS_COUNTED).is_empty() && process.stopped != 0 && self.records.damage.is_none()
    }

    pub fn was_paused(&self) -> bool {
        self.records.process.flags().contains(Flags::PAUSED)
    }

    /// Whether it has sent, received or met others without leaving even a count.
    pub(super) fn has_uncounted_pauses(&self) -> bool {
        self.was_paused() && !self.records.process.flags().contains(Flags::SKIPS_COUNTED)
    }

    pub(super) fn region_name(&self, id: u64) -> &str {
        self.regions.get(&id).and_then(|path| path.last()).map_or("?", String::as_str)
    }
}

/// A thread that has events.
#[derive(Clone, Copy)]
pub struct Thread {
    /// Its process's index in the trace.
    pub process: usize,
    /// Its number in that process.
    pub number: u64,
}

/// A host's cores share a counter, so its ranks share one scale: that of the file with the longest line.
struct HostClock {
    scale: Scale,
    measured_ns: u64,
}

/// In nanoseconds since 1970.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: i64,
    pub end: i64,
}

pub struct Trace {
    /// In the order of their ranks.
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    /// What to add to each host's clock, in nanoseconds.
    pub(super) offsets: Vec<i64>,
    pub(super) progress: Progress,
    clocks: Vec<HostClock>,
}

impl Trace {
    /// Reads the files, with the clocks not yet aligned.
    pub(super) fn read(run: &Run, instance: &str, sites: &mut Sites, problems: &mut Vec<Problem>) -> Trace {
        let (mut processes, mut threads, mut clocks) = (Vec::new(), Vec::new(), Vec::<HostClock>::new());
        let mut hosts: FxHashMap<String, usize> = FxHashMap::default();
        run.read(instance, problems, |records| {
            let process = &records.process;
            let clock =
                HostClock { scale: Scale::of(process), measured_ns: process.last_ns.saturating_sub(process.first_ns) };
            let host = *hosts.entry(records.text(process.host).into()).or_insert(clocks.len());
            match clocks.get_mut(host) {
                Some(known) if known.measured_ns < clock.measured_ns => *known = clock,
                Some(_) => {}
                None => clocks.push(clock),
            }
            threads.extend(records.streams(0).map(|stream| Thread { process: processes.len(), number: stream.thread }));
            let (sites, regions) = (sites.of(&records), region_paths(&records));
            processes.push(Process { rank: records.rank(), sites, regions, host, is_in_step: true, records });
        });
        // Without counts, ranks are in step only if all of them paused, which programs do at the same point.
        if !processes.iter().all(Process::has_uncounted_pauses) {
            for process in &mut processes {
                process.is_in_step = !process.has_uncounted_pauses();
            }
        }
        Trace { processes, threads, offsets: vec![0; clocks.len()], progress: run.progress, clocks }
    }

    pub fn process_of(&self, rank: i32) -> Option<&Process> {
        let index = self.processes.binary_search_by_key(&(rank as u32), |process| process.rank).ok()?;
        Some(&self.processes[index])
    }

    /// The size of the world.
    pub fn size(&self) -> u64 {
        self.processes.first().map_or(0, |process| process.records.process.size)
    }

    /// A process's tick on its host's clock, before that is aligned.
    pub(super) fn wall_time(&self, process: &Process, tick: u64) -> i64 {
        self.clocks[process.host].scale.wall_time(tick)
    }

    /// From the first tool's loading to the last time that any rank has noted.
    pub fn span(&self) -> Span {
        let time = |process: &Process, tick| self.wall_time(process, tick).saturating_add(self.offsets[process.host]);
        let last_tick = |Process { records, .. }: &Process| {
            records.all::<cells::CurrentCall>().map(|call| call.since).fold(records.process.last_tick, u64::max)
        };
        let starts = self.processes.iter().map(|process| time(process, process.records.process.first_tick));
        let start = starts.min().unwrap_or(0);
        let ends = self.processes.iter().map(|process| time(process, last_tick(process)));
        Span { start, end: ends.fold(start.saturating_add(1), i64::max) }
    }
}
