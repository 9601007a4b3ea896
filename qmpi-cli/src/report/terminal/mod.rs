//! The report as text, in 100 columns.

mod profile;
mod summary;
mod tools;

pub use summary::summary;
pub use tools::quantity;

use crate::status;
use crate::table::Layout;
use crate::text::{bytes, wrap};
use console::{measure_text_width, truncate_str};
use profile::{RANKS_SHOWN, ROWS};
use qmpi_analysis::report::{About, Efficiency, Instance, RankTime, Report};
use qmpi_analysis::status::JobState;
use qmpi_analysis::words::{percent, ranks, seconds, several};

/// In columns.
const COMMAND_IN_TITLE: usize = 60;

/// Text after a blank line, or nothing.
fn block(text: String) -> String {
    if text.is_empty() { text } else { format!("\n{text}") }
}

/// A name, and under it what belongs to it.
fn section(name: &str, body: &str) -> String {
    format!("\n{}{}", wrap("", name), body.strip_prefix('\n').unwrap_or(body))
}

fn remarks(lead: &str, remarks: &[String], shown: usize) -> String {
    let mut out: String = remarks.iter().take(shown).map(|remark| wrap(lead, remark)).collect();
    if remarks.len() > shown {
        out += &format!("{lead}... and {} more\n", remarks.len() - shown);
    }
    out
}

/// Findings come first, then the profile, and then the rest by name.
fn in_order(report: &Report) -> Vec<(&String, &Instance)> {
    let mut instances: Vec<_> = report.instances.iter().collect();
    instances.sort_by_key(|(_, instance)| {
        (!matches!(instance, Instance::Check(_)), !matches!(instance, Instance::Profile(_)))
    });
    instances
}

/// What stands for the tables of an instance that has none.
fn in_a_sentence(instance: &Instance) -> Option<&'static str> {
    const NEVER_ON: &str = "It recorded nothing, since it was never switched on.";
    match instance {
        Instance::Profile(profile) if profile.functions.is_empty() => Some(NEVER_ON),
        Instance::Trace(trace) if trace.calls == 0 && !trace.truncated => Some(NEVER_ON),
        Instance::Check(check) if check.findings.is_empty() && check.suppressed == 0 => Some("No findings."),
        Instance::Watchdog { alarm: true } => Some("A call outlasted the timeout."),
        Instance::Watchdog { alarm: false } => Some("No call outlasted the timeout."),
        _ => None,
    }
}

/// The command line as a shell would take it.
pub fn command(run: &About) -> String {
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
fn processes(run: &About, layout: Layout) -> String {
    let mut processes: Vec<_> = run.processes.iter().filter(|process| process.cpus.is_some()).collect();
    if processes.len() > layout.rows(RANKS_SHOWN) {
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
    let table = layout.table(&["rank", "<host", "<CPUs", "CPU time", "peak memory"], rows, RANKS_SHOWN);
    if table.is_empty() { table } else { section("Where the ranks ran", &table) }
}

fn title(report: &Report) -> String {
    let run = &report.run;
    let (size, hosts) = (several(report.ranks.into(), "rank"), several(run.hosts.len() as u64, "host"));
    let command = truncate_str(&command(run), COMMAND_IN_TITLE, "...").into_owned();
    let selection = run
        .selected_ranks
        .as_ref()
        .map_or(String::new(), |selected| wrap("", &format!("Only {} counted.", ranks(selected))));
    wrap("", &format!("QMPI: {command} on {size} and {hosts}, {}, with {}", seconds(run.seconds), run.mpi)) + &selection
}

fn positions(run: &About) -> String {
    let name = if run.state == JobState::Running { "Where the ranks stand" } else { "Where the ranks stood" };
    run.status
        .as_ref()
        .filter(|status| !status.groups.is_empty())
        .map_or(String::new(), |found| section(name, &status::groups(found)))
}

fn balance(efficiency: &Efficiency) -> String {
    let [balance, communication] = [efficiency.load_balance, efficiency.communication_efficiency].map(percent);
    format!("  Load balance {balance}, communication efficiency {communication}\n")
}

/// The run's one set of figures.
fn times(report: &Report, layout: Layout) -> String {
    let Some(times) = &report.run.times else { return String::new() };
    let rank_times: &[RankTime] = match report.instances.get(&times.instance) {
        Some(Instance::Profile(profile)) => &profile.rank_times,
        Some(Instance::Trace(trace)) => &trace.rank_times,
        _ => &[],
    };
    let Efficiency { mpi_share: share, startup_seconds, shutdown_seconds, .. } = times.efficiency;
    let [mean, min, max] = [share.mean, share.min, share.max].map(percent);
    let mut out = format!("  MPI's share of run time: mean {mean}, min {min}, max {max} (rank {})\n", share.max_rank);
    out += &balance(&times.efficiency);
    if startup_seconds > 0.0 && shutdown_seconds > 0.0 {
        let [startup, shutdown] = [startup_seconds, shutdown_seconds].map(seconds);
        out += &format!("  Outside the run time, the mean rank took {startup} to start MPI and {shutdown} to end it\n");
    }
    section(&format!("Time, as `{}` recorded it", times.instance), &(out + &profile::rank_times(rank_times, layout)))
}

pub fn render(report: &Report, layout: Layout) -> String {
    let run = &report.run;
    let mut out = title(report) + &launch(run);
    out += &block(run.headlines.iter().map(|headline| wrap("* ", &headline.text)).collect());
    out += &block(remarks("Problem: ", &run.problems, ROWS));
    out += &block(remarks("Note: ", &run.notes, ROWS));
    out += &positions(run);
    out += &times(report, layout);
    for (name, instance) in in_order(report) {
        out += &match (in_a_sentence(instance), instance) {
            (Some(sentence), _) => section(name, &wrap("  ", sentence)),
            (_, Instance::Profile(found)) => section(name, &profile::whole(found, layout)),
            (_, Instance::Matrix(found)) => section(name, &tools::matrix(found, layout)),
            (_, Instance::Trace(found)) => section(name, &tools::trace(found, layout)),
            (_, Instance::Check(found)) => section(name, &tools::check(found, layout)),
            (_, Instance::Tables(found)) => found
                .tables
                .iter()
                .map(|(title, table)| section(&format!("{name}.{title}"), &tools::tool_table(table, layout)))
                .collect(),
            (_, Instance::Watchdog { .. }) => String::new(),
        };
    }
    out + &processes(run, layout)
}
