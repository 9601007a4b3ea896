//! What depends on the processor.

/// A number that is never 0, and that no two live threads share.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn thread_id() -> u64 {
    let id;
    // SAFETY: the thread's control block begins with its own address, by the x86-64 ABI for thread-local storage.
    unsafe { std::arch::asm!("mov {}, fs:0", out(reg) id, options(pure, nomem, nostack, preserves_flags)) };
    id
}

/// A number that is never 0, and that no two live threads share.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn thread_id() -> u64 {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() }
}
