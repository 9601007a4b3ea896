//! Handles of their own for requests that MPI shares.
//!
//! MPI answers an operation that is complete at once with one shared request. A stand-in takes its place in the
//! program: a completed generalized request, so that it is real to every function that we do not watch. A `Wait` or a
//! `Test` gets the shared request back, and the stand-in is used again.

use crate::{abi, mpi};
use parking_lot::Mutex;
use qmpi_sdk::{Address, Handle, args};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub struct StandIn {
    handle: AtomicU64,
    shared: AtomicU64,
}

static IDLE: Mutex<Vec<&'static StandIn>> = Mutex::new(Vec::new());

extern "C" fn query(stand_in: &StandIn, status: Address) -> c_int {
    // SAFETY: a shared request is always live, and the status is MPI's.
    unsafe { mpi::get::<c_int, _>(|flag| args::RequestGetStatus { request: stand_in.shared(), flag, status }) };
    0
}

/// MPI is freeing it: at the end, or because the program completed it through `PMPI_`.
extern "C" fn free(stand_in: *mut StandIn) -> c_int {
    // SAFETY: `take` leaked it, and once the table has forgotten it nothing else refers to it.
    unsafe {
        super::requests::forget((*stand_in).handle());
        drop(Box::from_raw(stand_in));
    }
    0
}

extern "C" fn cancel(_: &StandIn, _: c_int) -> c_int {
    0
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

impl StandIn {
    #[inline]
    pub fn take(shared: Handle) -> Option<&'static StandIn> {
        let idle = IDLE.lock().pop();
        idle.or_else(Self::new).inspect(|stand_in| stand_in.shared.store(shared.0, Relaxed))
    }

    #[cold]
    fn new() -> Option<&'static StandIn> {
        let stand_in: &StandIn = Box::leak(Box::default());
        let [query_fn, free_fn, cancel_fn] = [query as *const (), free as _, cancel as _].map(Address::of);
        // SAFETY: the callbacks have MPI's signatures, and their state lives until `free`.
        unsafe {
            let request: Handle = mpi::get(|request| args::GrequestStart {
                query_fn,
                free_fn,
                cancel_fn,
                extra_state: Address::of(stand_in),
                request,
            })?;
            stand_in.handle.store(request.0, Relaxed);
            mpi::call(args::GrequestComplete { request }).then_some(stand_in)
        }
    }

    #[inline]
    pub fn handle(&self) -> Handle {
        Handle(self.handle.load(Relaxed))
    }

    #[inline]
    pub fn shared(&self) -> Handle {
        Handle(self.shared.load(Relaxed))
    }

    #[inline]
    pub fn give_back(&'static self) {
        IDLE.lock().push(self);
    }
}

/// Frees the idle ones before MPI goes down.
pub fn release() {
    for mut request in std::mem::take(&mut *IDLE.lock()).into_iter().map(StandIn::handle) {
        // SAFETY: the request is ours.
        unsafe { mpi::call(args::RequestFree { request: Address::of(&raw mut request) }) };
    }
}
