//! A trace at a size that can be drawn: shares of time in a grid, and the longest calls one by one.

use crate::replay::{Span, Thread, Trace};
use crate::sites::{SiteId, Sites};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const MAX_ROWS: usize = 100;
const COLUMNS: usize = 1500;
const MAX_CALLS: usize = 40_000;
/// What stands for the site of a stretch of waiting.
const WAITING: i64 = -1;

/// Whether a report gives each trace a [`Timeline`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timelines {
    /// It does.
    With,
    /// It does not, which is quicker.
    Without,
}

/// For each column, how much of it a row's threads have spent in some way. It is serialised as one letter a column,
/// from `a` (none) to `z` (all).
struct Shares {
    sums: Vec<f32>,
    threads: usize,
}

impl Serialize for Shares {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let letter = |sum: &f32| char::from(b'a' + (25.0 * (sum / self.threads as f32).min(1.0)).round() as u8);
        serializer.serialize_str(&self.sums.iter().map(letter).collect::<String>())
    }
}

/// One thread, or several that follow each other.
#[derive(Serialize)]
struct Row {
    label: String,
    mpi: Shares,
    waiting: Shares,
}

impl Row {
    fn new(trace: &Trace, threads: &[Thread]) -> Row {
        let [first, last] = [threads[0], threads[threads.len() - 1]].map(|thread| trace.processes[thread.process].rank);
        let label = match threads {
            [Thread { number: number @ 1.., .. }] => format!("{first}.{number}"),
            _ if first == last => first.to_string(),
            _ => format!("{first}-{last}"),
        };
        let shares = || Shares { sums: vec![0.0; COLUMNS], threads: threads.len() };
        Row { label, mpi: shares(), waiting: shares() }
    }
}

/// A call, or a stretch of waiting. Its times are nanoseconds from the trace's start.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "(usize, i64, i64, i64)")]
struct Bar {
    length: i64,
    start: i64,
    row: usize,
    /// An index into the timeline's sites, or [`WAITING`].
    site: i64,
}

impl From<Bar> for (usize, i64, i64, i64) {
    fn from(bar: Bar) -> Self {
        (bar.row, bar.start, bar.length, bar.site)
    }
}

/// A trace at a size that can be drawn. It is for serialising.
#[derive(Serialize)]
pub struct Timeline {
    seconds: f64,
    rows: Vec<Row>,
    /// There are some only where each row is one thread.
    calls: Vec<Bar>,
    has_all_calls: bool,
    sites: Vec<String>,
    #[serde(skip)]
    start: i64,
    #[serde(skip)]
    threads_per_row: usize,
    #[serde(skip)]
    longest: BinaryHeap<Reverse<Bar>>,
}

impl Timeline {
    pub(super) fn new(trace: &Trace) -> Timeline {
        let (Span { start, end }, threads_per_row) = (trace.span(), trace.threads.len().div_ceil(MAX_ROWS).max(1));
        Timeline {
            seconds: end.saturating_sub(start) as f64 / 1e9,
            rows: trace.threads.chunks(threads_per_row).map(|threads| Row::new(trace, threads)).collect(),
            calls: Vec::new(),
            has_all_calls: threads_per_row == 1,
            sites: Vec::new(),
            start,
            threads_per_row,
            longest: BinaryHeap::new(),
        }
    }

    fn add(&mut self, thread: usize, site: i64, from: i64, until: i64) {
        let (start, end) = (from.saturating_sub(self.start), until.saturating_sub(self.start));
        let [left, right] =
            [start, end].map(|time| (time as f64 / 1e9 / self.seconds * COLUMNS as f64).clamp(0.0, COLUMNS as f64));
        let row = &mut self.rows[thread / self.threads_per_row];
        let shares = if site == WAITING { &mut row.waiting } else { &mut row.mpi };
        for (column, sum) in shares.sums.iter_mut().enumerate().take(right as usize + 1).skip(left as usize) {
            *sum += (right.min(column as f64 + 1.0) - left.max(column as f64)) as f32;
        }
        if self.threads_per_row == 1 {
            self.longest.push(Reverse(Bar { length: end.saturating_sub(start), start, row: thread, site }));
            if self.longest.len() > MAX_CALLS {
                self.longest.pop();
                self.has_all_calls = false;
            }
        }
    }

    pub(super) fn add_call(&mut self, thread: usize, site: SiteId, from: i64, until: i64) {
        self.add(thread, site as i64, from, until);
    }

    pub(super) fn add_waiting(&mut self, thread: usize, from: i64, until: i64) {
        self.add(thread, WAITING, from, until);
    }

    pub(super) fn finish(&mut self, sites: &Sites) {
        self.calls = self.longest.drain().map(|Reverse(bar)| bar).collect();
        // Waiting is drawn over its call.
        self.calls.sort_unstable_by_key(|bar| (bar.site == WAITING, bar.start));
        self.sites = sites.all.iter().map(ToString::to_string).collect();
    }
}
