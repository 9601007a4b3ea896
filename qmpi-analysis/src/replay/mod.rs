//! Plays the events of all ranks in time order. It is the one matcher: it pairs each receive with its send, and tells
//! which collectives of different ranks are the same one.
//!
//! It holds only what is in flight. A host's clock is moved on whenever one of its messages would otherwise arrive
//! before it was sent. A first pass finds how far, so that the second starts with the clocks aligned.

mod channel;
mod collectives;
mod lane;
mod messages;
mod observer;
mod player;
mod trace;

pub use collectives::CollectiveId;
pub use observer::{At, Matched, Observer, Sent};
pub use trace::{Process, Span, Thread, Trace};
