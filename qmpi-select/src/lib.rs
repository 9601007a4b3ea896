//! What the library and the command must read alike: tool lists, tool files, and the job's identity.
//!
//! Nothing here runs a tool's code, so the command can refuse a bad list before it starts the job.

mod choose;
pub mod elf;
pub mod job;
pub mod spec;
mod tool_file;

pub use choose::{Choice, Places, choose, nearest};
pub use tool_file::{Abi, Declared, Style, ToolFile};

use std::ffi::OsString;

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
pub fn output_root() -> std::path::PathBuf {
    variable("QMPI_OUTPUT").unwrap_or("qmpi-results".into()).into()
}

/// Makes the output folder, and checks that runs can be made in it.
pub fn prepare_output(root: &std::path::Path) -> Result<(), String> {
    let probe = || {
        std::fs::create_dir_all(root)?;
        let path = std::ffi::CString::new(root.as_os_str().as_encoded_bytes())?;
        // SAFETY: the path is terminated.
        let writable = unsafe { libc::access(path.as_ptr(), libc::W_OK | libc::X_OK) } == 0;
        if writable { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    probe().map_err(|why| {
        format!("cannot write to the output folder {}: {why}. Choose another with -o or QMPI_OUTPUT", root.display())
    })
}
