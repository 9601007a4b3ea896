//! Takes the ranks' steps, and pairs their operations.

use super::operation::{Action, Fate, Gathering, Number, Operation, Receiving, Step};
use crate::replay::Channel;
use crate::report::check::findings::{Fault, Findings};
use crate::report::check::rules;
use crate::sites::SiteId;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// A step is taken only when this many later ones are known, so that it is known what a wildcard has matched.
const LOOKAHEAD: Number = 1 << 17;
/// How many channels are looked at for a message that a wildcard could take.
const MAX_SEARCHED: usize = 256;

#[derive(Default)]
pub struct Rank {
    pub steps: VecDeque<(Number, Step)>,
    pub fate: Fate,
    /// Its operations are all among the events, as far as those go.
    pub is_known: bool,
    /// Several threads call MPI, so it is never taken to wait.
    pub is_threaded: bool,
    /// Its events have reached their limit, or it was killed.
    pub has_lost_its_end: bool,
}

pub struct Machine<'a> {
    pub ranks: Vec<Rank>,
    pub operations: FxHashMap<Number, Operation>,
    /// The operations that have not met their partner, in order.
    pub sends: BTreeMap<Channel, VecDeque<Number>>,
    receives: FxHashMap<Channel, VecDeque<Number>>,
    /// Those of the receives that have a wildcard, and those whose message is not known, by their rank and communicator.
    wildcards: FxHashMap<(i32, u64), BTreeSet<Number>>,
    pub arrived: FxHashMap<Gathering, Vec<Number>>,
    /// By communicator or series, unless it has all ranks.
    pub members: FxHashMap<u64, BTreeSet<u32>>,
    runnable: Vec<u32>,
    /// By their next step: the ranks that stand before a receive from any source, and those that wait.
    held: BTreeSet<(Number, u32)>,
    waiting: BTreeSet<(Number, u32)>,
    latest: Number,
    /// No later step is taken.
    pub horizon: Number,
    /// Some operations are missing from the events.
    pub is_unreliable: bool,
    /// The calls for which a potential deadlock has been reported, and how many nodes the search may still visit.
    pub blamed: FxHashMap<SiteId, Fault<'a>>,
    pub budget: u64,
    /// The operations in the cycles of those findings.
    pub buffered: Vec<(Number, Fault<'a>)>,
    pub findings: Findings<'a>,
}

impl<'a> Machine<'a> {
    pub fn new(ranks: Vec<Rank>, findings: Findings<'a>) -> Machine<'a> {
        Machine {
            ranks,
            operations: FxHashMap::default(),
            sends: BTreeMap::new(),
            receives: FxHashMap::default(),
            wildcards: FxHashMap::default(),
            arrived: FxHashMap::default(),
            members: FxHashMap::default(),
            runnable: Vec::new(),
            held: BTreeSet::new(),
            waiting: BTreeSet::new(),
            latest: 0,
            horizon: 0,
            is_unreliable: false,
            blamed: FxHashMap::default(),
            budget: 1 << 22,
            buffered: Vec::new(),
            findings,
        }
    }

    pub fn rank(&self, rank: i32) -> Option<&Rank> {
        self.ranks.get(usize::try_from(rank).ok()?).filter(|rank| rank.is_known)
    }

    fn add_step(&mut self, rank: u32, step: impl FnOnce(Number) -> Step) -> Number {
        self.latest += 1;
        self.ranks[rank as usize].steps.push_back((self.latest, step(self.latest)));
        self.latest
    }

    pub fn begin(&mut self, operation: Operation) -> Number {
        let number = self.add_step(operation.rank, Step::Start);
        self.operations.insert(number, operation);
        number
    }

    /// `site` is that of a call which has waited for nothing but the operation's end.
    pub fn end(&mut self, rank: u32, operation: Number, site: Option<SiteId>) {
        self.add_step(rank, |_| Step::Await(operation, site));
    }

    pub fn note_member(&mut self, series: u64, members: u64, rank: u32) {
        if members != self.ranks.len() as u64 {
            self.members.entry(series).or_default().insert(rank);
        }
    }

    /// A receive has got a message from this channel.
    pub fn resolve(&mut self, number: Number, channel: Channel) {
        if let Some(Operation { action: Action::Receive(receiving), is_started, is_loose, .. }) =
            self.operations.get_mut(&number)
            && receiving.found.replace(channel).is_none()
            && *is_started
        {
            *is_loose = true;
            self.post(number, channel);
        }
    }

    pub fn make_void(&mut self, number: Number) {
        let Some(operation) = self.operations.get_mut(&number) else { return };
        self.is_unreliable |= operation.is_complete && !matches!(operation.action, Action::Join { .. });
        operation.is_void = true;
        let queue = match operation.action {
            Action::Send { channel, .. } => self.sends.get_mut(&channel),
            Action::Receive(receiving) => receiving.found.and_then(|channel| self.receives.get_mut(&channel)),
            Action::Join { .. } => None,
        };
        if let Some(queue) = queue {
            queue.retain(|&other| other != number);
        }
        self.complete(number);
    }

    fn complete(&mut self, number: Number) {
        let Some(operation) = self.operations.get_mut(&number) else { return };
        operation.is_complete = true;
        self.runnable.push(operation.rank);
        if let Some(Receiving { asked, .. }) = operation.receiving().filter(|receiving| receiving.asked.is_wildcard()) {
            self.wildcards.entry((asked.to, asked.comm)).or_default().remove(&number);
        }
        if operation.is_dropped {
            self.operations.remove(&number);
        }
    }

    /// The pending receives with a wildcard that could take a message from this channel.
    pub fn wildcards_for(&self, channel: Channel) -> impl Iterator<Item = Receiving> {
        let pending = self.wildcards.get(&(channel.to, channel.comm)).into_iter().flatten();
        pending
            .filter_map(|number| self.operations.get(number)?.receiving())
            .filter(move |receiving| receiving.asked.admits(channel))
    }

    /// The first pending send on each channel that a receive admits.
    pub fn offers(&self, asked: Channel) -> impl Iterator<Item = (Channel, &Operation)> {
        let (first, last) = if asked.from < 0 { (0, i32::MAX) } else { (asked.from, asked.from) };
        let channels =
            self.sends.range(Channel { from: first, tag: 0, ..asked }..=Channel { from: last, tag: i32::MAX, ..asked });
        let admitted = channels.filter(move |(channel, _)| asked.admits(**channel));
        admitted.filter_map(|(&channel, queue)| Some((channel, self.operations.get(queue.front()?)?)))
    }

    pub fn report_too_small(&mut self, receive: &Operation, send: &Operation) {
        let is_sure = |operation: &Operation| !self.ranks[operation.rank as usize].is_threaded;
        if let (Some(Receiving { room, .. }), Action::Send { bytes, .. }, Some(site)) =
            (receive.receiving(), send.action, receive.site)
            && bytes > room
            && !receive.is_loose
            && is_sure(receive)
            && is_sure(send)
        {
            let message =
                || format!("the buffer has {room} bytes, and the message from rank {} has {bytes}", send.rank);
            self.findings.add(Fault { rule: rules::TOO_SMALL, site, other: send.site }, &[receive.rank], 1, message);
        }
    }

    /// Pairs a channel's sends and receives, as far as it has both.
    fn pair(&mut self, channel: Channel) {
        while let Some(&send) = self.sends.get(&channel).and_then(VecDeque::front)
            && let Some(receive) = self.receives.get_mut(&channel).and_then(VecDeque::pop_front)
        {
            let (receiving, sending) = (self.operations[&receive], self.operations[&send]);
            if receiving.receiving().is_some_and(|receiving| !receiving.only_looks) {
                if matches!((receiving.action, sending.action), (Action::Receive(Receiving { room, .. }), Action::Send { bytes, .. }) if bytes > room)
                    && self.wildcards_for(channel).all(|pending| pending.found.is_some())
                {
                    self.report_too_small(&receiving, &sending);
                }
                if let Some(queue) = self.sends.get_mut(&channel)
                    && queue.pop_front().is_some()
                    && queue.is_empty()
                {
                    self.sends.remove(&channel);
                }
                self.complete(send);
            }
            self.complete(receive);
        }
        if self.receives.get(&channel).is_some_and(VecDeque::is_empty) {
            self.receives.remove(&channel);
        }
    }

    fn post(&mut self, number: Number, channel: Channel) {
        if channel.comm == 0 || self.rank(channel.from).is_none() {
            return self.complete(number);
        }
        self.receives.entry(channel).or_default().push_back(number);
        self.pair(channel);
    }

    fn start(&mut self, number: Number) {
        let Some(operation) = self.operations.get_mut(&number).filter(|operation| !operation.is_void) else { return };
        operation.is_started = true;
        let action = operation.action;
        match action {
            Action::Send { channel, .. } if channel.comm == 0 || self.rank(channel.to).is_none() => {
                self.complete(number)
            }
            Action::Send { channel, .. } => {
                self.sends.entry(channel).or_default().push_back(number);
                self.pair(channel);
            }
            Action::Receive(Receiving { asked, found, .. }) => {
                if asked.is_wildcard() {
                    self.wildcards.entry((asked.to, asked.comm)).or_default().insert(number);
                }
                found.into_iter().for_each(|channel| self.post(number, channel));
            }
            Action::Join { gathering, members } => {
                let arrived = self.arrived.entry(gathering).or_default();
                arrived.push(number);
                if arrived.len() as u64 >= members {
                    self.arrived.remove(&gathering).into_iter().flatten().for_each(|member| self.complete(member));
                }
            }
        }
    }

    fn drop_operation(&mut self, number: Number) {
        match self.operations.get_mut(&number) {
            Some(operation) if !operation.is_complete => operation.is_dropped = true,
            _ => drop(self.operations.remove(&number)),
        }
    }

    fn take_step(&mut self, rank: u32) {
        match self.ranks[rank as usize].steps.pop_front() {
            Some((_, Step::Start(operation))) => self.start(operation),
            Some((_, Step::Await(operation, _))) => self.drop_operation(operation),
            None => {}
        }
    }

    fn run(&mut self, rank: u32) {
        let is_threaded = self.ranks[rank as usize].is_threaded;
        while let Some(&(number, step)) =
            self.ranks[rank as usize].steps.front().filter(|(number, _)| *number <= self.horizon)
        {
            let (Step::Start(operation) | Step::Await(operation, _)) = step;
            let pending = self.operations.get(&operation).filter(|operation| !operation.is_complete && !is_threaded);
            match (step, pending) {
                (Step::Start(_), Some(Operation { action: Action::Receive(receiving), .. }))
                    if receiving.asked.from < 0 =>
                {
                    self.held.insert((number, rank));
                    return;
                }
                (Step::Await(..), Some(_)) => {
                    self.waiting.insert((number, rank));
                    return;
                }
                (Step::Await(..), None) => drop(self.waiting.remove(&(number, rank))),
                (Step::Start(_), _) => {}
            }
            self.take_step(rank);
        }
    }

    /// A receive from any source is about to be posted, and nothing else can happen first.
    fn look_for_race(&mut self, number: Number) {
        let receive = self.operations[&number];
        let (Some(Receiving { asked, found: Some(found), .. }), Some(site)) = (receive.receiving(), receive.site)
        else {
            return;
        };
        let is_rival = |(channel, _): &(Channel, &Operation)| {
            channel.from != found.from && self.wildcards_for(*channel).all(|pending| pending.found.is_some())
        };
        let rival = self.offers(asked).take(MAX_SEARCHED).find(is_rival).map(|(_, send)| *send);
        if let Some(rival) = rival {
            let message = || {
                format!("it took a message from rank {}, and could have taken one from rank {}", found.from, rival.rank)
            };
            self.findings.add(Fault { rule: rules::RACE, site, other: rival.site }, &[receive.rank], 1, message);
        }
    }

    /// The wait that really ended first is let through.
    fn excuse(&mut self, rank: u32) {
        let Some(&(_, Step::Await(number, site))) = self.ranks[rank as usize].steps.front() else { return };
        let operation = self.operations[&number];
        match (operation.receiving(), site) {
            (Some(Receiving { found, .. }), _) => {
                let sender = found.and_then(|channel| self.rank(channel.from));
                self.is_unreliable |= !operation.is_loose && sender.is_some_and(|sender| !sender.has_lost_its_end);
            }
            (None, Some(site)) if !operation.is_loose => self.blame_early_return(rank, site),
            _ => {}
        }
    }

    /// Takes steps until each rank has reached the horizon, or is stuck at a step after `sure`.
    fn play(&mut self, sure: Number) {
        self.runnable = (0..self.ranks.len() as u32).collect();
        loop {
            while let Some(rank) = self.runnable.pop() {
                self.run(rank);
            }
            let rank = if let Some(&(number, rank)) = self.held.first().filter(|(number, _)| *number <= sure) {
                self.held.pop_first();
                self.look_for_race(number);
                rank
            } else if let Some(&(_, rank)) = self.waiting.first().filter(|(number, _)| *number <= sure) {
                self.waiting.pop_first();
                self.excuse(rank);
                rank
            } else {
                return;
            };
            self.take_step(rank);
            self.runnable.push(rank);
        }
    }

    /// Keeps the steps that are still to be taken within bounds.
    pub fn catch_up(&mut self) {
        if self.latest - self.horizon > 2 * LOOKAHEAD {
            self.horizon = self.latest - LOOKAHEAD;
            self.play(self.horizon - LOOKAHEAD);
        }
    }

    /// There are no more steps. It gives nothing if they have turned out to be incomplete.
    pub fn finish(mut self) -> Option<Findings<'a>> {
        self.horizon = Number::MAX;
        self.play(Number::MAX);
        self.blame_hangs();
        self.excuse_unreceived();
        (!self.is_unreliable).then_some(self.findings)
    }

    /// The ranks that are known to be members and have not come.
    pub fn absent_from(&self, gathering: Gathering, members: u64) -> Vec<u32> {
        let arrived = self.arrived.get(&gathering).into_iter().flatten();
        let present = FxHashSet::from_iter(arrived.filter_map(|number| Some(self.operations.get(number)?.rank)));
        let known: Vec<u32> = match self.members.get(&gathering.series) {
            _ if members == self.ranks.len() as u64 => (0..members as u32).collect(),
            known => known.into_iter().flatten().copied().collect(),
        };
        known.into_iter().filter(|rank| !present.contains(rank)).collect()
    }
}
