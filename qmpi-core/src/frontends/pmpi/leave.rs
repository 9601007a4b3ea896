//! The calls that come out of a tool: the program's call, which goes on down the chain, or one of the tool's own.

use super::Wrapper;
use crate::arch::{Progress, RunningWrapper, thread_block};
use crate::chain::{Chain, Flags, ValidCall};
use crate::frontends;
use qmpi_model::{Function, Kind, Shape, Traits};
use qmpi_sdk::raw::{self, Call};
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

/// A wrapper that is running on this thread, with the call that it was given.
#[derive(Clone, Copy)]
struct Interception {
    running: RunningWrapper,
    wrapper: &'static Wrapper,
    original: &'static ValidCall,
}

impl Interception {
    /// The result must not outlive the tool's call that is being taken.
    #[inline(always)]
    fn current() -> Option<Interception> {
        let running = thread_block().wrapper.get();
        if running.link.is_null() {
            return None;
        }
        // SAFETY: only `awaiting` puts a link there, which is a PMPI tool's, and its call lies on this thread's stack.
        Some(unsafe {
            Interception { running, wrapper: Wrapper::of(running.link), original: ValidCall::from_ref(running.call) }
        })
    }

    #[inline(always)]
    fn is_waiting(self) -> bool {
        self.running.progress != Progress::PassedOn
    }

    /// Whether the wrapper has yet to pass on a call to this function.
    #[inline(always)]
    fn awaits(self, call: &Call) -> bool {
        self.is_waiting() && self.original.function == call.function
    }

    #[inline(always)]
    fn has_telltale(self, call: &Call) -> bool {
        let is_same = |index: usize| call.args[index] == self.original.args[index];
        self.wrapper.telltale.is_none_or(|index| is_same(index % Function::MAX_PARAMETERS))
    }

    /// Whether a call is the program's though it has other buffers, as when a tool works on a copy. A reported call is
    /// always taken for it, since MPI must not do that again.
    fn is_alike(self, call: &Call) -> bool {
        let parameters = call.function.parameters().iter().enumerate();
        let mut values =
            parameters.filter(|(_, parameter)| parameter.kind != Kind::Buffer && parameter.shape == Shape::Value);
        self.original.has(Flags::REPORTED)
            || (call.function.is(Traits::MOVES_DATA)
                && values.all(|(index, _)| call.args[index] == self.original.args[index]))
    }

    /// Sends the tool's call down the chain in place of the program's.
    #[inline(always)]
    fn pass_on(self, call: &mut ValidCall) -> c_int {
        let cell = &thread_block().wrapper;
        call.inherit_from(self.original);
        cell.clear();
        // SAFETY: the link is the running wrapper's, and only a call that it `awaits` is passed on.
        let error = unsafe { raw::next(self.running.link, call.as_mut_ptr()) };
        cell.set(RunningWrapper { progress: Progress::PassedOn, ..self.running });
        error
    }
}

/// Takes every MPI call that a tool makes through an entry of ours.
#[inline(always)]
pub fn call_from_tool(chain: &Chain, call: &mut ValidCall) -> c_int {
    match Interception::current() {
        Some(interception) if interception.awaits(call) && interception.has_telltale(call) => {
            interception.pass_on(call)
        }
        _ => take_other_call(chain, call),
    }
}

fn starts_world(function: Function) -> bool {
    matches!(function, Function::INIT | Function::INIT_THREAD)
}

#[cold]
#[inline(never)]
fn take_other_call(chain: &Chain, call: &mut ValidCall) -> c_int {
    let Some(interception) = Interception::current() else { return frontends::call_mpi(chain, call) };
    if interception.awaits(call) && interception.is_alike(call) {
        return interception.pass_on(call);
    }
    let Interception { mut running, wrapper, original } = interception;
    // Tools start MPI with whichever function suits them, and the tools below must start too.
    let replaces_init = interception.is_waiting() && starts_world(original.function) && starts_world(call.function);
    thread_block().wrapper.clear();
    let error = if wrapper.exposes || replaces_init {
        call.inherit_from(original);
        call.replace_flags(Flags::empty());
        frontends::submit(chain, wrapper.position.load(Relaxed), call)
    } else {
        if interception.awaits(call) {
            running.progress = Progress::Replaced;
        }
        frontends::call_mpi(chain, call)
    };
    thread_block().wrapper.set(running);
    error
}
