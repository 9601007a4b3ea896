//! Pairs collectives. The members of a communicator make them in the same order, so the nth meets the nth.

use rustc_hash::FxHashMap;

/// One collective, as all its members know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CollectiveId {
    pub comm: u64,
    /// How many came before it on that communicator.
    pub number: u64,
}

/// How many collectives each rank has made on each communicator.
#[derive(Default)]
pub struct CollectiveMatcher(FxHashMap<(u32, u64), u64>);

impl CollectiveMatcher {
    /// Counts collectives that a rank has made, and returns the id of the first. An unknown communicator gives none.
    pub fn count(&mut self, rank: u32, comm: u64, count: u64) -> Option<CollectiveId> {
        if comm == 0 {
            return None;
        }
        let made = self.0.entry((rank, comm)).or_default();
        let number = std::mem::replace(made, made.saturating_add(count));
        Some(CollectiveId { comm, number })
    }
}
