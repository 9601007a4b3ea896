//! The chain of work without waiting that leads to each thread's present, as the time that it has spent on each rank.
//!
//! A thread that has waited takes over the chain of the one that it waited for. Chains share their older links, and those
//! are summed up from time to time, so memory does not grow with the length of the run.

use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// A chain may have this many links, and twice as many more as its sums have ranks.
const SHORTEST_CHAIN: usize = 64;

pub type RankTimes = FxHashMap<u32, i64>;

enum Link {
    Stay { before: Option<Chain>, rank: u32, nanoseconds: i64, room: usize },
    Sums(RankTimes),
}

#[derive(Clone)]
struct Chain(Rc<RefCell<Link>>);

/// A long chain would overflow the stack if each link dropped the next.
impl Drop for Link {
    fn drop(&mut self) {
        let take_before = |link: &mut Link| if let Link::Stay { before, .. } = link { before.take() } else { None };
        let mut next = take_before(self);
        while let Some(link) = next.and_then(|Chain(link)| Rc::into_inner(link)) {
            next = take_before(&mut link.into_inner());
        }
    }
}

impl Chain {
    fn sums(&self) -> RankTimes {
        let (mut sums, mut next) = (RankTimes::default(), Some(self.clone()));
        while let Some(Chain(link)) = next.take() {
            let mut add = |rank, nanoseconds| {
                let sum = sums.entry(rank).or_default();
                *sum = sum.saturating_add(nanoseconds);
            };
            match &*link.borrow() {
                Link::Stay { before, rank, nanoseconds, .. } => {
                    add(*rank, *nanoseconds);
                    next = before.clone();
                }
                Link::Sums(older) => {
                    for (&rank, &nanoseconds) in older {
                        add(rank, nanoseconds);
                    }
                }
            }
        }
        sums
    }

    /// How many links may follow. A chain that has no more room is summed up, for all that share it.
    #[inline]
    fn make_room(&self) -> usize {
        if matches!(*self.0.borrow(), Link::Stay { room: 0, .. }) {
            *self.0.borrow_mut() = Link::Sums(self.sums());
        }
        match &*self.0.borrow() {
            Link::Stay { room, .. } => *room,
            Link::Sums(sums) => SHORTEST_CHAIN + 2 * sums.len(),
        }
    }
}

/// The chain that has led to a thread, and since when it has run there.
#[derive(Clone, Default)]
pub struct PathEnd {
    before: Option<Chain>,
    since: i64,
}

impl PathEnd {
    pub fn starting(since: i64) -> PathEnd {
        PathEnd { before: None, since }
    }

    pub fn since(&self) -> i64 {
        self.since
    }

    /// The path leaves this rank at that time, for a thread that has waited for it.
    #[inline]
    pub fn handed_on(&self, rank: u32, time: i64) -> PathEnd {
        let room = self.before.as_ref().map_or(SHORTEST_CHAIN, Chain::make_room) - 1;
        let stay =
            Link::Stay { before: self.before.clone(), rank, nanoseconds: time.saturating_sub(self.since).max(0), room };
        PathEnd { before: Some(Chain(Rc::new(stay.into()))), since: time }
    }

    /// The whole path, if it ends on this rank at that time.
    pub fn rank_times(&self, rank: u32, time: i64) -> RankTimes {
        self.handed_on(rank, time).before.map(|chain| chain.sums()).unwrap_or_default()
    }
}

#[test]
fn a_path_that_is_handed_on_for_ever_keeps_its_sums_in_a_short_chain() {
    let end = (0..100_000)
        .fold(PathEnd::starting(0), |end, step| end.handed_on(step % 2, end.since + 1 + i64::from(step % 2)));
    let before =
        |Chain(link): &Chain| if let Link::Stay { before, .. } = &*link.borrow() { before.clone() } else { None };
    assert!(std::iter::successors(end.before.clone(), before).count() < 2 * SHORTEST_CHAIN);
    assert_eq!(end.rank_times(0, 150_005), RankTimes::from_iter([(0, 50_005), (1, 100_000)]));
}
