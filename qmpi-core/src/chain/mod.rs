//! Each function's chain of links, and its publication. The chain is handed its links and knows no service.
//!
//! Links are immutable and never freed, so a call takes no lock. A change builds a new chain and publishes its head.

mod call;
mod instance;
mod last_link;
mod link;

pub use call::{Flags, ValidCall, count_pointers, counts_by_value, counts_fit};
pub use instance::{ControlCallback, Instance, Instances, LifeEvent, OpenRequestsCallback, SITE_POSITIONS};
pub use last_link::{deliver, deliver_any, last_step, raise};
pub(crate) use link::service_step;
pub use link::{Next, Step, run_service};

use crate::arch::Heads;
use parking_lot::Mutex;
use qmpi_model::Function;
use qmpi_sdk::raw::Link;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::*};

/// The links that one function is to have, in order.
pub struct Plan {
    /// Links of the core's that only the program's calls pass.
    pub before_tools: Vec<Step>,
    /// The tools' links, and then any of the core's that their own calls do not pass.
    pub tools: Vec<Step>,
    /// Links of the core's that a tool's own calls pass too.
    pub services: Vec<Step>,
    /// The link that calls MPI.
    pub last: Step,
}

pub struct Chain {
    /// Where the program's calls enter.
    heads: &'static Heads,
    /// Each function's first link after `Plan::before_tools`.
    first_tools: Heads,
    /// Each function's first link after `Plan::tools`.
    first_services: Heads,
    /// The chains that have been replaced. A call may still be in one, a leak checker must find them, and a tool that is
    /// switched off and on gets the same again.
    retired: Mutex<BTreeMap<Function, Vec<usize>>>,
}

/// The link that `start` holds, and those after it.
fn links(start: &AtomicPtr<Link>) -> impl Iterator<Item = &'static Link> + use<> {
    // SAFETY: each pointer is null or leads to a link that `Chain::set` has leaked and never changes again.
    unsafe { std::iter::successors(start.load(Acquire).as_ref(), |link| link.next.as_ref()) }
}

/// An array of links that is never freed, of which each leads to the next.
fn join(steps: &[Step]) -> *mut Link {
    let first = steps.iter().map(|step| step.unlinked()).collect::<Vec<Link>>().leak().as_mut_ptr();
    for position in 1..steps.len() {
        // SAFETY: both positions lie within the new array, which no other thread sees yet.
        unsafe { (*first.add(position - 1)).next = first.add(position) };
    }
    first
}

impl Chain {
    pub const fn new(heads: &'static Heads) -> Chain {
        Chain {
            heads,
            first_tools: [const { AtomicPtr::new(null_mut()) }; Function::COUNT],
            first_services: [const { AtomicPtr::new(null_mut()) }; Function::COUNT],
            retired: Mutex::new(BTreeMap::new()),
        }
    }

    /// Makes a function's chain follow the plan, and returns whether it has changed. One thread at a time may do this.
    pub fn set(&self, function: Function, plan: Plan) -> bool {
        let index = function.index();
        let first_tool = plan.before_tools.len();
        let first_service = first_tool + plan.tools.len();
        let steps = [plan.before_tools, plan.tools, plan.services, vec![plan.last]].concat();
        let has_steps = |head: &AtomicPtr<Link>| links(head).map(Step::of).eq(steps.iter().copied());
        if has_steps(&self.heads[index]) {
            return false;
        }
        let mut retired = self.retired.lock();
        let earlier = retired.get_mut(&function).and_then(|chains| {
            let place = chains.iter().position(|&first| has_steps(&AtomicPtr::new(first as *mut Link)))?;
            Some(chains.swap_remove(place) as *mut Link)
        });
        let first = earlier.unwrap_or_else(|| join(&steps));
        // SAFETY: both positions lie within the chain's array.
        unsafe {
            self.first_services[index].store(first.add(first_service), Release);
            self.first_tools[index].store(first.add(first_tool), Release);
        }
        let replaced = self.heads[index].swap(first, AcqRel);
        if !replaced.is_null() {
            retired.entry(function).or_default().push(replaced as usize);
        }
        true
    }

    /// Whether anything stands between the application and MPI.
    pub fn is_chained(&self, function: Function) -> bool {
        links(&self.heads[function.index()]).nth(1).is_some()
    }

    /// The link between the application and MPI, if there is exactly one.
    pub fn only_step(&self, function: Function) -> Option<Step> {
        let mut all = links(&self.heads[function.index()]);
        all.next().filter(|_| all.count() == 1).map(Step::of)
    }

    /// Whether anything stands between the tool at this position and MPI.
    pub fn is_chained_after(&self, position: usize, function: Function) -> bool {
        let is_later = |link: &&'static Link| Step::of(link).instance().is_none_or(|tool| tool.position > position);
        links(&self.first_tools[function.index()]).filter(is_later).nth(1).is_some()
    }

    /// Whether a service must see even a tool's own calls.
    pub fn is_serviced(&self, function: Function) -> bool {
        links(&self.first_services[function.index()]).nth(1).is_some()
    }

    /// Takes every tool out at once. It takes no lock and makes no system call, so it serves at exit and after `fork`.
    pub fn drop_tools(&self) {
        for function in Function::all() {
            let first_service = self.first_services[function.index()].load(Acquire);
            self.first_tools[function.index()].store(first_service, Release);
            self.heads[function.index()].store(first_service, Release);
        }
    }

    fn run(first: Option<&Link>, call: &mut ValidCall) -> Option<c_int> {
        let first = first?;
        // SAFETY: the link belongs to the chain of the call's function, and its callback was given with its state.
        Some(unsafe { (first.callback)(first, call.as_mut_ptr()) })
    }

    /// Sends a call down its whole chain. Each of these three returns `None` while there is no chain.
    pub fn call_from_top(&self, call: &mut ValidCall) -> Option<c_int> {
        Self::run(links(&self.heads[call.function.index()]).next(), call)
    }

    /// Sends a call down its chain, starting after the tool at this position.
    pub fn call_after_tool(&self, position: usize, call: &mut ValidCall) -> Option<c_int> {
        let is_later = |link: &&'static Link| Step::of(link).instance().is_none_or(|tool| tool.position > position);
        Self::run(links(&self.first_tools[call.function.index()]).find(is_later), call)
    }

    /// Sends a call through the services to MPI.
    pub fn call_past_tools(&self, call: &mut ValidCall) -> Option<c_int> {
        Self::run(links(&self.first_services[call.function.index()]).next(), call)
    }
}

#[cfg(test)]
mod tests;
