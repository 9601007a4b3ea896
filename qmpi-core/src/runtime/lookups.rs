//! What `dlsym` answers where it would lead past us: in a PMPI tool, and in a program that asks MPI's own library.

use super::Process;
use super::object::{Imported, looks_like_mpi};
use crate::arch::{self, Code};
use crate::names::Symbol;
use crate::support::keeping_errno;
use qmpi_model::Function;
use std::ffi::{CStr, c_void};
use std::sync::Arc;

/// A program asks these to choose among MPIs, so they must not attach us to one that it may then close.
const PROBES: [Function; 3] = [Function::GET_VERSION, Function::GET_LIBRARY_VERSION, Function::ABI_GET_VERSION];

/// The address of the `dlsym` that PMPI tools get.
pub fn dlsym_for_tools() -> usize {
    arch::hooked_dlsym::<Process, true> as Code as usize
}

/// The address of the `dlsym` that the application gets.
pub fn dlsym_for_program() -> usize {
    arch::hooked_dlsym::<Process, false> as Code as usize
}

impl Process {
    pub(super) fn look_up_for_tool(&self, name: &CStr) -> Option<usize> {
        self.pmpi_tool_entry(Imported::named(name.to_bytes())?.form()?)
    }

    /// Our stub, if the lookup would find a function of the MPI that we serve. Julia and `ctypes` call MPI this way.
    ///
    /// # Safety
    /// The scope is valid for `dlsym`.
    pub(super) unsafe fn look_up_for_program(&self, scope: *mut c_void, name: &CStr) -> Option<usize> {
        // The global scope finds us by itself. An allocator may be asking, so nothing is allocated for other names.
        let is_mpi_name = looks_like_mpi(name.to_bytes());
        if !is_mpi_name || [libc::RTLD_DEFAULT, libc::RTLD_NEXT].contains(&scope) {
            return None;
        }
        keeping_errno(|| {
            let Some(symbol) = Symbol::named(name.to_bytes()) else {
                self.note_import(name.to_bytes());
                return None;
            };
            if !self.is_ready() && symbol.form().is_some_and(|form| PROBES.contains(&form.function())) {
                return None;
            }
            // SAFETY: the scope is that of an open library.
            let found = unsafe { qmpi_loader::definition_through(scope, symbol.name()) }?;
            self.with_objects(|objects| {
                let real = self.mpi_object(objects)?;
                let leads_to_real = |address| {
                    let Some(index) = objects.index_at(address) else { return false };
                    let object = &objects.all()[index];
                    let needs_real =
                        || objects.scope(index).into_iter().any(|need| Arc::ptr_eq(&objects.all()[need], real));
                    Arc::ptr_eq(object, real) || (object.is_binding() && needs_real())
                };
                // The stub follows the global scope, where a serial stub library or another MPI may come first.
                let is_hidden = qmpi_loader::next_definition(symbol.name()).is_some_and(|address| {
                    !leads_to_real(address) && objects.at(address).is_none_or(|object| !object.is_profiler())
                });
                (leads_to_real(found) && !is_hidden).then(|| self.stub(symbol))
            })
        })
    }
}
