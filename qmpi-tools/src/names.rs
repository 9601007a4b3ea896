//! The ids that a process's threads share: call sites, their modules, regions, values and notes.

use qmpi_records::Writer;
use qmpi_records::cells::{self, Cell, Live, Note};
use qmpi_sdk::Function;
use rustc_hash::FxHashMap;
use std::ffi::{CString, OsStr};
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::Path;

/// In bytes, for a region or a value.
pub const MAX_NAME: usize = 1024;
/// Different regions in a process, and also different values.
pub const MAX_NAMES: usize = 65_536;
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

#[derive(PartialEq, Eq, Hash)]
struct RegionKey {
    parent: u32,
    name: Box<[u8]>,
}

/// Where an address lies.
pub struct Location {
    /// The path by which its object was loaded, which is empty for the program.
    pub path: CString,
    /// The address less the object's base.
    pub offset: usize,
}

pub fn locate(address: usize) -> Option<Location> {
    // SAFETY: only the object's path and base are used, and none of its memory.
    let object = unsafe { qmpi_loader::object_at(address) }?;
    Some(Location { offset: address - object.image.base, path: object.path })
}

fn describe_module(writer: &Writer, id: u64, loaded_as: &[u8]) -> cells::Module {
    // SAFETY: the location is this thread's own `errno`, which the program may be about to read.
    let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let path = Path::new(OsStr::from_bytes(if loaded_as.is_empty() { b"/proc/self/exe" } else { loaded_as }));
    let path = path.canonicalize().unwrap_or(path.into());
    let (size, modified) = path.metadata().map_or((0, 0), |file| (file.len(), file.mtime() as u64));
    // SAFETY: we are still on that thread.
    unsafe { *errno = before };
    cells::Module { id, path: writer.text(path.as_os_str().as_bytes()), size, modified }
}

/// Every kind of id counts from 1.
#[derive(Default)]
pub struct Names {
    site_ids: FxHashMap<SiteKey, u32>,
    sites: Vec<SiteKey>,
    modules: FxHashMap<CString, u64>,
    regions: FxHashMap<RegionKey, u32>,
    values: FxHashMap<Box<[u8]>, &'static Live<cells::Value>>,
    notes: FxHashMap<String, &'static Live<Note>>,
}

impl Names {
    fn module(&mut self, writer: &Writer, path: CString) -> u64 {
        let id = self.modules.len() as u64 + 1;
        *self.modules.entry(path).or_insert_with_key(|path| {
            writer.cell(describe_module(writer, id, path.to_bytes()));
            id
        })
    }

    pub fn site_id(&mut self, writer: &Writer, key: SiteKey) -> u32 {
        if let Some(&id) = self.site_ids.get(&key) {
            return id;
        }
        let (module, offset) = match locate(key.caller) {
            Some(Location { path, offset }) => (self.module(writer, path), offset),
            None => (0, key.caller),
        };
        self.sites.push(key);
        let id = self.sites.len() as u32;
        writer.cell(cells::Site {
            id: id.into(),
            function: writer.text(key.function.name()),
            traits: key.function.traits().bits().into(),
            module,
            offset: offset as u64,
            region: key.region.into(),
        });
        self.site_ids.insert(key, id);
        id
    }

    pub fn site(&self, id: u32) -> Option<SiteKey> {
        self.sites.get(id.checked_sub(1)? as usize).copied()
    }

    /// A region's id, or `None` past the limits.
    pub fn region(&mut self, writer: &Writer, parent: u32, name: &[u8]) -> Option<u32> {
        if name.len() > MAX_NAME {
            return None;
        }
        let key = RegionKey { parent, name: name.into() };
        if !self.regions.contains_key(&key) && self.regions.len() >= MAX_NAMES {
            return None;
        }
        let id = self.regions.len() as u32 + 1;
        Some(*self.regions.entry(key).or_insert_with(|| {
            writer.cell(cells::Region { id: id.into(), parent: parent.into(), name: writer.text(name) });
            id
        }))
    }

    /// A value's cell, or `None` past the limits. A new one has `first` as its least and its greatest.
    pub fn value(&mut self, writer: &Writer, name: &[u8], first: f64) -> Option<&'static Live<cells::Value>> {
        if let Some(cell) = self.values.get(name) {
            return Some(cell);
        }
        if name.len() > MAX_NAME || self.values.len() >= MAX_NAMES {
            return None;
        }
        let cell = writer.cell(cells::Value {
            name: writer.text(name),
            min: first.to_bits(),
            max: first.to_bits(),
            ..Cell::zero()
        });
        self.values.insert(name.into(), cell);
        Some(cell)
    }

    pub fn note(&mut self, writer: &Writer, text: String) {
        let is_crowded = self.notes.len() >= MAX_NOTES && !self.notes.contains_key(&text);
        let text = if is_crowded { "further notes were left out".into() } else { text };
        let note =
            self.notes.entry(text).or_insert_with_key(|text| writer.cell(Note { text: writer.text(text), count: 0 }));
        note.count.add(1);
    }
}
