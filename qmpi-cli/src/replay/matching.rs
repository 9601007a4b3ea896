//! Matches receives to sends. Messages on one channel do not overtake, and receives take them in the order posted.

use super::At;
use qmpi_records::events::Message;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Channel {
    from: i32,
    to: i32,
    comm: u64,
    tag: i32,
}

impl Channel {
    pub fn into_rank(rank: u32, message: &Message) -> Channel {
        Channel { from: message.peer, to: rank as i32, comm: message.comm, tag: message.tag }
    }
}

pub struct Sent<N> {
    /// Unique in the run.
    pub id: u64,
    pub at: At,
    pub message: Message,
    pub note: N,
}

pub struct Matched<N> {
    /// `None` if the send is not among the events.
    pub sent: Option<Sent<N>>,
    /// Where the receive was posted, and with which signature.
    pub posted: At,
    pub signature: u64,
    /// No wildcard or second thread could have taken the messages in another order.
    pub is_certain: bool,
}

struct Posted {
    order: u64,
    at: At,
    message: Message,
}

impl Posted {
    fn is_wildcard(&self) -> bool {
        self.message.peer < 0 || self.message.tag < 0
    }
}

fn admits(wildcard: &Message, channel: Channel) -> bool {
    (wildcard.peer < 0 || wildcard.peer == channel.from) && (wildcard.tag < 0 || wildcard.tag == channel.tag)
}

struct Queue<N> {
    sent: VecDeque<Sent<N>>,
    /// The order of each pending receive that names this channel exactly.
    posted: VecDeque<u64>,
    is_raced: bool,
}

pub struct Matcher<N> {
    queues: FxHashMap<Channel, Queue<N>>,
    /// By rank and request.
    posted: FxHashMap<(u32, u64), Posted>,
    /// The pending wildcard receives by rank and communicator, in order.
    wildcards: FxHashMap<(u32, u64), BTreeMap<u64, Message>>,
    /// The id of each active send request's message.
    sending: FxHashMap<(u32, u64), u64>,
    cancelled: FxHashSet<u64>,
    /// For each rank, the one thread that has received so far, if it is only one.
    receivers: FxHashMap<u32, Option<usize>>,
    count: u64,
}

impl<N> Default for Matcher<N> {
    fn default() -> Self {
        let (queues, posted, wildcards, sending, cancelled, receivers) = Default::default();
        Matcher { queues, posted, wildcards, sending, cancelled, receivers, count: 0 }
    }
}

impl<N> Matcher<N> {
    fn queue(&mut self, channel: Channel) -> &mut Queue<N> {
        self.queues.entry(channel).or_insert_with(|| Queue {
            sent: VecDeque::new(),
            posted: VecDeque::new(),
            is_raced: false,
        })
    }

    /// A message to a rank without events is not kept.
    pub fn send(&mut self, at: At, message: Message, request: u64, keep: bool, note: impl FnOnce(u64) -> N) -> Channel {
        self.count += 1;
        let channel = Channel { from: at.rank as i32, to: message.peer, comm: message.comm, tag: message.tag };
        let sent = Sent { id: self.count, at, message, note: note(self.count) };
        if request != 0 {
            self.sending.insert((at.rank, request), sent.id);
        }
        if keep {
            let queue = self.queue(channel);
            queue.is_raced |= queue.sent.back().is_some_and(|last| last.at.lane != at.lane);
            queue.sent.push_back(sent);
        }
        channel
    }

    pub fn post(&mut self, at: At, message: Message, request: u64) {
        self.withdraw(at.rank, request);
        self.count += 1;
        let posted = Posted { order: self.count, at, message };
        match posted.is_wildcard() {
            true => _ = self.wildcards.entry((at.rank, message.comm)).or_default().insert(posted.order, message),
            false => self.queue(Channel::into_rank(at.rank, &message)).posted.push_back(posted.order),
        }
        self.posted.insert((at.rank, request), posted);
    }

    /// A receive's place in its channel: behind those posted earlier, which will take earlier messages.
    fn place(&self, channel: Channel, request: u64) -> usize {
        let order = self.posted.get(&(channel.to as u32, request)).map_or(u64::MAX, |posted| posted.order);
        self.queues.get(&channel).map_or(0, |queue| queue.posted.partition_point(|&earlier| earlier < order))
    }

    pub fn sent_for(&self, channel: Channel, request: u64) -> Option<&Sent<N>> {
        self.queues.get(&channel)?.sent.get(self.place(channel, request))
    }

    fn drop_if_idle(&mut self, channel: Channel) {
        if self.queues.get(&channel).is_some_and(|queue| queue.sent.is_empty() && queue.posted.is_empty()) {
            self.queues.remove(&channel);
        }
    }

    fn withdraw(&mut self, rank: u32, request: u64) -> Option<Posted> {
        let posted = self.posted.remove(&(rank, request))?;
        let (channel, key) = (Channel::into_rank(rank, &posted.message), (rank, posted.message.comm));
        if let Some(queue) = self.queues.get_mut(&channel).filter(|_| !posted.is_wildcard()) {
            queue.posted.binary_search(&posted.order).ok().map(|index| queue.posted.remove(index));
            self.drop_if_idle(channel);
        } else if self
            .wildcards
            .get_mut(&key)
            .is_some_and(|pending| pending.remove(&posted.order).is_some() && pending.is_empty())
        {
            self.wildcards.remove(&key);
        }
        Some(posted)
    }

    pub fn receive(&mut self, at: At, message: &Message, request: u64) -> Matched<N> {
        let channel = Channel::into_rank(at.rank, message);
        let order = self.posted.get(&(at.rank, request)).map_or(u64::MAX, |posted| posted.order);
        let earlier =
            self.wildcards.get(&(at.rank, message.comm)).into_iter().flat_map(|pending| pending.range(..order));
        let is_shadowed = earlier.enumerate().any(|(index, (_, wildcard))| index > 64 || admits(wildcard, channel));
        let only_receiver = self.receivers.entry(at.rank).or_insert(Some(at.lane));
        *only_receiver = only_receiver.filter(|&lane| lane == at.lane);
        let (is_alone, place) = (only_receiver.is_some(), self.place(channel, request));
        let queue = self.queue(channel);
        // Once one match is in doubt, so are those behind it.
        queue.is_raced |= is_shadowed || !is_alone;
        let (sent, is_raced) = (queue.sent.remove(place), queue.is_raced);
        let posted = self.withdraw(at.rank, request);
        self.drop_if_idle(channel);
        Matched {
            is_certain: !is_raced && sent.as_ref().is_some_and(|sent| sent.message.bytes == message.bytes),
            sent,
            signature: posted.as_ref().map_or(message.signature, |posted| posted.message.signature),
            posted: posted.map_or(At { time: at.entered, ..at }, |posted| posted.at),
        }
    }

    pub fn cancel(&mut self, at: At, request: u64) {
        self.cancelled.extend(self.sending.get(&(at.rank, request)));
    }

    /// A send has completed, or a receive was cancelled. The receive of a send-receive stays pending.
    pub fn done(&mut self, at: At, request: u64) {
        if self.sending.remove(&(at.rank, request)).is_none() {
            self.withdraw(at.rank, request);
        }
    }

    /// A receive that never completed may still have taken a message.
    pub fn unreceived(&mut self) -> impl Iterator<Item = Sent<N>> {
        let left = self.queues.drain().filter(|(channel, _)| {
            !self
                .wildcards
                .get(&(channel.to as u32, channel.comm))
                .is_some_and(|pending| pending.values().any(|wildcard| admits(wildcard, *channel)))
        });
        left.flat_map(|(_, queue)| queue.sent.into_iter().skip(queue.posted.len()))
            .filter(|sent| !self.cancelled.contains(&sent.id))
    }
}
