//! Reads one file, which may be truncated, damaged, or still being written.

use crate::cells::{Cell, Flags, Process};
use crate::layout::{self, BEFORE_EVENTS, BLOCK, Header, MAGIC, VERSION, WORD};
use crate::twin;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// No writer makes a larger cell, but for events.
const MAX_CELL_WORDS: u64 = 1 << 14;

/// Why nothing in a file can be used.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a folder or a device, or a pipe that would block.
    #[error("it is not a file")]
    NotAFile,
    /// It has no bytes.
    #[error("it is empty")]
    Empty,
    /// It does not begin as ours do.
    #[error("it is not a QMPI result file")]
    Foreign,
    /// A later release has written it, in this version.
    #[error("it has the newer format version {0}, and this qmpi reads up to {VERSION}; use a newer qmpi")]
    Newer(u64),
    /// It has no [`Process`].
    #[error("it ends, or is damaged, before its first record")]
    NoProcess,
    /// Its [`Process`] cannot be true.
    #[error("its first record is damaged")]
    DamagedProcess,
}

struct StoredCell {
    kind: u64,
    /// Its place in `Records::words`.
    words: Range<usize>,
}

/// All of a file but its events, which [`Stream`](crate::Stream)s read.
pub struct Records {
    /// Where the file is.
    pub path: PathBuf,
    /// Its first cell.
    pub process: Process,
    /// Why a part of the file could not be read.
    pub damage: Option<String>,
    texts: FxHashMap<u64, String>,
    words: Vec<u64>,
    cells: Vec<StoredCell>,
    /// Each thread's events, as ranges of the file.
    pub(crate) event_parts: BTreeMap<u64, VecDeque<Range<u64>>>,
}

fn word(input: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; WORD as usize];
    input.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

impl Records {
    /// Reads as much of a file as can be read. If it lags behind a twin on this host, it is brought up to date first.
    pub fn open(path: &Path) -> Result<Records, OpenError> {
        let records = Records::read(path)?;
        let has_caught_up = records.process.flags().contains(Flags::LAGGING) && records.catch_up(path);
        if has_caught_up { Records::read(path) } else { Ok(records) }
    }

    /// Copies the twin of these records into the file at this path, if that is their own. Returns whether it has tried.
    pub(crate) fn catch_up(&self, path: &Path) -> bool {
        let Ok(file) = File::options().write(true).open(path) else { return false };
        let Some(twin) = twin::path_for(&file, self.process.first_tick).ok().filter(|twin| twin.exists()) else {
            return false;
        };
        // After a failure the file says itself that it lacks something.
        let _ = twin::catch_up(&twin, &file);
        true
    }

    pub(crate) fn read(path: &Path) -> Result<Records, OpenError> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(OpenError::NotAFile);
        }
        if metadata.len() == 0 {
            return Err(OpenError::Empty);
        }
        let mut input = BufReader::with_capacity(16 << 10, File::open(path)?);
        match (word(&mut input), word(&mut input)) {
            (Ok(MAGIC), Ok(1..=VERSION)) => {}
            (Ok(MAGIC), Ok(version @ 1..)) => return Err(OpenError::Newer(version)),
            _ => return Err(OpenError::Foreign),
        }
        let mut records = Records {
            path: path.into(),
            process: Cell::zero(),
            damage: None,
            texts: FxHashMap::default(),
            words: Vec::new(),
            cells: Vec::new(),
            event_parts: BTreeMap::new(),
        };
        let outcome = records.read_cells(&mut input, metadata.len());
        let process: Process = records.all().next().ok_or(OpenError::NoProcess)?;
        if process.rank >= process.size || process.size > i32::MAX as u64 || records.text(process.tool).is_empty() {
            return Err(OpenError::DamagedProcess);
        }
        // A running job's file may have grown since we measured it.
        let length = input.get_ref().metadata().unwrap_or(metadata).len();
        let damage = if length < process.length {
            Some(format!("it is truncated to {length} of {} bytes", process.length))
        } else if let Ok(found) = outcome
            && found < process.cells
        {
            // A part of the events may be among them, and the parts after it cannot be decoded without it.
            records.event_parts.clear();
            Some(format!("{} of its {} records are missing", process.cells - found, process.cells))
        } else {
            outcome.err().map(|why| why.to_string())
        };
        Ok(Records { process, damage, ..records })
    }

    fn read_cell(&mut self, input: &mut BufReader<File>, header: Header) -> io::Result<()> {
        let start = self.words.len();
        for _ in 0..header.words {
            self.words.push(word(input)?);
        }
        if let (layout::TEXT, [id, length, packed @ ..]) = (header.kind, &self.words[start..]) {
            let bytes: &[u8] = bytemuck::cast_slice(packed);
            self.texts.insert(*id, String::from_utf8_lossy(bytes.get(..*length as usize).unwrap_or(bytes)).into());
            self.words.truncate(start);
        } else {
            self.cells.push(StoredCell { kind: header.kind, words: start..self.words.len() });
        }
        Ok(())
    }

    /// Returns how many cells there are. A running job's file may grow meanwhile.
    fn read_cells(&mut self, input: &mut BufReader<File>, mut length: u64) -> io::Result<u64> {
        let (mut offset, mut count) = (2 * WORD, 0);
        while offset + WORD <= length {
            let header = Header::unpack(word(input)?);
            let mut end = offset + WORD * (1 + header.words);
            match header {
                // The unused rest of a segment.
                Header { kind: 0, words: 0 } => {
                    end = (offset + WORD).next_multiple_of(BLOCK);
                    input.seek_relative((end - offset - WORD) as i64)?;
                }
                Header { kind: layout::EVENTS, words: 2.. } => {
                    let thread = word(input)?;
                    self.event_parts.entry(thread).or_default().push_back(offset + BEFORE_EVENTS..end.min(length));
                    input.seek_relative((end - offset - BEFORE_EVENTS) as i64)?;
                }
                Header { kind: 1..=layout::PADDING, words: ..=MAX_CELL_WORDS } if end <= length => {
                    self.read_cell(input, header)?
                }
                _ => return Err(io::Error::other(format!("it is damaged at byte {offset}"))),
            }
            count += u64::from(header.kind != 0);
            if offset == 2 * WORD {
                // The first cell has counted the others, so the file now holds at least those.
                length = input.get_ref().metadata()?.len();
            }
            offset = end;
        }
        Ok(count)
    }

    /// Every cell of one kind, in the order in which they were written.
    pub fn all<C: Cell>(&self) -> impl Iterator<Item = C> + '_ {
        self.cells.iter().filter(|cell| cell.kind == C::KIND).map(|cell| C::from_words(&self.words[cell.words.clone()]))
    }

    /// The text of this id, which is empty if the file lacks it.
    pub fn text(&self, id: u64) -> &str {
        self.texts.get(&id).map_or("", String::as_str)
    }

    /// The process's rank in the world.
    pub fn rank(&self) -> u32 {
        self.process.rank as u32
    }

    /// The bytes that events take up, at most.
    pub fn event_bytes(&self) -> u64 {
        self.event_parts.values().flatten().map(|part| part.end.saturating_sub(part.start)).sum()
    }
}
