//! How many messages or accesses there were of each size.

use qmpi_model::{Function, Role, Traits};
use qmpi_records::cells::{SIZE_BUCKETS, SideCount};
use serde::Serialize;
use std::collections::BTreeMap;

/// Messages of about the same size.
#[derive(Serialize)]
pub struct Bucket {
    /// The least size that counts here.
    pub min_bytes: u64,
    /// The greatest.
    pub max_bytes: u64,
    /// How many there were.
    pub messages: u64,
}

pub struct Sizes(pub [u64; SIZE_BUCKETS]);

impl Default for Sizes {
    fn default() -> Sizes {
        Sizes([0; SIZE_BUCKETS])
    }
}

impl Sizes {
    pub fn add(&mut self, counts: [u64; SIZE_BUCKETS]) {
        for (sum, count) in self.0.iter_mut().zip(counts) {
            *sum = sum.saturating_add(count);
        }
    }

    /// Those that are not empty.
    pub fn buckets(&self) -> Vec<Bucket> {
        let bucket = |(index, &messages): (usize, &u64)| {
            let (min_bytes, max_bytes) = bounds(index);
            Bucket { min_bytes, max_bytes, messages }
        };
        self.0.iter().enumerate().map(bucket).filter(|bucket| bucket.messages > 0).collect()
    }
}

fn bounds(bucket: usize) -> (u64, u64) {
    ((1 << bucket) / 2, if bucket == SIZE_BUCKETS - 1 { i64::MAX as u64 } else { (1 << bucket) - 1 })
}

/// The operations of about one size in all functions, apart from those on files.
#[derive(Serialize)]
pub struct SizeRow {
    /// The least size that counts here.
    pub min_bytes: u64,
    /// The greatest.
    pub max_bytes: u64,
    /// Messages that were sent, and one-sided writes.
    pub sent: u64,
    /// Messages that were received, and one-sided reads.
    pub received: u64,
    /// Each rank's calls of collectives.
    pub collective: u64,
}

/// Whether all the bytes of a function's calls are received or read.
pub fn only_receives(function: Function) -> bool {
    let reads = function.is(Traits::ONE_SIDED | Traits::FILE_IO) && !function.has(Role::SendBuffer);
    reads || (function.is(Traits::RECEIVES) && !function.is(Traits::SENDS))
}

/// From the histograms of functions, and those that are counted aside, by the number of their [`SideCount`].
pub fn by_direction(functions: &BTreeMap<String, Sizes>, side_counts: &BTreeMap<u64, Sizes>) -> Vec<SizeRow> {
    let [mut sent, mut received, mut collective] = std::array::from_fn(|_| Sizes::default());
    for (name, Sizes(counts)) in functions {
        match Function::named(name).filter(|function| !function.is(Traits::FILE_IO)) {
            Some(function) if function.is(Traits::COLLECTIVE) => collective.add(*counts),
            Some(function) if only_receives(function) => received.add(*counts),
            Some(_) => sent.add(*counts),
            None => {}
        }
    }
    let row = |index: usize| {
        let aside = |kind: SideCount| side_counts.get(&(kind as u64)).map_or(0, |Sizes(counts)| counts[index]);
        let (min_bytes, max_bytes) = bounds(index);
        let (receives, collectives) = (aside(SideCount::OnlyReceiving), aside(SideCount::StartedCollectives));
        SizeRow {
            min_bytes,
            max_bytes,
            sent: sent.0[index].saturating_sub(receives).saturating_sub(collectives),
            received: received.0[index].saturating_add(receives).saturating_add(aside(SideCount::AlsoReceiving)),
            collective: collective.0[index].saturating_add(collectives),
        }
    };
    (0..SIZE_BUCKETS).map(row).filter(|row| row.sent > 0 || row.received > 0 || row.collective > 0).collect()
}
