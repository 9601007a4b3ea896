//! The names that are exported for the loader's sake: MPI's own, and three through which we join in its work.

use crate::arch::{export_indirect_function, export_stub, export_with_return_address};
use crate::names::{Form, FortranIndex, FortranName, Symbol};
use crate::runtime::{PROCESS, Process};
use crate::support::keeping_errno;
use qmpi_model::Function;
use std::ffi::c_char;

macro_rules! exports {
    ($($function:ident $plain:ident [$($large:ident)?] [$($classic:ident)*] [$($modern:ident)*])*) => {$(
        export_stub!($plain, Symbol::C(Form::new(Function::$function, false)), Process);
        $(export_stub!($large, Symbol::C(Form::new(Function::$function, true)), Process);)?
        $(export_stub!($classic, Symbol::Fortran(FortranName::at(FortranIndex::$classic as usize)), Process);)*
        $(export_stub!($modern, Symbol::Fortran(FortranName::at(FortranIndex::$modern as usize)), Process);)*
    )*};
}

include!("../generated/exports.rs");

export_indirect_function! {
    /// Looking this name up is how we borrow the loader's lock.
    qmpi_hold_loader_, qmpi_loader::run_pending_work
}

extern "C" fn before_constructors(return_address: usize) {
    // The start-up code of the unit tests' own program would come here too.
    if !cfg!(test) {
        keeping_errno(|| PROCESS.before_constructors(return_address));
    }
}

export_with_return_address! {
    /// The start-up code that compilers put into an object calls this, if it exists, after the object is relocated and
    /// before its constructors run.
    __gmon_start__, before_constructors
}

/// AddressSanitizer refuses to start behind a preloaded library, lest that define `malloc`. We define nothing of libc's.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
