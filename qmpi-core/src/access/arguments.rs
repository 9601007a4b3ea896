//! Arguments by index: how many elements each has, and their values whatever their width.

use super::transfer::{self, Part};
use crate::abi::{self, Abi};
use qmpi_sdk::raw::{self, Call};
use qmpi_sdk::table::{Parameter, Shape};
use qmpi_sdk::{Function, Kind, Traits};
use std::ffi::c_int;

pub fn parameter(call: &Call, index: c_int) -> Option<(Parameter, u64)> {
    let index = usize::try_from(index).ok()?;
    Some((*call.function.parameters().get(index)?, call.args[index]))
}

/// How many blocks the side of a collective that this parameter belongs to has; `None` if MPI ignores the parameter.
fn blocks(function: Function, parameter: &Parameter, part: &Part) -> Option<c_int> {
    let scatters = [Function::SCATTER, Function::SCATTERV].contains(&function.blocking());
    let sends =
        parameter.name.starts_with("send") || parameter.name == "sdispls" || (parameter.name == "displs" && scatters);
    let receives = parameter.name.starts_with("recv") || parameter.name.ends_with("displs");
    // In place, only the buffer argument of that side counts.
    let replaced = part.in_place && sends != scatters && parameter.kind != Kind::Buffer;
    match (sends, receives) {
        _ if function.blocking() == Function::REDUCE_SCATTER => Some(part.comm.size),
        (true, _) => part.send_blocks.filter(|_| !replaced),
        (_, true) => part.receive_blocks.filter(|_| !replaced),
        _ => Some(1),
    }
}

/// # Safety
/// The call is valid.
pub unsafe fn length(abi: &Abi, call: &Call, parameter: &Parameter, word: u64) -> i64 {
    let function = call.function;
    let mut implied = 0;
    if function.is(Traits::COLLECTIVE) && !matches!(parameter.kind, Kind::Comm | Kind::Request | Kind::Info) {
        let part = abi::running().and_then(|abi| transfer::part(abi, call));
        let Some(blocks) = part.map_or(Some(0), |part| blocks(function, parameter, &part)) else { return 0 };
        implied = blocks.into();
    } else if parameter.root_only {
        let comm = function.index_of_kind(Kind::Comm).zip(abi::running());
        let comm = comm.and_then(|(index, abi)| super::comms::info(abi, raw::Handle(call.args[index])));
        if comm.zip(function.index_of(&["root"])).is_none_or(|(comm, root)| comm.rank != call.args[root] as c_int) {
            return 0;
        }
    } else if parameter.shape == Shape::Implied && function.index_of(&["array_of_requests"]).is_some() {
        let count = call.args[0] as i64;
        implied = match function.index_of(&["outcount"]).map(|index| call.args[index]) {
            Some(0) => 0,
            // SAFETY: the argument points to an int, whose value is garbage only before the call.
            Some(outcount) => i64::from(unsafe { *(outcount as *const c_int) }).min(count),
            None => count,
        };
    }
    match parameter.shape {
        Shape::Value => 1,
        _ if word == 0 || (parameter.kind == Kind::Status && word == abi.status_ignore) => 0,
        Shape::Pointer => 1,
        // The length that MPI_T_event_get_info takes is itself an output.
        Shape::Array(index) if function.parameters()[usize::from(index)].shape != Shape::Value => 0,
        Shape::Array(index) => (call.args[usize::from(index)] as i64).max(0),
        Shape::Implied => implied.max(0),
    }
}

/// # Safety
/// The element is below the length.
pub unsafe fn get(abi: &Abi, call: &Call, parameter: &Parameter, word: u64, element: usize) -> u64 {
    match parameter.shape {
        Shape::Value => crate::arch::extend(parameter.kind, true, word),
        _ if parameter.kind == Kind::Status => word + (element * abi.width(Kind::Status, false)) as u64,
        // SAFETY: the caller's promise.
        _ => unsafe { abi.read(parameter.kind, call.large != 0, word, element) },
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_arg_length(call: &Call, index: c_int) -> i64 {
    // SAFETY: the call is valid.
    abi::get().zip(parameter(call, index)).map_or(0, |(abi, (p, word))| unsafe { length(abi, call, &p, word) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_arg_get(call: &Call, index: c_int, element: usize) -> u64 {
    // SAFETY: the element is below the length.
    abi::get().zip(parameter(call, index)).map_or(0, |(abi, (p, word))| unsafe { get(abi, call, &p, word, element) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_arg_set(call: &mut Call, index: c_int, element: usize, value: i64) -> c_int {
    let Some((abi, (parameter, word))) = abi::get().zip(parameter(call, index)) else { return raw::ERR_ARG };
    // A count passed by value is 64 bits wide in the call; the last link checks whether it fits.
    let large = call.large != 0 || parameter.shape == Shape::Value;
    match parameter.shape {
        _ if parameter.kind.is_narrow(large) && i32::try_from(value).is_err() => return raw::ERR_LIMIT,
        Shape::Value => call.args[index as usize] = value as u64,
        _ if word == 0 || parameter.kind == Kind::Status => return raw::ERR_ARG,
        // SAFETY: the element is below the length, and the tool may write there.
        _ => unsafe { abi.write(parameter.kind, large, word, element, value as u64) },
    }
    raw::SUCCESS
}
