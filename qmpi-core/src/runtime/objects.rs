//! The loaded objects at one moment, each with its part in the process.

use super::Process;
use super::object::{LoadedObject, ToolKind, own_address};
use crate::names::Form;
use once_cell::race::OnceBox;
use parking_lot::Mutex;
use qmpi_loader::{LoaderLock, Object, ObjectList};
use qmpi_model::Function;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// `capi` exports the function of this name.
const LOADER_LOCK: LoaderLock = LoaderLock::through(c"qmpi_hold_loader_");

/// An object's part in the process, which decides where its MPI calls lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    Ours,
    /// Its calls go through the chain.
    Application,
    /// MPI, a profiler behind us, and what only they need. Its calls go where they would without us.
    Below,
    /// An MPI's Fortran library.
    Binding,
    Tool(ToolKind),
}

/// A symbol's address, and the object that defines it.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub address: usize,
    pub object: &'a Arc<LoadedObject>,
}

impl Definition<'_> {
    pub fn within<'a>(object: &'a Arc<LoadedObject>, name: &str) -> Option<Definition<'a>> {
        Some(Definition { address: object.image.find(name)?, object })
    }
}

pub struct LoadedObjects {
    list: ObjectList<LoadedObject>,
    parties: OnceBox<Vec<Party>>,
}

impl std::ops::Deref for LoadedObjects {
    type Target = ObjectList<LoadedObject>;

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

impl LoadedObjects {
    pub fn party(&self, index: usize) -> Party {
        self.parties.get_or_init(|| Box::new(self.find_parties()))[index]
    }

    pub fn of_party(&self, party: Party) -> impl Iterator<Item = &Arc<LoadedObject>> {
        self.all().iter().enumerate().filter(move |(index, _)| self.party(*index) == party).map(|(_, object)| object)
    }

    /// Whether an object that came with a tool is only one of its libraries. The application may need such a one too.
    fn is_library_of_tool(&self, index: usize) -> bool {
        let (objects, object) = (self.all(), &self.all()[index]);
        let has_wrappers = object.is_profiler() || (object.wraps_mpi() && object.belongs_to_pmpi_tool());
        !has_wrappers
            && (0..objects.len()).any(|other| objects[other].belongs_to_tool() && self.needs(other).contains(&index))
    }

    /// The party of an object that has one whoever needs it.
    fn own_party(&self, index: usize) -> Option<Party> {
        let object = &self.all()[index];
        if object.is_ours {
            Some(Party::Ours)
        } else if object.is_program() {
            None
        } else if let Some(&kind) = object.tool_kind.get() {
            (!self.is_library_of_tool(index)).then_some(Party::Tool(kind))
        } else if object.is_binding() {
            Some(Party::Binding)
        } else {
            (object.is_part_of_mpi || object.is_converter() || object.is_profiler()).then_some(Party::Below)
        }
    }

    fn find_parties(&self) -> Vec<Party> {
        let indices = 0..self.all().len();
        let mut parties: Vec<Option<Party>> = indices.clone().map(|index| self.own_party(index)).collect();

        // The application is the program, each plugin, and all that they need.
        let is_needed = |index: usize| indices.clone().any(|other| self.needs(other).contains(&index));
        let roots = indices.clone().filter(|&index| parties[index].is_none() && !is_needed(index)).collect();
        for index in self.with_dependencies(roots, |index| parties[index].is_none()) {
            parties[index] = Some(Party::Application);
        }

        // What is left is needed only by tools, by MPI or by a profiler.
        let mpis = indices.clone().filter(|&index| self.all()[index].is_mpi).collect();
        let needed_by_mpi = self.with_dependencies(mpis, |_| true);
        for tool in indices {
            if let Some(party @ Party::Tool(_)) = parties[tool] {
                for index in
                    self.with_dependencies(vec![tool], |need| parties[need].is_none() && !needed_by_mpi.contains(&need))
                {
                    parties[index] = Some(party);
                }
            }
        }
        parties.into_iter().map(|party| party.unwrap_or(Party::Below)).collect()
    }

    fn offered<'a>(object: &'a Arc<LoadedObject>, name: &str) -> Option<Definition<'a>> {
        if object.is_ours || object.belongs_to_tool() { None } else { Definition::within(object, name) }
    }

    /// The definition that an object would reach if neither we nor the chain's tools were loaded.
    pub fn native_definition(&self, from: usize, name: &str) -> Option<Definition<'_>> {
        match qmpi_loader::next_definition(name).and_then(|address| self.index_at(address)) {
            Some(first) => self.all()[first..].iter().find_map(|object| Self::offered(object, name)),
            None => self.local_definition(from, name),
        }
    }

    /// The definition in the object's own scope, which comes first under `RTLD_DEEPBIND`.
    pub fn local_definition(&self, from: usize, name: &str) -> Option<Definition<'_>> {
        self.scope(from).into_iter().find_map(|index| Self::offered(&self.all()[index], name))
    }
}

pub struct ObjectCache {
    /// Only locked while the loader's list is frozen, so a `fork` inherits it locked no more than the loader's own.
    latest: Mutex<Option<Arc<LoadedObjects>>>,
    ours: OnceBox<Object>,
}

impl ObjectCache {
    pub const fn new() -> ObjectCache {
        ObjectCache { latest: Mutex::new(None), ours: OnceBox::new() }
    }

    /// `libqmpi.so` itself.
    pub fn ours(&self) -> &Object {
        // SAFETY: this library is never unloaded.
        self.ours
            .get_or_init(|| Box::new(unsafe { qmpi_loader::object_at(own_address()) }.expect("this library is loaded")))
    }

    /// For finding the object at an address. It waits for no `dlopen`, and any other object may go at any time.
    pub fn current(&self) -> Arc<LoadedObjects> {
        qmpi_loader::with_frozen_list(|frozen| {
            let latest = self.latest.lock().clone();
            latest.filter(|objects| objects.generation() == frozen.generation).unwrap_or_else(|| self.read_again())
        })
    }

    /// The objects as they were when they were last read, unless another thread is reading them. It never waits.
    pub fn last_read(&self) -> Option<Arc<LoadedObjects>> {
        self.latest.try_lock()?.clone()
    }

    /// The current ones, after an object has been marked as a tool's, which changes the parties.
    pub fn read_again(&self) -> Arc<LoadedObjects> {
        qmpi_loader::with_frozen_list(|frozen| {
            let mut latest = self.latest.lock();
            let is_lasting = |object: &LoadedObject| {
                object.is_ours || (object.belongs_to_tool() && !object.is_unloading.load(Relaxed))
            };
            // SAFETY: the list is frozen while each new object is described. Later, another object's memory is read only
            // inside `with_objects`, or while that object's own code is calling us.
            let list = unsafe {
                ObjectList::read(frozen, latest.as_ref().map(|old| &old.list), is_lasting, LoadedObject::new)
            };
            latest.insert(Arc::new(LoadedObjects { list, parties: OnceBox::new() })).clone()
        })
    }
}

impl Process {
    /// Runs `work` under the loader's main lock, so that the objects stay as they are. Only here can they be read.
    pub(super) fn with_objects<T>(&self, work: impl FnOnce(&LoadedObjects) -> T) -> T {
        LOADER_LOCK.hold(|| work(&self.objects.current()))
    }

    /// The real MPI: the one that we have attached to, or else the first. One inside the program is out of reach, and
    /// one that we have refused does not count.
    pub(super) fn mpi_object<'a>(&self, objects: &'a LoadedObjects) -> Option<&'a Arc<LoadedObject>> {
        self.any_mpi_object(objects).filter(|_| self.refusal.get().is_none())
    }

    /// The same, even if we have refused it.
    pub(super) fn any_mpi_object<'a>(&self, objects: &'a LoadedObjects) -> Option<&'a Arc<LoadedObject>> {
        match self.real_function(Form::plain(Function::INIT)) {
            Some(attached) => objects.at(attached),
            None => objects.all().iter().find(|object| object.is_mpi).filter(|object| !object.is_program()),
        }
    }

    /// The real MPI's function, once we have attached to it.
    pub(super) fn real_function(&self, form: Form) -> Option<usize> {
        self.services.mpi()?.functions.real(form)
    }

    /// The address of a name that we export.
    pub(super) fn stub(&self, symbol: crate::names::Symbol) -> usize {
        self.objects.ours().image.find(symbol.name()).unwrap_or(0)
    }
}
