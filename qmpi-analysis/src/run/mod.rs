//! Finds a run on disk. It may lie in several folders that were gathered from its hosts, or in archives.

mod archive;
mod ending;
mod folder;

pub use ending::Ending;
pub use folder::{RunFolder, Source};

use crate::error::{Error, Result};
use crate::progress::{self, Progress};
use archive::Unpacked;
use qmpi_records::{Gaps, Records, ResultFile};
use qmpi_select::spec::Ranks;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// How far below a given folder runs are looked for: `gathered/HOST/qmpi-results/RUN`.
pub const MAX_DEPTH: usize = 4;

/// The files of one run.
pub struct Run {
    /// Who is told of long work. At first no one is.
    pub progress: Progress,
    /// Its name, if it was chosen as the newest of several.
    pub chosen_as_newest: Option<String>,
    /// Patterns of libraries and source files that count as the user's own code, beside the program and the script.
    pub mine: Vec<String>,
    /// The findings that a report leaves out.
    pub suppressions: crate::suppressions::Suppressions,
    /// The ranks that a report counts, if not all.
    pub selected: Option<Ranks>,
    ending: OnceLock<Ending>,
    folders: Vec<RunFolder>,
    archives: Vec<Unpacked>,
    /// In the order of their lowest ranks.
    pub(crate) sources: Vec<Source>,
    /// Other runs of the same job, started with `MPI_Comm_spawn`.
    pub(crate) spawned: Vec<RunFolder>,
}

impl Run {
    /// The newest run in these folders or `.tar.gz` files, with all its parts; or, if each is a run, all as parts of one.
    pub fn find(given: &[PathBuf]) -> Result<Run> {
        let (mut found, mut archives) = (Vec::new(), Vec::new());
        for path in given {
            let runs = if path.is_file() {
                archives.push(archive::unpack(path).map_err(|why| Error::UnreadableArchive(path.clone(), why))?);
                RunFolder::all_below(archives[archives.len() - 1].folder.path(), 2 * MAX_DEPTH)
            } else if let Err(why) = path.read_dir() {
                let error = if path.exists() { Error::UnreadableFolder } else { Error::NoFolder };
                return Err(error(path.clone(), why));
            } else {
                RunFolder::all_below(path, MAX_DEPTH)
            };
            if runs.is_empty() {
                return Err(Error::NoRun(path.clone()));
            }
            found.push(runs);
        }
        let is_one_run = |(path, runs): (&PathBuf, &Vec<RunFolder>)| matches!(&runs[..], [RunFolder(only)] if only == path || path.is_file());
        if given.iter().zip(&found).all(is_one_run) {
            Run::of_parts(found.concat(), archives)
        } else {
            Run::newest_of(found.concat(), archives)
        }
    }

    /// The newest run in this folder whose job is running on this host.
    pub fn newest_running(folder: &Path) -> Option<Run> {
        let mut runs = RunFolder::all_below(folder, 1);
        runs.retain(|run| !run.is_spawned() && !run.unfinished_processes().is_empty());
        runs.sort_by_cached_key(|run| std::cmp::Reverse(run.began()));
        runs.into_iter().filter_map(|run| Run::open(vec![run]).ok()).find(Run::is_running_here)
    }

    fn newest_of(runs: Vec<RunFolder>, archives: Vec<Unpacked>) -> Result<Run> {
        let newest =
            runs.iter().max_by_key(|run| (!run.is_spawned(), run.began())).map(RunFolder::name).unwrap_or_default();
        // `qmpi run` gives a job and all that it spawns one label. Without the command, every job has the label `run`.
        let label = newest.rsplitn(3, '-').nth(2).filter(|label| *label != "run");
        let is_spawned_by_it =
            |run: &&RunFolder| run.is_spawned() && label.is_some_and(|label| run.name().starts_with(label));
        let spawned = runs.iter().filter(is_spawned_by_it).cloned().collect();
        let has_others = runs.iter().any(|run| run.name() != newest && !run.is_spawned());
        let run = Run::of_parts(runs.into_iter().filter(|run| run.name() == newest).collect(), archives)?;
        Ok(Run { spawned, chosen_as_newest: has_others.then_some(newest), ..run })
    }

    /// The run whose parts these are.
    pub fn open(folders: Vec<RunFolder>) -> Result<Run> {
        Run::of_parts(folders, Vec::new())
    }

    fn of_parts(folders: Vec<RunFolder>, archives: Vec<Unpacked>) -> Result<Run> {
        let mut sources: Vec<Source> = folders.iter().flat_map(RunFolder::sources).collect();
        sources.sort_by_key(|source| source.ranks.first().copied());
        let run = Run {
            suppressions: Default::default(),
            progress: progress::silent,
            chosen_as_newest: None,
            mine: Vec::new(),
            selected: None,
            ending: OnceLock::new(),
            folders,
            archives,
            sources,
            spawned: Vec::new(),
        };
        if let [first, others @ ..] = &run.folders[..]
            && let Some(other) = others.iter().find(|other| other.has_own_name() && other.name() != first.name())
            && first.has_own_name()
        {
            return Err(Error::DifferentRuns(run.shown(&first.0), run.shown(&other.0)));
        }
        Ok(run)
    }

    /// A path as the user knows it. One that was unpacked is shown inside its archive.
    pub(crate) fn shown(&self, path: &Path) -> PathBuf {
        let inside = |unpacked: &Unpacked| {
            Some(unpacked.archive.iter().chain(path.strip_prefix(unpacked.folder.path()).ok()?).collect())
        };
        self.archives.iter().find_map(inside).unwrap_or(path.into())
    }

    /// The path of its first folder.
    pub fn title(&self) -> String {
        self.folders.first().map_or(String::new(), |RunFolder(path)| self.shown(path).display().to_string())
    }

    /// Where each of its folders keeps the names of call sites.
    pub(crate) fn names_files(&self) -> Vec<PathBuf> {
        self.folders.iter().map(|RunFolder(path)| path.join(folder::NAMES_FILE)).collect()
    }

    #[inline]
    pub(crate) fn is_selected(&self, rank: u32) -> bool {
        self.selected.as_ref().is_none_or(|ranks| ranks.contains(rank))
    }

    /// Its folders.
    pub fn folders(&self) -> &[RunFolder] {
        &self.folders
    }

    /// Whether one of its ranks is alive on this host.
    pub fn is_running_here(&self) -> bool {
        self.ending().is_running
    }

    /// Whether the job is known to have failed, or to have been killed: `qmpi run` says so, or its ranks on this host are gone.
    pub fn is_cut_short(&self) -> bool {
        let has_unfinished_here = || self.folders.iter().any(|folder| !folder.unfinished_processes().is_empty());
        self.folders.iter().any(RunFolder::has_noted_end) || (!self.is_running_here() && has_unfinished_here())
    }

    /// Has calls that have not returned count until now on every host.
    pub fn take_for_running(&mut self) {
        self.ending = self.ending().clone().or_until_now().into();
    }

    pub(crate) fn ending(&self) -> &Ending {
        self.ending.get_or_init(|| Ending::of(self))
    }

    pub(crate) fn has_alarm(&self) -> bool {
        self.folders.iter().any(RunFolder::has_alarm)
    }

    /// The ranks that have joined it, in order. They ran with QMPI, even if no tool of theirs recorded.
    pub(crate) fn joined_ranks(&self) -> Vec<u32> {
        let mut ranks: Vec<u32> = self.sources.iter().flat_map(|source| &source.ranks).copied().collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }

    /// Whether every rank has joined it, and has finalized MPI.
    pub fn has_ended(&self) -> bool {
        let joined = self.joined_ranks().len() as u64;
        let has_ended = |records: &Records| records.process.stopped != 0 && records.process.size == joined;
        let mut files = self.sources.iter().flat_map(|source| &source.files);
        files.all(|path| ResultFile::open(path, Gaps::Ignore).is_ok_and(|file| file.processes().all(has_ended)))
    }
}
