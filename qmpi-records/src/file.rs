//! Writing from inside someone else's process, which may close our descriptors and lower its limits.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::MetadataExt;

/// Used and closed only while its descriptor still names it: by then the number may be one of the program's.
pub struct OwnFile {
    file: ManuallyDrop<File>,
    identity: Identity,
}

#[derive(PartialEq, Eq)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    fn of(metadata: &Metadata) -> Identity {
        Identity { device: metadata.dev(), inode: metadata.ino() }
    }
}

impl OwnFile {
    /// Takes a file that has just been opened.
    pub fn new(file: File) -> io::Result<OwnFile> {
        Ok(OwnFile { identity: Identity::of(&file.metadata()?), file: ManuallyDrop::new(file) })
    }

    fn size_if_ours(&self) -> Option<u64> {
        self.file.metadata().ok().filter(|found| Identity::of(found) == self.identity).map(|found| found.len())
    }

    /// The file, if it is still ours and may be this long.
    pub(crate) fn with_length(&self, length: u64) -> io::Result<&File> {
        check_size(length)?;
        self.size_if_ours().map(|_| &*self.file).ok_or_else(|| io::Error::other("the program has closed its file"))
    }

    /// The file, if it is still ours and may grow by this many bytes.
    pub fn with_room(&self, more: u64) -> io::Result<&File> {
        check_size(self.size_if_ours().ok_or_else(|| io::Error::other("the program has closed its file"))? + more)?;
        Ok(&self.file)
    }
}

impl Drop for OwnFile {
    fn drop(&mut self) {
        if self.size_if_ours().is_some() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}

/// Writing past the limit would raise `SIGXFSZ`.
fn check_size(size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call writes only our own `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if size > limit.rlim_cur { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// Runs writes that may pass the limit on a file's size though it was checked, because other ranks make the file grow.
/// They then fail, and the program does not get the signal.
pub(crate) fn without_size_signal<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    without_signals(|| {
        let outcome = work();
        if outcome.as_ref().is_err_and(|why| why.raw_os_error() == Some(libc::EFBIG)) {
            // SAFETY: zeros are an empty `sigset_t` and a time of 0, and the signal's details are not asked for.
            unsafe {
                let (mut signals, at_once) = (std::mem::zeroed(), std::mem::zeroed());
                libc::sigaddset(&mut signals, libc::SIGXFSZ);
                libc::sigtimedwait(&signals, std::ptr::null_mut(), &at_once);
            }
        }
        outcome
    })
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

/// Runs `work` with every signal blocked. A thread that it starts inherits that, and so takes none of the program's.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: zeros are a valid `sigset_t`, and each call reads or writes only these two of ours.
    let before = unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        before
    };
    let result = work();
    // SAFETY: the set is the one that the thread had, and the old one is not asked for.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::fd::{AsRawFd, FromRawFd};
    use std::os::unix::net::UnixStream;

    #[test]
    fn a_drop_closes_our_file_and_spares_the_one_that_took_its_number() {
        for is_taken_over in [false, true] {
            let (ours, mut our_peer) = UnixStream::pair().unwrap();
            let (theirs, mut their_peer) = UnixStream::pair().unwrap();
            let number = ours.as_raw_fd();
            let own = OwnFile::new(std::os::fd::OwnedFd::from(ours).into()).unwrap();
            // SAFETY: the number is ours to replace, and `own` gives it up.
            let taker = is_taken_over.then(|| unsafe { File::from_raw_fd(libc::dup2(theirs.as_raw_fd(), number)) });
            drop((own, theirs));
            assert!(our_peer.write(b"x").is_err());
            assert_eq!(their_peer.write(b"x").is_ok(), taker.is_some());
        }
    }
}
