//! Counts the calls to every MPI function.

use qmpi_sdk::{Call, Function, Result, Setup, Tool, mpi};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

struct Counter {
    name: String,
    limit: u64,
    calls: Vec<AtomicU64>,
}

impl Tool for Counter {
    type Carry = ();

    fn new(setup: &Setup) -> Result<Counter> {
        Ok(Counter {
            name: setup.name(),
            limit: setup.parse("limit")?,
            calls: Function::all().map(|_| 0.into()).collect(),
        })
    }

    fn before(&self, call: &Call) {
        let count = self.calls[usize::from(call.function().0)].fetch_add(1, Relaxed) + 1;
        assert!(self.limit == 0 || count <= self.limit, "too many calls to {:?}", call.function());
    }

    fn finish(&self) {
        let counts = Function::all().zip(&self.calls).map(|(function, count)| (function, count.load(Relaxed)));
        for (function, count) in counts.filter(|(_, count)| *count > 0) {
            let line = format!("{}: rank {}: {function:?} {count}\n", self.name, mpi::world_rank().unwrap_or(0));
            eprint!("{line}"); // in one piece, so that the ranks' lines do not mix
        }
    }
}

qmpi_sdk::define_tool!(
    Counter,
    name = "counter",
    help = "counts the calls to every MPI function",
    options = [("limit", "0", "end the job when one function is called more often; 0 for never")],
);
