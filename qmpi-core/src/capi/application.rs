//! What a program calls: it adds tools, lists them, and sends them commands.

use crate::runtime::PROCESS;
use crate::support::say;
use qmpi_sdk::Error;
use qmpi_sdk::raw::{self, Target};
use std::ffi::{CStr, CString, c_char, c_int, c_void};

pub fn resolve(name: &CStr) -> Option<&'static Target> {
    PROCESS.ensure_attached();
    PROCESS.instances.target(name.to_bytes())
}

pub fn add_tool(entry: &CStr) -> c_int {
    let Err(error) = PROCESS.add_tool(&entry.to_string_lossy()) else { return raw::SUCCESS };
    if error.cause.is_some() {
        say(&error);
    }
    error.code
}

pub fn instance_names() -> impl Iterator<Item = &'static CStr> {
    PROCESS.ensure_attached();
    PROCESS.instances.active().map(|instance| instance.name.as_c_str())
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn QMPI_Control_target(
    target: Option<&Target>,
    command: c_int,
    arg: *mut c_void,
) -> c_int {
    // SAFETY: the target comes from `resolve`, and `arg` is what the command takes.
    target.map_or(raw::ERR_NO_TOOL, |target| unsafe { (target.send)(target, command, arg) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Control_resolve(tool: *const c_char, target: Option<&mut Option<&Target>>) -> c_int {
    let Some(target) = target else { return raw::ERR_ARG };
    *target = None;
    // SAFETY: the name is null or terminated.
    let Some(name) = (unsafe { raw::text(tool) }) else { return raw::ERR_ARG };
    *target = resolve(name);
    if target.is_some() { raw::SUCCESS } else { raw::ERR_NO_TOOL }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Control(tool: *const c_char, command: c_int, arg: *mut c_void) -> c_int {
    // SAFETY: the name is null or terminated, and `arg` is what the command takes.
    unsafe { raw::text(tool).map_or(raw::ERR_ARG, |name| QMPI_Control_target(resolve(name), command, arg)) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Tool_add(entry: *const c_char) -> c_int {
    // SAFETY: the text is null or terminated.
    unsafe { raw::text(entry) }.map_or(raw::ERR_ARG, add_tool)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Tool_get_initialized(
    count: Option<&mut c_int>,
    list: Option<&mut *mut *mut c_char>,
) -> c_int {
    let Some((count, list)) = count.zip(list) else { return raw::ERR_ARG };
    let mut names: Vec<*mut c_char> = instance_names().map(|name| name.to_owned().into_raw()).collect();
    *count = names.len() as c_int;
    names.push(std::ptr::null_mut());
    *list = Box::into_raw(names.into_boxed_slice()).cast();
    raw::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Tool_list_free(list: Option<&mut *mut *mut c_char>) -> c_int {
    let Some(list) = list else { return raw::ERR_ARG };
    let names = std::mem::replace(list, std::ptr::null_mut());
    if names.is_null() {
        return raw::SUCCESS;
    }
    // SAFETY: `QMPI_Tool_get_initialized` has made the list as a box that ends with null, and each name as a `CString`.
    unsafe {
        let mut count = 0;
        while !(*names.add(count)).is_null() {
            drop(CString::from_raw(*names.add(count)));
            count += 1;
        }
        drop(Box::from_raw(std::ptr::slice_from_raw_parts_mut(names, count + 1)));
    }
    raw::SUCCESS
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_strerror(code: c_int) -> *const c_char {
    Error::describe(code).as_ptr()
}
