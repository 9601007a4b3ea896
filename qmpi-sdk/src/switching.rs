//! Leaving the chain and coming back, and commands from outside the job.

use crate::{Call, Command, Error, Function, Instance, Result, raw};
use std::ffi::{CString, c_int, c_void};
use std::time::Duration;

/// The requests of an `MPI_Waitall` that have not completed.
pub struct OpenRequests<'a> {
    /// The call.
    pub call: &'a Call,
    /// Their indices in its array.
    pub indices: &'a [c_int],
    /// Some of them could not be asked about, and may be complete.
    pub is_rough: bool,
}

impl Instance {
    fn as_raw(self) -> *mut raw::Tool {
        std::ptr::from_ref(self.0).cast_mut()
    }

    /// Takes it out of the chain of every function but those that stay, so that calls cost what they would without it. What
    /// it [wants](crate::Setup::want) lapses. This and [`rejoin`](Self::rejoin) take milliseconds, and the loader's lock.
    pub fn leave<F: Fn(Function) -> bool>(self, stays: F) {
        unsafe extern "C-unwind" fn ask<F: Fn(Function) -> bool>(stays: *mut c_void, function: c_int) -> c_int {
            // SAFETY: the state is the closure below, which outlives the call that asks.
            Function::numbered(function).is_some_and(unsafe { &*stays.cast::<F>() }).into()
        }
        // SAFETY: instances are never freed, and the core asks only before it returns.
        unsafe { raw::qmpi_tool_leave(self.as_raw(), Some(ask::<F>), (&raw const stays).cast_mut().cast()) };
    }

    /// Puts it back. Every call that begins afterwards passes it.
    pub fn rejoin(self) {
        // SAFETY: instances are never freed.
        unsafe { raw::qmpi_tool_rejoin(self.as_raw()) };
    }

    /// Has the commands of `qmpi control` come to `obey`, on a thread that must not call MPI. The tool then leaves and rejoins
    /// by itself. Without this, they come to [`Tool::control`](crate::Tool::control), and QMPI does that for it.
    pub fn on_outside_command<F: Fn(Command) -> Result<()> + Sync + 'static>(self, obey: F) {
        unsafe extern "C-unwind" fn run<F: Fn(Command) -> Result<()>>(
            obey: *mut c_void,
            command: c_int,
            arg: *mut c_void,
        ) -> c_int {
            // SAFETY: the state is the box below, which is never freed, and these commands have no argument.
            let (obey, command) = unsafe { (&*obey.cast::<F>(), Command::from_raw(command, arg)) };
            command.and_then(|command| obey(command).map_err(|error| error.code)).err().unwrap_or(raw::SUCCESS)
        }
        // SAFETY: instances are never freed, and the callback is made for this state's type.
        unsafe { raw::qmpi_on_outside_command(self.as_raw(), Some(run::<F>), Box::into_raw(Box::new(obey)).cast()) };
    }

    /// For a tool that the job depends on: `qmpi control` is told that it takes no commands.
    pub fn refuse_outside_commands(self) {
        self.on_outside_command(|_| Error::check(raw::ERR_UNHANDLED));
    }

    /// For a tool that listens: the names of the instances that it can reach.
    pub fn outside_targets(self) -> impl Iterator<Item = String> {
        // SAFETY: instances and their names are never freed.
        let name = move |index| unsafe { raw::text(raw::qmpi_outside_target(self.0, index)) };
        (0..).map_while(name).map(|name| name.to_string_lossy().into())
    }

    /// Gives one of those `raw::CONTROL_ON`, `CONTROL_OFF` or `CONTROL_FLUSH`.
    pub fn send_from_outside(self, name: &str, command: c_int) -> Result<()> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: instances are never freed, and the name is terminated.
        Error::check(unsafe { raw::qmpi_outside_command(self.0, name.as_ptr(), command) })
    }

    /// Has QMPI ask MPI about the requests of each `MPI_Waitall` for at most this long, and tell `note` of those that stay
    /// open. It needs [`Want::Requests`](crate::Want::Requests).
    pub fn on_open_requests<F: Fn(OpenRequests) + Sync + 'static>(self, limit: Duration, note: F) {
        unsafe extern "C-unwind" fn run<F: Fn(OpenRequests)>(
            note: *mut c_void,
            call: *const raw::Call,
            open: *const c_int,
            count: c_int,
            is_rough: c_int,
        ) {
            // SAFETY: the state is the box below, and the core lends the call and that many indices. `Call` is transparent.
            unsafe {
                let indices = std::slice::from_raw_parts(open, count as usize);
                (*note.cast::<F>())(OpenRequests { call: &*call.cast(), indices, is_rough: is_rough != 0 });
            }
        }
        let state = Box::into_raw(Box::new(note)).cast();
        // SAFETY: instances are never freed, and the callback is made for this state's type.
        unsafe { raw::qmpi_on_open_requests(self.as_raw(), limit.as_secs_f64(), Some(run::<F>), state) };
    }
}
