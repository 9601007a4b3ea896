//! Finds the MPI's own Fortran routines, and decides where the application's call to each name leads.

use super::Process;
use super::objects::{Definition, LoadedObjects, Party};
use super::rebind::Importer;
use crate::frontends::fortran::Gate;
use crate::names::FortranName;
use qmpi_model::{Function, Traits};
use std::sync::atomic::Ordering::Relaxed;

impl LoadedObjects {
    /// A name's definition in any Fortran library of MPI's.
    pub fn fortran_definition(&self, name: &str) -> Option<Definition<'_>> {
        let libraries = self
            .all()
            .iter()
            .enumerate()
            .filter(|(index, object)| object.is_mpi || self.party(*index) == Party::Binding);
        libraries.into_iter().find_map(|(_, library)| Definition::within(library, name))
    }

    /// A name's definition in a converter of 8-byte integers, if the loader finds that before the binding.
    fn converter_definition(&self, name: FortranName) -> Option<Definition<'_>> {
        let before_binding = self.all().iter().take_while(|object| !object.is_binding());
        before_binding.filter(|object| object.is_converter()).find_map(|object| Definition::within(object, name.name()))
    }

    /// The same routine under its profiling name, which no preloaded profiler hides from the gate.
    fn profiling_definition(&self, name: FortranName) -> Option<Definition<'_>> {
        let (mpi, rest) = name.name().split_at("mpi".len());
        let prefixes: &[&str] = if mpi == "MPI" { &["PMPI"] } else { &["pmpi", "pmpir"] };
        let under_profiling_name =
            prefixes.iter().find_map(|prefix| self.fortran_definition(&format!("{prefix}{rest}")));
        under_profiling_name.or_else(|| self.fortran_definition(name.name()))
    }

    /// A binding passes some functions to C whatever their arguments, so that nobody need watch for their return.
    fn gate_of(&self, function: Function) -> Gate {
        use Function as F;
        let is_plain = function.is(Traits::MOVES_DATA)
            || matches!(function, F::COMM_RANK | F::COMM_SIZE | F::WAIT | F::TEST | F::IPROBE);
        let imports = self.of_party(Party::Binding).flat_map(|binding| binding.imports());
        let mut called = imports.filter_map(|import| import.imported.form());
        if is_plain && called.any(|form| form.function() == function) { Gate::AlwaysReached } else { Gate::MayBeMissed }
    }
}

impl Importer<'_> {
    /// Where the application's call to a Fortran name leads: to a thunk if anything watches it, and else straight on.
    pub fn fortran_slot(self, name: FortranName) -> Option<usize> {
        let converter = self.objects.converter_definition(name);
        self.process.fortran_routines.has_long_integers.fetch_or(converter.is_some(), Relaxed);
        if self.process.chain.is_chained(name.function())
            && let Some(routine) = converter.or_else(|| self.objects.profiling_definition(name))
        {
            routine.object.pin_once();
            let gate = self.objects.gate_of(name.function());
            return Some(self.process.fortran_routines.thunk::<Process>(name, routine.address, gate));
        }
        let native = self.native(name.name()).filter(|native| converter.is_none() || !native.object.is_binding());
        let routine = native.or(converter).or_else(|| self.objects.fortran_definition(name.name()))?;
        routine.object.pin_once();
        Some(routine.address)
    }
}
