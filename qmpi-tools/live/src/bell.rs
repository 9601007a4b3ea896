//! A few words in memory that a job's ranks on one host share, so that only one of them looks at the file system each time.
//! Where they cannot share any, each rank has words of its own.

use memmap2::{MmapMut, MmapRaw};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::*};
use std::time::Duration;

const FOLDER: &str = "/dev/shm";

#[repr(C)]
struct Words {
    /// The number of the last period in which a rank has looked.
    looked: AtomicU32,
    /// How often the bell has rung.
    rings: AtomicU32,
    /// A hash of the commands that were there at the last look.
    seen: AtomicU32,
}

pub struct Bell {
    memory: MmapRaw,
}

fn user() -> u32 {
    // SAFETY: `geteuid` cannot fail.
    unsafe { libc::geteuid() }
}

fn name_prefix() -> String {
    format!("qmpi-live-{}-", user())
}

fn open(path: &Path, may_create: bool) -> io::Result<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = File::options().read(true).write(true).create(may_create).mode(0o600).custom_flags(flags).open(path)?;
    let found = file.metadata()?;
    if found.is_file() && found.uid() == user() { Ok(file) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// The lock lasts as long as the file is open or mapped, so a mapping shows that its process is alive.
fn lock(file: &File, operation: i32) -> bool {
    // SAFETY: `flock` takes no pointer.
    unsafe { libc::flock(file.as_raw_fd(), operation) == 0 }
}

/// Removes this user's bells that no process has any more, also those of jobs that were killed.
pub fn clear_up() {
    let (entries, prefix) = (Path::new(FOLDER).read_dir().into_iter().flatten().flatten(), name_prefix());
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix)) {
        // A new one is locked before it gets its length.
        let is_unused = |file: &File| {
            file.metadata().is_ok_and(|found| found.len() > 0) && lock(file, libc::LOCK_EX | libc::LOCK_NB)
        };
        if open(&entry.path(), false).is_ok_and(|file| is_unused(&file)) {
            // Another rank may have been quicker.
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

fn shared_memory(host_path: &Path) -> io::Result<MmapRaw> {
    let name = xxhash_rust::xxh3::xxh3_64(host_path.as_os_str().as_encoded_bytes());
    let path = PathBuf::from(format!("{FOLDER}/{}{name:x}", name_prefix()));
    let file = open(&path, true)?;
    lock(&file, libc::LOCK_SH);
    // SAFETY: the call takes no pointer. It keeps what is there, and fails now if there is no room for the page.
    match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size_of::<Words>() as i64) } {
        0 => MmapRaw::map_raw(&file),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

impl Bell {
    pub fn of(host_path: &Path) -> io::Result<Bell> {
        let own = |_| MmapMut::map_anon(size_of::<Words>()).map(MmapRaw::from);
        Ok(Bell { memory: shared_memory(host_path).or_else(own)? })
    }

    fn words(&self) -> &Words {
        // SAFETY: the mapping is aligned and that long, and any bits are valid atomics.
        unsafe { &*self.memory.as_ptr().cast() }
    }

    /// It is true for one rank in each period.
    pub fn take_turn(&self, period_number: u32) -> bool {
        self.words().looked.swap(period_number, Relaxed) != period_number
    }

    /// Rings if these are other commands than at the last look.
    pub fn report(&self, commands: &[String]) {
        let hash = xxhash_rust::xxh3::xxh3_64(commands.concat().as_bytes()) as u32;
        if self.words().seen.swap(hash, Relaxed) != hash && !commands.is_empty() {
            self.words().rings.fetch_add(1, Release);
            self.wake();
        }
    }

    pub fn rings(&self) -> u32 {
        self.words().rings.load(Acquire)
    }

    /// Ends the sleep of all its ranks.
    pub fn wake(&self) {
        // SAFETY: the word is mapped, and this operation reads no other argument.
        unsafe { libc::syscall(libc::SYS_futex, self.words().rings.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }

    /// Sleeps for this long, unless it rings or has rung more often than that.
    pub fn sleep(&self, rings: u32, time: Duration) {
        let time = libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() };
        // SAFETY: the word is mapped, and the time is ours.
        unsafe { libc::syscall(libc::SYS_futex, self.words().rings.as_ptr(), libc::FUTEX_WAIT, rings, &time) };
    }
}
