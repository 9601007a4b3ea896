//! All of the assembly, for the System V x86-64 calling convention.
//!
//! Every MPI argument is an integer or a pointer: six come in registers and the rest on the stack. `r10`, `r11` and
//! `rax` are free on entry. Code that makes a frame describes it, so that exceptions and unwinders pass through.

mod dispatch;
mod entry;
mod invoke;
mod stubs;
mod thread;

pub use dispatch::{DISPATCH, HandleWidth, Heads, page_of};
pub use entry::{Caller, Entries, entry, extend, inherit_header, is_plain_call};
pub use invoke::{Arguments, Returned, WORD_CLASSES, invoke, invoke_variadic};
pub use stubs::{arrive, begin_cache_line, draft_thunk, fortran_thunk, fortran_watcher, hooked_dlsym};
pub(crate) use stubs::{export_indirect_function, export_stub, export_with_return_address};
pub(crate) use thread::fast_thread_local;
pub use thread::{FortranNote, Progress, RunningWrapper, thread_block};

use crate::names::Form;
use qmpi_sdk::raw;
use std::ffi::{c_char, c_int, c_void};

/// Code that is jumped to, and not called from Rust.
pub type Code = unsafe extern "C-unwind" fn();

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

/// libunwind's local variant, and its generic one.
pub const UNWINDERS: [UnwinderNames; 2] = [
    UnwinderNames { step: "_ULx86_64_step", get_register: "_ULx86_64_get_reg" },
    UnwinderNames { step: "_Ux86_64_step", get_register: "_Ux86_64_get_reg" },
];

/// libunwind's number for the instruction pointer.
pub const UNWIND_INSTRUCTION_POINTER: c_int = 16;

/// How many low bits of a word can be set in the address of a program's code.
pub const ADDRESS_BITS: u32 = 48;
