//! The functions of MPICH's QMPI draft. They return MPI's error classes.

use crate::arch;
use crate::frontends::draft::{Context, InitFn, Registration};
use crate::runtime::{PROCESS, Process};
use qmpi_sdk::raw;
use std::ffi::{c_char, c_int};
use std::sync::atomic::Ordering::{Acquire, Release};

fn bad_argument() -> c_int {
    PROCESS.services.mpi().map_or(1, |mpi| mpi.error("MPI_ERR_ARG"))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Register_tool_name(name: *const c_char, init: Option<InitFn>) -> c_int {
    // SAFETY: the name is null or terminated.
    let Some((name, init)) = (unsafe { raw::text(name) }).zip(init) else { return bad_argument() };
    PROCESS.drafts.register(Registration { name: name.to_string_lossy().into(), init });
    0
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Register_tool_storage(id: c_int, storage: usize) -> c_int {
    let Some(tool) = PROCESS.drafts.get(id) else { return bad_argument() };
    tool.storage.store(storage, Release);
    0
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Get_tool_storage(_context: u64, id: c_int, storage: &mut usize) -> c_int {
    let Some(tool) = PROCESS.drafts.get(id) else { return bad_argument() };
    *storage = tool.storage.load(Acquire);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Register_function(id: c_int, number: c_int, callback: usize) -> c_int {
    let Some(tool) = PROCESS.drafts.get(id) else { return bad_argument() };
    // An extension of MPICH's is not intercepted, so its callback is never due.
    if let Some(form) = tool.form_numbered(PROCESS.services.mpi(), number) {
        // SAFETY: the tool gives the callback for the function of this number.
        unsafe { tool.intercept(form, callback) };
        if tool.instance.is_active() {
            PROCESS.update_chains();
        }
    }
    0
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Get_function(id: c_int, number: c_int, function: &mut usize, next_id: &mut c_int) -> c_int {
    let form = PROCESS.drafts.get(id).and_then(|tool| tool.form_numbered(PROCESS.services.mpi(), number));
    let Some(form) = form else { return bad_argument() };
    *function = arch::draft_thunk::<Process>(form);
    *next_id = id;
    0
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Get_calling_address(context: u64, address: &mut usize) -> c_int {
    *address = Context::from_word(context).caller;
    0
}
