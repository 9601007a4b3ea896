//! The loaded objects at one moment, each with its role.

use super::loaded::{Loaded, Owner};
use super::{OURS, each_object, frozen};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Ours,
    /// Its calls go through the chain.
    Application,
    /// MPI, a profiler behind us, and what only they need. Its calls go where they would without us.
    Below,
    /// An MPI's Fortran library.
    Binding,
    Tool(Owner),
}

pub struct Scene {
    /// How many objects had been loaded and unloaded.
    history: (u64, u64),
    pub objects: Vec<Arc<Loaded>>,
    /// For each object, those that it needs.
    needs: OnceLock<Vec<Vec<usize>>>,
    roles: OnceLock<Vec<Role>>,
}

/// Only locked while the loader's list is frozen, so a `fork` never inherits it locked any more than the loader's own.
static LATEST: Mutex<Option<Arc<Scene>>> = Mutex::new(None);

impl Scene {
    /// The only way to read other objects' memory: they stay as they are until `work` ends.
    pub fn with<T>(work: impl FnOnce(&Scene) -> T) -> T {
        super::holding(|| work(&Scene::now()))
    }

    /// For finding the object at an address. It waits for no `dlopen`, and any other object may go at any time.
    pub fn now() -> Arc<Scene> {
        Self::take(false)
    }

    /// The scene after an object's owner has changed.
    pub fn anew() -> Arc<Scene> {
        Self::take(true)
    }

    fn take(force: bool) -> Arc<Scene> {
        frozen(|history| {
            let mut latest = LATEST.lock();
            if let Some(scene) = latest.as_ref().filter(|scene| scene.history == history && !force) {
                return scene.clone();
            }
            let known = latest.iter().flat_map(|scene| &scene.objects).chain([&*OURS]);
            let known: FxHashMap<usize, &Arc<Loaded>> = known.map(|object| (object.image.base, object)).collect();
            // After an unload, a new object may stand in an old one's place. New ones are last in the list.
            let mut listed = 0u64;
            each_object(|_| {
                listed += 1;
                true
            });
            let unloaded = latest.as_ref().filter(|scene| scene.history.1 != history.1);
            let surely_old = listed.saturating_sub(unloaded.map_or(0, |scene| history.0 - scene.history.0));
            let mut objects = Vec::new();
            each_object(|info| {
                let lasts = |object: &&&Arc<Loaded>| {
                    (objects.len() as u64) < surely_old || object.owner.get().is_some() || Arc::ptr_eq(object, &OURS)
                };
                let old = known.get(&(info.dlpi_addr as usize)).filter(lasts).map(|&object| object.clone());
                // SAFETY: `info` comes from the loader.
                objects.push(old.unwrap_or_else(|| Arc::new(unsafe { Loaded::new(info) })));
                true
            });
            latest.insert(Arc::new(Scene { history, objects, needs: OnceLock::new(), roles: OnceLock::new() })).clone()
        })
    }

    pub fn index_at(&self, address: usize) -> Option<usize> {
        self.objects.iter().position(|object| object.image.contains(address))
    }

    pub fn at(&self, address: usize) -> Option<&Arc<Loaded>> {
        self.index_at(address).map(|index| &self.objects[index])
    }

    /// The real MPI: the one that we attached to, or else the first. One inside the program is out of reach.
    pub fn mpi(&self) -> Option<&Arc<Loaded>> {
        match crate::mpi::real(qmpi_sdk::Function::INIT) {
            0 => self.objects.iter().find(|object| object.is_mpi).filter(|object| !object.is_program()),
            attached => self.at(attached),
        }
    }

    fn needs(&self) -> &[Vec<usize>] {
        self.needs.get_or_init(|| {
            let names = self.objects.iter().enumerate().rev().flat_map(|(index, object)| {
                [Some(object.path.to_bytes()), Some(object.file_name()), object.image.soname()]
                    .into_iter()
                    .flatten()
                    .map(move |name| (name, index))
            });
            let names: FxHashMap<&[u8], usize> = names.collect();
            self.objects
                .iter()
                .map(|object| object.image.needed().filter_map(|name| names.get(name).copied()).collect())
                .collect()
        })
    }

    /// These objects and what they need, in the loader's breadth-first order, but for those that `enter` refuses.
    fn closure(&self, mut found: Vec<usize>, enter: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut seen = vec![false; self.objects.len()];
        found.iter().for_each(|&index| seen[index] = true);
        let mut next = 0;
        while let Some(&index) = found.get(next) {
            found.extend(
                self.needs()[index].iter().filter(|&&need| enter(need) && !std::mem::replace(&mut seen[need], true)),
            );
            next += 1;
        }
        found
    }

    /// The object and what it needs: where the loader looks after the global scope.
    pub fn scope(&self, index: usize) -> impl Iterator<Item = &Arc<Loaded>> {
        self.closure(vec![index], |_| true).into_iter().map(|index| &self.objects[index])
    }

    pub fn roles(&self) -> &[Role] {
        self.roles.get_or_init(|| {
            // A library that came with a tool is the application's as soon as the application needs it too.
            let is_dependency = |index: usize| {
                let object = &self.objects[index];
                !(object.is_profiler() || (object.wraps_mpi() && object.owner.get() == Some(&Owner::PmpiTool)))
                    && (0..self.objects.len())
                        .any(|other| self.objects[other].owner.get().is_some() && self.needs()[other].contains(&index))
            };
            let plain = |(index, object): (usize, &Arc<Loaded>)| match object.owner.get() {
                _ if Arc::ptr_eq(object, &OURS) => Some(Role::Ours),
                _ if object.is_program() => None,
                Some(&owner) => (!is_dependency(index)).then_some(Role::Tool(owner)),
                None if object.is_binding() => Some(Role::Binding),
                None => (object.is_mpi || object.is_component() || object.is_profiler()).then_some(Role::Below),
            };
            let mut roles: Vec<Option<Role>> = self.objects.iter().enumerate().map(plain).collect();
            let unneeded =
                |index: &usize| roles[*index].is_none() && !self.needs().iter().any(|needs| needs.contains(index));
            let application = self.closure((0..roles.len()).filter(unneeded).collect(), |index| roles[index].is_none());
            application.into_iter().for_each(|index| roles[index] = Some(Role::Application));
            // What is left is needed only by tools, by MPI or by a profiler.
            for index in 0..roles.len() {
                if let Some(role @ Role::Tool(_)) = roles[index] {
                    let below: Vec<usize> = (0..roles.len()).filter(|&i| self.objects[i].is_mpi).collect();
                    let below = self.closure(below, |_| true);
                    let own = self.closure(vec![index], |need| roles[need].is_none() && !below.contains(&need));
                    own.into_iter().for_each(|need| roles[need] = Some(role));
                }
            }
            roles.into_iter().map(|role| role.unwrap_or(Role::Below)).collect()
        })
    }

    /// The definition that an object would reach if neither we nor the chain's tools were loaded, and who has it.
    pub fn native(&self, from: usize, name: &str) -> Option<(usize, &Arc<Loaded>)> {
        let defined = |object| Some((Self::offered(object, name)?, object));
        match super::next_definition(name).and_then(|address| self.index_at(address)) {
            Some(first) => self.objects[first..].iter().find_map(defined),
            None => self.local(from, name),
        }
    }

    /// The definition in the object's own scope, which comes first under `RTLD_DEEPBIND`, and who has it.
    pub fn local(&self, from: usize, name: &str) -> Option<(usize, &Arc<Loaded>)> {
        self.scope(from).find_map(|object| Some((Self::offered(object, name)?, object)))
    }

    fn offered(object: &Arc<Loaded>, name: &str) -> Option<usize> {
        (!Arc::ptr_eq(object, &OURS) && object.owner.get().is_none()).then(|| object.image.find(name))?
    }
}
