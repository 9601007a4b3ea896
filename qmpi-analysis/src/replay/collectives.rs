//! Pairs collectives. The members of a communicator make them in the same order, so the nth meets the nth.
//!
//! The recorder numbers them. Those of older files are counted here.

use qmpi_records::events::Collective;
use rustc_hash::FxHashMap;

/// One collective, as all its members know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CollectiveId {
    pub comm: u64,
    /// How many came before it on that communicator.
    pub number: u64,
}

/// How many collectives the members of one communicator have made. It holds only those that are ahead, so that a
/// communicator which is not in use takes no room for each rank.
#[derive(Default)]
struct Counts {
    /// All members have made this many.
    by_all: u64,
    /// By rank, how many more a member has made.
    ahead: FxHashMap<u32, u64>,
    /// It is 0 until a collective that was recorded has told it.
    members: u64,
}

impl Counts {
    /// Returns how many the rank had made before.
    fn add(&mut self, rank: u32, count: u64) -> u64 {
        let ahead = self.ahead.entry(rank).or_default();
        let before = self.by_all.saturating_add(std::mem::replace(ahead, ahead.saturating_add(count)));
        if self.ahead.len() as u64 == self.members {
            let least = self.ahead.values().copied().min().unwrap_or(0);
            self.by_all = self.by_all.saturating_add(least);
            self.ahead = self
                .ahead
                .drain()
                .filter(|&(_, ahead)| ahead > least)
                .map(|(rank, ahead)| (rank, ahead - least))
                .collect();
        }
        before
    }
}

/// By the communicator's id.
#[derive(Default)]
pub struct CollectiveMatcher(FxHashMap<u64, Counts>);

impl CollectiveMatcher {
    /// Counts a collective that a rank enters, and returns its id. An unknown communicator gives none.
    pub fn enter(&mut self, rank: u32, &Collective { comm, members, number, .. }: &Collective) -> Option<CollectiveId> {
        if number != 0 {
            return Some(CollectiveId { comm, number: number - 1 });
        }
        let counts = self.0.entry(Some(comm).filter(|&comm| comm != 0)?).or_default();
        counts.members = members;
        Some(CollectiveId { comm, number: counts.add(rank, 1) })
    }

    /// Counts collectives that were not recorded.
    pub fn skip(&mut self, rank: u32, comm: u64, count: u64) {
        self.0.entry(comm).or_default().add(rank, count);
    }
}

#[test]
fn ranks_that_are_level_take_no_room_and_keep_their_count() {
    let (mut matcher, barrier) =
        (CollectiveMatcher::default(), Collective { comm: 7, members: 2, ..Collective::default() });
    matcher.skip(0, 7, 2);
    assert_eq!([0, 1, 1, 1, 1, 0].map(|rank| matcher.enter(rank, &barrier).unwrap().number), [2, 0, 1, 2, 3, 3]);
    assert_eq!(matcher.0[&7].ahead.capacity(), 0);
}
