//! Requests: their attributes, what they move, and their completion.
//!
//! A call that may free a request first takes it out of the table, and puts it back if it survives. MPI may give a
//! freed handle to another thread at once, and that thread must not find our entry.

use super::keys::{self, Attribute, Attributes};
use super::stand_ins::StandIn;
use crate::Table;
use crate::abi::{self, Abi};
use crate::access::comms::{self, Members};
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

#[derive(Default)]
struct Request {
    attributes: Attributes,
    stand_in: Option<&'static StandIn>,
    transfer: Option<Transfer>,
    /// For a receive from any source on a communicator other than the world.
    members: Option<Arc<Members>>,
    /// A persistent request that has been started and has not completed.
    started: bool,
}

static REQUESTS: Table<Handle, Box<Request>> = crate::table();

pub fn transfer(request: Handle) -> Option<Transfer> {
    REQUESTS.get(&request)?.transfer
}

pub fn forget(request: Handle) {
    REQUESTS.remove(&request);
}

pub fn attributes<T>(request: Handle, work: impl FnOnce(&mut Attributes) -> Option<T>) -> Option<T> {
    work(&mut REQUESTS.get_mut(&request)?.attributes)
}

/// Gives the program a stand-in if its request is shared.
///
/// # Safety
/// `pointer` leads to the program's variable, which holds the live `handle`.
#[inline(always)]
unsafe fn make_unique(abi: &Abi, pointer: u64, handle: &mut Handle) -> Option<&'static StandIn> {
    // SAFETY: the caller's promise.
    unsafe {
        abi.is_shared(*handle).then(|| StandIn::take(*handle))?.inspect(|stand_in| {
            *handle = stand_in.handle();
            abi.write(Kind::Request, false, pointer, 0, handle.0);
        })
    }
}

/// # Safety
/// As for `make_unique`.
#[inline]
pub unsafe fn set(abi: &Abi, pointer: u64, handle: &mut Handle, attribute: Attribute) -> Option<Attribute> {
    // SAFETY: the caller's promise.
    let stand_in = unsafe { make_unique(abi, pointer, handle) };
    REQUESTS
        .entry(*handle)
        .or_insert_with(|| Box::new(Request { stand_in, ..Request::default() }))
        .attributes
        .set(attribute)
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
            let stand_in = make_unique(abi, pointer, &mut handle);
            REQUESTS.insert(
                handle,
                Box::new(Request { stand_in, transfer: Some(transfer), members, ..Request::default() }),
            );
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
        let (_, request) = REQUESTS.remove(&handle)?;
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
        REQUESTS.insert(Handle(abi.read(Kind::Request, false, array, index)), request);
    }
}

impl Request {
    /// Runs the callbacks of a request that is gone.
    #[inline(always)]
    fn end(&mut self, event: Deletion) {
        while let Some(attribute) = self.attributes.0.pop() {
            attribute.delete(event);
        }
        self.stand_in.inspect(|stand_in| stand_in.give_back());
    }

    #[inline(always)]
    fn outcome(&self, abi: &Abi, status: &RawStatus) -> Option<Transfer> {
        let mut transfer = self.transfer?;
        // MPI leaves the status of any other operation undefined, a nonblocking send-receive's in practice too.
        if [Function::RECV, Function::MRECV].contains(&transfer.function().blocking()) {
            let source = |rank| self.members.as_ref().map_or(rank, |members| members.world_rank(rank));
            received::settle(abi, &mut transfer, &status.decode(abi), source);
        }
        Some(transfer)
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
    status: Option<RawStatus>,
) {
    // SAFETY: the caller's promise.
    let is_gone = Handle(unsafe { abi.read(Kind::Request, false, array, index) }) == abi.null(Kind::Request);
    if !(is_gone || (request.started && status.is_some())) {
        // SAFETY: as above.
        return unsafe { put_back(abi, array, index, request) };
    }
    let status = status.unwrap_or_default();
    let transfer = request.outcome(abi, &status);
    let event = Deletion {
        status: (&raw const status).cast(),
        transfer: transfer.as_ref().map_or(std::ptr::null(), std::ptr::from_ref),
        ..keys::event(Kind::Request, &handle, raw::REASON_COMPLETED, Some(call))
    };
    if is_gone {
        request.attributes.0.iter().rev().for_each(|attribute| attribute.complete(event));
        request.end(event);
    } else {
        request.started = false;
        let attributes = request.attributes.clone();
        // SAFETY: as above.
        unsafe { put_back(abi, array, index, request) };
        attributes.0.iter().rev().for_each(|attribute| attribute.complete(event));
    }
}

/// `MPI_Wait`, which is common enough for a path of its own.
unsafe fn wait(link: *const raw::Link, call: &mut Call) -> c_int {
    let [pointer, given, ..] = call.args;
    // SAFETY: the call is the one that we got, and our status outlives it.
    unsafe {
        let abi = abi::running().filter(|_| pointer != 0 && call.flags & REPORTED == 0);
        let Some((abi, taken)) = abi.and_then(|abi| Some((abi, ManuallyDrop::new(take_one(abi, pointer, 0)?)))) else {
            return raw::next(link, call);
        };
        let (mut status, mut copy) = (RawStatus::default(), std::mem::MaybeUninit::<Call>::uninit());
        let is_ignored = given == abi.status_ignore;
        let copy = copy.as_mut_ptr();
        copy.cast::<[u64; 2]>().write(std::ptr::from_ref(call).cast::<[u64; 2]>().read());
        (&raw mut (*copy).args)
            .cast::<[u64; 2]>()
            .write([pointer, if is_ignored { &raw mut status as u64 } else { given }]);
        let error = raw::next(link, copy);
        if !is_ignored && given != 0 {
            status = RawStatus::at(abi, given, 0);
        }
        *status.error(abi) = error;
        conclude(abi, call, ManuallyDrop::into_inner(taken), pointer, Some(status));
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
            conclude(abi, call, request, array, status);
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
        for (_, handle, mut request) in
            abi::running().into_iter().flat_map(|abi| ManuallyDrop::into_inner(take(abi, call)))
        {
            let transfer = request.transfer;
            let transfer = transfer.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
            request.end(Deletion { transfer, ..keys::event(Kind::Request, &handle, raw::REASON_FREED, Some(call)) });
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
