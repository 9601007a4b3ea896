//! Takes the threads' events in the order of their times. A receive waits until its send has been played.

use super::causes::CauseFinder;
use super::channel::Found;
use super::collectives::CollectiveMatcher;
use super::lane::{Frame, Lane, TimedEvent};
use super::messages::{Channel, MessageMatcher};
use super::observer::{At, Observer, Sent};
use super::trace::{Process, Trace};
use crate::progress::Stage;
use crate::run::Run;
use crate::scan::{Problem, Recorded};
use crate::sites::Sites;
use qmpi_records::events::{BLOCKING, Collective, Event, Message, RequestId, Sequence, Skipped};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// All threads' buffers together stay near this many bytes.
const BUFFERS: usize = 32 << 20;
const STEPS_BETWEEN_PROGRESS: u64 = 1 << 17;

/// A thread whose next event can be played.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    time: i64,
    thread: usize,
}

/// A thread whose next receive waits for a send that we have not come to.
struct Parked {
    channel: Channel,
    thread: usize,
}

struct Player<'a, O: Observer> {
    trace: &'a Trace<'a>,
    observer: &'a mut O,
    /// By thread.
    lanes: Vec<Lane>,
    messages: MessageMatcher<O::Attachment>,
    collectives: CollectiveMatcher,
    /// What each host's clock has been moved on by, beyond its correction.
    offsets: Vec<i64>,
    /// It is false in the first pass, which must see the clocks as they are.
    keeps_causality: bool,
    /// For each rank whose sends are all among its events, how many of its threads have more events.
    senders: FxHashMap<u32, usize>,
    ready: BinaryHeap<Reverse<Turn>>,
    /// By the sender's rank.
    parked: FxHashMap<u32, Vec<Parked>>,
}

impl<'a, O: Observer> Player<'a, O> {
    fn new(trace: &'a Trace<'a>, observer: &'a mut O) -> Self {
        let buffer = (BUFFERS / trace.threads.len().max(1)).clamp(1 << 10, 64 << 10);
        let (mut lanes, mut senders) = (Vec::new(), FxHashMap::default());
        for process in &trace.processes {
            let before = lanes.len();
            lanes.extend(
                process.records.streams(buffer).map(|stream| Lane::new(stream, process.records.process.first_tick)),
            );
            if !process.has_uncounted_pauses() {
                senders.insert(process.rank, lanes.len() - before);
            }
        }
        Player {
            trace,
            observer,
            lanes,
            messages: MessageMatcher::default(),
            collectives: CollectiveMatcher::default(),
            offsets: vec![0; trace.corrections.len()],
            keeps_causality: true,
            senders,
            ready: BinaryHeap::new(),
            parked: FxHashMap::default(),
        }
    }

    fn process(&self, thread: usize) -> &'a Process {
        &self.trace.processes[self.trace.threads[thread].process]
    }

    fn time(&self, thread: usize, tick: u64) -> i64 {
        let process = self.process(thread);
        self.trace.wall_time(process, tick).saturating_add(self.offsets[process.host]).max(self.lanes[thread].time)
    }

    fn at(&self, thread: usize) -> At {
        let (lane, process) = (&self.lanes[thread], self.trace.threads[thread].process);
        let outside =
            At { thread, process, rank: self.process(thread).rank, time: lane.time, site: None, entered: lane.time };
        let in_call = lane.stack.iter().rev().find_map(|frame| match *frame {
            Frame::Call { site, entered } => Some(At { site, entered, ..outside }),
            Frame::Region(_) => None,
        });
        in_call.unwrap_or(outside)
    }

    /// Leaves frames until this many are left.
    fn unwind_to(&mut self, thread: usize, depth: usize) {
        while self.lanes[thread].stack.len() > depth {
            let at = self.at(thread);
            match self.lanes[thread].stack.pop() {
                Some(Frame::Region(id)) => self.observer.region_ends(at, self.process(thread).region_name(id)),
                _ => self.observer.leave(at),
            }
        }
    }

    /// Leaves the innermost frame of a kind. Those above it were jumped out of.
    fn leave_innermost(&mut self, thread: usize, is_wanted: impl Fn(&Frame) -> bool) {
        if let Some(depth) = self.lanes[thread].stack.iter().rposition(is_wanted) {
            self.unwind_to(thread, depth);
        }
    }

    /// Lets the threads try again that wait for a send of this rank's on a channel that `is_due`.
    fn wake(&mut self, sender: u32, is_due: impl Fn(Channel) -> bool) {
        let Some(parked) = self.parked.get_mut(&sender) else { return };
        for Parked { thread, .. } in parked.extract_if(.., |parked| is_due(parked.channel)) {
            self.ready.push(Reverse(Turn { time: self.lanes[thread].time, thread }));
        }
    }

    fn schedule(&mut self, thread: usize) {
        if let Some(next) = self.lanes[thread].peek() {
            return self.ready.push(Reverse(Turn { time: self.time(thread, next.tick), thread }));
        }
        self.unwind_to(thread, 0);
        let rank = self.process(thread).rank;
        if let Some(threads_left) = self.senders.get_mut(&rank) {
            *threads_left = threads_left.saturating_sub(1);
            if *threads_left == 0 {
                self.wake(rank, |_| true);
            }
        }
    }

    /// Whether both ends of a channel have events that can be paired.
    fn is_matched(&self, channel: Channel) -> bool {
        [channel.from, channel.to]
            .into_iter()
            .all(|rank| self.trace.process_of(rank).is_some_and(|process| process.is_in_step))
    }

    /// The channel on which a thread's next event needs a send that may still come.
    fn awaited_channel(&self, thread: usize, event: Event) -> Option<Channel> {
        let (Event::Receive(message, request) | Event::Probe(message, request)) = event else { return None };
        let channel = Channel::into_rank(self.process(thread).rank, &message);
        let is_missing = matches!(self.messages.peek(channel, request), Found::NotSent);
        let may_come = || self.senders.get(&(channel.from as u32)).is_some_and(|&threads_left| threads_left > 0);
        (is_missing && may_come() && self.is_matched(channel)).then_some(channel)
    }

    /// Moves a host's clock on, if a message would otherwise arrive before it was sent.
    fn keep_causality(&mut self, thread: usize, TimedEvent { tick, event }: TimedEvent) {
        let (Event::Receive(message, request) | Event::Probe(message, request)) = event else { return };
        let process = self.process(thread);
        if let Found::Recorded(sent) = self.messages.peek(Channel::into_rank(process.rank, &message), request) {
            let too_early = sent.at.time.saturating_sub(self.time(thread, tick)).max(0);
            self.offsets[process.host] = self.offsets[process.host].saturating_add(too_early);
        }
    }

    fn play_send(&mut self, at: At, message: Message, request: RequestId) {
        let (id, channel) = (self.messages.next_number(), Channel::out_of(at.rank, &message));
        let sent = Sent { id, at, message, attachment: self.observer.send(at, &message, id, request) };
        self.messages.begin_sending(&sent, request);
        if self.is_matched(channel) {
            self.messages.send(sent);
            self.wake(at.rank, |awaited| awaited == channel);
        }
    }

    fn play_collective(&mut self, at: At, collective: &Collective, request: RequestId) {
        // A failed call that moved nothing was refused for its arguments, and the other ranks never see it.
        let has_failed = self.lanes[at.thread].peek().is_some_and(|next| next.event == Event::Failed);
        let is_refused = has_failed && collective.sent == 0 && collective.received == 0;
        let is_paired = self.process(at.thread).is_in_step && !is_refused;
        let id = if is_paired { self.collectives.enter(at.rank, collective) } else { None };
        self.observer.collective(at, collective, id, request);
    }

    fn play_skipped(&mut self, at: At, Skipped { sequence, count, .. }: Skipped) {
        match sequence {
            Sequence::Collectives { comm } => {
                self.collectives.skip(at.rank, comm, count);
            }
            Sequence::Sends { comm, peer, tag } => {
                let channel = Channel { from: at.rank as i32, to: peer, comm, tag };
                if self.is_matched(channel) {
                    self.messages.skip_sends(channel, count);
                    self.wake(at.rank, |awaited| awaited == channel);
                }
            }
            Sequence::Receives { comm, peer, tag } => {
                let channel = Channel { from: peer, to: at.rank as i32, comm, tag };
                if self.is_matched(channel) {
                    self.messages.skip_receives(channel, count);
                }
            }
        }
    }

    fn play_event(&mut self, at: At, event: Event) {
        let (thread, process) = (at.thread, self.process(at.thread));
        match event {
            Event::Enter { site, .. } => {
                let site = process.sites.get(site).map(|site| site.id);
                self.lanes[thread].stack.push(Frame::Call { site, entered: at.time });
                self.observer.enter(At { site, entered: at.time, ..at });
            }
            Event::Leave { .. } => self.leave_innermost(thread, |frame| matches!(frame, Frame::Call { .. })),
            Event::RegionBegin { region, .. } => {
                self.lanes[thread].stack.push(Frame::Region(region));
                self.observer.region_begins(at, process.region_name(region));
            }
            Event::RegionEnd { .. } => self.leave_innermost(thread, |frame| matches!(frame, Frame::Region(_))),
            Event::Send(message, request) => self.play_send(at, message, request),
            Event::Post(message, request) => {
                self.messages.post(at, &message, request);
                self.observer.post(at, request);
            }
            Event::Receive(message, request) => {
                let is_blocking = self.messages.is_only_probed(at.rank, request);
                let matched = self.messages.receive(at, &message, request);
                self.observer.receive(at, &message, if is_blocking { BLOCKING } else { request }, matched);
            }
            Event::Probe(message, request) => {
                if let Found::Recorded(sent) = self.messages.peek(Channel::into_rank(at.rank, &message), BLOCKING) {
                    self.observer.probe(at, sent);
                }
                if request != BLOCKING {
                    self.messages.take_by_probe(at, &message, request);
                }
            }
            Event::Collective(collective, request) => self.play_collective(at, &collective, request),
            Event::Skipped(skipped) => self.play_skipped(at, skipped),
            Event::Cancel(request) => self.messages.cancel(at, request),
            Event::Done(request) => {
                self.messages.done(at, request);
                self.observer.done(at, request);
            }
            Event::Failed => self.observer.fail(at),
            Event::Open(opened) => self.observer.open(at, &opened),
            Event::Access(access, request) => self.observer.access(at, &access, request),
            Event::Synchronised { handle, target } => self.observer.synchronised(at, handle, target.try_into().ok()),
            Event::Member { .. } => {}
        }
    }

    /// Plays a thread's next event, whether or not its send has come.
    fn play_next(&mut self, thread: usize) {
        let Some(next) = self.lanes[thread].peek() else { return };
        if self.keeps_causality {
            self.keep_causality(thread, next);
        }
        self.lanes[thread].time = self.time(thread, next.tick);
        self.lanes[thread].advance();
        self.play_event(self.at(thread), next.event);
        self.schedule(thread);
    }

    fn play_or_park(&mut self, thread: usize) {
        let next = self.lanes[thread].peek();
        match next.and_then(|next| self.awaited_channel(thread, next.event)) {
            Some(channel) => self.parked.entry(channel.from as u32).or_default().push(Parked { channel, thread }),
            None => self.play_next(thread),
        }
    }

    fn play_all(&mut self) {
        let total = self.trace.processes.iter().map(|process| process.records.event_bytes()).sum();
        let mut report_progress = (self.trace.run.progress)(Stage::Merging, total);
        for thread in 0..self.lanes.len() {
            self.schedule(thread);
        }
        for steps in 0u64.. {
            if let Some(Reverse(turn)) = self.ready.pop() {
                self.play_or_park(turn.thread);
            } else if let Some(parked) = self.parked.values_mut().find_map(Vec::pop) {
                // Every thread waits, so this send is not among the events.
                self.play_next(parked.thread);
            } else {
                break;
            }
            if steps % STEPS_BETWEEN_PROGRESS == 0 {
                report_progress(self.lanes.iter().map(|lane| lane.stream.bytes_read).sum());
            }
        }
        let damaged_lanes = (0..self.lanes.len()).filter(|&thread| self.lanes[thread].stream.damaged);
        let damaged_ranks: FxHashSet<i32> = damaged_lanes.map(|thread| self.process(thread).rank as i32).collect();
        for sent in self.messages.unreceived().filter(|sent| !damaged_ranks.contains(&sent.message.peer)) {
            self.observer.unreceived(sent);
        }
    }
}

impl<'r> Trace<'r> {
    /// One instance's events on all ranks, with their hosts' clocks aligned.
    pub fn of(run: &'r Run, recorded: Vec<Recorded>, sites: &Sites) -> Trace<'r> {
        let mut trace = Trace::unaligned(run, recorded);
        if trace.corrections.len() > 1 {
            let mut finder = CauseFinder::new(&trace, sites);
            Player { keeps_causality: false, ..Player::new(&trace, &mut finder) }.play_all();
            trace.corrections = finder.bounds.solve();
        }
        trace
    }

    /// Returns what could not be read.
    pub fn play(&self, observer: &mut impl Observer) -> Vec<Problem> {
        let mut player = Player::new(self, observer);
        player.play_all();
        let damaged = (0..self.threads.len()).filter(|&thread| player.lanes[thread].stream.damaged);
        let problem = |Process { rank, records, .. }: &Process| {
            let file = self.run.shown(records.path());
            Problem {
                ranks: vec![*rank],
                message: format!("only a part of {} can be read: its events are damaged", file.display()),
            }
        };
        damaged
            .map(|thread| player.process(thread))
            .filter(|process| process.records.damage().is_none())
            .map(problem)
            .collect()
    }
}
