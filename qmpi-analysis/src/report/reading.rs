//! What every file says, whatever its tool, gathered as the instances are read.

use crate::replay::Trace;
use crate::run::{Problem, Run};
use crate::sites::Sites;
use crate::status::Status;
use crate::words;
use qmpi_records::Records;
use qmpi_records::cells::{self, Flags};
use qmpi_records::clock::Scale;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// No more ranks than this are listed as absent, whatever size a damaged file claims.
const MAX_ABSENT: u32 = 1 << 22;

/// What is known of a run as a whole.
#[derive(Default, Serialize)]
pub struct About {
    /// Its folder.
    pub path: String,
    /// The program's first argument.
    pub program: String,
    /// The MPI's name and release.
    pub mpi: String,
    /// The hosts that left results.
    pub hosts: BTreeSet<String>,
    /// The longest time that a rank had MPI up.
    pub seconds: f64,
    /// They did not reach the end of MPI, or not all of their records can be read.
    pub incomplete_ranks: BTreeSet<u32>,
    /// They left nothing: they had no tool, or their host's folder is not here.
    pub absent_ranks: Vec<u32>,
    /// What could not be read or recorded.
    pub problems: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// The few things that matter most.
    pub headlines: Vec<String>,
    /// Where the ranks stood, if the run is incomplete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
}

#[derive(Default)]
struct Occurrences {
    ranks: BTreeSet<u32>,
    count: u64,
}

#[derive(Default)]
pub struct Facts {
    pub about: About,
    /// The size of the world, or 0 until a file has been read.
    pub size: u32,
    notes: BTreeMap<String, Occurrences>,
    /// For each way in which an instance stopped recording, the ranks on which it did.
    losses: BTreeMap<String, BTreeSet<u32>>,
}

/// The ticks for which MPI was up. For a rank that was killed, that is until its last call.
fn uptime(records: &Records) -> u64 {
    let last_call = || records.all::<cells::CurrentCall>().map(|call| call.since).max().unwrap_or(0);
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

impl Facts {
    fn add(&mut self, records: &Records) {
        let (process, about, rank) = (&records.process, &mut self.about, records.rank());
        if self.size == 0 {
            self.size = process.size as u32;
            about.program = records.text(process.program).into();
            about.mpi = records.text(process.library).into();
        }
        about.hosts.insert(records.text(process.host).into());
        about.seconds = about.seconds.max(Scale::of(process).seconds(uptime(records)));
        if process.stopped == 0 || process.flags().contains(Flags::DISK_FULL) {
            about.incomplete_ranks.insert(rank);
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
            let occurrences = self.notes.entry(records.text(note.text).into()).or_default();
            // Every instance makes the same note.
            if occurrences.ranks.insert(rank) {
                occurrences.count = occurrences.count.saturating_add(note.count);
            }
        }
    }
}

/// What every instance's reader adds to.
pub struct Reading<'a> {
    pub run: &'a Run,
    pub sites: Sites,
    pub facts: Facts,
    pub problems: Vec<Problem>,
}

impl Reading<'_> {
    pub fn of(run: &Run) -> Reading<'_> {
        Reading { run, sites: Sites::default(), facts: Facts::default(), problems: Vec::new() }
    }

    /// Reads an instance's files one at a time.
    pub fn each_file(&mut self, instance: &str, mut visit: impl FnMut(&Records, &mut Sites)) {
        self.run.read(instance, &mut self.problems, |records| {
            self.facts.add(&records);
            visit(&records, &mut self.sites);
        });
    }

    /// Reads all of an instance's files, for a replay.
    pub fn trace(&mut self, instance: &str) -> Trace {
        let trace = Trace::load(self.run, instance, &mut self.sites, &mut self.problems);
        for process in &trace.processes {
            self.facts.add(&process.records);
        }
        trace
    }

    /// Notes that an instance was off on these ranks, so that they are compared with no other.
    pub fn note_unpaired(&mut self, instance: &str, ranks: &[u32]) {
        if !ranks.is_empty() {
            let ranks = words::ranks(ranks);
            self.facts
                .about
                .notes
                .push(format!("`{instance}` was off for a while on {ranks}, so those are not compared with others"));
        }
    }

    pub fn finish(self) -> About {
        let Reading { run, mut sites, facts: Facts { mut about, size, notes, losses }, problems } = self;
        about.path = run.title();
        // A rank that made its folder ran QMPI, so its files should be there, unless ranks= left it out.
        about.absent_ranks = (0..size.min(MAX_ABSENT)).filter(|rank| !run.ranks.contains(rank)).collect();
        about.status = (!about.incomplete_ranks.is_empty()).then(|| Status::at_one_look(run, &mut sites));
        for (loss, ranks) in losses {
            about.problems.push(format!("on {}, {loss}", words::ranks(&ranks)));
        }
        for Problem { rank, message } in problems {
            about.incomplete_ranks.insert(rank);
            about.problems.push(message);
        }
        for (note, Occurrences { ranks, count }) in notes {
            about.notes.push(format!("{note} ({} on {})", words::several(count, "time"), words::ranks(&ranks)));
        }
        about.notes.extend(sites.notes);
        for spawned in &run.spawned {
            about.notes.push(format!("spawned ranks are kept apart, in {}", spawned.0.display()));
        }
        about
    }
}
