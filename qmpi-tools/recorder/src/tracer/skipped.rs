//! Counts the messages that happen while a trace is off.
//!
//! The analysis pairs the nth operation of a sequence on one rank with the nth on another. If one rank is off and the
//! other is not, it needs these counts to stay in step.

use qmpi_records::clock;
use qmpi_records::events::{Event, Message, RequestId, Sequence, Skipped};
use rustc_hash::FxHashMap;

/// With more sequences than this, their counts are written out though the trace is still off.
const MAX_SEQUENCES: usize = 65_536;

/// A request that was started while the trace was off.
struct Started {
    order: u64,
    /// What it receives, if it receives.
    posted: Option<Message>,
}

#[derive(Default)]
pub struct SkippedOperations {
    counts: FxHashMap<Sequence, Skipped>,
    started: FxHashMap<RequestId, Started>,
    starts: u64,
}

impl SkippedOperations {
    fn count(&mut self, sequence: Sequence) {
        self.counts.entry(sequence).or_insert_with(|| Skipped { sequence, count: 0, tick: clock::ticks() }).count += 1;
    }

    pub fn count_send(&mut self, Message { comm, peer, tag, .. }: Message) {
        self.count(Sequence::Sends { comm, peer, tag });
    }

    pub fn count_receive(&mut self, Message { comm, peer, tag, .. }: Message) {
        self.count(Sequence::Receives { comm, peer, tag });
    }

    /// Notes a request that is not recorded. A receive counts when it completes, since only then is its message known.
    pub fn start(&mut self, request: RequestId, posted: Option<Message>) {
        self.starts += 1;
        self.started.insert(request, Started { order: self.starts, posted });
    }

    /// Forgets a request, and returns whether it was one that is not recorded.
    pub fn finish(&mut self, request: RequestId) -> bool {
        self.started.remove(&request).is_some()
    }

    pub fn is_full(&self) -> bool {
        self.counts.len() >= MAX_SEQUENCES
    }

    /// Takes the counts, as events in the order of their times.
    pub fn take_counts(&mut self) -> Vec<Event> {
        let mut events: Vec<Event> = self.counts.drain().map(|(_, skipped)| Event::Skipped(skipped)).collect();
        events.sort_by_key(Event::tick);
        events
    }

    /// Takes the requests that are still active. The receives among them are posted now, and so keep their place.
    pub fn take_posted(&mut self) -> Vec<Event> {
        let mut started: Vec<(RequestId, Started)> = self.started.drain().collect();
        started.sort_by_key(|(_, started)| started.order);
        started.into_iter().filter_map(|(request, started)| Some(Event::Post(started.posted?, request))).collect()
    }
}

#[test]
fn receives_that_are_still_pending_are_posted_in_their_order() {
    let mut skipped = SkippedOperations::default();
    let message = |tag| Message { tag, ..Message::default() };
    for (request, posted) in [(9, Some(message(1))), (3, Some(message(2))), (4, None), (5, Some(message(3)))] {
        skipped.start(request, posted);
    }
    assert!(skipped.finish(5) && !skipped.finish(6));
    assert_eq!(skipped.take_posted(), [Event::Post(message(1), 9), Event::Post(message(2), 3)]);
}
