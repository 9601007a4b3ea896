//! Thread-local state of the fast path, in the initial-exec model: one load finds it, and no call.

use crate::names::FortranName;
use qmpi_sdk::raw::{Call, Link};
use std::cell::Cell;

/// Defines a function that returns this thread's own value of a type. The value starts as zeros and is never dropped.
///
/// Zeros must be a valid value, and the type must not be `Sync`, so that the reference stays on its thread.
macro_rules! fast_thread_local {
    ($(#[$attribute:meta])* $visibility:vis unsafe zeroed fn $name:ident() -> $type:ty = $symbol:literal) => {
        std::arch::global_asm!(
            concat!(".pushsection .tbss.", $symbol, ",\"awT\",@nobits"),
            concat!(".globl ", $symbol),
            concat!(".hidden ", $symbol),
            concat!(".type ", $symbol, ",@object"),
            ".balign 16",
            concat!($symbol, ": .zero {size}"),
            concat!(".size ", $symbol, ", {size}"),
            ".popsection",
            size = const size_of::<$type>(),
        );

        $(#[$attribute])*
        #[inline(always)]
        $visibility fn $name() -> &'static $type {
            // SAFETY: the variable is defined above with the type's size. The macro's user vouches that zeros are a
            // valid value.
            unsafe { &*($crate::arch::thread_local_address!($symbol) as *const $type) }
        }
    };
}
pub(crate) use fast_thread_local;

/// The thread-local state that the assembly reads and writes.
#[repr(C)]
pub struct ThreadBlock {
    /// The Fortran call that is on its way through the binding.
    pub fortran_note: Cell<FortranNote>,
    /// The return address of that call.
    pub fortran_caller: Cell<usize>,
    /// Every note that a gate has taken, or-ed together.
    pub taken_notes: Cell<FortranNote>,
    pub wrapper: WrapperCell,
    /// The application's return address, while a PMPI tool's wrapper runs whose call is not awaited.
    pub unawaited_caller: Cell<usize>,
}

fast_thread_local! {
    pub unsafe zeroed fn thread_block() -> ThreadBlock = "qmpi_thread"
}

/// Which Fortran routine the program has called. A gate turns its low half into a call's header.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct FortranNote(pub(super) u64);

impl FortranNote {
    pub const NONE: FortranNote = FortranNote(0);
    const BINDING_SHIFT: u32 = 16;
    const WATCHED: u64 = 1 << 32;
    const NAME_SHIFT: u32 = 33;

    /// The low 16 bits hold the function's number plus one, so that no note is 0.
    pub fn new(name: FortranName) -> FortranNote {
        let function = u64::from(name.function().0 + 1);
        let binding = u64::from(name.binding()) << Self::BINDING_SHIFT;
        FortranNote(function | binding | (name.index() as u64) << Self::NAME_SHIFT)
    }

    /// The note of a call whose return is watched, because it may never come to a gate.
    pub fn watched(self) -> FortranNote {
        FortranNote(self.0 | Self::WATCHED)
    }

    pub fn is_watched(self) -> bool {
        self.0 & Self::WATCHED != 0
    }

    pub fn name(self) -> FortranName {
        FortranName::at((self.0 >> Self::NAME_SHIFT) as usize)
    }
}

/// The PMPI tool's wrapper that is running on this thread. It is cleared whenever control leaves the tool through an
/// entry of ours, and when an error handler jumps out of the wrapper, so nothing stale is left.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RunningWrapper {
    /// The tool's link. If it is null, no wrapper runs and the other fields mean nothing.
    pub link: *const Link,
    /// The call that the wrapper was given.
    pub call: *const Call,
    pub progress: Progress,
}

/// What a running wrapper has done about its call.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub enum Progress {
    /// It has yet to pass the call on.
    Waiting = 0,
    PassedOn,
    /// It has called the same function, but not in a way that looks like the program's call.
    Replaced,
}

/// Holds a [`RunningWrapper`]. It is read a word at a time, as it is written: a wider read would have to wait.
#[repr(C)]
pub struct WrapperCell {
    pub(super) link: Cell<*const Link>,
    pub(super) call: Cell<*const Call>,
    pub(super) progress: Cell<Progress>,
}

impl WrapperCell {
    #[inline(always)]
    pub fn get(&self) -> RunningWrapper {
        // SAFETY: each pointer leads to a cell of this thread's own.
        unsafe {
            RunningWrapper {
                link: self.link.as_ptr().read_volatile(),
                call: self.call.as_ptr().read_volatile(),
                progress: self.progress.as_ptr().read_volatile(),
            }
        }
    }

    #[inline(always)]
    pub fn set(&self, running: RunningWrapper) {
        self.link.set(running.link);
        self.call.set(running.call);
        self.progress.set(running.progress);
    }

    #[inline(always)]
    pub fn is_running(&self) -> bool {
        !self.link.get().is_null()
    }

    #[inline(always)]
    pub fn progress(&self) -> Progress {
        self.progress.get()
    }

    #[inline(always)]
    pub fn clear(&self) {
        self.link.set(std::ptr::null());
    }
}
