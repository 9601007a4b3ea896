//! For applications. Without QMPI in the process, every call answers `ERR_NO_TOOL`.
//!
//! ```
//! use qmpi_sdk::{Command, app};
//! let profile = app::Target::resolve(c"profile");
//! assert!(profile.send(Command::RegionBegin(c"solve")).is_err()); // no QMPI here
//! ```

use crate::{Address, Error, Result, raw};
use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null, null_mut};

/// What `QMPI_Control` carries.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Command<'a> {
    /// Stop recording.
    Off,
    /// Resume recording.
    On,
    /// Write what is recorded through to the disk.
    Flush,
    /// The calling thread enters the region of this name.
    RegionBegin(&'a CStr),
    /// The calling thread leaves the region of this name.
    RegionEnd(&'a CStr),
    /// A number that the application wants compared between ranks, under this name.
    Value(&'a CStr, f64),
    /// A tool's own command, from `raw::CONTROL_USER` up. To send one, see [`Target::send_user`].
    User(i32, Address),
}

impl Command<'_> {
    /// # Safety
    /// `arg` is null or what `qmpi.h` says for this command, and outlives the result.
    #[inline(always)]
    pub(crate) unsafe fn from_raw(command: c_int, arg: *mut c_void) -> Result<Self, c_int> {
        // SAFETY: a command that takes a name comes with null or a terminated one, which outlives the result.
        let name = |text| unsafe { raw::text(text) }.ok_or(raw::ERR_ARG);
        Ok(match command {
            raw::CONTROL_OFF => Command::Off,
            raw::CONTROL_ON => Command::On,
            raw::CONTROL_FLUSH => Command::Flush,
            raw::CONTROL_REGION_BEGIN => Command::RegionBegin(name(arg.cast())?),
            raw::CONTROL_REGION_END => Command::RegionEnd(name(arg.cast())?),
            raw::CONTROL_VALUE => {
                // SAFETY: this command comes with null or a `qmpi_value`.
                let value = unsafe { arg.cast::<raw::Value>().as_ref() }.ok_or(raw::ERR_ARG)?;
                Command::Value(name(value.name)?, value.value)
            }
            raw::CONTROL_USER.. => Command::User(command, Address(arg as usize)),
            _ => return Err(raw::ERR_UNHANDLED),
        })
    }
}

/// An instance's name, or `*`, looked up once.
#[derive(Clone, Copy)]
pub struct Target(Option<&'static raw::Target>);

impl Target {
    /// Looks the name up. If no instance has it, every command to the target answers `ERR_NO_TOOL`.
    pub fn resolve(tool: &CStr) -> Target {
        let mut target = null();
        // SAFETY: both pointers are valid, and targets are never freed.
        unsafe {
            raw::QMPI_Control_resolve(tool.as_ptr(), &mut target);
            Target(target.as_ref())
        }
    }

    /// Sends one of the commands that all tools share.
    #[inline]
    pub fn send(self, command: Command) -> Result<()> {
        let value;
        let (command, arg) = match command {
            Command::Off => (raw::CONTROL_OFF, null()),
            Command::On => (raw::CONTROL_ON, null()),
            Command::Flush => (raw::CONTROL_FLUSH, null()),
            Command::RegionBegin(name) => (raw::CONTROL_REGION_BEGIN, name.as_ptr()),
            Command::RegionEnd(name) => (raw::CONTROL_REGION_END, name.as_ptr()),
            Command::Value(name, number) => {
                value = raw::Value { name: name.as_ptr(), value: number };
                (raw::CONTROL_VALUE, (&raw const value).cast())
            }
            Command::User(..) => return Error::check(raw::ERR_ARG),
        };
        // SAFETY: `arg` is what each shared command takes.
        unsafe { self.send_user(command, arg.cast_mut().cast()) }
    }

    /// Sends a command of the tool's own.
    ///
    /// # Safety
    /// `arg` is what the tool expects with this command.
    #[inline]
    pub unsafe fn send_user(self, command: i32, arg: *mut c_void) -> Result<()> {
        let Some(target) = self.0 else { return Error::check(raw::ERR_NO_TOOL) };
        // SAFETY: the target is the core's own, and the tool expects `arg` with this command.
        Error::check(unsafe { (target.send)(target, command, arg) })
    }
}

/// Sends a command to the instance of that name, or to all for `*`.
pub fn control(tool: &CStr, command: Command) -> Result<()> {
    Target::resolve(tool).send(command)
}

/// Loads one more tool, after those of `QMPI_TOOLS`.
pub fn add_tool(spec: &CStr) -> Result<()> {
    // SAFETY: the string is terminated.
    Error::check(unsafe { raw::QMPI_Tool_add(spec.as_ptr()) })
}

/// The instances' names in chain order.
pub fn tools() -> Result<Vec<String>> {
    let (mut count, mut names) = (0, null_mut());
    // SAFETY: on success the list holds `count` strings until we free it.
    unsafe {
        Error::check(raw::QMPI_Tool_get_initialized(&mut count, &mut names))?;
        let list = (0..count as usize).map(|i| CStr::from_ptr(*names.add(i)).to_string_lossy().into()).collect();
        raw::QMPI_Tool_list_free(&mut names);
        Ok(list)
    }
}
