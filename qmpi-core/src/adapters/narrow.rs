//! Shows a `_c` call to a tool that wraps only the plain form. mpi4py makes such calls wherever MPI has them.

use crate::access::arguments;
use crate::{abi, forward};
use qmpi_sdk::raw::{self, Call, Link};
use qmpi_sdk::table::{Parameter, Shape};
use qmpi_sdk::{Kind, Traits};
use std::ffi::c_int;
use std::mem::ManuallyDrop;

/// The parameters that point to counts, whose width depends on the form.
fn count_pointers(call: &Call) -> impl Iterator<Item = (usize, &'static Parameter)> + Clone + use<> {
    let parameters = call.function.parameters().iter().enumerate();
    parameters.filter(|(_, parameter)| parameter.kind == Kind::Count && parameter.shape != Shape::Value)
}

/// Whether the plain form can take the call's words as they are.
pub fn has_plain_words(call: &Call) -> bool {
    count_pointers(call).next().is_none() && forward::fits(&Call { large: 0, ..*call })
}

/// The call in its plain form, and the arrays that it points to. There is none if a count does not fit or is an output,
/// or if an array would have to outlive the call.
///
/// # Safety
/// The call is valid.
unsafe fn narrowed(call: &Call) -> Option<(Call, Vec<Vec<c_int>>)> {
    let (abi, mut plain, mut arrays) = (abi::running()?, Call { large: 0, ..*call }, Vec::new());
    if !forward::fits(&plain) {
        return None;
    }
    for (index, parameter) in count_pointers(call) {
        let word = call.args[index];
        if parameter.output || call.function.is(Traits::NONBLOCKING | Traits::PERSISTENT) {
            return None;
        }
        // SAFETY: the call is valid, and each element is below the length.
        let array: Vec<c_int> = unsafe {
            let element = |i| c_int::try_from(arguments::get(abi, call, parameter, word, i as usize) as i64).ok();
            (0..arguments::length(abi, call, parameter, word)).map(element).collect::<Option<_>>()?
        };
        // What MPI ignores stays as the program gave it.
        plain.args[index] = if array.is_empty() { word } else { array.as_ptr() as u64 };
        arrays.push(array);
    }
    Some((plain, arrays))
}

/// The link after the tool: gives the call its `_c` form back, unless the tool has put in arrays of its own.
unsafe extern "C-unwind" fn widen(link: *const Link, call: *mut Call) -> c_int {
    // SAFETY: `with_plain_form` made the state, and its frame is still there.
    unsafe {
        let [original, plain] = *(*link).state.cast::<[*const Call; 2]>();
        let arrays = count_pointers(&*call).map(|(index, _)| index);
        let mut wide = *call;
        if wide.large == 0 && arrays.clone().all(|index| wide.args[index] == (*plain).args[index]) {
            wide.large = 1;
            arrays.for_each(|index| wide.args[index] = (*original).args[index]);
        }
        raw::next(link, &mut wide)
    }
}

/// Runs `wrapper` with a link and a call that stand for these; `None` if the call has no plain form.
///
/// # Safety
/// They are those that a link got, and the call returns an error code.
pub unsafe fn with_plain_form(
    link: *const Link,
    call: *const Call,
    wrapper: impl FnOnce(*const Link, *mut Call) -> c_int,
) -> Option<c_int> {
    // SAFETY: the caller's promise. An error handler may jump over this frame.
    unsafe {
        let (mut plain, arrays) = narrowed(&*call)?;
        let (plain, arrays) = (&raw mut plain, ManuallyDrop::new(arrays));
        let mut state = [call, plain];
        let next = Link { callback: widen, state: (&raw mut state).cast(), ..*link };
        let error = wrapper(&Link { next: &next, ..*link }, plain);
        drop(ManuallyDrop::into_inner(arrays));
        Some(error)
    }
}
