//! Gives each message event of a trace with absences the channel of its window, before the matcher sees it.

use super::messages::Channel;
use super::observer::At;
use super::trace::Trace;
use super::windows::{NO_WINDOW, Receiving, Tally, in_window};
use crate::sites::Sites;
use qmpi_model::Function;
use qmpi_records::events::{BLOCKING, Event, Message, RequestId, Sequence};
use rustc_hash::FxHashMap;

/// What the first pass finds. Its keys are channels in their windows.
pub type Offsets = FxHashMap<Channel, i64>;

/// The first pass's state.
pub struct Inference<'a> {
    sites: &'a Sites,
    tallies: FxHashMap<Channel, Tally>,
    /// The sends in progress, by thread if they block and else by rank and request.
    blocking: FxHashMap<usize, Channel>,
    started: FxHashMap<(u32, RequestId), Channel>,
}

impl Inference<'_> {
    pub fn new(sites: &Sites) -> Inference<'_> {
        Inference {
            sites,
            tallies: FxHashMap::default(),
            blocking: FxHashMap::default(),
            started: FxHashMap::default(),
        }
    }

    pub fn finish(self) -> Offsets {
        self.tallies.into_iter().filter_map(|(channel, tally)| Some((channel, tally.offset()?))).collect()
    }
}

/// The times that it is given are those of a thread's own corrected clock, which are the same in every pass.
pub struct Pairing<'a> {
    trace: &'a Trace<'a>,
    /// When each pending receive was posted, by rank and request.
    posted: FxHashMap<(u32, RequestId), i64>,
    pub inference: Option<Inference<'a>>,
}

/// The channel of an event that concerns messages.
fn channel_of(rank: u32, event: &Event) -> Option<Channel> {
    let (sends, comm, peer, tag) = match *event {
        Event::Send(Message { comm, peer, tag, .. }, _) => (true, comm, peer, tag),
        Event::Post(message, _) | Event::Receive(message, _) | Event::Probe(message, _) => {
            (false, message.comm, message.peer, message.tag)
        }
        Event::Skipped(skipped) => match skipped.sequence {
            Sequence::Sends { comm, peer, tag } => (true, comm, peer, tag),
            Sequence::Receives { comm, peer, tag } => (false, comm, peer, tag),
            Sequence::Collectives { .. } => return None,
        },
        _ => return None,
    };
    let (from, to) = if sends { (rank as i32, peer) } else { (peer, rank as i32) };
    Some(Channel { from, to, comm, tag })
}

impl<'a> Pairing<'a> {
    pub fn new(trace: &'a Trace<'a>) -> Pairing<'a> {
        Pairing { trace, posted: FxHashMap::default(), inference: None }
    }

    /// The number of the window that a channel is in, if both ends record.
    fn window_at(&self, channel: Channel, time: i64) -> Option<usize> {
        let returns = |rank| self.trace.process_of(rank)?.returns_before(time);
        Some(returns(channel.from)? + returns(channel.to)?)
    }

    /// A receive belongs to a window only if it was posted in it. Earlier ones take their messages before all of the window's.
    fn window_of(&self, rank: u32, event: &Event, channel: Channel, time: i64) -> Option<usize> {
        let window = self.window_at(channel, time)?;
        match *event {
            Event::Receive(_, request) if request != BLOCKING => {
                let posted = *self.posted.get(&(rank, request))?;
                (self.window_at(channel, posted) == Some(window)).then_some(window)
            }
            _ => Some(window),
        }
    }

    /// The communicator under which an event is matched, and whether it is paired at all.
    pub fn comm_for(&self, rank: u32, event: &Event, time: i64) -> Option<(u64, bool)> {
        let channel = channel_of(rank, event).filter(|channel| channel.from >= 0 && channel.tag >= 0)?;
        let is_known = |&window: &usize| window == 0 || self.trace.offsets.contains_key(&in_window(channel, window));
        let window = self.window_of(rank, event, channel, time).filter(is_known);
        Some((in_window(channel, window.unwrap_or(NO_WINDOW)).comm, window.is_some()))
    }

    fn infer(&mut self, at: At, event: &Event, time: i64) {
        let in_its_window = |channel| {
            Some(in_window(channel, self.window_of(at.rank, event, channel, time).filter(|&window| window > 0)?))
        };
        let channel = channel_of(at.rank, event).and_then(in_its_window);
        let Some(Inference { sites, tallies, blocking, started }) = &mut self.inference else { return };
        match (*event, channel) {
            (Event::Send(message, request), Some(channel)) => {
                let is_synchronous = at.site.is_some_and(|site| sites.all[site].model == Some(Function::SSEND));
                tallies.entry(channel).or_default().send(time, message.bytes, request, is_synchronous);
                if request == BLOCKING {
                    blocking.insert(at.thread, channel)
                } else {
                    started.insert((at.rank, request), channel)
                };
            }
            (Event::Receive(message, request), Some(channel)) => {
                let posted = self.posted.get(&(at.rank, request)).copied().unwrap_or(at.entered);
                tallies.entry(channel).or_default().receive(Receiving {
                    posted,
                    entered: at.entered,
                    left: time,
                    bytes: message.bytes,
                });
            }
            (Event::Skipped(skipped), Some(channel)) => match skipped.sequence {
                Sequence::Sends { .. } => tallies.entry(channel).or_default().skip(skipped.count, 0),
                _ => tallies.entry(channel).or_default().skip(0, skipped.count),
            },
            (Event::Leave { .. }, _) => {
                if let Some(tally) = blocking.remove(&at.thread).and_then(|channel| tallies.get_mut(&channel)) {
                    tally.end_send(time, BLOCKING);
                }
            }
            (Event::Done(request), _) => {
                if let Some(tally) = started.remove(&(at.rank, request)).and_then(|channel| tallies.get_mut(&channel)) {
                    tally.end_send(time, request);
                }
            }
            _ => {}
        }
    }

    /// Follows an event that is being played.
    pub fn note(&mut self, at: At, event: &Event, time: i64) {
        self.infer(at, event, time);
        match *event {
            Event::Post(_, request) | Event::Probe(_, request) if request != BLOCKING => {
                self.posted.insert((at.rank, request), time);
            }
            Event::Receive(_, request) => {
                self.posted.remove(&(at.rank, request));
            }
            _ => {}
        }
    }
}
