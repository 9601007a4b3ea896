//! A run in other tools' formats. A trace is written as it is replayed.

mod folded;
mod otf2;
mod parquet;
mod perfetto;

use crate::error::{Error, Result};
use crate::replay::Trace;
use crate::report::{Instance, Report, Timelines};
use crate::run::Run;
use crate::scan::{Problem, Purpose, Recorded, scan};
use crate::sites::Sites;
use crate::tables::Tables;
use crate::words;
use qmpi_records::RecordingTool;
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

/// The records of the instance of `trace` that has this name, or else of the first; and what could not be read.
fn read_trace(run: &Run, wanted: Option<&str>, sites: &mut Sites) -> Result<(Vec<Recorded>, Vec<Problem>)> {
    let is_wanted = |recorded: &Recorded| {
        recorded.tool() == Some(RecordingTool::Trace)
            && wanted.is_none_or(|wanted| wanted.trim().eq_ignore_ascii_case(recorded.instance()))
    };
    let (mut traces, keep) =
        (Vec::new(), |host: Vec<Recorded>, _: &[_]| host.into_iter().filter(is_wanted).collect::<Vec<_>>());
    let problems = scan(run, Purpose::Everything, sites, keep, |host| traces.extend(host));
    let Some(first) = traces.iter().map(Recorded::instance).min().map(String::from) else {
        return Err(match problems.into_iter().next() {
            Some(Problem { message, .. }) => Error::UnreadableTrace { run: run.title(), problem: message },
            None => Error::NoTrace { run: run.title(), instance: wanted.map(String::from) },
        });
    };
    traces.retain(|recorded| recorded.instance() == first);
    Ok((traces, problems))
}

/// Writes the call paths of the instance of `profile` that has this name, or else of the first, for a flame graph.
pub fn write_folded(run: &Run, wanted: Option<&str>, output: &Path) -> Result<Exported> {
    let report = Report::of(run, Timelines::Without)?;
    let mut instances = report
        .instances
        .iter()
        .filter(|(name, _)| wanted.is_none_or(|wanted| wanted.trim().eq_ignore_ascii_case(name)));
    let profile = instances
        .find_map(|(_, instance)| if let Instance::Profile(profile) = instance { Some(profile) } else { None });
    let profile = profile.ok_or_else(|| Error::NoProfile { run: run.title(), instance: wanted.map(String::from) })?;
    std::fs::write(output, folded::text(profile)).map_err(|source| Error::Export { output: output.into(), source })?;
    Ok(Exported { path: output.into(), problems: report.run.problems })
}

/// Writes all tables into a new or empty folder, and the events of the instance of `trace` that has this name, or else of the
/// first, if there is one.
pub fn write_parquet(run: &Run, instance: Option<&str>, output: &Path) -> Result<Exported> {
    let failed = |source| Error::Export { output: output.into(), source };
    if output.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(failed(std::io::Error::other("the folder exists already, and is not empty")));
    }
    let (report, mut sites) = (Report::of(run, Timelines::Without)?, Sites::of(run));
    let has_events = instance.is_some() || report.traces().next().is_some();
    let events = has_events.then(|| read_trace(run, instance, &mut sites)).transpose()?;
    std::fs::create_dir_all(output).map_err(failed)?;
    parquet::write_tables(&Tables::of(run, &report), output).map_err(|error| match error {
        Error::Writing(source) => failed(source),
        other => other,
    })?;
    if let Some((recorded, _)) = events {
        // The report has the same problems.
        parquet::write_events(&Trace::of(run, recorded, &sites), &sites, &output.join("events")).map_err(failed)?;
    }
    Ok(Exported { path: output.into(), problems: report.run.problems })
}

/// Writes the instance of `trace` that has this name, or else the first.
pub fn write(run: &Run, instance: Option<&str>, format: Format, output: &Path) -> Result<Exported> {
    let mut sites = Sites::of(run);
    let (recorded, mut problems) = read_trace(run, instance, &mut sites)?;
    sites.places.store(run);
    let trace = Trace::of(run, recorded, &sites);
    let (written, path) = match format {
        Format::Perfetto => (perfetto::write(&trace, &sites, output), output.into()),
        Format::Otf2 => (otf2::write(&trace, &sites, output), output.join("traces.otf2")),
    };
    problems.extend(written.map_err(|source| Error::Export { output: output.into(), source })?);
    let mut problems: Vec<String> = problems.into_iter().map(|problem| problem.message).collect();
    let partial: Vec<u32> =
        trace.processes.iter().filter(|process| !process.is_whole()).map(|process| process.rank).collect();
    if !partial.is_empty() {
        problems.push(format!("the trace of {} is not whole; `qmpi report` says why", words::ranks(&partial)));
    }
    Ok(Exported { path, problems })
}
