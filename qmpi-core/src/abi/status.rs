//! `MPI_Status`, in each ABI's layout.

use super::Mpi;
use qmpi_model::{Address, Handle, args};
use qmpi_sdk::Status;
use qmpi_select::Abi as Family;
use std::ffi::c_int;

/// Room for any MPI's status, as its `int`s.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct RawStatus([c_int; 8]);

/// No MPI's status has fewer `int`s.
const LEAST_INTS: usize = 5;

#[inline(always)]
fn ints_in_status(family: Family) -> usize {
    match family {
        Family::Mpich => LEAST_INTS,
        Family::OpenMpi => 6,
        Family::Standard | Family::Other => 8,
    }
}

/// `MPI_SOURCE`, `MPI_TAG` and `MPI_ERROR` follow each other from this `int` on.
#[inline(always)]
fn first_public_field(family: Family) -> usize {
    if family == Family::Mpich { 2 } else { 0 }
}

fn joined(low: c_int, high: u32) -> i64 {
    i64::from(low as u32) | i64::from(high) << 32
}

impl RawStatus {
    pub const EMPTY: RawStatus = RawStatus([0; 8]);

    pub fn source(&self, mpi: &Mpi) -> c_int {
        self.0[first_public_field(mpi.family)]
    }

    #[inline]
    pub fn error_mut(&mut self, mpi: &Mpi) -> &mut c_int {
        &mut self.0[first_public_field(mpi.family) + 2]
    }

    #[inline(always)]
    pub fn decode(&self, mpi: &Mpi) -> Status {
        match mpi.family {
            Family::Mpich => {
                let [count_low, count_high_and_cancelled, source, tag, error, ..] = self.0;
                let bytes = joined(count_low, count_high_and_cancelled as u32 >> 1);
                Status { source, tag, error, cancelled: count_high_and_cancelled & 1, bytes }
            }
            Family::OpenMpi => {
                let [source, tag, error, cancelled, count_low, count_high, ..] = self.0;
                Status { source, tag, error, cancelled, bytes: joined(count_low, count_high as u32) }
            }
            Family::Standard | Family::Other => self.decode_by_asking(mpi),
        }
    }

    /// The standard ABI leaves all but the three public fields to each MPI.
    #[inline(never)]
    fn decode_by_asking(self, mpi: &Mpi) -> Status {
        let [source, tag, error, ..] = self.0;
        let mut decoded = Status { source, tag, error, cancelled: 0, bytes: 0 };
        if mpi.is_running() {
            let status = Address::of(&self);
            let datatype = Handle(mpi.constants.value_of("MPI_BYTE").unwrap_or(0) as u64);
            // SAFETY: both functions only read the status, and each writes one integer of that type.
            unsafe {
                decoded.cancelled = mpi.functions.get(|flag| args::TestCancelled { status, flag }).unwrap_or(0);
                decoded.bytes = mpi.functions.get(|count| args::GetElementsX { status, datatype, count }).unwrap_or(0);
            }
        }
        decoded
    }
}

/// The statuses that a call was given, or one of ours.
#[derive(Clone, Copy)]
pub struct StatusArray {
    address: usize,
    length: usize,
    ints: usize,
}

impl StatusArray {
    /// The array is empty if the address is null or `MPI_STATUS_IGNORE`.
    ///
    /// # Safety
    /// Otherwise that many statuses lie there for as long as the result is used.
    #[inline(always)]
    pub unsafe fn new(mpi: &Mpi, address: u64, length: usize) -> StatusArray {
        let length = if address == 0 || address == mpi.status_ignore { 0 } else { length };
        StatusArray { address: address as usize, length, ints: ints_in_status(mpi.family) }
    }

    #[inline(always)]
    pub fn address_of(self, index: usize) -> u64 {
        (self.address + index * self.ints * size_of::<c_int>()) as u64
    }

    /// Writes the source of one status, and returns the one that it had.
    pub fn replace_source(self, mpi: &Mpi, index: usize, source: c_int) -> Option<c_int> {
        let field = (self.address_of(index) as *mut c_int).wrapping_add(first_public_field(mpi.family));
        // SAFETY: the status is one of the array's, which MPI is about to write or has written.
        (index < self.length).then(|| unsafe { field.replace(source) })
    }

    /// A copy of one status. It is read an `int` at a time, as MPI has just written it: a wider read would have to wait.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<RawStatus> {
        if index >= self.length {
            return None;
        }
        let first = self.address_of(index) as *const c_int;
        Some(RawStatus(std::array::from_fn(|int| {
            // SAFETY: the status is one of the array's, and has that `int`.
            if int < LEAST_INTS || int < self.ints { unsafe { first.add(int).read_volatile() } } else { 0 }
        })))
    }
}
