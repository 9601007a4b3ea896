//! Waits for the job, passes signals on to it, and ends as it did.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::OnceLock;
use std::time::Duration;

const PASSED_ON: [i32; 8] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGXCPU,
];

/// Those whose handling we change for ourselves: Rust ignores the first before `main`, and we cannot wait for a job
/// while the second is ignored.
const CHANGED: [i32; 2] = [libc::SIGPIPE, libc::SIGCHLD];
static INHERITED: OnceLock<[libc::sighandler_t; 2]> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn remember_handling() {
        // SAFETY: SIG_DFL is no handler, so no code of ours runs in a signal's context.
        INHERITED.get_or_init(|| CHANGED.map(|signal| unsafe { libc::signal(signal, libc::SIG_DFL) }));
    }
    remember_handling
};

/// The job ignores the signals that it would ignore without us.
pub fn inherit_signals(command: &mut Command) -> &mut Command {
    // SAFETY: `signal` is allowed between fork and exec, and what a process inherits is never a handler.
    unsafe {
        command.pre_exec(|| {
            for (signal, &handling) in CHANGED.into_iter().zip(INHERITED.get().into_iter().flatten()) {
                libc::signal(signal, handling);
            }
            Ok(())
        })
    }
}

#[derive(Clone, Copy)]
struct SignalSet(libc::sigset_t);

impl SignalSet {
    fn of(signals: impl IntoIterator<Item = i32>) -> SignalSet {
        // SAFETY: on Linux a set of all zeros is the empty one, and sigaddset writes only to that local.
        unsafe {
            let mut set = std::mem::zeroed();
            for signal in signals {
                libc::sigaddset(&mut set, signal);
            }
            SignalSet(set)
        }
    }

    /// Changes the mask of blocked signals in the way that `how` names, and returns the mask as it was.
    fn apply(&self, how: i32) -> SignalSet {
        let mut before = SignalSet::of([]);
        // SAFETY: both sets live until the call returns.
        unsafe { libc::sigprocmask(how, &self.0, &mut before.0) };
        before
    }

    /// Takes one of these signals, which must be blocked, if it arrives within a time of less than a second.
    fn take(&self, patience: Duration) -> Option<libc::siginfo_t> {
        let patience = libc::timespec { tv_sec: 0, tv_nsec: patience.subsec_nanos().into() };
        // SAFETY: siginfo_t is plain data, and all three arguments live until the call returns.
        unsafe {
            let mut info = std::mem::zeroed();
            (libc::sigtimedwait(&self.0, &mut info, &patience) != -1).then_some(info)
        }
    }
}

pub struct Job {
    child: Child,
    awaited: SignalSet,
    blocked_before: SignalSet,
}

impl Job {
    /// We take signals by waiting for them, so the job inherits our handling of each as it was.
    pub fn start(command: &mut Command) -> io::Result<Job> {
        let awaited = SignalSet::of(PASSED_ON.into_iter().chain([libc::SIGCHLD]));
        let blocked_before = awaited.apply(libc::SIG_BLOCK);
        // SAFETY: the closure makes two system calls and takes no lock, which is allowed between fork and exec.
        unsafe {
            inherit_signals(command).pre_exec(move || {
                blocked_before.apply(libc::SIG_SETMASK);
                // SIGKILL cannot be passed on, and a job left behind would spin on.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
                Ok(())
            });
        }
        Ok(Job { child: command.spawn()?, awaited, blocked_before })
    }

    fn pass_on(&self, info: &libc::siginfo_t) {
        // The terminal has sent these to the job too, and a launcher takes a second one as "kill at once".
        let is_from_terminal =
            [libc::SIGINT, libc::SIGQUIT].contains(&info.si_signo) && info.si_code == libc::SI_KERNEL;
        if info.si_signo != libc::SIGCHLD && !is_from_terminal {
            // SAFETY: we have not reaped the job yet, so the process id is still its own.
            unsafe { libc::kill(self.child.id() as i32, info.si_signo) };
        }
    }

    /// Calls `meanwhile` ten times a second.
    pub fn wait(mut self, mut meanwhile: impl FnMut()) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                // Signals that came too late for the job must not end us in its place.
                while self.awaited.take(Duration::ZERO).is_some() {}
                self.blocked_before.apply(libc::SIG_SETMASK);
                return Ok(status);
            }
            match self.awaited.take(Duration::from_millis(100)) {
                Some(info) => self.pass_on(&info),
                None => meanwhile(),
            }
        }
    }
}

/// Exits with the job's code, or dies of the job's signal.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // SAFETY: all are allowed at any time. A core of ours would only hide the job's.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
