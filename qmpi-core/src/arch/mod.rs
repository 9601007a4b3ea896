//! All of the assembly, and the tables and thread-local state that it reads.
//!
//! Each processor has a folder with the same items. Every MPI argument is an integer or a pointer, so the first few come
//! in registers and the rest in words on the stack. Code that makes a frame describes it, so that exceptions and
//! unwinders pass through.

mod dispatch;
mod packing;
mod thread;
mod words;

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "aarch64")]
use aarch64 as processor;
#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
use x86_64 as processor;

pub use dispatch::{DISPATCH, HandleWidth, Heads, page_of};
pub use packing::{Caller, extend, inherit_header, is_plain_call};
pub use processor::{DWARF_BASE_REGISTERS, DWARF_STACK_POINTER, DWARF_VENDOR};
pub use processor::{UNWIND_INSTRUCTION_POINTER, UNWINDERS, WORD_CLASSES, invoke, invoke_for_value, invoke_variadic};
pub use processor::{arrive, begin_cache_line, draft_thunk, entry, fortran_watcher, hooked_dlsym};
pub(crate) use processor::{
    export_indirect_function, export_stub, export_with_frame_record, export_with_return_address, thread_local_address,
};
pub(crate) use thread::fast_thread_local;
pub use thread::{FortranNote, Progress, RunningWrapper, thread_block};
pub use words::{Arguments, Returned};

use crate::names::Form;
use qmpi_model::Function;
use qmpi_sdk::raw;
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::Ordering::{Relaxed, Release};

/// Code that is jumped to, and not called from Rust.
pub type Code = unsafe extern "C-unwind" fn();

/// One form's entries, in the order of [`Caller`].
#[derive(Clone, Copy)]
pub struct Entries(pub [Code; 3]);

impl Entries {
    /// Where a caller enters.
    pub fn address(self, function: Function, caller: Caller) -> usize {
        self.0[caller as usize] as usize + processor::entry_offset(function)
    }
}

/// Makes the thunk of the note's name leave this note and jump to `target`, and returns the thunk's address.
pub fn fortran_thunk(note: FortranNote, target: usize) -> usize {
    let index = note.name().index();
    DISPATCH.fortran_thunks[index].note.store(note.0, Relaxed);
    DISPATCH.fortran_thunks[index].target.store(target, Release);
    processor::fortran_thunks as Code as usize + processor::FORTRAN_THUNK_BYTES * index
}

/// What the assembly calls when it cannot finish by itself. The layer that owns the process's state implements it.
pub trait Upcalls {
    /// Returns where a call goes on that came through the stub of this symbol, from a page that is not known.
    extern "C-unwind" fn arrival(symbol_index: usize, return_address: usize) -> usize;

    /// Takes a call that a tool has made through an entry.
    ///
    /// # Safety
    /// The call has just been packed from the tool's arguments.
    unsafe extern "C-unwind" fn call_from_tool(call: *mut raw::Call) -> c_int;

    /// Takes a Fortran call that is noted in the thread block, and whose return is to be watched.
    ///
    /// # Safety
    /// The arguments are those that the program gave the noted routine.
    unsafe fn watch_fortran_call(arguments: &Arguments) -> Returned;

    /// Takes a call that a tool for MPICH's draft passes on.
    ///
    /// # Safety
    /// The arguments are a context, a tool id, and those of this form.
    unsafe fn continue_draft_call(form: Form, arguments: &Arguments) -> Returned;

    /// Returns what a PMPI tool's or the application's `dlsym` finds, or 0 to leave the answer to the loader.
    ///
    /// # Safety
    /// The scope and the name are valid for `dlsym`.
    unsafe extern "C" fn answer_dlsym(scope: *mut c_void, name: *const c_char, is_tools: bool) -> usize;
}

/// The names under which one variant of libunwind exports the two functions that we need.
pub struct UnwinderNames {
    pub step: &'static str,
    pub get_register: &'static str,
}

/// What a function that is exported with `export_with_frame_record!` puts on the stack, just below its caller's frame.
#[repr(C)]
pub struct FrameRecord {
    /// The registers from which compilers address a frame whose size varies, as in [`DWARF_BASE_REGISTERS`].
    pub bases: [usize; 2],
    padding: usize,
    pub return_address: usize,
}

/// How many low bits of a word can be set in the address of a program's code.
pub const ADDRESS_BITS: u32 = 48;
