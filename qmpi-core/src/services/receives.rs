//! What a blocking receive or probe really got, even where the program ignores the status; and matched messages.

use super::outcomes::{self, KnownSource, Outcome, State};
use super::{Demand, Inspection, Interest, Services};
use crate::abi::{Mpi, RawStatus, StatusArray};
use crate::chain::{Flags, Next, Step, ValidCall, service_step};
use crate::support::Table;
use qmpi_model::{Function, Handle, Kind, Operation, Role, Traits};
use qmpi_sdk::{Status, Transfer, raw};
use std::ffi::c_int;
use std::mem::ManuallyDrop;

/// What each message holds that a matching probe has taken.
pub type MatchedMessages = Table<Handle, Transfer>;

/// Puts what a status says into a receive's transfer. `world_rank` translates the source of a wildcard.
#[inline]
pub fn apply_status(mpi: &Mpi, transfer: &mut Transfer, status: &Status, world_rank: impl FnOnce(c_int) -> c_int) {
    if status.cancelled != 0 || status.source == mpi.proc_null {
        note_nothing_received(transfer);
    } else if transfer.source != raw::RANK_NONE {
        if transfer.source == raw::RANK_ANY {
            transfer.source = world_rank(status.source);
        }
        transfer.receive_tag = status.tag;
        transfer.received = status.bytes.max(0);
    }
}

fn note_nothing_received(transfer: &mut Transfer) {
    transfer.source = raw::RANK_NONE;
    transfer.received = 0;
}

/// The status that MPI has written for a call, whose status argument is `given`; `None` if it has written none.
#[inline(always)]
fn written_status(mpi: &Mpi, call: &ValidCall, given: u64, outcome: Option<&Outcome>) -> Option<RawStatus> {
    if call.has(Flags::BEFORE) || outcome.is_some_and(|outcome| outcome.state.get() == State::Failed) {
        return None;
    }
    let address = if given == mpi.status_ignore { outcome?.status.as_ptr() as u64 } else { given };
    // SAFETY: the address is null, or that of the program's one status, or that of this thread's own.
    unsafe { StatusArray::new(mpi, address, 1) }.get(0)
}

/// The message in the program's variable, unless that is null.
fn message_of(mpi: &Mpi, call: &ValidCall) -> Option<Handle> {
    Some(call.variable(mpi, Role::Message)?.get()).filter(|&message| message != mpi.null(Kind::Message))
}

/// Whether a receive's source will need its communicator to become a world rank.
#[inline(always)]
fn is_wildcard_off_the_world(mpi: &Mpi, call: &ValidCall, like: Function) -> bool {
    let word = |role| like.position(role).map(|position| call.args[position]);
    word(Role::Source).is_some_and(|source| source as c_int == mpi.any_source)
        && word(Role::Comm) != Some(mpi.comm_world.0)
}

/// Passes a call on, with our own status if the caller ignores it, and notes whether the status was written.
#[inline(always)]
fn pass_for_outcome(mpi: &Mpi, call: &mut ValidCall, like: Function, next: Next) -> (c_int, &'static Outcome) {
    let outcome = outcomes::prepare(call, like);
    let position = like.position(Role::Status);
    let is_ignored = position.is_some_and(|position| call.args[position] == mpi.status_ignore);
    let error = match position.filter(|_| is_ignored) {
        // SAFETY: the thread's status has room for any MPI's, and lasts even if an error handler jumps out of the call.
        Some(position) => unsafe {
            (*call.as_mut_ptr()).args[position] = outcome.status.as_ptr() as u64;
            let error = next.pass(call);
            (*call.as_mut_ptr()).args[position] = mpi.status_ignore;
            error
        },
        None => next.pass(call),
    };
    if error == 0 || is_truncation(mpi, error) {
        outcome.state.set(State::Received);
    }
    (error, outcome)
}

/// A receive whose buffer is too small has still taken its message.
#[cold]
fn is_truncation(mpi: &Mpi, error: c_int) -> bool {
    mpi.error_class(error) == mpi.error("MPI_ERR_TRUNCATE")
}

/// No MPI writes this source into a status.
const UNWRITTEN_SOURCE: c_int = c_int::MIN;

impl Services {
    /// `pass_for_outcome` for any function. If an error handler leaves the call, its error is not known, but MPI has
    /// written the status only if the receive has taken a message.
    fn pass_for_any_outcome(&self, mpi: &Mpi, call: &mut ValidCall, next: Next) -> (c_int, &'static Outcome) {
        let given = call.word(Role::Status).filter(|_| self.may_escape() && !call.has(Flags::REPORTED));
        let Some(given) = given else { return pass_for_outcome(mpi, call, call.function, next) };
        let outcome = outcomes::prepare(call, call.function);
        let address = if given == mpi.status_ignore { outcome.status.as_ptr() as u64 } else { given };
        // SAFETY: the address is null, or that of the program's one status, or that of this thread's own.
        let status = unsafe { StatusArray::new(mpi, address, 1) };
        let old_source = status.replace_source(mpi, 0, UNWRITTEN_SOURCE).unwrap_or(0);
        let restore_unless_written = || {
            let is_written = status.get(0).is_some_and(|status| status.source(mpi) != UNWRITTEN_SOURCE);
            if !is_written {
                status.replace_source(mpi, 0, old_source);
            }
            is_written
        };
        let on_escape = || {
            if restore_unless_written() {
                outcome.state.set(State::Received);
            }
        };
        let passed = self.guarded(|| pass_for_outcome(mpi, call, call.function, next), on_escape);
        restore_unless_written();
        passed
    }

    /// `MPI_Iprobe`, which a loop may call millions of times.
    #[inline(always)]
    fn poll_plainly(&self, call: &mut ValidCall, next: Next) -> c_int {
        match self.running_mpi() {
            Some(mpi) if !self.may_escape() => pass_for_outcome(mpi, call, Function::IPROBE, next).0,
            _ => self.receive(call, next),
        }
    }

    /// `MPI_Recv`, which is common enough for a path of its own.
    #[inline(always)]
    fn receive_plainly(&self, call: &mut ValidCall, next: Next) -> c_int {
        match self.running_mpi() {
            Some(mpi) if !is_wildcard_off_the_world(mpi, call, Function::RECV) && !self.may_escape() => {
                pass_for_outcome(mpi, call, Function::RECV, next).0
            }
            _ => self.receive(call, next),
        }
    }

    #[inline(never)]
    fn receive(&self, call: &mut ValidCall, next: Next) -> c_int {
        let Some(mpi) = self.running_mpi() else { return next.pass(call) };
        let may_block_long = !call.function.has(Role::Flag) && is_wildcard_off_the_world(mpi, call, call.function);
        let comm = call.object(mpi).filter(|_| may_block_long);
        // An error handler may jump over this frame.
        let members = ManuallyDrop::new(comm.and_then(|comm| self.all_members_if_threaded(mpi, comm)));
        let (error, outcome) = self.pass_for_any_outcome(mpi, call, next);
        if let Some(members) = ManuallyDrop::into_inner(members)
            && let Some(status) = written_status(mpi, call, call.word(Role::Status).unwrap_or(0), Some(outcome))
        {
            outcome
                .source
                .set(KnownSource { is_known: true, world_rank: members.known_world_rank(status.source(mpi)) });
        }
        error
    }

    fn probe_and_match(&self, call: &mut ValidCall, next: Next) -> c_int {
        if call.has(Flags::REPORTED) {
            return self.receive(call, next);
        }
        // By the end of a blocking probe, another thread may have freed the communicator.
        let asked = Inspection::of(self, call).and_then(|inspection| inspection.transfer(0));
        let error = self.receive(call, next);
        if let (0, Some(mut transfer), Some(inspection)) = (error, asked, Inspection::of(self, call)) {
            inspection.fill_in_received(&mut transfer);
            if let Some(message) = message_of(inspection.mpi, call).filter(|_| transfer.source != raw::RANK_NONE) {
                self.matched_messages.insert(message, transfer);
            }
        }
        error
    }

    fn receive_matched(&self, call: &mut ValidCall, next: Next) -> c_int {
        let Some(mpi) = self.running_mpi() else { return next.pass(call) };
        let mut consumed = Transfer::none(call.function);
        if let Some(message) = message_of(mpi, call) {
            if let Some((_, transfer)) = self.matched_messages.remove(&message) {
                consumed = transfer;
            }
            self.delete_attributes(Kind::Message, message, raw::REASON_FREED, call);
        }
        let (error, outcome) = self.pass_for_any_outcome(mpi, call, next);
        outcome.consumed_message.set(consumed);
        error
    }

    pub(super) fn receive_step(&'static self, function: Function, interest: &Interest) -> Option<Step> {
        let is_watched = interest.is_watched;
        let follows_messages = || {
            let demand = Demand::MESSAGE_ATTRIBUTES | Demand::RECEIVES | Demand::REQUESTS;
            is_watched(Function::MRECV) || is_watched(Function::IMRECV) || self.demand.get().intersects(demand)
        };
        let has_outcome = function.is(Traits::RECEIVES | Traits::PROBES) && function.has(Role::Status);
        match function.operation() {
            Operation::MatchingProbe if follows_messages() => {
                Some(service_step!(self => Services, Services::probe_and_match))
            }
            Operation::MatchedReceive if follows_messages() => {
                Some(service_step!(self => Services, Services::receive_matched))
            }
            _ if !has_outcome || !is_watched(function) => None,
            _ if function == Function::RECV => Some(service_step!(self => Services, Services::receive_plainly)),
            _ if function == Function::IPROBE => Some(service_step!(self => Services, Services::poll_plainly)),
            _ => Some(service_step!(self => Services, Services::receive)),
        }
    }

    /// A short cut through `fill_in_received` for `MPI_Recv` from a given source, because a reply waits for it. It
    /// returns whether it has answered.
    #[inline(always)]
    pub fn quick_received(mpi: &Mpi, call: &ValidCall, transfer: &mut Transfer) -> bool {
        const STATUS: usize = Function::RECV.position(Role::Status).unwrap();
        if call.function != Function::RECV || transfer.source < 0 {
            return false;
        }
        let status = written_status(mpi, call, call.args[STATUS], outcomes::find(call, Function::RECV));
        let Some(status) = status.map(|status| status.decode(mpi)).filter(|status| status.source >= 0) else {
            return false;
        };
        transfer.receive_tag = status.tag;
        transfer.received = status.bytes.max(0);
        true
    }
}

impl Inspection<'_> {
    /// What the message of an `MPI_Mrecv` or an `MPI_Imrecv` holds, or held.
    pub(super) fn matched_message(&self) -> Option<Transfer> {
        match message_of(self.mpi, self.call) {
            Some(message) => self.services.matched_messages.get(&message).map(|transfer| *transfer),
            None => outcomes::find(self.call, self.call.function).map(|outcome| outcome.consumed_message.get()),
        }
    }

    /// Puts the true source, tag and bytes of a blocking receive or probe into its transfer. It returns false, and
    /// changes nothing, for any other call and for one that has not succeeded.
    pub fn fill_in_received(&self, transfer: &mut Transfer) -> bool {
        let (mpi, call) = (self.mpi, self.call);
        let is_due = mpi.is_running() && call.function.is(Traits::RECEIVES | Traits::PROBES);
        let Some(given) = call.word(Role::Status).filter(|_| is_due) else { return false };
        let outcome = outcomes::find(call, call.function);
        let Some(status) = written_status(mpi, call, given, outcome) else { return false };
        if call.flag_is_false(mpi) {
            note_nothing_received(transfer);
            return true;
        }
        // Nothing cancels a blocking call, and MPICH's probes leave that bit as the program's variable had it.
        let status = Status { cancelled: 0, ..status.decode(mpi) };
        let known_source = outcome.map(|outcome| outcome.source.get()).filter(|source| source.is_known);
        apply_status(mpi, transfer, &status, |rank| {
            known_source.map_or_else(|| self.world_rank(rank), |source| source.world_rank)
        });
        true
    }
}
