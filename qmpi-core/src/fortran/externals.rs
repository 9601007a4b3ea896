//! The application calls as Fortran externals, for `mpif.h` programs; and the bridges that the module `qmpi` uses.

use super::report::{fortran_handle, handle, string};
use crate::access::received::RawStatus;
use crate::handles::keys;
use crate::{abi, control, tools};
use parking_lot::Mutex;
use qmpi_sdk::{Handle, Kind, raw};
use std::ffi::{c_int, c_void};

/// # Safety
/// The strings have those lengths, and `arg` is the command's.
unsafe fn send(tool: u64, length: u64, command: c_int, arg: *const c_void) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        let name = string(tool, length);
        control::QMPI_Control_target(control::resolve(&name[..name.len() - 1]), command, arg.cast_mut())
    }
}

/// `QMPI_Control(tool, command, [string | number | name, value,] ierror)`. An external has no interface, so the form
/// shows in where the hidden lengths begin: no address is as small as a length.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_control_(tool: u64, command: &c_int, a: u64, b: u64, c: u64, d: u64, e: u64) {
    let is_length = |word: u64| word < 1 << 16;
    // SAFETY: each arm reads the arguments of the form that it has told.
    unsafe {
        let (ierror, code) = match *command {
            _ if is_length(b) => (a, send(tool, b, *command, std::ptr::null())),
            raw::CONTROL_REGION_BEGIN | raw::CONTROL_REGION_END => {
                (b, send(tool, c, *command, string(a, d).as_ptr().cast()))
            }
            raw::CONTROL_VALUE => {
                let (name, value, ierror, length) =
                    if is_length(c) { (b"value\0".to_vec(), a, b, c) } else { (string(a, e), b, c, d) };
                let value = raw::Value { name: name.as_ptr().cast(), value: *(value as *const f64) };
                (ierror, send(tool, length, *command, (&raw const value).cast()))
            }
            _ => (b, send(tool, c, *command, a as _)),
        };
        *(ierror as *mut c_int) = code;
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_control_resolve_(
    tool: u64,
    target: &mut Option<&raw::Target>,
    ierror: &mut c_int,
    length: u64,
) {
    // SAFETY: the string has that length.
    let name = unsafe { string(tool, length) };
    *target = control::resolve(&name[..name.len() - 1]);
    *ierror = target.map_or(raw::ERR_NO_TOOL, |_| raw::SUCCESS);
}

/// `QMPI_Control_target(target, command, arg, ierror)`: `arg` is a region's name, or else goes on as it is.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_control_target_(
    target: &Option<&raw::Target>,
    command: &c_int,
    arg: u64,
    ierror: &mut c_int,
    length: u64,
) {
    // SAFETY: a region's name has that length, a value is a double, and any other `arg` is the command's.
    *ierror = unsafe {
        let send = |arg: *const c_void| control::QMPI_Control_target(*target, *command, arg.cast_mut());
        match *command {
            raw::CONTROL_REGION_BEGIN | raw::CONTROL_REGION_END => send(string(arg, length).as_ptr().cast()),
            raw::CONTROL_VALUE => {
                send(std::ptr::from_ref(&raw::Value { name: c"value".as_ptr(), value: *(arg as *const f64) }).cast())
            }
            _ => send(arg as _),
        }
    };
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_tool_add_(spec: u64, ierror: &mut c_int, length: u64) {
    // SAFETY: the string has that length.
    *ierror = unsafe { tools::QMPI_Tool_add(string(spec, length).as_ptr().cast()) };
}

/// On entry `count` is the size of `names`; on return, the number of instances.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_tool_get_initialized_(
    count: &mut c_int,
    names: *mut u8,
    ierror: &mut c_int,
    length: u32,
) {
    let (room, length) = (std::mem::take(count), length as usize);
    *ierror = raw::SUCCESS;
    for name in tools::names().map(|name| name.to_bytes()) {
        if *count < room && name.len() <= length {
            // SAFETY: the array has room for that element.
            let element = unsafe { std::slice::from_raw_parts_mut(names.add(*count as usize * length), length) };
            element.fill(b' ');
            element[..name.len()].copy_from_slice(name);
        } else {
            *ierror = raw::ERR_LIMIT;
        }
        *count += 1;
    }
}

/// For the module: the C handle of a Fortran one, as a word. A bad kind gives 0, which the next call refuses.
#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_fortran_handle(kind: c_int, fortran: c_int) -> Handle {
    tools::ensure_loaded();
    abi::get().zip(Kind::of_handle(kind)).map_or(Handle(0), |(abi, kind)| handle(abi, kind, fortran))
}

/// For the module: the Fortran handle of a request that `qmpi_attr_set` has put in a shared one's place.
#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_fortran_request(request: Handle) -> i64 {
    abi::running().map_or(0, |abi| fortran_handle(abi, Kind::Request, request).into())
}

/// The module's `qmpi_deletion`.
#[repr(C)]
struct Deletion {
    kind_reason_handle: [c_int; 3],
    source_tag_error: [c_int; 3],
    value: usize,
}

type DeleteFn = unsafe extern "C-unwind" fn(&Deletion, &usize);

/// The state of a key that Fortran made. Never freed, as attributes outlive their key.
struct Callbacks {
    on_delete: DeleteFn,
    on_complete: Mutex<Option<DeleteFn>>,
    state: usize,
}

extern "C-unwind" fn on_delete(event: &raw::Deletion, key: &Callbacks) {
    run(key.on_delete, event, &key.state);
}

extern "C-unwind" fn on_complete(event: &raw::Deletion, key: &Callbacks) {
    let callback = *key.on_complete.lock();
    callback.inspect(|&callback| run(callback, event, &key.state));
}

fn run(callback: DeleteFn, event: &raw::Deletion, state: &usize) {
    let Some((abi, kind)) = abi::get().zip(Kind::of_handle(event.kind)) else { return };
    // SAFETY: the event's handle is a word and its status, if any, is MPI's; the callback was given with this state.
    unsafe {
        let status = (!event.status.is_null()).then(|| RawStatus::at(abi, event.status as u64, 0).decode(abi));
        let handle = status.map_or_else(|| fortran_handle(abi, kind, *event.handle.cast()), |_| 0);
        let source_tag_error = status.map_or([0; 3], |status| [status.source, status.tag, status.error]);
        callback(
            &Deletion {
                kind_reason_handle: [event.kind, event.reason, handle],
                source_tag_error,
                value: event.value as usize,
            },
            state,
        );
    }
}

/// For the module: a key whose callback takes Fortran's arguments.
#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_fortran_key_create(callback: DeleteFn, state: usize, key: Option<&mut c_int>) -> c_int {
    let callbacks = Box::new(Callbacks { on_delete: callback, on_complete: Mutex::new(None), state });
    keys::qmpi_key_create(on_delete as *const () as usize, Box::into_raw(callbacks) as usize, key)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_fortran_key_on_complete(key: c_int, callback: DeleteFn) -> c_int {
    let Some(callbacks) = keys::state(key, on_delete as *const () as usize) else { return raw::ERR_KEY };
    // SAFETY: a key with that callback has such a state.
    *unsafe { &*(callbacks as *const Callbacks) }.on_complete.lock() = Some(callback);
    keys::qmpi_key_on_complete(key, on_complete as *const () as usize)
}
