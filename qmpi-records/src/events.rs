//! What a thread records one by one. `codec` turns these into bytes.

/// A point-to-point message, as one end sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// The other end's world rank, or a negative `QMPI_RANK_*`.
    pub peer: i32,
    /// Its tag, which is negative for a receive of any tag.
    pub tag: i32,
    /// The communicator's id, or 0 if that is unknown. Each pair of partitioned requests has an id of its own.
    pub comm: u64,
    /// Its size. For a receive that is only posted, the size of the buffer.
    pub bytes: u64,
    /// The text that describes the datatype, or 0.
    pub signature: u64,
}

/// A collective, as one member sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Collective {
    /// The communicator's id, or 0 if that is unknown.
    pub comm: u64,
    /// How many members it has, in both groups of an intercommunicator.
    pub members: u64,
    /// Whether it is an intercommunicator.
    pub is_inter: bool,
    /// The root's world rank, or a negative `QMPI_RANK_*`.
    pub root: i32,
    /// The bytes that this member sends.
    pub sent: u64,
    /// The bytes that this member receives.
    pub received: u64,
    /// The text that names the operation, or 0.
    pub op: u64,
    /// The text that describes the datatype, or 0.
    pub signature: u64,
    /// Its place among the collectives on its communicator, recorded or not, from 1. Older files have 0.
    pub number: u64,
}

/// A row of operations that MPI keeps in order, so that the nth on one rank meets the nth on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are those of a `Message`")]
pub enum Sequence {
    /// The collectives on a communicator.
    Collectives { comm: u64 },
    /// The messages to one peer, with one tag, on one communicator.
    Sends { comm: u64, peer: i32, tag: i32 },
    /// The messages from one peer, with one tag, on one communicator.
    Receives { comm: u64, peer: i32, tag: i32 },
}

/// Operations that happened while recording was off. Without their number, every later one would be paired wrongly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// What they belong to.
    pub sequence: Sequence,
    /// How many there were.
    pub count: u64,
    /// When the first of them happened.
    pub tick: u64,
}

/// A read or a write of a window or a file. The call's function says which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// The handle of the window or the file, as an [`Opened`] has given it.
    pub handle: u64,
    /// The world rank of the window's owner, which is negative for a file.
    pub target: i32,
    /// The bytes that the call asks to write.
    pub written: u64,
    /// The bytes that the call asks to read.
    pub read: u64,
}

/// A window or a file that has been made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Opened {
    /// Its handle, which names it in this process until another is made with the same.
    pub handle: u64,
    /// The id of the communicator that it was made on.
    pub comm: u64,
    /// The text of a file's name, or 0 for a window.
    pub path: u64,
}

/// What a call does in a [`Meeting`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// It is one of the members, each of which may wait for the others.
    Joins,
    /// It lets another rank go on, as `MPI_Win_post` does.
    Signals,
    /// It may wait for such a call.
    Awaits,
    /// It asks for a shared lock.
    LocksShared,
    /// It asks for an exclusive lock.
    LocksExclusive,
    /// It needs the lock that has been asked for, which MPI may take only now.
    Flushes,
    /// The same, and then it gives the lock up.
    Unlocks,
}

impl Part {
    /// In the order of their numbers in a file.
    pub const ALL: [Part; 7] = [
        Part::Joins,
        Part::Signals,
        Part::Awaits,
        Part::LocksShared,
        Part::LocksExclusive,
        Part::Flushes,
        Part::Unlocks,
    ];
}

/// A point at which ranks depend on each other without a message or a [`Collective`]: a collective call on a file or a
/// window, one that makes a communicator, or one-sided synchronisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meeting {
    /// It names a row of meetings, or a lock, alike on all ranks.
    pub series: u64,
    /// How many have come before it in that row, recorded or not.
    pub number: u64,
    /// How many ranks join it, or 0 if the call has another part.
    pub members: u64,
    /// What this call does.
    pub part: Part,
}

/// What one member of a collective sends to one other, or expects from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The other's world rank.
    pub peer: u32,
    /// Which of the two it is.
    pub is_sent: bool,
    /// Its size.
    pub bytes: u64,
    /// The text that describes its datatype, or 0.
    pub signature: u64,
}

/// One process's memory in a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowPart {
    /// It names the window alike on all ranks.
    pub window: u64,
    /// The process's rank in the window.
    pub rank: u32,
}

/// What a one-sided call does to the target's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// `MPI_Get`.
    Reads,
    /// `MPI_Put`.
    Writes,
    /// An accumulation, which may meet others.
    Updates,
    /// One that also returns what was there.
    FetchesAndUpdates,
    /// One that only returns what is there.
    Fetches,
    /// The bytes are only held against the window's size.
    Unknown,
}

impl Effect {
    /// In the order of their numbers in a file.
    pub const ALL: [Effect; 6] =
        [Effect::Reads, Effect::Writes, Effect::Updates, Effect::FetchesAndUpdates, Effect::Fetches, Effect::Unknown];
}

/// The epoch in which a one-sided call is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Epoch {
    /// That after so many fences.
    Fence(u64),
    /// The origin's nth `MPI_Win_start` with this target.
    Started(u64),
    /// Under a shared lock.
    Shared,
    /// The origin holds an exclusive lock, here or elsewhere.
    Exclusive,
}

/// Bytes of a window that a one-sided call is about to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    /// Whose they are.
    pub target: WindowPart,
    /// The argument `target_disp`, in the target's units.
    pub displacement: i64,
    /// From there to the first byte.
    pub offset: i64,
    /// How many bytes there are.
    pub length: u64,
    /// What happens to them.
    pub effect: Effect,
    /// When.
    pub epoch: Epoch,
    /// It changes whenever the origin completes its accesses to the target.
    pub completions: u64,
}

/// What only `check` reads. Each is written before its call is passed on, so that it outlives a hang or an abort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The call waits for this request.
    Awaits(RequestId),
    /// This persistent send needs no receive to complete.
    NeedsNoReceive(RequestId),
    /// It belongs to the thread's latest collective.
    Block(Block),
    /// The call makes a window.
    Window {
        /// This process's memory in it.
        part: WindowPart,
        /// Its size, which is `u64::MAX` for a dynamic window.
        bytes: u64,
        /// The unit of displacements in it.
        unit: u64,
    },
    /// A call may have several.
    Touch(Touch),
    /// The exposure epoch that has just ended was this origin's nth with the process.
    Exposed {
        /// This process's memory.
        part: WindowPart,
        /// The origin's rank in the window.
        origin: u32,
        /// It counts from 1.
        number: u64,
    },
    /// The call may let the process learn how far others have come, though it has no message.
    Hears,
}

bitflags::bitflags! {
    /// The tools that an event is for. `trace` and `check` read one log where they are neighbours in the chain.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Readers: u8 {
        /// The instance of `trace`.
        const TRACE = 1;
        /// The instance of `check`.
        const CHECK = 2;
    }
}

/// The id of a request, which is unique in its process; or [`BLOCKING`].
pub type RequestId = u64;

/// What stands for the request of an operation that has none.
pub const BLOCKING: RequestId = 0;

/// One thing that a thread did. An event without a time belongs to the call that was entered last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A call begins.
    Enter {
        /// The call's site.
        site: u64,
        /// When.
        tick: u64,
    },
    /// The innermost call returns.
    Leave {
        /// When.
        tick: u64,
    },
    /// A region begins.
    RegionBegin {
        /// The region.
        region: u64,
        /// When.
        tick: u64,
    },
    /// The innermost region ends.
    RegionEnd {
        /// When.
        tick: u64,
    },
    /// A message is sent, or its sending begins.
    Send(Message, RequestId),
    /// For `check`: a blocking send is about to be passed on.
    Sending(Message),
    /// For `check`: so is a blocking receive or probe. Its peer and its tag may be wildcards.
    Receiving(Message),
    /// For `check`: more about the call.
    Detail(Detail),
    /// A receive is posted. Its peer and its tag may be wildcards.
    Post(Message, RequestId),
    /// A message has been received.
    Receive(Message, RequestId),
    /// A probe has found a message. A matching probe has taken it, and gives the id under which it will be received.
    Probe(Message, RequestId),
    /// A collective begins.
    Collective(Collective, RequestId),
    /// A request has completed, other than by receiving.
    Done(RequestId),
    /// The program has asked for a request to be cancelled.
    Cancel(RequestId),
    /// The call returns an error.
    Failed,
    /// The program has switched the trace off or on, for the whole process.
    Switched {
        /// Which of the two.
        is_on: bool,
        /// When.
        tick: u64,
    },
    /// Operations were not recorded.
    Skipped(Skipped),
    /// The process is a member of an intracommunicator other than the world.
    Member {
        /// The communicator's id.
        comm: u64,
        /// The process's rank in it.
        rank: u64,
        /// How many members it has, or 0 in version 1.
        size: u64,
    },
    /// A window or a file has been made.
    Open(Opened),
    /// A read or a write of a window or a file begins.
    Access(Access, RequestId),
    /// The call takes part in a meeting.
    Meeting(Meeting, RequestId),
    /// The call has completed this process's accesses to a window.
    Synchronised {
        /// The window's handle.
        handle: u64,
        /// The rank in the window of the one target that this holds for, or a negative number if it holds for all.
        target: i32,
    },
}

impl Event {
    /// Its time, if it has one of its own.
    #[inline]
    pub fn tick(&self) -> Option<u64> {
        match *self {
            Event::Enter { tick, .. }
            | Event::Leave { tick }
            | Event::RegionBegin { tick, .. }
            | Event::RegionEnd { tick }
            | Event::Switched { tick, .. }
            | Event::Skipped(Skipped { tick, .. }) => Some(tick),
            _ => None,
        }
    }
}
