//! Writes one process's records. They start in memory, because the rank and the run's folder are not known before MPI
//! is up.

mod copier;
mod disk;
mod events;
mod host_file;
mod mapping;
mod ring;
mod store;

pub use events::{EventLog, EventWriter};
pub use ring::Keep;

use crate::cells::{Cell, Flags, Instance, Live, Process};
use crate::clock;
use crate::file::without_signals;
use crate::layout::{Author, SHARED, WORD};
use copier::Copier;
use memmap2::MmapRaw;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use std::io;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, Ordering::*};
use std::time::{Duration, Instant};
use store::Store;

/// A twin is copied out after this share of the time that it has existed, but within these bounds.
const COPY_SHARE: u32 = 20;
const COPY_PERIODS: [Duration; 2] = [Duration::from_secs(1), LONGEST_LAG];
/// How far a file may be behind the twin of a running process.
pub const LONGEST_LAG: Duration = Duration::from_secs(10);

/// A mapped part of the file.
type Segment = Arc<MmapRaw>;

fn words(segment: &Segment) -> &[AtomicU64] {
    // SAFETY: the mapping is aligned to a page and lasts as long as the segment, and any bits are a valid atomic.
    unsafe { std::slice::from_raw_parts(segment.as_ptr().cast(), segment.len() / WORD as usize) }
}

/// One process's records. Its cells stay mapped, at the same addresses, until the process ends.
///
/// A thread that changes a cell or writes an event holds a [`Pinned`], unless it is the one that calls
/// [`persist`](Self::persist).
pub struct Writer {
    store: Mutex<Store>,
    /// It is written while the records move into their file. It is taken before `store`.
    moving: RwLock<()>,
    has_moved: AtomicBool,
    instances: AtomicU16,
    /// Whether a thread is copying the twin out from time to time.
    is_copying: Mutex<bool>,
    has_finished: AtomicBool,
    /// The first cell.
    pub process: &'static Live<Process>,
}

/// While this is held, the records do not move into their file, where a write that came meanwhile would be lost.
pub struct Pinned<'a> {
    _held: Option<RwLockReadGuard<'a, ()>>,
}

/// Adds the cells that belong to one instance of a tool.
#[derive(Clone, Copy)]
pub struct InstanceWriter<'w> {
    /// That of its process.
    pub writer: &'w Writer,
    /// The cell that describes it.
    pub own: &'static Live<Instance>,
    number: u16,
}

impl InstanceWriter<'_> {
    /// Adds a cell of the instance's own, and returns its live form.
    pub fn cell<C: Cell>(self, cell: C) -> &'static Live<C> {
        self.writer.store.lock().cell(self.number, cell)
    }

    /// The same as [`Writer::text`].
    pub fn text(self, text: impl AsRef<[u8]>) -> u64 {
        self.writer.text(text)
    }
}

impl Default for Writer {
    /// Begins the records, in memory.
    fn default() -> Writer {
        clock::choose();
        let (mut store, first, wall_ns) = (Store::new(), clock::reading(), clock::nanoseconds(libc::CLOCK_REALTIME));
        let process = Process { cells: 1, first_tick: first.tick, first_ns: first.ns, wall_ns, ..Cell::zero() };
        let process = store.cell(SHARED, process);
        store.process = Some(process);
        Writer {
            store: Mutex::new(store),
            moving: RwLock::new(()),
            has_moved: false.into(),
            instances: 0.into(),
            is_copying: false.into(),
            has_finished: false.into(),
            process,
        }
    }
}

impl Writer {
    /// Begins the records of an instance. A reader passes it over until its [`Instance::ranks`] is set.
    pub fn instance(&self, tool: &str, name: &str) -> InstanceWriter<'_> {
        let (number, mut store) = (1 + self.instances.fetch_add(1, Relaxed), self.store.lock());
        let instance =
            Instance { tool: store.text(tool.as_bytes()), name: store.text(name.as_bytes()), ..Cell::zero() };
        InstanceWriter { writer: self, own: store.cell(number, instance), number }
    }

    /// Has `may_warn` decide whether a failure is printed.
    pub fn ask_before_warning(&self, may_warn: impl Fn() -> bool + Send + 'static) {
        self.store.lock().may_warn = Box::new(may_warn);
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

    /// Adds a cell that all instances share, and returns its live form.
    pub fn cell<C: Cell>(&self, cell: C) -> &'static Live<C> {
        self.store.lock().cell(SHARED, cell)
    }

    /// The id of a text, which is written once. Ids count from 1.
    pub fn text(&self, text: impl AsRef<[u8]>) -> u64 {
        self.store.lock().text(text.as_ref())
    }

    fn copier(&self) -> Option<Arc<Copier>> {
        self.store.lock().disk.as_ref()?.copier().filter(|_| !self.has_finished.load(Relaxed)).cloned()
    }

    fn note_outcome(&self, outcome: io::Result<()>) {
        if let Err(why) = outcome {
            self.store.lock().fail(why);
        }
    }

    /// A segment for a thread's next events, since its last is full; or why there is none.
    fn events(&self, log: u16, thread: u64, length: u64) -> Result<Segment, Flags> {
        self.read_clocks();
        let full = self.store.lock().close_part(log, thread);
        if let Some((part, copier)) = full.zip(self.copier()) {
            self.note_outcome(copier.retire(part.range));
        }
        self.store.lock().open_part(log, thread, length)
    }

    /// Lengthens the line from which the reader takes the ticks' rate, and notes how far the events have come.
    pub fn read_clocks(&self) {
        let store = self.store.lock();
        self.process.event_pieces.set(store.filled_pieces());
        let now = clock::reading();
        self.process.last_tick.set(now.tick);
        self.process.last_ns.set(now.ns);
    }

    /// Moves what has been recorded into the host's file, at the same addresses. A failure costs one warning.
    pub fn persist(&self, path: &Path, author: Author) {
        self.process.rank.set(author.rank.into());
        self.read_clocks();
        // A signal handler that called MPI on this thread would wait for the move for ever.
        without_signals(|| {
            let _moving = self.moving.write();
            self.store.lock().persist(path, author, self.process);
            self.has_moved.store(true, Release);
        });
    }

    /// Whether the records lie in a twin of the file. Then the tool calls [`keep_copying`](Self::keep_copying) while
    /// MPI is up, and [`finish`](Self::finish) at the end.
    pub fn has_twin(&self) -> bool {
        self.copier().is_some()
    }

    /// Brings the file up to date, if it has a twin.
    pub fn copy_out(&self) {
        self.read_clocks();
        if let Some(copier) = self.copier() {
            self.note_outcome(copier.copy());
        }
    }

    fn copy_until_stopped(&self) {
        let (start, [shortest, longest]) = (Instant::now(), COPY_PERIODS);
        loop {
            std::thread::sleep((start.elapsed() / COPY_SHARE).clamp(shortest, longest));
            // A program whose `main` ends with `pthread_exit` lasts as long as this thread does.
            let mut is_copying = self.is_copying.lock();
            let Some(copier) = self.copier().filter(|_| self.process.stopped.get() == 0) else {
                *is_copying = false;
                return;
            };
            drop(is_copying);
            self.note_outcome(copier.copy());
        }
    }

    /// Starts a thread that copies the twin out until MPI goes down, unless one is running.
    pub fn keep_copying(&'static self) {
        if !std::mem::replace(&mut self.is_copying.lock(), true) {
            let thread = std::thread::Builder::new().name("qmpi-copier".into());
            // Without the thread, the file is still written at the end.
            let _ = without_signals(|| thread.spawn(|| self.copy_until_stopped()));
        }
    }

    /// Copies the twin out for the last time, and removes it.
    pub fn finish(&self) {
        self.process.remove_flags(Flags::LAGGING);
        if let Some(copier) = self.copier() {
            self.has_finished.store(true, Relaxed);
            self.note_outcome(copier.copy());
            copier.remove_twin();
        }
    }

    /// Waits until the file is on the disk, for a reader on another host.
    pub fn flush(&self) {
        self.copy_out();
        if let Some(disk) = &self.store.lock().disk {
            // The data stays in the mapping if this fails, and is written later.
            let _ = disk.sync();
        }
    }

    /// Unmaps the cells, for a program that writes the records of more processes than it can have mappings.
    ///
    /// # Safety
    /// No live cell of this writer's is used again.
    pub unsafe fn unmap(self) {
        drop(ManuallyDrop::into_inner(self.store.into_inner().cell_segments));
    }
}
