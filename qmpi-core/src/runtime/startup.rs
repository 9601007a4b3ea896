//! What happens as objects are loaded, before any of them calls MPI.

use super::object::looks_like_mpi;
use super::rebind::Extent;
use super::{PROCESS, Process, relay};
use crate::chain::{Next, Plan, ValidCall, service_step};
use crate::support::{abort_on_panic, keeping_errno, this_thread};
use qmpi_model::Function;
use std::ffi::c_int;
use std::sync::atomic::{
    AtomicUsize,
    Ordering::{Acquire, Release},
};

#[cfg_attr(not(test), used, unsafe(link_section = ".init_array"))]
#[cfg_attr(test, expect(dead_code, reason = "unit tests have no MPI to intercept"))]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        keeping_errno(|| PROCESS.construct());
    }
    construct
};

/// `MPI::COMM_WORLD`, which the library of the C++ bindings defines.
const CXX_BINDINGS_MARK: &str = "_ZN3MPI10COMM_WORLDE";

/// Which thread is running the constructors of MPI's C++ bindings, or 0.
pub struct Constructing(AtomicUsize);

impl Constructing {
    pub const fn new() -> Constructing {
        Constructing(AtomicUsize::new(0))
    }
}

impl Process {
    fn skip_tools_while_constructing(&self, call: &mut ValidCall, next: Next) -> c_int {
        if self.constructing.0.load(Acquire) == this_thread() && qmpi_loader::is_called_by_loader() {
            return self.chain.call_past_tools(call).unwrap_or(0);
        }
        next.pass(call)
    }

    /// The constructors of the C++ bindings ask about the predefined communicators. They may do so through the
    /// program's copy of an inline function, so their calls are known by when they come, and not by where from.
    pub(super) fn hide_constructors_calls(&'static self, function: Function, plan: &mut Plan) {
        if matches!(function, Function::INITIALIZED | Function::COMM_TEST_INTER) && !plan.tools.is_empty() {
            plan.before_tools.insert(0, service_step!(self => Process, Process::skip_tools_while_constructing));
        }
    }

    /// Before `main`, we only undo what our exports would change: weak references, and names that programs probe for.
    fn construct(&self) {
        abort_on_panic();
        relay::restart_if_launcher();
        self.exit.register_last_handler();
        self.with_objects(|objects| {
            self.rebind(objects, Extent::New);
            self.show_available_names(objects);
        });
        self.attachment.is_constructed.store(true, Release);
    }

    /// The object at this address is relocated, and none of its code has run. Its first call may never come to a stub:
    /// it may test a weak reference, look MPI up, or be bound to MPI ahead of us, as under `RTLD_DEEPBIND`.
    pub fn before_constructors(&self, address: usize) {
        let is_constructed = self.attachment.is_constructed.load(Acquire);
        if !is_constructed {
            abort_on_panic();
        }
        self.services.paths.note_new_code();
        self.claim_objects_of_loading_tool();
        // SAFETY: the object's own start-up code is calling us, so it stays loaded until we return.
        let Some((image, is_program)) = (unsafe { qmpi_loader::image_at(address) }) else { return };
        let is_cxx_bindings = !is_program
            && image.soname().is_some_and(|name| name.starts_with(b"libmpi"))
            && image.defines(CXX_BINDINGS_MARK);
        // Their first call loads the tools, whose constructors then run in the middle of theirs.
        if !self.tools.is_opening_on_this_thread() {
            self.constructing.0.store(if is_cxx_bindings { this_thread() } else { 0 }, Release);
        }
        if is_program {
            self.exit.register_early_handler();
        }
        if self.is_ready() {
            // A list that has missed both loads and an unload cannot tell which objects are old.
            self.objects.current();
            self.arrivals.forget(image.span());
        }
        // Until our own constructor's turn, another preloaded library's `malloc` may not work, so only a probe is served.
        let may_reach_mpi = if is_constructed {
            image.undefined().any(|name| looks_like_mpi(name) || name == b"dlsym")
        } else {
            image.weak_references().any(looks_like_mpi)
        };
        let is_new = || {
            self.objects
                .current()
                .at(address)
                .is_some_and(|object| !object.is_rebound.load(Acquire) && !object.is_component())
        };
        if (may_reach_mpi && is_new()) || self.tools.has_lent_library() {
            self.with_objects(|objects| self.rebind(objects, Extent::New));
        }
    }
}
