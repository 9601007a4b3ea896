//! The way from a bundled tool into the recorder.
//!
//! `profile`, `matrix`, `trace`, `check` and `watchdog` are each a small library with a name and options. Their work is
//! done by one library that they all load, `libqmpirecorder.so`, so that a process has one record of its calls.

#![warn(missing_docs)]

use qmpi_sdk::raw;
use std::ffi::{CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

const RECORDER: &str = "libqmpirecorder.so";

/// The recorder's `qmpi_recorder_join`.
type Join = unsafe extern "C-unwind" fn(tool: *mut raw::Tool, name: *const c_char) -> c_int;

/// The error says why the recorder could not be loaded.
static JOIN: OnceLock<Result<Join, String>> = OnceLock::new();

/// The recorder lies beside `libqmpi.so`, even if the tool's own library has been copied elsewhere.
fn load_recorder() -> Result<Join, String> {
    // SAFETY: the core is never unloaded.
    let core = qmpi_loader::first_definition("qmpi_tool_position")
        .and_then(|address| unsafe { qmpi_loader::object_at(address) });
    let core = core.ok_or("it needs the libqmpi.so that it came with")?;
    let core = Path::new(OsStr::from_bytes(core.path.to_bytes()));
    let path = core.canonicalize().unwrap_or(core.into()).with_file_name(RECORDER);
    // SAFETY: the library is our own and stays loaded, and it gives this function the signature of `Join`.
    unsafe {
        let recorder = qmpi_loader::image_at(qmpi_loader::open_for_good(&path)?);
        let join = recorder.and_then(|(image, _)| image.find("qmpi_recorder_join"));
        Ok(std::mem::transmute::<usize, Join>(join.ok_or_else(|| format!("{} is not the recorder", path.display()))?))
    }
}

/// A tool's constructor. It runs under the loader's lock, which `init` must not take.
pub extern "C" fn construct() {
    JOIN.get_or_init(load_recorder);
}

/// A tool's `init`.
///
/// # Safety
/// `tool` is the instance that the core has passed.
pub unsafe fn init(tool: *mut raw::Tool, name: &str) -> c_int {
    let c_string = |text: &str| CString::new(text).unwrap_or_default();
    // SAFETY: the instance is alive, and both texts are terminated.
    unsafe {
        match JOIN.get_or_init(load_recorder) {
            Ok(join) => join(tool, c_string(name).as_ptr()),
            Err(why) => raw::qmpi_tool_fail(tool, raw::ERR_BAD_TOOL, c_string(why).as_ptr()),
        }
    }
}

/// Exports a tool whose work the recorder does. It takes what `qmpi_sdk::define_tool!` takes after the type.
#[macro_export]
macro_rules! define_recording_tool {
    ($($description:tt)*) => {
        qmpi_sdk::describe_tool!(constructor = $crate::construct, init = $crate::init, $($description)*);
    };
}
