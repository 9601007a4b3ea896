//! Every handle but requests: who owns it, and what happens at its last free.
//!
//! Owners are counted from the start, because a getter may hand out one handle twice long before anyone sets an
//! attribute on it. None of the functions concerned communicates.

use super::Services;
use super::handle_table::HandleTable;
use super::keys::{self, Attribute, Attributes};
use crate::abi::{HandleVariable, LiveHandle, Mpi, ProgramArray};
use crate::chain::{Flags, Next, Step, ValidCall, service_step};
use crate::names::Form;
use crate::support::Table;
use qmpi_model::{Function, Handle, Kind, Role, Shape, Traits};
use qmpi_sdk::raw::{self, OpFunction};
use std::ffi::c_int;

#[derive(Clone, Default)]
struct Object {
    /// How many times MPI has handed it out, as far as we saw. MPI gets each of these frees.
    handed_out: u32,
    /// Owners that `qmpi_incref` has added. MPI gets none of their frees.
    added_owners: u64,
    attributes: Option<Box<Attributes>>,
    op_function: Option<&'static OpFunction>,
}

impl Object {
    const NEW: Object = Object { handed_out: 1, added_owners: 0, attributes: None, op_function: None };

    fn release(&mut self) -> Release {
        if self.added_owners > 0 {
            self.added_owners -= 1;
            return Release::AddedOwner;
        }
        self.handed_out = self.handed_out.saturating_sub(1);
        if self.handed_out > 0 { Release::NotLast } else { Release::Last { has_attributes: self.attributes.is_some() } }
    }
}

/// What a free means for the object.
enum Release {
    /// An added owner lets go, which MPI does not hear of.
    AddedOwner,
    /// MPI gets the free, and has handed the object out more often.
    NotLast,
    Last {
        has_attributes: bool,
    },
}

pub struct Objects {
    by_handle: HandleTable<Object, 256>,
    /// One record for each function and form. They are never freed, because `qmpi_attr_get` hands out their addresses.
    op_functions: Table<(usize, c_int), &'static OpFunction>,
}

impl Objects {
    pub const fn new() -> Objects {
        Objects { by_handle: HandleTable::new(), op_functions: Table::new() }
    }

    fn change<T>(&self, kind: Kind, handle: Handle, work: impl FnOnce(&mut Object) -> T) -> T {
        self.by_handle.with((kind, handle), |object| work(object.get_or_insert_default()))
    }

    pub fn set_attribute(&self, kind: Kind, handle: Handle, attribute: Attribute) -> Option<Attribute> {
        self.change(kind, handle, |object| object.attributes.get_or_insert_default().set(attribute))
    }

    pub fn with_attributes<T>(
        &self,
        kind: Kind,
        handle: Handle,
        work: impl FnOnce(&mut Attributes) -> Option<T>,
    ) -> Option<T> {
        self.by_handle.with((kind, handle), |object| work(object.as_mut()?.attributes.as_mut()?))
    }

    pub fn add_owner(&self, kind: Kind, handle: Handle) {
        self.change(kind, handle, |object| object.added_owners += 1);
    }

    fn hand_out(&self, kind: Kind, handle: Handle) {
        self.change(kind, handle, |object| object.handed_out += 1);
    }

    /// Whatever stands under the handle belongs to an object that was freed behind our back.
    #[inline(always)]
    fn enter(&self, kind: Kind, handle: Handle, object: Object) {
        self.by_handle.with((kind, handle), |place| *place = Some(object));
    }

    pub fn op_function(&self, op: Handle) -> Option<&'static OpFunction> {
        self.by_handle.with((Kind::Op, op), |object| object.as_ref()?.op_function)
    }

    fn op_function_of(&self, call: &ValidCall) -> Option<&'static OpFunction> {
        let function = call.word(Role::UserFunction)? as usize;
        let form = match (c_int::from(call.binding) == raw::BINDING_C, call.function == Function::OP_CREATE_C) {
            (true, false) => raw::OP_C,
            (true, true) => raw::OP_C_LARGE,
            (false, false) => raw::OP_FORTRAN,
            (false, true) => raw::OP_FORTRAN_LARGE,
        };
        Some(
            *self
                .op_functions
                .entry((function, form))
                .or_insert_with(|| Box::leak(Box::new(OpFunction { function, form }))),
        )
    }
}

/// Whether the function may hand out a handle that the program already has.
pub fn is_getter(function: Function, kind: Kind) -> bool {
    matches!(kind, Kind::Group | Kind::Errhandler)
        || matches!(function, Function::TYPE_GET_CONTENTS | Function::TYPE_GET_CONTENTS_C | Function::FILE_GET_VIEW)
}

/// How many datatypes `MPI_Type_get_contents` writes, which is the only function that writes an array of handles.
fn part_count(mpi: &Mpi, call: &ValidCall) -> Option<i64> {
    // SAFETY: the program is passing the datatype to MPI.
    let datatype = unsafe { mpi.live(Kind::Type, call.handle(Role::Datatype)?) }?;
    Some(mpi.envelope(datatype)?.datatypes)
}

/// The handles, other than requests, that a successful call has written.
pub fn output_handles<'a>(mpi: &'a Mpi, call: &'a ValidCall) -> impl Iterator<Item = (Kind, Handle)> + 'a {
    let has_outputs = !call.flag_is_false(mpi);
    let outputs = call.function.parameters().iter().zip(call.args).filter(move |(parameter, _)| {
        has_outputs
            && parameter.kind.is_handle()
            && parameter.kind != Kind::Request
            && parameter.output
            && !parameter.input
    });
    outputs.flat_map(|(parameter, address)| {
        let length = match parameter.shape {
            Shape::Array(room) => part_count(mpi, call).unwrap_or(0).min(call.args[usize::from(room)] as i64).max(0),
            _ => 1,
        };
        // SAFETY: the argument is null or has room for that many handles.
        let handles = unsafe { ProgramArray::new(mpi, parameter.kind, false, address, length as usize) };
        handles.iter().map(|word| (parameter.kind, Handle(word)))
    })
}

/// Those of the outputs that the program must free. `is_users` judges those that may be predefined.
fn made_handles<'a>(
    mpi: &'a Mpi,
    call: &'a ValidCall,
    is_users: impl Fn(Kind, Handle) -> bool + 'a,
) -> impl Iterator<Item = (Kind, Handle)> + 'a {
    output_handles(mpi, call).filter(move |&(kind, handle)| {
        let may_be_predefined = is_getter(call.function, kind) || kind == Kind::Message;
        mpi.looks_valid(kind, handle) && (!may_be_predefined || is_users(kind, handle))
    })
}

impl Services {
    /// Whether an object is MPI's own, so that the program does not free it.
    pub fn is_predefined(mpi: &Mpi, object: LiveHandle) -> bool {
        const COMBINERS: [&str; 4] =
            ["MPI_COMBINER_NAMED", "MPI_COMBINER_F90_REAL", "MPI_COMBINER_F90_COMPLEX", "MPI_COMBINER_F90_INTEGER"];
        if mpi.constants.is_predefined(object.kind(), object.handle()) {
            return true;
        }
        let envelope = (object.kind() == Kind::Type && mpi.is_running()).then(|| mpi.envelope(object)).flatten();
        envelope.is_some_and(|envelope| COMBINERS.iter().any(|name| mpi.constants.is(name, envelope.combiner)))
    }

    /// The handle with this index among those that a call has made. A tool may ask before the call has written any, so
    /// MPI is asked about none of them.
    pub fn made_handle(&self, call: &ValidCall, index: usize) -> Option<(Kind, Handle)> {
        let mpi = self.mpi().filter(|_| call.function.is(Traits::MAKES))?;
        let is_users = |kind, handle| match kind {
            Kind::Type => self
                .objects
                .by_handle
                .with((kind, handle), |object| object.as_ref().is_some_and(|object| object.handed_out > 0)),
            _ => !mpi.constants.is_predefined(kind, handle),
        };
        made_handles(mpi, call, is_users).nth(index)
    }

    /// Deletes a handle's attributes, newest first, and forgets it. Each callback still finds the older ones.
    pub(super) fn delete_attributes(&self, kind: Kind, handle: Handle, reason: c_int, call: &ValidCall) {
        // Meanwhile a getter may hand the handle to another thread, and then the object lives on.
        let is_ending = |object: &Object| {
            reason != raw::REASON_FREED || kind == Kind::Message || (object.handed_out == 0 && object.added_owners == 0)
        };
        let take_newest_or_forget = |place: &mut Option<Object>| {
            let newest = place
                .as_mut()
                .filter(|object| is_ending(object))?
                .attributes
                .as_mut()
                .and_then(|all| all.take_newest());
            place.take_if(|_| newest.is_none());
            newest
        };
        while let Some(attribute) = self.objects.by_handle.with((kind, handle), take_newest_or_forget) {
            self.keys.report_deleted(&attribute, &mut keys::event(kind, &handle, reason, Some(call)));
        }
    }

    /// What `MPI_Finalize` does first.
    pub fn delete_world_attributes(&self, mpi: &Mpi, call: &ValidCall) {
        for comm in [mpi.comm_self, mpi.comm_world] {
            self.delete_attributes(Kind::Comm, comm, raw::REASON_FINALIZED, call);
        }
    }

    fn make_object(&self, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        let Some(mpi) = self.mpi().filter(|_| error == 0) else { return error };
        // SAFETY: MPI has just handed the handle out.
        let is_users =
            |kind, handle| unsafe { mpi.live(kind, handle) }.is_some_and(|made| !Self::is_predefined(mpi, made));
        for (kind, handle) in made_handles(mpi, call, is_users) {
            if is_getter(call.function, kind) {
                self.objects.hand_out(kind, handle);
                continue;
            }
            let object = Object { op_function: self.objects.op_function_of(call), ..Object::NEW };
            self.objects.enter(kind, handle, object);
            self.comms.note_made(kind, handle);
        }
        error
    }

    /// The same for a constructor of datatypes, which programs may call for every message.
    fn make_new_datatype(&self, call: &mut ValidCall, next: Next) -> c_int {
        let error = next.pass(call);
        if let Some(made) = self.mpi().filter(|_| error == 0).and_then(|mpi| call.variable(mpi, Role::NewDatatype)) {
            self.objects.enter(Kind::Type, made.get(), Object::NEW);
        }
        error
    }

    /// The free of a datatype that has one owner and no attribute, which is the other half of that.
    #[inline(always)]
    fn free_plain_datatype(&self, call: &mut ValidCall, next: Next) -> c_int {
        let is_plain =
            |object: &mut Object| object.handed_out == 1 && object.added_owners == 0 && object.attributes.is_none();
        if let Some(mpi) = self.mpi().filter(|_| !call.has(Flags::REPORTED))
            && let Some(handle) = call.variable_of(Function::TYPE_FREE, mpi, Role::Freed).map(HandleVariable::get)
            && self.objects.by_handle.with((Kind::Type, handle), |object| object.take_if(is_plain).is_some())
        {
            return self.pass_or_undo(call, next, || self.objects.enter(Kind::Type, handle, Object::NEW));
        }
        self.free_object(call, next)
    }

    #[inline(never)]
    fn free_object(&self, call: &mut ValidCall, next: Next) -> c_int {
        let Some(mpi) = self.mpi().filter(|_| !call.has(Flags::REPORTED)) else { return next.pass(call) };
        let (Some(freed), Some(variable)) = (call.function.parameter(Role::Freed), call.variable(mpi, Role::Freed))
        else {
            return next.pass(call);
        };
        let (kind, handle) = (freed.kind, variable.get());
        let (before, release) = self.objects.by_handle.with((kind, handle), |object| {
            (object.clone(), object.as_mut().map_or(Release::Last { has_attributes: false }, Object::release))
        });
        let has_attributes = match release {
            Release::AddedOwner => {
                variable.set(mpi.null(kind));
                return 0;
            }
            Release::NotLast => return self.pass_or_undo(call, next, || self.objects.hand_out(kind, handle)),
            Release::Last { has_attributes } => has_attributes,
        };
        // A predefined object outlives any attempt to free it.
        // SAFETY: an object whose attributes have not been deleted has not been freed.
        let keeps_attributes =
            has_attributes && unsafe { mpi.live(kind, handle) }.is_none_or(|object| Self::is_predefined(mpi, object));
        if !keeps_attributes {
            self.delete_attributes(kind, handle, raw::REASON_FREED, call);
        }
        // All of this comes first, because MPI may give the handle to another thread as soon as it has freed it.
        let lineage = if kind == Kind::Comm { self.lineages.retire(mpi, handle) } else { None };
        let was_alive = self.comms.note_freeing(kind, handle);
        let error = self.pass_or_undo(call, next, || {
            if let Some(mut object) = before.filter(|_| !keeps_attributes) {
                if let Some(attributes) = &mut object.attributes {
                    attributes.keep_those_without_callback();
                }
                self.objects.enter(kind, handle, object);
            }
            if let Some(lineage) = lineage {
                self.lineages.restore(handle, lineage);
            }
            if was_alive {
                self.comms.note_made(kind, handle);
            }
        });
        self.comms.forget_members(kind, handle);
        error
    }

    pub(super) fn object_step(&'static self, function: Function) -> Option<Step> {
        self.mpi()?.functions.next(Form::plain(function))?;
        // Messages and requests have services of their own.
        if function.is(Traits::PROBES) || function == Function::REQUEST_FREE {
            None
        } else if function == Function::TYPE_FREE {
            Some(service_step!(self => Services, Services::free_plain_datatype))
        } else if function.is(Traits::FREES) {
            Some(service_step!(self => Services, Services::free_object))
        } else if function.is(Traits::MAKES) && function.has(Role::NewDatatype) && !is_getter(function, Kind::Type) {
            Some(service_step!(self => Services, Services::make_new_datatype))
        } else {
            function.is(Traits::MAKES).then(|| service_step!(self => Services, Services::make_object))
        }
    }
}
