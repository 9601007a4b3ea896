//! The file that the ranks of a host share. They take no lock: the kernel puts each append at the file's end.

use crate::arch::page_size;
use crate::file::{OwnFile, without_size_signal};
use crate::layout::LARGEST_SEGMENT;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::LazyLock;

/// A write that comes short is tried again, and then tells its error.
const ATTEMPTS: usize = 4;

/// This many zeros, up to a segment and two pages.
pub fn zeros(length: u64) -> &'static [u8] {
    static ZEROS: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0; (LARGEST_SEGMENT + 2 * page_size()) as usize]);
    &ZEROS[..length as usize]
}

/// On Linux, every write through a descriptor that appends goes to the end, so this one does nothing else.
pub struct Appender(OwnFile);

impl Appender {
    /// Makes the file, unless another rank has.
    pub fn open(path: &Path) -> io::Result<Appender> {
        OwnFile::new(File::options().append(true).create(true).open(path)?).map(Appender)
    }

    /// Adds zeros, and returns where this many of them begin with a page. The range is then this process's alone, and
    /// has its blocks, so that a store to a mapping of it cannot fail on a full disk.
    ///
    /// The zeros claim nothing. So a process that dies in the middle harms no other, even if it leaves half a page.
    pub fn add(&self, length: u64) -> io::Result<u64> {
        let (mut file, page, mut spare) = (self.0.with_room(length)?, page_size(), 0);
        for _ in 0..ATTEMPTS {
            let written = without_size_signal(|| file.write(zeros(length + spare)))? as u64;
            let end = file.stream_position()?;
            let start = end.saturating_sub(written).next_multiple_of(page);
            if start + length <= end {
                return Ok(start);
            }
            // That is room enough wherever it lands. If no other rank comes between, it also ends with a page.
            spare = 2 * page - end % page;
        }
        Err(io::ErrorKind::StorageFull.into())
    }
}

#[test]
fn a_range_begins_with_a_page_after_an_append_that_was_cut_short() {
    let (folder, page) = (tempfile::tempdir().unwrap(), page_size());
    let path = folder.path().join("host");
    std::fs::write(&path, [0; 100]).unwrap();
    let [one, other] = [(); 2].map(|()| Appender::open(&path).unwrap());
    let (first, second) = (one.add(page).unwrap(), other.add(page).unwrap());
    assert!(first % page == 0 && second % page == 0 && first + page <= second, "{first} and {second}");
    assert_eq!(path.metadata().unwrap().len(), second + page);
}
