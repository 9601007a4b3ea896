//! Writing into a loaded object.

use crate::{Image, arch};
use object::elf;
use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Release};

/// A word to put into an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write {
    /// The word's address.
    pub place: usize,
    /// What it is to hold.
    pub value: usize,
}

/// # Safety
/// The page keeps every right that code which uses it needs.
unsafe fn protect(page: usize, rights: c_int) -> io::Result<()> {
    // SAFETY: the page loses no right that is in use, and the kernel checks that it is mapped.
    let result = unsafe { libc::mprotect(page as *mut libc::c_void, arch::page_size(), rights) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

impl Image {
    /// The protection that the loader left a place with. It seals only the pages that RELRO fills to their end.
    fn protection(&self, place: usize) -> c_int {
        let page_size = arch::page_size();
        let is_sealed = self.segments(elf::PT_GNU_RELRO).any(|relro| {
            (relro.addresses.start / page_size..relro.addresses.end / page_size).contains(&(place / page_size))
        });
        if is_sealed {
            return libc::PROT_READ;
        }
        let segment = self.segments(elf::PT_LOAD).find(|segment| segment.addresses.contains(&place));
        let flags = segment.map_or(0, |segment| segment.flags);
        let rights = [(elf::PF_R, libc::PROT_READ), (elf::PF_W, libc::PROT_WRITE), (elf::PF_X, libc::PROT_EXEC)];
        rights.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, right)| right).sum()
    }

    /// Writes words into the object, and leaves each page as protected as it was. A place that is not aligned is
    /// passed over, because another thread could see half of its word.
    ///
    /// # Safety
    /// The object is still loaded and fully relocated, and each value is right for its place.
    pub unsafe fn patch(&self, mut writes: Vec<Write>) -> io::Result<()> {
        let page_size = arch::page_size();
        writes.retain(|write| write.place % size_of::<usize>() == 0 && self.word(write.place) != write.value);
        writes.sort_unstable();
        for in_page in writes.chunk_by(|a, b| a.place / page_size == b.place / page_size) {
            let page = in_page[0].place / page_size * page_size;
            let rights = self.protection(in_page[0].place);
            let is_read_only = rights & libc::PROT_WRITE == 0;
            // SAFETY: the page only gains a right, and then gets back those that it had. Each place is an aligned
            // word of the object, as `retain` has checked, and so is written in one piece.
            unsafe {
                if is_read_only {
                    protect(page, rights | libc::PROT_WRITE)?;
                }
                for write in in_page {
                    AtomicUsize::from_ptr(write.place as *mut usize).store(write.value, Release);
                }
                if is_read_only {
                    protect(page, rights)?;
                }
            }
        }
        Ok(())
    }
}
