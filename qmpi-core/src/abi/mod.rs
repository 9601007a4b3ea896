//! Recognising an MPI, and its facts. They live here alone, so that no tool freezes a copy.

mod constants;
mod functions;
mod identify;
mod memory;
mod queries;
mod shared_requests;
mod status;
mod type_sizes;

pub use functions::Functions;
pub use identify::Library;
pub use memory::{HandleVariable, ProgramArray};
pub use queries::{Group, LiveHandle};
pub use status::{RawStatus, StatusArray};

use crate::arch::HandleWidth;
use constants::Constants;
use qmpi_model::{Handle, Kind};
use qmpi_select::Abi as Family;
use shared_requests::SharedRequests;
use std::borrow::Cow;
use std::ffi::{CString, c_int};
use std::sync::atomic::{AtomicBool, Ordering::*};
use type_sizes::TypeSizes;

/// No object lies below this address. The standard ABI's predefined handles are numbers below it.
const LOWEST_OBJECT_ADDRESS: u64 = 0x1000;

/// The real MPI: its functions, and the facts of its ABI.
pub struct Mpi {
    pub functions: Functions,
    pub family: Family,
    /// The first line of `MPI_Get_library_version`.
    pub version: CString,
    pub constants: Constants,
    pub comm_world: Handle,
    pub comm_self: Handle,
    pub no_op: Handle,
    pub any_source: c_int,
    pub any_tag: c_int,
    pub proc_null: c_int,
    pub root: c_int,
    pub in_place: u64,
    pub status_ignore: u64,
    /// By the kind's value.
    null_handles: [Handle; Kind::HANDLES.len() + 1],
    type_sizes: TypeSizes,
    shared_requests: SharedRequests,
    is_running: AtomicBool,
}

/// MPICH's handles: bits 30 and 31 say where the object is kept, and bits 26 to 29 what kind it is.
mod mpich_handle {
    pub const KIND_SHIFT: u32 = 26;
    pub const KIND_MASK: u64 = 0xf << KIND_SHIFT;
    /// They are 0 only in an invalid handle.
    pub const STORAGE_MASK: u64 = 0b11 << 30;
    pub const BUILT_IN_REQUEST: u64 = 0b01_1011;
    /// The top byte of a built-in datatype, whose second byte is its size.
    pub const BUILT_IN_DATATYPE: u64 = 0x4c;
}

impl Mpi {
    /// Whether MPI answers questions: from its start until it has gone down.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.is_running.load(Acquire)
    }

    pub fn set_running(&self, is_running: bool) {
        self.is_running.store(is_running, Release);
    }

    pub fn name(&self) -> Cow<'_, str> {
        self.version.to_string_lossy()
    }

    /// The error class of this name.
    pub fn error(&self, name: &str) -> c_int {
        self.constants.value_of(name).map_or(1, |class| class as c_int)
    }

    #[inline]
    pub fn null(&self, kind: Kind) -> Handle {
        self.null_handles[kind as usize]
    }

    #[inline]
    pub fn handle_width(&self, kind: Kind) -> HandleWidth {
        if self.family == Family::Mpich && kind != Kind::File { HandleWidth::Int } else { HandleWidth::Pointer }
    }

    /// Whether a handle is neither null nor plainly garbage. A freed one may pass.
    #[inline]
    pub fn looks_valid(&self, kind: Kind, Handle(word): Handle) -> bool {
        let Handle(null) = self.null(kind);
        if word == null {
            return false;
        }
        if self.handle_width(kind) == HandleWidth::Int {
            return word & mpich_handle::STORAGE_MASK != 0 && (word ^ null) & mpich_handle::KIND_MASK == 0;
        }
        if self.family == Family::Standard && word < LOWEST_OBJECT_ADDRESS {
            // Each kind's predefined handles follow its null.
            let reserved = if kind == Kind::Type { 0x100 } else { 0x20 };
            return (null..null + reserved).contains(&word);
        }
        word >= LOWEST_OBJECT_ADDRESS
    }

    /// Whether a datatype is one of MPI's own, whether or not the standard names it.
    pub fn is_predefined_datatype(&self, datatype: Handle) -> bool {
        let is_open_mpis = || {
            let is_of_other_kind = Kind::HANDLES.iter().any(|&kind| self.constants.is_predefined(kind, datatype));
            let symbol = qmpi_loader::symbol_at(datatype.0 as usize);
            !is_of_other_kind && symbol.is_some_and(|name| name.to_bytes().starts_with(b"ompi_mpi_"))
        };
        self.constants.is_predefined(Kind::Type, datatype) || (self.family == Family::OpenMpi && is_open_mpis())
    }

    /// The size that the handle of one of MPICH's or of the standard ABI's own datatypes spells out.
    pub fn size_in_handle(&self, Handle(word): Handle) -> Option<i64> {
        match self.family {
            Family::Mpich if word >> 24 == mpich_handle::BUILT_IN_DATATYPE => Some((word >> 8 & 0xff) as i64),
            // Its datatypes of a fixed size have the logarithm of that in bits 3 to 5.
            Family::Standard if word >> 6 == 0b1001 || word >> 6 == 0b1011 => Some(1 << (word >> 3 & 7)),
            _ => None,
        }
    }
}

#[cfg(test)]
impl Mpi {
    /// An MPI of the MPICH ABI that has only these functions.
    pub fn with_functions(functions: &[(&str, usize)]) -> &'static Mpi {
        let symbols = [functions, &[("MPIR_Dup_fn", 1)]].concat();
        let find = |name: &str| symbols.iter().find(|(known, _)| *known == name).map(|(_, address)| *address);
        Box::leak(Box::new(Mpi::identify(&Library { find: &find, find_object: &find }).unwrap()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_mpich_handle_is_valid_only_for_its_own_kind() {
        let mpi = Mpi::with_functions(&[]);
        assert!(mpi.looks_valid(Kind::Comm, mpi.comm_world));
        for wrong in [mpi.null(Kind::Comm), mpi.no_op, Handle(0), Handle(0x0400_0001)] {
            assert!(!mpi.looks_valid(Kind::Comm, wrong), "{wrong:x?}");
        }
    }
}
