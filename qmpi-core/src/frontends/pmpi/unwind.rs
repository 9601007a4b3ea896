//! PMPI tools that unwind for call sites must find the application right above their wrapper, as they do alone.
//! So they get our own `backtrace` and `unw_step`, which leave out the frames of the chain.

use super::enter::application_caller;
use crate::arch::{self, UNWINDERS};
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Frames between a wrapper and the application: a few for each tool before it.
const MAX_HIDDEN_FRAMES: usize = 8 * qmpi_select::MAX_TOOLS;
/// What a short chain needs.
const FEW_HIDDEN_FRAMES: usize = 16;

/// The addresses of one libunwind's functions.
struct Unwinder {
    step: AtomicUsize,
    get_register: AtomicUsize,
}

/// The variants of libunwind that tools use, in the order of [`UNWINDERS`].
pub struct Unwinders([Unwinder; UNWINDERS.len()]);

/// What the functions below need, which take no argument of ours.
pub trait UnwindHost {
    /// The addresses of `libqmpi.so`.
    fn own_addresses() -> Range<usize>;
    fn unwinders() -> &'static Unwinders;
}

impl Unwinders {
    pub const fn new() -> Unwinders {
        Unwinders(
            [const { Unwinder { step: AtomicUsize::new(0), get_register: AtomicUsize::new(0) } }; UNWINDERS.len()],
        )
    }
}

/// The frames that lie between the wrapper and the application, if the application's frame is among those given.
fn chain_frames(frames: &[usize], ours: &Range<usize>, caller: usize) -> Option<Range<usize>> {
    let first = frames.iter().position(|frame| ours.contains(frame))?;
    let count = frames[first..].iter().position(|&frame| frame == caller)?;
    Some(first..first + count)
}

/// Up to `wanted` frames, as the tool would get them alone.
fn frames_without_chain(ours: &Range<usize>, wanted: usize) -> Vec<usize> {
    let mut frames = Vec::new();
    // Unwinding is slow, so go only as deep as a short chain needs, and deeper if that was not enough.
    for hidden in [FEW_HIDDEN_FRAMES, MAX_HIDDEN_FRAMES] {
        let room = wanted + hidden;
        frames = vec![0; room];
        // SAFETY: the vector has room for that many frames.
        let found = unsafe { libc::backtrace(frames.as_mut_ptr().cast(), room as c_int) } as usize;
        frames.truncate(found);
        let own_frames = frames.iter().take_while(|frame| ours.contains(frame)).count();
        frames.drain(..own_frames);
        let reaches_chain = frames.iter().take(wanted).any(|frame| ours.contains(frame));
        let Some(caller) = application_caller().filter(|_| reaches_chain) else { break };
        if let Some(chain) = chain_frames(&frames, ours, caller) {
            frames.drain(chain);
            if frames.len() >= wanted {
                break;
            }
        }
        if found < room {
            break;
        }
    }
    frames.truncate(wanted);
    frames
}

unsafe extern "C-unwind" fn backtrace<H: UnwindHost>(buffer: *mut usize, size: c_int) -> c_int {
    let frames = frames_without_chain(&H::own_addresses(), size.max(0) as usize);
    // SAFETY: the tool's buffer has room for `size` frames, and there are no more.
    unsafe { buffer.copy_from(frames.as_ptr(), frames.len()) };
    frames.len() as c_int
}

/// The address of our version of `backtrace`.
pub fn backtrace_address<H: UnwindHost>() -> usize {
    backtrace::<H> as *const () as usize
}

unsafe extern "C-unwind" fn step_over_chain<H: UnwindHost, const VARIANT: usize>(cursor: *mut c_void) -> c_int {
    let unwinder = &H::unwinders().0[VARIANT];
    // SAFETY: `step_address` has found libunwind's `unw_step`, and the cursor is the tool's.
    let step = || unsafe { arch::invoke::<c_int>(unwinder.step.load(Relaxed), &(cursor as u64), 1) };
    let instruction_pointer = || {
        let mut address = 0usize;
        let words = [cursor as u64, arch::UNWIND_INSTRUCTION_POINTER as u64, &raw mut address as u64];
        // SAFETY: `step_address` has found libunwind's `unw_get_reg`, which writes one word.
        unsafe { arch::invoke::<c_int>(unwinder.get_register.load(Relaxed), words.as_ptr(), words.len()) };
        address
    };
    let mut more = step();
    if let Some(caller) = application_caller()
        && more > 0
        && H::own_addresses().contains(&instruction_pointer())
    {
        while more > 0 && instruction_pointer() != caller {
            more = step();
        }
    }
    more
}

/// The address of our version of a variant's `unw_step`, if `find` finds that libunwind.
pub fn step_address<H: UnwindHost>(variant: usize, find: impl Fn(&str) -> Option<usize>) -> Option<usize> {
    let (unwinder, names) = (&H::unwinders().0[variant], &UNWINDERS[variant]);
    unwinder.step.store(find(names.step)?, Relaxed);
    unwinder.get_register.store(find(names.get_register)?, Relaxed);
    Some([step_over_chain::<H, 0> as *const (), step_over_chain::<H, 1> as *const ()][variant] as usize)
}

#[test]
fn the_chain_reaches_from_our_first_frame_to_the_application() {
    let (ours, caller) = (100..200, 7);
    assert_eq!(chain_frames(&[1, 150, 300, 160, 7, 8], &ours, caller), Some(1..4));
    assert_eq!(chain_frames(&[1, 150, 300], &ours, caller), None);
}
