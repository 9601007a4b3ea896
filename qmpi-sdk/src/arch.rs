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
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub fn thread_id() -> u64 {
    let id;
    // SAFETY: every program may read the register, which holds the address of the thread's control block.
    unsafe { std::arch::asm!("mrs {}, tpidr_el0", out(reg) id, options(pure, nomem, nostack, preserves_flags)) };
    id
}

/// How many registers can hold arguments: the integer ones, and eight vector registers.
pub const ARGUMENT_REGISTERS: usize = if cfg!(target_arch = "aarch64") { 8 + 8 } else { 6 + 8 };
