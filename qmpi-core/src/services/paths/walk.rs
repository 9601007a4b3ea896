//! Walks up a stack, and keeps a list of the words that it has read.
//!
//! Given the same start and the same code, a walk depends on nothing but those words. So a later walk would find the same
//! frames if they still hold the same values. A base register is read only where a frame needs it, since elsewhere it may
//! hold anything.

use super::rules::{Base, FrameEnd, Saved, Unwinding};
use crate::arch::{ADDRESS_BITS, FrameRecord};
use crate::support::is_readable;
use std::mem::offset_of;
use std::ops::Range;

const WORD: usize = size_of::<usize>();
/// In bytes. Under `ulimit -s unlimited` the main stack is said to reach down to the heap, which may grow into that range.
const TRUSTED_STACK: usize = 128 << 20;

/// A word of the stack, with the value that it had.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub address: usize,
    pub value: usize,
}

/// The addresses of this thread's own stack.
pub fn own_stack() -> Range<usize> {
    // SAFETY: zeros are a valid `pthread_attr_t`, which is read and destroyed only if it has been filled.
    unsafe {
        let (mut attributes, mut start, mut size) = (std::mem::zeroed(), std::ptr::null_mut(), 0);
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
        let end = start as usize + size;
        end - size.min(TRUSTED_STACK)..end
    }
}

pub struct Walk {
    /// In the order in which they were read.
    pub readings: Vec<Reading>,
    /// Where the current frame goes on when its call returns.
    pub return_address: usize,
    /// It has ended at the frame of a signal.
    pub is_in_signal_handler: bool,
    stack_pointer: usize,
    /// Where the current frame's values of the base registers are kept.
    bases: [Option<usize>; 2],
    /// The end of the stack. That of a coroutine's is not known.
    top: Option<usize>,
}

/// Pointer authentication signs a return address in its high bits.
fn without_signature(address: usize) -> usize {
    address & ((1 << ADDRESS_BITS) - 1)
}

impl Walk {
    /// Begins at the frame of the function that has called ours. It uses the memory of `readings` again.
    pub fn new(record: &FrameRecord, own_stack: &Range<usize>, mut readings: Vec<Reading>) -> Walk {
        let start = std::ptr::from_ref(record) as usize;
        readings.clear();
        readings
            .push(Reading { address: start + offset_of!(FrameRecord, return_address), value: record.return_address });
        Walk {
            readings,
            is_in_signal_handler: false,
            return_address: record.return_address,
            stack_pointer: start + size_of::<FrameRecord>(),
            bases: record.bases.each_ref().map(|base| Some(std::ptr::from_ref(base) as usize)),
            top: own_stack.contains(&start).then_some(own_stack.end),
        }
    }

    fn read(&mut self, address: usize) -> Option<usize> {
        let bottom = self.readings[0].address - offset_of!(FrameRecord, return_address);
        let is_in_stack = || self.top.map_or_else(|| is_readable(address), |top| address < top);
        if address < bottom || !address.is_multiple_of(WORD) || !is_in_stack() {
            return None;
        }
        // SAFETY: the word lies between our own frame and the end of the stack, or the kernel has just read it.
        let value = unsafe { (address as *const usize).read_volatile() };
        self.readings.push(Reading { address, value });
        Some(value)
    }

    fn above_base(&mut self, base: Base, offset: i64) -> Option<usize> {
        self.read(self.bases[base]?)?.checked_add_signed(offset as isize)
    }

    /// Moves to the caller's frame, unless that cannot be found.
    pub fn step(&mut self, unwinding: Option<Unwinding>) -> Option<()> {
        let Unwinding::By(rule) = unwinding? else {
            self.is_in_signal_handler = true;
            return None;
        };
        let end = match rule.end {
            FrameEnd::AboveStackPointer(offset) => self.stack_pointer.checked_add_signed(offset as isize)?,
            FrameEnd::AboveBase(base, offset) => self.above_base(base, offset)?,
            FrameEnd::StoredAt(base, offset) => {
                let place = self.above_base(base, offset)?;
                self.read(place)?
            }
        };
        if end <= self.stack_pointer {
            return None;
        }
        self.bases = [0, 1].map(|base| match rule.bases[base] {
            Saved::InPlace => self.bases[base],
            Saved::FromEnd(offset) => end.checked_add_signed(offset as isize),
            Saved::FromBase(other, offset) => self.above_base(other, offset),
            Saved::Lost => None,
        });
        self.stack_pointer = end;
        self.return_address = without_signature(self.read(end.checked_add_signed(rule.return_address as isize)?)?);
        (self.return_address != 0).then_some(())
    }
}
