//! Runs in, typed results out. It knows nothing of terminals, pages or flags.
//!
//! ```no_run
//! use qmpi_analysis::{Run, report::Report, report::Timelines};
//!
//! let run = Run::find(&["qmpi-results".into()])?;
//! for finding in Report::of(&run, Timelines::Without)?.findings() {
//!     println!("{}: {}", finding.site, finding.message);
//! }
//! # Ok::<(), qmpi_analysis::Error>(())
//! ```
//!
//! Each module uses only those declared before it, and a test holds them to that.

#![warn(missing_docs)]

mod error;

mod progress;

pub mod words;

pub mod suppressions;

mod run;

mod sites;

mod scan;

mod replay;

pub mod status;

pub mod report;

pub mod activity;

pub mod diff;

pub mod summary;

pub mod tables;

pub mod export;

pub use error::{Error, Result};
pub use progress::{Progress, Stage};
pub use run::{Run, RunFolder};
pub use scan::Problem;
pub use sites::{CallPath, Frame, Site, Use};
