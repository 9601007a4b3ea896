//! Keeps other threads out of the tools while one thread runs their `on_finish`, at `MPI_Abort` or at exit.
//!
//! Taking the tools out of the chains stops new calls. A thread that is already inside a tool, or is blocked in MPI
//! and will return into one, needs two more links: one before the tools and one after them. They exist only where
//! threads may call MPI at once and a tool has an `on_finish`. Each costs two plain stores and a load.

use super::Process;
use crate::arch::fast_thread_local;
use crate::chain::{Next, Plan, ValidCall, service_step};
use crate::support::Table;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::*, compiler_fence};
use std::time::{Duration, Instant};

/// How long the finishing thread waits for the others to leave the tools. One of them may be blocked there.
const LEAVING_TIME: Duration = Duration::from_secs(1);
/// How long a thread that returns from MPI waits for the process to end. An exit handler may be waiting for it.
const ENDING_TIME: Duration = Duration::from_secs(2);

/// Whether one thread is running a tool's code.
#[derive(Default)]
#[repr(align(64))]
struct InTools(AtomicBool);

fast_thread_local! {
    unsafe zeroed fn own_flag() -> Cell<Option<&'static InTools>> = "qmpi_in_tools"
}

pub struct FinishGuard {
    is_enabled: AtomicBool,
    is_closed: AtomicBool,
    /// By the address of the thread's own variable, which a later thread uses again.
    threads: Table<usize, &'static InTools>,
}

/// Makes every running thread execute a memory barrier, so that their own path needs none.
fn barrier_on_all_threads() {
    for command in [libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED] {
        // SAFETY: neither command takes a pointer.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    }
}

impl FinishGuard {
    pub const fn new() -> FinishGuard {
        FinishGuard { is_enabled: AtomicBool::new(false), is_closed: AtomicBool::new(false), threads: Table::new() }
    }

    /// It takes effect when the chains are next built.
    pub fn enable(&self) {
        self.is_enabled.store(true, Release);
    }

    #[cold]
    fn register_thread(&self) -> &'static InTools {
        let flag = *self.threads.entry(own_flag().as_ptr() as usize).or_insert_with(|| Box::leak(Box::default()));
        own_flag().set(Some(flag));
        flag
    }

    #[inline(always)]
    fn flag(&self) -> &'static AtomicBool {
        &own_flag().get().unwrap_or_else(|| self.register_thread()).0
    }

    /// Says that this thread is about to run a tool's code, and returns whether it still may.
    #[inline(always)]
    fn may_enter(&self, flag: &AtomicBool) -> bool {
        flag.store(true, Relaxed);
        compiler_fence(SeqCst);
        !self.is_closed.load(Relaxed)
    }

    /// Lets no other thread into the tools, and waits for those that are there to leave.
    pub fn close(&self) {
        if !self.is_enabled.load(Acquire) {
            return;
        }
        self.flag().store(false, Relaxed);
        self.is_closed.store(true, SeqCst);
        barrier_on_all_threads();
        let deadline = Instant::now() + LEAVING_TIME;
        loop {
            std::thread::sleep(Duration::from_millis(1));
            if !self.threads.iter().any(|thread| thread.0.load(Acquire)) || Instant::now() > deadline {
                return;
            }
        }
    }

    fn after_tools(&self, call: &mut ValidCall, next: Next) -> c_int {
        let flag = self.flag();
        let returns_into_tools = flag.load(Relaxed);
        flag.store(false, Release);
        let error = next.pass(call);
        if returns_into_tools && !self.may_enter(flag) {
            flag.store(false, Release);
            std::thread::sleep(ENDING_TIME);
        }
        error
    }
}

impl Process {
    fn guard_before_tools(&self, call: &mut ValidCall, next: Next) -> c_int {
        let flag = self.finish_guard.flag();
        let was_in_tools = flag.load(Relaxed);
        if !self.finish_guard.may_enter(flag) {
            flag.store(was_in_tools, Release);
            return self.chain.call_past_tools(call).unwrap_or(0);
        }
        let error = next.pass(call);
        flag.store(was_in_tools, Release);
        error
    }

    pub(super) fn add_finish_guard(&'static self, plan: &mut Plan) {
        if !self.finish_guard.is_enabled.load(Acquire) || (plan.tools.is_empty() && plan.services.is_empty()) {
            return;
        }
        plan.before_tools.insert(0, service_step!(self => Process, Process::guard_before_tools));
        // The services run the callbacks of tools' attributes, so where there are any they are guarded too.
        let guarded = if plan.services.is_empty() { &mut plan.tools } else { &mut plan.services };
        guarded.push(service_step!(&self.finish_guard => FinishGuard, FinishGuard::after_tools));
    }
}
