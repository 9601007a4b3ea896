//! Every exported function, each a thin conversion between C and the layers above. `qmpi.h` documents them, and each
//! `unsafe` one has the contract that it gives there.

mod application;
mod calls;
mod draft;
mod fortran;
mod handles;
mod loader;
mod mpi;
mod paths;
mod switching;
mod tool;

use qmpi_sdk::raw;
use std::ffi::{CStr, c_char, c_int};

/// The code for an outcome whose error is one of `raw::ERR_*`.
#[inline]
fn code_of(work: impl FnOnce() -> Result<(), c_int>) -> c_int {
    work().err().unwrap_or(raw::SUCCESS)
}

/// Writes an answer if there is one, and returns whether there is.
#[inline]
fn answer<T>(output: &mut T, value: Option<T>) -> bool {
    let Some(value) = value else { return false };
    *output = value;
    true
}

fn pointer_to(text: Option<&'static CStr>) -> *const c_char {
    text.map_or(std::ptr::null(), CStr::as_ptr)
}
