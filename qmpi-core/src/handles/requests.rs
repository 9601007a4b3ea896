//! Follows requests from the call that makes them to their completion, and runs their attributes' callbacks.

use super::keys::{self, Attribute, Attributes};
use super::request_table::{self, Request};
use super::{request_pool, stand_ins};
use crate::abi::{self, Abi};
use crate::access::comms;
use crate::access::plan::{self, word};
use crate::access::received::{self, RawStatus};
use crate::chain::{self, Service};
use crate::forward::{self, OWN, REPORTED};
use qmpi_sdk::raw::{self, Call, Deletion};
use qmpi_sdk::{Function, Handle, Kind, Traits, Transfer};
use smallvec::SmallVec;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub fn transfer(request: Handle) -> Option<Transfer> {
    request_table::with(request, |request| request.transfer)?
}

pub fn attributes<T>(request: Handle, work: impl FnOnce(&mut Attributes) -> Option<T>) -> Option<T> {
    request_table::with(request, |request| work(&mut request.attributes))?
}

/// If the program's request is shared, gives it a stand-in. The result is that one's empty entry, for the table.
///
/// # Safety
/// `pointer` leads to the program's variable, which holds the live `handle`.
#[inline(always)]
unsafe fn make_unique(abi: &Abi, pointer: u64, handle: &mut Handle) -> Option<Box<Request>> {
    // SAFETY: the caller's promise.
    unsafe {
        let request;
        (request, *handle) = if abi.is_shared(*handle) { stand_ins::take(*handle)? } else { return None };
        abi.write(Kind::Request, false, pointer, 0, handle.0);
        Some(request)
    }
}

/// Returns the attribute that it replaces.
///
/// # Safety
/// As for `make_unique`.
#[inline(always)]
pub unsafe fn set(
    abi: &Abi,
    pointer: u64,
    handle: &mut Handle,
    attribute: Attribute,
) -> Result<Option<Attribute>, c_int> {
    // SAFETY: the caller's promise.
    let Some(mut request) = (unsafe { make_unique(abi, pointer, handle) }) else {
        return request_table::with_new(*handle, move |request| request.attributes.set(attribute))
            .ok_or(raw::ERR_HANDLE);
    };
    request.attributes.0.push(attribute);
    request_table::put(*handle, request);
    Ok(None)
}

/// `qmpi_attr_set` for a shared request, where MPI's own calls take a few nanoseconds. It calls nothing, and does nothing
/// unless all is ready.
///
/// # Safety
/// `pointer` is null or leads to the program's request.
#[inline(always)]
pub unsafe fn set_on_shared(pointer: u64, key: c_int, value: usize) -> Option<()> {
    let abi = abi::running().filter(|_| pointer != 0 && chain::is_in_effect(chain::REQUEST_ATTRIBUTES))?;
    // SAFETY: the caller's promise.
    unsafe {
        let shared =
            Some(Handle(abi.read(Kind::Request, false, pointer, 0))).filter(|&handle| abi.is_shared(handle))?;
        let key = keys::Key::find(key)?;
        let (mut request, stand_in) = stand_ins::take_ready(shared)?;
        abi.write(Kind::Request, false, pointer, 0, stand_in.handle().0);
        // The list is empty, and `take_ready` has seen that it has room.
        let list = &mut request.attributes.0;
        list.as_mut_ptr().write(key.attribute(value));
        list.set_len(1);
        stand_in.hold(request);
    }
    Some(())
}

unsafe fn make(link: *const raw::Link, call: &mut Call) -> c_int {
    let plan = plan::of(call.function);
    // SAFETY: the call is the one that we got, and its request is read after it has succeeded.
    unsafe {
        let error = raw::next(link, call);
        let Some((abi, pointer)) = abi::running().zip(word(call, plan.request)) else { return error };
        if error != 0 || call.flags & (REPORTED | OWN) != 0 {
            return error;
        }
        let mut transfer = Transfer::none(call.function);
        crate::access::transfer::describe(abi, call, &mut transfer);
        let comm =
            word(call, plan.object).map(Handle).filter(|&comm| transfer.source == raw::RANK_ANY && comm != abi.world);
        let members = comm
            .and_then(|comm| comms::with(abi, Kind::Comm, comm, Arc::clone))
            .inspect(|members| members.look_up_all());
        let mut handle = Handle(abi.read(Kind::Request, false, pointer, 0));
        // A receive from no one is the only shared one, and not worth a stand-in to tools that want only receives.
        if abi.is_live(Kind::Request, handle)
            && (chain::has_service(raw::WANT_REQUESTS as u32) || !abi.is_shared(handle))
        {
            let mut request = make_unique(abi, pointer, &mut handle).unwrap_or_else(|| request_pool::take(false));
            (request.transfer, request.members) = (Some(transfer), members);
            request_table::put(handle, request);
        }
        error
    }
}

/// The requests that a call has taken out of the table, by their place in its array. An error handler may jump over
/// the frame that holds them, so they have no destructor.
type Taken = ManuallyDrop<SmallVec<[(usize, Handle, Box<Request>); 4]>>;

/// The call's count and array of requests.
#[inline]
fn array_of(call: &Call) -> (usize, u64) {
    match plan::of(call.function).request {
        Some(0) => ((call.args[0] != 0).into(), call.args[0]),
        _ => (if call.args[1] == 0 { 0 } else { (call.args[0] as c_int).max(0) as usize }, call.args[1]),
    }
}

/// # Safety
/// The call is valid.
#[inline]
unsafe fn take(abi: &Abi, call: &Call) -> Taken {
    let (count, array) = array_of(call);
    let indices = (0..count).filter(|_| call.flags & REPORTED == 0);
    // SAFETY: MPI reads and writes those elements.
    ManuallyDrop::new(indices.filter_map(|index| unsafe { take_one(abi, array, index) }).collect())
}

/// # Safety
/// `array` holds that element.
#[inline(always)]
unsafe fn take_one(abi: &Abi, array: u64, index: usize) -> Option<(usize, Handle, Box<Request>)> {
    // SAFETY: the caller's promise.
    unsafe {
        let handle = Some(Handle(abi.read(Kind::Request, false, array, index)))
            .filter(|&handle| handle != abi.null(Kind::Request))?;
        let request = request_table::take(handle)?;
        request.stand_in.inspect(|stand_in| abi.write(Kind::Request, false, array, index, stand_in.shared().0));
        Some((index, handle, request))
    }
}

/// Puts back a request that has survived the call, under the handle that it has now.
///
/// # Safety
/// `array` holds that element.
unsafe fn put_back(abi: &Abi, array: u64, index: usize, request: Box<Request>) {
    // SAFETY: the caller's promise.
    unsafe {
        request.stand_in.inspect(|stand_in| abi.write(Kind::Request, false, array, index, stand_in.handle().0));
        request_table::put(Handle(abi.read(Kind::Request, false, array, index)), request);
    }
}

/// Puts into a receive's transfer what its status says.
#[inline(never)]
fn settle(abi: &Abi, transfer: &mut Transfer, members: Option<&comms::Members>, status: &RawStatus) {
    // MPI leaves the status of any other operation undefined, a nonblocking send-receive's in practice too.
    if [Function::RECV, Function::MRECV].contains(&transfer.function().blocking()) {
        let source = |rank| members.map_or(rank, |members| members.world_rank(rank));
        received::settle(abi, transfer, &status.decode(abi), source);
    }
}

#[inline(always)]
fn completion(call: &Call, handle: &Handle, status: &RawStatus, transfer: Option<&Transfer>) -> Deletion {
    Deletion {
        status: std::ptr::from_ref(status).cast(),
        transfer: transfer.map_or(std::ptr::null(), std::ptr::from_ref),
        ..keys::event(Kind::Request, handle, raw::REASON_COMPLETED, Some(call))
    }
}

/// For each taken request that a `Wait` or `Test` says it has finished with, the place of its status.
///
/// # Safety
/// The call has returned, with all its outputs written.
unsafe fn finished(call: &Call, taken: &Taken) -> SmallVec<[Option<usize>; 4]> {
    // SAFETY: the caller's promise.
    let int = |pointer: u64, index: usize| unsafe { *(pointer as *const c_int).add(index) };
    let flag = || word(call, plan::of(call.function).flag).is_none_or(|flag| int(flag, 0) != 0);
    let mut places: SmallVec<_> = smallvec::smallvec![None; taken.len()];
    let mut mark =
        |index: c_int, place| taken.binary_search_by_key(&(index as usize), |t| t.0).map(|at| places[at] = Some(place));
    match call.function {
        Function::WAITANY | Function::TESTANY => _ = flag().then(|| mark(int(call.args[2], 0), 0)),
        Function::WAITSOME | Function::TESTSOME => {
            (0..int(call.args[2], 0).max(0) as usize).for_each(|place| _ = mark(int(call.args[3], place), place));
        }
        _ if flag() => places.iter_mut().zip(taken.iter()).for_each(|(place, taken)| *place = Some(taken.0)),
        _ => {}
    }
    places
}

/// Ends a taken request, or puts it back. `status` is its own, if the call has finished with it.
///
/// # Safety
/// The call has returned, and `index` lies in its array.
#[inline(always)]
unsafe fn conclude(
    abi: &Abi,
    call: &Call,
    (index, handle, mut request): (usize, Handle, Box<Request>),
    array: u64,
    status: Option<&RawStatus>,
) {
    // SAFETY: the caller's promise.
    if Handle(unsafe { abi.read(Kind::Request, false, array, index) }) != abi.null(Kind::Request) {
        // SAFETY: as above.
        return unsafe { keep(abi, call, (index, handle, request), array, status) };
    }
    let status = status.unwrap_or(&RawStatus::EMPTY);
    if let Some(transfer) = &mut request.transfer {
        settle(abi, transfer, request.members.as_deref(), status);
    }
    let mut event = completion(call, &handle, status, request.transfer.as_ref());
    if let [only] = &request.attributes.0[..] {
        only.complete(&mut event);
        only.delete(&mut event);
    } else {
        std::hint::cold_path();
        request.attributes.0.iter().rev().for_each(|attribute| attribute.complete(&mut event));
        request.attributes.0.iter().rev().for_each(|attribute| attribute.delete(&mut event));
    }
    request_pool::give(request);
}

/// `conclude` for a request that is not complete, or is persistent.
#[inline(never)]
unsafe fn keep(
    abi: &Abi,
    call: &Call,
    (index, handle, mut request): (usize, Handle, Box<Request>),
    array: u64,
    status: Option<&RawStatus>,
) {
    let Some(status) = status.filter(|_| request.started) else {
        // SAFETY: the caller's promise.
        return unsafe { put_back(abi, array, index, request) };
    };
    request.started = false;
    let (attributes, mut transfer) = (request.attributes.clone(), request.transfer);
    if let Some(transfer) = &mut transfer {
        settle(abi, transfer, request.members.as_deref(), status);
    }
    // SAFETY: as above.
    unsafe { put_back(abi, array, index, request) };
    let mut event = completion(call, &handle, status, transfer.as_ref());
    attributes.0.iter().rev().for_each(|attribute| attribute.complete(&mut event));
}

/// `MPI_Wait`, which is common enough for a path of its own.
unsafe fn wait(link: *const raw::Link, call: &mut Call) -> c_int {
    let [pointer, given, ..] = call.args;
    // SAFETY: the call is the one that we got, and our status outlives it.
    unsafe {
        let abi = abi::running().filter(|_| pointer != 0 && call.flags & REPORTED == 0);
        let Some((abi, taken)) = abi.and_then(|abi| Some((abi, ManuallyDrop::new(take_one(abi, pointer, 0)?)))) else {
            std::hint::cold_path();
            return raw::next(link, call);
        };
        let (mut status, mut copy) = (RawStatus::EMPTY, std::mem::MaybeUninit::<Call>::uninit());
        let (is_ignored, copy) = (given == abi.status_ignore, copy.as_mut_ptr());
        // Only the words that count, one at a time as they were written: a wider read would have to wait.
        copy.cast::<u64>().write(std::ptr::from_ref(call).cast::<u64>().read_volatile());
        (&raw mut (*copy).caller).write(call.caller);
        (&raw mut (*copy).args)
            .cast::<[u64; 2]>()
            .write([pointer, if is_ignored { &raw mut status as u64 } else { given }]);
        let error = raw::next(link, copy);
        if !is_ignored && given != 0 {
            status = RawStatus::at(abi, given, 0);
        }
        *status.error(abi) = error;
        conclude(abi, call, ManuallyDrop::into_inner(taken), pointer, Some(&status));
        error
    }
}

unsafe fn complete(link: *const raw::Link, call: &mut Call) -> c_int {
    // SAFETY: the call is the one that we got; its arrays have the lengths that it gives, and our statuses outlive it.
    unsafe {
        let Some(abi) = abi::running() else { return raw::next(link, call) };
        let mut taken = take(abi, call);
        if taken.is_empty() {
            return raw::next(link, call);
        }
        let ((count, array), last) = (array_of(call), call.function.parameters().len() - 1);
        let many = call.function.parameters()[last].shape != qmpi_sdk::table::Shape::Pointer;
        let (mut copy, mut own) = (*call, ManuallyDrop::new(SmallVec::<[RawStatus; 4]>::new()));
        if call.args[last] == abi.status_ignore {
            own.resize(if many { count } else { 1 }, RawStatus::default());
            copy.args[last] = own.as_mut_ptr() as u64;
        }
        let error = raw::next(link, &mut copy);

        let in_statuses = error != 0 && many && forward::class_of(error) == abi::error("MPI_ERR_IN_STATUS");
        let has_outputs = error == 0 || in_statuses || (!many && !copy.args[..=last].contains(&0));
        let places = if has_outputs && copy.args[last] != 0 { finished(call, &taken) } else { SmallVec::new() };
        for (at, request) in taken.drain(..).enumerate() {
            let mut status = places.get(at).copied().flatten().map(|place| RawStatus::at(abi, copy.args[last], place));
            match status.as_mut().map(|status| status.error(abi)) {
                Some(own) if !in_statuses => *own = error,
                Some(own) if *own == abi::error("MPI_ERR_PENDING") => status = None,
                _ => {}
            }
            conclude(abi, call, request, array, status.as_ref());
        }
        ManuallyDrop::drop(&mut taken);
        ManuallyDrop::drop(&mut own);
        error
    }
}

/// Open MPI may put a new handle in a request's place when it is started.
unsafe fn start(link: *const raw::Link, call: &mut Call) -> c_int {
    // SAFETY: the call is the one that we got.
    unsafe {
        let Some(abi) = abi::running() else { return raw::next(link, call) };
        let taken = take(abi, call);
        let error = raw::next(link, call);
        for (index, _, mut request) in ManuallyDrop::into_inner(taken) {
            request.started |= error == 0;
            put_back(abi, array_of(call).1, index, request);
        }
        error
    }
}

unsafe fn free(link: *const raw::Link, call: &mut Call) -> c_int {
    // SAFETY: the call is the one that we got.
    unsafe {
        for (_, handle, request) in abi::running().into_iter().flat_map(|abi| ManuallyDrop::into_inner(take(abi, call)))
        {
            let transfer = request.transfer.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
            let mut event = Deletion { transfer, ..keys::event(Kind::Request, &handle, raw::REASON_FREED, Some(call)) };
            request.attributes.0.iter().rev().for_each(|attribute| attribute.delete(&mut event));
            request_pool::give(request);
        }
        raw::next(link, call)
    }
}

pub fn service(function: Function, watched: &dyn Fn(Function) -> bool) -> Option<Service> {
    let (all, receives) =
        (chain::has_service(raw::WANT_REQUESTS as u32), chain::has_service(raw::WANT_RECEIVES as u32));
    let follows = all || receives || chain::has_service(chain::REQUEST_ATTRIBUTES);
    // A tool that sees MPI_Start can ask what it starts.
    let persistent = || follows || watched(Function::START) || watched(Function::STARTALL);
    match function {
        _ if function.is(Traits::PERSISTENT) => persistent().then_some(make),
        _ if function.is(Traits::NONBLOCKING) => (all || (receives && function.is(Traits::RECEIVES))).then_some(make),
        Function::WAIT => follows.then_some(wait),
        _ if function.is(Traits::COMPLETES) => follows.then_some(complete),
        _ if function.is(Traits::STARTS) => persistent().then_some(start),
        Function::REQUEST_FREE => persistent().then_some(free),
        _ => None,
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_request_transfer(request: Handle, out: &mut Transfer) -> c_int {
    transfer(request).map(|transfer| *out = transfer).is_some().into()
}
