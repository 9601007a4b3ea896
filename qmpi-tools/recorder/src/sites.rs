//! The ids of a process's call sites, with their paths and the modules that they lie in.

use crate::facts::program_name;
use qmpi_records::Writer;
use qmpi_records::cells::{self, PythonFrame};
use qmpi_sdk::{CallPath, Frame, Function};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::Path;

/// Past this many paths, a site with a new one has none.
const MAX_PATHS: usize = 16_384;
/// Past this many sites, a new one is not told apart by its region.
const MAX_SITES_WITH_REGIONS: usize = 1 << 17;
const TOO_MANY_PATHS: &str = "there were more than 16,384 call paths, so further calls count under their site alone";

/// Counts from 1.
pub type SiteId = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SiteKey {
    pub caller: usize,
    pub path: Option<CallPath>,
    /// The text of the innermost open region's name, or 0.
    pub region_name: u32,
    pub function: Function,
}

/// A library may be unloaded, built again and loaded by the same path.
#[derive(PartialEq, Eq, Hash)]
struct ModuleKey {
    /// It is empty for the program.
    loaded_as: CString,
    /// In hexadecimal.
    build_id: Vec<u8>,
}

/// Where a return address lies.
struct Location {
    module: Option<ModuleKey>,
    offset: usize,
}

impl ModuleKey {
    fn describe(&self, writer: &Writer, id: u64) -> cells::Module {
        // SAFETY: the location is this thread's own `errno`, which the program may be about to read.
        let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
        let is_program = self.loaded_as.is_empty();
        let path =
            Path::new(OsStr::from_bytes(if is_program { c"/proc/self/exe" } else { &self.loaded_as }.to_bytes()));
        let path = path.canonicalize().unwrap_or(path.into());
        let (size, modified) = path.metadata().map_or((0, 0), |file| (file.len(), file.mtime() as u64));
        // SAFETY: we are still on that thread.
        unsafe { *errno = before };
        let (path, build_id) = (writer.text(path.as_os_str().as_bytes()), writer.text(&self.build_id));
        cells::Module { id, path, size, modified, build_id, is_program: is_program.into() }
    }
}

impl Location {
    fn of_frame(frame: Frame) -> Location {
        match frame {
            Frame::Native { object, build_id, offset } => Location {
                module: Some(ModuleKey { loaded_as: object.into(), build_id: build_id.to_bytes().into() }),
                offset,
            },
            Frame::Loose(offset) => Location { module: None, offset },
            _ => Location { module: None, offset: 0 },
        }
    }

    /// For a call that is in progress.
    fn of_call(key: SiteKey) -> Location {
        if let Some(frame) = key.path.and_then(|path| path.frames().next()) {
            return Location::of_frame(frame);
        }
        // SAFETY: the call will return into the object, so it is loaded.
        let Some(object) = (unsafe { qmpi_loader::object_at(key.caller) }) else {
            return Location { module: None, offset: key.caller };
        };
        let build_id =
            object.image.build_id().unwrap_or_default().iter().flat_map(|byte| format!("{byte:02x}").into_bytes());
        Location {
            offset: key.caller - object.image.base,
            module: Some(ModuleKey { build_id: build_id.collect(), loaded_as: object.path }),
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.module.as_ref().map(|module| &module.loaded_as).filter(|library| !library.is_empty()) {
            Some(library) => write!(f, "{}+{:#x}", library.to_string_lossy(), self.offset),
            None => write!(f, "{}+{:#x}", program_name().display(), self.offset),
        }
    }
}

#[derive(Default)]
pub struct Sites {
    ids: FxHashMap<SiteKey, SiteId>,
    keys: Vec<SiteKey>,
    paths: FxHashSet<CallPath>,
    has_refused_path: bool,
    modules: FxHashMap<ModuleKey, u64>,
    written_frames: FxHashSet<CallPath>,
    told_shortfalls: Vec<&'static str>,
}

impl Sites {
    fn module(&mut self, writer: &Writer, module: Option<ModuleKey>) -> u64 {
        let (Some(key), id) = (module, self.modules.len() as u64 + 1) else { return 0 };
        *self.modules.entry(key).or_insert_with_key(|key| {
            writer.cell(key.describe(writer, id));
            id
        })
    }

    /// Writes those of a path's frames that are new, from the outside in.
    fn write_frames(&mut self, writer: &Writer, path: CallPath) {
        let (mut new, mut next) = (Vec::new(), Some(path));
        while let Some(path) = next.filter(|&path| self.written_frames.insert(path)) {
            let (frame, outer) = path.split();
            new.push((u64::from(path.id()), frame, u64::from(outer.map_or(0, CallPath::id))));
            next = outer;
        }
        for (id, frame, outer) in new.into_iter().rev() {
            if let Frame::Python { file, function, line } = frame {
                let (file, function) = (writer.text(file.to_bytes()), writer.text(function.to_bytes()));
                writer.cell(PythonFrame { id, outer, file, function, line: line.into() });
            } else {
                let Location { module, offset } = Location::of_frame(frame);
                writer.cell(cells::Frame { id, outer, module: self.module(writer, module), offset: offset as u64 });
            }
        }
    }

    /// For a call that is in progress.
    pub fn id(&mut self, writer: &Writer, key: SiteKey) -> SiteId {
        if let Some(&id) = self.ids.get(&key) {
            return id;
        }
        if key.region_name != 0 && self.keys.len() >= MAX_SITES_WITH_REGIONS {
            return self.id(writer, SiteKey { region_name: 0, ..key });
        }
        if let Some(path) = key.path.filter(|path| !self.paths.contains(path)) {
            if self.paths.len() >= MAX_PATHS {
                self.has_refused_path = true;
                return self.id(writer, SiteKey { path: None, ..key });
            }
            self.paths.insert(path);
            self.write_frames(writer, path);
        }
        self.keys.push(key);
        let (id, Location { module, offset }) = (self.keys.len() as SiteId, Location::of_call(key));
        writer.cell(cells::Site {
            id: id.into(),
            function: writer.text(key.function.name()),
            traits: key.function.traits().bits().into(),
            module: self.module(writer, module),
            offset: offset as u64,
            region: 0,
            path: key.path.map_or(0, CallPath::id).into(),
            region_name: key.region_name.into(),
        });
        self.ids.insert(key, id);
        id
    }

    pub fn key(&self, id: SiteId) -> Option<SiteKey> {
        self.keys.get(id.checked_sub(1)? as usize).copied()
    }

    /// A sentence about what paths lack, the first time that it holds.
    pub fn new_shortfall(&mut self) -> Option<&'static str> {
        let own = self.has_refused_path.then_some(TOO_MANY_PATHS);
        let shortfall =
            own.into_iter().chain(CallPath::shortfall()).find(|text| !self.told_shortfalls.contains(text))?;
        self.told_shortfalls.push(shortfall);
        Some(shortfall)
    }
}

impl SiteKey {
    /// Where the user's own code has made a call that is in progress: `script.py:12`, or `module+0x1234`.
    pub fn place(self) -> String {
        let describe = |frame| match frame {
            Frame::Python { file, line, .. } => Some(file.to_string_lossy())
                .filter(|file| PythonFrame::is_users(file))
                .map(|file| format!("{file}:{line}")),
            Frame::Native { object, .. } if CStr::is_empty(object) => Some(Location::of_frame(frame).to_string()),
            _ => None,
        };
        self.path
            .and_then(|path| path.frames().find_map(describe))
            .unwrap_or_else(|| Location::of_call(self).to_string())
    }
}
