//! Every call, region and message of every thread, with its time.

use qmpi_records::RecordingTool;
use qmpi_sdk::{Call, Result, Setup, Tool};
use qmpi_tools::{Descriptions, Detail, Traced, Tracer, Untraced};

struct Trace {
    tracer: Tracer,
}

#[derive(Clone, Copy)]
enum InProgress {
    Recorded(Traced),
    Counted(Untraced),
}

impl Tool for Trace {
    type Carry = Option<InProgress>;

    fn new(setup: &Setup) -> Result<Trace> {
        let tracer = Tracer::new(setup, RecordingTool::Trace)?;
        tracer.count_skipped_calls();
        Ok(Trace { tracer })
    }

    fn ready(&'static self) -> Result<()> {
        self.tracer.ready()
    }

    #[inline(always)]
    fn before(&self, call: &Call) -> Option<InProgress> {
        if self.tracer.recorder.admits(call) {
            self.tracer.enter(call, Detail::Events, Descriptions::default()).map(InProgress::Recorded)
        } else {
            self.tracer.skip(call).map(InProgress::Counted)
        }
    }

    #[inline(always)]
    fn after(&self, call: &Call, in_progress: Option<InProgress>, error: i32) {
        match in_progress {
            Some(InProgress::Recorded(traced)) => self.tracer.leave(call, traced, error),
            Some(InProgress::Counted(untraced)) => self.tracer.leave_skipped(call, untraced, error),
            None => {}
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
