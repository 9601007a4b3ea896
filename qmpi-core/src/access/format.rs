//! Arguments as text.

use super::arguments;
use super::received::RawStatus;
use crate::abi::{self, Abi};
use qmpi_sdk::raw::Call;
use qmpi_sdk::table::{Parameter, Shape};
use qmpi_sdk::{Function, Kind};
use std::ffi::{c_char, c_int};

const SHOWN_ELEMENTS: usize = 8;
const SHOWN_BYTES: usize = 64;

fn number(abi: &Abi, kind: Kind, value: i64) -> String {
    match abi.name_of(kind, value) {
        Some(name) if kind != Kind::Int => name.to_string_lossy().into(),
        _ if kind == Kind::Logical => (value != 0).to_string(),
        _ if value == 0 && !kind.is_narrow(false) && kind != Kind::Long => "NULL".into(),
        _ if kind.is_narrow(false) || kind == Kind::Long => value.to_string(),
        _ => format!("{value:#x}"),
    }
}

/// # Safety
/// `word` is the element's value, or for a status its address.
unsafe fn element(abi: &Abi, kind: Kind, word: u64) -> String {
    if kind != Kind::Status {
        return number(abi, kind, word as i64);
    }
    // SAFETY: the caller's promise.
    let status = unsafe { RawStatus::at(abi, word, 0) }.decode(abi);
    let (source, tag) = (number(abi, Kind::Rank, status.source.into()), number(abi, Kind::Tag, status.tag.into()));
    format!("{{source={source}, tag={tag}, bytes={}}}", status.bytes)
}

/// MPI writes an output string only if the program left room, and the `Info` getters only if they found the key.
fn may_be_unwritten(function: Function, parameter: &Parameter) -> bool {
    let sized = function.parameters().iter().any(|p| p.input && p.name.ends_with("len"));
    parameter.output && (sized || function.index_of(&["flag"]).is_some())
}

unsafe fn format(abi: &Abi, call: &Call, parameter: &Parameter, word: u64) -> String {
    // SAFETY: the call is valid, and only elements below the length are read.
    unsafe {
        let length = arguments::length(abi, call, parameter, word) as usize;
        let at = |index| element(abi, parameter.kind, arguments::get(abi, call, parameter, word, index));
        match parameter.shape {
            Shape::Value if length == 0 => "_".into(),
            Shape::Value
                if parameter.kind == Kind::String && word != 0 && !may_be_unwritten(call.function, parameter) =>
            {
                let bytes: Vec<u8> =
                    (0..SHOWN_BYTES).map(|i| *(word as *const u8).add(i)).take_while(|&b| b != 0).collect();
                format!("{:?}{}", String::from_utf8_lossy(&bytes), if bytes.len() == SHOWN_BYTES { "..." } else { "" })
            }
            Shape::Value => at(0),
            Shape::Pointer if length == 1 => at(0),
            Shape::Implied if parameter.kind == Kind::Status && word == abi.status_ignore => {
                "MPI_STATUSES_IGNORE".into()
            }
            _ if length == 0 => {
                number(abi, if parameter.kind == Kind::Status { Kind::Status } else { Kind::Address }, word as i64)
            }
            _ => {
                let more = if length > SHOWN_ELEMENTS { format!(", ... {length} in all") } else { String::new() };
                format!("[{}{more}]", (0..length.min(SHOWN_ELEMENTS)).map(at).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_arg_format(call: &Call, index: c_int, buffer: *mut c_char, size: usize) -> usize {
    let found = abi::get().zip(arguments::parameter(call, index));
    // SAFETY: the call is valid, and the buffer has that size.
    unsafe {
        let text = found.map_or(String::new(), |(abi, (parameter, word))| format(abi, call, &parameter, word));
        if let Some(room) = size.checked_sub(1) {
            buffer.copy_from(text.as_ptr().cast(), text.len().min(room));
            buffer.add(text.len().min(room)).write(0);
        }
        text.len()
    }
}
