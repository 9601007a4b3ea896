//! What depends on the processor: the size of a page, and the instruction that counts ticks.

/// A file is mapped in multiples of this many bytes.
pub const PAGE_SIZE: u64 = 4096;

/// The kernel's name for the counter, as a clock source.
pub const COUNTER_SOURCE: &str = "tsc";

/// Whether the processor's counter runs at one rate in every power state, which x86-64 calls an invariant TSC.
pub fn has_steady_counter() -> bool {
    std::arch::x86_64::__cpuid(0x8000_0007).edx & 1 << 8 != 0
}

#[inline(always)]
pub fn read_counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}
