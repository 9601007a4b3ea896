//! Ticks. They are not calibrated here, which would slow every rank's start: the file holds two readings of ticks and
//! nanoseconds together, and the reader draws the line through them.

use crate::arch::counter;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_STEADY_COUNTER: AtomicBool = AtomicBool::new(false);

/// Whether the kernel has found the counter to be the same on all cores, by its clock source and those that it offers.
/// It takes a counter off that list when it is not. A hypervisor's clock may be preferred to a good one.
fn is_trusted(current: &str, available: &str) -> bool {
    let is_hypervisors = ["kvm-clock", "hyperv", "xen"].iter().any(|name| current.starts_with(name));
    let mut sources = if is_hypervisors { available } else { current }.split_whitespace();
    sources.any(|source| source == counter::SOURCE)
}

pub(crate) fn choose() {
    static CHOICE: Once = Once::new();
    CHOICE.call_once(|| {
        let folder = "/sys/devices/system/clocksource/clocksource0";
        let read = |which| std::fs::read_to_string(format!("{folder}/{which}_clocksource")).unwrap_or_default();
        HAS_STEADY_COUNTER.store(counter::is_steady() && is_trusted(&read("current"), &read("available")), Relaxed);
    });
}

/// The time now, from the processor's counter if the kernel trusts that, and else from the monotonic clock.
#[inline(always)]
pub fn ticks() -> u64 {
    if HAS_STEADY_COUNTER.load(Relaxed) { counter::read() } else { nanoseconds(libc::CLOCK_MONOTONIC) }
}

#[cold]
#[inline(never)]
pub(crate) fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only our own `timespec`.
    unsafe { libc::clock_gettime(clock, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// The processor time that all threads of this process have taken.
pub fn processor_nanoseconds() -> u64 {
    nanoseconds(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The processor time that this thread has taken.
pub fn thread_nanoseconds() -> u64 {
    nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The ticks and the monotonic clock at one moment.
pub(crate) struct Reading {
    pub tick: u64,
    pub ns: u64,
    /// The ticks that it took to read both.
    uncertainty: u64,
}

/// The closest of a few tries, as any one may be interrupted.
pub(crate) fn reading() -> Reading {
    let read = |_| {
        let (before, ns, after) = (ticks(), nanoseconds(libc::CLOCK_MONOTONIC), ticks());
        Reading { tick: before.midpoint(after), ns, uncertainty: after.wrapping_sub(before) }
    };
    (0..3).map(read).min_by_key(|reading| reading.uncertainty).expect("there are three")
}

/// Turns one host's ticks into nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    first_tick: u64,
    wall_ns: u64,
    ns_per_tick: f64,
}

impl Scale {
    /// The line through the two readings in a file.
    pub fn of(process: &crate::cells::Process) -> Scale {
        let (ticks, ns) =
            (process.last_tick.saturating_sub(process.first_tick), process.last_ns.saturating_sub(process.first_ns));
        Scale { first_tick: process.first_tick, wall_ns: process.wall_ns, ns_per_tick: ns as f64 / ticks.max(1) as f64 }
    }

    /// The length of this many ticks.
    pub fn seconds(&self, ticks: u64) -> f64 {
        ticks as f64 * self.ns_per_tick / 1e9
    }

    /// The tick at a time of the host's wall clock, which lies after the first reading.
    pub fn tick_at(&self, wall_time: u64) -> u64 {
        self.first_tick.saturating_add((wall_time.saturating_sub(self.wall_ns) as f64 / self.ns_per_tick) as u64)
    }

    /// Nanoseconds since 1970 by the host's wall clock.
    #[inline]
    pub fn wall_time(&self, tick: u64) -> i64 {
        (self.wall_ns as i64)
            .saturating_add((tick.wrapping_sub(self.first_tick) as i64 as f64 * self.ns_per_tick) as i64)
    }
}

#[test]
fn the_counter_is_trusted_only_where_the_kernel_trusts_it() {
    let counter = counter::SOURCE;
    assert!(is_trusted(&format!("{counter}\n"), "") && is_trusted("kvm-clock\n", &format!("kvm-clock {counter} \n")));
    assert!(
        !is_trusted("hpet\n", &format!("{counter} hpet"))
            && !is_trusted("kvm-clock", "kvm-clock")
            && !is_trusted("", "")
    );
}
