//! The variables that put QMPI and its tools into a job.

use crate::payload;
use anyhow::{Result, bail};
use qmpi_select::{Choice, spec::Entry};
use std::ffi::OsString;
use std::path::Path;

/// The user's own settings that the ranks need as well.
const PASSED_ON: [&str; 3] = ["QMPI_DEBUG", "QMPI_TOOL_PATH", "MPIR_CVAR_QMPI_TOOL_LIST"];

pub struct Environment {
    /// What every rank must get.
    pub variables: Vec<(&'static str, OsString)>,
    /// Our part of `LD_PRELOAD`.
    pub preload: OsString,
}

/// A list in a variable, with our part in front of the user's.
fn prepended(mut ours: OsString, name: &str) -> OsString {
    if let Some(theirs) = std::env::var_os(name).filter(|theirs| !theirs.is_empty()) {
        ours.push(":");
        ours.push(theirs);
    }
    ours
}

/// Ranks may start in another directory, so each file of the user's is named by its full path.
fn with_full_path(entry: &Entry, choice: &Choice) -> String {
    match choice.file.path.to_str() {
        Some(path) if !path.is_empty() && (entry.tool.contains('/') || !path.contains("/libqmpi_")) => {
            Entry { tool: path.into(), ..entry.clone() }.to_string()
        }
        _ => entry.to_string(),
    }
}

impl Environment {
    pub fn new(entries: &[Entry], choices: &[Choice], output: &Path) -> Result<Environment> {
        let library = payload::root()?.join("lib/libqmpi.so");
        let wrappers_of_libc = choices.iter().filter(|choice| choice.file.wraps_libc).map(|choice| &choice.file.path);
        let (mut preloads, mut folders) = (Vec::new(), Vec::new());
        for path in [&library].into_iter().chain(wrappers_of_libc) {
            if path.to_string_lossy().contains(':') {
                bail!("cannot preload {}: the loader takes no path with a `:`", path.display());
            }
            // `LD_PRELOAD` cannot hold a path with a space, but the loader's search path can.
            if path.to_string_lossy().contains(' ')
                && let Some((folder, name)) = path.parent().zip(path.file_name())
            {
                folders.push(folder.as_os_str());
                preloads.push(name);
            } else {
                preloads.push(path.as_os_str());
            }
        }
        let preload = preloads.join(":".as_ref());
        let tools: Vec<String> =
            entries.iter().zip(choices).map(|(entry, choice)| with_full_path(entry, choice)).collect();
        let mut variables = vec![
            ("QMPI_TOOLS", tools.join(":").into()),
            ("QMPI_OUTPUT", output.into()),
            ("LD_PRELOAD", prepended(preload.clone(), "LD_PRELOAD")),
        ];
        if !folders.is_empty() {
            variables.push(("LD_LIBRARY_PATH", prepended(folders.join(":".as_ref()), "LD_LIBRARY_PATH")));
        }
        variables.extend(PASSED_ON.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        Ok(Environment { variables, preload })
    }
}
