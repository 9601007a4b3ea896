//! Which of MPI's models are up, and what the services do as they come and go.

use super::Services;
use crate::abi::{Group, LiveHandle, Mpi};
use crate::chain::ValidCall;
use parking_lot::Mutex;
use qmpi_model::{Function, Handle, Kind, Role};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::*};

/// One way in which MPI is up. The world sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Model {
    World,
    Session(Handle),
}

impl Model {
    /// The model that a call starts or ends; `None` if it points to no session.
    pub fn of(mpi: &Mpi, call: &ValidCall) -> Option<Model> {
        match call.function {
            Function::SESSION_INIT | Function::SESSION_FINALIZE => {
                Some(Model::Session(call.variable(mpi, Role::Session)?.get()))
            }
            _ => Some(Model::World),
        }
    }
}

pub struct LifeCycle {
    models: Mutex<Vec<Model>>,
    has_begun: AtomicBool,
    /// Both are -1 until MPI first comes up.
    world_rank: AtomicI32,
    world_size: AtomicI32,
}

impl LifeCycle {
    pub const fn new() -> LifeCycle {
        LifeCycle {
            models: Mutex::new(Vec::new()),
            has_begun: AtomicBool::new(false),
            world_rank: AtomicI32::new(-1),
            world_size: AtomicI32::new(-1),
        }
    }

    /// Notes that `MPI_Init`, `MPI_Init_thread` or `MPI_Session_init` has been entered.
    pub fn begin(&self) {
        self.has_begun.store(true, Release);
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.load(Acquire)
    }

    #[inline(always)]
    pub fn world_rank(&self) -> c_int {
        self.world_rank.load(Relaxed)
    }

    #[inline(always)]
    pub fn world_size(&self) -> c_int {
        self.world_size.load(Relaxed)
    }

    pub fn is_up(&self, model: Model) -> bool {
        self.models.lock().contains(&model)
    }

    /// Whether this model is up, and no other.
    pub fn is_last(&self, model: Model) -> bool {
        *self.models.lock() == [model]
    }

    /// The handle through which a model that is up can be asked about the world.
    fn handle_of(mpi: &Mpi, model: Model) -> Option<LiveHandle> {
        // SAFETY: the model is up, and the program does not end it during a call that relies on it.
        unsafe {
            match model {
                Model::World => mpi.live(Kind::Comm, mpi.comm_world),
                Model::Session(session) => mpi.live(Kind::Session, session),
            }
        }
    }

    /// `MPI_COMM_WORLD`, while the world model is up.
    pub(super) fn world(&self, mpi: &Mpi) -> Option<LiveHandle> {
        self.is_up(Model::World).then(|| Self::handle_of(mpi, Model::World))?
    }

    /// The group of `mpi://WORLD`, while MPI is up.
    pub(super) fn world_group<'a>(&self, mpi: &'a Mpi) -> Option<Group<'a>> {
        let model = self.models.lock().iter().min().copied()?;
        mpi.world_group(Self::handle_of(mpi, model)?)
    }

    /// Whether threads may be in MPI at once. Each session has a thread level of its own, so any session counts.
    pub fn is_threaded(&self, mpi: &Mpi) -> bool {
        !self.is_last(Model::World) || self.world(mpi).is_none_or(|world| mpi.is_thread_multiple(world))
    }
}

impl Services {
    /// Notes that a model has come up, and returns whether MPI was down before.
    pub fn came_up(&self, mpi: &Mpi, model: Model) -> bool {
        let life = &self.life;
        life.begin();
        if life.is_up(model) {
            return false;
        }
        life.models.lock().push(model);
        if let Some(world) = life.world(mpi).filter(|_| model == Model::World) {
            mpi.probe_shared_requests(world);
        }
        if mpi.is_running() {
            return false;
        }
        mpi.set_running(true);
        if life.world_rank() < 0
            && let Some(world) = life.world_group(mpi)
        {
            life.world_rank.store(world.rank(), Relaxed);
            life.world_size.store(world.size(), Relaxed);
        }
        self.output.join_runs(life, life.world(mpi).is_some_and(|world| mpi.is_spawned(world)));
        true
    }

    /// Gives back what the services hold of MPI's, just before the last model goes down.
    pub fn going_down(&self, mpi: &Mpi) {
        self.requests.free_idle_stand_ins(mpi);
    }

    /// Notes that a model has gone down.
    pub fn went_down(&'static self, mpi: &Mpi, model: Model) {
        let mut models = self.life.models.lock();
        models.retain(|other| *other != model);
        if models.is_empty() {
            mpi.set_running(false);
            self.requests.forget_all();
        }
    }
}
