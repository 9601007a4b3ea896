//! Finds a run on disk: `RUN/RANK/INSTANCE.qrec`, perhaps in several folders gathered from its hosts.

use crate::text::{self, Progress};
use anyhow::{Context, Result, bail};
use qmpi_records::Records;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// How far below a given folder runs are looked for: `gathered/HOST/qmpi-results/RUN`.
const MAX_DEPTH: usize = 4;

pub struct Run {
    pub folders: Vec<PathBuf>,
    /// Each instance's files, by rank.
    pub instances: BTreeMap<String, BTreeMap<u32, PathBuf>>,
    /// The ranks that got as far as making their folder.
    pub ranks: BTreeSet<u32>,
    /// Other runs of the same job, started with `MPI_Comm_spawn`.
    pub spawned: Vec<PathBuf>,
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn rank_folders(run: &Path) -> impl Iterator<Item = (u32, PathBuf)> + use<> {
    children(run).filter_map(|folder| Some((name(&folder).parse().ok()?, folder)))
}

fn record_files(rank: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(rank).filter(|file| file.extension().is_some_and(|extension| extension == qmpi_records::EXTENSION))
}

/// The runs in or below a folder.
pub fn runs_below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    match rank_folders(folder).any(|(_, rank)| record_files(&rank).next().is_some()) {
        true => vec![folder.into()],
        false => children(folder)
            .filter(|child| depth > 0 && child.is_dir())
            .flat_map(|child| runs_below(&child, depth - 1))
            .collect(),
    }
}

pub fn is_spawned(run: &Path) -> bool {
    name(run).contains("-spawned")
}

/// When the run began, by its own record: copying changes the files' times.
pub fn began(run: &Path) -> Option<SystemTime> {
    let records =
        rank_folders(run).take(4).flat_map(|(_, rank)| record_files(&rank)).find_map(|file| Records::open(&file).ok());
    records
        .and_then(|records| {
            SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::from_nanos(records.process.wall_ns))
        })
        .or_else(|| run.metadata().ok()?.modified().ok())
}

impl Run {
    /// The newest run in these folders, with all its parts; or, if each is a run, all as parts of one.
    pub fn find(given: &[PathBuf]) -> Result<Run> {
        let default = [qmpi_select::output_root()];
        let given = if given.is_empty() { &default } else { given };
        let mut runs = Vec::new();
        for folder in given {
            let hint = if folder.exists() { "" } else { ", which only a tool that records makes, such as profile" };
            folder.read_dir().with_context(|| format!("cannot read the results in {}{hint}", folder.display()))?;
            let found = runs_below(folder, MAX_DEPTH);
            if found.is_empty() {
                bail!("no results in {}: it holds no run of a tool that records, such as profile", folder.display());
            }
            runs.extend(found);
        }
        let mut spawned = Vec::new();
        if runs != given {
            let newest =
                runs.iter().max_by_key(|run| (!is_spawned(run), began(run))).map(|run| name(run)).unwrap_or_default();
            // `qmpi run` gives a job and all that it spawns one label, which the key and the size follow.
            let label = newest.rsplitn(3, '-').nth(2).filter(|label| *label != "run");
            spawned.extend(
                runs.iter()
                    .filter(|run| is_spawned(run) && label.is_some_and(|label| name(run).starts_with(label)))
                    .cloned(),
            );
            if runs.iter().any(|run| name(run) != newest && !is_spawned(run)) {
                text::say(&format!("this is the newest run that recorded anything, {newest}"));
            }
            runs.retain(|run| name(run) == newest);
        }
        Ok(Run { spawned, ..Run::open(runs)? })
    }

    pub fn open(folders: Vec<PathBuf>) -> Result<Run> {
        let mut run =
            Run { folders: Vec::new(), instances: BTreeMap::new(), ranks: BTreeSet::new(), spawned: Vec::new() };
        for folder in &folders {
            if let Some(first) = folders
                .first()
                .filter(|first| [first, folder].iter().all(|f| name(f).contains("-n")) && name(first) != name(folder))
            {
                bail!("{} and {} are different runs; give one, or the parts of one", first.display(), folder.display());
            }
            for (rank, rank_folder) in rank_folders(folder) {
                run.ranks.insert(rank);
                for file in record_files(&rank_folder) {
                    let instance = file.file_stem().unwrap_or_default().to_string_lossy().into();
                    run.instances.entry(instance).or_default().entry(rank).or_insert(file);
                }
            }
        }
        Ok(Run { folders, ..run })
    }

    pub fn title(&self) -> String {
        self.folders.iter().take(1).map(|folder| folder.display().to_string()).collect()
    }

    /// Reads an instance's files one at a time, in rank order. What cannot be read is named in `problems`.
    pub fn read(&self, instance: &str, problems: &mut Vec<(u32, String)>, mut visit: impl FnMut(Records)) {
        let files = &self.instances[instance];
        let mut progress = Progress::new("reading", files.len() as u64);
        for (done, (&rank, path)) in files.iter().enumerate() {
            let records = Records::open(path).and_then(|records| match records.process.rank == u64::from(rank) {
                true => Ok(records),
                false => Err(format!("it holds rank {}", records.process.rank)),
            });
            match records {
                Ok(records) => {
                    problems.extend(
                        records
                            .damage
                            .as_ref()
                            .map(|why| (rank, format!("only a part of {} can be read: {why}", path.display()))),
                    );
                    visit(records);
                }
                Err(why) => problems.push((rank, format!("cannot read {}: {why}", path.display()))),
            }
            progress.set(done as u64);
        }
    }

    /// The tool that an instance is of, by the first of its files that can be read.
    pub fn tool_of(&self, instance: &str) -> Option<String> {
        self.instances[instance]
            .values()
            .find_map(|path| Records::open(path).ok())
            .map(|records| records.text(records.process.tool).into())
    }
}
