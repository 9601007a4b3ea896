//! This process's folder for results: `QMPI_OUTPUT/RUN/RANK`.

use crate::{abi, life, mpi};
use qmpi_sdk::{Handle, Kind, args};
use std::ffi::{CString, c_char};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};
use std::{fs, io};

/// Made absolute when the first tool asks, because the program may change directory.
static ROOT: OnceLock<PathBuf> = OnceLock::new();
/// Also fixed then: starting MPI may change the variables that it comes from, and `qmpi run` sees them unchanged.
static PREFIX: LazyLock<String> = LazyLock::new(qmpi_select::job::folder_prefix);
static DIRECTORY: OnceLock<Option<CString>> = OnceLock::new();

pub fn prepare() -> Result<(), String> {
    if ROOT.get().is_none() {
        let root = qmpi_select::output_root();
        qmpi_select::prepare_output(&root)?;
        LazyLock::force(&PREFIX);
        ROOT.get_or_init(|| std::path::absolute(&root).unwrap_or(root));
    }
    Ok(())
}

fn is_spawned() -> bool {
    // SAFETY: the world model is up.
    let parent = life::has_world().then(|| unsafe { mpi::get::<Handle, _>(|parent| args::CommGetParent { parent }) });
    parent.flatten().zip(abi::get()).is_some_and(|(parent, abi)| abi.is_live(Kind::Comm, parent))
}

/// Should an earlier job have had the same name, each rank finds its own folder taken there and moves on alike.
fn make(root: &Path) -> io::Result<PathBuf> {
    let (rank, size) = (life::RANK.load(Relaxed), life::SIZE.load(Relaxed));
    let name = format!("{}-n{size}{}", *PREFIX, if is_spawned() { "-spawned" } else { "" });
    let mut attempt = 1;
    loop {
        let run = root.join(if attempt == 1 { name.clone() } else { format!("{name}.{attempt}") });
        fs::create_dir_all(&run)?;
        match fs::create_dir(run.join(rank.to_string())) {
            Err(why) if why.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            made => return made.map(|()| run.join(rank.to_string())),
        }
    }
}

/// Makes the folder once MPI is up, if a tool wants one.
pub fn claim() {
    let Some(root) = ROOT.get() else { return };
    DIRECTORY.get_or_init(|| {
        let made =
            make(root).inspect_err(|why| say!("cannot write to {}: {why}. This rank records nothing", root.display()));
        CString::new(made.ok()?.into_os_string().into_encoded_bytes()).ok()
    });
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_output_directory() -> *const c_char {
    DIRECTORY.get().and_then(Option::as_ref).map_or(std::ptr::null(), |path| path.as_ptr())
}
