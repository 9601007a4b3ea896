//! What ranks start and wait for.

use crate::replay::Channel;
use crate::sites::SiteId;

/// Operations and steps are numbered in the order in which they really happened.
pub type Number = u64;

/// One collective call of all its members: its communicator or its series, and its place there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gathering {
    pub series: u64,
    pub number: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Receiving {
    /// It may have wildcards.
    pub asked: Channel,
    /// Where its message really came from, if that is known.
    pub found: Option<Channel>,
    /// In bytes.
    pub room: u64,
    /// It is a probe that leaves the message where it is.
    pub only_looks: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Send { channel: Channel, bytes: u64 },
    Receive(Receiving),
    Join { gathering: Gathering, members: u64 },
}

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    pub rank: u32,
    /// The call that starts it.
    pub site: Option<SiteId>,
    pub action: Action,
    pub is_started: bool,
    pub is_complete: bool,
    /// It may complete without its partner, or who that is may be wrong. No deadlock is laid to it.
    pub is_loose: bool,
    /// It was refused or cancelled, and meets nothing.
    pub is_void: bool,
    /// No step will ask for it again.
    pub is_dropped: bool,
}

impl Operation {
    pub fn new(rank: u32, site: Option<SiteId>, action: Action) -> Operation {
        Operation {
            rank,
            site,
            action,
            is_started: false,
            is_complete: false,
            is_loose: false,
            is_void: false,
            is_dropped: false,
        }
    }

    pub fn receiving(&self) -> Option<Receiving> {
        if let Action::Receive(receiving) = self.action { Some(receiving) } else { None }
    }
}

#[derive(Clone, Copy)]
pub enum Step {
    Start(Number),
    /// The rank has seen the operation complete. With a site, that call would not have returned without it.
    Await(Number, Option<SiteId>),
}

/// A call that has not returned.
pub struct Hanging {
    pub site: SiteId,
    pub operations: Vec<Number>,
    /// One of them is enough.
    pub needs_any: bool,
}

/// What a rank does after its last step.
#[derive(Default)]
pub enum Fate {
    #[default]
    Unknown,
    /// It has ended MPI, in this call.
    Finished(Option<SiteId>),
    Hangs(Hanging),
}
