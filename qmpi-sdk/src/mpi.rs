//! For tools: the process's MPI, whichever it is.

use crate::table::Args;
use crate::{Call, Function, Handle, Kind, Transfer, raw};
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::{os::unix::ffi::OsStrExt, path::Path};

fn lasting(text: *const c_char) -> Option<&'static CStr> {
    // SAFETY: only called with the core's answers, which are null or never freed.
    unsafe { raw::text(text) }
}

/// This process's rank in `mpi://WORLD`, once MPI has come up.
pub fn world_rank() -> Option<u32> {
    raw::qmpi_world_rank().try_into().ok()
}

/// The number of ranks in `mpi://WORLD`, once MPI has come up.
pub fn world_size() -> Option<u32> {
    raw::qmpi_world_size().try_into().ok()
}

pub(crate) fn lasting_path(text: *const c_char) -> Option<&'static Path> {
    lasting(text).map(|path| Path::new(OsStr::from_bytes(path.to_bytes())))
}

/// This process's own folder in the run, once MPI has come up. Asking makes it. See [`Want::Output`](crate::Want::Output).
pub fn output_directory() -> Option<&'static Path> {
    lasting_path(raw::qmpi_output_directory())
}

/// For a process that is about to end before MPI is up: makes the run's folder now, and gives the rank and the size that the
/// launcher has told. There are none once the program has begun to start MPI.
pub fn output_before_init() -> Option<(u32, u32)> {
    let (mut rank, mut size) = (0, 0);
    // SAFETY: both outputs are ours.
    (unsafe { raw::qmpi_output_before_init(&mut rank, &mut size) } == raw::SUCCESS)
        .then_some((rank as u32, size as u32))
}

/// The first line of `MPI_Get_library_version`.
pub fn library() -> Option<&'static str> {
    lasting(raw::qmpi_mpi_library())?.to_str().ok()
}

/// A constant, sentinel, predefined handle or error class, by its name in the standard.
pub fn constant(name: &CStr) -> Option<i64> {
    let mut value = 0;
    // SAFETY: the name is terminated, and `value` is ours.
    (unsafe { raw::qmpi_constant(name.as_ptr(), &mut value) } == 0).then_some(value)
}

/// The name of an error code's class, such as `MPI_ERR_COUNT`.
pub fn error_name(error: i32) -> Option<&'static str> {
    lasting(raw::qmpi_error_name(error))?.to_str().ok()
}

/// Whether the MPI itself has this form of the function.
pub fn has(function: Function, large: bool) -> bool {
    raw::qmpi_mpi_has(function.0.into(), large.into()) != 0
}

/// What a live request moves. See [`Want`](crate::Want).
pub fn request_transfer(request: Handle) -> Option<Transfer> {
    let mut transfer = Transfer::none(Function::WAIT);
    // SAFETY: `transfer` is ours, and the core only compares the handle.
    (unsafe { raw::qmpi_request_transfer(request, &mut transfer) } != 0).then_some(transfer)
}

/// Whether the program can make handles where no tool sees it, through `PMPI_` or `MPIX_` functions.
pub fn has_unseen_handles() -> bool {
    raw::qmpi_has_unseen_handles() != 0
}

/// Who made an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Null, or plainly invalid.
    Null,
    /// MPI's own, which the program must not free.
    Predefined,
    /// Made by a call, and to be freed.
    User,
}

/// Who made the object behind a handle.
///
/// # Safety
/// A datatype has not been freed.
pub unsafe fn origin(kind: Kind, handle: Handle) -> Origin {
    // SAFETY: the core asks MPI only about a datatype, and that is still live.
    match unsafe { raw::qmpi_handle_origin(kind as c_int, handle) } {
        raw::ORIGIN_PREDEFINED => Origin::Predefined,
        raw::ORIGIN_USER => Origin::User,
        _ => Origin::Null,
    }
}

/// Calls MPI directly: no tool sees it. The error is MPI's code.
///
/// # Safety
/// The arguments are valid for MPI.
pub unsafe fn call<A: Args>(args: A) -> Result<(), i32> {
    // SAFETY: MPI may be given these arguments, and the call lives until it returns.
    match unsafe { raw::qmpi_call_mpi(Call::new(args).raw_mut()) } {
        0 => Ok(()),
        error => Err(error),
    }
}
