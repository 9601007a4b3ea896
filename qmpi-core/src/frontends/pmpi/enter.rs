//! The links that take a call into a PMPI tool's wrapper.

use super::{Wrapper, narrow};
use crate::arch::{self, Progress, RunningWrapper, thread_block};
use crate::chain::{Flags, ValidCall, counts_fit, deliver, deliver_any};
use qmpi_model::{Function, Kind, Role};
use qmpi_sdk::raw::{self, Call, Link};
use std::ffi::c_int;

/// The callbacks that can stand in a wrapper's link.
pub struct Callbacks {
    pub anywhere: raw::Callback,
    /// It is quicker, and is right only if the next link calls MPI.
    pub before_mpi: raw::Callback,
}

impl Callbacks {
    /// `count_words` is `None` if the quick path cannot serve the wrapper.
    pub fn for_function(function: Function, count_words: Option<[u8; 2]>) -> Callbacks {
        const FEW: usize = arch::WORD_CLASSES[0];
        const MORE: usize = arch::WORD_CLASSES[1];
        const ALL: usize = arch::WORD_CLASSES[2];
        let word_count = function.parameters().len();
        if function.has(Role::Variadic) {
            Callbacks { anywhere: enter_pcontrol, before_mpi: enter_pcontrol }
        } else if function.returns() != Kind::Error || count_words.is_none() {
            Callbacks { anywhere: enter_any, before_mpi: enter_any }
        } else if word_count <= FEW {
            Self::quick::<FEW>()
        } else if word_count <= MORE {
            Self::quick::<MORE>()
        } else {
            Self::quick::<ALL>()
        }
    }

    fn quick<const WORDS: usize>() -> Callbacks {
        Callbacks { anywhere: enter::<WORDS, false>, before_mpi: enter::<WORDS, true> }
    }
}

/// The application's return address, while a PMPI tool's wrapper runs.
pub fn application_caller() -> Option<usize> {
    let running = thread_block().wrapper.get();
    let caller = if running.link.is_null() {
        thread_block().unawaited_caller.get()
    } else {
        // SAFETY: a running wrapper's call lies on this thread's stack.
        unsafe { (*running.call).caller }
    };
    Some(caller).filter(|&caller| caller != 0)
}

/// Runs a wrapper whose call is not awaited. A jump leaves the address behind, so every way into a tool sets its own.
#[inline(always)]
pub fn called_from(caller: usize, run_wrapper: impl FnOnce() -> c_int) -> c_int {
    let outer = thread_block().unawaited_caller.replace(caller);
    let error = run_wrapper();
    thread_block().unawaited_caller.set(outer);
    error
}

/// Runs the tool's wrapper, and waits for it to pass the call on.
///
/// # Safety
/// The link is a PMPI tool's, and the chain has handed it this call.
#[inline(always)]
unsafe fn awaiting(link: *const Link, call: *mut Call, run_wrapper: impl FnOnce() -> c_int) -> c_int {
    thread_block().wrapper.set(RunningWrapper { link, call, progress: Progress::Waiting });
    let error = run_wrapper();
    if thread_block().wrapper.progress() == Progress::Replaced {
        // SAFETY: a link that is left in the thread block is this one, with its call.
        return unsafe { report_replaced_call(error) };
    }
    thread_block().wrapper.clear();
    error
}

/// Ends the running wrapper, whose tool has made the call in its own way. The tools below hear of the call now.
///
/// # Safety
/// The link in the thread block is null, or its callback has not returned yet.
#[cold]
#[inline(never)]
unsafe extern "C-unwind" fn report_replaced_call(error: c_int) -> c_int {
    let RunningWrapper { link, call, .. } = thread_block().wrapper.get();
    thread_block().wrapper.clear();
    // The wrapper has caught an exception from MPI.
    if link.is_null() {
        return error;
    }
    // SAFETY: the call is the one that the link got, and a copy with other flags is as valid.
    unsafe {
        let result = if (*call).function.returns() == Kind::Error { error as u64 } else { (*call).result };
        let flags = (*call).flags | (Flags::REPORTED | Flags::SERVICED).bits();
        raw::next(link, &mut Call { flags, result, ..*call });
    }
    error
}

/// The common case. `WORDS` words are passed, and the wrapper ignores those that it does not take.
///
/// Where only MPI comes after the tool, the program's call and the tool's own go the same way, so none is awaited.
unsafe extern "C-unwind" fn enter<const WORDS: usize, const BEFORE_MPI: bool>(
    link: *const Link,
    call: *mut Call,
) -> c_int {
    // SAFETY: `install` has put this callback in a link whose `Wrapper` has a plain form that returns an error code,
    // and `count_words` that lie within a call.
    unsafe {
        let wrapper = Wrapper::of(link);
        let [first, second] = wrapper.count_words.map(|word| call.cast::<u64>().add(word.into()).read());
        if !arch::is_plain_call(&*call, first | second)
            || thread_block().wrapper.is_running()
            || (!BEFORE_MPI && wrapper.services.may_escape())
        {
            qmpi_model::hint::cold_path();
            return enter_any(link, call);
        }
        let run_wrapper = || deliver(wrapper.plain, call, WORDS, Kind::Error);
        if BEFORE_MPI { called_from((*call).caller, run_wrapper) } else { awaiting(link, call, run_wrapper) }
    }
}

/// Runs the wrapper that suits the call. `None` means that the tool is not to see it.
///
/// # Safety
/// The link is a PMPI tool's, and the chain has handed it this call.
unsafe fn run_suitable_wrapper(link: *const Link, call: *mut Call) -> Option<c_int> {
    // SAFETY: each wrapper gets a call in its own form, with the link that it is to be passed on through.
    unsafe {
        let (wrapper, valid) = (Wrapper::of(link), ValidCall::from_ref(call));
        // The tool may call MPI directly, and then nothing else clears the note if an error handler jumps.
        let guarded =
            |code, call| wrapper.services.guarded(|| deliver_any(code, call), || thread_block().wrapper.clear());
        let run = |code, link, call| awaiting(link, call, || guarded(code, call));
        // A wrapper would make a reported call's communication again.
        if valid.has(Flags::SERVICED) {
            None
        } else if valid.large == 0 {
            (wrapper.plain != 0 && counts_fit(valid)).then(|| run(wrapper.plain, link, call))
        } else if wrapper.large != 0 {
            Some(run(wrapper.large, link, call))
        } else {
            narrow::with_plain_form(wrapper.services, link, valid, |link, call| run(wrapper.plain, link, call))
        }
    }
}

/// Every other case, such as a `_c` call.
#[inline(never)]
unsafe extern "C-unwind" fn enter_any(link: *const Link, call: *mut Call) -> c_int {
    let cell = &thread_block().wrapper;
    // Another wrapper may be running, if it has called the program back.
    let outer = cell.get();
    cell.clear();
    // SAFETY: `install` has put this callback in the link, and the chain has handed us the call.
    let error = unsafe { run_suitable_wrapper(link, call).unwrap_or_else(|| raw::next(link, call)) };
    cell.set(outer);
    error
}

/// A wrapper cannot pass the further arguments on, and many pass nothing on. So we do, after it has returned.
unsafe extern "C-unwind" fn enter_pcontrol(link: *const Link, call: *mut Call) -> c_int {
    // SAFETY: `install` has put this callback in the link of the tool's `MPI_Pcontrol`.
    unsafe {
        called_from((*call).caller, || deliver_any(Wrapper::of(link).plain, call));
        raw::next(link, call)
    }
}
