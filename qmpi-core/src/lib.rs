//! `libqmpi.so`. `docs/architecture.md` follows one call through it, and gives the invariants and the order of locks.
//!
//! The modules below are its layers. Each uses only those declared before it, and a test holds them to that.

#![warn(missing_docs)]

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!("QMPI runs on x86-64 Linux with glibc; another processor needs its own module in src/arch");

mod support;

mod names;

#[path = "arch/x86_64/mod.rs"]
mod arch;

mod abi;

mod chain;

mod services;

mod frontends;

mod runtime;

mod capi;
