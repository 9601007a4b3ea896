//! Turns each thread's events into its rank's steps.

use super::machine::{Machine, Rank};
use super::operation::{Action, Fate, Gathering, Hanging, Number, Operation, Receiving};
use crate::replay::{At, Channel, Trace};
use crate::report::check::findings::Findings;
use crate::sites::{SiteId, Sites};
use qmpi_model::{Function, Traits};
use qmpi_records::cells::Peer;
use qmpi_records::events::{BLOCKING, Detail, Event, Message, Part, RequestId};
use rustc_hash::{FxHashMap, FxHashSet};

/// A call that a thread is in.
#[derive(Default)]
struct Frame {
    site: Option<SiteId>,
    /// What it has started itself, and returns only after.
    own: Started,
    /// The requests that it waits for.
    awaited: Vec<RequestId>,
    /// It is a collective with data.
    moves_data: bool,
}

/// The operations of a call or a request.
#[derive(Clone, Copy, Default)]
struct Started {
    /// A send, or its part in a collective.
    giving: Option<Number>,
    receiving: Option<Number>,
}

impl Started {
    fn all(self) -> impl Iterator<Item = Number> {
        self.receiving.into_iter().chain(self.giving)
    }
}

pub struct Script<'a> {
    trace: &'a Trace<'a>,
    sites: &'a Sites,
    machine: Machine<'a>,
    /// By thread.
    frames: Vec<Vec<Frame>>,
    /// These three are by rank and request.
    requests: FxHashMap<(u32, RequestId), Started>,
    buffered: FxHashSet<(u32, RequestId)>,
    /// The messages that a matching probe has taken, which counts as their receive.
    probed: FxHashSet<(u32, RequestId)>,
}

impl<'a> Script<'a> {
    pub fn new(trace: &'a Trace<'a>, sites: &'a Sites) -> Script<'a> {
        let size =
            trace.processes.iter().map(|process| u64::from(process.rank) + 1).fold(trace.size().min(1 << 24), u64::max);
        let mut ranks = Vec::from_iter((0..size).map(|_| Rank::default()));
        for process in &trace.processes {
            let rank = &mut ranks[process.rank as usize];
            rank.is_known = !process.was_paused() && process.records.damage().is_none();
            rank.has_lost_its_end = process.has_lost_its_end();
        }
        for pair in trace.threads.windows(2).filter(|pair| pair[0].process == pair[1].process) {
            ranks[trace.processes[pair[0].process].rank as usize].is_threaded = true;
        }
        Script {
            trace,
            sites,
            machine: Machine::new(ranks, Findings::new(sites)),
            frames: trace.threads.iter().map(|_| Vec::new()).collect(),
            requests: FxHashMap::default(),
            buffered: FxHashSet::default(),
            probed: FxHashSet::default(),
        }
    }

    fn function_at(&self, site: Option<SiteId>) -> Option<Function> {
        self.sites.all[site?].model
    }

    /// Where the operations of a request, or else of the thread's call, are kept. A poll has no frame.
    fn started(&mut self, at: At, request: RequestId) -> Option<&mut Started> {
        if request == BLOCKING {
            return self.frames[at.thread].last_mut().map(|frame| &mut frame.own);
        }
        Some(self.requests.entry((at.rank, request)).or_default())
    }

    fn give(&mut self, at: At, request: RequestId, action: Action, is_loose: bool) {
        let number = self.machine.begin(Operation { is_loose, ..Operation::new(at.rank, at.site, action) });
        if let Some(started) = self.started(at, request) {
            started.giving = Some(number);
        }
    }

    fn send(&mut self, at: At, message: &Message, request: RequestId) {
        let is_buffered = self.function_at(at.site).map(Function::blocking) == Some(Function::BSEND)
            || self.buffered.contains(&(at.rank, request));
        self.give(
            at,
            request,
            Action::Send { channel: Channel::out_of(at.rank, message), bytes: message.bytes },
            is_buffered,
        );
    }

    fn begin_receive(&mut self, at: At, message: &Message, room: u64, only_looks: bool) -> Number {
        let asked = Channel::into_rank(at.rank, message);
        let receiving = Receiving { asked, found: Some(asked).filter(|asked| !asked.is_wildcard()), room, only_looks };
        let is_loose = asked.from < 0 && asked.from != Peer::ANY_RANK;
        self.machine.begin(Operation { is_loose, ..Operation::new(at.rank, at.site, Action::Receive(receiving)) })
    }

    fn post(&mut self, at: At, message: &Message, request: RequestId) {
        let function = self.function_at(at.site);
        let room = if function.is_some_and(|function| function.is(Traits::PROBES)) { u64::MAX } else { message.bytes };
        let number = self.begin_receive(at, message, room, function == Some(Function::PROBE));
        let earlier = self.started(at, request).and_then(|started| started.receiving.replace(number));
        // A persistent receive has taken a message, and has not said which.
        self.machine.is_unreliable |= earlier.is_some() && request != BLOCKING;
    }

    /// A blocking receive or a probe has found its message. If it was not announced, it may have had a wildcard or have been a
    /// poll, so the rank is not taken to be bound to it.
    fn find(&mut self, at: At, message: &Message, only_looks: bool) {
        match self.started(at, BLOCKING).and_then(|started| started.receiving) {
            Some(number) => self.machine.resolve(number, Channel::into_rank(at.rank, message)),
            None => {
                let number = self.begin_receive(at, message, u64::MAX, only_looks);
                self.machine.end(at.rank, number, None);
            }
        }
    }

    /// A request's operation has completed. Only a call that had no choice binds the rank to it.
    fn complete(
        &mut self,
        at: At,
        request: RequestId,
        part: impl FnOnce(&mut Started) -> Option<Number>,
    ) -> Option<Number> {
        let started = self.requests.get_mut(&(at.rank, request))?;
        let number = part(started);
        if started.all().next().is_none() {
            self.requests.remove(&(at.rank, request));
        }
        let site =
            at.site.filter(|&site| matches!(self.function_at(Some(site)), Some(Function::WAIT | Function::WAITALL)));
        self.machine.end(at.rank, number?, site);
        number
    }

    fn join(&mut self, at: At, request: RequestId, gathering: Gathering, members: u64) {
        // A neighbourhood collective has no reason to wait for any but the neighbours.
        let is_loose = self.function_at(at.site).is_none_or(|function| function.is(Traits::NEIGHBOR));
        self.machine.note_member(gathering.series, members, at.rank);
        self.give(at, request, Action::Join { gathering, members }, is_loose);
    }

    /// A collective that fails and has moved nothing was refused, and gives its number to the next. Of any other, it is not
    /// known whether the other ranks have seen it.
    fn fail(&mut self, at: At) {
        let Some(&Frame { own, moves_data, site, .. }) = self.frames[at.thread].last() else { return };
        let is_meeting = self.function_at(site).is_none_or(|function| !function.is(Traits::COLLECTIVE));
        for number in own.all() {
            match self.machine.operations.get(&number).map(|operation| operation.action) {
                Some(Action::Join { .. }) if is_meeting => {}
                Some(Action::Join { members: 2.., .. }) if moves_data => self.machine.is_unreliable = true,
                _ => self.machine.make_void(number),
            }
        }
    }

    fn cancel(&mut self, at: At, request: RequestId) {
        let started = self.requests.get(&(at.rank, request)).copied().unwrap_or_default();
        self.machine.is_unreliable |= started.giving.is_some();
        if let Some(operation) = started.receiving.and_then(|number| self.machine.operations.get_mut(&number)) {
            operation.is_loose = true;
        }
    }

    pub fn event(&mut self, at: At, event: &Event) {
        if self.machine.rank(at.rank as i32).is_none() {
            return;
        }
        match *event {
            Event::Enter { site, .. } => {
                let site = self.trace.processes[at.process].sites.get(site).map(|site| site.id());
                self.frames[at.thread].push(Frame { site, ..Frame::default() });
            }
            Event::Leave { .. } => {
                let frame = self.frames[at.thread].pop().unwrap_or_default();
                frame.own.all().for_each(|number| self.machine.end(at.rank, number, frame.site));
                self.machine.catch_up();
            }
            Event::Send(_, BLOCKING) if self.started(at, BLOCKING).is_some_and(|started| started.giving.is_some()) => {}
            Event::Sending(message) => self.send(at, &message, BLOCKING),
            Event::Send(message, request) => self.send(at, &message, request),
            Event::Receiving(message) => self.post(at, &message, BLOCKING),
            Event::Post(_, request) if self.probed.contains(&(at.rank, request)) => {}
            Event::Post(message, request) => self.post(at, &message, request),
            Event::Receive(message, BLOCKING) => self.find(at, &message, false),
            Event::Receive(_, request) if self.probed.remove(&(at.rank, request)) => {}
            Event::Receive(message, request) => match self.complete(at, request, |started| started.receiving.take()) {
                Some(number) => self.machine.resolve(number, Channel::into_rank(at.rank, &message)),
                None => self.machine.is_unreliable = true,
            },
            Event::Probe(message, request) => {
                self.find(at, &message, request == BLOCKING);
                self.probed.extend((request != BLOCKING).then_some((at.rank, request)));
            }
            Event::Done(request)
                if self.requests.get(&(at.rank, request)).is_some_and(|started| started.giving.is_some()) =>
            {
                self.complete(at, request, |started| started.giving.take());
            }
            Event::Done(request) => {
                let cancelled = self.complete(at, request, |started| started.receiving.take());
                cancelled.into_iter().for_each(|number| self.machine.make_void(number));
            }
            Event::Collective(call, request) if call.comm != 0 && call.number != 0 => {
                if let Some(frame) = self.frames[at.thread].last_mut() {
                    frame.moves_data = call.sent != 0 || call.received != 0;
                }
                self.join(at, request, Gathering { series: call.comm, number: call.number }, call.members)
            }
            Event::Meeting(meeting, request) if meeting.part == Part::Joins => {
                self.join(at, request, Gathering { series: meeting.series, number: meeting.number }, meeting.members)
            }
            Event::Member { comm, size, .. } => self.machine.note_member(comm, size, at.rank),
            Event::Failed => self.fail(at),
            Event::Cancel(request) => self.cancel(at, request),
            Event::Detail(Detail::Awaits(request)) => {
                self.frames[at.thread].last_mut().into_iter().for_each(|frame| frame.awaited.push(request))
            }
            Event::Detail(Detail::NeedsNoReceive(request)) => drop(self.buffered.insert((at.rank, request))),
            _ => {}
        }
    }

    /// There is none if the call has a way out that is not known, such as a request that `check` does not follow.
    fn hanging(&self, rank: u32, frame: &Frame) -> Option<Hanging> {
        let needs_any = matches!(self.function_at(frame.site), Some(Function::WAITANY | Function::WAITSOME));
        let awaited = Vec::from_iter(frame.awaited.iter().map(|&request| self.requests.get(&(rank, request))));
        if needs_any && (awaited.is_empty() || awaited.iter().any(Option::is_none)) {
            return None;
        }
        let operations =
            frame.own.all().chain(awaited.into_iter().flatten().flat_map(|started| started.all())).collect();
        Some(Hanging { site: frame.site?, operations, needs_any })
    }

    /// It gives nothing if the events have turned out to be incomplete.
    pub fn finish(mut self) -> Option<Findings<'a>> {
        for process in self.trace.processes.iter().filter(|process| process.is_whole()) {
            self.machine.ranks[process.rank as usize].fate = Fate::Finished(super::super::last_call(process));
        }
        for (thread, frames) in self.trace.threads.iter().zip(&self.frames) {
            let process = &self.trace.processes[thread.process];
            let last = frames.last().filter(|_| process.cut_off_at().is_some() && process.records.process.exited == 0);
            if let Some(call) = last.and_then(|frame| self.hanging(process.rank, frame)) {
                self.machine.ranks[process.rank as usize].fate = Fate::Hangs(call);
            }
        }
        self.machine.finish()
    }
}
