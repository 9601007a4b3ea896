//! Names each point-to-point call that takes longer than a limit, with its bytes and its peer as a world rank.

use qmpi_sdk::{Call, Function, Result, Setup, Tool, Traits, mpi};
use std::time::Instant;

struct Timer {
    limit: f64,
}

impl Tool for Timer {
    type Carry = Instant;

    fn new(setup: &Setup) -> Result<Timer> {
        Ok(Timer { limit: setup.parse("ms")? })
    }

    fn wants(&self, function: Function) -> bool {
        function.is(Traits::SENDS | Traits::RECEIVES)
    }

    fn before(&self, _: &Call) -> Instant {
        Instant::now()
    }

    fn after(&self, call: &Call, start: Instant, error: i32) {
        let taken = start.elapsed().as_secs_f64() * 1e3;
        if error == 0 && taken >= self.limit {
            let (rank, function, bytes) = (mpi::world_rank().unwrap_or(0), call.function(), call.bytes());
            let peer = call.peer().map_or(-1, i64::from);
            let line =
                format!("timer: rank {rank}: {function:?} of {bytes} bytes with rank {peer} took {taken:.3} ms\n");
            eprint!("{line}");
        }
    }
}

qmpi_sdk::define_tool!(
    Timer,
    name = "timer",
    help = "names slow point-to-point calls",
    options = [("ms", "100", "name calls that take at least this many milliseconds")],
);
