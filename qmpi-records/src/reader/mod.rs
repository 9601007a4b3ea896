//! Reads a file, which may be truncated, damaged, or still being written.

mod contents;
mod gaps;
mod host_file;
mod stream;
mod version_1;

pub use stream::Stream;

use crate::cells::{Cell, Flags, Instance, Process};
use crate::events::Readers;
use crate::layout::{MAGIC, SHARED, VERSION};
use crate::twin;
use contents::Contents;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// Why nothing in a file, or nothing of one process in it, can be used.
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

/// Whether to look for events that have turned into zeros, which takes one reading of all events.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gaps {
    /// Each thread keeps only the events before its first gap, and a gap counts as damage.
    Find,
    /// For a reader that does not play the events.
    Ignore,
}

/// What one file holds.
#[derive(Default)]
pub struct ResultFile {
    /// Those of each instance in each process, in the order of the ranks. A file of version 1 has one.
    pub records: Vec<Records>,
    /// The ranks that have written into it, and of which nothing can be used.
    pub lost: Vec<(u32, OpenError)>,
}

/// Where a cell lies in its file.
#[derive(Clone, Copy)]
pub struct Place(u64);

/// All that one instance has recorded in one process. [`Stream`]s read its events.
pub struct Records {
    /// Its process, with the instance's own names, flags and pauses.
    pub process: Process,
    /// The instance's own cell. It is all zeros in version 1.
    pub instance: Instance,
    contents: Arc<Contents>,
    owner: u16,
    log: u16,
    reader: Readers,
}

impl ResultFile {
    /// Reads as much of a file as can be read. What lags behind a twin on this host is brought up to date first.
    pub fn open(path: &Path, gaps: Gaps) -> Result<ResultFile, OpenError> {
        let found = ResultFile::read(path, gaps)?;
        let mut lagging =
            found.processes().filter(|records| records.process.flags().contains(Flags::LAGGING)).peekable();
        let Some(file) = lagging.peek().and_then(|_| File::options().read(true).write(true).open(path).ok()) else {
            drop(lagging);
            return Ok(found);
        };
        let twins = lagging.filter_map(|records| twin::path_for(&file, &records.process).ok()?.canonicalize().ok());
        let mut has_caught_up = false;
        for twin in twins {
            // After a failure the file says itself that it lacks something.
            let _ = twin::catch_up(&twin, &file);
            has_caught_up = true;
        }
        if has_caught_up { ResultFile::read(path, gaps) } else { Ok(found) }
    }

    fn read(path: &Path, gaps: Gaps) -> Result<ResultFile, OpenError> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(OpenError::NotAFile);
        }
        if metadata.len() == 0 {
            return Err(OpenError::Empty);
        }
        let (file, mut start, mut found) = (File::open(path)?, [0u64; 2], ResultFile::default());
        file.read_exact_at(bytemuck::cast_slice_mut(&mut start), 0).map_err(|_| OpenError::Foreign)?;
        let with_gaps = |mut contents: Contents| {
            if gaps == Gaps::Find {
                contents.find_gaps(&file)?;
            }
            io::Result::Ok(Arc::new(contents))
        };
        match start {
            [MAGIC, 1] => {
                let contents = with_gaps(version_1::read(&file, path.into())?)?;
                let (process, reader) = (contents.process, Readers::all());
                found.records.push(Records {
                    process,
                    instance: Cell::zero(),
                    contents,
                    owner: SHARED,
                    log: 0,
                    reader,
                });
            }
            [MAGIC, version] if version > VERSION => return Err(OpenError::Newer(version)),
            // The rank that came first may have died before it wrote its header.
            _ => {
                for (author, contents) in host_file::read(&file, path.into())? {
                    match contents {
                        Ok(contents) => found.records.extend(Records::of_each_instance(&with_gaps(contents)?)),
                        Err(why) => found.lost.push((author.rank, why)),
                    }
                }
            }
        }
        Ok(found)
    }

    /// The records of one instance in each process.
    pub fn processes(&self) -> impl Iterator<Item = &Records> {
        self.records.chunk_by(Records::shares_cells_with).map(|instances| &instances[0])
    }
}

impl Records {
    fn of_each_instance(contents: &Arc<Contents>) -> impl Iterator<Item = Records> {
        let instances = contents.of_kind(Instance::KIND).map(|cell| (cell.owner, contents.read::<Instance>(cell)));
        instances.filter(|(_, instance)| instance.ranks != 0).map(|(owner, instance)| {
            let Instance { tool, name, ranks, flags, paused, off_since, log, reader, .. } = instance;
            let flags = flags | contents.process.flags;
            Records {
                process: Process { tool, instance: name, ranks, flags, paused, off_since, ..contents.process },
                instance,
                contents: contents.clone(),
                owner,
                log: log as u16,
                reader: Readers::from_bits_retain(reader as u8),
            }
        })
    }

    /// Whether both are of one process's one writer, and so have the same sites, texts and current calls.
    pub fn shares_cells_with(&self, other: &Records) -> bool {
        Arc::ptr_eq(&self.contents, &other.contents)
    }

    /// The version of its file's format.
    pub fn version(&self) -> u64 {
        self.contents.version
    }

    /// Where the file is.
    pub fn path(&self) -> &Arc<Path> {
        &self.contents.path
    }

    /// Why a part of the process's records could not be read.
    pub fn damage(&self) -> Option<&str> {
        self.contents.damage.as_deref()
    }

    /// Every cell of one kind that is the instance's own or is shared, in the order in which they were written.
    #[inline]
    pub fn all<C: Cell>(&self) -> impl Iterator<Item = C> + '_ {
        self.all_with_places().map(|(cell, _)| cell)
    }

    /// The same, each with its place.
    #[inline]
    pub fn all_with_places<C: Cell>(&self) -> impl Iterator<Item = (C, Place)> + '_ {
        let cells = self.contents.of_kind(C::KIND).filter(|cell| cell.owner == SHARED || cell.owner == self.owner);
        cells.map(|cell| (self.contents.read(cell), Place(cell.offset)))
    }

    /// The text of this id, which is empty if the file lacks it.
    pub fn text(&self, id: u64) -> &str {
        self.contents.text(id)
    }

    /// The process's rank in the world.
    pub fn rank(&self) -> u32 {
        self.process.rank as u32
    }

    /// The bytes that the events of its log take up, at most.
    pub fn event_bytes(&self) -> u64 {
        self.contents
            .parts_of(self.log)
            .flat_map(|(_, parts)| parts)
            .map(|part| part.end.saturating_sub(part.start))
            .sum()
    }
}

impl Place {
    /// In bytes from the file's start.
    pub fn offset(self) -> u64 {
        self.0
    }

    /// Reads the cell as it is now in its file.
    pub fn read_again<C: Cell>(self, file: &File) -> io::Result<C> {
        let mut cell = C::zero();
        file.read_exact_at(bytemuck::bytes_of_mut(&mut cell), self.0).map(|()| cell)
    }
}
