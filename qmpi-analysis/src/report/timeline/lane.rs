//! What one thread has done, in the order of time.

use crate::report::wait_kind::WaitKind;

/// From one time to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Stretch {
    /// The first.
    pub start: i64,
    /// The second.
    pub end: i64,
}

impl Stretch {
    pub(super) fn touches(self, other: Stretch) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

/// One call to MPI.
pub struct Call {
    /// From its entry to its return, or to the end of the thread's events if it never returned.
    pub time: Stretch,
    /// Its index among the timeline's sites.
    pub site: usize,
    /// How many calls it is inside of, as one from a callback is.
    pub depth: usize,
}

/// Names a call of a timeline.
#[derive(Clone, Copy)]
pub struct CallId {
    /// The index of its lane.
    pub lane: usize,
    /// Its index in that lane.
    pub call: usize,
}

/// What a call does.
#[derive(Clone, Copy)]
pub enum OperationKind {
    /// It sends a message, or begins to.
    Send,
    /// It posts a receive, whose peer and tag may be wildcards.
    Post,
    /// It completes a receive.
    Receive,
    /// It finds a message.
    Probe,
    /// It gives data to a collective. The peer is the root.
    Contribute,
    /// It gets data from a collective. The peer is the root.
    Obtain,
    /// It writes to the peer's window, or to a file.
    Write,
    /// It reads from the peer's window, or from a file.
    Read,
    /// It returns an error.
    Fail,
    /// The thread's events end inside it.
    NeverReturn,
}

/// One of the things that a call does.
pub struct Operation {
    /// The index of the call in its lane.
    pub call: usize,
    /// What it is.
    pub kind: OperationKind,
    /// A world rank, or a negative number for any or none.
    pub peer: i32,
    /// A message's tag, or a negative number for any or none.
    pub tag: i32,
    /// Its size.
    pub bytes: u64,
    /// The call that has sent the message which is received. It may lie behind the end of its lane.
    pub sender: Option<CallId>,
}

/// A time in which the thread has waited for another rank.
pub struct Waiting {
    /// When.
    pub time: Stretch,
    /// For what.
    pub kind: WaitKind,
    /// For whom.
    pub for_rank: u32,
}

/// One stay in a region.
pub struct RegionVisit {
    /// When.
    pub time: Stretch,
    /// Its index among the timeline's regions.
    pub region: usize,
    /// How many regions it is inside of.
    pub depth: usize,
}

/// One thread.
#[derive(Default)]
pub struct Lane {
    /// Its process's rank.
    pub rank: u32,
    /// Its number in that process.
    pub thread: u64,
    /// In the order of their starts, as the next three are.
    pub calls: Vec<Call>,
    /// The waiting in those calls, and between those of a loop that only polls.
    pub waits: Vec<Waiting>,
    /// The regions.
    pub regions: Vec<RegionVisit>,
    /// The times of which the trace knows nothing.
    pub gaps: Vec<Stretch>,
    /// In the order in which they happened.
    pub operations: Vec<Operation>,
}

impl Lane {
    /// Drops all that begins at this time or later.
    pub(super) fn truncate(&mut self, time: i64) {
        self.calls.retain(|call| call.time.start < time);
        self.waits.retain(|wait| wait.time.start < time);
        self.gaps.retain(|gap| gap.start < time);
        self.regions.retain(|visit| visit.time.start < time);
        self.operations.retain(|operation| operation.call < self.calls.len());
    }
}
