//! `qmpi run`: sets the job's environment, runs it, and prints a summary.

mod launcher;
mod supervise;

pub use launcher::is_open_mpi_launcher;

use crate::program::{Program, Use};
use crate::results::{self, Run};
use crate::{payload, report, status, text, tools};
use anyhow::{Context, Result, bail};
use qmpi_select::{Choice, job, spec::Entry};
use std::cell::LazyCell;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant, SystemTime};

/// The bundled tools that leave results.
const RECORDERS: [&str; 5] = ["profile", "matrix", "trace", "check", "watchdog"];

/// A list in a variable, with our part in front of the user's.
fn prepended(ours: OsString, name: &str) -> OsString {
    [ours]
        .into_iter()
        .chain(std::env::var_os(name).filter(|theirs| !theirs.is_empty()))
        .collect::<Vec<_>>()
        .join(":".as_ref())
}

/// What `LD_PRELOAD` gains, and the folders that the loader must search for it: it cannot hold a path with a space.
fn preloads(library: PathBuf, choices: &[Choice]) -> Result<(OsString, Vec<OsString>)> {
    let (mut names, mut folders) = (Vec::new(), Vec::new());
    for path in [&library]
        .into_iter()
        .chain(choices.iter().map(|choice| &choice.file).filter(|file| file.wraps_libc).map(|file| &file.path))
    {
        match (path.to_string_lossy(), path.parent().zip(path.file_name())) {
            (text, _) if text.contains(':') => bail!("cannot preload {text}: the loader takes no path with a `:`"),
            (text, Some((folder, name))) if text.contains(' ') => {
                folders.push(folder.into());
                names.push(name);
            }
            _ => names.push(path.as_os_str()),
        }
    }
    Ok((names.join(":".as_ref()), folders))
}

/// The runs that this job has made, oldest first.
struct Runs {
    root: PathBuf,
    prefix: String,
    since: SystemTime,
}

impl Runs {
    fn folders(&self) -> Vec<PathBuf> {
        let entries = self
            .root
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(&self.prefix));
        let mut runs: Vec<_> = entries
            .flat_map(|entry| results::runs_below(&entry.path(), 0))
            .map(|run| (results::began(&run), run))
            .collect();
        runs.sort();
        // Another host's clock may be behind; an earlier job with the same key is much older.
        runs.into_iter()
            .filter(|(began, _)| began.is_none_or(|began| began + Duration::from_secs(3600) > self.since))
            .map(|(_, run)| run)
            .collect()
    }

    /// Tells where the ranks stand, once a watchdog has spoken. Returns whether it did.
    fn explain_alarm(&self) -> bool {
        let stuck = self.folders().into_iter().find(|run| run.join(qmpi_records::ALARM_FILE).exists());
        stuck
            .and_then(|run| status::of_run(&Run::open(vec![run]).ok()?).ok())
            .inspect(|status| eprint!("\n{status}\n"))
            .is_some()
    }
}

/// Rank 0 of `mpiexec qmpi run` may end a moment before the others.
fn await_other_ranks(runs: &Runs) {
    let deadline = Instant::now() + Duration::from_secs(2);
    let is_over = |folder: PathBuf| Run::open(vec![folder]).is_ok_and(|run| status::has_ended(&run));
    while !runs.folders().into_iter().all(is_over) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn summarise(runs: &Runs, records: bool, programs: &LazyCell<Vec<Program>, impl FnOnce() -> Vec<Program>>) {
    let folders = if records { runs.folders() } else { Vec::new() };
    for folder in &folders {
        let shown = std::env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok()).unwrap_or(folder);
        match Run::open(vec![shown.into()]).and_then(|run| report::summary(&run)) {
            Ok(summary) => eprint!("\n{summary}"),
            Err(error) => text::say(&format!("{error:#}")),
        }
    }
    if folders.is_empty() {
        let uses_mpi =
            programs.iter().any(|program| matches!(program.mpi, Use::Library(..)) && program.obstacle().is_none());
        let obstacle = programs.iter().rev().filter(|_| !uses_mpi).find_map(Program::obstacle);
        let unstarted = if uses_mpi {
            "MPI never started, or the ranks wrote to folders that this host does not see"
        } else {
            "no process of the job started an MPI"
        };
        if let Some(why) = obstacle.or(records.then(|| format!("{unstarted}. `qmpi doctor PROGRAM` says more"))) {
            text::say(&format!("nothing was recorded: {why}"));
        }
    }
}

pub fn run(specs: &[String], output: Option<PathBuf>, quiet: bool, command: Vec<OsString>) -> Result<ExitCode> {
    let programs = LazyCell::new(|| {
        command
            .iter()
            .filter(|word| !launcher::is_launcher(word))
            .filter_map(|word| Program::examine(word))
            .collect::<Vec<_>>()
    });
    let entries = tools::entries(specs)?;
    let choices = tools::choose(&entries, || programs.iter().any(|program| program.registers_tools))?;
    let root = std::path::absolute(output.unwrap_or_else(qmpi_select::output_root))?;
    let records = choices.iter().any(|choice| RECORDERS.contains(&choice.file.name.as_str()));
    if records {
        qmpi_select::prepare_output(&root).map_err(anyhow::Error::msg)?;
    }

    // Ranks may start in another directory, so every file is named by its full path.
    let exact = |(entry, choice): (&Entry, &Choice)| match choice.file.path.to_str() {
        Some(path) if !path.is_empty() && (entry.tool.contains('/') || !path.contains("/libqmpi_")) => {
            Entry { tool: path.into(), ..entry.clone() }.to_string()
        }
        _ => entry.to_string(),
    };
    let list = entries.iter().zip(&choices).map(exact).collect::<Vec<_>>().join(":");
    let (preload, folders) = preloads(payload::root()?.join("lib/libqmpi.so"), &choices)?;
    let mut variables: Vec<(&str, OsString)> = vec![
        ("QMPI_TOOLS", list.into()),
        ("QMPI_OUTPUT", root.clone().into()),
        ("LD_PRELOAD", prepended(preload.clone(), "LD_PRELOAD")),
    ];
    variables.extend(
        (!folders.is_empty()).then(|| ("LD_LIBRARY_PATH", prepended(folders.join(":".as_ref()), "LD_LIBRARY_PATH"))),
    );
    variables.extend(
        ["QMPI_DEBUG", "QMPI_TOOL_PATH", "MPIR_CVAR_QMPI_TOOL_LIST"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?))),
    );

    let rank = job::launched_rank().filter(|_| !command.iter().any(|word| launcher::is_launcher(word)));
    let since = SystemTime::now();
    let prefix = rank.map(|_| job::folder_prefix()).unwrap_or_else(|| {
        let time = humantime::format_rfc3339_seconds(since).to_string().replace(['-', ':', 'Z'], "").replace('T', "-");
        let label = format!("{time}-{}", std::process::id());
        variables.push(("QMPI_RUN", label.clone().into()));
        label
    });
    let (words, more) = launcher::forward(&command, &variables, &preload);
    let mut job = Command::new(&words[0]);
    job.args(&words[1..]).envs(variables).envs(more);

    let cannot_start = |why: std::io::Error| {
        text::say(&format!("cannot run {}: {why}", Path::new(&command[0]).display()));
        Ok(ExitCode::from(if why.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }))
    };
    if rank.is_some_and(|rank| rank > 0 || quiet) {
        return cannot_start(job.exec());
    }
    let runs = Runs { root, prefix: prefix + "-", since };
    let mut is_watching = choices.iter().any(|choice| choice.file.name == "watchdog");
    let status = match supervise::Job::start(&mut job) {
        Ok(job) => {
            job.wait(|| is_watching = is_watching && !runs.explain_alarm()).context("cannot wait for the job")?
        }
        Err(why) => return cannot_start(why),
    };
    if !quiet {
        if rank.is_some() && status.success() {
            await_other_ranks(&runs);
        }
        summarise(&runs, records, &programs);
    }
    Ok(supervise::end_like(status))
}
