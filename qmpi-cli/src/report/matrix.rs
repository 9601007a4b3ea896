//! Merges the ranks' traffic.

use super::Reading;
use super::annotations::{Values, distinct};
use crate::results::Run;
use crate::sites::region_paths;
use qmpi_records::cells;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Amount {
    pub messages: u64,
    pub bytes: u64,
}

impl Amount {
    pub fn add(&mut self, messages: u64, bytes: u64) {
        *self = Amount { messages: self.messages.saturating_add(messages), bytes: self.bytes.saturating_add(bytes) };
    }
}

#[derive(Serialize)]
pub struct Pair {
    pub from: u32,
    pub to: u32,
    #[serde(flatten)]
    pub amount: Amount,
}

#[derive(Default, Serialize)]
pub struct Collective {
    pub calls: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

/// Sorted by `from` and then `to`.
#[derive(Default)]
pub struct Pairs(BTreeMap<(u32, u32), Amount>);

impl Pairs {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Pair> {
        self.0.iter().map(|(&(from, to), &amount)| Pair { from, to, amount })
    }

    pub fn total(&self) -> Amount {
        let mut total = Amount::default();
        self.0.values().for_each(|amount| total.add(amount.messages, amount.bytes));
        total
    }
}

impl Serialize for Pairs {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

#[derive(Default, Serialize)]
pub struct Traffic {
    /// Point-to-point.
    pub pairs: Pairs,
    /// In the direction of the data: a get goes from its target.
    pub one_sided: Pairs,
    pub collectives: BTreeMap<String, Collective>,
    /// To and from processes of other worlds.
    pub outside: Amount,
}

#[derive(Default, Serialize)]
pub struct Matrix {
    #[serde(flatten)]
    pub all: Traffic,
    pub regions: BTreeMap<String, Traffic>,
    pub values: Values,
}

impl Matrix {
    fn update(&mut self, path: Option<&Vec<String>>, change: impl Fn(&mut Traffic)) {
        change(&mut self.all);
        path.into_iter()
            .flat_map(|path| distinct(path))
            .for_each(|name| change(self.regions.entry(name.clone()).or_default()));
    }

    pub(super) fn read(run: &Run, instance: &str, reading: &mut Reading) -> Matrix {
        let mut matrix = Matrix::default();
        reading.each(run, instance, |records, _| {
            let (rank, paths) = (records.process.rank as u32, region_paths(records));
            for cell in records.all::<cells::Pair>() {
                matrix.update(paths.get(&cell.region), |traffic| {
                    let amount = match (cell.kind, cell.peer as u32) {
                        _ if cell.peer >= records.process.size => &mut traffic.outside,
                        (cells::POINT_TO_POINT, peer) => traffic.pairs.0.entry((rank, peer)).or_default(),
                        (cells::PUT, peer) => traffic.one_sided.0.entry((rank, peer)).or_default(),
                        (_, peer) => traffic.one_sided.0.entry((peer, rank)).or_default(),
                    };
                    amount.add(cell.messages, cell.bytes);
                });
            }
            for cell in records.all::<cells::Collective>() {
                matrix.update(paths.get(&cell.region), |traffic| {
                    let sums = traffic.collectives.entry(records.text(cell.function).into()).or_default();
                    let parts = [
                        (&mut sums.calls, cell.calls),
                        (&mut sums.bytes_sent, cell.sent),
                        (&mut sums.bytes_received, cell.received),
                    ];
                    parts.into_iter().for_each(|(sum, part)| *sum = sum.saturating_add(part));
                });
            }
            matrix.values.add(records);
        });
        matrix.values.finish();
        matrix
    }
}
