//! The loader's main lock.
//!
//! The loader runs foreign code under that lock in two places: constructors, and the resolver of an indirect function
//! that `dlsym` has found. We borrow the lock by looking up an indirect function whose resolver does our work.

use std::cell::Cell;
use std::ffi::{CStr, c_int};

thread_local! {
    static PENDING_WORK: Cell<Option<*mut dyn FnMut()>> = const { Cell::new(None) };
}

/// The resolver of the indirect function that a [`LoaderLock`] names.
pub extern "C" fn run_pending_work() -> usize {
    if let Some(work) = PENDING_WORK.take() {
        // SAFETY: `LoaderLock::hold` has put the closure there, and its frame is above ours on this thread's stack.
        unsafe { (*work)() };
    }
    0
}

/// A way to hold the loader's main lock, which is recursive.
pub struct LoaderLock {
    indirect_function: &'static CStr,
}

impl LoaderLock {
    /// The caller exports an indirect function of this name, whose resolver is [`run_pending_work`].
    pub const fn through(indirect_function: &'static CStr) -> LoaderLock {
        LoaderLock { indirect_function }
    }

    /// Runs `work` while no other thread is inside `dlopen` or `dlclose`, so that every listed object stays mapped.
    /// `work` may call the loader. It must not wait for another thread, which may be waiting for the loader.
    pub fn hold<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut work = Some(work);
        let mut result = None;
        let mut run_once = || {
            if let Some(work) = work.take() {
                result = Some(work());
            }
        };
        // SAFETY: the name is terminated. The closure's lifetime is erased only until `run_pending_work`, which runs
        // below at the latest, has taken the pointer back.
        unsafe {
            PENDING_WORK.set(Some(std::mem::transmute::<*mut (dyn FnMut() + '_), *mut dyn FnMut()>(&raw mut run_once)));
            libc::dlsym(libc::RTLD_DEFAULT, self.indirect_function.as_ptr());
        }
        // The lookup has not come to our resolver if another copy of the caller's library stands in front of it.
        run_pending_work();
        result.expect("the work has run")
    }
}

/// Whether the loader is among this thread's callers, as it is in a library's constructor or destructor. The thread
/// then holds the loader's lock, unless the process is only starting or already ending. This unwinds the stack.
pub fn is_called_by_loader() -> bool {
    let mut frames = [std::ptr::null_mut(); 1024];
    // SAFETY: the array has room for that many frames. The image is only asked which addresses it contains.
    let (count, loader) = unsafe {
        let loader_base = libc::getauxval(libc::AT_BASE) as usize;
        (libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int), crate::image_at(loader_base))
    };
    loader.is_some_and(|(loader, _)| frames[..count as usize].iter().any(|&frame| loader.contains(frame as usize)))
}
