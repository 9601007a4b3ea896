//! The sizes of derived datatypes, kept so that a tool can still ask for them after another thread has freed one.
//!
//! An entry stays when its datatype is freed. It is replaced when the handle is made or committed again, and one of
//! the two must happen before the handle can be used to move data.

use super::objects::output_handles;
use super::{Interest, Services};
use crate::abi::Mpi;
use crate::chain::{Next, Step, ValidCall, service_step};
use crate::support::Table;
use qmpi_model::{Function, Handle, Kind, Role};
use std::ffi::c_int;

pub struct Datatypes {
    sizes: Table<Handle, i64>,
}

impl Datatypes {
    pub const fn new() -> Datatypes {
        Datatypes { sizes: Table::new() }
    }

    /// The size of the datatype that has this handle, or that had it last.
    pub fn last_size(&self, datatype: Handle) -> Option<i64> {
        self.sizes.get(&datatype).map(|size| *size)
    }

    /// # Safety
    /// MPI has just handed the datatype out or committed it.
    unsafe fn learn(&self, mpi: &Mpi, datatype: Handle) {
        // SAFETY: the program has had no chance to free it.
        if let Some(live) = unsafe { mpi.live(Kind::Type, datatype) } {
            self.sizes.insert(datatype, mpi.type_size(live));
        }
    }
}

impl Services {
    fn make_datatype(&self, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        if let Some(mpi) = self.running_mpi().filter(|_| error == 0) {
            for (_, datatype) in output_handles(mpi, call).filter(|(kind, _)| *kind == Kind::Type) {
                // SAFETY: the call has just handed it out.
                unsafe { self.datatypes.learn(mpi, datatype) };
            }
        }
        error
    }

    fn commit_datatype(&self, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        if let Some(mpi) = self.running_mpi().filter(|_| error == 0)
            && let Some(variable) = call.variable(mpi, Role::Committed)
        {
            // SAFETY: the call has just committed it.
            unsafe { self.datatypes.learn(mpi, variable.get()) };
        }
        error
    }

    /// Whether the function leaves a datatype ready for use. The program's calls to it must be seen even under their
    /// `PMPI_` names, or a new datatype could be taken for the freed one that had its handle.
    pub fn readies_datatype(function: Function) -> bool {
        matches!(function, Function::TYPE_COMMIT | Function::TYPE_DUP)
    }

    pub(super) fn datatype_step(&'static self, function: Function, interest: &Interest) -> Option<Step> {
        // The tools interface lends only predefined datatypes, and works while MPI is down.
        if !interest.has_tools || function.stem().starts_with("T_") {
            None
        } else if function.has(Role::Committed) {
            Some(service_step!(self => Services, Services::commit_datatype))
        } else {
            function.has(Role::NewDatatype).then(|| service_step!(self => Services, Services::make_datatype))
        }
    }
}
