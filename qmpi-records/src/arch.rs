//! What depends on the processor: the size of a page, and the instruction that counts ticks.

/// The unit in which memory is mapped. On aarch64 the kernel chooses among 4, 16 and 64 KiB.
pub fn page_size() -> u64 {
    // SAFETY: `getauxval` takes any number.
    unsafe { libc::getauxval(libc::AT_PAGESZ) }
}

#[cfg(target_arch = "x86_64")]
pub mod counter {
    /// The kernel's name for the counter, as a clock source.
    pub const SOURCE: &str = "tsc";

    /// Whether the counter runs at one rate in every power state, which x86-64 calls an invariant TSC.
    #[allow(unused_unsafe, reason = "the oldest supported Rust asks for it")]
    pub fn is_steady() -> bool {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::__cpuid(0x8000_0007) }.edx & 1 << 8 != 0
    }

    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

#[cfg(target_arch = "aarch64")]
pub mod counter {
    /// The kernel's name for the counter, as a clock source.
    pub const SOURCE: &str = "arch_sys_counter";

    /// The architecture requires the generic timer to run at one rate.
    pub fn is_steady() -> bool {
        true
    }

    /// Without the barrier, the processor may read the counter early, even before an earlier reading.
    #[inline(always)]
    pub fn read() -> u64 {
        let ticks;
        // SAFETY: Linux lets every program read the virtual counter, and neither instruction touches memory.
        unsafe {
            std::arch::asm!("isb", "mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack, preserves_flags))
        };
        ticks
    }
}
