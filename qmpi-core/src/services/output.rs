//! This process's folders for results: `QMPI_OUTPUT/RUN/RANK`, and the like in `QMPI_SITE_OUTPUT`.

use super::life::LifeCycle;
use crate::support::say;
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
    directory: OnceLock<Option<CString>>,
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

    /// Should an earlier job have had the same name, each rank finds its own folder taken there and moves on alike.
    fn make_rank_folder(&self, life: &LifeCycle, is_spawned: bool) -> io::Result<PathBuf> {
        let name = format!("{}-n{}{}", self.run_prefix, life.world_size(), if is_spawned { "-spawned" } else { "" });
        fs::create_dir_all(&self.root)?;
        let (mode, mut attempt) = (self.mode_of_run()?, 0);
        loop {
            attempt += 1;
            let run = self.root.join(if attempt == 1 { name.clone() } else { format!("{name}.{attempt}") });
            if !make_run_folder(&run, mode)? {
                continue;
            }
            let folder = run.join(life.world_rank().to_string());
            match fs::create_dir(&folder) {
                Err(why) if why.kind() == io::ErrorKind::AlreadyExists => {}
                made => return made.map(|()| folder),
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
            directory: OnceLock::new(),
        });
        match owner {
            Owner::User => destination.is_wanted_by_user.store(true, Relaxed),
            Owner::Site => destination.is_wanted_by_site.store(true, Relaxed),
        }
        Ok(())
    }

    /// Makes the folders that tools want, when MPI first comes up.
    pub(super) fn make_directories(&self, life: &LifeCycle, is_spawned: bool) {
        for destination in [&self.common, &self.sites_own].into_iter().filter_map(OnceLock::get) {
            destination.directory.get_or_init(|| match destination.make_rank_folder(life, is_spawned) {
                Ok(folder) => CString::new(folder.into_os_string().into_encoded_bytes()).ok(),
                Err(why) => {
                    let failure = format!("cannot write to {}: {why}", destination.root.display());
                    if destination.is_wanted_by_user.load(Relaxed) {
                        say(format_args!("{failure}. This rank records nothing"));
                    } else {
                        self.warn_for_site(life, failure);
                    }
                    None
                }
            });
        }
    }

    /// The folder for this owner's tools. If it is not known whose tool asks, that is the user's where there is one.
    pub fn directory(&self, owner: Option<Owner>) -> Option<&CStr> {
        let destination = match owner {
            Some(Owner::User) => self.common.get(),
            Some(Owner::Site) => self.sites_own.get().or(self.common.get()),
            None => self.common.get().or(self.sites_own.get()),
        };
        destination?.directory.get()?.as_deref()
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
