//! The kinds of record. Each is a row of 64-bit words: plain numbers as it is read, and [`Counter`]s while it is
//! [live](Live) in the file.
//!
//! Kinds and fields are only ever appended. A field that an older writer did not have reads as 0. A field that is
//! described as a text holds that text's id, and times are in ticks.

pub use crate::peer::Peer;
use bytemuck::{Pod, Zeroable};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A word in the mapped file.
#[repr(transparent)]
pub struct Counter(AtomicU64);

impl Counter {
    /// Reads it.
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Writes it.
    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// Adds to a word that one thread writes.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// Adds to a word that several threads write.
    pub fn add_shared(&self, amount: i64) {
        self.0.fetch_add(amount as u64, Relaxed);
    }
}

/// A kind of record.
///
/// # Safety
/// `Live` has the layout of `Self`, with a [`Counter`] in the place of each word.
pub unsafe trait Cell: Pod {
    /// Its number in a file.
    const KIND: u16;
    /// Its form while it is being written.
    type Live: Sync + 'static;

    /// The cell that these words begin. Missing ones are 0, and further ones are left out.
    #[inline]
    fn from_words(words: &[u64]) -> Self {
        if let Some(whole) = words.get(..size_of::<Self>() / size_of::<u64>()) {
            return bytemuck::cast_slice(whole)[0];
        }
        let mut cell = Self::zero();
        let fields: &mut [u64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut cell));
        let count = words.len().min(fields.len());
        fields[..count].copy_from_slice(&words[..count]);
        cell
    }

    /// The cell whose fields are all 0.
    fn zero() -> Self {
        Self::zeroed()
    }
}

/// A cell in the mapped file.
pub type Live<C> = <C as Cell>::Live;

macro_rules! cells {
    ($($(#[$doc:meta])* $kind:literal $name:ident { $($(#[$field_doc:meta])* $field:ident $([$length:expr])?,)* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Pod, Zeroable)]
            #[repr(C)]
            pub struct $name { $($(#[$field_doc])* pub $field: cells!(@type u64 $($length)?)),* }

            // SAFETY: both structs are `repr(C)`, and are made from the same list of fields.
            unsafe impl Cell for $name {
                const KIND: u16 = $kind;
                type Live = live::$name;
            }
        )*

        /// The cells as they are written.
        pub mod live {
            use super::*;
            $(
                $(#[$doc])*
                #[repr(C)]
                pub struct $name { $($(#[$field_doc])* pub $field: cells!(@type Counter $($length)?)),* }
            )*
        }
    };
    (@type $word:ident) => { $word };
    (@type $word:ident $length:expr) => { [$word; $length] };
}

bitflags::bitflags! {
    /// The ways in which a file may hold less than all that happened.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u64 {
        /// The disk was full, or the file could not grow.
        const DISK_FULL = 1;
        /// The events reached their limit.
        const CAPPED = 2;
        /// Recording was switched off for a while.
        const PAUSED = 4;
        /// While recording was off, messages and collectives were counted as [`Skipped`](crate::events::Skipped) events.
        const SKIPS_COUNTED = 8;
        /// The file is a copy of records that lie in its host's memory, and may be some seconds behind them.
        const LAGGING = 16;
    }
}

/// The [`Pair::kind`] of messages that were sent.
pub const POINT_TO_POINT: u64 = 0;
/// The [`Pair::kind`] of writes into the peer's window.
pub const PUT: u64 = 1;
/// The [`Pair::kind`] of reads from the peer's window.
pub const GET: u64 = 2;

/// How many buckets [`Sizes`] has.
pub const SIZE_BUCKETS: usize = 48;
/// How many columns of numbers a [`TableRow`] has room for.
pub const TABLE_COLUMNS: usize = 8;
/// How many peers [`CurrentCall`] has room for.
pub const LISTED_PEERS: usize = 8;
/// How many [`OpenOperations`] has room for.
pub const OPERATIONS_PER_CELL: usize = 32;

cells! {
    /// The first cell of each process. In version 2, an [`Instance`] has the fields that differ between instances, and
    /// the reader fills them in here.
    3 Process {
        /// Its rank in the world.
        rank,
        /// The world's size.
        size,
        /// Its process id.
        pid,
        /// The tool's name, as a text.
        tool,
        /// The instance's name, as a text.
        instance,
        /// The host's name, as a text.
        host,
        /// The program's first argument, as a text.
        program,
        /// The MPI's name and release, as a text.
        library,
        /// The bits of [`Flags`].
        flags,
        /// In version 1, the file's length when it last grew, to tell a truncated copy.
        length,
        /// When MPI came up.
        started,
        /// When MPI went down, or 0 while it is up.
        stopped,
        /// The ticks at a first reading of the clocks.
        first_tick,
        /// The monotonic clock at that reading, in nanoseconds.
        first_ns,
        /// The ticks at the latest reading.
        last_tick,
        /// The monotonic clock at that reading, in nanoseconds.
        last_ns,
        /// The wall clock at the first reading, in nanoseconds since 1970.
        wall_ns,
        /// For how long recording has been off while MPI was up.
        paused,
        /// Since when recording has been off, or 0.
        off_since,
        /// How many cells have been written, to tell a file that has lost some.
        cells,
        /// How many pieces of its parts the events had filled when that was last counted, for the same end.
        event_pieces,
        /// The ranks on which the instance runs, as a text such as `0-3+8-8`.
        ranks,
        /// The names of all instances in this process, as a text with a `/` between them.
        instances,
        /// Not used.
        spare,
        /// The user's name, as a text.
        user,
        /// The scheduler's id of the job, as a text.
        job,
        /// The command line, as a text with a zero byte after each word.
        command,
        /// The working directory, as a text.
        directory,
        /// Some settings of MPI and OpenMP, as a text with a zero byte after each `NAME=VALUE`.
        settings,
        /// The processors that it may run on, as a text such as `0-3,8`.
        cpus,
        /// The processor time of all its threads when MPI went down, in nanoseconds.
        cpu_ns,
        /// The most memory that it had had resident by then, in bytes.
        peak_bytes,
        /// For how many nanoseconds its main thread had been ready to run, but without a processor, when MPI came up.
        queued_at_start,
        /// The same when MPI went down.
        queued_at_stop,
        /// The tick at which it exited of its own accord while MPI was up, or 0.
        exited,
    }
    /// A program or a library.
    4 Module {
        /// Its number in this process.
        id,
        /// Its path, as a text.
        path,
        /// Its size in bytes, to tell if it was rebuilt.
        size,
        /// Its modification time in seconds since 1970, for the same end.
        modified,
        /// Its build id in hexadecimal, as a text, if it has one.
        build_id,
        /// 1 for the program. It is 0 for a library, and in version 1.
        is_program,
    }
    /// A function called by one path, in one region.
    5 Site {
        /// Its number in this process.
        id,
        /// The function's name, as a text.
        function,
        /// The function's `QMPI_TRAIT_*` bits.
        traits,
        /// The module that calls, or 0.
        module,
        /// The return address less the module's base.
        offset,
        /// In version 1, the innermost open region.
        region,
        /// The innermost frame of the call's path, or 0 if only this one is known.
        path,
        /// The name of the innermost open region, as a text, or 0.
        region_name,
    }
    /// A named region inside its parent. Region 0 is the whole run.
    6 Region {
        /// Its number in this process.
        id,
        /// The region that it lies in.
        parent,
        /// Its name, as a text.
        name,
    }
    /// One thread's time in a region.
    7 RegionTime {
        /// The region.
        region,
        /// How often it was entered.
        entries,
        /// The time inside it.
        ticks,
    }
    /// The numbers that were given under one name.
    8 Value {
        /// The name, as a text.
        name,
        /// How many there were.
        count,
        /// Their sum, as the bits of a double.
        sum,
        /// The least, as the bits of a double.
        min,
        /// The greatest, as the bits of a double.
        max,
        /// The latest, as the bits of a double.
        last,
    }
    /// Something that the user should know, such as a region's end without its beginning.
    9 Note {
        /// What happened, as a text.
        text,
        /// How often.
        count,
    }
    /// The call that a thread is in, or was last in.
    10 CurrentCall {
        /// The call's site.
        site,
        /// Above 0 while the thread is in the call, and 0 after it.
        inside,
        /// When the thread entered or left it.
        since,
        /// For a collective, its communicator's id.
        comm,
        /// For a collective, how many members it has. `peers` lists their world ranks if there is room.
        members,
        /// If there is not, the members start at `peers[0]` and follow this far apart. They are unknown if it is 0.
        stride,
        /// For any other call, how many `peers` it has.
        count,
        /// The members, or the peers as [`Peer::pack`] makes them.
        peers[LISTED_PEERS],
        /// Since when the thread has made only polls that found nothing, and local queries; or 0.
        polling_since,
        /// When the latest of those polls returned.
        polled_at,
        /// How many there have been.
        polls,
        /// The site of one of them.
        poll_site,
        /// 1 if the thread has taken next to no processor time between them.
        is_only_polling,
        /// When the writer will next find that out.
        next_look,
        /// For a call that waits for requests, how many it was given.
        requests,
    }
    /// One thread's calls at one site in one region.
    11 Calls {
        /// The site.
        site,
        /// The thread's number.
        thread,
        /// How many there were.
        calls,
        /// The time inside them.
        ticks,
        /// The bytes that they moved.
        bytes,
        /// The innermost open region.
        region,
        /// The [`Subject`] that they act on, or 0.
        subject,
        /// The bytes that they sent or wrote. Version 1 has neither this nor the next.
        sent,
        /// The bytes that they received or read.
        received,
    }
    /// The sizes of one thread's messages through one function.
    12 Sizes {
        /// The function's name, as a text.
        function,
        /// Bucket 0 counts empty messages, and bucket `n` those of 2^(n-1) to 2^n - 1 bytes.
        buckets[SIZE_BUCKETS],
        /// The file that they were read from or written to, as a [`Subject`], or 0.
        file,
        /// If it is not 0, the cell has no function, and counts what that number of [`SideCount`] stands for.
        side_count,
    }
    /// One thread's traffic with one peer in one region.
    13 Pair {
        /// [`POINT_TO_POINT`], [`PUT`] or [`GET`].
        kind,
        /// The peer's world rank.
        peer,
        /// The innermost open region.
        region,
        /// How many operations there were.
        messages,
        /// The bytes that they moved.
        bytes,
    }
    /// One thread's calls to one collective in one region.
    14 Collective {
        /// The function's name, as a text.
        function,
        /// The innermost open region.
        region,
        /// How many there were.
        calls,
        /// The bytes that this rank sent.
        sent,
        /// The bytes that this rank received.
        received,
    }
    /// A wrong use of MPI.
    15 Finding {
        /// Its kind, as a text.
        kind,
        /// Where it is.
        site,
        /// A second site that it involves, or 0.
        other,
        /// A sentence about it, as a text.
        detail,
        /// How often it happened.
        count,
        /// What the standard requires, as a text, or 0.
        rule,
    }
    /// Handles that have not been freed.
    16 Alive {
        /// Where they were made.
        site,
        /// What they are, as a text.
        what,
        /// How many there are.
        count,
    }
    /// An instance of a tool. It owns the cells whose header has the same owner as its own.
    17 Instance {
        /// The tool's name, as a text.
        tool,
        /// The instance's name, as a text.
        name,
        /// The ranks on which it runs, as a text such as `0-3+8-8`. It is 0 on any other rank.
        ranks,
        /// The bits of [`Flags`].
        flags,
        /// For how long recording has been off while MPI was up.
        paused,
        /// Since when recording has been off, or 0.
        off_since,
        /// The number of the log that has its events, or 0.
        log,
        /// Which of that log's [`Readers`](crate::events::Readers) it is.
        reader,
        /// If it keeps only its newest events: until when some have been overwritten, or 0.
        dropped_until,
        /// How many nanoseconds of them it is to keep, or 0 if it keeps as many as fit.
        kept_ns,
    }
    /// A return address on a path. It comes after the frames outside it.
    18 Frame {
        /// Its number in this process, among these and the [`PythonFrame`]s.
        id,
        /// The next frame outwards, or 0.
        outer,
        /// The module that it lies in, or 0.
        module,
        /// The address less the module's base.
        offset,
    }
    /// A line of Python on a path.
    19 PythonFrame {
        /// Its number in this process.
        id,
        /// The next frame outwards, or 0.
        outer,
        /// The file, as a text.
        file,
        /// The function's name, as a text.
        function,
        /// The line's number.
        line,
    }
    /// A file; or all communicators of one size that have one name or, without a name, were made at one site.
    20 Subject {
        /// Its number in this instance.
        id,
        /// The communicator's name or the file's path, as a text, or 0.
        name,
        /// Where the communicator was made, or 0.
        site,
        /// How many members the communicator has. It is 0 for a file.
        size,
    }
    /// One thread's time in `Wait` and `Test` calls that completed a request of one [`Subject`].
    21 Awaited {
        /// The subject.
        subject,
        /// The time.
        ticks,
    }
    /// A table that a tool has declared.
    22 Table {
        /// Its number in this instance.
        id,
        /// Its name, as a text.
        name,
        /// The titles of its key and of its columns, as a text with a comma between them.
        titles,
    }
    /// One thread's sums in one row of a [`Table`].
    23 TableRow {
        /// The table.
        table,
        /// The row's key, as a text.
        key,
        /// For each column, the bits of a double.
        sums[TABLE_COLUMNS],
    }
    /// A time for which an instance was out of the chain, and so counted no message.
    24 Absence {
        /// When it left.
        from,
        /// When it came back, or 0.
        until,
    }
    /// A part of the list of the operations that a thread is still waiting for.
    25 OpenOperations {
        /// The thread's number.
        thread,
        /// The [`CurrentCall::since`] or the [`CurrentCall::polling_since`] that the list belongs to.
        since,
        /// 1 if some in the list may have finished.
        is_rough,
        /// How many of the places below are in use.
        count,
        /// Each as [`Peer::pack`] makes it.
        peers[OPERATIONS_PER_CELL],
        /// The index of each in the call's array of requests, or all ones if there is no array.
        indices[OPERATIONS_PER_CELL],
    }
    /// A thread's latest [`Polls`](crate::polls::Polls), which may not be among its events yet.
    26 LatestPolls {
        /// The number of the log.
        log,
        /// The thread's number.
        thread,
        /// Their site.
        site,
        /// How many there are.
        count,
        /// When the call before the first returned.
        after,
        /// When the last returned.
        until,
        /// The ticks inside all of them.
        inside,
    }
}

/// Operations whose sizes have a histogram of their own, because their function does not tell their direction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SideCount {
    /// Persistent receives, and send-receives that send to no one. The function that starts each counts it too.
    OnlyReceiving = 1,
    /// Persistent collectives, which `MPI_Start` and `MPI_Startall` count too.
    StartedCollectives = 2,
    /// What other send-receives have received, which no function counts.
    AlsoReceiving = 3,
}

impl PythonFrame {
    /// Whether a file is the user's own, and not the interpreter's, an installed package's or generated.
    pub fn is_users(file: &str) -> bool {
        let folders = ["/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"];
        !Self::is_generated(file) && !folders.iter().any(|folder| file.contains(folder))
    }

    /// Whether it names a text that was compiled, such as a dataclass's methods, and not one that was typed at a prompt.
    pub fn is_generated(file: &str) -> bool {
        file.starts_with('<') && !file.contains("-input-") && file != "<stdin>"
    }
}

impl Process {
    /// What the file may lack.
    pub fn flags(&self) -> Flags {
        Flags::from_bits_retain(self.flags)
    }
}

impl live::Instance {
    /// Notes something that its records lack.
    pub fn add_flags(&self, flags: Flags) {
        self.flags.0.fetch_or(flags.bits(), Relaxed);
    }
}

impl live::Process {
    pub(crate) fn remove_flags(&self, flags: Flags) {
        self.flags.0.fetch_and(!flags.bits(), Relaxed);
    }

    pub(crate) fn add_flags(&self, flags: Flags) {
        self.flags.0.fetch_or(flags.bits(), Relaxed);
    }
}
