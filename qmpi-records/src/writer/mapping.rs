//! Maps a file in such a way that no store to it can raise `SIGBUS`.

use super::Segment;
use memmap2::{MmapOptions, MmapRaw};
use std::fs::File;
use std::io;
use std::os::{fd::AsRawFd, unix::fs::FileExt};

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

/// Maps a range that has been written.
pub fn map(file: &File, offset: u64, length: u64) -> io::Result<MmapRaw> {
    MmapOptions::new().offset(offset).len(length as usize).map_raw(file)
}

/// Writes a segment of memory into the file, and maps that range at the address that the segment has.
pub fn move_into_file(segment: &Segment, file: &File, offset: u64) -> io::Result<()> {
    // A fixed mapping that fails may leave nothing in its place, so find out first whether the file maps at all.
    drop(map(file, 0, 1)?);
    let (rights, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
    // SAFETY: no thread writes the segment while it moves. The new mapping takes its place with the same contents.
    let mapped = unsafe {
        file.write_all_at(std::slice::from_raw_parts(segment.as_ptr(), segment.len()), offset)?;
        libc::mmap(segment.as_mut_ptr().cast(), segment.len(), rights, flags, file.as_raw_fd(), offset as i64)
    };
    if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
}
