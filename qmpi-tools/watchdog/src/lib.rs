//! Says when a thread has been in one MPI call for too long, and can end the job.

use qmpi_records::cells::{Counter, Peer, Standing};
use qmpi_records::{Writer, clock};
use qmpi_sdk::{Call, Command, Function, Result, Setup, Tool, Want, mpi};
use qmpi_tools::{Local, Recorder, lock};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// What `timeout(1)` exits with.
const EXIT_STATUS: i32 = 124;

struct Nothing;

impl Local for Nothing {
    type Site = ();
    type Settings = ();

    fn new((): &(), _: &Writer, _: u64) -> Nothing {
        Nothing
    }

    fn site(&mut self, _: &Writer, _: u32, _: Function) {}
}

struct Watchdog {
    recorder: Recorder<Nothing>,
    timeout: Duration,
    abort: bool,
    /// Whether its thread runs.
    watching: Mutex<bool>,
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
    fn alarm(&self, standing: &Standing<Counter>) {
        let Some((function, place)) = self.recorder.describe(standing.site.get()) else { return };
        let peers = standing
            .peers
            .iter()
            .take(standing.count.get() as usize)
            .map(|peer| format!(" {}", Peer::unpack(peer.get())));
        let (peers, run) = (peers.collect::<Vec<_>>().join(","), mpi::output_directory().and_then(|own| own.parent()));
        let hint = run.map_or(String::new(), |run| format!(". For lines and cycles: qmpi status {}", run.display()));
        say(format_args!("has been in {function:?}{peers} for {:?}, at {place}{hint}", self.timeout));
        self.recorder.writer.flush();
        // `qmpi run` looks for it. Without it only the command's own account is missing.
        run.map(|run| std::fs::write(run.join(qmpi_records::ALARM_FILE), ""));
        if self.abort {
            // The other ranks get the time to speak.
            std::thread::sleep(Duration::from_secs(1) + self.period());
            say(format_args!("ends the job"));
            // SAFETY: always allowed. The stuck thread may hold locks that `exit` would need.
            unsafe { libc::_exit(EXIT_STATUS) }
        }
    }

    fn period(&self) -> Duration {
        (self.timeout / 10).clamp(Duration::from_millis(1), Duration::from_secs(1))
    }

    fn watch(&self) {
        // For each thread: the tick that it last showed, since when, and whether that has been said.
        let mut seen: Vec<(u64, Instant, bool)> = Vec::new();
        loop {
            std::thread::sleep(self.period());
            let standings = self.recorder.standings();
            // A program whose `main` ends with `pthread_exit` lasts as long as this thread does.
            let mut watching = lock(&self.watching);
            if self.recorder.writer.process.stopped.get() != 0 && standings.iter().all(|s| s.inside.get() == 0) {
                *watching = false;
                return;
            }
            drop(watching);
            seen.resize(standings.len(), (0, Instant::now(), false));
            for (standing, (tick, since, said)) in standings.into_iter().zip(&mut seen) {
                if standing.inside.get() == 0 || standing.since.get() != *tick {
                    (*tick, *since, *said) = (standing.since.get(), Instant::now(), false);
                } else if since.elapsed() >= self.timeout && !std::mem::replace(said, true) {
                    self.alarm(standing);
                }
            }
        }
    }
}

impl Tool for Watchdog {
    type Carry = bool;

    fn new(setup: &Setup) -> Result<Watchdog> {
        setup.want(Want::Requests)?;
        let (timeout, abort) = (setup.parse_with("timeout", parse_timeout)?, setup.switch("abort")?);
        Ok(Watchdog { recorder: Recorder::new(setup, "watchdog", ())?, timeout, abort, watching: false.into() })
    }

    fn before(&self, call: &Call) -> bool {
        let admitted = self.recorder.admits(call);
        if admitted {
            let transfer = call.transfer(0);
            self.recorder.with(|thread| {
                let site = thread.site(&self.recorder, call.function(), call.caller()).id;
                thread.standing.enter(site, call.function(), call, transfer.as_ref(), clock::ticks());
            });
        }
        admitted
    }

    fn after(&self, _: &Call, admitted: bool, _: i32) {
        if admitted {
            self.recorder.with(|thread| thread.standing.leave(clock::ticks()));
        }
    }

    fn control(&self, command: Command) -> Result<()> {
        self.recorder.control(command)
    }

    fn start(&'static self) {
        self.recorder.start();
        if std::mem::replace(&mut lock(&self.watching), true) {
            return;
        }
        // SAFETY: the sets are valid. The thread inherits a full mask, so that it takes none of the program's signals.
        unsafe {
            let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            if let Err(why) = std::thread::Builder::new().name("qmpi-watchdog".into()).spawn(|| self.watch()) {
                say(format_args!("cannot watch: {why}"));
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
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
