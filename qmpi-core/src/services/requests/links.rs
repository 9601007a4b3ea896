//! The services that follow a request from the call that makes it. `completion.rs` has those for `Wait` and `Test`.

use super::{Record, Requests};
use crate::abi::{HandleVariable, Mpi};
use crate::chain::{Flags, Next, Step, ValidCall, service_step};
use crate::services::comms::Members;
use crate::services::{Demand, Inspection, Interest, Services, keys};
use qmpi_model::{Function, Handle, Kind, Role, Traits};
use qmpi_sdk::Transfer;
use qmpi_sdk::raw::{self, Deletion};
use smallvec::SmallVec;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::Arc;

/// A request whose record a call has taken out of the table.
pub(super) struct Taken {
    /// Its place in the call's array.
    pub index: usize,
    pub variable: HandleVariable,
    /// What the variable held before the call.
    pub handle: Handle,
    pub record: Box<Record>,
}

/// In the order of their indices. An error handler may jump over the frame that holds them, so they have no destructor.
pub(super) type AllTaken = ManuallyDrop<SmallVec<[Taken; 4]>>;

/// A long array may have few requests with a record.
const MOST_RESERVED: usize = 256;

impl Requests {
    /// Takes a request's record, if it has one. MPI is to get the shared request that a stand-in stands for.
    #[inline(always)]
    pub(super) fn take_for_call(&self, mpi: &Mpi, index: usize, variable: HandleVariable) -> Option<Taken> {
        let handle = Some(variable.get()).filter(|&handle| handle != mpi.null(Kind::Request))?;
        let record = self.take(handle)?;
        if let Some(stand_in) = record.stand_in {
            variable.set(stand_in.shared());
        }
        Some(Taken { index, variable, handle, record })
    }

    #[inline]
    pub(super) fn take_all_for_call(&self, mpi: &Mpi, call: &ValidCall) -> AllTaken {
        let requests = call.requests(mpi);
        let count = if call.has(Flags::REPORTED) { 0 } else { requests.len() };
        let mut all_taken = SmallVec::<[Taken; 4]>::new();
        for (index, variable) in (0..count).filter_map(|index| Some((index, requests.variable(index)?))) {
            if let Some(taken) = self.take_for_call(mpi, index, variable) {
                if all_taken.len() == all_taken.inline_size() {
                    all_taken.reserve_exact((count - index).min(MOST_RESERVED));
                }
                all_taken.push(taken);
            }
        }
        ManuallyDrop::new(all_taken)
    }

    /// Puts back a request that has survived the call, under the handle that it has now.
    #[inline(always)]
    pub(super) fn put_back(&self, Taken { variable, record, .. }: Taken) {
        if let Some(stand_in) = record.stand_in {
            variable.set(stand_in.handle());
        }
        self.put(variable.get(), record);
    }
}

impl Services {
    /// What a live request moves, if a tool has asked for that to be kept.
    pub fn request_transfer(&self, request: Handle) -> Option<Transfer> {
        self.requests.with_record(request, |record| record.transfer)?
    }

    /// `function` is the call's, and may be known as we are compiled.
    #[inline(always)]
    fn make_request(&'static self, function: Function, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        let Some(mpi) = self.running_mpi().filter(|_| error == 0 && !call.has(Flags::REPORTED | Flags::OWN)) else {
            return error;
        };
        let Some(variable) = call.variable_of(function, mpi, Role::Requests) else { return error };
        let is_shared = mpi.is_shared_request(variable.get());
        // A receive from no one is the only shared receive, and is not worth a stand-in to tools that want only those.
        if (is_shared && !self.demand.get().contains(Demand::REQUESTS))
            || !mpi.looks_valid(Kind::Request, variable.get())
        {
            return error;
        }
        let needs_stand_in =
            is_shared || (function.is(Traits::NONBLOCKING) && self.requests.is_given_again(mpi, variable));
        let with_stand_in = if needs_stand_in { self.requests.give_stand_in(mpi, variable) } else { None };
        let mut record = with_stand_in.unwrap_or_else(|| self.requests.new_ordinary_record());
        let transfer = record.transfer.insert(Transfer::none(function));
        if !self.quick_transfer(function, mpi, call, transfer) {
            self.describe_into(call, transfer);
        }
        if transfer.source == raw::RANK_ANY {
            record.members = self.members_off_the_world(mpi, call);
        }
        self.requests.put(variable.get(), record);
        error
    }

    #[inline(never)]
    fn describe_into(&self, call: &ValidCall, transfer: &mut Transfer) {
        *transfer =
            Inspection::of(self, call).map_or(Transfer::none(call.function), |inspection| inspection.describe());
    }

    #[inline(never)]
    fn members_off_the_world(&self, mpi: &Mpi, call: &ValidCall) -> Option<Arc<Members>> {
        self.all_members(mpi, call.object(mpi).filter(|comm| comm.handle() != mpi.comm_world)?)
    }

    fn make_step(&'static self, function: Function) -> Step {
        macro_rules! step {
            (|$call:pat_param| $function:expr) => {
                service_step!(self => Services, |services: &'static Services, call: &mut ValidCall, next: Next| {
                    let $call = &*call;
                    services.make_request($function, call, next)
                })
            };
        }
        match function {
            Function::ISEND => step!(|_| Function::ISEND),
            Function::IRECV => step!(|_| Function::IRECV),
            _ => step!(|call| call.function),
        }
    }

    /// Where only attributes are in demand, keeps a new request from taking over those of another with its handle.
    fn keep_request_apart(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        if let Some(mpi) = self.running_mpi().filter(|_| error == 0 && !call.has(Flags::REPORTED))
            && let Some(variable) = call.variable(mpi, Role::Requests)
            && !mpi.is_known_shared_request(variable.get())
            && self.requests.is_given_again(mpi, variable)
            && let Some(record) = self.requests.give_stand_in(mpi, variable)
        {
            self.requests.put(variable.get(), record);
        }
        error
    }

    /// Open MPI may put a new handle in a request's place when it is started.
    fn start_requests(&self, call: &mut ValidCall, next: Next) -> c_int {
        let Some(mpi) = self.running_mpi() else { return next.pass(call) };
        let mut all_taken = self.requests.take_all_for_call(mpi, call);
        let is_followed = self.demand.get().intersects(Demand::COMPLETIONS);
        let mut put_back = |has_started| {
            for mut taken in std::mem::take(&mut *all_taken) {
                taken.record.is_started |= has_started && is_followed;
                self.requests.put_back(taken);
            }
        };
        let error = self.guarded(|| next.pass(call), || put_back(false));
        put_back(error == 0);
        error
    }

    fn free_request(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        let Some(mpi) = self.running_mpi() else { return next.pass(call) };
        let Some(mut taken) = ManuallyDrop::into_inner(self.requests.take_all_for_call(mpi, call)).pop() else {
            return next.pass(call);
        };
        let transfer = taken.record.transfer.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        let mut event =
            Deletion { transfer, ..keys::event(Kind::Request, &taken.handle, raw::REASON_FREED, Some(call)) };
        for attribute in taken.record.attributes.newest_first() {
            self.keys.report_deleted(attribute, &mut event);
        }
        taken.record.attributes.keep_those_without_callback();
        let mut taken = Some(taken);
        let error = self.pass_or_undo(call, next, || {
            if let Some(taken) = taken.take() {
                self.requests.put_back(taken);
            }
        });
        if let Some(Taken { record, .. }) = taken {
            self.requests.pool.give(record);
        }
        error
    }

    pub(in crate::services) fn request_step(&'static self, function: Function, interest: &Interest) -> Option<Step> {
        let demand = self.demand.get();
        let follows_completion = demand.intersects(Demand::COMPLETIONS);
        // A tool that sees MPI_Start can ask what it starts.
        let follows_persistent = || follows_completion || interest.may_watch_starts;
        let make = self.make_step(function);
        if function.is(Traits::PERSISTENT) {
            follows_persistent().then_some(make)
        } else if function.is(Traits::NONBLOCKING) {
            let is_wanted_receive = interest.wanted.contains(Demand::RECEIVES) && function.is(Traits::RECEIVES);
            if interest.wanted.contains(Demand::REQUESTS) || is_wanted_receive {
                Some(make)
            } else {
                demand
                    .contains(Demand::REQUEST_ATTRIBUTES)
                    .then(|| service_step!(self => Services, Services::keep_request_apart))
            }
        } else if function == Function::WAIT {
            follows_completion.then(|| service_step!(self => Services, Services::wait))
        } else if function == Function::TEST {
            follows_completion.then(|| service_step!(self => Services, Services::test))
        } else if function.is(Traits::COMPLETES) {
            follows_completion.then(|| service_step!(self => Services, Services::complete))
        } else if function.is(Traits::STARTS) {
            follows_persistent().then(|| service_step!(self => Services, Services::start_requests))
        } else {
            (function == Function::REQUEST_FREE && follows_persistent())
                .then(|| service_step!(self => Services, Services::free_request))
        }
    }
}
