//! One loaded ELF object, read where the loader mapped it. All raw access to other objects is here.

use crate::arch::PAGE;
use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym};
use object::elf;
use smallvec::SmallVec;
use std::ffi::{CStr, c_char};
use std::ops::Range;

/// Valid until the object is unloaded.
pub struct Image {
    pub base: usize,
    /// Both lists are inline, so that an object can be looked at before `malloc` is ready.
    headers: SmallVec<[Elf64_Phdr; 16]>,
    /// The dynamic section's tags and values.
    dynamic: SmallVec<[(u32, usize); 64]>,
    symbols: usize,
    strings: usize,
    gnu_hash: Option<usize>,
}

pub struct Relocation<'a> {
    pub place: usize,
    pub kind: u32,
    pub name: &'a [u8],
    pub weak: bool,
}

/// # Safety
/// A `T` is mapped there.
unsafe fn at<T: Copy>(address: usize, index: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { (address as *const T).add(index).read() }
}

fn is_defined(symbol: &Elf64_Sym) -> bool {
    symbol.st_shndx != elf::SHN_UNDEF
}

impl Image {
    /// # Safety
    /// `info` comes from `dl_iterate_phdr`.
    pub unsafe fn new(info: &libc::dl_phdr_info) -> Image {
        let base = info.dlpi_addr as usize;
        // SAFETY: the loader gives that many headers.
        let headers: SmallVec<[Elf64_Phdr; _]> =
            SmallVec::from_slice(unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) });
        let section = headers.iter().filter(|h| h.p_type == elf::PT_DYNAMIC).map(|h| base + h.p_vaddr as usize);
        // SAFETY: the section is mapped, and ends with a zero tag.
        let entries = section.flat_map(|start| (0..).map(move |i| unsafe { at::<[usize; 2]>(start, i) }));
        let dynamic = entries.take_while(|[tag, _]| *tag != 0).map(|[tag, value]| (tag as u32, value)).collect();
        let mut image = Image { base, headers, dynamic, symbols: 0, strings: 0, gnu_hash: None };
        image.symbols = image.address(elf::DT_SYMTAB).unwrap_or(0);
        image.strings = image.address(elf::DT_STRTAB).unwrap_or(0);
        image.gnu_hash = image.address(elf::DT_GNU_HASH);
        image
    }

    fn value(&self, tag: u32) -> Option<usize> {
        self.dynamic.iter().find(|entry| entry.0 == tag).map(|entry| entry.1)
    }

    /// glibc adds the base to these entries, except where the section is read-only, as in the vDSO.
    fn address(&self, tag: u32) -> Option<usize> {
        self.value(tag).map(|value| if value < self.base { value + self.base } else { value })
    }

    fn string(&self, offset: usize) -> &[u8] {
        // SAFETY: the offset comes from this object's own tables.
        unsafe { CStr::from_ptr((self.strings + offset) as *const c_char) }.to_bytes()
    }

    fn symbol(&self, index: usize) -> Elf64_Sym {
        // SAFETY: the index comes from this object's own tables.
        unsafe { at(self.symbols, index) }
    }

    pub fn soname(&self) -> Option<&[u8]> {
        self.value(elf::DT_SONAME).map(|offset| self.string(offset))
    }

    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        self.dynamic.iter().filter(|entry| entry.0 == elf::DT_NEEDED).map(|entry| self.string(entry.1))
    }

    /// The symbols that the GNU hash table leaves out, which are the undefined ones; or all, under the older table.
    fn unhashed(&self) -> Range<usize> {
        // SAFETY: in both tables the second word is that count.
        1..self.gnu_hash.or(self.address(elf::DT_HASH)).map_or(0, |table| unsafe { at::<u32>(table, 1) } as usize)
    }

    /// The names that it takes from other objects. A program's own list can lack those whose address it takes.
    pub fn undefined(&self) -> impl Iterator<Item = &[u8]> {
        self.undefined_where(|_| true)
    }

    /// Those of them that may be missing.
    pub fn weak(&self) -> impl Iterator<Item = &[u8]> {
        self.undefined_where(|symbol| symbol.st_info >> 4 == elf::STB_WEAK)
    }

    fn undefined_where(&self, wanted: fn(&Elf64_Sym) -> bool) -> impl Iterator<Item = &[u8]> {
        let symbols = self.unhashed().map(|index| self.symbol(index));
        symbols.filter(move |s| !is_defined(s) && wanted(s)).map(|symbol| self.string(symbol.st_name as usize))
    }

    fn index_of(&self, name: &str, wanted: impl Fn(&Elf64_Sym) -> bool) -> Option<usize> {
        let defines = |index: &usize| {
            let symbol = self.symbol(*index);
            wanted(&symbol) && self.string(symbol.st_name as usize) == name.as_bytes()
        };
        let Some(table) = self.gnu_hash else { return self.unhashed().find(defines) };
        let hash = elf::gnu_hash(name.as_bytes());
        // SAFETY: this is the table's layout: a header, a filter, buckets, then chains that end with an odd word.
        unsafe {
            let [buckets, first, filter_words, shift] = at::<[u32; 4]>(table, 0).map(|word| word as usize);
            let filter = at::<u64>(table + 16, (hash as usize / 64).checked_rem(filter_words)?);
            if filter >> (hash % 64) & filter >> ((hash >> shift) % 64) & 1 == 0 {
                return None;
            }
            let words = table + 16 + 8 * filter_words;
            let start = at::<u32>(words, (hash as usize).checked_rem(buckets)?) as usize;
            let link = |index: usize| at::<u32>(words, buckets + index - first);
            let chain = std::iter::successors((start >= first.max(1)).then_some(start), |&i| {
                (link(i) & 1 == 0).then_some(i + 1)
            });
            chain.filter(|&index| link(index) | 1 == hash | 1).find(defines)
        }
    }

    /// The address of a symbol that this object itself defines.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.index_of(name, is_defined).map(|index| self.base + self.symbol(index).st_value as usize)
    }

    /// `find`, or else the PLT entry that a program which is not position-independent gives as a function's address.
    pub fn address_of(&self, name: &str) -> Option<usize> {
        self.index_of(name, |symbol| symbol.st_value != 0).map(|index| self.base + self.symbol(index).st_value as usize)
    }

    /// The write that shows a function to the loader's lookups or hides it: they skip symbols of the type `FILE`.
    pub fn visibility(&self, name: &str, visible: bool) -> Option<(usize, usize)> {
        let place = self.symbols + size_of::<Elf64_Sym>() * self.index_of(name, is_defined)?;
        let kind = usize::from(if visible { elf::STT_FUNC } else { elf::STT_FILE });
        Some((place, self.word(place) & !(0xf << 32) | kind << 32))
    }

    /// The relocations that put a symbol's plain address somewhere.
    pub fn relocations(&self) -> impl Iterator<Item = Relocation<'_>> {
        let relative = self.value(elf::DT_RELACOUNT).unwrap_or(0);
        let tables = [(elf::DT_RELA, elf::DT_RELASZ, relative), (elf::DT_JMPREL, elf::DT_PLTRELSZ, 0)];
        let entries = tables.into_iter().flat_map(|(table, size, skip)| {
            let (start, size) = self.address(table).zip(self.value(size)).unwrap_or_default();
            // SAFETY: the table has that size.
            (skip..size / size_of::<Elf64_Rela>()).map(move |index| unsafe { at::<Elf64_Rela>(start, index) })
        });
        entries.filter(|entry| entry.r_info >> 32 != 0 && entry.r_addend == 0).map(|entry| {
            let symbol = self.symbol((entry.r_info >> 32) as usize);
            Relocation {
                place: self.base + entry.r_offset as usize,
                kind: entry.r_info as u32,
                name: self.string(symbol.st_name as usize),
                weak: symbol.st_info >> 4 == elf::STB_WEAK && symbol.st_shndx == elf::SHN_UNDEF,
            }
        })
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        self.headers.iter().filter(move |h| h.p_type == kind).map(|h| {
            let start = self.base + h.p_vaddr as usize;
            (start..start + h.p_memsz as usize, h.p_flags)
        })
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segments(elf::PT_LOAD).any(|(range, _)| range.contains(&address))
    }

    /// From its first page to its last.
    pub fn pages(&self) -> Range<usize> {
        let pages = self.segments(elf::PT_LOAD).map(|(range, _)| range.start / PAGE..range.end.div_ceil(PAGE));
        pages.reduce(|first, last| first.start..last.end).unwrap_or(0..0)
    }

    /// Its last writable segment, which holds its variables.
    pub fn static_data(&self) -> Range<usize> {
        self.segments(elf::PT_LOAD).filter(|(_, flags)| flags & elf::PF_W != 0).last().map_or(0..0, |(range, _)| range)
    }

    /// The address of each word of its writable data.
    pub fn data_words(&self) -> impl Iterator<Item = usize> {
        let data = self.segments(elf::PT_LOAD).filter(|(_, flags)| flags & elf::PF_W != 0);
        data.flat_map(|(range, _)| (range.start.next_multiple_of(8)..range.end & !7).step_by(8))
    }

    pub fn word(&self, place: usize) -> usize {
        assert!(self.contains(place));
        // SAFETY: it is mapped. Another thread's lazy binding may be writing it.
        unsafe { (place as *const usize).read_volatile() }
    }

    /// The protection that the loader left a page with. It protects only the pages that RELRO fills to their end.
    fn protection(&self, place: usize) -> i32 {
        let sealed =
            self.segments(elf::PT_GNU_RELRO).any(|(r, _)| (r.start / PAGE..r.end / PAGE).contains(&(place / PAGE)));
        let flags = self.segments(elf::PT_LOAD).find(|(range, _)| range.contains(&place)).map_or(0, |(_, flags)| flags);
        let flags = if sealed { elf::PF_R } else { flags };
        let bits = [(elf::PF_R, libc::PROT_READ), (elf::PF_W, libc::PROT_WRITE), (elf::PF_X, libc::PROT_EXEC)];
        bits.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, bit)| bit).sum()
    }

    /// Writes words into the object, and leaves each page as protected as it was.
    ///
    /// # Safety
    /// The object is still loaded and fully relocated, and each value is right for its place.
    pub unsafe fn patch(&self, mut writes: Vec<(usize, usize)>) -> std::io::Result<()> {
        writes.retain(|&(place, value)| place % 8 == 0 && self.word(place) != value);
        writes.sort_unstable();
        for page in writes.chunk_by(|a, b| a.0 / PAGE == b.0 / PAGE) {
            let (start, before) = ((page[0].0 & !(PAGE - 1)) as *mut libc::c_void, self.protection(page[0].0));
            // SAFETY: the page is this object's, and loses no right that it had.
            let protect =
                |rights| match before & libc::PROT_WRITE != 0 || unsafe { libc::mprotect(start, PAGE, rights) } == 0 {
                    true => Ok(()),
                    false => Err(std::io::Error::last_os_error()),
                };
            protect(before | libc::PROT_WRITE)?;
            // SAFETY: the caller's promise; an aligned word is written in one piece.
            page.iter().for_each(|&(place, value)| unsafe { (place as *mut usize).write_volatile(value) });
            protect(before)?;
        }
        Ok(())
    }
}
