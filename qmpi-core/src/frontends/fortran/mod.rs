//! Fortran calls. We convert no arguments: a thunk notes the call and goes on to the MPI's own binding, and a gate in
//! that binding's imports lets the noted function into the chain.

mod report;

use crate::abi::Mpi;
use crate::arch::{self, Arguments, FortranNote, Returned, Upcalls};
use crate::chain::Chain;
use crate::names::FortranName;
use qmpi_model::Kind;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// Whether a routine's calls are sure to come to a gate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    AlwaysReached,
    /// The binding may do the work without calling C, so the call's return is watched.
    MayBeMissed,
}

pub struct FortranRoutines {
    /// The MPI's own routine behind each Fortran name that has a thunk.
    by_name: [AtomicUsize; FortranName::COUNT],
    /// The program's default `INTEGER` has 8 bytes, and the routines are converters in front of the binding.
    pub has_long_integers: AtomicBool,
}

impl FortranRoutines {
    pub const fn new() -> FortranRoutines {
        FortranRoutines {
            by_name: [const { AtomicUsize::new(0) }; FortranName::COUNT],
            has_long_integers: AtomicBool::new(false),
        }
    }

    /// Returns the address of a thunk that notes a call to this name, and goes on to `routine`.
    pub fn thunk<U: Upcalls>(&self, name: FortranName, routine: usize, gate: Gate) -> usize {
        self.by_name[name.index()].store(routine, Relaxed);
        match gate {
            Gate::AlwaysReached => arch::fortran_thunk(FortranNote::new(name), routine),
            Gate::MayBeMissed => arch::fortran_thunk(FortranNote::new(name).watched(), arch::fortran_watcher::<U>()),
        }
    }

    /// Calls the noted routine, and reports the call to the tools afterwards if it never came to a gate.
    ///
    /// # Safety
    /// A thunk has just noted the call, and the arguments are those that the program gave.
    pub unsafe fn watch(&self, mpi: &Mpi, chain: &Chain, arguments: &Arguments) -> Returned {
        let thread = arch::thread_block();
        let (name, caller) = (thread.fortran_note.get().name(), thread.fortran_caller.get());
        // A callback inside the call may bring us here again.
        let outer_notes = thread.taken_notes.replace(FortranNote::NONE);
        let routine = self.by_name[name.index()].load(Relaxed);
        // SAFETY: the routine gets the words that the program gave it, and ignores any more.
        let returned = unsafe { arch::invoke_for_value(routine, arguments.as_ptr(), arguments.len()) };
        thread.fortran_note.set(FortranNote::NONE);
        if !thread.taken_notes.replace(outer_notes).is_watched() {
            let integer = if self.has_long_integers.load(Relaxed) { Kind::Long } else { Kind::Int };
            // SAFETY: these are the routine's arguments, which MPI has just used.
            unsafe { report::report(mpi, chain, name, caller, integer, arguments, returned) };
        }
        returned
    }
}

/// A Fortran string without its padding. Some compilers pass the length as 32 bits, so the upper half is ignored.
///
/// # Safety
/// `text` is null, or that many bytes lie there.
pub unsafe fn string(text: u64, length: u64) -> CString {
    if text == 0 {
        return CString::default();
    }
    // SAFETY: the address is not null, and that many bytes lie there.
    let bytes = unsafe { std::slice::from_raw_parts(text as *const u8, length as u32 as usize) };
    let before_nul = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    CString::new(before_nul.trim_ascii()).unwrap_or_default()
}
