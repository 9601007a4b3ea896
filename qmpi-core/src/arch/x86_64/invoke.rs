//! Calling a function whose arguments we hold as words.

use crate::arch::words::{Arguments, MOST_WORDS, Returned};
use std::mem::MaybeUninit;

pub(super) const REGISTER_WORDS: usize = 6;
const STACK_WORDS: usize = MOST_WORDS - REGISTER_WORDS;

/// The numbers of words for which it pays to compile a call of its own, from the cheapest to one that serves every C
/// function of MPI.
pub const WORD_CLASSES: [usize; 3] = [REGISTER_WORDS, 8, 14];

/// The words that a caller has left on the stack. As a parameter after six integers, it lies exactly over them.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct StackWords([u64; STACK_WORDS]);

impl StackWords {
    pub(super) fn after(self, registers: [u64; REGISTER_WORDS]) -> Arguments {
        std::array::from_fn(|index| registers.get(index).copied().unwrap_or_else(|| self.0[index - REGISTER_WORDS]))
    }
}

/// Calls `target` with `count` words, of which there are at most 20. A callee ignores any that it does not take.
///
/// # Safety
/// `words` has `count` elements, and `target` is a function that takes them and returns `R` in registers.
#[inline(always)]
#[rustfmt::skip]
pub unsafe fn invoke<R>(target: usize, words: *const u64, count: usize) -> R {
    type W = MaybeUninit<u64>;
    type InRegisters<R> = unsafe extern "C-unwind" fn(W, W, W, W, W, W) -> R;
    type OnStackToo<R> = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> R;
    // SAFETY: only the first `count` words are read. The caller removes stack arguments in this convention, so the
    // callee does not notice those beyond its own.
    unsafe {
        let w = |i: usize| if i < count { words.cast::<W>().add(i).read() } else { W::uninit() };
        if count <= REGISTER_WORDS {
            std::mem::transmute::<usize, InRegisters<R>>(target)(w(0), w(1), w(2), w(3), w(4), w(5))
        } else {
            std::mem::transmute::<usize, OnStackToo<R>>(target)(
                w(0), w(1), w(2), w(3), w(4), w(5), w(6), w(7), w(8), w(9),
                w(10), w(11), w(12), w(13), w(14), w(15), w(16), w(17), w(18), w(19),
            )
        }
    }
}

/// [`invoke`] for a function that may return a `double`. The two fields of [`Returned`] come back in `rax` and `xmm0`.
///
/// # Safety
/// As for [`invoke`].
#[inline(always)]
pub unsafe fn invoke_for_value(target: usize, words: *const u64, count: usize) -> Returned {
    // SAFETY: the caller vouches for the words and the target, and any bits are a valid result.
    unsafe { invoke(target, words, count) }
}

/// Calls a variadic function with words as its entry packs them: six integer registers, then eight vector registers.
///
/// # Safety
/// `target` is a variadic function that returns an `int`, and the words hold what it reads.
pub unsafe fn invoke_variadic(target: usize, words: &[u64]) -> i32 {
    let w = |i: usize| words[i];
    let v = |i: usize| f64::from_bits(words[REGISTER_WORDS + i]);
    // SAFETY: the function has this signature, and gets every register in which an argument can come.
    unsafe {
        let target = std::mem::transmute::<usize, unsafe extern "C-unwind" fn(u64, ...) -> i32>(target);
        target(w(0), w(1), w(2), w(3), w(4), w(5), v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7))
    }
}
