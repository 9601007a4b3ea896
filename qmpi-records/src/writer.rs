//! Writes one file. It starts in memory, because the rank, and so the file's place, is not known before MPI is up.

use crate::cells::{self, Cell, Counter, Process};
use crate::file::{OwnFile, say};
use crate::{MAGIC, PAGE, VERSION, clock};
use memmap2::{MmapMut, MmapOptions, MmapRaw};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io;
use std::os::{fd::AsRawFd, unix::fs::FileExt};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Release};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

const FIRST_SEGMENT: u64 = 4 * PAGE;
const LARGEST_SEGMENT: u64 = 64 * PAGE;
/// Events kept in memory while there is no file yet.
const MAX_EARLY_EVENTS: u64 = 16 << 20;

/// A mapped part of the file.
pub(crate) type Segment = Arc<MmapRaw>;

enum Backing {
    /// Each segment with its offset in the file to come.
    Memory(Vec<(u64, Segment)>),
    File(OwnFile),
    /// The file cannot grow. Cells already in it go on counting.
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
    process: Option<&'static Process<Counter>>,
    /// For the one warning.
    name: String,
}

/// Cells stay mapped until the process ends.
pub struct Writer {
    state: Mutex<State>,
    pub process: &'static Process<Counter>,
}

/// Gives the file blocks for this range now. A write to a mapped page that has none raises `SIGBUS` on a full disk.
fn reserve(file: &OwnFile, offset: u64, length: u64) -> io::Result<&File> {
    let file = file.with_room(length)?;
    // SAFETY: the descriptor is valid.
    let allocate = || unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as i64, length as i64) };
    let error = std::iter::repeat_with(allocate).find(|&error| error != libc::EINTR).unwrap_or(0);
    if error == 0 { Ok(file) } else { Err(io::Error::from_raw_os_error(error)) }
}

/// Puts the range into the page cache in one write, which on ext4 takes a quarter of the time of a fault on each page.
fn warm(file: &File, offset: u64, length: u64) -> io::Result<()> {
    static ZEROS: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0; LARGEST_SEGMENT as usize]);
    file.write_all_at(&ZEROS[..length.min(LARGEST_SEGMENT) as usize], offset)
}

fn words(segment: &Segment) -> &'static [AtomicU64] {
    // SAFETY: the mapping is page-aligned and only reached through atomics. Callers keep the segment alive.
    unsafe { std::slice::from_raw_parts(segment.as_ptr().cast(), segment.len() / 8) }
}

fn header(kind: u64, words: usize) -> u64 {
    kind | (words as u64) << 32
}

impl State {
    fn fail(&mut self, why: io::Error) {
        say(&format!("qmpi: {} stops recording: {why}. The job goes on\n", self.name));
        self.backing = Backing::Failed;
        self.process.inspect(|process| process.flags.flag(cells::DISK_FULL));
    }

    fn grow(&mut self, length: u64) -> Segment {
        let offset = self.length;
        let mapped = match &self.backing {
            Backing::File(file) => Some(reserve(file, offset, length).and_then(|file| {
                warm(file, offset, length)?;
                MmapOptions::new().offset(offset).len(length as usize).map_raw(file)
            })),
            _ => None,
        };
        let mapped = mapped.and_then(|mapped| mapped.map_err(|why| self.fail(why)).ok());
        let segment =
            Arc::new(mapped.unwrap_or_else(|| MmapMut::map_anon(length as usize).expect("out of memory").into()));
        if let Backing::Memory(segments) = &mut self.backing {
            segments.push((offset, segment.clone()));
        }
        if !matches!(self.backing, Backing::Failed) {
            self.length += length;
            self.process.inspect(|process| process.length.set(self.length));
        }
        segment
    }

    /// The header goes in last, so that a reader, or a kill, never finds half a cell.
    fn put(&mut self, kind: u64, payload: &[u64]) -> &'static [AtomicU64] {
        if self.free.len() <= payload.len() {
            let needed = (8 * (payload.len() as u64 + 1)).next_multiple_of(PAGE);
            let segment = self.grow(self.length.clamp(FIRST_SEGMENT, LARGEST_SEGMENT).max(needed));
            self.free = words(Box::leak(Box::new(segment)));
        }
        let (cell, rest) = self.free.split_at(payload.len() + 1);
        self.free = rest;
        cell[1..].iter().zip(payload).for_each(|(word, &value)| word.store(value, Release));
        cell[0].store(header(kind, payload.len()), Release);
        &cell[1..]
    }

    fn cell<C: Cell>(&mut self, cell: C) -> &'static C::Live {
        // Two threads that count in one cache line would take turns at it.
        // SAFETY: pthread_self cannot fail.
        let thread = unsafe { libc::pthread_self() };
        if std::mem::replace(&mut self.last_thread, thread) != thread && self.process.is_some() {
            self.put(cells::PADDING, &[0; 16]);
        }
        // SAFETY: by `Cell`, the live form is these words as atomics.
        unsafe { &*self.put(C::KIND, cell.words()).as_ptr().cast() }
    }
}

impl Writer {
    pub fn new(tool: &str, instance: &str) -> Writer {
        clock::choose();
        let name = format!("the tool `{instance}`");
        let mut state = State {
            backing: Backing::Memory(Vec::new()),
            length: 0,
            free: &[],
            texts: FxHashMap::default(),
            event_bytes: 0,
            last_thread: 0,
            process: None,
            name,
        };
        let (start, rest) = words(Box::leak(Box::new(state.grow(FIRST_SEGMENT)))).split_at(2);
        start.iter().zip([MAGIC, VERSION]).for_each(|(word, value)| word.store(value, Release));
        state.free = rest;
        let ((first_tick, first_ns), wall_ns) = (clock::reading(), clock::nanoseconds(libc::CLOCK_REALTIME));
        let process = state.cell(Process { length: state.length, first_tick, first_ns, wall_ns, ..Cell::zero() });
        state.process = Some(process);
        let writer = Writer { state: Mutex::new(state), process };
        process.tool.set(writer.text(tool));
        process.instance.set(writer.text(instance));
        writer
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn cell<C: Cell>(&self, cell: C) -> &'static C::Live {
        self.lock().cell(cell)
    }

    /// The id of a text, which is written once. Ids count from 1.
    pub fn text(&self, text: impl AsRef<[u8]>) -> u64 {
        let (text, mut state) = (text.as_ref(), self.lock());
        if let Some(&id) = state.texts.get(text) {
            return id;
        }
        let id = state.texts.len() as u64 + 1;
        let packed = text.chunks(8).map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        state.put(cells::TEXT, &[id, text.len() as u64].into_iter().chain(packed).collect::<Vec<_>>());
        state.texts.insert(text.into(), id);
        id
    }

    /// Room for a thread's next events, after a header of two words; `None` past the cap or on a full disk.
    pub(crate) fn events(&self, thread: u64, length: u64, cap: u64) -> Option<Segment> {
        self.read_clocks();
        let mut state = self.lock();
        let cap = if matches!(state.backing, Backing::Memory(_)) { cap.min(MAX_EARLY_EVENTS) } else { cap };
        let length = length.min(cap.saturating_sub(state.event_bytes) / PAGE * PAGE);
        if length == 0 {
            self.process.flags.flag(cells::CAPPED);
            return None;
        }
        state.event_bytes += length;
        let segment = Some(state.grow(length)).filter(|_| !matches!(state.backing, Backing::Failed))?;
        words(&segment)[1].store(thread, Release);
        words(&segment)[0].store(header(cells::EVENTS, segment.len() / 8 - 1), Release);
        Some(segment)
    }

    /// Lengthens the line from which the reader takes the ticks' rate.
    pub fn read_clocks(&self) {
        let (_state, (tick, ns)) = (self.lock(), clock::reading());
        self.process.last_tick.set(tick);
        self.process.last_ns.set(ns);
    }

    /// Moves what has been recorded into a new file, at the same addresses. A failure costs one warning.
    pub fn persist(&self, path: &Path) {
        self.read_clocks();
        let mut state = self.lock();
        let Backing::Memory(segments) = &state.backing else { return };
        let moved =
            File::options().read(true).write(true).create_new(true).open(path).and_then(OwnFile::new).and_then(|own| {
                let file = reserve(&own, 0, state.length)?;
                for (offset, segment) in segments {
                    // SAFETY: the new mapping takes the place of one of ours, with the same contents.
                    unsafe {
                        file.write_all_at(std::slice::from_raw_parts(segment.as_ptr(), segment.len()), *offset)?;
                        let (rights, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
                        // A failed fixed mapping may leave nothing there, so find out first whether the file maps at all.
                        drop(MmapOptions::new().len(1).map_raw(file)?);
                        if libc::mmap(
                            segment.as_mut_ptr().cast(),
                            segment.len(),
                            rights,
                            flags,
                            file.as_raw_fd(),
                            *offset as i64,
                        ) == libc::MAP_FAILED
                        {
                            return Err(io::Error::last_os_error());
                        }
                    }
                }
                Ok(own)
            });
        state.name += &format!(" (writing {})", path.display());
        match moved {
            Ok(file) => state.backing = Backing::File(file),
            Err(why) => state.fail(why),
        }
    }

    /// Waits until the file is on the disk, for a reader on another host.
    pub fn flush(&self) {
        self.read_clocks();
        if let Backing::File(file) = &self.lock().backing {
            // The data stays in the mapping if this fails, and is written later.
            let _ = file.with_room(0).and_then(File::sync_data);
        }
    }
}
