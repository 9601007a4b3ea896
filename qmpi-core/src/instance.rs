//! One instance of a tool, and the functions through which it sets itself up.

use crate::{chain, output};
use parking_lot::Mutex;
use qmpi_sdk::Function;
use qmpi_sdk::raw::{self, Callback, ControlFn, EventFn};
use qmpi_select::Choice;
use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::*};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Start,
    Stop,
    Finish,
}

/// What a `qmpi_tool *` points to. Never freed.
#[repr(C)]
pub struct Instance {
    /// First, so that a resolved target leads back to its instance.
    pub target: raw::Target,
    pub control: AtomicPtr<(ControlFn, usize)>,
    /// Set once its `init` has succeeded; cleared on a rank outside `ranks=`, and at the end.
    active: AtomicBool,
    pub position: usize,
    pub choice: Choice,
    pub name: CString,
    options: Vec<(String, CString)>,
    intercepts: Mutex<Vec<Option<(Callback, usize)>>>,
    events: Mutex<Vec<(Event, EventFn, usize)>>,
    pub failure: Mutex<Option<String>>,
}

impl Instance {
    pub fn new(choice: Choice, position: usize) -> &'static Instance {
        let c_string = |text: &str| CString::new(text).unwrap_or_default();
        Box::leak(Box::new(Instance {
            target: raw::Target { send: crate::control::send_to_one },
            control: AtomicPtr::default(),
            active: false.into(),
            position,
            name: c_string(&choice.name),
            options: choice.options.iter().map(|(key, value)| (key.clone(), c_string(value))).collect(),
            intercepts: Mutex::new(vec![None; Function::COUNT]),
            events: Mutex::default(),
            failure: Mutex::default(),
            choice,
        }))
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        self.active.load(Relaxed)
    }

    pub fn activate(&self) {
        self.active.store(true, Release);
    }

    pub fn deactivate(&self) {
        self.active.store(false, Release);
    }

    pub fn as_raw(&self) -> *mut raw::Tool {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    pub fn intercept(&self, function: Function, callback: Option<Callback>, state: usize) {
        self.intercepts.lock()[usize::from(function.0)] = callback.map(|callback| (callback, state));
    }

    /// Its link for a function, not yet joined to a next one.
    pub fn link(&self, function: Function) -> Option<raw::Link> {
        let (callback, state) = self.intercepts.lock()[usize::from(function.0)]?;
        Some(raw::Link { callback, state: state as _, next: std::ptr::null(), tool: self.as_raw() })
    }

    pub fn set_control(&self, callback: ControlFn, state: usize) {
        self.control.store(Box::into_raw(Box::new((callback, state))), Release);
    }

    pub fn notify(&self, event: Event) {
        let callbacks = self.events.lock().clone();
        for (_, callback, state) in callbacks.into_iter().filter(|entry| entry.0 == event) {
            // SAFETY: the tool gave this state with this callback.
            unsafe { callback(state as _) }
        }
    }
}

fn on(event: Event, tool: Option<&Instance>, callback: Option<EventFn>, state: *mut c_void) -> c_int {
    let Some((tool, callback)) = tool.zip(callback) else { return raw::ERR_ARG };
    tool.events.lock().push((event, callback, state as usize));
    raw::SUCCESS
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_on_start(tool: Option<&Instance>, callback: Option<EventFn>, state: *mut c_void) -> c_int {
    on(Event::Start, tool, callback, state)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_on_stop(tool: Option<&Instance>, callback: Option<EventFn>, state: *mut c_void) -> c_int {
    on(Event::Stop, tool, callback, state)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_on_finish(tool: Option<&Instance>, callback: Option<EventFn>, state: *mut c_void) -> c_int {
    on(Event::Finish, tool, callback, state)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_on_control(tool: Option<&Instance>, callback: Option<ControlFn>, state: usize) -> c_int {
    tool.zip(callback).map(|(tool, callback)| tool.set_control(callback, state)).map_or(raw::ERR_ARG, |()| raw::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_intercept(
    tool: Option<&Instance>,
    function: c_int,
    callback: Option<Callback>,
    state: usize,
) -> c_int {
    match (tool, crate::access::function(function)) {
        (Some(tool), Some(function)) => tool.intercept(function, callback, state),
        (Some(tool), None) if function == raw::FN_ALL => {
            Function::all().for_each(|f| tool.intercept(f, callback, state))
        }
        _ => return raw::ERR_ARG,
    }
    if tool.is_some_and(Instance::is_active) {
        chain::update();
    }
    raw::SUCCESS
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_tool_name(tool: &Instance) -> *const c_char {
    tool.name.as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_tool_option(tool: &Instance, key: *const c_char) -> *const c_char {
    // SAFETY: the key is null or terminated.
    let key = unsafe { raw::text(key) }.unwrap_or_default().to_bytes();
    let option = tool.options.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(key));
    option.map_or(std::ptr::null(), |(_, value)| value.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_tool_fail(tool: &Instance, code: c_int, message: *const c_char) -> c_int {
    // SAFETY: the message is null or terminated.
    if let Some(message) = unsafe { raw::text(message) } {
        *tool.failure.lock() = Some(message.to_string_lossy().into());
    }
    code
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_provide(_: &Instance, function: c_int) -> c_int {
    crate::access::function(function).map(chain::provide).map_or(raw::ERR_ARG, |()| raw::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_want(tool: &Instance, what: c_int) -> c_int {
    if what & !(raw::WANT_OUTPUT | raw::WANT_RECEIVES | raw::WANT_REQUESTS) != 0 {
        return raw::ERR_ARG;
    }
    if what & raw::WANT_OUTPUT != 0
        && let Err(why) = output::prepare()
    {
        *tool.failure.lock() = Some(why);
        return raw::ERR_OUTPUT;
    }
    chain::require((what & !raw::WANT_OUTPUT) as u32);
    raw::SUCCESS
}
