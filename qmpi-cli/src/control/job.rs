//! Finds the running job that a command is meant for, and the ranks that listen in it.

use anyhow::{Context, Result, bail};
use qmpi_analysis::{Run, RunFolder};
use qmpi_records::control::{self, LISTENERS, Listener};
use qmpi_select::claims;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The files in a folder whose names end like this.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// A job that has, or had, the tool `live`.
pub struct Job {
    pub run: PathBuf,
    /// Its folder for commands.
    pub folder: PathBuf,
    /// By rank. One that is known to have ended has the process id 0.
    pub listeners: BTreeMap<u32, Listener>,
}

/// Another process may have got the id since, so it must have the tool loaded.
fn is_listening_here(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/maps")).is_ok_and(|maps| maps.contains("libqmpi_live"))
}

impl Job {
    /// There is none if no rank of the run has listened.
    pub fn at(run: &Path) -> Result<Option<Job>> {
        let folder = run.join(control::FOLDER);
        let Ok(found) = folder.metadata() else { return Ok(None) };
        // SAFETY: `geteuid` cannot fail.
        let is_own = found.uid() == unsafe { libc::geteuid() };
        // Where the file system maps users to others, a file that we make shows whom it takes us for.
        if !is_own
            && !tempfile::tempfile_in(&folder)
                .and_then(|file| file.metadata())
                .is_ok_and(|made| made.uid() == found.uid())
        {
            bail!(
                "the job in {} is that of the user {}, and only its owner can send it commands",
                run.display(),
                found.uid()
            );
        }
        let (has_ended, this_host, mut listeners) =
            (RunFolder(run.into()).has_noted_end(), claims::host_stem(), BTreeMap::new());
        for path in files_in(&folder, LISTENERS) {
            let is_here = path.file_stem().is_some_and(|host| *host == *this_host);
            for mut listener in
                control::lines(&std::fs::read_to_string(&path).unwrap_or_default()).filter_map(Listener::parse)
            {
                if has_ended || (is_here && !is_listening_here(listener.pid)) {
                    listener.pid = 0;
                }
                listeners.insert(listener.rank, listener);
            }
        }
        Ok(Some(Job { run: run.into(), folder, listeners }))
    }

    /// Ranks on other hosts are taken to be there until they say otherwise.
    pub fn may_be_running(&self) -> bool {
        self.listeners.is_empty() || self.listeners.values().any(|listener| listener.pid != 0)
    }

    /// The instances that commands can reach on any rank, in the order of the chain.
    pub fn tools(&self) -> Vec<String> {
        let mut tools = Vec::new();
        for tool in self.listeners.values().flat_map(|listener| &listener.tools) {
            if !tools.contains(tool) {
                tools.push(tool.clone());
            }
        }
        tools
    }

    /// The newest running job in a folder of runs, or that of one run.
    pub fn newest_running(root: &Path) -> Result<Job> {
        let is_run = |path: &Path| !files_in(path, claims::EXTENSION).is_empty() || RunFolder::at(path).is_some();
        let children = root.read_dir().with_context(|| format!("cannot look for a job in {}", root.display()))?;
        let mut runs =
            if is_run(root) { vec![root.into()] } else { Vec::from_iter(children.flatten().map(|entry| entry.path())) };
        runs.retain(|run| is_run(run) && (run == root || !RunFolder(run.clone()).is_spawned()));
        // A rank's list is written only while the job starts.
        let began = |run: &PathBuf| files_in(run, claims::EXTENSION).first()?.metadata().ok()?.modified().ok();
        runs.sort_by_cached_key(|run| std::cmp::Reverse(began(run)));
        let lacks_live =
            |run: &Path| format!("the job in {} does not listen for commands; start it with `-t live`", run.display());
        let mut refusal = None;
        for run in &runs {
            let why = match Job::at(run) {
                Ok(Some(job)) if job.may_be_running() => return Ok(job),
                Ok(Some(_)) => format!("the job in {} has ended", run.display()),
                Ok(None) => match Run::open(vec![RunFolder(run.clone())]) {
                    Ok(opened) if opened.is_running_here() => bail!(lacks_live(run)),
                    Ok(opened) if opened.has_ended() || RunFolder(run.clone()).has_noted_end() => {
                        format!("the job in {} has ended", run.display())
                    }
                    _ => lacks_live(run),
                },
                Err(why) => why.to_string(),
            };
            refusal.get_or_insert(why);
        }
        bail!(refusal.unwrap_or_else(|| format!(
            "there is no job in {}; only one that has `-t live` takes commands",
            root.display()
        )))
    }
}
