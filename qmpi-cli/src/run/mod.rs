//! `qmpi run`: sets the job's environment, runs it, and prints a summary.

mod environment;
pub mod launcher;
mod summary;
mod supervise;

use crate::flags::RunFlags;
use crate::program::Program;
use crate::{payload, text, tools};
use anyhow::{Context, Result, anyhow};
use environment::Environment;
use launcher::{Executable, Host, ThisHost};
use qmpi_records::RecordingTool;
use qmpi_select::job;
use std::cell::LazyCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::SystemTime;
use summary::{Ended, RankWatch, Runs};

/// Looking for an alarm asks the file system, so it is done less often than looking at the ranks.
const LOOKS_BETWEEN_ALARMS: u64 = 5;

/// Says why, and returns the status that a shell would.
fn cannot_start(program: &OsStr, why: &std::io::Error) -> ExitCode {
    let word = program.to_string_lossy();
    let hint = if word.contains('/') {
        String::new()
    } else if Path::new(program).is_file() {
        format!(". For the file in this directory, write ./{word}")
    } else if payload::places().is_ok_and(|places| places.find(&word).is_ok()) {
        format!(". For the tool, write -t {word}")
    } else {
        String::new()
    };
    text::say(&format!("cannot run {word}: {why}{hint}"));
    ExitCode::from(if why.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 })
}

/// `20270131-120000-4711`: the start of the names of this job's runs.
fn label(start: SystemTime) -> String {
    let time = humantime::format_rfc3339_seconds(start).to_string().replace(['-', ':', 'Z'], "").replace('T', "-");
    format!("{time}-{}", std::process::id())
}

/// `qmpi internal-relay`: becomes the launcher that a script has started, with the arguments that pass our variables on. `words`
/// are the launcher's own, and begin with the name that it was called by.
pub fn relay(program: &Path, words: &[OsString]) -> Result<ExitCode> {
    let name = words.first().context("the launcher has no name")?;
    let launch = launcher::forward(words, &Environment::inherited(), &ThisHost::with_launcher(name, program));
    let mut job = Command::new(program);
    job.arg0(name).args(&launch.words[1..]).envs(launch.settings).env_remove(job::RELAY_VARIABLE);
    Ok(cannot_start(name, &supervise::inherit_signals(&mut job).exec()))
}

pub fn run(RunFlags { tools, output, quiet, command }: &RunFlags) -> Result<ExitCode> {
    let host = ThisHost::for_command(command);
    let programs = LazyCell::new(|| {
        let words = command.iter().filter(|word| !launcher::is_launcher(word, &host));
        words.filter_map(|word| Program::examine(word)).collect::<Vec<_>>()
    });
    let entries = tools::entries(tools)?;
    let choices = tools::choose(&entries, || programs.iter().any(|program| program.registers_tools))?;
    let choices = choices.into_iter().collect::<Result<Vec<_>, _>>()?;
    let root = std::path::absolute(output.clone().unwrap_or_else(qmpi_select::output_root))?;
    if choices.iter().any(summary::records) {
        qmpi_select::prepare_output(&root).map_err(|why| anyhow!(why.with_advice()))?;
    }

    // In `mpiexec qmpi run ./app` we are one of the ranks ourselves.
    let launcher = launcher::find_launcher(command, &host);
    let has_launcher = launcher.is_some();
    let own_rank = job::launched_rank().filter(|_| !has_launcher);
    let since = SystemTime::now();
    let mut environment = Environment::new(&entries, &choices, &root)?;
    let prefix = if own_rank.is_some() { job::folder_prefix() } else { label(since) };
    if own_rank.is_none() {
        environment.variables.push(("QMPI_RUN", prefix.clone().into()));
    }
    if choices.is_empty() && own_rank.is_none_or(|rank| rank == 0) && !tools::has_draft_list() {
        text::say("the list of tools is empty, so nothing will be recorded");
    }
    let launch = launcher::forward(command, &environment, &host);
    let mut job = Command::new(&launch.words[0]);
    job.args(&launch.words[1..]).envs(environment.variables).envs(launch.settings);
    if own_rank.is_none() && launcher.is_none_or(|word| host.executable(&word) == Some(Executable::Script)) {
        job.env(job::RELAY_VARIABLE, std::env::current_exe()?);
    } else {
        job.env_remove(job::RELAY_VARIABLE);
    }

    if own_rank.is_some_and(|rank| rank > 0 || *quiet) {
        return Ok(cannot_start(&command[0], &supervise::inherit_signals(&mut job).exec()));
    }
    let job = match supervise::Job::start(&mut job) {
        Ok(job) => job,
        Err(why) => return Ok(cannot_start(&command[0], &why)),
    };
    let runs = Runs { root, prefix: prefix + "-", since };
    let mut awaits_alarm =
        choices.iter().any(|choice| summary::recording_tool(choice) == Some(RecordingTool::Watchdog));
    let mut ranks = RankWatch::default();
    let watch = || {
        ranks.look(&runs);
        if awaits_alarm
            && ranks.looks.is_multiple_of(LOOKS_BETWEEN_ALARMS)
            && let Some(status) = runs.status_at_alarm()
        {
            text::show(&format!("\n{status}\n"));
            awaits_alarm = false;
        }
    };
    let status = job.wait(watch).context("cannot wait for the job")?;
    // A script may have gone on long after its job, and one rank does not know when the others end.
    if own_rank.is_none() && (has_launcher || host.executable(&command[0]) == Some(Executable::MpiProgram)) {
        runs.note_end(&ranks, !status.success());
    }
    // A summary stores them too, but there is none of the tools that the program or the site has added.
    if *quiet || !choices.iter().any(summary::records) {
        runs.store_names();
    }
    if !quiet {
        if own_rank.is_some() && status.success() {
            runs.await_other_ranks();
        }
        summary::summarise(&runs, &Ended { choices: &choices, has_launcher, has_failed: !status.success() }, &programs);
    }
    Ok(supervise::end_like(status))
}
