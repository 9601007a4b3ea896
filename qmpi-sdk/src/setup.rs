//! An instance of a tool: its options, its place in the chain, and what it asks of the core.

use crate::{Error, Function, Result, mpi, raw};
use std::ffi::{CString, c_int, c_void};
use std::{fmt::Display, path::Path, str::FromStr};

/// Services that cost something, so that a tool has to ask.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Want {
    /// [`mpi::output_directory`](crate::mpi::output_directory). Fails if the output folder cannot be written.
    Output = raw::WANT_OUTPUT as isize,
    /// A transfer for each receive request.
    Receives = raw::WANT_RECEIVES as isize,
    /// A transfer, and a handle of its own, for every request.
    Requests = raw::WANT_REQUESTS as isize,
    /// [`Call::path`](crate::Call::path), shared with the other tools that want it.
    Paths = raw::WANT_PATHS as isize,
}

/// An instance while it is being made.
pub struct Setup {
    pub(crate) raw: *mut raw::Tool,
    tool_name: &'static str,
}

/// An instance, at any time.
#[derive(Clone, Copy)]
pub struct Instance(pub(crate) &'static raw::Tool);

type Register = unsafe extern "C-unwind" fn(*mut raw::Tool, Option<raw::EventFn>, *mut c_void) -> c_int;

impl Instance {
    /// Its place in the chain, which grows towards MPI. Two instances whose places differ by 1 are neighbours.
    pub fn position(self) -> u32 {
        // SAFETY: instances are never freed.
        unsafe { raw::qmpi_tool_position(self.0) as u32 }
    }

    /// With [`Want::Output`], once MPI has come up: a path in the run that is the same on all ranks of this host. Add an
    /// ending of your own to it, for a file that they share.
    pub fn host_path(self) -> Option<&'static Path> {
        // SAFETY: instances are never freed.
        mpi::lasting_path(unsafe { raw::qmpi_tool_host_path(self.0) })
    }

    /// Takes it out of every function's chain. It still gets commands, and hears when MPI comes up and goes down.
    pub fn withdraw(self) {
        // SAFETY: instances are never freed, and no callback is given.
        unsafe { raw::qmpi_intercept(std::ptr::from_ref(self.0).cast_mut(), raw::FN_ALL, None, std::ptr::null_mut()) };
    }

    /// Whether `QMPI_SITE_TOOLS` names it. Such a tool must never end the job.
    pub fn is_sites(self) -> bool {
        // SAFETY: instances are never freed.
        unsafe { raw::qmpi_tool_is_sites(self.0) != 0 }
    }

    /// Whether to print a failure that the job survives. All the site's tools together get one warning a job.
    pub fn may_warn(self) -> bool {
        // SAFETY: instances are never freed.
        unsafe { raw::qmpi_tool_may_warn(self.0) != 0 }
    }

    fn on_event<F: Fn() + Sync + 'static>(self, register: Register, work: F) {
        unsafe extern "C-unwind" fn run<F: Fn()>(work: *mut c_void) {
            // SAFETY: the state is the box below, which is never freed.
            unsafe { (*work.cast::<F>())() }
        }
        let tool = std::ptr::from_ref(self.0).cast_mut();
        // SAFETY: instances are never freed, and the callback is made for this state's type.
        unsafe { register(tool, Some(run::<F>), Box::into_raw(Box::new(work)).cast()) };
    }

    /// Has `work` run when [`Tool::start`](crate::Tool::start) would.
    pub fn on_start<F: Fn() + Sync + 'static>(self, work: F) {
        self.on_event(raw::qmpi_on_start, work);
    }

    /// Has `work` run when [`Tool::stop`](crate::Tool::stop) would.
    pub fn on_stop<F: Fn() + Sync + 'static>(self, work: F) {
        self.on_event(raw::qmpi_on_stop, work);
    }

    /// Has `work` run when [`Tool::finish`](crate::Tool::finish) would, for a tool that learns only later that it needs that.
    pub fn on_finish<F: Fn() + Sync + 'static>(self, work: F) {
        self.on_event(raw::qmpi_on_finish, work);
    }
}

/// A yes or no as people type it.
pub fn parse_switch(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" | "" => Some(false),
        _ => None,
    }
}

impl Setup {
    /// For an `init` of your own, in [`describe_tool!`](crate::describe_tool).
    ///
    /// # Safety
    /// `tool` is the instance that the core has passed to the `init` that is running.
    pub unsafe fn from_raw(tool: *mut raw::Tool, tool_name: &'static str) -> Setup {
        Setup { raw: tool, tool_name }
    }

    /// The tool's name, which all its instances have in common.
    pub fn tool_name(&self) -> &'static str {
        self.tool_name
    }

    /// The instance, in a form that the tool may keep.
    pub fn instance(&self) -> Instance {
        // SAFETY: instances are never freed.
        Instance(unsafe { &*self.raw })
    }

    /// The instance's name.
    pub fn name(&self) -> String {
        // SAFETY: the instance is alive and always has a name.
        unsafe { std::ffi::CStr::from_ptr(raw::qmpi_tool_name(self.raw)) }.to_string_lossy().into()
    }

    /// A declared option as given, or else its default.
    pub fn option(&self, key: &str) -> Option<String> {
        let key = CString::new(key).ok()?;
        // SAFETY: the instance is alive, and so is the value.
        unsafe { raw::text(raw::qmpi_tool_option(self.raw, key.as_ptr())) }.map(|value| value.to_string_lossy().into())
    }

    /// An option read by `parse`, with an error that names it.
    pub fn parse_with<T, E: Display>(&self, key: &str, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<T> {
        let text = self.option(key).unwrap_or_default();
        parse(text.trim()).map_err(|why| Error::new(raw::ERR_OPTION, format!("bad option {key}={text}: {why}")))
    }

    /// An option read by its type's `FromStr`.
    pub fn parse<T: FromStr<Err: Display>>(&self, key: &str) -> Result<T> {
        self.parse_with(key, str::parse)
    }

    /// An option that is a yes or a no.
    pub fn switch(&self, key: &str) -> Result<bool> {
        self.parse_with(key, |text| parse_switch(text).ok_or("use true or false"))
    }

    /// Asks for a service.
    pub fn want(&self, what: Want) -> Result<()> {
        // SAFETY: the instance is alive.
        Error::check(unsafe { raw::qmpi_want(self.raw, what as c_int) })
    }

    /// Promises to serve the function's `_c` form where MPI lacks it.
    pub fn provide(&self, function: Function) -> Result<()> {
        // SAFETY: the instance is alive.
        Error::check(unsafe { raw::qmpi_provide(self.raw, function.0.into()) })
    }
}
