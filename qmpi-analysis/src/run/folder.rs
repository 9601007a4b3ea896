//! A run's folder. Each host has left `HOST.qrec` and `HOST.ranks` in it. In version 1, each rank has left
//! `RANK/INSTANCE.qrec`.

use qmpi_records::{Gaps, ResultFile};
use qmpi_select::claims;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The file in which a run keeps the names and the lines of its call sites.
pub const NAMES_FILE: &str = "names.json";

/// What one host has left, or in version 1 one rank.
#[derive(Default)]
pub struct Source {
    pub files: Vec<PathBuf>,
    /// The ranks that have joined the run there, in order.
    pub ranks: Vec<u32>,
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

fn is_result_file(path: &Path) -> bool {
    has_extension(path, qmpi_records::EXTENSION)
}

/// The rank whose folder this is, if it is one's.
fn rank_of(folder: &Path) -> Option<u32> {
    folder.file_name()?.to_str()?.parse().ok()
}

/// A folder of one run, or of one host's part of it. Its name is `LABEL-KEY-nSIZE`, and then perhaps `-spawned` and a
/// dot and a number.
#[derive(Clone, PartialEq)]
pub struct RunFolder(pub PathBuf);

impl RunFolder {
    /// The folder, if a rank has left results in it.
    pub fn at(path: &Path) -> Option<RunFolder> {
        let folder = RunFolder(path.into());
        folder.result_files().next().map(|_| folder)
    }

    pub(super) fn all_below(path: &Path, depth: usize) -> Vec<RunFolder> {
        if let Some(folder) = RunFolder::at(path) {
            return vec![folder];
        }
        children(path)
            .filter(|child| depth > 0 && child.is_dir())
            .flat_map(|child| Self::all_below(&child, depth - 1))
            .collect()
    }

    pub(crate) fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub(crate) fn result_files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let within = |child: PathBuf| if rank_of(&child).is_some() { children(&child).collect() } else { vec![child] };
        children(&self.0).flat_map(within).filter(|path| is_result_file(path))
    }

    pub(super) fn sources(&self) -> Vec<Source> {
        let mut sources: BTreeMap<PathBuf, Source> = BTreeMap::new();
        for child in children(&self.0) {
            if let Some(rank) = rank_of(&child) {
                let mut files: Vec<PathBuf> = children(&child).filter(|path| is_result_file(path)).collect();
                files.sort();
                sources.insert(child, Source { files, ranks: vec![rank] });
            } else if is_result_file(&child) {
                sources.entry(child.with_extension("")).or_default().files.push(child);
            } else if has_extension(&child, claims::EXTENSION) && child.is_file() {
                let ranks = &mut sources.entry(child.with_extension("")).or_default().ranks;
                ranks.extend(claims::parse(&std::fs::read(&child).unwrap_or_default()));
                ranks.sort_unstable();
                ranks.dedup();
            }
        }
        sources.into_values().collect()
    }

    /// Whether its ranks were started by `MPI_Comm_spawn`.
    pub fn is_spawned(&self) -> bool {
        self.name().contains("-spawned")
    }

    /// Whether its name is one that QMPI gave it, and not the user.
    pub(super) fn has_own_name(&self) -> bool {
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
        const FILES_TRIED: usize = 16;
        let start_in =
            |file: PathBuf| Some(ResultFile::open(&file, Gaps::Ignore).ok()?.records.first()?.process.wall_ns);
        let recorded = self.result_files().take(FILES_TRIED).find_map(start_in);
        let recorded = recorded.and_then(|ns| SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(ns)));
        recorded.or_else(|| self.0.metadata().ok()?.modified().ok())
    }
}
