//! One channel's messages and receives. Messages do not overtake each other, and receives take them in the order in
//! which they were posted. Either may have happened while a trace was off, and then only their number is known.

use super::row::Row;

/// One pending receive, or several skipped ones whose messages have not been sent yet.
struct Claim {
    order: u64,
    is_skipped: bool,
}

/// The message that a receive gets.
#[derive(Debug, PartialEq)]
pub enum Found<M> {
    Recorded(M),
    Skipped,
    /// It has not been sent yet, as far as the events have been played.
    NotSent,
}

pub struct Queue<M> {
    /// Each is one recorded message, or `None` for a number of skipped ones.
    sendings: Row<Option<M>>,
    claims: Row<Claim>,
    has_skipped_receives: bool,
    /// A wildcard or a second thread could have changed the order.
    pub is_raced: bool,
}

impl<M> Default for Queue<M> {
    fn default() -> Self {
        Queue { sendings: Row::default(), claims: Row::default(), has_skipped_receives: false, is_raced: false }
    }
}

impl<M> Queue<M> {
    pub fn is_idle(&self) -> bool {
        self.sendings.is_empty() && self.claims.is_empty()
    }

    /// Makes an idle queue as new.
    #[inline]
    pub fn reset(&mut self) {
        self.sendings.clear();
        self.claims.clear();
        (self.has_skipped_receives, self.is_raced) = (false, false);
    }

    pub fn last_sent(&self) -> Option<&M> {
        self.sendings.last()?.as_ref()
    }

    pub fn send(&mut self, message: M) {
        self.sendings.push(Some(message), 1);
        self.settle();
    }

    pub fn skip_sends(&mut self, count: u64) {
        self.sendings.push(None, count);
        self.settle();
    }

    /// `order` grows from each receive to the next.
    pub fn post(&mut self, order: u64) {
        self.claims.push(Claim { order, is_skipped: false }, 1);
    }

    pub fn skip_receives(&mut self, order: u64, count: u64) {
        self.has_skipped_receives = true;
        self.claims.push(Claim { order, is_skipped: true }, count);
        self.settle();
    }

    /// Lets skipped receives take their messages, once no pending receive stands before them.
    fn settle(&mut self) {
        while self.has_skipped_receives
            && let Some((claim, sending)) = self.claims.find(0).zip(self.sendings.find(0))
            && let Some((Claim { is_skipped: true, .. }, claimed)) = self.claims.get(claim)
            && let Some((_, sent)) = self.sendings.get(sending)
        {
            self.claims.shrink(claim, claimed.min(sent));
            *self.sendings.shrink(sending, claimed.min(sent)) = None;
        }
    }

    /// The index of the sending that holds the message for the receive of this order.
    fn index_for(&self, order: u64) -> Option<usize> {
        self.sendings.find(self.claims.places_before(self.claims.partition_point(|claim| claim.order < order)))
    }

    pub fn peek(&self, order: u64) -> Found<&M> {
        match self.index_for(order).and_then(|index| self.sendings.get(index)) {
            Some((Some(message), _)) => Found::Recorded(message),
            Some((None, _)) => Found::Skipped,
            None => Found::NotSent,
        }
    }

    /// Ends the receive of this order, and returns its message if that was recorded.
    pub fn receive(&mut self, order: u64) -> Option<M> {
        let message = self.index_for(order).and_then(|index| self.sendings.shrink(index, 1).take());
        self.withdraw(order);
        message
    }

    /// Ends a pending receive without a message.
    pub fn withdraw(&mut self, order: u64) {
        let index = self.claims.partition_point(|claim| claim.order < order);
        if self.claims.get(index).is_some_and(|(claim, _)| claim.order == order) {
            self.claims.shrink(index, 1);
            self.settle();
        }
    }

    /// The recorded messages that no pending receive would take.
    pub fn into_unclaimed(self) -> impl Iterator<Item = M> {
        let unclaimed = self.index_for(u64::MAX).unwrap_or(usize::MAX);
        self.sendings.into_items_from(unclaimed).flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The order of a receive that is posted and completed in one call.
    const BLOCKING: u64 = u64::MAX;

    #[test]
    fn receives_take_messages_in_the_order_posted_however_they_complete() {
        let mut queue = Queue::default();
        queue.post(1);
        queue.post(2);
        for message in ['a', 'b', 'c'] {
            queue.send(message);
        }
        assert_eq!([queue.receive(BLOCKING), queue.receive(2), queue.receive(1)], [Some('c'), Some('b'), Some('a')]);
        assert!(queue.is_idle());
    }

    #[test]
    fn skipped_sends_are_received_before_the_next_recorded_one() {
        let mut queue = Queue::default();
        queue.skip_sends(2);
        queue.send('c');
        assert_eq!(queue.peek(BLOCKING), Found::Skipped);
        assert_eq!([(); 3].map(|()| queue.receive(BLOCKING)), [None, None, Some('c')]);
    }

    #[test]
    fn skipped_receives_take_messages_that_are_sent_later() {
        let mut queue = Queue::default();
        queue.skip_receives(1, 2);
        queue.send('a');
        assert_eq!(queue.peek(BLOCKING), Found::NotSent);
        queue.send('b');
        queue.send('c');
        assert_eq!(queue.receive(BLOCKING), Some('c'));
        assert!(queue.is_idle());
    }

    #[test]
    fn skipped_receives_stand_behind_a_pending_one() {
        let mut queue = Queue::default();
        queue.post(1);
        queue.skip_receives(2, 1_000_000);
        queue.send('a');
        queue.skip_sends(1_000_000);
        queue.send('z');
        assert_eq!([queue.receive(BLOCKING), queue.receive(1)], [Some('z'), Some('a')]);
        assert!(queue.is_idle());
    }

    #[test]
    fn a_receive_that_never_completes_may_have_taken_a_message() {
        let mut queue = Queue::default();
        queue.post(1);
        queue.send('a');
        queue.send('b');
        assert_eq!(queue.into_unclaimed().collect::<Vec<_>>(), ['b']);
    }
}
