//! Merges a run's files into one [`Report`]. Its serialised form is the JSON of `docs/formats.md`.

mod about;
mod bindings;
mod causes;
mod check;
mod headline;
mod headlines;
mod launch;
mod matrix;
mod paths;
mod profile;
mod sizes;
mod spread;
mod subjects;
mod sums;
pub mod timeline;
mod tool_tables;
mod values;
mod wait_kind;
mod waiting;
mod waits;

pub use about::{About, Times};
pub(crate) use about::{recorded_seconds, uptime};
pub use causes::{CauseRow, CriticalPath, OnPath};
pub use check::{Check, Finding, Severity};
pub use headline::{Evidence, Headline};
pub use launch::{Launch, Process};
pub use matrix::{Amount, Collective, Matrix, Pair, Pairs, Traffic};
pub use paths::{PathRow, TreeRow};
pub(crate) use profile::calls;
pub use profile::{Branch, FunctionRow, Profile, Region, SiteRow};
pub use sizes::{Bucket, SizeRow};
pub use spread::{Efficiency, PerRank, RankTime, Spread, Stats, Totals, ratio};
pub use subjects::{Accesses, Communicator, File};
pub use timeline::{Timeline, Timelines};
pub use tool_tables::{ToolRow, ToolTable, ToolTables};
pub(crate) use tool_tables::{json_number, rank_tables};
pub use values::{Value, Values};
pub use waiting::WaitKind;
pub use waits::{Wait, Waits};

use crate::error::{Error, Result};
use crate::replay::Trace;
use crate::run::Run;
use crate::scan::{Purpose, scan};
use crate::sites::Sites;
use qmpi_records::RecordingTool;
use serde::Serialize;
use std::collections::BTreeMap;
use sums::{InstanceKey, InstanceSums, Sums};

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
    /// Of anyone's tool that has declared tables.
    #[serde(untagged)]
    Tables(ToolTables),
}

impl Instance {
    /// `None` for a tool that this release does not know.
    fn of(
        key: &InstanceKey,
        sums: InstanceSums,
        run: &Run,
        sites: &Sites,
        about: &mut About,
        timelines: Timelines,
    ) -> Option<Instance> {
        let tool = RecordingTool::named(&key.tool);
        if tool.is_none() && !key.has_tables {
            about.notes.push(format!("`{}` is of the tool `{}`, which this qmpi does not know", key.name, key.tool));
            return None;
        }
        Some(match sums {
            InstanceSums::Profile(sums) => Instance::Profile(Box::new(sums.finish(sites))),
            InstanceSums::Matrix(sums) => Instance::Matrix(sums.finish()),
            InstanceSums::Events(recorded) if tool == Some(RecordingTool::Check) => {
                Instance::Check(Check::of(&key.name, &Trace::of(run, recorded, sites), sites, about))
            }
            InstanceSums::Events(recorded) => Instance::Trace(Box::new(Waits::of(
                &key.name,
                &Trace::of(run, recorded, sites),
                sites,
                about,
                timelines,
            ))),
            InstanceSums::Tables(sums) => Instance::Tables(sums.finish(&key.tool)),
            InstanceSums::Nothing => Instance::Watchdog { alarm: run.has_alarm() },
        })
    }
}

/// An instance's times.
#[derive(Clone, Copy)]
struct Measured<'a> {
    name: &'a str,
    rank_times: &'a [RankTime],
    efficiency: &'a Efficiency,
}

impl Report {
    /// Reads and merges all of a run's files. It stores the names of the call sites in the run, if that can be written.
    pub fn of(run: &Run, timelines: Timelines) -> Result<Report> {
        let (mut sites, mut sums, mut instances) = (Sites::of(run), Sums::default(), BTreeMap::new());
        let problems = scan(
            run,
            Purpose::Everything,
            &mut sites,
            |host, known| Sums::of_host(host, known, run),
            |host| sums.merge(host),
        );
        sites.places.store(run);
        let Some((ranks, mut about)) = sums.facts.finish(run, &mut sites) else {
            let problem = problems.into_iter().next().map(|problem| problem.message);
            return Err(Error::NothingReadable { run: run.title(), problem });
        };
        if about.selected_ranks.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::NoSelectedRank { run: run.title(), size: ranks });
        }
        let is_all_read = problems.is_empty();
        about.add_problems(problems);
        for (key, sums) in sums.instances {
            if let Some(instance) = Instance::of(&key, sums, run, &sites, &mut about, timelines) {
                let is_taken = instances.contains_key(&key.name) || RESERVED_NAMES.contains(&key.name.as_str());
                instances.insert(if is_taken { format!("{} ({})", key.name, key.tool) } else { key.name }, instance);
            }
        }
        let complete = is_all_read && about.incomplete_ranks.is_empty() && about.absent_ranks.is_empty();
        let mut report = Report { ranks, complete, run: about, instances };
        let measured = report.longest_measured();
        let times = measured.map(|Measured { name, rank_times, efficiency }| Times {
            instance: name.into(),
            recorded_seconds: rank_times.iter().map(|time| time.seconds).fold(0.0, f64::max),
            efficiency: efficiency.clone(),
        });
        let sources = headlines::Sources {
            about: &report.run,
            findings: report.errors().collect(),
            trace: report.traces().next(),
            profile: report.profiles().next(),
            times: times.as_ref(),
            rank_times: measured.map_or(&[], |measured| measured.rank_times),
        };
        report.run.headlines = sources.headlines();
        report.run.times = times;
        Ok(report)
    }

    /// Of the instances that have timed calls, that which has recorded for the longest; of equal ones, the first profile.
    fn longest_measured(&self) -> Option<Measured<'_>> {
        let measured = self.instances.iter().filter_map(|(name, instance)| match instance {
            Instance::Profile(profile) if !profile.lines.is_empty() => {
                Some((true, Measured { name, rank_times: &profile.rank_times, efficiency: &profile.efficiency }))
            }
            Instance::Trace(trace) if trace.calls > 0 => {
                Some((false, Measured { name, rank_times: &trace.rank_times, efficiency: &trace.efficiency }))
            }
            _ => None,
        });
        let seconds = |measured: &Measured| measured.rank_times.iter().map(|time| time.seconds).sum::<f64>();
        let longest = measured.rev().max_by(|(a_is_profile, a), (b_is_profile, b)| {
            seconds(a).total_cmp(&seconds(b)).then(a_is_profile.cmp(b_is_profile))
        });
        longest.map(|(_, measured)| measured)
    }

    /// The results of each instance of `profile`.
    pub fn profiles(&self) -> impl Iterator<Item = &Profile> {
        self.instances
            .values()
            .filter_map(|instance| if let Instance::Profile(profile) = instance { Some(&**profile) } else { None })
    }

    /// The results of each instance of `trace`.
    pub fn traces(&self) -> impl Iterator<Item = &Waits> {
        self.instances
            .values()
            .filter_map(|instance| if let Instance::Trace(trace) = instance { Some(&**trace) } else { None })
    }

    /// The results of each instance of `check`.
    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.instances
            .values()
            .filter_map(|instance| if let Instance::Check(check) = instance { Some(check) } else { None })
    }

    /// All their findings, with the warnings.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.checks().flat_map(|check| &check.findings)
    }

    /// Those that are no mere warnings.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings().filter(|finding| finding.severity == Severity::Error)
    }
}
