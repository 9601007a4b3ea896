//! Every handle but requests: who owns it, and what happens at its last free.
//!
//! Owners are counted from the start, because a getter may hand out one handle twice long before anyone sets an
//! attribute on it. None of the functions concerned communicates.

use super::keys::{self, Attribute, Attributes};
use crate::abi::{self, Abi};
use crate::access::comms;
use crate::chain::Service;
use crate::forward::REPORTED;
use crate::symbols::Form;
use crate::{Table, mpi};
use qmpi_sdk::raw::{self, Call, OpFunction};
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Address, Function, Handle, Kind, Traits, args};
use std::ffi::c_int;

#[derive(Default)]
struct Object {
    /// How many times MPI has handed it out, as far as we saw. MPI gets each of these frees.
    handed_out: u32,
    /// Owners added by `qmpi_incref`. MPI gets none of their frees.
    added: u64,
    attributes: Option<Box<Attributes>>,
    op_function: Option<&'static OpFunction>,
}

static OBJECTS: Table<(Kind, Handle), Object> = crate::table();

pub fn set(kind: Kind, handle: Handle, attribute: Attribute) -> Option<Attribute> {
    OBJECTS.entry((kind, handle)).or_default().attributes.get_or_insert_default().set(attribute)
}

pub fn attributes<T>(kind: Kind, handle: Handle, work: impl FnOnce(&mut Attributes) -> Option<T>) -> Option<T> {
    work(OBJECTS.get_mut(&(kind, handle))?.attributes.as_mut()?)
}

pub fn incref(kind: Kind, handle: Handle) {
    OBJECTS.entry((kind, handle)).or_default().added += 1;
}

pub fn op_function(op: Handle) -> Option<usize> {
    OBJECTS.get(&(Kind::Op, op))?.op_function.map(|record| std::ptr::from_ref(record) as usize)
}

/// Deletes a handle's attributes, newest first, and forgets it. Each callback still finds the older ones.
pub fn delete_all(kind: Kind, handle: Handle, reason: c_int, call: &Call) {
    // Meanwhile a getter may hand the handle to another thread, and then it lives on.
    let is_due = |object: &Object| {
        reason != raw::REASON_FREED || kind == Kind::Message || (object.handed_out == 0 && object.added == 0)
    };
    let newest = || OBJECTS.get_mut(&(kind, handle)).filter(|object| is_due(object))?.attributes.as_mut()?.0.pop();
    while let Some(attribute) = newest() {
        attribute.delete(&mut keys::event(kind, &handle, reason, Some(call)));
    }
    OBJECTS.remove_if(&(kind, handle), |_, object| is_due(object));
}

pub fn finalize(call: &Call) {
    for comm in abi::get().into_iter().flat_map(|abi| [abi.own, abi.world]) {
        delete_all(Kind::Comm, comm, raw::REASON_FINALIZED, call);
    }
}

/// A datatype's combiner, and how many datatypes it is made of.
///
/// # Safety
/// The datatype is live.
unsafe fn envelope(datatype: Handle) -> Option<(c_int, i64)> {
    let mut counts = [0i64; 4];
    let [num_integers, num_addresses, num_large_counts, num_datatypes] =
        counts.each_mut().map(|n| Address::of(&raw mut *n));
    // SAFETY: the caller's promise. The plain form is an error for a datatype made with large counts.
    let combiner = unsafe {
        match mpi::real(Function::TYPE_GET_ENVELOPE_C) {
            0 => mpi::get(|combiner| args::TypeGetEnvelope {
                datatype,
                num_integers,
                num_addresses,
                num_datatypes,
                combiner,
            }),
            _ => mpi::get(|combiner| args::TypeGetEnvelopeC {
                datatype,
                num_integers,
                num_addresses,
                num_large_counts,
                num_datatypes,
                combiner,
            }),
        }
    };
    Some((combiner?, counts[3]))
}

/// # Safety
/// A datatype has not been freed.
unsafe fn origin(abi: &Abi, kind: Kind, handle: Handle) -> c_int {
    let is_predefined = |(combiner, _): (c_int, i64)| {
        let names =
            ["MPI_COMBINER_NAMED", "MPI_COMBINER_F90_REAL", "MPI_COMBINER_F90_COMPLEX", "MPI_COMBINER_F90_INTEGER"];
        names.iter().any(|name| abi.constant(name) == Some(combiner.into()))
    };
    match abi.name_of(kind, handle.0 as i64) {
        _ if !abi.is_live(kind, handle) => raw::ORIGIN_NULL,
        Some(_) => raw::ORIGIN_PREDEFINED,
        // SAFETY: the caller's promise.
        None if kind == Kind::Type
            && abi::running().and_then(|_| unsafe { envelope(handle) }).is_some_and(is_predefined) =>
        {
            raw::ORIGIN_PREDEFINED
        }
        None => raw::ORIGIN_USER,
    }
}

/// Whether the function may hand out a handle that the program already has.
fn is_getter(function: Function, kind: Kind) -> bool {
    let type_getters = [Function::TYPE_GET_CONTENTS, Function::TYPE_GET_CONTENTS_C, Function::FILE_GET_VIEW];
    matches!(kind, Kind::Group | Kind::Errhandler) || type_getters.contains(&function)
}

/// The handles that a successful call has written and that the program must free. `is_users` judges those that may be
/// predefined.
///
/// # Safety
/// The call is valid.
unsafe fn made<'a>(
    abi: &'a Abi,
    call: &'a Call,
    is_users: impl Fn(Kind, Handle) -> bool + 'a,
) -> impl Iterator<Item = (Kind, Handle)> + 'a {
    let outputs =
        call.function.parameters().iter().zip(call.args).filter(|(p, pointer)| {
            p.kind.is_handle() && p.kind != Kind::Request && p.output && !p.input && *pointer != 0
        });
    let unmatched = call.function == Function::IMPROBE;
    // SAFETY: MPI has written those elements. Only MPI_Type_get_contents writes an array, of its first argument's parts.
    unsafe {
        let handles = outputs.flat_map(move |(p, pointer)| {
            let count = match p.shape {
                _ if unmatched && *(call.args[3] as *const c_int) == 0 => 0,
                Shape::Array(_) if !abi.is_live(Kind::Type, Handle(call.args[0])) => 0,
                Shape::Array(room) => {
                    envelope(Handle(call.args[0])).map_or(0, |e| e.1).min(call.args[usize::from(room)] as i64)
                }
                _ => 1,
            };
            (0..count as usize).map(move |element| (p.kind, Handle(abi.read(p.kind, false, pointer, element))))
        });
        handles.filter(move |&(kind, handle)| match is_getter(call.function, kind) || kind == Kind::Message {
            true => is_users(kind, handle),
            false => abi.is_live(kind, handle),
        })
    }
}

fn op_record(call: &Call) -> Option<&'static OpFunction> {
    static RECORDS: Table<(usize, c_int), &'static OpFunction> = crate::table();
    let large = [Function::OP_CREATE, Function::OP_CREATE_C].iter().position(|&function| function == call.function)?;
    let form = large as c_int + if c_int::from(call.binding) == raw::BINDING_C { raw::OP_C } else { raw::OP_FORTRAN };
    let function = call.args[0] as usize;
    Some(*RECORDS.entry((function, form)).or_insert_with(|| Box::leak(Box::new(OpFunction { function, form }))))
}

unsafe fn make(link: *const raw::Link, call: &mut Call) -> c_int {
    // SAFETY: the call is the one that we got.
    let error = unsafe { raw::next(link, call) };
    let Some(abi) = abi::get().filter(|_| error == 0) else { return error };
    // SAFETY: it has succeeded.
    for (kind, handle) in unsafe { made(abi, call, |kind, handle| origin(abi, kind, handle) == raw::ORIGIN_USER) } {
        if is_getter(call.function, kind) {
            OBJECTS.entry((kind, handle)).or_default().handed_out += 1;
        } else {
            // Whatever stands under this value belongs to an object that was freed behind our back.
            OBJECTS.insert((kind, handle), Object { handed_out: 1, op_function: op_record(call), ..Object::default() });
            comms::forget(kind, handle);
        }
    }
    error
}

unsafe fn free(link: *const raw::Link, call: &mut Call) -> c_int {
    let (kind, pointer) = (call.function.parameters()[0].kind, call.args[0]);
    // SAFETY: the call is the one that we got, and its argument points to the program's handle.
    unsafe {
        let Some(abi) = abi::get().filter(|_| pointer != 0 && call.flags & REPORTED == 0) else {
            return raw::next(link, call);
        };
        let handle = Handle(abi.read(kind, false, pointer, 0));
        let mut has_attributes = false;
        if let Some(mut object) = OBJECTS.get_mut(&(kind, handle)) {
            if object.added > 0 {
                object.added -= 1;
                abi.write(kind, false, pointer, 0, abi.null(kind).0);
                return 0;
            }
            object.handed_out = object.handed_out.saturating_sub(1);
            if object.handed_out > 0 {
                drop(object);
                return raw::next(link, call);
            }
            has_attributes = object.attributes.is_some();
        }
        // A predefined object outlives any attempt to free it.
        if !has_attributes || origin(abi, kind, handle) == raw::ORIGIN_USER {
            delete_all(kind, handle, raw::REASON_FREED, call);
        }
        if kind == Kind::Comm {
            comms::retire(abi, handle);
        }
        let error = raw::next(link, call);
        comms::forget(kind, handle);
        error
    }
}

pub fn service(function: Function) -> Option<Service> {
    let exists = mpi::NEXT[Form::new(function, false).0].load(std::sync::atomic::Ordering::Relaxed) != 0;
    match function {
        _ if !exists || function.is(Traits::PROBES) || function == Function::REQUEST_FREE => None,
        _ if function.is(Traits::FREES) => Some(free),
        _ => function.is(Traits::MAKES).then_some(make),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_handle_origin(kind: c_int, handle: Handle) -> c_int {
    // SAFETY: a datatype has not been freed.
    abi::get().zip(Kind::of_handle(kind)).map_or(raw::ORIGIN_NULL, |(abi, kind)| unsafe { origin(abi, kind, handle) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_call_made(call: &Call, index: c_int, out: &mut Handle) -> c_int {
    // Safe Rust can ask before the call has written anything, so MPI is asked about no output; `make` has done that.
    let is_users = |abi, kind, handle| match kind {
        Kind::Type => OBJECTS.get(&(kind, handle)).is_some_and(|object| object.handed_out > 0),
        // SAFETY: it is no datatype.
        _ => unsafe { origin(abi, kind, handle) == raw::ORIGIN_USER },
    };
    let found = abi::get().filter(|_| call.function.is(Traits::MAKES)).and_then(|abi| {
        // SAFETY: the call is valid.
        unsafe { made(abi, call, |kind, handle| is_users(abi, kind, handle)) }.nth(index as usize)
    });
    found.map_or(0, |(kind, handle)| {
        *out = handle;
        kind as c_int
    })
}
