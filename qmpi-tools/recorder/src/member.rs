//! One instance of a recording tool: whether it is on, and its regions' names, its values and its notes.

use parking_lot::Mutex;
use qmpi_records::cells::{self, Absence, Cell, Counter, Flags, Live, Note};
use qmpi_records::{InstanceWriter, RecordingTool, Writer, clock};
use qmpi_sdk::{Error, Instance, Result, Setup, raw};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU8, Ordering::*};

/// In bytes, for a region or a value.
pub const MAX_NAME: usize = 1024;
/// Different regions of one instance, and also different values.
pub const MAX_NAMES: usize = 65_536;
/// Different notes of one instance.
const MAX_NOTES: usize = 100;

bitflags::bitflags! {
    /// A set of recording tools.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Tools: u8 {
        const WATCHDOG = 1 << RecordingTool::Watchdog as u8;
        const TRACE = 1 << RecordingTool::Trace as u8;
        const PROFILE = 1 << RecordingTool::Profile as u8;
        const CHECK = 1 << RecordingTool::Check as u8;
        const MATRIX = 1 << RecordingTool::Matrix as u8;
    }
}

impl Tools {
    /// All but `check`, whose own work outweighs what a link can save.
    pub const QUICK: Tools = Tools::all().difference(Tools::CHECK);

    #[inline(always)]
    pub const fn only(tool: RecordingTool) -> Tools {
        Tools::from_bits_retain(1 << tool as u8)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct RegionKey {
    parent: u32,
    name: Box<[u8]>,
}

#[derive(Default)]
struct Names {
    /// Their ids count from 1.
    regions: FxHashMap<RegionKey, u32>,
    values: FxHashMap<Box<[u8]>, &'static Live<cells::Value>>,
    notes: FxHashMap<String, &'static Live<Note>>,
}

const ON: u8 = 0;
/// The program has switched it off, and its link stays in the chain, where a trace counts what it skips.
const PAUSED: u8 = 1;
/// It has started off, or has been switched off from outside, and sees only the calls that it needs to come back.
const AWAY: u8 = 2;

struct Presence {
    /// It is set before the member is on, and cleared after it is away.
    needs_links: bool,
    /// The latest.
    absence: Option<&'static Live<Absence>>,
}

pub struct Member {
    pub tool: RecordingTool,
    pub instance: Instance,
    /// Adds its cells.
    pub cells: InstanceWriter<'static>,
    /// The option `ranks`.
    pub ranks: Option<String>,
    /// One of the three values below.
    state: AtomicU8,
    presence: Mutex<Presence>,
    names: Mutex<Names>,
}

/// The beginning of a name, for a note.
pub fn shown(name: &[u8]) -> String {
    String::from_utf8_lossy(&name[..name.len().min(80)]).into()
}

impl Member {
    pub fn new(setup: &Setup, tool: RecordingTool, writer: &'static Writer) -> Result<&'static Member> {
        let (is_off, _pinned) = (setup.switch("off")?, writer.pin());
        let member = Member {
            tool,
            instance: setup.instance(),
            cells: writer.instance(tool.name(), &setup.name()),
            ranks: setup.option("ranks"),
            state: ON.into(),
            presence: Mutex::new(Presence { needs_links: true, absence: None }),
            names: Mutex::default(),
        };
        if is_off && tool == RecordingTool::Trace && setup.switch("count")? {
            member.pause();
        } else if is_off {
            member.go_away();
        }
        Ok(Box::leak(Box::new(member)))
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.state.load(Relaxed) == ON
    }

    #[inline(always)]
    pub fn is_paused(&self) -> bool {
        self.state.load(Relaxed) == PAUSED
    }

    #[inline(always)]
    pub fn is_away(&self) -> bool {
        self.state.load(Relaxed) == AWAY
    }

    /// Whether it has ever been anything but on.
    #[inline(always)]
    pub fn has_been_off(&self) -> bool {
        self.cells.own.flags.get() & Flags::PAUSED.bits() != 0
    }

    fn note_off(&self, tick: u64) {
        self.cells.own.add_flags(Flags::PAUSED);
        self.cells.own.off_since.set(tick);
    }

    fn note_on(&self, tick: u64) {
        let (process, own) = (self.cells.writer.process, self.cells.own);
        let (started, since) = (process.started.get(), own.off_since.get());
        if started != 0 && since != 0 && process.stopped.get() == 0 {
            own.paused.add(tick.saturating_sub(since.max(started)));
        }
        own.off_since.set(0);
    }

    /// Returns the time, if it was on.
    pub fn pause(&self) -> Option<u64> {
        self.state.compare_exchange(ON, PAUSED, Relaxed, Relaxed).ok()?;
        let tick = clock::ticks();
        self.note_off(tick);
        Some(tick)
    }

    /// Returns the time, if it was paused.
    pub fn resume(&self) -> Option<u64> {
        self.state.compare_exchange(PAUSED, ON, Relaxed, Relaxed).ok()?;
        let tick = clock::ticks();
        self.note_on(tick);
        Some(tick)
    }

    pub fn needs_links(&self) -> bool {
        self.presence.lock().needs_links
    }

    /// The time is taken first, so that a call which begins before it is recorded.
    pub fn go_away(&self) {
        let (_pinned, mut presence, tick) = (self.cells.writer.pin(), self.presence.lock(), clock::ticks());
        presence.needs_links = false;
        match self.state.swap(AWAY, SeqCst) {
            AWAY => return,
            ON => self.note_off(tick),
            _ => {}
        }
        presence.absence = Some(self.cells.cell(Absence { from: self.cells.own.off_since.get(), until: 0 }));
    }

    pub fn ask_for_links(&self) {
        self.presence.lock().needs_links = true;
    }

    /// Its links are in the chain. The time is taken last, so that a call which begins after it is recorded.
    pub fn come_back(&self) {
        let (_pinned, presence) = (self.cells.writer.pin(), self.presence.lock());
        if presence.needs_links && self.state.compare_exchange(AWAY, ON, SeqCst, SeqCst).is_ok() {
            let tick = clock::ticks();
            self.note_on(tick);
            if let Some(absence) = presence.absence {
                absence.until.set(tick);
            }
        }
    }

    /// Leaves a sentence for the report.
    pub fn note(&self, text: String) {
        let notes = &mut self.names.lock().notes;
        let is_crowded = notes.len() >= MAX_NOTES && !notes.contains_key(&text);
        let text = if is_crowded { "further notes were left out".into() } else { text };
        let new = |text: &String| self.cells.cell(Note { text: self.cells.text(text), count: 0 });
        notes.entry(text).or_insert_with_key(new).count.add(1);
    }

    /// Returns an error, and says why in the report.
    pub fn refuse(&self, code: i32, note: String) -> Result<()> {
        self.note(note);
        Error::check(code)
    }

    /// A region's id, or `None` past the limits.
    pub fn region(&self, parent: u32, name: &[u8]) -> Option<u32> {
        if name.len() > MAX_NAME {
            return None;
        }
        let (regions, key) = (&mut self.names.lock().regions, RegionKey { parent, name: name.into() });
        if !regions.contains_key(&key) && regions.len() >= MAX_NAMES {
            return None;
        }
        let id = regions.len() as u32 + 1;
        Some(*regions.entry(key).or_insert_with(|| {
            self.cells.cell(cells::Region { id: id.into(), parent: parent.into(), name: self.cells.text(name) });
            id
        }))
    }

    /// The name of one of its regions, by the id of that text.
    pub fn region_name(&self, text: u32) -> Option<String> {
        self.names
            .lock()
            .regions
            .keys()
            .find(|key| self.cells.text(&key.name) == text.into())
            .map(|key| shown(&key.name))
    }

    pub fn add_value(&self, name: &[u8], value: f64) -> Result<()> {
        if !value.is_finite() {
            let note = format!("the value \"{}\" was given as {value}, which was left out", shown(name));
            return self.refuse(raw::ERR_ARG, note);
        }
        let mut names = self.names.lock();
        let cell = match names.values.get(name) {
            Some(&cell) => cell,
            None if name.len() > MAX_NAME || names.values.len() >= MAX_NAMES => {
                drop(names);
                let limits = format!("{MAX_NAMES} values, {MAX_NAME} bytes a name");
                return self.refuse(raw::ERR_LIMIT, format!("a value was refused, past the limits of {limits}"));
            }
            None => {
                let (min, max) = (value.to_bits(), value.to_bits());
                let cell = self.cells.cell(cells::Value { name: self.cells.text(name), min, max, ..Cell::zero() });
                names.values.insert(name.into(), cell);
                cell
            }
        };
        let number = |word: &Counter| f64::from_bits(word.get());
        cell.sum.set((number(&cell.sum) + value).to_bits());
        cell.min.set(number(&cell.min).min(value).to_bits());
        cell.max.set(number(&cell.max).max(value).to_bits());
        cell.last.set(value.to_bits());
        cell.count.add(1);
        Ok(())
    }
}
