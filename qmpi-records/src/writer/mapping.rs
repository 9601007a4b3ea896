//! Maps a file in such a way that no store to it can raise `SIGBUS`.

use super::{EarlySegment, LARGEST_SEGMENT};
use crate::file::OwnFile;
use memmap2::{MmapOptions, MmapRaw};
use std::fs::File;
use std::io;
use std::os::{fd::AsRawFd, unix::fs::FileExt};
use std::sync::LazyLock;

/// The file systems that keep the blocks which have been reserved and written. Others may refuse a store later: those
/// that copy on write, and those whose server judges the quota.
const SAFE_FILE_SYSTEMS: [libc::c_long; 4] =
    [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::TMPFS_MAGIC, libc::OVERLAYFS_SUPER_MAGIC];

/// Whether the file can be mapped, and is known to be safe so.
pub fn is_safe_to_map(file: &File) -> bool {
    // SAFETY: zeros are a valid `statfs`, and stay if the call fails.
    let kind = unsafe {
        let mut found: libc::statfs = std::mem::zeroed();
        libc::fstatfs(file.as_raw_fd(), &mut found);
        found.f_type
    };
    SAFE_FILE_SYSTEMS.contains(&kind) && MmapOptions::new().len(1).map_raw(file).is_ok()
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
pub fn map_new_range(file: &OwnFile, offset: u64, length: u64) -> io::Result<MmapRaw> {
    static ZEROS: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0; LARGEST_SEGMENT as usize]);
    let file = reserve(file, offset, length)?;
    // This puts the range into the page cache, which on ext4 takes a quarter of the time of a fault on each page.
    file.write_all_at(&ZEROS[..length.min(LARGEST_SEGMENT) as usize], offset)?;
    MmapOptions::new().offset(offset).len(length as usize).map_raw(file)
}

/// Puts these segments into a new file, and maps each at the address that it has.
pub fn move_into_file(own: &OwnFile, segments: &[EarlySegment], length: u64) -> io::Result<()> {
    let file = reserve(own, 0, length)?;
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
    Ok(())
}
