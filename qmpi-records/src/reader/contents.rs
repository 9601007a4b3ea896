//! The cells and texts of one process, and where its events lie.

use super::OpenError;
use crate::cells::{Cell, Process};
use crate::layout::{self, Header};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// Cells of the kinds from this one on are of a later release, and are not kept.
const KNOWN_KINDS: usize = 32;

pub struct StoredCell {
    kind: u16,
    pub owner: u16,
    /// Its place in `Contents::words`.
    words: Range<u32>,
    /// Where its first field lies in the file.
    pub offset: u64,
}

/// Whose events a part holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    pub log: u16,
    pub thread: u64,
}

/// A ring part's place in its thread's row. It changes when the part is used again.
#[derive(Clone, Copy)]
pub struct PartNumber {
    /// Where it lies in the file.
    pub place: u64,
    pub number: u64,
}

pub struct RingPart {
    pub number: PartNumber,
    pub recap: Range<u64>,
    pub events: Range<u64>,
}

/// What a thread's row of parts begins with in a ring.
#[derive(Clone)]
pub struct RingStart {
    /// That of the first part.
    pub recap: Range<u64>,
    /// That of the recap, and then that of each part.
    pub numbers: VecDeque<PartNumber>,
}

pub struct Contents {
    pub path: Arc<Path>,
    pub version: u64,
    /// It is zero until `find_process` has run.
    pub process: Process,
    pub damage: Option<String>,
    /// The words of the file that have been read, less the events.
    pub words: Vec<u64>,
    /// How many cells have been found, of any kind.
    pub count: u64,
    /// As ranges of the file.
    pub event_parts: BTreeMap<Lane, VecDeque<Range<u64>>>,
    pub ring_starts: BTreeMap<Lane, RingStart>,
    texts: FxHashMap<u64, Box<str>>,
    cells: Vec<StoredCell>,
    /// For each kind, the stretch of `cells` that has all of that kind.
    stretches: [Range<usize>; KNOWN_KINDS],
}

impl Contents {
    pub fn new(path: Arc<Path>, version: u64) -> Contents {
        Contents {
            path,
            version,
            process: Cell::zero(),
            damage: None,
            words: Vec::new(),
            count: 0,
            event_parts: BTreeMap::new(),
            ring_starts: BTreeMap::new(),
            texts: FxHashMap::default(),
            cells: Vec::new(),
            stretches: Default::default(),
        }
    }

    /// Notes a cell whose fields are in `words` from `start` on, and in the file at `offset`.
    #[inline]
    pub fn add(&mut self, header: Header, start: usize, offset: u64) {
        let end = start + header.words as usize;
        self.count += 1;
        if let (layout::TEXT, [id, length, packed @ ..]) = (header.kind, &self.words[start..end]) {
            let bytes: &[u8] = bytemuck::cast_slice(packed);
            self.texts.insert(*id, String::from_utf8_lossy(bytes.get(..*length as usize).unwrap_or(bytes)).into());
        } else if let Some(stretch) = self.stretches.get_mut(usize::from(header.kind)) {
            *stretch = if stretch.end == 0 { self.cells.len() } else { stretch.start }..self.cells.len() + 1;
            let words = start as u32..end as u32;
            self.cells.push(StoredCell { kind: header.kind, owner: header.owner, words, offset });
        }
    }

    pub fn add_events(&mut self, lane: Lane, part: Range<u64>) {
        self.count += 1;
        self.event_parts.entry(lane).or_default().push_back(part);
    }

    /// Keeps the newest of a thread's parts that follow each other. A running job may have reused one between them.
    pub fn add_ring(&mut self, lane: Lane, mut parts: Vec<RingPart>) {
        parts.sort_by_key(|part| part.number.number);
        if let Some(row @ [first, ..]) =
            parts.chunk_by(|a, b| a.number.number.wrapping_add(1) == b.number.number).last()
        {
            let numbers = [first].into_iter().chain(row).map(|part| part.number).collect();
            self.ring_starts.insert(lane, RingStart { recap: first.recap.clone(), numbers });
            self.event_parts.insert(lane, row.iter().map(|part| part.events.clone()).collect());
        }
    }

    /// Once, after the last cell.
    pub fn find_process(&mut self) -> Result<(), OpenError> {
        let process = self.of_kind(Process::KIND).next().map(|cell| self.read(cell));
        self.process = process.ok_or(OpenError::NoProcess)?;
        let Process { rank, size, .. } = self.process;
        if rank >= size || size > i32::MAX as u64 { Err(OpenError::DamagedProcess) } else { Ok(()) }
    }

    /// Says so if the process has counted more cells than have been found.
    pub fn missing_cells(&self) -> Option<String> {
        let written = self.process.cells;
        (self.count < written).then(|| format!("{} of its {written} records are missing", written - self.count))
    }

    #[inline]
    pub fn of_kind(&self, kind: u16) -> impl Iterator<Item = &StoredCell> {
        self.cells[self.stretches[usize::from(kind)].clone()].iter().filter(move |cell| cell.kind == kind)
    }

    #[inline]
    pub fn read<C: Cell>(&self, cell: &StoredCell) -> C {
        C::from_words(&self.words[cell.words.start as usize..cell.words.end as usize])
    }

    pub fn text(&self, id: u64) -> &str {
        self.texts.get(&id).map_or("", |text| text)
    }

    /// Each thread's number and parts in one log.
    pub fn parts_of(&self, log: u16) -> impl Iterator<Item = (u64, &VecDeque<Range<u64>>)> {
        self.event_parts.iter().filter(move |(lane, _)| lane.log == log).map(|(lane, parts)| (lane.thread, parts))
    }
}
