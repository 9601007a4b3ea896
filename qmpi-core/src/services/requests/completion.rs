//! The services on `Wait` and `Test`: they find which requests have completed, and run their attributes' callbacks.

use super::Record;
use super::links::{AllTaken, Taken};
use crate::abi::{HandleVariable, Mpi, RawStatus, StatusArray};
use crate::chain::{Flags, Next, ValidCall};
use crate::services::comms::Members;
use crate::services::{Services, keys, receives};
use qmpi_model::{Completion, Function, Handle, Kind, Operation, Role};
use qmpi_sdk::Transfer;
use qmpi_sdk::raw::{self, Deletion};
use smallvec::{SmallVec, smallvec};
use std::ffi::c_int;
use std::mem::{ManuallyDrop, MaybeUninit};

/// Puts into a receive's transfer what its status says.
#[inline(never)]
fn apply_status(mpi: &Mpi, transfer: &mut Transfer, members: Option<&Members>, status: &RawStatus) {
    // MPI leaves the status of any other operation undefined, and in practice that of a nonblocking send-receive too.
    if matches!(transfer.function().blocking(), Function::RECV | Function::MRECV) {
        let world_rank = |rank| members.map_or(rank, |members| members.known_world_rank(rank));
        let status = status.decode(mpi);
        // An empty status says nothing, so the transfer stays as it was posted. See `Mpi::may_end_persistent_when_asked`.
        if status.source != mpi.any_source || status.cancelled != 0 {
            receives::apply_status(mpi, transfer, &status, world_rank);
        }
    }
}

#[inline(always)]
fn completion_event(call: &ValidCall, handle: &Handle, status: &RawStatus, transfer: Option<&Transfer>) -> Deletion {
    Deletion {
        status: std::ptr::from_ref(status).cast(),
        transfer: transfer.map_or(std::ptr::null(), std::ptr::from_ref),
        ..keys::event(Kind::Request, handle, raw::REASON_COMPLETED, Some(call))
    }
}

/// For each taken request that a call says it has finished with, the index of its status.
fn status_indices(
    mpi: &Mpi,
    call: &ValidCall,
    completion: Completion,
    taken: &[Taken],
) -> SmallVec<[Option<usize>; 4]> {
    let mut indices = smallvec![None; taken.len()];
    if call.flag_is_false(mpi) {
        return indices;
    }
    match completion {
        Completion::One | Completion::All => {
            for (status_index, request) in indices.iter_mut().zip(taken) {
                *status_index = Some(request.index);
            }
        }
        Completion::Any | Completion::Some => {
            for (status_index, request_index) in call.completed_indices(mpi).iter().enumerate() {
                if let Ok(found) = taken.binary_search_by_key(&(request_index as usize), |request| request.index) {
                    indices[found] = Some(status_index);
                }
            }
        }
    }
    indices
}

/// Where a `Wait` or a `Test` has put the error of each request that it has finished with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Errors {
    /// In its result, which may be success.
    InResult,
    /// In the statuses, and its result is `MPI_ERR_IN_STATUS`.
    InStatuses,
    /// Nowhere: the call itself was refused, and its outputs mean nothing.
    Refused,
}

impl Errors {
    fn of(mpi: &Mpi, completion: Completion, error: c_int) -> Errors {
        if error == 0 || matches!(completion, Completion::One | Completion::Any) {
            Errors::InResult
        } else if mpi.error_class(error) == mpi.error("MPI_ERR_IN_STATUS") {
            Errors::InStatuses
        } else {
            Errors::Refused
        }
    }
}

impl Services {
    /// Ends a taken request, or puts it back. `status` is its own, if the call has finished with it.
    #[inline(always)]
    fn conclude(&'static self, mpi: &Mpi, call: &ValidCall, taken: Taken, status: Option<&RawStatus>) {
        if taken.variable.get() != mpi.null(Kind::Request) {
            return self.keep(mpi, call, taken, status);
        }
        let Taken { handle, mut record, .. } = taken;
        let status = status.unwrap_or(&RawStatus::EMPTY);
        let Record { transfer, members, attributes, .. } = &mut *record;
        if let Some(transfer) = transfer {
            apply_status(mpi, transfer, members.as_deref(), status);
        }
        let mut event = completion_event(call, &handle, status, transfer.as_ref());
        if let Some(only) = attributes.only() {
            self.keys.report_completed(only, &mut event);
            self.keys.report_deleted(only, &mut event);
        } else {
            for attribute in attributes.newest_first() {
                self.keys.report_completed(attribute, &mut event);
            }
            for attribute in attributes.newest_first() {
                self.keys.report_deleted(attribute, &mut event);
            }
        }
        self.requests.pool.give(record);
    }

    /// `conclude` for a request that a failed `MPI_Test` has freed.
    #[cold]
    fn conclude_rarely(&'static self, mpi: &Mpi, call: &ValidCall, taken: Taken) {
        self.conclude(mpi, call, taken, None);
    }

    /// `conclude` for a request that is not complete, or is persistent.
    #[inline(never)]
    fn keep(&self, mpi: &Mpi, call: &ValidCall, mut taken: Taken, status: Option<&RawStatus>) {
        let Some(status) = status.filter(|_| taken.record.is_started) else { return self.requests.put_back(taken) };
        taken.record.is_started = false;
        let (handle, attributes, mut transfer) = (taken.handle, taken.record.attributes.clone(), taken.record.transfer);
        if let Some(transfer) = &mut transfer {
            apply_status(mpi, transfer, taken.record.members.as_deref(), status);
        }
        // The callbacks may use the request, so it goes back first.
        self.requests.put_back(taken);
        let mut event = completion_event(call, &handle, status, transfer.as_ref());
        for attribute in attributes.newest_first() {
            self.keys.report_completed(attribute, &mut event);
        }
    }

    #[inline(always)]
    pub(super) fn wait(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        self.complete_one(Function::WAIT, call, next)
    }

    #[inline(always)]
    pub(super) fn test(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        self.complete_one(Function::TEST, call, next)
    }

    /// `MPI_Wait` and `MPI_Test`, which are common enough for a path of their own. The function is known as we are compiled.
    #[inline(always)]
    fn complete_one(&'static self, function: Function, call: &mut ValidCall, next: Next) -> c_int {
        let [request_at, status_at] = [Role::Requests, Role::Status].map(|role| function.position(role).unwrap_or(0));
        if self.may_escape() {
            qmpi_model::hint::cold_path();
            return self.complete(call, next);
        }
        let (request, given_status) = (call.args[request_at], call.args[status_at]);
        let found = self.running_mpi().filter(|_| !call.has(Flags::REPORTED)).and_then(|mpi| {
            // SAFETY: the argument is null or points to the program's request.
            let variable = unsafe { HandleVariable::at(mpi, Kind::Request, request) }?;
            Some((mpi, ManuallyDrop::new(self.requests.take_for_call(mpi, 0, variable)?)))
        });
        let Some((mpi, taken)) = found else { return next.pass(call) };
        let mut status = RawStatus::EMPTY;
        let is_ignored = given_status == mpi.status_ignore;
        let mut copy = MaybeUninit::<raw::Call>::uninit();
        // SAFETY: the copy gets the header, the caller and all arguments, which is all that a link reads of such a
        // call. Our status outlives it. The words go one at a time, as they were written: a wider read would wait.
        let error = unsafe {
            let copy = copy.as_mut_ptr();
            copy.cast::<u64>().write(call.as_mut_ptr().cast::<u64>().read_volatile());
            (*copy).caller = call.caller;
            (*copy).args[request_at] = request;
            if let Some(flag_at) = function.position(Role::Flag) {
                (*copy).args[flag_at] = call.args[flag_at];
            }
            (*copy).args[status_at] = if is_ignored { &raw mut status as u64 } else { given_status };
            next.pass(ValidCall::from_mut(copy))
        };
        if function == Function::TEST && call.flag_of_is_false(function, mpi) {
            let taken = ManuallyDrop::into_inner(taken);
            if taken.variable.get() == mpi.null(Kind::Request) {
                self.conclude_rarely(mpi, call, taken);
            } else {
                self.requests.put_back(taken);
            }
            return error;
        }
        // SAFETY: the argument is null, ignored, or points to the program's status.
        if !is_ignored && let Some(written) = unsafe { StatusArray::new(mpi, given_status, 1) }.get(0) {
            status = written;
        }
        *status.error_mut(mpi) = error;
        self.conclude(mpi, call, ManuallyDrop::into_inner(taken), Some(&status));
        error
    }

    /// An error handler is leaving a `Wait` or a `Test`. MPI has ended the requests whose variables it has nulled.
    fn conclude_escaped(&'static self, mpi: &Mpi, call: &ValidCall, statuses: StatusArray, taken: &mut AllTaken) {
        let Operation::Complete(completion) = call.function.operation() else { return };
        let indices = status_indices(mpi, call, completion, taken);
        for (position, request) in std::mem::take(&mut **taken).into_iter().enumerate() {
            let is_ended = request.variable.get() == mpi.null(Kind::Request);
            let is_only_one = completion == Completion::One && !call.function.has(Role::Flag);
            let index = indices[position].filter(|_| is_ended || is_only_one);
            let mut status = index.and_then(|index| statuses.get(index));
            if let Some(status) = status.as_mut().filter(|_| matches!(completion, Completion::One | Completion::Any)) {
                *status.error_mut(mpi) = mpi.error("MPI_ERR_UNKNOWN");
            }
            self.conclude(mpi, call, request, status.as_ref());
        }
    }

    /// Every other `Wait` and `Test`.
    #[inline(never)]
    pub(super) fn complete(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        let Some(mpi) = self.running_mpi() else { return next.pass(call) };
        let mut taken = self.requests.take_all_for_call(mpi, call);
        if taken.is_empty() {
            return next.pass(call);
        }
        let Operation::Complete(completion) = call.function.operation() else {
            unreachable!("the service is for completions")
        };
        let mut own_statuses = ManuallyDrop::new(SmallVec::<[RawStatus; 4]>::new());
        let mut copy = **call;
        if call.word(Role::Status) == Some(mpi.status_ignore) {
            own_statuses.resize(call.status_count(), RawStatus::EMPTY);
            copy.set_word(Role::Status, own_statuses.as_mut_ptr() as u64);
        }
        // SAFETY: the copy differs only in its statuses, which have room for any MPI's and outlive it.
        let copy = unsafe { ValidCall::from_mut(&mut copy) };
        let statuses = copy.statuses(mpi);
        let error = self.guarded(
            || next.pass(copy),
            || {
                self.conclude_escaped(mpi, call, statuses, &mut taken);
                drop(std::mem::take(&mut *own_statuses));
            },
        );

        let errors = Errors::of(mpi, completion, error);
        let indices =
            if errors == Errors::Refused { SmallVec::new() } else { status_indices(mpi, copy, completion, &taken) };
        for (position, request) in taken.drain(..).enumerate() {
            let mut status = indices.get(position).copied().flatten().and_then(|index| statuses.get(index));
            if errors == Errors::InStatuses {
                status.take_if(|status| *status.error_mut(mpi) == mpi.error("MPI_ERR_PENDING"));
            } else if let Some(status) = &mut status {
                *status.error_mut(mpi) = error;
            }
            self.conclude(mpi, call, request, status.as_ref());
        }
        drop((ManuallyDrop::into_inner(taken), ManuallyDrop::into_inner(own_statuses)));
        error
    }
}
