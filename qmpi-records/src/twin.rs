//! A result file's twin in the host's memory, for file systems on which a store to a mapping could kill the job.
//!
//! A process records into a twin of its own, and that is copied out with `write`. The twin has the process's segments
//! in the places that they have in the file, and holes between them. It lies in `/dev/shm` so that it outlives `SIGKILL`.
//! Then the next reader on that host, or the user's next job, finishes the copy.

use crate::cells::{Flags, Process};
use crate::layout::{self, BLOCK, SegmentHeader};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const FOLDER: &str = "/dev/shm";
/// How much further on a segment lies in the twin than in the file. This leaves room for the file's path, and is a
/// multiple of every size of page.
pub const SHIFT: u64 = 64 << 10;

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

/// Where a process's twin of this result file lies. A copy of the file has none.
pub fn path_for(file: &File, Process { rank, first_tick, .. }: &Process) -> io::Result<PathBuf> {
    Ok(Path::new(FOLDER).join(format!("{}{:x}-{rank}-{first_tick:x}", name_prefix(), file.metadata()?.ino())))
}

/// Writes into a new twin which file it is copied to.
pub fn set_target(twin: &File, path: &Path) -> io::Result<()> {
    twin.write_all_at(std::path::absolute(path)?.as_os_str().as_bytes(), 0)
}

/// The file that a twin is copied to.
pub fn target(twin: &File) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    twin.read_exact_at(&mut bytes, 0)?;
    Ok(OsStr::from_bytes(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into())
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

/// The next segment in the twin, as a range of the file. What has been copied for good is a hole. Only a header proves
/// a range to be ours: with huge pages, the twin also has zeros where the file has other ranks' segments.
fn next_segment(twin: &File, mut offset: u64) -> Option<Range<u64>> {
    loop {
        // SAFETY: `lseek` takes no pointer, and all reading and writing of the twin gives its own offset.
        let data = unsafe { libc::lseek(twin.as_raw_fd(), (SHIFT + offset) as i64, libc::SEEK_DATA) };
        offset = u64::try_from(data).ok()? - SHIFT;
        let mut words = [0; SegmentHeader::WORDS];
        twin.read_exact_at(bytemuck::cast_slice_mut(&mut words), SHIFT + offset).ok()?;
        match SegmentHeader::unpack(words) {
            Some(header) => return Some(offset..offset + header.length),
            None => offset += BLOCK,
        }
    }
}

/// Gives the memory of a segment back, once it has been copied for good.
pub fn release(twin: &File, segment: Range<u64>) {
    let (mode, start) = (libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE, SHIFT + segment.start);
    // SAFETY: the call takes no pointer. If it fails, the range only stays in memory.
    unsafe { libc::fallocate(twin.as_raw_fd(), mode, start as i64, (segment.end - segment.start) as i64) };
}

/// Copies a range of at most a segment. `is_due` is given its offset and bytes, and says whether to write them.
pub fn copy_range(
    twin: &File,
    file: &File,
    range: Range<u64>,
    is_due: &mut impl FnMut(u64, &[u8]) -> bool,
) -> io::Result<()> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    twin.read_exact_at(&mut bytes, SHIFT + range.start)?;
    if is_due(range.start, &bytes) { file.write_all_at(&bytes, range.start) } else { Ok(()) }
}

/// Where a field of [`Process`] lies in the first segment. The lowest byte of a word comes first.
const fn field(offset: usize) -> u64 {
    layout::FIRST_CELL + offset as u64
}

const FLAGS: u64 = field(offset_of!(Process, flags));

/// Brings the file up to date. The first block says how much there is and whether the rank has ended, so it is read
/// first and written last. If the rest cannot be written, it says that.
pub fn copy(twin: &File, file: &File, mut is_due: impl FnMut(u64, &[u8]) -> bool) -> io::Result<()> {
    let Some(Range { start, end }) = next_segment(twin, 0) else { return Ok(()) };
    let mut first = [0; BLOCK as usize];
    twin.read_exact_at(&mut first, SHIFT + start)?;
    let mut rest = std::iter::successors(Some(start + BLOCK..end), |last| next_segment(twin, last.end));
    let outcome = rest.try_for_each(|range| copy_range(twin, file, range, &mut is_due));
    if outcome.is_err() {
        first[FLAGS as usize] |= Flags::DISK_FULL.bits() as u8;
    }
    if is_due(start, &first) {
        file.write_all_at(&first, start)?;
    }
    outcome
}

/// Whether the file still has the process whose first segment is at this offset. Another job may have made it anew.
fn is_twin_of(twin: &File, file: &File, start: u64) -> io::Result<bool> {
    let (place, mut ours, mut theirs) = (start + field(offset_of!(Process, first_tick)), [0; 8], [0; 8]);
    twin.read_exact_at(&mut ours, SHIFT + place)?;
    file.read_exact_at(&mut theirs, place)?;
    Ok(ours == theirs)
}

/// Copies what a twin holds into its file. If the recording process is gone, that is the last time.
pub fn catch_up(twin_path: &Path, file: &File) -> io::Result<()> {
    let Some(twin) = open(twin_path).filter(|twin| try_lock(twin, Lock::Copying)) else { return Ok(()) };
    let Some(Range { start, .. }) = next_segment(&twin, 0) else { return Ok(()) };
    if !is_twin_of(&twin, file, start)? {
        return Ok(());
    }
    let has_ended = try_lock(&twin, Lock::Alive);
    if has_ended {
        let (place, mut flags) = (SHIFT + start + FLAGS, [0]);
        twin.read_exact_at(&mut flags, place)?;
        twin.write_all_at(&[flags[0] & !(Flags::LAGGING.bits() as u8)], place)?;
    }
    copy(&twin, file, |_, _| true)?;
    if has_ended { std::fs::remove_file(twin_path) } else { Ok(()) }
}
