//! How much of the time in MPI is waiting for another rank, where, and for whom.

use super::about::{About, recorded_seconds};
use super::spread::{Efficiency, RankTime};
use super::timeline::{Timeline, Timelines};
use super::values::Values;
use super::waiting::{Tally, ThreadTime, WaitFinder, WaitKind};
use crate::replay::Trace;
use crate::sites::{Site, Sites};
use qmpi_records::cells::Flags;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A rank is named among those that wait if it waits at least this share of the longest.
const NOTICEABLE: f64 = 0.05;

fn seconds(nanoseconds: f64) -> f64 {
    nanoseconds / 1e9
}

/// One kind of waiting at one call site.
#[derive(Serialize)]
pub struct Wait {
    /// What is waited for.
    pub kind: WaitKind,
    /// The call that waits.
    #[serde(flatten)]
    pub site: Arc<Site>,
    /// The sum over all ranks.
    pub seconds: f64,
    /// The ranks that have a noticeable part in it.
    pub ranks: Vec<u32>,
    /// The rank that was waited for longest.
    pub for_rank: u32,
    /// How long that rank was waited for.
    pub for_rank_seconds: f64,
}

impl Wait {
    fn of(kind: WaitKind, site: Arc<Site>, Tally { by_waiter, by_cause }: Tally) -> Wait {
        let (total, longest) = (by_waiter.values().sum(), by_waiter.values().copied().fold(0.0, f64::max));
        let mut ranks: Vec<u32> =
            by_waiter.into_iter().filter(|(_, part)| *part >= NOTICEABLE * longest).map(|(rank, _)| rank).collect();
        ranks.sort_unstable();
        let (for_rank, for_that_rank) =
            by_cause.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b)).unwrap_or_default();
        Wait { kind, site, seconds: seconds(total), ranks, for_rank, for_rank_seconds: seconds(for_that_rank) }
    }
}

/// What an instance of `trace` has found.
#[derive(Default, Serialize)]
pub struct Waits {
    /// How many calls were recorded.
    pub calls: u64,
    /// How many point-to-point messages were recorded.
    pub messages: u64,
    /// The limit on disk ended it early.
    pub truncated: bool,
    /// All threads' time in MPI, without starting and ending it.
    pub mpi_seconds: f64,
    /// The part of that which is waiting.
    pub waiting_seconds: f64,
    /// The same, by what is waited for.
    pub waiting_by_kind: BTreeMap<WaitKind, f64>,
    /// The ranks whose calls cannot be paired with others', so that there may be more waiting than was found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpaired_ranks: Vec<u32>,
    /// The longest first.
    pub waits: Vec<Wait>,
    /// In the order of the ranks.
    pub rank_times: Vec<RankTime>,
    /// What follows from those.
    #[serde(flatten)]
    pub efficiency: Efficiency,
    /// The program's named values.
    pub values: Values,
    /// Only if it was asked for.
    #[serde(skip)]
    pub timeline: Option<Timeline>,
}

/// Each rank counts with its busiest thread.
fn rank_times(trace: &Trace, times: &[ThreadTime]) -> Vec<RankTime> {
    let mut busiest = vec![ThreadTime::default(); trace.processes.len()];
    for (thread, time) in trace.threads.iter().zip(times) {
        if time.in_mpi > busiest[thread.process].in_mpi {
            busiest[thread.process] = *time;
        }
    }
    let mut rank_times = Vec::new();
    for (process, time) in trace.processes.iter().zip(busiest) {
        let rank_time = RankTime::new(process.rank, recorded_seconds(&process.records), seconds(time.in_mpi));
        rank_times.push(RankTime { waiting_seconds: Some(seconds(time.waiting)), ..rank_time });
    }
    rank_times
}

impl Waits {
    pub(super) fn of(instance: &str, trace: &Trace, sites: &Sites, about: &mut About, timelines: Timelines) -> Waits {
        let timeline = (timelines == Timelines::With).then(|| Timeline::new(trace));
        let mut finder = WaitFinder::new(sites, trace.threads.len(), timeline);
        about.add_problems(trace.play(&mut finder));

        let mut waits =
            Waits { calls: finder.calls, messages: finder.messages, timeline: finder.timeline, ..Waits::default() };
        for process in &trace.processes {
            waits.values.add(&process.records);
            waits.truncated |= process.records.process.flags().contains(Flags::CAPPED);
        }
        waits.values.finish();
        for time in &finder.times {
            waits.mpi_seconds += seconds(time.in_mpi);
            waits.waiting_seconds += seconds(time.waiting);
        }
        waits.rank_times = rank_times(trace, &finder.times);
        waits.efficiency = Efficiency::of(&waits.rank_times);
        for ((kind, site), tally) in finder.tallies {
            let wait = Wait::of(kind, sites.all[site].clone(), tally);
            *waits.waiting_by_kind.entry(kind).or_default() += wait.seconds;
            waits.waits.push(wait);
        }
        waits.waits.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        if let Some(timeline) = &mut waits.timeline {
            timeline.finish(sites);
        }
        waits.unpaired_ranks =
            trace.processes.iter().filter(|process| !process.is_in_step).map(|process| process.rank).collect();
        about.note_unpaired(instance, &waits.unpaired_ranks);
        waits
    }
}
