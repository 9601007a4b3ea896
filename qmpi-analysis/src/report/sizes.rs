//! How many messages or accesses there were of each size.

use qmpi_records::cells::SIZE_BUCKETS;
use serde::Serialize;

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
            let max_bytes = if index == SIZE_BUCKETS - 1 { i64::MAX as u64 } else { (1 << index) - 1 };
            Bucket { min_bytes: (1 << index) / 2, max_bytes, messages }
        };
        self.0.iter().enumerate().map(bucket).filter(|bucket| bucket.messages > 0).collect()
    }
}
