//! Every call, region and message of every thread, with its time.

use qmpi_records::RecordingTool;
use qmpi_sdk::{Call, Result, Setup, Tool};
use qmpi_tools::{Descriptions, Detail, Traced, Tracer};

struct Trace {
    tracer: Tracer,
}

impl Tool for Trace {
    type Carry = Option<Traced>;

    fn new(setup: &Setup) -> Result<Trace> {
        let tracer = Tracer::new(setup, RecordingTool::Trace)?;
        tracer.count_skipped_calls();
        Ok(Trace { tracer })
    }

    fn ready(&'static self) -> Result<()> {
        self.tracer.ready()
    }

    #[inline(always)]
    fn before(&self, call: &Call) -> Option<Traced> {
        if self.tracer.recorder.admits(call) {
            self.tracer.enter(call, Detail::Events, Descriptions::default())
        } else {
            self.tracer.skip(call)
        }
    }

    #[inline(always)]
    fn after(&self, call: &Call, in_progress: Option<Traced>, error: i32) {
        if let Some(traced) = in_progress {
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
