//! Tells a thread that only polls from one that works between its polls, and finds what it polls for.

use crate::current_call::CurrentCall;
use crate::open_operations::{self, OpenOperations, Operation};
use crate::sites::SiteId;
use qmpi_records::clock;
use qmpi_sdk::{Call, Function, Role, Traits, mpi};
use rustc_hash::FxHashSet;
use std::sync::LazyLock;
use std::time::Instant;

/// In ticks. Looks come ever more rarely, but at least this often.
const LONGEST_PAUSE: u64 = 1 << 30;
/// A thread works if it takes more than this many nanoseconds of processor time for each poll...
const MOST_FOR_A_POLL: u64 = 20_000;
/// ...and is on the processor for more than this share of the time. Waking from a sleep may cost more than the first.
const MOST_BUSY: f64 = 0.1;

#[inline(always)]
pub fn is_poll(function: Function) -> bool {
    function.is_poll() || matches!(function, Function::REQUEST_GET_STATUS | Function::PARRIVED)
}

/// Whether a call that is no fruitless poll ends a run of those. A loop that polls may well read the clock too.
#[inline(always)]
pub fn is_progress(function: Function) -> bool {
    static IS_QUERY: LazyLock<Vec<bool>> = LazyLock::new(|| Function::all().map(Function::is_local_query).collect());
    function.is(Traits::MOVES_DATA | Traits::COMPLETES | Traits::PROBES) || !IS_QUERY[function.index()]
}

/// For a poll that has succeeded.
#[inline(always)]
pub fn has_found_nothing(call: &Call, function: Function) -> bool {
    let answer = call.word(if function == Function::TESTSOME { Role::CompletedCount } else { Role::Flag });
    // SAFETY: MPI has just written this `int`.
    answer.and_then(|answer| unsafe { (answer as *const i32).as_ref() }) == Some(&0)
}

/// For an `MPI_Test` that has not run. The low half of a handle tells, however wide it is.
#[inline(always)]
pub fn tests_nothing(call: &Call) -> bool {
    static NULL: LazyLock<Option<u32>> = LazyLock::new(|| mpi::constant(c"MPI_REQUEST_NULL").map(|null| null as u32));
    // SAFETY: the argument is null or points to a handle, which has at least 32 bits.
    call.word(Role::Requests).and_then(|variable| unsafe { (variable as *const u32).as_ref() }).copied() == *NULL
}

struct Reading {
    time: Instant,
    processor_ns: u64,
    polls: u64,
}

/// What a thread has found out about its current run of polls.
#[derive(Default)]
pub struct PollingLoop {
    /// When the run began.
    since: u64,
    last: Option<Reading>,
    seen: FxHashSet<Operation>,
    /// Some of what it polls for may be complete.
    is_rough: bool,
}

impl PollingLoop {
    /// Adds what a call polls for, and returns whether any of that is new.
    fn gather(&mut self, call: &Call, list: &mut OpenOperations) -> bool {
        let operations = if call.function().is(Traits::PROBES) {
            open_operations::peers_of(call.transfer(0))
                .into_iter()
                .map(|peer| Operation { peer, index: None })
                .collect()
        } else {
            open_operations::of_requests(call, 0..call.values_of(Role::Requests).len())
        };
        let before = list.operations.len();
        list.operations.extend(operations.into_iter().filter(|&operation| self.seen.insert(operation)));
        self.is_rough |= call.function() == Function::TESTALL;
        list.operations.len() > before
    }

    /// While each poll asks for something new, the next is looked at too. A loop may test many requests in turn.
    #[cold]
    pub fn look(
        &mut self,
        CurrentCall { cell }: CurrentCall,
        list: &mut OpenOperations,
        call: &Call,
        site: SiteId,
        tick: u64,
    ) {
        let since = cell.polling_since.get();
        if self.since != since {
            *self = PollingLoop { since, ..PollingLoop::default() };
            list.operations.clear();
        }
        if self.gather(call, list) && self.last.is_none() && !call.function().has(Role::RequestCount) {
            return;
        }
        list.write(since, self.is_rough);
        let now = Reading { time: Instant::now(), processor_ns: clock::thread_nanoseconds(), polls: cell.polls.get() };
        if let Some(last) = &self.last {
            let (taken, polls) = (now.processor_ns - last.processor_ns, now.polls - last.polls);
            let is_busy = taken as f64 > MOST_BUSY * (now.time - last.time).as_nanos() as f64;
            cell.is_only_polling.set(u64::from(taken <= MOST_FOR_A_POLL * polls || !is_busy));
        }
        self.last = Some(now);
        cell.poll_site.set(site.into());
        cell.next_look.set(tick + tick.saturating_sub(since).min(LONGEST_PAUSE));
    }
}
