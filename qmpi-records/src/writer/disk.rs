//! Where a process's segments lie once MPI is up: in its host's file, or in a twin that is copied there.

use super::Segment;
use super::copier::Copier;
use super::host_file::{Appender, zeros};
use super::mapping;
use crate::cells::{Flags, Live, Process};
use crate::file::OwnFile;
use crate::twin;
use memmap2::MmapRaw;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

enum Mapped {
    File(OwnFile),
    Twin(Arc<Copier>),
}

pub struct Disk {
    appender: Appender,
    mapped: Mapped,
}

/// A range that has been added to the host's file.
struct Room<'a> {
    offset: u64,
    mapped_file: &'a File,
    mapped_offset: u64,
}

impl Disk {
    pub fn open(path: &Path, process: &Live<Process>) -> io::Result<Disk> {
        let (appender, file) = (Appender::open(path)?, File::options().read(true).write(true).open(path)?);
        if mapping::is_safe_to_map(&file) {
            return Ok(Disk { appender, mapped: Mapped::File(OwnFile::new(file)?) });
        }
        process.add_flags(Flags::LAGGING);
        let identity =
            Process { rank: process.rank.get(), first_tick: process.first_tick.get(), ..bytemuck::Zeroable::zeroed() };
        Ok(Disk { appender, mapped: Mapped::Twin(Arc::new(Copier::new(file, path, &identity)?)) })
    }

    pub fn copier(&self) -> Option<&Arc<Copier>> {
        if let Mapped::Twin(copier) = &self.mapped { Some(copier) } else { None }
    }

    fn make_room(&self, length: u64) -> io::Result<Room<'_>> {
        let offset = self.appender.add(length)?;
        match &self.mapped {
            Mapped::File(file) => {
                Ok(Room { offset, mapped_file: file.with_length(offset + length)?, mapped_offset: offset })
            }
            Mapped::Twin(copier) => {
                let mapped_offset = twin::SHIFT + offset;
                let mapped_file = copier.twin.with_length(mapped_offset + length)?;
                mapped_file.write_all_at(zeros(length), mapped_offset)?;
                Ok(Room { offset, mapped_file, mapped_offset })
            }
        }
    }

    /// Adds a range to the host's file, and returns its offset and a mapping.
    pub fn add(&self, length: u64) -> io::Result<(u64, MmapRaw)> {
        let room = self.make_room(length)?;
        Ok((room.offset, mapping::map(room.mapped_file, room.mapped_offset, length)?))
    }

    /// Adds a segment that has been in memory, at the address that it has, and returns its offset.
    pub fn take_over(&self, segment: &Segment) -> io::Result<u64> {
        let room = self.make_room(segment.len() as u64)?;
        mapping::move_into_file(segment, room.mapped_file, room.mapped_offset).map(|()| room.offset)
    }

    /// Has the file system pass on what it has been given, which is when a network's reports its errors.
    pub fn sync(&self) -> io::Result<()> {
        match &self.mapped {
            Mapped::File(file) => file.with_length(0)?.sync_data(),
            Mapped::Twin(copier) => copier.sync(),
        }
    }
}
