//! Sums, and how they spread over the ranks.

use serde::Serialize;

/// How a number is spread over the ranks. A rank that adds nothing counts as 0.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Spread {
    /// The least.
    pub min: f64,
    /// The mean.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
    /// The first rank that has the greatest.
    pub max_rank: u32,
    #[serde(skip)]
    count: u32,
}

impl Spread {
    pub(super) fn add(&mut self, rank: u32, value: f64) {
        self.merge(Spread { min: value, mean: value, max: value, max_rank: rank, count: 1 });
    }

    /// Adds other ranks. Until `finish`, the mean is a sum.
    #[inline]
    pub(super) fn merge(&mut self, other: Spread) {
        if self.count == 0 {
            *self = other;
        } else if other.count > 0 {
            if other.max > self.max || (other.max == self.max && other.max_rank < self.max_rank) {
                self.max = other.max;
                self.max_rank = other.max_rank;
            }
            self.min = self.min.min(other.min);
            self.mean += other.mean;
            self.count += other.count;
        }
    }

    /// Once, after the last `add`.
    pub(super) fn finish(&mut self, ranks: u32) {
        if self.count < ranks {
            self.min = self.min.min(0.0);
        }
        self.mean /= f64::from(ranks.max(1));
    }

    /// Over the ranks that added something.
    pub(super) fn finish_sparse(&mut self) {
        self.finish(self.count);
    }
}

/// The sums of some calls.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    /// How many there were.
    pub calls: u64,
    /// The bytes that they moved.
    pub bytes: u64,
    /// The time inside them.
    pub seconds: f64,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Totals) {
        *self = Totals {
            calls: self.calls.saturating_add(other.calls),
            bytes: self.bytes.saturating_add(other.bytes),
            seconds: self.seconds + other.seconds,
        };
    }
}

/// How each of the [`Totals`] is spread over the ranks.
#[derive(Clone, Copy, Default, Serialize)]
pub struct PerRank {
    /// Of the calls.
    pub calls: Spread,
    /// Of the bytes.
    pub bytes: Spread,
    /// Of the time.
    pub seconds: Spread,
}

/// Sums, with their spread.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Stats {
    /// Over all ranks.
    #[serde(flatten)]
    pub total: Totals,
    /// Rank by rank.
    pub per_rank: PerRank,
}

impl Stats {
    /// Once for each rank.
    pub(super) fn add(&mut self, rank: u32, totals: Totals) {
        self.total += totals;
        self.per_rank.calls.add(rank, totals.calls as f64);
        self.per_rank.bytes.add(rank, totals.bytes as f64);
        self.per_rank.seconds.add(rank, totals.seconds);
    }

    /// Adds other ranks.
    pub(super) fn merge(&mut self, other: Stats) {
        self.total += other.total;
        self.per_rank.calls.merge(other.per_rank.calls);
        self.per_rank.bytes.merge(other.per_rank.bytes);
        self.per_rank.seconds.merge(other.per_rank.seconds);
    }

    pub(super) fn finish(&mut self, ranks: u32) {
        let PerRank { calls, bytes, seconds } = &mut self.per_rank;
        for spread in [calls, bytes, seconds] {
            spread.finish(ranks);
        }
    }
}

/// The part over the whole, or 0 if there is no whole.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// The rank that has at least half of the sum and half as much again as any other, with its share.
pub fn stands_out(parts: impl IntoIterator<Item = (u32, f64)>) -> Option<(u32, f64)> {
    let (mut first, mut second, mut total) = ((0, 0.0), 0f64, 0.0);
    for (rank, part) in parts {
        second = second.max(part.min(first.1));
        first = if part > first.1 { (rank, part) } else { first };
        total += part;
    }
    let (rank, greatest) = first;
    (greatest > 0.0 && greatest >= 0.5 * total && greatest >= 1.5 * second).then_some((rank, greatest / total))
}

/// One rank's time.
#[derive(Clone, Copy, Serialize)]
pub struct RankTime {
    /// The rank.
    pub rank: u32,
    /// From the start of MPI to its end, while recording was on.
    pub seconds: f64,
    /// Of its busiest thread, without starting and ending MPI and without local queries.
    pub mpi_seconds: f64,
    /// The second over the first.
    pub mpi_share: f64,
    /// The part of the time in MPI that is waiting, which only a trace knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_seconds: Option<f64>,
    /// In the calls that start MPI.
    pub startup_seconds: f64,
    /// In those that end it.
    pub shutdown_seconds: f64,
}

impl RankTime {
    pub(super) fn new(rank: u32, seconds: f64, mpi_seconds: f64) -> RankTime {
        RankTime {
            rank,
            seconds,
            mpi_seconds,
            mpi_share: ratio(mpi_seconds, seconds).min(1.0),
            waiting_seconds: None,
            startup_seconds: 0.0,
            shutdown_seconds: 0.0,
        }
    }
}

/// The POP metrics. Useful time is time outside MPI.
#[derive(Clone, Default, Serialize)]
pub struct Efficiency {
    /// MPI's share of each rank's time.
    pub mpi_share: Spread,
    /// The mean useful time over the greatest.
    pub load_balance: f64,
    /// The greatest useful time over the run's.
    pub communication_efficiency: f64,
    /// The rank with the greatest useful time.
    pub busiest_rank: u32,
    /// The mean rank's time in the calls that start MPI. No other figure includes it.
    pub startup_seconds: f64,
    /// The same for those that end it.
    pub shutdown_seconds: f64,
}

impl Efficiency {
    pub(super) fn of(times: &[RankTime]) -> Efficiency {
        let [mut mpi_share, mut useful] = [Spread::default(); 2];
        for time in times {
            mpi_share.add(time.rank, time.mpi_share);
            useful.add(time.rank, (time.seconds - time.mpi_seconds).max(0.0));
        }
        mpi_share.finish_sparse();
        useful.finish_sparse();
        let longest = times.iter().map(|time| time.seconds).fold(0.0, f64::max);
        Efficiency {
            mpi_share,
            load_balance: ratio(useful.mean, useful.max),
            communication_efficiency: ratio(useful.max, longest),
            busiest_rank: useful.max_rank,
            startup_seconds: ratio(times.iter().map(|time| time.startup_seconds).sum(), times.len() as f64),
            shutdown_seconds: ratio(times.iter().map(|time| time.shutdown_seconds).sum(), times.len() as f64),
        }
    }
}

#[test]
fn a_rank_stands_out_only_if_it_has_most_and_clearly_more_than_the_next() {
    let of = |parts: &[f64]| stands_out((0..).zip(parts.iter().copied()));
    assert_eq!(
        [of(&[1.0, 6.0, 1.0]), of(&[5.5, 4.5]), of(&[4.0, 2.0, 2.0, 2.0]), of(&[0.0])],
        [Some((1, 0.75)), None, None, None]
    );
}
