//! Polls that find nothing, one after the other at one site and at an even pace, are stored as one record. A reader gets each of
//! them back. Their number and their whole time are exact, and they are spread evenly over the time that they took.

use crate::events::Event;

/// One record has no more.
pub const MAX_POLLS: u64 = 1 << 20;
/// In ticks: about 0.1 ms with a common counter. A long run absorbs an interruption up to this.
const LONGEST_INTERRUPTION: u64 = 1 << 18;

/// A run of such polls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Polls {
    /// Their site.
    pub site: u64,
    /// How many there are.
    pub count: u64,
    /// When the call before the first returned.
    pub after: u64,
    /// When the last returned.
    pub until: u64,
    /// The ticks inside all of them.
    pub inside: u64,
}

impl Polls {
    /// None yet, after a poll that has returned now.
    pub fn after(site: u64, tick: u64) -> Polls {
        Polls { site, count: 0, after: tick, until: tick, inside: 0 }
    }

    /// Adds a poll, if it keeps the pace, and returns whether it has.
    #[inline(always)]
    pub fn add(&mut self, entered: u64, left: u64) -> bool {
        let (period, span) = (left.saturating_sub(self.until), self.until - self.after);
        let at_this_pace = period.saturating_mul(self.count);
        let is_not_slower = at_this_pace / 4 <= span || period <= (span / 16).min(LONGEST_INTERRUPTION);
        let is_not_faster = span / 4 <= at_this_pace || span <= LONGEST_INTERRUPTION * self.count / 16;
        let fits = is_not_slower && is_not_faster && self.count < MAX_POLLS && (self.until..=left).contains(&entered);
        if fits {
            (self.count, self.until, self.inside) = (self.count + 1, left, self.inside + (left - entered));
        }
        fits
    }

    /// Whether a writer can have made it.
    pub(crate) fn is_plausible(&self) -> bool {
        self.count <= MAX_POLLS && self.after <= self.until
    }

    /// Their events in order, of which there are two for each.
    pub(crate) fn event(&self, index: u64) -> Event {
        let share = |whole: u64, polls: u64| (u128::from(whole) * u128::from(polls) / u128::from(self.count)) as u64;
        let (span, before) = (self.until - self.after, index / 2);
        let (inside, outside) = (self.inside.min(span), span.saturating_sub(self.inside));
        let tick = self.after + share(outside, before + 1) + share(inside, before + index % 2);
        if index.is_multiple_of(2) { Event::Enter { site: self.site, tick } } else { Event::Leave { tick } }
    }
}

#[test]
fn a_run_keeps_its_count_and_its_time_and_ends_where_the_pace_changes() {
    let mut polls = Polls::after(3, 1000);
    assert!([(1010, 1100), (1120, 1190), (1200, 1301)].iter().all(|&(entered, left)| polls.add(entered, left)));
    assert!(!polls.add(9000, 9100));
    let ticks = Vec::from_iter((0..6).filter_map(|index| polls.event(index).tick()));
    assert!(ticks.is_sorted() && ticks[5] == 1301, "{ticks:?}");
    assert_eq!(ticks.chunks(2).map(|call| call[1] - call[0]).sum::<u64>(), 90 + 70 + 101);

    let mut slow = Polls::after(3, 0);
    assert!(slow.add(1_000_000, 1_000_100) && !slow.add(1_000_110, 1_000_200));
}
