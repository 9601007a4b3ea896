//! One loaded object's segments and dynamic section, read where the loader mapped them.

use libc::Elf64_Phdr;
use object::read::elf::{Note, NoteIterator};
use object::{NativeEndian, elf};
use smallvec::SmallVec;
use std::ops::Range;

/// One entry of the dynamic section.
#[derive(Clone, Copy)]
#[repr(C)]
struct DynamicEntry {
    tag: u64,
    value: usize,
}

/// A part of the object's memory.
pub(crate) struct Segment {
    pub addresses: Range<usize>,
    /// `PF_R`, `PF_W` and `PF_X`.
    pub flags: u32,
}

/// A loaded object. Making one allocates nothing, so it can be done before `malloc` is ready.
///
/// [`contains`](Self::contains) and [`span`](Self::span) use only a copy of the program headers. Every other method
/// reads the object's memory, so the object must still be loaded.
pub struct Image {
    /// What the loader has added to the addresses in the file.
    pub base: usize,
    headers: SmallVec<[Elf64_Phdr; 16]>,
    dynamic: SmallVec<[DynamicEntry; 64]>,
    pub(crate) symbol_table: usize,
    pub(crate) string_table: usize,
    pub(crate) gnu_hash_table: Option<usize>,
}

/// The element with this index of an array in a loaded object.
///
/// # Safety
/// The array is mapped, and has that element.
pub(crate) unsafe fn element<T: Copy>(array: usize, index: usize) -> T {
    // SAFETY: the element is mapped, and the ELF format aligns each of its tables.
    unsafe { (array as *const T).add(index).read() }
}

impl Image {
    /// # Safety
    /// `info` is what `dl_iterate_phdr` is passing to its callback.
    pub(crate) unsafe fn new(info: &libc::dl_phdr_info) -> Image {
        // SAFETY: the loader passes that many headers.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let mut image = Image {
            base: info.dlpi_addr as usize,
            headers: SmallVec::from_slice(headers),
            dynamic: SmallVec::new(),
            symbol_table: 0,
            string_table: 0,
            gnu_hash_table: None,
        };
        let section = image.segments(elf::PT_DYNAMIC).next();
        if let Some(section) = section {
            // SAFETY: the section is mapped, and no entry is read past the one with a zero tag that ends it.
            let entries = (0..).map(|index| unsafe { element::<DynamicEntry>(section.addresses.start, index) });
            image.dynamic = entries.take_while(|entry| entry.tag != u64::from(elf::DT_NULL)).collect();
        }
        image.symbol_table = image.dynamic_address(elf::DT_SYMTAB).unwrap_or(0);
        image.string_table = image.dynamic_address(elf::DT_STRTAB).unwrap_or(0);
        image.gnu_hash_table = image.dynamic_address(elf::DT_GNU_HASH);
        image
    }

    pub(crate) fn dynamic_values(&self, tag: u32) -> impl Iterator<Item = usize> {
        self.dynamic.iter().filter(move |entry| entry.tag == u64::from(tag)).map(|entry| entry.value)
    }

    pub(crate) fn dynamic_value(&self, tag: u32) -> Option<usize> {
        self.dynamic_values(tag).next()
    }

    /// glibc adds the base to entries that hold an address, except where the section is read-only, as in the vDSO.
    pub(crate) fn dynamic_address(&self, tag: u32) -> Option<usize> {
        self.dynamic_value(tag).map(|value| if value < self.base { value + self.base } else { value })
    }

    pub(crate) fn segments(&self, kind: u32) -> impl Iterator<Item = Segment> {
        self.headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.base + header.p_vaddr as usize;
            Segment { addresses: start..start + header.p_memsz as usize, flags: header.p_flags }
        })
    }

    fn writable_segments(&self) -> impl Iterator<Item = Range<usize>> {
        self.segments(elf::PT_LOAD).filter(|segment| segment.flags & elf::PF_W != 0).map(|segment| segment.addresses)
    }

    /// Whether the address lies in one of the object's segments.
    pub fn contains(&self, address: usize) -> bool {
        self.segments(elf::PT_LOAD).any(|segment| segment.addresses.contains(&address))
    }

    /// From its first byte to its last.
    pub fn span(&self) -> Range<usize> {
        let segments = self.segments(elf::PT_LOAD).map(|segment| segment.addresses);
        segments.reduce(|first, last| first.start..last.end).unwrap_or(0..0)
    }

    /// The id that the linker has given this build of it, if it has.
    pub fn build_id(&self) -> Option<&[u8]> {
        let mut headers = self.headers.iter().filter(|header| header.p_type == elf::PT_NOTE);
        headers.find_map(|header| {
            let bytes = self.bytes_from(self.base + header.p_vaddr as usize)?.get(..header.p_memsz as usize)?;
            let notes =
                NoteIterator::<elf::FileHeader64<NativeEndian>>::new(NativeEndian, header.p_align, bytes).ok()?;
            let is_build_id =
                |note: &Note<_>| note.name() == elf::ELF_NOTE_GNU && note.n_type(NativeEndian) == elf::NT_GNU_BUILD_ID;
            notes.map_while(Result::ok).find(is_build_id).map(|note| note.desc())
        })
    }

    /// Its `.eh_frame_hdr`, through which the unwind information of an address is found.
    pub fn unwind_index(&self) -> Option<&[u8]> {
        let index = self.segments(elf::PT_GNU_EH_FRAME).next()?.addresses;
        self.bytes_from(index.start)?.get(..index.len())
    }

    /// Its bytes from an address to the end of that segment. They are meant to be ones that nothing writes.
    pub fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let mut readable = self.segments(elf::PT_LOAD).filter(|segment| segment.flags & elf::PF_R != 0);
        let end = readable.find(|segment| segment.addresses.contains(&address))?.addresses.end;
        // SAFETY: the range lies in one of the object's segments, which is mapped and can be read.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, end - address) })
    }

    /// Its last writable segment, which holds its variables.
    pub fn static_data(&self) -> Range<usize> {
        self.writable_segments().last().unwrap_or(0..0)
    }

    /// The address of each word of its writable data.
    pub fn data_words(&self) -> impl Iterator<Item = usize> {
        const WORD: usize = size_of::<usize>();
        self.writable_segments()
            .flat_map(|data| (data.start.next_multiple_of(WORD)..data.end / WORD * WORD).step_by(WORD))
    }

    /// The word at this address.
    ///
    /// # Panics
    /// If the address is not in the object.
    pub fn word(&self, place: usize) -> usize {
        assert!(self.contains(place), "{place:#x} is not in the object");
        // SAFETY: the address is in one of the object's segments. Another thread's lazy binding may be writing it.
        unsafe { (place as *const usize).read_volatile() }
    }
}
