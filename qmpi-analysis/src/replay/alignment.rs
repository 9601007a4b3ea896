//! Aligns the clocks of hosts, which differ by an offset and drift apart.
//!
//! Each message shows a bound: it cannot have arrived before it left. So does a collective that no member can leave
//! before all have entered it. Each host's clock is moved on along a straight line, and no further than the bounds demand.

use super::trace::Span;
use rustc_hash::FxHashMap;

/// A slope between two clocks that is steeper than this is noise.
const MAX_DRIFT: f64 = 0.1;
/// Drift is assumed where offsets alone would do only if it moves the clocks by less than this share as far.
const CLEARLY_LESS: f64 = 0.75;
/// A hull is tidied when it has this many points more than twice what it had.
const SPARE_POINTS: usize = 256;

/// What to add to one host's clock, in nanoseconds, at the start and at the end of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Correction {
    pub at_start: f64,
    pub at_end: f64,
}

impl Correction {
    /// `progress` runs from 0 at the start to 1 at the end.
    #[inline]
    pub fn at(self, progress: f64) -> f64 {
        self.at_start + (self.at_end - self.at_start) * progress
    }
}

/// One host's clock reading for something that happened on it.
#[derive(Clone, Copy)]
pub struct Moment {
    pub host: usize,
    pub time: i64,
}

/// By how much an effect seems to come after its cause, and when.
#[derive(Clone, Copy)]
struct Point {
    /// The progress of the run on the clock of the cause.
    cause: f64,
    /// The same on the clock of the effect.
    effect: f64,
    delay: f64,
}

/// The tightest bounds from one host to another: the lower convex hull of all its points.
#[derive(Default)]
struct Hull {
    points: Vec<Point>,
    tidy_length: usize,
}

impl Hull {
    fn tidy(&mut self) {
        self.points.sort_by(|a, b| a.cause.total_cmp(&b.cause).then(a.delay.total_cmp(&b.delay)));
        self.points.dedup_by_key(|point| point.cause);
        let mut lower: Vec<Point> = Vec::new();
        for point in self.points.drain(..) {
            while let [.., a, b] = lower[..]
                && (b.cause - a.cause) * (point.delay - a.delay) <= (b.delay - a.delay) * (point.cause - a.cause)
            {
                lower.pop();
            }
            lower.push(point);
        }
        self.tidy_length = lower.len();
        self.points = lower;
    }

    /// The line under all points that touches the hull in its middle, if the hosts have talked for most of the run.
    fn line(&self, span: Span) -> Option<Correction> {
        let (first, last) = (self.points.first()?, self.points.last()?);
        let middle = first.cause.midpoint(last.cause);
        let (a, b) = self.points.iter().zip(&self.points[1..]).find(|(_, b)| b.cause >= middle)?;
        let slope = (b.delay - a.delay) / (b.cause - a.cause);
        let at_start = a.delay - slope * a.cause;
        let is_credible = last.cause - first.cause >= 0.5 && slope.abs() <= MAX_DRIFT * span.length();
        is_credible.then_some(Correction { at_start, at_end: at_start + slope })
    }
}

/// The least values from 0 up for which `value[to] >= value[from] - slack` holds for each `(from, to, slack)`, and whether
/// there are any. If there are none, the result is near enough where the bounds only just contradict each other.
fn least_values(hosts: usize, bounds: &[(usize, usize, f64)]) -> (Vec<f64>, bool) {
    let mut values = vec![0.0; hosts];
    for _ in 0..=hosts {
        let mut has_changed = false;
        for &(from, to, slack) in bounds {
            let needed = values[from] - slack;
            if needed > values[to] + 0.5 {
                (values[to], has_changed) = (needed, true);
            }
        }
        if !has_changed {
            return (values, true);
        }
    }
    let lowest = values.iter().copied().fold(f64::INFINITY, f64::min);
    (values.into_iter().map(|value| value - lowest).collect(), false)
}

/// All that is known about the order of events on different hosts.
pub struct Bounds {
    /// Each host's own time from the start of its ranks to their end.
    spans: Vec<Span>,
    hulls: FxHashMap<(usize, usize), Hull>,
}

impl Bounds {
    pub fn new(spans: Vec<Span>) -> Bounds {
        Bounds { spans, hulls: FxHashMap::default() }
    }

    /// Notes that one moment cannot have come before another.
    pub fn add(&mut self, cause: Moment, effect: Moment) {
        if cause.host == effect.host {
            return;
        }
        let progress = |moment: Moment| self.spans[moment.host].progress(moment.time);
        let delay = effect.time.saturating_sub(cause.time) as f64;
        let hull = self.hulls.entry((cause.host, effect.host)).or_default();
        hull.points.push(Point { cause: progress(cause), effect: progress(effect), delay });
        if hull.points.len() > 2 * hull.tidy_length + SPARE_POINTS {
            hull.tidy();
        }
    }

    /// The corrections with the least offsets added that meet every bound, and whether any do.
    fn with_offsets(&self, corrections: &[Correction]) -> (Vec<Correction>, bool) {
        let slack = |from: usize, to: usize, hull: &Hull| {
            let corrected =
                |point: &Point| point.delay + corrections[to].at(point.effect) - corrections[from].at(point.cause);
            hull.points.iter().map(corrected).fold(f64::INFINITY, f64::min)
        };
        let bounds: Vec<_> = self.hulls.iter().map(|(&(from, to), hull)| (from, to, slack(from, to, hull))).collect();
        let (offsets, are_met) = least_values(self.spans.len(), &bounds);
        let add = |(old, offset): (&Correction, f64)| Correction {
            at_start: old.at_start + offset,
            at_end: old.at_end + offset,
        };
        (corrections.iter().zip(offsets).map(add).collect(), are_met)
    }

    /// Straight lines meet a bound that is a straight line everywhere if they meet it at both ends.
    fn drifts(&self) -> Vec<Correction> {
        let lines: Vec<_> = self
            .hulls
            .iter()
            .filter_map(|(&(from, to), hull)| Some((from, to, hull.line(self.spans[from])?)))
            .collect();
        let solve = |progress| {
            let bounds: Vec<_> = lines.iter().map(|&(from, to, line)| (from, to, line.at(progress))).collect();
            let (values, _) = least_values(self.spans.len(), &bounds);
            values
        };
        solve(0.0).into_iter().zip(solve(1.0)).map(|(at_start, at_end)| Correction { at_start, at_end }).collect()
    }

    /// Each host's correction.
    pub fn solve(mut self) -> Vec<Correction> {
        for hull in self.hulls.values_mut() {
            hull.tidy();
        }
        let (offsets, do_offsets_suffice) = self.with_offsets(&vec![Correction::default(); self.spans.len()]);
        let (drifts, _) = self.with_offsets(&self.drifts());
        let distance =
            |corrections: &[Correction]| corrections.iter().map(|correction| correction.at(0.5)).sum::<f64>();
        if do_offsets_suffice && distance(&drifts) >= CLEARLY_LESS * distance(&offsets) { offsets } else { drifts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000_000_000;
    const LATENCY: i64 = 2_000;

    /// The greatest disagreement of the corrected clocks, in nanoseconds, after an hour's messages on these channels.
    /// Each clock has an offset in nanoseconds, and a drift in parts per million.
    fn error_after(clocks: &[(i64, i64)], channels: &[(usize, usize)]) -> f64 {
        let reading = |host: usize, time: i64| time + clocks[host].0 + time / 1_000_000 * clocks[host].1;
        let spans: Vec<Span> =
            (0..clocks.len()).map(|host| Span { start: reading(host, 0), end: reading(host, HOUR) }).collect();
        let mut bounds = Bounds::new(spans.clone());
        for (step, time) in (0..HOUR).step_by(1_000_000_000).enumerate() {
            for &(from, to) in channels {
                let lateness = (step * 7919 % 13) as i64 * 1_000_000;
                bounds.add(
                    Moment { host: from, time: reading(from, time) },
                    Moment { host: to, time: reading(to, time + LATENCY + lateness) },
                );
            }
        }
        let corrections = bounds.solve();
        let corrected = |host: usize, time| {
            reading(host, time) as f64 + corrections[host].at(spans[host].progress(reading(host, time)))
        };
        let errors = (0..clocks.len())
            .flat_map(|host| [0, HOUR / 2, HOUR].map(|time| (corrected(host, time) - corrected(0, time)).abs()));
        errors.fold(0.0, f64::max)
    }

    #[test]
    fn clocks_that_agree_are_left_alone() {
        assert_eq!(error_after(&[(0, 0), (0, 0)], &[(0, 1), (1, 0)]), 0.0);
    }

    #[test]
    fn an_offset_and_a_drift_of_either_sign_are_taken_out() {
        for clock in [(0, 50), (0, -50), (5_000_000_000, 50), (-90_000_000, 50), (7_000_000, 0)] {
            let error = error_after(&[(0, 0), clock], &[(0, 1), (1, 0)]);
            assert!(error <= 2.0 * LATENCY as f64, "{clock:?}: {error}");
        }
    }

    #[test]
    fn messages_that_go_one_way_round_a_ring_align_all_its_hosts() {
        let error = error_after(&[(0, 0), (1000, 50), (-3_000_000, -20), (0, 10)], &[(0, 1), (1, 2), (2, 3), (3, 0)]);
        assert!(error <= 4.0 * LATENCY as f64, "{error}");
    }

    #[test]
    fn a_receiver_whose_clock_falls_behind_is_moved_on_gradually() {
        assert!(error_after(&[(0, 0), (0, -50)], &[(0, 1)]) <= 2.0 * LATENCY as f64);
    }
}
