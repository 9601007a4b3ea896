//! `QMPI_Control`: commands addressed to one instance, or to all.

use crate::instance::Instance;
use crate::tools;
use qmpi_sdk::raw::{self, Target};
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::Ordering::Acquire;

#[inline]
fn is_well_formed(command: c_int, arg: *mut c_void) -> bool {
    match command {
        raw::CONTROL_REGION_BEGIN | raw::CONTROL_REGION_END | raw::CONTROL_VALUE => !arg.is_null(),
        _ => command >= 0,
    }
}

pub unsafe extern "C-unwind" fn send_to_one(target: *const Target, command: c_int, arg: *mut c_void) -> c_int {
    // SAFETY: such a target is the first field of its instance, and the tool gave this state with this callback.
    unsafe {
        let instance = &*target.cast::<Instance>();
        match instance.control.load(Acquire).as_ref() {
            _ if !instance.is_active() => raw::ERR_NO_TOOL,
            _ if !is_well_formed(command, arg) => raw::ERR_ARG,
            Some(&(callback, state)) => callback(state as _, command, arg),
            None => raw::ERR_UNHANDLED,
        }
    }
}

/// The first error that a tool gives; else success if any took the command.
unsafe extern "C-unwind" fn send_to_all(_: *const Target, command: c_int, arg: *mut c_void) -> c_int {
    if command >= raw::CONTROL_USER {
        return raw::ERR_ARG;
    }
    let weight =
        |code: &c_int| [raw::ERR_NO_TOOL, raw::ERR_UNHANDLED, raw::SUCCESS].iter().position(|c| c == code).unwrap_or(3);
    // SAFETY: each target is an instance's.
    let codes = tools::instances().map(|instance| unsafe { send_to_one(&instance.target, command, arg) });
    codes.fold(raw::ERR_NO_TOOL, |worst, code| if weight(&code) > weight(&worst) { code } else { worst })
}

pub fn resolve(name: &[u8]) -> Option<&'static Target> {
    static ALL: Target = Target { send: send_to_all };
    tools::ensure_loaded();
    let named = |instance: &&Instance| instance.name.to_bytes().eq_ignore_ascii_case(name.trim_ascii());
    if name.trim_ascii() == b"*" {
        Some(&ALL)
    } else {
        tools::instances().filter(|i| i.is_active()).find(named).map(|i| &i.target)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn QMPI_Control_target(
    target: Option<&Target>,
    command: c_int,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: the target comes from `resolve`.
    target.map_or(raw::ERR_NO_TOOL, |target| unsafe { (target.send)(target, command, arg) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Control_resolve(tool: *const c_char, target: Option<&mut Option<&Target>>) -> c_int {
    // SAFETY: the name is null or terminated.
    let (name, Some(target)) = (unsafe { raw::text(tool) }, target) else { return raw::ERR_ARG };
    *target = name.and_then(|name| resolve(name.to_bytes()));
    name.map_or(raw::ERR_ARG, |_| target.map_or(raw::ERR_NO_TOOL, |_| raw::SUCCESS))
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Control(tool: *const c_char, command: c_int, arg: *mut c_void) -> c_int {
    // SAFETY: the name is null or terminated, and `arg` is the command's.
    unsafe { raw::text(tool).map_or(raw::ERR_ARG, |name| QMPI_Control_target(resolve(name.to_bytes()), command, arg)) }
}
