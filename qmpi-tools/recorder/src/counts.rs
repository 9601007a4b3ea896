//! One thread's counters for `profile`: calls, time and bytes for each site in each region, and sizes for each function.

use crate::sites::SiteId;
use qmpi_records::InstanceWriter;
use qmpi_records::cells::{Calls, Cell, Live, SIZE_BUCKETS, Sizes};
use qmpi_sdk::{Function, Traits, Transfer, raw};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What has a row of its own in a profile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Row {
    pub site: SiteId,
    pub region: u32,
}

impl Row {
    /// As the value of an attribute.
    pub fn pack(self) -> usize {
        self.site as usize | (self.region as usize) << 32
    }

    pub fn unpack(value: usize) -> Row {
        Row { site: value as SiteId, region: (value >> 32) as u32 }
    }
}

/// A row's counters.
#[derive(Clone, Copy)]
pub struct Cells {
    pub calls: &'static Live<Calls>,
    sizes: Option<&'static Live<Sizes>>,
}

impl Cells {
    /// An operation with `MPI_PROC_NULL`, or a cancelled one, is no message.
    #[inline(always)]
    pub fn add(self, transfer: &Transfer) {
        let is_pairwise = !transfer.function().is(Traits::COLLECTIVE | Traits::FILE_IO);
        if !is_pairwise || transfer.destination != raw::RANK_NONE || transfer.source != raw::RANK_NONE {
            let bytes = transfer.bytes() as u64;
            self.calls.bytes.add(bytes);
            if let Some(sizes) = self.sizes {
                let bits = (u64::BITS - bytes.leading_zeros()) as usize;
                sizes.buckets[bits.min(SIZE_BUCKETS - 1)].add(1);
            }
        }
    }
}

/// Times a call without the calls that its callbacks make, which have their own rows.
#[derive(Clone, Copy)]
pub struct Stopwatch {
    spent: &'static AtomicU64,
    /// The thread's ticks outside finished calls, when this one began.
    outside: u64,
}

impl Stopwatch {
    #[inline(always)]
    fn start(spent: &'static AtomicU64, tick: u64) -> Stopwatch {
        Stopwatch { spent, outside: tick.wrapping_sub(spent.load(Relaxed)) }
    }

    #[inline(always)]
    pub fn stop(self, tick: u64) -> u64 {
        let spent = self.spent.load(Relaxed);
        let own = (tick.wrapping_sub(spent).wrapping_sub(self.outside) as i64).max(0) as u64;
        self.spent.store(spent.wrapping_add(own), Relaxed);
        own
    }
}

pub struct Counts {
    thread: u64,
    /// The ticks of all its finished calls.
    spent: &'static AtomicU64,
    rows: FxHashMap<Row, Cells>,
    sizes: FxHashMap<Function, &'static Live<Sizes>>,
}

impl Counts {
    pub fn new(thread: u64) -> Counts {
        Counts { thread, spent: Box::leak(Box::default()), rows: FxHashMap::default(), sizes: FxHashMap::default() }
    }

    #[inline(always)]
    pub fn start_stopwatch(&self, tick: u64) -> Stopwatch {
        Stopwatch::start(self.spent, tick)
    }

    /// The counters of a row that the thread has used before.
    #[inline]
    pub fn known(&self, row: Row) -> Option<Cells> {
        self.rows.get(&row).copied()
    }

    /// Makes the counters of a row whose site calls this function.
    #[cold]
    pub fn add_row(&mut self, writer: InstanceWriter, row: Row, function: Function) -> Cells {
        let has_sizes = function.is(Traits::MOVES_DATA | Traits::STARTS)
            && !function.is(Traits::PERSISTENT)
            && function.blocking() != Function::BARRIER;
        let new_sizes = || writer.cell(Sizes { function: writer.text(function.name()), ..Cell::zero() });
        let sizes = has_sizes.then(|| *self.sizes.entry(function).or_insert_with(new_sizes));
        let calls = Calls { site: row.site.into(), region: row.region.into(), thread: self.thread, ..Cell::zero() };
        *self.rows.entry(row).or_insert(Cells { calls: writer.cell(calls), sizes })
    }
}
