//! `qmpi report`: a run's report as text, as JSON or as a page.

mod html;
mod terminal;

use crate::flags::{ReportFlags, ReportFormat};
use crate::{results, text};
use anyhow::{Context, Result, bail};
use qmpi_analysis::Run;
use qmpi_analysis::report::{Report, Timelines};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::ExitCode;
use terminal::Length;

/// What `qmpi run` prints.
pub fn summary(run: &Run) -> Result<String> {
    let summary = terminal::render(&Report::of(run, Timelines::Without)?, Length::Summary);
    Ok(format!("{summary}\nMore: qmpi report {}\n", shlex::try_quote(&run.title()).unwrap_or_default()))
}

fn format_of(flags: &ReportFlags) -> ReportFormat {
    let ending = flags.output.as_ref().and_then(|file| file.extension()?.to_str()).map(str::to_lowercase);
    if let (None, Some(ending @ ("html" | "json"))) = (flags.format, ending.as_deref()) {
        text::say(&format!("writing plain text; for {ending}, add --format {ending}"));
    }
    flags.format.unwrap_or(ReportFormat::Text)
}

pub fn write(flags: &ReportFlags) -> Result<ExitCode> {
    let format = format_of(flags);
    let run = results::find(&flags.run)?;
    let mut report =
        Report::of(&run, if matches!(format, ReportFormat::Html) { Timelines::With } else { Timelines::Without })?;
    let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(match &flags.output {
        Some(path) => Box::new(File::create(path).with_context(|| format!("cannot write {}", path.display()))?),
        None => Box::new(std::io::stdout().lock()),
    });
    match format {
        ReportFormat::Text => out.write_all(terminal::render(&report, Length::Full).as_bytes())?,
        ReportFormat::Html => out.write_all(html::render(&mut report)?.as_bytes())?,
        ReportFormat::Json => {
            serde_json::to_writer_pretty(&mut out, &report).map_err(std::io::Error::from)?;
            writeln!(out)?;
        }
    }
    out.flush()?;
    if flags.fail_on_findings && report.checks().next().is_none() {
        bail!("--fail-on-findings needs a run with `-t check`, and {} has none", run.title());
    }
    Ok(u8::from(flags.fail_on_findings && report.findings().next().is_some()).into())
}
