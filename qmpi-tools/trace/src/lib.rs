//! Every call, region and message of every thread, with its time.

use qmpi_sdk::{Call, Result, Setup, Tool};
use qmpi_tools::{Traced, Tracer};

struct Trace {
    tracer: Tracer,
}

impl Tool for Trace {
    type Carry = Option<Traced>;

    fn new(setup: &Setup) -> Result<Trace> {
        Ok(Trace { tracer: Tracer::new(setup, "trace")? })
    }

    fn ready(&'static self) -> Result<()> {
        self.tracer.ready()
    }

    #[inline(always)]
    fn before(&self, call: &Call) -> Option<Traced> {
        if self.tracer.recorder.admits(call) { self.tracer.enter(call, true, [0; 2]) } else { None }
    }

    #[inline(always)]
    fn after(&self, call: &Call, traced: Option<Traced>, error: i32) {
        if let Some(traced) = traced {
            self.tracer.leave(call, traced, error);
        }
    }

    qmpi_tools::recorded_by!(tracer.recorder);
}

qmpi_sdk::define_tool!(
    Trace,
    name = "trace",
    help = "every call, region and message, for waiting times and timelines",
    options = [
        ("limit", "1GiB", "stop after this much of the disk for each rank"),
        ("off", "false", "record nothing until QMPI_CONTROL_ON or MPI_Pcontrol(1)"),
    ],
);
