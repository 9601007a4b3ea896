//! One link of a chain, and the form that the core's own links take.

use super::{Flags, Instance, ValidCall};
use qmpi_sdk::raw::{self, Callback, Link};
use std::ffi::c_int;

/// A link that is not yet joined to a next one.
#[derive(Clone, Copy)]
pub struct Step {
    callback: Callback,
    state: usize,
    instance: Option<&'static Instance>,
}

impl Step {
    /// # Safety
    /// The callback takes this state, which lasts for ever, and calls to the functions whose chains get the step.
    pub unsafe fn new(callback: Callback, state: usize, instance: Option<&'static Instance>) -> Step {
        Step { callback, state, instance }
    }

    pub(super) fn of(link: &'static Link) -> Step {
        // SAFETY: a link of a chain comes from `unlinked`, so its tool is null or an instance.
        let instance = unsafe { link.tool.cast::<Instance>().as_ref() };
        Step { callback: link.callback, state: link.state as usize, instance }
    }

    pub(super) fn unlinked(self) -> Link {
        let tool = self.instance.map_or(std::ptr::null_mut(), Instance::as_raw);
        Link { callback: self.callback, state: self.state as _, next: std::ptr::null(), tool }
    }

    pub fn state(self) -> usize {
        self.state
    }

    /// The tool that the step belongs to; `None` for one of the core's.
    pub fn instance(self) -> Option<&'static Instance> {
        self.instance
    }
}

impl PartialEq for Step {
    fn eq(&self, other: &Step) -> bool {
        std::ptr::fn_addr_eq(self.callback, other.callback)
            && self.state == other.state
            && self.instance.map(Instance::as_raw) == other.instance.map(Instance::as_raw)
    }
}

/// The rest of the chain, as one of the core's links sees it.
#[derive(Clone, Copy)]
pub struct Next<'a>(&'a Link);

impl Next<'_> {
    /// Passes the call on. An error handler may throw or jump through here, so the caller holds no lock and nothing
    /// that must be dropped.
    #[inline(always)]
    pub fn pass(self, call: &mut ValidCall) -> c_int {
        // SAFETY: the link is the running service's own, and a service passes on only calls to its function.
        unsafe { raw::next(self.0, call.as_mut_ptr()) }
    }
}

/// The body of every link that [`service_step`] makes.
///
/// # Safety
/// The chain has handed the link and the call to a callback, and the link's state is a `&'static C`.
#[inline(always)]
pub unsafe fn run_service<C: 'static>(
    link: *const Link,
    call: *mut raw::Call,
    serve: impl FnOnce(&'static C, &mut ValidCall, Next) -> c_int,
) -> c_int {
    // SAFETY: links are never freed, and a call in a chain is valid until its link returns.
    let (context, call, next) = unsafe { (&*(*link).state.cast::<C>(), ValidCall::from_mut(call), Next(&*link)) };
    if call.has(Flags::SERVICED) {
        qmpi_model::hint::cold_path();
        return next.pass(call);
    }
    serve(context, call, next)
}

/// A step that runs `$serve($context, call, next)`, where `$context` is a `&'static $type`.
macro_rules! service_step {
    ($context:expr => $type:ty, $serve:expr) => {{
        use qmpi_sdk::raw::{Call, Link};
        unsafe extern "C-unwind" fn callback(link: *const Link, call: *mut Call) -> std::ffi::c_int {
            let serve = $serve;
            // SAFETY: only the chain calls this, with the state that is given below.
            unsafe { $crate::chain::run_service::<$type>(link, call, serve) }
        }
        let context: &'static $type = $context;
        // SAFETY: the callback takes this context, which lasts for ever, and serves a call to any function.
        unsafe { $crate::chain::Step::new(callback, std::ptr::from_ref(context) as usize, None) }
    }};
}
pub(crate) use service_step;
