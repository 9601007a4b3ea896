//! Adds up many runs. It looks up no source lines and plays no events, so that a run costs little more than reading it.

use crate::error::{Error, Result};
use crate::report::{calls, ratio, recorded_seconds, uptime};
use crate::run::{MAX_DEPTH, Run, RunFolder};
use crate::sites::Use;
use qmpi_model::Function;
use qmpi_records::clock::Scale;
use qmpi_records::{Gaps, RecordingTool, Records, ResultFile, cells};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// What runs are grouped by.
#[derive(Clone, Copy)]
pub enum Grouping {
    /// The user's name.
    User,
    /// The program's first argument.
    Program,
    /// The MPI's name and release.
    Mpi,
}

/// The runs that have one key.
#[derive(Default, Serialize)]
pub struct Group {
    /// The user, the program or the MPI. It is `unknown` where runs do not say.
    pub key: String,
    /// How many there are.
    pub runs: u64,
    /// The sum of their worlds' sizes.
    pub ranks: u64,
    /// The sum of their lengths.
    pub seconds: f64,
    /// The sum of their mean ranks' time in MPI, for those that have a profile.
    pub mpi_seconds: f64,
    /// The time of all their ranks.
    pub rank_seconds: f64,
    /// MPI's share in the time of all ranks that have a profile, if any has.
    pub mpi_share: Option<f64>,
    /// How many of the runs have a rank that did not reach the end of MPI.
    pub unfinished_runs: u64,
    #[serde(skip)]
    profiled: Profiled,
}

/// The seconds of all ranks that have a profile.
#[derive(Clone, Copy, Default)]
struct Profiled {
    all: f64,
    in_mpi: f64,
}

/// A run that is not counted.
#[derive(Serialize)]
pub struct Skipped {
    /// Its folder.
    pub path: String,
    /// Why.
    pub reason: String,
}

/// Many runs, added up.
#[derive(Default, Serialize)]
pub struct Summary {
    /// How many are counted.
    pub runs: u64,
    /// That with the most time of all ranks first.
    pub groups: Vec<Group>,
    /// Those that are damaged, or may not be read.
    pub skipped: Vec<Skipped>,
}

fn find_runs(path: &Path, depth: usize, runs: &mut Vec<RunFolder>, skipped: &mut Vec<Skipped>) -> std::io::Result<()> {
    let children: Vec<PathBuf> = path.read_dir()?.flatten().map(|entry| entry.path()).collect();
    let has_ending = |ending| children.iter().any(|child| child.extension().is_some_and(|found| found == ending));
    if let Some(run) = RunFolder::at(path) {
        runs.push(run);
    } else if has_ending(qmpi_select::claims::EXTENSION) && !children.iter().any(|child| child.is_dir()) {
        skipped.push(Skipped { path: path.display().to_string(), reason: "it has no result file".into() });
    } else {
        for child in children.iter().filter(|child| depth > 0 && child.is_dir()) {
            if let Err(why) = find_runs(child, depth - 1, runs, skipped) {
                skipped.push(Skipped { path: child.display().to_string(), reason: why.to_string() });
            }
        }
    }
    Ok(())
}

/// Folders of one name are parts of one run, gathered from its hosts, unless they have the same files.
fn join_parts(mut folders: Vec<RunFolder>) -> Vec<Vec<RunFolder>> {
    folders.sort_by_cached_key(|folder| (folder.name(), folder.0.clone()));
    // A link, or a folder that is given twice, leads to the same run again.
    let mut seen = FxHashSet::default();
    folders.retain(|RunFolder(path)| seen.insert(path.canonicalize().unwrap_or(path.clone())));
    let mut runs = Vec::new();
    for namesakes in folders.chunk_by(|a, b| a.name() == b.name()) {
        let mut names = FxHashSet::default();
        let mut has_own_files = |folder: &RunFolder| {
            folder.result_files().all(|file| names.insert(file.strip_prefix(&folder.0).map(PathBuf::from).ok()))
        };
        if namesakes.len() == 1 || namesakes.iter().all(&mut has_own_files) {
            runs.push(namesakes.to_vec());
        } else {
            runs.extend(namesakes.iter().map(|folder| vec![folder.clone()]));
        }
    }
    runs
}

/// That of its busiest thread.
fn seconds_in_mpi(records: &Records) -> f64 {
    static APART: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        Function::all().filter(|&function| !Use::of(Some(function)).is_in_mpi()).map(Function::name).collect()
    });
    let apart: FxHashSet<u64> = records
        .all::<cells::Site>()
        .filter(|site| APART.contains(records.text(site.function)))
        .map(|site| site.id)
        .collect();
    let mut by_thread: FxHashMap<u64, f64> = FxHashMap::default();
    for (cell, totals) in calls(records).filter(|(cell, _)| !apart.contains(&cell.site)) {
        *by_thread.entry(cell.thread).or_default() += totals.seconds;
    }
    by_thread.into_values().fold(0.0, f64::max)
}

/// One run as a group, with when it began; or why it cannot be counted.
fn read(folders: Vec<RunFolder>, grouping: Grouping) -> std::result::Result<(SystemTime, Group), String> {
    let run = Run::open(folders).map_err(|error| error.to_string())?;
    let (mut group, mut lowest) = (Group { runs: 1, ..Group::default() }, None);
    let (mut seen, mut profiled) = (FxHashSet::default(), FxHashSet::default());
    for path in run.sources.iter().flat_map(|source| &source.files) {
        let cannot_read = |why: &dyn std::fmt::Display| {
            format!("cannot read {}: {why}", path.file_name().unwrap_or_default().display())
        };
        let mut file = ResultFile::open(path, Gaps::Ignore).map_err(|why| cannot_read(&why))?;
        if let Some((_, why)) = file.lost.first() {
            return Err(cannot_read(why));
        }
        if file.records.iter().any(|records| records.process.stopped == 0) {
            group.unfinished_runs = 1;
            run.ending().lengthen(file.records.iter_mut().collect());
        }
        for records in file.records {
            if let Some(why) = records.damage() {
                return Err(cannot_read(&why));
            }
            let (process, rank) = (&records.process, records.rank());
            if lowest.is_none_or(|(lowest, _)| rank < lowest) {
                lowest = Some((rank, process.wall_ns));
                let key = match grouping {
                    Grouping::User => process.user,
                    Grouping::Program => process.program,
                    Grouping::Mpi => process.library,
                };
                group.key = Some(records.text(key)).filter(|key| !key.is_empty()).unwrap_or("unknown").into();
                group.ranks = process.size;
            }
            let seconds = Scale::of(process).seconds(uptime(&records));
            group.seconds = group.seconds.max(seconds);
            if seen.insert(rank) {
                group.rank_seconds += seconds;
            }
            if records.text(process.tool) == RecordingTool::Profile.name() && profiled.insert(rank) {
                group.profiled.all += recorded_seconds(&records);
                group.profiled.in_mpi += seconds_in_mpi(&records);
            }
        }
    }
    let (_, began) = lowest.ok_or("it has no records")?;
    group.mpi_seconds = ratio(group.profiled.in_mpi, profiled.len() as f64);
    Ok((UNIX_EPOCH + Duration::from_nanos(began), group))
}

impl Group {
    fn add(&mut self, run: Group) {
        self.runs += run.runs;
        self.ranks = self.ranks.saturating_add(run.ranks);
        self.seconds += run.seconds;
        self.mpi_seconds += run.mpi_seconds;
        self.rank_seconds += run.rank_seconds;
        self.unfinished_runs += run.unfinished_runs;
        self.profiled =
            Profiled { all: self.profiled.all + run.profiled.all, in_mpi: self.profiled.in_mpi + run.profiled.in_mpi };
        self.mpi_share = (self.profiled.all > 0.0).then(|| (self.profiled.in_mpi / self.profiled.all).min(1.0));
        self.key = run.key;
    }
}

impl Summary {
    /// Of all runs in and below these folders that began at this time or later.
    pub fn of(folders: &[PathBuf], since: SystemTime, grouping: Grouping) -> Result<Summary> {
        let (mut summary, mut found, mut groups) = (Summary::default(), Vec::new(), BTreeMap::<String, Group>::new());
        for folder in folders {
            find_runs(folder, MAX_DEPTH, &mut found, &mut summary.skipped)
                .map_err(|why| Error::UnreadableFolder(folder.clone(), why))?;
        }
        let read_parts = |parts: Vec<RunFolder>| {
            let path = parts[0].0.display().to_string();
            read(parts, grouping).map_err(|reason| Skipped { path, reason })
        };
        for run in join_parts(found).into_par_iter().map(read_parts).collect::<Vec<_>>() {
            match run {
                Ok((began, _)) if began < since => {}
                Ok((_, run)) => {
                    summary.runs += 1;
                    groups.entry(run.key.clone()).or_default().add(run);
                }
                Err(skipped) => summary.skipped.push(skipped),
            }
        }
        summary.groups = groups.into_values().collect();
        summary.groups.sort_by(|a, b| b.rank_seconds.total_cmp(&a.rank_seconds));
        Ok(summary)
    }
}
