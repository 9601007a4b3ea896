//! OTF2, for Vampir and Scalasca.

mod accesses;
mod definitions;
mod events;
mod library;
mod members;
mod output;

use crate::replay::{Span, Trace};
use crate::scan::Problem;
use crate::sites::Sites;
use events::Exporter;
use library::{FLUSH, Library, MEMORY, Object};
use output::Output;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;
use std::path::Path;

const MAX_RANKS: u64 = 1 << 22;
const EVENT_CHUNK: u64 = 256 << 10;
const MODE_WRITE: u8 = 0;
const SUBSTRATE_POSIX: u8 = 1;
const COMPRESSION_NONE: u8 = 1;

/// A rank's first thread has the rank as its location, and the others have their number above that. The threads come
/// first, and then the ranks without events, which still need their location.
fn locations(trace: &Trace) -> Vec<u64> {
    let mut locations = Vec::new();
    for threads in trace.threads.chunk_by(|a, b| a.process == b.process) {
        let rank = u64::from(trace.processes[threads[0].process].rank);
        locations.extend((0..threads.len() as u64).map(|number| number << 32 | rank));
    }
    let with_events: rustc_hash::FxHashSet<u64> = locations.iter().copied().collect();
    locations.extend((0..trace.size()).filter(|rank| !with_events.contains(rank)));
    locations
}

/// Each thread's writer keeps a file open.
fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls use only our own `rlimit`.
    unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
    }
}

fn require(holds: bool, otherwise: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::other(otherwise)) }
}

pub fn write(trace: &Trace, sites: &Sites, output: &Path) -> io::Result<Vec<Problem>> {
    let otf2 = &Library::load()?;
    let is_taken = output.is_file() || output.join("traces").exists() || output.join("traces.otf2").exists();
    require(!is_taken, "it exists already; OTF2 needs a new folder")?;
    require(trace.size() <= MAX_RANKS, &format!("the run claims {} ranks, more than can be exported", trace.size()))?;
    std::fs::create_dir_all(output)?;
    raise_open_file_limit();
    let (path, locations) = (CString::new(output.as_os_str().as_encoded_bytes())?, locations(trace));
    let definition_chunk = (10 * trace.size()).clamp(EVENT_CHUNK, 16 << 20);

    // SAFETY: the names are terminated, and the calls follow the order that OTF2 prescribes for a serial writer.
    let (archive, writers) = unsafe {
        let archive = (otf2.open)(
            path.as_ptr(),
            c"traces".as_ptr(),
            MODE_WRITE,
            EVENT_CHUNK,
            definition_chunk,
            SUBSTRATE_POSIX,
            COMPRESSION_NONE,
        );
        require(!archive.is_null(), "OTF2 cannot open the archive")?;
        let errors = (otf2.set_flush_callbacks)(archive, &FLUSH, 0)
            | (otf2.set_memory_callbacks)(archive, &MEMORY, 0)
            | (otf2.set_serial)(archive)
            | (otf2.open_event_files)(archive);
        let writers: Vec<Object> = locations.iter().map(|&location| (otf2.event_writer)(archive, location)).collect();
        require(errors == 0 && !writers.iter().any(|writer| writer.is_null()), "OTF2 cannot write there")?;
        (archive, writers)
    };

    // SAFETY: the function has no preconditions.
    let (start, attributes) = (trace.span().start, unsafe { (otf2.new_attributes)() });
    let mut exporter =
        Exporter::new(Output { otf2, span: Span { start, end: start }, writers, attributes, errors: 0 }, trace, sites);
    let problems = trace.play(&mut exporter);

    let (Output { span, writers, mut errors, .. }, mut events) = (exporter.output, BTreeMap::new());
    // SAFETY: each writer is closed once, and the definitions are written after the events' files have been closed.
    unsafe {
        for (&location, &writer) in locations.iter().zip(&writers) {
            errors |= (otf2.event_count)(writer, events.entry(location).or_default());
            errors |= (otf2.close_event_writer)(archive, writer);
        }
        errors |= (otf2.close_event_files)(archive) | (otf2.open_definition_files)(archive);
        for &location in &locations {
            errors |= (otf2.close_definition_writer)(archive, (otf2.definition_writer)(archive, location));
        }
        errors |= (otf2.close_definition_files)(archive);
        errors |= exporter.definitions.write(otf2, archive, trace, &exporter.members, span, &events);
        errors |= (otf2.delete_attributes)(attributes) | (otf2.close)(archive);
    }
    require(errors == 0, "OTF2 reported an error").map(|()| problems)
}
