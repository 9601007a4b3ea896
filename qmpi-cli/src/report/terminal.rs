//! The report as text, in 100 columns.

use super::annotations::Values;
use super::check::Check;
use super::matrix::{Matrix, Pairs};
use super::profile::Profile;
use super::spread::{Efficiency, RankTime, Stats, ratio};
use super::waits::Waits;
use super::{Instance, Report};
use crate::text::{self, bytes, count, number, percent, seconds, several, table, wrap};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    Summary,
    Full,
}

impl Length {
    fn rows(self) -> usize {
        if self == Length::Summary { 10 } else { 40 }
    }
}

/// A table after a blank line, or nothing.
fn block(table: String) -> String {
    if table.is_empty() { table } else { format!("\n{table}") }
}

fn efficiency(efficiency: &Efficiency) -> String {
    let Efficiency { mpi_share: share, load_balance, communication_efficiency, .. } = efficiency;
    let [mean, min, max, balance, communication] =
        [share.mean, share.min, share.max, *load_balance, *communication_efficiency].map(percent);
    format!(
        "  MPI's share of run time: mean {mean}, min {min}, max {max} (rank {})\n  Load balance {balance}, communication efficiency {communication}\n",
        share.max_rank
    )
}

fn rank_times(times: &[RankTime]) -> String {
    const SHOWN: usize = 16;
    let mut times = times.to_vec();
    if times.len() > SHOWN {
        times.sort_by(|a, b| b.mpi_share.total_cmp(&a.mpi_share));
    }
    let row = |t: RankTime| vec![t.rank.to_string(), seconds(t.seconds), seconds(t.mpi_seconds), percent(t.mpi_share)];
    block(table(&["rank", "run time", "in MPI", "share"], times.into_iter().map(row), SHOWN))
}

fn values(values: &Values, length: Length) -> String {
    let rows = values.0.iter().map(|(name, value)| {
        let (spread, imbalance) = (value.over_ranks, format!("{:.2}", value.imbalance));
        vec![
            name.clone(),
            number(spread.min),
            number(spread.mean),
            number(spread.max),
            spread.max_rank.to_string(),
            imbalance,
        ]
    });
    block(table(&["<value", "min", "mean", "max", "on rank", "imbalance (max/mean)"], rows, length.rows()))
}

fn sizes(profile: &Profile) -> String {
    let mut buckets: BTreeMap<u64, (u64, u64, &str)> = BTreeMap::new();
    for (name, bucket) in
        profile.functions.iter().flat_map(|(name, row)| row.sizes.iter().map(move |bucket| (name, bucket)))
    {
        let (sum, most, commonest) = buckets.entry(bucket.min_bytes).or_default();
        *sum = sum.saturating_add(bucket.messages);
        (*most, *commonest) = (*most, *commonest).max((bucket.messages, name));
    }
    let highest = buckets.values().map(|bucket| bucket.0).max().unwrap_or(0);
    let rows = buckets.into_iter().map(|(min, (sum, _, commonest))| {
        vec![
            bytes(min),
            count(sum),
            "#".repeat((40.0 * ratio(sum as f64, highest as f64)).ceil() as usize),
            commonest.into(),
        ]
    });
    block(table(&["size from", "messages", "<", "<most in"], rows, usize::MAX))
}

fn profile(profile: &Profile, length: Length) -> String {
    let spread = |stats: &Stats| {
        [stats.total.seconds, stats.per_rank.seconds.min, stats.per_rank.seconds.mean, stats.per_rank.seconds.max]
            .map(seconds)
    };
    let amounts = |stats: &Stats| {
        [stats.total.calls.to_string(), if stats.total.bytes == 0 { "-".into() } else { bytes(stats.total.bytes) }]
    };
    let mut functions: Vec<_> = profile.functions.iter().collect();
    functions.sort_by(|a, b| b.1.stats.total.seconds.total_cmp(&a.1.stats.total.seconds));
    let functions = functions
        .into_iter()
        .map(|(name, row)| [&[name.clone()][..], &amounts(&row.stats), &spread(&row.stats)].concat());
    let sites = profile.sites.iter().map(|row| {
        let [total, min, _, max] = spread(&row.stats);
        [&[row.site.place(), row.site.function.clone()][..], &amounts(&row.stats), &[total, min, max]].concat()
    });
    let regions = profile.region_tree.iter().map(|branch| {
        let (region, name) =
            (&branch.region, "  ".repeat(branch.path.len().min(12) - 1) + &branch.path[branch.path.len() - 1]);
        let times = [region.seconds_per_rank.mean, region.seconds_per_rank.max].map(seconds);
        [
            &[name, region.entries.to_string()][..],
            &times,
            &[
                percent(ratio(region.mpi.seconds, region.seconds)),
                region.mpi.calls.to_string(),
                bytes(region.mpi.bytes),
            ],
        ]
        .concat()
    });
    let is_full = length == Length::Full;
    let lacks_lines = !profile.sites.is_empty() && profile.sites.iter().all(|row| row.site.line.is_none());
    [
        efficiency(&profile.efficiency),
        block(table(
            &["<function", "calls", "bytes", "time", "rank min", "rank mean", "rank max"],
            functions,
            if is_full { usize::MAX } else { 12 },
        )),
        block(table(
            &["<call site", "<function", "calls", "bytes", "time", "rank min", "rank max"],
            sites,
            if is_full { 40 } else { 5 },
        )),
        if lacks_lines { "  Source lines need the program as it ran, compiled with -g.\n" } else { "" }.into(),
        block(table(
            &["<region", "entries", "rank mean", "rank max", "in MPI", "MPI calls", "bytes"],
            regions,
            length.rows(),
        )),
        values(&profile.values, length),
        if is_full { sizes(profile) + &rank_times(&profile.rank_times) } else { String::new() },
    ]
    .concat()
}

fn pairs(title: &str, pairs: &Pairs, length: Length) -> String {
    let (total, mut busiest) = (pairs.total(), pairs.iter().collect::<Vec<_>>());
    busiest.sort_by_key(|pair| std::cmp::Reverse(pair.amount.bytes));
    let rows = busiest.iter().map(|pair| {
        vec![pair.from.to_string(), pair.to.to_string(), pair.amount.messages.to_string(), bytes(pair.amount.bytes)]
    });
    let line = format!(
        "  {title}: {}, {}, between {} of ranks\n",
        several(total.messages, "message"),
        bytes(total.bytes),
        several(busiest.len() as u64, "pair")
    );
    line + &block(table(&["from", "to", "messages", "bytes"], rows, length.rows() * 6 / 10))
}

fn matrix(matrix: &Matrix, length: Length) -> String {
    let all = &matrix.all;
    let collectives = all
        .collectives
        .iter()
        .map(|(name, c)| vec![name.clone(), c.calls.to_string(), bytes(c.bytes_sent), bytes(c.bytes_received)]);
    let regions = matrix.regions.iter().map(|(name, traffic)| {
        let (direct, collective) = (
            traffic.pairs.total(),
            traffic.collectives.values().fold(0, |sum: u64, c| sum.saturating_add(c.bytes_sent)),
        );
        vec![
            name.clone(),
            direct.messages.to_string(),
            bytes(direct.bytes),
            bytes(traffic.one_sided.total().bytes),
            bytes(collective),
        ]
    });
    [
        pairs("Point-to-point", &all.pairs, length),
        if all.one_sided.iter().len() > 0 { block(pairs("One-sided", &all.one_sided, length)) } else { String::new() },
        if all.outside.messages > 0 {
            format!(
                "\n  With other worlds: {}, {}\n",
                several(all.outside.messages, "message"),
                bytes(all.outside.bytes)
            )
        } else {
            String::new()
        },
        block(table(&["<collective", "calls", "sent", "received"], collectives, length.rows())),
        block(table(&["<region", "messages", "point-to-point", "one-sided", "collective"], regions, length.rows())),
    ]
    .concat()
}

fn trace(trace: &Waits, length: Length) -> String {
    let kinds: Vec<String> =
        trace.waiting_by_kind.iter().map(|(kind, time)| format!("{} {}", kind.words(), seconds(*time))).collect();
    let (share, kinds) = (percent(ratio(trace.waiting_seconds, trace.mpi_seconds)), kinds.join(", "));
    let line = format!(
        "{} and {}. Of {} in MPI, {share} is waiting: {kinds}",
        several(trace.calls, "call"),
        several(trace.messages, "message"),
        seconds(trace.mpi_seconds)
    );
    let rows = trace.waits.iter().map(|wait| {
        vec![
            wait.site.place(),
            wait.site.function.clone(),
            wait.kind.words().into(),
            seconds(wait.seconds),
            text::ranks(&wait.ranks),
            wait.for_rank.to_string(),
        ]
    });
    wrap("  ", line.trim_end_matches([':', ' ']))
        + &if trace.truncated { String::new() } else { efficiency(&trace.efficiency) }
        + &block(table(
            &["<call site", "<function", "<waiting", "time", "<who waits", "for rank"],
            rows,
            length.rows() / 2,
        ))
}

fn check(check: &Check, length: Length) -> String {
    let shown = if length == Length::Full { usize::MAX } else { length.rows() };
    let findings = check.findings.iter().take(shown).map(|finding| {
        let (ranks, other) = (
            text::ranks(&Vec::from_iter(finding.ranks.iter().copied())),
            finding.other.as_ref().map_or(String::new(), |other| format!("; see also {other}")),
        );
        wrap("  ", &format!("{}: {} ({ranks}, {})", finding.kind, finding.site, several(finding.count, "time")))
            + &wrap("      ", &format!("{}{other}", finding.message))
    });
    let end = match check.findings.len() {
        0 => "  No findings.\n".into(),
        all => {
            if all > shown {
                format!("  ... and {} more\n", all - shown)
            } else {
                String::new()
            }
        }
    };
    findings.chain([end]).collect()
}

pub fn render(report: &Report, length: Length) -> String {
    let run = &report.run;
    let (ranks, hosts) = (several(report.ranks.into(), "rank"), several(run.hosts.len() as u64, "host"));
    let mut out =
        wrap("", &format!("QMPI: {} on {ranks} and {hosts}, {}, with {}", run.program, seconds(run.seconds), run.mpi));
    out += &block(run.headlines.iter().map(|line| wrap("* ", line)).collect());
    let notes = |lead: &str, notes: &[String]| {
        let more =
            (notes.len() > length.rows()).then(|| format!("{lead}... and {} more\n", notes.len() - length.rows()));
        block(notes.iter().take(length.rows()).map(|note| wrap(lead, note)).chain(more).collect())
    };
    out += &(notes("Problem: ", &run.problems) + &notes("Note: ", &run.notes));
    out.extend(
        run.status
            .iter()
            .filter(|status| !status.groups.is_empty())
            .map(|status| format!("\nWhere the ranks stood\n{}", status.render())),
    );
    let mut instances: Vec<_> = report.instances.iter().collect();
    instances.sort_by_key(|(_, instance)| {
        (!matches!(instance, Instance::Check(_)), !matches!(instance, Instance::Profile(_)))
    });
    for (name, instance) in instances {
        let body = match instance {
            Instance::Profile(found) => profile(found, length),
            Instance::Matrix(found) => matrix(found, length),
            Instance::Trace(found) => trace(found, length),
            Instance::Check(found) => check(found, length),
            Instance::Watchdog { alarm } => {
                format!("  {} call outlasted the timeout.\n", if *alarm { "A" } else { "No" })
            }
        };
        out += &format!("\n{}{body}", wrap("", name));
    }
    out
}
