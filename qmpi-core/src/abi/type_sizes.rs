//! The sizes of predefined datatypes, kept once MPI has told them. Other handles are freed and used again.

use crate::support::cache_place;
use qmpi_model::Handle;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

const PLACES: usize = 256;

/// By a hash of the handle. A datatype whose place an earlier one has taken is left out.
pub struct TypeSizes {
    handles: [Handle; PLACES],
    /// 0 until it is known.
    sizes: [AtomicU16; PLACES],
}

impl TypeSizes {
    pub fn of(predefined: impl DoubleEndedIterator<Item = Handle>) -> TypeSizes {
        let mut handles = [Handle(0); PLACES];
        for handle in predefined.rev() {
            handles[cache_place::<PLACES>(handle)] = handle;
        }
        TypeSizes { handles, sizes: [const { AtomicU16::new(0) }; PLACES] }
    }

    #[inline(always)]
    fn slot(&self, datatype: Handle) -> Option<&AtomicU16> {
        let place = cache_place::<PLACES>(datatype);
        (self.handles[place] == datatype).then(|| &self.sizes[place])
    }

    #[inline(always)]
    pub fn get(&self, datatype: Handle) -> Option<i64> {
        Some(self.slot(datatype)?.load(Relaxed).into()).filter(|&size| size != 0)
    }

    pub fn learn(&self, datatype: Handle, size: i64) {
        if let (Some(slot), Ok(size)) = (self.slot(datatype), size.try_into()) {
            slot.store(size, Relaxed);
        }
    }
}
