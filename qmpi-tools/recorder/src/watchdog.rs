//! `watchdog` says when a thread has been in one MPI call for too long, and can end the job.

use crate::current_call::CurrentCall;
use crate::member::Member;
use crate::recorder::Recorder;
use parking_lot::Mutex;
use qmpi_records::cells::Peer;
use qmpi_records::file::without_signals;
use qmpi_sdk::{Error, Result, Setup, Want, mpi, raw};
use std::path::Path;
use std::time::{Duration, Instant};

/// What `timeout(1)` exits with.
const EXIT_STATUS: i32 = 124;

pub struct Watchdog {
    member: &'static Member,
    recorder: &'static Recorder,
    timeout: Duration,
    abort: bool,
    /// Whether its thread runs.
    watching: Mutex<bool>,
}

/// What the watchdog has seen of one thread.
#[derive(Clone, Copy)]
struct Sighting {
    /// When the thread entered or left its call, by its own word.
    tick: u64,
    first_seen: Instant,
    is_reported: bool,
}

impl Sighting {
    fn new(tick: u64) -> Sighting {
        Sighting { tick, first_seen: Instant::now(), is_reported: false }
    }
}

/// Seconds, or a time with its unit.
fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let timeout = seconds.or_else(|| humantime::parse_duration(&text.to_lowercase()).ok());
    timeout.filter(|timeout| !timeout.is_zero()).ok_or("give a positive time, such as 30, 500ms or 10min")
}

fn say(text: std::fmt::Arguments) {
    qmpi_records::file::say(&format!("qmpi: watchdog: rank {} {text}\n", mpi::world_rank().unwrap_or(0)));
}

impl Watchdog {
    pub fn new(setup: &Setup, member: &'static Member, recorder: &'static Recorder) -> Result<&'static Watchdog> {
        setup.want(Want::Requests)?;
        let (timeout, abort) = (setup.parse_with("timeout", parse_timeout)?, setup.switch("abort")?);
        if abort && member.instance.is_sites() {
            return Err(Error::new(raw::ERR_OPTION, "a site's tool never stops a job, so it cannot have abort"));
        }
        Ok(Box::leak(Box::new(Watchdog { member, recorder, timeout, abort, watching: false.into() })))
    }

    fn alarm(&self, CurrentCall { cell }: CurrentCall) {
        let Some(site) = self.recorder.sites.lock().key(cell.site.get() as u32) else { return };
        let region =
            self.member.region_name(site.region_name).map_or(String::new(), |name| format!(" in the region {name:?}"));
        let (function, place) = (site.function, site.place() + &region);
        let peers =
            cell.peers.iter().take(cell.count.get() as usize).map(|peer| format!(" {}", Peer::unpack(peer.get())));
        let (peers, run) =
            (peers.collect::<Vec<_>>().join(","), self.member.instance.host_path().and_then(Path::parent));
        let hint = run.map_or(String::new(), |run| format!(". For lines and cycles: qmpi status {}", run.display()));
        say(format_args!("has been in {function:?}{peers} for {:?}, at {place}{hint}", self.timeout));
        self.recorder.writer.flush();
        if let Some(run) = run {
            // `qmpi run` looks for it. Without it only the command's own account is missing.
            let _ = std::fs::write(run.join(qmpi_records::ALARM_FILE), "");
        }
        if self.abort {
            // The other ranks get the time to speak.
            std::thread::sleep(Duration::from_secs(1) + self.period());
            say(format_args!("ends the job"));
            // SAFETY: `_exit` has no preconditions. The stuck thread may hold locks that `exit` would need.
            unsafe { libc::_exit(EXIT_STATUS) }
        }
    }

    fn period(&self) -> Duration {
        (self.timeout / 10).clamp(Duration::from_millis(1), Duration::from_secs(1))
    }

    fn watch(&self) {
        let mut sightings: Vec<Sighting> = Vec::new();
        loop {
            std::thread::sleep(self.period());
            let calls = self.recorder.current_calls();
            // A program whose `main` ends with `pthread_exit` lasts as long as this thread does.
            let mut watching = self.watching.lock();
            if self.recorder.writer.process.stopped.get() != 0 && !calls.iter().any(|call| call.is_surely_inside()) {
                *watching = false;
                return;
            }
            drop(watching);
            sightings.resize(calls.len(), Sighting::new(0));
            for (call, sighting) in calls.into_iter().zip(&mut sightings) {
                if !self.member.is_on() || !call.is_surely_inside() || call.cell.since.get() != sighting.tick {
                    *sighting = Sighting::new(call.cell.since.get());
                } else if sighting.first_seen.elapsed() >= self.timeout && !sighting.is_reported {
                    sighting.is_reported = true;
                    self.alarm(call);
                }
            }
        }
    }

    /// MPI has come up.
    pub fn start(&'static self) {
        if std::mem::replace(&mut self.watching.lock(), true) {
            return;
        }
        let thread = std::thread::Builder::new().name("qmpi-watchdog".into());
        if let Err(why) = without_signals(|| thread.spawn(|| self.watch())) {
            say(format_args!("cannot watch: {why}"));
        }
    }
}
