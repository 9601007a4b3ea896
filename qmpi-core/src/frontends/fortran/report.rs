//! Shows the tools a Fortran call that its binding never passed to C, after it has returned.

use super::string;
use crate::abi::{Mpi, ProgramArray, RawStatus};
use crate::arch::{Arguments, HandleWidth, Returned};
use crate::chain::{Chain, Flags, ValidCall};
use crate::names::FortranName;
use qmpi_model::{Function, Kind, Parameter, Role, Shape};
use qmpi_sdk::raw;
use std::ffi::{CString, c_int};

/// The C parameters that the Fortran routine has too, with their indices.
fn fortran_parameters(function: Function) -> impl Iterator<Item = (usize, &'static Parameter)> + Clone {
    let only_in_c = [Role::Argc, Role::Argv, Role::Variadic].map(|role| function.position(role));
    function.parameters().iter().enumerate().filter(move |(index, _)| !only_in_c.contains(&Some(*index)))
}

/// Turns Fortran arguments into C ones, and owns what those point to.
struct Converter<'a> {
    mpi: &'a Mpi,
    /// The kind that has the width of the program's `INTEGER`. Of one with 8 bytes, C sees the low half in place.
    integer: Kind,
    has_failed: bool,
    /// Fortran passes the lengths of its strings after all other arguments.
    string_lengths: std::slice::Iter<'a, u64>,
    arrays: Vec<Vec<u64>>,
    strings: Vec<CString>,
}

impl Converter<'_> {
    fn keep(&mut self, mut words: Vec<u64>) -> u64 {
        let address = words.as_mut_ptr() as u64;
        self.arrays.push(words);
        address
    }

    /// # Safety
    /// That many Fortran handles lie at the address.
    unsafe fn c_handles(&self, kind: Kind, address: u64, count: usize) -> Vec<u64> {
        // SAFETY: a Fortran handle is an `INTEGER`, and that many lie there.
        let handles = unsafe { ProgramArray::new(self.mpi, self.integer, false, address, count) };
        handles.iter().map(|handle| self.mpi.handle_from_fortran(kind, handle as c_int).0).collect()
    }

    /// The C argument for a Fortran one. `call` has the earlier arguments.
    ///
    /// # Safety
    /// `address` is what the program has passed for this parameter.
    unsafe fn convert(&mut self, call: &raw::Call, parameter: &Parameter, address: u64) -> u64 {
        let (mpi, kind) = (self.mpi, parameter.kind);
        let needs_conversion = kind.is_handle() && mpi.handle_width(kind) == HandleWidth::Pointer;
        let is_too_wide = self.integer == Kind::Long && (kind.is_handle() || kind.is_narrow(false));
        // SAFETY: Fortran passes every argument by reference: one element, or an array of the length that the call has.
        unsafe {
            match (kind, parameter.shape) {
                (Kind::String, _) => {
                    let text = string(address, self.string_lengths.next().copied().unwrap_or(0));
                    let text_address = text.as_ptr() as u64;
                    self.strings.push(text);
                    text_address
                }
                (Kind::Buffer | Kind::Address | Kind::Function, _) => address,
                (Kind::Status, Shape::Pointer) => self.keep(vec![0; size_of::<RawStatus>() / size_of::<u64>()]),
                (Kind::Status, _) => mpi.status_ignore,
                (_, Shape::Value) if needs_conversion => self.c_handles(kind, address, 1).pop().unwrap_or(0),
                (_, Shape::Value) => ProgramArray::new(mpi, kind, call.large != 0, address, 1).get(0).unwrap_or(0),
                (_, Shape::Array(length_index)) if is_too_wide => {
                    let length = (call.args[usize::from(length_index)] as i64).max(0) as usize;
                    let long: Vec<u64> = ProgramArray::new(mpi, Kind::Long, false, address, length).iter().collect();
                    let pair =
                        |pair: &[u64]| pair.iter().rev().fold(0, |word, &int| word << 32 | u64::from(int as u32));
                    self.keep(long.chunks(2).map(pair).collect())
                }
                (_, Shape::Implied) if is_too_wide => 0,
                _ if !needs_conversion => address,
                (_, Shape::Pointer) if self.has_failed && !parameter.input => self.keep(vec![mpi.null(kind).0]),
                (_, Shape::Pointer) => self.keep(self.c_handles(kind, address, 1)),
                (_, Shape::Array(length_index)) if parameter.input => {
                    let length = (call.args[usize::from(length_index)] as i64).max(0);
                    self.keep(self.c_handles(kind, address, length as usize))
                }
                _ => 0,
            }
        }
    }
}

/// # Safety
/// `arguments` are those with which the routine has just been called.
pub unsafe fn report(
    mpi: &Mpi,
    chain: &Chain,
    name: FortranName,
    caller: usize,
    integer: Kind,
    arguments: &Arguments,
    returned: Returned,
) {
    let function = name.function();
    let parameters = fortran_parameters(function);
    let mut after_parameters = arguments[parameters.clone().count()..].iter();
    let result = if function.returns() != Kind::Error {
        returned.bits(function.returns())
    } else if function.has(Role::Variadic) {
        0
    } else {
        let ierror = after_parameters.next().copied().unwrap_or(0);
        // SAFETY: `ierror` points to an `INTEGER`, or is null where `mpi_f08` lets the program leave it out.
        unsafe { ProgramArray::new(mpi, Kind::Int, false, ierror, 1) }.get(0).unwrap_or(0)
    };
    let mut call = raw::Call {
        binding: name.binding(),
        large: name.is_large().into(),
        flags: Flags::REPORTED.bits(),
        caller,
        result,
        ..raw::Call::new(function)
    };
    let has_failed = function.returns() == Kind::Error && result != 0;
    let mut converter = Converter {
        mpi,
        integer,
        has_failed,
        string_lengths: after_parameters,
        arrays: Vec::new(),
        strings: Vec::new(),
    };
    for ((index, parameter), &address) in parameters.zip(arguments) {
        // SAFETY: the routine's arguments come in the order of these parameters.
        call.args[index] = unsafe { converter.convert(&call, parameter, address) };
    }
    // SAFETY: each pointer is the program's own or leads into the converter, which outlives the call.
    chain.call_from_top(unsafe { ValidCall::from_mut(&mut call) });
}
