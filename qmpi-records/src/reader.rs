//! Reads one file, which may be truncated, damaged, or still being written.

use crate::cells::{self, Cell, Process};
use crate::events::{Context, Event, MAX_EVENT};
use crate::{MAGIC, PAGE, VERSION};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// No writer makes a larger cell, but for events.
const MAX_CELL_WORDS: u64 = 1 << 14;

/// All of a file but its events, which [`Stream`]s read.
pub struct Records {
    pub path: PathBuf,
    pub process: Process,
    /// Why a part of the file could not be read.
    pub damage: Option<String>,
    texts: FxHashMap<u64, String>,
    words: Vec<u64>,
    cells: Vec<(u64, Range<usize>)>,
    /// Each thread's events, as ranges of the file.
    parts: BTreeMap<u64, VecDeque<Range<u64>>>,
}

fn word(input: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

impl Records {
    /// The error says why nothing in the file can be used.
    pub fn open(path: &Path) -> Result<Records, String> {
        let file = path.metadata().and_then(|found| {
            if found.is_file() { File::open(path) } else { Err(io::Error::other("it is not a file")) }
        });
        let file = file.map_err(|why| why.to_string())?;
        let length = file.metadata().map_err(|why| why.to_string())?.len();
        let mut input = BufReader::with_capacity(16 << 10, file);
        match (word(&mut input), word(&mut input)) {
            _ if length == 0 => return Err("it is empty".into()),
            (Ok(MAGIC), Ok(1..=VERSION)) => {}
            (Ok(MAGIC), Ok(version @ 1..)) => {
                return Err(format!(
                    "it has the newer format version {version}, and this qmpi reads up to {VERSION}; use a newer qmpi"
                ));
            }
            _ => return Err("it is not a QMPI result file".into()),
        }
        let mut records = Records {
            path: path.into(),
            process: Cell::zero(),
            damage: None,
            texts: FxHashMap::default(),
            words: Vec::new(),
            cells: Vec::new(),
            parts: BTreeMap::new(),
        };
        let outcome = records.read_cells(&mut input, length);
        let first = records.all().next();
        records.process = first.ok_or("it ends, or is damaged, before its first record")?;
        if records.process.rank >= records.process.size
            || records.process.size > i32::MAX as u64
            || records.text(records.process.tool).is_empty()
        {
            return Err("its first record is damaged".into());
        }
        // A running job's file may have grown since we measured it.
        let length = input.get_ref().metadata().map_or(length, |now| now.len());
        records.damage = match outcome {
            _ if length < records.process.length => {
                Some(format!("it is truncated to {length} of {} bytes", records.process.length))
            }
            Err(why) => Some(why.to_string()),
            Ok(()) => None,
        };
        Ok(records)
    }

    fn read_cells(&mut self, input: &mut BufReader<File>, length: u64) -> io::Result<()> {
        let mut offset = 16;
        while offset + 8 <= length {
            let header = word(input)?;
            let (kind, count) = (header & 0xffff_ffff, header >> 32);
            let mut end = offset + 8 + 8 * count;
            match kind {
                // The unused rest of a segment; the next one starts at a page.
                0 if count == 0 => {
                    end = (offset + 8).next_multiple_of(PAGE);
                    input.seek_relative((end - offset - 8) as i64)?;
                }
                cells::EVENTS if count > 1 => {
                    self.parts.entry(word(input)?).or_default().push_back(offset + 16..end.min(length));
                    input.seek_relative(8 * count as i64 - 8)?;
                }
                1..0x100 if count <= MAX_CELL_WORDS && end <= length => {
                    let start = self.words.len();
                    (0..count).try_for_each(|_| word(input).map(|word| self.words.push(word)))?;
                    if let (cells::TEXT, [id, length, packed @ ..]) = (kind, &self.words[start..]) {
                        let bytes: Vec<u8> =
                            packed.iter().flat_map(|word| word.to_le_bytes()).take(*length as usize).collect();
                        self.texts.insert(*id, String::from_utf8_lossy(&bytes).into());
                        self.words.truncate(start);
                    } else {
                        self.cells.push((kind, start..self.words.len()));
                    }
                }
                _ => return Err(io::Error::other(format!("it is damaged at byte {offset}"))),
            }
            offset = end;
        }
        Ok(())
    }

    /// Every cell of one kind, in the order written.
    pub fn all<C: Cell>(&self) -> impl Iterator<Item = C> + '_ {
        self.cells
            .iter()
            .filter(|(kind, _)| *kind == C::KIND)
            .map(|(_, range)| C::from_words(&self.words[range.clone()]))
    }

    /// Empty for an id that the file lacks.
    pub fn text(&self, id: u64) -> &str {
        self.texts.get(&id).map_or("", String::as_str)
    }

    /// The bytes that events take up, at most.
    pub fn event_bytes(&self) -> u64 {
        self.parts.values().flatten().map(|part| part.end.saturating_sub(part.start)).sum()
    }

    /// One for each thread that has events. Each reads `buffer` bytes at a time.
    pub fn streams(&self, buffer: usize) -> impl Iterator<Item = Stream> {
        self.parts.iter().map(move |(&thread, parts)| Stream {
            thread,
            damaged: false,
            bytes_read: 0,
            path: self.path.clone(),
            parts: parts.clone(),
            buffer: Vec::new(),
            capacity: buffer.max(2 * MAX_EVENT) as u64,
            used: 0,
            context: Box::default(),
        })
    }
}

/// One thread's events. It keeps no file open, because a run may have more files than a process may open.
pub struct Stream {
    pub thread: u64,
    /// It ended at bytes that could not be read.
    pub damaged: bool,
    pub bytes_read: u64,
    path: PathBuf,
    /// The first range starts where `buffer` does.
    parts: VecDeque<Range<u64>>,
    buffer: Vec<u8>,
    capacity: u64,
    used: usize,
    context: Box<Context>,
}

impl Stream {
    #[cold]
    fn refill(&mut self) -> io::Result<bool> {
        while let Some(part) = self.parts.front_mut() {
            let ended = self.buffer.get(self.used) == Some(&0);
            part.start += std::mem::take(&mut self.used) as u64;
            self.buffer.clear();
            if ended || part.is_empty() {
                self.parts.pop_front();
                continue;
            }
            self.buffer.resize((part.end - part.start).min(self.capacity) as usize, 0);
            File::open(&self.path)?.read_exact_at(&mut self.buffer, part.start)?;
            self.bytes_read += self.buffer.len() as u64;
            if self.buffer[0] != 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Iterator for Stream {
    type Item = Event;

    #[inline]
    fn next(&mut self) -> Option<Event> {
        let is_ready = self.buffer.len() - self.used >= MAX_EVENT && self.buffer[self.used] != 0;
        let filled = if is_ready { Ok(true) } else { self.refill() };
        if matches!(filled, Ok(false)) {
            return None;
        }
        let mut rest = &self.buffer[self.used..];
        let event = filled.ok().and_then(|_| self.context.decode(&mut rest));
        self.used = self.buffer.len() - rest.len();
        if event.is_none() {
            (self.damaged, self.parts, self.buffer, self.used) = (true, VecDeque::new(), Vec::new(), 0);
        }
        event
    }
}
