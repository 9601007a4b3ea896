//! What `qmpi run` says about the runs that its job has made.

use crate::program::{Program, Use};
use crate::results::{self, Run};
use crate::{report, status, text};
use qmpi_select::Choice;
use std::cell::LazyCell;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

/// The runs that this job has made, oldest first.
pub struct Runs {
    pub root: PathBuf,
    pub prefix: String,
    pub since: SystemTime,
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
    pub fn explain_alarm(&self) -> bool {
        let stuck = self.folders().into_iter().find(|run| run.join(qmpi_records::ALARM_FILE).exists());
        stuck
            .and_then(|run| status::of_run(&Run::open(vec![run]).ok()?).ok())
            .inspect(|status| text::show(&format!("\n{status}\n")))
            .is_some()
    }
}

/// Rank 0 of `mpiexec qmpi run` may end a moment before the others.
pub fn await_other_ranks(runs: &Runs) {
    let deadline = Instant::now() + Duration::from_secs(2);
    let is_over = |folder: PathBuf| Run::open(vec![folder]).is_ok_and(|run| status::has_ended(&run));
    while !runs.folders().into_iter().all(is_over) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// What is known of a job that has ended.
pub struct Ended<'a> {
    pub choices: &'a [Choice],
    pub has_launcher: bool,
    pub has_failed: bool,
}

/// Whether it is one of the bundled tools that leave results.
pub fn records(choice: &Choice) -> bool {
    ["profile", "matrix", "trace", "check", "watchdog"].contains(&choice.file.name.as_str())
}

fn why_nothing(job: &Ended, programs: &[Program]) -> Option<String> {
    let uses_mpi =
        programs.iter().any(|program| matches!(program.mpi, Use::Library(..)) && program.obstacle().is_none());
    let obstacle = programs.iter().rev().filter(|_| !uses_mpi).find_map(Program::obstacle);
    let mut recorders = job.choices.iter().filter(|choice| records(choice)).peekable();
    obstacle.or(recorders.peek().is_some().then(|| {
        match uses_mpi {
            true if job.has_failed => "the job failed before MPI had started, or the ranks wrote to folders that this host does not see",
            true if recorders.all(|choice| choice.ranks.is_some()) => "no rank that `ranks=` names left results here",
            true => "MPI never started, or the ranks wrote to folders that this host does not see. `qmpi doctor PROGRAM` says more",
            false => "no process of the job started an MPI. `qmpi doctor PROGRAM` says more",
        }
        .into()
    }))
}

pub fn summarise(runs: &Runs, job: &Ended, programs: &LazyCell<Vec<Program>, impl FnOnce() -> Vec<Program>>) {
    let folders = if job.choices.iter().any(records) { runs.folders() } else { Vec::new() };
    for folder in &folders {
        let shown = std::env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok()).unwrap_or(folder);
        match Run::open(vec![shown.into()]).and_then(|run| report::summary(&run)) {
            Ok(summary) => text::show(&format!("\n{summary}")),
            Err(error) => text::say(&format!("{error:#}")),
        }
    }
    // A run's name ends with its size, and then perhaps a dot and a number.
    let is_alone = |folder: &&PathBuf| {
        folder.to_string_lossy().rsplit('-').next().is_some_and(|end| end.split('.').next() == Some("n1"))
    };
    match folders.iter().filter(is_alone).count() {
        _ if folders.is_empty() => {
            why_nothing(job, programs).iter().for_each(|why| text::say(&format!("nothing was recorded: {why}")))
        }
        alone @ 2.. if job.has_launcher => text::say(&format!(
            "{alone} processes each ran as a world of one rank. Does the launcher belong to the program's MPI?"
        )),
        _ => {}
    }
}
