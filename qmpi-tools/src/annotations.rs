//! The commands that all bundled tools obey: on, off, flush, regions and values.

use crate::{Local, Recorder, Thread, lock};
use qmpi_records::cells::{self, Cell, Counter, RegionTime};
use qmpi_records::clock;
use qmpi_sdk::{Command, Error, Result, raw};
use std::sync::atomic::Ordering::Relaxed;

const MAX_DEPTH: usize = 256;
const MAX_NAME: usize = 1024;
/// Different regions in a process, and also different values.
const MAX_NAMES: usize = 65_536;

struct Child {
    id: u32,
    time: &'static RegionTime<Counter>,
    name: Box<[u8]>,
}

/// One thread's regions.
#[derive(Default)]
pub struct Regions {
    pub current: u32,
    /// Indices into `known`, each with when it was entered.
    open: Vec<(usize, u64)>,
    /// Beginnings that were refused, so that their ends match nothing else.
    refused: usize,
    known: Vec<Child>,
    /// For each parent, its children by name.
    children: rustc_hash::FxHashMap<u32, rustc_hash::FxHashMap<Box<[u8]>, usize>>,
}

fn shown(name: &[u8]) -> String {
    String::from_utf8_lossy(&name[..name.len().min(80)]).into()
}

impl<L: Local> Recorder<L> {
    #[inline(always)]
    pub fn control(&self, command: Command) -> Result<()> {
        match command {
            Command::On | Command::Off if self.on.load(Relaxed) == (command == Command::On) => Ok(()),
            _ => self.obey(command),
        }
    }

    #[inline(never)]
    fn obey(&self, command: Command) -> Result<()> {
        match command {
            Command::On | Command::Off => self.switch(command == Command::On),
            Command::Flush => self.writer.flush(),
            Command::RegionBegin(name) => {
                return self.with(|thread| self.begin(thread, name.to_bytes())).unwrap_or(Ok(()));
            }
            Command::RegionEnd(name) => return self.with(|thread| self.end(thread, name.to_bytes())).unwrap_or(Ok(())),
            Command::Value(name, value) if self.on.load(Relaxed) => return self.value(name.to_bytes(), value),
            Command::Value(..) => {}
            _ => return Error::check(raw::ERR_UNHANDLED),
        }
        Ok(())
    }

    fn switch(&self, on: bool) {
        let (process, tick) = (self.writer.process, clock::ticks());
        match (self.on.load(Relaxed), on) {
            (true, false) => {
                process.flags.flag(cells::PAUSED);
                process.off_since.set(tick);
            }
            (false, true) => {
                let (started, since) = (process.started.get(), process.off_since.get());
                process.paused.add(if started == 0 || process.stopped.get() != 0 {
                    0
                } else {
                    tick.saturating_sub(since.max(started))
                });
                process.off_since.set(0);
            }
            _ => return,
        }
        self.on.store(on, Relaxed);
    }

    fn refuse(&self, code: i32, note: String) -> Result<()> {
        self.note(note);
        Error::check(code)
    }

    #[cold]
    fn add_child(&self, regions: &mut Regions, name: &[u8]) -> Option<usize> {
        let (parent, mut names) = (regions.current, lock(&self.names));
        let (key, next) = ((parent, name.into()), names.regions.len() as u32 + 1);
        if name.len() > MAX_NAME || (names.regions.len() >= MAX_NAMES && !names.regions.contains_key(&key)) {
            return None;
        }
        let id = *names.regions.entry(key).or_insert_with(|| {
            self.writer.cell(cells::Region { id: next.into(), parent: parent.into(), name: self.writer.text(name) });
            next
        });
        regions.known.push(Child {
            id,
            time: self.writer.cell(RegionTime { region: id.into(), ..Cell::zero() }),
            name: name.into(),
        });
        regions.children.entry(parent).or_default().insert(name.into(), regions.known.len() - 1);
        Some(regions.known.len() - 1)
    }

    fn begin(&self, thread: &mut Thread<L>, name: &[u8]) -> Result<()> {
        let regions = &mut thread.regions;
        let known = regions.children.get(&regions.current).and_then(|children| children.get(name)).copied();
        let has_room = regions.open.len() < MAX_DEPTH && regions.refused == 0;
        let Some(index) = has_room.then(|| known.or_else(|| self.add_child(regions, name))).flatten() else {
            regions.refused += 1;
            let limits = format!("{MAX_DEPTH} deep, {MAX_NAMES} regions, {MAX_NAME} bytes a name");
            return self.refuse(raw::ERR_LIMIT, format!("a region was refused, past the limits of {limits}"));
        };
        let tick = clock::ticks();
        regions.current = regions.known[index].id;
        regions.known[index].time.entries.add(1);
        regions.open.push((index, tick));
        thread.local.region(&self.writer, Some(regions.current), tick);
        Ok(())
    }

    fn pop(&self, thread: &mut Thread<L>) -> Option<usize> {
        let (regions, tick) = (&mut thread.regions, clock::ticks());
        let (index, since) = regions.open.pop()?;
        regions.known[index].time.ticks.add(tick.saturating_sub(since));
        regions.current = regions.open.last().map_or(0, |&(index, _)| regions.known[index].id);
        thread.local.region(&self.writer, None, tick);
        Some(index)
    }

    /// An end that matches an outer region closes the inner ones too; one that matches none changes nothing.
    fn end(&self, thread: &mut Thread<L>, name: &[u8]) -> Result<()> {
        let regions = &mut thread.regions;
        if regions.refused > 0 {
            regions.refused -= 1;
            return Error::check(raw::ERR_LIMIT);
        }
        let Some(depth) = regions.open.iter().rposition(|&(index, _)| *regions.known[index].name == *name) else {
            return self
                .refuse(raw::ERR_ARG, format!("unmatched end of the region \"{}\", which was not open", shown(name)));
        };
        while let Some(inner) = self.pop(thread).filter(|_| thread.regions.open.len() > depth) {
            self.note(format!(
                "the region \"{}\" was still open when \"{}\" ended",
                shown(&thread.regions.known[inner].name),
                shown(name)
            ));
        }
        Ok(())
    }

    pub(crate) fn close_regions(&self, thread: &mut Thread<L>) {
        // They may span the end of MPI on purpose, so they stay open; their time counts up to here.
        let (regions, tick) = (&mut thread.regions, clock::ticks());
        for (index, since) in &mut regions.open {
            regions.known[*index].time.ticks.add(tick.saturating_sub(std::mem::replace(since, tick)));
        }
    }

    fn value(&self, name: &[u8], value: f64) -> Result<()> {
        if !value.is_finite() {
            return self.refuse(
                raw::ERR_ARG,
                format!("the value \"{}\" was given as {value}, which was left out", shown(name)),
            );
        }
        let mut names = lock(&self.names);
        let cell = match names.values.get(name) {
            Some(cell) => *cell,
            None if name.len() > MAX_NAME || names.values.len() >= MAX_NAMES => {
                drop(names);
                return self.refuse(
                    raw::ERR_LIMIT,
                    format!("a value was refused, past the limits of {MAX_NAMES} values, {MAX_NAME} bytes a name"),
                );
            }
            None => {
                let new = cells::Value {
                    name: self.writer.text(name),
                    min: value.to_bits(),
                    max: value.to_bits(),
                    ..Cell::zero()
                };
                *names.values.entry(name.into()).or_insert(self.writer.cell(new))
            }
        };
        let fold =
            |word: &Counter, with: fn(f64, f64) -> f64| word.set(with(f64::from_bits(word.get()), value).to_bits());
        fold(&cell.sum, |sum, value| sum + value);
        fold(&cell.min, f64::min);
        fold(&cell.max, f64::max);
        cell.last.set(value.to_bits());
        cell.count.add(1);
        Ok(())
    }
}
