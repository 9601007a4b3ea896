//! What an OTF2 archive's events refer to: hosts, ranks, threads, regions, communicators, windows and files.

use super::library::{Library, Object};
use super::members::{Group, Members, WORLD_COMM_ID};
use crate::replay::{Span, Trace};
use crate::sites::Site;
use qmpi_model::{Collective, Traits};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ffi::CString;

pub const UNDEFINED: u32 = u32::MAX;
/// Our one attribute, and its `OTF2_Type`.
pub const SOURCE_ATTRIBUTE: u32 = 0;
const SOURCE_CODE_LOCATION: u8 = 20;
const PARADIGM_USER: u8 = 1;
const PARADIGM_MPI: u8 = 4;
const GROUP_OF_LOCATIONS: u8 = 4;
const GROUP_OF_RANKS: u8 = 5;
const PROCESS: u8 = 1;
const CPU_THREAD: u8 = 1;
/// Our one I/O paradigm, and its class.
const MPI_IO: u8 = 0;
const PARALLEL_IO: u8 = 1;

/// `OTF2_RegionRole`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RegionRole {
    Function = 1,
    Code = 4,
    Barrier = 15,
    OneToAll = 23,
    AllToOne = 24,
    AllToAll = 25,
    OtherCollective = 26,
    FileIo = 27,
    PointToPoint = 28,
    OneSided = 29,
}

/// In the order of `OTF2_CollectiveOp`.
const COLLECTIVES: [Collective; 17] = {
    use Collective::*;
    [
        Barrier,
        Bcast,
        Gather,
        Gatherv,
        Scatter,
        Scatterv,
        Allgather,
        Allgatherv,
        Alltoall,
        Alltoallv,
        Alltoallw,
        Allreduce,
        Reduce,
        ReduceScatter,
        Scan,
        Exscan,
        ReduceScatterBlock,
    ]
};

/// The `OTF2_CollectiveOp` of a collective that OTF2 knows.
pub fn collective_op(site: &Site) -> Option<u8> {
    let collective = site.model.filter(|function| !function.is(Traits::PERSISTENT))?.collective()?;
    Some(COLLECTIVES.iter().position(|&known| known == collective)? as u8)
}

impl RegionRole {
    pub fn of(site: &Site) -> RegionRole {
        use Collective::*;
        match collective_op(site).map(|op| COLLECTIVES[usize::from(op)]) {
            Some(Barrier) => RegionRole::Barrier,
            Some(Bcast | Scatter | Scatterv) => RegionRole::OneToAll,
            Some(Gather | Gatherv | Reduce) => RegionRole::AllToOne,
            Some(Scan | Exscan) => RegionRole::OtherCollective,
            Some(_) => RegionRole::AllToAll,
            None if site.is(Traits::SENDS | Traits::RECEIVES) => RegionRole::PointToPoint,
            None if site.is(Traits::ONE_SIDED) => RegionRole::OneSided,
            None if site.is(Traits::FILE_IO) => RegionRole::FileIo,
            None => RegionRole::Function,
        }
    }
}

/// Numbers things from 0 in the order in which they turn up.
struct Numbering<K>(FxHashMap<K, u32>);

impl<K> Default for Numbering<K> {
    fn default() -> Self {
        Numbering(FxHashMap::default())
    }
}

impl<K: Eq + std::hash::Hash> Numbering<K> {
    /// `define` is called the first time.
    fn number(&mut self, key: K, define: impl FnOnce(&K, u32)) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(key).or_insert_with_key(|key| {
            define(key, next);
            next
        })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Region {
    name: String,
    role: RegionRole,
}

/// A window or a file, as all its ranks know it. They make those on a communicator in the same order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shared {
    pub comm: u64,
    /// How many windows and files were made on that communicator before.
    pub number: u64,
}

struct FileHandle {
    path: String,
    /// The number of its communicator.
    comm: u32,
}

/// What the events have used.
#[derive(Default)]
pub struct Definitions {
    region_numbers: Numbering<Region>,
    regions: Vec<Region>,
    comm_numbers: Numbering<u64>,
    /// Their ids.
    comms: Vec<u64>,
    window_numbers: Numbering<Shared>,
    /// The numbers of their communicators.
    windows: Vec<u32>,
    file_numbers: Numbering<Shared>,
    files: Vec<FileHandle>,
    /// Each is a file and a line.
    line_numbers: Numbering<(String, u32)>,
    lines: Vec<(String, u32)>,
}

impl Definitions {
    pub fn region(&mut self, name: &str, role: RegionRole) -> u32 {
        self.region_numbers.number(Region { name: name.into(), role }, |region, _| self.regions.push(region.clone()))
    }

    /// The number of the communicator that has this id.
    pub fn comm(&mut self, id: u64) -> u32 {
        self.comm_numbers.number(id, |_, _| self.comms.push(id))
    }

    /// The number of a site's source line, if it has one.
    pub fn line(&mut self, site: &Site) -> Option<u32> {
        Some(self.line_numbers.number((site.path.clone()?, site.line?), |line, _| self.lines.push(line.clone())))
    }

    pub fn window(&mut self, window: Shared) -> u32 {
        let comm = self.comm(window.comm);
        self.window_numbers.number(window, |_, _| self.windows.push(comm))
    }

    pub fn file(&mut self, file: Shared, path: &str) -> u32 {
        let comm = self.comm(file.comm);
        self.file_numbers.number(file, |_, _| self.files.push(FileHandle { path: path.into(), comm }))
    }

    /// Writes all definitions, and returns OTF2's error codes or-ed together. `events` counts those of each location.
    ///
    /// # Safety
    /// The archive is open, and its event files are closed.
    pub unsafe fn write(
        &self,
        otf2: &Library,
        archive: Object,
        trace: &Trace,
        members: &Members,
        span: Span,
        events: &BTreeMap<u64, u64>,
    ) -> i32 {
        let (mut strings, mut hosts) = (Numbering::<String>::default(), Numbering::<&str>::default());
        let (mut groups, mut paths) = (Numbering::default(), Numbering::default());
        // SAFETY: the writer is the open archive's, and each definition comes after those that it refers to.
        unsafe {
            let writer = (otf2.global_writer)(archive);
            let mut errors =
                (otf2.clock)(writer, 1_000_000_000, 0, span.end.abs_diff(span.start) + 1, span.start as u64);
            let mut string = |text: &str| {
                strings.number(text.into(), |_, number| {
                    (otf2.string)(writer, number, CString::new(text).unwrap_or_default().as_ptr());
                })
            };
            let empty = string("");
            // Node 0 is the job, and the hosts follow.
            errors |= (otf2.node)(writer, 0, string("job"), string("machine"), UNDEFINED);
            for rank in 0..trace.size() as u32 {
                let host = trace
                    .process_of(rank as i32)
                    .map_or("unknown", |process| process.records.text(process.records.process.host));
                let node = 1 + hosts.number(host, |_, number| {
                    errors |= (otf2.node)(writer, 1 + number, string(host), string("node"), 0)
                });
                errors |=
                    (otf2.location_group)(writer, rank, string(&format!("MPI Rank {rank}")), PROCESS, node, UNDEFINED);
            }
            for (&location, &count) in events {
                let name = string(&format!("thread {}", location >> 32));
                errors |= (otf2.location)(writer, location, name, CPU_THREAD, count, location as u32);
            }
            for (Region { name, role }, number) in self.regions.iter().zip(0..) {
                let (name, paradigm) =
                    (string(name), if *role == RegionRole::Code { PARADIGM_USER } else { PARADIGM_MPI });
                errors |= (otf2.region)(writer, number, name, name, empty, *role as u8, paradigm, 0, empty, 0, 0);
            }
            errors |=
                (otf2.attribute)(writer, SOURCE_ATTRIBUTE, string("SOURCE_CODE_LOCATION"), empty, SOURCE_CODE_LOCATION);
            for ((file, line), number) in self.lines.iter().zip(0..) {
                errors |= (otf2.source_location)(writer, number, string(file), *line);
            }
            // Group 0 is all ranks' first threads, and the communicators' groups follow.
            let world: Vec<u64> = (0..trace.size()).collect();
            errors |=
                (otf2.group)(writer, 0, empty, GROUP_OF_LOCATIONS, PARADIGM_MPI, 0, world.len() as u32, world.as_ptr());
            for (&comm, number) in self.comms.iter().zip(0..) {
                let name = string(&if comm == WORLD_COMM_ID {
                    "MPI_COMM_WORLD".into()
                } else {
                    format!("communicator {number}")
                });
                // Communicators with the same members share their group.
                let group = 1 + groups.number(members.group(comm), |members, number| {
                    let list = members.map(Group::list).unwrap_or_default();
                    errors |= (otf2.group)(
                        writer,
                        1 + number,
                        empty,
                        GROUP_OF_RANKS,
                        PARADIGM_MPI,
                        0,
                        list.len() as u32,
                        list.as_ptr(),
                    );
                });
                errors |= (otf2.comm)(writer, number, name, group, UNDEFINED, 0);
            }
            for (&comm, number) in self.windows.iter().zip(0..) {
                errors |= (otf2.window)(writer, number, string(&format!("window {number}")), comm, 0);
            }
            if !self.files.is_empty() {
                let name = string("MPI-IO");
                errors |= (otf2.io_paradigm)(writer, MPI_IO, name, name, PARALLEL_IO, 0, 0, 0, 0, 0);
            }
            for (FileHandle { path, comm }, number) in self.files.iter().zip(0..) {
                let name = string(path);
                let file = paths.number(path, |_, file| errors |= (otf2.io_file)(writer, file, name, 0));
                errors |= (otf2.io_handle)(writer, number, name, file, MPI_IO, 0, *comm, UNDEFINED);
            }
            errors
        }
    }
}
