//! The kinds of record. Each is a row of 64-bit words: `Cell<u64>` as read, `Cell<Counter>` while it is written.
//!
//! Kinds and fields are only ever appended. A field that an older writer did not have reads as 0.
//! Fields called `name`, `path` and so on hold the id of a text; times are in ticks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A word in the mapped file.
#[repr(transparent)]
pub struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// For a word that one thread writes.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// For a word that several threads write.
    pub fn add_shared(&self, amount: i64) {
        self.0.fetch_add(amount as u64, Relaxed);
    }

    pub fn flag(&self, bits: u64) {
        self.0.fetch_or(bits, Relaxed);
    }
}

/// # Safety
/// `Self` is `repr(C)` and all `u64`s; `Live` is the same with `Counter`s.
pub unsafe trait Cell: Copy {
    const KIND: u64;
    type Live: Sync + 'static;

    fn from_words(words: &[u64]) -> Self {
        let mut cell = std::mem::MaybeUninit::<Self>::zeroed();
        // SAFETY: the trait's promise; no more is copied than either side holds.
        unsafe {
            cell.as_mut_ptr().cast::<u64>().copy_from(words.as_ptr(), words.len().min(size_of::<Self>() / 8));
            cell.assume_init()
        }
    }

    fn zero() -> Self {
        Self::from_words(&[])
    }

    fn words(&self) -> &[u64] {
        // SAFETY: the trait's promise.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>() / 8) }
    }
}

/// `id`, the length in bytes, and the bytes.
pub(crate) const TEXT: u64 = 1;
/// `thread`, and a part of that thread's [events](crate::events).
pub(crate) const EVENTS: u64 = 2;
pub(crate) const PADDING: u64 = 0xff;

macro_rules! cells {
    ($($(#[$doc:meta])* $kind:literal $name:ident { $($(#[$field_doc:meta])* $field:ident $([$length:expr])?),* $(,)? })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        pub struct $name<W = u64> { $($(#[$field_doc])* pub $field: cells!(@type W $($length)?)),* }
        impl Copy for $name {}
        impl Clone for $name {
            fn clone(&self) -> Self {
                *self
            }
        }
        // SAFETY: every field is a `W` or an array of them.
        unsafe impl Cell for $name {
            const KIND: u64 = $kind;
            type Live = $name<Counter>;
        }
    )*};
    (@type $word:ident) => { $word };
    (@type $word:ident $length:expr) => { [$word; $length] };
}

/// `Process::flags`: the disk was full, or the file could not grow.
pub const DISK_FULL: u64 = 1;
/// The events reached their cap.
pub const CAPPED: u64 = 2;
/// Recording was switched off for a while.
pub const PAUSED: u64 = 4;

/// `Pair::kind`.
pub const POINT_TO_POINT: u64 = 0;
pub const PUT: u64 = 1;
pub const GET: u64 = 2;

/// Bucket 0 counts empty messages, and bucket `n` those of 2^(n-1) to 2^n - 1 bytes.
pub const SIZE_BUCKETS: usize = 48;
pub const STANDING_PEERS: usize = 8;

cells! {
    /// The first cell of each file.
    3 Process {
        rank, size, pid, tool, instance, host, program, library, flags,
        /// The file's length when it last grew, to tell a truncated copy.
        length,
        /// When MPI came up, and when it went down: 0 while it is up.
        started, stopped,
        /// Two readings of the ticks with the monotonic clock in nanoseconds, and the wall clock at the first.
        first_tick, first_ns, last_tick, last_ns, wall_ns,
        /// For how long recording was off while MPI was up, and since when it has been off, or 0.
        paused, off_since,
    }
    /// A program or library, with its size and modification time, to tell if it was rebuilt.
    4 Module { id, path, size, modified }
    /// A function called from one place in one region. `offset` is the return address less the module's base.
    5 Site { id, function, traits, module, offset, region }
    /// A named region inside its parent. Region 0 is the whole run.
    6 Region { id, parent, name }
    7 RegionTime { region, entries, ticks }
    /// The numbers given under one name; all but `count` are the bits of doubles.
    8 Value { name, count, sum, min, max, last }
    /// Something that the user should know, such as a region's end without its beginning.
    9 Note { text, count }
    /// Where a thread stands: inside the call at `site`, or else after it.
    10 Standing {
        site, inside, since,
        /// For a collective: its communicator, and that many members, which `peers` lists if there is room.
        /// Otherwise they start at `peers[0]` and follow `stride` apart, or are unknown if that is 0.
        comm, members, stride,
        /// For other calls: how many `peers` there are, each as [`Peer::pack`] makes it.
        count, peers[STANDING_PEERS],
    }
    11 Calls { site, thread, calls, ticks, bytes }
    12 Sizes { function, buckets[SIZE_BUCKETS] }
    13 Pair { kind, peer, region, messages, bytes }
    14 Collective { function, region, calls, sent, received }
    /// A fault at `site`; `other` is a second site that it involves, or 0.
    15 Finding { kind, site, other, detail, count }
    /// How many handles made at `site` have not been freed.
    16 Alive { site, what, count }
}

/// Whom a call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Peer {
    /// A world rank; -2 is any source.
    pub rank: i32,
    /// -1 is any tag.
    pub tag: i32,
    pub sending: bool,
}

impl Peer {
    #[inline]
    pub fn pack(self) -> u64 {
        u64::from((self.rank << 1 | i32::from(self.sending)) as u32) | u64::from(self.tag as u32) << 32
    }

    pub fn unpack(word: u64) -> Peer {
        Peer { rank: word as i32 >> 1, tag: (word >> 32) as i32, sending: word & 1 == 1 }
    }
}

impl std::fmt::Display for Peer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(if self.sending { "to " } else { "from " })?;
        match self.rank {
            -2 => f.write_str("any rank"),
            0.. => write!(f, "rank {}", self.rank),
            _ => f.write_str("another job"),
        }?;
        if self.tag < 0 { f.write_str(" (any tag)") } else { write!(f, " (tag {})", self.tag) }
    }
}
