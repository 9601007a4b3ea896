//! Ends direct binding when the tools have left for good: at exit, and in a forked child.
//!
//! Taking a tool out of the chains does not reach the program's words that hold its wrappers. They get our entries instead.

use super::object::LoadedObject;
use super::{Process, entry};
use crate::arch::{Caller, DISPATCH};
use crate::names::Form;
use crate::support::{is_readable, keeping_errno};
use qmpi_loader::{RelocationKind, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

impl Process {
    /// The wrapper that the program's calls to a form go straight to.
    fn bound_wrapper(&self, form: Form) -> Option<usize> {
        let (slot, mpi) = (DISPATCH.slots[form.index()].load(Acquire), self.services.mpi()?);
        Some(slot)
            .filter(|&slot| slot != 0 && Some(slot) != mpi.functions.next(form) && slot != entry(form, Caller::Program))
    }

    fn has_bound_wrappers(&self) -> bool {
        self.instances.all().any(|instance| instance.choice.file.style == qmpi_select::Style::Pmpi)
            && Form::all().any(|form| self.bound_wrapper(form).is_some())
    }

    /// Some of the objects may have been unloaded. One whose word still holds the wrapper has not.
    fn unbind(&self, objects: &[Arc<LoadedObject>]) {
        let is_bound =
            |object: &&Arc<LoadedObject>| object.is_rebound.load(Acquire) && object.was_applications.load(Relaxed);
        for object in objects.iter().filter(is_bound) {
            let writes = object.imports().iter().filter_map(|import| {
                let form = import.imported.form().filter(|_| import.kind == RelocationKind::JumpSlot)?;
                let wrapper = self.bound_wrapper(form)?;
                (is_readable(import.place) && object.image.word(import.place) == wrapper)
                    .then(|| Write { place: import.place, value: entry(form, Caller::Program) })
            });
            // SAFETY: an object with such a word is loaded, and an entry has its wrapper's signature. If the page cannot be
            // written, the tool goes on seeing calls, as it would alone.
            let _ = unsafe { object.image.patch(writes.collect()) };
        }
        for form in Form::all().filter(|&form| self.bound_wrapper(form).is_some()) {
            DISPATCH.slots[form.index()].store(entry(form, Caller::Program), Release);
        }
    }

    /// It comes before the tools' destructors.
    pub(super) fn unbind_at_exit(&self) {
        if self.has_bound_wrappers() {
            self.with_objects(|objects| self.unbind(objects.all()));
        }
    }

    /// It waits for no lock, since a thread that held one at the fork does not exist in the child.
    pub(super) fn unbind_in_child(&self) {
        if self.has_bound_wrappers() {
            let last_read = self.objects.last_read();
            keeping_errno(|| self.unbind(last_read.as_ref().map_or(&[], |objects| objects.all())));
        }
    }
}
