//! The few things that matter most in a run, in plain words. A rank is named only where it stands out.

use super::about::{About, Times};
use super::bindings::shared_cpus;
use super::causes::CauseRow;
use super::check::Finding;
use super::headline::{Evidence, Headline};
use super::profile::{Profile, SiteRow};
use super::spread::{Efficiency, RankTime, ratio, stands_out};
use super::waiting::WaitKind;
use super::waits::{Wait, Waits};
use crate::sites::{Site, Use};
use crate::status::{Group, JobState, State};
use crate::words::{number, percent, ranks, seconds, several};
use std::collections::BTreeMap;

const MAX_HEADLINES: usize = 6;
const MAX_CAUSES: usize = 2;
/// A wait makes a headline from this share of all ranks' time on.
const LEAST_WAITING: f64 = 0.02;
/// The same for a cause.
const LEAST_CAUSED: f64 = 0.05;
/// In seconds. A smaller difference between ranks may be a single `printf`.
const LEAST_IMBALANCE: f64 = 1e-3;
/// In seconds. A call that has not returned after this long makes a headline.
const LEAST_HANG: f64 = 0.25;

/// What the headlines are taken from. Of several instances of a tool, the first counts.
pub struct Sources<'a> {
    pub about: &'a About,
    pub findings: Vec<&'a Finding>,
    pub trace: Option<&'a Waits>,
    pub profile: Option<&'a Profile>,
    pub times: Option<&'a Times>,
    /// Those from which `times` come.
    pub rank_times: &'a [RankTime],
}

/// The ranks that have been in one call for the longest, if that is long. Those in `MPI_Finalize` only wait for others.
fn longest_stuck(run: &About) -> Option<&Group> {
    let groups = run.status.iter().flat_map(|status| &status.groups);
    let stuck = groups.filter(|group| {
        matches!(group.state, State::Inside | State::Polling)
            && group.seconds >= LEAST_HANG
            && group.site.used_for != Use::End
    });
    stuck.max_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

fn incompleteness(run: &About) -> Vec<String> {
    let stay = longest_stuck(run).map(|Group { ranks: who, state, site, seconds: time, .. }| {
        let how = if *state == State::Polling { "polling in vain with" } else { "in" };
        (ranks(who), format!("{how} {site} for {}", seconds(*time)))
    });
    let mut lines = Vec::new();
    match (run.state, stay) {
        (JobState::Running, stay) => {
            let stay = stay.map_or(String::new(), |(who, stay)| format!(", with {who} {stay} so far"));
            lines.push(format!("The job is still running{stay}. What it has recorded until now is counted."));
        }
        (_, stay) if run.may_be_running => {
            let stay = stay.map_or(String::new(), |(who, stay)| format!(" It has had {who} {stay} or longer."));
            lines.push(format!("The job is still running on other hosts, or was killed.{stay}"));
        }
        (_, Some((who, stay))) => {
            let end = if stay.starts_with("in ") { ", and the call never returned" } else { "" };
            lines.push(format!("The job hung or was cut short: {who} stood {stay}{end}."))
        }
        (_, None) => {}
    }
    lines.extend(run.status.as_ref().and_then(|status| status.cycle_in_words()));
    if !run.incomplete_ranks.is_empty() && run.state != JobState::Running {
        let why = if run.may_be_running && run.problems.is_empty() {
            "had not come to the end of MPI"
        } else if run.status.is_some() && run.problems.is_empty() {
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
    lines
}

fn seconds_by_rank<'a>(causes: impl IntoIterator<Item = &'a CauseRow>) -> BTreeMap<u32, f64> {
    let mut sums = BTreeMap::new();
    for cause in causes {
        *sums.entry(cause.rank).or_default() += cause.seconds;
    }
    sums
}

/// The lines whose work has caused the most waiting, on whichever ranks. `total` is all ranks' time.
fn causes(trace: &Waits, total: f64) -> Vec<Headline> {
    let mut by_line: BTreeMap<(&Site, bool), Vec<&CauseRow>> = BTreeMap::new();
    for cause in &trace.causes {
        by_line.entry((&cause.site, cause.in_call)).or_default().push(cause);
    }
    let sum = |rows: &[&CauseRow]| rows.iter().map(|row| row.seconds).sum::<f64>();
    let mut lines: Vec<_> = by_line.into_iter().map(|(line, rows)| (sum(&rows), line, rows)).collect();
    lines.retain(|&(caused, (site, _), _)| {
        caused > LEAST_IMBALANCE.max(LEAST_CAUSED * total) && !site.used_for.is_life_cycle()
    });
    lines.sort_by(|(a, ..), (b, ..)| b.total_cmp(a));
    let sentence = |(caused, (site, in_call), rows): (f64, (&Site, bool), Vec<&CauseRow>)| {
        let who = stands_out(seconds_by_rank(rows)).map_or("No one rank stands out".into(), |(rank, share)| {
            format!("{} of that is due to rank {rank}", percent(share))
        });
        let region = site.region.as_ref().map_or(String::new(), |region| format!("in the region {region} "));
        let what = if in_call { format!("Time {region}inside") } else { format!("Work {region}before") };
        let (time, share) = (seconds(caused), percent(ratio(caused, total)));
        let (call, place) = (site.call(), site.place());
        let text = format!("{what} {call} at {place} caused {time} of waiting ({share} of all ranks' time). {who}.");
        Evidence::Waiting(place).shows(text)
    };
    lines.into_iter().take(MAX_CAUSES).map(sentence).collect()
}

/// A rank that has only passed the waiting on is not named.
fn waiting(wait: &Wait, caused: &BTreeMap<u32, f64>, total: f64) -> Headline {
    let whom = match wait.kind {
        WaitKind::LateSender => "a late sender",
        WaitKind::LateReceiver => "a late receiver",
        WaitKind::Collective => "the last to arrive",
        WaitKind::OneSided => "another rank's epoch or lock",
    };
    let is_to_blame =
        wait.is_for_one_rank && caused.get(&wait.for_rank).is_some_and(|&caused| caused >= 0.5 * wait.for_rank_seconds);
    let rank = if is_to_blame {
        format!(", rank {} ({})", wait.for_rank, percent(ratio(wait.for_rank_seconds, wait.seconds)))
    } else {
        String::new()
    };
    let (who, time, share) = (ranks(&wait.ranks), seconds(wait.seconds), percent(ratio(wait.seconds, total)));
    let text = format!("In {}, {who} waited {time} ({share} of all ranks' time) for {whom}{rank}.", wait.site);
    Evidence::Waiting(wait.site.place()).shows(text)
}

fn useful_seconds(times: &[RankTime]) -> impl Iterator<Item = (u32, f64)> + Clone {
    times.iter().map(|time| (time.rank, (time.seconds - time.mpi_seconds).max(0.0)))
}

fn balance(efficiency: &Efficiency, times: &[RankTime]) -> Option<String> {
    let (balance, greatest) =
        (efficiency.load_balance, useful_seconds(times).map(|(_, time)| time).fold(0.0, f64::max));
    let is_news = balance > 0.0
        && balance < 0.9
        && efficiency.communication_efficiency > 0.3
        && greatest * (1.0 - balance) > LEAST_IMBALANCE;
    let above_mean = useful_seconds(times).map(|(rank, time)| (rank, (time - greatest * balance).max(0.0)));
    let who =
        stands_out(above_mean).map_or("the busiest ranks compute".into(), |(rank, _)| format!("rank {rank} computes"));
    let (factor, balance) = (number(1.0 / balance), percent(balance));
    is_news
        .then(|| format!("The load is uneven: {who} {factor} times as long as the mean rank (load balance {balance})."))
}

fn slowest_line(profile: &Profile) -> Option<&SiteRow> {
    profile.lines.iter().find(|row| row.site.used_for.is_in_mpi())
}

impl Sources<'_> {
    /// Each rank's share in what the job waits for: in the causes if they are known and matter, and else in the work.
    fn weights(&self, caused: &BTreeMap<u32, f64>, total: f64) -> BTreeMap<u32, f64> {
        let is_telling = caused.values().sum::<f64>() > LEAST_CAUSED * total;
        let parts = if is_telling { caused.clone() } else { useful_seconds(self.rank_times).collect() };
        let sum = parts.values().sum();
        parts.into_iter().map(|(rank, part)| (rank, ratio(part, sum))).collect()
    }

    fn of_time(&self, times: &Times) -> Vec<Headline> {
        let total_of = |times: &[RankTime]| times.iter().map(|time| time.seconds).sum::<f64>();
        let (caused, traced) =
            self.trace.map(|trace| (seconds_by_rank(&trace.causes), total_of(&trace.rank_times))).unwrap_or_default();
        let crowded = shared_cpus(&self.about.processes, &self.weights(&caused, traced), self.about.seconds);
        let mut lines = Vec::from_iter(crowded.map(|text| Evidence::Ranks.shows(text)));
        let mut uneven = balance(&times.efficiency, self.rank_times);
        if let Some(trace) = self.trace {
            lines.extend(causes(trace, traced));
            let longest = trace.waits.first().filter(|wait| wait.seconds > LEAST_IMBALANCE.max(LEAST_WAITING * traced));
            lines.extend(longest.map(|wait| waiting(wait, &caused, traced)));
            let path = trace
                .critical_path
                .as_ref()
                .filter(|path| path.imbalance_seconds > LEAST_IMBALANCE.max(LEAST_CAUSED * path.seconds));
            if let Some(path) = path {
                let (saved, share) =
                    (seconds(path.imbalance_seconds), percent(ratio(path.imbalance_seconds, path.seconds)));
                let saving = format!("Perfect balance would save {saved} ({share}).");
                uneven = Some(uneven.map_or(saving.clone(), |uneven| format!("{uneven} {saving}")));
            }
        }
        lines.extend(uneven.map(|text| Evidence::Ranks.shows(text)));
        let when = if times.recorded_seconds < 0.95 * self.about.seconds {
            format!(" for which `{}` recorded", times.instance)
        } else {
            String::new()
        };
        let slowest = self.profile.and_then(slowest_line);
        let more = slowest.map_or(String::new(), |SiteRow { site, stats }| {
            format!(" The slowest call site is {site}, with {} over all ranks.", seconds(stats.total.seconds))
        });
        let text = format!("MPI takes {} of the time{when}.{more}", percent(times.efficiency.mpi_share.mean));
        lines.push(Evidence::Lines(slowest.map(|row| row.site.place())).shows(text));
        lines
    }

    pub fn headlines(&self) -> Vec<Headline> {
        let mut lines = Vec::from_iter(incompleteness(self.about).into_iter().map(|text| Evidence::Status.shows(text)));
        if let Some(first) = self.findings.first() {
            let count = several(self.findings.len() as u64, "finding");
            let text = format!("check has {count}. The first, in {}: {}.", first.site, first.message);
            lines.push(Evidence::Findings.shows(text));
        }
        // Beside a hang that has taken most of the run, all else is harmless.
        let is_mostly_hang = longest_stuck(self.about).is_some_and(|group| group.seconds > 0.5 * self.about.seconds);
        if let Some(times) = self.times.filter(|_| !is_mostly_hang) {
            lines.extend(self.of_time(times));
        }
        lines.truncate(MAX_HEADLINES);
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headline(seconds: f64, shares_in_mpi: &[f64]) -> Option<String> {
        let times =
            Vec::from_iter((0..).zip(shares_in_mpi).map(|(rank, share)| RankTime::new(rank, seconds, share * seconds)));
        balance(&Efficiency::of(&times), &times)
    }

    #[test]
    fn an_uneven_load_is_news_only_if_it_costs_time() {
        assert!(headline(1.0, &[0.75, 0.25]).unwrap().contains("rank 1 computes 1.50 times"));
        assert_eq!(headline(1e-4, &[0.75, 0.25]), None);
    }

    #[test]
    fn none_of_several_busy_ranks_is_named() {
        assert!(headline(1.0, &[0.75, 0.25, 0.75, 0.26]).unwrap().contains("the busiest ranks compute"));
    }
}
