//! The libraries and headers that the command carries, and where they lie on disk.

use anyhow::{Context, Result, bail};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

include!(concat!(env!("OUT_DIR"), "/payload.rs"));

const STAMP: &str = "share/qmpi/build-id";

/// Replaces a file in one step: a running job may have the old one mapped.
pub fn write_file(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("no folder")?;
        DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(&file, contents)?;
        fs::set_permissions(&file, fs::Permissions::from_mode(mode))?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The stamp comes last, so a tree that has it is whole.
pub fn unpack(root: &Path) -> Result<()> {
    for (name, contents) in FILES {
        write_file(&root.join(name), contents, if name.ends_with(".so") { 0o755 } else { 0o644 })?;
    }
    write_file(&root.join(STAMP), ID.as_bytes(), 0o644)
}

fn is_whole(root: &Path) -> bool {
    let is_there = |(name, contents): &(&str, &[u8])| {
        root.join(name).metadata().is_ok_and(|file| file.len() == contents.len() as u64)
    };
    fs::read_to_string(root.join(STAMP)).is_ok_and(|id| id == ID) && FILES.iter().all(is_there)
}

/// Its libraries go into the user's jobs, so nobody else may be able to change them.
fn private_cache() -> Result<PathBuf> {
    let base = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = base.or_else(|| Some(std::env::home_dir()?.join(".cache"))).context("set HOME or XDG_CACHE_HOME")?;
    let cache = base.join("qmpi");
    let advice = "set XDG_CACHE_HOME to a folder of your own, or use `qmpi install`";
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&cache)
        .with_context(|| format!("cannot make the cache {}; {advice}", cache.display()))?;
    let found = cache.metadata()?;
    // SAFETY: geteuid cannot fail.
    if found.uid() != unsafe { libc::geteuid() } || found.mode() & 0o022 != 0 {
        bail!("the cache {} is not yours alone: others own it or can write to it; {advice}", cache.display());
    }
    Ok(cache)
}

/// The tree that this command is installed in, or else its copy in the user's cache. Ranks that race each put the
/// same files in place.
pub fn root() -> Result<PathBuf> {
    let command = std::env::current_exe()?;
    if let Some(prefix) = command.ancestors().nth(2).filter(|prefix| is_whole(prefix)) {
        return Ok(prefix.into());
    }
    let root = private_cache()?.join(ID);
    if !is_whole(&root) {
        // Another rank may already be loading from there, so a whole tree is never replaced.
        let staging = tempfile::tempdir_in(root.parent().context("no folder")?)?;
        unpack(staging.path())?;
        if fs::rename(staging.path(), &root).is_err() && !is_whole(&root) {
            unpack(&root)?;
        }
    }
    Ok(root)
}

pub fn places() -> Result<qmpi_select::Places> {
    Ok(qmpi_select::Places::new(&root()?.join("lib")))
}
