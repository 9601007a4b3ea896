//! The program's integers and handles, whose width depends on the MPI and on the form of the call.

use super::Mpi;
use crate::arch::HandleWidth;
use qmpi_model::{Handle, Kind};

/// How an element is stored, and so how it becomes a word.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    SignedInt,
    UnsignedInt,
    Word,
}

impl Storage {
    #[inline(always)]
    fn of(mpi: &Mpi, kind: Kind, large: bool) -> Storage {
        if kind.is_handle() && mpi.handle_width(kind) == HandleWidth::Int {
            Storage::UnsignedInt
        } else if kind.is_narrow(large) {
            Storage::SignedInt
        } else {
            Storage::Word
        }
    }

    #[inline(always)]
    fn bytes(self) -> usize {
        if self == Storage::Word { size_of::<u64>() } else { size_of::<u32>() }
    }
}

/// One integer or handle in the program's memory.
#[derive(Clone, Copy)]
struct Element {
    address: usize,
    storage: Storage,
}

impl Element {
    #[inline(always)]
    fn get(self) -> u64 {
        // SAFETY: an element is only made inside a `ProgramArray`, whose maker vouches that it can be read.
        unsafe {
            match self.storage {
                Storage::SignedInt => (self.address as *const i32).read_unaligned() as u64,
                Storage::UnsignedInt => (self.address as *const u32).read_unaligned().into(),
                Storage::Word => (self.address as *const u64).read_unaligned(),
            }
        }
    }

    #[inline(always)]
    fn set(self, word: u64) {
        // SAFETY: an element is only made inside a `ProgramArray`, which is written only where MPI would write too.
        unsafe {
            match self.storage {
                Storage::SignedInt | Storage::UnsignedInt => (self.address as *mut u32).write_unaligned(word as u32),
                Storage::Word => (self.address as *mut u64).write_unaligned(word),
            }
        }
    }
}

/// An array of integers or handles that the program has passed. A pointer to one element is an array of one.
#[derive(Clone, Copy)]
pub struct ProgramArray {
    first: Element,
    length: usize,
}

impl ProgramArray {
    /// A null address gives an empty array.
    ///
    /// # Safety
    /// The address is null, or that many elements lie there for as long as the result is used. They are written only
    /// if the program expects that.
    #[inline(always)]
    pub unsafe fn new(mpi: &Mpi, kind: Kind, large: bool, address: u64, length: usize) -> ProgramArray {
        let first = Element { address: address as usize, storage: Storage::of(mpi, kind, large) };
        ProgramArray { first, length: if address == 0 { 0 } else { length } }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.length
    }

    #[inline(always)]
    fn element(self, index: usize) -> Option<Element> {
        let address = self.first.address.wrapping_add(index.wrapping_mul(self.first.storage.bytes()));
        (index < self.length).then_some(Element { address, ..self.first })
    }

    /// The element, extended to a word.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<u64> {
        self.element(index).map(Element::get)
    }

    /// Writes the element, and returns whether there is one.
    pub fn set(self, index: usize, word: u64) -> bool {
        let Some(element) = self.element(index) else { return false };
        element.set(word);
        true
    }

    #[inline(always)]
    pub fn variable(self, index: usize) -> Option<HandleVariable> {
        self.element(index).map(HandleVariable)
    }

    pub fn iter(self) -> impl Iterator<Item = u64> {
        (0..self.length).filter_map(move |index| self.get(index))
    }
}

/// A variable of the program's that holds a handle.
#[derive(Clone, Copy)]
pub struct HandleVariable(Element);

impl HandleVariable {
    /// # Safety
    /// The address is null, or that of a handle of this kind for as long as the result is used.
    #[inline(always)]
    pub unsafe fn at(mpi: &Mpi, kind: Kind, address: u64) -> Option<HandleVariable> {
        // SAFETY: a handle is an array of one.
        unsafe { ProgramArray::new(mpi, kind, false, address, 1) }.variable(0)
    }

    #[inline(always)]
    pub fn get(self) -> Handle {
        Handle(self.0.get())
    }

    #[inline(always)]
    pub fn set(self, handle: Handle) {
        self.0.set(handle.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_sign_extended_and_handles_are_not() {
        let (mpi, memory) = (Mpi::with_functions(&[]), [7i32, -2]);
        // SAFETY: `memory` has two elements of 32 bits, and is not written.
        let array = |kind| unsafe { ProgramArray::new(mpi, kind, false, memory.as_ptr() as u64, 2) };
        assert_eq!([array(Kind::Count).get(1), array(Kind::Comm).get(1)], [Some(-2i64 as u64), Some(0xffff_fffe)]);
        assert_eq!(array(Kind::Count).get(2), None);
    }

    #[test]
    fn a_null_array_is_empty() {
        // SAFETY: the address is null.
        let array = unsafe { ProgramArray::new(Mpi::with_functions(&[]), Kind::Count, true, 0, 5) };
        assert_eq!((array.len(), array.set(0, 1)), (0, false));
    }
}
