//! The real MPI's functions, and the core's own calls to them.

use crate::symbols::Form;
use qmpi_sdk::table::Args;
use qmpi_sdk::{Address, Function, Handle, args};
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The real MPI's `PMPI_` functions by form; 0 for one that it lacks.
pub static REAL: [AtomicUsize; Form::COUNT] = [const { AtomicUsize::new(0) }; _];
/// What the program would have called without us: MPI, or a profiler that the site puts in front of it.
pub static NEXT: [AtomicUsize; Form::COUNT] = [const { AtomicUsize::new(0) }; _];

#[inline]
pub fn real(function: Function) -> usize {
    REAL[Form::new(function, false).0].load(Relaxed)
}

/// Calls MPI itself, past every tool and service, and says whether that succeeded.
///
/// # Safety
/// The arguments are valid for MPI.
#[inline]
pub unsafe fn call<A: Args>(args: A) -> bool {
    let target = real(A::FUNCTION);
    // SAFETY: the struct holds the function's arguments as words.
    target != 0 && unsafe { crate::arch::invoke::<c_int>(target, (&raw const args).cast(), size_of::<A>() / 8) } == 0
}

/// Calls a function that has one output, of type `T`.
///
/// # Safety
/// As for `call`.
#[inline]
pub unsafe fn get<T: Default, A: Args>(args: impl FnOnce(Address) -> A) -> Option<T> {
    let mut value = T::default();
    // SAFETY: the caller's promise.
    unsafe { call(args(Address::of(&raw mut value))) }.then_some(value)
}

/// A group that the core holds for a moment.
pub struct Group(Handle);

impl Group {
    /// # Safety
    /// The arguments are valid for MPI, and the output is a new group.
    pub unsafe fn from<A: Args>(args: impl FnOnce(Address) -> A) -> Option<Group> {
        // SAFETY: the caller's promise.
        unsafe { get(args) }.map(Group)
    }

    pub fn size(&self) -> c_int {
        // SAFETY: the group is live.
        unsafe { get(|size| args::GroupSize { group: self.0, size }) }.unwrap_or(0)
    }

    pub fn rank(&self) -> c_int {
        // SAFETY: the group is live.
        unsafe { get(|rank| args::GroupRank { group: self.0, rank }) }.unwrap_or(-1)
    }

    /// The ranks in `other` of these members, each below the size; negative for one that is not there.
    pub fn translate(&self, ranks: &[c_int], other: &Group) -> Vec<c_int> {
        let mut translated = vec![-1; ranks.len()];
        let (ranks1, ranks2) = (Address::of(ranks), Address::of(translated.as_mut_ptr()));
        // SAFETY: both groups are live, and both arrays have that length.
        unsafe {
            call(args::GroupTranslateRanks { group1: self.0, n: ranks.len() as i64, ranks1, group2: other.0, ranks2 })
        };
        translated
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: the group is ours to free.
        unsafe { call(args::GroupFree { group: Address::of(&raw mut self.0) }) };
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_mpi_has(function: c_int, large: c_int) -> c_int {
    let form = crate::access::function(function).map(|function| Form::new(function, large != 0));
    form.is_some_and(|form| NEXT[form.0].load(Relaxed) != 0).into()
}
