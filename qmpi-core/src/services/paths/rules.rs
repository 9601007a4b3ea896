//! How to get from a frame to its caller's, as an object's `.eh_frame` describes it.

use crate::arch::{DWARF_BASE_REGISTERS, DWARF_STACK_POINTER, DWARF_VENDOR};
use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, NativeEndian, Operation, Pointer, Register};
use gimli::{RegisterRule, UnwindContext, UnwindExpression, UnwindSection};
use qmpi_loader::Image;

/// An index into [`DWARF_BASE_REGISTERS`].
pub type Base = usize;

/// How a frame's upper end is found, which DWARF calls its canonical frame address.
#[derive(Clone, Copy)]
pub enum FrameEnd {
    AboveStackPointer(i64),
    /// The frame's size varies.
    AboveBase(Base, i64),
    /// The frame has been aligned, and has noted where it ends.
    StoredAt(Base, i64),
}

/// Where the caller's value of a base register is.
#[derive(Clone, Copy)]
pub enum Saved {
    InPlace,
    FromEnd(i64),
    FromBase(Base, i64),
    Lost,
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub end: FrameEnd,
    /// From the frame's end.
    pub return_address: i64,
    pub bases: [Saved; 2],
}

fn base_of(Register(number): Register) -> Option<Base> {
    DWARF_BASE_REGISTERS.iter().position(|&base| base == number)
}

/// What the unwind tables say of a frame.
#[derive(Clone, Copy)]
pub enum Unwinding {
    By(Rule),
    /// The kernel has made it, to call a signal handler.
    Signal,
}

/// For the instruction at this address. Nothing is known of the outermost frame, and of one that is described in a way
/// that compilers do not use.
pub fn unwinding_at(image: &Image, address: usize) -> Option<Unwinding> {
    let index = image.unwind_index()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index.as_ptr() as u64);
    let index = EhFrameHdr::new(index, NativeEndian).parse(&bases, size_of::<usize>() as u8).ok()?;
    let Pointer::Direct(start) = index.eh_frame_ptr() else { return None };
    let (mut section, bases) =
        (EhFrame::new(image.bytes_from(start as usize)?, NativeEndian), bases.set_eh_frame(start));
    section.set_vendor(DWARF_VENDOR);
    let entry = index.table()?.fde_for_address(&section, &bases, address as u64, EhFrame::cie_from_offset).ok()?;
    if entry.is_signal_trampoline() {
        return Some(Unwinding::Signal);
    }
    let mut context = UnwindContext::new();
    let row = entry.unwind_info_for_address(&section, &bases, &mut context, address as u64).ok()?;
    let operations = |expression: UnwindExpression<usize>| -> Option<Vec<Operation<EndianSlice<NativeEndian>>>> {
        let mut operations = expression.get(&section).ok()?.operations(entry.cie().encoding());
        std::iter::from_fn(|| operations.next().transpose()).collect::<Result<_, _>>().ok()
    };

    let end = match *row.cfa() {
        CfaRule::RegisterAndOffset { register: Register(DWARF_STACK_POINTER), offset } => {
            FrameEnd::AboveStackPointer(offset)
        }
        CfaRule::RegisterAndOffset { register, offset } => FrameEnd::AboveBase(base_of(register)?, offset),
        CfaRule::Expression(expression) => match operations(expression)?[..] {
            [Operation::RegisterOffset { register, offset, .. }, Operation::Deref { .. }] => {
                FrameEnd::StoredAt(base_of(register)?, offset)
            }
            _ => return None,
        },
    };
    let RegisterRule::Offset(return_address) = row.register(entry.cie().return_address_register()) else { return None };
    let saved = |number| match row.register(Register(number)) {
        // A register that is not mentioned counts as undefined.
        RegisterRule::Undefined | RegisterRule::SameValue => Some(Saved::InPlace),
        RegisterRule::Offset(offset) => Some(Saved::FromEnd(offset)),
        RegisterRule::Expression(expression) => match operations(expression)?[..] {
            [Operation::RegisterOffset { register, offset, .. }] => Some(Saved::FromBase(base_of(register)?, offset)),
            _ => None,
        },
        _ => None,
    };
    let bases = DWARF_BASE_REGISTERS.map(|number| saved(number).unwrap_or(Saved::Lost));
    Some(Unwinding::By(Rule { end, return_address, bases }))
}
