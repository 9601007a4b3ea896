//! Merges the ranks' traffic.

use super::reading::Reading;
use super::values::Values;
use crate::sites::{distinct_names, region_paths};
use qmpi_records::cells;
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
#[derive(Serialize)]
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
#[derive(Default)]
pub struct Pairs(BTreeMap<(u32, u32), Amount>);

impl Pairs {
    /// Each pair.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Pair> {
        self.0.iter().map(|(&(from, to), &amount)| Pair { from, to, amount })
    }

    /// The sum over all pairs.
    pub fn total(&self) -> Amount {
        let mut total = Amount::default();
        for amount in self.0.values() {
            total.add(amount.messages, amount.bytes);
        }
        total
    }
}

impl Serialize for Pairs {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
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
        let amount = if cell.peer >= process.size {
            &mut self.outside
        } else {
            match cell.kind {
                cells::POINT_TO_POINT => self.pairs.0.entry((rank, peer)).or_default(),
                cells::PUT => self.one_sided.0.entry((rank, peer)).or_default(),
                _ => self.one_sided.0.entry((peer, rank)).or_default(),
            }
        };
        amount.add(cell.messages, cell.bytes);
    }

    fn add_collective(&mut self, function: &str, cell: &cells::Collective) {
        let sums = self.collectives.entry(function.into()).or_default();
        sums.calls = sums.calls.saturating_add(cell.calls);
        sums.bytes_sent = sums.bytes_sent.saturating_add(cell.sent);
        sums.bytes_received = sums.bytes_received.saturating_add(cell.received);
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

    pub(super) fn read(instance: &str, reading: &mut Reading) -> Matrix {
        let mut matrix = Matrix::default();
        reading.each_file(instance, |records, _| {
            let paths = region_paths(records);
            for cell in records.all::<cells::Pair>() {
                matrix.update(paths.get(&cell.region), |traffic| traffic.add_pair(&records.process, &cell));
            }
            for cell in records.all::<cells::Collective>() {
                matrix.update(paths.get(&cell.region), |traffic| {
                    traffic.add_collective(records.text(cell.function), &cell)
                });
            }
            matrix.values.add(records);
        });
        matrix.values.finish();
        matrix
    }
}
