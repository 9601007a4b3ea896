//! Attributes and shared ownership: the public functions, which check their arguments and change nothing on an error.

pub mod keys;
pub mod objects;
pub mod request_pool;
mod request_table;
pub mod requests;
pub mod stand_ins;

use crate::abi::{self, Abi};
use crate::chain;
use keys::Key;
use qmpi_sdk::{Handle, Kind, raw};
use std::ffi::c_int;

/// The handle that a program's pointer leads to.
///
/// # Safety
/// The pointer is null or points to a handle of that kind.
#[inline(always)]
unsafe fn checked(kind: c_int, pointer: u64) -> Result<(&'static Abi, Kind, Handle), c_int> {
    let kind = Kind::of_handle(kind).ok_or(raw::ERR_KIND)?;
    crate::tools::ensure_loaded();
    let abi = abi::get().ok_or(raw::ERR_NO_MPI)?;
    // SAFETY: the caller's promise.
    let handle = (pointer != 0).then(|| Handle(unsafe { abi.read(kind, false, pointer, 0) })).ok_or(raw::ERR_HANDLE)?;
    // MPI_MESSAGE_NO_PROC stands for any number of messages.
    let is_shared_message = kind == Kind::Message && abi.name_of(kind, handle.0 as i64).is_some();
    if abi.is_live(kind, handle) && !is_shared_message { Ok((abi, kind, handle)) } else { Err(raw::ERR_HANDLE) }
}

#[inline]
fn code(work: impl FnOnce() -> Result<(), c_int>) -> c_int {
    work().err().unwrap_or(raw::SUCCESS)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn qmpi_attr_set(kind: c_int, pointer: u64, key: c_int, value: usize) -> c_int {
    // SAFETY: the pointer is null or leads to a handle, which we may replace.
    unsafe {
        if kind == Kind::Request as c_int && requests::set_on_shared(pointer, key, value).is_some() {
            return raw::SUCCESS;
        }
        set(kind, pointer, key, value)
    }
}

#[inline(never)]
unsafe extern "C-unwind" fn set(kind: c_int, pointer: u64, key: c_int, value: usize) -> c_int {
    code(|| {
        // SAFETY: the caller's promise.
        let (abi, kind, mut handle) = unsafe { checked(kind, pointer) }?;
        let attribute = Key::find(key).ok_or(raw::ERR_KEY)?.attribute(value);
        let replaced = match kind {
            Kind::Request => {
                chain::require(chain::REQUEST_ATTRIBUTES);
                // SAFETY: as above.
                unsafe { requests::set(abi, pointer, &mut handle, attribute) }?
            }
            Kind::Message => {
                chain::require(chain::MESSAGE_ATTRIBUTES);
                objects::set(kind, handle, attribute)
            }
            _ => objects::set(kind, handle, attribute),
        };
        replaced.inspect(|old| old.delete(&mut keys::event(kind, &handle, raw::REASON_REPLACED, None)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn qmpi_attr_get(
    kind: c_int,
    pointer: u64,
    key: c_int,
    value: Option<&mut usize>,
    found: Option<&mut c_int>,
) -> c_int {
    code(|| {
        // SAFETY: the pointer is null or leads to a handle.
        let (_, kind, handle) = unsafe { checked(kind, pointer) }?;
        let (value, found) = value.zip(found).ok_or(raw::ERR_ARG)?;
        let answer = match (key, kind) {
            (raw::KEY_OP_FUNCTION, Kind::Op) => objects::op_function(handle),
            _ if !keys::exists(key) => return Err(raw::ERR_KEY),
            (_, Kind::Request) => requests::attributes(handle, |list| list.get(key)),
            _ => objects::attributes(kind, handle, |list| list.get(key)),
        };
        *value = answer.unwrap_or(*value);
        *found = answer.is_some().into();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn qmpi_attr_delete(kind: c_int, pointer: u64, key: c_int) -> c_int {
    code(|| {
        // SAFETY: the pointer is null or leads to a handle.
        let (_, kind, handle) = unsafe { checked(kind, pointer) }?;
        let removed = match kind {
            _ if !keys::exists(key) => return Err(raw::ERR_KEY),
            Kind::Request => requests::attributes(handle, |list| list.remove(key)),
            _ => objects::attributes(kind, handle, |list| list.remove(key)),
        };
        removed.inspect(|old| old.delete(&mut keys::event(kind, &handle, raw::REASON_DELETED, None)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn qmpi_incref(kind: c_int, pointer: u64) -> c_int {
    code(|| {
        Kind::of_handle(kind).filter(|&kind| kind as u8 <= Kind::File as u8).ok_or(raw::ERR_KIND)?;
        // SAFETY: the pointer is null or leads to a handle.
        let (_, kind, handle) = unsafe { checked(kind, pointer) }?;
        objects::incref(kind, handle);
        Ok(())
    })
}
