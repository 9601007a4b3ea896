//! Writes one file. It starts in memory, because the rank, and so the file's place, is not known before MPI is up.

mod copier;
mod mapping;

use crate::arch::page_size;
use crate::cells::{Cell, Flags, Live, Process};
use crate::clock;
use crate::file::{OwnFile, say, without_signals};
use crate::layout::{self, BLOCK, Header, MAGIC, VERSION, WORD};
use copier::Copier;
use memmap2::{MmapMut, MmapRaw};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::time::{Duration, Instant};

pub(crate) const FIRST_SEGMENT: u64 = 16 << 10;
pub(crate) const LARGEST_SEGMENT: u64 = 256 << 10;
/// The bytes of events that are kept in memory while there is no file yet.
const MAX_EARLY_EVENTS: u64 = 16 << 20;
/// Enough to put two cells on different cache lines, even where lines are fetched in pairs.
const PADDING_WORDS: usize = 16;

/// A twin is copied out after this share of the time that it has existed, but within these bounds.
const COPY_SHARE: u32 = 20;
const COPY_PERIODS: [Duration; 2] = [Duration::from_secs(1), LONGEST_LAG];
/// How far a file may be behind the twin of a running process.
pub const LONGEST_LAG: Duration = Duration::from_secs(10);

/// A mapped part of the file.
pub(crate) type Segment = Arc<MmapRaw>;

/// A segment in memory, with its place in the file to come.
struct EarlySegment {
    offset: u64,
    segment: Segment,
}

/// The part that a thread is filling with events.
struct OpenPart {
    range: Range<u64>,
    segment: Segment,
}

enum Backing {
    Memory(Vec<EarlySegment>),
    File(OwnFile),
    /// The mapped file is the twin.
    Twin,
    /// The file cannot grow. The cells that are already in it go on counting.
    Failed,
}

struct State {
    backing: Backing,
    length: u64,
    /// The unused rest of the newest segment of cells.
    free: &'static [AtomicU64],
    /// They are never unmapped, and a leak checker must find them.
    cell_segments: Vec<&'static Segment>,
    texts: FxHashMap<Box<[u8]>, u64>,
    event_bytes: u64,
    last_thread: libc::pthread_t,
    process: Option<&'static Live<Process>>,
    /// By the thread's number.
    open_parts: FxHashMap<u64, OpenPart>,
    /// The filled pieces of all earlier parts.
    finished_pieces: u64,
    /// It stays when recording has failed, since the cells in the twin go on counting.
    copier: Option<Arc<Copier>>,
    /// A thread is copying the twin out from time to time.
    is_copying: bool,
    /// For the one warning.
    name: String,
    may_warn: Box<dyn Fn() -> bool + Send>,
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

fn words(segment: &Segment) -> &[AtomicU64] {
    // SAFETY: the mapping is aligned to a block and lasts as long as the segment, and any bits are a valid atomic.
    unsafe { std::slice::from_raw_parts(segment.as_ptr().cast(), segment.len() / WORD as usize) }
}

impl OpenPart {
    /// Its thread may be writing it meanwhile. Pieces are filled in order, so a few looks find the end.
    fn filled_pieces(&self) -> u64 {
        let pieces: Vec<&[AtomicU64]> = words(&self.segment).chunks(layout::PIECE / WORD as usize).collect();
        pieces.partition_point(|piece| piece.iter().any(|word| word.load(Relaxed) != 0)) as u64
    }
}

impl State {
    fn fail(&mut self, why: io::Error) {
        if !matches!(self.backing, Backing::Failed) && (self.may_warn)() {
            say(&format!("qmpi: {} stops recording: {why}. The job goes on\n", self.name));
        }
        self.backing = Backing::Failed;
        if let Some(process) = self.process {
            process.add_flags(Flags::DISK_FULL);
        }
    }

    /// A new segment of at least this length at the file's end; or, if the file cannot grow, one that is never written
    /// out. One in memory fills whole pages, because a part of the file will be mapped in its place.
    fn grow(&mut self, length: u64) -> Segment {
        let is_early = matches!(self.backing, Backing::Memory(_));
        let length = if is_early { length.next_multiple_of(page_size()) } else { length };
        let offset = self.length;
        let mut mapped = None;
        let file = match &self.backing {
            Backing::File(file) => Some(file),
            Backing::Twin => self.copier.as_ref().map(|copier| &copier.twin),
            Backing::Memory(_) | Backing::Failed => None,
        };
        if let Some(file) = file {
            match mapping::map_new_range(file, offset, length) {
                Ok(range) => mapped = Some(range),
                Err(why) => self.fail(why),
            }
        }
        let segment =
            Arc::new(mapped.unwrap_or_else(|| MmapMut::map_anon(length as usize).expect("out of memory").into()));
        match &mut self.backing {
            Backing::Memory(segments) => segments.push(EarlySegment { offset, segment: segment.clone() }),
            Backing::File(_) | Backing::Twin => {}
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
            let needed = (WORD * count as u64).next_multiple_of(BLOCK);
            let segment = self.grow(self.length.clamp(FIRST_SEGMENT, LARGEST_SEGMENT).max(needed));
            let segment: &'static Segment = Box::leak(Box::new(segment));
            self.cell_segments.push(segment);
            self.free = words(segment);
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
        self.count_cell();
        fields
    }

    fn count_cell(&self) {
        if let Some(process) = self.process.filter(|_| !matches!(self.backing, Backing::Failed)) {
            process.cells.add(1);
        }
    }

    /// Opens the file, and moves the records into it or else into a twin of it.
    fn move_out_of_memory(&mut self, path: &Path, process: &Live<Process>) -> io::Result<Backing> {
        let file = File::options().read(true).write(true).create_new(true).open(path)?;
        if mapping::is_safe_to_map(&file) {
            let file = OwnFile::new(file)?;
            mapping::move_into_file(&file, self.early_segments(), self.length)?;
            return Ok(Backing::File(file));
        }
        process.path.set(self.text(std::path::absolute(path)?.as_os_str().as_encoded_bytes()));
        process.add_flags(Flags::LAGGING);
        let copier = Copier::new(file, process.first_tick.get())?;
        let moved =
            mapping::move_into_file(&copier.twin, self.early_segments(), self.length).and_then(|()| copier.copy());
        if moved.is_err() {
            copier.remove_twin();
        }
        moved?;
        self.copier = Some(Arc::new(copier));
        Ok(Backing::Twin)
    }

    fn early_segments(&self) -> &[EarlySegment] {
        if let Backing::Memory(segments) = &self.backing { segments } else { &[] }
    }

    fn text(&mut self, text: &[u8]) -> u64 {
        if let Some(&id) = self.texts.get(text) {
            return id;
        }
        let id = self.texts.len() as u64 + 1;
        let mut packed = vec![0u64; text.len().div_ceil(WORD as usize)];
        bytemuck::cast_slice_mut(&mut packed)[..text.len()].copy_from_slice(text);
        self.put(layout::TEXT, &[&[id, text.len() as u64], &packed[..]].concat());
        self.texts.insert(text.into(), id);
        id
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
            cell_segments: Vec::new(),
            texts: FxHashMap::default(),
            event_bytes: 0,
            last_thread: 0,
            process: None,
            open_parts: FxHashMap::default(),
            finished_pieces: 0,
            copier: None,
            is_copying: false,
            name: format!("the tool `{instance}`"),
            may_warn: Box::new(|| true),
        };
        for (word, value) in state.take_words(2).iter().zip([MAGIC, VERSION]) {
            word.store(value, Release);
        }
        let (first, wall_ns) = (clock::reading(), clock::nanoseconds(libc::CLOCK_REALTIME));
        let process = state.cell(Process {
            length: state.length,
            cells: 1,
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

    /// Has `may_warn` decide whether a failure is printed.
    pub fn ask_before_warning(&self, may_warn: impl Fn() -> bool + Send + 'static) {
        self.state.lock().may_warn = Box::new(may_warn);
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
        self.state.lock().text(text.as_ref())
    }

    /// The thread's part is full.
    fn close_part(&self, thread: u64) {
        let mut state = self.state.lock();
        let Some(part) = state.open_parts.remove(&thread) else { return };
        state.finished_pieces += part.filled_pieces();
        let copier = state.copier.clone().filter(|_| matches!(state.backing, Backing::Twin));
        drop(state);
        if let Some(copier) = copier {
            self.note_outcome(copier.retire(part.range));
        }
    }

    fn note_outcome(&self, outcome: io::Result<()>) {
        if let Err(why) = outcome {
            self.state.lock().fail(why);
        }
    }

    /// A cell for a thread's next events. There is none past the limit or on a full disk.
    pub(crate) fn events(&self, thread: u64, length: u64, limit: u64) -> Option<Segment> {
        self.read_clocks();
        self.close_part(thread);
        let mut state = self.state.lock();
        let limit = if matches!(state.backing, Backing::Memory(_)) { limit.min(MAX_EARLY_EVENTS) } else { limit };
        let length = length.min(limit.saturating_sub(state.event_bytes) / BLOCK * BLOCK);
        if length == 0 {
            self.process.add_flags(Flags::CAPPED);
            return None;
        }
        let (offset, segment) = (state.length, state.grow(length));
        let length = segment.len() as u64;
        state.event_bytes += length;
        let [header, thread_field, ..] = words(&segment) else { return None };
        if matches!(state.backing, Backing::Failed) {
            return None;
        }
        thread_field.store(thread, Release);
        header.store(Header { kind: layout::EVENTS, words: length / WORD - 1 }.pack(), Release);
        state.count_cell();
        state.open_parts.insert(thread, OpenPart { range: offset..offset + length, segment: segment.clone() });
        Some(segment)
    }

    /// Lengthens the line from which the reader takes the ticks' rate, and notes how far the events have come.
    pub fn read_clocks(&self) {
        let state = self.state.lock();
        let open_pieces: u64 = state.open_parts.values().map(OpenPart::filled_pieces).sum();
        self.process.event_pieces.set(state.finished_pieces + open_pieces);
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
            if !matches!(state.backing, Backing::Memory(_)) {
                return;
            }
            state.name += &format!(" (writing {})", path.display());
            match state.move_out_of_memory(path, self.process) {
                Ok(backing) => state.backing = backing,
                Err(why) => state.fail(why),
            }
            self.has_moved.store(true, Release);
        });
    }

    /// Whether the records lie in a twin of the file. Then the tool calls [`keep_copying`](Self::keep_copying) while
    /// MPI is up, and [`finish`](Self::finish) at the end.
    pub fn has_twin(&self) -> bool {
        self.state.lock().copier.is_some()
    }

    /// Brings the file up to date, if it has a twin.
    pub fn copy_out(&self) {
        self.read_clocks();
        let copier = self.state.lock().copier.clone();
        if let Some(copier) = copier {
            self.note_outcome(copier.copy());
        }
    }

    fn copy_until_stopped(&self) {
        let (start, [shortest, longest]) = (Instant::now(), COPY_PERIODS);
        loop {
            std::thread::sleep((start.elapsed() / COPY_SHARE).clamp(shortest, longest));
            // A program whose `main` ends with `pthread_exit` lasts as long as this thread does.
            let mut state = self.state.lock();
            let Some(copier) = state.copier.clone().filter(|_| self.process.stopped.get() == 0) else {
                state.is_copying = false;
                return;
            };
            drop(state);
            self.note_outcome(copier.copy());
        }
    }

    /// Starts a thread that copies the twin out until MPI goes down, unless one is running.
    pub fn keep_copying(&'static self) {
        if !std::mem::replace(&mut self.state.lock().is_copying, true) {
            let thread = std::thread::Builder::new().name("qmpi-copier".into());
            // Without the thread, the file is still written at the end.
            let _ = without_signals(|| thread.spawn(|| self.copy_until_stopped()));
        }
    }

    /// Copies the twin out for the last time, and removes it.
    pub fn finish(&self) {
        self.process.remove_flags(Flags::LAGGING);
        let copier = self.state.lock().copier.take();
        if let Some(copier) = copier {
            self.note_outcome(copier.copy());
            copier.remove_twin();
        }
    }

    /// Waits until the file is on the disk, for a reader on another host.
    pub fn flush(&self) {
        self.copy_out();
        let state = self.state.lock();
        // The data stays in the mapping if this fails, and is written later.
        let _ = match (&state.backing, &state.copier) {
            (Backing::File(file), _) => file.with_room(0).and_then(File::sync_data),
            (_, Some(copier)) => copier.sync(),
            _ => Ok(()),
        };
    }
}
