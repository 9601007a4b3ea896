//! Lets a program free a null handle of any kind, or a predefined object other than a communicator.

use qmpi_sdk::mpi::{self, Origin};
use qmpi_sdk::{Call, Function, Kind, Next, Result, Setup, Tool, Traits};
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

impl Tool for Relax {
    type Carry = ();

    fn new(_: &Setup) -> Result<Relax> {
        Ok(Relax)
    }

    fn wants(&self, function: Function) -> bool {
        function.is(Traits::FREES)
    }

    fn before(&self, _: &Call) {}

    unsafe fn forward(&self, call: &mut Call, next: Next) -> i32 {
        let kind = call.function().parameters()[0].kind;
        let found = call.handles(kind).next().zip(mpi::constant(null_name(kind))).filter(|_| !call.reported());
        // SAFETY: the program is giving MPI this handle to free, and expects the null handle in its place.
        unsafe {
            match found {
                Some((handle, null)) if handle.0 == null as u64 => 0,
                Some((handle, null)) if kind != Kind::Comm && mpi::origin(kind, handle) == Origin::Predefined => {
                    call.write(0, null).map_or_else(|_| next.pass(call), |()| 0)
                }
                _ => next.pass(call),
            }
        }
    }
}

qmpi_sdk::define_tool!(Relax, name = "relax", help = "lets a program free null handles and predefined objects");
