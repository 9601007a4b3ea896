//! A process's segments, and the cells in them.

use super::disk::Disk;
use super::{Segment, words};
use crate::arch::page_size;
use crate::cells::{Cell, Flags, Live, Process};
use crate::file::say;
use crate::layout::{self, Author, Header, LARGEST_SEGMENT, MAX_CELL_WORDS, SHARED, SegmentHeader, WORD};
use memmap2::MmapMut;
use rustc_hash::FxHashMap;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::*};

/// A segment of cells has half as many bytes as those before it, and at least this many.
const SMALLEST_SEGMENT: u64 = 8 << 10;
/// The bytes of events that are kept in memory while there is no file yet.
const MAX_EARLY_EVENTS: u64 = 16 << 20;
/// Enough to put two cells on different cache lines, even where lines are fetched in pairs.
const PADDING_WORDS: usize = 16;
/// A longer text is cut, in bytes.
const MAX_TEXT: usize = ((MAX_CELL_WORDS - 2) * WORD) as usize;

/// The part that a thread is filling with events.
pub struct OpenPart {
    /// Its place in the file, or nothing while it is in memory.
    pub range: Range<u64>,
    segment: Segment,
}

impl OpenPart {
    /// Its thread may be writing it meanwhile. Pieces are filled in order, so a few looks find the end.
    fn filled_pieces(&self) -> u64 {
        let pieces: Vec<&[AtomicU64]> = words(&self.segment).chunks(layout::PIECE / WORD as usize).collect();
        pieces.partition_point(|piece| piece.iter().any(|word| word.load(Relaxed) != 0)) as u64
    }
}

pub struct Store {
    pub process: Option<&'static Live<Process>>,
    pub disk: Option<Disk>,
    /// It decides whether the one warning is printed.
    pub may_warn: Box<dyn Fn() -> bool + Send>,
    /// They are not unmapped when the store is dropped, and a leak checker must find them.
    pub cell_segments: ManuallyDrop<Vec<Segment>>,
    /// The segments that wait in memory for the file, until there is one.
    early: Option<Vec<Segment>>,
    /// The file cannot grow. The cells that are already in it go on counting.
    has_failed: bool,
    author: Author,
    /// For the warning.
    path: String,
    segments: u64,
    cell_bytes: u64,
    event_bytes: u64,
    /// The unused rest of the newest segment of cells.
    free: &'static [AtomicU64],
    texts: FxHashMap<Box<[u8]>, u64>,
    last_thread: libc::pthread_t,
    /// By the numbers of the log and of the thread.
    open_parts: FxHashMap<(u16, u64), OpenPart>,
    /// The filled pieces of all earlier parts.
    finished_pieces: u64,
}

fn stamp(segment: &Segment, author: Author, number: u64) {
    let header = SegmentHeader { author, number, length: segment.len() as u64 };
    for (word, value) in words(segment).iter().zip(header.pack()) {
        word.store(value, Release);
    }
}

fn in_memory(length: u64) -> Segment {
    Arc::new(MmapMut::map_anon(length as usize).expect("out of memory").into())
}

impl Store {
    pub fn new() -> Store {
        Store {
            process: None,
            disk: None,
            may_warn: Box::new(|| true),
            cell_segments: ManuallyDrop::default(),
            early: Some(Vec::new()),
            has_failed: false,
            author: Author::default(),
            path: String::new(),
            segments: 0,
            cell_bytes: 0,
            event_bytes: 0,
            free: &[],
            texts: FxHashMap::default(),
            last_thread: 0,
            open_parts: FxHashMap::default(),
            finished_pieces: 0,
        }
    }

    fn stop_growing(&mut self, why: io::Error) {
        if !std::mem::replace(&mut self.has_failed, true) && (self.may_warn)() {
            let (rank, path) = (self.author.rank, &self.path);
            say(&format!("qmpi: rank {rank} stops recording into {path}: {why}. The job goes on\n"));
        }
    }

    fn note_loss(&self) {
        if let Some(process) = self.process {
            process.add_flags(Flags::DISK_FULL);
        }
    }

    /// Something that any instance may have recorded has not reached the file.
    pub fn fail(&mut self, why: io::Error) {
        self.stop_growing(why);
        self.note_loss();
    }

    /// A new segment of whole pages, unless the file cannot grow.
    fn grow(&mut self, length: u64) -> Option<OpenPart> {
        let length = length.next_multiple_of(page_size());
        if let Some(early) = &mut self.early {
            early.push(in_memory(length));
            return early.last().map(|segment| OpenPart { range: 0..0, segment: segment.clone() });
        }
        let added = self.disk.as_ref().filter(|_| !self.has_failed)?.add(length);
        let (offset, mapping) = added.map_err(|why| self.stop_growing(why)).ok()?;
        let segment = Arc::new(mapping);
        stamp(&segment, self.author, self.segments);
        self.segments += 1;
        Some(OpenPart { range: offset..offset + length, segment })
    }

    /// The next free words, in a segment that is never unmapped. If the file cannot grow, it is never written out.
    fn take_words(&mut self, count: usize) -> &'static [AtomicU64] {
        if self.free.len() < count {
            let needed = SegmentHeader::BYTES + WORD * count as u64;
            let length = (self.cell_bytes / 2).clamp(SMALLEST_SEGMENT, LARGEST_SEGMENT).max(needed);
            let segment = self.grow(length).map(|part| part.segment).unwrap_or_else(|| {
                self.note_loss();
                in_memory(length)
            });
            self.cell_bytes += segment.len() as u64;
            // SAFETY: `cell_segments` keeps the mapping for as long as any cell is used.
            self.free = unsafe { &*std::ptr::from_ref(&words(&segment)[SegmentHeader::WORDS..]) };
            self.cell_segments.push(segment);
        }
        let (taken, rest) = self.free.split_at(count);
        self.free = rest;
        taken
    }

    /// The header goes in last, so that a reader, or a kill, never finds half a cell.
    fn put(&mut self, kind: u16, owner: u16, payload: &[u64]) -> &'static [AtomicU64] {
        let (header, fields) = self.take_words(1 + payload.len()).split_first().expect("there is a header");
        for (field, &value) in fields.iter().zip(payload) {
            field.store(value, Release);
        }
        header.store(Header { kind, owner, words: payload.len() as u64 }.pack(), Release);
        self.count_cell();
        fields
    }

    fn count_cell(&self) {
        if let Some(process) = self.process.filter(|_| !self.has_failed) {
            process.cells.add(1);
        }
    }

    pub fn text(&mut self, text: &[u8]) -> u64 {
        let text = &text[..text.len().min(MAX_TEXT)];
        if let Some(&id) = self.texts.get(text) {
            return id;
        }
        let id = self.texts.len() as u64 + 1;
        let mut packed = vec![0u64; text.len().div_ceil(WORD as usize)];
        bytemuck::cast_slice_mut(&mut packed)[..text.len()].copy_from_slice(text);
        self.put(layout::TEXT, SHARED, &[&[id, text.len() as u64], &packed[..]].concat());
        self.texts.insert(text.into(), id);
        id
    }

    pub fn cell<C: Cell>(&mut self, owner: u16, cell: C) -> &'static Live<C> {
        // SAFETY: `pthread_self` has no preconditions.
        let thread = unsafe { libc::pthread_self() };
        // Two threads that count in one cache line would take turns at it.
        if std::mem::replace(&mut self.last_thread, thread) != thread && self.process.is_some() {
            self.put(layout::PADDING, SHARED, &[0; PADDING_WORDS]);
        }
        let fields = self.put(C::KIND, owner, bytemuck::cast_slice(&[cell]));
        // SAFETY: `Cell` promises that the live form is these words as atomics, and they are never unmapped.
        unsafe { &*fields.as_ptr().cast() }
    }

    /// A segment for a thread's next events in a log, or why there is none.
    pub fn open_part(&mut self, log: u16, thread: u64, length: u64) -> Result<Segment, Flags> {
        if length == 0 || (self.early.is_some() && self.event_bytes >= MAX_EARLY_EVENTS) {
            return Err(Flags::CAPPED);
        }
        let part = self.grow(length).ok_or(Flags::DISK_FULL)?;
        let (segment, cell) = (part.segment.clone(), &words(&part.segment)[SegmentHeader::WORDS..]);
        self.event_bytes += segment.len() as u64;
        cell[1].store(thread, Release);
        cell[0].store(Header { kind: layout::EVENTS, owner: log, words: cell.len() as u64 - 1 }.pack(), Release);
        self.count_cell();
        self.open_parts.insert((log, thread), part);
        Ok(segment)
    }

    /// A segment for a ring, which gives it its header. It stays mapped, and is never copied out for good.
    pub fn ring_part(&mut self, length: u64) -> Option<Segment> {
        let part = self.grow(length)?;
        self.count_cell();
        Some(part.segment)
    }

    /// The thread's part is full.
    pub fn close_part(&mut self, log: u16, thread: u64) -> Option<OpenPart> {
        let part = self.open_parts.remove(&(log, thread))?;
        self.finished_pieces += part.filled_pieces();
        Some(part)
    }

    pub fn filled_pieces(&self) -> u64 {
        self.finished_pieces + self.open_parts.values().map(OpenPart::filled_pieces).sum::<u64>()
    }

    fn move_segments(&mut self, early: &[Segment], disk: &Disk) -> io::Result<()> {
        for segment in early {
            stamp(segment, self.author, self.segments);
            let offset = disk.take_over(segment)?;
            self.segments += 1;
            if let Some(part) = self.open_parts.values_mut().find(|part| Arc::ptr_eq(&part.segment, segment)) {
                part.range = offset..offset + segment.len() as u64;
            }
        }
        disk.copier().map_or(Ok(()), |copier| copier.copy())
    }

    /// Moves the segments out of memory, at the same addresses, unless that has been done. No thread may write meanwhile.
    pub fn persist(&mut self, path: &Path, author: Author, process: &Live<Process>) {
        let Some(early) = self.early.take() else { return };
        (self.author, self.path) = (author, path.display().to_string());
        match Disk::open(path, process) {
            Ok(disk) => {
                if let Err(why) = self.move_segments(&early, &disk) {
                    self.fail(why);
                }
                self.disk = Some(disk);
            }
            Err(why) => self.fail(why),
        }
    }
}
