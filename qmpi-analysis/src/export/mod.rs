//! A trace in other tools' formats, written as it is replayed.

mod otf2;
mod otf2_definitions;
mod otf2_library;
mod otf2_members;
mod perfetto;

use crate::error::{Error, Result};
use crate::replay::Trace;
use crate::run::Run;
use crate::sites::Sites;
use crate::words;
use qmpi_records::{RecordingTool, Records};
use std::path::{Path, PathBuf};

/// A format that a trace can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One file, for Perfetto.
    Perfetto,
    /// A new folder, for Vampir and Scalasca. It needs the OTF2 library.
    Otf2,
}

/// What an export has made.
pub struct Exported {
    /// The file to open.
    pub path: PathBuf,
    /// Why it may lack something.
    pub problems: Vec<String>,
}

fn find_trace<'a>(run: &'a Run, wanted: Option<&str>) -> Result<&'a str> {
    let is_wanted = |name: &&String| wanted.is_none_or(|wanted| wanted.trim().eq_ignore_ascii_case(name));
    if let Some(name) =
        run.instances.keys().filter(is_wanted).find(|name| run.tool_of(name) == Some(RecordingTool::Trace))
    {
        return Ok(name);
    }
    let mut files = run.instances.get(RecordingTool::Trace.name()).into_iter().flat_map(|files| files.values());
    Err(match files.find_map(|path| Records::open(path).err()) {
        Some(source) => Error::UnreadableTrace { run: run.title(), source },
        None => Error::NoTrace { run: run.title(), instance: wanted.map(String::from) },
    })
}

/// Writes the instance of `trace` that has this name, or else the first.
pub fn write(run: &Run, instance: Option<&str>, format: Format, output: &Path) -> Result<Exported> {
    let (mut sites, mut problems) = (Sites::default(), Vec::new());
    let trace = Trace::load(run, find_trace(run, instance)?, &mut sites, &mut problems);
    let (written, path) = match format {
        Format::Perfetto => (perfetto::write(&trace, &sites, output, &mut problems), output.into()),
        Format::Otf2 => (otf2::write(&trace, &sites, output, &mut problems), output.join("traces.otf2")),
    };
    written.map_err(|source| Error::Export { output: output.into(), source })?;
    let mut problems: Vec<String> = problems.into_iter().map(|problem| problem.message).collect();
    let partial: Vec<u32> =
        trace.processes.iter().filter(|process| !process.is_whole()).map(|process| process.rank).collect();
    if !partial.is_empty() {
        problems.push(format!("the trace of {} is not whole; `qmpi report` says why", words::ranks(&partial)));
    }
    Ok(Exported { path, problems })
}
