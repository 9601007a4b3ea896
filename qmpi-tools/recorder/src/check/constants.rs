//! This MPI's values for the names that `check` compares arguments with.

use super::operations::PREDEFINED;
use qmpi_records::Writer;
use qmpi_sdk::{Address, Handle, Kind, args, mpi};
use std::ffi::CStr;

pub struct PredefinedOperation {
    handle: Handle,
    pub name: &'static str,
    /// That name's text in the records.
    pub text: u64,
}

pub struct Constants {
    pub world: Handle,
    pub proc_null: i64,
    pub any_source: i64,
    pub any_tag: i64,
    pub in_place: u64,
    pub status_ignore: u64,
    /// By the kind's value.
    nulls: [Option<Handle>; Kind::Request as usize + 1],
    operations: Vec<PredefinedOperation>,
    /// The text that stands for any other operation.
    pub user_operation: u64,
}

/// A name that this MPI lacks equals no argument.
pub fn value(name: &CStr) -> i64 {
    mpi::constant(name).unwrap_or(i64::MIN)
}

/// Whether the world is up. A session may outlive it.
pub fn has_world() -> bool {
    let [mut has_begun, mut has_ended] = [0i32; 2];
    // SAFETY: both calls are allowed at any time, and write our own ints.
    unsafe {
        let begun = mpi::call(args::Initialized { flag: Address::of_output(&mut has_begun) });
        let ended = mpi::call(args::Finalized { flag: Address::of_output(&mut has_ended) });
        begun.and(ended).is_ok() && has_begun != 0 && has_ended == 0
    }
}

impl Constants {
    pub fn new(writer: &Writer) -> Constants {
        let handle = |name| mpi::constant(name).map(|value| Handle(value as u64));
        let nulls = [
            c"",
            c"MPI_COMM_NULL",
            c"MPI_DATATYPE_NULL",
            c"MPI_GROUP_NULL",
            c"MPI_OP_NULL",
            c"MPI_INFO_NULL",
            c"MPI_WIN_NULL",
            c"MPI_FILE_NULL",
            c"MPI_ERRHANDLER_NULL",
            c"MPI_SESSION_NULL",
            c"MPI_MESSAGE_NULL",
            c"MPI_REQUEST_NULL",
        ];
        let operation = |name: &'static CStr| {
            Some(PredefinedOperation {
                handle: handle(name)?,
                name: name.to_str().ok()?,
                text: writer.text(name.to_bytes()),
            })
        };
        Constants {
            world: Handle(value(c"MPI_COMM_WORLD") as u64),
            proc_null: value(c"MPI_PROC_NULL"),
            any_source: value(c"MPI_ANY_SOURCE"),
            any_tag: value(c"MPI_ANY_TAG"),
            in_place: value(c"MPI_IN_PLACE") as u64,
            status_ignore: value(c"MPI_STATUS_IGNORE") as u64,
            nulls: nulls.map(handle),
            operations: PREDEFINED.into_iter().filter_map(operation).collect(),
            user_operation: writer.text("a user-defined operation"),
        }
    }

    pub fn is_null(&self, kind: Kind, handle: Handle) -> bool {
        handle == Handle(0) || self.nulls[kind as usize] == Some(handle)
    }

    pub fn operation(&self, handle: Handle) -> Option<&PredefinedOperation> {
        self.operations.iter().find(|operation| operation.handle == handle)
    }

    /// The greatest tag. Only the world says what it is.
    pub fn greatest_tag(&self) -> Option<i64> {
        let (mut found, mut flag) = (std::ptr::null::<i32>(), 0i32);
        let (attribute_val, comm_keyval) = (Address::of_output(&mut found), mpi::constant(c"MPI_TAG_UB")?);
        let ask =
            args::CommGetAttr { comm: self.world, comm_keyval, attribute_val, flag: Address::of_output(&mut flag) };
        // SAFETY: the world is there, the outputs are ours, and the attribute points to an int of MPI's.
        unsafe { (has_world() && mpi::call(ask).is_ok() && flag != 0).then(|| i64::from(*found)) }
    }
}
