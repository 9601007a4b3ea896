//! A result file's twin in the host's memory, for file systems on which a store to a mapping could kill the job.
//!
//! The tool records into the twin, which has the same layout, and the twin is copied out with `write`. It lies in
//! `/dev/shm` so that it outlives `SIGKILL`. Then the next reader on that host, or the user's next job, finishes the copy.

use crate::cells::{Flags, Process};
use crate::layout::{self, BLOCK};
use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const FOLDER: &str = "/dev/shm";
/// The most that is read and written at a time, in bytes.
const STEP: u64 = 256 << 10;

/// Each is a lock on one byte of the twin.
#[derive(Clone, Copy)]
pub enum Lock {
    /// The recording process holds it for as long as it lives.
    Alive = 0,
    /// Whoever copies holds it, so that older bytes never overwrite newer ones.
    Copying = 1,
}

fn set_lock(twin: &File, lock: Lock, kind: libc::c_int) -> bool {
    let range =
        libc::flock { l_type: kind as _, l_whence: libc::SEEK_SET as _, l_start: lock as _, l_len: 1, l_pid: 0 };
    // SAFETY: the call only reads our own `flock`.
    unsafe { libc::fcntl(twin.as_raw_fd(), libc::F_OFD_SETLK, &range) == 0 }
}

/// Takes a lock unless another holds it. It lasts until [`unlock`], or until the file is closed and unmapped.
pub fn try_lock(twin: &File, lock: Lock) -> bool {
    set_lock(twin, lock, libc::F_WRLCK)
}

pub fn unlock(twin: &File, lock: Lock) {
    set_lock(twin, lock, libc::F_UNLCK);
}

fn user() -> u32 {
    // SAFETY: `geteuid` cannot fail.
    unsafe { libc::geteuid() }
}

fn name_prefix() -> String {
    format!("qmpi-records-{}-", user())
}

/// Where the twin of this result file lies, whose [`Process::first_tick`] is given. A copy of the file has none.
pub fn path_for(file: &File, first_tick: u64) -> io::Result<PathBuf> {
    Ok(Path::new(FOLDER).join(format!("{}{:x}-{first_tick:x}", name_prefix(), file.metadata()?.ino())))
}

/// The twins that this user has on this host.
pub fn all() -> impl Iterator<Item = PathBuf> {
    let (entries, prefix) = (Path::new(FOLDER).read_dir().into_iter().flatten().flatten(), name_prefix());
    entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(&prefix)).map(|entry| entry.path())
}

/// Opens a twin, unless another user has put something else in its place.
pub fn open(path: &Path) -> Option<File> {
    let twin =
        File::options().read(true).write(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path).ok()?;
    twin.metadata().is_ok_and(|found| found.is_file() && found.uid() == user()).then_some(twin)
}

/// The next stretch of the twin that still holds data. What has been copied for good is a hole.
fn next_data(twin: &File, from: u64) -> Option<Range<u64>> {
    // SAFETY: `lseek` takes no pointer, and all reading and writing of the twin gives its own offset.
    let seek =
        |offset: u64, whence| u64::try_from(unsafe { libc::lseek(twin.as_raw_fd(), offset as i64, whence) }).ok();
    let start = seek(from, libc::SEEK_DATA)?;
    Some(start..seek(start, libc::SEEK_HOLE)?)
}

/// Gives the memory of a range back, once it has been copied for good.
pub fn release(twin: &File, range: Range<u64>) {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: the call takes no pointer. If it fails, the range only stays in memory.
    unsafe { libc::fallocate(twin.as_raw_fd(), mode, range.start as i64, (range.end - range.start) as i64) };
}

/// Copies a range. `is_due` is given each step's offset and bytes, and says whether to write them.
pub fn copy_range(
    twin: &File,
    file: &File,
    range: Range<u64>,
    is_due: &mut impl FnMut(u64, &[u8]) -> bool,
) -> io::Result<()> {
    let mut buffer = vec![0; (range.end - range.start).min(STEP) as usize];
    for offset in range.clone().step_by(STEP as usize) {
        let bytes = &mut buffer[..(range.end - offset).min(STEP) as usize];
        twin.read_exact_at(bytes, offset)?;
        if is_due(offset, bytes) {
            file.write_all_at(bytes, offset)?;
        }
    }
    Ok(())
}

/// Brings the file up to date. The first block says how much there is and whether the rank has ended, so it is read
/// first and written last. If the rest cannot be written, it says that.
pub fn copy(twin: &File, file: &File, mut is_due: impl FnMut(u64, &[u8]) -> bool) -> io::Result<()> {
    let mut first = [0; BLOCK as usize];
    twin.read_exact_at(&mut first, 0)?;
    let (mut offset, mut outcome) = (BLOCK, Ok(()));
    while let Some(data) = next_data(twin, offset).filter(|_| outcome.is_ok()) {
        offset = data.end;
        outcome = copy_range(twin, file, data, &mut is_due);
    }
    if outcome.is_err() {
        first[FLAGS_OFFSET as usize] |= Flags::DISK_FULL.bits() as u8;
    }
    if is_due(0, &first) {
        file.write_all_at(&first, 0)?;
    }
    outcome
}

/// Where the lowest byte of [`Process::flags`] lies.
const FLAGS_OFFSET: u64 = layout::FIRST_CELL + offset_of!(Process, flags) as u64;

/// Copies what a twin holds into its file. If the recording process is gone, that is the last time.
pub fn catch_up(twin_path: &Path, file: &File) -> io::Result<()> {
    let Some(twin) = open(twin_path).filter(|twin| try_lock(twin, Lock::Copying)) else { return Ok(()) };
    let has_ended = try_lock(&twin, Lock::Alive);
    if has_ended {
        let mut flags = [0];
        twin.read_exact_at(&mut flags, FLAGS_OFFSET)?;
        twin.write_all_at(&[flags[0] & !(Flags::LAGGING.bits() as u8)], FLAGS_OFFSET)?;
    }
    copy(&twin, file, |_, _| true)?;
    if has_ended { std::fs::remove_file(twin_path) } else { Ok(()) }
}
