//! Tools with another calling convention join the chain here.

pub mod draft;
pub mod pmpi;
mod unwind;

pub use pmpi::from_tool;
