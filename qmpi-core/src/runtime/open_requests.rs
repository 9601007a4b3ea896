//! Finds out which requests an `MPI_Waitall` is still waiting for. MPI cannot be asked once it has that call, so the asking
//! comes first, with `MPI_Request_get_status`, which should change no request.

use super::Process;
use crate::abi::{Mpi, RawStatus};
use crate::chain::{Flags, Instance, Next, OpenRequestsCallback, Plan, ValidCall, service_step};
use qmpi_model::{Address, Function, Handle, Kind, Role, Traits, args};
use smallvec::SmallVec;
use std::ffi::c_int;
use std::time::{Duration, Instant};

/// All open requests are asked about after this long, and then ever more rarely.
const FIRST_REPORT: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// The clock is read after this many questions.
const QUESTIONS_PER_READING: u32 = 64;

/// A request has failed, and `MPI_Waitall` may then return before the others are complete.
struct Failed;

fn is_complete(mpi: &Mpi, request: Handle) -> Result<bool, Failed> {
    let (mut flag, mut status) = (0 as c_int, RawStatus::EMPTY);
    let question = args::RequestGetStatus {
        request,
        flag: Address::of_output(&mut flag),
        status: Address::of_output(&mut status),
    };
    // SAFETY: the request is one that we have seen made and not ended, and both outputs are ours.
    let has_answered = unsafe { mpi.functions.call(question) };
    if has_answered && *status.error_mut(mpi) == 0 { Ok(flag != 0) } else { Err(Failed) }
}

impl Process {
    fn open_requests_callbacks(&self) -> impl Iterator<Item = OpenRequestsCallback> {
        self.instances
            .active()
            .filter(|instance| !instance.has_left())
            .filter_map(|instance| *instance.open_requests.lock())
    }

    /// Whether asking is known to be harmless. Other requests may need the wait itself to go on, or run the program's callbacks.
    fn can_ask_about(&self, mpi: &Mpi, request: Handle) -> bool {
        self.services.request_transfer(request).map(|transfer| transfer.function()).is_some_and(|function| {
            let is_message = function.is(Traits::SENDS | Traits::RECEIVES) && !function.has(Role::Partitions);
            (is_message || (function.is(Traits::COLLECTIVE) && function.is(Traits::NONBLOCKING)))
                && !(function.is(Traits::PERSISTENT) && mpi.may_end_persistent_when_asked())
        })
    }

    fn report_open(&self, call: &ValidCall, open: &[c_int], is_rough: bool) {
        for OpenRequestsCallback { callback, state, .. } in self.open_requests_callbacks() {
            // SAFETY: the tool gave this state with this callback, and the call and the indices outlive it.
            unsafe { callback(state as _, &**call, open.as_ptr(), open.len() as c_int, is_rough.into()) };
        }
    }

    fn ask_until_complete(&self, mpi: &Mpi, call: &ValidCall) -> Result<(), Failed> {
        let requests = call.requests(mpi);
        let request = |index: c_int| requests.get(index as usize).map_or(mpi.null(Kind::Request), Handle);
        let mut open: SmallVec<[c_int; 16]> =
            (0..requests.len() as c_int).filter(|&index| request(index) != mpi.null(Kind::Request)).collect();
        let drop_complete = |open: &mut SmallVec<[c_int; 16]>| {
            open.retain(|index| {
                !self.can_ask_about(mpi, request(*index)) || !is_complete(mpi, request(*index)).unwrap_or(true)
            });
        };
        // An error handler of the program's would run for our question, and then again for its own call.
        if self.services.may_escape() {
            self.report_open(call, &open, true);
            return Ok(());
        }
        if !open.iter().all(|&index| self.can_ask_about(mpi, request(index))) {
            drop_complete(&mut open);
            self.report_open(call, &open, true);
            return Ok(());
        }
        let (mut questions, mut start, mut due, mut reported) = (0u32, None, FIRST_REPORT, 0);
        while let Some(&last) = open.last() {
            if is_complete(mpi, request(last))? {
                open.pop();
                continue;
            }
            questions = questions.wrapping_add(1);
            if questions % QUESTIONS_PER_READING != 0 {
                continue;
            }
            let waited = start.get_or_insert_with(Instant::now).elapsed();
            if waited >= due {
                for &index in &open {
                    is_complete(mpi, request(index))?;
                }
                drop_complete(&mut open);
                let is_over = self.open_requests_callbacks().all(|callback| waited > callback.limit);
                if std::mem::replace(&mut reported, open.len()) != open.len() {
                    self.report_open(call, &open, false);
                }
                if is_over {
                    break;
                }
                due = waited + waited.min(LONGEST_PAUSE);
            }
        }
        Ok(())
    }

    fn watch_waitall(&self, call: &mut ValidCall, next: Next) -> c_int {
        if let Some(mpi) = self.services.running_mpi().filter(|_| !call.has(Flags::OWN | Flags::REPORTED)) {
            // The call itself reports the failure.
            let _ = self.ask_until_complete(mpi, call);
        }
        next.pass(call)
    }

    /// A profiler behind us would miss the time that the asking takes.
    pub(super) fn add_open_requests_step(
        &'static self,
        mpi: &Mpi,
        function: Function,
        instances: &[&Instance],
        plan: &mut Plan,
    ) {
        let asks = |instance: &&Instance| !instance.has_left() && instance.open_requests.lock().is_some();
        if function == Function::WAITALL && instances.iter().any(asks) && !mpi.functions.has_profiler(function) {
            plan.services.insert(0, service_step!(self => Process, Process::watch_waitall));
        }
    }
}
