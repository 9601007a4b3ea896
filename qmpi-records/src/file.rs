//! Writing from inside someone else's process, which may close our descriptors and lower its limits.

use std::fs::File;
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;

/// It is never closed: by then its descriptor may be one of the program's.
pub struct OwnFile {
    file: ManuallyDrop<File>,
    identity: (u64, u64),
}

impl OwnFile {
    pub fn new(file: File) -> io::Result<OwnFile> {
        let metadata = file.metadata()?;
        Ok(OwnFile { file: ManuallyDrop::new(file), identity: (metadata.dev(), metadata.ino()) })
    }

    /// The file, if it is still ours and may grow by this many bytes.
    pub fn with_room(&self, more: u64) -> io::Result<&File> {
        let metadata = self.file.metadata().ok().filter(|found| (found.dev(), found.ino()) == self.identity);
        check_size(metadata.ok_or_else(|| io::Error::other("the program has closed its file"))?.len() + more)?;
        Ok(&self.file)
    }
}

/// Writing past the limit would raise `SIGXFSZ`.
fn check_size(size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is valid.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if size > limit.rlim_cur { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// Writes to standard error in one piece, unless that is closed, full, or a file at its limit.
pub fn say(line: &str) {
    // SAFETY: zeros are a valid `stat`, and stay if the descriptor is closed.
    let found = unsafe {
        let mut found: libc::stat = std::mem::zeroed();
        libc::fstat(libc::STDERR_FILENO, &mut found);
        found
    };
    if found.st_mode & libc::S_IFMT != libc::S_IFREG || check_size(found.st_size as u64 + line.len() as u64).is_ok() {
        let _ = io::stderr().write_all(line.as_bytes());
    }
}
