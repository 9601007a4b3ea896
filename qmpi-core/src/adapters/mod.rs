//! Tools with another calling convention join the chain here.

pub mod draft;
mod narrow;
pub mod pmpi;
mod unwind;

pub use pmpi::from_tool;
