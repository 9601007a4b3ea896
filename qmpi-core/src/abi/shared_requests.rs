//! Finds the requests that MPI hands out for many operations at once, as it may for any that is complete at once.
//!
//! Each MPI and each transport has its own, so they are observed and not listed. A request is shared if:
//!
//! - MPICH's ABI marks it as built in;
//! - it is a pointer to a variable of MPI's or of one of its plugins, and not to an object that was allocated; or
//! - MPI gives it twice in a row when it has just come up.
//!
//! The request service catches any other when MPI hands it out while it is still in use.

use super::{LiveHandle, Mpi, mpich_handle};
use once_cell::race::OnceBox;
use qmpi_model::{Address, Handle, args};
use qmpi_select::Abi as Family;
use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

const NO_REQUEST: u64 = u64::MAX;

pub struct SharedRequests {
    /// Those that have been found. If there are more, each of the others is found again when it comes.
    known: [AtomicU64; 4],
    /// Where the variables of MPI and of its plugins lie, in order.
    static_data: OnceBox<Vec<Range<usize>>>,
    /// The index of the first of those that lay above the last request. MPI allocates its requests close together.
    next_above: AtomicUsize,
}

impl SharedRequests {
    pub fn new() -> SharedRequests {
        SharedRequests {
            known: [const { AtomicU64::new(NO_REQUEST) }; 4],
            static_data: OnceBox::new(),
            next_above: AtomicUsize::new(0),
        }
    }

    fn remember(&self, Handle(word): Handle) {
        for place in &self.known {
            if place.compare_exchange(NO_REQUEST, word, Relaxed, Relaxed).is_ok() || place.load(Relaxed) == word {
                return;
            }
        }
    }

    fn is_in_static_data(&self, address: usize) -> bool {
        let Some(ranges) = self.static_data.get() else { return false };
        let index = ranges.partition_point(|range| range.end <= address);
        self.next_above.store(index, Relaxed);
        ranges.get(index).is_some_and(|range| range.contains(&address))
    }

    /// Whether the address lies in the same gap between variables as the last one did.
    #[inline(always)]
    fn is_in_last_gap(&self, address: usize) -> bool {
        let (ranges, index) = (self.static_data.get().map_or(&[][..], Vec::as_slice), self.next_above.load(Relaxed));
        ranges.get(index.wrapping_sub(1)).is_none_or(|below| below.end <= address)
            && ranges.get(index).is_none_or(|above| address < above.start)
    }
}

fn is_built_in(mpich_request: u64) -> bool {
    mpich_request >> mpich_handle::KIND_SHIFT == mpich_handle::BUILT_IN_REQUEST
}

impl Mpi {
    /// Whether the request has been seen to be shared. It calls nothing.
    #[inline(always)]
    pub fn is_known_shared_request(&self, Handle(word): Handle) -> bool {
        self.shared_requests.known.iter().any(|known| known.load(Relaxed) == word)
            || (self.family == Family::Mpich && is_built_in(word))
    }

    /// Whether MPI hands this request out for many operations at once.
    #[inline(always)]
    pub fn is_shared_request(&self, request: Handle) -> bool {
        self.is_known_shared_request(request)
            || (self.family != Family::Mpich
                && !self.shared_requests.is_in_last_gap(request.0 as usize)
                && self.is_static_request(request))
    }

    #[inline(never)]
    fn is_static_request(&self, request @ Handle(word): Handle) -> bool {
        if word % 4 != 0 || !self.shared_requests.is_in_static_data(word as usize) {
            return false;
        }
        // MPICH behind the standard ABI also keeps its first ordinary requests in a variable.
        let is_shared = self.family == Family::OpenMpi
            || self.version.to_bytes().starts_with(b"Open MPI")
            // SAFETY: the handle points into the MPI library's data, which stays mapped. There MPICH's objects begin
            // with their native handle.
            || is_built_in(unsafe { *(word as *const u32) }.into());
        if is_shared {
            self.shared_requests.remember(request);
        }
        is_shared
    }

    /// Takes the addresses of the variables of MPI and of the plugins that it has loaded in coming up.
    pub fn set_static_data(&self, mut ranges: Vec<Range<usize>>) {
        ranges.sort_by_key(|range| range.start);
        self.shared_requests.static_data.get_or_init(|| Box::new(ranges));
    }

    /// Asks twice for a send to no one, and twice for a receive. `_world` shows that the world model is up.
    pub fn probe_shared_requests(&self, _world: LiveHandle) {
        // Open MPI's are all variables, and its own counters would show our calls.
        if self.family == Family::OpenMpi {
            return;
        }
        let datatype = Handle(self.constants.value_of("MPI_BYTE").unwrap_or(0) as u64);
        let (buf, count, peer, tag, comm) = (Address::default(), 0, self.proc_null.into(), 0, self.comm_self);
        let (functions, status) = (&self.functions, Address(self.status_ignore as usize));
        // SAFETY: the messages are empty and go to and come from no one, and each request is waited for.
        unsafe {
            let send = || functions.get(|request| args::Isend { buf, count, datatype, dest: peer, tag, comm, request });
            let receive =
                || functions.get(|request| args::Irecv { buf, count, datatype, source: peer, tag, comm, request });
            let pairs: [[Option<Handle>; 2]; 2] = [[send(), send()], [receive(), receive()]];
            for [first, second] in pairs {
                if let Some(shared) = first.filter(|_| first == second) {
                    self.shared_requests.remember(shared);
                }
                for mut request in [first, second].into_iter().flatten() {
                    functions.call(args::Wait { request: Address::of_output(&mut request), status });
                }
            }
        }
    }

    /// On MPICH 5, Intel MPI and MVAPICH 4, `MPI_Request_get_status` makes a complete persistent request inactive, against the
    /// standard. The wait that follows then gives an empty status and no error.
    pub fn may_end_persistent_when_asked(&self) -> bool {
        self.family != Family::OpenMpi
    }

    /// Whether a request is complete, without ending it.
    ///
    /// # Safety
    /// MPI has just handed it out.
    pub unsafe fn is_complete(&self, request: Handle) -> bool {
        let mut status = super::RawStatus::EMPTY;
        let status = Address::of_output(&mut status);
        // SAFETY: the request is live, and the status has room for any MPI's.
        let flag: Option<c_int> =
            unsafe { self.functions.get(|flag| args::RequestGetStatus { request, flag, status }) };
        flag.is_some_and(|flag| flag != 0)
    }
}

#[test]
fn the_last_gap_never_hides_a_variable() {
    let shared = SharedRequests::new();
    shared.static_data.get_or_init(|| Box::new(vec![2..4, 4..5, 8..10]));
    for last in 0..12 {
        let is_variable = shared.is_in_static_data(last);
        assert_eq!((is_variable, shared.is_in_last_gap(last)), ([2, 3, 4, 8, 9].contains(&last), !is_variable));
        assert!(![2, 3, 4, 8, 9].into_iter().any(|variable| shared.is_in_last_gap(variable)));
    }
}
