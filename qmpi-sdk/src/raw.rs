//! The twin of `qmpi.h`, which documents each item. A test holds the two together.

#![expect(missing_docs, reason = "each item has the name, and the description, of its twin in `qmpi.h`")]

use qmpi_model::{Function, Role};
use std::ffi::{c_char, c_int, c_uint, c_void};

pub use qmpi_model::{Address, Handle};

macro_rules! constants {
    ($($name:ident = $value:expr,)*) => {
        $(
            #[doc = concat!("`QMPI_", stringify!($name), "`.")]
            pub const $name: c_int = $value;
        )*
        #[doc(hidden)]
        pub const CONSTANTS: &[(&str, c_int)] = &[$((stringify!($name), $value)),*];
    };
}

constants! {
    API_VERSION = 1,
    SUCCESS = 0, ERR_NO_TOOL = 1, ERR_UNHANDLED = 2, ERR_TOO_LATE = 3, ERR_ARG = 4, ERR_BAD_TOOL = 5, ERR_OPTION = 6,
    ERR_KEY = 7, ERR_KIND = 8, ERR_HANDLE = 9, ERR_LIMIT = 10, ERR_NO_MPI = 11, ERR_OUTPUT = 12, ERR_PENDING = 13,
    CONTROL_OFF = 0, CONTROL_ON = 1, CONTROL_FLUSH = 2, CONTROL_REGION_BEGIN = 3, CONTROL_REGION_END = 4,
    CONTROL_VALUE = 5, CONTROL_USER = 1024,
    ABI_ANY = 0, ABI_MPICH = 1, ABI_OPEN_MPI = 2, ABI_STANDARD = 3, ABI_OTHER = 4,
    REASON_DELETED = 1, REASON_REPLACED = 2, REASON_COMPLETED = 3, REASON_FREED = 4, REASON_FINALIZED = 5,
    RANK_NONE = -1, RANK_ANY = -2, RANK_OUTSIDE = -3, TAG_ANY = -1,
    KEY_INVALID = 0, KEY_OP_FUNCTION = 1, OP_C = 0, OP_C_LARGE = 1, OP_FORTRAN = 2, OP_FORTRAN_LARGE = 3,
    BINDING_C = 0, BINDING_FORTRAN = 1, BINDING_F08 = 2, FN_ALL = -1,
    CALL_REPORTED = 1, CALL_BEFORE = 2, CALL_AFTER = 4,
    WANT_OUTPUT = 1, WANT_RECEIVES = 2, WANT_REQUESTS = 4, WANT_PATHS = 8, MAX_DEPTH = 128,
    ORIGIN_NULL = 0, ORIGIN_PREDEFINED = 1, ORIGIN_USER = 2,
}

/// The level of `MPI_Pcontrol` that begins a region, by the convention of existing profilers.
pub const PCONTROL_REGION_BEGIN: c_int = 9093;
/// The level of `MPI_Pcontrol` that ends a region.
pub const PCONTROL_REGION_END: c_int = 9094;
/// How many words of a call to `MPI_Pcontrol` hold what the program may have passed.
pub const VARIADIC_WORDS: usize = crate::arch::ARGUMENT_REGISTERS;
/// The [`CommInfo::id`] of `MPI_COMM_WORLD`.
pub const WORLD_COMM_ID: u64 = 1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Call {
    pub function: Function,
    pub binding: u8,
    pub large: u8,
    pub flags: u32,
    pub caller: usize,
    /// Set by `qmpi_next`, and only for a function that returns no error code.
    pub result: u64,
    pub spare: [u64; 5],
    pub args: [u64; 16],
}

impl Call {
    #[inline]
    pub const fn new(function: Function) -> Call {
        Call { function, binding: 0, large: 0, flags: 0, caller: 0, result: 0, spare: [0; 5], args: [0; 16] }
    }

    /// The argument that has this role, if the function has one.
    #[inline(always)]
    pub fn word(&self, role: Role) -> Option<u64> {
        Some(self.args[self.function.position(role)?])
    }

    /// Changes the argument that has this role, if the function has one.
    #[inline(always)]
    pub fn set_word(&mut self, role: Role, word: u64) {
        if let Some(position) = self.function.position(role) {
            self.args[position] = word;
        }
    }
}

pub type Callback = unsafe extern "C-unwind" fn(link: *const Link, call: *mut Call) -> c_int;
pub type StaysFn = unsafe extern "C-unwind" fn(state: *mut c_void, function: c_int) -> c_int;
pub type OpenRequestsFn = unsafe extern "C-unwind" fn(
    state: *mut c_void,
    call: *const Call,
    open: *const c_int,
    count: c_int,
    is_rough: c_int,
);
pub type ControlFn = unsafe extern "C-unwind" fn(state: *mut c_void, command: c_int, arg: *mut c_void) -> c_int;
pub type EventFn = unsafe extern "C-unwind" fn(state: *mut c_void);
pub type DeleteFn = unsafe extern "C-unwind" fn(deletion: *const Deletion, state: *mut c_void);
pub type InitFn = unsafe extern "C-unwind" fn(tool: *mut Tool) -> c_int;

/// One instance of a tool; only the core knows what it holds.
#[repr(C)]
pub struct Tool([u8; 0]);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Link {
    pub callback: Callback,
    pub state: *mut c_void,
    pub next: *const Link,
    pub tool: *const Tool,
}

#[repr(C)]
pub struct Table {
    pub add: unsafe extern "C" fn(table: *const Table, key: *const c_char, length: usize, values: *const f64) -> c_int,
}

/// `qmpi_next`.
///
/// # Safety
/// `link` is the one that the running callback got, and `call` is valid for the same function.
#[inline(always)]
pub unsafe fn next(link: *const Link, call: *mut Call) -> c_int {
    // SAFETY: links are immutable and never freed, and all but the last have a successor.
    unsafe { ((*(*link).next).callback)((*link).next, call) }
}

#[repr(C)]
pub struct OptionSpec {
    pub key: *const c_char,
    pub fallback: *const c_char,
    pub help: *const c_char,
}

#[repr(C)]
pub struct Descriptor {
    pub size: u32,
    pub api_version: u16,
    pub abi: u16,
    pub name: *const c_char,
    pub init: Option<InitFn>,
    pub options: *const OptionSpec,
    pub help: *const c_char,
}

// SAFETY: a descriptor points only to constants.
unsafe impl Sync for Descriptor {}

#[repr(C)]
pub struct Value {
    pub name: *const c_char,
    pub value: f64,
}

#[repr(C)]
pub struct Target {
    pub send: unsafe extern "C-unwind" fn(target: *const Target, command: c_int, arg: *mut c_void) -> c_int,
}

/// What one operation moves. Ranks are world ranks, or [`RANK_NONE`], [`RANK_ANY`] or [`RANK_OUTSIDE`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Transfer {
    pub sent: i64,
    /// For a receive that has not completed, its buffer's size.
    pub received: i64,
    pub destination: c_int,
    pub source: c_int,
    pub send_tag: c_int,
    pub receive_tag: c_int,
    pub root: c_int,
    pub function: c_int,
    /// The same on every member of the communicator; 0 if unknown.
    pub comm_id: u64,
    pub spare: [u64; 2],
}

impl Transfer {
    /// An operation that moves nothing.
    #[inline]
    pub const fn none(function: Function) -> Transfer {
        Transfer {
            sent: 0,
            received: 0,
            destination: RANK_NONE,
            source: RANK_NONE,
            send_tag: 0,
            receive_tag: 0,
            root: RANK_NONE,
            function: function.0 as c_int,
            comm_id: 0,
            spare: [0; 2],
        }
    }

    /// The function that describes the operation: `MPI_Send_init` for what `MPI_Start` starts.
    #[inline]
    pub const fn function(&self) -> Function {
        Function(self.function as u16)
    }

    /// The bytes sent or, if none, received.
    #[inline]
    pub const fn bytes(&self) -> i64 {
        if self.sent > 0 { self.sent } else { self.received }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    pub error: c_int,
    pub cancelled: c_int,
    pub bytes: i64,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct CommInfo {
    pub id: u64,
    pub rank: c_int,
    pub size: c_int,
    /// 0 on an intracommunicator.
    pub remote_size: c_int,
    pub spare: c_int,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Frame {
    pub object: *const c_char,
    pub build_id: *const c_char,
    pub offset: usize,
    pub file: *const c_char,
    pub function: *const c_char,
    pub line: c_int,
    pub outer: u32,
    pub spare: [u64; 2],
}

impl Frame {
    /// All zeros.
    pub const NONE: Frame = {
        let null = std::ptr::null();
        Frame { object: null, build_id: null, offset: 0, file: null, function: null, line: 0, outer: 0, spare: [0; 2] }
    };
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Deletion {
    pub kind: c_int,
    pub reason: c_int,
    pub handle: *const c_void,
    pub value: *mut c_void,
    pub status: *const c_void,
    pub transfer: *const Transfer,
    pub call: *const Call,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct OpFunction {
    pub function: usize,
    pub form: c_int,
}

unsafe extern "C-unwind" {
    pub fn qmpi_intercept(tool: *mut Tool, function: c_int, callback: Option<Callback>, state: *mut c_void) -> c_int;
    pub fn qmpi_on_control(tool: *mut Tool, callback: Option<ControlFn>, state: *mut c_void) -> c_int;
    pub fn qmpi_on_start(tool: *mut Tool, callback: Option<EventFn>, state: *mut c_void) -> c_int;
    pub fn qmpi_on_stop(tool: *mut Tool, callback: Option<EventFn>, state: *mut c_void) -> c_int;
    pub fn qmpi_on_finish(tool: *mut Tool, callback: Option<EventFn>, state: *mut c_void) -> c_int;
    pub fn qmpi_tool_name(tool: *const Tool) -> *const c_char;
    pub fn qmpi_tool_option(tool: *const Tool, key: *const c_char) -> *const c_char;
    pub fn qmpi_tool_fail(tool: *mut Tool, code: c_int, message: *const c_char) -> c_int;
    pub fn qmpi_tool_position(tool: *const Tool) -> c_int;
    pub fn qmpi_tool_host_path(tool: *const Tool) -> *const c_char;
    pub fn qmpi_output_before_init(rank: *mut c_int, size: *mut c_int) -> c_int;
    pub safe fn qmpi_has_unseen_handles() -> c_int;
    pub fn qmpi_tool_is_sites(tool: *const Tool) -> c_int;
    pub fn qmpi_tool_may_warn(tool: *const Tool) -> c_int;
    pub safe fn qmpi_escape_flag() -> *const c_int;
    pub fn qmpi_provide(tool: *mut Tool, function: c_int) -> c_int;
    pub fn qmpi_want(tool: *mut Tool, what: c_int) -> c_int;

    pub fn qmpi_tool_leave(tool: *mut Tool, stays: Option<StaysFn>, state: *mut c_void) -> c_int;
    pub fn qmpi_tool_rejoin(tool: *mut Tool) -> c_int;
    pub fn qmpi_on_outside_command(tool: *mut Tool, callback: Option<ControlFn>, state: *mut c_void) -> c_int;
    pub fn qmpi_outside_target(listener: *const Tool, index: c_int) -> *const c_char;
    pub fn qmpi_outside_command(listener: *const Tool, name: *const c_char, command: c_int) -> c_int;
    pub fn qmpi_on_open_requests(
        tool: *mut Tool,
        seconds: f64,
        callback: Option<OpenRequestsFn>,
        state: *mut c_void,
    ) -> c_int;

    pub fn qmpi_call_init(call: *mut Call, function: c_int);
    pub fn qmpi_submit(link: *const Link, call: *mut Call) -> c_int;
    pub fn qmpi_call_mpi(call: *mut Call) -> c_int;
    pub fn qmpi_raise(call: *const Call, error: c_int) -> c_int;
    pub safe fn qmpi_mpi_has(function: c_int, large: c_int) -> c_int;

    pub safe fn qmpi_function_name(function: c_int) -> *const c_char;
    pub safe fn qmpi_function_traits(function: c_int) -> c_uint;
    pub safe fn qmpi_arg_name(function: c_int, index: c_int) -> *const c_char;
    pub fn qmpi_arg_length(call: *const Call, index: c_int) -> i64;
    pub fn qmpi_arg_get(call: *const Call, index: c_int, element: i64) -> i64;
    pub fn qmpi_arg_set(call: *mut Call, index: c_int, element: i64, value: i64) -> c_int;
    pub fn qmpi_arg_format(call: *const Call, index: c_int, text: *mut c_char, size: usize) -> usize;
    pub fn qmpi_status_read(statuses: *const c_void, element: i64, status: *mut Status) -> c_int;

    pub fn qmpi_call_transfer(call: *const Call, index: c_int, transfer: *mut Transfer) -> c_int;
    pub fn qmpi_call_received(call: *const Call, transfer: *mut Transfer) -> c_int;
    pub fn qmpi_request_transfer(request: Handle, transfer: *mut Transfer) -> c_int;
    pub fn qmpi_call_bytes(call: *const Call) -> i64;
    pub fn qmpi_call_peer(call: *const Call) -> c_int;
    pub fn qmpi_call_comm(call: *const Call, info: *mut CommInfo) -> c_int;
    pub fn qmpi_call_world_rank(call: *const Call, rank: c_int) -> c_int;

    pub fn qmpi_table_declare(
        tool: *mut Tool,
        name: *const c_char,
        titles: *const c_char,
        table: *mut *const Table,
    ) -> c_int;

    pub fn qmpi_call_path(call: *const Call, depth: c_int) -> u32;
    pub safe fn qmpi_path_frame(path: u32, frame: &mut Frame) -> c_int;
    pub safe fn qmpi_path_shortfall() -> *const c_char;

    pub fn qmpi_handle_origin(kind: c_int, handle: Handle) -> c_int;
    pub fn qmpi_call_made(call: *const Call, index: c_int, handle: *mut Handle) -> c_int;
    pub fn qmpi_type_size(datatype: Handle) -> i64;
    pub fn qmpi_comm_read(comm: Handle, info: *mut CommInfo) -> c_int;
    pub fn qmpi_comm_world_rank(comm: Handle, rank: c_int) -> c_int;

    pub safe fn qmpi_world_rank() -> c_int;
    pub safe fn qmpi_world_size() -> c_int;
    pub safe fn qmpi_output_directory() -> *const c_char;
    pub safe fn qmpi_mpi_library() -> *const c_char;
    pub fn qmpi_constant(name: *const c_char, value: *mut i64) -> c_int;
    pub safe fn qmpi_error_name(error: c_int) -> *const c_char;
}

/// Functions that are looked up on first use, so that a program links and runs without the library.
macro_rules! optional {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Optional {
            $($name: Option<unsafe extern "C-unwind" fn($($type),*) -> c_int>,)*
        }

        /// A tool forces this as it is loaded. Later, `dlsym` would wait for any `dlopen` and clear `dlerror`.
        pub(crate) static OPTIONAL: std::sync::LazyLock<Optional> = std::sync::LazyLock::new(|| Optional {
            // SAFETY: the name is terminated, and the library gives the symbol this signature.
            $($name: unsafe {
                let address = libc::dlsym(libc::RTLD_DEFAULT, concat!(stringify!($name), "\0").as_ptr().cast());
                std::mem::transmute::<*mut c_void, Option<unsafe extern "C-unwind" fn($($type),*) -> c_int>>(address)
            },)*
        });

        $(
            /// # Safety
            /// As for the function of this name in `qmpi.h`.
            #[allow(non_snake_case)]
            #[inline]
            pub unsafe fn $name($($parameter: $type),*) -> c_int {
                let Some(function) = OPTIONAL.$name else { return ERR_NO_TOOL };
                // SAFETY: it is the library's function of this name, which has the same contract.
                unsafe { function($($parameter),*) }
            }
        )*
    };
}

optional! {
    QMPI_Tool_add(spec: *const c_char);
    QMPI_Tool_get_initialized(count: *mut c_int, names: *mut *mut *mut c_char);
    QMPI_Tool_list_free(names: *mut *mut *mut c_char);
    QMPI_Control(tool: *const c_char, command: c_int, arg: *mut c_void);
    QMPI_Control_resolve(tool: *const c_char, target: *mut *const Target);
    qmpi_key_create(on_delete: Option<DeleteFn>, state: *mut c_void, key: *mut c_int);
    qmpi_key_on_complete(key: c_int, on_complete: Option<DeleteFn>);
    qmpi_key_free(key: *mut c_int);
    qmpi_attr_set(kind: c_int, handle: *mut c_void, key: c_int, value: *mut c_void);
    qmpi_attr_get(kind: c_int, handle: *const c_void, key: c_int, value: *mut *mut c_void, found: *mut c_int);
    qmpi_attr_delete(kind: c_int, handle: *const c_void, key: c_int);
    qmpi_incref(kind: c_int, handle: *const c_void);
}

/// A C string that may be null.
///
/// # Safety
/// `text` is null, or terminated and unchanged for `'a`.
pub unsafe fn text<'a>(text: *const c_char) -> Option<&'a std::ffi::CStr> {
    // SAFETY: a pointer that is not null leads to a terminated string, which lasts for `'a`.
    (!text.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(text) })
}
