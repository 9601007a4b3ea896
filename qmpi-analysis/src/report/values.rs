//! Named values, which every recording tool keeps.

use super::spread::{Spread, ratio};
use qmpi_records::{Records, cells};
use serde::Serialize;
use std::collections::BTreeMap;

/// Each rank counts with the mean of the numbers that it gave.
#[derive(Default, Serialize)]
pub struct Value {
    /// How many numbers were given, on all ranks.
    pub samples: u64,
    /// How the means of the ranks that gave any are spread.
    #[serde(flatten)]
    pub over_ranks: Spread,
    /// The greatest over the mean: 1 is perfect balance.
    pub imbalance: f64,
}

/// The program's values, by name.
#[derive(Default, Serialize)]
pub struct Values(pub BTreeMap<String, Value>);

impl Values {
    pub(super) fn add(&mut self, records: &Records) {
        for cell in records.all::<cells::Value>().filter(|cell| cell.count > 0) {
            let value = self.0.entry(records.text(cell.name).into()).or_default();
            value.samples = value.samples.saturating_add(cell.count);
            value.over_ranks.add(records.rank(), f64::from_bits(cell.sum) / cell.count as f64);
        }
    }

    /// Adds other ranks.
    pub(super) fn merge(&mut self, other: Values) {
        for (name, other) in other.0 {
            let value = self.0.entry(name).or_default();
            value.samples = value.samples.saturating_add(other.samples);
            value.over_ranks.merge(other.over_ranks);
        }
    }

    pub(super) fn finish(&mut self) {
        for value in self.0.values_mut() {
            value.over_ranks.finish_sparse();
            value.imbalance = ratio(value.over_ranks.max, value.over_ranks.mean);
        }
    }
}
