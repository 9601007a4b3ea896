//! Gathers the evidence of an MPI library's ABI, and then that ABI's facts.

use super::constants::Constants;
use super::shared_requests::SharedRequests;
use super::type_sizes::TypeSizes;
use super::{Functions, Mpi};
use qmpi_model::{Address, Handle, Kind, args};
use qmpi_select::recognise::{Evidence, UnknownMpi};
use std::ffi::{CString, c_int};

/// What recognising an MPI needs to know about its loaded library.
pub struct Library<'a> {
    /// The address of a symbol that the library defines, or the library that holds Open MPI 6's handles.
    pub find: &'a dyn Fn(&str) -> Option<usize>,
    /// The address that the process uses for one of the library's variables. A program may hold its own copy of one,
    /// and then the library uses that copy too.
    pub find_object: &'a dyn Fn(&str) -> Option<usize>,
}

fn version_of(functions: &Functions) -> CString {
    let mut text = vec![0u8; qmpi_select::MAX_LIBRARY_VERSION + 1];
    let version = Address::of_output(&mut text[..]);
    // SAFETY: no MPI's text is longer than the buffer, and the call is allowed before MPI starts.
    unsafe { functions.get::<c_int, _>(|resultlen| args::GetLibraryVersion { version, resultlen }) };
    CString::new(qmpi_select::version_line(&text)).unwrap_or_default()
}

fn abi_major_of(functions: &Functions) -> Option<c_int> {
    let mut minor: c_int = 0;
    let abi_minor = Address::of_output(&mut minor);
    // SAFETY: both outputs are ints of ours, and the call is allowed at any time.
    unsafe { functions.get(|abi_major| args::AbiGetVersion { abi_major, abi_minor }) }
}

impl Mpi {
    pub fn identify(library: &Library) -> Result<Mpi, UnknownMpi> {
        let functions = Functions::find(library.find);
        let (version, defines) = (version_of(&functions), &|name: &str| (library.find)(name).is_some());
        let family =
            Evidence { defines, version: &version.to_string_lossy(), abi_major: abi_major_of(&functions) }.abi()?;
        let constants = Constants::of(family, library.find_object);
        let value = |name: &str| constants.value_of(name).unwrap_or(0);
        let mut null_handles = [Handle(0); Kind::HANDLES.len() + 1];
        for kind in Kind::HANDLES {
            null_handles[kind as usize] = constants.null_handle(kind).unwrap_or_default();
        }
        Ok(Mpi {
            family,
            comm_world: Handle(value("MPI_COMM_WORLD") as u64),
            comm_self: Handle(value("MPI_COMM_SELF") as u64),
            no_op: Handle(value("MPI_NO_OP") as u64),
            any_source: value("MPI_ANY_SOURCE") as c_int,
            any_tag: value("MPI_ANY_TAG") as c_int,
            proc_null: value("MPI_PROC_NULL") as c_int,
            root: value("MPI_ROOT") as c_int,
            in_place: value("MPI_IN_PLACE") as u64,
            status_ignore: value("MPI_STATUS_IGNORE") as u64,
            null_handles,
            type_sizes: TypeSizes::of(constants.handles(Kind::Type)),
            shared_requests: SharedRequests::new(),
            is_running: false.into(),
            functions,
            version,
            constants,
        })
    }
}
