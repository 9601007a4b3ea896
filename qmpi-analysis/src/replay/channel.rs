//! One channel's messages and receives. Messages do not overtake each other, and receives take them in the order in
//! which they were posted. Either may have happened while a trace was off, and then only their number is known.

use std::collections::VecDeque;

enum Sending<M> {
    Recorded(M),
    Skipped { count: u64 },
}

/// One pending receive, or several skipped ones whose messages have not been sent yet.
struct Claim {
    order: u64,
    count: u64,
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
    sendings: VecDeque<Sending<M>>,
    claims: VecDeque<Claim>,
    /// While this is false, each entry of both lists stands for one message, and a place is an index.
    has_skips: bool,
    /// A wildcard or a second thread could have changed the order.
    pub is_raced: bool,
}

impl<M> Default for Queue<M> {
    fn default() -> Self {
        Queue { sendings: VecDeque::new(), claims: VecDeque::new(), has_skips: false, is_raced: false }
    }
}

impl<M> Queue<M> {
    pub fn is_idle(&self) -> bool {
        self.sendings.is_empty() && self.claims.is_empty()
    }

    pub fn last_sent(&self) -> Option<&M> {
        match self.sendings.back()? {
            Sending::Recorded(message) => Some(message),
            Sending::Skipped { .. } => None,
        }
    }

    pub fn send(&mut self, message: M) {
        self.sendings.push_back(Sending::Recorded(message));
        self.settle();
    }

    pub fn skip_sends(&mut self, count: u64) {
        self.has_skips = true;
        self.sendings.push_back(Sending::Skipped { count });
        self.settle();
    }

    /// `order` grows from each receive to the next.
    pub fn post(&mut self, order: u64) {
        self.claims.push_back(Claim { order, count: 1, is_skipped: false });
    }

    pub fn skip_receives(&mut self, order: u64, count: u64) {
        self.has_skips = true;
        self.claims.push_back(Claim { order, count, is_skipped: true });
        self.settle();
    }

    /// Lets skipped receives take their messages, once no pending receive stands before them.
    fn settle(&mut self) {
        while let Some(claim) = self.claims.front_mut().filter(|claim| claim.is_skipped) {
            let mut one = 1;
            let sent = match self.sendings.front_mut() {
                Some(Sending::Recorded(_)) => &mut one,
                Some(Sending::Skipped { count }) => count,
                None => return,
            };
            let taken = claim.count.min(*sent);
            claim.count -= taken;
            *sent -= taken;
            if *sent == 0 {
                self.sendings.pop_front();
            }
            if claim.count == 0 {
                self.claims.pop_front();
            }
        }
    }

    /// The index of the sending that holds the message for the receive of this order.
    fn index_for(&self, order: u64) -> Option<usize> {
        let earlier = self.claims.partition_point(|claim| claim.order < order);
        if !self.has_skips {
            return Some(earlier).filter(|&index| index < self.sendings.len());
        }
        let mut place = self.claims.iter().take(earlier).fold(0u64, |sum, claim| sum.saturating_add(claim.count));
        for (index, sending) in self.sendings.iter().enumerate() {
            let count = if let Sending::Skipped { count } = sending { *count } else { 1 };
            if place < count {
                return Some(index);
            }
            place -= count;
        }
        None
    }

    pub fn peek(&self, order: u64) -> Found<&M> {
        match self.index_for(order).map(|index| &self.sendings[index]) {
            Some(Sending::Recorded(message)) => Found::Recorded(message),
            Some(Sending::Skipped { .. }) => Found::Skipped,
            None => Found::NotSent,
        }
    }

    /// Ends the receive of this order, and returns its message if that was recorded.
    pub fn receive(&mut self, order: u64) -> Option<M> {
        let taken = self.index_for(order).and_then(|index| match &mut self.sendings[index] {
            Sending::Skipped { count: count @ 2.. } => {
                *count -= 1;
                None
            }
            _ => self.sendings.remove(index),
        });
        self.withdraw(order);
        if let Some(Sending::Recorded(message)) = taken { Some(message) } else { None }
    }

    /// Ends a pending receive without a message.
    pub fn withdraw(&mut self, order: u64) {
        if let Ok(index) = self.claims.binary_search_by_key(&order, |claim| claim.order) {
            self.claims.remove(index);
            self.settle();
        }
    }

    /// The recorded messages that no pending receive would take.
    pub fn into_unclaimed(self) -> impl Iterator<Item = M> {
        let unclaimed = self.index_for(u64::MAX).unwrap_or(usize::MAX);
        self.sendings.into_iter().skip(unclaimed).filter_map(|sending| match sending {
            Sending::Recorded(message) => Some(message),
            Sending::Skipped { .. } => None,
        })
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
