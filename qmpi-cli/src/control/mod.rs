//! `qmpi control`: sends a running job one command, and says what its ranks have answered.

mod job;

pub use job::Job;

use crate::flags::{ControlAction, ControlFlags};
use crate::text::{self, wrap};
use anyhow::{Context, Result, bail};
use qmpi_analysis::words::{count, ranks, several};
use qmpi_records::control::{self, ANSWERS, Action, Answer, COMMAND, Command};
use qmpi_sdk::raw;
use qmpi_select::spec::Ranks;
use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// How long ranks have to answer, after two of their periods or the latest answer.
const PATIENCE: Duration = Duration::from_secs(3);

/// What has come of a command.
pub struct Outcome {
    /// Whole sentences.
    pub sentences: Vec<String>,
    /// Every rank that was asked has taken it.
    pub is_obeyed: bool,
}

fn answers_to(job: &Job, id: &str) -> BTreeMap<u32, i32> {
    let files = job::files_in(&job.folder, ANSWERS).into_iter().filter(|path| is_about(path, id));
    let texts = Vec::from_iter(files.flat_map(std::fs::read_to_string));
    texts
        .iter()
        .flat_map(|text| control::lines(text))
        .filter_map(Answer::parse)
        .map(|answer| (answer.rank, answer.code))
        .collect()
}

fn is_about(path: &std::path::Path, id: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&format!("{id}.")))
}

/// The command is taken back at the end, so that no rank obeys it long after it was named as silent.
fn exchange(job: &Job, command: &Command, asked: &[u32]) -> Result<BTreeMap<u32, i32>> {
    let id = format!("{:020}-{}", SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos(), std::process::id());
    let path = job.folder.join(format!("{id}.{COMMAND}"));
    let mut file = tempfile::NamedTempFile::new_in(&job.folder)
        .with_context(|| format!("cannot write into {}", job.folder.display()))?;
    file.write_all(command.to_string().as_bytes())?;
    file.persist(&path)?;

    let period = job.listeners.values().map(|listener| listener.period).max().unwrap_or(Duration::from_secs(1));
    let can_answer = |rank: &&u32| job.listeners.get(rank).is_none_or(|listener| listener.pid != 0);
    let (mut answers, mut deadline) = (BTreeMap::new(), Instant::now() + 2 * period + PATIENCE);
    while Instant::now() < deadline && !asked.iter().filter(can_answer).all(|rank| answers.contains_key(rank)) {
        std::thread::sleep((period / 20).max(Duration::from_millis(1)));
        let latest = answers_to(job, &id);
        if latest.len() > answers.len() {
            deadline = deadline.max(Instant::now() + PATIENCE);
        }
        answers = latest;
    }
    for path in
        [path].into_iter().chain(job::files_in(&job.folder, ANSWERS).into_iter().filter(|path| is_about(path, &id)))
    {
        // A file that stays is obeyed only once.
        let _ = std::fs::remove_file(path);
    }
    Ok(answers)
}

fn describe(job: &Job, command: &Command, asked: &[u32], answers: &BTreeMap<u32, i32>) -> Outcome {
    let Command { tool, action, duration, .. } = command;
    let time = duration.map_or(String::new(), |duration| format!(" for {}", humantime::format_duration(duration)));
    let (answered, all) = (count(answers.len() as u64), several(asked.len() as u64, "rank"));
    let mut sentences = vec![format!("{tool} {}{time}: {answered} of {all} answered.", action.name())];
    let mut by_reason: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    for &rank in asked {
        let reason = match (answers.get(&rank), job.listeners.get(&rank)) {
            (Some(&raw::SUCCESS), _) => continue,
            (Some(&raw::ERR_PENDING), _) => "It takes effect at the next MPI call on".into(),
            (Some(&raw::ERR_NO_TOOL), _) => format!("`{tool}` does not run on"),
            (Some(&raw::ERR_UNHANDLED), _) => format!("`{tool}` does not take that command on"),
            (Some(&code), _) => format!("`{tool}` has refused it ({}) on", qmpi_sdk::Error { code, cause: None }),
            (None, Some(listener)) if listener.pid == 0 => "No answer, since MPI has ended, from".into(),
            (None, Some(_)) => "No answer from".into(),
            (None, None) => "No answer, since `live` has not started there or this folder is not shared, from".into(),
        };
        by_reason.entry(reason).or_default().push(rank);
    }
    sentences.extend(by_reason.iter().map(|(reason, who)| format!("{reason} {}.", ranks(who))));
    let has_taken = |rank| answers.get(rank).is_some_and(|code| [raw::SUCCESS, raw::ERR_PENDING].contains(code));
    // A tool that ranks= keeps from some ranks is switched wherever it runs.
    let lacks_it = |rank| answers.get(rank) == Some(&raw::ERR_NO_TOOL);
    Outcome {
        sentences,
        is_obeyed: asked.iter().any(has_taken) && asked.iter().all(|rank| has_taken(rank) || lacks_it(rank)),
    }
}

/// Sends a command to all ranks or to some, and waits for their answers.
pub fn send(job: &Job, tool: &str, action: Action, duration: Option<Duration>, to: Option<&Ranks>) -> Result<Outcome> {
    let (tools, run) = (job.tools(), job.run.display());
    let Some(size) = job.listeners.values().map(|listener| listener.size).max() else {
        bail!("no rank of the job in {run} listens yet")
    };
    let Some(tool) = tools.iter().find(|known| known.eq_ignore_ascii_case(tool.trim())) else {
        let known = if tools.is_empty() { "no other tool".into() } else { tools.join(", ") };
        bail!("the job in {run} has no tool `{tool}` that commands can reach; it was launched with {known}");
    };
    let asked = Vec::from_iter((0..size).filter(|&rank| to.is_none_or(|ranks| ranks.contains(rank))));
    if asked.is_empty() {
        bail!("--ranks names no rank of the job in {run}, whose world has {size}");
    }
    let command = Command { tool: tool.clone(), action, duration, ranks: to.map_or(String::new(), Ranks::to_string) };
    let answers = exchange(job, &command, &asked)?;
    // Ranks may have ended meanwhile.
    let job = Job::at(&job.run)?.context("the job's folder has been removed")?;
    Ok(describe(&job, &command, &asked, &answers))
}

pub fn run(flags: &ControlFlags) -> Result<ExitCode> {
    let action = match flags.action {
        ControlAction::On => Action::On,
        ControlAction::Off => Action::Off,
        ControlAction::Flush if flags.duration.is_some() => bail!("--for goes with on and off, and not with flush"),
        ControlAction::Flush => Action::Flush,
    };
    let job = Job::newest_running(&flags.output.clone().unwrap_or_else(qmpi_select::output_root))?;
    let outcome = send(&job, &flags.tool, action, flags.duration, flags.ranks.as_ref())?;
    let text: String = outcome.sentences.iter().map(|sentence| wrap("", sentence)).collect();
    writeln!(std::io::stdout(), "{}\n{}", text::plain(&job.run.to_string_lossy()), text.trim_end())?;
    Ok(u8::from(!outcome.is_obeyed).into())
}
