//! Says what kind of tool a file is, without loading it.

use crate::elf::{self, Elf, Linkage};
use object::{Object, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use qmpi_sdk::{Error, Result, raw};
use std::{fmt, mem::offset_of, path::Path, path::PathBuf};

/// The binary interface of an MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// MPICH, and those that share its ABI, such as Intel MPI.
    Mpich,
    /// Open MPI.
    OpenMpi,
    /// The standard ABI of MPI 5.
    Standard,
    /// None of these.
    Other,
}

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Abi::Mpich => "MPICH",
            Abi::OpenMpi => "Open MPI",
            Abi::Standard => "the MPI 5 standard",
            Abi::Other => "an unknown MPI",
        })
    }
}

impl Abi {
    /// The ABI that a file is linked for, where its needs or imports show it.
    pub fn linked_by(linkage: &Linkage) -> Option<Abi> {
        let by_library = |name: &String| match name.split_once(".so").unwrap_or_default() {
            ("libmpi_abi", _) => Some(Abi::Standard),
            ("libmpich" | "libmpi_cray", _) | ("libmpi", ".12") => Some(Abi::Mpich),
            ("libmpi", ".20" | ".40" | ".80") => Some(Abi::OpenMpi),
            _ => None,
        };
        let by_symbol = || linkage.imports.iter().any(|name| name.starts_with("ompi_")).then_some(Abi::OpenMpi);
        linkage.needed.iter().find_map(by_library).or_else(by_symbol)
    }
}

/// The interface that a tool is written against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Written against `qmpi.h` or the SDK.
    Native,
    /// A library of `MPI_` wrappers.
    Pmpi,
    /// Written for MPICH's QMPI draft.
    Draft,
}

/// An option that a tool declares.
#[derive(Clone, Debug)]
pub struct Declared {
    /// Its name.
    pub key: String,
    /// Its value if none is given.
    pub default: Option<String>,
    /// One line about it.
    pub help: String,
}

/// What a file says about the tool in it.
#[derive(Clone, Debug)]
pub struct ToolFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its interface.
    pub style: Style,
    /// The tool's own name.
    pub name: String,
    /// One line about the tool.
    pub help: String,
    /// `None` for a tool that runs on any MPI, or does not show its own.
    pub abi: Option<Abi>,
    /// The options that it takes.
    pub options: Vec<Declared>,
    /// It also wraps libc's I/O or allocation, which works only when it is preloaded.
    pub wraps_libc: bool,
    /// It calls `qmpi_table_declare`, and so leaves results.
    pub declares_tables: bool,
}

/// A file's constant data as the loader would leave it at base 0.
struct Image<'a, 'data>(&'a Elf<'data>);

impl Image<'_, '_> {
    fn bytes(&self, address: u64, size: u64) -> Option<&[u8]> {
        self.0.segments().find_map(|segment| {
            let (offset, file_size) = segment.file_range();
            let within = address.checked_sub(segment.address()).filter(|&at| at < file_size)?;
            object::ReadRef::read_bytes_at(self.0.data(), offset.checked_add(within)?, size.min(file_size - within))
                .ok()
        })
    }

    fn number(&self, address: u64, size: u64) -> u64 {
        self.bytes(address, size).unwrap_or_default().iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
    }

    fn pointer(&self, address: u64) -> Option<u64> {
        let relocation = self.0.dynamic_relocations()?.find(|(at, _)| *at == address).map(|(_, relocation)| relocation);
        let value = relocation.map_or(Some(self.number(address, 8)), |relocation| {
            let base = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    self.0.dynamic_symbol_table()?.symbol_by_index(index).ok()?.address()
                }
                _ => 0,
            };
            Some(base.wrapping_add_signed(relocation.addend()))
        });
        value.filter(|&value| value != 0)
    }

    fn text(&self, pointer: u64) -> Option<String> {
        let bytes = self.bytes(self.pointer(pointer)?, 4096)?;
        Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into())
    }
}

impl ToolFile {
    /// A tool for MPICH's draft that is linked into the program, and so has a name and no file.
    pub fn linked_draft(name: &str) -> ToolFile {
        ToolFile {
            path: PathBuf::new(),
            style: Style::Draft,
            name: name.into(),
            help: String::new(),
            abi: None,
            options: Vec::new(),
            wraps_libc: false,
            declares_tables: false,
        }
    }

    /// Reads a file, or says why it is no tool.
    pub fn read(path: &Path) -> Result<ToolFile> {
        elf::with(path, |elf| Self::inspect(path, elf))
            .map_err(|why| Error::new(raw::ERR_BAD_TOOL, format!("cannot use {} as a tool: {why}", path.display())))
    }

    fn inspect(path: &Path, elf: &Elf) -> Result<ToolFile, String> {
        let linkage = Linkage::of(elf);
        let mut file = ToolFile {
            path: path.into(),
            style: Style::Native,
            name: stem(path),
            help: String::new(),
            abi: Abi::linked_by(&linkage),
            options: Vec::new(),
            wraps_libc: ["open", "open64", "read", "write", "fopen", "malloc"].iter().any(|name| linkage.exports(name)),
            declares_tables: linkage.imports("qmpi_table_declare"),
        };
        if linkage.exports("qmpi_tool_descriptor") {
            let symbol = elf.dynamic_symbols().find(|symbol| symbol.name() == Ok("qmpi_tool_descriptor"));
            file.describe(&Image(elf), symbol.map_or(0, |symbol| symbol.address()))?;
        } else if linkage.exports("qmpi_intercept") {
            return Err("it is QMPI itself".into());
        } else if linkage.is_mpi() {
            return Err("it is an MPI library".into());
        } else if linkage.imports("QMPI_Register_tool_name") {
            (file.style, file.help) = (Style::Draft, "a tool for MPICH's QMPI draft".into());
        } else if linkage.exports.iter().any(|name| elf::is_mpi_function(name)) {
            (file.style, file.help) = (Style::Pmpi, "a PMPI tool".into());
            let help = "show the tool's own MPI calls to the tools below it".into();
            file.options.push(Declared { key: "expose".into(), default: Some("false".into()), help });
            let help =
                "see only the calls that start or end MPI or a handle, until `qmpi control` switches it on".into();
            file.options.push(Declared { key: "off".into(), default: Some("false".into()), help });
        } else {
            return Err("it is not a tool: it has no QMPI_DEFINE_TOOL and wraps no MPI function".into());
        }
        Ok(file)
    }

    fn describe(&mut self, image: &Image, at: u64) -> Result<(), String> {
        let field = |offset: usize| at.wrapping_add(offset as u64);
        let version = image.number(field(offset_of!(raw::Descriptor, api_version)), 2);
        if version > raw::API_VERSION as u64 {
            let ours = raw::API_VERSION;
            return Err(format!("it needs the newer tool API version {version}, and this QMPI has version {ours}"));
        }
        if version == 0 || image.number(at, 4) < size_of::<raw::Descriptor>() as u64 {
            return Err("its descriptor is damaged; make it with QMPI_DEFINE_TOOL".into());
        }
        self.abi = match image.number(field(offset_of!(raw::Descriptor, abi)), 2) as i32 {
            raw::ABI_ANY => None,
            raw::ABI_MPICH => Some(Abi::Mpich),
            raw::ABI_OPEN_MPI => Some(Abi::OpenMpi),
            raw::ABI_STANDARD => Some(Abi::Standard),
            _ => Some(Abi::Other),
        };
        self.name = image.text(field(offset_of!(raw::Descriptor, name))).ok_or("its QMPI_DEFINE_TOOL has no .name")?;
        self.help = image.text(field(offset_of!(raw::Descriptor, help))).unwrap_or_default();
        let Some(table) = image.pointer(field(offset_of!(raw::Descriptor, options))) else { return Ok(()) };
        let option = |index: u64| {
            let at = table.wrapping_add(index * size_of::<raw::OptionSpec>() as u64);
            let text = |offset: usize| image.text(at.wrapping_add(offset as u64));
            Some(Declared {
                key: text(offset_of!(raw::OptionSpec, key))?,
                default: text(offset_of!(raw::OptionSpec, fallback)),
                help: text(offset_of!(raw::OptionSpec, help)).unwrap_or_default(),
            })
        };
        self.options = (0..1024).map_while(option).collect();
        Ok(())
    }

    /// Refuses a tool that was built for another ABI than the job's.
    pub fn check_abi(&self, job: Abi, library: &str) -> Result<()> {
        let Some(abi) = self.abi.filter(|&abi| abi != job) else { return Ok(()) };
        let (name, path) = (&self.name, self.path.display());
        let cause = format!(
            "the tool `{name}` ({path}) was built for {abi}, and this job runs on {job} ({library}). Build it again \
             with this MPI's compiler"
        );
        Err(Error::new(raw::ERR_BAD_TOOL, cause))
    }
}

/// `mpiP` for `/opt/lib/libmpiP.so.3`.
pub(crate) fn stem(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let name = file.strip_suffix(".so").or(file.split(".so.").next()).unwrap_or_default();
    ["libqmpi_", "lib"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name).into()
}
