//! Attribute keys, attributes and shared ownership. On an error, nothing changes.

use super::{answer, code_of};
use crate::abi::{HandleVariable, Mpi};
use crate::runtime::PROCESS;
use crate::services::{Demand, RawCallback, Services};
use qmpi_model::{Handle, Kind};
use qmpi_sdk::raw;
use std::ffi::c_int;

/// The program's variable, with a handle that can carry attributes.
struct Subject {
    mpi: &'static Mpi,
    kind: Kind,
    variable: HandleVariable,
}

impl Subject {
    /// # Safety
    /// The address is null or that of a handle of this kind, for as long as the result is used.
    #[inline(always)]
    unsafe fn at(kind: c_int, address: u64) -> Result<Subject, c_int> {
        let kind = Kind::of_handle(kind).ok_or(raw::ERR_KIND)?;
        PROCESS.ensure_attached();
        let mpi = PROCESS.services.mpi().ok_or(raw::ERR_NO_MPI)?;
        // SAFETY: the address is null or that of such a handle.
        let variable = unsafe { HandleVariable::at(mpi, kind, address) };
        let variable = variable.filter(|variable| Services::can_carry_attributes(mpi, kind, variable.get()));
        Ok(Subject { mpi, kind, variable: variable.ok_or(raw::ERR_HANDLE)? })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn qmpi_key_create(
    on_delete: RawCallback,
    state: usize,
    key: Option<&mut c_int>,
) -> c_int {
    let Some(key) = key else { return raw::ERR_ARG };
    let owner = PROCESS.owner_of_callback(on_delete.map_or(0, |callback| callback as usize));
    // SAFETY: the caller gives this state with this callback.
    let made = unsafe { PROCESS.services.keys.create(on_delete, state, owner) };
    if answer(key, made) { raw::SUCCESS } else { raw::ERR_LIMIT }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn qmpi_key_on_complete(key: c_int, on_complete: RawCallback) -> c_int {
    let Some(key) = PROCESS.services.keys.find(key) else { return raw::ERR_KEY };
    let owner = PROCESS.owner_of_callback(on_complete.map_or(0, |callback| callback as usize));
    // SAFETY: the callback takes the state that the key was made with.
    unsafe { key.set_on_complete(on_complete, owner) };
    raw::SUCCESS
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_key_free(key: Option<&mut c_int>) -> c_int {
    code_of(|| {
        let number = key.ok_or(raw::ERR_ARG)?;
        PROCESS.services.keys.find(*number).ok_or(raw::ERR_KEY)?.free();
        *number = raw::KEY_INVALID;
        Ok(())
    })
}

#[inline(never)]
unsafe extern "C-unwind" fn set_any_attribute(kind: c_int, address: u64, key: c_int, value: usize) -> c_int {
    code_of(|| {
        // SAFETY: the address is null or that of a handle of this kind, which we may replace.
        let Subject { mpi, kind, variable } = unsafe { Subject::at(kind, address) }?;
        PROCESS.services.keys.find(key).ok_or(raw::ERR_KEY)?;
        PROCESS.require(Demand::for_attributes_on(kind));
        PROCESS.services.set_attribute(mpi, kind, variable, key, value)
    })
}

#[inline(never)]
unsafe extern "C-unwind" fn set_request_attribute(request: Handle, address: u64, key: c_int, value: usize) -> c_int {
    if PROCESS.services.add_request_attribute(request, key, value) {
        return raw::SUCCESS;
    }
    // SAFETY: the address is that of the request, which we may replace.
    unsafe { set_any_attribute(Kind::Request as c_int, address, key, value) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_attr_set(kind: c_int, address: u64, key: c_int, value: usize) -> c_int {
    let services = &PROCESS.services;
    if kind == Kind::Request as c_int
        && PROCESS.is_in_effect(Demand::REQUEST_ATTRIBUTES)
        && let Some(mpi) = services.running_mpi()
        // SAFETY: the address is null or that of a request, which we may replace.
        && let Some(request) = unsafe { HandleVariable::at(mpi, Kind::Request, address) }
    {
        if services.set_attribute_quickly(mpi, request, key, value) {
            return raw::SUCCESS;
        }
        // SAFETY: the address is that of the request.
        return unsafe { set_request_attribute(request.get(), address, key, value) };
    }
    // SAFETY: the address is null or that of a handle of this kind, which we may replace.
    unsafe { set_any_attribute(kind, address, key, value) }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_attr_get(
    kind: c_int,
    address: u64,
    key: c_int,
    value: Option<&mut usize>,
    found: Option<&mut c_int>,
) -> c_int {
    code_of(|| {
        // SAFETY: the address is null or that of a handle of this kind.
        let subject = unsafe { Subject::at(kind, address) }?;
        let (value, found) = value.zip(found).ok_or(raw::ERR_ARG)?;
        *found = answer(value, PROCESS.services.attribute(subject.kind, subject.variable.get(), key)?).into();
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_attr_delete(kind: c_int, address: u64, key: c_int) -> c_int {
    code_of(|| {
        // SAFETY: the address is null or that of a handle of this kind.
        let subject = unsafe { Subject::at(kind, address) }?;
        PROCESS.services.delete_attribute(subject.kind, subject.variable.get(), key)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_incref(kind: c_int, address: u64) -> c_int {
    code_of(|| {
        Kind::of_handle(kind).filter(|&kind| Services::can_be_shared(kind)).ok_or(raw::ERR_KIND)?;
        // SAFETY: the address is null or that of a handle of this kind.
        let subject = unsafe { Subject::at(kind, address) }?;
        PROCESS.services.add_owner(subject.kind, subject.variable.get());
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_handle_origin(kind: c_int, handle: Handle) -> c_int {
    let Some((mpi, kind)) = PROCESS.services.mpi().zip(Kind::of_handle(kind)) else { return raw::ORIGIN_NULL };
    // SAFETY: MPI is asked only about a datatype, and the tool keeps that alive meanwhile.
    let live = unsafe {
        if kind == Kind::Type { PROCESS.services.live_datatype(mpi, handle) } else { mpi.live(kind, handle) }
    };
    match live {
        None => raw::ORIGIN_NULL,
        Some(object) if Services::is_predefined(mpi, object) => raw::ORIGIN_PREDEFINED,
        Some(_) => raw::ORIGIN_USER,
    }
}
