//! Merges the ranks' traffic.

use super::values::Values;
use crate::sites::{distinct_names, region_paths};
use qmpi_records::{Records, cells};
use rayon::slice::ParallelSliceMut;
use serde::Serialize;
use std::collections::BTreeMap;

/// Some traffic.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Amount {
    /// How many operations there were.
    pub messages: u64,
    /// The bytes that they moved.
    pub bytes: u64,
}

impl Amount {
    /// Adds more.
    pub fn add(&mut self, messages: u64, bytes: u64) {
        *self = Amount { messages: self.messages.saturating_add(messages), bytes: self.bytes.saturating_add(bytes) };
    }
}

/// The traffic from one world rank to another.
#[derive(Clone, Copy, Serialize)]
pub struct Pair {
    /// Where the data leaves.
    pub from: u32,
    /// Where it arrives.
    pub to: u32,
    /// How much it is.
    #[serde(flatten)]
    pub amount: Amount,
}

/// The sums of one collective function, over all ranks.
#[derive(Default, Serialize)]
pub struct Collective {
    /// How many calls there were.
    pub calls: u64,
    /// The bytes that ranks sent.
    pub bytes_sent: u64,
    /// The bytes that ranks received.
    pub bytes_received: u64,
}

/// The pairs of ranks that have any traffic, sorted by `from` and then `to`.
#[derive(Default, Serialize)]
pub struct Pairs(Vec<Pair>);

impl Pairs {
    /// Each pair.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Pair> {
        self.0.iter().copied()
    }

    /// Up to this many, with the most bytes first.
    pub fn busiest(&self, count: usize) -> Vec<Pair> {
        let mut busiest: Vec<&Pair> = self.0.iter().collect();
        let order = |pair: &&Pair| (std::cmp::Reverse(pair.amount.bytes), pair.from, pair.to);
        if count < busiest.len() {
            busiest.select_nth_unstable_by_key(count, order);
            busiest.truncate(count);
        }
        busiest.sort_unstable_by_key(order);
        busiest.into_iter().copied().collect()
    }

    /// The sum over all pairs.
    pub fn total(&self) -> Amount {
        let mut total = Amount::default();
        for Pair { amount, .. } in &self.0 {
            total.add(amount.messages, amount.bytes);
        }
        total
    }

    /// Sorts them, and adds up those that are the same.
    fn tidy(&mut self) {
        self.0.par_sort_unstable_by_key(|pair| (pair.from, pair.to));
        self.0.dedup_by(|later, kept| {
            let is_same = (later.from, later.to) == (kept.from, kept.to);
            if is_same {
                kept.amount.add(later.amount.messages, later.amount.bytes);
            }
            is_same
        });
    }
}

impl Collective {
    fn add(&mut self, other: Collective) {
        self.calls = self.calls.saturating_add(other.calls);
        self.bytes_sent = self.bytes_sent.saturating_add(other.bytes_sent);
        self.bytes_received = self.bytes_received.saturating_add(other.bytes_received);
    }
}

/// The traffic of a run, or of one region.
#[derive(Default, Serialize)]
pub struct Traffic {
    /// Point-to-point.
    pub pairs: Pairs,
    /// In the direction of the data: a get goes from its target.
    pub one_sided: Pairs,
    /// By function.
    pub collectives: BTreeMap<String, Collective>,
    /// To and from processes of other worlds.
    pub outside: Amount,
}

/// What an instance of `matrix` has found.
#[derive(Default, Serialize)]
pub struct Matrix {
    /// Of the whole run.
    #[serde(flatten)]
    pub all: Traffic,
    /// By name, wherever each is nested.
    pub regions: BTreeMap<String, Traffic>,
    /// The program's named values.
    pub values: Values,
}

impl Traffic {
    fn add_pair(&mut self, process: &cells::Process, cell: &cells::Pair) {
        let (rank, peer) = (process.rank as u32, cell.peer as u32);
        let amount = Amount { messages: cell.messages, bytes: cell.bytes };
        if cell.peer >= process.size {
            return self.outside.add(cell.messages, cell.bytes);
        }
        match cell.kind {
            cells::POINT_TO_POINT => self.pairs.0.push(Pair { from: rank, to: peer, amount }),
            cells::PUT => self.one_sided.0.push(Pair { from: rank, to: peer, amount }),
            _ => self.one_sided.0.push(Pair { from: peer, to: rank, amount }),
        }
    }

    fn add_collective(&mut self, function: &str, cell: &cells::Collective) {
        let sums = Collective { calls: cell.calls, bytes_sent: cell.sent, bytes_received: cell.received };
        self.collectives.entry(function.into()).or_default().add(sums);
    }

    fn tidy(&mut self) {
        self.pairs.tidy();
        self.one_sided.tidy();
    }

    fn merge(&mut self, mut other: Traffic) {
        // A rank has a pair once for each of its threads and regions.
        other.tidy();
        self.pairs.0.extend(other.pairs.0);
        self.one_sided.0.extend(other.one_sided.0);
        self.outside.add(other.outside.messages, other.outside.bytes);
        for (name, sums) in other.collectives {
            self.collectives.entry(name).or_default().add(sums);
        }
    }
}

impl Matrix {
    /// Changes the whole run's traffic, and that of each region on this path.
    fn update(&mut self, path: Option<&Vec<String>>, change: impl Fn(&mut Traffic)) {
        change(&mut self.all);
        for name in path.into_iter().flat_map(|path| distinct_names(path)) {
            change(self.regions.entry(name.clone()).or_default());
        }
    }

    pub(super) fn add(&mut self, records: &Records) {
        let paths = region_paths(records);
        for cell in records.all::<cells::Pair>() {
            self.update(paths.get(&cell.region), |traffic| traffic.add_pair(&records.process, &cell));
        }
        for cell in records.all::<cells::Collective>() {
            self.update(paths.get(&cell.region), |traffic| traffic.add_collective(records.text(cell.function), &cell));
        }
        self.values.add(records);
    }

    /// Adds other ranks.
    pub(super) fn merge(&mut self, other: Matrix) {
        self.all.merge(other.all);
        for (name, traffic) in other.regions {
            self.regions.entry(name).or_default().merge(traffic);
        }
        self.values.merge(other.values);
    }

    pub(super) fn finish(mut self) -> Matrix {
        for traffic in self.regions.values_mut().chain([&mut self.all]) {
            traffic.tidy();
        }
        self.values.finish();
        self
    }
}
