//! What a tool does with a call: it asks about it, changes it, or makes one of its own.
//!
//! A `&ValidCall` parameter says that the tool passes the call that it has been handed, or a valid one of its own.

use super::{answer, code_of};
use crate::chain::{Instance, ValidCall};
use crate::frontends;
use crate::runtime::PROCESS;
use crate::services::{Inspection, Services};
use qmpi_model::{Function, Handle, Kind, Shape};
use qmpi_sdk::raw::{self, Call, CommInfo, Link, Transfer};
use std::ffi::{c_char, c_int};

#[inline(always)]
fn inspect(call: &ValidCall) -> Option<Inspection<'_>> {
    Inspection::of(&PROCESS.services, call)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_call_init(call: *mut Call, function: c_int) {
    // SAFETY: the tool gives room for a call.
    unsafe { call.write(Call::new(Function(function as u16))) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_submit(link: &Link, call: &mut ValidCall) -> c_int {
    assert!(call.function.index() < Function::COUNT, "qmpi_submit: no such function");
    // SAFETY: the link is one that the chain has handed to the tool, so it names the tool's instance.
    let instance = unsafe { &*link.tool.cast::<Instance>() };
    frontends::submit(&PROCESS.chain, instance.position, call)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_call_mpi(call: &mut ValidCall) -> c_int {
    frontends::call_mpi(&PROCESS.chain, call)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_raise(call: &ValidCall, error: c_int) -> c_int {
    inspect(call).map_or(error, |inspection| inspection.raise(error))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_arg_length(call: &ValidCall, index: c_int) -> i64 {
    inspect(call).and_then(|inspection| Some(inspection.length(inspection.argument(index as usize)?))).unwrap_or(0)
        as i64
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_arg_get(call: &ValidCall, index: c_int, element: usize) -> u64 {
    let Some(inspection) = inspect(call) else { return 0 };
    // SAFETY: the tool asks only for an element below the argument's length.
    inspection.argument(index as usize).map_or(0, |argument| unsafe { inspection.element(argument, element) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_arg_set(call: *mut Call, index: c_int, element: usize, value: i64) -> c_int {
    code_of(|| {
        // SAFETY: the tool passes a valid call, which is only read until the inspection has been dropped.
        let valid = unsafe { ValidCall::from_ref(call) };
        let inspection = inspect(valid).ok_or(raw::ERR_ARG)?;
        let argument = inspection.argument(index as usize).ok_or(raw::ERR_ARG)?;
        let (kind, is_value) = (argument.parameter.kind, argument.parameter.shape == Shape::Value);
        // A count that is passed by value is 64 bits wide in the call. The last link checks whether it fits.
        if kind.is_narrow(valid.large != 0 || is_value) && i32::try_from(value).is_err() {
            return Err(raw::ERR_LIMIT);
        }
        if is_value {
            drop(inspection);
            // SAFETY: the call is the tool's to change.
            unsafe { (*call).args[argument.index] = value as u64 };
            return Ok(());
        }
        // SAFETY: the element is below the argument's length, and the tool may write there.
        let is_written =
            kind != Kind::Status && unsafe { inspection.array(argument, element + 1) }.set(element, value as u64);
        if is_written { Ok(()) } else { Err(raw::ERR_ARG) }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_arg_format(call: &ValidCall, index: c_int, buffer: *mut c_char, size: usize) -> usize {
    // SAFETY: the tool asks for an output only after MPI has written it.
    let format = |inspection: Inspection| Some(unsafe { inspection.format(inspection.argument(index as usize)?) });
    let text = inspect(call).and_then(format).unwrap_or_default();
    if let Some(room) = size.checked_sub(1) {
        let length = text.len().min(room);
        // SAFETY: the buffer has `size` bytes, which hold that much text and its terminator.
        unsafe {
            buffer.copy_from(text.as_ptr().cast(), length);
            buffer.add(length).write(0);
        }
    }
    text.len()
}

#[inline(never)]
fn any_transfer(call: &ValidCall, index: c_int, transfer: &mut Transfer) -> c_int {
    answer(transfer, inspect(call).and_then(|inspection| inspection.transfer(index as usize))).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_call_transfer(call: &ValidCall, index: c_int, transfer: &mut Transfer) -> c_int {
    let services = &PROCESS.services;
    let is_done = index == 0
        && services.running_mpi().is_some_and(|mpi| services.quick_transfer(call.function, mpi, call, transfer));
    if is_done { 1 } else { any_transfer(call, index, transfer) }
}

#[inline(never)]
fn any_received(call: &ValidCall, transfer: &mut Transfer) -> c_int {
    inspect(call).is_some_and(|inspection| inspection.fill_in_received(transfer)).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_call_received(call: &ValidCall, transfer: &mut Transfer) -> c_int {
    let is_done = PROCESS.services.running_mpi().is_some_and(|mpi| Services::quick_received(mpi, call, transfer));
    if is_done { 1 } else { any_received(call, transfer) }
}

#[inline(never)]
fn any_bytes(call: &ValidCall) -> i64 {
    inspect(call).map_or(0, |inspection| inspection.after_return().bytes())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_call_bytes(call: &ValidCall) -> i64 {
    let (services, mut transfer) = (&PROCESS.services, Transfer::none(call.function));
    let is_done = matches!(call.function, Function::SEND | Function::ISEND)
        && services.running_mpi().is_some_and(|mpi| services.quick_transfer(Function::SEND, mpi, call, &mut transfer));
    if is_done { transfer.sent } else { any_bytes(call) }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_call_peer(call: &ValidCall) -> c_int {
    inspect(call).map_or(raw::RANK_NONE, |inspection| inspection.after_return().first_peer())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_call_comm(call: &ValidCall, info: &mut CommInfo) -> c_int {
    let found = inspect(call).and_then(|inspection| inspection.comm_info());
    if answer(info, found) { raw::SUCCESS } else { raw::ERR_HANDLE }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_call_world_rank(call: &ValidCall, rank: c_int) -> c_int {
    inspect(call).map_or(raw::RANK_NONE, |inspection| inspection.world_rank(rank))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_call_made(call: &ValidCall, index: c_int, handle: &mut Handle) -> c_int {
    let Some((kind, made)) = PROCESS.services.made_handle(call, index as usize) else { return 0 };
    *handle = made;
    kind as c_int
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_request_transfer(request: Handle, transfer: &mut Transfer) -> c_int {
    answer(transfer, PROCESS.services.request_transfer(request)).into()
}
