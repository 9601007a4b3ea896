//! Pairs messages between ranks that have been absent.
//!
//! A *window* of a channel is a time in which both its ends record. Nothing has counted the messages before it, so it is not
//! known how many were in flight as it began: the nth recorded receive takes the recorded send n + d, for an unknown offset d.
//! A first pass finds d from calls that were visibly held up. Where it finds none, the window's messages stay unpaired.

use super::messages::Channel;
use qmpi_records::events::{BLOCKING, RequestId};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::hash::BuildHasher;

/// In nanoseconds. Calls must have been held up for this long in all before an offset is believed.
const LEAST_EVIDENCE: i64 = 20_000;
/// In nanoseconds. A call that returns within this time of a send, or sooner than it had waited, was waiting for that send.
const PROMPT: i64 = 5_000;
/// In bytes. No MPI buffers a message of this size, so a send that is held up waits for its own receive.
const UNBUFFERED: u64 = 256 << 10;
const SENDS_REMEMBERED: usize = 16;

/// A send, as the first pass remembers it.
struct Sending {
    /// How many the window has had with it.
    count: i64,
    request: RequestId,
    start: i64,
    end: Option<i64>,
    bytes: u64,
    /// It blocks until its receive is posted.
    is_synchronous: bool,
}

/// What is known of one window.
#[derive(Default)]
pub struct Tally {
    sends: i64,
    receives: i64,
    open_sends: u64,
    /// Since when no send has been in progress.
    idle_since: i64,
    /// The latest such time that a send has ended, if no message has been received since.
    silence: Option<(i64, i64)>,
    /// The least that sends have been ahead of receives. The offset cannot be greater, or a message would arrive unsent.
    least_lead: Option<i64>,
    /// For how long receives at that lead have waited while the sender was silent. That shows an empty channel.
    waited_at_least_lead: i64,
    recent: VecDeque<Sending>,
    /// By offset, for how long synchronous sends have waited for the receive that the offset gives them.
    held_up: FxHashMap<i64, i64>,
}

/// A receive that has completed.
pub struct Receiving {
    pub posted: i64,
    /// When the call that has completed it was entered, and when it returned.
    pub entered: i64,
    pub left: i64,
    pub bytes: u64,
}

impl Tally {
    pub fn send(&mut self, start: i64, bytes: u64, request: RequestId, is_synchronous: bool) {
        if self.open_sends == 0 && self.silence.is_none_or(|(from, until)| start - self.idle_since > until - from) {
            self.silence = Some((self.idle_since, start));
        }
        self.sends += 1;
        self.open_sends += 1;
        let is_synchronous = request == BLOCKING && (is_synchronous || bytes >= UNBUFFERED);
        self.recent.push_back(Sending { count: self.sends, request, start, end: None, bytes, is_synchronous });
        if self.recent.len() > SENDS_REMEMBERED {
            self.recent.pop_front();
        }
    }

    pub fn end_send(&mut self, time: i64, request: RequestId) {
        self.open_sends = self.open_sends.saturating_sub(1);
        self.idle_since = time;
        if let Some(sending) =
            self.recent.iter_mut().find(|sending| sending.request == request && sending.end.is_none())
        {
            sending.end = Some(time);
        }
    }

    /// Messages that were only counted.
    pub fn skip(&mut self, sends: u64, receives: u64) {
        self.sends = self.sends.saturating_add_unsigned(sends);
        self.receives = self.receives.saturating_add_unsigned(receives);
        self.silence = None;
    }

    pub fn receive(&mut self, Receiving { posted, entered, left, bytes }: Receiving) {
        self.receives += 1;
        let lead = self.sends - self.receives;
        if self.least_lead.is_none_or(|least| lead < least) {
            (self.least_lead, self.waited_at_least_lead) = (Some(lead), 0);
        }
        let has_its_size = self.recent.back().is_some_and(|last| last.count == self.sends && last.bytes == bytes);
        if let Some((from, until)) = self.silence.filter(|_| self.least_lead == Some(lead) && has_its_size) {
            let waited = until - from.max(entered);
            if waited > 0 && left - until <= waited.max(PROMPT) {
                self.waited_at_least_lead += waited;
            }
        }
        if self.least_lead == Some(lead) {
            self.silence = None;
        }
        let was_waiting = |sending: &&Sending| sending.start < posted && sending.end.is_none_or(|end| end >= posted);
        if let Some(sending) =
            self.recent.iter().find(was_waiting).filter(|sending| sending.is_synchronous && sending.bytes == bytes)
        {
            *self.held_up.entry(sending.count - self.receives).or_default() += posted - sending.start;
        }
    }

    /// There is none without evidence, or with evidence for several.
    pub fn offset(&self) -> Option<i64> {
        let least = self.least_lead?;
        let by_sends = self.held_up.iter().filter(|(_, waited)| **waited >= LEAST_EVIDENCE).map(|(&offset, _)| offset);
        let mut offsets = by_sends.chain((self.waited_at_least_lead >= LEAST_EVIDENCE).then_some(least));
        offsets.next().filter(|&first| first <= least && offsets.all(|other| other == first))
    }
}

/// A channel in one window is matched as if it had a communicator of its own. The window 0 has no absence before it.
pub fn in_window(channel: Channel, window: usize) -> Channel {
    if window == 0 {
        channel
    } else {
        Channel { comm: rustc_hash::FxBuildHasher.hash_one((channel.comm, window)), ..channel }
    }
}

/// The window of all that is not paired. Nothing is sent in it.
pub const NO_WINDOW: usize = usize::MAX;

#[cfg(test)]
mod tests {
    use super::*;

    const MS: i64 = 1_000_000;

    fn eager_send(tally: &mut Tally, time: i64) {
        tally.send(time, 8, BLOCKING, false);
        tally.end_send(time + 100, BLOCKING);
    }

    fn receiving(entered: i64, left: i64) -> Receiving {
        Receiving { posted: entered, entered, left, bytes: 8 }
    }

    #[test]
    fn a_receive_that_waits_shows_how_many_messages_were_in_flight() {
        let mut tally = Tally::default();
        for time in [MS, 2 * MS, 3 * MS] {
            tally.receive(receiving(time, time + 100));
        }
        eager_send(&mut tally, 9 * MS);
        tally.receive(receiving(4 * MS, 9 * MS + 500));
        assert_eq!(tally.offset(), Some(-3));
    }

    #[test]
    fn a_receiver_that_always_lags_gives_no_offset() {
        let mut tally = Tally::default();
        for step in 1..100 {
            eager_send(&mut tally, step * MS);
            tally.receive(receiving(step * MS + 5000, step * MS + 5100));
        }
        assert_eq!(tally.offset(), None);
    }

    #[test]
    fn a_synchronous_send_that_waits_is_not_taken_for_the_next_one() {
        let mut tally = Tally::default();
        tally.send(0, 8, BLOCKING, true);
        for step in 1..100 {
            tally.end_send(step * MS + 50_000, BLOCKING);
            tally.send(step * MS + 50_100, 8, BLOCKING, true);
            tally.receive(receiving(step * MS, step * MS + 51_000));
        }
        assert_eq!((tally.least_lead, tally.offset()), (Some(1), Some(0)));
    }
}
