//! Call paths.

use super::{answer, pointer_to};
use crate::arch::{FrameRecord, export_with_frame_record};
use crate::chain::ValidCall;
use crate::runtime::PROCESS;
use qmpi_sdk::raw;
use std::ffi::{c_char, c_int};

extern "C" fn call_path(call: &ValidCall, depth: c_int, record: &FrameRecord) -> u32 {
    let depth = if (1..raw::MAX_DEPTH).contains(&depth) { depth } else { raw::MAX_DEPTH };
    PROCESS.services.paths.of_call(call, depth as u16, record)
}

export_with_frame_record!(qmpi_call_path, call_path);

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_path_frame(path: u32, frame: &mut raw::Frame) -> c_int {
    answer(frame, PROCESS.services.paths.frame(path)).into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_path_shortfall() -> *const c_char {
    pointer_to(PROCESS.services.paths.shortfall())
}
