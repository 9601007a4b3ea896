//! This process's folder for results: `QMPI_OUTPUT/RUN/RANK`.

use super::life::LifeCycle;
use crate::support::say;
use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{fs, io};

/// Fixed when the first tool asks for output. Later the program may change directory, and starting MPI may change the
/// variables that name the job, which `qmpi run` sees unchanged.
struct Destination {
    root: PathBuf,
    run_prefix: String,
}

pub struct Output {
    destination: OnceLock<Destination>,
    directory: OnceLock<Option<CString>>,
}

impl Destination {
    /// Should an earlier job have had the same name, each rank finds its own folder taken there and moves on alike.
    fn make_rank_folder(&self, life: &LifeCycle, is_spawned: bool) -> io::Result<PathBuf> {
        let name = format!("{}-n{}{}", self.run_prefix, life.world_size(), if is_spawned { "-spawned" } else { "" });
        let mut attempt = 1;
        loop {
            let run = self.root.join(if attempt == 1 { name.clone() } else { format!("{name}.{attempt}") });
            let folder = run.join(life.world_rank().to_string());
            fs::create_dir_all(&run)?;
            match fs::create_dir(&folder) {
                Err(why) if why.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
                made => return made.map(|()| folder),
            }
        }
    }
}

impl Output {
    pub const fn new() -> Output {
        Output { destination: OnceLock::new(), directory: OnceLock::new() }
    }

    /// Notes that a tool wants a folder, and checks that one can be made.
    pub fn prepare(&self) -> Result<(), qmpi_select::OutputError> {
        if self.destination.get().is_none() {
            let root = qmpi_select::output_root();
            qmpi_select::prepare_output(&root)?;
            self.destination.get_or_init(|| Destination {
                root: std::path::absolute(&root).unwrap_or(root),
                run_prefix: qmpi_select::job::folder_prefix(),
            });
        }
        Ok(())
    }

    /// Makes the folder when MPI first comes up, if a tool wants one.
    pub(super) fn make_directory(&self, life: &LifeCycle, is_spawned: bool) {
        let Some(destination) = self.destination.get() else { return };
        self.directory.get_or_init(|| match destination.make_rank_folder(life, is_spawned) {
            Ok(folder) => CString::new(folder.into_os_string().into_encoded_bytes()).ok(),
            Err(why) => {
                say(format_args!("cannot write to {}: {why}. This rank records nothing", destination.root.display()));
                None
            }
        });
    }

    pub fn directory(&self) -> Option<&CStr> {
        self.directory.get()?.as_deref()
    }
}
