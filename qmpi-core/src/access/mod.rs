//! The accessors: what a call's arguments mean, so that no tool has to relearn MPI's special cases.
//!
//! None of them may make MPI raise an error, because the program's handler would then run for our call.

pub mod arguments;
pub mod comms;
mod format;
pub mod plan;
pub mod received;
pub mod transfer;

use qmpi_sdk::Function;
use std::ffi::{CString, c_char, c_int, c_uint};
use std::sync::OnceLock;

pub fn function(number: c_int) -> Option<Function> {
    u16::try_from(number).ok().filter(|&number| usize::from(number) < Function::COUNT).map(Function)
}

/// The function's name and then its parameters', as C strings.
fn name(number: c_int, index: usize) -> *const c_char {
    static NAMES: [OnceLock<Vec<CString>>; Function::COUNT] = [const { OnceLock::new() }; _];
    let names = function(number).map(|function| {
        let names = [function.name()].into_iter().chain(function.parameters().iter().map(|p| p.name));
        NAMES[usize::from(function.0)].get_or_init(|| names.filter_map(|name| CString::new(name).ok()).collect())
    });
    names.and_then(|names| names.get(index)).map_or(std::ptr::null(), |name| name.as_ptr())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_function_name(number: c_int) -> *const c_char {
    name(number, 0)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_arg_name(number: c_int, index: c_int) -> *const c_char {
    usize::try_from(index).map_or(std::ptr::null(), |index| name(number, index + 1))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_function_traits(number: c_int) -> c_uint {
    function(number).map_or(0, |function| function.traits().0)
}
