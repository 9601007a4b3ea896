//! Finds a run on disk: `RUN/RANK/INSTANCE.qrec`, perhaps in several folders gathered from its hosts.

use crate::error::{Error, Result};
use crate::progress::{self, Progress, Stage};
use qmpi_records::{OpenError, RecordingTool, Records};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// How far below a given folder runs are looked for: `gathered/HOST/qmpi-results/RUN`.
const MAX_DEPTH: usize = 4;

/// Something of one rank's that could not be read.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The rank.
    pub rank: u32,
    /// What is wrong, as a sentence.
    pub message: String,
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn record_files(rank_folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(rank_folder).filter(|file| file.extension().is_some_and(|extension| extension == qmpi_records::EXTENSION))
}

/// Whether a list of ranges such as `0-3+8-8` has a rank. The files of the first release have no such list.
fn names_rank(ranges: &str, rank: u32) -> bool {
    let contains = |range: &str| {
        let (first, last) = range.split_once('-')?;
        Some((first.parse().ok()?..=last.parse().ok()?).contains(&rank))
    };
    ranges.split('+').any(|range| contains(range) == Some(true))
}

/// A folder of one run, or of one host's part of it. Its name is `LABEL-KEY-nSIZE`, and then perhaps `-spawned` and a
/// dot and a number.
#[derive(Clone, PartialEq)]
pub struct RunFolder(pub PathBuf);

impl RunFolder {
    /// The folder, if a rank has left results in it.
    pub fn at(path: &Path) -> Option<RunFolder> {
        let folder = RunFolder(path.into());
        folder.rank_folders().any(|(_, rank_folder)| record_files(&rank_folder).next().is_some()).then_some(folder)
    }

    fn all_below(path: &Path, depth: usize) -> Vec<RunFolder> {
        if let Some(folder) = RunFolder::at(path) {
            return vec![folder];
        }
        children(path)
            .filter(|child| depth > 0 && child.is_dir())
            .flat_map(|child| Self::all_below(&child, depth - 1))
            .collect()
    }

    fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into()
    }

    fn rank_folders(&self) -> impl Iterator<Item = (u32, PathBuf)> + use<> {
        children(&self.0).filter_map(|folder| Some((folder.file_name()?.to_str()?.parse().ok()?, folder)))
    }

    fn is_spawned(&self) -> bool {
        self.name().contains("-spawned")
    }

    /// Whether its name is one that QMPI gave it, and not the user.
    fn has_own_name(&self) -> bool {
        self.name().contains("-n")
    }

    /// Whether its name says that its world had one rank.
    pub fn is_of_one_rank(&self) -> bool {
        self.name().rsplit('-').next().is_some_and(|end| end.split('.').next() == Some("n1"))
    }

    /// Whether a watchdog has seen a call last too long.
    pub fn has_alarm(&self) -> bool {
        self.0.join(qmpi_records::ALARM_FILE).exists()
    }

    /// When the run began, by its own record, because copying changes the files' times.
    pub fn began(&self) -> Option<SystemTime> {
        let mut files = self.rank_folders().take(4).flat_map(|(_, rank_folder)| record_files(&rank_folder));
        let recorded = files.find_map(|file| Records::open(&file).ok()).map(|records| records.process.wall_ns);
        let recorded = recorded.and_then(|ns| SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(ns)));
        recorded.or_else(|| self.0.metadata().ok()?.modified().ok())
    }
}

/// The files of one run.
pub struct Run {
    /// Who is told of long work. At first no one is.
    pub progress: Progress,
    /// Its name, if it was chosen as the newest of several.
    pub chosen_as_newest: Option<String>,
    folders: Vec<RunFolder>,
    /// Each instance's files, by rank.
    pub(crate) instances: BTreeMap<String, BTreeMap<u32, PathBuf>>,
    /// The ranks that got as far as making their folder.
    pub(crate) ranks: BTreeSet<u32>,
    /// Other runs of the same job, started with `MPI_Comm_spawn`.
    pub(crate) spawned: Vec<RunFolder>,
}

impl Run {
    /// The newest run in these folders, with all its parts; or, if each is a run, all as parts of one.
    pub fn find(given: &[PathBuf]) -> Result<Run> {
        let mut found = Vec::new();
        for folder in given {
            if let Err(why) = folder.read_dir() {
                let error = if folder.exists() { Error::UnreadableFolder } else { Error::NoFolder };
                return Err(error(folder.clone(), why));
            }
            let runs = RunFolder::all_below(folder, MAX_DEPTH);
            if runs.is_empty() {
                return Err(Error::NoRun(folder.clone()));
            }
            found.extend(runs);
        }
        if found.iter().map(|RunFolder(path)| path).eq(given) { Run::open(found) } else { Run::newest_of(found) }
    }

    fn newest_of(runs: Vec<RunFolder>) -> Result<Run> {
        let newest =
            runs.iter().max_by_key(|run| (!run.is_spawned(), run.began())).map(RunFolder::name).unwrap_or_default();
        // `qmpi run` gives a job and all that it spawns one label. Without the command, every job has the label `run`.
        let label = newest.rsplitn(3, '-').nth(2).filter(|label| *label != "run");
        let is_spawned_by_it =
            |run: &&RunFolder| run.is_spawned() && label.is_some_and(|label| run.name().starts_with(label));
        let spawned = runs.iter().filter(is_spawned_by_it).cloned().collect();
        let has_others = runs.iter().any(|run| run.name() != newest && !run.is_spawned());
        let run = Run::open(runs.into_iter().filter(|run| run.name() == newest).collect())?;
        Ok(Run { spawned, chosen_as_newest: has_others.then_some(newest), ..run })
    }

    /// The run whose parts these are.
    pub fn open(folders: Vec<RunFolder>) -> Result<Run> {
        let (mut instances, mut ranks) = (BTreeMap::<String, BTreeMap<u32, PathBuf>>::new(), BTreeSet::new());
        for folder in &folders {
            let first = &folders[0];
            if first.has_own_name() && folder.has_own_name() && first.name() != folder.name() {
                return Err(Error::DifferentRuns(first.0.clone(), folder.0.clone()));
            }
            for (rank, rank_folder) in folder.rank_folders() {
                ranks.insert(rank);
                for file in record_files(&rank_folder) {
                    let instance = file.file_stem().unwrap_or_default().to_string_lossy().into();
                    instances.entry(instance).or_default().entry(rank).or_insert(file);
                }
            }
        }
        Ok(Run { progress: progress::silent, chosen_as_newest: None, folders, instances, ranks, spawned: Vec::new() })
    }

    /// The path of its first folder.
    pub fn title(&self) -> String {
        self.folders.first().map_or(String::new(), |RunFolder(path)| path.display().to_string())
    }

    pub(crate) fn has_alarm(&self) -> bool {
        self.folders.iter().any(RunFolder::has_alarm)
    }

    /// Whether every rank has left its files, and has finalized MPI.
    pub fn has_ended(&self) -> bool {
        let has_ended =
            |records: Records| records.process.stopped != 0 && records.process.size == self.ranks.len() as u64;
        self.instances.values().flat_map(BTreeMap::values).all(|path| Records::open(path).is_ok_and(has_ended))
    }

    /// Reads an instance's files one at a time, in rank order. What cannot be read is named in `problems`.
    pub(crate) fn read(&self, instance: &str, problems: &mut Vec<Problem>, visit: impl FnMut(Records)) {
        self.read_with(instance, Records::open, problems, visit);
    }

    /// The same, for files whose events will be played.
    pub(crate) fn read_with_events(&self, instance: &str, problems: &mut Vec<Problem>, visit: impl FnMut(Records)) {
        let open = |path: &Path| {
            let mut records = Records::open(path)?;
            records.find_gaps()?;
            Ok(records)
        };
        self.read_with(instance, open, problems, visit);
    }

    fn read_with(
        &self,
        instance: &str,
        open: impl Fn(&Path) -> std::result::Result<Records, OpenError>,
        problems: &mut Vec<Problem>,
        mut visit: impl FnMut(Records),
    ) {
        let (files, mut expected_ranks) = (&self.instances[instance], None);
        let mut report_progress = (self.progress)(Stage::Reading, files.len() as u64);
        for (done, (&rank, path)) in files.iter().enumerate() {
            let mut complain = |message| problems.push(Problem { rank, message });
            match open(path) {
                Err(why) => complain(format!("cannot read {}: {why}", path.display())),
                Ok(records) if records.rank() != rank => {
                    complain(format!("cannot read {}: it holds rank {}", path.display(), records.rank()));
                }
                Ok(records) => {
                    if let Some(why) = &records.damage {
                        complain(format!("only a part of {} can be read: {why}", path.display()));
                    }
                    expected_ranks.get_or_insert_with(|| records.text(records.process.ranks).to_owned());
                    visit(records);
                }
            }
            report_progress(done as u64);
        }
        for &rank in self.ranks.iter().filter(|rank| !files.contains_key(rank)) {
            if expected_ranks.as_ref().is_some_and(|ranks| names_rank(ranks, rank)) && self.may_have_run(instance, rank)
            {
                problems.push(Problem { rank, message: format!("the file of `{instance}` on rank {rank} is missing") });
            }
        }
    }

    /// The programs of an MPMD job may each have their own tools, which a rank's other files tell.
    fn may_have_run(&self, instance: &str, rank: u32) -> bool {
        let other = self.instances.values().find_map(|files| Records::open(files.get(&rank)?).ok());
        other.is_none_or(|records| records.text(records.process.instances).split('/').any(|name| name == instance))
    }

    /// The name of the tool that an instance is of, by the first of its files that can be read.
    pub(crate) fn tool_name(&self, instance: &str) -> Option<String> {
        let records = self.instances[instance].values().find_map(|path| Records::open(path).ok())?;
        Some(records.text(records.process.tool).into())
    }

    pub(crate) fn tool_of(&self, instance: &str) -> Option<RecordingTool> {
        RecordingTool::named(&self.tool_name(instance)?)
    }
}
