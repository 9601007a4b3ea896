//! Calls that come through an exported stub, from a page that is not known to be the application's. They are the first
//! call, calls through function pointers, and calls from objects that have not been rebound yet.

use super::object::{Imported, LoadedObject};
use super::objects::{LoadedObjects, Party};
use super::rebind::{BindingTarget, Extent, Importer};
use super::{Process, entry};
use crate::arch::{Caller, DISPATCH, page_of};
use crate::names::Symbol;
use crate::support::{Table, fatal};
use qmpi_loader::RelocationKind;
use qmpi_model::Function;
use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub struct Arrivals {
    /// The pages of the application's code that calls have come from. The assembly knows only the latest of them.
    known_pages: Table<usize, ()>,
}

impl Arrivals {
    pub const fn new() -> Arrivals {
        Arrivals { known_pages: Table::new() }
    }

    fn remember_page(&self, caller: usize) {
        DISPATCH.remember_page(caller);
        self.known_pages.insert(page_of(caller), ());
    }

    /// A new object has been loaded at these addresses, where one of the application's may have stood.
    pub fn forget(&self, addresses: Range<usize>) {
        let pages = page_of(addresses.start)..page_of(addresses.end.saturating_sub(1)) + 1;
        self.known_pages.retain(|page, ()| !pages.contains(page));
        DISPATCH.forget_pages(&pages);
    }
}

/// `MPI_Initialized` and `MPI_Finalized`, while no MPI is loaded.
extern "C" fn answer_no(flag: &mut c_int) -> c_int {
    *flag = 0;
    0
}

/// Whether a call is one of MPI's or a tool's own. Once such an object is rebound, a call that seems to be from there
/// is a callback's tail call.
fn is_own_call(importer: Importer, symbol: Symbol) -> bool {
    let object = importer.object();
    let is_new = !object.is_rebound.load(Acquire) || !object.calls_mpi.load(Relaxed);
    let imports_it = object.imports().iter().any(|import| import.imported == Imported::Mpi(symbol));
    object.calls_mpi.fetch_or(imports_it, Relaxed);
    importer.party() != Party::Application && imports_it && is_new
}

impl Process {
    /// The kinds of those of the object's words that lead to the symbol's stub.
    fn words_at_stub(&self, object: &LoadedObject, symbol: Symbol) -> impl Iterator<Item = RelocationKind> {
        let stub = self.stub(symbol);
        let imports = object.imports().iter().filter(move |import| import.imported == Imported::Mpi(symbol));
        imports.filter(move |import| object.image.word(import.place) == stub).map(|import| import.kind)
    }

    /// Whether rebinding has left the caller's object with the stub's address, as the application's way into the chain.
    fn was_given_stub(&self, symbol: Symbol, caller: usize) -> bool {
        self.objects.current().at(caller).is_some_and(|object| {
            object.is_rebound.load(Acquire)
                && object.was_applications.load(Relaxed)
                && self.words_at_stub(object, symbol).any(|kind| kind != RelocationKind::JumpSlot)
        })
    }

    /// Code that is in no object, such as that of a just-in-time compiler, counts as the program's.
    pub(super) fn importer_at<'a>(&'a self, objects: &'a LoadedObjects, address: usize) -> Importer<'a> {
        self.importer(objects, objects.index_at(address).unwrap_or(0))
    }

    /// Rebinds what is new, and returns the call's target.
    fn bind_caller(&self, importer: Importer, symbol: Symbol, caller: usize, is_own: bool) -> Option<usize> {
        let target = importer.target(symbol);
        let has_better_target =
            matches!(target, BindingTarget::Foreign(_)) || (target == BindingTarget::Ours && self.is_ready());
        // The loader has only now bound a lazy slot to the stub.
        if has_better_target
            && self.words_at_stub(importer.object(), symbol).any(|kind| kind == RelocationKind::JumpSlot)
        {
            importer.object().is_rebound.store(false, Release);
        }
        self.rebind(importer.objects, Extent::New);
        if is_own {
            return importer.for_others(Imported::Mpi(symbol));
        }
        match target {
            BindingTarget::Foreign(address) => Some(address),
            BindingTarget::Undefined => None,
            // Tools are being loaded, and a library that comes meanwhile calls MPI.
            BindingTarget::Ours if !self.is_ready() => Some(importer.native(symbol.name())?.address),
            BindingTarget::Ours => {
                let slot = importer.slot(symbol)?;
                if let Symbol::Fortran(_) = symbol {
                    DISPATCH.slots[symbol.index()].store(slot, Release);
                }
                self.arrivals.remember_page(caller);
                Some(slot)
            }
        }
    }

    /// What a call to a name that nothing defines comes to.
    fn undefined_target(&self, symbol: Symbol) -> usize {
        match symbol.form() {
            Some(form) if self.is_ready() => entry(form, Caller::Program),
            Some(form) if matches!(form.function(), Function::INITIALIZED | Function::FINALIZED) => {
                answer_no as *const () as usize
            }
            _ => fatal(format_args!(
                "{} was called, and no loaded library defines it. Is the program still linked to its MPI? Link it \
                 with `qmpi config --libs`, which keeps the MPI under --as-needed",
                symbol.name()
            )),
        }
    }

    /// The slow way. It waits for any `dlopen`, whose constructors may be waiting for this thread, and clears `dlerror`.
    fn route(&'static self, symbol: Symbol, caller: usize) -> usize {
        let (is_own, is_first_call) = self.with_objects(|objects| {
            let importer = self.importer_at(objects, caller);
            let is_foreign = || matches!(importer.target(symbol), BindingTarget::Foreign(_));
            (is_own_call(importer, symbol), !self.is_ready() && self.mpi_object(objects).is_some() && !is_foreign())
        });
        if is_first_call && !is_own {
            self.attach(caller);
        }
        let target =
            self.with_objects(|objects| self.bind_caller(self.importer_at(objects, caller), symbol, caller, is_own));
        target.unwrap_or_else(|| self.undefined_target(symbol))
    }

    /// Returns where the call goes on.
    pub(super) fn arrive(&'static self, symbol: Symbol, caller: usize) -> usize {
        let is_ready = self.is_ready();
        let slot = DISPATCH.slots[symbol.index()].load(Acquire);
        if is_ready && slot != 0 {
            if self.arrivals.known_pages.contains_key(&page_of(caller)) {
                return slot;
            }
            if self.was_given_stub(symbol, caller) {
                self.arrivals.remember_page(caller);
                return slot;
            }
        }
        self.route(symbol, caller)
    }
}
