//! Shows a `_c` call to a tool that wraps only the plain form. mpi4py makes such calls wherever MPI has them.

use crate::chain::{ValidCall, count_pointers, counts_fit};
use crate::services::{Inspection, Services};
use qmpi_model::Traits;
use qmpi_sdk::raw::{self, Call, Link};
use std::cell::Cell;
use std::ffi::c_int;
use std::mem::ManuallyDrop;

/// One argument that points to counts.
struct Counts {
    index: usize,
    /// The program's own 64-bit counts, if MPI writes them; else null.
    output: *mut i64,
    /// The `int`s that the tool sees in their place.
    narrow: Vec<Cell<c_int>>,
}

/// A call in both its forms. It is the state of the link that stands after the tool.
struct Narrowed {
    large: *const Call,
    counts: Vec<Counts>,
    /// `MPI_UNDEFINED`, which the plain form gives for a count that does not fit.
    undefined: c_int,
    /// The tool has passed the call on with the counts that it was given.
    is_widened: Cell<bool>,
}

impl Narrowed {
    fn narrow(&self, count: i64) -> c_int {
        count.try_into().unwrap_or(self.undefined)
    }

    /// Each count that MPI writes: the program's own, and the `int` in its place.
    fn outputs(&self) -> impl Iterator<Item = (*mut i64, &Cell<c_int>)> {
        let outputs = self.counts.iter().filter(|counts| !counts.output.is_null());
        outputs.flat_map(|counts| (0..).map(|element| counts.output.wrapping_add(element)).zip(&counts.narrow))
    }
}

/// There is no plain form if a count that MPI reads does not fit an `int`.
fn narrow(services: &Services, call: &ValidCall) -> Option<Narrowed> {
    let mpi = services.running_mpi().filter(|_| counts_fit(call))?;
    let inspection = Inspection::of(services, call)?;
    let undefined = mpi.constants.value_of("MPI_UNDEFINED").unwrap_or(-1) as c_int;
    let mut narrowed = Narrowed { large: &**call, counts: Vec::new(), undefined, is_widened: false.into() };
    for index in count_pointers(call.function) {
        let argument = inspection.argument(index)?;
        let fit = |count: u64| {
            if argument.parameter.input {
                c_int::try_from(count as i64).ok()
            } else {
                Some(narrowed.narrow(count as i64))
            }
        };
        let narrow: Vec<Cell<c_int>> =
            inspection.elements(argument).map(|count| fit(count).map(Cell::new)).collect::<Option<_>>()?;
        let output = if argument.parameter.output { argument.word as *mut i64 } else { std::ptr::null_mut() };
        // What MPI ignores stays as the program gave it.
        if !narrow.is_empty() {
            narrowed.counts.push(Counts { index, output, narrow });
        }
    }
    Some(narrowed)
}

/// The link after the tool. It gives the call its `_c` form back, unless the tool has put in counts of its own.
unsafe extern "C-unwind" fn widen(link: *const Link, call: *mut Call) -> c_int {
    // SAFETY: `with_plain_form` has made the link and its state, and its frame is still there. The program's counts
    // are the same as the plain ones that they replace.
    unsafe {
        let (narrowed, mut wide) = (&*(*link).state.cast::<Narrowed>(), *call);
        let given = |index: usize| match narrowed.counts.iter().find(|counts| counts.index == index) {
            Some(counts) => counts.narrow.as_ptr() as u64,
            None => (*narrowed.large).args[index],
        };
        if wide.large != 0 || count_pointers(wide.function).any(|index| wide.args[index] != given(index)) {
            return raw::next(link, &mut wide);
        }
        wide.large = 1;
        for index in count_pointers(wide.function) {
            wide.args[index] = (*narrowed.large).args[index];
        }
        narrowed.is_widened.set(true);
        let error = raw::next(link, &mut wide);
        for (large, narrow) in narrowed.outputs() {
            narrow.set(narrowed.narrow(*large));
        }
        error
    }
}

/// Runs a wrapper with a link and a call that stand for these. It returns `None` if the call has no plain form.
///
/// # Safety
/// The chain has handed this call to this link.
pub unsafe fn with_plain_form(
    services: &Services,
    link: *const Link,
    call: &ValidCall,
    run_wrapper: impl FnOnce(*const Link, *mut Call) -> c_int,
) -> Option<c_int> {
    // An error handler may jump over this frame.
    let narrowed = ManuallyDrop::new(narrow(services, call)?);
    let mut plain = Call { large: 0, ..**call };
    for counts in &narrowed.counts {
        plain.args[counts.index] = counts.narrow.as_ptr() as u64;
    }
    // SAFETY: a link that the chain hands out is valid until its callback returns.
    let link = unsafe { *link };
    let after_tool = Link { callback: widen, state: std::ptr::from_ref(&*narrowed).cast_mut().cast(), ..link };
    let error = run_wrapper(&Link { next: &after_tool, ..link }, &mut plain);
    for (large, narrow) in narrowed.outputs() {
        // SAFETY: it is an output of the program's call. It changes only where the tool has given another count.
        unsafe {
            if narrow.get() != narrowed.narrow(*large) {
                *large = narrow.get().into();
            }
        }
    }
    // If the tool has started the operation in its own way, MPI may read our counts until that is complete.
    if narrowed.is_widened.get() || !call.function.is(Traits::MAKES_REQUEST) {
        drop(ManuallyDrop::into_inner(narrowed));
    }
    Some(error)
}
