//! This process's place for results: a run's folder in `QMPI_OUTPUT`, and the like in `QMPI_SITE_OUTPUT`.

use super::life::LifeCycle;
use crate::support::{keeping_errno, say};
use qmpi_select::claims;
use std::ffi::{CStr, CString};
use std::fmt::Display;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Who has asked for a tool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    User,
    Site,
}

/// Fixed when the first tool asks for output. Later the program may change directory, and starting MPI may change the
/// variables that name the job, which `qmpi run` sees unchanged.
struct Destination {
    root: PathBuf,
    run_prefix: String,
    is_wanted_by_user: AtomicBool,
    is_wanted_by_site: AtomicBool,
    place: OnceLock<Option<Place>>,
}

/// This rank's place in a run.
struct Place {
    /// How the names of its host's files begin.
    host_path: CString,
    rank_folder: PathBuf,
    /// The rank's folder, which is made when a tool first asks for it.
    directory: OnceLock<Option<CString>>,
}

fn c_string(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_encoded_bytes())?)
}

pub struct Output {
    /// The user's tools write here, and the site's too unless they have a folder of their own.
    common: OnceLock<Destination>,
    sites_own: OnceLock<Destination>,
    has_site_warned: AtomicBool,
}

/// Makes a run's folder unless it is there, and returns whether it is this user's.
fn make_run_folder(run: &Path, mode: u32) -> io::Result<bool> {
    match DirBuilder::new().mode(mode).create(run) {
        Err(why) if why.kind() == io::ErrorKind::AlreadyExists => {
            let found = run.symlink_metadata()?;
            // Where the file system maps users to others, a private folder that we can enter is ours all the same.
            let is_private = found.mode() & 0o077 == 0 && run.read_dir().is_ok();
            // SAFETY: `geteuid` cannot fail.
            Ok(found.is_dir() && (mode == OPEN || is_private || found.uid() == unsafe { libc::geteuid() }))
        }
        made => made.map(|()| true),
    }
}

/// The modes of a run's folder, before the umask.
const OPEN: u32 = 0o777;
const FOR_THE_GROUP: u32 = 0o750;
const PRIVATE: u32 = 0o700;

impl Destination {
    /// What the site's tools record is private, unless the site has made the folder set-group-ID for its own staff.
    fn mode_of_run(&self) -> io::Result<u32> {
        if !self.is_wanted_by_site.load(Relaxed) {
            return Ok(OPEN);
        }
        Ok(if self.root.metadata()?.mode() & libc::S_ISGID != 0 { FOR_THE_GROUP } else { PRIVATE })
    }

    /// Should an earlier job have had the same name, each rank finds its number taken there and moves on alike. If that
    /// job ran on other hosts, the two share the folder, and a report says so.
    fn join_run(&self, rank: u32, size: u32, is_spawned: bool) -> io::Result<Place> {
        let name = format!("{}-n{}{}", self.run_prefix, size, if is_spawned { "-spawned" } else { "" });
        fs::create_dir_all(&self.root)?;
        let (mode, mut attempt) = (self.mode_of_run()?, 0);
        loop {
            attempt += 1;
            let run = self.root.join(if attempt == 1 { name.clone() } else { format!("{name}.{attempt}") });
            if !make_run_folder(&run, mode)? {
                continue;
            }
            let (host_path, rank_folder) = (run.join(claims::host_stem()), run.join(rank.to_string()));
            if !rank_folder.exists() && claims::claim(&host_path, rank)? {
                return Ok(Place { host_path: c_string(&host_path)?, rank_folder, directory: OnceLock::new() });
            }
        }
    }
}

impl Output {
    pub const fn new() -> Output {
        Output { common: OnceLock::new(), sites_own: OnceLock::new(), has_site_warned: AtomicBool::new(false) }
    }

    /// Whether the site's tools write to another folder than the user's.
    pub fn is_sites_apart() -> bool {
        let full = |path: PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        qmpi_select::site_output_root().is_some_and(|root| full(root) != full(qmpi_select::output_root()))
    }

    /// Notes that a tool wants a folder, and checks that one can be made.
    pub fn prepare(&self, owner: Owner) -> Result<(), qmpi_select::OutputError> {
        let (place, root) = match qmpi_select::site_output_root() {
            Some(root) if owner == Owner::Site && Self::is_sites_apart() => (&self.sites_own, root),
            _ => (&self.common, qmpi_select::output_root()),
        };
        if place.get().is_none() {
            qmpi_select::prepare_output(&root)?;
        }
        let destination = place.get_or_init(|| Destination {
            root: std::path::absolute(&root).unwrap_or(root),
            run_prefix: qmpi_select::job::folder_prefix(),
            is_wanted_by_user: false.into(),
            is_wanted_by_site: false.into(),
            place: OnceLock::new(),
        });
        match owner {
            Owner::User => destination.is_wanted_by_user.store(true, Relaxed),
            Owner::Site => destination.is_wanted_by_site.store(true, Relaxed),
        }
        Ok(())
    }

    fn complain(&self, life: &LifeCycle, destination: &Destination, why: io::Error) {
        let failure = format!("cannot write to {}: {why}", destination.root.display());
        if destination.is_wanted_by_user.load(Relaxed) {
            say(format_args!("{failure}. This rank records nothing"));
        } else {
            self.warn_for_site(life, failure);
        }
    }

    /// Joins a run in each folder that tools want, when MPI first comes up.
    pub(super) fn join_runs(&self, life: &LifeCycle, is_spawned: bool) {
        self.join_runs_as(life, life.world_rank() as u32, life.world_size() as u32, is_spawned);
    }

    /// The same for a process that will end before MPI is up. Returns the rank and the size that its launcher tells.
    pub fn join_runs_early(&self, life: &LifeCycle) -> (u32, u32) {
        let launched = qmpi_select::job::launched_rank()
            .map(|rank| (rank, qmpi_select::job::launched_size().unwrap_or(0).max(rank + 1)));
        let (rank, size) = launched.unwrap_or((0, 1));
        self.join_runs_as(life, rank, size, false);
        (rank, size)
    }

    fn join_runs_as(&self, life: &LifeCycle, rank: u32, size: u32, is_spawned: bool) {
        for destination in [&self.common, &self.sites_own].into_iter().filter_map(OnceLock::get) {
            let join =
                || destination.join_run(rank, size, is_spawned).map_err(|why| self.complain(life, destination, why));
            destination.place.get_or_init(|| join().ok());
        }
    }

    /// If it is not known whose tool asks, that is the user's where there is one.
    fn destination(&self, owner: Option<Owner>) -> Option<&Destination> {
        match owner {
            Some(Owner::User) => self.common.get(),
            Some(Owner::Site) => self.sites_own.get().or(self.common.get()),
            None => self.common.get().or(self.sites_own.get()),
        }
    }

    /// How the names of this host's files begin, for this owner's tools.
    pub fn host_path(&self, owner: Owner) -> Option<&CStr> {
        Some(&self.destination(Some(owner))?.place.get()?.as_ref()?.host_path)
    }

    /// This rank's folder for this owner's tools. The first question makes it.
    pub fn directory(&self, life: &LifeCycle, owner: Option<Owner>) -> Option<&CStr> {
        let destination = self.destination(owner)?;
        let Place { rank_folder, directory, .. } = destination.place.get()?.as_ref()?;
        let make = || {
            let made = fs::create_dir_all(rank_folder).and_then(|()| c_string(rank_folder));
            made.map_err(|why| self.complain(life, destination, why)).ok()
        };
        directory.get_or_init(|| keeping_errno(make)).as_deref()
    }

    /// Whether the job's one warning about the site's tools is this process's to give, now.
    pub fn take_site_warning(&self, life: &LifeCycle) -> bool {
        let rank = u32::try_from(life.world_rank()).ok().or_else(qmpi_select::job::launched_rank);
        rank.is_none_or(|rank| rank == 0) && !self.has_site_warned.swap(true, Relaxed)
    }

    pub fn warn_for_site(&self, life: &LifeCycle, failure: impl Display) {
        if self.take_site_warning(life) {
            say(format_args!(
                "warning: a tool that this site runs in every job is left out, and your job goes on: {failure}"
            ));
        }
    }
}
