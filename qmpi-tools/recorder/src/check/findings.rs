//! The counters that findings are kept in: one for each kind and place, however often it happens.

use parking_lot::Mutex;
use qmpi_records::InstanceWriter;
use qmpi_records::cells::{Alive, Finding, Live};
use qmpi_sdk::Kind;
use rustc_hash::FxHashMap;

/// What makes two findings the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fault {
    pub kind: &'static str,
    pub site: u32,
    /// A second site that it involves.
    pub other: Option<u32>,
}

#[derive(PartialEq, Eq, Hash)]
struct Origin {
    site: u32,
    kind: Kind,
}

pub struct Findings {
    cells: InstanceWriter<'static>,
    found: Mutex<FxHashMap<Fault, &'static Live<Finding>>>,
    alive: Mutex<FxHashMap<Origin, &'static Live<Alive>>>,
}

pub fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Comm => "communicator",
        Kind::Type => "datatype",
        Kind::Group => "group",
        Kind::Op => "operation",
        Kind::Info => "info object",
        Kind::Win => "window",
        Kind::File => "file",
        Kind::Errhandler => "error handler",
        Kind::Session => "session",
        Kind::Message => "message",
        _ => "request",
    }
}

impl Findings {
    pub fn new(cells: InstanceWriter<'static>) -> Findings {
        Findings { cells, found: Mutex::default(), alive: Mutex::default() }
    }

    pub fn add(&self, fault: Fault, detail: &str) {
        let (writer, _pinned) = (self.cells, self.cells.writer.pin());
        let new = || {
            let (kind, detail) = (writer.text(fault.kind), writer.text(detail));
            writer.cell(Finding {
                kind,
                site: fault.site.into(),
                other: fault.other.unwrap_or(0).into(),
                detail,
                count: 0,
            })
        };
        self.found.lock().entry(fault).or_insert_with(new).count.add_shared(1);
    }

    /// Takes back one count of a finding.
    pub fn withdraw(&self, fault: Fault) {
        let _pinned = self.cells.writer.pin();
        if let Some(finding) = self.found.lock().get(&fault) {
            finding.count.add_shared(-1);
        }
    }

    /// Counts a handle made at `site`, or with -1 freed. What is left at the end has leaked.
    pub fn count_alive(&self, site: u32, kind: Kind, change: i64) {
        let _pinned = self.cells.writer.pin();
        let new = || self.cells.cell(Alive { site: site.into(), what: self.cells.text(noun(kind)), count: 0 });
        self.alive.lock().entry(Origin { site, kind }).or_insert_with(new).count.add_shared(change);
    }
}
