//! What the library and the command must read alike: tool lists, tool files, MPIs' ABIs, and the job's identity.
//!
//! Nothing here runs a tool's code, so the command can refuse a bad list before it starts the job.

#![warn(missing_docs)]

mod arch;
mod choose;
pub mod claims;
pub mod elf;
pub mod job;
pub mod recognise;
pub mod spec;
mod time;
mod tool_file;

pub use choose::{Choice, Places, choose, nearest};
pub use time::parse_time;
pub use tool_file::{Abi, Declared, Style, ToolFile};

/// The library beside `libqmpi.so` that writes results: those of the bundled tools, and the tables of others.
pub const RECORDER: &str = "libqmpirecorder.so";

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// In bytes, for the text of `MPI_Get_library_version` on any MPI.
pub const MAX_LIBRARY_VERSION: usize = 8192;
/// How many instances a chain can hold.
pub const MAX_TOOLS: usize = 64;
/// In bytes, for an instance's name.
pub const MAX_NAME: usize = 100;
/// In bytes, for a list of tools.
pub const MAX_LIST: usize = 64 * 1024;

/// An object that itself defines all three is an MPI. `PMPI_Init` alone is also defined by some profilers.
pub const MPI_MARKS: [&str; 3] = ["PMPI_Init", "PMPI_Comm_get_attr", "PMPI_Get_library_version"];

/// An environment variable that is set and not empty. A set-user-ID program ignores them all.
pub fn variable(name: &str) -> Option<OsString> {
    // SAFETY: getauxval takes any number.
    let secure = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    std::env::var_os(name).filter(|value| !secure && !value.is_empty())
}

/// `QMPI_OUTPUT`, which holds one folder a run.
pub fn output_root() -> PathBuf {
    variable("QMPI_OUTPUT").unwrap_or("qmpi-results".into()).into()
}

/// `QMPI_SITE_OUTPUT`, if the site's tools write to a folder of their own.
pub fn site_output_root() -> Option<PathBuf> {
    variable("QMPI_SITE_OUTPUT").map(PathBuf::from)
}

/// Why results cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write to the output folder {}: {cause}", folder.display())]
pub struct OutputError {
    folder: PathBuf,
    cause: std::io::Error,
}

impl OutputError {
    /// The same, with what the user can do about it.
    pub fn with_advice(&self) -> String {
        format!("{self}. Choose another with -o or QMPI_OUTPUT")
    }
}

/// Makes the output folder, and checks that runs can be made in it.
pub fn prepare_output(root: &Path) -> Result<(), OutputError> {
    let probe = || {
        std::fs::create_dir_all(root)?;
        let path = std::ffi::CString::new(root.as_os_str().as_encoded_bytes())?;
        // SAFETY: the path is terminated.
        let is_writable = unsafe { libc::access(path.as_ptr(), libc::W_OK | libc::X_OK) } == 0;
        if is_writable { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    probe().map_err(|cause| OutputError { folder: root.into(), cause })
}

/// An MPI's name and release: the first line or clause of what `MPI_Get_library_version` has written.
pub fn version_line(text: &[u8]) -> String {
    let line = text.split(|byte| b"\0\n,".contains(byte)).next().unwrap_or_default();
    String::from_utf8_lossy(line).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_version_is_cut_at_its_first_line_or_clause() {
    assert_eq!(version_line(b"MPICH Version:\t4.0.2\nMPICH Release date"), "MPICH Version: 4.0.2");
    assert_eq!(version_line(b"Open MPI v4.1.4, package: Debian\0garbage"), "Open MPI v4.1.4");
}
