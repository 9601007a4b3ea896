//! How a run was started, and where its ranks ran. Runs of format version 1 have only the time and the hosts.

use qmpi_records::Records;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

/// As the lowest rank that left results has it.
#[derive(Default, Serialize)]
pub struct Launch {
    /// When its tools were loaded, in UTC, as in `2027-01-31T12:00:00Z`.
    pub started: String,
    /// The user's name.
    pub user: Option<String>,
    /// The scheduler's id of the job.
    pub job: Option<String>,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The working directory.
    pub directory: Option<String>,
    /// Those of a short list of MPI's and OpenMP's variables that were set.
    pub settings: BTreeMap<String, String>,
}

/// One rank.
#[derive(Serialize)]
pub struct Process {
    /// The rank.
    pub rank: u32,
    /// Its host's name.
    pub host: Arc<str>,
    /// The processors that its main thread could run on when MPI came up, as in `0-3,8`.
    pub cpus: Option<Box<str>>,
    /// The processor time of all its threads until the end of MPI, if it got there.
    pub cpu_seconds: Option<f64>,
    /// The most memory that it had had resident by then.
    pub peak_bytes: Option<u64>,
    /// For how long its main thread was ready to run but had no processor, while MPI was up.
    pub queued_seconds: Option<f64>,
}

fn known<'a, T: From<&'a str>>(text: &'a str) -> Option<T> {
    (!text.is_empty()).then(|| text.into())
}

impl Launch {
    pub(super) fn of(records: &Records) -> Launch {
        let (process, list) = (&records.process, |id| records.text(id).split_terminator('\0'));
        let settings = list(process.settings).filter_map(|setting| setting.split_once('='));
        let command = if process.command == 0 { process.program } else { process.command };
        Launch {
            started: humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_nanos(process.wall_ns)).to_string(),
            user: known(records.text(process.user)),
            job: known(records.text(process.job)),
            command: list(command).map(String::from).collect(),
            directory: known(records.text(process.directory)),
            settings: settings.map(|(name, value)| (name.into(), value.into())).collect(),
        }
    }
}

impl Process {
    pub(super) fn of(records: &Records, host: Arc<str>) -> Process {
        let process = &records.process;
        Process {
            rank: records.rank(),
            host,
            cpus: known(records.text(process.cpus)),
            cpu_seconds: (process.cpu_ns > 0).then(|| process.cpu_ns as f64 / 1e9),
            peak_bytes: Some(process.peak_bytes).filter(|&bytes| bytes > 0),
            queued_seconds: (process.queued_at_stop > 0)
                .then(|| process.queued_at_stop.saturating_sub(process.queued_at_start) as f64 / 1e9),
        }
    }
}
