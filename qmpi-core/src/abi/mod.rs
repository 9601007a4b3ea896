//! The facts of the three ABIs. They live here alone, so that no tool freezes a copy.

mod type_sizes;

use crate::loader::Loaded;
use crate::{arch, mpi};
use qmpi_sdk::{Address, Handle, Kind, args, raw};
use qmpi_select::Abi as Family;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};

use type_sizes::TypeSizes;

pub struct Constant {
    pub name: CString,
    pub kind: Kind,
    pub value: i64,
}

pub struct Abi {
    pub family: Family,
    pub library: CString,
    pub constants: Vec<Constant>,
    nulls: [Handle; 12],
    pub type_sizes: TypeSizes,
    pub world: Handle,
    pub own: Handle,
    pub no_op: Handle,
    pub any_source: c_int,
    pub any_tag: c_int,
    pub proc_null: c_int,
    pub root: c_int,
    pub in_place: u64,
    pub status_ignore: u64,
    /// Open MPI's one request for everything that is complete at once.
    empty_request: u64,
    /// Where MPICH's built-in requests lie, if its handles are the standard ABI's pointers.
    built_ins: Range<usize>,
}

static ABI: OnceLock<Abi> = OnceLock::new();
/// Whether MPI answers questions: from its start until it has gone down.
static RUNNING: AtomicBool = AtomicBool::new(false);
/// Intel MPI's shared send and receive requests, which look like any other. See `stand_ins::probe`.
pub static PROBED_SHARED: [AtomicU64; 2] = [const { AtomicU64::new(u64::MAX) }; 2];

#[inline]
pub fn get() -> Option<&'static Abi> {
    ABI.get()
}

#[inline]
pub fn running() -> Option<&'static Abi> {
    // SAFETY: `set_running` has seen that the cell is full.
    RUNNING.load(Acquire).then(|| unsafe { get().unwrap_unchecked() })
}

/// Returns whether MPI was running before.
pub fn set_running(running: bool) -> bool {
    RUNNING.swap(running && get().is_some(), AcqRel)
}

pub fn library() -> std::borrow::Cow<'static, str> {
    get().map_or("none".into(), |abi| abi.library.to_string_lossy())
}

/// An error class of this MPI.
pub fn error(name: &str) -> c_int {
    get().and_then(|abi| abi.constant(name)).map_or(1, |class| class as c_int)
}

fn kind_named(name: &str) -> Kind {
    let others = [Kind::Rank, Kind::Tag, Kind::Buffer, Kind::Status, Kind::Error];
    let names = "comm type group op info win file errhandler session message request rank tag buffer status error";
    names.split(' ').zip(Kind::HANDLES.into_iter().chain(others)).find(|(n, _)| *n == name).map_or(Kind::Int, |n| n.1)
}

fn version_line() -> CString {
    // No MPI's MPI_MAX_LIBRARY_VERSION_STRING is larger.
    let mut text = vec![0u8; 8192 + 1];
    let version = Address::of(text.as_mut_ptr());
    // SAFETY: the buffer is large enough, and the call is allowed before MPI starts.
    unsafe { mpi::get::<c_int, _>(|resultlen| args::GetLibraryVersion { version, resultlen }) };
    let line = text.split(|byte| b"\0\n,".contains(byte)).next().unwrap_or_default();
    CString::new(String::from_utf8_lossy(line).split_whitespace().collect::<Vec<_>>().join(" ")).unwrap_or_default()
}

/// Tells which ABI the real MPI has. `mpi::REAL` is filled already.
pub fn identify(real: &Loaded) -> &'static Abi {
    let mut minor = 0;
    // SAFETY: both pointers are valid, and the call is allowed at any time.
    let major =
        unsafe { mpi::get(|abi_major| args::AbiGetVersion { abi_major, abi_minor: Address::of(&raw mut minor) }) };
    let (family, column) = match major {
        Some(1..=c_int::MAX) => (Family::Standard, 4),
        _ if real.image.find("ompi_mpi_comm_world").is_some() => (Family::OpenMpi, 3),
        _ => (Family::Mpich, 2),
    };
    // A program may hold its own copy of one of Open MPI's objects, and then the library uses that copy too.
    let address =
        |symbol: &str| real.image.find(symbol).map(|own| crate::loader::first_definition(symbol).unwrap_or(own));
    let constant = |row: &str| {
        let cells: Vec<&str> = row.split(' ').collect();
        let value = match (cells[column].strip_prefix("0x"), cells[column].parse()) {
            (Some(hex), _) => i64::from_str_radix(hex, 16).ok()?,
            (_, Ok(number)) => number,
            _ => address(cells[column])? as i64,
        };
        Some(Constant { name: CString::new(cells[0]).ok()?, kind: kind_named(cells[1]), value })
    };
    let rows = include_str!("constants.txt").lines().filter(|row| !row.starts_with('#'));
    let constants: Vec<Constant> = rows.filter_map(constant).collect();
    let value = |name: &CStr| constants.iter().find(|c| *c.name == *name).map_or(0, |c| c.value);
    let mut nulls = [Handle(0); 12];
    for null in constants.iter().filter(|c| c.kind.is_handle() && c.name.to_bytes().ends_with(b"_NULL")) {
        nulls[null.kind as usize] = Handle(null.value as u64);
    }
    match family {
        Family::Mpich => arch::HANDLE_MASK.store(u32::MAX.into(), Relaxed),
        _ => arch::WIDE_HANDLES.store(true, Relaxed),
    }
    let library = version_line();
    let abi = Abi {
        family,
        built_ins: if library.to_bytes().starts_with(b"MPICH") { real.image.static_data() } else { 0..0 },
        library,
        nulls,
        type_sizes: TypeSizes::of(constants.iter().filter(|c| c.kind == Kind::Type).map(|c| Handle(c.value as u64))),
        world: Handle(value(c"MPI_COMM_WORLD") as u64),
        own: Handle(value(c"MPI_COMM_SELF") as u64),
        no_op: Handle(value(c"MPI_NO_OP") as u64),
        any_source: value(c"MPI_ANY_SOURCE") as c_int,
        any_tag: value(c"MPI_ANY_TAG") as c_int,
        proc_null: value(c"MPI_PROC_NULL") as c_int,
        root: value(c"MPI_ROOT") as c_int,
        in_place: value(c"MPI_IN_PLACE") as u64,
        status_ignore: value(c"MPI_STATUS_IGNORE") as u64,
        empty_request: address("ompi_request_empty").map_or(u64::MAX, |address| address as u64),
        constants,
    };
    ABI.get_or_init(|| abi)
}

impl Abi {
    pub fn constant(&self, name: &str) -> Option<i64> {
        self.constants.iter().find(|c| c.name.to_bytes() == name.as_bytes()).map(|c| c.value)
    }

    pub fn name_of(&self, kind: Kind, value: i64) -> Option<&CStr> {
        self.constants.iter().find(|c| c.kind == kind && c.value == value).map(|c| c.name.as_c_str())
    }

    #[inline]
    pub fn null(&self, kind: Kind) -> Handle {
        self.nulls[kind as usize]
    }

    /// The bytes of one element.
    #[inline]
    pub fn width(&self, kind: Kind, large: bool) -> usize {
        match (kind, self.family) {
            (Kind::Status, Family::Mpich) => 20,
            (Kind::Status, Family::OpenMpi) => 24,
            (Kind::Status, _) => 32,
            (_, Family::Mpich) if kind.is_handle() && kind != Kind::File => 4,
            _ if kind.is_narrow(large) => 4,
            _ => 8,
        }
    }

    /// Reads an integer or a handle from the program's memory, extended to a word.
    ///
    /// # Safety
    /// `array` holds that element.
    #[inline]
    pub unsafe fn read(&self, kind: Kind, large: bool, array: u64, element: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            match self.width(kind, large) {
                4 if kind.is_handle() => (array as *const u32).add(element).read_unaligned().into(),
                4 => (array as *const i32).add(element).read_unaligned() as u64,
                _ => (array as *const u64).add(element).read_unaligned(),
            }
        }
    }

    /// # Safety
    /// `array` holds that element, and may be written.
    #[inline]
    pub unsafe fn write(&self, kind: Kind, large: bool, array: u64, element: usize, word: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.width(kind, large) {
                4 => (array as *mut u32).add(element).write_unaligned(word as u32),
                _ => (array as *mut u64).add(element).write_unaligned(word),
            }
        }
    }

    /// Whether MPI can be asked about the handle without raising an error: it is not null, nor plainly garbage.
    #[inline]
    pub fn is_live(&self, kind: Kind, Handle(word): Handle) -> bool {
        let null = self.null(kind).0;
        match self.family {
            _ if word == null => false,
            // Bits 26 to 29 give the kind of object, and the two above them are 0 only in an invalid handle.
            Family::Mpich if kind != Kind::File => word >> 30 != 0 && (word ^ null) >> 26 & 0xf == 0,
            // Predefined handles are small numbers, each kind's starting at its null.
            Family::Standard if word < 4096 => {
                (null..null + if kind == Kind::Type { 0x100 } else { 0x20 }).contains(&word)
            }
            _ => word >= 4096,
        }
    }

    /// The size of a predefined datatype, where the handle itself holds it.
    pub fn size_in_handle(&self, Handle(word): Handle) -> Option<i64> {
        (self.family == Family::Mpich && word >> 24 == 0x4c).then_some((word >> 8 & 0xff) as i64)
    }

    /// Whether MPI hands this request out for many operations at once.
    #[inline(always)]
    pub fn is_shared(&self, Handle(word): Handle) -> bool {
        // Built in, and a request.
        let is_built_in = |native: u64| native >> 26 == 0b01_1011;
        match self.family {
            Family::Mpich => is_built_in(word) || PROBED_SHARED.iter().any(|shared| shared.load(Relaxed) == word),
            // There MPICH's handle points to the object, which begins with the native handle.
            Family::Standard if word % 4 == 0 && self.built_ins.contains(&(word as usize)) => {
                // SAFETY: it lies in the MPI library's data, which stays mapped.
                is_built_in(unsafe { *(word as *const u32) }.into())
            }
            _ => word == self.empty_request,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn qmpi_constant(name: *const c_char, value: Option<&mut i64>) -> c_int {
    let Some(abi) = get() else { return raw::ERR_NO_MPI };
    // SAFETY: the name is null or terminated.
    let found = unsafe { raw::text(name) }.and_then(|name| abi.constant(name.to_str().ok()?));
    found.zip(value).map(|(found, value)| *value = found).map_or(raw::ERR_ARG, |()| raw::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_error_name(error: c_int) -> *const c_char {
    let name = get().and_then(|abi| abi.name_of(Kind::Error, crate::forward::class_of(error).into()));
    name.map_or(std::ptr::null(), CStr::as_ptr)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_mpi_library() -> *const c_char {
    get().map_or(std::ptr::null(), |abi| abi.library.as_ptr())
}
