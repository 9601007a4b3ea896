//! Where a thread keeps what its blocking receive or probe got, until the tools above have asked.
//!
//! The service below the tools learns the outcome, and the tools ask on the way back up. In between, a tool may pass on
//! a changed copy of the call, repeat it, or make receives of its own, and a callback may make the program's next one.
//! So each call that enters the chain has a *scope* with room for three outcomes, told apart by their buffers, and a
//! call that is made inside another sets the outer scope aside until it returns.

use crate::abi::RawStatus;
use crate::arch::fast_thread_local;
use crate::chain::{Next, Step, ValidCall, service_step};
use qmpi_model::{Function, Role, Traits};
use qmpi_sdk::Transfer;
use std::cell::Cell;
use std::ffi::c_int;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum State {
    Empty = 0,
    /// MPI has written the status.
    Received,
    /// The call has failed or has not returned, so its status means nothing.
    Failed,
}

/// A wildcard source, looked up while the communicator was sure to exist.
#[derive(Clone, Copy)]
pub struct KnownSource {
    pub is_known: bool,
    pub world_rank: c_int,
}

/// What one receive got. Zeros are an empty one.
#[derive(Clone)]
pub struct Outcome {
    pub state: Cell<State>,
    pub source: Cell<KnownSource>,
    buffer: Cell<u64>,
    /// The status, if the caller ignores it.
    pub status: Cell<RawStatus>,
    /// What the message of an `MPI_Mrecv` or `MPI_Imrecv` held, because its handle is null afterwards.
    pub consumed_message: Cell<Transfer>,
}

impl Outcome {
    #[inline(always)]
    fn is_filled(&self) -> bool {
        self.state.get() != State::Empty
    }

    #[inline(always)]
    fn is_for(&self, buffer: u64) -> bool {
        self.is_filled() && self.buffer.get() == buffer
    }

    fn assign(&self, other: &Outcome) {
        self.state.set(other.state.get());
        self.source.set(other.source.get());
        self.buffer.set(other.buffer.get());
        self.status.set(other.status.get());
        self.consumed_message.set(other.consumed_message.get());
    }
}

/// Who makes a call inside another.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum CallOrigin {
    /// A tool, for its own ends; or the program, from a callback.
    Unrelated = 0,
    /// A tool that sends it down the chain, perhaps in place of the outer call.
    Submitted,
}

#[derive(Clone)]
struct Scope {
    is_open: Cell<bool>,
    nested_origin: Cell<CallOrigin>,
    /// The buffer of the call that opened the scope; 0 for a probe.
    buffer: Cell<u64>,
    /// Of that call, or a copy with the same buffer.
    same_buffer: Outcome,
    /// Of a copy with another buffer.
    other_buffer: Outcome,
    /// Of the last call that was made inside this one.
    nested: Outcome,
}

fast_thread_local! {
    unsafe zeroed fn scope() -> Scope = "qmpi_receive_scope"
}

impl Scope {
    #[inline(always)]
    fn open(&self, buffer: u64) {
        self.is_open.set(true);
        self.buffer.set(buffer);
        for outcome in [&self.same_buffer, &self.other_buffer, &self.nested] {
            outcome.state.set(State::Empty);
        }
    }

    #[inline(always)]
    fn find(&self, buffer: u64) -> Option<&Outcome> {
        if self.same_buffer.is_for(buffer) { Some(&self.same_buffer) } else { self.find_among_others(buffer) }
    }

    #[cold]
    fn find_among_others(&self, buffer: u64) -> Option<&Outcome> {
        let is_nested_wanted = self.nested.is_for(buffer) || self.nested_origin.get() == CallOrigin::Submitted;
        if self.other_buffer.is_for(buffer) || (self.other_buffer.is_filled() && !self.nested.is_for(buffer)) {
            Some(&self.other_buffer)
        } else {
            Some(&self.nested).filter(|nested| nested.is_filled() && is_nested_wanted)
        }
    }

    /// Runs a call in a scope of its own, and then goes back to this one, which keeps that call's outcome as `nested`.
    #[cold]
    #[inline(never)]
    fn nest(&self, buffer: u64, origin: CallOrigin, run: impl FnOnce() -> c_int) -> c_int {
        let outer = self.clone();
        self.open(buffer);
        let error = run();
        let (nested, nested_origin) = match self.find(buffer) {
            Some(outcome) => (outcome.clone(), origin),
            None => (outer.nested.clone(), outer.nested_origin.get()),
        };
        self.is_open.set(outer.is_open.get());
        self.buffer.set(outer.buffer.get());
        self.same_buffer.assign(&outer.same_buffer);
        self.other_buffer.assign(&outer.other_buffer);
        self.nested.assign(&nested);
        self.nested_origin.set(nested_origin);
        error
    }
}

/// `like` is the call's function, or one that has its buffer in the same place and is known as we are compiled.
#[inline(always)]
fn buffer_of(call: &ValidCall, like: Function) -> u64 {
    like.position(Role::ReceiveBuffer).map_or(0, |position| call.args[position])
}

/// The place for the outcome of a call that is about to go to MPI. It counts as failed until it is told otherwise.
#[inline(always)]
pub fn prepare(call: &ValidCall, like: Function) -> &'static Outcome {
    let (scope, buffer) = (scope(), buffer_of(call, like));
    let outcome = if buffer == scope.buffer.get() { &scope.same_buffer } else { &scope.other_buffer };
    outcome.buffer.set(buffer);
    outcome.state.set(State::Failed);
    outcome.source.set(KnownSource { is_known: false, world_rank: 0 });
    outcome
}

/// The outcome that belongs to a call, if the service has seen one.
#[inline(always)]
pub fn find(call: &ValidCall, like: Function) -> Option<&'static Outcome> {
    scope().find(buffer_of(call, like))
}

/// Runs a call that a tool makes, so that it leaves the outcome of the call in progress alone.
#[inline]
pub fn in_nested_scope(call: &mut ValidCall, origin: CallOrigin, run: impl FnOnce(&mut ValidCall) -> c_int) -> c_int {
    if !call.function.is(Traits::RECEIVES | Traits::PROBES) {
        return run(call);
    }
    scope().nest(buffer_of(call, call.function), origin, || run(call))
}

/// If an error handler jumps out of a call, its scope stays open. Later calls then count as nested, which is only slower.
#[inline(always)]
fn in_scope(call: &mut ValidCall, like: Function, next: Next) -> c_int {
    let (scope, buffer) = (scope(), buffer_of(call, like));
    if scope.is_open.get() {
        return scope.nest(buffer, CallOrigin::Unrelated, || next.pass(call));
    }
    scope.open(buffer);
    let error = next.pass(call);
    scope.is_open.set(false);
    error
}

/// The link that opens the scope of each of the program's calls, before the tools.
pub fn scope_step(function: Function) -> Step {
    if function == Function::RECV {
        service_step!(&() => (), |(): &(), call: &mut ValidCall, next: Next| in_scope(call, Function::RECV, next))
    } else {
        service_step!(&() => (), |(): &(), call: &mut ValidCall, next: Next| in_scope(call, call.function, next))
    }
}
