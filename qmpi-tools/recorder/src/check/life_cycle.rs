//! Calls at a time, or on a thread, at which MPI does not take them.

use super::constants::{has_world, value};
use super::findings::{Counted, Findings};
use super::rules;
use crate::member::Member;
use crate::recorder::Recorder;
use qmpi_sdk::{Address, Function, Role, Traits, args, mpi};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::*};

#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// With the name of the level.
    MainThreadOnly(&'static str),
    OneAtATime,
    Any,
}

pub struct LifeCycle {
    findings: &'static Findings,
    member: &'static Member,
    recorder: &'static Recorder,
    /// The sites of `MPI_Init` and of the last call that ended MPI, or 0.
    init: AtomicU32,
    end: AtomicU32,
    /// Each session has a thread level of its own, so with any, none is checked.
    has_sessions: AtomicBool,
    level: OnceLock<Level>,
    main_thread: AtomicUsize,
    /// Where calls must come one at a time: the thread that is in MPI, or 0, and its site.
    inside: AtomicUsize,
    inside_at: AtomicU32,
}

/// The standard allows these before `MPI_Init`, after `MPI_Finalize` and on any thread; or every MPI does.
fn is_always_allowed(function: Function) -> bool {
    const BEGINNINGS: [&str; 14] = [
        "T_",
        "Info_",
        "Session_",
        "Abi_",
        "Aint_",
        "Error_",
        "Add_error_",
        "Remove_error_",
        "Wti",
        "Abort",
        "Pcontrol",
        "Get_version",
        "Get_library_version",
        "Get_address",
    ];
    const WHOLE: [&str; 5] = ["Initialized", "Finalized", "Errhandler_free", "Query_thread", "Is_thread_main"];
    let name = &function.name()["MPI_".len()..];
    let converts = ["_c2f", "_f2c", "_f08", "_toint", "_fromint"].iter().any(|part| name.ends_with(part));
    converts || WHOLE.contains(&name) || BEGINNINGS.iter().any(|beginning| name.starts_with(beginning))
}

#[inline(always)]
fn this_thread() -> usize {
    // SAFETY: `pthread_self` cannot fail.
    unsafe { libc::pthread_self() as usize }
}

fn provided_level() -> Level {
    let mut provided = 0i32;
    // SAFETY: the world is up, and the output is ours.
    if !has_world() || unsafe { mpi::call(args::QueryThread { provided: Address::of_output(&mut provided) }) }.is_err()
    {
        return Level::Any;
    }
    match i64::from(provided) {
        level if level == value(c"MPI_THREAD_SINGLE") => Level::MainThreadOnly("MPI_THREAD_SINGLE"),
        level if level == value(c"MPI_THREAD_FUNNELED") => Level::MainThreadOnly("MPI_THREAD_FUNNELED"),
        level if level == value(c"MPI_THREAD_SERIALIZED") => Level::OneAtATime,
        _ => Level::Any,
    }
}

impl LifeCycle {
    pub fn new(findings: &'static Findings, member: &'static Member, recorder: &'static Recorder) -> LifeCycle {
        LifeCycle {
            findings,
            member,
            recorder,
            init: 0.into(),
            end: 0.into(),
            has_sessions: false.into(),
            level: OnceLock::new(),
            main_thread: 0.into(),
            inside: 0.into(),
            inside_at: 0.into(),
        }
    }

    #[inline(always)]
    pub fn is_up(&self) -> bool {
        let process = self.recorder.writer.process;
        process.started.get() != 0 && process.stopped.get() == 0
    }

    /// For a call that starts or ends MPI, whether or not it is checked.
    pub fn note(&self, function: Function) {
        self.has_sessions.fetch_or(function == Function::SESSION_INIT, Relaxed);
    }

    /// For such a call that is checked. A finding holds only if MPI refuses the call.
    pub fn start_or_end(&self, function: Function, site: u32) -> Option<Counted> {
        self.note(function);
        match function {
            Function::INIT | Function::INIT_THREAD => {
                let first = self.init.compare_exchange(0, site, Relaxed, Relaxed).err()?;
                Some(
                    self.findings.add(rules::OUTSIDE_MPI.at(site).with(first), || "MPI has been started before".into()),
                )
            }
            Function::FINALIZE | Function::SESSION_FINALIZE if self.is_up() => {
                self.end.store(site, Relaxed);
                None
            }
            _ => None,
        }
    }

    /// For a call while MPI is not up. A finding holds only if MPI refuses the call.
    #[cold]
    pub fn outside(&self, function: Function, site: u32) -> Option<Counted> {
        if is_always_allowed(function) || matches!(function, Function::INIT | Function::INIT_THREAD) {
            return None;
        }
        if self.recorder.writer.process.started.get() != 0 {
            let fault = rules::OUTSIDE_MPI.at(site).with(self.end.load(Relaxed));
            return Some(self.findings.add(fault, || "MPI has been finalized".into()));
        }
        // The records have no file yet, and get one only for a call that no MPI survives.
        let is_fatal = function.has(Role::Comm)
            || function.is(Traits::MOVES_DATA | Traits::MAKES | Traits::COMPLETES)
            || function == Function::FINALIZE;
        let place = (is_fatal && !has_world()).then(mpi::output_before_init)??;
        let finding = self.findings.add(rules::OUTSIDE_MPI.at(site), || "MPI has not been started".into());
        self.recorder.start_as(self.member.instance, self.member.cells, self.member.ranks.as_deref(), place);
        self.recorder.writer.copy_out();
        Some(finding)
    }

    #[inline(never)]
    fn on_another_thread(&self, function: Function, site: u32) -> bool {
        let level = *self.level.get_or_init(provided_level);
        if level == Level::Any || self.has_sessions.load(Relaxed) {
            return false;
        }
        if let Level::MainThreadOnly(name) = level {
            let mut is_main = 0i32;
            // SAFETY: the world is up, any thread may ask, and the output is ours.
            if unsafe { mpi::call(args::IsThreadMain { flag: Address::of_output(&mut is_main) }) }.is_err()
                || is_main != 0
            {
                self.main_thread.store(this_thread(), Relaxed);
            } else if !is_always_allowed(function) {
                let what = || format!("another thread than the main one calls MPI, which provides {name}");
                self.findings.add(rules::FUNNELED.at(site).with(self.init.load(Relaxed)), what);
            }
            return false;
        }
        if is_always_allowed(function) {
            return false;
        }
        match self.inside.compare_exchange(0, this_thread(), AcqRel, Acquire) {
            Ok(_) => self.inside_at.store(site, Relaxed),
            Err(thread) if thread == this_thread() => return false,
            Err(_) => {
                let what = || "another thread is in MPI, which provides MPI_THREAD_SERIALIZED".into();
                self.findings.add(rules::SERIALIZED.at(site).with(self.inside_at.load(Relaxed)), what);
                return false;
            }
        }
        true
    }

    /// Whether this thread may surely call MPI now.
    #[inline(always)]
    pub fn needs_no_look(&self) -> bool {
        self.is_up() && (self.main_thread.load(Relaxed) == this_thread() || self.level.get() == Some(&Level::Any))
    }

    /// For a call while MPI is up. Returns whether [`LifeCycle::leave`] must follow.
    #[inline(always)]
    pub fn enter(&self, function: Function, site: u32) -> bool {
        self.main_thread.load(Relaxed) != this_thread() && self.on_another_thread(function, site)
    }

    pub fn leave(&self) {
        self.inside.store(0, Release);
    }
}
