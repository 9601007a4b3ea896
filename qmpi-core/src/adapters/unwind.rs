//! PMPI tools that unwind for call sites must find the application right above their wrapper, as they do alone.

use super::pmpi;
use crate::arch::{UNWIND_IP, UNWINDERS};
use crate::loader::{OURS, Scene};
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Frames between a wrapper and the application: a few for each tool before it.
const MAX_HIDDEN: usize = 8 * qmpi_select::MAX_TOOLS;

pub unsafe extern "C-unwind" fn backtrace(buffer: *mut usize, size: c_int) -> c_int {
    let size = size.max(0) as usize;
    // Unwinding is slow, so go only as deep as a short chain needs, and deeper if that was not enough.
    for hidden in [16, MAX_HIDDEN] {
        let mut frames = vec![0usize; size + 1 + hidden];
        // SAFETY: the vector has that length.
        let found = unsafe { libc::backtrace(frames.as_mut_ptr().cast(), frames.len() as c_int) };
        let is_full = found as usize == frames.len();
        frames.truncate(found as usize);
        frames.drain(..frames.iter().take_while(|&&frame| OURS.image.contains(frame)).count());
        let first = frames.iter().position(|&frame| OURS.image.contains(frame)).filter(|&first| first < size);
        match first
            .zip(pmpi::caller())
            .map(|(first, caller)| (first, frames[first..].iter().position(|&frame| frame == caller)))
        {
            Some((first, Some(count))) if count <= hidden || !is_full => drop(frames.drain(first..first + count)),
            Some(_) if hidden < MAX_HIDDEN && is_full => continue,
            _ => {}
        }
        let count = frames.len().min(size);
        // SAFETY: the tool's buffer has room for `size`.
        unsafe { buffer.copy_from(frames.as_ptr(), count) };
        return count as c_int;
    }
    0
}

/// Each unwinder's `unw_step` and `unw_get_reg`.
static REAL: [[AtomicUsize; 2]; 2] = [const { [const { AtomicUsize::new(0) }; 2] }; 2];

unsafe extern "C-unwind" fn step_over_us<const UNWINDER: usize>(cursor: *mut c_void) -> c_int {
    let [step, get_reg] = [0, 1].map(|index| REAL[UNWINDER][index].load(Relaxed));
    // SAFETY: these are libunwind's functions, and the cursor is the tool's.
    unsafe {
        let step = || crate::arch::invoke::<c_int>(step, &(cursor as u64), 1);
        let address = || {
            let mut address = 0usize;
            crate::arch::invoke::<c_int>(
                get_reg,
                [cursor as u64, UNWIND_IP as u64, &raw mut address as u64].as_ptr(),
                3,
            );
            address
        };
        let mut more = step();
        if let Some(caller) = pmpi::caller().filter(|_| more > 0 && OURS.image.contains(address())) {
            while more > 0 && address() != caller {
                more = step();
            }
        }
        more
    }
}

/// Our version of an unwinder's `unw_step`, if that unwinder is loaded.
pub fn step(scene: &Scene, unwinder: usize) -> Option<usize> {
    for (slot, name) in REAL[unwinder].iter().zip(UNWINDERS[unwinder]) {
        slot.store(scene.objects.iter().find_map(|object| object.image.find(name))?, Relaxed);
    }
    Some([step_over_us::<0> as *const (), step_over_us::<1> as _][unwinder] as usize)
}
