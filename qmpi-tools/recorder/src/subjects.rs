//! The communicators and files that `profile` breaks its calls down by.
//!
//! Communicators of one size count together if they have one name or, without a name, were made at one site. So a program
//! that makes one in every step still has few.

use crate::member::Member;
use crate::sites::SiteId;
use parking_lot::Mutex;
use qmpi_records::cells;
use qmpi_sdk::handles::{Key, Watcher};
use qmpi_sdk::{Call, Function, Handle, Kind, Result, Role, Traits, Transfer, args, mpi, raw};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Past this many, a new one is not told apart from calls that have none.
pub const MAX_SUBJECTS: usize = 65_535;

/// Counts from 1. Calls that act on no communicator and no file have 0.
pub type SubjectId = u32;

/// What tells a call's subject from others, for as long as [`Subjects::epoch`] stays the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SubjectKey {
    /// A communicator's id, a file's handle, or 0.
    value: u64,
    is_file: bool,
}

impl SubjectKey {
    pub const NONE: SubjectKey = SubjectKey { value: 0, is_file: false };

    #[inline(always)]
    pub fn of_comm(id: u64) -> SubjectKey {
        SubjectKey { value: id, is_file: false }
    }

    #[inline(always)]
    pub fn value(self) -> u64 {
        self.value
    }
}

/// A communicator's attribute.
#[derive(Clone, Copy, Default)]
struct Origin {
    site: SiteId,
    /// The text of its name, or 0.
    name: u32,
}

impl Origin {
    fn pack(self) -> usize {
        self.site as usize | (self.name as usize) << 32
    }

    fn unpack(value: usize) -> Origin {
        Origin { site: value as SiteId, name: (value >> 32) as u32 }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Description {
    name: u64,
    site: SiteId,
    size: u64,
}

#[derive(Default)]
struct Tables {
    ids: FxHashMap<Description, SubjectId>,
    /// For the calls that name a request or a message in the place of its communicator.
    by_comm_id: FxHashMap<u64, SubjectId>,
}

pub struct Subjects {
    member: &'static Member,
    /// On a communicator its origin, and on a file its subject.
    key: Key,
    /// Whether a function has a file, by its index.
    has_file: Vec<bool>,
    epoch: AtomicU32,
    tables: Mutex<Tables>,
}

struct NoCallbacks;
impl Watcher for NoCallbacks {}

/// Whether [`Subjects::follow`] has anything to do after a function.
#[inline(always)]
pub fn is_followed(function: Function) -> bool {
    function.has(Role::NewComm)
        || function.is(Traits::PERSISTENT)
        || function == Function::COMM_SET_NAME
        || function == Function::FILE_OPEN
}

impl Subjects {
    pub fn new(member: &'static Member) -> Result<Subjects> {
        let has_file = Function::all().map(|function| function.index_of_kind(Kind::File).is_some()).collect();
        Ok(Subjects { member, key: Key::new(&NoCallbacks)?, has_file, epoch: 0.into(), tables: Mutex::default() })
    }

    /// It changes when a key may come to stand for another subject.
    #[inline(always)]
    pub fn epoch(&self) -> u32 {
        self.epoch.load(Relaxed)
    }

    #[inline(never)]
    fn key_of_others(&self, call: &Call) -> SubjectKey {
        let function = call.function();
        if function == Function::FILE_OPEN {
            self.epoch.fetch_add(1, Relaxed);
            SubjectKey { value: 0, is_file: true }
        } else if self.has_file[function.index()] {
            call.handles(Kind::File)
                .next()
                .map_or(SubjectKey::NONE, |Handle(value)| SubjectKey { value, is_file: true })
        } else if function.is(Traits::STARTS) {
            SubjectKey::of_comm(call.transfer(0).map_or(0, |transfer| transfer.comm_id))
        } else {
            SubjectKey::of_comm(call.comm().map_or(0, |comm| comm.id))
        }
    }

    /// A communicator counts the calls that move data or look for it, but for those with `MPI_PROC_NULL`. A file counts all.
    #[inline(always)]
    pub fn key_of(&self, call: &Call, function: Function, transfer: Option<&Transfer>) -> SubjectKey {
        if let Some(transfer) = transfer.filter(|_| function.is(Traits::SENDS | Traits::RECEIVES | Traits::PROBES)) {
            let has_peer = transfer.destination != raw::RANK_NONE || transfer.source != raw::RANK_NONE;
            return SubjectKey::of_comm(if has_peer { transfer.comm_id } else { 0 });
        }
        let communicates = function.is(Traits::COLLECTIVE | Traits::PERSISTENT | Traits::STARTS);
        if communicates || (!function.is(Traits::COMPLETES) && self.has_file[function.index()]) {
            self.key_of_others(call)
        } else {
            SubjectKey::NONE
        }
    }

    fn id(&self, description: Description) -> SubjectId {
        let ids = &mut self.tables.lock().ids;
        if ids.len() >= MAX_SUBJECTS && !ids.contains_key(&description) {
            self.member.note(format!("past {MAX_SUBJECTS} communicators and files, new ones were not told apart"));
            return 0;
        }
        let id = ids.len() as SubjectId + 1;
        *ids.entry(description).or_insert_with_key(|&Description { name, site, size }| {
            self.member.cells.cell(cells::Subject { id: id.into(), name, site: site.into(), size });
            id
        })
    }

    fn of_opened_file(&self, call: &Call) -> Option<SubjectId> {
        // SAFETY: the name is null, or is terminated as MPI demands.
        let name = unsafe { raw::text(call.args::<args::FileOpen>()?.filename.0 as _) }?;
        Some(self.id(Description { name: self.member.cells.text(name.to_bytes()), site: 0, size: 0 }))
    }

    fn of_comm(&self, call: &Call, handle: Handle) -> Option<SubjectId> {
        let (info, origin) = (call.comm()?, self.key.get(Kind::Comm, handle).ok().flatten().map(Origin::unpack));
        let Origin { site, name } = origin.unwrap_or_default();
        let predefined =
            [c"MPI_COMM_WORLD", c"MPI_COMM_SELF"].into_iter().find(|name| mpi::constant(name) == Some(handle.0 as i64));
        let name =
            if name != 0 { name.into() } else { predefined.map_or(0, |name| self.member.cells.text(name.to_bytes())) };
        let id = self.id(Description { name, site: if name == 0 { site } else { 0 }, size: info.size as u64 });
        let by_comm_id = &mut self.tables.lock().by_comm_id;
        if by_comm_id.len() > 16 * MAX_SUBJECTS {
            by_comm_id.clear();
        }
        by_comm_id.insert(info.id, id);
        Some(id)
    }

    /// The subject that has this key in a call.
    #[cold]
    pub fn find(&self, call: &Call, key: SubjectKey) -> SubjectId {
        let found = match key {
            SubjectKey::NONE => None,
            SubjectKey { is_file: true, .. } if call.function() == Function::FILE_OPEN => self.of_opened_file(call),
            SubjectKey { is_file: true, value } => {
                self.key.get(Kind::File, Handle(value)).ok().flatten().map(|id| id as SubjectId)
            }
            SubjectKey { value, .. } => match call.handles(Kind::Comm).next() {
                Some(handle) => self.of_comm(call, handle),
                None => self.tables.lock().by_comm_id.get(&value).copied(),
            },
        };
        found.unwrap_or(0)
    }

    /// Notes what a call that has succeeded has made or named, even while `profile` is off. Then `site` may be 0.
    #[cold]
    pub fn follow(&self, call: &Call, site: SiteId) {
        self.note_origin(call, site);
        // `MPI_Start` finds its subject by the communicator's id alone.
        if !call.function().has(Role::NewComm)
            && let Some(handle) = call.handles(Kind::Comm).next()
        {
            self.of_comm(call, handle);
        }
    }

    fn note_origin(&self, call: &Call, site: SiteId) {
        let (kind, handle, value) = match (call.args::<args::CommSetName>(), call.made().next()) {
            (Some(args), _) => {
                // SAFETY: MPI has just accepted the name, so it is terminated.
                let name = unsafe { raw::text(args.comm_name.0 as _) }.map(|name| name.to_bytes().trim_ascii_end());
                let name = name.filter(|name| !name.is_empty()).map_or(0, |name| self.member.cells.text(name) as u32);
                let Some(handle) = call.handles(Kind::Comm).next() else { return };
                let origin = self.key.get(Kind::Comm, handle).ok().flatten().map(Origin::unpack).unwrap_or_default();
                (Kind::Comm, handle, Origin { name, ..origin }.pack())
            }
            (None, Some((Kind::File, handle))) => (Kind::File, handle, self.of_opened_file(call).unwrap_or(0) as usize),
            (None, Some((kind, handle))) => (kind, handle, Origin { site, name: 0 }.pack()),
            (None, None) => return,
        };
        // Without its attribute, a handle's calls still count for their sites.
        let _ = self.key.set(kind, &mut { handle }, value);
        if !call.function().has(Role::NewComm) {
            self.epoch.fetch_add(1, Relaxed);
        }
    }
}
