//! Shows a `_c` call to a tool that wraps only the plain form. mpi4py makes such calls wherever MPI has them.

use crate::chain::{ValidCall, count_pointers, counts_fit};
use crate::services::{Inspection, Services};
use qmpi_model::Traits;
use qmpi_sdk::raw::{self, Call, Link};
use std::ffi::c_int;
use std::mem::ManuallyDrop;

/// A call in its plain form.
struct Narrowed {
    call: Call,
    /// The arrays of `int` counts that it points to.
    arrays: Vec<Vec<c_int>>,
}

/// There is no plain form if a count does not fit or is an output, or if an array would have to outlive the call.
fn narrow(services: &Services, call: &ValidCall) -> Option<Narrowed> {
    services.running_mpi().filter(|_| counts_fit(call))?;
    let inspection = Inspection::of(services, call)?;
    let mut narrowed = Narrowed { call: Call { large: 0, ..**call }, arrays: Vec::new() };
    for index in count_pointers(call.function) {
        let argument = inspection.argument(index)?;
        if argument.parameter.output || call.function.is(Traits::MAKES_REQUEST) {
            return None;
        }
        let counts = inspection.elements(argument).map(|count| c_int::try_from(count as i64).ok());
        let counts: Vec<c_int> = counts.collect::<Option<_>>()?;
        // What MPI ignores stays as the program gave it.
        if !counts.is_empty() {
            narrowed.call.args[index] = counts.as_ptr() as u64;
            narrowed.arrays.push(counts);
        }
    }
    Some(narrowed)
}

/// The state of the link that stands after the tool.
struct BothForms {
    large: *const Call,
    plain: *const Call,
}

/// The link after the tool. It gives the call its `_c` form back, unless the tool has put in arrays of its own.
unsafe extern "C-unwind" fn widen(link: *const Link, call: *mut Call) -> c_int {
    // SAFETY: `with_plain_form` has made the link and its state, and its frame is still there. The program's arrays
    // hold the same counts as the plain ones that they replace.
    unsafe {
        let forms = &*(*link).state.cast::<BothForms>();
        let mut wide = *call;
        if wide.large == 0 && count_pointers(wide.function).all(|index| wide.args[index] == (*forms.plain).args[index])
        {
            wide.large = 1;
            for index in count_pointers(wide.function) {
                wide.args[index] = (*forms.large).args[index];
            }
        }
        raw::next(link, &mut wide)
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
    let mut narrowed = ManuallyDrop::new(narrow(services, call)?);
    let plain = &raw mut narrowed.call;
    let mut forms = BothForms { large: &**call, plain };
    // SAFETY: a link that the chain hands out is valid until its callback returns.
    let link = unsafe { *link };
    let after_tool = Link { callback: widen, state: (&raw mut forms).cast(), ..link };
    let error = run_wrapper(&Link { next: &after_tool, ..link }, plain);
    drop(ManuallyDrop::into_inner(narrowed));
    Some(error)
}
