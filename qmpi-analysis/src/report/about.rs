//! What every process's records say, whatever their tool.

use super::headline::Headline;
use super::launch::{Launch, Process};
use super::spread::Efficiency;
use crate::run::Run;
use crate::scan::Problem;
use crate::sites::Sites;
use crate::status::{JobState, Status};
use crate::words;
use qmpi_records::Records;
use qmpi_records::cells::{self, Flags};
use qmpi_records::clock::Scale;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// No more ranks than this are listed as absent, whatever size a damaged file claims.
const MAX_ABSENT: u32 = 1 << 22;

/// The run's one figure for each measure of its time.
#[derive(Serialize)]
pub struct Times {
    /// The instance that has recorded for the longest, from which they come.
    pub instance: String,
    /// For how long that was, on the rank where it was longest.
    pub recorded_seconds: f64,
    /// The figures.
    #[serde(flatten)]
    pub efficiency: Efficiency,
}

/// What is known of a run as a whole.
#[derive(Default, Serialize)]
pub struct About {
    /// Its folder.
    pub path: String,
    /// The program's first argument.
    pub program: String,
    /// The MPI's name and release.
    pub mpi: String,
    /// Who started it, when and how.
    #[serde(flatten)]
    pub launch: Launch,
    /// The hosts that left results.
    pub hosts: BTreeSet<String>,
    /// The longest time that a rank had MPI up.
    pub seconds: f64,
    /// How far the job has come.
    pub state: JobState,
    /// It is unfinished, and nothing here tells whether it is running on its own hosts.
    #[serde(skip)]
    pub may_be_running: bool,
    /// There are none without a profile or a trace that has recorded a call.
    pub times: Option<Times>,
    /// The ranks that the report counts, if not all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selected_ranks: Option<Vec<u32>>,
    /// They did not reach the end of MPI, or not all of their records can be read.
    pub incomplete_ranks: BTreeSet<u32>,
    /// They left nothing: they had no tool, or their host's folder is not here.
    pub absent_ranks: Vec<u32>,
    /// What could not be read or recorded.
    pub problems: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// The few things that matter most.
    pub headlines: Vec<Headline>,
    /// In the order of the ranks.
    pub processes: Vec<Process>,
    /// Where the ranks stood, if the run is incomplete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

/// What is the same on all ranks, as the lowest has it.
struct Lowest {
    rank: u32,
    size: u32,
    program: String,
    mpi: String,
    launch: Launch,
}

/// What is known from some ranks.
#[derive(Default)]
pub struct Facts {
    about: About,
    lowest: Option<Lowest>,
    /// For each note, how often each rank has made it.
    notes: BTreeMap<String, BTreeMap<u32, u64>>,
    /// For each way in which an instance stopped recording, the ranks on which it did.
    losses: BTreeMap<String, BTreeSet<u32>>,
}

/// The ticks for which MPI was up. For a rank that was killed, that is until it is last known to have been there.
pub fn uptime(records: &Records) -> u64 {
    let last_call =
        || records.all::<cells::CurrentCall>().map(|call| call.since).fold(records.process.last_tick, u64::max);
    let end = if records.process.stopped != 0 { records.process.stopped } else { last_call() };
    end.saturating_sub(records.process.started)
}

/// The seconds for which MPI was up and recording was on.
pub fn recorded_seconds(records: &Records) -> f64 {
    let (process, uptime) = (&records.process, uptime(records));
    let until =
        if process.off_since == 0 { uptime } else { process.off_since.saturating_sub(process.started).min(uptime) };
    Scale::of(process).seconds(until.saturating_sub(process.paused))
}

impl About {
    /// Notes that an instance was off on these ranks, so that they are compared with no other.
    pub(super) fn note_unpaired(&mut self, instance: &str, ranks: &[u32]) {
        if !ranks.is_empty() {
            let ranks = words::ranks(ranks);
            self.notes
                .push(format!("`{instance}` was off for a while on {ranks}, so those are not compared with others"));
        }
    }

    pub(super) fn add_problems(&mut self, problems: Vec<Problem>) {
        for Problem { ranks, message } in problems {
            self.incomplete_ranks.extend(ranks);
            self.problems.push(message);
        }
    }
}

impl Facts {
    fn add_process(&mut self, records: &Records) {
        let (process, about, rank) = (&records.process, &mut self.about, records.rank());
        if self.lowest.as_ref().is_none_or(|lowest| rank < lowest.rank) {
            let (program, mpi) = (records.text(process.program).into(), records.text(process.library).into());
            self.lowest = Some(Lowest { rank, size: process.size as u32, program, mpi, launch: Launch::of(records) });
        }
        let name = records.text(process.host);
        let host = about.processes.last().map(|last| last.host.clone()).filter(|host| **host == *name);
        let host = host.unwrap_or_else(|| {
            about.hosts.insert(name.into());
            name.into()
        });
        about.processes.push(Process::of(records, host));
    }

    /// A rank's instances come one after another.
    pub fn add(&mut self, records: &Records) {
        let (process, rank) = (&records.process, records.rank());
        if self.about.processes.last().is_none_or(|last| last.rank != rank) {
            self.add_process(records);
        }
        self.about.seconds = self.about.seconds.max(Scale::of(process).seconds(uptime(records)));
        if process.stopped == 0 {
            self.about.state = JobState::Unfinished;
        }
        if process.stopped == 0 || process.flags().contains(Flags::DISK_FULL) {
            self.about.incomplete_ranks.insert(rank);
        }
        for (flag, loss) in [
            (Flags::DISK_FULL, "stopped when the disk was full"),
            (Flags::CAPPED, "was truncated at its limit on disk; raise it with limit="),
        ] {
            if process.flags().contains(flag) {
                self.losses.entry(format!("`{}` {loss}", records.text(process.instance))).or_default().insert(rank);
            }
        }
        if process.stopped == 0 && process.flags().contains(Flags::LAGGING) {
            let loss = "the last seconds may be only in the memory of the host; `qmpi report` there brings them in";
            self.losses.entry(loss.into()).or_default().insert(rank);
        }
        for note in records.all::<cells::Note>() {
            // Every instance makes the same note.
            self.notes.entry(records.text(note.text).into()).or_default().entry(rank).or_insert(note.count);
        }
    }

    /// Adds other ranks.
    pub fn merge(&mut self, other: Facts) {
        self.lowest = self.lowest.take().into_iter().chain(other.lowest).min_by_key(|lowest| lowest.rank);
        if other.about.state != JobState::Finished {
            self.about.state = other.about.state;
        }
        self.about.hosts.extend(other.about.hosts);
        self.about.processes.extend(other.about.processes);
        self.about.incomplete_ranks.extend(other.about.incomplete_ranks);
        self.about.seconds = self.about.seconds.max(other.about.seconds);
        for (note, counts) in other.notes {
            self.notes.entry(note).or_default().extend(counts);
        }
        for (loss, ranks) in other.losses {
            self.losses.entry(loss).or_default().extend(ranks);
        }
    }

    /// The size of the world, and what is known of the run, unless nothing could be read.
    pub fn finish(self, run: &Run, sites: &mut Sites) -> Option<(u32, About)> {
        let Lowest { size, program, mpi, launch, .. } = self.lowest?;
        let mut about = About { path: run.title(), program, mpi, launch, ..self.about };
        about.processes.sort_unstable_by_key(|process| process.rank);
        about.processes.dedup_by_key(|process| process.rank);
        // A rank that has joined ran QMPI, so its records should be there, unless ranks= left it out.
        let joined = run.joined_ranks();
        let has_recorded = |rank: &u32| about.processes.binary_search_by_key(rank, |process| process.rank).is_ok();
        let is_absent = |rank: &u32| joined.binary_search(rank).is_err() && !has_recorded(rank);
        about.absent_ranks = (0..size.min(MAX_ABSENT)).filter(is_absent).collect();
        if run.ending().is_running {
            about.state = JobState::Running;
        }
        about.may_be_running =
            about.state == JobState::Unfinished && !run.has_alarm() && run.ending().is_unknown(&about.hosts);
        if run.selected.is_some() {
            about.processes.retain(|process| run.is_selected(process.rank));
            about.selected_ranks = Some(about.processes.iter().map(|process| process.rank).collect());
        }
        about.status = (!about.incomplete_ranks.is_empty())
            .then(|| Status { state: about.state, ..Status::at_one_look(run, sites) });
        for (loss, ranks) in self.losses {
            about.problems.push(format!("on {}, {loss}", words::ranks(&ranks)));
        }
        for (note, counts) in self.notes {
            let times = words::several(counts.values().fold(0, |sum: u64, &count| sum.saturating_add(count)), "time");
            about.notes.push(format!("{note} ({times} on {})", words::ranks(counts.keys())));
        }
        about.notes.append(&mut sites.places.notes);
        for spawned in &run.spawned {
            about.notes.push(format!("spawned ranks are kept apart, in {}", run.shown(&spawned.0).display()));
        }
        Some((size, about))
    }
}
