//! Questions about MPI and its functions that concern no one call.

use super::{answer, code_of, pointer_to};
use crate::abi::{LiveHandle, Mpi, StatusArray};
use crate::names::{self, Form};
use crate::runtime::PROCESS;
use qmpi_model::{Function, Handle, Kind};
use qmpi_sdk::raw::{self, CommInfo, Status};
use std::ffi::{c_char, c_int, c_uint};

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_function_name(number: c_int) -> *const c_char {
    pointer_to(Function::numbered(number).map(|function| names::c_names(function).function.as_c_str()))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_arg_name(number: c_int, index: c_int) -> *const c_char {
    let name = Function::numbered(number).and_then(|function| names::c_names(function).parameters.get(index as usize));
    pointer_to(name.map(|name| name.as_c_str()))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_function_traits(number: c_int) -> c_uint {
    Function::numbered(number).map_or(0, |function| function.traits().bits())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_mpi_has(number: c_int, large: c_int) -> c_int {
    let found = PROCESS.services.mpi().zip(Function::numbered(number));
    found.is_some_and(|(mpi, function)| mpi.functions.next(Form::new(function, large != 0)).is_some()).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_mpi_library() -> *const c_char {
    pointer_to(PROCESS.services.mpi().map(|mpi| mpi.version.as_c_str()))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_constant(name: *const c_char, value: Option<&mut i64>) -> c_int {
    code_of(|| {
        let mpi = PROCESS.services.mpi().ok_or(raw::ERR_NO_MPI)?;
        // SAFETY: the name is null or terminated.
        let name = unsafe { raw::text(name) }.and_then(|name| name.to_str().ok()).ok_or(raw::ERR_ARG)?;
        *value.ok_or(raw::ERR_ARG)? = mpi.constants.value_of(name).ok_or(raw::ERR_ARG)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_error_name(error: c_int) -> *const c_char {
    pointer_to(PROCESS.services.mpi().and_then(|mpi| mpi.constants.name_of(Kind::Error, mpi.error_class(error).into())))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_world_rank() -> c_int {
    PROCESS.services.life.world_rank()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_world_size() -> c_int {
    PROCESS.services.life.world_size()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_status_read(statuses: u64, element: i64, status: &mut Status) -> c_int {
    code_of(|| {
        let mpi = PROCESS.services.mpi().ok_or(raw::ERR_NO_MPI)?;
        let index = usize::try_from(element).map_err(|_| raw::ERR_ARG)?;
        // SAFETY: the array is null, is ignored, or has that element.
        *status = unsafe { StatusArray::new(mpi, statuses, index + 1) }.get(index).ok_or(raw::ERR_ARG)?.decode(mpi);
        Ok(())
    })
}

/// MPI and the handle, while MPI is up and unless the handle is null or plainly garbage.
///
/// # Safety
/// The handle has not been freed.
unsafe fn live(kind: Kind, handle: Handle) -> Option<(&'static Mpi, LiveHandle)> {
    let mpi = PROCESS.services.running_mpi()?;
    // SAFETY: the tool keeps the object alive while it asks about it.
    Some((mpi, unsafe { mpi.live(kind, handle) }?))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_type_size(datatype: Handle) -> i64 {
    let services = &PROCESS.services;
    // SAFETY: the tool keeps the datatype alive while it asks about it.
    services.running_mpi().map_or(0, |mpi| unsafe { services.type_size(mpi, datatype) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_comm_read(comm: Handle, info: &mut CommInfo) -> c_int {
    if PROCESS.services.running_mpi().is_none() {
        return raw::ERR_NO_MPI;
    }
    // SAFETY: the communicator has not been freed.
    let found = unsafe { live(Kind::Comm, comm) }.and_then(|(mpi, comm)| PROCESS.services.comm_info(mpi, comm));
    if answer(info, found) { raw::SUCCESS } else { raw::ERR_HANDLE }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_comm_world_rank(comm: Handle, rank: c_int) -> c_int {
    // SAFETY: the communicator has not been freed.
    let peer = unsafe { live(Kind::Comm, comm) }.and_then(|(mpi, comm)| PROCESS.services.peer(mpi, comm, rank));
    peer.map_or(raw::RANK_NONE, |peer| peer.world_rank)
}
