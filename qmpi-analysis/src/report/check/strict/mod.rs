//! Plays a run again as the strictest MPI would: it buffers no send, and lets no rank leave a collective before all have come.
//!
//! `script` turns events into each rank's steps, and `machine` takes them as far as they go. Where all ranks are stuck, the
//! step that really ended first is let through, since an MPI may do that too. So every state is one that the program could be
//! in, and `blame` asks of it whether ranks wait for each other. A receive from any source is posted as late as possible, to
//! see how many messages it could take.

mod blame;
mod graph;
mod machine;
mod operation;
mod script;

pub use script::Script;
