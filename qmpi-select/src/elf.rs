//! What an ELF file on disk exports, imports and needs.

use crate::arch::ELF_MACHINE;
use object::elf::DT_NEEDED;
use object::read::elf::{Dyn, ElfFile64, FileHeader};
use object::{Object, ObjectSymbol, ReadCache, ReadRef};
use std::{fs::File, path::Path};

/// An ELF file that is read as its parts are asked for.
pub type Elf<'a> = ElfFile64<'a, object::Endianness, &'a ReadCache<File>>;

/// Parses the file, reading only the parts that `work` asks for.
pub fn with<T>(path: &Path, work: impl FnOnce(&Elf) -> Result<T, String>) -> Result<T, String> {
    if !path.metadata().map_err(|why| why.to_string())?.is_file() {
        return Err("it is not a file".into());
    }
    let cache = ReadCache::new(File::open(path).map_err(|why| why.to_string())?);
    let elf = Elf::parse(&cache).map_err(|_| "it is not a 64-bit ELF library")?;
    if elf.elf_header().e_machine(elf.endian()) != ELF_MACHINE {
        return Err("it is built for another processor".into());
    }
    work(&elf)
}

/// What a file offers to the loader, and asks of it.
#[derive(Debug, Default)]
pub struct Linkage {
    /// The symbols that it defines.
    pub exports: Vec<String>,
    /// The symbols that it takes from others.
    pub imports: Vec<String>,
    /// The libraries that it names as `DT_NEEDED`.
    pub needed: Vec<String>,
}

impl Linkage {
    /// Reads the dynamic symbols and the dynamic section.
    pub fn of(elf: &Elf) -> Linkage {
        let mut linkage = Linkage::default();
        let (endian, sections) = (elf.endian(), elf.elf_section_table());
        // One read for all names: the file's own string table would read each apart.
        let strings = sections.section(elf.elf_dynamic_symbol_table().string_section()).ok();
        let strings = strings
            .and_then(|s| object::read::elf::SectionHeader::data(s, endian, elf.data()).ok())
            .unwrap_or_default();
        let text = |at: u64| {
            strings.read_bytes_at_until(at..strings.len() as u64, 0).ok().map(|s| String::from_utf8_lossy(s).into())
        };
        for symbol in elf.dynamic_symbols() {
            let list = if symbol.is_undefined() { &mut linkage.imports } else { &mut linkage.exports };
            list.extend(text(symbol.elf_symbol().st_name.get(endian).into()));
        }
        if let Ok(Some((entries, _))) = sections.dynamic(endian, elf.data()) {
            let needed = entries.iter().filter(|entry| entry.tag32(endian) == Some(DT_NEEDED));
            linkage.needed = needed.filter_map(|entry| text(entry.d_val(endian))).collect();
        }
        linkage
    }

    /// Whether it defines this symbol.
    pub fn exports(&self, name: &str) -> bool {
        self.exports.iter().any(|export| export == name)
    }

    /// Whether it takes this symbol from another file.
    pub fn imports(&self, name: &str) -> bool {
        self.imports.iter().any(|import| import == name)
    }

    /// Whether it is an MPI library.
    pub fn is_mpi(&self) -> bool {
        crate::MPI_MARKS.iter().all(|name| self.exports(name))
    }
}

/// Whether it is spelt like a C function of MPI, with or without the `P`.
pub fn is_mpi_function(name: &str) -> bool {
    name.strip_prefix('P').unwrap_or(name).strip_prefix("MPI_").is_some_and(|rest| rest.contains(char::is_lowercase))
}
