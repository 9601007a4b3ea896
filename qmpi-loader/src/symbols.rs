//! A loaded object's dynamic symbols and relocations.

use crate::image::element;
use crate::{Image, Write, arch};
use libc::{Elf64_Rela, Elf64_Sym};
use object::elf;
use std::ffi::{CStr, c_char};
use std::ops::Range;

/// Where a relocation puts a symbol's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// The GOT entry through which a PLT entry jumps. The program never sees its value.
    JumpSlot,
    /// A GOT entry from which code takes the address, to call it, keep it or compare it.
    GotEntry,
    /// A pointer in the object's data, which the program may change.
    Data,
}

/// A place that the loader fills with a symbol's address.
pub struct Relocation<'a> {
    /// The address of the word that is filled.
    pub place: usize,
    /// What the word is used for.
    pub kind: RelocationKind,
    /// The symbol's name.
    pub name: &'a [u8],
    /// The symbol is a weak reference, so the word is null if nothing defines it.
    pub is_weak: bool,
}

/// Whether the loader's lookups find a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// They find it.
    Shown,
    /// They pass over it, as if the object did not define it.
    Hidden,
}

/// The start of a `DT_GNU_HASH` table. A Bloom filter, the buckets and the chains follow it.
#[derive(Clone, Copy)]
#[repr(C)]
struct GnuHashHeader {
    bucket_count: u32,
    first_hashed_symbol: u32,
    filter_words: u32,
    filter_shift: u32,
}

fn is_defined(symbol: &Elf64_Sym) -> bool {
    symbol.st_shndx != elf::SHN_UNDEF
}

fn is_weak_reference(symbol: &Elf64_Sym) -> bool {
    !is_defined(symbol) && symbol.st_info >> 4 == elf::STB_WEAK
}

/// The indices of the symbols that have this name's hash, by the GNU hash table at `table`.
///
/// # Safety
/// The table stays mapped while the iterator is used.
unsafe fn symbols_with_hash(table: usize, name: &str) -> Option<impl Iterator<Item = usize>> {
    let hash = elf::gnu_hash(name.as_bytes());
    // SAFETY: the header gives the sizes of the filter and of the buckets, and each index is taken modulo its size.
    // A chain has an entry for each hashed symbol, and an odd entry ends it.
    unsafe {
        let header = element::<GnuHashHeader>(table, 0);
        let filter = table + size_of::<GnuHashHeader>();
        let filter_word = element::<u64>(filter, (hash / 64).checked_rem(header.filter_words)? as usize);
        let filter_bits = 1 << (hash % 64) | 1 << ((hash >> header.filter_shift) % 64);
        if filter_word & filter_bits != filter_bits {
            return None;
        }
        let buckets = filter + size_of::<u64>() * header.filter_words as usize;
        let chains = buckets + size_of::<u32>() * header.bucket_count as usize;
        let first = element::<u32>(buckets, hash.checked_rem(header.bucket_count)? as usize);
        let entry = move |symbol: u32| element::<u32>(chains, (symbol - header.first_hashed_symbol) as usize);
        let first = (first >= header.first_hashed_symbol.max(1)).then_some(first);
        let chain = std::iter::successors(first, move |&symbol| (entry(symbol) & 1 == 0).then_some(symbol + 1));
        Some(chain.filter(move |&symbol| entry(symbol) | 1 == hash | 1).map(|symbol| symbol as usize))
    }
}

impl Image {
    fn string(&self, offset: usize) -> &[u8] {
        // SAFETY: the offset comes from this object's own tables, so a terminated string begins there.
        unsafe { CStr::from_ptr((self.string_table + offset) as *const c_char) }.to_bytes()
    }

    fn symbol(&self, index: usize) -> Elf64_Sym {
        // SAFETY: the index comes from this object's own hash table or relocations.
        unsafe { element(self.symbol_table, index) }
    }

    fn name_of(&self, symbol: &Elf64_Sym) -> &[u8] {
        self.string(symbol.st_name as usize)
    }

    /// The name by which other objects ask for it.
    pub fn soname(&self) -> Option<&[u8]> {
        self.dynamic_value(elf::DT_SONAME).map(|offset| self.string(offset))
    }

    /// The names of the libraries that it needs.
    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        self.dynamic_values(elf::DT_NEEDED).map(|offset| self.string(offset))
    }

    /// The symbols that the GNU hash table leaves out, which are the undefined ones; or all, under the older table.
    fn unhashed_symbols(&self) -> Range<usize> {
        let Some(table) = self.gnu_hash_table.or(self.dynamic_address(elf::DT_HASH)) else { return 0..0 };
        // SAFETY: both kinds of table have a header whose second word is that count.
        let count = unsafe { element::<u32>(table, 1) };
        1..count as usize
    }

    /// The names that it takes from other objects. A program's own list can lack those whose address it takes.
    pub fn undefined(&self) -> impl Iterator<Item = &[u8]> {
        let symbols = self.unhashed_symbols().map(|index| self.symbol(index));
        symbols.filter(|symbol| !is_defined(symbol)).map(|symbol| self.name_of(&symbol))
    }

    /// Those of them that may be missing.
    pub fn weak_references(&self) -> impl Iterator<Item = &[u8]> {
        let symbols = self.unhashed_symbols().map(|index| self.symbol(index));
        symbols.filter(is_weak_reference).map(|symbol| self.name_of(&symbol))
    }

    fn symbol_index(&self, name: &str, is_wanted: impl Fn(&Elf64_Sym) -> bool) -> Option<usize> {
        let matches = |index: &usize| {
            let symbol = self.symbol(*index);
            is_wanted(&symbol) && self.name_of(&symbol) == name.as_bytes()
        };
        match self.gnu_hash_table {
            // SAFETY: the table is this object's own, and the iterator ends here.
            Some(table) => unsafe { symbols_with_hash(table, name) }?.find(matches),
            None => self.unhashed_symbols().find(matches),
        }
    }

    fn symbol_address(&self, index: usize) -> usize {
        self.base + self.symbol(index).st_value as usize
    }

    /// The address of a symbol that this object itself defines.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.symbol_index(name, is_defined).map(|index| self.symbol_address(index))
    }

    /// Whether this object itself defines the symbol.
    pub fn defines(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// `find`, or else the PLT entry that a program which is not position-independent gives as a function's address.
    pub fn address_of(&self, name: &str) -> Option<usize> {
        self.symbol_index(name, |symbol| symbol.st_value != 0).map(|index| self.symbol_address(index))
    }

    /// The write that shows one of its functions to the loader's lookups or hides it. They pass over symbols whose
    /// type is `STT_FILE`.
    pub fn visibility_write(&self, name: &str, visibility: Visibility) -> Option<Write> {
        /// The type is the low half of `st_info`, which follows the 32 bits of `st_name` in a symbol's first word.
        const TYPE_SHIFT: u32 = 32;
        let place = self.symbol_table + size_of::<Elf64_Sym>() * self.symbol_index(name, is_defined)?;
        let symbol_type = match visibility {
            Visibility::Shown => elf::STT_FUNC,
            Visibility::Hidden => elf::STT_FILE,
        };
        Some(Write { place, value: self.word(place) & !(0xf << TYPE_SHIFT) | usize::from(symbol_type) << TYPE_SHIFT })
    }

    fn relocation_table(&self, table_tag: u32, size_tag: u32, skipped: usize) -> impl Iterator<Item = Elf64_Rela> {
        let (table, size) = self.dynamic_address(table_tag).zip(self.dynamic_value(size_tag)).unwrap_or_default();
        // SAFETY: the dynamic section gives the table's address and its size.
        (skipped..size / size_of::<Elf64_Rela>()).map(move |index| unsafe { element(table, index) })
    }

    /// The relocations that put a symbol's plain address somewhere.
    pub fn relocations(&self) -> impl Iterator<Item = Relocation<'_>> {
        // The relative ones come first and name no symbol.
        let relative = self.dynamic_value(elf::DT_RELACOUNT).unwrap_or(0);
        let eager = self.relocation_table(elf::DT_RELA, elf::DT_RELASZ, relative);
        let lazy = self.relocation_table(elf::DT_JMPREL, elf::DT_PLTRELSZ, 0);
        eager.chain(lazy).filter_map(|entry| {
            let index = (entry.r_info >> 32) as usize;
            let kind = arch::relocation_kind(entry.r_info as u32).filter(|_| index != 0 && entry.r_addend == 0)?;
            let symbol = self.symbol(index);
            Some(Relocation {
                place: self.base + entry.r_offset as usize,
                kind,
                name: self.name_of(&symbol),
                is_weak: is_weak_reference(&symbol),
            })
        })
    }
}
