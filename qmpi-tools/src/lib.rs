//! What the bundled tools share. Like them, it uses the public API alone and never communicates.

mod annotations;
mod names;
mod recorder;
mod standing;
mod tracer;

pub use recorder::{Local, Recorder, Site, Thread};
pub use standing::Standing;
pub use tracer::{Events, Traced, Tracer};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the job, so a poisoned lock is never seen for long.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The methods of `Tool` that a tool leaves to its `Recorder`, found at this path of fields.
#[macro_export]
macro_rules! recorded_by {
    ($($field:ident).+) => {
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

        fn finish(&self) {
            self.$($field).+.writer.read_clocks();
        }
    };
}
