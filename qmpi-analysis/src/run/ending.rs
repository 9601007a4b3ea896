//! Until when a job that did not finish has lasted. A process that hangs or is killed cannot write that down itself.

use super::{Run, RunFolder};
use qmpi_records::cells::Flags;
use qmpi_records::clock::Scale;
use qmpi_records::{Gaps, Records, ResultFile};
use std::collections::BTreeSet;
use std::time::{SystemTime, UNIX_EPOCH};

/// The file in which `qmpi run` notes when such a job has ended, in nanoseconds since 1970.
const ENDED_FILE: &str = "ended";

#[derive(Clone, Default)]
pub struct Ending {
    /// One of the job's processes is alive on this host.
    pub is_running: bool,
    /// In nanoseconds since 1970. For a running job it is the present.
    until: Option<u64>,
    pub this_host: String,
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

impl RunFolder {
    /// The records of this host's processes that have not finalized MPI.
    fn unfinished_here(&self) -> Vec<Records> {
        let path = self.0.join(format!("{}.{}", qmpi_select::claims::host_stem(), qmpi_records::EXTENSION));
        let records = ResultFile::open(&path, Gaps::Ignore).unwrap_or_default().records;
        records.into_iter().filter(|records| records.process.stopped == 0).collect()
    }

    /// The ids of those processes.
    pub fn unfinished_processes(&self) -> Vec<u64> {
        self.unfinished_here().iter().map(|records| records.process.pid).collect()
    }

    /// Whether `qmpi run` has seen the job fail, or end with ranks unfinished.
    pub fn has_noted_end(&self) -> bool {
        self.0.join(ENDED_FILE).exists()
    }

    /// Notes when the job has ended, if it has failed or has left a process here unfinished.
    pub fn note_end(&self, time: SystemTime, has_failed: bool) {
        if has_failed || !self.unfinished_here().is_empty() {
            // Without the file, calls that hung have only the time until their host last wrote its clock down.
            let _ = std::fs::write(self.0.join(ENDED_FILE), format!("{}\n", nanoseconds(time)));
        }
    }
}

impl Ending {
    pub(super) fn of(run: &Run) -> Ending {
        let this_host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into();
        let noted =
            |RunFolder(path): &RunFolder| std::fs::read_to_string(path.join(ENDED_FILE)).ok()?.trim().parse().ok();
        let mut ending = Ending { this_host, until: run.folders.iter().find_map(noted), is_running: false };
        if ending.until.is_none()
            && run.folders.iter().flat_map(RunFolder::unfinished_here).any(|records| ending.is_alive(&records))
        {
            (ending.is_running, ending.until) = (true, Some(nanoseconds(SystemTime::now())));
        }
        ending
    }

    pub(super) fn or_until_now(self) -> Ending {
        Ending { until: self.until.or(Some(nanoseconds(SystemTime::now()))), ..self }
    }

    /// Whether a job with unfinished ranks on these hosts may be running there.
    pub fn is_unknown(&self, hosts: &BTreeSet<String>) -> bool {
        self.until.is_none() && !hosts.contains(&self.this_host)
    }

    /// Another process may have got its id since, so it must have this file mapped, or a twin.
    pub fn is_alive(&self, records: &Records) -> bool {
        let is_recording = || {
            let maps = std::fs::read_to_string(format!("/proc/{}/maps", records.process.pid)).unwrap_or_default();
            let file = records.path().canonicalize().unwrap_or_default();
            let has_twin = records.process.flags().contains(Flags::LAGGING);
            if has_twin {
                maps.contains("qmpi-records")
            } else {
                file.to_str().is_some_and(|file| !file.is_empty() && maps.contains(file))
            }
        };
        records.process.stopped == 0 && records.text(records.process.host) == self.this_host && is_recording()
    }

    /// Moves the last reading of the clocks of a host's unfinished processes on to the job's end, or else to the latest that
    /// any of them has taken. Records that may be out of date stay as they are.
    pub fn lengthen(&self, mut host: Vec<&mut Records>) {
        host.retain(|records| {
            let may_lag = records.process.flags().contains(Flags::LAGGING)
                && records.text(records.process.host) != self.this_host;
            records.process.stopped == 0 && !may_lag && records.damage().is_none()
        });
        let last_reading =
            |records: &&mut Records| Scale::of(&records.process).wall_time(records.process.last_tick).max(0) as u64;
        let until = host.iter().map(last_reading).chain(self.until).max().unwrap_or(0);
        for Records { process, .. } in host {
            let tick = Scale::of(process).tick_at(until);
            if tick > process.last_tick {
                (process.last_tick, process.last_ns) =
                    (tick, process.first_ns.saturating_add(until.saturating_sub(process.wall_ns)));
            }
        }
    }
}
