//! The names and lines that a run keeps of its call sites, so that it needs its binaries only once.

use super::binary::{Build, Place};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// By the return address less the module's base.
type Places = BTreeMap<u64, Place>;

#[derive(Serialize, Deserialize)]
struct Module {
    build: Build,
    places: Places,
}

#[derive(Serialize, Deserialize)]
struct NamesFile {
    modules: Vec<Module>,
}

#[derive(Default)]
pub struct StoredNames {
    by_build: BTreeMap<Build, Places>,
    /// It holds more than its files do.
    has_grown: bool,
}

impl StoredNames {
    /// A file that cannot be read counts as none, so that its names are looked up again.
    pub fn load(files: &[PathBuf]) -> StoredNames {
        let mut names = StoredNames::default();
        let read = |path: &PathBuf| serde_json::from_slice::<NamesFile>(&fs::read(path).ok()?).ok();
        for Module { build, places } in
            files.iter().filter(|path| path.is_file()).filter_map(read).flat_map(|file| file.modules)
        {
            names.by_build.entry(build).or_default().extend(places);
        }
        names
    }

    pub fn get(&self, build: &Build, offset: u64) -> Option<&Place> {
        self.by_build.get(build)?.get(&offset)
    }

    pub fn add(&mut self, build: &Build, offset: u64, place: Place) {
        self.has_grown |= self.get(build, offset) != Some(&place);
        self.by_build.entry(build.clone()).or_default().insert(offset, place);
    }

    /// Replaces the file in one step, if there is anything new.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        if !self.has_grown {
            return Ok(());
        }
        let modules =
            self.by_build.iter().map(|(build, places)| Module { build: build.clone(), places: places.clone() });
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(&serde_json::to_vec(&NamesFile { modules: modules.collect() })?)?;
        file.persist(path)?;
        Ok(())
    }
}
