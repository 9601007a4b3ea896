//! The events of one instance on all ranks, and their hosts' clocks.

use super::absences;
use super::alignment::Correction;
use super::pairing::Offsets;
use crate::run::Run;
use crate::scan::Recorded;
use crate::sites::{LocalSites, RegionPaths, region_paths};
use qmpi_records::Records;
use qmpi_records::cells::{self, Flags};
use qmpi_records::clock::Scale;
use rustc_hash::FxHashMap;
use std::sync::Arc;

pub struct Process {
    pub rank: u32,
    pub records: Records,
    pub sites: Arc<LocalSites>,
    /// Its messages and collectives can be paired with those of other ranks.
    pub is_in_step: bool,
    /// In order. Its events say nothing of these times.
    pub absences: Vec<Span>,
    /// If it has kept only its newest events, the tick from which they are played.
    pub(super) kept_from: Option<u64>,
    regions: RegionPaths,
    /// The index of its host's clock.
    pub(super) host: usize,
}

impl Process {
    /// Whether its events are all that happened.
    pub fn is_whole(&self) -> bool {
        let process = &self.records.process;
        (process.flags() - Flags::SKIPS_COUNTED - Flags::LAGGING).is_empty()
            && process.stopped != 0
            && self.kept_from.is_none()
            && self.records.damage().is_none()
    }

    /// How many of its absences have ended by this time, unless it lies in one.
    pub fn returns_before(&self, time: i64) -> Option<usize> {
        let ended = self.absences.partition_point(|absence| absence.end <= time);
        self.absences.get(ended).is_none_or(|next| next.start > time).then_some(ended)
    }

    /// If it has kept only its newest events, the seconds of MPI's time that they cover at most.
    pub fn kept_seconds(&self) -> Option<f64> {
        let process = &self.records.process;
        let (start, end) = (process.started, if process.stopped == 0 { process.last_tick } else { process.stopped });
        let lost =
            absences::of(&self.records).into_iter().map(|lost| lost.end.min(end).saturating_sub(lost.start.max(start)));
        self.kept_from.map(|_| Scale::of(process).seconds(end.saturating_sub(start).saturating_sub(lost.sum())))
    }

    /// If it was recording when it was killed, or still is: the last tick at which it is known to have been there.
    pub fn cut_off_at(&self) -> Option<u64> {
        let (process, lost) = (&self.records.process, Flags::CAPPED | Flags::DISK_FULL);
        let was_recording =
            process.off_since == 0 && !process.flags().intersects(lost) && self.records.damage().is_none();
        (process.stopped == 0 && was_recording).then_some(process.last_tick)
    }

    /// Whether it may have made calls after its last event.
    pub fn has_lost_its_end(&self) -> bool {
        let process = &self.records.process;
        process.stopped == 0
            || process.flags().intersects(Flags::CAPPED | Flags::DISK_FULL)
            || self.records.damage().is_some()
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
    /// From the start of its first rank to the end of its last, by its own readings.
    span: Span,
}

/// A host's clock with its correction.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    scale: Scale,
    span: Span,
    correction: Option<Correction>,
}

impl Clock {
    #[inline(always)]
    fn corrected(&self, time: i64) -> i64 {
        self.correction
            .map_or(time, |correction| time.saturating_add(correction.at(self.span.progress(time)).ceil() as i64))
    }

    /// A tick in nanoseconds since 1970.
    #[inline(always)]
    pub fn wall_time(&self, tick: u64) -> i64 {
        self.corrected(self.scale.wall_time(tick))
    }
}

/// In nanoseconds since 1970.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: i64,
    pub end: i64,
}

impl Span {
    pub(super) fn length(self) -> f64 {
        self.end.saturating_sub(self.start).max(1) as f64
    }

    /// 0 at its start and 1 at its end.
    #[inline]
    pub(super) fn progress(self, time: i64) -> f64 {
        time.saturating_sub(self.start) as f64 / self.length()
    }
}

pub struct Trace<'r> {
    /// In the order of their ranks.
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    /// By host.
    pub(super) corrections: Vec<Correction>,
    /// For the windows whose messages can be paired.
    pub(super) offsets: Offsets,
    pub run: &'r Run,
    clocks: Vec<HostClock>,
}

impl<'r> Trace<'r> {
    /// With the clocks not yet aligned.
    pub(super) fn unaligned(run: &'r Run, mut recorded: Vec<Recorded>) -> Trace<'r> {
        recorded.sort_by_key(|recorded| recorded.records.rank());
        let (mut processes, mut threads, mut clocks) = (Vec::new(), Vec::new(), Vec::<HostClock>::new());
        let mut hosts: FxHashMap<String, usize> = FxHashMap::default();
        for Recorded { records, sites } in recorded {
            let process = &records.process;
            let measured_ns = process.last_ns.saturating_sub(process.first_ns);
            let clock =
                HostClock { scale: Scale::of(process), measured_ns, span: Span { start: i64::MAX, end: i64::MIN } };
            let host = *hosts.entry(records.text(process.host).into()).or_insert(clocks.len());
            match clocks.get_mut(host) {
                Some(known) if known.measured_ns < clock.measured_ns => *known = clock,
                Some(_) => {}
                None => clocks.push(clock),
            }
            threads.extend(records.threads().map(|number| Thread { process: processes.len(), number }));
            let regions = region_paths(&records);
            let (absences, kept_from) = (Vec::new(), absences::kept_from(&records));
            processes.push(Process {
                rank: records.rank(),
                sites,
                absences,
                kept_from,
                regions,
                host,
                is_in_step: true,
                records,
            });
        }
        // Without counts, ranks are in step only if all of them paused, which programs do at the same point.
        if !processes.iter().all(Process::has_uncounted_pauses) {
            for process in &mut processes {
                process.is_in_step = !process.has_uncounted_pauses();
            }
        }
        for Process { records, host, .. } in &processes {
            let HostClock { scale, span, .. } = &mut clocks[*host];
            let calls = records.all::<cells::CurrentCall>();
            let last_tick = calls.map(|call| call.since).fold(records.process.last_tick, u64::max);
            span.start = span.start.min(scale.wall_time(records.process.first_tick));
            span.end = span.end.max(scale.wall_time(last_tick));
        }
        let corrections = vec![Correction::default(); clocks.len()];
        let mut trace = Trace { processes, threads, corrections, offsets: Offsets::default(), run, clocks };
        trace.place_absences();
        trace
    }

    /// Gives the absences their times, by the clocks as they are corrected now.
    pub(super) fn place_absences(&mut self) {
        for index in 0..self.processes.len() {
            let clock = self.clock(self.processes[index].host);
            let time = |tick| if tick == u64::MAX { i64::MAX } else { clock.wall_time(tick) };
            let ticks = absences::of(&self.processes[index].records).into_iter();
            self.processes[index].absences =
                ticks.map(|ticks| Span { start: time(ticks.start), end: time(ticks.end) }).collect();
        }
    }

    pub fn has_absences(&self) -> bool {
        self.processes.iter().any(|process| !process.absences.is_empty())
    }

    pub fn process_of(&self, rank: i32) -> Option<&Process> {
        // As a rule every rank is there.
        self.processes.get(rank as usize).filter(|process| process.rank == rank as u32).or_else(|| {
            let index = self.processes.binary_search_by_key(&(rank as u32), |process| process.rank).ok()?;
            Some(&self.processes[index])
        })
    }

    /// The size of the world.
    pub fn size(&self) -> u64 {
        self.processes.first().map_or(0, |process| process.records.process.size)
    }

    pub(super) fn host_spans(&self) -> Vec<Span> {
        self.clocks.iter().map(|clock| clock.span).collect()
    }

    pub(super) fn clock(&self, host: usize) -> Clock {
        let HostClock { scale, span, .. } = self.clocks[host];
        Clock {
            scale,
            span,
            correction: Some(self.corrections[host]).filter(|&correction| correction != Correction::default()),
        }
    }

    /// From the first tool's loading to the last time that any rank has noted.
    pub fn span(&self) -> Span {
        let spans = self.clocks.iter().map(|clock| clock.span).enumerate();
        let start = spans.clone().map(|(host, span)| self.clock(host).corrected(span.start)).min().unwrap_or(0);
        Span {
            start,
            end: spans.map(|(host, span)| self.clock(host).corrected(span.end)).fold(start.saturating_add(1), i64::max),
        }
    }
}
