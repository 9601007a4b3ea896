//! What happens as objects are loaded, before any of them calls MPI.

use super::object::looks_like_mpi;
use super::rebind::Extent;
use super::{PROCESS, Process};
use crate::support::{abort_on_panic, keeping_errno};
use std::sync::atomic::Ordering::{Acquire, Release};

#[cfg_attr(not(test), used, unsafe(link_section = ".init_array"))]
#[cfg_attr(test, expect(dead_code, reason = "unit tests have no MPI to intercept"))]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        keeping_errno(|| PROCESS.construct());
    }
    construct
};

impl Process {
    /// Before `main`, we only undo what our exports would change: weak references, and names that programs probe for.
    fn construct(&self) {
        abort_on_panic();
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
        self.claim_objects_of_loading_tool();
        // SAFETY: the object's own start-up code is calling us, so it stays loaded until we return.
        let Some((image, is_program)) = (unsafe { qmpi_loader::image_at(address) }) else { return };
        if is_program {
            self.exit.register_early_handler();
        }
        if self.is_ready() {
            // A list that has missed both loads and an unload cannot tell which objects are old.
            self.objects.current();
            self.arrivals.forget(image.span());
        }
        // Until our own constructor's turn, another preloaded library's `malloc` may not work, so only a probe is served.
        let uses_mpi = if is_constructed {
            image.undefined().any(looks_like_mpi)
        } else {
            image.weak_references().any(looks_like_mpi)
        };
        let is_new = || {
            self.objects
                .current()
                .at(address)
                .is_some_and(|object| !object.is_rebound.load(Acquire) && !object.is_component())
        };
        if (uses_mpi && is_new()) || self.tools.has_lent_library() {
            self.with_objects(|objects| self.rebind(objects, Extent::New));
        }
    }
}
