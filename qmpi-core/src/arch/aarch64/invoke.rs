//! Calling a function whose arguments we hold as words.

use crate::arch::words::{Arguments, MOST_WORDS, Returned};
use std::arch::naked_asm;
use std::mem::MaybeUninit;

pub(super) const REGISTER_WORDS: usize = 8;

/// The numbers of words for which it pays to compile a call of its own, from the cheapest to one that serves every C
/// function of MPI.
pub const WORD_CLASSES: [usize; 3] = [REGISTER_WORDS, 10, 14];

/// Calls `target` with `count` words, of which there are at most 20. A callee ignores any that it does not take.
///
/// # Safety
/// `words` has `count` elements, and `target` is a function that takes them and returns `R` in an integer register.
#[inline(always)]
#[rustfmt::skip]
pub unsafe fn invoke<R>(target: usize, words: *const u64, count: usize) -> R {
    type W = MaybeUninit<u64>;
    type InRegisters<R> = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W) -> R;
    type OnStackToo<R> = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> R;
    // SAFETY: only the first `count` words are read. The caller removes stack arguments in this convention, so the
    // callee does not notice those beyond its own.
    unsafe {
        let w = |i: usize| if i < count { words.cast::<W>().add(i).read() } else { W::uninit() };
        if count <= REGISTER_WORDS {
            std::mem::transmute::<usize, InRegisters<R>>(target)(w(0), w(1), w(2), w(3), w(4), w(5), w(6), w(7))
        } else {
            std::mem::transmute::<usize, OnStackToo<R>>(target)(
                w(0), w(1), w(2), w(3), w(4), w(5), w(6), w(7), w(8), w(9),
                w(10), w(11), w(12), w(13), w(14), w(15), w(16), w(17), w(18), w(19),
            )
        }
    }
}

/// No type is returned in `x0` and `d0` together, so this moves the second to `x1`, where [`Returned`] has it.
#[unsafe(naked)]
unsafe extern "C-unwind" fn call_with_all_words(target: usize, words: *const Arguments) -> Returned {
    naked_asm!(
        ".cfi_startproc",
        "bti c",
        open_frame!("{on_stack}+16", "{on_stack}"),
        "mov x16, x0",
        "mov x9, x1",
        ".set .Loffset, 0",
        ".rept {on_stack}/16",
        "ldp x10, x11, [x9, #64+.Loffset]",
        "stp x10, x11, [sp, #.Loffset]",
        ".set .Loffset, .Loffset+16",
        ".endr",
        eight!("ldp", "x", "8", "x9", "0"),
        "blr x16",
        "fmov x1, d0",
        close_frame!("{on_stack}+16", "{on_stack}"),
        "ret",
        ".cfi_endproc",
        on_stack = const 8 * (MOST_WORDS - REGISTER_WORDS),
    )
}

/// [`invoke`] for a function that may return a `double`.
///
/// # Safety
/// `words` has `count` elements, at most 20, and `target` is a function that takes them.
#[inline(always)]
pub unsafe fn invoke_for_value(target: usize, words: *const u64, count: usize) -> Returned {
    let mut all = MaybeUninit::<Arguments>::uninit();
    // SAFETY: there is room for the words, and the callee reads none past its own.
    unsafe {
        all.as_mut_ptr().cast::<u64>().copy_from_nonoverlapping(words, count);
        call_with_all_words(target, all.as_ptr())
    }
}

/// Calls a variadic function with words as its entry packs them: eight integer registers, then eight vector registers.
///
/// # Safety
/// `target` is a variadic function that returns an `int`, and the words hold what it reads.
#[rustfmt::skip]
pub unsafe fn invoke_variadic(target: usize, words: &[u64]) -> i32 {
    let w = |i: usize| words[i];
    let v = |i: usize| f64::from_bits(words[REGISTER_WORDS + i]);
    // SAFETY: the function has this signature, and gets every register in which an argument can come.
    unsafe {
        let target = std::mem::transmute::<usize, unsafe extern "C-unwind" fn(u64, ...) -> i32>(target);
        target(w(0), w(1), w(2), w(3), w(4), w(5), w(6), w(7), v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7))
    }
}
