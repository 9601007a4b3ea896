//! `libqmpi.so`. `docs/architecture.md` has the code map and the invariants.
//!
//! Every exported `unsafe` function has the contract that `qmpi.h` gives it.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!("QMPI runs on x86-64 Linux with glibc; another processor needs its own module in src/arch");

/// Writes one line to standard error in one piece, so that the ranks' lines do not mix.
macro_rules! say {
    ($($format:tt)*) => {{
        let line = format!("qmpi: {}\n", format_args!($($format)*));
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }};
}

mod abi;
mod access;
mod adapters;
#[path = "arch/x86_64/mod.rs"]
mod arch;
mod attach;
mod chain;
mod control;
mod fortran;
mod forward;
mod handles;
mod instance;
mod life;
mod loader;
mod mpi;
mod output;
mod symbols;
mod tools;

/// A table that threads share, keyed by handles.
type Table<K, V> = std::sync::LazyLock<dashmap::DashMap<K, V, rustc_hash::FxBuildHasher>>;

const fn table<K: Eq + std::hash::Hash, V>() -> Table<K, V> {
    Table::new(|| dashmap::DashMap::with_hasher_and_shard_amount(rustc_hash::FxBuildHasher, 64))
}

/// Ends the job before it runs without a tool that it asked for.
fn fatal(cause: impl std::fmt::Display) -> ! {
    say!("{cause}");
    // SAFETY: both are always allowed. `exit` would run the program's handlers, which may call MPI.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(1)
    }
}

/// Runs set-up work that the program must not notice.
fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the location is this thread's own.
    let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = before };
    result
}
