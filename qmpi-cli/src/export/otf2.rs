//! OTF2, for Vampir and Scalasca. Peers are world ranks on every communicator, which OTF2 calls global members.

use super::otf2_library::{FLUSH, Library, MEMORY, Object};
use crate::replay::{At, Matched, Observer, Trace};
use crate::sites::{Site, Sites};
use anyhow::{Result, bail, ensure};
use qmpi_records::events::{Collective, Message};
use qmpi_sdk::{Function, Traits};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ffi::CString;
use std::path::Path;

const UNDEFINED: u32 = u32::MAX;
const PARADIGM_USER: u8 = 1;
const PARADIGM_MPI: u8 = 4;
const GROUP_OF_LOCATIONS: u8 = 4;
const GROUP_OF_RANKS: u8 = 5;
const GLOBAL_MEMBERS: u32 = 1;
const ROLE_CODE: u8 = 4;

/// In the order of `OTF2_CollectiveOp`, each with its `OTF2_RegionRole`.
const COLLECTIVES: [(Function, u8); 17] = {
    use Function as F;
    [
        (F::BARRIER, 15),
        (F::BCAST, 23),
        (F::GATHER, 24),
        (F::GATHERV, 24),
        (F::SCATTER, 23),
        (F::SCATTERV, 23),
        (F::ALLGATHER, 25),
        (F::ALLGATHERV, 25),
        (F::ALLTOALL, 25),
        (F::ALLTOALLV, 25),
        (F::ALLTOALLW, 25),
        (F::ALLREDUCE, 25),
        (F::REDUCE, 24),
        (F::REDUCE_SCATTER, 25),
        (F::SCAN, 26),
        (F::EXSCAN, 26),
        (F::REDUCE_SCATTER_BLOCK, 25),
    ]
};

fn collective_op(site: &Site) -> Option<usize> {
    COLLECTIVES.iter().position(|(function, _)| function.name() == site.function)
}

fn role(site: &Site) -> u8 {
    let by_trait = [(Traits::SENDS | Traits::RECEIVES, 28), (Traits::ONE_SIDED, 29), (Traits::FILE_IO, 27)];
    collective_op(site)
        .map(|op| COLLECTIVES[op].1)
        .or(by_trait.iter().find(|(traits, _)| site.is(*traits)).map(|found| found.1))
        .unwrap_or(1)
}

/// Numbers things from 0 in the order in which they turn up.
#[derive(Default)]
struct Numbering<K> {
    numbers: FxHashMap<K, u32>,
    keys: Vec<K>,
}

impl<K: Clone + Eq + std::hash::Hash> Numbering<K> {
    fn number(&mut self, key: K) -> u32 {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            self.keys.push(key.clone());
            self.keys.len() as u32 - 1
        })
    }
}

struct Exporter<'a> {
    otf2: Library,
    start: i64,
    end: u64,
    writers: Vec<Object>,
    /// Each site's region, and its collective operation.
    of_site: Vec<(u32, Option<usize>)>,
    /// Names with their roles.
    regions: Numbering<(String, u8)>,
    comms: Numbering<u64>,
    members: Vec<BTreeSet<u64>>,
    in_collective: FxHashMap<usize, Collective>,
    /// By rank and request: whether it is a send.
    requests: FxHashMap<(u32, u64), bool>,
    errors: i32,
    trace: &'a Trace,
}

/// Writes one event at `$at`.
macro_rules! event {
    ($self:ident.$function:ident($at:ident $(, $argument:expr)*)) => {{
        let time = $at.time.saturating_sub($self.start).max(0) as u64;
        $self.end = $self.end.max(time);
        // SAFETY: the writer is open, and the attribute list may be null.
        $self.errors |= unsafe { ($self.otf2.$function)($self.writers[$at.lane], 0, time $(, $argument)*) };
    }};
}

impl Exporter<'_> {
    fn comm(&mut self, id: u64, ranks: [i32; 2]) -> u32 {
        let number = self.comms.number(id);
        self.members.resize(self.comms.keys.len(), BTreeSet::new());
        self.members[number as usize].extend(ranks.into_iter().filter_map(|rank| u64::try_from(rank).ok()));
        number
    }

    fn site(&mut self, at: At) -> (u32, Option<usize>) {
        at.site.map_or_else(|| (self.regions.number(("?".into(), 1)), None), |site| self.of_site[site])
    }

    fn size(&self) -> u64 {
        self.trace.processes.first().map_or(0, |process| process.records.process.size)
    }
}

impl Observer for Exporter<'_> {
    type Note = ();

    fn enter(&mut self, at: At) {
        let region = self.site(at).0;
        event!(self.enter(at, region));
    }

    fn leave(&mut self, at: At, _: bool) {
        let (region, op) = self.site(at);
        if let Some((op, collective)) = op.and_then(|op| Some((op, self.in_collective.remove(&at.lane)?))) {
            let comm = self.comm(collective.comm, [at.rank as i32, collective.root]);
            event!(self.collective_end(
                at,
                op as u8,
                comm,
                collective.root.try_into().unwrap_or(UNDEFINED),
                collective.sent,
                collective.received
            ));
        }
        event!(self.leave(at, region));
    }

    fn region(&mut self, at: At, name: &str, begins: bool) {
        let region = self.regions.number((name.into(), ROLE_CODE));
        if begins { event!(self.enter(at, region)) } else { event!(self.leave(at, region)) }
    }

    fn send(&mut self, at: At, message: &Message, _: u64, request: u64) {
        let (Ok(peer), comm) = (message.peer.try_into(), self.comm(message.comm, [at.rank as i32, message.peer]))
        else {
            return;
        };
        if request == 0 {
            event!(self.send(at, peer, comm, message.tag as u32, message.bytes));
        } else {
            self.requests.insert((at.rank, request), true);
            event!(self.isend(at, peer, comm, message.tag as u32, message.bytes, 2 * request));
        }
    }

    fn post(&mut self, at: At, request: u64) {
        self.requests.entry((at.rank, request)).or_insert(false);
        event!(self.ireceive_request(at, 2 * request + 1));
    }

    fn receive(&mut self, at: At, message: &Message, request: u64, _: Matched<()>) {
        if self.requests.get(&(at.rank, request)) == Some(&false) {
            self.requests.remove(&(at.rank, request));
        }
        let (Ok(peer), comm) = (message.peer.try_into(), self.comm(message.comm, [at.rank as i32, message.peer]))
        else {
            return;
        };
        match request {
            0 => event!(self.receive(at, peer, comm, message.tag as u32, message.bytes)),
            _ => event!(self.ireceive(at, peer, comm, message.tag as u32, message.bytes, 2 * request + 1)),
        }
    }

    fn collective(&mut self, at: At, collective: &Collective, _: u64) {
        if self.site(at).1.is_some() {
            self.in_collective.insert(at.lane, *collective);
            event!(self.collective_begin(at));
        }
    }

    fn done(&mut self, at: At, request: u64) {
        match self.requests.remove(&(at.rank, request)) {
            Some(true) => event!(self.isend_complete(at, 2 * request)),
            Some(false) => event!(self.request_cancelled(at, 2 * request + 1)),
            None => {}
        }
    }
}

/// A rank's first thread has the rank as its location; the others have their number above that.
fn locations(trace: &Trace) -> Vec<u64> {
    let numbered = trace.lanes.chunk_by(|a, b| a.0 == b.0).flat_map(|threads| threads.iter().zip(0u64..));
    numbered.map(|(&(process, _), number)| number << 32 | u64::from(trace.processes[process].rank)).collect()
}

/// # Safety
/// The archive is open, and its event files are closed.
unsafe fn define(exporter: &Exporter, archive: Object, events: &std::collections::BTreeMap<u64, u64>) -> i32 {
    let (otf2, mut strings, mut errors) = (&exporter.otf2, Numbering::<String>::default(), 0);
    // SAFETY: the caller's promise; each definition comes after those that it refers to.
    unsafe {
        let writer = (otf2.global_writer)(archive);
        errors |= (otf2.clock)(writer, 1_000_000_000, 0, exporter.end + 1, exporter.start as u64);
        let mut string = |text: &str| {
            let (known, number) = (strings.keys.len(), strings.number(text.into()));
            if number as usize == known {
                (otf2.string)(writer, number, CString::new(text).unwrap_or_default().as_ptr());
            }
            number
        };
        let (empty, mut hosts) = (string(""), Numbering::<&str>::default());
        errors |= (otf2.node)(writer, 0, string("job"), string("machine"), UNDEFINED);
        for rank in 0..exporter.size() as u32 {
            let host = exporter
                .trace
                .process_of(rank as i32)
                .map_or("unknown", |process| process.records.text(process.records.process.host));
            let (known, node) = (hosts.keys.len(), hosts.number(host) + 1);
            if node as usize > known {
                errors |= (otf2.node)(writer, node, string(host), string("node"), 0);
            }
            errors |= (otf2.location_group)(writer, rank, string(&format!("MPI Rank {rank}")), 1, node, UNDEFINED);
        }
        for (&location, &count) in events {
            errors |= (otf2.location)(
                writer,
                location,
                string(&format!("thread {}", location >> 32)),
                1,
                count,
                location as u32,
            );
        }
        for ((name, role), number) in exporter.regions.keys.iter().zip(0..) {
            let (name, paradigm) = (string(name), if *role == ROLE_CODE { PARADIGM_USER } else { PARADIGM_MPI });
            errors |= (otf2.region)(writer, number, name, name, empty, *role, paradigm, 0, empty, 0, 0);
        }
        let world: Vec<u64> = (0..exporter.size()).collect();
        errors |=
            (otf2.group)(writer, 0, empty, GROUP_OF_LOCATIONS, PARADIGM_MPI, 0, world.len() as u32, world.as_ptr());
        for ((&id, members), number) in exporter.comms.keys.iter().zip(&exporter.members).zip(0..) {
            let members: Vec<u64> = if id == 1 { world.clone() } else { members.iter().copied().collect() };
            let name = string(&if id == 1 { "MPI_COMM_WORLD".into() } else { format!("communicator {number}") });
            errors |= (otf2.group)(
                writer,
                number + 1,
                name,
                GROUP_OF_RANKS,
                PARADIGM_MPI,
                GLOBAL_MEMBERS,
                members.len() as u32,
                members.as_ptr(),
            );
            errors |= (otf2.comm)(writer, number, name, number + 1, UNDEFINED, 0);
        }
    }
    errors
}

pub fn write(trace: &Trace, sites: &Sites, output: &Path, problems: &mut Vec<(u32, String)>) -> Result<()> {
    let otf2 = Library::load()?;
    if output.is_file() || output.join("traces").exists() || output.join("traces.otf2").exists() {
        bail!("it exists already; OTF2 needs a new folder");
    }
    let size = trace.processes.first().map_or(0, |process| process.records.process.size);
    ensure!(size <= 1 << 22, "the run claims {size} ranks, more than can be exported");
    std::fs::create_dir_all(output)?;
    let (path, offsets, locations) =
        (CString::new(output.as_os_str().as_encoded_bytes())?, trace.align(), locations(trace));
    let mut regions = Numbering::default();
    let of_site = sites
        .all
        .iter()
        .map(|site| (regions.number((site.function.clone(), role(site))), collective_op(site)))
        .collect();
    // SAFETY: the calls follow the order that OTF2 prescribes for a serial writer.
    unsafe {
        // Each thread's writer keeps a file open.
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
        let archive =
            (otf2.open)(path.as_ptr(), c"traces".as_ptr(), 0, 256 << 10, (10 * size).clamp(256 << 10, 16 << 20), 1, 1);
        ensure!(!archive.is_null(), "OTF2 cannot open the archive");
        let errors = (otf2.set_flush_callbacks)(archive, &FLUSH, 0)
            | (otf2.set_memory_callbacks)(archive, &MEMORY, 0)
            | (otf2.set_serial)(archive)
            | (otf2.open_event_files)(archive);
        // A rank without events still needs its location.
        let silent = (0..size).filter(|&rank| !locations.contains(&rank));
        let all: Vec<u64> = locations.iter().copied().chain(silent).collect();
        let writers: Vec<Object> = all.iter().map(|&location| (otf2.event_writer)(archive, location)).collect();
        ensure!(errors == 0 && !writers.iter().any(|writer| writer.is_null()), "OTF2 cannot write there");
        let (comms, members, in_collective, requests) = Default::default();
        let mut exporter = Exporter {
            otf2,
            start: trace.span(&offsets).0,
            end: 0,
            writers,
            of_site,
            regions,
            comms,
            members,
            in_collective,
            requests,
            errors,
            trace,
        };
        trace.play(offsets, &mut exporter, problems);

        let (otf2, mut errors, mut events) = (&exporter.otf2, exporter.errors, std::collections::BTreeMap::new());
        for (&location, &writer) in all.iter().zip(&exporter.writers) {
            errors |= (otf2.event_count)(writer, events.entry(location).or_default())
                | (otf2.close_event_writer)(archive, writer);
        }
        errors |= (otf2.close_event_files)(archive) | (otf2.open_definition_files)(archive);
        all.iter().for_each(|&location| {
            errors |= (otf2.close_definition_writer)(archive, (otf2.definition_writer)(archive, location))
        });
        errors |= (otf2.close_definition_files)(archive) | define(&exporter, archive, &events) | (otf2.close)(archive);
        ensure!(errors == 0, "OTF2 reported an error");
    }
    Ok(())
}
