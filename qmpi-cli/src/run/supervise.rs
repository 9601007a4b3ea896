//! Waits for the job, passes signals on to it, and ends as it did.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::OnceLock;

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
    extern "C" fn note_handling() {
        // SAFETY: it installs no handler.
        INHERITED.get_or_init(|| CHANGED.map(|signal| unsafe { libc::signal(signal, libc::SIG_DFL) }));
    }
    note_handling
};

/// The job ignores the signals that it would ignore without us.
pub fn inherit_signals(command: &mut Command) -> &mut Command {
    // SAFETY: `signal` is allowed between fork and exec, and what a process inherits is never a handler.
    unsafe {
        command.pre_exec(|| {
            let inherited = CHANGED.into_iter().zip(INHERITED.get().into_iter().flatten());
            inherited.for_each(|(signal, &handling)| _ = libc::signal(signal, handling));
            Ok(())
        })
    }
}

pub struct Job {
    child: Child,
    awaited: libc::sigset_t,
    before: libc::sigset_t,
}

impl Job {
    /// We take signals by waiting for them, so the job inherits our handling of each as it was.
    pub fn start(command: &mut Command) -> io::Result<Job> {
        // SAFETY: the sets are valid, and setting the mask is allowed between fork and exec.
        unsafe {
            let (mut awaited, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            PASSED_ON.into_iter().chain([libc::SIGCHLD]).for_each(|signal| _ = libc::sigaddset(&mut awaited, signal));
            libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut before);
            inherit_signals(command).pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
                // SIGKILL cannot be passed on, and a job left behind would spin on.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
                Ok(())
            });
            Ok(Job { child: command.spawn()?, awaited, before })
        }
    }

    /// Calls `meanwhile` twice a second.
    pub fn wait(mut self, mut meanwhile: impl FnMut()) -> io::Result<ExitStatus> {
        loop {
            let ended = self.child.try_wait()?;
            let pause = libc::timespec { tv_sec: 0, tv_nsec: if ended.is_some() { 0 } else { 500_000_000 } };
            // SAFETY: all pointers are valid, and until we have reaped it the process id is the job's.
            unsafe {
                let mut info: libc::siginfo_t = std::mem::zeroed();
                match (libc::sigtimedwait(&self.awaited, &mut info, &pause), ended) {
                    (-1, Some(status)) => {
                        libc::sigprocmask(libc::SIG_SETMASK, &self.before, std::ptr::null_mut());
                        return Ok(status);
                    }
                    (-1, None) => meanwhile(),
                    (libc::SIGCHLD, _) | (_, Some(_)) => {}
                    // The terminal has sent it to the job too, and a launcher takes a second one as "kill at once".
                    (libc::SIGINT | libc::SIGQUIT, _) if info.si_code == libc::SI_KERNEL => {}
                    (signal, _) => _ = libc::kill(self.child.id() as i32, signal),
                }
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
