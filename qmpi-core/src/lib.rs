//! `libqmpi.so`. `docs/architecture.md` follows one call through it, and gives the invariants and the order of locks.
//!
//! The modules below are its layers. Each uses only those declared before it, and a test holds them to that.

#![warn(missing_docs)]

mod support;

mod names;

mod arch;

mod abi;

mod chain;

mod services;

mod frontends;

mod runtime;

mod capi;
