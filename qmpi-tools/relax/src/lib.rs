//! Lets a program free a null handle of any kind, or a predefined object other than a communicator.

use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Call, Function, Kind, Next, Result, Role, Setup, Tool, Traits};
use std::ffi::CStr;

struct Relax;

fn null_name(kind: Kind) -> &'static CStr {
    match kind {
        Kind::Comm => c"MPI_COMM_NULL",
        Kind::Type => c"MPI_DATATYPE_NULL",
        Kind::Group => c"MPI_GROUP_NULL",
        Kind::Op => c"MPI_OP_NULL",
        Kind::Info => c"MPI_INFO_NULL",
        Kind::Win => c"MPI_WIN_NULL",
        Kind::File => c"MPI_FILE_NULL",
        Kind::Errhandler => c"MPI_ERRHANDLER_NULL",
        Kind::Session => c"MPI_SESSION_NULL",
        _ => c"MPI_REQUEST_NULL",
    }
}

/// Does the free if its handle is null or predefined, and returns `None` if it is MPI's to do.
///
/// # Safety
/// The call is a free that has not run yet.
unsafe fn free_without_mpi(call: &mut Call) -> Option<()> {
    let function = Some(call.function()).filter(|_| !call.reported())?;
    let (position, kind) = (function.position(Role::Freed)?, function.parameter(Role::Freed)?.kind);
    let (handle, null) = (call.handles(kind).next()?, mpi::constant(null_name(kind))?);
    if handle.0 == null as u64 {
        return Some(());
    }
    // SAFETY: the program is giving MPI this handle to free, and expects the null handle in its place.
    unsafe {
        if kind == Kind::Comm || mpi::origin(kind, handle) != Origin::Predefined {
            return None;
        }
        call.write(position, null).ok()
    }
}

impl Tool for Relax {
    type Carry = ();
    const HAS_FINISH: bool = false;

    fn new(setup: &Setup) -> Result<Relax> {
        setup.instance().refuse_outside_commands();
        Ok(Relax)
    }

    fn wants(&self, function: Function) -> bool {
        function.is(Traits::FREES)
    }

    fn before(&self, _: &Call) {}

    unsafe fn forward(&self, call: &mut Call, next: Next) -> i32 {
        // SAFETY: the program expects the null handle in its variable, and otherwise the call goes on unchanged.
        unsafe { if free_without_mpi(call).is_some() { 0 } else { next.pass(call) } }
    }
}

qmpi_sdk::define_tool!(Relax, name = "relax", help = "lets a program free null handles and predefined objects");
