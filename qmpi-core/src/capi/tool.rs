//! The functions through which a tool sets itself up.

use super::{code_of, pointer_to};
use crate::arch::export_with_return_address;
use crate::chain::{ControlCallback, Instance, LifeEvent};
use crate::runtime::PROCESS;
use crate::services::{Demand, Owner};
use qmpi_model::Function;
use qmpi_sdk::raw::{self, Callback, ControlFn, EventFn};
use std::ffi::{CString, c_char, c_int};
use std::sync::atomic::Ordering::Relaxed;

/// # Safety
/// The callback takes this state, which lasts for ever.
unsafe fn on_event(event: LifeEvent, tool: Option<&Instance>, callback: Option<EventFn>, state: usize) -> c_int {
    let Some((tool, callback)) = tool.zip(callback) else { return raw::ERR_ARG };
    // SAFETY: the tool has given this state with this callback.
    unsafe { tool.on_event(event, callback, state) };
    raw::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_on_start(tool: Option<&Instance>, callback: Option<EventFn>, state: usize) -> c_int {
    // SAFETY: the tool gives this state with this callback.
    unsafe { on_event(LifeEvent::Start, tool, callback, state) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_on_stop(tool: Option<&Instance>, callback: Option<EventFn>, state: usize) -> c_int {
    // SAFETY: the tool gives this state with this callback.
    unsafe { on_event(LifeEvent::Stop, tool, callback, state) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_on_finish(tool: Option<&Instance>, callback: Option<EventFn>, state: usize) -> c_int {
    // SAFETY: the tool gives this state with this callback.
    unsafe { on_event(LifeEvent::Finish, tool, callback, state) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_on_control(
    tool: Option<&Instance>,
    callback: Option<ControlFn>,
    state: usize,
) -> c_int {
    let Some((tool, callback)) = tool.zip(callback) else { return raw::ERR_ARG };
    // SAFETY: the tool gives this state with this callback.
    unsafe { tool.on_control(ControlCallback { callback, state }) };
    raw::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_intercept(
    tool: Option<&'static Instance>,
    number: c_int,
    callback: Option<Callback>,
    state: usize,
) -> c_int {
    code_of(|| {
        let tool = tool.ok_or(raw::ERR_ARG)?;
        let functions = match number {
            raw::FN_ALL => Function::all().collect(),
            _ => vec![Function::numbered(number).ok_or(raw::ERR_ARG)?],
        };
        for function in functions {
            // SAFETY: the tool gives this state with this callback, for this function.
            unsafe { tool.intercept(function, callback, state) };
        }
        if tool.is_active() {
            PROCESS.update_chains();
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_tool_name(tool: &Instance) -> *const c_char {
    tool.name.as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_tool_option(tool: &'static Instance, key: *const c_char) -> *const c_char {
    // SAFETY: the key is null or terminated.
    pointer_to(unsafe { raw::text(key) }.and_then(|key| tool.option(key.to_bytes())))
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
extern "C-unwind" fn qmpi_provide(_tool: &Instance, number: c_int) -> c_int {
    let Some(function) = Function::numbered(number) else { return raw::ERR_ARG };
    PROCESS.provide(function);
    raw::SUCCESS
}

fn owner_of(tool: &Instance) -> Owner {
    if tool.is_sites() { Owner::Site } else { Owner::User }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_want(tool: &Instance, what: c_int) -> c_int {
    if what & !(raw::WANT_OUTPUT | raw::WANT_RECEIVES | raw::WANT_REQUESTS | raw::WANT_PATHS) != 0 {
        return raw::ERR_ARG;
    }
    if what & raw::WANT_OUTPUT != 0
        && let Err(why) = PROCESS.services.output.prepare(owner_of(tool))
    {
        *tool.failure.lock() = Some(if tool.is_sites() { why.to_string() } else { why.with_advice() });
        return raw::ERR_OUTPUT;
    }
    // The services that end requests come first, as when a tool rejoins.
    if tool.is_active() && !tool.has_left() {
        PROCESS.require(Demand::from_bits_truncate(what as u32));
    }
    if tool.wants.fetch_or(what as u32, Relaxed) & what as u32 != what as u32 && tool.is_active() {
        PROCESS.update_chains();
    }
    raw::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_table_declare(
    tool: &Instance,
    name: *const c_char,
    titles: *const c_char,
    table: Option<&mut *const raw::Table>,
) -> c_int {
    let Some(table) = table.filter(|_| !name.is_null() && !titles.is_null()) else { return raw::ERR_ARG };
    if tool.is_active() {
        return raw::ERR_TOO_LATE;
    }
    let Some(declare) = PROCESS.table_maker() else {
        *tool.failure.lock() = Some("qmpi_table_declare must be called from the tool's own library".into());
        return raw::ERR_BAD_TOOL;
    };
    let tool_name = CString::new(tool.choice.file.name.as_str()).unwrap_or_default();
    // SAFETY: the instance's `init` is running, and the texts are terminated.
    unsafe { declare(tool.as_raw(), tool_name.as_ptr(), name, titles, table) }
}

extern "C" fn output_directory(caller: usize) -> *const c_char {
    pointer_to(PROCESS.services.output.directory(&PROCESS.services.life, PROCESS.owner_of_calling_tool(caller)))
}

export_with_return_address! {
    /// The site's tools may have another folder than the user's, so the answer depends on who asks.
    qmpi_output_directory, output_directory
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_tool_host_path(tool: &Instance) -> *const c_char {
    pointer_to(PROCESS.services.output.host_path(owner_of(tool)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_output_before_init(rank: Option<&mut c_int>, size: Option<&mut c_int>) -> c_int {
    let services = &PROCESS.services;
    let (Some(rank), Some(size)) = (rank, size) else { return raw::ERR_ARG };
    if services.life.has_begun() {
        return raw::ERR_ARG;
    }
    let launched = services.output.join_runs_early(&services.life);
    (*rank, *size) = (launched.0 as c_int, launched.1 as c_int);
    raw::SUCCESS
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_has_unseen_handles() -> c_int {
    PROCESS.services.has_unseen_handles.load(std::sync::atomic::Ordering::Relaxed).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_tool_position(tool: &Instance) -> c_int {
    tool.position as c_int
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_tool_is_sites(tool: &Instance) -> c_int {
    tool.is_sites().into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_tool_may_warn(tool: &Instance) -> c_int {
    (!tool.is_sites() || PROCESS.services.output.take_site_warning(&PROCESS.services.life)).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_escape_flag() -> *const c_int {
    PROCESS.services.escape_flag.as_ptr()
}
