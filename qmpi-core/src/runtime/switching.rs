//! Tools that leave the chain and come back, and commands from outside the job.
//!
//! Most tools expect to run only on the program's threads. Their commands wait in a mailbox, and for that time every function
//! has one more link, which delivers them.

use super::Process;
use super::wiring::wanted_by;
use crate::chain::{Instance, Next, Plan, ValidCall, service_step};
use crate::support::keeping_errno;
use parking_lot::Mutex;
use qmpi_model::{Function, Traits};
use qmpi_sdk::raw;
use std::collections::VecDeque;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::*};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

/// How long a sender waits for the program's next MPI call.
const PATIENCE: Duration = Duration::from_millis(300);

struct Letter {
    to: &'static Instance,
    command: c_int,
    answer: SyncSender<c_int>,
}

pub struct Mailbox {
    letters: Mutex<VecDeque<Letter>>,
    /// One thread at a time delivers, so that commands keep their order.
    is_delivering: AtomicBool,
}

impl Mailbox {
    pub const fn new() -> Mailbox {
        Mailbox { letters: Mutex::new(VecDeque::new()), is_delivering: AtomicBool::new(false) }
    }
}

impl Process {
    pub fn leave(&'static self, instance: &Instance, stays: impl FnMut(Function) -> bool) {
        if instance.leave(stays) && instance.is_active() {
            self.update_chains();
        }
    }

    /// The services that end requests are in effect first. Otherwise a thread could hand a stand-in straight to MPI.
    pub fn rejoin(&'static self, instance: &Instance) {
        if instance.is_active() {
            self.require(wanted_by(instance));
        }
        if instance.rejoin() && instance.is_active() {
            self.update_chains();
        }
    }

    pub fn outside_targets(&self, listener: &Instance) -> impl Iterator<Item = &'static Instance> {
        self.instances.active().filter(move |instance| {
            let is_allowed = listener.is_sites() || !instance.is_sites();
            is_allowed
                && !instance.is_added.load(Relaxed)
                && !instance.is_bound.load(Relaxed)
                && instance.position != listener.position
        })
    }

    pub fn command_from_outside(&'static self, to: &'static Instance, command: c_int) -> c_int {
        let own_callback = *to.outside_control.lock();
        if let Some(control) = own_callback {
            // SAFETY: the tool gave this state with this callback, and these commands have no argument.
            return unsafe { (control.callback)(control.state as _, command, std::ptr::null_mut()) };
        }
        let (answer, answered) = sync_channel(1);
        self.mailbox.letters.lock().push_back(Letter { to, command, answer });
        self.update_chains();
        answered.recv_timeout(PATIENCE).unwrap_or(raw::ERR_PENDING)
    }

    fn deliver(&'static self, to: &Instance, command: c_int) -> c_int {
        let code = to.command(command);
        if command == raw::CONTROL_FLUSH || ![raw::SUCCESS, raw::ERR_UNHANDLED].contains(&code) {
            return code;
        }
        if command == raw::CONTROL_ON {
            self.rejoin(to);
        } else {
            self.leave(to, Function::is_followed_while_off);
        }
        raw::SUCCESS
    }

    fn deliver_all(&'static self, call: &mut ValidCall, next: Next) -> c_int {
        if self.services.running_mpi().is_some() && !self.mailbox.is_delivering.swap(true, Acquire) {
            keeping_errno(|| {
                let mut answers = Vec::new();
                let take_next = || self.mailbox.letters.lock().pop_front();
                while let Some(Letter { to, command, answer }) = take_next() {
                    answers.push((answer, self.deliver(to, command)));
                }
                self.update_chains();
                for (answer, code) in answers {
                    // The sender may have stopped waiting.
                    let _ = answer.send(code);
                }
            });
            self.mailbox.is_delivering.store(false, Release);
            // The call that has brought a command already obeys it.
            if self.mailbox.letters.lock().is_empty() {
                return self.chain.call_from_top(call).unwrap_or(0);
            }
        }
        next.pass(call)
    }

    pub(super) fn add_delivery_step(&'static self, function: Function, plan: &mut Plan) {
        // These are the calls that a program makes in its loops, and only from threads that may call MPI.
        let is_usual = function.is(Traits::MOVES_DATA | Traits::PROBES | Traits::COMPLETES | Traits::STARTS)
            || [Function::COMM_RANK, Function::COMM_SIZE, Function::FINALIZE].contains(&function);
        if is_usual && !self.mailbox.letters.lock().is_empty() {
            plan.before_tools.insert(0, service_step!(self => Process, Process::deliver_all));
        }
    }
}
