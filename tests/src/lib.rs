//! The harness. A test runs shell commands as a user would type them, in a folder of its own, once for each MPI.

#![warn(missing_docs)]

mod case;
mod json;
mod needs;
mod outcome;
mod sources;

pub use case::{Case, each_bound_mpi, each_fake_mpi, each_mpi, each_transport, runs_all};
pub use json::{by_function, columns, columns_for, expect, instances, lines_of_paths, sorted};
pub use needs::Need;
pub use outcome::Outcome;
pub use sources::{line_of, root, source};

/// The flags with which the tests' own C is built.
pub const STRICT: &str = "-g -Wall -Wextra -Werror";
/// All the bundled tools that only watch.
pub const OBSERVERS: &str = "-t profile -t matrix -t trace -t check -t watchdog";
