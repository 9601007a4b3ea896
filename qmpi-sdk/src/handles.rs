//! Attributes on every kind of handle, and shared ownership. For applications, libraries and tools.

use crate::{Call, Error, Handle, Kind, Result, Role, Status, Transfer, raw};
use std::ffi::{c_int, c_void};

/// Why an attribute is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// [`Key::delete`] was called.
    Deleted,
    /// [`Key::set`] was called with the same key.
    Replaced,
    /// A `Wait` or a `Test` has completed the request.
    Completed,
    /// The last free, just before MPI gets it.
    Freed,
    /// `MPI_Finalize`, for `MPI_COMM_SELF` and `MPI_COMM_WORLD`.
    Finalized,
}

/// What a key's callback is told.
#[repr(transparent)]
pub struct Event(raw::Deletion);

impl Event {
    /// The kind of handle that the attribute is on.
    pub fn kind(&self) -> Kind {
        Kind::of_handle(self.0.kind).expect("the core passes a kind of handle")
    }

    /// The handle that the attribute is on.
    pub fn handle(&self) -> Handle {
        // SAFETY: the core points to a whole zero-extended word.
        unsafe { *self.0.handle.cast() }
    }

    /// The attribute's value.
    pub fn value(&self) -> usize {
        self.0.value as usize
    }

    /// Why the callback runs.
    pub fn reason(&self) -> Reason {
        match self.0.reason {
            raw::REASON_REPLACED => Reason::Replaced,
            raw::REASON_COMPLETED => Reason::Completed,
            raw::REASON_FREED => Reason::Freed,
            raw::REASON_FINALIZED => Reason::Finalized,
            _ => Reason::Deleted,
        }
    }

    /// A completed request's status. In an application this needs `libqmpi.so` linked.
    pub fn status(&self) -> Option<Status> {
        let mut status = Status::default();
        // SAFETY: the pointer is null or a status that lives as long as the event.
        (!self.0.status.is_null() && unsafe { raw::qmpi_status_read(self.0.status, 0, &mut status) } == 0)
            .then_some(status)
    }

    /// What a completed request moved, if a tool asked with [`Setup::want`](crate::Setup::want).
    pub fn transfer(&self) -> Option<&Transfer> {
        // SAFETY: null, or valid as long as the event.
        unsafe { self.0.transfer.as_ref() }
    }

    /// The call that completed or freed the handle.
    pub fn call(&self) -> Option<&Call> {
        // SAFETY: null, or a call in progress; `Call` is transparent.
        unsafe { self.0.call.cast::<Call>().as_ref() }
    }
}

/// A key's callbacks. Either may call MPI and this module.
pub trait Watcher: Sync + 'static {
    /// Runs exactly once for each attribute.
    fn deleted(&self, _event: &Event) {}
    /// Runs at every completion of a request, a persistent one's too, and before `deleted`.
    fn completed(&self, _event: &Event) {}
}

/// An attribute key. Values are words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(c_int);

impl Key {
    /// Makes a key whose attributes are reported to this watcher.
    pub fn new<W: Watcher>(watcher: &'static W) -> Result<Key> {
        unsafe extern "C-unwind" fn deleted<W: Watcher>(event: *const raw::Deletion, state: *mut c_void) {
            // SAFETY: `state` is the watcher given below, and `Event` is transparent.
            unsafe { (*state.cast::<W>()).deleted(&*event.cast()) }
        }
        unsafe extern "C-unwind" fn completed<W: Watcher>(event: *const raw::Deletion, state: *mut c_void) {
            // SAFETY: `state` is the watcher given below, and `Event` is transparent.
            unsafe { (*state.cast::<W>()).completed(&*event.cast()) }
        }
        let mut key = 0;
        // SAFETY: the callbacks match the state, which lives for ever.
        unsafe {
            let state = std::ptr::from_ref(watcher).cast_mut().cast();
            Error::check(raw::qmpi_key_create(Some(deleted::<W>), state, &mut key))?;
            Error::check(raw::qmpi_key_on_complete(key, Some(completed::<W>)))?;
        }
        Ok(Key(key))
    }

    /// Attributes that are still set keep their callbacks.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the core only writes the key's own number.
        Error::check(unsafe { raw::qmpi_key_free(&mut self.0) })
    }

    /// May replace a request handle that MPI shares between operations: use the new one from here on.
    pub fn set(self, kind: Kind, handle: &mut Handle, value: usize) -> Result<()> {
        // SAFETY: a word is as wide as any handle, and the core only compares it.
        Error::check(unsafe { raw::qmpi_attr_set(kind as c_int, (&raw mut handle.0).cast(), self.0, value as _) })
    }

    /// Sets the attribute on the request that a successful call made.
    #[inline(always)]
    pub fn set_on_request(self, call: &Call, value: usize) -> Result<()> {
        let variable = call.word(Role::Requests).filter(|_| !call.function().has(Role::RequestCount));
        let Some(variable) = variable else { return Error::check(raw::ERR_ARG) };
        // SAFETY: the argument is null or points to the program's request variable.
        Error::check(unsafe { raw::qmpi_attr_set(Kind::Request as c_int, variable as _, self.0, value as _) })
    }

    /// The attribute's value, if the handle has one under this key.
    pub fn get(self, kind: Kind, handle: Handle) -> Result<Option<usize>> {
        let (mut value, mut found) = (std::ptr::null_mut(), 0);
        // SAFETY: the three pointers lead to our own variables, and the core only compares the handle.
        let code =
            unsafe { raw::qmpi_attr_get(kind as c_int, (&raw const handle).cast(), self.0, &mut value, &mut found) };
        Error::check(code).map(|()| (found != 0).then_some(value as usize))
    }

    /// Deletes the attribute, if the handle has one under this key.
    pub fn delete(self, kind: Kind, handle: Handle) -> Result<()> {
        // SAFETY: a word is as wide as any handle, and the core only compares it.
        Error::check(unsafe { raw::qmpi_attr_delete(kind as c_int, (&raw const handle).cast(), self.0) })
    }
}

/// For a communicator, datatype, group, operation, info, window or file: one more free is needed.
pub fn incref(kind: Kind, handle: Handle) -> Result<()> {
    // SAFETY: a word is as wide as any handle, and the core only compares it.
    Error::check(unsafe { raw::qmpi_incref(kind as c_int, (&raw const handle).cast()) })
}

/// A user-defined operation's function, and which of `raw::OP_*` it is.
pub fn op_function(op: Handle) -> Result<Option<raw::OpFunction>> {
    let address = Key(raw::KEY_OP_FUNCTION).get(Kind::Op, op)?;
    // SAFETY: the core never frees these records.
    Ok(address.map(|address| unsafe { *(address as *const raw::OpFunction) }))
}
