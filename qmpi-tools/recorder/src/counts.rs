//! One thread's counters for `profile`: calls, time and bytes for each site in each region, and sizes for each function.

use crate::sites::SiteId;
use crate::subjects::SubjectId;
use qmpi_records::InstanceWriter;
use qmpi_records::cells::{Awaited, Calls, Cell, Live, SIZE_BUCKETS, SideCount, Sizes};
use qmpi_sdk::{Function, Traits, Transfer, raw};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed};

/// What has a row of its own in a profile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Row {
    pub site: SiteId,
    pub region: u32,
    pub subject: SubjectId,
}

impl Row {
    /// They hold the greatest id of a region, and of a subject.
    const BITS: u32 = 17;

    /// As the value of an attribute.
    #[inline(always)]
    pub fn pack(self) -> usize {
        ((self.site as usize) << Self::BITS | self.region as usize) << Self::BITS | self.subject as usize
    }

    pub fn unpack(value: usize) -> Row {
        let part = |index: u32| (value >> (index * Self::BITS)) as u32;
        Row { subject: part(0) % (1 << Self::BITS), region: part(1) % (1 << Self::BITS), site: part(2) }
    }
}

/// A row's counters.
#[derive(Clone, Copy)]
pub struct Cells {
    pub calls: &'static Live<Calls>,
    sizes: Option<&'static Live<Sizes>>,
}

#[inline(always)]
fn count_size(sizes: &Live<Sizes>, bytes: u64) {
    let bits = (u64::BITS - bytes.leading_zeros()) as usize;
    sizes.buckets[bits.min(SIZE_BUCKETS - 1)].add(1);
}

impl Cells {
    /// An operation with `MPI_PROC_NULL`, or a cancelled one, is no message.
    #[inline(always)]
    pub fn add(self, transfer: &Transfer) {
        let is_pairwise = !transfer.function().is(Traits::COLLECTIVE | Traits::FILE_IO);
        if !is_pairwise || transfer.destination != raw::RANK_NONE || transfer.source != raw::RANK_NONE {
            let bytes = transfer.bytes() as u64;
            self.calls.bytes.add(bytes);
            self.calls.sent.add(transfer.sent as u64);
            self.calls.received.add(transfer.received as u64);
            if let Some(sizes) = self.sizes {
                count_size(sizes, bytes);
            }
        }
    }
}

/// What a thread's calls in progress use while they hold no other of its state. It has cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Clockwork {
    /// The ticks of all its finished calls.
    spent: AtomicU64,
    /// The counter of the first subject of which the current call has completed a request, or null.
    awaited: AtomicPtr<Live<Awaited>>,
}

/// Times a call without the calls that its callbacks make, which have their own rows.
#[derive(Clone, Copy)]
pub struct Stopwatch {
    clockwork: &'static Clockwork,
    /// The thread's ticks outside finished calls, when this one began.
    outside: u64,
}

impl Stopwatch {
    #[inline(always)]
    pub fn stop(self, tick: u64) -> u64 {
        let spent = self.clockwork.spent.load(Relaxed);
        let own = (tick.wrapping_sub(spent).wrapping_sub(self.outside) as i64).max(0) as u64;
        self.clockwork.spent.store(spent.wrapping_add(own), Relaxed);
        own
    }

    /// Gives the time of a `Wait` or a `Test` to the subject that it has completed a request of, if there is one.
    #[inline(always)]
    pub fn count_awaited(self, ticks: u64) {
        // SAFETY: the pointer is null or leads to a cell, and cells stay mapped.
        if let Some(awaited) = unsafe { self.clockwork.awaited.load(Relaxed).as_ref() } {
            awaited.ticks.add(ticks);
        }
        self.forget_awaited();
    }

    #[inline(always)]
    pub fn forget_awaited(self) {
        self.clockwork.awaited.store(std::ptr::null_mut(), Relaxed);
    }
}

pub struct Counts {
    thread: u64,
    clockwork: &'static Clockwork,
    rows: FxHashMap<Row, Cells>,
    /// The row that was looked up last. The requests of one `MPI_Waitall` mostly come from one loop.
    last_row: Option<(Row, Cells)>,
    /// By function and file.
    sizes: FxHashMap<(Function, SubjectId), &'static Live<Sizes>>,
    side_counts: FxHashMap<SideCount, &'static Live<Sizes>>,
    awaited: FxHashMap<SubjectId, &'static Live<Awaited>>,
}

impl Counts {
    pub fn new(thread: u64) -> Counts {
        let (rows, sizes, side_counts, awaited) = Default::default();
        Counts { thread, clockwork: Box::leak(Box::default()), rows, last_row: None, sizes, side_counts, awaited }
    }

    #[inline(always)]
    pub fn start_stopwatch(&self, tick: u64) -> Stopwatch {
        Stopwatch { clockwork: self.clockwork, outside: tick.wrapping_sub(self.clockwork.spent.load(Relaxed)) }
    }

    /// The current call has completed a request of this subject.
    pub fn note_awaited(&mut self, writer: InstanceWriter, subject: SubjectId) {
        if subject != 0 && self.clockwork.awaited.load(Relaxed).is_null() {
            let cell = self
                .awaited
                .entry(subject)
                .or_insert_with(|| writer.cell(Awaited { subject: subject.into(), ticks: 0 }));
            self.clockwork.awaited.store(std::ptr::from_ref(*cell).cast_mut(), Relaxed);
        }
    }

    #[inline(never)]
    pub fn count_aside(&mut self, writer: InstanceWriter, kind: SideCount, bytes: i64) {
        let new = || writer.cell(Sizes { side_count: kind as u64, ..Cell::zero() });
        count_size(self.side_counts.entry(kind).or_insert_with(new), bytes as u64);
    }

    /// The counters of a row that the thread has used before.
    #[inline(always)]
    pub fn known(&mut self, row: Row) -> Option<Cells> {
        if self.last_row.is_none_or(|(last, _)| last != row) {
            self.last_row = Some((row, *self.rows.get(&row)?));
        }
        self.last_row.map(|(_, cells)| cells)
    }

    /// Makes the counters of a row whose site calls this function.
    #[cold]
    pub fn add_row(&mut self, writer: InstanceWriter, row: Row, function: Function) -> Cells {
        let has_sizes = function.is(Traits::MOVES_DATA | Traits::STARTS)
            && !function.is(Traits::PERSISTENT)
            && function.blocking() != Function::BARRIER;
        let file = if function.is(Traits::FILE_IO) { row.subject } else { 0 };
        let new_sizes =
            || writer.cell(Sizes { function: writer.text(function.name()), file: file.into(), ..Cell::zero() });
        let sizes = has_sizes.then(|| *self.sizes.entry((function, file)).or_insert_with(new_sizes));
        let [site, region, subject] = [row.site, row.region, row.subject].map(u64::from);
        let calls = Calls { site, region, subject, thread: self.thread, ..Cell::zero() };
        *self.rows.entry(row).or_insert(Cells { calls: writer.cell(calls), sizes })
    }
}
