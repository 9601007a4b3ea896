//! The few things that matter most in a run, in plain words.

use super::spread::{Efficiency, ratio};
use super::waits::{Kind, Wait};
use super::{Instance, Report};
use crate::text::{self, percent, seconds};
use qmpi_sdk::Traits;

const MAX_HEADLINES: usize = 6;
/// In seconds. A smaller difference between ranks may be a single `printf`.
const LEAST_IMBALANCE: f64 = 1e-3;

fn wait(wait: &Wait, total: f64) -> String {
    let who = format!(
        "{}{}",
        if wait.for_rank_seconds < 0.9 * wait.seconds { "mostly " } else { "" },
        text::ranks(&[wait.for_rank])
    );
    let why = match wait.kind {
        Kind::LateSender => format!("for a late sender, {who}"),
        Kind::LateReceiver => format!("for a late receiver, {who}"),
        Kind::Collective => format!("for the last to arrive, {who}"),
    };
    let share = percent(ratio(wait.seconds, total));
    format!(
        "In {}, {} waited {} ({share} of all ranks' time) {why}.",
        wait.site,
        text::ranks(&wait.ranks),
        seconds(wait.seconds)
    )
}

fn balance(efficiency: &Efficiency, run_seconds: f64) -> Option<String> {
    let (balance, rank) = (efficiency.load_balance, efficiency.busiest_rank);
    let lost = run_seconds * efficiency.communication_efficiency * (1.0 - balance);
    (balance > 0.0 && balance < 0.9 && efficiency.communication_efficiency > 0.3 && lost > LEAST_IMBALANCE).then(|| {
        format!(
            "The load is uneven: rank {rank} computes {} times as long as the mean rank (load balance {}).",
            text::number(1.0 / balance),
            percent(balance)
        )
    })
}

pub fn of(report: &Report) -> Vec<String> {
    let (run, mut lines) = (&report.run, Vec::new());
    if !run.incomplete_ranks.is_empty() {
        let ranks = text::ranks(&Vec::from_iter(run.incomplete_ranks.iter().copied()));
        let why = if run.status.is_some() && run.problems.is_empty() {
            "did not reach the end of MPI"
        } else {
            "did not finish, or not all of the records are there"
        };
        lines.push(format!("The run is incomplete: {ranks} {why}. What was recorded until then is counted."));
    }
    if !run.absent_ranks.is_empty() {
        lines.push(format!(
            "The run is incomplete: there are no results from {} (no tool ran there, or a host's folder is missing).",
            text::ranks(&run.absent_ranks)
        ));
    }
    lines.extend(run.status.as_ref().and_then(|status| status.cycle_in_words()));
    if let Some(first) = report.findings().next() {
        lines.push(format!(
            "check has {}. The first, in {}: {}.",
            text::several(report.findings().count() as u64, "finding"),
            first.site,
            first.message
        ));
    }
    let trace = report
        .instances
        .values()
        .find_map(|instance| if let Instance::Trace(trace) = instance { Some(trace) } else { None });
    let profile = report
        .instances
        .values()
        .find_map(|instance| if let Instance::Profile(profile) = instance { Some(profile) } else { None });
    if let Some(trace) = trace {
        let total: f64 = trace.rank_times.iter().map(|time| time.seconds).sum();
        lines.extend(
            trace.waits.iter().take(3).filter(|found| found.seconds > 0.02 * total).map(|found| wait(found, total)),
        );
    }
    let efficiency = profile
        .map(|profile| &profile.efficiency)
        .or(trace.filter(|trace| !trace.truncated).map(|trace| &trace.efficiency));
    if let Some(efficiency) = efficiency {
        let slowest = profile.and_then(|profile| profile.sites.iter().find(|row| !row.site.is(Traits::LIFE_CYCLE)));
        let slowest = slowest.map_or(String::new(), |row| {
            format!(" The slowest call site is {}, with {} over all ranks.", row.site, seconds(row.stats.total.seconds))
        });
        lines.extend(balance(efficiency, run.seconds));
        lines.push(format!("MPI takes {} of the time.{slowest}", percent(efficiency.mpi_share.mean)));
    }
    lines.truncate(MAX_HEADLINES);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::spread::RankTime;

    #[test]
    fn an_uneven_load_is_news_only_if_it_costs_time() {
        let headline = |seconds: f64| {
            let times = [RankTime::new(0, seconds, 0.75 * seconds), RankTime::new(1, seconds, 0.25 * seconds)];
            balance(&Efficiency::of(&times), seconds)
        };
        assert!(headline(1.0).is_some_and(|line| line.contains("rank 1 computes 1.50 times")));
        assert_eq!(headline(1e-4), None);
    }
}
