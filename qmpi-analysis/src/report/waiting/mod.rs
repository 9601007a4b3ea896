//! Follows a replay, and finds out whom each call has waited for. A call that waits for several has waited for the last.

mod critical_path;
mod delays;
mod history;
mod ledger;
mod meetings;
mod polling;

pub use history::Cause;
pub use ledger::{Account, Cost, Ledger, Tally, ThreadTime};

pub use super::wait_kind::WaitKind;

use crate::replay::{At, CollectiveId, Matched, Observer, Sent, Trace};
use crate::sites::{Sites, Use};
use critical_path::PathEnd;
use delays::{Partner, Step, Steps};
use history::{Doing, History};
use meetings::{Arrival, Attendance, Meetings};
use polling::Polling;
use qmpi_model::Traits;
use qmpi_records::events::{BLOCKING, Collective, Meeting, Message, Part, RequestId};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// In nanoseconds. A receive that is posted this soon after a needed message was sent has not kept the call any longer.
const POST_MARGIN: i64 = 20_000;

/// A call that has returned, and whose sends may yet turn out to have waited.
struct Finished {
    at: At,
    charged_until: Cell<i64>,
    left: i64,
}

/// A send waits for its receive to be posted. We learn of that, and of the call that completes it, in either order.
#[derive(Default)]
pub struct Handshake {
    sent: Option<Arrival>,
    posted: Option<Arrival>,
    completing: Option<Rc<Finished>>,
}

/// What a call completes, and so may have waited for.
enum Pending {
    Send(Rc<RefCell<Handshake>>),
    Message(Arrival),
    Meeting(WaitKind, Attendance),
    Lock { series: u64, unlocks: bool },
}

struct Call {
    at: At,
    in_inner_calls: i64,
    /// Where its operations begin among the thread's.
    first_pending: usize,
    /// It has completed a request, or found a message.
    has_succeeded: bool,
}

#[derive(Default)]
struct Thread {
    calls: Vec<Call>,
    pending: Vec<Pending>,
    outer_regions: Vec<u32>,
    polling: Option<Polling>,
}

/// The last arrival that a call has needed.
#[derive(Default)]
struct Latest(Option<(WaitKind, Arrival)>);

impl Latest {
    #[inline(always)]
    fn offer(&mut self, own_rank: u32, kind: WaitKind, arrival: &Arrival) {
        let weight = |kind, arrival: &Arrival| {
            arrival.time.saturating_sub(if kind == WaitKind::LateReceiver { POST_MARGIN } else { 0 })
        };
        if arrival.rank != own_rank
            && self.0.as_ref().is_none_or(|(known, latest)| weight(*known, latest) < weight(kind, arrival))
        {
            self.0 = Some((kind, arrival.clone()));
        }
    }
}

pub struct WaitFinder<'a> {
    pub calls: u64,
    pub messages: u64,
    /// Those that were received, and whose sends are not known.
    pub unpaired_messages: u64,
    pub ledger: Ledger<'a>,
    /// The names of regions. Their numbers count from 1.
    pub regions: FxHashMap<String, u32>,
    sites: &'a Sites,
    trace: &'a Trace<'a>,
    /// When the first process began.
    start: i64,
    threads: Vec<Thread>,
    /// By process, the thread that has started MPI.
    main_threads: Vec<Option<usize>>,
    /// By rank and request.
    requests: FxHashMap<(u32, RequestId), Pending>,
    posted: FxHashMap<(u32, RequestId), Arrival>,
    meetings: Meetings,
    steps_of_call: Vec<(Partner, Step)>,
}

impl<'a> WaitFinder<'a> {
    pub fn new(trace: &'a Trace<'a>, sites: &'a Sites, ledger: Ledger<'a>) -> WaitFinder<'a> {
        WaitFinder {
            calls: 0,
            messages: 0,
            unpaired_messages: 0,
            ledger,
            regions: FxHashMap::default(),
            sites,
            trace,
            start: trace.span().start,
            threads: trace.threads.iter().map(|_| Thread::default()).collect(),
            main_threads: vec![None; trace.processes.len()],
            requests: FxHashMap::default(),
            posted: FxHashMap::default(),
            meetings: Meetings::default(),
            steps_of_call: Vec::new(),
        }
    }

    #[inline(always)]
    fn use_of(&self, at: At) -> Use {
        at.site.map_or(Use::Communication, |site| self.sites.all[site].used_for)
    }

    /// A new thread is taken to have worked since the main thread last left MPI.
    #[cold]
    fn begin_thread(&mut self, at: At) {
        let main = self.main_threads[at.process].map(|main| &self.ledger.accounts[main]);
        let (since, path) = main
            .map_or((at.time, PathEnd::starting(at.time)), |main| (main.history.now.min(at.time), main.path.clone()));
        let (history, account) =
            (History::new(self.ledger.history_length, since), &mut self.ledger.accounts[at.thread]);
        (account.began, account.history, account.path) = (Some(since), history, path);
    }

    #[inline(always)]
    fn account(&mut self, at: At) -> &mut Account {
        if self.ledger.accounts[at.thread].began.is_none() {
            self.begin_thread(at);
        }
        &mut self.ledger.accounts[at.thread]
    }

    /// A rank that comes out of `MPI_Init` later than others has that as its delay, whenever its process began.
    #[cold]
    fn leave_start(&mut self, at: At) {
        if self.main_threads[at.process].is_none() {
            self.main_threads[at.process] = Some(at.thread);
            let (history, account) =
                (History::new(self.ledger.history_length, self.start), &mut self.ledger.accounts[at.thread]);
            (account.began, account.history, account.path) = (Some(at.time), history, PathEnd::starting(at.time));
        }
    }

    /// A thread that ends MPI has first waited for those that have communicated later than it has.
    #[cold]
    fn join_workers(&mut self, at: At) {
        let threads = &self.trace.threads;
        let own = threads.partition_point(|thread| thread.process < at.process)
            ..threads.partition_point(|thread| thread.process <= at.process);
        let accounts = &mut self.ledger.accounts;
        if let Some(last) = own.max_by_key(|&thread| accounts[thread].ended).filter(|&last| last != at.thread) {
            (accounts[at.thread].path, accounts[at.thread].waited_by_worker) =
                (accounts[last].path.clone(), accounts[last].time.waiting);
        }
    }

    /// The thread's work has led up to this call.
    #[inline(always)]
    fn end_work(&mut self, at: At, time: i64) {
        let account = self.account(at);
        account.work_until(time);
        account.history.name_work(account.activity(at.site, false).site);
    }

    /// Charges what a call has waited for, if it may have waited since `from`.
    #[inline(always)]
    fn settle(&mut self, call: &Call, from: i64, left: i64) {
        let (at, mut latest) = (call.at, Latest::default());
        let pending = &mut self.threads[at.thread].pending;
        for operation in &pending[call.first_pending..] {
            match operation {
                // A send that was over before the receive was posted did not wait for it.
                Pending::Send(handshake) => {
                    if let Some(posted) = handshake.borrow().posted.as_ref().filter(|posted| posted.time <= left) {
                        latest.offer(at.rank, WaitKind::LateReceiver, posted);
                    }
                }
                Pending::Message(sent) => {
                    latest.offer(at.rank, WaitKind::LateSender, sent);
                    self.steps_of_call
                        .push((Partner::Rank(sent.rank), Step { own: from.max(sent.time), theirs: sent.time }));
                }
                &Pending::Meeting(kind, attendance) => {
                    let Some(outcome) = self.meetings.leave(attendance) else { continue };
                    latest.offer(at.rank, kind, &outcome.awaited);
                    if outcome.have_all_come {
                        let time = outcome.awaited.time;
                        self.steps_of_call
                            .push((Partner::Series(attendance.id.comm), Step { own: time, theirs: time }));
                    }
                }
                &Pending::Lock { series, unlocks } => {
                    if let Some(holder) = self.meetings.holder(series, at.rank) {
                        latest.offer(at.rank, WaitKind::OneSided, &holder);
                    }
                    if unlocks {
                        self.meetings.forget_claim(series, at.rank);
                    }
                }
            }
        }
        let mut charged_until = from;
        if let Latest(Some((kind, late))) = latest
            && late.time.min(left) > from
        {
            charged_until = late.time.min(left);
            let blame = self.ledger.charge(at, kind, from, charged_until, &late);
            self.ledger.accounts[at.thread].history.add(charged_until, Doing::Waiting(blame));
        }
        for (partner, step) in self.steps_of_call.drain(..) {
            self.ledger.accounts[at.thread].steps.note(partner, step);
        }
        let mut finished = None;
        for operation in pending.drain(call.first_pending..) {
            if let Pending::Send(handshake) = operation
                && handshake.borrow().posted.is_none()
            {
                let call =
                    finished.get_or_insert_with(|| Rc::new(Finished { at, charged_until: charged_until.into(), left }));
                handshake.borrow_mut().completing = Some(call.clone());
            }
        }
    }

    /// Something that the current call completes.
    #[inline(always)]
    fn complete(&mut self, at: At, operation: Option<Pending>) {
        let Thread { calls, pending, .. } = &mut self.threads[at.thread];
        if let Some(call) = calls.last_mut() {
            call.has_succeeded = true;
            pending.extend(operation);
        }
    }

    #[inline(always)]
    fn begin(&mut self, at: At, request: RequestId, operation: Pending) {
        if request == BLOCKING {
            self.complete(at, Some(operation));
        } else {
            self.requests.insert((at.rank, request), operation);
        }
    }

    fn attend(&mut self, at: At, request: RequestId, kind: WaitKind, attendance: Attendance) {
        self.meetings.attend(attendance.id);
        self.begin(at, request, Pending::Meeting(kind, attendance));
    }
}

impl Observer for WaitFinder<'_> {
    type Attachment = Rc<RefCell<Handshake>>;

    #[inline]
    fn enter(&mut self, at: At) {
        self.calls += u64::from(self.ledger.run.is_selected(at.rank));
        let (used_for, thread) = (self.use_of(at), &mut self.threads[at.thread]);
        thread.calls.push(Call { at, in_inner_calls: 0, first_pending: thread.pending.len(), has_succeeded: false });
        if !matches!(used_for, Use::Query | Use::Poll) {
            thread.polling = None;
            self.end_work(at, at.time);
        }
        if used_for == Use::End {
            self.join_workers(at);
        }
    }

    /// A query, and a poll that finds nothing, count as part of the work around them.
    #[inline]
    fn leave(&mut self, at: At) {
        let (used_for, thread) = (self.use_of(at), &mut self.threads[at.thread]);
        let Some(call) = thread.calls.pop() else { return };
        let (entered, taken) = (call.at.time, at.time.saturating_sub(call.at.time));
        if let Some(outer) = thread.calls.last_mut() {
            outer.in_inner_calls = outer.in_inner_calls.saturating_add(taken);
        }
        let (mut from, is_fruitless) = (entered, used_for == Use::Poll && !call.has_succeeded);
        if is_fruitless {
            thread.polling.get_or_insert(Polling::starting(entered)).add(entered, at.time);
        } else if used_for == Use::Poll {
            from = thread.polling.take().map_or(entered, |polling| polling.waiting_from(entered));
            self.end_work(at, from);
        }
        let (account, own) = (self.account(at), taken.saturating_sub(call.in_inner_calls) as f64);
        match used_for {
            Use::Communication | Use::Poll => account.time.in_mpi += own,
            Use::Start => account.time.starting_mpi += own,
            Use::End => account.time.ending_mpi += own,
            Use::Query => {}
        }
        if used_for != Use::Query {
            account.ended = if used_for == Use::End { entered } else { at.time };
        }
        if used_for == Use::Start {
            self.leave_start(at);
        }
        if call.has_succeeded {
            self.settle(&call, from, at.time);
        }
        if used_for != Use::Query && !is_fruitless {
            let account = &mut self.ledger.accounts[at.thread];
            account.history.add(at.time, Doing::Busy(account.activity(at.site, true)));
        }
    }

    /// What the thread did before is not known, so it is the cause of nothing.
    fn come_back(&mut self, at: At, time: i64) {
        let length = self.ledger.history_length;
        let account = self.account(at);
        (account.history, account.steps) = (History::new(length, time), Steps::default());
        self.threads[at.thread].polling = None;
        self.meetings.forget_claims(at.rank);
    }

    fn region_begins(&mut self, at: At, name: &str) {
        let next = self.regions.len() as u32 + 1;
        let number =
            self.regions.get(name).copied().unwrap_or_else(|| *self.regions.entry(name.into()).or_insert(next));
        let account = self.account(at);
        account.work_until(at.time);
        let outer = std::mem::replace(&mut account.region, number);
        self.threads[at.thread].outer_regions.push(outer);
    }

    fn region_ends(&mut self, at: At, _: &str) {
        let outer = self.threads[at.thread].outer_regions.pop().unwrap_or(0);
        let account = self.account(at);
        account.work_until(at.time);
        account.region = outer;
    }

    #[inline]
    fn send(&mut self, at: At, _: &Message, _: u64, request: RequestId) -> Self::Attachment {
        self.messages += u64::from(self.ledger.run.is_selected(at.rank));
        let handshake =
            Rc::new(RefCell::new(Handshake { sent: Some(self.ledger.arrival(at)), ..Handshake::default() }));
        self.begin(at, request, Pending::Send(handshake.clone()));
        handshake
    }

    fn post(&mut self, at: At, _: &Message, request: RequestId) {
        self.posted.insert((at.rank, request), self.ledger.arrival(at));
    }

    fn answer(&mut self, at: At, sent: &Sent<Self::Attachment>) {
        sent.attachment.borrow_mut().posted = Some(self.ledger.arrival(at));
    }

    #[inline]
    fn receive(&mut self, at: At, _: &Message, request: RequestId, matched: Matched<Self::Attachment>) {
        let posted = if request == BLOCKING { None } else { self.posted.remove(&(at.rank, request)) };
        let Some(sent) = matched.sent else {
            self.unpaired_messages += u64::from(self.ledger.run.is_selected(at.rank));
            return self.complete(at, None);
        };
        let (posted, mut handshake) =
            (posted.unwrap_or_else(|| self.ledger.arrival(matched.posted)), sent.attachment.borrow_mut());
        self.complete(at, handshake.sent.take().map(Pending::Message));
        if let Some(call) = handshake.completing.take()
            && let from = call.charged_until.get()
            && posted.time > from
            && posted.time <= call.left
            && posted.rank != call.at.rank
        {
            call.charged_until.set(posted.time);
            let blame = self.ledger.charge(call.at, WaitKind::LateReceiver, from, posted.time, &posted);
            self.ledger.accounts[call.at.thread].history.correct(from, posted.time, blame);
        }
        handshake.posted = Some(posted);
    }

    fn probe(&mut self, at: At, sent: &Sent<Self::Attachment>) {
        self.complete(at, sent.attachment.borrow().sent.clone().map(Pending::Message));
    }

    fn collective(&mut self, at: At, call: &Collective, id: Option<CollectiveId>, request: RequestId) {
        let (Some(id), Some(site)) = (id, at.site) else { return };
        let is_root = call.root == at.rank as i32;
        let needs_only_root =
            !is_root && call.root >= 0 && call.sent == 0 && !self.sites.all[site].is(Traits::NEIGHBOR);
        self.meetings.arrive(id, self.ledger.arrival(at), is_root);
        self.attend(at, request, WaitKind::Collective, Attendance { id, members: call.members, needs_only_root });
    }

    fn meet(&mut self, at: At, &Meeting { series, number, members, part }: &Meeting, request: RequestId) {
        let (id, arrival) = (CollectiveId { comm: series, number }, self.ledger.arrival(at));
        let attendance = Attendance { id, members, needs_only_root: false };
        match part {
            Part::Joins => {
                self.meetings.arrive(id, arrival, false);
                self.attend(at, request, WaitKind::Collective, attendance);
            }
            Part::Signals => self.meetings.arrive(id, arrival, false),
            Part::Awaits => self.attend(at, BLOCKING, WaitKind::OneSided, attendance),
            Part::LocksShared | Part::LocksExclusive => {
                self.meetings.claim(series, at.rank, at.time, part == Part::LocksExclusive)
            }
            Part::Flushes => {}
            Part::Unlocks => self.meetings.release(series, arrival),
        }
        if !matches!(part, Part::Joins | Part::Signals | Part::Awaits) {
            self.complete(at, Some(Pending::Lock { series, unlocks: part == Part::Unlocks }));
        }
    }

    fn done(&mut self, at: At, request: RequestId) {
        let operation = self.requests.remove(&(at.rank, request));
        if operation.is_none() {
            self.posted.remove(&(at.rank, request));
        }
        self.complete(at, operation);
    }
}
