//! The last link: unpacks a call and hands it to MPI.

use super::{Flags, Step, ValidCall, counts_by_value, counts_fit};
use crate::abi::Mpi;
use crate::arch;
use crate::names::Form;
use crate::support::say;
use qmpi_model::{Function, Handle, Kind, Role, Shape};
use qmpi_sdk::raw::{self, Callback, Link};
use std::ffi::c_int;

/// Calls `target` with the first `word_count` of the call's arguments, and keeps a result that is no error code.
///
/// # Safety
/// `target` has the signature of the call's form, which takes at most that many words and returns this kind.
#[inline(always)]
pub unsafe fn deliver(target: usize, call: *mut raw::Call, word_count: usize, returns: Kind) -> c_int {
    // SAFETY: a call has room for the words of any function, and `target` takes those of this one.
    unsafe {
        let words = (&raw const (*call).args).cast();
        if returns == Kind::Error {
            return arch::invoke(target, words, word_count);
        }
        (*call).result = arch::invoke_for_value(target, words, word_count).bits(returns);
        0
    }
}

/// [`deliver`] for a function that is not known when we are compiled.
///
/// # Safety
/// `target` has the signature of the call's form.
#[inline(always)]
pub unsafe fn deliver_any(target: usize, call: *mut raw::Call) -> c_int {
    let [few_words, _, all_words] = arch::WORD_CLASSES;
    // SAFETY: each way passes at least the words that the function takes.
    unsafe {
        let function = (*call).function;
        if function.has(Role::Variadic) {
            arch::invoke_variadic(target, &(*call).args)
        } else if function.parameters().len() <= few_words {
            deliver(target, call, few_words, function.returns())
        } else {
            deliver(target, call, all_words, function.returns())
        }
    }
}

/// The last link where MPI has the plain form. If all the arguments fit in registers, it ends in a jump.
unsafe extern "C-unwind" fn call_mpi<const FUNCTION: u16>(link: *const Link, call: *mut raw::Call) -> c_int {
    arch::begin_cache_line();
    let function = Function(FUNCTION);
    let counts = const { counts_by_value(Function(FUNCTION)) };
    let word_count = const { Function(FUNCTION).parameters().len() };
    // SAFETY: `last_step` has made the state an `Mpi` that has this function, and put the link in its chain alone.
    unsafe {
        let mut all_counts = 0;
        for index in 0..word_count {
            if counts >> index & 1 != 0 {
                all_counts |= (*call).args[index];
            }
        }
        if const { Function(FUNCTION).has(Role::Variadic) } || !arch::is_plain_call(&*call, all_counts) {
            return call_mpi_irregularly(link, call);
        }
        let target = (*(*link).state.cast::<Mpi>()).functions.next_or_null(Form::plain(function));
        deliver(target, call, word_count, const { Function(FUNCTION).returns() })
    }
}

/// The last link for every other case: `_c` forms, great counts, tools' own calls, reports, and what MPI cannot do.
#[cold]
unsafe extern "C-unwind" fn call_mpi_irregularly(link: *const Link, call: *mut raw::Call) -> c_int {
    // SAFETY: `last_step` has made the state an `Mpi`, and a call in a chain is valid until its link returns.
    let (mpi, call) = unsafe { (&*(*link).state.cast::<Mpi>(), ValidCall::from_mut(call)) };
    if call.has(Flags::REPORTED) {
        return if call.function.returns() == Kind::Error { call.result as c_int } else { 0 };
    }
    let form = Form::of(call);
    let target = if call.has(Flags::OWN) { mpi.functions.real(form) } else { mpi.functions.next(form) };
    let Some(target) = target else {
        say(format_args!("{} was called, and this MPI ({}) does not have it", form.name(), mpi.name()));
        return raise(mpi, call, mpi.error("MPI_ERR_UNSUPPORTED_OPERATION"));
    };
    if !form.is_large() && !counts_fit(call) {
        return raise(mpi, call, mpi.error("MPI_ERR_COUNT"));
    }
    // SAFETY: the target is the function of the call's own form.
    unsafe { deliver_any(target, call.as_mut_ptr()) }
}

/// Runs the error handler of the call's communicator, window, file or session, as MPI would, and returns the error.
pub fn raise(mpi: &Mpi, call: &ValidCall, error: c_int) -> c_int {
    // The tools interface has no error handlers.
    if !mpi.is_running() || call.function.stem().starts_with("T_") {
        return error;
    }
    let object = call.function.parameters().iter().zip(call.args).find_map(|(parameter, word)| {
        let has_handler = matches!(parameter.kind, Kind::Comm | Kind::Win | Kind::File | Kind::Session);
        // SAFETY: the program is passing the handle to MPI.
        (has_handler && parameter.shape == Shape::Value).then(|| unsafe { mpi.live(parameter.kind, Handle(word)) })?
    });
    if let Some(object) = object.or_else(|| mpi.live_world()) {
        mpi.call_error_handler(object, error);
    }
    error
}

macro_rules! exports {
    ($($function:ident $plain:ident $large:tt $classic:tt $modern:tt)*) => {
        const LAST_LINKS: &[Callback] = &[$(call_mpi::<{ Function::$function.0 }>),*];
    };
}

include!("../generated/exports.rs");

/// The step that ends a function's chain.
pub fn last_step(mpi: &'static Mpi, function: Function) -> Step {
    let has_plain_form = mpi.functions.next(Form::plain(function)).is_some();
    let callback = if has_plain_form { LAST_LINKS[function.index()] } else { call_mpi_irregularly };
    // SAFETY: both callbacks take the `Mpi` as their state, and the first is this function's own.
    unsafe { Step::new(callback, std::ptr::from_ref(mpi) as usize, None) }
}
