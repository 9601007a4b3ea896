//! A trace at a size that a page can hold: shares of time in a grid, and the longest calls one by one.

use crate::replay::Trace;
use crate::sites::{SiteId, Sites};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const MAX_ROWS: usize = 100;
const COLUMNS: usize = 1500;
const MAX_CALLS: usize = 40_000;

/// One thread, or several that follow each other.
#[derive(Serialize)]
struct Row {
    label: String,
    /// For each column, the share of time in MPI and of time waiting, as a letter from `a` (none) to `z` (all).
    mpi: String,
    waiting: String,
    #[serde(skip)]
    sums: [Vec<f32>; 2],
    #[serde(skip)]
    lanes: usize,
}

#[derive(Serialize)]
pub struct Timeline {
    seconds: f64,
    rows: Vec<Row>,
    /// The row, the start and the length in nanoseconds, and the index in `sites`; -1 for waiting. Only where each
    /// row is one thread.
    calls: Vec<(usize, i64, i64, i64)>,
    has_all_calls: bool,
    sites: Vec<String>,
    #[serde(skip)]
    start: i64,
    #[serde(skip)]
    lanes_per_row: usize,
    #[serde(skip)]
    longest: BinaryHeap<Reverse<(i64, i64, usize, i64)>>,
}

impl Timeline {
    pub fn new(trace: &Trace, (start, end): (i64, i64)) -> Timeline {
        let lanes_per_row = trace.lanes.len().div_ceil(MAX_ROWS).max(1);
        let row = |lanes: &[(usize, u64)]| {
            let label = match (trace.processes[lanes[0].0].rank, trace.processes[lanes[lanes.len() - 1].0].rank, lanes)
            {
                (rank, _, [(_, thread @ 1..)]) => format!("{rank}.{thread}"),
                (first, last, _) if first == last => first.to_string(),
                (first, last, _) => format!("{first}-{last}"),
            };
            Row {
                label,
                mpi: String::new(),
                waiting: String::new(),
                sums: [vec![0.0; COLUMNS], vec![0.0; COLUMNS]],
                lanes: lanes.len(),
            }
        };
        let (seconds, rows) =
            (end.saturating_sub(start) as f64 / 1e9, trace.lanes.chunks(lanes_per_row).map(row).collect());
        Timeline {
            seconds,
            rows,
            calls: Vec::new(),
            has_all_calls: lanes_per_row == 1,
            sites: Vec::new(),
            start,
            lanes_per_row,
            longest: BinaryHeap::new(),
        }
    }

    fn add(&mut self, lane: usize, site: i64, from: i64, until: i64) {
        let (from, until) = (from.saturating_sub(self.start), until.saturating_sub(self.start));
        let [left, right] =
            [from, until].map(|time| (time as f64 / 1e9 / self.seconds * COLUMNS as f64).clamp(0.0, COLUMNS as f64));
        let sums = &mut self.rows[lane / self.lanes_per_row].sums[usize::from(site < 0)];
        for (column, sum) in sums.iter_mut().enumerate().take(right as usize + 1).skip(left as usize) {
            *sum += (right.min(column as f64 + 1.0) - left.max(column as f64)) as f32;
        }
        if self.lanes_per_row == 1 {
            self.longest.push(Reverse((until.saturating_sub(from), from, lane, site)));
            self.has_all_calls &= self.longest.len() <= MAX_CALLS || self.longest.pop().is_none();
        }
    }

    pub fn add_call(&mut self, lane: usize, site: Option<SiteId>, from: i64, until: i64) {
        site.into_iter().for_each(|site| self.add(lane, site as i64, from, until));
    }

    pub fn add_waiting(&mut self, lane: usize, from: i64, until: i64) {
        self.add(lane, -1, from, until);
    }

    pub fn finish(&mut self, sites: &Sites) {
        for row in &mut self.rows {
            let letters = |sums: &Vec<f32>| {
                sums.iter()
                    .map(|sum| char::from(b'a' + (25.0 * (sum / row.lanes as f32).min(1.0)).round() as u8))
                    .collect()
            };
            [row.mpi, row.waiting] = row.sums.each_ref().map(letters);
        }
        self.calls = self.longest.drain().map(|Reverse((length, from, row, site))| (row, from, length, site)).collect();
        self.calls.sort_unstable_by_key(|&(_, from, _, site)| (site < 0, from));
        self.sites = sites.all.iter().map(ToString::to_string).collect();
    }
}
