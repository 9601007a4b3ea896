//! What one thread has lately been doing, in a bounded list. Its older parts are kept as sums.

use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The site of work whose next call has not come yet, or is not known.
pub const NO_SITE: u32 = u32::MAX;
/// How many causes a stretch of waiting keeps. The smaller ones go to the others in proportion.
const MAX_CAUSES: usize = 16;

/// Something that a thread does while it is not waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Activity {
    /// The call that it is in, or that its work leads up to.
    pub site: u32,
    /// The number of the innermost open region, or 0.
    pub region: u32,
    pub is_in_call: bool,
}

/// An activity on one rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cause {
    pub rank: u32,
    pub activity: Activity,
}

/// The causes of some waiting, each with its share.
#[derive(Clone)]
pub enum Blame {
    One(Cause),
    Several(Rc<[(Cause, f64)]>),
}

impl Blame {
    /// From weights that are above 0, if there are any.
    pub fn of(weights: &mut FxHashMap<Cause, f64>) -> Option<Blame> {
        let mut weights: Vec<(Cause, f64)> = weights.drain().collect();
        weights.sort_unstable_by(|(one, a), (other, b)| b.total_cmp(a).then(one.cmp(other)));
        weights.truncate(MAX_CAUSES);
        let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
        match weights[..] {
            [] => None,
            [(only, _)] => Some(Blame::One(only)),
            _ => Some(Blame::Several(weights.iter().map(|&(cause, weight)| (cause, weight / total)).collect())),
        }
    }

    #[inline]
    pub fn shares(&self) -> impl Iterator<Item = (Cause, f64)> {
        let (one, several) = match self {
            Blame::One(cause) => (Some((*cause, 1.0)), &[][..]),
            Blame::Several(shares) => (None, &shares[..]),
        };
        one.into_iter().chain(several.iter().copied())
    }
}

#[derive(Clone)]
pub enum Doing {
    Busy(Activity),
    Waiting(Blame),
}

/// A stretch of time. Once it has been summed up with others, it fills only a part of its span.
struct Stretch {
    start: i64,
    end: i64,
    nanoseconds: f64,
    doing: Doing,
}

impl Stretch {
    #[inline]
    fn new(start: i64, end: i64, doing: Doing) -> Stretch {
        Stretch { start, end, nanoseconds: end.saturating_sub(start) as f64, doing }
    }
}

pub struct History {
    /// In the order of their ends.
    stretches: Vec<Stretch>,
    capacity: usize,
    /// The stretches from this index on may be work that has no site yet.
    first_unnamed: usize,
    /// The time up to which it has come.
    pub now: i64,
}

impl History {
    pub fn new(capacity: usize, now: i64) -> History {
        History { stretches: Vec::new(), capacity, first_unnamed: 0, now }
    }

    pub fn start(&self) -> i64 {
        self.stretches.first().map_or(self.now, |first| first.start)
    }

    /// Sums the older half up by activity, and keeps the greatest sums.
    #[cold]
    fn compact(&mut self) {
        let half = self.stretches.len() / 2;
        let (start, end) = (self.start(), self.stretches[half - 1].end);
        let (mut busy, mut causes, mut waited) = (FxHashMap::<Activity, f64>::default(), FxHashMap::default(), 0.0);
        for Stretch { nanoseconds, doing, .. } in &self.stretches[..half] {
            match doing {
                Doing::Busy(activity) => *busy.entry(*activity).or_default() += nanoseconds,
                Doing::Waiting(blame) => {
                    waited += nanoseconds;
                    for (cause, share) in blame.shares() {
                        *causes.entry(cause).or_default() += share * nanoseconds;
                    }
                }
            }
        }
        let mut sums: Vec<(Doing, f64)> =
            busy.into_iter().map(|(activity, sum)| (Doing::Busy(activity), sum)).collect();
        sums.extend(Blame::of(&mut causes).map(|blame| (Doing::Waiting(blame), waited)));
        sums.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        sums.truncate(half / 2);
        self.first_unnamed = self.first_unnamed.checked_sub(half).map_or(0, |beyond| beyond + sums.len());
        self.stretches
            .splice(..half, sums.into_iter().map(|(doing, nanoseconds)| Stretch { start, end, nanoseconds, doing }));
    }

    /// The thread has been doing this from now until that time.
    #[inline(always)]
    pub fn add(&mut self, until: i64, doing: Doing) {
        if until > self.now {
            if self.stretches.len() >= self.capacity {
                self.compact();
            }
            self.stretches.push(Stretch::new(self.now, until, doing));
            self.now = until;
        }
    }

    /// The work since the last call has led up to a call at this site.
    #[inline(always)]
    pub fn name_work(&mut self, site: u32) {
        for stretch in &mut self.stretches[self.first_unnamed..] {
            if let Doing::Busy(activity @ Activity { site: NO_SITE, .. }) = &mut stretch.doing {
                activity.site = site;
            }
        }
        self.first_unnamed = self.stretches.len();
    }

    /// A call that has been added as busy from `start` turns out to have been waiting until `end`.
    pub fn correct(&mut self, start: i64, end: i64, blame: Blame) {
        let index = self.stretches.partition_point(|stretch| stretch.end <= start);
        let is_whole = |stretch: &&mut Stretch| {
            stretch.start == start && stretch.nanoseconds == stretch.end.saturating_sub(start) as f64
        };
        let Some(call) = self.stretches.get_mut(index).filter(is_whole).filter(|call| end <= call.end) else { return };
        *call = Stretch::new(end, call.end, call.doing.clone());
        self.stretches.insert(index, Stretch::new(start, end, Doing::Waiting(blame)));
        self.first_unnamed += usize::from(index < self.first_unnamed);
    }

    /// What it did between two times, with the nanoseconds of each.
    pub fn between(&self, start: i64, end: i64) -> impl Iterator<Item = (&Doing, f64)> {
        let recent = self.stretches.iter().rev().take_while(move |stretch| stretch.end > start);
        recent.filter_map(move |stretch| {
            let overlap = stretch.end.min(end).saturating_sub(stretch.start.max(start));
            let share = overlap as f64 / stretch.end.saturating_sub(stretch.start) as f64;
            (overlap > 0).then_some((&stretch.doing, stretch.nanoseconds * share))
        })
    }
}

#[test]
fn a_history_stays_short_and_keeps_its_sums() {
    let mut history = History::new(16, 0);
    for step in 0..1000 {
        history.add(10 * step + 9, Doing::Busy(Activity { site: NO_SITE, region: 0, is_in_call: false }));
        history.name_work(7);
        history.add(10 * step + 10, Doing::Busy(Activity { site: 7, region: 0, is_in_call: true }));
    }
    let is_work = |doing: &Doing| matches!(doing, Doing::Busy(Activity { site: 7, is_in_call: false, .. }));
    let work =
        |start| history.between(start, 10_000).filter(|(doing, _)| is_work(doing)).map(|(_, time)| time).sum::<f64>();
    assert_eq!((work(0), work(9_980)), (9000.0, 18.0));
    assert!(history.stretches.len() <= 16);
}
