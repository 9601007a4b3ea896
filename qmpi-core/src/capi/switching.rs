//! The functions through which a tool leaves the chain, and through which commands come from outside the job.

use super::pointer_to;
use crate::chain::{ControlCallback, Instance, OpenRequestsCallback};
use crate::runtime::PROCESS;
use qmpi_sdk::raw::{self, ControlFn, OpenRequestsFn, StaysFn};
use std::ffi::{c_char, c_int, c_void};
use std::time::Duration;

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_tool_leave(
    tool: Option<&Instance>,
    stays: Option<StaysFn>,
    state: *mut c_void,
) -> c_int {
    let Some(tool) = tool else { return raw::ERR_ARG };
    // SAFETY: the tool gives this state with this callback.
    PROCESS.leave(tool, |function| stays.is_some_and(|stays| unsafe { stays(state, function.0.into()) } != 0));
    raw::SUCCESS
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_tool_rejoin(tool: Option<&Instance>) -> c_int {
    let Some(tool) = tool else { return raw::ERR_ARG };
    PROCESS.rejoin(tool);
    raw::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_on_outside_command(
    tool: Option<&Instance>,
    callback: Option<ControlFn>,
    state: usize,
) -> c_int {
    let Some((tool, callback)) = tool.zip(callback) else { return raw::ERR_ARG };
    *tool.outside_control.lock() = Some(ControlCallback { callback, state });
    raw::SUCCESS
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_outside_target(listener: &Instance, index: c_int) -> *const c_char {
    let target = usize::try_from(index).ok().and_then(|index| PROCESS.outside_targets(listener).nth(index));
    pointer_to(target.map(|target| target.name.as_c_str()))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_outside_command(listener: &Instance, name: *const c_char, command: c_int) -> c_int {
    // SAFETY: the name is null or terminated.
    let name = unsafe { raw::text(name) };
    let Some(name) = name.filter(|_| [raw::CONTROL_OFF, raw::CONTROL_ON, raw::CONTROL_FLUSH].contains(&command)) else {
        return raw::ERR_ARG;
    };
    let is_named = |target: &&Instance| target.name.to_bytes().eq_ignore_ascii_case(name.to_bytes().trim_ascii());
    let target = PROCESS.outside_targets(listener).find(is_named);
    target.map_or(raw::ERR_NO_TOOL, |target| PROCESS.command_from_outside(target, command))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_on_open_requests(
    tool: Option<&Instance>,
    seconds: f64,
    callback: Option<OpenRequestsFn>,
    state: usize,
) -> c_int {
    let (Some(tool), Some(callback), true) = (tool, callback, seconds > 0.0) else { return raw::ERR_ARG };
    let limit = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    *tool.open_requests.lock() = Some(OpenRequestsCallback { callback, state, limit });
    if tool.is_active() {
        PROCESS.update_chains();
    }
    raw::SUCCESS
}
