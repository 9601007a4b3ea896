//! QMPI's error codes, with room for a cause.

use std::{ffi::CStr, fmt};

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// One of `raw::ERR_*`.
    pub code: i32,
    /// A sentence for the user. Without one, the error shows its code's description.
    pub cause: Option<String>,
}

/// The result of a function of QMPI's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with its cause.
    pub fn new(code: i32, cause: impl Into<String>) -> Error {
        Error { code, cause: Some(cause.into()) }
    }

    /// A return code as a result.
    pub fn check(code: i32) -> Result<()> {
        if code == 0 { Ok(()) } else { Err(Error { code, cause: None }) }
    }

    /// `qmpi_strerror`.
    pub fn describe(code: i32) -> &'static CStr {
        const TEXTS: [&CStr; 14] = [
            c"success",
            c"no such tool, or QMPI is not loaded",
            c"no tool took the command",
            c"too late: MPI is already starting",
            c"invalid argument",
            c"the file is not a tool that fits this job",
            c"unknown or invalid tool option",
            c"invalid attribute key",
            c"invalid kind of handle",
            c"null or invalid handle",
            c"past one of QMPI's limits",
            c"MPI is not loaded or not running",
            c"the output folder cannot be written",
            c"the tool gets the command at the program's next MPI call",
        ];
        usize::try_from(code).ok().and_then(|code| TEXTS.get(code)).unwrap_or(&c"unknown QMPI error code")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.cause {
            Some(cause) => f.write_str(cause),
            None => f.write_str(&Error::describe(self.code).to_string_lossy()),
        }
    }
}

impl std::error::Error for Error {}
