//! The sizes of predefined datatypes, kept once MPI has told them. Other handles are freed and used again.

use qmpi_sdk::Handle;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

/// By a hash of the handle. A datatype whose place is taken is left out.
pub struct TypeSizes {
    handles: [Handle; 256],
    /// 0 until it is known.
    sizes: [AtomicU16; 256],
}

#[inline(always)]
fn place(Handle(word): Handle) -> usize {
    ((word as u32).wrapping_mul(0x9e37_79b9) >> 24) as usize
}

impl TypeSizes {
    pub fn of(predefined: impl DoubleEndedIterator<Item = Handle>) -> TypeSizes {
        let mut handles = [Handle(0); _];
        predefined.rev().for_each(|handle| handles[place(handle)] = handle);
        TypeSizes { handles, sizes: [const { AtomicU16::new(0) }; _] }
    }

    #[inline(always)]
    fn slot(&self, datatype: Handle) -> Option<&AtomicU16> {
        (self.handles[place(datatype)] == datatype).then(|| &self.sizes[place(datatype)])
    }

    #[inline(always)]
    pub fn get(&self, datatype: Handle) -> Option<i64> {
        Some(self.slot(datatype)?.load(Relaxed).into()).filter(|&size| size != 0)
    }

    pub fn learn(&self, datatype: Handle, size: i64) {
        if let Some((slot, size)) = self.slot(datatype).zip(size.try_into().ok()) {
            slot.store(size, Relaxed);
        }
    }
}
