//! Writes one file. It starts in memory, because the rank, and so the file's place, is not known before MPI is up.

use crate::arch::PAGE_SIZE;
use crate::cells::{Cell, Flags, Live, Process};
use crate::clock;
use crate::file::{OwnFile, say, without_signals};
use crate::layout::{self, Header, MAGIC, VERSION, WORD};
use memmap2::{MmapMut, MmapOptions, MmapRaw};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io;
use std::os::{fd::AsRawFd, unix::fs::FileExt};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::sync::{Arc, LazyLock};

pub(crate) const FIRST_SEGMENT: u64 = 16 << 10;
pub(crate) const LARGEST_SEGMENT: u64 = 256 << 10;
/// The bytes of events that are kept in memory while there is no file yet.
const MAX_EARLY_EVENTS: u64 = 16 << 20;
/// Enough to put two cells on different cache lines, even where lines are fetched in pairs.
const PADDING_WORDS: usize = 16;

/// A mapped part of the file.
pub(crate) type Segment = Arc<MmapRaw>;

/// A segment in memory, with its place in the file to come.
struct EarlySegment {
    offset: u64,
    segment: Segment,
}

enum Backing {
    Memory(Vec<EarlySegment>),
    File(OwnFile),
    /// The file cannot grow. The cells that are already in it go on counting.
    Failed,
}

struct State {
    backing: Backing,
    length: u64,
    /// The unused rest of the newest segment of cells.
    free: &'static [AtomicU64],
    texts: FxHashMap<Box<[u8]>, u64>,
    event_bytes: u64,
    last_thread: libc::pthread_t,
    process: Option<&'static Live<Process>>,
    /// For the one warning.
    name: String,
}

/// One result file. Its cells stay mapped, at the same addresses, until the process ends.
///
/// A thread that changes a cell or writes an event holds a [`Pinned`], unless it is the one that calls
/// [`persist`](Self::persist).
pub struct Writer {
    state: Mutex<State>,
    /// It is written while the records move into their file. It is taken before `state`.
    moving: RwLock<()>,
    has_moved: AtomicBool,
    /// The first cell.
    pub process: &'static Live<Process>,
}

/// While this is held, the records do not move into their file, where a write that came meanwhile would be lost.
pub struct Pinned<'a> {
    _held: Option<RwLockReadGuard<'a, ()>>,
}

/// Gives the file blocks for this range now. A write to a mapped page that has none raises `SIGBUS` on a full disk.
fn reserve(file: &OwnFile, offset: u64, length: u64) -> io::Result<&File> {
    let file = file.with_room(length)?;
    loop {
        // SAFETY: the call takes no pointer, and the descriptor is that of our open file.
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as i64, length as i64) } {
            0 => return Ok(file),
            libc::EINTR => {}
            error => return Err(io::Error::from_raw_os_error(error)),
        }
    }
}

/// Adds a range to the file, and maps it.
fn map_new_range(file: &OwnFile, offset: u64, length: u64) -> io::Result<MmapRaw> {
    static ZEROS: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0; LARGEST_SEGMENT as usize]);
    let file = reserve(file, offset, length)?;
    // This puts the range into the page cache, which on ext4 takes a quarter of the time of a fault on each page.
    file.write_all_at(&ZEROS[..length.min(LARGEST_SEGMENT) as usize], offset)?;
    MmapOptions::new().offset(offset).len(length as usize).map_raw(file)
}

/// Makes a file that holds these segments, and maps each at the address that it has.
fn move_into_file(path: &Path, segments: &[EarlySegment], length: u64) -> io::Result<OwnFile> {
    let own = OwnFile::new(File::options().read(true).write(true).create_new(true).open(path)?)?;
    let file = reserve(&own, 0, length)?;
    // A fixed mapping that fails may leave nothing in its place, so find out first whether the file maps at all.
    drop(MmapOptions::new().len(1).map_raw(file)?);
    for EarlySegment { offset, segment } in segments {
        let (rights, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: no thread writes the segment while it moves. The new mapping takes its place with the same contents.
        let mapped = unsafe {
            file.write_all_at(std::slice::from_raw_parts(segment.as_ptr(), segment.len()), *offset)?;
            libc::mmap(segment.as_mut_ptr().cast(), segment.len(), rights, flags, file.as_raw_fd(), *offset as i64)
        };
        if mapped == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(own)
}

fn words(segment: &Segment) -> &[AtomicU64] {
    // SAFETY: the mapping is aligned to a page and lasts as long as the segment, and any bits are a valid atomic.
    unsafe { std::slice::from_raw_parts(segment.as_ptr().cast(), segment.len() / WORD as usize) }
}

impl State {
    fn fail(&mut self, why: io::Error) {
        say(&format!("qmpi: {} stops recording: {why}. The job goes on\n", self.name));
        self.backing = Backing::Failed;
        if let Some(process) = self.process {
            process.add_flags(Flags::DISK_FULL);
        }
    }

    /// A new segment at the file's end; or, if the file cannot grow, one that is never written out.
    fn grow(&mut self, length: u64) -> Segment {
        let offset = self.length;
        let mut mapped = None;
        if let Backing::File(file) = &self.backing {
            match map_new_range(file, offset, length) {
                Ok(range) => mapped = Some(range),
                Err(why) => self.fail(why),
            }
        }
        let segment =
            Arc::new(mapped.unwrap_or_else(|| MmapMut::map_anon(length as usize).expect("out of memory").into()));
        match &mut self.backing {
            Backing::Memory(segments) => segments.push(EarlySegment { offset, segment: segment.clone() }),
            Backing::File(_) => {}
            Backing::Failed => return segment,
        }
        self.length += length;
        if let Some(process) = self.process {
            process.length.set(self.length);
        }
        segment
    }

    /// The next free words, in a segment that is never unmapped.
    fn take_words(&mut self, count: usize) -> &'static [AtomicU64] {
        if self.free.len() < count {
            let needed = (WORD * count as u64).next_multiple_of(PAGE_SIZE);
            let segment = self.grow(self.length.clamp(FIRST_SEGMENT, LARGEST_SEGMENT).max(needed));
            self.free = words(Box::leak(Box::new(segment)));
        }
        let (taken, rest) = self.free.split_at(count);
        self.free = rest;
        taken
    }

    /// The header goes in last, so that a reader, or a kill, never finds half a cell.
    fn put(&mut self, kind: u64, payload: &[u64]) -> &'static [AtomicU64] {
        let (header, fields) = self.take_words(1 + payload.len()).split_first().expect("there is a header");
        for (field, &value) in fields.iter().zip(payload) {
            field.store(value, Release);
        }
        header.store(Header { kind, words: payload.len() as u64 }.pack(), Release);
        fields
    }

    fn cell<C: Cell>(&mut self, cell: C) -> &'static Live<C> {
        // SAFETY: `pthread_self` has no preconditions.
        let thread = unsafe { libc::pthread_self() };
        // Two threads that count in one cache line would take turns at it.
        if std::mem::replace(&mut self.last_thread, thread) != thread && self.process.is_some() {
            self.put(layout::PADDING, &[0; PADDING_WORDS]);
        }
        let fields = self.put(C::KIND, bytemuck::cast_slice(&[cell]));
        // SAFETY: `Cell` promises that the live form is these words as atomics, and they are never unmapped.
        unsafe { &*fields.as_ptr().cast() }
    }
}

impl Writer {
    /// Begins the records of one instance of a tool, in memory.
    pub fn new(tool: &str, instance: &str) -> Writer {
        clock::choose();
        let mut state = State {
            backing: Backing::Memory(Vec::new()),
            length: 0,
            free: &[],
            texts: FxHashMap::default(),
            event_bytes: 0,
            last_thread: 0,
            process: None,
            name: format!("the tool `{instance}`"),
        };
        for (word, value) in state.take_words(2).iter().zip([MAGIC, VERSION]) {
            word.store(value, Release);
        }
        let (first, wall_ns) = (clock::reading(), clock::nanoseconds(libc::CLOCK_REALTIME));
        let process = state.cell(Process {
            length: state.length,
            first_tick: first.tick,
            first_ns: first.ns,
            wall_ns,
            ..Cell::zero()
        });
        state.process = Some(process);
        let writer = Writer { state: Mutex::new(state), moving: RwLock::new(()), has_moved: false.into(), process };
        process.tool.set(writer.text(tool));
        process.instance.set(writer.text(instance));
        writer
    }

    /// Keeps the records where they are. Once they are in their file, this costs one load.
    #[inline(always)]
    pub fn pin(&self) -> Pinned<'_> {
        #[cold]
        #[inline(never)]
        fn hold(moving: &RwLock<()>) -> RwLockReadGuard<'_, ()> {
            moving.read_recursive()
        }
        Pinned { _held: (!self.has_moved.load(Acquire)).then(|| hold(&self.moving)) }
    }

    /// Adds a cell, and returns its live form.
    pub fn cell<C: Cell>(&self, cell: C) -> &'static Live<C> {
        self.state.lock().cell(cell)
    }

    /// The id of a text, which is written once. Ids count from 1.
    pub fn text(&self, text: impl AsRef<[u8]>) -> u64 {
        let (text, mut state) = (text.as_ref(), self.state.lock());
        if let Some(&id) = state.texts.get(text) {
            return id;
        }
        let id = state.texts.len() as u64 + 1;
        let mut packed = vec![0u64; text.len().div_ceil(WORD as usize)];
        bytemuck::cast_slice_mut(&mut packed)[..text.len()].copy_from_slice(text);
        state.put(layout::TEXT, &[&[id, text.len() as u64], &packed[..]].concat());
        state.texts.insert(text.into(), id);
        id
    }

    /// A cell for a thread's next events. There is none past the limit or on a full disk.
    pub(crate) fn events(&self, thread: u64, length: u64, limit: u64) -> Option<Segment> {
        self.read_clocks();
        let mut state = self.state.lock();
        let limit = if matches!(state.backing, Backing::Memory(_)) { limit.min(MAX_EARLY_EVENTS) } else { limit };
        let length = length.min(limit.saturating_sub(state.event_bytes) / PAGE_SIZE * PAGE_SIZE);
        if length == 0 {
            self.process.add_flags(Flags::CAPPED);
            return None;
        }
        state.event_bytes += length;
        let segment = state.grow(length);
        let ([header, thread_field, ..], Backing::Memory(_) | Backing::File(_)) = (words(&segment), &state.backing)
        else {
            return None;
        };
        thread_field.store(thread, Release);
        header.store(Header { kind: layout::EVENTS, words: length / WORD - 1 }.pack(), Release);
        Some(segment)
    }

    /// Lengthens the line from which the reader takes the ticks' rate.
    pub fn read_clocks(&self) {
        let _state = self.state.lock();
        let now = clock::reading();
        self.process.last_tick.set(now.tick);
        self.process.last_ns.set(now.ns);
    }

    /// Moves what has been recorded into a new file, at the same addresses. A failure costs one warning.
    pub fn persist(&self, path: &Path) {
        self.read_clocks();
        // A signal handler that called MPI on this thread would wait for the move for ever.
        without_signals(|| {
            let _moving = self.moving.write();
            let mut state = self.state.lock();
            let Backing::Memory(segments) = &state.backing else { return };
            let moved = move_into_file(path, segments, state.length);
            state.name += &format!(" (writing {})", path.display());
            match moved {
                Ok(file) => state.backing = Backing::File(file),
                Err(why) => state.fail(why),
            }
            self.has_moved.store(true, Release);
        });
    }

    /// Waits until the file is on the disk, for a reader on another host.
    pub fn flush(&self) {
        self.read_clocks();
        if let Backing::File(file) = &self.state.lock().backing {
            // The data stays in the mapping if this fails, and is written later.
            let _ = file.with_room(0).and_then(File::sync_data);
        }
    }
}
