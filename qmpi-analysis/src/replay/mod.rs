//! Plays the events of all ranks in time order. It is the one matcher: it pairs each receive with its send, and tells
//! which collectives of different ranks are the same one.
//!
//! It holds only what is in flight. With several hosts, a first pass finds each clock's offset and drift. What no straight
//! line explains is made up for in the second: a host's clock is moved on when a message would arrive before it was sent.
//! If ranks have been absent, one more pass finds out how their messages pair.

mod absences;
mod alignment;
mod batch;
mod causes;
mod channel;
mod collectives;
mod lane;
mod messages;
mod observer;
mod pairing;
mod player;
mod row;
mod trace;
mod windows;

pub use collectives::CollectiveId;
pub use messages::Channel;
pub use observer::{At, Matched, Observer, Sent};
pub use trace::{Process, Span, Thread, Trace};
