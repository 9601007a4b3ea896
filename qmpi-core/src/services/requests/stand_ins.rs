//! Handles of their own for requests that MPI shares.
//!
//! MPI answers an operation that is complete at once with one shared request. A stand-in takes its place in the
//! program: a completed generalized request, so that it is real to every function that we do not watch. A `Wait` or a
//! `Test` gets the shared request back, and the stand-in is used again.

use super::exchange::Exchange;
use super::pool::RecordKind;
use super::{Entry, Record, Requests};
use crate::abi::{HandleVariable, Mpi};
use crate::services::keys::Attribute;
use crate::support::cache_place;
use qmpi_model::{Address, Handle, args};
use std::ffi::c_int;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::*};

/// It is never freed. It belongs to one record for good, and has a cache line of its own.
#[repr(align(64))]
pub struct StandIn {
    /// [`NO_HANDLE`] at first, and once MPI has freed the generalized request. Its next use then makes a new one.
    handle: AtomicU64,
    /// The request that it stands for.
    shared: AtomicU64,
    /// Empty while the stand-in is idle, or a call has taken the record.
    pub(super) record: Exchange<Record>,
    requests: &'static Requests,
    mpi: &'static Mpi,
}

const NO_HANDLE: Handle = Handle(0);
const RECENT_PLACES: usize = 1024;

/// The stand-ins that were given out lately, by a hash of their handle. It is quicker than the table.
pub struct RecentStandIns([AtomicPtr<StandIn>; RECENT_PLACES]);

impl RecentStandIns {
    pub const fn new() -> RecentStandIns {
        RecentStandIns([const { AtomicPtr::new(std::ptr::null_mut()) }; RECENT_PLACES])
    }

    #[inline(always)]
    fn place(&self, handle: Handle) -> &AtomicPtr<StandIn> {
        &self.0[cache_place::<RECENT_PLACES>(handle)]
    }

    #[inline(always)]
    pub fn find(&self, handle: Handle) -> Option<&'static StandIn> {
        // SAFETY: each pointer is null or leads to a stand-in, and those are never freed.
        unsafe { self.place(handle).load(Acquire).as_ref() }.filter(|stand_in| stand_in.handle() == handle)
    }

    #[inline(always)]
    fn has(&self, stand_in: &StandIn) -> bool {
        std::ptr::eq(self.place(stand_in.handle()).load(Relaxed), stand_in)
    }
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

    /// Takes the place of the shared request in the program's variable.
    #[inline(always)]
    fn replace(&self, variable: HandleVariable) {
        self.shared.store(variable.get().0, Relaxed);
        variable.set(self.handle());
    }

    /// Makes the generalized request, and returns whether that worked.
    #[cold]
    fn start(&'static self) -> bool {
        let [query_fn, free_fn, cancel_fn] = [query as *const (), free as _, cancel as _].map(Address::of);
        let (extra_state, functions) = (Address::of(self), &self.mpi.functions);
        // SAFETY: the callbacks have MPI's signatures, and their state is never freed.
        let started = unsafe {
            functions.get(|request| args::GrequestStart { query_fn, free_fn, cancel_fn, extra_state, request })
        };
        let Some(request @ Handle(word)) = started else { return false };
        self.handle.store(word, Relaxed);
        self.requests.with_entry(request, |entry| *entry = Some(Entry::StandIn(self)));
        // SAFETY: the request has just been started.
        unsafe { functions.call(args::GrequestComplete { request }) }
    }

    fn forget_handle(&self) {
        self.requests.with_entry(self.handle(), Option::take);
        self.handle.store(NO_HANDLE.0, Relaxed);
        if let Some(record) = self.record.take() {
            self.requests.pool.give(record);
        }
    }
}

extern "C" fn query(stand_in: &StandIn, status: Address) -> c_int {
    let request = stand_in.shared();
    // SAFETY: a shared request is always live, and the status is MPI's own.
    unsafe { stand_in.mpi.functions.get::<c_int, _>(|flag| args::RequestGetStatus { request, flag, status }) };
    0
}

/// MPI is freeing the generalized request: at the end, or because the program has completed it through `PMPI_`.
extern "C" fn free(stand_in: &StandIn) -> c_int {
    let mut request = stand_in.shared();
    if !stand_in.record.is_empty() && !stand_in.mpi.is_shared_request(request) {
        // SAFETY: the stand-in is in use, so MPI has not been given the request that it stands for.
        unsafe { stand_in.mpi.functions.call(args::RequestFree { request: Address::of_output(&mut request) }) };
    }
    stand_in.forget_handle();
    0
}

extern "C" fn cancel(_: &StandIn, _is_complete: c_int) -> c_int {
    0
}

impl Requests {
    #[cold]
    fn new_record_with_stand_in(&'static self, mpi: &'static Mpi) -> Box<Record> {
        let stand_in =
            StandIn { handle: NO_HANDLE.0.into(), shared: 0.into(), record: Exchange::new(), requests: self, mpi };
        Box::new(Record { stand_in: Some(Box::leak(Box::new(stand_in))), ..Record::default() })
    }

    /// Whether MPI has just handed out a complete request whose handle is still in use, and so shares it.
    ///
    /// The handle may also be that of a request which the program has ended through `PMPI_`. A stand-in is right
    /// for any complete request, but the handle cannot be remembered as shared.
    #[inline(always)]
    pub(super) fn is_given_again(&self, mpi: &Mpi, variable: HandleVariable) -> bool {
        self.may_know(variable.get()) && self.is_known_and_complete(mpi, variable.get())
    }

    #[cold]
    fn is_known_and_complete(&self, mpi: &Mpi, request: Handle) -> bool {
        // SAFETY: MPI has just handed the request out.
        self.with_entry(request, |entry| entry.is_some()) && unsafe { mpi.is_complete(request) }
    }

    /// Gives the program's complete request a stand-in. The result is that one's empty record, to be put back.
    #[inline(always)]
    pub(super) fn give_stand_in(&'static self, mpi: &'static Mpi, variable: HandleVariable) -> Option<Box<Record>> {
        let record = self.pool.take(RecordKind::WithStandIn).unwrap_or_else(|| self.new_record_with_stand_in(mpi));
        let stand_in = record.stand_in?;
        if stand_in.handle() == NO_HANDLE && !stand_in.start() {
            return None;
        }
        if !self.recent_stand_ins.has(stand_in) {
            qmpi_model::hint::cold_path();
            self.recent_stand_ins.place(stand_in.handle()).store(std::ptr::from_ref(stand_in).cast_mut(), Release);
        }
        stand_in.replace(variable);
        Some(record)
    }

    /// Gives a shared request a stand-in with one attribute, if this thread has one that needs no further work.
    #[inline(always)]
    pub fn replace_with_ready_stand_in(&self, variable: HandleVariable, attribute: impl FnOnce() -> Attribute) -> bool {
        let is_ready = |stand_in: &StandIn| stand_in.handle() != NO_HANDLE && self.recent_stand_ins.has(stand_in);
        let record =
            self.pool.take_own_if(|record| record.attributes.has_room() && record.stand_in.is_some_and(is_ready));
        // Nothing is dropped on this path, so that it needs no frame.
        let Some(mut record) = record.map(std::mem::ManuallyDrop::new) else { return false };
        let Some(stand_in) = record.stand_in else { return false };
        stand_in.replace(variable);
        record.attributes.set_only(attribute());
        stand_in.record.put(std::mem::ManuallyDrop::into_inner(record));
        true
    }

    fn stand_ins(&self) -> Vec<&'static StandIn> {
        self.table.collect(|entry| if let Entry::StandIn(stand_in) = *entry { Some(stand_in) } else { None })
    }

    /// Has MPI free the idle ones before it goes down. No other thread is in MPI or can start it.
    pub fn free_idle_stand_ins(&self, mpi: &Mpi) {
        for stand_in in self.stand_ins().into_iter().filter(|stand_in| stand_in.record.is_empty()) {
            let mut request = stand_in.handle();
            // SAFETY: the request is ours, and the program no longer has it.
            unsafe { mpi.functions.call(args::RequestFree { request: Address::of_output(&mut request) }) };
        }
    }

    /// MPI has gone down. If it starts again, it gives other requests the handles of those that were still in use.
    pub fn forget_all(&self) {
        for stand_in in self.stand_ins() {
            stand_in.forget_handle();
        }
        self.table.clear();
    }
}
