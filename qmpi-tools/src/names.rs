//! The ids that a process's threads share: call sites, their modules, and regions.

use qmpi_records::Writer;
use qmpi_records::cells::{self, Counter, Note};
use qmpi_sdk::{Function, raw};
use rustc_hash::FxHashMap;
use std::ffi::{OsStr, c_int, c_void};
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::PathBuf;

/// Different notes in one file.
const MAX_NOTES: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SiteKey {
    pub caller: usize,
    pub function: Function,
    pub region: u32,
}

impl std::hash::Hash for SiteKey {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.caller as u64 ^ u64::from(self.function.0) << 48 ^ u64::from(self.region) << 24);
    }
}

#[derive(Default)]
pub struct Names {
    site_ids: FxHashMap<SiteKey, u32>,
    /// By id, less one.
    pub sites: Vec<SiteKey>,
    modules: FxHashMap<Vec<u8>, u64>,
    pub regions: FxHashMap<(u32, Box<[u8]>), u32>,
    pub values: FxHashMap<Box<[u8]>, &'static cells::Value<Counter>>,
    notes: FxHashMap<String, &'static Note<Counter>>,
}

/// The name that the loader has for the object at an address, empty for the program, and the object's base.
///
/// `dladdr` would wait for any `dlopen`, whose constructors may be waiting for this thread.
pub fn locate(address: usize) -> Option<(Vec<u8>, usize)> {
    type Search = (usize, Option<(Vec<u8>, usize)>);
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes one object, and passes on the `Search` below.
        unsafe {
            let (info, (address, found)) = (&*info, &mut *search.cast::<Search>());
            let holds = |header: &libc::Elf64_Phdr| {
                let offset = (*address as u64).wrapping_sub(info.dlpi_addr.wrapping_add(header.p_vaddr));
                header.p_type == libc::PT_LOAD && offset < header.p_memsz
            };
            if std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()).iter().any(holds) {
                *found =
                    Some((raw::text(info.dlpi_name).unwrap_or_default().to_bytes().into(), info.dlpi_addr as usize));
            }
            found.is_some().into()
        }
    }
    let mut search: Search = (address, None);
    // SAFETY: the callback matches the data.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}

impl Names {
    fn module(&mut self, writer: &Writer, name: Vec<u8>) -> u64 {
        let id = self.modules.len() as u64 + 1;
        *self.modules.entry(name).or_insert_with_key(|name| {
            let path = PathBuf::from(OsStr::from_bytes(if name.is_empty() { b"/proc/self/exe" } else { name }));
            // SAFETY: the location is this thread's own. The program may be about to report an error of its own.
            let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
            let path = path.canonicalize().unwrap_or(path);
            let (size, modified) = path.metadata().map_or((0, 0), |file| (file.len(), file.mtime() as u64));
            // SAFETY: as above.
            unsafe { *errno = before };
            writer.cell(cells::Module { id, path: writer.text(path.as_os_str().as_bytes()), size, modified });
            id
        })
    }

    /// Ids count from 1.
    pub fn site(&mut self, writer: &Writer, key: SiteKey) -> u32 {
        self.site_ids.get(&key).copied().unwrap_or_else(|| {
            let (module, base) = locate(key.caller).map_or((0, 0), |(name, base)| (self.module(writer, name), base));
            self.sites.push(key);
            let id = self.sites.len() as u32;
            writer.cell(cells::Site {
                id: id.into(),
                function: writer.text(key.function.name()),
                traits: key.function.traits().0.into(),
                module,
                offset: (key.caller - base) as u64,
                region: key.region.into(),
            });
            self.site_ids.insert(key, id);
            id
        })
    }

    pub fn note(&mut self, writer: &Writer, text: String) {
        let is_crowded = self.notes.len() >= MAX_NOTES && !self.notes.contains_key(&text);
        let text = if is_crowded { "further notes were left out".into() } else { text };
        self.notes
            .entry(text)
            .or_insert_with_key(|text| writer.cell(Note { text: writer.text(text), count: 0 }))
            .count
            .add(1);
    }
}
