//! The tables that the assembly reads. They have a fixed address, so that a call finds them in one instruction.
//! They hold only what the runtime has decided and published.

use crate::names::{Form, FortranName, Symbol};
use qmpi_model::Function;
use qmpi_sdk::raw::Link;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering::*};

/// Pages are at least this great on every processor, and greater ones are multiples of it.
pub(super) const PAGE_BITS: u32 = 12;

/// The number of the page that holds an address. No page holds code of two objects.
pub fn page_of(address: usize) -> usize {
    address >> PAGE_BITS
}

/// Each function's first link.
pub type Heads = [AtomicPtr<Link>; Function::COUNT];

/// What the thunk of one Fortran name reads.
#[repr(C)]
pub struct FortranThunk {
    pub(super) note: AtomicU64,
    pub(super) target: AtomicUsize,
}

/// How wide an MPI's handles are. `MPI_File` is a pointer on every MPI.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HandleWidth {
    Int,
    Pointer,
}

#[repr(C)]
pub struct Dispatch {
    /// The bits of a handle argument that count: the upper half of a 32-bit argument is garbage. 0 until MPI is found.
    pub(super) known_handle_mask: AtomicU64,
    /// The same, but all bits until MPI is found.
    pub(super) handle_mask: AtomicU64,
    pub heads: Heads,
    /// Where the application's call to each exported name leads: to an entry, or straight on. 0 until it is known.
    pub slots: [AtomicUsize; Symbol::COUNT],
    /// The real MPI's function for each form.
    pub real: [AtomicUsize; Form::COUNT],
    /// The same for each form whose calls no service needs to see, and 0 for the others.
    pub unserviced: [AtomicUsize; Form::COUNT],
    pub(super) fortran_thunks: [FortranThunk; FortranName::COUNT],
    /// Addresses in pages of the application's code, by page number modulo 256. Calls from there skip `arrival`.
    pub(super) known_pages: [AtomicUsize; 256],
}

pub static DISPATCH: Dispatch = Dispatch {
    known_handle_mask: AtomicU64::new(0),
    handle_mask: AtomicU64::new(u64::MAX),
    heads: [const { AtomicPtr::new(std::ptr::null_mut()) }; Function::COUNT],
    slots: [const { AtomicUsize::new(0) }; Symbol::COUNT],
    real: [const { AtomicUsize::new(0) }; Form::COUNT],
    unserviced: [const { AtomicUsize::new(0) }; Form::COUNT],
    fortran_thunks: [const { FortranThunk { note: AtomicU64::new(0), target: AtomicUsize::new(0) } };
        FortranName::COUNT],
    known_pages: [const { AtomicUsize::new(0) }; 256],
};

impl Dispatch {
    pub fn set_handle_width(&self, width: HandleWidth) {
        let mask = match width {
            HandleWidth::Int => u32::MAX.into(),
            HandleWidth::Pointer => u64::MAX,
        };
        self.handle_mask.store(mask, Relaxed);
        self.known_handle_mask.store(mask, Relaxed);
    }

    /// Lets calls from this address's page go straight through their slot. It may push another page out.
    pub fn remember_page(&self, address: usize) {
        self.known_pages[page_of(address) % self.known_pages.len()].store(address, Release);
    }

    pub fn forget_pages(&self, pages: &Range<usize>) {
        for known in &self.known_pages {
            if pages.contains(&page_of(known.load(Relaxed))) {
                known.store(0, Release);
            }
        }
    }
}
