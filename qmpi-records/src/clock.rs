//! Ticks. They are not calibrated here, which would slow every rank's start: the file holds two readings of ticks and
//! nanoseconds together, and the reader draws the line through them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_STEADY_COUNTER: AtomicBool = AtomicBool::new(false);

pub(crate) fn choose() {
    #[cfg(target_arch = "x86_64")]
    {
        // "Invariant TSC": it runs at one rate in every power state.
        #[allow(unused_unsafe)]
        // SAFETY: every x86-64 processor has this leaf.
        let features = unsafe { std::arch::x86_64::__cpuid(0x8000_0007) };
        HAS_STEADY_COUNTER.store(features.edx & 1 << 8 != 0, Relaxed);
    }
}

#[inline(always)]
pub fn ticks() -> u64 {
    #[cfg(target_arch = "x86_64")]
    if HAS_STEADY_COUNTER.load(Relaxed) {
        // SAFETY: every x86-64 processor has the instruction.
        return unsafe { std::arch::x86_64::_rdtsc() };
    }
    nanoseconds(libc::CLOCK_MONOTONIC)
}

#[cold]
#[inline(never)]
pub(crate) fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid.
    unsafe { libc::clock_gettime(clock, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// The ticks and the monotonic clock at one moment: the closest of a few tries, as any one may be interrupted.
pub(crate) fn reading() -> (u64, u64) {
    let tries = [(); 3].map(|()| (ticks(), nanoseconds(libc::CLOCK_MONOTONIC), ticks()));
    let (before, ns, after) =
        tries.into_iter().min_by_key(|(before, _, after)| after.wrapping_sub(*before)).unwrap_or_default();
    (before.midpoint(after), ns)
}

/// Turns one host's ticks into nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    first_tick: u64,
    wall_ns: u64,
    pub ns_per_tick: f64,
}

impl Scale {
    pub fn of(process: &crate::cells::Process) -> Scale {
        let (ticks, ns) =
            (process.last_tick.saturating_sub(process.first_tick), process.last_ns.saturating_sub(process.first_ns));
        Scale { first_tick: process.first_tick, wall_ns: process.wall_ns, ns_per_tick: ns as f64 / ticks.max(1) as f64 }
    }

    pub fn seconds(&self, ticks: u64) -> f64 {
        ticks as f64 * self.ns_per_tick / 1e9
    }

    /// Nanoseconds since 1970 by the host's wall clock.
    #[inline]
    pub fn wall_time(&self, tick: u64) -> i64 {
        (self.wall_ns as i64)
            .saturating_add((tick.wrapping_sub(self.first_tick) as i64 as f64 * self.ns_per_tick) as i64)
    }
}
