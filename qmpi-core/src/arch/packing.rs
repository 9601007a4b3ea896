//! What an entry does to a call's arguments and header, on any processor. All of them store a word's low byte first.

use super::DISPATCH;
use qmpi_model::{Function, Kind, Shape};
use qmpi_sdk::raw;
use std::mem::offset_of;
use std::sync::atomic::Ordering::Relaxed;

const _: () = assert!(offset_of!(raw::Call, caller) == 8 && offset_of!(raw::Call, large) == 3);

/// Who calls through an entry.
#[derive(Clone, Copy)]
pub enum Caller {
    Program,
    /// A Fortran binding. Its entry is a gate: the call enters the chain if it is the noted one, and else goes to MPI.
    Binding,
    Tool,
}

/// The arguments that a register may hold with garbage in its upper half.
#[derive(Clone, Copy)]
pub(super) enum Extension {
    /// A 32-bit integer, which is sign-extended.
    Integer { large: bool },
    /// A handle whose width depends on the MPI.
    Handle,
}

impl Extension {
    const fn applies_to(self, kind: Kind) -> bool {
        match self {
            Extension::Integer { large } => kind.is_narrow(large),
            Extension::Handle => kind.is_handle() && !matches!(kind, Kind::File),
        }
    }
}

/// One bit for each argument that is passed by value and needs this extension.
pub(super) const fn by_value(function: Function, extension: Extension) -> u32 {
    let parameters = function.parameters();
    let (mut bits, mut index) = (0, 0);
    while index < parameters.len() {
        if extension.applies_to(parameters[index].kind) && matches!(parameters[index].shape, Shape::Value) {
            bits |= 1 << index;
        }
        index += 1;
    }
    bits
}

/// What an entry does to an argument that is passed by value.
pub fn extend(kind: Kind, large: bool, word: u64) -> u64 {
    if (Extension::Integer { large }).applies_to(kind) {
        word as i32 as u64
    } else if Extension::Handle.applies_to(kind) {
        word & DISPATCH.handle_mask.load(Relaxed)
    } else {
        word
    }
}

/// One test for the common case: the plain form, no flag, and small counts. `counts` is the counts or-ed together.
#[inline(always)]
pub fn is_plain_call(call: &raw::Call, counts: u64) -> bool {
    // SAFETY: the function, the binding, `large` and the flags fill the call's first word, from its low end.
    let header = unsafe { std::ptr::from_ref(call).cast::<u64>().read() };
    (header | counts) < 1 << (8 * offset_of!(raw::Call, large))
}

/// Gives a call the binding and the flags of another. The first word is written in one piece, because the next link
/// reads it so, and a read that spans two fresh writes would have to wait.
#[inline(always)]
pub fn inherit_header(call: &mut raw::Call, original: &raw::Call) {
    const KEPT: u64 = 0xffff << (8 * offset_of!(raw::Call, function)) | 0xff << (8 * offset_of!(raw::Call, large));
    let header = std::ptr::from_mut(call).cast::<u64>();
    // SAFETY: the function, the binding, `large` and the flags fill each call's first word, and take any bits.
    unsafe { header.write(header.read() & KEPT | std::ptr::from_ref(original).cast::<u64>().read() & !KEPT) };
}

/// A binding makes a datatype of its own for an array section. The services must see it begin and end.
pub(super) const fn is_serviced_helper(function: Function) -> bool {
    matches!(function, Function::TYPE_COMMIT | Function::TYPE_FREE)
}
