//! What the bundled tools share. Like them, it uses the public API alone and never communicates.

#![warn(missing_docs)]

mod annotations;
mod current_call;
mod messages;
mod names;
mod partitions;
mod recorder;
mod regions;
mod skipped;
mod tracer;

pub use current_call::CurrentCall;
pub use recorder::{Local, Recorder, Site, Thread};
pub use tracer::{Descriptions, Detail, Events, Traced, Tracer};

/// The items of `Tool` that a tool leaves to its `Recorder`, which is found at this path of fields.
#[macro_export]
macro_rules! recorded_by {
    ($($field:ident).+) => {
        const HAS_FINISH: bool = false;
        const SEES_ESCAPES: bool = true;

        #[inline(always)]
        fn control(&self, command: qmpi_sdk::Command) -> qmpi_sdk::Result<()> {
            self.$($field).+.control(command)
        }

        fn start(&'static self) {
            self.$($field).+.start();
        }

        fn stop(&self) {
            self.$($field).+.stop();
        }
    };
}
