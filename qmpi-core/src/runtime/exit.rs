//! The end of the process: the tools' `on_finish`, and then their own exit handlers.
//!
//! A program may call `MPI_Finalize` from an exit handler or a destructor, and a tool's objects must outlive that call
//! and the tool's `on_finish`. So a tool's exit handlers are given to us and not to libc, and we run them afterwards.

use super::object::LoadedObject;
use super::{PROCESS, Process};
use crate::chain::{Instance, LifeEvent};
use crate::services::KeyOwner;
use parking_lot::Mutex;
use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::*};

type ExitHandler = unsafe extern "C-unwind" fn(argument: usize);

unsafe extern "C" {
    fn __cxa_atexit(handler: ExitHandler, argument: usize, library: usize) -> c_int;
    fn __cxa_finalize(library: usize);
}

/// An exit handler of a tool's.
#[derive(Clone, Copy)]
struct Deferred {
    handler: ExitHandler,
    argument: usize,
    /// The `__dso_handle` of the library that has registered it, which is an address in that library.
    library: usize,
}

pub struct Exit {
    deferred: Mutex<Vec<Deferred>>,
    has_early_handler: AtomicBool,
    /// `exit` has been called. From then on, a library's destructors do not mean that it is being unloaded.
    is_exiting: AtomicBool,
    have_tools_finished: AtomicBool,
}

fn register(handler: ExitHandler) {
    // SAFETY: we are never unloaded. With no library named, the handler is not run among our destructors.
    unsafe { __cxa_atexit(handler, 0, 0) };
}

fn pin_library_at(address: usize) {
    // SAFETY: only the object's path is used.
    if let Some(library) = unsafe { qmpi_loader::object_at(address) } {
        library.pin();
    }
}

impl Exit {
    pub const fn new() -> Exit {
        Exit {
            deferred: Mutex::new(Vec::new()),
            has_early_handler: AtomicBool::new(false),
            is_exiting: AtomicBool::new(false),
            have_tools_finished: AtomicBool::new(false),
        }
    }

    pub fn have_tools_finished(&self) -> bool {
        self.have_tools_finished.load(SeqCst)
    }

    /// This comes before anything else, so the handler runs last: after any other has finalized MPI.
    pub fn register_last_handler(&self) {
        extern "C-unwind" fn last(_: usize) {
            PROCESS.finish_at_exit();
        }
        register(last);
    }

    /// If MPI is already down, tools finish before their libraries' destructors run. This comes just ahead of the
    /// program's own exit handlers, so that the tools still see their calls.
    pub fn register_early_handler(&self) {
        extern "C-unwind" fn early(_: usize) {
            if PROCESS.services.running_mpi().is_none() {
                PROCESS.finish_at_exit();
            }
            PROCESS.exit.begin();
        }
        self.has_early_handler.store(true, Relaxed);
        register(early);
    }

    /// For a process in which we have not seen the program start.
    pub fn ensure_early_handler(&self) {
        if !self.has_early_handler.load(Relaxed) {
            self.register_early_handler();
        }
    }

    /// The handlers that still wait will run at the very end, so their libraries must stay until then.
    fn begin(&self) {
        self.is_exiting.store(true, Release);
        let mut libraries: Vec<usize> = self.deferred.lock().iter().map(|deferred| deferred.library).collect();
        libraries.dedup();
        for library in libraries {
            pin_library_at(library);
        }
    }

    /// Runs the deferred handlers that are due, newest first. A handler may register another.
    fn run_deferred(&self, is_due: impl Fn(&Deferred) -> bool) {
        let take_newest = || {
            let mut deferred = self.deferred.lock();
            let index = deferred.iter().rposition(&is_due)?;
            Some(deferred.remove(index))
        };
        while let Some(Deferred { handler, argument, .. }) = take_newest() {
            // SAFETY: the handler was registered with this argument. Its library is still loaded, because unloading
            // it would have run the handler, and from `exit` on it is pinned.
            unsafe { handler(argument) };
        }
    }
}

/// A tool's `__cxa_atexit`.
pub extern "C" fn tool_atexit(handler: ExitHandler, argument: usize, library: usize) -> c_int {
    if PROCESS.exit.is_exiting.load(Acquire) {
        pin_library_at(library);
    }
    PROCESS.exit.deferred.lock().push(Deferred { handler, argument, library });
    0
}

/// A tool's `__cxa_finalize`. A library that a tool opens and closes again has its handlers run now, as libc would.
///
/// # Safety
/// The library's own destructor is calling, with its `__dso_handle`.
pub unsafe extern "C-unwind" fn tool_finalize(library: usize) {
    if !PROCESS.exit.is_exiting.load(Acquire) {
        PROCESS.exit.run_deferred(|deferred| deferred.library == library);
        if let Some(object) = PROCESS.objects.current().at(library) {
            object.is_unloading.store(true, Relaxed);
        }
    }
    // SAFETY: this is the call that the library has meant to make.
    unsafe { __cxa_finalize(library) };
}

impl Process {
    /// Takes every tool out at once. It takes no lock and makes no system call, so it serves after `fork` too.
    pub(super) fn drop_tools(&self) {
        for instance in self.instances.all() {
            instance.deactivate();
        }
        self.chain.drop_tools();
    }

    /// Runs each tool's `on_finish`. From then on, no tool is called.
    pub(super) fn finish_tools(&self) {
        if self.instances.is_empty() || self.exit.have_tools_finished.swap(true, AcqRel) {
            return;
        }
        let active: Vec<&Instance> = self.instances.active().collect();
        self.drop_tools();
        self.services.keys.silence_tools();
        if !active.is_empty() {
            self.finish_guard.close();
        }
        for instance in active {
            instance.notify(LifeEvent::Finish);
        }
    }

    fn finish_at_exit(&self) {
        self.finish_tools();
        self.unbind_at_exit();
        self.exit.run_deferred(|_| true);
    }

    /// Whose code lies at this address, which is that of a key's callback.
    pub fn owner_of_callback(&self, address: usize) -> KeyOwner {
        let is_tools = |object: &Arc<LoadedObject>| object.belongs_to_tool() && !object.was_applications.load(Relaxed);
        if self.objects.current().at(address).is_some_and(is_tools) { KeyOwner::Tool } else { KeyOwner::Application }
    }
}
