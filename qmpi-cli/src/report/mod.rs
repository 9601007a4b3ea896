//! `qmpi report`: merges a run's files into one model, which is the JSON and which the other formats render.

mod annotations;
mod check;
mod headlines;
mod html;
mod matrix;
mod profile;
mod spread;
mod terminal;
mod timeline;
mod waits;

use crate::ReportFormat;
use crate::results::Run;
use crate::sites::Sites;
use crate::status::Status;
use anyhow::{Context, Result, bail};
use qmpi_records::{Records, cells, clock::Scale};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufWriter, Write};
use std::{path::Path, process::ExitCode};

#[derive(Serialize)]
pub struct Report {
    ranks: u32,
    /// Every rank that recorded reached the end of MPI, and all that it recorded could be read.
    complete: bool,
    run: About,
    #[serde(flatten)]
    instances: BTreeMap<String, Instance>,
}

#[derive(Default, Serialize)]
struct About {
    path: String,
    program: String,
    mpi: String,
    hosts: BTreeSet<String>,
    /// The longest time that a rank had MPI up.
    seconds: f64,
    incomplete_ranks: BTreeSet<u32>,
    /// They left nothing: they had no tool, or their host's folder is not here.
    absent_ranks: Vec<u32>,
    /// What could not be read or recorded.
    problems: Vec<String>,
    notes: Vec<String>,
    headlines: Vec<String>,
    /// Where the ranks stood, if the run is incomplete.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
}

#[derive(Serialize)]
#[serde(tag = "tool", rename_all = "lowercase")]
enum Instance {
    Profile(Box<profile::Profile>),
    Matrix(matrix::Matrix),
    Trace(Box<waits::Waits>),
    Check(check::Check),
    Watchdog { alarm: bool },
}

/// What every instance's reader adds to.
#[derive(Default)]
struct Reading {
    sites: Sites,
    facts: Facts,
    problems: Vec<(u32, String)>,
}

/// What every file says, whatever its tool.
#[derive(Default)]
struct Facts {
    about: About,
    size: u32,
    /// Each note with its ranks and how often it was made.
    notes: BTreeMap<String, (BTreeSet<u32>, u64)>,
    losses: BTreeMap<String, BTreeSet<u32>>,
}

/// The ticks for which MPI was up; for a rank that was killed, until its last call.
fn uptime(records: &Records) -> u64 {
    let last_call = || records.all::<cells::Standing>().map(|standing| standing.since).max().unwrap_or(0);
    (if records.process.stopped != 0 { records.process.stopped } else { last_call() })
        .saturating_sub(records.process.started)
}

/// The part of that for which recording was on.
fn recorded_time(records: &Records) -> u64 {
    let (process, uptime) = (&records.process, uptime(records));
    let until =
        if process.off_since == 0 { uptime } else { process.off_since.saturating_sub(process.started).min(uptime) };
    until.saturating_sub(process.paused)
}

impl Facts {
    fn add(&mut self, records: &Records) {
        let (process, about) = (&records.process, &mut self.about);
        let (rank, instance) = (process.rank as u32, records.text(process.instance));
        if self.size == 0 {
            (self.size, about.program, about.mpi) =
                (process.size as u32, records.text(process.program).into(), records.text(process.library).into());
        }
        about.hosts.insert(records.text(process.host).into());
        about.seconds = about.seconds.max(Scale::of(process).seconds(uptime(records)));
        about.incomplete_ranks.extend((process.stopped == 0 || process.flags & cells::DISK_FULL != 0).then_some(rank));
        let losses = [
            (cells::DISK_FULL, "stopped when the disk was full"),
            (cells::CAPPED, "was truncated at its limit on disk; raise it with limit="),
        ];
        for (_, loss) in losses.into_iter().filter(|(flag, _)| process.flags & flag != 0) {
            self.losses.entry(format!("`{instance}` {loss}")).or_default().insert(rank);
        }
        for note in records.all::<cells::Note>() {
            let (ranks, count) = self.notes.entry(records.text(note.text).into()).or_default();
            // Every instance makes the same note.
            if ranks.insert(rank) {
                *count = count.saturating_add(note.count);
            }
        }
    }
}

impl Reading {
    fn each(&mut self, run: &Run, instance: &str, mut visit: impl FnMut(&Records, &mut Sites)) {
        run.read(instance, &mut self.problems, |records| {
            self.facts.add(&records);
            visit(&records, &mut self.sites);
        });
    }
}

impl Report {
    fn of(run: &Run, with_timeline: bool) -> Result<Report> {
        let (mut reading, mut instances) = (Reading::default(), BTreeMap::new());
        for name in run.instances.keys() {
            let instance = match run.tool_of(name).as_deref() {
                _ if ["ranks", "complete", "run"].contains(&name.as_str()) => continue,
                Some("profile") => Instance::Profile(Box::new(profile::Profile::read(run, name, &mut reading))),
                Some("matrix") => Instance::Matrix(matrix::Matrix::read(run, name, &mut reading)),
                Some("trace") => Instance::Trace(Box::new(waits::Waits::read(run, name, &mut reading, with_timeline))),
                Some("check") => Instance::Check(check::Check::read(run, name, &mut reading)),
                tool => {
                    reading.each(run, name, |_, _| {});
                    let Some(tool) = tool else { continue };
                    if tool != "watchdog" {
                        reading
                            .facts
                            .about
                            .notes
                            .push(format!("`{name}` is of the tool `{tool}`, which this qmpi does not know"));
                        continue;
                    }
                    Instance::Watchdog {
                        alarm: run.folders.iter().any(|folder| folder.join(qmpi_records::ALARM_FILE).exists()),
                    }
                }
            };
            instances.insert(name.clone(), instance);
        }
        let Reading { mut sites, facts: Facts { mut about, size, notes, losses }, problems } = reading;
        if size == 0 {
            bail!(
                "nothing in {} can be read{}",
                run.title(),
                problems.first().map_or(String::new(), |(_, problem)| format!(": {problem}"))
            );
        }
        let ranks = |ranks: BTreeSet<u32>| crate::text::ranks(&Vec::from_iter(ranks));
        about.path = run.title();
        // A rank that made its folder ran QMPI, so its files should be there, unless ranks= left it out.
        about.absent_ranks = (0..size.min(1 << 22)).filter(|rank| !run.ranks.contains(rank)).collect();
        about.status = (!about.incomplete_ranks.is_empty()).then(|| Status::of(run, &mut sites));
        about.incomplete_ranks.extend(problems.iter().map(|(rank, _)| rank));
        about.problems.extend(
            losses
                .into_iter()
                .map(|(loss, on)| format!("on {}, {loss}", ranks(on)))
                .chain(problems.into_iter().map(|(_, problem)| problem)),
        );
        about.notes.extend(
            notes.into_iter().map(|(note, (on, count))| {
                format!("{note} ({} on {})", crate::text::several(count, "time"), ranks(on))
            }),
        );
        about.notes.extend(
            sites
                .notes
                .into_iter()
                .chain(run.spawned.iter().map(|run| format!("spawned ranks are kept apart, in {}", run.display()))),
        );
        let complete = about.incomplete_ranks.is_empty() && about.absent_ranks.is_empty();
        let mut report = Report { ranks: size, complete, run: about, instances };
        report.run.headlines = headlines::of(&report);
        Ok(report)
    }

    fn findings(&self) -> impl Iterator<Item = &check::Finding> {
        self.instances
            .values()
            .flat_map(|instance| if let Instance::Check(check) = instance { &check.findings[..] } else { &[] })
    }
}

/// What `qmpi run` prints.
pub fn summary(run: &Run) -> Result<String> {
    let hint = format!("More: qmpi report {}\n", shlex::try_quote(&run.title()).unwrap_or_default());
    Ok(terminal::render(&Report::of(run, false)?, terminal::Length::Summary) + "\n" + &hint)
}

pub fn write(run: &Run, format: ReportFormat, output: Option<&Path>, fail_on_findings: bool) -> Result<ExitCode> {
    let report = Report::of(run, matches!(format, ReportFormat::Html))?;
    let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(match output {
        Some(path) => {
            Box::new(std::fs::File::create(path).with_context(|| format!("cannot write {}", path.display()))?)
        }
        None => Box::new(std::io::stdout().lock()),
    });
    match format {
        ReportFormat::Text => out.write_all(terminal::render(&report, terminal::Length::Full).as_bytes())?,
        ReportFormat::Json => serde_json::to_writer_pretty(&mut out, &report)
            .map_err(std::io::Error::from)
            .and_then(|()| writeln!(out))?,
        ReportFormat::Html => out.write_all(html::render(&report)?.as_bytes())?,
    }
    out.flush()?;
    if fail_on_findings && !report.instances.values().any(|instance| matches!(instance, Instance::Check(_))) {
        bail!("--fail-on-findings needs a run with `-t check`, and {} has none", run.title());
    }
    Ok(u8::from(fail_on_findings && report.findings().next().is_some()).into())
}
