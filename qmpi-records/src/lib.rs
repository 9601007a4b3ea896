//! The result files. `docs/formats.md` describes the format.
//!
//! Each instance of a tool in each process writes one file through a mapping, so that what it has recorded outlives
//! `MPI_Abort` and `SIGKILL`.

pub mod cells;
pub mod clock;
pub mod events;
pub mod file;
mod reader;
mod writer;

pub use reader::{Records, Stream};
pub use writer::Writer;

pub const EXTENSION: &str = "qrec";
/// Raised only for a change that older readers would misread. New cells and longer cells need none.
pub const VERSION: u64 = 1;
/// The file that the watchdog leaves in the run's folder when a call has lasted too long.
pub const ALARM_FILE: &str = "stuck";

const MAGIC: u64 = u64::from_le_bytes(*b"QMPIREC\0");
const PAGE: u64 = 4096;
