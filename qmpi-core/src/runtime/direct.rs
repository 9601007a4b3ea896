//! Direct binding. Where nothing has to be told apart, the program calls a PMPI tool's wrapper, and that calls the next wrapper
//! or MPI, with none of our code between them. The function keeps its chain, for Fortran and for a `_c` call that the tool lacks.
//!
//! Neighbours with `expose` are bound to each other once and for good, and are one tool to the chain. So no call can be between
//! two of them while the chain changes. The two ends of such a row, or of one tool, follow the chain.

use super::Process;
use super::object::{Hook, Import, Imported, LoadedObject};
use super::objects::{LoadedObjects, Party};
use super::rebind::Importer;
use crate::abi::Mpi;
use crate::chain::{Instance, count_pointers};
use crate::frontends::pmpi::Wrappers;
use crate::names::Form;
use qmpi_loader::RelocationKind;
use qmpi_model::{Function, Role};
use qmpi_select::Style;
use rustc_hash::FxHashMap;
use std::sync::atomic::Ordering::Relaxed;

/// What a PMPI tool's imports depend on.
pub struct PlaceInChain {
    /// Its position, or that of the last tool in its row.
    position: usize,
    /// By the form's index: the wrapper of the next tool in its row that has one.
    next_wrappers: FxHashMap<usize, usize>,
}

struct Tool<'a> {
    instance: &'static Instance,
    object: &'a LoadedObject,
    /// Without `MPI_Pcontrol`, which each tool gets from us.
    wrappers: FxHashMap<Function, Wrappers>,
    /// It exposes its calls, makes them all through words that we can rewrite, and never leaves the chain.
    may_be_in_row: bool,
    /// It looks up the stack for call sites, or one of its libraries does.
    unwinds: bool,
}

impl<'a> Tool<'a> {
    fn of(instance: &'static Instance, objects: &'a LoadedObjects) -> Option<Tool<'a>> {
        let functions = Function::all().filter(|function| !function.has(Role::Variadic));
        let wrappers = FxHashMap::from_iter(
            functions.filter_map(|function| Some((function, Wrappers::of(instance.step(function)?)?))),
        );
        let (&function, any) = wrappers.iter().next()?;
        let index = objects.index_at(Form::all_of(function).find_map(|form| any.address(form))?)?;
        let object = &*objects.all()[index];
        let has_helper = objects.scope(index).into_iter().any(|other| {
            let helper = &objects.all()[other];
            other != index
                && matches!(objects.party(other), Party::Tool(_))
                && (helper.calls_dlsym || helper.calls_mpi.load(Relaxed))
        });
        let keeps_addresses = object.calls_dlsym
            || object
                .imports()
                .iter()
                .any(|import| import.imported.form().is_some() && import.kind != RelocationKind::JumpSlot);
        let may_leave = instance.has_left() || instance.is_sites() || instance.option(b"ranks").is_some();
        let may_be_in_row = any.exposes_after().is_some() && !has_helper && !keeps_addresses && !may_leave;
        let is_unwinder =
            |import: &Import| matches!(import.imported, Imported::Hook(Hook::Backtrace | Hook::UnwindStep(_)));
        let helpers = objects.scope(index).into_iter().filter(|&other| matches!(objects.party(other), Party::Tool(_)));
        let unwinds = helpers.chain([index]).any(|part| objects.all()[part].imports().iter().any(is_unwinder));
        Some(Tool { instance, object, wrappers, may_be_in_row, unwinds })
    }

    fn lacks(&self, form: Form) -> bool {
        self.wrappers.get(&form.function()).is_some_and(|wrappers| wrappers.address(form).is_none())
    }

    /// Whether it can take an earlier tool's calls as they come. One that unwinds would find that tool above its wrapper.
    fn can_follow(&self, earlier: &Tool) -> bool {
        let shared = earlier.wrappers.keys().filter(|function| self.wrappers.contains_key(function));
        (self.may_be_in_row && earlier.may_be_in_row)
            && !self.unwinds
            && !earlier.object.imports().iter().filter_map(|import| import.imported.form()).any(|form| self.lacks(form))
            && shared.flat_map(|&function| Form::all_of(function)).all(|form| self.lacks(form) == earlier.lacks(form))
    }
}

/// Of a row's tools that wrap a function, only the first keeps its link.
fn bind_row(row: &[Tool]) {
    let Some(position) = row.last().map(|last| last.instance.position) else { return };
    for (index, tool) in row.iter().enumerate() {
        let next =
            |form: Form| row[index + 1..].iter().find_map(|later| later.wrappers.get(&form.function())?.address(form));
        let next_wrappers = Form::all().filter_map(|form| Some((form.index(), next(form)?))).collect();
        tool.object.place_in_chain.get_or_init(|| PlaceInChain { position, next_wrappers });
        tool.instance.is_bound.store(row.len() > 1, Relaxed);
        for (function, wrappers) in &tool.wrappers {
            wrappers.reach_to(position);
            if row[..index].iter().any(|earlier| earlier.wrappers.contains_key(function)) {
                // SAFETY: with no callback, no state is used.
                unsafe { tool.instance.intercept(*function, None, 0) };
            }
        }
    }
}

impl Process {
    /// The listed tools have started. There are rows only where all are PMPI tools, since any other might switch one of them.
    pub(super) fn place_pmpi_tools(&self, objects: &LoadedObjects) {
        let is_pmpi = |instance: &&Instance| instance.choice.file.style == Style::Pmpi;
        let (may_have_rows, mut row) = (self.instances.active().all(|instance| is_pmpi(&instance)), Vec::new());
        for tool in self.instances.active().filter(is_pmpi).map(|instance| Tool::of(instance, objects)) {
            if !tool.as_ref().is_some_and(|tool| may_have_rows && row.iter().all(|earlier| tool.can_follow(earlier))) {
                bind_row(&std::mem::take(&mut row));
            }
            row.extend(tool);
        }
        bind_row(&row);
    }

    /// The wrapper that the application may call in the place of our entry. Nothing then notes that the tool is running, so
    /// there must be no one to show its own calls to.
    pub(super) fn direct_wrapper(&self, mpi: &Mpi, form: Form) -> Option<usize> {
        let function = form.function();
        let wrappers = Wrappers::of(self.chain.only_step(function)?)?;
        let has_audience = |position| self.instances.active().any(|instance| instance.position > position);
        let is_plain = !function.has(Role::Variadic)
            && !mpi.functions.has_profiler(function)
            && mpi.functions.real(form).is_some();
        wrappers.address(form).filter(|_| is_plain && !wrappers.exposes_after().is_some_and(has_audience))
    }
}

impl Importer<'_> {
    /// Where a PMPI tool's call may go in the place of our entry. That entry is needed where a Fortran binding may have done
    /// the call already, and where the tool may have been given narrowed counts that have to be widened again.
    pub(super) fn direct_target(self, imported: Imported) -> Option<usize> {
        let (place, form, process) = (self.object().place_in_chain.get()?, imported.form()?, self.process);
        if let Some(&next) = place.next_wrappers.get(&form.index()) {
            return Some(next);
        }
        let (function, mpi) = (form.function(), process.services.mpi()?);
        let has_fortran = self.objects.of_party(Party::Binding).next().is_some()
            || self.objects.fortran_definition("mpi_init_").is_some();
        let may_be_narrowed = !form.is_large() && count_pointers(function).next().is_some();
        let is_followed =
            process.chain.is_chained_after(place.position, function) || mpi.functions.has_profiler(function);
        mpi.functions
            .real(form)
            .filter(|_| !has_fortran && !may_be_narrowed && !is_followed && !function.has(Role::Variadic))
    }
}
