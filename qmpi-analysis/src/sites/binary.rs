//! Finds the program or library that a job ran, and its debug information, and looks addresses up in them.

use super::symbols::readable;
use addr2line::gimli;
use object::{Object, ObjectSymbol, ReadCache};
use serde::{Deserialize, Serialize};
use std::env::var_os;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

/// A program or a library as it was when the job ran.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build {
    pub path: String,
    /// In hexadecimal. It is empty if the linker gave none, and in version 1.
    pub build_id: String,
    /// In bytes, or 0 if there is a build id.
    pub size: u64,
    /// In seconds since 1970, or 0 if there is a build id.
    pub modified: u64,
}

/// What a binary says about one return address.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// The calling function.
    pub symbol: Option<String>,
    /// The source file's whole path.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// The functions that the address lies in, with readable names: those that have been inlined, from the inside out,
    /// and then the one that holds them.
    pub functions: Vec<InFunction>,
}

/// A function, and the line in it that makes a call.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct InFunction {
    pub name: Option<String>,
    pub path: Option<String>,
    pub line: Option<u32>,
}

struct Symbol {
    addresses: Range<u64>,
    name: String,
}

/// The name and the checksum that a binary gives of its separate debug file.
struct DebugLink {
    name: String,
    checksum: u32,
}

/// What is needed of one ELF file.
struct Elf {
    path: PathBuf,
    build_id: String,
    has_lines: bool,
    debug_link: Option<DebugLink>,
    functions: Vec<Symbol>,
}

impl Elf {
    fn read(path: &Path) -> Option<Elf> {
        let cache = ReadCache::new(File::open(Some(path).filter(|path| path.is_file())?).ok()?);
        let file = object::File::parse(&cache).ok()?;
        let symbols =
            file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.kind() == object::SymbolKind::Text);
        let functions = symbols.filter_map(|symbol| {
            let addresses = symbol.address()..symbol.address().checked_add(symbol.size())?;
            Some(Symbol { addresses, name: symbol.name().ok()?.into() })
        });
        let link = |(name, checksum)| DebugLink { name: String::from_utf8_lossy(name).into(), checksum };
        Some(Elf {
            path: path.into(),
            build_id: file
                .build_id()
                .ok()
                .flatten()
                .unwrap_or_default()
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect(),
            has_lines: file.has_debug_symbols(),
            debug_link: file.gnu_debuglink().ok().flatten().map(link),
            functions: functions.collect(),
        })
    }

    /// The file that its debug link names, where GDB looks for it.
    fn linked_debug_file(&self) -> Option<Elf> {
        let (DebugLink { name, checksum }, folder) = (self.debug_link.as_ref()?, self.path.parent()?);
        let in_system = Path::new(SYSTEM_DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
        let candidates = [folder.into(), folder.join(".debug"), in_system]
            .into_iter()
            .filter_map(|folder| Elf::read(&folder.join(name)));
        let has_checksum = |debug: &Elf| fs::read(&debug.path).is_ok_and(|bytes| crc32fast::hash(&bytes) == *checksum);
        candidates
            .filter(|debug| debug.build_id == self.build_id)
            .find(|debug| !self.build_id.is_empty() || has_checksum(debug))
    }
}

/// The debug file that a distribution has installed for a build id, or that `debuginfod-find` has fetched.
fn debug_file_by_id(build_id: &str) -> Option<Elf> {
    let (first, rest) = build_id.split_at_checked(2)?;
    let user_cache =
        || var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let fetched =
        var_os("DEBUGINFOD_CACHE_PATH").map(PathBuf::from).or_else(|| Some(user_cache()?.join("debuginfod_client")));
    let installed = PathBuf::from(format!("{SYSTEM_DEBUG_FOLDER}/.build-id/{first}/{rest}.debug"));
    let candidates = [installed].into_iter().chain(fetched.map(|cache| cache.join(build_id).join("debuginfo")));
    candidates.filter_map(|path| Elf::read(&path)).find(|debug| debug.build_id == build_id)
}

pub struct Binary {
    lines: Option<addr2line::Loader>,
    functions: Vec<Symbol>,
}

impl Build {
    /// The file at its path, or why that is not this build.
    fn at_its_path(&self) -> Result<Elf, &'static str> {
        let (path, changed) = (Path::new(&self.path), "has changed since the run");
        let file = path.metadata().map_err(|_| "is not here")?;
        if !self.build_id.is_empty() {
            let elf = Elf::read(path).filter(|elf| elf.build_id == self.build_id);
            return elf.ok_or("has changed since the run (its build id differs)");
        }
        // A copy on another host has another time, so only a newer file counts as rebuilt.
        let is_same = file.len() == self.size && file.mtime() as u64 <= self.modified;
        if is_same { Elf::read(path).ok_or(changed) } else { Err(changed) }
    }

    /// The error says why nothing of this build can be used.
    pub fn open(&self) -> Result<Binary, &'static str> {
        let (own, separate) = match self.at_its_path() {
            Ok(own) if own.has_lines => (own, None),
            Ok(own) => {
                let separate = debug_file_by_id(&own.build_id).or_else(|| own.linked_debug_file());
                (own, separate)
            }
            Err(why) => (debug_file_by_id(&self.build_id).ok_or(why)?, None),
        };
        let lines = addr2line::Loader::new(&separate.as_ref().unwrap_or(&own).path).ok();
        Ok(Binary { lines, functions: separate.into_iter().chain([own]).flat_map(|elf| elf.functions).collect() })
    }
}

impl Binary {
    fn functions_at(&self, call: u64) -> Vec<InFunction> {
        let (mut functions, mut frames) =
            (Vec::new(), self.lines.as_ref().and_then(|lines| lines.find_frames(call).ok()));
        while let Some(addr2line::Frame { function, location, .. }) =
            frames.as_mut().and_then(|frames| frames.next().ok()?)
        {
            let name = function.and_then(|function| {
                use gimli::{
                    DW_LANG_Fortran03, DW_LANG_Fortran08, DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95,
                };
                let fortran =
                    [DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03, DW_LANG_Fortran08];
                Some(readable(
                    &function.raw_name().ok()?,
                    function.language.is_some_and(|language| fortran.contains(&language)),
                ))
            });
            let (path, line) = location.and_then(|at| at.file.zip(at.line)).unzip();
            functions.push(InFunction { name, path: path.map(String::from), line });
        }
        functions
    }

    /// `offset` is a return address, which may already belong to the next line.
    pub fn locate(&self, offset: u64) -> Place {
        let call = offset.saturating_sub(1);
        let raw_symbol =
            self.functions.iter().find(|symbol| symbol.addresses.contains(&call)).map(|symbol| &symbol.name);
        let symbol = raw_symbol.map(|name| {
            let name = addr2line::demangle_auto(name.into(), None);
            name.split('(').find(|part| !part.is_empty()).unwrap_or_default().to_owned()
        });
        let mut functions = self.functions_at(call);
        if functions.is_empty() {
            functions.push(InFunction::default());
        }
        if let Some(holder) = functions.last_mut().filter(|holder| holder.name.is_none()) {
            holder.name = raw_symbol.map(|name| readable(name, false));
        }
        Place { symbol, path: functions[0].path.clone(), line: functions[0].line, functions }
    }
}
