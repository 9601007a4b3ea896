//! Plays the events of all ranks in time order, with each receive matched to its send.
//!
//! It holds only what is in flight. A host's clock is moved on whenever one of its messages would otherwise arrive
//! before it was sent; a first pass finds how far, so that the second starts with the clocks aligned.

mod matching;

pub use matching::{Matched, Sent};

use crate::results::Run;
use crate::sites::{LocalSites, SiteId, Sites, region_paths};
use crate::text::Progress;
use matching::{Channel, Matcher};
use qmpi_records::clock::Scale;
use qmpi_records::events::{Collective, Event, Message};
use qmpi_records::{Records, Stream, cells};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub struct Process {
    pub rank: u32,
    pub records: Records,
    pub sites: LocalSites,
    pub regions: FxHashMap<u64, Vec<String>>,
    host: usize,
}

impl Process {
    /// Whether its events are all that happened.
    pub fn is_whole(&self) -> bool {
        self.records.process.flags == 0 && self.records.process.stopped != 0 && self.records.damage.is_none()
    }
}

/// The events of one instance.
pub struct Trace {
    pub processes: Vec<Process>,
    /// One for each host: its cores share a counter, so its ranks share one scale.
    scales: Vec<Scale>,
    /// For each thread with events: its process, and its number there.
    pub lanes: Vec<(usize, u64)>,
}

/// Where and when an event happens. Times are nanoseconds since 1970, on the aligned clock.
#[derive(Clone, Copy)]
pub struct At {
    pub lane: usize,
    pub process: usize,
    pub rank: u32,
    pub time: i64,
    /// The call that the thread is in, or was last in, and when it was entered.
    pub site: Option<SiteId>,
    pub entered: i64,
}

/// A request is 0 for a blocking operation.
#[allow(unused_variables)]
pub trait Observer {
    /// What it keeps with a message in flight.
    type Note: Default;

    fn enter(&mut self, at: At) {}
    /// Every entered call and region is left, at the latest when its thread's events end.
    fn leave(&mut self, at: At, failed: bool) {}
    fn region(&mut self, at: At, name: &str, begins: bool) {}
    fn send(&mut self, at: At, message: &Message, id: u64, request: u64) -> Self::Note {
        Self::Note::default()
    }
    fn post(&mut self, at: At, request: u64) {}
    fn receive(&mut self, at: At, message: &Message, request: u64, matched: Matched<Self::Note>) {}
    fn probe(&mut self, at: At, sent: &Sent<Self::Note>) {}
    fn collective(&mut self, at: At, collective: &Collective, request: u64) {}
    fn done(&mut self, at: At, request: u64) {}
    /// At the end, for each message that nothing received or could have.
    fn unreceived(&mut self, sent: Sent<Self::Note>) {}
}

impl Observer for () {
    type Note = ();
}

enum Frame {
    Call { site: Option<SiteId>, entered: i64, failed: bool },
    Region(u64),
}

struct Lane {
    process: usize,
    stream: Stream,
    /// The next events with their ticks, up to the next one that has a time of its own.
    ahead: VecDeque<(u64, Event)>,
    tick: u64,
    time: i64,
    stack: Vec<Frame>,
}

impl Lane {
    /// What a call starts happens when it is entered; what it completes, when it is left.
    fn peek(&mut self) -> Option<(u64, Event)> {
        if self.ahead.is_empty() {
            let mut completing = None;
            for event in self.stream.by_ref() {
                let own = match event {
                    Event::Enter { tick, .. }
                    | Event::Leave { tick }
                    | Event::RegionBegin { tick, .. }
                    | Event::RegionEnd { tick } => Some(tick),
                    Event::Receive(..) | Event::Probe(..) | Event::Done(_) => {
                        completing.get_or_insert(self.ahead.len());
                        None
                    }
                    _ => None,
                };
                self.tick = own.unwrap_or(self.tick);
                self.ahead.push_back((self.tick, event));
                if own.is_some() || completing.is_none() || self.ahead.len() > 1 << 20 {
                    break;
                }
            }
            self.ahead.iter_mut().skip(completing.unwrap_or(usize::MAX)).for_each(|(tick, _)| *tick = self.tick);
        }
        self.ahead.front().copied()
    }
}

struct Player<'a, O: Observer> {
    trace: &'a Trace,
    observer: &'a mut O,
    lanes: Vec<Lane>,
    matcher: Matcher<O::Note>,
    /// What each host's clock has been moved on by.
    offsets: Vec<i64>,
    /// For each rank whose sends are all among its events: how many of its threads have more.
    senders: FxHashMap<u32, usize>,
    ready: BinaryHeap<Reverse<(i64, usize)>>,
    /// The threads whose next receive waits for a send that we have not come to, by the sender's rank.
    parked: FxHashMap<u32, Vec<(Channel, usize)>>,
}

impl<O: Observer> Player<'_, O> {
    fn time(&self, lane: usize, tick: u64) -> i64 {
        let host = self.trace.processes[self.lanes[lane].process].host;
        self.trace.scales[host].wall_time(tick).saturating_add(self.offsets[host]).max(self.lanes[lane].time)
    }

    fn at(&self, index: usize) -> At {
        let lane = &self.lanes[index];
        let call = lane.stack.iter().rev().find_map(|frame| {
            if let Frame::Call { site, entered, .. } = frame { Some((*site, *entered)) } else { None }
        });
        let (site, entered) = call.unwrap_or((None, lane.time));
        At {
            lane: index,
            process: lane.process,
            rank: self.trace.processes[lane.process].rank,
            time: lane.time,
            site,
            entered,
        }
    }

    /// Leaves frames down to the innermost of that kind. Those above it were jumped out of.
    fn close(&mut self, lane: usize, region: Option<bool>) {
        let is_it = |frame: &Frame| region == Some(matches!(frame, Frame::Region(_)));
        let depth =
            self.lanes[lane].stack.iter().rposition(is_it).unwrap_or(if region.is_none() { 0 } else { usize::MAX });
        while self.lanes[lane].stack.len() > depth {
            let at = self.at(lane);
            match self.lanes[lane].stack.pop() {
                Some(Frame::Call { failed, .. }) => self.observer.leave(at, failed),
                Some(Frame::Region(id)) => {
                    self.observer.region(at, self.trace.processes[at.process].region_name(id), false)
                }
                None => {}
            }
        }
    }

    fn wake(&mut self, sender: u32, only: Option<Channel>) {
        let parked = self
            .parked
            .get_mut(&sender)
            .into_iter()
            .flat_map(|parked| parked.extract_if(.., |(channel, _)| only.is_none_or(|only| only == *channel)));
        self.ready.extend(parked.map(|(_, lane)| Reverse((self.lanes[lane].time, lane))));
    }

    fn schedule(&mut self, lane: usize) {
        if let Some((tick, _)) = self.lanes[lane].peek() {
            return self.ready.push(Reverse((self.time(lane, tick), lane)));
        }
        self.close(lane, None);
        let rank = self.at(lane).rank;
        if self.senders.get_mut(&rank).is_some_and(|count| std::mem::replace(count, count.saturating_sub(1)) == 1) {
            self.wake(rank, None);
        }
    }

    /// Plays a thread's next event, unless it has to wait and may.
    fn step(&mut self, lane: usize, may_wait: bool) {
        let Some((tick, event)) = self.lanes[lane].peek() else { return };
        let process = &self.trace.processes[self.lanes[lane].process];
        if let Event::Receive(message, request) | Event::Probe(message, request) = event {
            let channel = Channel::into_rank(process.rank, &message);
            match self.matcher.sent_for(channel, request).map(|sent| sent.at.time) {
                Some(sent) => {
                    self.offsets[process.host] =
                        self.offsets[process.host].saturating_add(sent.saturating_sub(self.time(lane, tick)).max(0))
                }
                None if may_wait && self.senders.get(&(message.peer as u32)).is_some_and(|&count| count > 0) => {
                    return self.parked.entry(message.peer as u32).or_default().push((channel, lane));
                }
                None => {}
            }
        }
        self.lanes[lane].time = self.time(lane, tick);
        self.lanes[lane].ahead.pop_front();
        let at = self.at(lane);
        match event {
            Event::Enter { site, .. } => {
                self.lanes[lane].stack.push(Frame::Call {
                    site: process.sites.get(&site).map(|site| site.0),
                    entered: at.time,
                    failed: false,
                });
                self.observer.enter(self.at(lane));
            }
            Event::RegionBegin { region, .. } => {
                self.lanes[lane].stack.push(Frame::Region(region));
                self.observer.region(at, process.region_name(region), true);
            }
            Event::Leave { .. } | Event::RegionEnd { .. } => {
                self.close(lane, Some(matches!(event, Event::RegionEnd { .. })))
            }
            Event::Failed => {
                if let Some(Frame::Call { failed, .. }) = self.lanes[lane].stack.last_mut() {
                    *failed = true;
                }
            }
            Event::Send(message, request) => {
                let is_traced = self.trace.process_of(message.peer).is_some();
                let channel = self
                    .matcher
                    .send(at, message, request, is_traced, |id| self.observer.send(at, &message, id, request));
                self.wake(at.rank, Some(channel));
            }
            Event::Post(message, request) => {
                self.matcher.post(at, message, request);
                self.observer.post(at, request);
            }
            Event::Receive(message, request) => {
                self.observer.receive(at, &message, request, self.matcher.receive(at, &message, request))
            }
            Event::Probe(message, _) => {
                _ = self
                    .matcher
                    .sent_for(Channel::into_rank(at.rank, &message), 0)
                    .map(|sent| self.observer.probe(at, sent))
            }
            Event::Collective(collective, request) => self.observer.collective(at, &collective, request),
            Event::Cancel(request) => self.matcher.cancel(at, request),
            Event::Done(request) => {
                self.matcher.done(at, request);
                self.observer.done(at, request);
            }
        }
        self.schedule(lane);
    }

    fn play(&mut self) {
        let mut progress =
            Progress::new("merging", self.trace.processes.iter().map(|process| process.records.event_bytes()).sum());
        (0..self.lanes.len()).for_each(|lane| self.schedule(lane));
        for steps in 0u64.. {
            if let Some(Reverse((_, lane))) = self.ready.pop() {
                self.step(lane, true);
            } else if let Some((_, lane)) = self.parked.values_mut().find_map(Vec::pop) {
                // Every thread waits, so this send is not among the events.
                self.step(lane, false);
            } else {
                break;
            }
            if steps % (1 << 17) == 0 {
                progress.set(self.lanes.iter().map(|lane| lane.stream.bytes_read).sum());
            }
        }
    }
}

impl Process {
    fn region_name(&self, id: u64) -> &str {
        self.regions.get(&id).and_then(|path| path.last()).map_or("?", String::as_str)
    }
}

impl Trace {
    /// `visit` sees each file as it is read.
    pub fn load(
        run: &Run,
        instance: &str,
        sites: &mut Sites,
        problems: &mut Vec<(u32, String)>,
        mut visit: impl FnMut(&Records),
    ) -> Trace {
        let mut trace = Trace { processes: Vec::new(), scales: Vec::new(), lanes: Vec::new() };
        let mut hosts: FxHashMap<String, (usize, u64)> = FxHashMap::default();
        run.read(instance, problems, |records| {
            visit(&records);
            let (process, next) = (records.process, hosts.len());
            let (host, longest) = hosts.entry(records.text(process.host).into()).or_insert((next, 0));
            trace.scales.resize(trace.scales.len().max(*host + 1), Scale::of(&process));
            if process.last_ns.saturating_sub(process.first_ns) > *longest {
                (trace.scales[*host], *longest) = (Scale::of(&process), process.last_ns - process.first_ns);
            }
            trace.lanes.extend(records.streams(0).map(|stream| (trace.processes.len(), stream.thread)));
            trace.processes.push(Process {
                rank: process.rank as u32,
                sites: sites.of(&records),
                regions: region_paths(&records),
                host: *host,
                records,
            });
        });
        trace
    }

    pub fn process_of(&self, rank: i32) -> Option<&Process> {
        self.processes
            .binary_search_by_key(&(rank as u32), |process| process.rank)
            .ok()
            .map(|index| &self.processes[index])
    }

    /// A tick of a process on its host's clock, before that is aligned.
    pub fn wall_time(&self, process: &Process, tick: u64) -> i64 {
        self.scales[process.host].wall_time(tick)
    }

    fn pass<O: Observer>(&self, observer: &mut O, offsets: Vec<i64>, problems: &mut Vec<(u32, String)>) -> Vec<i64> {
        // All the buffers together stay near 32 MiB.
        let buffer = ((32 << 20) / self.lanes.len().max(1)).clamp(1 << 10, 64 << 10);
        let streams = self
            .processes
            .iter()
            .enumerate()
            .flat_map(|(index, process)| process.records.streams(buffer).map(move |stream| (index, stream)));
        let lanes = streams.map(|(process, stream)| Lane {
            process,
            stream,
            ahead: VecDeque::new(),
            tick: self.processes[process].records.process.first_tick,
            time: i64::MIN,
            stack: Vec::new(),
        });
        let mut senders = FxHashMap::default();
        let unpaused = self
            .lanes
            .iter()
            .map(|lane| &self.processes[lane.0])
            .filter(|process| process.records.process.flags & cells::PAUSED == 0);
        unpaused.for_each(|process| *senders.entry(process.rank).or_default() += 1);
        let mut player = Player {
            trace: self,
            observer,
            lanes: lanes.collect(),
            matcher: Matcher::default(),
            offsets,
            senders,
            ready: BinaryHeap::new(),
            parked: FxHashMap::default(),
        };
        player.play();
        for process in player.lanes.iter().filter(|lane| lane.stream.damaged).map(|lane| &self.processes[lane.process])
        {
            problems.push((
                process.rank,
                format!("only a part of {} can be read: its events are damaged", process.records.path.display()),
            ));
        }
        player.matcher.unreceived().for_each(|sent| player.observer.unreceived(sent));
        player.offsets
    }

    /// What to add to each host's clock.
    pub fn align(&self) -> Vec<i64> {
        let offsets = vec![0; self.scales.len()];
        if offsets.len() > 1 { self.pass(&mut (), offsets, &mut Vec::new()) } else { offsets }
    }

    /// From the first tool's loading to the last reading of a clock.
    pub fn span(&self, offsets: &[i64]) -> (i64, i64) {
        let time = |process: &Process, tick: u64| self.wall_time(process, tick).saturating_add(offsets[process.host]);
        let last = |process: &Process| {
            process
                .records
                .all::<cells::Standing>()
                .map(|standing| standing.since)
                .fold(process.records.process.last_tick, u64::max)
        };
        let start =
            self.processes.iter().map(|process| time(process, process.records.process.first_tick)).min().unwrap_or(0);
        (
            start,
            self.processes.iter().map(|process| time(process, last(process))).fold(start.saturating_add(1), i64::max),
        )
    }

    pub fn play<O: Observer>(&self, offsets: Vec<i64>, observer: &mut O, problems: &mut Vec<(u32, String)>) {
        self.pass(observer, offsets, problems);
    }
}
