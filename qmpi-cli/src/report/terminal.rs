//! The report as text, in 100 columns.

use crate::status;
use crate::text::{bytes, table, wrap};
use console::{measure_text_width, truncate_str};
use qmpi_analysis::report::{
    About, Branch, Check, Communicator, Efficiency, Instance, Matrix, Pair, Pairs, Profile, RankTime, Report, SiteRow,
    Stats, TreeRow, Values, Waits, ratio,
};
use qmpi_analysis::words::{count, number, percent, ranks, seconds, several};
use std::collections::BTreeMap;

/// In columns.
const COMMAND_IN_TITLE: usize = 60;
const RANKS_SHOWN: usize = 16;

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
    let mut times = times.to_vec();
    if times.len() > RANKS_SHOWN {
        times.sort_by(|a, b| b.mpi_share.total_cmp(&a.mpi_share));
    }
    let row = |t: RankTime| vec![t.rank.to_string(), seconds(t.seconds), seconds(t.mpi_seconds), percent(t.mpi_share)];
    block(table(&["rank", "run time", "in MPI", "share"], times.into_iter().map(row), RANKS_SHOWN))
}

fn values(Values(values): &Values, length: Length) -> String {
    let rows = values.iter().map(|(name, value)| {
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

/// The messages of one size, in all functions.
#[derive(Default)]
struct SizeRow<'a> {
    messages: u64,
    commonest_function: &'a str,
    messages_in_commonest: u64,
}

fn sizes(profile: &Profile) -> String {
    let mut rows: BTreeMap<u64, SizeRow> = BTreeMap::new();
    for (name, function) in &profile.functions {
        for bucket in &function.sizes {
            let row = rows.entry(bucket.min_bytes).or_default();
            row.messages = row.messages.saturating_add(bucket.messages);
            if bucket.messages >= row.messages_in_commonest {
                row.messages_in_commonest = bucket.messages;
                row.commonest_function = name;
            }
        }
    }
    let highest = rows.values().map(|row| row.messages).max().unwrap_or(0);
    let rows = rows.into_iter().map(|(min_bytes, row)| {
        let bar = "#".repeat((40.0 * ratio(row.messages as f64, highest as f64)).ceil() as usize);
        vec![bytes(min_bytes), count(row.messages), bar, row.commonest_function.into()]
    });
    block(table(&["size from", "messages", "<", "<most in"], rows, usize::MAX))
}

fn moved_bytes(stats: &Stats) -> String {
    if stats.total.bytes == 0 { "-".into() } else { bytes(stats.total.bytes) }
}

fn functions(profile: &Profile, length: Length) -> String {
    let mut functions: Vec<_> = profile.functions.iter().map(|(name, row)| (name, &row.stats)).collect();
    functions.sort_by(|(_, a), (_, b)| b.total.seconds.total_cmp(&a.total.seconds));
    let rows = functions.into_iter().map(|(name, stats)| {
        let spread = stats.per_rank.seconds;
        let mut row = vec![name.clone(), stats.total.calls.to_string(), moved_bytes(stats)];
        row.extend([stats.total.seconds, spread.min, spread.mean, spread.max].map(seconds));
        row
    });
    let limit = if length == Length::Full { usize::MAX } else { 12 };
    block(table(&["<function", "calls", "bytes", "time", "rank min", "rank mean", "rank max"], rows, limit))
}

fn site_table(title: &str, rows: &[SiteRow], length: Length) -> String {
    let rows = rows.iter().map(|SiteRow { site, stats }| {
        let spread = stats.per_rank.seconds;
        let mut row = vec![site.place(), site.call(), stats.total.calls.to_string(), moved_bytes(stats)];
        row.extend([stats.total.seconds, spread.min, spread.max].map(seconds));
        row
    });
    let limit = if length == Length::Full { 40 } else { 5 };
    block(table(&[title, "<function", "calls", "bytes", "time", "rank min", "rank max"], rows, limit))
}

/// Whether any of the user's lines reaches MPI through a library, so that they differ from the call sites.
fn has_libraries(profile: &Profile) -> bool {
    profile.lines.iter().any(|row| row.site.via.is_some())
}

fn lines(profile: &Profile, length: Length) -> String {
    let mut out = site_table(if has_libraries(profile) { "<your line" } else { "<call site" }, &profile.lines, length);
    if profile.lines.iter().any(|row| row.site.is_own && row.site.line.is_none()) {
        out += "  Source lines need the program as it ran, compiled with -g.\n";
    }
    out
}

/// It says more than the lines only if the user's code has called MPI from more than one level.
fn call_tree(profile: &Profile) -> String {
    const DEEPEST_INDENT: usize = 16;
    if !profile.call_tree.iter().any(|row| row.depth > 0 && row.frame.is_own) {
        return String::new();
    }
    let rows = profile.call_tree.iter().map(|TreeRow { depth, frame, total }| {
        let label = " ".repeat(DEEPEST_INDENT.min(*depth)) + &frame.label();
        vec![label, total.calls.to_string(), bytes(total.bytes), seconds(total.seconds)]
    });
    block(table(&["<call tree", "calls", "bytes", "time"], rows, 60))
}

fn communicators(profile: &Profile, length: Length) -> String {
    let rows = profile.communicators.iter().map(|Communicator { name, size, total }| {
        vec![name.clone(), size.to_string(), total.calls.to_string(), bytes(total.bytes), seconds(total.seconds)]
    });
    let table = table(&["<communicator", "ranks", "calls", "bytes", "time"], rows, length.rows() / 2);
    if profile.communicators.len() > 1 { block(table) } else { String::new() }
}

fn files(profile: &Profile, length: Length) -> String {
    let rows = profile.files.iter().map(|file| {
        let commonest = file.sizes.iter().max_by_key(|bucket| bucket.messages);
        vec![
            file.path.clone(),
            bytes(file.bytes_read),
            bytes(file.bytes_written),
            seconds(file.seconds),
            format!("{}/s", bytes(file.bytes_per_second as u64)),
            file.collective.calls.to_string(),
            file.independent.calls.to_string(),
            commonest.map_or("-".into(), |bucket| bytes(bucket.min_bytes)),
        ]
    });
    block(table(
        &["<file", "read", "written", "time", "bandwidth", "collective", "independent", "most from"],
        rows,
        length.rows() / 2,
    ))
}

fn regions(profile: &Profile, length: Length) -> String {
    const DEEPEST_INDENT: usize = 12;
    let rows = profile.region_tree.iter().map(|Branch { path, region }| {
        vec![
            "  ".repeat(path.len().min(DEEPEST_INDENT) - 1) + &path[path.len() - 1],
            region.entries.to_string(),
            seconds(region.seconds_per_rank.mean),
            seconds(region.seconds_per_rank.max),
            percent(ratio(region.mpi.seconds, region.seconds)),
            region.mpi.calls.to_string(),
            bytes(region.mpi.bytes),
        ]
    });
    block(table(&["<region", "entries", "rank mean", "rank max", "in MPI", "MPI calls", "bytes"], rows, length.rows()))
}

fn profile(profile: &Profile, length: Length) -> String {
    let mut out = efficiency(&profile.efficiency);
    out += &lines(profile, length);
    out += &functions(profile, length);
    out += &communicators(profile, length);
    out += &files(profile, length);
    out += &regions(profile, length);
    out += &values(&profile.values, length);
    if length == Length::Full {
        out += &call_tree(profile);
        if has_libraries(profile) {
            out += &site_table("<call site", &profile.sites, length);
        }
        out += &sizes(profile);
        out += &rank_times(&profile.rank_times);
    }
    out
}

fn pairs(title: &str, pairs: &Pairs, length: Length) -> String {
    let (total, shown, count) = (pairs.total(), length.rows() * 6 / 10, pairs.iter().len());
    let row = |pair: Pair| {
        vec![pair.from.to_string(), pair.to.to_string(), pair.amount.messages.to_string(), bytes(pair.amount.bytes)]
    };
    // The table only counts the rows that it does not show.
    let mut busiest = pairs.busiest(shown).into_iter().map(row);
    let rows = (0..count).map(|_| busiest.next().unwrap_or_default());
    let (messages, count) = (several(total.messages, "message"), several(count as u64, "pair"));
    let line = format!("  {title}: {messages}, {}, between {count} of ranks\n", bytes(total.bytes));
    line + &block(table(&["from", "to", "messages", "bytes"], rows, shown))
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
    let mut out = pairs("Point-to-point", &all.pairs, length);
    if all.one_sided.iter().len() > 0 {
        out += &block(pairs("One-sided", &all.one_sided, length));
    }
    if all.outside.messages > 0 {
        let messages = several(all.outside.messages, "message");
        out += &format!("\n  With other worlds: {messages}, {}\n", bytes(all.outside.bytes));
    }
    out += &block(table(&["<collective", "calls", "sent", "received"], collectives, length.rows()));
    out + &block(table(&["<region", "messages", "point-to-point", "one-sided", "collective"], regions, length.rows()))
}

fn trace(trace: &Waits, length: Length) -> String {
    let kinds: Vec<String> =
        trace.waiting_by_kind.iter().map(|(kind, time)| format!("{} {}", kind.words(), seconds(*time))).collect();
    let (share, kinds) = (percent(ratio(trace.waiting_seconds, trace.mpi_seconds)), kinds.join(", "));
    let bound = if trace.unpaired_ranks.is_empty() { "" } else { "at least " };
    let line = format!(
        "{} and {}. Of {} in MPI, {bound}{share} is waiting: {kinds}",
        several(trace.calls, "call"),
        several(trace.messages, "message"),
        seconds(trace.mpi_seconds)
    );
    let rows = trace.waits.iter().map(|wait| {
        vec![
            wait.site.place() + &wait.site.region.as_ref().map_or(String::new(), |region| format!(" in {region}")),
            wait.site.call(),
            wait.kind.words().into(),
            seconds(wait.seconds),
            ranks(&wait.ranks),
            wait.for_rank.to_string(),
        ]
    });
    let mut out = wrap("  ", line.trim_end_matches([':', ' ']));
    if !trace.truncated {
        out += &efficiency(&trace.efficiency);
    }
    let titles = ["<call site", "<function", "<waiting", "time", "<who waits", "for rank"];
    out + &block(table(&titles, rows, length.rows() / 2))
}

fn check(check: &Check, length: Length) -> String {
    if check.findings.is_empty() {
        return "  No findings.\n".into();
    }
    let shown = if length == Length::Full { usize::MAX } else { length.rows() };
    let mut out = String::new();
    for finding in check.findings.iter().take(shown) {
        let (ranks, times) = (ranks(&finding.ranks), several(finding.count, "time"));
        let other = finding.other.as_ref().map_or(String::new(), |other| format!("; see also {other}"));
        out += &wrap("  ", &format!("{}: {} ({ranks}, {times})", finding.kind, finding.site));
        out += &wrap("      ", &format!("{}{other}", finding.message));
    }
    if check.findings.len() > shown {
        out += &format!("  ... and {} more\n", check.findings.len() - shown);
    }
    out
}

fn remarks(lead: &str, remarks: &[String], length: Length) -> String {
    let mut out: String = remarks.iter().take(length.rows()).map(|remark| wrap(lead, remark)).collect();
    if remarks.len() > length.rows() {
        out += &format!("{lead}... and {} more\n", remarks.len() - length.rows());
    }
    block(out)
}

/// Findings come first, then the profile, and then the rest by name.
fn place_in_report(instance: &Instance) -> u8 {
    match instance {
        Instance::Check(_) => 0,
        Instance::Profile(_) => 1,
        Instance::Matrix(_) | Instance::Trace(_) | Instance::Watchdog { .. } => 2,
    }
}

/// The command line as a shell would take it.
fn command(run: &About) -> String {
    shlex::try_join(run.launch.command.iter().map(String::as_str)).unwrap_or_default()
}

/// Who started the run, and how. The first format did not record that.
fn launch(run: &About) -> String {
    let launch = &run.launch;
    let Some((user, directory)) = launch.user.as_ref().zip(launch.directory.as_ref()) else { return String::new() };
    let job = launch.job.as_ref().map_or(String::new(), |job| format!(" as job {job}"));
    let mut out = wrap("", &format!("Started at {} by {user}{job}, in {directory}", launch.started));
    if measure_text_width(&command(run)) > COMMAND_IN_TITLE {
        out += &wrap("Command: ", &command(run));
    }
    if !launch.settings.is_empty() {
        let settings: Vec<String> = launch.settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
        out += &wrap("Settings: ", &settings.join(" "));
    }
    out
}

/// Where the ranks ran, and what they used. Of many, those with the most memory are shown.
fn processes(run: &About) -> String {
    let mut processes: Vec<_> = run.processes.iter().filter(|process| process.cpus.is_some()).collect();
    if processes.len() > RANKS_SHOWN {
        processes.sort_by_key(|process| std::cmp::Reverse(process.peak_bytes));
    }
    let rows = processes.into_iter().map(|process| {
        vec![
            process.rank.to_string(),
            process.host.to_string(),
            process.cpus.as_deref().unwrap_or_default().into(),
            process.cpu_seconds.map_or("-".into(), seconds),
            process.peak_bytes.map_or("-".into(), bytes),
        ]
    });
    let table = table(&["rank", "<host", "<CPUs", "CPU time", "peak memory"], rows, RANKS_SHOWN);
    if table.is_empty() { table } else { format!("\nWhere the ranks ran\n{table}") }
}

pub fn render(report: &Report, length: Length) -> String {
    let run = &report.run;
    let (ranks, hosts) = (several(report.ranks.into(), "rank"), several(run.hosts.len() as u64, "host"));
    let command = truncate_str(&command(run), COMMAND_IN_TITLE, "...").into_owned();
    let mut out =
        wrap("", &format!("QMPI: {command} on {ranks} and {hosts}, {}, with {}", seconds(run.seconds), run.mpi));
    if length == Length::Full {
        out += &launch(run);
    }
    out += &block(run.headlines.iter().map(|line| wrap("* ", line)).collect());
    out += &remarks("Problem: ", &run.problems, length);
    out += &remarks("Note: ", &run.notes, length);
    if let Some(status) = &run.status
        && !status.groups.is_empty()
    {
        out += &format!("\nWhere the ranks stood\n{}", status::groups(status));
    }
    let mut instances: Vec<_> = report.instances.iter().collect();
    instances.sort_by_key(|(_, instance)| place_in_report(instance));
    for (name, instance) in instances {
        let body = match instance {
            Instance::Profile(found) => profile(found, length),
            Instance::Matrix(found) => matrix(found, length),
            Instance::Trace(found) => trace(found, length),
            Instance::Check(found) => check(found, length),
            Instance::Watchdog { alarm: true } => "  A call outlasted the timeout.\n".into(),
            Instance::Watchdog { alarm: false } => "  No call outlasted the timeout.\n".into(),
        };
        out += &format!("\n{}{body}", wrap("", name));
    }
    if length == Length::Full {
        out += &processes(run);
    }
    out
}
