//! The counters that findings are kept in: one for each kind and place, however often it happens.

use qmpi_records::Writer;
use qmpi_records::cells::{Alive, Counter, Finding};
use qmpi_sdk::Kind;
use qmpi_tools::lock;
use rustc_hash::FxHashMap;
use std::sync::Mutex;

type Key = (&'static str, u32, u32);

pub struct Findings {
    writer: &'static Writer,
    found: Mutex<FxHashMap<Key, &'static Counter>>,
    alive: Mutex<FxHashMap<(u32, Kind), &'static Alive<Counter>>>,
}

pub fn noun(kind: Kind) -> &'static str {
    [
        "communicator",
        "datatype",
        "group",
        "operation",
        "info object",
        "window",
        "file",
        "error handler",
        "session",
        "message",
        "request",
    ][kind as usize - 1]
}

impl Findings {
    pub fn new(writer: &'static Writer) -> Findings {
        Findings { writer, found: Mutex::default(), alive: Mutex::default() }
    }

    /// Counts a finding at `site`; `other` is a second site, or 0.
    pub fn add(&self, kind: &'static str, site: u32, other: u32, detail: &str) -> &'static Counter {
        let writer = self.writer;
        let new = || {
            &writer
                .cell(Finding {
                    kind: writer.text(kind),
                    site: site.into(),
                    other: other.into(),
                    detail: writer.text(detail),
                    count: 0,
                })
                .count
        };
        let count = *lock(&self.found).entry((kind, site, other)).or_insert_with(new);
        count.add_shared(1);
        count
    }

    /// Counts a handle made at `site`, or with -1 freed. What is left at the end has leaked.
    pub fn alive(&self, site: u32, kind: Kind, change: i64) {
        let new = || self.writer.cell(Alive { site: site.into(), what: self.writer.text(noun(kind)), count: 0 });
        lock(&self.alive).entry((site, kind)).or_insert_with(new).count.add_shared(change);
    }
}
