//! Where several tools of a chain want paths, the first that asks finds a call's path, and the others get that.

use crate::arch::fast_thread_local;
use crate::chain::{Next, Step, ValidCall, service_step};
use std::cell::Cell;

/// The innermost call that has passed our link on this thread. All zeros are none.
#[derive(Clone, Copy)]
struct Current {
    caller: usize,
    function: u16,
    /// That which `path` was asked for with, or 0 until it has been.
    depth: u16,
    path: u32,
}

fast_thread_local! {
    unsafe zeroed fn current() -> Cell<Current> = "qmpi_current_path"
}

/// The link that stands before such tools. A call that never returns leaves its note behind, which does no harm: the next
/// one from the same place passes this link too.
pub fn sharing_step() -> Step {
    service_step!(&() => (), |(): &(), call: &mut ValidCall, next: Next| {
        let outer = current().replace(Current { caller: call.caller, function: call.function.0, depth: 0, path: 0 });
        let error = next.pass(call);
        current().set(outer);
        error
    })
}

/// Whether the call has passed that link.
#[inline(always)]
pub fn is_shared(call: &ValidCall) -> bool {
    let known = current().get();
    known.caller == call.caller && known.function == call.function.0
}

#[inline(always)]
pub fn once_for_all_tools(call: &ValidCall, depth: u16, find: impl FnOnce() -> u32) -> u32 {
    let (known, is_shared) = (current().get(), is_shared(call));
    if is_shared && known.depth == depth {
        return known.path;
    }
    let path = find();
    if is_shared {
        current().set(Current { depth, path, ..known });
    }
    path
}
