//! The tool of `bench/tools.c` in safe Rust: it forwards, and then counts.

use qmpi_sdk::{Call, Result, Setup, Tool};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static CALLS: AtomicU64 = AtomicU64::new(0);

struct Bench;

impl Tool for Bench {
    type Carry = ();

    fn new(_: &Setup) -> Result<Bench> {
        Ok(Bench)
    }

    fn before(&self, _: &Call) {}

    fn after(&self, _: &Call, (): (), _: i32) {
        CALLS.store(CALLS.load(Relaxed) + 1, Relaxed);
    }

    fn finish(&self) {
        std::hint::black_box(CALLS.load(Relaxed));
    }
}

qmpi_sdk::define_tool!(Bench, name = "bench", help = "counts calls");
