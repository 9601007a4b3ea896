//! Starts a tool without a job, since only its own `init` can judge the values of its options.

use crate::payload;
use anyhow::Result;
use qmpi_select::spec::Entry;
use std::ffi::{c_char, c_int};
use std::process::{Command, ExitCode, Stdio};

/// The variable that lists a tool.
#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Users,
    Sites,
}

impl List {
    pub fn variable(self) -> &'static str {
        match self {
            List::Users => "QMPI_TOOLS",
            List::Sites => "QMPI_SITE_TOOLS",
        }
    }
}

/// `qmpi internal-trial`: has the library start the tools that the environment lists, and fails unless one has started.
pub fn start_listed_tools() -> Result<ExitCode> {
    let (mut count, mut names) = (0, std::ptr::null_mut());
    // SAFETY: the library is ours, and the function has this signature in `qmpi.h`. `_exit` keeps the tools from
    // finishing a job that never ran.
    unsafe {
        let flags = libloading::os::unix::RTLD_NOW | libloading::os::unix::RTLD_GLOBAL;
        let library = libloading::os::unix::Library::open(Some(payload::root()?.join("lib/libqmpi.so")), flags)?;
        let list: libloading::os::unix::Symbol<unsafe extern "C" fn(&mut c_int, &mut *mut *mut c_char) -> c_int> =
            library.get(b"QMPI_Tool_get_initialized")?;
        list(&mut count, &mut names);
        libc::_exit((count == 0).into())
    }
}

/// Why the tool does not start, if it does not. Whatever it writes goes to a folder that is then removed.
pub fn failure_of(entry: &Entry, list: List) -> Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    let mut trial = Command::new(std::env::current_exe()?);
    for name in
        ["QMPI_TOOLS", "QMPI_SITE_TOOLS", "QMPI_SITE_OUTPUT", "MPIR_CVAR_QMPI_TOOL_LIST", "QMPI_DEBUG", "LD_PRELOAD"]
    {
        trial.env_remove(name);
    }
    let outcome = trial
        .arg("internal-trial")
        .env(list.variable(), entry.to_string())
        .env("QMPI_OUTPUT", folder.path())
        .stdin(Stdio::null())
        .output()?;
    let said = String::from_utf8_lossy(&outcome.stderr);
    let why = said
        .lines()
        .find_map(|line| line.strip_prefix("qmpi: "))
        .map(|why| why.rsplit("goes on: ").next().unwrap_or(why));
    let unexplained = || format!("the tool `{}` does not start: {}", entry.tool, outcome.status);
    Ok((!outcome.status.success()).then(|| why.map_or_else(unexplained, String::from)))
}
