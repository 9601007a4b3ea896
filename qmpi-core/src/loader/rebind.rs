//! Decides where each object's MPI imports lead, and rewrites its GOT to match.
//!
//! The exported stubs give the same answers through `attach::arrival`, so rebinding late costs time and nothing else.

use super::loaded::{Import, Owner, Wanted};
use super::{Loaded, OURS, Role, Scene, first_definition, next_definition};
use crate::adapters::pmpi;
use crate::arch::{FROM_BINDING, FROM_TOOL, RELOCATION_ADDRESS, RELOCATION_DATA, RELOCATION_JUMP};
use crate::symbols::{self, Form, Symbol};
use crate::{attach, chain, fortran, life, mpi};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Where a call from the application leads.
pub enum Way {
    /// Into the chain, or to whatever stands in the symbol's slot.
    Ours,
    /// To a serial stub library, a second MPI, or a function that only shares the name.
    Foreign(usize),
    /// Nothing defines it.
    Nowhere,
}

pub fn way(scene: &Scene, from: usize, symbol: Symbol) -> Way {
    let real = scene.mpi();
    match scene.native(from, symbol.name()) {
        Some((_, object)) if real.is_some_and(|real| Arc::ptr_eq(real, object)) => Way::Ours,
        Some((_, object)) if real.is_some() && !object.is_mpi && object.reaches_mpi() => Way::Ours,
        Some((address, _)) => Way::Foreign(address),
        None if symbol.form().is_some_and(|form| available(real, form)) => Way::Ours,
        None if symbol.form().is_none() && real.is_some() && fortran::definition(scene, symbol.name()).is_some() => {
            Way::Ours
        }
        None => Way::Nowhere,
    }
}

/// Whether MPI or a tool has this form.
fn available(real: Option<&Arc<Loaded>>, form: Form) -> bool {
    real.is_some_and(|real| {
        real.image.find(form.name()).is_some() || mpi::NEXT[form.0].load(Relaxed) != 0 || chain::is_provided(form)
    })
}

/// Whether something in front of us, such as the program itself, defines the name.
fn is_shadowed(scene: &Scene, symbol: Symbol) -> bool {
    let first = first_definition(symbol.name()).and_then(|address| scene.at(address));
    first.is_some_and(|object| {
        !Arc::ptr_eq(object, &OURS)
            && !object.is_mpi
            && !object.is_binding()
            && object.image.find(symbol.name()).is_some()
            && scene
                .objects
                .iter()
                .take_while(|earlier| !Arc::ptr_eq(earlier, &OURS))
                .any(|earlier| Arc::ptr_eq(earlier, object))
    })
}

/// Where a symbol's slot leads for a call from this object.
pub fn slot(scene: &Scene, from: usize, symbol: Symbol) -> Option<usize> {
    match symbol.form() {
        Some(form) => Some(chain::SLOTS[form.0].load(Acquire)),
        None => fortran::route(scene, from, symbol),
    }
}

fn for_application(scene: &Scene, from: usize, import: &Import, symbol: Symbol) -> Option<usize> {
    let (stub, jump) = (symbol.stub(), import.relocation == RELOCATION_JUMP);
    let image = &scene.objects[from].image;
    let now = image.word(import.place);
    // Whether an object gets its own stub library is the loader's choice; until the first call, a lazy slot has none.
    let is_stub_library = |object: &Loaded| !object.is_mpi && !object.reaches_mpi();
    if let Some((own, _)) = scene.local(from, symbol.name()).filter(|(_, object)| is_stub_library(object))
        && (now == own || (jump && image.contains(now) && next_definition(symbol.name()) != Some(own)))
    {
        return None;
    }
    match way(scene, from, symbol) {
        Way::Foreign(address) => (jump || now == stub).then_some(address),
        // A program that probes for a function must find what it would without us.
        Way::Nowhere if import.weak && !jump => (now == stub).then_some(0),
        Way::Nowhere => jump.then_some(stub),
        Way::Ours if jump && attach::is_ready() => slot(scene, from, symbol),
        Way::Ours if jump => Some(stub),
        // The program may keep and compare a function's address, so that stays the stub's for good.
        Way::Ours if now == 0 => (import.relocation == RELOCATION_ADDRESS).then_some(stub),
        Way::Ours => scene.at(now).is_some_and(|object| object.is_mpi || object.is_binding()).then_some(stub),
    }
}

/// Where an import of an object that is not the application's leads.
pub fn for_others(scene: &Scene, from: usize, wanted: Wanted) -> Option<usize> {
    let native = |symbol: Symbol| {
        let anywhere = || {
            scene
                .mpi()?
                .image
                .find(symbol.name())
                .or_else(|| fortran::definition(scene, symbol.name()).map(|found| found.0))
        };
        scene.native(from, symbol.name()).map(|found| found.0).or_else(anywhere)
    };
    let real = |form: Form| Some(mpi::REAL[form.0].load(Relaxed)).filter(|&address| address != 0);
    let is_gated = |function| chain::is_chained(function) && symbols::has_fortran_name(function);
    match (scene.roles()[from], wanted, wanted.form()) {
        (Role::Tool(_), Wanted::AtExit, _) => Some(crate::life::defer_exit_handler as *const () as usize),
        (Role::Tool(Owner::PmpiTool), ..) => pmpi::import(scene, from, wanted),
        (Role::Tool(_), _, Some(form)) if chain::is_serviced(form.function()) => {
            real(form).map(|_| form.entry(FROM_TOOL))
        }
        (Role::Tool(_), _, Some(form)) if real(form).is_some() => real(form),
        (Role::Binding, _, Some(form)) if is_gated(form.function()) && real(form).is_some() => {
            Some(form.entry(FROM_BINDING))
        }
        (Role::Binding, Wanted::Profiling(form), _) if attach::is_ready() => {
            scene.native(from, &format!("P{}", form.name())).map(|found| found.0).or(real(form))
        }
        (_, Wanted::Name(symbol), _) => native(symbol),
        _ => None,
    }
}

/// A program that wraps `MPI_Init` itself starts MPI through `PMPI_`. No tool sees that call, but the life cycle must.
fn for_life_cycle(scene: &Scene, from: usize, form: Form) -> Option<usize> {
    let native = || scene.native(from, &Wanted::Profiling(form).name()).map(|found| found.0);
    let is_due = attach::is_ready() && life::is_event(form.function());
    (is_due && native() == Some(mpi::REAL[form.0].load(Relaxed))).then(|| form.entry(FROM_TOOL))
}

/// Whether a pointer in an object's data still leads to the function that it was initialised with.
fn is_untouched(scene: &Scene, from: usize, import: &Import) -> bool {
    let now = scene.objects[from].image.word(import.place);
    let is_entry = |form: Form| [FROM_BINDING, FROM_TOOL].iter().any(|&from| form.entry(from) == now);
    let is_named = |object: &Arc<Loaded>| object.image.address_of(&import.wanted.name()) == Some(now);
    scene.at(now).is_some_and(is_named) || import.wanted.form().is_some_and(is_entry)
}

fn plan(scene: &Scene, from: usize) -> Vec<(usize, usize)> {
    let (object, role) = (&scene.objects[from], scene.roles()[from]);
    let target = |import: &Import| match (role, import.wanted) {
        _ if ![RELOCATION_JUMP, RELOCATION_ADDRESS, RELOCATION_DATA].contains(&import.relocation) => None,
        _ if import.relocation == RELOCATION_DATA && !is_untouched(scene, from, import) => None,
        (Role::Application | Role::Below, Wanted::Name(symbol)) if is_shadowed(scene, symbol) => None,
        (Role::Application, Wanted::Name(symbol)) => for_application(scene, from, import, symbol),
        (Role::Application, Wanted::Profiling(form)) if import.relocation != RELOCATION_DATA => {
            for_life_cycle(scene, from, form)
        }
        (Role::Application, _) => None,
        (_, wanted) => for_others(scene, from, wanted),
    };
    object.imports().iter().filter_map(|import| Some((import.place, target(import)?))).collect()
}

/// `scene` shows that the loader is held.
fn patch(_scene: &Scene, object: &Loaded, writes: Vec<(usize, usize)>) {
    // SAFETY: the object is relocated and stays loaded, and each new address has the old one's signature.
    if let Err(why) = unsafe { object.image.patch(writes) } {
        say!("cannot rebind {}: {why}. Tools may miss calls or see MPI's own", object.path.to_string_lossy());
    }
}

/// Shows the loader only the C names that lead somewhere, so that `dlsym` and later plugins find what they would
/// without us. While no MPI is loaded all are shown, but for two: mpi4py chooses its ABI by looking those up.
pub fn show_names(scene: &Scene) {
    let real = scene.mpi();
    let names: Vec<(&str, bool)> = match real {
        Some(_) => Form::all().map(|form| (form.name(), available(real, form))).collect(),
        None => vec![("MPI_Get_version", false), ("MPI_Abi_get_version", false)],
    };
    patch(scene, &OURS, names.into_iter().filter_map(|(name, visible)| OURS.image.visibility(name, visible)).collect());
}

/// Rebinds every object, or only those that are new.
pub fn rebind(scene: &Scene, all: bool) {
    let is_applications = |index: usize| scene.roles()[index] == Role::Application;
    let is_due = |&index: &usize| {
        let object = &scene.objects[index];
        let concerned = object.calls_mpi.load(Relaxed) || object.owner.get().is_some();
        let has_changed = || object.was_applications.load(Relaxed) != is_applications(index);
        concerned && (all || !object.rebound.load(Acquire) || has_changed()) && scene.roles()[index] != Role::Ours
    };
    let mut due: Vec<usize> = (0..scene.objects.len()).filter(is_due).collect();
    // Gates come first: a Fortran call that is noted must find its gate.
    due.sort_by_key(|&index| is_applications(index));
    for index in due {
        let object = &scene.objects[index];
        patch(scene, object, plan(scene, index));
        object.was_applications.store(is_applications(index), Relaxed);
        object.rebound.store(true, Release);
    }
}

/// Replaces addresses that an object has already looked up and keeps in its data.
pub fn swap_pointers(scene: &Scene, object: &Loaded, replacement: impl Fn(usize) -> Option<usize>) {
    let imported: rustc_hash::FxHashSet<usize> = object.imports().iter().map(|import| import.place).collect();
    let words = object.image.data_words().filter(|place| !imported.contains(place));
    patch(scene, object, words.filter_map(|place| Some((place, replacement(object.image.word(place))?))).collect());
}
