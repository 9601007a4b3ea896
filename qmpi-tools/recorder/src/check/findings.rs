//! The counters that findings are kept in: one for each kind and place, however often it happens.

use parking_lot::Mutex;
use qmpi_records::InstanceWriter;
use qmpi_records::cells::{Alive, Finding, Live};
use qmpi_sdk::Kind;
use rustc_hash::FxHashMap;

/// A kind of finding, with what the standard requires. `rules.rs` has them all.
#[derive(PartialEq, Eq, Hash)]
pub struct Rule {
    pub kind: &'static str,
    pub sentence: &'static str,
}

/// What makes two findings the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fault {
    rule: &'static Rule,
    site: u32,
    /// A second site that it involves, or 0.
    other: u32,
}

impl Rule {
    pub fn at(&'static self, site: u32) -> Fault {
        Fault { rule: self, site, other: 0 }
    }
}

impl Fault {
    pub fn with(self, other: u32) -> Fault {
        Fault { other, ..self }
    }
}

/// One count of a finding, which can be taken back.
#[derive(Clone, Copy)]
pub struct Counted(&'static Live<Finding>);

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

    /// The job may be about to abort, so a new finding is brought into the file at once.
    pub fn add(&self, fault: Fault, what: impl FnOnce() -> String) -> Counted {
        let (cells, pinned) = (self.cells, self.cells.writer.pin());
        let new = || {
            let [kind, rule, detail] = [fault.rule.kind, fault.rule.sentence, &what()].map(|text| cells.text(text));
            cells.cell(Finding { kind, site: fault.site.into(), other: fault.other.into(), detail, count: 0, rule })
        };
        let mut is_new = false;
        let finding = *self.found.lock().entry(fault).or_insert_with(|| {
            is_new = true;
            new()
        });
        finding.count.add_shared(1);
        drop(pinned);
        if is_new {
            cells.writer.copy_out();
        }
        Counted(finding)
    }

    pub fn withdraw(&self, Counted(finding): Counted) {
        let _pinned = self.cells.writer.pin();
        finding.count.add_shared(-1);
    }

    /// Counts a handle made at `site`, or with -1 freed. What is left at the end has leaked.
    pub fn count_alive(&self, site: u32, kind: Kind, change: i64) {
        let _pinned = self.cells.writer.pin();
        let new = || self.cells.cell(Alive { site: site.into(), what: self.cells.text(noun(kind)), count: 0 });
        self.alive.lock().entry(Origin { site, kind }).or_insert_with(new).count.add_shared(change);
    }
}
