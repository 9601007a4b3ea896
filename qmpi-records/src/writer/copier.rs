//! Keeps a result file up to date with its [twin](crate::twin), for the process that records.

use crate::cells::Process;
use crate::file::{OwnFile, without_size_signal};
use crate::twin::{self, Lock};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::fs::File;
use std::hash::BuildHasher;
use std::io;
use std::ops::Range;
use std::os::fd::FromRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long the last copy waits for a reader that is copying too.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Progress {
    /// A hash of what was last written at each offset, so that a rank which stands still writes nothing.
    written: FxHashMap<u64, u64>,
    /// The parts of events that are full, and still take up memory.
    finished: Vec<Range<u64>>,
}

pub struct Copier {
    pub twin: OwnFile,
    file: OwnFile,
    /// `None` for a twin that has no name, where `/dev/shm` cannot be used.
    twin_path: Option<PathBuf>,
    progress: Mutex<Progress>,
}

fn nameless_file() -> io::Result<File> {
    // SAFETY: the name is terminated, and the descriptor is a new one that nothing else owns.
    unsafe {
        match libc::memfd_create(c"qmpi-records".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

/// Finishes the copies of this user's processes that were killed on this host, which also frees their memory.
fn clear_up_after_the_dead() {
    for path in twin::all() {
        // A process takes the lock of its new twin before it writes anything into it.
        let is_orphan =
            |twin: &File| twin.metadata().is_ok_and(|found| found.len() > 0) && twin::try_lock(twin, Lock::Alive);
        if let Some(target) = twin::open(&path).filter(is_orphan).map(|twin| twin::target(&twin)) {
            let file = target.and_then(|target| File::options().read(true).write(true).open(target));
            // This process's limit on a file's size may be lower than that of the one that died.
            let _ = file.and_then(|file| without_size_signal(|| twin::catch_up(&path, &file)));
            // It is gone already, unless its file is gone or cannot be written.
            let _ = std::fs::remove_file(&path);
        }
    }
}

impl Copier {
    /// Makes an empty twin for one process's part of the file at `target`.
    pub fn new(file: File, target: &Path, process: &Process) -> io::Result<Copier> {
        clear_up_after_the_dead();
        let path = twin::path_for(&file, process)?;
        let named = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path);
        let (twin, twin_path) = match named {
            Ok(twin) => (twin, Some(path)),
            Err(_) => (nameless_file()?, None),
        };
        twin::try_lock(&twin, Lock::Alive);
        let copier =
            Copier { twin: OwnFile::new(twin)?, file: OwnFile::new(file)?, twin_path, progress: Mutex::default() };
        let outcome = copier.twin.with_length(twin::SHIFT).and_then(|twin| twin::set_target(twin, target));
        outcome.inspect_err(|_| copier.remove_twin())?;
        Ok(copier)
    }

    /// Runs `work` on the twin and the file, unless a reader goes on copying for longer than `patience`.
    fn with_files(
        &self,
        patience: Duration,
        work: impl FnOnce(&File, &File, &mut Progress) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut progress, twin, start) = (self.progress.lock(), self.twin.with_length(0)?, Instant::now());
        let file = self.file.with_length(twin.metadata()?.len().saturating_sub(twin::SHIFT))?;
        while !twin::try_lock(twin, Lock::Copying) {
            if start.elapsed() >= patience {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        let outcome = work(twin, file, &mut progress);
        twin::unlock(twin, Lock::Copying);
        outcome
    }

    /// Writes out a part of events that is full, and gives its memory back.
    pub fn retire(&self, part: Range<u64>) -> io::Result<()> {
        self.progress.lock().finished.push(part);
        self.with_files(Duration::ZERO, |twin, file, progress| {
            for part in progress.finished.drain(..) {
                twin::copy_range(twin, file, part.clone(), &mut |_, _| true)?;
                progress.written.retain(|offset, _| !part.contains(offset));
                twin::release(twin, part);
            }
            Ok(())
        })
    }

    /// Writes out all that has changed. A thread that writes a full part may have to wait for this.
    pub fn copy(&self) -> io::Result<()> {
        self.with_files(PATIENCE, |twin, file, progress| {
            let has_changed = |offset, bytes: &[u8]| {
                let hash = FxBuildHasher.hash_one(bytes);
                progress.written.insert(offset, hash) != Some(hash)
            };
            let outcome = twin::copy(twin, file, has_changed);
            if outcome.is_err() {
                progress.written.clear();
            }
            outcome
        })
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.with_length(0)?.sync_data()
    }

    pub fn remove_twin(&self) {
        if let Some(path) = &self.twin_path {
            // A twin that stays is removed by the next reader or job.
            let _ = std::fs::remove_file(path);
        }
    }
}
