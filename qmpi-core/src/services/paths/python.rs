//! Reads the calling thread's frames in CPython. They cannot change while the thread is inside our call.
//!
//! It never takes the GIL: the thread that holds it may be blocked in MPI, waiting for this very call. So it uses only
//! functions that neither allocate nor count references, and reads the rest from the interpreter's own structs.

use qmpi_loader::Image;
use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;

/// Where a frame keeps the instruction that it has come to.
#[derive(Clone, Copy)]
enum Instruction {
    /// An `int` that counts in units of this many bytes.
    Index { field: usize, unit: isize },
    /// A pointer into the instructions, which begin at this offset of the code object.
    Pointer { field: usize, instructions: usize },
}

/// The offsets in one version's structs, from its headers. A test runs every version.
#[derive(Clone, Copy)]
struct Layout {
    /// The pointers to follow from `PyThreadState` to the innermost frame.
    to_frame: &'static [usize],
    previous: usize,
    code: usize,
    instruction: Instruction,
    /// The byte that marks a frame of the interpreter's own with 3 or more.
    owner: Option<usize>,
    file: usize,
    name: usize,
    first_line: usize,
    line_table: usize,
    /// Where the characters begin in a string of ASCII, and in any other.
    characters: [usize; 2],
}

const PYTHON_3_9: Layout = Layout {
    to_frame: &[24],
    previous: 24,
    code: 32,
    instruction: Instruction::Index { field: 104, unit: 1 },
    owner: None,
    file: 104,
    name: 112,
    first_line: 40,
    line_table: 120,
    characters: [48, 72],
};
const PYTHON_3_10: Layout = Layout { instruction: Instruction::Index { field: 96, unit: 2 }, ..PYTHON_3_9 };
const PYTHON_3_11: Layout = Layout {
    to_frame: &[56, 8],
    previous: 48,
    instruction: Instruction::Pointer { field: 56, instructions: 184 },
    file: 112,
    name: 120,
    first_line: 72,
    line_table: 136,
    ..PYTHON_3_10
};
const PYTHON_3_12: Layout = Layout {
    to_frame: &[56, 0],
    previous: 8,
    code: 0,
    instruction: Instruction::Pointer { field: 56, instructions: 192 },
    owner: Some(70),
    first_line: 68,
    characters: [40, 56],
    ..PYTHON_3_11
};
const PYTHON_3_13: Layout =
    Layout { to_frame: &[72], instruction: Instruction::Pointer { field: 56, instructions: 200 }, ..PYTHON_3_12 };
const PYTHON_3_14: Layout =
    Layout { instruction: Instruction::Pointer { field: 56, instructions: 208 }, owner: Some(74), ..PYTHON_3_13 };

/// The same in all those versions.
const TYPE: usize = 8;
const LENGTH: usize = 16;
const STRING_HASH: usize = 24;
const NO_HASH: i64 = -1;
const STRING_STATE: usize = 32;
const BYTES: usize = 32;
const IS_COMPACT: u32 = 0x20;
const IS_ASCII: u32 = 0x40;
const FIRST_INTERNAL_OWNER: u8 = 3;
/// Since 3.14, a frame's pointer to its code has flags in these bits.
const REFERENCE_FLAGS: usize = 3;
/// This many bytes of a line table tell it from another of the same file. Texts that are not in a file are compared whole.
const COMPARED_BYTES: usize = 32;

/// A test version may have another layout than its release.
fn layout_of(version: &str) -> Option<Layout> {
    let (minor, rest) = version.strip_prefix("3.")?.split_once('.')?;
    match minor {
        _ if rest.contains(['a', 'b']) => None,
        "9" => Some(PYTHON_3_9),
        "10" => Some(PYTHON_3_10),
        "11" => Some(PYTHON_3_11),
        "12" => Some(PYTHON_3_12),
        "13" => Some(PYTHON_3_13),
        "14" | "15" => Some(PYTHON_3_14),
        _ => None,
    }
}

/// # Safety
/// A live struct at this address has a `T` at this offset.
#[inline(always)]
unsafe fn field<T: Copy>(address: usize, offset: usize) -> T {
    // SAFETY: the field exists, and is aligned as its struct is.
    unsafe { ((address + offset) as *const T).read() }
}

pub struct Interpreter {
    /// The addresses of the object that it is in.
    pub span: Range<usize>,
    layout: Layout,
    code_type: usize,
    is_initialized: unsafe extern "C" fn() -> c_int,
    thread_state: unsafe extern "C" fn() -> usize,
    line_at: unsafe extern "C" fn(code: usize, byte: c_int) -> c_int,
}

/// A frame of the calling thread, while that is inside our call.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    python: &'a Interpreter,
    code: usize,
    /// The offset of its instruction.
    byte: isize,
}

impl Interpreter {
    /// The one that an object holds, if any. The error names one whose frames cannot be read.
    ///
    /// # Safety
    /// The object is loaded and relocated.
    pub unsafe fn in_object(image: &Image) -> Option<Result<Interpreter, String>> {
        if image.defines("PyPy_GetVersion") {
            return Some(Err("PyPy".into()));
        }
        // SAFETY: each symbol has this type in every CPython, and `Py_GetVersion` works before the interpreter starts.
        unsafe {
            let get_version =
                std::mem::transmute::<usize, unsafe extern "C" fn() -> *const c_char>(image.find("Py_GetVersion")?);
            let version = CStr::from_ptr(get_version()).to_string_lossy();
            let version = version.split(' ').next().unwrap_or_default();
            let known = || {
                let (layout, code_type) = (layout_of(version)?, image.find("PyCode_Type")?);
                // Builds without the GIL, and those that trace references, begin each object otherwise.
                (field::<usize>(code_type, TYPE) == image.find("PyType_Type")?).then_some(())?;
                Some(Interpreter {
                    span: image.span(),
                    layout,
                    code_type,
                    is_initialized: std::mem::transmute::<usize, unsafe extern "C" fn() -> c_int>(
                        image.find("Py_IsInitialized")?,
                    ),
                    thread_state: std::mem::transmute::<usize, unsafe extern "C" fn() -> usize>(
                        image.find("PyGILState_GetThisThreadState")?,
                    ),
                    line_at: std::mem::transmute::<usize, unsafe extern "C" fn(usize, c_int) -> c_int>(
                        image.find("PyCode_Addr2Line")?,
                    ),
                })
            };
            Some(known().ok_or_else(|| format!("this build of Python {version}")))
        }
    }

    /// This thread's frames, the innermost first.
    ///
    /// # Safety
    /// The interpreter is still loaded, and this thread runs no Python while the frames are used.
    #[inline(always)]
    pub unsafe fn frames(&self) -> impl Iterator<Item = Frame<'_>> {
        let layout = &self.layout;
        // SAFETY: neither function needs the GIL. The state is this thread's own, and each pointer in it is null or live.
        let mut next = unsafe {
            let state = if (self.is_initialized)() != 0 { (self.thread_state)() } else { 0 };
            layout.to_frame.iter().fold(state, |address, &offset| if address == 0 { 0 } else { field(address, offset) })
        };
        std::iter::from_fn(move || {
            // SAFETY: a frame of this thread is live, and holds a reference to its code unless it is the interpreter's own.
            unsafe {
                loop {
                    let frame = Some(next).filter(|&frame| frame != 0)?;
                    next = field(frame, layout.previous);
                    let code = field::<usize>(frame, layout.code) & !REFERENCE_FLAGS;
                    let is_internal =
                        layout.owner.is_some_and(|owner| field::<u8>(frame, owner) >= FIRST_INTERNAL_OWNER);
                    if is_internal || code == 0 || field::<usize>(code, TYPE) != self.code_type {
                        continue;
                    }
                    let byte = match layout.instruction {
                        Instruction::Index { field: offset, unit } => field::<c_int>(frame, offset) as isize * unit,
                        Instruction::Pointer { field: offset, instructions } => {
                            field::<isize>(frame, offset) - (code + instructions) as isize
                        }
                    };
                    return Some(Frame { python: self, code, byte });
                }
            }
        })
    }
}

impl Frame<'_> {
    /// The characters of a string in the code object, and how many bytes each has.
    #[inline(always)]
    fn string(&self, offset: usize) -> (&[u8], usize) {
        // SAFETY: the code is live, and so are its strings, which never change. A compact one is followed by its characters.
        unsafe {
            let string: usize = field(self.code, offset);
            let state: u32 = field(string, STRING_STATE);
            let (start, width) =
                (string + self.python.layout.characters[usize::from(state & IS_ASCII == 0)], state as usize >> 2 & 7);
            let length = if state & IS_COMPACT == 0 { 0 } else { field::<usize>(string, LENGTH) };
            (std::slice::from_raw_parts(start as *const u8, length * width), width.max(1))
        }
    }

    fn text(&self, offset: usize) -> String {
        let (bytes, width) = self.string(offset);
        let character =
            |bytes: &[u8]| char::from_u32(bytes.iter().rev().fold(0, |code, &byte| code << 8 | u32::from(byte)));
        bytes.chunks(width).map(|bytes| character(bytes).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }

    pub fn file(&self) -> String {
        self.text(self.python.layout.file)
    }

    pub fn function(&self) -> String {
        self.text(self.python.layout.name)
    }

    /// There is none in code that the interpreter has made for itself.
    pub fn line(&self) -> Option<c_int> {
        // SAFETY: the code is live, the offset is that of one of its instructions, and the function only reads.
        Some(unsafe { (self.python.line_at)(self.code, self.byte as c_int) }).filter(|&line| line > 0)
    }

    /// A word that stands for a string in the code object: the hash that Python keeps in it, once it has made one.
    #[inline(always)]
    fn digest(&self, offset: usize) -> u64 {
        // SAFETY: the code is live, and so are its strings. Another thread may write the hash, but only as a whole word.
        let hash: i64 = unsafe { field(field(self.code, offset), STRING_HASH) };
        if hash != NO_HASH { hash as u64 } else { digest(self.string(offset).0) }
    }

    /// Mixes in all that tells this frame's place from another's. The code's address is not enough, because code that
    /// `exec` has run is freed, and other code then takes its place.
    #[inline(always)]
    pub fn fingerprint(&self, outer: u64) -> u64 {
        let layout = &self.python.layout;
        // SAFETY: the code is live, and so is its line table, which is a `bytes` that never changes.
        let (first_line, table) = unsafe {
            let table: usize = field(self.code, layout.line_table);
            (
                field::<u32>(self.code, layout.first_line),
                std::slice::from_raw_parts((table + BYTES) as *const u8, field(table, LENGTH)),
            )
        };
        let is_in_file = !self.string(layout.file).0.starts_with(b"<");
        let lines = match table.first_chunk::<COMPARED_BYTES>() {
            Some(start) if is_in_file => digest(start),
            _ => digest(table),
        };
        let numbers = self.byte as u64 ^ u64::from(first_line) << 24 ^ (table.len() as u64) << 44;
        let names = mix(self.digest(layout.file), self.digest(layout.name));
        mix(outer ^ lines, names ^ mix(self.code as u64, numbers))
    }
}

#[inline(always)]
fn digest(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

#[inline(always)]
fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x1319_8a2e_0370_7344);
    product as u64 ^ (product >> 64) as u64
}

#[test]
fn only_releases_that_are_known_have_a_layout() {
    let versions = ["3.9.23", "3.13.0rc2", "3.15.1+", "3.8.10", "3.15.0a3", "3.99.0", "2.7.18"];
    assert_eq!(versions.map(|version| layout_of(version).is_some()), [true, true, true, false, false, false, false]);
}
