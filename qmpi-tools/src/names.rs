//! The ids that a process's threads share: call sites, their modules, and regions.

use qmpi_records::Writer;
use qmpi_records::cells::{self, Counter, Note};
use qmpi_sdk::{Function, raw};
use rustc_hash::FxHashMap;
use std::ffi::{OsStr, c_char};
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
pub fn locate(address: usize) -> Option<(Vec<u8>, usize)> {
    /// The start of the loader's `link_map`.
    #[repr(C)]
    struct Object {
        base: usize,
        name: *const c_char,
    }
    const RTLD_DL_LINKMAP: i32 = 2;
    let (mut info, mut object) = (std::mem::MaybeUninit::uninit(), std::ptr::null::<Object>());
    // SAFETY: both outputs are valid. The object is loaded, because it is calling us.
    unsafe {
        libc::dladdr1(address as _, info.as_mut_ptr(), (&raw mut object).cast(), RTLD_DL_LINKMAP);
        object.as_ref().map(|object| (raw::text(object.name).unwrap_or_default().to_bytes().into(), object.base))
    }
}

impl Names {
    fn module(&mut self, writer: &Writer, name: Vec<u8>) -> u64 {
        let id = self.modules.len() as u64 + 1;
        *self.modules.entry(name).or_insert_with_key(|name| {
            let path = PathBuf::from(OsStr::from_bytes(if name.is_empty() { b"/proc/self/exe" } else { name }));
            let path = path.canonicalize().unwrap_or(path);
            let (size, modified) = path.metadata().map_or((0, 0), |file| (file.len(), file.mtime() as u64));
            writer.cell(cells::Module { id, path: writer.text(path.as_os_str().as_bytes()), size, modified });
            id
        })
    }

    pub fn known_site(&self, key: SiteKey) -> Option<u32> {
        self.site_ids.get(&key).copied()
    }

    /// Ids count from 1. `place` is what `locate` found.
    pub fn site(&mut self, writer: &Writer, key: SiteKey, place: Option<(Vec<u8>, usize)>) -> u32 {
        self.known_site(key).unwrap_or_else(|| {
            let (module, base) = place.map_or((0, 0), |(name, base)| (self.module(writer, name), base));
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
