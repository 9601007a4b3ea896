//! What one loaded object is to us, and which of its imports concern us.

use crate::arch::UNWINDERS;
use crate::names::{Form, Symbol};
use once_cell::race::{OnceBool, OnceBox};
use qmpi_loader::{Object, Relocation, RelocationKind};
use qmpi_model::Function;
use qmpi_select::recognise::{OPEN_MPI_CORE, refuse_translator};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The kind of tool that an object is, or was loaded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    /// One for our own interface, or for MPICH's draft.
    Native,
    Pmpi,
}

/// A function of libc or libunwind for which a tool gets our own version. The application gets only `dlsym`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// Registers an exit handler, or the destructor of a C++ static.
    AtExit,
    /// Runs an object's exit handlers as it is unloaded.
    Finalize,
    Dlsym,
    Backtrace,
    /// `unw_step` of the libunwind at this index of `UNWINDERS`.
    UnwindStep(usize),
}

impl Hook {
    fn all() -> impl Iterator<Item = Hook> {
        [Hook::AtExit, Hook::Finalize, Hook::Dlsym, Hook::Backtrace]
            .into_iter()
            .chain((0..UNWINDERS.len()).map(Hook::UnwindStep))
    }

    fn name(self) -> &'static str {
        match self {
            Hook::AtExit => "__cxa_atexit",
            Hook::Finalize => "__cxa_finalize",
            Hook::Dlsym => "dlsym",
            Hook::Backtrace => "backtrace",
            Hook::UnwindStep(variant) => UNWINDERS[variant].step,
        }
    }
}

/// A name that an object takes from another, and that we may have to redirect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Imported {
    /// An `MPI_` name, or a Fortran one.
    Mpi(Symbol),
    /// A `PMPI_` name.
    Profiling(Form),
    Hook(Hook),
}

impl Imported {
    pub fn named(name: &[u8]) -> Option<Imported> {
        let profiling = || Symbol::named(name.strip_prefix(b"P")?)?.form().map(Imported::Profiling);
        let hook = || Hook::all().find(|hook| hook.name().as_bytes() == name).map(Imported::Hook);
        Symbol::named(name).map(Imported::Mpi).or_else(profiling).or_else(hook)
    }

    pub fn name(self) -> String {
        match self {
            Imported::Mpi(symbol) => symbol.name().into(),
            Imported::Profiling(form) => form.profiling_name(),
            Imported::Hook(hook) => hook.name().into(),
        }
    }

    /// The C function of MPI that it names, in either spelling.
    pub fn form(self) -> Option<Form> {
        match self {
            Imported::Mpi(symbol) => symbol.form(),
            Imported::Profiling(form) => Some(form),
            Imported::Hook(_) => None,
        }
    }
}

/// A word of an object that holds the address of such a name.
pub struct Import {
    pub place: usize,
    pub kind: RelocationKind,
    pub is_weak: bool,
    pub imported: Imported,
}

pub struct LoadedObject {
    object: Object,
    /// It is `libqmpi.so`.
    pub is_ours: bool,
    /// It is an MPI, or a library that translates calls to one.
    pub is_mpi: bool,
    /// It is an MPI, the library that holds most of Open MPI 6, or a plugin of Open MPI's.
    pub is_part_of_mpi: bool,
    /// From its first byte to its last.
    pub span: Range<usize>,
    /// It takes MPI's names from other objects, or has been seen to call one.
    pub calls_mpi: AtomicBool,
    pub calls_dlsym: bool,
    pub tool_kind: OnceLock<ToolKind>,
    /// Only the library of a PMPI tool that was named at launch has one.
    pub place_in_chain: OnceLock<super::direct::PlaceInChain>,
    /// Its imports are as we last bound them.
    pub is_rebound: AtomicBool,
    /// It was the application's when it was last rebound.
    pub was_applications: AtomicBool,
    /// It is a tool's, and its destructors are running for a `dlclose`.
    pub is_unloading: AtomicBool,
    imports: OnceBox<Vec<Import>>,
    wraps_mpi: OnceBool,
    is_pinned: AtomicBool,
}

impl std::ops::Deref for LoadedObject {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

pub fn looks_like_mpi(name: &[u8]) -> bool {
    [&b"MPI_"[..], b"PMPI_", b"MPIX_", b"mpi_", b"pmpi_"].iter().any(|prefix| name.starts_with(prefix))
}

/// An address inside `libqmpi.so`.
pub fn own_address() -> usize {
    own_address as *const () as usize
}

impl LoadedObject {
    pub fn new(object: Object) -> LoadedObject {
        let image = &object.image;
        let is_mpi = qmpi_select::MPI_MARKS.iter().all(|name| image.defines(name))
            || (image.defines("MPI_Init") && refuse_translator(|name| image.defines(name)).is_err());
        let (mut calls_mpi, mut calls_dlsym) = (is_mpi, false);
        for name in image.undefined() {
            calls_mpi |= looks_like_mpi(name);
            calls_dlsym |= name == Hook::Dlsym.name().as_bytes();
        }
        if !calls_mpi && object.is_program() {
            calls_mpi = image.relocations().any(|relocation| looks_like_mpi(relocation.name));
        }
        let mut loaded = LoadedObject {
            is_part_of_mpi: is_mpi,
            span: image.span(),
            is_ours: image.contains(own_address()),
            is_mpi,
            calls_mpi: calls_mpi.into(),
            calls_dlsym,
            tool_kind: OnceLock::new(),
            place_in_chain: OnceLock::new(),
            is_rebound: false.into(),
            was_applications: false.into(),
            is_unloading: false.into(),
            imports: OnceBox::new(),
            wraps_mpi: OnceBool::new(),
            is_pinned: false.into(),
            object,
        };
        loaded.is_part_of_mpi |= loaded.is_open_mpi_core() || loaded.is_component();
        loaded
    }

    pub fn belongs_to_tool(&self) -> bool {
        self.tool_kind.get().is_some()
    }

    pub fn belongs_to_pmpi_tool(&self) -> bool {
        self.tool_kind.get() == Some(&ToolKind::Pmpi)
    }

    /// Whether it has any way to pass a call on to another MPI. A serial stub library has none.
    pub fn reaches_mpi(&self) -> bool {
        let leads_to_mpi =
            |name: &[u8]| Imported::named(name).and_then(Imported::form).is_some() || name.starts_with(b"pmpi_");
        self.calls_dlsym || self.is_binding() || self.image.undefined().any(leads_to_mpi)
    }

    /// Whether it is an MPI's Fortran library.
    pub fn is_binding(&self) -> bool {
        let marks = ["pmpi_comm_get_attr_", "pmpi_comm_get_attr_f08_", "pmpir_comm_get_attr_f08_"];
        !self.is_mpi && marks.iter().any(|name| self.image.defines(name))
    }

    /// Whether it is Intel's `libmpi_ilp64.so`, whose routines take 8-byte integers and call those of the binding.
    pub fn is_converter(&self) -> bool {
        self.image.defines("ilp64_mpirinitf_")
    }

    pub fn is_open_mpi_core(&self) -> bool {
        self.file_name().starts_with(OPEN_MPI_CORE.as_bytes())
    }

    /// Whether it is one of the plugins that Open MPI loads for itself.
    pub fn is_component(&self) -> bool {
        let file = String::from_utf8_lossy(self.file_name());
        let has_descriptor =
            || file.strip_suffix(".so").is_some_and(|stem| self.image.defines(&format!("{stem}_component")));
        file.starts_with("libmca_common_") || (file.starts_with("mca_") && has_descriptor())
    }

    /// Whether it is a library of wrappers around MPI's C functions.
    pub fn wraps_mpi(&self) -> bool {
        self.wraps_mpi.get_or_init(|| {
            (self.calls_dlsym || self.calls_mpi.load(Relaxed))
                && !self.is_program()
                && Form::all().any(|form| self.image.defines(form.name()))
                && self.reaches_mpi()
        })
    }

    /// Whether its own MPI calls are a profiler's. An application's library may define a function that its MPI lacks.
    pub fn is_profiler(&self) -> bool {
        let life_cycle = [Function::INIT, Function::INIT_THREAD, Function::FINALIZE];
        let wraps_life_cycle = || life_cycle.iter().any(|function| self.image.defines(function.name()));
        let is_forwarded =
            |import: &Import| matches!(import.imported, Imported::Profiling(form) if self.image.defines(form.name()));
        self.wraps_mpi() && (wraps_life_cycle() || self.imports().iter().any(is_forwarded))
    }

    pub fn imports(&self) -> &[Import] {
        self.imports.get_or_init(|| {
            let import = |Relocation { place, kind, name, is_weak }| {
                Some(Import { place, kind, is_weak, imported: Imported::named(name)? })
            };
            Box::new(self.image.relocations().filter_map(import).collect())
        })
    }

    /// Keeps it loaded for good, because we hold addresses in it. That may run constructors, and so bring us here again.
    pub fn pin_once(&self) {
        if !self.is_pinned.swap(true, Relaxed) {
            self.object.pin();
        }
    }
}

#[test]
fn an_import_has_the_name_by_which_it_was_found() {
    for name in ["MPI_Send", "PMPI_Send_c", "mpi_send_", "__cxa_finalize", UNWINDERS[1].step] {
        assert_eq!(Imported::named(name.as_bytes()).map(Imported::name).as_deref(), Some(name));
    }
    assert_eq!(Imported::named(b"Pmpi_send_"), None);
}
