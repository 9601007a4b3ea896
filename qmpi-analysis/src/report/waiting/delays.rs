//! Traces a wait back to the work that caused it, after the delay analysis of Böhme, Geimer, Wolf and Arnold (2010).
//!
//! Both threads are compared since they were last in step. What the late one has spent more time on is its delay. If it has
//! itself waited for longer, that part goes to the causes of its own waiting. Those are known by then, so one pass suffices.

use super::history::{Activity, Blame, Cause, Doing, History};
use rustc_hash::FxHashMap;

/// How many ranks and series a thread remembers having been in step with.
const MAX_STEPS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Partner {
    Rank(u32),
    /// All members of a communicator, a file or a window.
    Series(u64),
}

/// The times from which two threads are compared.
#[derive(Clone, Copy)]
pub struct Step {
    pub own: i64,
    pub theirs: i64,
}

/// When a thread was last in step with others.
#[derive(Default)]
pub struct Steps(Vec<(Partner, Step)>);

impl Steps {
    #[inline]
    fn with(&self, partner: Partner) -> Option<Step> {
        self.0.iter().find(|(known, _)| *known == partner).map(|&(_, step)| step)
    }

    #[inline]
    pub fn note(&mut self, partner: Partner, step: Step) {
        if let Some((_, known)) = self.0.iter_mut().find(|(known, _)| *known == partner) {
            *known = Step { own: known.own.max(step.own), theirs: known.theirs.max(step.theirs) };
        } else if self.0.len() < MAX_STEPS {
            self.0.push((partner, step));
        } else if let Some(oldest) = self.0.iter_mut().min_by_key(|(_, known)| known.own) {
            *oldest = (partner, step);
        }
    }
}

/// One of the two threads of a wait.
pub struct Side<'a> {
    pub rank: u32,
    pub history: &'a History,
    pub steps: &'a Steps,
    /// When it came to its call.
    pub arrived: i64,
}

/// As the waiter sees it.
fn last_step(waiter: &Side, late: &Side) -> Step {
    let theirs = late.steps.with(Partner::Rank(waiter.rank)).map(|step| Step { own: step.theirs, theirs: step.own });
    let in_common = waiter.steps.0.iter().filter(|(partner, _)| matches!(partner, Partner::Series(_))).filter_map(
        |&(partner, step)| {
            let time = step.own.min(late.steps.with(partner)?.own);
            Some(Step { own: time, theirs: time })
        },
    );
    let known = in_common.chain(theirs).chain(waiter.steps.with(Partner::Rank(late.rank)));
    let latest =
        known.filter(|step| step.own <= waiter.arrived && step.theirs < late.arrived).max_by_key(|step| step.theirs);
    // Neither is compared over a time that the other has forgotten.
    let Step { own, theirs } = latest.unwrap_or(Step { own: i64::MIN, theirs: i64::MIN });
    let forgotten = waiter.history.start().max(late.history.start()).min(waiter.arrived);
    if latest.is_some() { Step { own, theirs } } else { Step { own: forgotten, theirs: forgotten } }
}

/// The nanoseconds that both threads have spent on one activity.
#[derive(Default)]
struct Both {
    late: f64,
    waiter: f64,
}

/// Sets what only the waiter has done against what only the late thread has done. The same work leads up to a send on
/// one rank, and to a receive on the other.
fn offset_unlike(times: &mut [(Activity, Both)]) {
    let only_late: f64 = times.iter().filter(|(_, both)| both.waiter == 0.0).map(|(_, both)| both.late).sum();
    let only_waiter: f64 = times.iter().filter(|(_, both)| both.late == 0.0).map(|(_, both)| both.waiter).sum();
    let common = only_late.min(only_waiter);
    for (_, both) in times.iter_mut().filter(|_| common > 0.0) {
        if both.waiter == 0.0 {
            both.late *= 1.0 - common / only_late;
        } else if both.late == 0.0 {
            both.waiter *= 1.0 - common / only_waiter;
        }
    }
}

/// It keeps its memory from one wait to the next.
#[derive(Default)]
pub struct Comparer {
    times: FxHashMap<Activity, Both>,
    sorted: Vec<(Activity, Both)>,
    weights: FxHashMap<Cause, f64>,
}

impl Comparer {
    /// There is none if the late thread has done nothing for longer than the waiter.
    pub fn blame(&mut self, waiter: &Side, late: &Side) -> Option<Blame> {
        let (step, mut waiting) = (last_step(waiter, late), Both::default());
        for (doing, time) in waiter.history.between(step.own, waiter.arrived) {
            match doing {
                Doing::Busy(activity) => self.times.entry(*activity).or_default().waiter += time,
                Doing::Waiting(_) => waiting.waiter += time,
            }
        }
        for (doing, time) in late.history.between(step.theirs, late.arrived) {
            match doing {
                Doing::Busy(activity) => self.times.entry(*activity).or_default().late += time,
                Doing::Waiting(blame) => {
                    waiting.late += time;
                    // The waiter's own work has held up both alike.
                    for (cause, share) in blame.shares().filter(|(cause, _)| cause.rank != waiter.rank) {
                        *self.weights.entry(cause).or_default() += share * time;
                    }
                }
            }
        }
        let passed_on: f64 = self.weights.values().sum();
        let excess = passed_on.min(waiting.late - waiting.waiter);
        self.weights.retain(|_, weight| {
            *weight *= excess / passed_on;
            excess > 0.0
        });
        self.sorted.extend(self.times.drain());
        self.sorted.sort_unstable_by_key(|(activity, _)| (activity.is_in_call, activity.region, activity.site));
        for alike in self.sorted.chunk_by_mut(|(a, _), (b, _)| (a.is_in_call, a.region) == (b.is_in_call, b.region)) {
            offset_unlike(alike);
        }
        offset_unlike(&mut self.sorted);
        for (activity, both) in self.sorted.drain(..).filter(|(_, both)| both.late > both.waiter) {
            *self.weights.entry(Cause { rank: late.rank, activity }).or_default() += both.late - both.waiter;
        }
        Blame::of(&mut self.weights)
    }
}

#[test]
fn the_work_that_only_the_late_rank_does_is_blamed_and_not_the_last_that_it_did() {
    let history = |work: &[(u32, u32, i64)]| {
        let mut history = History::new(16, 0);
        for &(site, region, until) in work {
            history.add(until, Doing::Busy(Activity { site, region, is_in_call: false }));
        }
        history
    };
    let (late, waiter, steps) = (history(&[(1, 1, 300), (1, 2, 800)]), history(&[(2, 2, 500)]), Steps::default());
    let side = |rank, history, arrived| Side { rank, history, steps: &steps, arrived };
    let blame = Comparer::default().blame(&side(1, &waiter, 500), &side(0, &late, 800)).unwrap();
    assert_eq!(
        Vec::from_iter(blame.shares()),
        [(Cause { rank: 0, activity: Activity { site: 1, region: 1, is_in_call: false } }, 1.0)]
    );
}
