//! The few things that matter most in a run, in plain words.

use super::about::About;
use super::comparison::Finding;
use super::profile::Profile;
use super::spread::{Efficiency, ratio};
use super::waiting::WaitKind;
use super::waits::{Wait, Waits};
use crate::words::{number, percent, ranks, seconds, several};
use qmpi_model::Traits;

const MAX_HEADLINES: usize = 6;
const MAX_WAITS: usize = 3;
/// A wait makes a headline from this share of all ranks' time on.
const LEAST_WAITING: f64 = 0.02;
/// In seconds. A smaller difference between ranks may be a single `printf`.
const LEAST_IMBALANCE: f64 = 1e-3;

/// What the headlines are taken from. Of several instances of a tool, the first counts.
pub struct Sources<'a> {
    pub about: &'a About,
    pub findings: Vec<&'a Finding>,
    pub trace: Option<&'a Waits>,
    pub profile: Option<&'a Profile>,
}

fn incompleteness(run: &About) -> Vec<String> {
    let mut lines = Vec::new();
    if !run.incomplete_ranks.is_empty() {
        let why = if run.status.is_some() && run.problems.is_empty() {
            "did not reach the end of MPI"
        } else {
            "did not finish, or not all of the records are there"
        };
        lines.push(format!(
            "The run is incomplete: {} {why}. What was recorded until then is counted.",
            ranks(&run.incomplete_ranks)
        ));
    }
    if !run.absent_ranks.is_empty() {
        lines.push(format!(
            "The run is incomplete: there are no results from {} (no tool ran there, or a host's folder is missing).",
            ranks(&run.absent_ranks)
        ));
    }
    lines.extend(run.status.as_ref().and_then(|status| status.cycle_in_words()));
    lines
}

fn waiting(wait: &Wait, total: f64) -> String {
    let mostly = if wait.for_rank_seconds < 0.9 * wait.seconds { "mostly " } else { "" };
    let whom = match wait.kind {
        WaitKind::LateSender => "a late sender",
        WaitKind::LateReceiver => "a late receiver",
        WaitKind::Collective => "the last to arrive",
    };
    let (who, time, share) = (ranks(&wait.ranks), seconds(wait.seconds), percent(ratio(wait.seconds, total)));
    format!(
        "In {}, {who} waited {time} ({share} of all ranks' time) for {whom}, {mostly}rank {}.",
        wait.site, wait.for_rank
    )
}

fn balance(efficiency: &Efficiency, run_seconds: f64) -> Option<String> {
    let (balance, rank) = (efficiency.load_balance, efficiency.busiest_rank);
    let lost = run_seconds * efficiency.communication_efficiency * (1.0 - balance);
    let is_news = balance > 0.0 && balance < 0.9 && efficiency.communication_efficiency > 0.3 && lost > LEAST_IMBALANCE;
    let (factor, balance) = (number(1.0 / balance), percent(balance));
    is_news.then(|| {
        format!(
            "The load is uneven: rank {rank} computes {factor} times as long as the mean rank (load balance {balance})."
        )
    })
}

fn slowest_site(profile: &Profile) -> Option<String> {
    let row = profile.lines.iter().find(|row| !row.site.is(Traits::LIFE_CYCLE))?;
    Some(format!(" The slowest call site is {}, with {} over all ranks.", row.site, seconds(row.stats.total.seconds)))
}

impl Sources<'_> {
    pub fn headlines(&self) -> Vec<String> {
        let mut lines = incompleteness(self.about);
        if let Some(first) = self.findings.first() {
            let count = several(self.findings.len() as u64, "finding");
            lines.push(format!("check has {count}. The first, in {}: {}.", first.site, first.message));
        }
        if let Some(trace) = self.trace {
            let total: f64 = trace.rank_times.iter().map(|time| time.seconds).sum();
            let longest = trace.waits.iter().take(MAX_WAITS).filter(|wait| wait.seconds > LEAST_WAITING * total);
            lines.extend(longest.map(|wait| waiting(wait, total)));
        }
        let from_trace = self.trace.filter(|trace| !trace.truncated).map(|trace| &trace.efficiency);
        if let Some(efficiency) = self.profile.map(|profile| &profile.efficiency).or(from_trace) {
            let slowest = self.profile.and_then(slowest_site).unwrap_or_default();
            lines.extend(balance(efficiency, self.about.seconds));
            lines.push(format!("MPI takes {} of the time.{slowest}", percent(efficiency.mpi_share.mean)));
        }
        lines.truncate(MAX_HEADLINES);
        lines
    }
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
