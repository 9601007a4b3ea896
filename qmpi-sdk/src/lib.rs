//! Write MPI tools for QMPI in safe Rust. One binary of a tool runs on every MPI.
//!
//! A tool is a `cdylib` that implements [`Tool`] and names itself with [`define_tool!`]:
//!
//! ```no_run
//! use qmpi_sdk::{Call, Function, Result, Setup, Tool};
//! use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
//!
//! struct Sends(AtomicU64);
//!
//! impl Tool for Sends {
//!     type Carry = ();
//!     fn new(_: &Setup) -> Result<Self> { Ok(Sends(AtomicU64::new(0))) }
//!     fn wants(&self, function: Function) -> bool { function == Function::SEND }
//!     fn before(&self, _: &Call) { self.0.fetch_add(1, Relaxed); }
//!     fn finish(&self) { eprintln!("{} sends", self.0.load(Relaxed)) }
//! }
//!
//! qmpi_sdk::define_tool!(Sends, name = "sends", help = "counts MPI_Send");
//! ```
//!
//! Applications use [`app`] and [`handles`], which need no library to link. [`raw`] is the twin of `qmpi.h`.

#![warn(missing_docs)]

pub mod app;
mod arch;
mod call;
mod error;
pub mod escape;
pub mod handles;
pub mod mpi;
mod path;
mod per_thread;
pub mod raw;
mod setup;
mod switching;
mod tables;
mod tool;

pub use app::Command;
pub use call::{Binding, Call};
pub use error::{Error, Result};
pub use path::{CallPath, Frame};
pub use per_thread::PerThread;
pub use qmpi_model as table;
pub use qmpi_model::{Collective, Completion, Direction, Function, Kind, Operation, Role, Traits, args};
pub use raw::{Address, Handle, Status, Transfer};
pub use setup::{Instance, Setup, Want, parse_switch};
pub use switching::OpenRequests;
pub use tables::Table;
pub use tool::{Next, Tool, construct, init};
