//! Decides where each object's MPI imports lead, and rewrites its GOT to match. All of it runs under the loader's lock.
//!
//! The exported stubs give the same answers through `arrival.rs`, so rebinding late costs time and nothing else.

use super::object::{Hook, Import, Imported, LoadedObject, ToolKind};
use super::objects::{Definition, LoadedObjects, Party};
use super::{Process, entry, exit, life, lookups};
use crate::arch::{Caller, DISPATCH};
use crate::frontends::pmpi::unwind;
use crate::names::{Form, FortranName, Symbol};
use crate::services::Services;
use crate::support::say;
use qmpi_loader::{Object, RelocationKind, Visibility, Write};
use qmpi_model::{Function, Traits};
use rustc_hash::FxHashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Where a call from the application leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BindingTarget {
    /// Into the chain, or to whatever stands in the symbol's slot.
    Ours,
    /// To a serial stub library, a second MPI, or a function that only shares the name.
    Foreign(usize),
    /// Nothing defines it.
    Undefined,
}

/// Which objects to rebind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Those that are new, or have changed their party.
    New,
    All,
}

/// One object whose imports are being decided.
#[derive(Clone, Copy)]
pub struct Importer<'a> {
    pub process: &'a Process,
    pub objects: &'a LoadedObjects,
    pub index: usize,
}

fn patch(object: &Object, writes: Vec<Write>) {
    // SAFETY: the loader's lock keeps the object loaded, and each new address has the old one's signature.
    if let Err(why) = unsafe { object.image.patch(writes) } {
        say(format_args!(
            "cannot rebind {}: {why}. Tools may miss calls or see MPI's own",
            object.path.to_string_lossy()
        ));
    }
}

/// Whether a tool's demand may later put a service on the function. A tool's own calls to it then need no rebinding.
fn is_serviced_on_demand(function: Function) -> bool {
    function.is(Traits::MAKES_REQUEST | Traits::STARTS | Traits::COMPLETES | Traits::PROBES | Traits::RECEIVES)
        || function == Function::REQUEST_FREE
}

impl<'a> Importer<'a> {
    pub fn object(self) -> &'a Arc<LoadedObject> {
        &self.objects.all()[self.index]
    }

    pub fn party(self) -> Party {
        self.objects.party(self.index)
    }

    /// What the object would call without us.
    pub fn native(self, name: &str) -> Option<Definition<'a>> {
        self.objects.native_definition(self.index, name)
    }

    pub fn target(self, symbol: Symbol) -> BindingTarget {
        let real = self.process.mpi_object(self.objects);
        let is_ours = match (self.native(symbol.name()), symbol) {
            (Some(Definition { object, address }), _) => {
                let leads_to_real = |real| Arc::ptr_eq(real, object) || (!object.is_mpi && object.reaches_mpi());
                if !real.is_some_and(leads_to_real) {
                    return BindingTarget::Foreign(address);
                }
                true
            }
            (None, Symbol::C(form)) => real.is_some_and(|real| self.process.is_available(real, form)),
            (None, Symbol::Fortran(name)) => real.is_some() && self.objects.fortran_definition(name.name()).is_some(),
        };
        if is_ours { BindingTarget::Ours } else { BindingTarget::Undefined }
    }

    /// Where the application's call leads once the chain is built.
    pub fn slot(self, symbol: Symbol) -> Option<usize> {
        match symbol {
            Symbol::C(_) => Some(DISPATCH.slots[symbol.index()].load(Acquire)),
            Symbol::Fortran(name) => self.fortran_slot(name),
        }
    }

    /// Whether something in front of us, such as the program itself, defines the name.
    fn is_shadowed(self, symbol: Symbol) -> bool {
        let first = qmpi_loader::first_definition(symbol.name()).and_then(|address| self.objects.at(address));
        let mut before_us = self.objects.all().iter().take_while(|object| !object.is_ours);
        first.is_some_and(|first| {
            let is_mpis = first.is_mpi || first.is_binding() || first.is_converter();
            let is_own_definition = !is_mpis && first.image.defines(symbol.name());
            is_own_definition && before_us.any(|earlier| Arc::ptr_eq(earlier, first))
        })
    }

    /// Whether the object gets the name from a serial stub library of its own. That is the loader's choice, and a lazy
    /// slot shows none until the first call.
    fn uses_stub_library(self, import: &Import, symbol: Symbol) -> bool {
        let local = self.objects.local_definition(self.index, symbol.name());
        let Some(own) = local.filter(|local| !local.object.is_mpi && !local.object.reaches_mpi()) else { return false };
        let image = &self.object().image;
        let current = image.word(import.place);
        let is_lazy = import.kind == RelocationKind::JumpSlot && image.contains(current);
        current == own.address || (is_lazy && qmpi_loader::next_definition(symbol.name()) != Some(own.address))
    }

    /// For the word through which the application calls a function.
    fn for_jump_slot(self, symbol: Symbol) -> Option<usize> {
        match self.target(symbol) {
            BindingTarget::Foreign(address) => Some(address),
            BindingTarget::Ours if self.process.is_ready() => self.slot(symbol),
            BindingTarget::Ours | BindingTarget::Undefined => Some(self.process.stub(symbol)),
        }
    }

    /// For a word that gives the application a function's address. It may keep and compare that, so for a function of
    /// ours the address stays the stub's for good.
    fn for_pointer(self, import: &Import, symbol: Symbol) -> Option<usize> {
        let (stub, current) = (self.process.stub(symbol), self.object().image.word(import.place));
        match self.target(symbol) {
            BindingTarget::Foreign(address) => (current == stub).then_some(address),
            // A program that probes for a function must find what it would without us.
            BindingTarget::Undefined => (import.is_weak && current == stub).then_some(0),
            BindingTarget::Ours if current == 0 => (import.kind == RelocationKind::GotEntry).then_some(stub),
            BindingTarget::Ours => {
                let is_past_us = self
                    .objects
                    .at(current)
                    .is_some_and(|object| object.is_mpi || object.is_binding() || object.is_converter());
                is_past_us.then_some(stub)
            }
        }
    }

    /// No tool sees the application's `PMPI_` calls. The services must see a few, as when it wraps `MPI_Init` itself.
    fn for_profiling_name(self, form: Form) -> Option<usize> {
        let function = form.function();
        let concerns_services = life::is_life_event(function) || Services::readies_datatype(function);
        if !concerns_services || !self.process.is_ready() {
            return None;
        }
        let real = self.process.real_function(form)?;
        (self.native(&form.profiling_name())?.address == real).then(|| entry(form, Caller::Tool))
    }

    fn for_application(self, import: &Import) -> Option<usize> {
        match import.imported {
            Imported::Mpi(symbol) if self.uses_stub_library(import, symbol) => None,
            Imported::Mpi(symbol) if import.kind == RelocationKind::JumpSlot => self.for_jump_slot(symbol),
            Imported::Mpi(symbol) => self.for_pointer(import, symbol),
            Imported::Profiling(form) if import.kind != RelocationKind::Data => self.for_profiling_name(form),
            Imported::Hook(Hook::Dlsym) if import.kind != RelocationKind::Data => Some(lookups::dlsym_for_program()),
            Imported::Profiling(_) | Imported::Hook(_) => None,
        }
    }

    /// For a call that is to pass us by.
    fn past_us(self, imported: Imported) -> Option<usize> {
        let Imported::Mpi(symbol) = imported else { return None };
        let in_mpi = || Definition::within(self.process.mpi_object(self.objects)?, symbol.name());
        let in_binding = || self.objects.fortran_definition(symbol.name());
        Some(self.native(symbol.name()).or_else(in_mpi).or_else(in_binding)?.address)
    }

    fn for_binding(self, imported: Imported) -> Option<usize> {
        let process = self.process;
        let needs_gate = |form: &Form| {
            let function = form.function();
            process.chain.is_chained(function)
                && FortranName::exists_for(function)
                && process.real_function(*form).is_some()
        };
        if let Some(form) = imported.form().filter(needs_gate) {
            return Some(entry(form, Caller::Binding));
        }
        match imported {
            Imported::Profiling(form) if process.is_ready() => {
                self.native(&form.profiling_name()).map(|native| native.address).or(process.real_function(form))
            }
            _ => self.past_us(imported),
        }
    }

    fn for_native_tool(self, imported: Imported) -> Option<usize> {
        let form = imported.form();
        let Some((form, real)) = form.zip(form.and_then(|form| self.process.real_function(form))) else {
            return self.past_us(imported);
        };
        let needs_entry = self.process.chain.is_serviced(form.function()) || is_serviced_on_demand(form.function());
        Some(if needs_entry { entry(form, Caller::Tool) } else { real })
    }

    /// Alone, a PMPI tool's calls to a name that it defines would reach its own wrapper.
    fn pmpi_tools_own(self, name: &str) -> Option<usize> {
        let objects = self.objects.all();
        let is_same_tool =
            |other: &usize| objects[*other].belongs_to_pmpi_tool() && self.objects.scope(*other).contains(&self.index);
        let mut parts = [self.index].into_iter().chain((0..objects.len()).filter(is_same_tool));
        parts.find_map(|part| objects[part].image.find(name))
    }

    fn for_pmpi_tool(self, imported: Imported) -> Option<usize> {
        match imported {
            Imported::Hook(Hook::Dlsym) => Some(lookups::dlsym_for_tools()),
            Imported::Hook(Hook::Backtrace) => Some(unwind::backtrace_address::<Process>()),
            Imported::Hook(Hook::UnwindStep(variant)) => unwind::step_address::<Process>(variant, |name| {
                self.objects.all().iter().find_map(|object| object.image.find(name))
            }),
            _ => self.pmpi_tools_own(&imported.name()).or_else(|| match imported.form() {
                Some(form) => self.process.pmpi_tool_entry(form),
                None => Some(self.objects.fortran_definition(&imported.name())?.address),
            }),
        }
    }

    /// Where an import of an object that is not the application's leads.
    pub fn for_others(self, imported: Imported) -> Option<usize> {
        match (self.party(), imported) {
            (Party::Tool(_), Imported::Hook(Hook::AtExit)) => Some(exit::tool_atexit as *const () as usize),
            (Party::Tool(_), Imported::Hook(Hook::Finalize)) => Some(exit::tool_finalize as *const () as usize),
            (Party::Tool(ToolKind::Pmpi), _) => self.for_pmpi_tool(imported),
            (Party::Tool(ToolKind::Native), _) => self.for_native_tool(imported),
            (Party::Binding, _) => self.for_binding(imported),
            (Party::Ours | Party::Application | Party::Below, _) => self.past_us(imported),
        }
    }

    /// Whether a pointer in the object's data still leads to the function that it was initialised with.
    fn is_untouched(self, import: &Import) -> bool {
        let current = self.object().image.word(import.place);
        let is_entry = |form| [Caller::Binding, Caller::Tool].into_iter().any(|caller| entry(form, caller) == current);
        let has_name = |object: &Arc<LoadedObject>| object.image.address_of(&import.imported.name()) == Some(current);
        self.objects.at(current).is_some_and(has_name) || import.imported.form().is_some_and(is_entry)
    }

    /// What an import is to hold, or `None` to leave it alone.
    fn decide(self, import: &Import) -> Option<usize> {
        if import.kind == RelocationKind::Data && !self.is_untouched(import) {
            return None;
        }
        if let (Party::Application | Party::Below, Imported::Mpi(symbol)) = (self.party(), import.imported)
            && self.is_shadowed(symbol)
        {
            return None;
        }
        if import.kind == RelocationKind::JumpSlot
            && let Some(target) = self.direct_target(import.imported)
            && self.pmpi_tools_own(&import.imported.name()).is_none()
        {
            return Some(target);
        }
        if self.party() == Party::Application { self.for_application(import) } else { self.for_others(import.imported) }
    }

    fn is_due(self, extent: Extent) -> bool {
        let object = self.object();
        if object.is_ours || !(object.calls_mpi.load(Relaxed) || object.calls_dlsym || object.belongs_to_tool()) {
            return false;
        }
        let has_changed_party = || object.was_applications.load(Relaxed) != (self.party() == Party::Application);
        extent == Extent::All || !object.is_rebound.load(Acquire) || has_changed_party()
    }

    fn rebind(self) {
        let object = self.object();
        let writes = object
            .imports()
            .iter()
            .filter_map(|import| Some(Write { place: import.place, value: self.decide(import)? }));
        patch(object, writes.collect());
        if self.party() == Party::Application && !object.is_rebound.load(Acquire) && object.calls_mpi.load(Relaxed) {
            for name in object.image.undefined() {
                self.process.note_import(name);
            }
        }
        object.was_applications.store(self.party() == Party::Application, Relaxed);
        object.is_rebound.store(true, Release);
    }

    /// Replaces addresses that the object has already looked up and keeps in its data.
    pub fn swap_pointers(self, replacement: impl Fn(usize) -> Option<usize>) {
        let object = self.object();
        let imports: FxHashSet<usize> = object.imports().iter().map(|import| import.place).collect();
        let places = object.image.data_words().filter(|place| !imports.contains(place));
        patch(
            object,
            places.filter_map(|place| Some(Write { place, value: replacement(object.image.word(place))? })).collect(),
        );
    }
}

impl Process {
    pub(super) fn importer<'a>(&'a self, objects: &'a LoadedObjects, index: usize) -> Importer<'a> {
        Importer { process: self, objects, index }
    }

    pub(super) fn rebind(&self, objects: &LoadedObjects, extent: Extent) {
        let importers = (0..objects.all().len()).map(|index| self.importer(objects, index));
        let mut due: Vec<Importer> = importers.clone().filter(|importer| importer.is_due(extent)).collect();
        // A new object may be a Fortran binding, and then PMPI tools must no longer call MPI directly.
        if !due.is_empty() {
            due.extend(
                importers
                    .filter(|importer| importer.object().place_in_chain.get().is_some() && !importer.is_due(extent)),
            );
        }
        // The application comes last, because a Fortran call that is noted must find its gate.
        due.sort_by_key(|importer| importer.party() == Party::Application);
        for importer in due {
            importer.rebind();
        }
    }

    /// Notes whether a name that the application takes from MPI lets it make handles that we do not see: a profiling
    /// name, or an extension.
    pub(super) fn note_import(&self, name: &[u8]) {
        let is_unseen = match Imported::named(name) {
            Some(Imported::Profiling(form)) => form.function().is(Traits::MAKES),
            _ => [&b"MPIX_"[..], b"mpix_", b"pmpi_", b"pmpir_"].iter().any(|prefix| name.starts_with(prefix)),
        };
        self.services.has_unseen_handles.fetch_or(is_unseen, Relaxed);
    }

    /// Where a PMPI tool's call to a form enters, unless the MPI is known to lack it.
    pub(super) fn pmpi_tool_entry(&self, form: Form) -> Option<usize> {
        self.services.mpi().is_none_or(|mpi| mpi.functions.real(form).is_some()).then(|| entry(form, Caller::Tool))
    }

    /// Whether MPI or a tool has this form.
    fn is_available(&self, real: &LoadedObject, form: Form) -> bool {
        real.image.defines(form.name())
            || self.services.mpi().is_some_and(|mpi| mpi.functions.next(form).is_some())
            || self.wiring.is_provided(form)
    }

    /// Shows the loader only the C names that lead somewhere, so that `dlsym` and later plugins find what they would
    /// without us. While no MPI is loaded all are shown, but for two: mpi4py chooses its ABI by looking those up.
    pub(super) fn show_available_names(&self, objects: &LoadedObjects) {
        let ours = self.objects.ours();
        let write = |name, visibility| ours.image.visibility_write(name, visibility);
        let writes = match self.any_mpi_object(objects) {
            Some(real) => {
                let visibility =
                    |form| if self.is_available(real, form) { Visibility::Shown } else { Visibility::Hidden };
                Form::all().filter_map(|form| write(form.name(), visibility(form))).collect()
            }
            None => {
                let probed = [Function::GET_VERSION, Function::ABI_GET_VERSION];
                probed.into_iter().filter_map(|function| write(function.name(), Visibility::Hidden)).collect()
            }
        };
        patch(ours, writes);
    }
}
