//! How much of the time in MPI is waiting for another rank, where, and for whom.

use super::about::{About, recorded_seconds};
use super::causes::{CauseRow, CriticalPath, cause_rows};
use super::spread::{Efficiency, RankTime, stands_out};
use super::timeline::{Timeline, Timelines};
use super::values::Values;
use super::waiting::{Account, Ledger, Tally, ThreadTime, WaitFinder, WaitKind};
use crate::replay::{Process, Trace};
use crate::sites::{Site, Sites};
use crate::words::{self, several};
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
    /// That rank stands out from the others that were waited for.
    #[serde(skip)]
    pub is_for_one_rank: bool,
}

impl Wait {
    fn of(kind: WaitKind, site: Arc<Site>, Tally { by_waiter, by_partner }: Tally) -> Wait {
        let (total, longest) = (by_waiter.values().sum(), by_waiter.values().copied().fold(0.0, f64::max));
        let mut ranks: Vec<u32> =
            by_waiter.into_iter().filter(|(_, part)| *part >= NOTICEABLE * longest).map(|(rank, _)| rank).collect();
        ranks.sort_unstable();
        let is_for_one_rank = stands_out(by_partner.iter().map(|(&rank, &part)| (rank, part))).is_some();
        let (for_rank, for_that_rank) =
            by_partner.into_iter().max_by(|(_, a), (_, b)| a.total_cmp(b)).unwrap_or_default();
        Wait {
            kind,
            site,
            seconds: seconds(total),
            ranks,
            for_rank,
            for_rank_seconds: seconds(for_that_rank),
            is_for_one_rank,
        }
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
    /// All threads' time in MPI, without starting and ending it and without local queries.
    pub mpi_seconds: f64,
    /// Their waiting. In a loop that only polls, that includes the time between the calls.
    pub waiting_seconds: f64,
    /// The same, by what is waited for.
    pub waiting_by_kind: BTreeMap<WaitKind, f64>,
    /// The ranks whose calls cannot be paired with others', so that there may be more waiting than was found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpaired_ranks: Vec<u32>,
    /// In a trace of windows, the messages that were received and cannot be paired with their sends, with the same effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unpaired_messages: Option<u64>,
    /// The longest first.
    pub waits: Vec<Wait>,
    /// What has caused them. The greatest first.
    pub causes: Vec<CauseRow>,
    /// There is none if the trace lacks a part of the run.
    pub critical_path: Option<CriticalPath>,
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

/// Each rank counts with its busiest thread. The accounts are by thread.
fn rank_times(trace: &Trace, accounts: &[Account]) -> Vec<RankTime> {
    let mut busiest = vec![ThreadTime::default(); trace.processes.len()];
    let mut traced = vec![0.0; trace.processes.len()];
    for (thread, Account { time, began, ended, .. }) in trace.threads.iter().zip(accounts) {
        let sums = &mut busiest[thread.process];
        if time.in_mpi > sums.in_mpi {
            (sums.in_mpi, sums.waiting) = (time.in_mpi, time.waiting);
        }
        sums.starting_mpi += time.starting_mpi;
        sums.ending_mpi += time.ending_mpi;
        traced[thread.process] =
            seconds(ended.saturating_sub(began.unwrap_or(i64::MAX)) as f64).max(traced[thread.process]);
    }
    let mut rank_times = Vec::new();
    for ((process, time), traced) in trace.processes.iter().zip(busiest).zip(traced) {
        let (recorded, is_capped) = (
            recorded_seconds(&process.records).min(process.kept_seconds().unwrap_or(f64::MAX)),
            process.records.process.flags().contains(Flags::CAPPED),
        );
        rank_times.push(RankTime {
            waiting_seconds: Some(seconds(time.waiting)),
            startup_seconds: seconds(time.starting_mpi),
            shutdown_seconds: seconds(time.ending_mpi),
            ..RankTime::new(process.rank, if is_capped { recorded.min(traced) } else { recorded }, seconds(time.in_mpi))
        });
    }
    rank_times
}

impl Waits {
    /// All ranks are played, since those that are selected wait for the others.
    pub(super) fn of(instance: &str, trace: &Trace, sites: &Sites, about: &mut About, timelines: Timelines) -> Waits {
        let timeline = match timelines {
            Timelines::With(window) => Some(Timeline::of(trace, sites, window)),
            Timelines::Without => None,
        };
        let is_selected = |rank| trace.run.is_selected(rank);
        let mut finder = WaitFinder::new(trace, sites, Ledger::new(trace.threads.len(), timeline, trace.run));
        about.add_problems(trace.play(&mut finder));

        let Ledger { accounts, tallies, costs, timeline, .. } = finder.ledger;
        let causes = cause_rows(costs, finder.regions, sites);
        let mut waits = Waits { calls: finder.calls, messages: finder.messages, timeline, causes, ..Waits::default() };
        for process in trace.processes.iter().filter(|process| is_selected(process.rank)) {
            waits.values.add(&process.records);
            waits.truncated |= process.records.process.flags().contains(Flags::CAPPED);
        }
        waits.values.finish();
        for (thread, Account { time, .. }) in trace.threads.iter().zip(&accounts) {
            if is_selected(trace.processes[thread.process].rank) {
                waits.mpi_seconds += seconds(time.in_mpi);
                waits.waiting_seconds += seconds(time.waiting);
            }
        }
        waits.rank_times = rank_times(trace, &accounts);
        waits.rank_times.retain(|time| is_selected(time.rank));
        waits.efficiency = Efficiency::of(&waits.rank_times);
        if trace.processes.len() as u64 == trace.size() && trace.processes.iter().all(|process| process.is_whole()) {
            waits.critical_path = CriticalPath::of(trace, &accounts);
        }
        for ((kind, site), tally) in tallies {
            let wait = Wait::of(kind, sites.all[site].clone(), tally);
            *waits.waiting_by_kind.entry(kind).or_default() += wait.seconds;
            waits.waits.push(wait);
        }
        waits.waits.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        if let Some(timeline) = &mut waits.timeline {
            timeline.sort();
        }
        waits.unpaired_ranks =
            trace.processes.iter().filter(|process| !process.is_in_step).map(|process| process.rank).collect();
        about.note_unpaired(instance, &waits.unpaired_ranks);
        waits.unpaired_messages = trace.has_absences().then_some(finder.unpaired_messages);
        if let Some(unpaired @ 1..) = waits.unpaired_messages {
            let messages = several(unpaired, "message");
            about.notes.push(format!("`{instance}` has only a part of the run, and cannot tell which sends {messages} came from; there may be more waiting"));
        }
        if let Some(kept) = trace.processes.iter().filter_map(Process::kept_seconds).max_by(f64::total_cmp) {
            about.notes.push(format!(
                "`{instance}` has kept only its newest events, which cover up to {}",
                words::seconds(kept)
            ));
        }
        waits
    }
}
