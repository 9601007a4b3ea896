//! The variables that put QMPI and its tools into a job.

use crate::payload;
use anyhow::{Result, bail};
use qmpi_select::{Choice, spec::Entry};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The user's and the site's own settings that the ranks need as well.
const PASSED_ON: [&str; 5] =
    ["QMPI_DEBUG", "QMPI_TOOL_PATH", "MPIR_CVAR_QMPI_TOOL_LIST", "QMPI_SITE_TOOLS", "QMPI_SITE_OUTPUT"];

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

fn preloads() -> Vec<OsString> {
    let list = std::env::var_os("LD_PRELOAD").unwrap_or_default();
    let paths = list.as_bytes().split(|byte| b": ".contains(byte)).filter(|path| !path.is_empty());
    paths.map(|path| OsStr::from_bytes(path).into()).collect()
}

fn is_qmpi(library: &OsString) -> bool {
    Path::new(library).ends_with("libqmpi.so")
}

/// A site may preload a QMPI of its own, and a process can have only one.
fn with_others_preloads(ours: &OsStr) -> OsString {
    let others = preloads().into_iter().filter(|library| !is_qmpi(library));
    [ours.into()].into_iter().chain(others).collect::<Vec<OsString>>().join(":".as_ref())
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
    /// What an outer `qmpi run` has set, as the job's script has left it.
    pub fn inherited() -> Environment {
        let preload = preloads().into_iter().find(is_qmpi).unwrap_or_default();
        // Only a library that is named without its folder needs the loader's search path.
        let search_path = (!preload.as_bytes().contains(&b'/')).then_some("LD_LIBRARY_PATH");
        let names =
            ["QMPI_TOOLS", "QMPI_OUTPUT", "LD_PRELOAD", "QMPI_RUN"].into_iter().chain(search_path).chain(PASSED_ON);
        Environment { variables: names.filter_map(|name| Some((name, std::env::var_os(name)?))).collect(), preload }
    }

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
            ("LD_PRELOAD", with_others_preloads(&preload)),
        ];
        if !folders.is_empty() {
            variables.push(("LD_LIBRARY_PATH", prepended(folders.join(":".as_ref()), "LD_LIBRARY_PATH")));
        }
        variables.extend(PASSED_ON.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        Ok(Environment { variables, preload })
    }
}
