//! How much of the time in MPI is waiting for another rank, where, and for whom.

use super::Reading;
use super::annotations::Values;
use super::spread::{Efficiency, RankTime};
use super::timeline::Timeline;
use crate::replay::{At, Matched, Observer, Sent, Trace};
use crate::results::Run;
use crate::sites::{Site, SiteId, Sites};
use qmpi_records::clock::Scale;
use qmpi_records::events::{Collective, Message};
use qmpi_sdk::Traits;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    LateSender,
    LateReceiver,
    Collective,
}

impl Kind {
    pub fn words(self) -> &'static str {
        ["late sender", "late receiver", "collective"][self as usize]
    }
}

#[derive(Serialize)]
pub struct Wait {
    pub kind: Kind,
    #[serde(flatten)]
    pub site: Rc<Site>,
    pub seconds: f64,
    /// The ranks that have a noticeable part in it.
    pub ranks: Vec<u32>,
    /// The rank that was waited for longest, and for how long.
    pub for_rank: u32,
    pub for_rank_seconds: f64,
}

#[derive(Default, Serialize)]
pub struct Waits {
    pub calls: u64,
    pub messages: u64,
    /// The limit on disk ended it early.
    pub truncated: bool,
    pub mpi_seconds: f64,
    pub waiting_seconds: f64,
    pub waiting_by_kind: BTreeMap<Kind, f64>,
    /// The longest first.
    pub waits: Vec<Wait>,
    pub rank_times: Vec<RankTime>,
    #[serde(flatten)]
    pub efficiency: Efficiency,
    pub values: Values,
    #[serde(skip)]
    pub timeline: Option<Timeline>,
}

/// A call, which several messages may keep waiting at once: each moment of it is charged only once.
struct Call {
    at: At,
    left: Cell<Option<i64>>,
    charged_until: Cell<i64>,
    in_inner_calls: Cell<i64>,
}

/// A send waits for its receive to be posted. We learn of that, and of the call that completes it, in either order.
#[derive(Default)]
struct Handshake {
    posted: Option<(i64, u32)>,
    completing: Option<Rc<Call>>,
}

/// The ranks that have entered one collective so far.
#[derive(Default)]
struct Meeting {
    latest: Option<(i64, u32)>,
    root: Option<(i64, u32)>,
    inside: u64,
}

enum Pending {
    Send(Rc<RefCell<Handshake>>),
    Collective { key: (u64, u64), only_root: bool },
}

#[derive(Default)]
struct Tally {
    by_waiter: FxHashMap<u32, f64>,
    by_cause: FxHashMap<u32, f64>,
}

struct Analysis<'a> {
    sites: &'a Sites,
    waits: Waits,
    stacks: Vec<Vec<(Rc<Call>, Option<Pending>)>>,
    /// For each thread: its seconds in MPI, and of those waiting.
    busy: Vec<(f64, f64)>,
    requests: FxHashMap<(u32, u64), Pending>,
    /// How many collectives each rank has entered on each communicator.
    turns: FxHashMap<(u32, u64), u64>,
    meetings: FxHashMap<(u64, u64), Meeting>,
    tallies: FxHashMap<(Kind, SiteId), Tally>,
}

impl Analysis<'_> {
    fn current(&self, at: At) -> Option<Rc<Call>> {
        self.stacks[at.lane].last().map(|(call, _)| call.clone())
    }

    fn charge(&mut self, call: &Call, kind: Kind, (until, cause): (i64, u32)) {
        let (from, until) = (call.charged_until.get(), until.min(call.left.get().unwrap_or(i64::MAX)));
        let Some(site) = call.at.site.filter(|_| until > from && cause != call.at.rank) else { return };
        call.charged_until.set(until);
        let (seconds, tally) = (until.saturating_sub(from) as f64 / 1e9, self.tallies.entry((kind, site)).or_default());
        *tally.by_waiter.entry(call.at.rank).or_default() += seconds;
        *tally.by_cause.entry(cause).or_default() += seconds;
        self.busy[call.at.lane].1 += seconds;
        self.waits.timeline.iter_mut().for_each(|timeline| timeline.add_waiting(call.at.lane, from, until));
    }

    fn settle(&mut self, handshake: &Handshake) {
        // A send that was over before the receive was posted did not wait for it.
        if let Some((call, posted)) = handshake
            .completing
            .as_ref()
            .zip(handshake.posted)
            .filter(|(call, posted)| call.left.get().is_none_or(|left| posted.0 <= left))
        {
            self.charge(call, Kind::LateReceiver, posted);
        }
    }

    fn complete(&mut self, pending: Pending, call: Rc<Call>) {
        match pending {
            Pending::Send(handshake) => {
                handshake.borrow_mut().completing = Some(call);
                self.settle(&handshake.borrow());
            }
            Pending::Collective { key, only_root } => {
                let Some(meeting) = self.meetings.get_mut(&key) else { return };
                meeting.inside -= 1;
                let cause = if only_root { meeting.root } else { meeting.latest };
                // Those who come later have nobody here to wait for.
                if meeting.inside == 0 {
                    self.meetings.remove(&key);
                }
                cause.into_iter().for_each(|cause| self.charge(&call, Kind::Collective, cause));
            }
        }
    }

    fn begin(&mut self, at: At, request: u64, pending: Pending) {
        match self.stacks[at.lane].last_mut() {
            Some((_, blocking)) if request == 0 => *blocking = Some(pending),
            _ => _ = self.requests.insert((at.rank, request), pending),
        }
    }
}

impl Observer for Analysis<'_> {
    type Note = Rc<RefCell<Handshake>>;

    fn enter(&mut self, at: At) {
        self.waits.calls += 1;
        self.stacks[at.lane].push((
            Rc::new(Call { at, left: None.into(), charged_until: at.time.into(), in_inner_calls: 0.into() }),
            None,
        ));
    }

    fn leave(&mut self, at: At, _: bool) {
        let Some((call, pending)) = self.stacks[at.lane].pop() else { return };
        call.left.set(Some(at.time));
        let taken = at.time.saturating_sub(call.at.time);
        self.current(at).inspect(|outer| outer.in_inner_calls.set(outer.in_inner_calls.get().saturating_add(taken)));
        if !at.site.is_some_and(|site| self.sites.all[site].is(Traits::LIFE_CYCLE)) {
            self.busy[at.lane].0 += taken.saturating_sub(call.in_inner_calls.get()) as f64 / 1e9;
        }
        self.waits.timeline.iter_mut().for_each(|timeline| timeline.add_call(at.lane, at.site, call.at.time, at.time));
        pending.into_iter().for_each(|pending| self.complete(pending, call.clone()));
    }

    fn send(&mut self, at: At, _: &Message, _: u64, request: u64) -> Self::Note {
        self.waits.messages += 1;
        let handshake = Self::Note::default();
        self.begin(at, request, Pending::Send(handshake.clone()));
        handshake
    }

    fn receive(&mut self, at: At, _: &Message, _: u64, matched: Matched<Self::Note>) {
        if let Some(sent) = matched.sent {
            self.probe(at, &sent);
            sent.note.borrow_mut().posted = Some((matched.posted.time, at.rank));
            self.settle(&sent.note.borrow());
        }
    }

    fn probe(&mut self, at: At, sent: &Sent<Self::Note>) {
        self.current(at).inspect(|call| self.charge(call, Kind::LateSender, (sent.at.time, sent.at.rank)));
    }

    fn collective(&mut self, at: At, collective: &Collective, request: u64) {
        let Some(site) = at.site.map(|site| &self.sites.all[site]).filter(|_| collective.comm != 0) else { return };
        let key =
            (collective.comm, *self.turns.entry((at.rank, collective.comm)).and_modify(|turn| *turn += 1).or_default());
        let (meeting, is_root) = (self.meetings.entry(key).or_default(), collective.root == at.rank as i32);
        meeting.inside += 1;
        meeting.latest = meeting.latest.max(Some((at.time, at.rank)));
        meeting.root = meeting.root.or(is_root.then_some((at.time, at.rank)));
        let only_root = !is_root && collective.root >= 0 && collective.sent == 0 && !site.is(Traits::NEIGHBOR);
        self.begin(at, request, Pending::Collective { key, only_root });
    }

    fn done(&mut self, at: At, request: u64) {
        if let Some((pending, call)) = self.requests.remove(&(at.rank, request)).zip(self.current(at)) {
            self.complete(pending, call);
        }
    }
}

impl Waits {
    pub(super) fn read(run: &Run, instance: &str, reading: &mut Reading, with_timeline: bool) -> Waits {
        let mut waits = Waits::default();
        let trace = Trace::load(run, instance, &mut reading.sites, &mut reading.problems, |records| {
            reading.facts.add(records);
            waits.values.add(records);
            waits.truncated |= records.process.flags & qmpi_records::cells::CAPPED != 0;
        });
        waits.values.finish();
        let (offsets, lanes) = (trace.align(), trace.lanes.len());
        waits.timeline = with_timeline.then(|| Timeline::new(&trace, trace.span(&offsets)));
        let (requests, turns, meetings, tallies) = Default::default();
        let stacks = (0..lanes).map(|_| Vec::new()).collect();
        let mut analysis = Analysis {
            sites: &reading.sites,
            waits,
            stacks,
            busy: vec![(0.0, 0.0); lanes],
            requests,
            turns,
            meetings,
            tallies,
        };
        trace.play(offsets, &mut analysis, &mut reading.problems);

        let Analysis { mut waits, busy, tallies, .. } = analysis;
        let mut busiest = vec![(0.0, 0.0); trace.processes.len()];
        for (&(process, _), times) in trace.lanes.iter().zip(busy) {
            (waits.mpi_seconds, waits.waiting_seconds) = (waits.mpi_seconds + times.0, waits.waiting_seconds + times.1);
            busiest[process] = if times.0 > busiest[process].0 { times } else { busiest[process] };
        }
        for (process, (mpi, waiting)) in trace.processes.iter().zip(busiest) {
            let seconds = Scale::of(&process.records.process).seconds(super::recorded_time(&process.records));
            waits
                .rank_times
                .push(RankTime { waiting_seconds: Some(waiting), ..RankTime::new(process.rank, seconds, mpi) });
        }
        waits.efficiency = Efficiency::of(&waits.rank_times);
        for ((kind, site), tally) in tallies {
            let (seconds, most) =
                (tally.by_waiter.values().sum(), tally.by_waiter.values().copied().fold(0.0, f64::max));
            let ranks: BTreeSet<u32> =
                tally.by_waiter.into_iter().filter(|(_, part)| *part >= most / 20.0).map(|(rank, _)| rank).collect();
            let (for_rank, for_rank_seconds) =
                tally.by_cause.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            *waits.waiting_by_kind.entry(kind).or_default() += seconds;
            waits.waits.push(Wait {
                kind,
                site: reading.sites.all[site].clone(),
                seconds,
                ranks: Vec::from_iter(ranks),
                for_rank,
                for_rank_seconds,
            });
        }
        waits.waits.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        waits.timeline.iter_mut().for_each(|timeline| timeline.finish(&reading.sites));
        waits
    }
}
