//! Says when a thread has been in one MPI call for too long, and can end the job.

use parking_lot::Mutex;
use qmpi_records::cells::Peer;
use qmpi_records::file::without_signals;
use qmpi_records::{RecordingTool, Writer, clock};
use qmpi_sdk::{Call, Command, Error, Function, Result, Setup, Tool, Want, mpi, raw};
use qmpi_tools::{CurrentCall, Local, Recorder};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// What `timeout(1)` exits with.
const EXIT_STATUS: i32 = 124;

struct Nothing;

impl Local for Nothing {
    type Site = ();
    type Shared = ();

    fn new((): &(), _: &Writer, _: u64) -> Nothing {
        Nothing
    }

    fn site(&mut self, _: &Writer, _: u32, _: Function) {}
}

struct Watchdog {
    recorder: Recorder<Nothing>,
    timeout: Duration,
    abort: bool,
    /// The run's folder, once MPI is up.
    run: OnceLock<Option<&'static Path>>,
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
    fn alarm(&self, CurrentCall { cell }: CurrentCall) {
        let Some((function, place)) = self.recorder.describe(cell.site.get() as u32) else { return };
        let peers =
            cell.peers.iter().take(cell.count.get() as usize).map(|peer| format!(" {}", Peer::unpack(peer.get())));
        let (peers, run) = (peers.collect::<Vec<_>>().join(","), self.run.get().copied().flatten());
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
            let is_inside = |call: &CurrentCall| call.cell.inside.get() != 0;
            // A program whose `main` ends with `pthread_exit` lasts as long as this thread does.
            let mut watching = self.watching.lock();
            if self.recorder.writer.process.stopped.get() != 0 && !calls.iter().any(is_inside) {
                *watching = false;
                return;
            }
            drop(watching);
            sightings.resize(calls.len(), Sighting::new(0));
            for (call, sighting) in calls.into_iter().zip(&mut sightings) {
                if !is_inside(&call) || call.cell.since.get() != sighting.tick {
                    *sighting = Sighting::new(call.cell.since.get());
                } else if sighting.first_seen.elapsed() >= self.timeout && !sighting.is_reported {
                    sighting.is_reported = true;
                    self.alarm(call);
                }
            }
        }
    }
}

impl Tool for Watchdog {
    type Carry = bool;
    const HAS_FINISH: bool = false;
    const SEES_ESCAPES: bool = true;

    fn new(setup: &Setup) -> Result<Watchdog> {
        setup.want(Want::Requests)?;
        let (timeout, abort) = (setup.parse_with("timeout", parse_timeout)?, setup.switch("abort")?);
        if abort && setup.instance().is_sites() {
            return Err(Error::new(raw::ERR_OPTION, "a site's tool never stops a job, so it cannot have abort"));
        }
        Ok(Watchdog {
            recorder: Recorder::new(setup, RecordingTool::Watchdog, ())?,
            timeout,
            abort,
            run: OnceLock::new(),
            watching: false.into(),
        })
    }

    fn before(&self, call: &Call) -> bool {
        let admitted = self.recorder.admits(call);
        if admitted {
            let transfer = call.transfer(0);
            self.recorder.with(|thread| {
                let site = thread.site(&self.recorder, call.function(), call.caller()).id;
                thread.current_call.enter(site, call.function(), call, transfer.as_ref(), clock::ticks());
            });
        }
        admitted
    }

    fn after(&self, _: &Call, admitted: bool, _: i32) {
        if admitted {
            self.recorder.with(|thread| thread.current_call.leave(clock::ticks()));
        }
    }

    fn control(&self, command: Command) -> Result<()> {
        self.recorder.control(command)
    }

    fn start(&'static self) {
        self.recorder.start();
        self.run.get_or_init(|| mpi::output_directory().and_then(Path::parent));
        if std::mem::replace(&mut self.watching.lock(), true) {
            return;
        }
        let thread = std::thread::Builder::new().name("qmpi-watchdog".into());
        if let Err(why) = without_signals(|| thread.spawn(|| self.watch())) {
            say(format_args!("cannot watch: {why}"));
        }
    }

    fn stop(&self) {
        self.recorder.stop();
    }
}

qmpi_sdk::define_tool!(
    Watchdog,
    name = "watchdog",
    help = "says when a rank has been in one MPI call for too long, and can end the job",
    options = [
        ("timeout", "300", "seconds in one call, or a time such as 500ms or 10min"),
        ("abort", "false", "then end the job, with the exit status 124"),
        ("off", "false", "watch nothing until QMPI_CONTROL_ON or MPI_Pcontrol(1)"),
    ],
);
