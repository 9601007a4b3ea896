//! The real MPI's functions, and the core's own calls to them.

use crate::arch;
use crate::names::Form;
use qmpi_model::{Address, Args, Function};
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The addresses of MPI's functions by form, with 0 for one that is missing.
pub struct Functions {
    real: [usize; Form::COUNT],
    next: [AtomicUsize; Form::COUNT],
}

fn present(address: usize) -> Option<usize> {
    (address != 0).then_some(address)
}

impl Functions {
    /// `find` gives the address of a function that the MPI library defines.
    pub fn find(find: &dyn Fn(&str) -> Option<usize>) -> Functions {
        let mut real = [0; Form::COUNT];
        for form in Form::all() {
            real[form.index()] = find(&form.profiling_name()).or_else(|| find(form.name())).unwrap_or(0);
        }
        Functions { next: real.map(AtomicUsize::new), real }
    }

    /// MPI's own function, under its `PMPI_` name.
    #[inline]
    pub fn real(&self, form: Form) -> Option<usize> {
        present(self.real[form.index()])
    }

    pub fn has(&self, function: Function) -> bool {
        self.real(Form::plain(function)).is_some()
    }

    /// What the program would have called without us: MPI, or a profiler that the site has put in front of it.
    #[inline]
    pub fn next(&self, form: Form) -> Option<usize> {
        present(self.next_or_null(form))
    }

    /// `next` without its test, for a link that exists only where the function does.
    #[inline(always)]
    pub fn next_or_null(&self, form: Form) -> usize {
        self.next[form.index()].load(Relaxed)
    }

    pub fn set_profiler(&self, form: Form, wrapper: Option<usize>) {
        self.next[form.index()].store(wrapper.unwrap_or(self.real[form.index()]), Relaxed);
    }

    pub fn has_profiler(&self, function: Function) -> bool {
        self.next(Form::plain(function)) != self.real(Form::plain(function))
    }

    /// Calls MPI itself, past every tool and service, and says whether that succeeded.
    ///
    /// # Safety
    /// The arguments are valid for MPI.
    #[inline]
    pub unsafe fn call<A: Args>(&self, args: A) -> bool {
        let Some(target) = self.real(Form::plain(A::FUNCTION)) else { return false };
        let word_count = size_of::<A>() / size_of::<u64>();
        // SAFETY: the struct holds the function's arguments as words, in order.
        unsafe { arch::invoke::<c_int>(target, (&raw const args).cast(), word_count) == 0 }
    }

    /// Calls a function that has one output, of type `T`, whose address `args` is given.
    ///
    /// # Safety
    /// The other arguments are valid for MPI, and it writes no more than a `T`.
    #[inline]
    pub unsafe fn get<T: Default, A: Args>(&self, args: impl FnOnce(Address) -> A) -> Option<T> {
        let mut value = T::default();
        // SAFETY: the output is our own variable, which outlives the call.
        unsafe { self.call(args(Address::of_output(&mut value))) }.then_some(value)
    }
}
