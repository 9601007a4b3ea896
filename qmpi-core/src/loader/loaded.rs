//! What one loaded object is to us, and which MPI names it uses.

use super::image::Image;
use crate::symbols::{Form, Symbol};
use qmpi_sdk::raw;
use std::ffi::CString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The kind of tool that an object is, or was loaded for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Tool,
    PmpiTool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// An `MPI_` name, or a Fortran one.
    Name(Symbol),
    /// A `PMPI_` name.
    Profiling(Form),
    /// A function of libc or libunwind for which a PMPI tool gets ours; its index in `pmpi::HOOKS`.
    Hook(usize),
    /// `__cxa_atexit`, through which C++ registers its destructors.
    AtExit,
}

impl Wanted {
    pub fn named(name: &[u8]) -> Option<Wanted> {
        let profiling = || name.strip_prefix(b"P").and_then(Symbol::named)?.form().map(Wanted::Profiling);
        let hook = || crate::adapters::pmpi::HOOKS.iter().position(|hook| hook.as_bytes() == name).map(Wanted::Hook);
        Symbol::named(name)
            .map(Wanted::Name)
            .or_else(profiling)
            .or_else(hook)
            .or((name == b"__cxa_atexit").then_some(Wanted::AtExit))
    }

    pub fn name(self) -> String {
        match self {
            Wanted::Name(symbol) => symbol.name().into(),
            Wanted::Profiling(form) => format!("P{}", form.name()),
            Wanted::Hook(hook) => crate::adapters::pmpi::HOOKS[hook].into(),
            Wanted::AtExit => "__cxa_atexit".into(),
        }
    }

    pub fn form(self) -> Option<Form> {
        match self {
            Wanted::Name(symbol) => symbol.form(),
            Wanted::Profiling(form) => Some(form),
            Wanted::Hook(_) | Wanted::AtExit => None,
        }
    }
}

pub struct Import {
    pub place: usize,
    pub relocation: u32,
    pub weak: bool,
    pub wanted: Wanted,
}

pub struct Loaded {
    pub image: Image,
    /// Empty for the program.
    pub path: CString,
    pub is_mpi: bool,
    /// It takes MPI's names from other objects, or has been seen to call one.
    pub calls_mpi: AtomicBool,
    calls_dlsym: bool,
    pub owner: OnceLock<Owner>,
    /// Its imports have been rebound at least once.
    pub rebound: AtomicBool,
    /// It was the application's when it was last rebound.
    pub was_applications: AtomicBool,
    imports: OnceLock<Vec<Import>>,
    wraps: OnceLock<bool>,
    pinned: AtomicBool,
}

pub fn like_mpi(name: &[u8]) -> bool {
    [&b"MPI_"[..], b"PMPI_", b"mpi_", b"pmpi_"].iter().any(|prefix| name.starts_with(prefix))
}

impl Loaded {
    /// # Safety
    /// `info` comes from `dl_iterate_phdr`.
    pub unsafe fn new(info: &libc::dl_phdr_info) -> Loaded {
        // SAFETY: the caller's promise.
        let (image, path) = unsafe { (Image::new(info), raw::text(info.dlpi_name).unwrap_or_default().to_owned()) };
        let is_mpi = qmpi_select::MPI_MARKS.iter().all(|name| image.find(name).is_some());
        let (mut calls_mpi, mut calls_dlsym) = (is_mpi, false);
        for name in image.undefined() {
            calls_mpi |= like_mpi(name);
            calls_dlsym |= name == b"dlsym";
        }
        calls_mpi = calls_mpi || (path.is_empty() && image.relocations().any(|relocation| like_mpi(relocation.name)));
        Loaded {
            image,
            path,
            is_mpi,
            calls_mpi: calls_mpi.into(),
            calls_dlsym,
            owner: OnceLock::new(),
            rebound: false.into(),
            was_applications: false.into(),
            imports: OnceLock::new(),
            wraps: OnceLock::new(),
            pinned: false.into(),
        }
    }

    pub fn is_program(&self) -> bool {
        self.path.is_empty()
    }

    pub fn file_name(&self) -> &[u8] {
        self.path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    /// Whether it has any way to pass a call on to another MPI. A serial stub library has none.
    pub fn reaches_mpi(&self) -> bool {
        self.calls_dlsym
            || self.is_binding()
            || self
                .image
                .undefined()
                .any(|name| Wanted::named(name).and_then(Wanted::form).is_some() || name.starts_with(b"pmpi_"))
    }

    /// Whether it is an MPI's Fortran library.
    pub fn is_binding(&self) -> bool {
        let marks = ["pmpi_comm_get_attr_", "pmpi_comm_get_attr_f08_", "pmpir_comm_get_attr_f08_"];
        !self.is_mpi && marks.iter().any(|name| self.image.find(name).is_some())
    }

    /// Whether it is one of the plugins that Open MPI loads for itself.
    pub fn is_component(&self) -> bool {
        let file = String::from_utf8_lossy(self.file_name());
        let descriptor = || self.image.find(&format!("{}_component", file.strip_suffix(".so")?));
        file.starts_with("libmca_common_") || (file.starts_with("mca_") && descriptor().is_some())
    }

    /// Whether it is a library of wrappers around MPI's C functions.
    pub fn wraps_mpi(&self) -> bool {
        *self.wraps.get_or_init(|| {
            let defines = |form: Form| self.image.find(form.name()).is_some();
            (self.calls_dlsym || self.calls_mpi.load(Relaxed))
                && !self.is_program()
                && Form::all().any(defines)
                && self.reaches_mpi()
        })
    }

    /// Whether its own MPI calls are a profiler's. An application's library may define a function that its MPI lacks.
    pub fn is_profiler(&self) -> bool {
        let is_forwarded = |import: &Import| matches!(import.wanted, Wanted::Profiling(form) if self.image.find(form.name()).is_some());
        let wraps_life =
            || ["MPI_Init", "MPI_Init_thread", "MPI_Finalize"].iter().any(|name| self.image.find(name).is_some());
        self.wraps_mpi() && (wraps_life() || self.imports().iter().any(is_forwarded))
    }

    pub fn imports(&self) -> &[Import] {
        self.imports.get_or_init(|| {
            let import = |r: super::image::Relocation| {
                Some(Import { wanted: Wanted::named(r.name)?, place: r.place, relocation: r.kind, weak: r.weak })
            };
            self.image.relocations().filter_map(import).collect()
        })
    }

    /// Keeps it loaded for good, because we hold addresses in it. That may run constructors, and so bring us here again.
    pub fn pin(&self) {
        if !self.pinned.swap(true, Relaxed) {
            // SAFETY: the path is terminated, and with these flags nothing new is loaded.
            unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
        }
    }
}
