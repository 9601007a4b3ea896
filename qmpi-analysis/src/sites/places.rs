//! Looks return addresses up: in the names that the run has stored, and else in its binaries.

use super::binary::{Binary, Build, Place};
use super::stored::StoredNames;
use crate::run::Run;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Places {
    /// Why some have no source lines.
    pub notes: Vec<String>,
    stored: StoredNames,
    /// Each is opened when a line is needed that the run has not stored.
    binaries: FxHashMap<Build, Result<Binary, &'static str>>,
    noted: FxHashSet<Build>,
}

impl Places {
    pub fn of(run: &Run) -> Places {
        Places { stored: StoredNames::load(&run.names_files()), ..Places::default() }
    }

    /// Stores in the run what has been looked up.
    pub fn store(&self, run: &Run) {
        if let Some(path) = run.names_files().first() {
            // A run that may not be written still gives its report, for as long as its binaries are there.
            let _ = self.stored.save(path);
        }
    }

    /// A stored place without a line is looked up again, since a debug file may have been installed meanwhile.
    pub fn find(&mut self, build: &Build, offset: u64) -> Place {
        let stored = self.stored.get(build, offset).cloned();
        if build.path.is_empty() || stored.as_ref().is_some_and(|place| place.line.is_some()) {
            return stored.unwrap_or_default();
        }
        match self.binaries.entry(build.clone()).or_insert_with(|| build.open()) {
            Ok(binary) => {
                let found = binary.locate(offset);
                let place = stored.filter(|_| found.line.is_none()).unwrap_or(found);
                self.stored.add(build, offset, place.clone());
                place
            }
            Err(fault) => {
                if stored.is_none() && self.noted.insert(build.clone()) {
                    self.notes.push(format!("{} {fault}, so its call sites have no source lines", build.path));
                }
                stored.unwrap_or_default()
            }
        }
    }
}
