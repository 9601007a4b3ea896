//! The result files. `docs/formats.md` describes the format.
//!
//! Each instance of a tool in each process writes one file through a mapping, so that what it has recorded outlives
//! `MPI_Abort` and `SIGKILL`. Where a mapping is not safe, it maps a twin in memory and copies that out.

#![warn(missing_docs)]

mod arch;
pub mod cells;
pub mod clock;
mod codec;
pub mod events;
pub mod file;
mod gaps;
mod layout;
mod reader;
mod stream;
mod tool;
mod twin;
mod writer;

pub use layout::VERSION;
pub use reader::{OpenError, Records};
pub use stream::{EventWriter, Stream};
pub use tool::RecordingTool;
pub use writer::{LONGEST_LAG, Pinned, Writer};

/// How a result file's name ends.
pub const EXTENSION: &str = "qrec";
/// The file that the watchdog leaves in the run's folder when a call has lasted too long.
pub const ALARM_FILE: &str = "stuck";
