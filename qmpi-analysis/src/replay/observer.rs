//! What a replay tells those who watch it.

use super::collectives::CollectiveId;
use crate::sites::SiteId;
use qmpi_records::events::{Access, Collective, Event, Meeting, Message, Opened, RequestId};

/// Where and when an event happens. Times are nanoseconds since 1970, on the aligned clock.
#[derive(Clone, Copy, Default)]
pub struct At {
    /// The thread's index in the trace.
    pub thread: usize,
    /// The process's index in the trace.
    pub process: usize,
    pub rank: u32,
    pub time: i64,
    /// The call that the thread is in.
    pub site: Option<SiteId>,
    /// When that call was entered.
    pub entered: i64,
}

/// A message in flight.
pub struct Sent<T> {
    /// It is unique in the run.
    pub id: u64,
    pub at: At,
    pub message: Message,
    /// What the observer keeps with it.
    pub attachment: T,
}

/// What is known about a message that has been received.
pub struct Matched<T> {
    /// `None` if the send is not among the events.
    pub sent: Option<Sent<T>>,
    /// Where the receive was posted.
    pub posted: At,
    /// The text that describes the receive's datatype.
    pub signature: u64,
    /// No wildcard or second thread could have taken the messages in another order.
    pub is_certain: bool,
}

#[expect(unused_variables, reason = "an observer implements the events that concern it")]
pub trait Observer {
    /// What it keeps with a message in flight.
    type Attachment: Default;

    /// Each event as it was recorded, before it is matched.
    fn event(&mut self, at: At, event: &Event) {}
    fn enter(&mut self, at: At) {}
    /// Every call and region that is entered is left, at the latest when its thread's events end.
    fn leave(&mut self, at: At) {}
    fn region_begins(&mut self, at: At, name: &str) {}
    fn region_ends(&mut self, at: At, name: &str) {}
    fn send(&mut self, at: At, message: &Message, id: u64, request: RequestId) -> Self::Attachment {
        Self::Attachment::default()
    }
    fn post(&mut self, at: At, message: &Message, request: RequestId) {}
    /// The receive that has just been posted names its source and its tag, and will get this message.
    fn answer(&mut self, at: At, sent: &Sent<Self::Attachment>) {}
    fn receive(&mut self, at: At, message: &Message, request: RequestId, matched: Matched<Self::Attachment>) {}
    fn probe(&mut self, at: At, sent: &Sent<Self::Attachment>) {}
    /// The id is the same on every member. There is none if the call cannot be paired with those of other ranks.
    fn collective(&mut self, at: At, collective: &Collective, id: Option<CollectiveId>, request: RequestId) {}
    fn meet(&mut self, at: At, meeting: &Meeting, request: RequestId) {}
    /// A window or a file has been made, perhaps while the trace was off.
    fn open(&mut self, at: At, opened: &Opened) {}
    fn access(&mut self, at: At, access: &Access, request: RequestId) {}
    /// The accesses to a window are complete: those to the target with this rank in the window, or else all.
    fn synchronised(&mut self, at: At, window: u64, target: Option<u32>) {}
    /// The call is about to return an error.
    fn fail(&mut self, at: At) {}
    fn done(&mut self, at: At, request: RequestId) {}
    /// The program has switched the trace off or on for the thread's process.
    fn switch(&mut self, at: At, is_on: bool) {}
    /// The thread's next event is its first since its process came back from an absence, at this time.
    fn come_back(&mut self, at: At, time: i64) {}
    /// The thread has no more events. The calls and regions that it is still in are left next.
    fn events_end(&mut self, at: At) {}
    /// At the end, for each message that nothing has received or could have.
    fn unreceived(&mut self, sent: Sent<Self::Attachment>) {}
}

/// It watches nothing.
impl Observer for () {
    type Attachment = ();
}
