//! The application's calls as Fortran externals, for `mpif.h` programs; and the bridges that the module `qmpi` uses.
//!
//! Fortran passes every argument by reference, and the length of each string after all the others.

use super::application::{QMPI_Control_target, add_tool, instance_names, resolve};
use super::handles::{qmpi_key_create, qmpi_key_on_complete};
use crate::abi::StatusArray;
use crate::frontends::fortran::string;
use crate::runtime::PROCESS;
use parking_lot::Mutex;
use qmpi_model::{Handle, Kind};
use qmpi_sdk::raw::{self, Target};
use std::ffi::{CString, c_int, c_void};

/// What a command is given.
enum CommandArgument {
    /// An address that goes on as it is, or null.
    Raw(u64),
    Region(CString),
    Value {
        name: CString,
        value: f64,
    },
}

impl CommandArgument {
    /// # Safety
    /// `address` is that of a double for a value, and of a string of `length` bytes for a region.
    unsafe fn of(command: c_int, address: u64, length: u64) -> CommandArgument {
        // SAFETY: each command's argument is read as what that command takes.
        unsafe {
            match command {
                raw::CONTROL_REGION_BEGIN | raw::CONTROL_REGION_END => CommandArgument::Region(string(address, length)),
                raw::CONTROL_VALUE => CommandArgument::Value { name: c"value".into(), value: *(address as *const f64) },
                _ => CommandArgument::Raw(address),
            }
        }
    }

    /// # Safety
    /// A raw address is what the command takes.
    unsafe fn send(&self, target: Option<&Target>, command: c_int) -> c_int {
        // SAFETY: the target comes from `resolve`, and each pointer outlives the call.
        let send = |arg: *const c_void| unsafe { QMPI_Control_target(target, command, arg.cast_mut()) };
        match self {
            CommandArgument::Raw(address) => send(*address as _),
            CommandArgument::Region(name) => send(name.as_ptr().cast()),
            CommandArgument::Value { name, value } => {
                send(std::ptr::from_ref(&raw::Value { name: name.as_ptr(), value: *value }).cast())
            }
        }
    }
}

/// `QMPI_Control(tool, command, [string | number | name, value,] ierror)`. An external has no interface, so the form
/// shows in where the hidden lengths begin: no address is as small as a length.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_control_(tool: u64, &command: &c_int, a: u64, b: u64, c: u64, d: u64, e: u64) {
    let is_length = |word: u64| word < 1 << 16;
    // SAFETY: each branch reads the arguments of the form that it has recognised.
    unsafe {
        let (argument, ierror, tool_length) = if is_length(b) {
            (CommandArgument::Raw(0), a, b)
        } else if command == raw::CONTROL_VALUE && !is_length(c) {
            (CommandArgument::Value { name: string(a, e), value: *(b as *const f64) }, c, d)
        } else {
            (CommandArgument::of(command, a, d), b, c)
        };
        *(ierror as *mut c_int) = argument.send(resolve(&string(tool, tool_length)), command);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_control_resolve_(
    tool: u64,
    target: &mut Option<&Target>,
    ierror: &mut c_int,
    length: u64,
) {
    // SAFETY: the string has that length.
    *target = resolve(&unsafe { string(tool, length) });
    *ierror = if target.is_some() { raw::SUCCESS } else { raw::ERR_NO_TOOL };
}

/// `QMPI_Control_target(target, command, arg, ierror)`.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_control_target_(
    &target: &Option<&Target>,
    &command: &c_int,
    arg: u64,
    ierror: &mut c_int,
    length: u64,
) {
    // SAFETY: a region's name has that length, a value is a double, and any other `arg` is what the command takes.
    *ierror = unsafe { CommandArgument::of(command, arg, length).send(target, command) };
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_tool_add_(entry: u64, ierror: &mut c_int, length: u64) {
    // SAFETY: the string has that length.
    *ierror = add_tool(&unsafe { string(entry, length) });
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
    for name in instance_names().map(|name| name.to_bytes()) {
        if *count < room && name.len() <= length {
            // SAFETY: the array has `room` elements of that length.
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
    PROCESS.ensure_attached();
    PROCESS
        .services
        .mpi()
        .zip(Kind::of_handle(kind))
        .map_or(Handle(0), |(mpi, kind)| mpi.handle_from_fortran(kind, fortran))
}

/// # Safety
/// The handle has not been freed.
unsafe fn fortran_handle(kind: Kind, handle: Handle) -> Option<c_int> {
    let mpi = PROCESS.services.mpi()?;
    // SAFETY: the object stays alive until we have converted its handle.
    Some(mpi.handle_to_fortran(unsafe { mpi.live(kind, handle) }?))
}

/// For the module: the Fortran handle of a request that `qmpi_attr_set` has put in a shared one's place.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_fortran_request(request: Handle) -> i64 {
    // SAFETY: an attribute has just been set on the request.
    PROCESS.services.running_mpi().and_then(|_| unsafe { fortran_handle(Kind::Request, request) }).unwrap_or(0).into()
}

/// The module's `qmpi_deletion`.
#[derive(Default)]
#[repr(C)]
struct Deletion {
    kind: c_int,
    reason: c_int,
    handle: c_int,
    source: c_int,
    tag: c_int,
    error: c_int,
    value: usize,
}

type DeleteFn = unsafe extern "C-unwind" fn(&Deletion, &usize);

/// The state of a key that Fortran has made. It is never freed, because attributes outlive their key.
struct Callbacks {
    on_delete: DeleteFn,
    on_complete: Mutex<Option<DeleteFn>>,
    state: usize,
}

/// # Safety
/// The event is one that the core is reporting, and `state` is the key's [`Callbacks`].
unsafe fn run(event: *const raw::Deletion, state: *mut c_void, select: impl Fn(&Callbacks) -> Option<DeleteFn>) {
    // SAFETY: the event lasts until we return, and the callbacks for ever.
    let (event, callbacks) = unsafe { (&*event, &*state.cast::<Callbacks>()) };
    let (Some(mpi), Some(kind), Some(callback)) =
        (PROCESS.services.mpi(), Kind::of_handle(event.kind), select(callbacks))
    else {
        return;
    };
    let mut deletion =
        Deletion { kind: event.kind, reason: event.reason, value: event.value as usize, ..Deletion::default() };
    // SAFETY: the status is null or MPI's. Without one, the event points to a handle that has not been freed yet. The
    // callback was given with this state.
    unsafe {
        match StatusArray::new(mpi, event.status as u64, 1).get(0).map(|status| status.decode(mpi)) {
            Some(status) => (deletion.source, deletion.tag, deletion.error) = (status.source, status.tag, status.error),
            None => deletion.handle = fortran_handle(kind, *event.handle.cast()).unwrap_or(0),
        }
        callback(&deletion, &callbacks.state);
    }
}

unsafe extern "C-unwind" fn on_delete(event: *const raw::Deletion, state: *mut c_void) {
    // SAFETY: only a key that `qmpi_fortran_key_create` has made has this callback.
    unsafe { run(event, state, |callbacks| Some(callbacks.on_delete)) }
}

unsafe extern "C-unwind" fn on_complete(event: *const raw::Deletion, state: *mut c_void) {
    // SAFETY: only a key that `qmpi_fortran_key_create` has made has this callback.
    unsafe { run(event, state, |callbacks| *callbacks.on_complete.lock()) }
}

/// For the module: a key whose callback takes Fortran's arguments.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_fortran_key_create(
    callback: DeleteFn,
    state: usize,
    key: Option<&mut c_int>,
) -> c_int {
    let callbacks = Box::new(Callbacks { on_delete: callback, on_complete: Mutex::new(None), state });
    // SAFETY: `on_delete` takes the callbacks, which are never freed.
    unsafe { qmpi_key_create(Some(on_delete), Box::into_raw(callbacks) as usize, key) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_fortran_key_on_complete(key: c_int, callback: DeleteFn) -> c_int {
    let state = PROCESS.services.keys.find(key).and_then(|key| key.state_if_made_with(on_delete));
    let Some(state) = state else { return raw::ERR_KEY };
    // SAFETY: a key with that callback has `Callbacks` as its state, which `on_complete` takes too.
    unsafe {
        *(*(state as *const Callbacks)).on_complete.lock() = Some(callback);
        qmpi_key_on_complete(key, Some(on_complete))
    }
}
