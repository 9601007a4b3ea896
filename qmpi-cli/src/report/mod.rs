//! `qmpi report`: a run's report as text, as JSON or as a page, or one of its tables.

mod html;
mod one_table;
mod sarif;
mod terminal;

pub use terminal::quantity;

use crate::flags::{ReportFlags, ReportFormat};
use crate::{results, text};
use anyhow::{Context, Result, bail};
use html::SourceText;
use qmpi_analysis::Run;
use qmpi_analysis::report::timeline::Window;
use qmpi_analysis::report::{Instance, Report, Timelines};
use qmpi_analysis::suppressions::Suppressions;
use qmpi_analysis::tables::Tables;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

/// Those of these files, and of the one that `QMPI_SUPPRESSIONS` names.
pub fn suppressions(files: &[PathBuf]) -> Result<Suppressions> {
    let (mut all, named) = (Suppressions::default(), qmpi_select::variable("QMPI_SUPPRESSIONS").map(PathBuf::from));
    for file in files.iter().chain(&named) {
        let bytes =
            std::fs::read(file).with_context(|| format!("cannot read the suppressions in {}", file.display()))?;
        all.add(&encoding_rs::UTF_8.decode(&bytes).0).with_context(|| format!("in {}", file.display()))?;
    }
    Ok(all)
}

/// What `qmpi run` prints.
pub fn summary(mut run: Run) -> Result<String> {
    run.suppressions = suppressions(&[])?;
    let more = format!("qmpi report {}", shlex::try_quote(&run.title()).unwrap_or_default());
    Ok(terminal::summary(&Report::of(&run, Timelines::Without)?, &more))
}

fn format_of(flags: &ReportFlags) -> ReportFormat {
    let ending = flags.output.as_ref().and_then(|file| file.extension()?.to_str()).map(str::to_lowercase);
    if let (None, Some(ending @ ("html" | "json" | "csv" | "sarif"))) = (flags.format, ending.as_deref()) {
        text::say(&format!("writing plain text; for {ending}, add --format {ending}"));
    }
    flags.format.unwrap_or(ReportFormat::Text)
}

/// The table that CSV has if none is named: a profile's lines, or else the first table of another tool.
fn main_table(report: &Report) -> String {
    let table = |(name, instance): (&String, &Instance)| match instance {
        Instance::Profile(_) => Some((0, format!("{name}.lines"))),
        Instance::Tables(tool) => Some((1, format!("{name}.{}", tool.tables.keys().next()?))),
        Instance::Trace(_) => Some((2, format!("{name}.causes"))),
        Instance::Matrix(_) => Some((3, format!("{name}.pairs"))),
        Instance::Check(_) => Some((4, format!("{name}.findings"))),
        Instance::Watchdog { .. } => None,
    };
    report.instances.iter().filter_map(table).min().map_or("run.processes".into(), |(_, path)| path)
}

fn timelines_for(flags: &ReportFlags, format: ReportFormat) -> Result<Timelines> {
    match format {
        ReportFormat::Html => Ok(Timelines::With(flags.window.unwrap_or(Window::ALL))),
        _ if flags.window.is_some() => {
            bail!("--window chooses a part of the page's timeline, so it needs --format html")
        }
        _ if flags.source => bail!("--source puts source text into the page, so it needs --format html"),
        _ => Ok(Timelines::Without),
    }
}

pub fn write(flags: &ReportFlags) -> Result<ExitCode> {
    let (format, mut run, layout) = (format_of(flags), results::find(&flags.run)?, results::layout(&flags.layout));
    (run.selected, run.suppressions) = (flags.ranks.clone(), suppressions(&flags.suppressions)?);
    let report = Report::of(&run, timelines_for(flags, format)?)?;
    if flags.window.is_some() && report.traces().next().is_none() {
        bail!("--window needs a run with `-t trace`, and {} has none", run.title());
    }
    let (has_check, may_fail) = (report.checks().next().is_some(), flags.fail_on_findings || flags.fail_on_warnings);
    let has_findings = if flags.fail_on_warnings { report.findings().count() } else { report.errors().count() } > 0;
    if matches!(format, ReportFormat::Sarif) && !has_check {
        bail!("--format sarif needs a run with `-t check`, and {} has none", run.title());
    }
    let mut out = results::Output::to(flags.output.as_deref());
    match (format, &flags.table) {
        (_, Some(name)) => one_table::write(&Tables::of(&run, &report), name, format, layout, &mut out)?,
        (ReportFormat::Csv, None) => {
            one_table::write(&Tables::of(&run, &report), &main_table(&report), format, layout, &mut out)?
        }
        (ReportFormat::Text, None) => out.write_all(terminal::render(&report, layout).as_bytes())?,
        (ReportFormat::Html, None) => {
            let source_text = if flags.source { SourceText::With } else { SourceText::Without };
            out.write_all(html::render(&run, report, source_text)?.as_bytes())?
        }
        (ReportFormat::Sarif, None) => writeln!(out, "{:#}", sarif::log(&report, &std::env::current_dir()?))?,
        (ReportFormat::Json, None) => {
            serde_json::to_writer_pretty(&mut out, &report).map_err(std::io::Error::from)?;
            writeln!(out)?;
        }
    }
    out.flush()?;
    if may_fail && !has_check {
        bail!("--fail-on-findings needs a run with `-t check`, and {} has none", run.title());
    }
    Ok(u8::from(may_fail && has_findings).into())
}
