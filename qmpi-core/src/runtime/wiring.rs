//! Puts the tools and the services into each function's chain, and makes every object's calls follow it.
//!
//! *Building* changes the chains and the slots, and takes only a lock of its own. *Publishing* rewrites GOT entries, and
//! so needs the loader's lock.

use super::rebind::Extent;
use super::{Process, entry};
use crate::abi::Mpi;
use crate::arch::{Caller, DISPATCH};
use crate::chain::{Instance, Plan, last_step};
use crate::frontends::pmpi;
use crate::names::Form;
use crate::services::{Demand, Interest, SharedDemand};
use crate::support::keeping_errno;
use parking_lot::Mutex;
use qmpi_model::{Function, Traits};
use qmpi_sdk::raw;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};

pub struct Wiring {
    building: Mutex<()>,
    /// Counts the changes that objects have to follow.
    built_version: AtomicU64,
    published_version: AtomicU64,
    /// The demands whose links every later call passes.
    in_effect: SharedDemand,
    /// The functions that a tool serves where MPI lacks them.
    provided: [AtomicBool; Function::COUNT],
}

impl Wiring {
    pub const fn new() -> Wiring {
        Wiring {
            building: Mutex::new(()),
            built_version: AtomicU64::new(0),
            published_version: AtomicU64::new(0),
            in_effect: SharedDemand::new(),
            provided: [const { AtomicBool::new(false) }; Function::COUNT],
        }
    }

    pub fn is_provided(&self, form: Form) -> bool {
        let function = form.function();
        self.provided[function.index()].load(Relaxed) && (form.is_large() || !function.is(Traits::LARGE_FORM))
    }
}

pub(super) fn wanted_by(instance: &Instance) -> Demand {
    Demand::from_bits_truncate(instance.wants.load(Relaxed))
}

/// Stores an address, and returns whether that has changed it.
fn replace(place: &std::sync::atomic::AtomicUsize, address: usize) -> bool {
    place.swap(address, AcqRel) != address
}

impl Process {
    fn plan(
        &'static self,
        mpi: &'static Mpi,
        function: Function,
        instances: &[&Instance],
        interest: &Interest,
    ) -> Plan {
        if self.refusal.get().is_some() {
            return Plan { before_tools: vec![], tools: vec![], services: vec![], last: last_step(mpi, function) };
        }
        let mut plan = Plan {
            before_tools: self.services.steps_before_tools(function, interest),
            tools: instances.iter().filter_map(|instance| instance.step(function)).collect(),
            services: self.services.steps_after_tools(function, interest),
            last: last_step(mpi, function),
        };
        plan.services.extend(self.life_step(function, interest));
        self.add_open_requests_step(mpi, function, instances, &mut plan);
        self.add_delivery_step(function, &mut plan);
        self.add_finish_guard(&mut plan);
        self.hide_constructors_calls(function, &mut plan);
        if let Some(last_tool) = plan.tools.last_mut()
            && plan.services.is_empty()
            && !mpi.functions.has_profiler(function)
        {
            *last_tool = pmpi::step_before_mpi(*last_tool);
        }
        plan
    }

    /// Fills a form's entries in the assembly's tables, and returns whether one has changed.
    fn fill_slots(&self, mpi: &Mpi, form: Form) -> bool {
        let straight_on = mpi.functions.next(form).filter(|_| !self.chain.is_chained(form.function()));
        let straight_on = straight_on.or_else(|| self.direct_wrapper(mpi, form));
        let unserviced = mpi.functions.real(form).filter(|_| !self.chain.is_serviced(form.function()));
        replace(&DISPATCH.slots[form.index()], straight_on.unwrap_or_else(|| entry(form, Caller::Program)))
            | replace(&DISPATCH.unserviced[form.index()], unserviced.unwrap_or(0))
    }

    pub(super) fn build_chains(&'static self) {
        let Some(mpi) = self.services.mpi() else { return };
        let _building = self.wiring.building.lock();
        let instances: Vec<&Instance> = self.instances.active().collect();
        let is_watched = |function| instances.iter().any(|instance| instance.step(function).is_some());
        let shares_paths = |function| {
            instances
                .iter()
                .filter(|instance| {
                    instance.wants.load(Relaxed) & raw::WANT_PATHS as u32 != 0 && instance.step(function).is_some()
                })
                .count()
                > 1
        };
        let wanted =
            instances.iter().filter(|instance| !instance.has_left()).map(|instance| wanted_by(instance)).collect();
        let may_watch_starts = instances.iter().any(|instance| {
            !wanted_by(instance).is_empty()
                || instance.intercepts(Function::START)
                || instance.intercepts(Function::STARTALL)
        });
        self.services.demand.add(wanted);
        let has_tools = !self.instances.is_empty();
        let interest =
            Interest { has_tools, wanted, may_watch_starts, is_watched: &is_watched, shares_paths: &shares_paths };
        let has_pmpi_tools = instances.iter().any(|instance| instance.choice.file.style == qmpi_select::Style::Pmpi);
        let mut has_changed = false;
        for function in Function::all() {
            // A PMPI tool's own imports depend on what follows it.
            has_changed |= self.chain.set(function, self.plan(mpi, function, &instances, &interest)) && has_pmpi_tools;
            for form in Form::all_of(function) {
                has_changed |= self.fill_slots(mpi, form);
            }
        }
        // Another thread may have ended the tools meanwhile.
        if self.exit.have_tools_finished() {
            self.chain.drop_tools();
        }
        if has_changed {
            self.wiring.built_version.fetch_add(1, AcqRel);
        }
    }

    /// Makes every object's calls follow the slots, if those have changed. Under the set-up lock this does nothing,
    /// and is made up for when that lock is released.
    pub(super) fn publish_chains(&self) {
        let wiring = &self.wiring;
        let is_due = || wiring.published_version.load(Acquire) != wiring.built_version.load(Acquire);
        if !self.is_ready() || self.setup.is_held_by_this_thread() || !is_due() {
            return;
        }
        self.with_objects(|objects| {
            let version = wiring.built_version.load(Acquire);
            // The next call to each Fortran name finds its new target. A slot that is 0 already keeps its page clean.
            for slot in DISPATCH.slots[Form::COUNT..].iter().filter(|slot| slot.load(Relaxed) != 0) {
                slot.store(0, Release);
            }
            self.rebind(objects, Extent::All);
            self.show_available_names(objects);
            wiring.published_version.fetch_max(version, AcqRel);
        });
    }

    /// Puts a change of tools or of their callbacks into effect.
    #[cold]
    pub fn update_chains(&'static self) {
        keeping_errno(|| {
            self.build_chains();
            self.publish_chains();
        });
    }

    #[inline(always)]
    pub fn is_in_effect(&self, demand: Demand) -> bool {
        self.wiring.in_effect.get().contains(demand)
    }

    /// Switches services on for good. They are in effect when this returns, or else before the application goes on.
    #[inline(always)]
    pub fn require(&'static self, demand: Demand) {
        if !self.is_in_effect(demand) {
            self.services.demand.add(demand);
            self.update_chains();
            self.wiring.in_effect.add(demand);
        }
    }

    /// Notes that a tool serves a function where MPI lacks it.
    pub fn provide(&self, function: Function) {
        self.wiring.provided[function.index()].store(true, Relaxed);
        self.wiring.built_version.fetch_add(1, AcqRel);
    }
}
