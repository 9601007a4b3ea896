//! Takes the threads' events in the order of their times. A receive waits until its send has been played.

use super::batch::Batches;
use super::causes::CauseFinder;
use super::channel::Found;
use super::collectives::CollectiveMatcher;
use super::lane::{Frame, Lane};
use super::messages::{Channel, MessageMatcher};
use super::observer::{At, Observer, Sent};
use super::pairing::{Inference, Pairing};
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
/// The batches of all threads together have about this many events.
const BATCHED_EVENTS: usize = 1 << 18;
const STEPS_BETWEEN_PROGRESS: u64 = 1 << 19;

/// A thread whose next event can be played.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    time: i64,
    thread: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum FirstReceive {
    MayWait,
    /// It is played though its send has not come.
    Unanswered,
}

/// How an event is matched.
#[derive(Clone, Copy)]
struct Key {
    /// What stands for its communicator in its window.
    comm: Option<u64>,
    is_paired: bool,
}

impl Key {
    #[inline(always)]
    fn apply(self, message: Message) -> Message {
        Message { comm: self.comm.unwrap_or(message.comm), ..message }
    }
}

struct Player<'a, O: Observer> {
    trace: &'a Trace<'a>,
    observer: &'a mut O,
    /// By thread.
    lanes: Vec<Lane>,
    messages: MessageMatcher<O::Attachment>,
    collectives: CollectiveMatcher,
    /// There is none unless a process has been absent.
    pairing: Option<Pairing<'a>>,
    /// What each host's clock has been moved on by, beyond its correction.
    offsets: Vec<i64>,
    /// It is false in the first pass, which must see the clocks as they are.
    keeps_causality: bool,
    /// For each rank whose sends are all among its events, how many of its threads have more events.
    senders: FxHashMap<u32, usize>,
    ready: BinaryHeap<Reverse<Turn>>,
    /// How many events have been played.
    steps: u64,
    report_progress: Box<dyn FnMut(u64)>,
    /// The threads whose next receive waits for a send that we have not come to, by its sender's rank and its channel.
    parked: FxHashMap<u32, FxHashMap<Channel, Vec<usize>>>,
}

impl<'a, O: Observer> Player<'a, O> {
    fn new(trace: &'a Trace<'a>, observer: &'a mut O) -> Self {
        let buffer = (BUFFERS / trace.threads.len().max(1)).clamp(1 << 10, 64 << 10);
        let batch = (BATCHED_EVENTS / trace.threads.len().max(1)).clamp(4, 4096);
        let (mut lanes, mut senders) = (Vec::new(), FxHashMap::default());
        for (index, process) in trace.processes.iter().enumerate() {
            let (before, clock, time) = (lanes.len(), trace.clock(process.host), i64::MIN);
            for stream in process.records.streams(buffer) {
                let at =
                    At { thread: lanes.len(), process: index, rank: process.rank, time, site: None, entered: time };
                lanes.push(Lane::new(Batches::new(stream, clock, process, batch), at));
            }
            if !process.has_uncounted_pauses() {
                senders.insert(process.rank, lanes.len() - before);
            }
        }
        let mut messages = MessageMatcher::default();
        for (&channel, &offset) in &trace.offsets {
            if offset > 0 {
                messages.skip_receives(channel, offset as u64)
            } else {
                messages.skip_sends(channel, offset.unsigned_abs())
            }
        }
        Player {
            trace,
            observer,
            lanes,
            messages,
            pairing: trace.has_absences().then(|| Pairing::new(trace)),
            collectives: CollectiveMatcher::default(),
            offsets: vec![0; trace.corrections.len()],
            keeps_causality: true,
            senders,
            ready: BinaryHeap::new(),
            steps: 0,
            report_progress: (trace.run.progress)(
                Stage::Merging,
                trace.processes.iter().map(|process| process.records.event_bytes()).sum(),
            ),
            parked: FxHashMap::default(),
        }
    }

    fn process(&self, thread: usize) -> &'a Process {
        &self.trace.processes[self.trace.threads[thread].process]
    }

    /// The time of a thread's next event, if it has one.
    #[inline(always)]
    fn next_time(&mut self, thread: usize, process: &Process) -> Option<i64> {
        let lane = &mut self.lanes[thread];
        Some(lane.next_time()?.saturating_add(self.offsets[process.host]).max(lane.at.time))
    }

    /// Leaves frames until this many are left.
    #[inline(always)]
    fn unwind_to(&mut self, at: At, depth: usize) {
        let mut at = at;
        loop {
            match self.lanes[at.thread].pop() {
                Some(Frame::Region(id)) => self.observer.region_ends(at, self.process(at.thread).region_name(id)),
                Some(Frame::Call { .. }) => self.observer.leave(at),
                None => {}
            }
            if self.lanes[at.thread].stack.len() <= depth {
                return;
            }
            at = self.lanes[at.thread].at;
        }
    }

    /// Leaves the innermost frame of a kind. Those above it were jumped out of.
    #[inline(always)]
    fn leave_innermost(&mut self, at: At, is_wanted: impl Fn(&Frame) -> bool) {
        if let Some(depth) = self.lanes[at.thread].stack.iter().rposition(is_wanted) {
            self.unwind_to(at, depth);
        }
    }

    fn wake(&mut self, threads: impl IntoIterator<Item = usize>) {
        self.ready.extend(threads.into_iter().map(|thread| Reverse(Turn { time: self.lanes[thread].at.time, thread })));
    }

    /// Lets the threads try again that wait for a send on this channel.
    #[inline(always)]
    fn wake_receivers(&mut self, channel: Channel) {
        if let Some(threads) =
            self.parked.get_mut(&(channel.from as u32)).and_then(|by_channel| by_channel.remove(&channel))
        {
            self.wake(threads);
        }
    }

    /// A thread has no more events.
    #[cold]
    fn finish(&mut self, thread: usize) {
        let (lane, process) = (&self.lanes[thread], self.process(thread));
        // The first pass must not take the end of a call that hung for a sign of life.
        let hung_until =
            process.cut_off_at().filter(|_| self.keeps_causality && lane.at.site.is_some() && !lane.batch.is_damaged);
        let end = hung_until
            .map(|tick| self.trace.clock(process.host).wall_time(tick).saturating_add(self.offsets[process.host]));
        self.lanes[thread].at.time = lane.at.time.max(end.unwrap_or(i64::MIN));
        let at = self.lanes[thread].at;
        self.observer.events_end(at);
        self.unwind_to(at, 0);
        if let Some(threads_left) = self.senders.get_mut(&at.rank) {
            *threads_left = threads_left.saturating_sub(1);
            if *threads_left == 0
                && let Some(by_channel) = self.parked.remove(&at.rank)
            {
                self.wake(by_channel.into_values().flatten());
            }
        }
    }

    /// Whether both ends of a channel have events that can be paired.
    fn is_matched(&self, channel: Channel) -> bool {
        [channel.from, channel.to]
            .into_iter()
            .all(|rank| self.trace.process_of(rank).is_some_and(|process| process.is_in_step))
    }

    /// Whether a send may still come on a channel.
    fn may_be_sent(&self, channel: Channel) -> bool {
        self.senders.get(&(channel.from as u32)).is_some_and(|&threads_left| threads_left > 0)
            && self.is_matched(channel)
    }

    #[inline(always)]
    fn play_send(&mut self, at: At, message: Message, request: RequestId, key: Key) {
        let (id, channel) = (self.messages.next_number(), Channel::out_of(at.rank, &key.apply(message)));
        let sent = Sent { id, at, message, attachment: self.observer.send(at, &message, id, request) };
        self.messages.begin_sending(&sent, request);
        if key.is_paired && self.is_matched(channel) {
            self.messages.send(channel, sent);
            self.wake_receivers(channel);
        }
    }

    fn play_collective(&mut self, at: At, collective: &Collective, request: RequestId) {
        // A failed call that moved nothing was refused for its arguments, and the other ranks never see it.
        let has_failed = self.next_time(at.thread, self.process(at.thread)).is_some()
            && *self.lanes[at.thread].peek() == Event::Failed;
        let is_refused = has_failed && collective.sent == 0 && collective.received == 0;
        let is_paired = self.process(at.thread).is_in_step && !is_refused;
        let id = if is_paired { self.collectives.enter(at.rank, collective) } else { None };
        self.observer.collective(at, collective, id, request);
    }

    fn play_skipped(&mut self, at: At, Skipped { sequence, count, .. }: Skipped, key: Key) {
        match sequence {
            Sequence::Collectives { comm } => {
                self.collectives.skip(at.rank, comm, count);
            }
            Sequence::Sends { comm, peer, tag } => {
                let channel = Channel { from: at.rank as i32, to: peer, comm: key.comm.unwrap_or(comm), tag };
                if key.is_paired && self.is_matched(channel) {
                    self.messages.skip_sends(channel, count);
                    self.wake_receivers(channel);
                }
            }
            Sequence::Receives { comm, peer, tag } => {
                let channel = Channel { from: peer, to: at.rank as i32, comm: key.comm.unwrap_or(comm), tag };
                if key.is_paired && self.is_matched(channel) {
                    self.messages.skip_receives(channel, count);
                }
            }
        }
    }

    /// How the thread's next event is matched.
    #[inline(always)]
    fn key_of_next(&mut self, thread: usize) -> Key {
        let (lane, usual) = (&mut self.lanes[thread], Key { comm: None, is_paired: true });
        let Some(pairing) = &self.pairing else { return usual };
        let time = lane.next_time().unwrap_or(0);
        pairing
            .comm_for(lane.at.rank, lane.peek(), time)
            .map_or(usual, |(comm, is_paired)| Key { comm: Some(comm), is_paired })
    }

    /// Comes before the thread's next event, in a trace with absences.
    #[inline(never)]
    fn follow_absences(&mut self, thread: usize, process: &Process, time: i64) {
        let lane = &mut self.lanes[thread];
        let (at, own_time) = (At { time, ..lane.at }, lane.next_time().unwrap_or(0));
        let returns = process.absences.partition_point(|absence| absence.end <= own_time);
        if at.site.is_none() && returns > lane.returns {
            lane.returns = returns;
            self.observer.come_back(at, process.absences[returns - 1].end.saturating_add(self.offsets[process.host]));
        }
        if let Some(pairing) = &mut self.pairing {
            pairing.note(
                At { entered: if at.site.is_some() { at.entered } else { time }, ..at },
                lane.peek(),
                own_time,
            );
        }
    }

    /// Plays a thread's next event, whether or not its send has come.
    #[inline(always)]
    fn play_event(&mut self, thread: usize, process: &Process, time: i64, key: Key) {
        if self.pairing.is_some() {
            self.follow_absences(thread, process, time);
        }
        let lane = &mut self.lanes[thread];
        let (at, event) = (
            At { time, entered: if lane.at.site.is_some() { lane.at.entered } else { time }, ..lane.at },
            *lane.peek(),
        );
        lane.at.time = time;
        lane.advance();
        self.observer.event(at, &event);
        match event {
            Event::Enter { site, .. } => {
                let site = process.sites.get(site).map(|site| site.id());
                (lane.at.site, lane.at.entered) = (site, time);
                lane.stack.push(Frame::Call { site, entered: time });
                self.observer.enter(At { site, entered: at.time, ..at });
            }
            Event::Leave { .. } => self.leave_innermost(at, |frame| matches!(frame, Frame::Call { .. })),
            Event::RegionBegin { region, .. } => {
                lane.stack.push(Frame::Region(region));
                self.observer.region_begins(at, process.region_name(region));
            }
            Event::RegionEnd { .. } => self.leave_innermost(at, |frame| matches!(frame, Frame::Region(_))),
            Event::Send(message, request) => self.play_send(at, message, request, key),
            Event::Post(message, request) => {
                self.messages.post(at, &key.apply(message), request);
                self.observer.post(at, &message, request);
                if let Found::Recorded(sent) =
                    self.messages.peek(Channel::into_rank(at.rank, &key.apply(message)), request)
                {
                    self.observer.answer(at, sent);
                }
            }
            Event::Receive(message, request) => {
                let is_blocking = self.messages.is_only_probed(at.rank, request);
                let matched = self.messages.receive(at, &key.apply(message), request);
                self.observer.receive(at, &message, if is_blocking { BLOCKING } else { request }, matched);
            }
            Event::Probe(message, request) => {
                if let Found::Recorded(sent) =
                    self.messages.peek(Channel::into_rank(at.rank, &key.apply(message)), BLOCKING)
                {
                    self.observer.probe(at, sent);
                }
                if request != BLOCKING {
                    self.messages.take_by_probe(at, &key.apply(message), request);
                }
            }
            Event::Collective(collective, request) => self.play_collective(at, &collective, request),
            Event::Skipped(skipped) => self.play_skipped(at, skipped, key),
            Event::Switched { is_on, .. } => self.observer.switch(at, is_on),
            Event::Cancel(request) => self.messages.cancel(at, request),
            Event::Done(request) => {
                self.messages.done(at, request);
                self.observer.done(at, request);
            }
            Event::Failed => self.observer.fail(at),
            Event::Open(opened) => self.observer.open(at, &opened),
            Event::Access(access, request) => self.observer.access(at, &access, request),
            Event::Synchronised { handle, target } => self.observer.synchronised(at, handle, target.try_into().ok()),
            Event::Meeting(meeting, request) => self.observer.meet(at, &meeting, request),
            Event::Member { .. } | Event::Sending(_) | Event::Receiving(_) | Event::Detail(_) => {}
        }
    }

    /// Plays a thread's events until another's turn comes first. It returns the thread's next turn, unless the thread has
    /// ended or waits for a send.
    fn play_turn(&mut self, thread: usize, mut first_receive: FirstReceive) -> Option<Turn> {
        let (process, mut has_played) = (self.process(thread), false);
        while let Some(mut time) = self.next_time(thread, process) {
            let turn = Turn { time, thread };
            if has_played && self.ready.peek().is_some_and(|Reverse(other)| *other < turn) {
                return Some(turn);
            }
            let key = self.key_of_next(thread);
            if let Event::Receive(message, request) | Event::Probe(message, request) = self.lanes[thread].peek()
                && key.is_paired
            {
                let channel = Channel::into_rank(process.rank, &key.apply(*message));
                match self.messages.peek(channel, *request) {
                    // The message would arrive before it was sent.
                    Found::Recorded(sent) if sent.at.time > time && self.keeps_causality => {
                        let offset = &mut self.offsets[process.host];
                        *offset = offset.saturating_add(sent.at.time.saturating_sub(time));
                        time = sent.at.time;
                    }
                    Found::NotSent if first_receive == FirstReceive::MayWait && self.may_be_sent(channel) => {
                        self.parked.entry(channel.from as u32).or_default().entry(channel).or_default().push(thread);
                        return None;
                    }
                    _ => {}
                }
            }
            self.play_event(thread, process, time, key);
            (has_played, first_receive) = (true, FirstReceive::MayWait);
            self.steps += 1;
            if self.steps.is_multiple_of(STEPS_BETWEEN_PROGRESS) {
                (self.report_progress)(self.lanes.iter().map(|lane| lane.batch.bytes_read).sum());
            }
        }
        self.finish(thread);
        None
    }

    /// Any one of the threads that wait for a send.
    fn unpark_one(&mut self) -> Option<usize> {
        self.parked.retain(|_, by_channel| {
            by_channel.retain(|_, threads| !threads.is_empty());
            !by_channel.is_empty()
        });
        self.parked.values_mut().flat_map(FxHashMap::values_mut).find_map(Vec::pop)
    }

    fn play_all(&mut self) {
        for thread in 0..self.lanes.len() {
            let time = self.next_time(thread, self.process(thread)).unwrap_or(i64::MIN);
            self.ready.push(Reverse(Turn { time, thread }));
        }
        let mut own_turn = None;
        loop {
            // A turn that is handed back takes the place of the earliest, which costs half as much as adding and taking.
            let earliest = match own_turn {
                Some(turn) => self.ready.peek_mut().map(|mut earliest| std::mem::replace(&mut earliest.0, turn)),
                None => self.ready.pop().map(|Reverse(turn)| turn),
            };
            own_turn = match earliest {
                Some(turn) => self.play_turn(turn.thread, FirstReceive::MayWait),
                None => {
                    // Every thread waits, so this one's send is not among the events.
                    let Some(thread) = self.unpark_one() else { break };
                    self.play_turn(thread, FirstReceive::Unanswered)
                }
            };
        }
        let damaged_lanes = (0..self.lanes.len()).filter(|&thread| self.lanes[thread].batch.is_damaged);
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
            trace.place_absences();
        }
        if trace.has_absences() {
            let (mut no_one, mut pairing) = ((), Pairing::new(&trace));
            pairing.inference = Some(Inference::new(sites));
            let mut player =
                Player { keeps_causality: false, pairing: Some(pairing), ..Player::new(&trace, &mut no_one) };
            player.play_all();
            let offsets = player.pairing.take().and_then(|pairing| pairing.inference).map(Inference::finish);
            drop(player);
            trace.offsets = offsets.unwrap_or_default();
        }
        trace
    }

    /// Returns what could not be read.
    pub fn play(&self, observer: &mut impl Observer) -> Vec<Problem> {
        let mut player = Player::new(self, observer);
        player.play_all();
        let damaged = (0..self.threads.len()).filter(|&thread| player.lanes[thread].batch.is_damaged);
        let problem = |thread: usize| {
            let Process { rank, records, .. } = player.process(thread);
            let message = if player.lanes[thread].batch.was_overwritten {
                format!(
                    "rank {rank} has overwritten its events while they were read; `qmpi control trace off` keeps them"
                )
            } else {
                format!(
                    "only a part of {} can be read: its events are damaged",
                    self.run.shown(records.path()).display()
                )
            };
            Problem { ranks: vec![*rank], message }
        };
        damaged.filter(|&thread| player.process(thread).records.damage().is_none()).map(problem).collect()
    }
}
