//! Tells a loop that only polls from one that works between its polls.

/// In nanoseconds. A longer time between two polls is work, or the thread has lost its processor.
const LONG_GAP: i64 = 10_000;
/// A loop only polls if it has this many polls for each long gap, and no fewer in all.
const POLLS_PER_LONG_GAP: u64 = 100;

/// A row of `Test` or `Iprobe` calls that have found nothing.
#[derive(Clone, Copy)]
pub struct Polling {
    start: i64,
    last_left: i64,
    in_polls: i64,
    polls: u64,
    long_gaps: u64,
}

impl Polling {
    pub fn starting(start: i64) -> Polling {
        Polling { start, last_left: start, in_polls: 0, polls: 0, long_gaps: 0 }
    }

    pub fn add(&mut self, entered: i64, left: i64) {
        self.long_gaps += u64::from(entered.saturating_sub(self.last_left) > LONG_GAP);
        self.in_polls = self.in_polls.saturating_add(left.saturating_sub(entered));
        self.polls += 1;
        self.last_left = left;
    }

    /// From when the poll that ends the row may count as waiting. That is the whole loop if it only polls, and else as much
    /// as its polls have taken.
    pub fn waiting_from(&self, entered: i64) -> i64 {
        let only_polls = self.polls >= POLLS_PER_LONG_GAP * self.long_gaps.max(1);
        let last_gap = entered.saturating_sub(self.last_left);
        // A long time before the last poll is work that has followed the loop, unless the loop has had such gaps before.
        let has_gone_on =
            last_gap <= LONG_GAP || (self.long_gaps > 0 && last_gap < self.last_left.saturating_sub(self.start) / 4);
        if only_polls && has_gone_on { self.start } else { entered.saturating_sub(self.in_polls) }
    }
}

#[test]
fn the_time_between_polls_is_waiting_only_in_a_tight_loop() {
    let waited = |period: i64| {
        let mut polling = Polling::starting(0);
        for poll in 0..1000 {
            polling.add(poll * period, poll * period + 100);
        }
        1000 * period - polling.waiting_from(1000 * period)
    };
    assert_eq!([waited(500), waited(50_000)], [500_000, 100_000]);
}
