//! A trace at a size that can be drawn: its calls one by one up to a limit, and shares of time in a grid for all of it.
//!
//! All times are nanoseconds from the start of the trace.

mod collector;
mod grid;
mod lane;

pub use grid::Grid;
pub use lane::{Call, CallId, Lane, Operation, OperationKind, RegionVisit, Stretch, Waiting};

use super::wait_kind::WaitKind;
use crate::replay::Trace;
use crate::sites::{Site, Sites};
use collector::Collector;
use std::sync::Arc;
use std::time::Duration;

/// Whether a report gives each trace a [`Timeline`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timelines {
    /// It does, for this part of the trace.
    With(Window),
    /// It does not, which is quicker.
    Without,
}

/// A part of a trace, counted from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// Where it begins.
    pub from: Duration,
    /// Where it ends.
    pub until: Duration,
}

impl Window {
    /// All of any trace.
    pub const ALL: Window = Window { from: Duration::ZERO, until: Duration::MAX };
}

/// The selected ranks' threads within a window.
pub struct Timeline {
    /// The length of the whole trace.
    pub length: i64,
    /// The part that is given. It is empty if the window lies behind the trace.
    pub window: Stretch,
    /// The lanes have every call that begins before this time, and no other.
    pub detail_until: i64,
    /// How many calls the window has, in the lanes or not.
    pub calls: u64,
    /// A selected rank was switched off for a while, and its events do not say when. Only older files are like that.
    pub has_unmarked_pauses: bool,
    /// In the order of their ranks.
    pub lanes: Vec<Lane>,
    /// By the index that a call has.
    pub sites: Vec<Arc<Site>>,
    /// The names, by the index that a visit has.
    pub regions: Vec<String>,
    /// It covers the whole window.
    pub grid: Grid,
    /// The trace's start, in nanoseconds since 1970.
    origin: i64,
    /// By the thread's index in the trace.
    lane_of_thread: Vec<Option<usize>>,
}

impl Timeline {
    /// It has all but the waiting.
    pub(super) fn of(trace: &Trace, sites: &Sites, window: Window) -> Timeline {
        let (span, mut lanes, mut lane_of_thread) = (trace.span(), Vec::new(), Vec::new());
        let length = span.end.saturating_sub(span.start);
        let within = |time: Duration| i64::try_from(time.as_nanos()).unwrap_or(i64::MAX).min(length);
        let window = Stretch { start: within(window.from), end: within(window.until) };
        for thread in &trace.threads {
            let process = &trace.processes[thread.process];
            let is_selected = trace.run.is_selected(process.rank);
            lane_of_thread.push(is_selected.then_some(lanes.len()));
            if is_selected {
                let offset = |time: i64| time.saturating_sub(span.start).clamp(0, length);
                let gaps =
                    process.absences.iter().map(|gap| Stretch { start: offset(gap.start), end: offset(gap.end) });
                let gaps = gaps.filter(|gap| gap.touches(window)).collect();
                lanes.push(Lane { rank: process.rank, thread: thread.number, gaps, ..Lane::default() });
            }
        }
        let mut timeline = Timeline {
            length,
            window,
            detail_until: i64::MAX,
            calls: 0,
            has_unmarked_pauses: false,
            grid: Grid::new(lanes.len(), window),
            lanes,
            sites: sites.all.clone(),
            regions: Vec::new(),
            origin: span.start,
            lane_of_thread,
        };
        // What cannot be read is reported by the pass that finds the waiting.
        let mut collector = Collector::new(&mut timeline, trace);
        trace.play(&mut collector);
        collector.finish();
        timeline.keep_detail_until(timeline.detail_until);
        timeline
    }

    fn offset(&self, time: i64) -> i64 {
        time.saturating_sub(self.origin).max(0)
    }

    /// The two times are those of the replay.
    pub(super) fn add_waiting(&mut self, thread: usize, from: i64, until: i64, kind: WaitKind, for_rank: u32) {
        let Some(lane) = self.lane_of_thread[thread] else { return };
        let time = Stretch { start: self.offset(from), end: self.offset(until) };
        self.grid.add_waiting(lane, time);
        if time.touches(self.window) && time.start < self.detail_until {
            self.lanes[lane].waits.push(Waiting { time, kind, for_rank });
        }
    }

    /// A send may be found to have waited after later calls were, and a gap is known only at its end.
    pub(super) fn sort(&mut self) {
        for lane in &mut self.lanes {
            lane.gaps.sort_by_key(|gap| gap.start);
            lane.waits.sort_by_key(|wait| wait.time.start);
        }
    }

    /// Drops all that begins at this time or later from the lanes. The grid keeps it.
    pub fn keep_detail_until(&mut self, time: i64) {
        self.detail_until = time;
        for lane in &mut self.lanes {
            lane.truncate(time);
        }
    }

    /// How many calls the lanes have.
    pub fn calls_kept(&self) -> usize {
        self.lanes.iter().map(|lane| lane.calls.len()).sum()
    }

    /// Keeps about this share of the calls: the earliest.
    pub fn keep_share(&mut self, share: f64) {
        let mut starts: Vec<i64> = self.lanes.iter().flat_map(|lane| &lane.calls).map(|call| call.time.start).collect();
        let kept = (starts.len() as f64 * share) as usize;
        let time = if kept < starts.len() { *starts.select_nth_unstable(kept).1 } else { self.window.start };
        self.keep_detail_until(time);
    }
}
