//! The last link: unpacks a call and hands it to MPI.

use crate::arch::{self, Returned};
use crate::symbols::Form;
use crate::{abi, mpi};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Address, Function, Handle, Kind, args, raw};
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

pub const REPORTED: u32 = raw::CALL_REPORTED as u32;
/// A tool's own call: it skips a profiler that stands behind us, too.
pub const OWN: u32 = 1 << 16;
/// A reported call that our services have already seen, when a PMPI tool made it in its own way.
pub const SERVICED: u32 = 1 << 17;

/// One bit for each count that is passed by value.
pub const fn counts(function: Function) -> u32 {
    let (parameters, mut bits, mut i) = (function.parameters(), 0, 0);
    while i < parameters.len() {
        bits |= (matches!((parameters[i].kind, parameters[i].shape), (Kind::Count, Shape::Value)) as u32) << i;
        i += 1;
    }
    bits
}

/// The words of the counts that `counts` names.
#[inline(always)]
fn count_words(mut counts: u32, call: &raw::Call) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let word = (counts != 0).then(|| call.args[counts.trailing_zeros() as usize % 16]);
        counts &= counts.wrapping_sub(1);
        word
    })
}

/// Whether the plain form can carry the call's counts.
pub fn fits(call: &raw::Call) -> bool {
    call.large != 0 || count_words(counts(call.function), call).all(|count| count as i32 as u64 == count)
}

/// One test for the common case: the plain form, no flag, and small counts. `counts` is the counts or-ed together.
#[inline(always)]
pub fn is_common(call: &raw::Call, counts: u64) -> bool {
    // SAFETY: the header is a word, whose bytes from the fourth on are `large` and `flags`.
    (unsafe { std::ptr::from_ref(call).cast::<u64>().read() } | counts) < 1 << 24
}

/// Calls `target` with the call's arguments, and keeps a result that is no error code.
///
/// # Safety
/// `target` has the signature of the call's form.
#[inline(always)]
pub unsafe fn deliver(target: usize, call: *mut raw::Call, function: Function, count: usize, returns: Kind) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let words = (&raw const (*call).args).cast();
        match returns {
            _ if function == Function::PCONTROL => arch::invoke_variadic(target, words),
            Kind::Error => arch::invoke(target, words, count),
            kind => {
                (*call).result = arch::invoke::<Returned>(target, words, count).bits(kind);
                0
            }
        }
    }
}

/// `deliver` for a function that is not known when we are compiled.
///
/// # Safety
/// As for `deliver`.
#[inline(always)]
pub unsafe fn deliver_any(target: usize, call: *mut raw::Call) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let function = (*call).function;
        match function.parameters().len() {
            ..=6 => deliver(target, call, function, 6, function.returns()),
            _ => deliver(target, call, function, 14, function.returns()),
        }
    }
}

/// The last link where MPI has the plain form. With six arguments or fewer it is a jump.
pub unsafe extern "C-unwind" fn terminal<const FUNCTION: u16>(link: *const raw::Link, call: *mut raw::Call) -> c_int {
    arch::begin_cache_line();
    let (count, returns) = const { (Function(FUNCTION).parameters().len(), Function(FUNCTION).returns()) };
    // SAFETY: the chain gave this link only calls to this function.
    unsafe {
        let counts = count_words(const { counts(Function(FUNCTION)) }, &*call).fold(0, |all, count| all | count);
        if !is_common(&*call, counts) {
            return irregular(link, call);
        }
        let target = mpi::NEXT[Form::new(Function(FUNCTION), false).0].load(Relaxed);
        deliver(target, call, Function(FUNCTION), count, returns)
    }
}

/// The last link for every other case: `_c` forms, great counts, tools' own calls, reports, and what MPI cannot do.
#[cold]
pub unsafe extern "C-unwind" fn irregular(_: *const raw::Link, call: *mut raw::Call) -> c_int {
    // SAFETY: the call is valid, and each table holds functions of its form's signature.
    unsafe {
        let (function, flags) = ((*call).function, (*call).flags);
        if flags & REPORTED != 0 {
            return if function.returns() == Kind::Error { (*call).result as c_int } else { 0 };
        }
        let form = Form::new(function, (*call).large != 0);
        let target = if flags & OWN != 0 { &mpi::REAL } else { &mpi::NEXT }[form.0].load(Relaxed);
        if target == 0 {
            say!("{} was called, and this MPI ({}) does not have it", form.name(), abi::library());
            return raise(&*call, abi::error("MPI_ERR_UNSUPPORTED_OPERATION"));
        }
        if !fits(&*call) {
            return raise(&*call, abi::error("MPI_ERR_COUNT"));
        }
        deliver_any(target, call)
    }
}

/// Runs the error handler of the call's communicator, window, file or session, as MPI would.
pub fn raise(call: &raw::Call, error: c_int) -> c_int {
    let Some(abi) = abi::running().filter(|_| !call.function.name().starts_with("MPI_T_")) else { return error };
    let object = call.function.parameters().iter().zip(call.args).find(|(p, word)| {
        let has_handler = [Kind::Comm, Kind::Win, Kind::File, Kind::Session].contains(&p.kind);
        has_handler && p.shape == Shape::Value && abi.is_live(p.kind, Handle(*word))
    });
    let errorcode = error.into();
    // SAFETY: the handle is the program's own, or the world's while there is one.
    unsafe {
        match object.map(|(p, word)| (p.kind, Handle(word))) {
            Some((Kind::Win, win)) => mpi::call(args::WinCallErrhandler { win, errorcode }),
            Some((Kind::File, fh)) => mpi::call(args::FileCallErrhandler { fh, errorcode }),
            Some((Kind::Session, session)) => mpi::call(args::SessionCallErrhandler { session, errorcode }),
            Some((_, comm)) => mpi::call(args::CommCallErrhandler { comm, errorcode }),
            None if crate::life::has_world() => mpi::call(args::CommCallErrhandler { comm: abi.world, errorcode }),
            None => false,
        }
    };
    error
}

/// The class of an error code.
pub fn class_of(error: c_int) -> c_int {
    let mut class = error;
    if error != 0 && abi::running().is_some() {
        // SAFETY: the pointer is valid.
        unsafe { mpi::call(args::ErrorClass { errorcode: error.into(), errorclass: Address::of(&raw mut class) }) };
    }
    class
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_raise(call: &raw::Call, error: c_int) -> c_int {
    raise(call, error)
}
