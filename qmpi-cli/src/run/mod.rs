//! `qmpi run`: sets the job's environment, runs it, and prints a summary.

mod launcher;
mod summary;
mod supervise;

pub use launcher::is_open_mpi_launcher;

use crate::program::Program;
use crate::{payload, text, tools};
use anyhow::{Context, Result, bail};
use qmpi_select::{Choice, job, spec::Entry};
use std::cell::LazyCell;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::SystemTime;
use summary::{Ended, Runs};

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
    let choices = choices.into_iter().collect::<Result<Vec<_>, _>>()?;
    let root = std::path::absolute(output.unwrap_or_else(qmpi_select::output_root))?;
    if choices.iter().any(summary::records) {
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

    let has_launcher = launcher::has_launcher(&command);
    let rank = job::launched_rank().filter(|_| !has_launcher);
    let since = SystemTime::now();
    let prefix = rank.map(|_| job::folder_prefix()).unwrap_or_else(|| {
        let time = humantime::format_rfc3339_seconds(since).to_string().replace(['-', ':', 'Z'], "").replace('T', "-");
        let label = format!("{time}-{}", std::process::id());
        variables.push(("QMPI_RUN", label.clone().into()));
        label
    });
    if choices.is_empty() && rank.is_none_or(|rank| rank == 0) && !tools::has_draft_list() {
        text::say("the list of tools is empty, so nothing will be recorded");
    }
    let (words, more) = launcher::forward(&command, &variables, &preload);
    let mut job = Command::new(&words[0]);
    job.args(&words[1..]).envs(variables).envs(more);

    let cannot_start = |why: std::io::Error| {
        let word = command[0].to_string_lossy();
        let hint = match payload::places() {
            _ if word.contains('/') => String::new(),
            _ if Path::new(&command[0]).is_file() => format!(". For the file in this directory, write ./{word}"),
            Ok(places) if places.find(&word).is_ok() => format!(". For the tool, write -t {word}"),
            _ => String::new(),
        };
        text::say(&format!("cannot run {word}: {why}{hint}"));
        Ok(ExitCode::from(if why.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }))
    };
    if rank.is_some_and(|rank| rank > 0 || quiet) {
        return cannot_start(supervise::inherit_signals(&mut job).exec());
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
            summary::await_other_ranks(&runs);
        }
        summary::summarise(&runs, &Ended { choices: &choices, has_launcher, has_failed: !status.success() }, &programs);
    }
    Ok(supervise::end_like(status))
}
