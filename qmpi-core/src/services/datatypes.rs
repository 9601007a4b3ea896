//! The derived datatypes that exist, and their sizes. MPI is never asked about another: the question would crash the
//! job or run its error handler, where the program's own call might have passed or failed quietly.
//!
//! An entry stays when its datatype is freed, so that a tool can still ask for the size after another thread has freed
//! it. It is replaced when the handle is made or committed again.

use super::objects::{is_getter, output_handles};
use super::{Interest, Services};
use crate::abi::{LiveHandle, Mpi};
use crate::chain::{Flags, Next, Step, ValidCall, service_step};
use crate::support::Table;
use qmpi_model::{Function, Handle, Kind, Role};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy, Default)]
struct Datatype {
    size: i64,
    /// How many frees MPI has yet to get.
    references: u32,
}

pub struct Datatypes {
    by_handle: Table<Handle, Datatype>,
    /// The links below are in the chains.
    are_followed: AtomicBool,
}

impl Datatypes {
    pub const fn new() -> Datatypes {
        Datatypes { by_handle: Table::new(), are_followed: AtomicBool::new(false) }
    }

    /// The size of the datatype that has this handle, or that had it last.
    pub fn last_size(&self, datatype: Handle) -> Option<i64> {
        self.by_handle.get(&datatype).map(|known| known.size)
    }

    /// `references` gives their new number from the old one.
    ///
    /// # Safety
    /// MPI has just handed the datatype out or committed it.
    unsafe fn learn(&self, mpi: &Mpi, datatype: Handle, references: impl FnOnce(u32) -> u32) {
        // SAFETY: the program has had no chance to free it.
        if let Some(live) = unsafe { mpi.live(Kind::Type, datatype) } {
            let size = mpi.type_size(live);
            let mut known = self.by_handle.entry(datatype).or_default();
            *known = Datatype { size, references: references(known.references) };
        }
    }
}

impl Services {
    /// The datatype, unless it is null, garbage or freed, as far as we can tell.
    ///
    /// # Safety
    /// No other thread frees it while the result is used. If the program makes or frees datatypes past QMPI, it is valid.
    pub unsafe fn live_datatype(&self, mpi: &Mpi, datatype: Handle) -> Option<LiveHandle> {
        let datatypes = &self.datatypes;
        let is_trusted = !datatypes.are_followed.load(Relaxed) || self.has_unseen_handles.load(Relaxed);
        let is_made = || datatypes.by_handle.get(&datatype).is_some_and(|known| known.references > 0);
        // SAFETY: the result is given only for a datatype that exists, or that the caller vouches for.
        let live = unsafe { mpi.live(Kind::Type, datatype) }?;
        if is_trusted || mpi.known_type_size(datatype).is_some() || is_made() {
            return Some(live);
        }
        mpi.is_predefined_datatype(datatype).then(|| {
            // SAFETY: a predefined datatype always exists. The entry spares the next call this search.
            unsafe { datatypes.learn(mpi, datatype, |_| u32::MAX) };
            live
        })
    }

    /// The size of any datatype; 0 for garbage.
    ///
    /// # Safety
    /// As for [`live_datatype`](Self::live_datatype).
    pub unsafe fn type_size(&self, mpi: &Mpi, datatype: Handle) -> i64 {
        // SAFETY: the contract is the same.
        let ask = || Some(mpi.type_size(unsafe { self.live_datatype(mpi, datatype) }?));
        let without_asking = || self.datatypes.last_size(datatype).or(mpi.size_in_handle(datatype));
        mpi.known_type_size(datatype).or_else(ask).or_else(without_asking).unwrap_or(0)
    }

    fn make_datatype(&self, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        if let Some(mpi) = self.running_mpi().filter(|_| error == 0) {
            let references = |old: u32| if is_getter(call.function, Kind::Type) { old.saturating_add(1) } else { 1 };
            for (_, datatype) in output_handles(mpi, call).filter(|(kind, _)| *kind == Kind::Type) {
                // SAFETY: the call has just handed it out.
                unsafe { self.datatypes.learn(mpi, datatype, references) };
            }
        }
        error
    }

    fn commit_datatype(&self, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        if let Some(mpi) = self.running_mpi().filter(|_| error == 0)
            && let Some(variable) = call.variable(mpi, Role::Committed)
        {
            // SAFETY: the call has just committed it.
            unsafe { self.datatypes.learn(mpi, variable.get(), |old| old.max(1)) };
        }
        error
    }

    /// The count falls first, because MPI may give the handle to another thread as soon as it has freed it.
    fn free_datatype(&self, call: &mut ValidCall, next: Next) -> c_int {
        let variable = self.running_mpi().and_then(|mpi| call.variable(mpi, Role::Freed));
        let Some(datatype) = variable.filter(|_| !call.has(Flags::REPORTED)).map(|variable| variable.get()) else {
            return next.pass(call);
        };
        let table = &self.datatypes.by_handle;
        let mut was_counted = false;
        if let Some(mut known) = table.get_mut(&datatype).filter(|known| known.references > 0) {
            known.references -= 1;
            was_counted = true;
        }
        self.pass_or_undo(call, next, || {
            if let Some(mut known) = table.get_mut(&datatype).filter(|_| was_counted) {
                known.references += 1;
            }
        })
    }

    /// Whether the function leaves a datatype ready for use. The program's calls to it must be seen even under their
    /// `PMPI_` names, or a new datatype could be taken for the freed one that had its handle.
    pub fn readies_datatype(function: Function) -> bool {
        matches!(function, Function::TYPE_COMMIT | Function::TYPE_DUP)
    }

    pub(super) fn datatype_step(&'static self, function: Function, interest: &Interest) -> Option<Step> {
        // The tools interface lends only predefined datatypes, and works while MPI is down.
        if !interest.has_tools || function.stem().starts_with("T_") {
            return None;
        }
        self.datatypes.are_followed.store(true, Relaxed);
        if function.has(Role::Committed) {
            Some(service_step!(self => Services, Services::commit_datatype))
        } else if function == Function::TYPE_FREE {
            Some(service_step!(self => Services, Services::free_datatype))
        } else {
            function.has(Role::NewDatatype).then(|| service_step!(self => Services, Services::make_datatype))
        }
    }
}
