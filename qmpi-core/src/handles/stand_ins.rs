//! Handles of their own for requests that MPI shares.
//!
//! MPI answers an operation that is complete at once with one shared request. A stand-in takes its place in the
//! program: a completed generalized request, so that it is real to every function that we do not watch. A `Wait` or a
//! `Test` gets the shared request back, and the stand-in is used again.

use super::request_pool;
use super::request_table::{self, Request};
use crate::{abi, mpi};
use qmpi_sdk::{Address, Handle, args};
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::*};

/// Never freed. It belongs to one `Request` for good, and has a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
pub struct StandIn {
    /// 0 once MPI has freed it; its next use makes a new one.
    handle: AtomicU64,
    shared: AtomicU64,
    /// Null while it is idle or a call has taken the request, and `LOCKED` while someone works on the request.
    request: AtomicPtr<Request>,
}

const LOCKED: *mut Request = std::ptr::dangling_mut();

/// In front of the request table, by a hash of the handle.
static RECENT: [AtomicPtr<StandIn>; 1024] = [const { AtomicPtr::new(null_mut()) }; _];

#[inline(always)]
fn place(handle: Handle) -> &'static AtomicPtr<StandIn> {
    &RECENT[((handle.0 as u32).wrapping_mul(0x9e37_79b9) >> 22) as usize]
}

/// The stand-in that has this handle, if it was given out lately.
#[inline(always)]
pub fn recent(handle: Handle) -> Option<&'static StandIn> {
    // SAFETY: stand-ins are never freed.
    unsafe { place(handle).load(Acquire).as_ref() }.filter(|stand_in| stand_in.handle() == handle)
}

/// An empty request with a stand-in for the shared one, and the stand-in's handle.
#[inline(always)]
pub fn take(shared: Handle) -> Option<(Box<Request>, Handle)> {
    let request = request_pool::take(true);
    let stand_in = request.stand_in?;
    let handle = match stand_in.handle() {
        Handle(0) => stand_in.start()?,
        handle => handle,
    };
    stand_in.shared.store(shared.0, Relaxed);
    if !std::ptr::eq(place(handle).load(Relaxed), stand_in) {
        std::hint::cold_path();
        place(handle).store(std::ptr::from_ref(stand_in).cast_mut(), Release);
    }
    Some((request, handle))
}

/// `take`, if this thread has one that needs no further work and has room for an attribute.
#[inline(always)]
pub fn take_ready(shared: Handle) -> Option<(Box<Request>, &'static StandIn)> {
    let (request, stand_in) = request_pool::take_if(true, |request| {
        let is_ready = |stand_in: &&StandIn| {
            stand_in.handle().0 != 0 && std::ptr::eq(place(stand_in.handle()).load(Relaxed), *stand_in)
        };
        request.stand_in.filter(|_| request.attributes.0.capacity() > 0).filter(is_ready)
    })?;
    stand_in.shared.store(shared.0, Relaxed);
    Some((request, stand_in))
}

impl StandIn {
    #[inline(always)]
    pub fn handle(&self) -> Handle {
        Handle(self.handle.load(Relaxed))
    }

    #[inline(always)]
    pub fn shared(&self) -> Handle {
        Handle(self.shared.load(Relaxed))
    }

    #[inline(always)]
    pub fn hold(&self, request: Box<Request>) {
        self.request.store(Box::into_raw(request), Release);
    }

    /// Takes the request that it holds, and leaves null or `LOCKED`.
    #[inline(always)]
    fn exchange(&self, with: *mut Request) -> Option<Box<Request>> {
        loop {
            match self.request.load(Relaxed) {
                held if held.is_null() => return None,
                held if held != LOCKED && self.request.compare_exchange(held, with, Acquire, Relaxed).is_ok() => {
                    // SAFETY: `hold` made it from a box, and we have just taken it away.
                    return Some(unsafe { Box::from_raw(held) });
                }
                _ => {
                    std::hint::cold_path();
                    std::thread::yield_now();
                }
            }
        }
    }

    #[inline(always)]
    pub fn take_request(&self) -> Option<Box<Request>> {
        self.exchange(null_mut())
    }

    #[inline(always)]
    pub fn with_request<T>(&self, work: impl FnOnce(&mut Request) -> T) -> Option<T> {
        let mut request = self.exchange(LOCKED)?;
        let result = work(&mut request);
        self.hold(request);
        Some(result)
    }

    /// Makes the generalized request.
    #[cold]
    fn start(&'static self) -> Option<Handle> {
        let [query_fn, free_fn, cancel_fn] = [query as *const (), free as _, cancel as _].map(Address::of);
        let extra_state = Address::of(self);
        // SAFETY: the callbacks have MPI's signatures, and their state is never freed.
        unsafe {
            let request: Handle =
                mpi::get(|request| args::GrequestStart { query_fn, free_fn, cancel_fn, extra_state, request })?;
            self.handle.store(request.0, Relaxed);
            request_table::add_stand_in(self);
            mpi::call(args::GrequestComplete { request }).then_some(request)
        }
    }
}

extern "C" fn query(stand_in: &StandIn, status: Address) -> c_int {
    // SAFETY: a shared request is always live, and the status is MPI's.
    unsafe { mpi::get::<c_int, _>(|flag| args::RequestGetStatus { request: stand_in.shared(), flag, status }) };
    0
}

/// MPI is freeing it: at the end, or because the program completed it through `PMPI_`.
extern "C" fn free(stand_in: &StandIn) -> c_int {
    request_table::remove_stand_in(stand_in);
    stand_in.handle.store(0, Relaxed);
    if let Some(request) = stand_in.take_request() {
        request_pool::give(request);
    }
    0
}

extern "C" fn cancel(_: &StandIn, _: c_int) -> c_int {
    0
}

/// Has MPI free the idle ones before it goes down. No other thread is in MPI or can start it.
pub fn release() {
    let idle = request_table::stand_ins().into_iter().filter(|stand_in| stand_in.request.load(Relaxed).is_null());
    for mut request in idle.map(StandIn::handle) {
        // SAFETY: the request is ours.
        unsafe { mpi::call(args::RequestFree { request: Address::of(&raw mut request) }) };
    }
}

/// MPI has gone down. If it starts again, it gives other requests the handles of those that were still in use.
pub fn forget_all() {
    request_table::stand_ins().into_iter().for_each(|stand_in| _ = free(stand_in));
    request_table::clear();
}

/// Learns Intel MPI's shared requests, as those that it gives twice. The world model must be up.
pub fn probe() {
    let Some(abi) = abi::get().filter(|abi| abi.library.to_bytes().starts_with(b"Intel")) else { return };
    let Some(datatype) = abi.constant("MPI_BYTE").map(|byte| Handle(byte as u32 as u64)) else { return };
    let (buf, count, peer, tag, comm) = (Address::default(), 0, abi.proc_null.into(), 0, abi.own);
    // SAFETY: empty messages to and from no one, and each is waited for.
    unsafe {
        let send = || mpi::get(|request| args::Isend { buf, count, datatype, dest: peer, tag, comm, request });
        let receive = || mpi::get(|request| args::Irecv { buf, count, datatype, source: peer, tag, comm, request });
        let pairs: [[Option<Handle>; 2]; 2] = [[send(), send()], [receive(), receive()]];
        for (shared, pair) in abi::PROBED_SHARED.iter().zip(pairs) {
            pair[0].filter(|_| pair[0] == pair[1]).inspect(|handle| shared.store(handle.0, Relaxed));
            for mut request in pair.into_iter().flatten() {
                mpi::call(args::Wait {
                    request: Address::of(&raw mut request),
                    status: Address(abi.status_ignore as usize),
                });
            }
        }
    }
}
