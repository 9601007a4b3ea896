//! The ids of a process's call sites, and of the modules that they lie in.

use crate::facts::program_name;
use qmpi_loader::Object;
use qmpi_records::{Writer, cells};
use qmpi_sdk::Function;
use rustc_hash::FxHashMap;
use std::ffi::{CString, OsStr};
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::Path;

/// Counts from 1.
pub type SiteId = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SiteKey {
    pub caller: usize,
    pub function: Function,
}

/// A library may be unloaded, built again and loaded by the same path.
#[derive(PartialEq, Eq, Hash)]
struct ModuleKey {
    /// It is empty for the program.
    loaded_as: CString,
    build_id: Vec<u8>,
}

impl ModuleKey {
    fn describe(&self, writer: &Writer, id: u64) -> cells::Module {
        // SAFETY: the location is this thread's own `errno`, which the program may be about to read.
        let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
        let loaded_as = if self.loaded_as.is_empty() { c"/proc/self/exe" } else { &self.loaded_as };
        let path = Path::new(OsStr::from_bytes(loaded_as.to_bytes()));
        let path = path.canonicalize().unwrap_or(path.into());
        let (size, modified) = path.metadata().map_or((0, 0), |file| (file.len(), file.mtime() as u64));
        // SAFETY: we are still on that thread.
        unsafe { *errno = before };
        let build_id: String = self.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
        cells::Module {
            id,
            path: writer.text(path.as_os_str().as_bytes()),
            size,
            modified,
            build_id: writer.text(build_id),
        }
    }
}

/// The object that has made a call which is still in progress.
fn calling_object(key: SiteKey) -> Option<Object> {
    // SAFETY: the call will return into the object, so it is loaded.
    unsafe { qmpi_loader::object_at(key.caller) }
}

#[derive(Default)]
pub struct Sites {
    ids: FxHashMap<SiteKey, SiteId>,
    keys: Vec<SiteKey>,
    modules: FxHashMap<ModuleKey, u64>,
}

impl Sites {
    fn module(&mut self, writer: &Writer, object: Object) -> u64 {
        let id = self.modules.len() as u64 + 1;
        let key = ModuleKey { build_id: object.image.build_id().unwrap_or_default().into(), loaded_as: object.path };
        *self.modules.entry(key).or_insert_with_key(|key| {
            writer.cell(key.describe(writer, id));
            id
        })
    }

    /// For a call that is in progress.
    pub fn id(&mut self, writer: &Writer, key: SiteKey) -> SiteId {
        if let Some(&id) = self.ids.get(&key) {
            return id;
        }
        let object = calling_object(key);
        let offset = key.caller - object.as_ref().map_or(0, |object| object.image.base);
        let module = object.map_or(0, |object| self.module(writer, object));
        self.keys.push(key);
        let id = self.keys.len() as SiteId;
        writer.cell(cells::Site {
            id: id.into(),
            function: writer.text(key.function.name()),
            traits: key.function.traits().bits().into(),
            module,
            offset: offset as u64,
            region: 0,
        });
        self.ids.insert(key, id);
        id
    }

    pub fn key(&self, id: SiteId) -> Option<SiteKey> {
        self.keys.get(id.checked_sub(1)? as usize).copied()
    }
}

impl SiteKey {
    /// Where a call that is in progress was made, as `module+0x1234`.
    pub fn place(self) -> String {
        let object = calling_object(self);
        let offset = self.caller - object.as_ref().map_or(0, |object| object.image.base);
        match object.filter(|object| !object.path.is_empty()) {
            Some(library) => format!("{}+{offset:#x}", library.path.to_string_lossy()),
            None => format!("{}+{offset:#x}", program_name().display()),
        }
    }
}
