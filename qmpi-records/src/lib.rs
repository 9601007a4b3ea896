//! The result files. `docs/formats.md` describes the format.
//!
//! The ranks of a host share one file. Each appends segments of its own and writes them through a mapping, so that what
//! it has recorded outlives `MPI_Abort` and `SIGKILL`. Where a mapping is not safe, it maps a twin in memory and copies
//! that out.

#![warn(missing_docs)]

mod arch;
pub mod cells;
pub mod clock;
mod codec;
pub mod control;
pub mod events;
pub mod file;
mod layout;
mod peer;
pub mod polls;
mod reader;
mod tool;
mod twin;
mod writer;

pub use layout::{Author, VERSION};
pub use reader::{Gaps, OpenError, Place, Records, ResultFile, Stream};
pub use tool::RecordingTool;
pub use writer::{EventLog, EventWriter, InstanceWriter, Keep, LONGEST_LAG, Pinned, Writer};

/// How a result file's name ends.
pub const EXTENSION: &str = "qrec";
/// The file that the watchdog leaves in the run's folder when a call has lasted too long.
pub const ALARM_FILE: &str = "stuck";
