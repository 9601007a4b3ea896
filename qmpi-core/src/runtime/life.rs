//! The life cycle: tells the tools when MPI comes up and goes down.

use super::{PROCESS, Process};
use crate::abi::Mpi;
use crate::chain::{Flags, Instance, LifeEvent, Next, Step, ValidCall, service_step};
use crate::services::{Interest, Model};
use crate::support::{fatal, keeping_errno, say};
use qmpi_model::Function;
use qmpi_select::Style;
use qmpi_select::recognise::UnknownMpi;
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

/// Whether MPI comes up or goes down in this function.
pub fn is_life_event(function: Function) -> bool {
    use Function as F;
    matches!(function, F::INIT | F::INIT_THREAD | F::SESSION_INIT | F::FINALIZE | F::SESSION_FINALIZE | F::ABORT)
}

/// Takes an instance out if its `ranks=` leaves this rank out. Only one rank says what may be wrong with that.
fn apply_ranks(instance: &Instance, rank: u32, size: u32) {
    let Some(ranks) = instance.choice.ranks.as_ref().filter(|ranks| !ranks.contains(rank)) else { return };
    instance.deactivate();
    let name = &instance.choice.name;
    if instance.choice.file.style == Style::Pmpi && (0..rank).all(|lower| ranks.contains(lower)) {
        say(format_args!("the PMPI tool `{name}` runs on only some ranks; if it communicates, the job will hang"));
    }
    if rank == 0 && ranks.lowest() >= size {
        say(format_args!("the tool `{name}` runs nowhere: its ranks= names no rank below {size}"));
    }
}

/// The child shares the parent's mapped records, so no tool may run in it.
extern "C" fn in_forked_child() {
    PROCESS.drop_tools();
    PROCESS.unbind_in_child();
}

impl Process {
    fn notify(&self, event: LifeEvent) {
        for instance in self.instances.active() {
            instance.notify(event);
        }
    }

    /// Runs work that keeps MPI's state and ours in step. It cannot be left out, even if the set-up lock is not to be had.
    fn in_step_with_setup(&self, work: impl Fn()) {
        keeping_errno(|| self.with_setup_lock(&work).unwrap_or_else(&work));
    }

    /// Stands aside if the MPI, now that it runs, shows another ABI than its library did. Returns whether it did.
    fn refuse_wrong_abi(&'static self, mpi: &Mpi) -> bool {
        if mpi.answers_in_its_abi() {
            return false;
        }
        let unknown = UnknownMpi(format!("{}, whose handles are not those of {}", mpi.name(), mpi.family));
        self.with_objects(|objects| self.refuse(objects, unknown)).unwrap_or_else(|error| fatal(error));
        self.update_chains();
        true
    }

    fn came_up(&'static self, mpi: &Mpi, model: Model) {
        if model == Model::World && self.refuse_wrong_abi(mpi) {
            return;
        }
        let objects = self.objects.current();
        let of_mpi = objects.all().iter().filter(|object| object.is_part_of_mpi);
        mpi.set_static_data(of_mpi.map(|object| object.span.clone()).collect());
        self.in_step_with_setup(|| {
            let life = &self.services.life;
            let is_first_start = life.world_rank() < 0;
            let was_down = self.services.came_up(mpi, model);
            if is_first_start && life.world_rank() >= 0 {
                for instance in self.instances.all() {
                    apply_ranks(instance, life.world_rank() as u32, life.world_size() as u32);
                }
                // SAFETY: the handler only stores to atomics, and this library is never unloaded.
                unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
            }
            let needs_guard =
                self.instances.active().any(|instance| instance.listens_to(LifeEvent::Finish)) && life.is_threaded(mpi);
            if needs_guard {
                self.finish_guard.enable();
            }
            if needs_guard || self.instances.all().any(|instance| !instance.is_active()) {
                self.build_chains();
            }
            if was_down {
                self.notify(LifeEvent::Start);
            }
        });
    }

    /// For a program that has started MPI where we could not see it, as through `PMPI_Init`.
    pub(super) fn notice_running_mpi(&'static self) {
        if let Some(mpi) = self.services.mpi().filter(|mpi| mpi.live_world().is_some()) {
            self.services.has_unseen_handles.store(true, Relaxed);
            self.came_up(mpi, Model::World);
        }
    }

    fn start(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        self.services.life.begin();
        let error = next.pass(call);
        if let Some(mpi) = self.services.mpi().filter(|_| error == 0)
            && let Some(model) = Model::of(mpi, call)
        {
            self.came_up(mpi, model);
        }
        error
    }

    fn stop(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        let life = &self.services.life;
        let Some(mpi) = self.services.mpi() else { return next.pass(call) };
        let Some(model) = Model::of(mpi, call).filter(|&model| life.is_up(model)) else { return next.pass(call) };
        if model == Model::World {
            self.services.delete_world_attributes(mpi, call);
        }
        if life.is_last(model) {
            self.notify(LifeEvent::Stop);
            self.in_step_with_setup(|| {
                // Another thread may have started a session meanwhile.
                if life.is_last(model) {
                    self.services.going_down(mpi);
                }
            });
        }
        let error = next.pass(call);
        if error == 0 {
            self.in_step_with_setup(|| self.services.went_down(mpi, model));
        }
        error
    }

    fn abort(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        // MPI treats an invalid communicator as any other error, and may return.
        if self.services.running_mpi().is_none_or(|mpi| call.object(mpi).is_some()) {
            self.finish_tools();
        }
        next.pass(call)
    }

    /// MPI ends the job at an `MPI_Pcontrol` that is made while it is down, though the call is meant for the tools alone.
    fn pcontrol(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        let is_for_profiler = |mpi: &Mpi| mpi.functions.has_profiler(call.function) && !call.has(Flags::OWN);
        if self.services.mpi().is_some_and(|mpi| mpi.is_running() || is_for_profiler(mpi)) {
            next.pass(call)
        } else {
            0
        }
    }

    pub(super) fn life_step(&'static self, function: Function, interest: &Interest) -> Option<Step> {
        match function {
            Function::INIT | Function::INIT_THREAD | Function::SESSION_INIT => {
                Some(service_step!(self => Process, Process::start))
            }
            Function::FINALIZE | Function::SESSION_FINALIZE => Some(service_step!(self => Process, Process::stop)),
            Function::ABORT => Some(service_step!(self => Process, Process::abort)),
            Function::PCONTROL if interest.has_tools => Some(service_step!(self => Process, Process::pcontrol)),
            _ => None,
        }
    }
}
