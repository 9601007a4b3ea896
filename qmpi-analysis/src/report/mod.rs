//! Merges a run's files into one [`Report`]. Its serialised form is the JSON of `docs/formats.md`.

mod check;
mod comparison;
mod headlines;
mod matrix;
mod profile;
mod reading;
mod signatures;
mod spread;
mod timeline;
mod values;
mod waiting;
mod waits;

pub use check::Check;
pub use comparison::Finding;
pub use matrix::{Amount, Collective, Matrix, Pair, Pairs, Traffic};
pub use profile::{Branch, Bucket, FunctionRow, Profile, Region, SiteRow};
pub use reading::About;
pub use spread::{Efficiency, PerRank, RankTime, Spread, Stats, Totals, ratio};
pub use timeline::{Timeline, Timelines};
pub use values::{Value, Values};
pub use waiting::WaitKind;
pub use waits::{Wait, Waits};

use crate::error::{Error, Result};
use crate::run::Run;
use qmpi_records::RecordingTool;
use reading::Reading;
use serde::Serialize;
use std::collections::BTreeMap;

/// The report's own keys, which no instance can have as its name.
const RESERVED_NAMES: [&str; 3] = ["ranks", "complete", "run"];

/// All that is known of a run.
#[derive(Serialize)]
pub struct Report {
    /// The size of its world.
    pub ranks: u32,
    /// Every rank that recorded reached the end of MPI, and all that it recorded could be read.
    pub complete: bool,
    /// What concerns no one tool.
    pub run: About,
    /// What each instance of a tool has found, by its name.
    #[serde(flatten)]
    pub instances: BTreeMap<String, Instance>,
}

/// What one instance of a tool has found.
#[derive(Serialize)]
#[serde(tag = "tool", rename_all = "lowercase")]
pub enum Instance {
    /// Of `profile`.
    Profile(Box<Profile>),
    /// Of `matrix`.
    Matrix(Matrix),
    /// Of `trace`.
    Trace(Box<Waits>),
    /// Of `check`.
    Check(Check),
    /// Of `watchdog`.
    Watchdog {
        /// A call has outlasted the timeout.
        alarm: bool,
    },
}

impl Instance {
    /// `None` if its files cannot be read, or are of a tool that this release does not know.
    fn read(name: &str, reading: &mut Reading, timelines: Timelines) -> Option<Instance> {
        let tool_name = reading.run.tool_name(name);
        match tool_name.as_deref().and_then(RecordingTool::named) {
            Some(RecordingTool::Profile) => Some(Instance::Profile(Box::new(Profile::read(name, reading)))),
            Some(RecordingTool::Matrix) => Some(Instance::Matrix(Matrix::read(name, reading))),
            Some(RecordingTool::Trace) => Some(Instance::Trace(Box::new(Waits::read(name, reading, timelines)))),
            Some(RecordingTool::Check) => Some(Instance::Check(Check::read(name, reading))),
            Some(RecordingTool::Watchdog) => {
                reading.each_file(name, |_, _| {});
                Some(Instance::Watchdog { alarm: reading.run.has_alarm() })
            }
            None => {
                reading.each_file(name, |_, _| {});
                reading
                    .facts
                    .about
                    .notes
                    .push(format!("`{name}` is of the tool `{}`, which this qmpi does not know", tool_name?));
                None
            }
        }
    }
}

impl Report {
    /// Reads and merges all of a run's files.
    pub fn of(run: &Run, timelines: Timelines) -> Result<Report> {
        let (mut reading, mut instances) = (Reading::of(run), BTreeMap::new());
        for name in run.instances.keys().filter(|name| !RESERVED_NAMES.contains(&name.as_str())) {
            if let Some(instance) = Instance::read(name, &mut reading, timelines) {
                instances.insert(name.clone(), instance);
            }
        }
        let ranks = reading.facts.size;
        if ranks == 0 {
            let problem = reading.problems.into_iter().next().map(|problem| problem.message);
            return Err(Error::NothingReadable { run: run.title(), problem });
        }
        let about = reading.finish();
        let complete = about.incomplete_ranks.is_empty() && about.absent_ranks.is_empty();
        let mut report = Report { ranks, complete, run: about, instances };
        let sources = headlines::Sources {
            about: &report.run,
            findings: report.findings().collect(),
            trace: report
                .instances
                .values()
                .find_map(|instance| if let Instance::Trace(trace) = instance { Some(&**trace) } else { None }),
            profile: report
                .instances
                .values()
                .find_map(|instance| if let Instance::Profile(profile) = instance { Some(&**profile) } else { None }),
        };
        report.run.headlines = sources.headlines();
        Ok(report)
    }

    /// The results of each instance of `check`.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.instances
            .values()
            .filter_map(|instance| if let Instance::Check(check) = instance { Some(check) } else { None })
    }

    /// All their findings.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.checks().flat_map(|check| &check.findings)
    }
}
