//! Follows a replay, and charges each moment in which a call waits for another rank to that call and that rank.

use super::timeline::Timeline;
use crate::replay::{At, CollectiveId, Matched, Observer, Sent};
use crate::sites::{SiteId, Sites};
use qmpi_model::Traits;
use qmpi_records::events::{BLOCKING, Collective, Message, RequestId};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What a call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    /// A receive or a probe waits for its message to be sent.
    LateSender,
    /// A send waits for its receive to be posted.
    LateReceiver,
    /// A collective waits for its last member, or for its root.
    Collective,
}

impl WaitKind {
    /// Its name in a sentence.
    pub fn words(self) -> &'static str {
        match self {
            WaitKind::LateSender => "late sender",
            WaitKind::LateReceiver => "late receiver",
            WaitKind::Collective => "collective",
        }
    }
}

/// The moment at which a rank did what another may be waiting for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Arrival {
    time: i64,
    rank: u32,
}

impl Arrival {
    fn of(at: At) -> Arrival {
        Arrival { time: at.time, rank: at.rank }
    }
}

/// A call, which several messages may keep waiting at once. Each moment of it is charged only once.
struct Call {
    at: At,
    left: Cell<Option<i64>>,
    charged_until: Cell<i64>,
    in_inner_calls: Cell<i64>,
    /// Its own blocking operation.
    pending: Cell<Option<Pending>>,
}

/// A send waits for its receive to be posted. We learn of that, and of the call that completes it, in either order.
#[derive(Default)]
pub struct Handshake {
    posted: Option<Arrival>,
    completing: Option<Rc<Call>>,
}

/// The ranks that have entered one collective so far.
#[derive(Default)]
struct OpenCollective {
    latest: Option<Arrival>,
    root: Option<Arrival>,
    inside: u64,
}

/// An operation that a call or a request will complete.
enum Pending {
    Send(Rc<RefCell<Handshake>>),
    Collective { id: CollectiveId, needs_only_root: bool },
}

/// One thread's nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct ThreadTime {
    pub in_mpi: f64,
    pub waiting: f64,
}

/// The nanoseconds of one kind of waiting at one site.
#[derive(Default)]
pub struct Tally {
    pub by_waiter: FxHashMap<u32, f64>,
    pub by_cause: FxHashMap<u32, f64>,
}

pub struct WaitFinder<'a> {
    pub calls: u64,
    pub messages: u64,
    /// By thread.
    pub times: Vec<ThreadTime>,
    pub tallies: FxHashMap<(WaitKind, SiteId), Tally>,
    pub timeline: Option<Timeline>,
    sites: &'a Sites,
    /// By thread.
    stacks: Vec<Vec<Rc<Call>>>,
    /// By rank and request.
    requests: FxHashMap<(u32, RequestId), Pending>,
    collectives: FxHashMap<CollectiveId, OpenCollective>,
}

impl WaitFinder<'_> {
    pub fn new(sites: &Sites, threads: usize, timeline: Option<Timeline>) -> WaitFinder<'_> {
        WaitFinder {
            calls: 0,
            messages: 0,
            times: vec![ThreadTime::default(); threads],
            tallies: FxHashMap::default(),
            timeline,
            sites,
            stacks: (0..threads).map(|_| Vec::new()).collect(),
            requests: FxHashMap::default(),
            collectives: FxHashMap::default(),
        }
    }

    fn current_call(&self, at: At) -> Option<Rc<Call>> {
        self.stacks[at.thread].last().cloned()
    }

    fn charge(&mut self, call: &Call, kind: WaitKind, cause: Arrival) {
        let (from, until) = (call.charged_until.get(), cause.time.min(call.left.get().unwrap_or(i64::MAX)));
        let Some(site) = call.at.site.filter(|_| until > from && cause.rank != call.at.rank) else { return };
        call.charged_until.set(until);
        let (waited, tally) = (until.saturating_sub(from) as f64, self.tallies.entry((kind, site)).or_default());
        *tally.by_waiter.entry(call.at.rank).or_default() += waited;
        *tally.by_cause.entry(cause.rank).or_default() += waited;
        self.times[call.at.thread].waiting += waited;
        if let Some(timeline) = &mut self.timeline {
            timeline.add_waiting(call.at.thread, from, until);
        }
    }

    fn settle(&mut self, handshake: &Handshake) {
        // A send that was over before the receive was posted did not wait for it.
        if let (Some(call), Some(posted)) = (&handshake.completing, handshake.posted)
            && call.left.get().is_none_or(|left| posted.time <= left)
        {
            self.charge(call, WaitKind::LateReceiver, posted);
        }
    }

    fn complete(&mut self, pending: Pending, call: Rc<Call>) {
        match pending {
            Pending::Send(handshake) => {
                handshake.borrow_mut().completing = Some(call);
                self.settle(&handshake.borrow());
            }
            Pending::Collective { id, needs_only_root } => {
                let Some(collective) = self.collectives.get_mut(&id) else { return };
                collective.inside -= 1;
                let cause = if needs_only_root { collective.root } else { collective.latest };
                // Those who come later have nobody here to wait for.
                if collective.inside == 0 {
                    self.collectives.remove(&id);
                }
                if let Some(cause) = cause {
                    self.charge(&call, WaitKind::Collective, cause);
                }
            }
        }
    }

    fn begin(&mut self, at: At, request: RequestId, pending: Pending) {
        if request != BLOCKING {
            self.requests.insert((at.rank, request), pending);
        } else if let Some(call) = self.stacks[at.thread].last() {
            call.pending.set(Some(pending));
        }
    }
}

impl Observer for WaitFinder<'_> {
    type Attachment = Rc<RefCell<Handshake>>;

    fn enter(&mut self, at: At) {
        self.calls += 1;
        let call = Rc::new(Call {
            at,
            left: None.into(),
            charged_until: at.time.into(),
            in_inner_calls: 0.into(),
            pending: None.into(),
        });
        self.stacks[at.thread].push(call);
    }

    fn leave(&mut self, at: At) {
        let Some(call) = self.stacks[at.thread].pop() else { return };
        call.left.set(Some(at.time));
        let taken = at.time.saturating_sub(call.at.time);
        if let Some(outer) = self.current_call(at) {
            outer.in_inner_calls.set(outer.in_inner_calls.get().saturating_add(taken));
        }
        if !at.site.is_some_and(|site| self.sites.all[site].is(Traits::LIFE_CYCLE)) {
            self.times[at.thread].in_mpi += taken.saturating_sub(call.in_inner_calls.get()) as f64;
        }
        if let (Some(timeline), Some(site)) = (&mut self.timeline, at.site) {
            timeline.add_call(at.thread, site, call.at.time, at.time);
        }
        if let Some(pending) = call.pending.take() {
            self.complete(pending, call);
        }
    }

    fn send(&mut self, at: At, _: &Message, _: u64, request: RequestId) -> Self::Attachment {
        self.messages += 1;
        let handshake = Self::Attachment::default();
        self.begin(at, request, Pending::Send(handshake.clone()));
        handshake
    }

    fn receive(&mut self, at: At, _: &Message, _: RequestId, matched: Matched<Self::Attachment>) {
        if let Some(sent) = matched.sent {
            self.probe(at, &sent);
            sent.attachment.borrow_mut().posted = Some(Arrival::of(matched.posted));
            self.settle(&sent.attachment.borrow());
        }
    }

    fn probe(&mut self, at: At, sent: &Sent<Self::Attachment>) {
        if let Some(call) = self.current_call(at) {
            self.charge(&call, WaitKind::LateSender, Arrival::of(sent.at));
        }
    }

    fn collective(&mut self, at: At, call: &Collective, id: Option<CollectiveId>, request: RequestId) {
        let (Some(id), Some(site)) = (id, at.site) else { return };
        let (collective, is_root) = (self.collectives.entry(id).or_default(), call.root == at.rank as i32);
        collective.inside += 1;
        collective.latest = collective.latest.max(Some(Arrival::of(at)));
        if is_root {
            collective.root.get_or_insert(Arrival::of(at));
        }
        let needs_only_root =
            !is_root && call.root >= 0 && call.sent == 0 && !self.sites.all[site].is(Traits::NEIGHBOR);
        self.begin(at, request, Pending::Collective { id, needs_only_root });
    }

    fn done(&mut self, at: At, request: RequestId) {
        if let (Some(pending), Some(call)) = (self.requests.remove(&(at.rank, request)), self.current_call(at)) {
            self.complete(pending, call);
        }
    }
}
