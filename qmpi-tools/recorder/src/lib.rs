//! The one recorder behind `profile`, `matrix`, `trace`, `check` and `watchdog`. It uses the public API alone, and never
//! communicates.
//!
//! Each instance of those tools is a *member*. Members that are neighbours in the chain form a *group*, which has one link:
//! it reads the clock and the call once, and hands each member the answers. All groups write through one `Recorder`,
//! which has one record of where each thread stands. The site's tools have a recorder of their own.
//! It also keeps the tables that other tools declare.
//!
//! Each module uses only those declared before it, and a test holds them to that.

mod facts;

mod sites;

mod current_call;

mod open_operations;

mod polling;

mod regions;

mod member;

mod subjects;

mod counts;

mod traffic;

mod events;

mod thread;

mod recorder;

mod profile;

mod tracer;

mod check;

mod watchdog;

mod commands;

mod group;

mod presence;

mod tables;

mod lookup;

mod link;

use group::Group;
use link::Link;
use member::Tools;
use qmpi_records::RecordingTool;
use qmpi_sdk::{Setup, raw};
use std::ffi::{CStr, CString, c_char, c_int};

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = qmpi_sdk::construct;

/// The `init` of an instance of the tool with this name.
///
/// # Safety
/// The core has passed `tool` to the `init` that is running, and `name` is terminated.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_recorder_join(tool: *mut raw::Tool, name: *const c_char) -> c_int {
    // SAFETY: the name is terminated, and the instance is that of the running `init`.
    unsafe {
        let Some(kind) = RecordingTool::named(&CStr::from_ptr(name).to_string_lossy()) else {
            return raw::ERR_BAD_TOOL;
        };
        // The commonest groups get a link of their own, from which the compiler drops the other tools.
        let init = match Group::tools_with(&Setup::from_raw(tool, kind.name()), kind) {
            Tools::PROFILE => qmpi_sdk::init::<Link<{ Tools::PROFILE.bits() }>>,
            Tools::MATRIX => qmpi_sdk::init::<Link<{ Tools::MATRIX.bits() }>>,
            Tools::TRACE => qmpi_sdk::init::<Link<{ Tools::TRACE.bits() }>>,
            Tools::CHECK => qmpi_sdk::init::<Link<{ Tools::CHECK.bits() }>>,
            tools if Tools::QUICK.contains(tools) => qmpi_sdk::init::<Link<{ Tools::QUICK.bits() }>>,
            _ => qmpi_sdk::init::<Link<{ Tools::all().bits() }>>,
        };
        init(tool, kind.name())
    }
}

/// `qmpi_table_declare`, for an instance of the tool with this name.
///
/// # Safety
/// The core has passed `tool` to the `init` that is running, and the texts are terminated.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_recorder_declare_table(
    tool: *mut raw::Tool,
    tool_name: *const c_char,
    name: *const c_char,
    titles: *const c_char,
    table: &mut *const raw::Table,
) -> c_int {
    // SAFETY: the texts are terminated, and the instance is that of the running `init`.
    unsafe {
        let [tool_name, name, titles] = [tool_name, name, titles].map(|text| CStr::from_ptr(text).to_string_lossy());
        match tables::declare(&Setup::from_raw(tool, ""), tool as usize, &tool_name, &name, &titles) {
            Ok(declared) => {
                *table = declared;
                raw::SUCCESS
            }
            Err(error) => {
                let cause = error.cause.and_then(|cause| CString::new(cause).ok());
                raw::qmpi_tool_fail(tool, error.code, cause.as_ref().map_or(std::ptr::null(), |cause| cause.as_ptr()))
            }
        }
    }
}
