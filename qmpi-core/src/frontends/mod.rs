//! What brings a call into the chain: the C entries, Fortran, PMPI tools, and tools for MPICH's draft.
//!
//! Nothing here knows what is loaded in the process. The runtime finds the addresses, and hands them over.

pub mod draft;
mod entries;
pub mod fortran;
pub mod pmpi;

pub use entries::entry_address;

use crate::chain::{Chain, Flags, ValidCall};
use crate::services::{CallOrigin, in_nested_scope};
use crate::support::fatal;
use std::ffi::c_int;

fn without_mpi(call: &ValidCall) -> ! {
    fatal(format_args!("a tool called {} with no MPI loaded", call.function.name()))
}

/// Sends a call that a tool has made down the chain, starting after that tool.
pub fn submit(chain: &Chain, position: usize, call: &mut ValidCall) -> c_int {
    in_nested_scope(call, CallOrigin::Submitted, |call| {
        chain.call_after_tool(position, call).unwrap_or_else(|| without_mpi(call))
    })
}

/// Sends a tool's own call to MPI. No tool sees it, but the services do.
pub fn call_mpi(chain: &Chain, call: &mut ValidCall) -> c_int {
    let flags = call.replace_flags(Flags::OWN);
    let error = in_nested_scope(call, CallOrigin::Unrelated, |call| {
        chain.call_past_tools(call).unwrap_or_else(|| without_mpi(call))
    });
    call.replace_flags(flags);
    error
}
