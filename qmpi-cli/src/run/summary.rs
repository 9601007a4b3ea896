//! What `qmpi run` says about the runs that its job has made.

use crate::program::{Program, Use};
use crate::{report, results, status, text};
use qmpi_analysis::{Run, RunFolder};
use qmpi_records::RecordingTool;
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
    fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let entries = self.root.read_dir().into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&self.prefix)).map(|entry| entry.path())
    }

    fn folders(&self) -> Vec<RunFolder> {
        let mut runs: Vec<RunFolder> = self.paths().filter_map(|path| RunFolder::at(&path)).collect();
        // Another host's clock may be behind; an earlier job with the same key is much older.
        runs.retain(|run| run.began().is_none_or(|began| began + Duration::from_secs(3600) > self.since));
        runs.sort_by_cached_key(|run @ RunFolder(path)| (run.began(), path.clone()));
        runs
    }

    /// Lets the calls that hung have their time.
    pub fn note_end(&self, watch: &RankWatch, has_failed: bool) {
        for folder in self.folders() {
            folder.note_end(watch.first_loss.unwrap_or_else(SystemTime::now), has_failed);
        }
    }

    /// Stores the names of the call sites in each run, as its summary would.
    pub fn store_names(&self) {
        for run in self.folders().into_iter().filter_map(|folder| Run::open(vec![folder]).ok()) {
            run.store_names();
        }
    }

    /// Where the ranks stand, once a watchdog has raised its alarm.
    pub fn status_at_alarm(&self) -> Option<String> {
        let has_any_alarm = self.paths().any(|path| RunFolder(path).has_alarm());
        let stuck = has_any_alarm.then(|| self.folders())?.into_iter().find(RunFolder::has_alarm)?;
        status::describe(&results::open(stuck).ok()?).ok()
    }

    /// Rank 0 of `mpiexec qmpi run` may end a moment before the others.
    pub fn await_other_ranks(&self) {
        let deadline = Instant::now() + Duration::from_secs(2);
        let has_ended = |folder| results::open(folder).is_ok_and(|run| run.has_ended());
        while !self.folders().into_iter().all(has_ended) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

/// Notices when the first rank on this host dies unfinished. A launcher may take a second longer to end the job, which
/// must not count as time in MPI.
#[derive(Default)]
pub struct RankWatch {
    processes: Vec<u64>,
    pub looks: u64,
    first_loss: Option<SystemTime>,
}

impl RankWatch {
    /// The result files are read ever more rarely, and when a process has gone.
    pub fn look(&mut self, runs: &Runs) {
        let has_any_gone =
            |processes: &[u64]| processes.iter().any(|id| !PathBuf::from(format!("/proc/{id}")).exists());
        self.looks += 1;
        if self.first_loss.is_none() && (self.looks.is_power_of_two() || has_any_gone(&self.processes)) {
            let unfinished = || Vec::from_iter(runs.folders().iter().flat_map(RunFolder::unfinished_processes));
            self.processes = unfinished();
            // A process may have finished and gone between the two steps.
            self.first_loss = (has_any_gone(&self.processes) && has_any_gone(&unfinished())).then(SystemTime::now);
        }
    }
}

/// What is known of a job that has ended.
pub struct Ended<'a> {
    pub choices: &'a [Choice],
    pub has_launcher: bool,
    pub has_failed: bool,
}

/// Which of the bundled tools that leave results it is, if any.
pub fn recording_tool(choice: &Choice) -> Option<RecordingTool> {
    RecordingTool::named(&choice.file.name)
}

pub fn records(choice: &Choice) -> bool {
    recording_tool(choice).is_some() || choice.file.declares_tables
}

fn why_nothing_was_recorded(job: &Ended, programs: &[Program]) -> Option<String> {
    let uses_mpi =
        programs.iter().any(|program| matches!(program.mpi, Use::Library(..)) && program.obstacle().is_none());
    if !uses_mpi && let Some(obstacle) = programs.iter().rev().find_map(Program::obstacle) {
        return Some(obstacle);
    }
    let recorders: Vec<&Choice> = job.choices.iter().filter(|choice| records(choice)).collect();
    if recorders.is_empty() {
        return None;
    }
    let reason = if !uses_mpi {
        "no process of the job started an MPI. `qmpi doctor PROGRAM` says more"
    } else if job.has_failed {
        "the job failed before MPI had started, or the ranks wrote to folders that this host does not see"
    } else if recorders.iter().all(|choice| choice.ranks.is_some()) {
        "no rank that `ranks=` names left results here"
    } else {
        "MPI never started, or the ranks wrote to folders that this host does not see. `qmpi doctor PROGRAM` says more"
    };
    Some(reason.into())
}

pub fn summarise(runs: &Runs, job: &Ended, programs: &LazyCell<Vec<Program>, impl FnOnce() -> Vec<Program>>) {
    let folders = if job.choices.iter().any(records) { runs.folders() } else { Vec::new() };
    if folders.is_empty()
        && let Some(why) = why_nothing_was_recorded(job, programs)
    {
        text::say(&format!("nothing was recorded: {why}"));
    }
    for RunFolder(path) in &folders {
        let shown = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
        match results::open(RunFolder(shown.into())).and_then(report::summary) {
            Ok(summary) => text::show(&format!("\n{summary}")),
            Err(error) => text::say(&format!("{error:#}")),
        }
    }
    let alone = folders.iter().filter(|folder| folder.is_of_one_rank()).count();
    if alone > 1 && job.has_launcher {
        text::say(&format!(
            "{alone} processes each ran as a world of one rank. Does the launcher belong to the program's MPI?"
        ));
    }
}
