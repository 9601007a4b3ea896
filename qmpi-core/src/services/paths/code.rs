//! The loaded code, as a walk needs it: which object has an address, and how to leave a frame there.

use super::python::Interpreter;
use super::rules::{Unwinding, unwinding_at};
use super::table::{Frame, PathTable};
use qmpi_loader::{Generation, Object};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What is known of one return address.
#[derive(Clone, Copy)]
pub struct Place {
    pub frame: Frame,
    pub unwinding: Option<Unwinding>,
}

#[derive(Default)]
pub struct Code {
    pub python: Option<Arc<Interpreter>>,
    /// The name of a Python whose frames cannot be read.
    pub unknown_python: Option<String>,
    generation: Option<Generation>,
    /// In the order of their addresses.
    objects: Vec<Object>,
    places: FxHashMap<usize, Place>,
}

impl Code {
    /// Takes in the objects that have been loaded and unloaded, and returns whether there are any.
    pub fn refresh(&mut self) -> bool {
        qmpi_loader::with_frozen_list(|list| {
            if self.generation.replace(list.generation) == Some(list.generation) {
                return false;
            }
            // SAFETY: later, only an object is read that a frame of the walking thread will return into.
            self.objects = unsafe { list.objects() };
            self.objects.sort_by_cached_key(|object| object.image.span().start);
            self.places.clear();
            let is_still_there =
                |python: &Arc<Interpreter>| self.objects.iter().any(|object| object.image.span() == python.span);
            self.python = self.python.take().filter(is_still_there);
            true
        })
    }

    fn object_at(&self, address: usize) -> Option<&Object> {
        let index = self.objects.partition_point(|object| object.image.span().start <= address).checked_sub(1)?;
        Some(&self.objects[index]).filter(|object| object.image.contains(address))
    }

    /// For a return address on the calling thread's stack. An interpreter is noticed when a walk first comes to it, since
    /// it has then been relocated.
    pub fn place(&mut self, address: usize, table: &mut PathTable) -> Place {
        if let Some(&place) = self.places.get(&address) {
            return place;
        }
        // The call may be the last instruction of its function.
        let call = address.saturating_sub(1);
        let Some(Object { image, path }) = self.object_at(call) else {
            return Place { frame: Frame::Loose { address }, unwinding: None };
        };
        let build_id: String = image.build_id().unwrap_or_default().iter().map(|byte| format!("{byte:02x}")).collect();
        let (object, build_id) = (table.text(path.to_bytes()), table.text(build_id.as_bytes()));
        let place = Place {
            frame: Frame::Native { object, build_id, offset: address - image.base },
            unwinding: unwinding_at(image, call),
        };
        if self.python.is_none() && self.unknown_python.is_none() {
            // SAFETY: the object's code is running.
            match unsafe { Interpreter::in_object(image) } {
                Some(Ok(python)) => self.python = Some(Arc::new(python)),
                Some(Err(name)) => self.unknown_python = Some(name),
                None => {}
            }
        }
        self.places.insert(address, place);
        place
    }
}
