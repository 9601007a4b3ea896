//! Each thread's time, and the waiting that has been charged to calls and to causes.

use super::critical_path::PathEnd;
use super::delays::{Comparer, Partner, Side, Step, Steps};
use super::history::{Activity, Blame, Cause, Doing, History, NO_SITE};
use super::meetings::Arrival;
use crate::replay::At;
use crate::report::timeline::Timeline;
use crate::report::wait_kind::WaitKind;
use crate::run::Run;
use crate::sites::SiteId;
use rustc_hash::FxHashMap;

/// The histories of all threads together have about this many stretches.
const STRETCHES: usize = 1 << 20;
/// In nanoseconds. A shorter wait is within the noise of a message, and is put down to the late rank's last work.
const SHORT_WAIT: i64 = 2_000;

/// One thread's nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct ThreadTime {
    pub in_mpi: f64,
    pub waiting: f64,
    pub starting_mpi: f64,
    pub ending_mpi: f64,
}

pub struct Account {
    pub time: ThreadTime,
    pub history: History,
    pub steps: Steps,
    pub path: PathEnd,
    /// The nanoseconds of waiting of the thread whose path it has taken over at the end.
    pub waited_by_worker: f64,
    /// When MPI had come up, or else the time of its first event.
    pub began: Option<i64>,
    /// When it began to end MPI, or else the time of its last event.
    pub ended: i64,
    /// The number of the innermost open region, or 0.
    pub region: u32,
}

impl Account {
    #[inline(always)]
    pub fn activity(&self, site: Option<SiteId>, is_in_call: bool) -> Activity {
        Activity { site: site.map_or(NO_SITE, |site| site as u32), region: self.region, is_in_call }
    }

    /// The thread has been outside MPI until this time.
    #[inline(always)]
    pub fn work_until(&mut self, time: i64) {
        self.history.add(time, Doing::Busy(self.activity(None, false)));
    }
}

/// The nanoseconds of one kind of waiting at one site.
#[derive(Default)]
pub struct Tally {
    pub by_waiter: FxHashMap<u32, f64>,
    /// By the rank that was waited for.
    pub by_partner: FxHashMap<u32, f64>,
}

/// The nanoseconds of waiting that one cause has led to.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub all: f64,
    /// The part in which ranks waited for the cause's own rank.
    pub direct: f64,
}

pub struct Ledger<'a> {
    /// By thread.
    pub accounts: Vec<Account>,
    pub tallies: FxHashMap<(WaitKind, SiteId), Tally>,
    pub costs: FxHashMap<Cause, Cost>,
    pub timeline: Option<Timeline>,
    /// Only the waiting of its selected ranks is reported.
    pub run: &'a Run,
    pub history_length: usize,
    comparer: Comparer,
}

impl<'a> Ledger<'a> {
    pub fn new(threads: usize, timeline: Option<Timeline>, run: &'a Run) -> Ledger<'a> {
        let history_length = (STRETCHES / threads.max(1)).clamp(16, 512);
        let account = |_| Account {
            time: ThreadTime::default(),
            history: History::new(history_length, i64::MAX),
            steps: Steps::default(),
            path: PathEnd::default(),
            waited_by_worker: 0.0,
            began: None,
            ended: i64::MIN,
            region: 0,
        };
        let (tallies, costs, comparer) = Default::default();
        Ledger {
            accounts: (0..threads).map(account).collect(),
            tallies,
            costs,
            timeline,
            run,
            history_length,
            comparer,
        }
    }

    /// The thread's arrival at the call that it is in.
    #[inline(always)]
    pub fn arrival(&self, at: At) -> Arrival {
        let account = &self.accounts[at.thread];
        Arrival {
            time: at.time,
            rank: at.rank,
            thread: at.thread,
            work: account.activity(at.site, false),
            path: account.path.clone(),
        }
    }

    #[inline(never)]
    fn compare(&mut self, at: At, from: i64, late: &Arrival) -> Option<Blame> {
        let side = |thread: usize, rank, arrived| {
            let Account { history, steps, .. } = &self.accounts[thread];
            Side { rank, history, steps, arrived }
        };
        self.comparer.blame(&side(at.thread, at.rank, from), &side(late.thread, late.rank, late.time))
    }

    /// The call has waited for another rank between these times. The thread's history does not have that yet.
    pub fn charge(&mut self, at: At, kind: WaitKind, from: i64, until: i64, late: &Arrival) -> Blame {
        let waited = until.saturating_sub(from);
        let blame = if waited < SHORT_WAIT { None } else { self.compare(at, from, late) };
        let blame = blame.unwrap_or(Blame::One(Cause { rank: late.rank, activity: late.work }));
        let (account, waited) = (&mut self.accounts[at.thread], waited as f64);
        account.time.waiting += waited;
        account.steps.note(Partner::Rank(late.rank), Step { own: until, theirs: late.time });
        if account.path.since() <= from {
            account.path = late.path.handed_on(late.rank, until);
        }
        if let Some(timeline) = &mut self.timeline {
            timeline.add_waiting(at.thread, from, until, kind, late.rank);
        }
        if let Some(site) = at.site.filter(|_| self.run.is_selected(at.rank)) {
            let tally = self.tallies.entry((kind, site)).or_default();
            *tally.by_waiter.entry(at.rank).or_default() += waited;
            *tally.by_partner.entry(late.rank).or_default() += waited;
            for (cause, share) in blame.shares() {
                let cost = self.costs.entry(cause).or_default();
                cost.all += share * waited;
                if cause.rank == late.rank {
                    cost.direct += share * waited;
                }
            }
        }
        blame
    }
}
