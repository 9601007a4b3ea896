//! A hint to the compiler for the crates of the fast path.

/// Marks the branch that calls this as rarely taken. It is `std::hint::cold_path`, which our oldest Rust lacks.
#[cold]
#[inline(always)]
pub const fn cold_path() {}
