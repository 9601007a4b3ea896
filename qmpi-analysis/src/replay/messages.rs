//! Pairs receives with sends, on every channel of a run.

use super::channel::{Found, Queue};
use super::observer::{At, Matched, Sent};
use qmpi_records::events::{BLOCKING, Message, RequestId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// With more earlier wildcards than this, a match counts as uncertain without a look at each.
const MAX_WILDCARDS_SEARCHED: usize = 64;

/// Up to this many queues are kept while they are idle, so that their memory serves the next message.
const KEPT_QUEUES: usize = 1 << 14;

/// The messages from one rank to another, with one tag, on one communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Channel {
    pub to: i32,
    pub comm: u64,
    pub from: i32,
    pub tag: i32,
}

impl Channel {
    pub fn out_of(rank: u32, message: &Message) -> Channel {
        Channel { from: rank as i32, to: message.peer, comm: message.comm, tag: message.tag }
    }

    pub fn into_rank(rank: u32, message: &Message) -> Channel {
        Channel { from: message.peer, to: rank as i32, comm: message.comm, tag: message.tag }
    }

    pub fn is_wildcard(self) -> bool {
        self.from < 0 || self.tag < 0
    }

    /// Whether a wildcard could take a message from this channel.
    pub fn admits(self, channel: Channel) -> bool {
        (self.from < 0 || self.from == channel.from) && (self.tag < 0 || self.tag == channel.tag)
    }

    fn inbox(self) -> Inbox {
        Inbox { rank: self.to, comm: self.comm }
    }
}

/// All that one rank receives on one communicator.
#[derive(PartialEq, Eq, Hash)]
struct Inbox {
    rank: i32,
    comm: u64,
}

#[derive(PartialEq, Eq, Hash)]
struct Request {
    rank: u32,
    id: RequestId,
}

struct Posted {
    order: u64,
    at: At,
    channel: Channel,
    signature: u64,
    /// A matching probe has taken the message, and no receive has been posted for it yet.
    is_only_probed: bool,
}

#[derive(Default)]
pub struct MessageMatcher<T> {
    queues: FxHashMap<Channel, Queue<Sent<T>>>,
    posted: FxHashMap<Request, Posted>,
    /// The pending wildcard receives, by their order.
    wildcards: FxHashMap<Inbox, BTreeMap<u64, Channel>>,
    /// The id of each active send request's message.
    sending: FxHashMap<Request, u64>,
    cancelled: FxHashSet<u64>,
    /// For each rank, the thread that has received so far, or `None` if several have.
    receivers: FxHashMap<u32, Option<usize>>,
    last_number: u64,
}

impl<T> MessageMatcher<T> {
    /// Numbers messages and receives in the order in which they are played.
    pub fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    #[inline(always)]
    fn with_queue<R>(&mut self, channel: Channel, work: impl FnOnce(&mut Queue<Sent<T>>) -> R) -> R {
        let queue = self.queues.entry(channel).or_default();
        let result = work(queue);
        if queue.is_idle() {
            queue.reset();
            if self.queues.len() > KEPT_QUEUES {
                self.queues.remove(&channel);
            }
        }
        result
    }

    /// Notes the request of a send, whether or not the message is matched.
    pub fn begin_sending(&mut self, sent: &Sent<T>, request: RequestId) {
        if request != BLOCKING {
            self.sending.insert(Request { rank: sent.at.rank, id: request }, sent.id);
        }
    }

    #[inline(always)]
    pub fn send(&mut self, channel: Channel, sent: Sent<T>) {
        self.with_queue(channel, |queue| {
            queue.is_raced |= queue.last_sent().is_some_and(|last| last.at.thread != sent.at.thread);
            queue.send(sent);
        });
    }

    pub fn skip_sends(&mut self, channel: Channel, count: u64) {
        self.with_queue(channel, |queue| queue.skip_sends(count));
    }

    pub fn skip_receives(&mut self, channel: Channel, count: u64) {
        let order = self.next_number();
        self.with_queue(channel, |queue| queue.skip_receives(order, count));
    }

    pub fn post(&mut self, at: At, message: &Message, request: RequestId) {
        if let Some(probed) =
            self.posted.get_mut(&Request { rank: at.rank, id: request }).filter(|posted| posted.is_only_probed)
        {
            *probed = Posted { at, signature: message.signature, is_only_probed: false, ..*probed };
            return;
        }
        self.add_posted(at, message, request, false);
    }

    /// A matching probe takes its message now, whenever that is received.
    pub fn take_by_probe(&mut self, at: At, message: &Message, request: RequestId) {
        self.add_posted(at, message, request, true);
    }

    /// Whether the id is that of a matching probe, and of no request.
    pub fn is_only_probed(&self, rank: u32, request: RequestId) -> bool {
        request != BLOCKING
            && self.posted.get(&Request { rank, id: request }).is_some_and(|posted| posted.is_only_probed)
    }

    fn add_posted(&mut self, at: At, message: &Message, request: RequestId, is_only_probed: bool) {
        let (order, channel) = (self.next_number(), Channel::into_rank(at.rank, message));
        // A persistent wildcard that is started again has taken a message. If it has not said which, it stays pending.
        if request == BLOCKING || !channel.is_wildcard() {
            self.withdraw(at.rank, request);
        }
        if channel.is_wildcard() {
            self.wildcards.entry(channel.inbox()).or_default().insert(order, channel);
        } else {
            self.with_queue(channel, |queue| queue.post(order));
        }
        self.posted.insert(
            Request { rank: at.rank, id: request },
            Posted { order, at, channel, signature: message.signature, is_only_probed },
        );
    }

    /// A receive that was never posted stands behind all that were.
    #[inline(always)]
    fn order_of(&self, rank: u32, request: RequestId) -> u64 {
        if request == BLOCKING {
            return u64::MAX;
        }
        self.posted.get(&Request { rank, id: request }).map_or(u64::MAX, |posted| posted.order)
    }

    /// The message that a receive or a probe gets.
    #[inline(always)]
    pub fn peek(&self, channel: Channel, request: RequestId) -> Found<&Sent<T>> {
        self.queues.get(&channel).map_or(Found::NotSent, |queue| queue.peek(self.order_of(channel.to as u32, request)))
    }

    fn withdraw(&mut self, rank: u32, request: RequestId) -> Option<Posted> {
        let posted = self.posted.remove(&Request { rank, id: request })?;
        if !posted.channel.is_wildcard() {
            self.with_queue(posted.channel, |queue| queue.withdraw(posted.order));
        } else if let Some(pending) = self.wildcards.get_mut(&posted.channel.inbox()) {
            pending.remove(&posted.order);
            if pending.is_empty() {
                self.wildcards.remove(&posted.channel.inbox());
            }
        }
        Some(posted)
    }

    /// Whether a wildcard that was posted earlier, and is still pending, may have taken a message from the channel.
    fn is_shadowed(&self, channel: Channel, order: u64) -> bool {
        let earlier = self.wildcards.get(&channel.inbox()).into_iter().flat_map(|pending| pending.range(..order));
        earlier.enumerate().any(|(index, (_, wildcard))| index > MAX_WILDCARDS_SEARCHED || wildcard.admits(channel))
    }

    fn is_only_receiver(&mut self, at: At) -> bool {
        let receiver = self.receivers.entry(at.rank).or_insert(Some(at.thread));
        *receiver = receiver.filter(|&thread| thread == at.thread);
        receiver.is_some()
    }

    #[inline(always)]
    pub fn receive(&mut self, at: At, message: &Message, request: RequestId) -> Matched<T> {
        let (channel, order) = (Channel::into_rank(at.rank, message), self.order_of(at.rank, request));
        let is_in_doubt = !self.is_only_receiver(at) || self.is_shadowed(channel, order);
        let (sent, is_raced) = self.with_queue(channel, |queue| {
            // Once one match is in doubt, so are those behind it.
            queue.is_raced |= is_in_doubt;
            (queue.receive(order), queue.is_raced)
        });
        let posted = if request == BLOCKING { None } else { self.withdraw(at.rank, request) }
            .filter(|posted| !posted.is_only_probed);
        Matched {
            is_certain: !is_raced && sent.as_ref().is_some_and(|sent| sent.message.bytes == message.bytes),
            sent,
            signature: posted.as_ref().map_or(message.signature, |posted| posted.signature),
            posted: posted.map_or(At { time: at.entered, ..at }, |posted| posted.at),
        }
    }

    pub fn cancel(&mut self, at: At, request: RequestId) {
        if let Some(&message) = self.sending.get(&Request { rank: at.rank, id: request }) {
            self.cancelled.insert(message);
        }
        // If the request is freed, it is never told whether the receive has kept its place.
        let posted = self.posted.get(&Request { rank: at.rank, id: request }).map(|posted| posted.channel);
        if let Some(channel) = posted.filter(|channel| !channel.is_wildcard()) {
            self.with_queue(channel, |queue| queue.is_raced = true);
        }
    }

    /// A send has completed, or a receive was cancelled. The receive of a send-receive stays pending.
    pub fn done(&mut self, at: At, request: RequestId) {
        if self.sending.remove(&Request { rank: at.rank, id: request }).is_none() {
            self.withdraw(at.rank, request);
        }
    }

    /// The messages that are left, but for those that a receive which never completed may have taken.
    pub fn unreceived(&mut self) -> impl Iterator<Item = Sent<T>> {
        let may_be_taken = |channel: &Channel| {
            let pending = self.wildcards.get(&channel.inbox());
            pending.is_some_and(|pending| pending.values().any(|wildcard| wildcard.admits(*channel)))
        };
        let left = self.queues.drain().filter(move |(channel, _)| !may_be_taken(channel));
        left.flat_map(|(_, queue)| queue.into_unclaimed()).filter(|sent| !self.cancelled.contains(&sent.id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(rank: u32) -> At {
        At { rank, thread: rank as usize, ..At::default() }
    }

    fn message(peer: i32, tag: i32) -> Message {
        Message { peer, tag, comm: 1, ..Message::default() }
    }

    /// Rank 0 has sent one message of each tag to rank 1, with the tag as its attachment.
    fn after_sending(tags: &[i32]) -> MessageMatcher<i32> {
        let mut matcher = MessageMatcher::default();
        for &tag in tags {
            let id = matcher.next_number();
            matcher.send(
                Channel::out_of(0, &message(1, tag)),
                Sent { id, at: on(0), message: message(1, tag), attachment: tag },
            );
        }
        matcher
    }

    #[test]
    fn tags_are_received_in_any_order() {
        let mut matcher = after_sending(&[5, 6]);
        let matched = matcher.receive(on(1), &message(0, 6), BLOCKING);
        assert_eq!((matched.sent.map(|sent| sent.attachment), matched.is_certain), (Some(6), true));
        assert_eq!(matcher.unreceived().map(|sent| sent.attachment).collect::<Vec<_>>(), [5]);
    }

    #[test]
    fn a_pending_wildcard_puts_a_match_in_doubt_and_may_have_taken_what_is_left() {
        let mut matcher = after_sending(&[5, 5]);
        matcher.post(on(1), &message(-2, 5), 1);
        assert!(!matcher.receive(on(1), &message(0, 5), BLOCKING).is_certain);
        assert_eq!(matcher.unreceived().count(), 0);
    }

    #[test]
    fn a_wildcard_that_is_started_again_without_a_known_message_stays_pending() {
        let mut matcher = after_sending(&[5, 5]);
        matcher.post(on(1), &message(-2, 5), 1);
        matcher.post(on(1), &message(-2, 5), 1);
        assert!(!matcher.receive(on(1), &message(0, 5), 1).is_certain);
        assert_eq!(matcher.unreceived().count(), 0);
    }

    #[test]
    fn a_matching_probe_takes_its_message_before_it_is_received() {
        let mut matcher = after_sending(&[5, 5]);
        matcher.take_by_probe(on(1), &message(0, 5), 8);
        matcher.take_by_probe(on(1), &message(0, 5), 9);
        matcher.post(on(1), &message(0, 5), 8);
        assert_eq!([9, 8].map(|id| matcher.receive(on(1), &message(0, 5), id).sent.unwrap().id), [2, 1]);
    }

    #[test]
    fn a_cancelled_receive_leaves_its_message_to_the_next() {
        let mut matcher = after_sending(&[5]);
        matcher.post(on(1), &message(0, 5), 1);
        matcher.done(on(1), 1);
        assert!(matcher.receive(on(1), &message(0, 5), BLOCKING).sent.is_some());
    }
}
