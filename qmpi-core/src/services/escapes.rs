//! Notes whether the program has an error handler that could throw or jump. Until it has, no call is guarded for that.

use super::Services;
use crate::chain::{Next, Step, ValidCall, service_step};
use qmpi_model::{Function, Kind};
use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

const OWN_HANDLERS: [&str; 3] = ["MPI_ERRORS_RETURN", "MPI_ERRORS_ARE_FATAL", "MPI_ERRORS_ABORT"];

impl Services {
    #[inline(always)]
    pub fn may_escape(&self) -> bool {
        self.escape_flag.load(Relaxed) != 0
    }

    /// Runs `work`, and `on_escape` if an error handler leaves it.
    #[inline(always)]
    pub fn guarded<T>(&self, work: impl FnOnce() -> T, on_escape: impl FnOnce()) -> T {
        if self.may_escape() { qmpi_sdk::escape::guarded(work, on_escape) } else { work() }
    }

    /// Passes a call on, and runs `undo` if it fails, whether it returns or not.
    #[inline(always)]
    pub(super) fn pass_or_undo(&self, call: &mut ValidCall, next: Next, undo: impl FnOnce()) -> c_int {
        let mut undo = Some(undo);
        let mut run_undo = || {
            if let Some(undo) = undo.take() {
                undo();
            }
        };
        let error = self.guarded(|| next.pass(call), &mut run_undo);
        if error != 0 {
            run_undo();
        }
        error
    }

    fn note_error_handler(&self, call: &mut ValidCall, next: Next) -> c_int {
        let handler = call.function.index_of_kind(Kind::Errhandler).map_or(0, |index| call.args[index] as i64);
        if self.mpi().is_some_and(|mpi| !OWN_HANDLERS.iter().any(|name| mpi.constants.is(name, handler))) {
            self.escape_flag.store(1, Relaxed);
        }
        next.pass(call)
    }

    /// For each function that gives an object an error handler.
    pub(super) fn escape_step(&'static self, function: Function) -> Option<Step> {
        let is_given = |index: usize| !function.parameters()[index].output && function.returns() == Kind::Error;
        let sets_handler = function.index_of_kind(Kind::Errhandler).is_some_and(is_given);
        (sets_handler && self.mpi()?.functions.has(function))
            .then(|| service_step!(self => Services, Services::note_error_handler))
    }
}
