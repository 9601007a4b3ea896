//! Shows the tools a Fortran call that its binding never passed to C, after it has returned.

use crate::abi::{self, Abi};
use crate::arch::Returned;
use crate::chain;
use crate::forward::REPORTED;
use crate::symbols::Symbol;
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Function, Handle, Kind, raw};
use std::ffi::c_int;

/// The C handle for a Fortran one.
pub fn handle(abi: &Abi, kind: Kind, fortran: c_int) -> Handle {
    use Function as F;
    const F2C: [Function; 11] = [
        F::COMM_F2C,
        F::TYPE_F2C,
        F::GROUP_F2C,
        F::OP_F2C,
        F::INFO_F2C,
        F::WIN_F2C,
        F::FILE_F2C,
        F::ERRHANDLER_F2C,
        F::SESSION_F2C,
        F::MESSAGE_F2C,
        F::REQUEST_F2C,
    ];
    let needs_mpi = !matches!(kind, Kind::Info | Kind::Errhandler | Kind::Session);
    match crate::mpi::real(F2C[kind as usize - 1]) {
        _ if abi.width(kind, false) == 4 => Handle((fortran as u32).into()),
        0 => abi.null(kind),
        // Before MPI 4, Open MPI ends the job at any conversion made while it is down.
        _ if abi::running().is_none() && (needs_mpi || crate::mpi::real(F::SESSION_INIT) == 0) => abi.null(kind),
        // SAFETY: these functions take any integer.
        f2c => unsafe { crate::arch::invoke(f2c, &(fortran as u64), 1) },
    }
}

/// The Fortran handle for a live C one.
pub fn fortran_handle(abi: &Abi, kind: Kind, handle: Handle) -> c_int {
    use Function as F;
    const C2F: [Function; 11] = [
        F::COMM_C2F,
        F::TYPE_C2F,
        F::GROUP_C2F,
        F::OP_C2F,
        F::INFO_C2F,
        F::WIN_C2F,
        F::FILE_C2F,
        F::ERRHANDLER_C2F,
        F::SESSION_C2F,
        F::MESSAGE_C2F,
        F::REQUEST_C2F,
    ];
    match crate::mpi::real(C2F[kind as usize - 1]) {
        // SAFETY: the handle is live.
        c2f if c2f != 0 && abi.width(kind, false) == 8 => unsafe { crate::arch::invoke(c2f, &handle.0, 1) },
        _ => handle.0 as c_int,
    }
}

/// A Fortran string without its padding, terminated.
///
/// # Safety
/// That many bytes lie at `text`.
pub unsafe fn string(text: u64, length: u64) -> Vec<u8> {
    let (text, length) = if text == 0 { (c"".as_ptr() as u64, 0) } else { (text, length as u32 as usize) };
    // SAFETY: the caller's promise. Some compilers pass the length as 32 bits.
    let bytes = unsafe { std::slice::from_raw_parts(text as *const u8, length) };
    bytes.split(|&byte| byte == 0).next().unwrap_or_default().trim_ascii().iter().copied().chain([0]).collect()
}

/// # Safety
/// `words` are the arguments with which the routine was just called.
pub unsafe fn report(symbol: Symbol, caller: usize, words: &[u64; 20], returned: Returned) {
    let (Some(abi), Some((function, binding))) = (abi::get(), symbol.fortran()) else { return };
    let large = ["_large_", "_c_f08_", "_c_f08ts_"].iter().any(|end| symbol.name().ends_with(end))
        && function.is(qmpi_sdk::Traits::LARGE_FORM);
    let mut call = raw::Call { binding, large: large.into(), flags: REPORTED, caller, ..raw::Call::new(function) };
    // Fortran has no such arguments.
    let passed = function
        .parameters()
        .iter()
        .enumerate()
        .filter(|(_, p)| !["argc", "argv", "arg"].contains(&p.name) || function == Function::COMM_SPAWN);
    let has_ierror = function.returns() == Kind::Error && function != Function::PCONTROL;
    let count = passed.clone().count();
    let mut lengths = words[count + usize::from(has_ierror)..].iter();
    // What the C arguments point to: converted handles, and for the rest zeros of a status's size.
    let mut memory: Vec<Vec<u64>> = Vec::new();
    let mut keep = |mut words: Vec<u64>| {
        let address = words.as_mut_ptr() as u64;
        memory.push(words);
        address
    };
    let mut strings = Vec::new();
    // SAFETY: Fortran passes every argument by reference, and the strings' lengths after them.
    unsafe {
        call.result = match words[count] {
            _ if !has_ierror => returned.bits(function.returns()) * u64::from(function != Function::PCONTROL),
            0 => 0,
            ierror => *(ierror as *const c_int) as u64,
        };
        let failed = has_ierror && call.result != 0;
        for ((index, p), &word) in passed.zip(words) {
            let c_handle = |at: usize| handle(abi, p.kind, *(word as *const c_int).add(at)).0;
            call.args[index] = match (p.kind, p.shape) {
                (Kind::String, _) => {
                    strings.push(string(word, lengths.next().copied().unwrap_or(0)));
                    strings[strings.len() - 1].as_ptr() as u64
                }
                (Kind::Buffer | Kind::Address | Kind::Function, _) => word,
                (Kind::Status, Shape::Pointer) => keep(vec![0; 4]),
                (Kind::Status, _) => abi.status_ignore,
                (kind, Shape::Value) if kind.is_handle() => c_handle(0),
                (kind, Shape::Value) => abi.read(kind, large, word, 0),
                (kind, _) if !kind.is_handle() || abi.width(kind, false) == 4 => word,
                (kind, Shape::Pointer) => keep(vec![if failed && !p.input { abi.null(kind).0 } else { c_handle(0) }]),
                (_, Shape::Array(length)) if p.input => {
                    keep((0..(call.args[usize::from(length)] as i64).max(0) as usize).map(c_handle).collect())
                }
                _ => 0,
            };
        }
        let head = chain::HEADS[usize::from(function.0)].load(std::sync::atomic::Ordering::Acquire);
        ((*head).callback)(head, &mut call);
    }
}
