//! The commands that all bundled tools obey: on, off, flush, regions and values.

use crate::names::{MAX_NAME, MAX_NAMES};
use crate::recorder::{Local, Recorder, Thread};
use crate::regions::KnownRegion;
use qmpi_records::cells::{Cell, Counter, Flags, RegionTime};
use qmpi_records::clock;
use qmpi_sdk::{Call, Command, Error, Function, Result, raw};
use std::sync::atomic::Ordering::Relaxed;

const MAX_DEPTH: usize = 256;

fn shown(name: &[u8]) -> String {
    String::from_utf8_lossy(&name[..name.len().min(80)]).into()
}

impl<L: Local> Recorder<L> {
    /// Whether to record this call. It also obeys `MPI_Pcontrol`, which counts if recording was on before it.
    #[inline(always)]
    pub fn admits(&self, call: &Call) -> bool {
        let is_on = self.is_on();
        if call.function() == Function::PCONTROL {
            qmpi_sdk::table::hint::cold_path();
            if let Some(command) = call.pcontrol() {
                // MPI_Pcontrol has no way to return our error, which is in the report.
                let _ = self.control(command);
            }
        }
        is_on
    }

    /// Obeys a command.
    #[inline(always)]
    pub fn control(&self, command: Command) -> Result<()> {
        match command {
            Command::On | Command::Off if self.is_on() == (command == Command::On) => Ok(()),
            _ => self.obey(command),
        }
    }

    #[inline(never)]
    fn obey(&self, command: Command) -> Result<()> {
        let _pinned = self.writer.pin();
        match command {
            Command::On => self.switch_on(),
            Command::Off => self.switch_off(),
            Command::Flush => self.writer.flush(),
            Command::RegionBegin(name) => self.with(|thread| self.begin(thread, name.to_bytes())).unwrap_or(Ok(()))?,
            Command::RegionEnd(name) => self.with(|thread| self.end(thread, name.to_bytes())).unwrap_or(Ok(()))?,
            Command::Value(name, value) if self.is_on() => self.add_value(name.to_bytes(), value)?,
            Command::Value(..) => {}
            _ => return Error::check(raw::ERR_UNHANDLED),
        }
        Ok(())
    }

    fn switch_off(&self) {
        self.writer.process.add_flags(Flags::PAUSED);
        self.writer.process.off_since.set(clock::ticks());
        self.on.store(false, Relaxed);
    }

    fn switch_on(&self) {
        let process = self.writer.process;
        let (started, since) = (process.started.get(), process.off_since.get());
        if started != 0 && since != 0 && process.stopped.get() == 0 {
            process.paused.add(clock::ticks().saturating_sub(since.max(started)));
        }
        process.off_since.set(0);
        self.on.store(true, Relaxed);
        L::switched_on(self);
    }

    fn refuse(&self, code: i32, note: String) -> Result<()> {
        self.note(note);
        Error::check(code)
    }

    #[cold]
    fn new_region(&self, parent: u32, name: &[u8]) -> Option<KnownRegion> {
        let id = self.names.lock().region(&self.writer, parent, name)?;
        Some(KnownRegion {
            id,
            time: self.writer.cell(RegionTime { region: id.into(), ..Cell::zero() }),
            name: name.into(),
        })
    }

    fn begin(&self, thread: &mut Thread<L>, name: &[u8]) -> Result<()> {
        let regions = &mut thread.regions;
        let has_room = regions.depth() < MAX_DEPTH && regions.refused == 0;
        let child = if has_room { regions.child(name, |parent| self.new_region(parent, name)) } else { None };
        let Some(index) = child else {
            regions.refused += 1;
            let limits = format!("{MAX_DEPTH} deep, {MAX_NAMES} regions, {MAX_NAME} bytes a name");
            return self.refuse(raw::ERR_LIMIT, format!("a region was refused, past the limits of {limits}"));
        };
        let tick = clock::ticks();
        regions.enter(index, tick);
        thread.local.region_begins(&self.writer, regions.current, tick);
        Ok(())
    }

    /// An end that matches an outer region closes the inner ones too. One that matches none changes nothing.
    fn end(&self, thread: &mut Thread<L>, name: &[u8]) -> Result<()> {
        let regions = &mut thread.regions;
        if regions.refused > 0 {
            regions.refused -= 1;
            return Error::check(raw::ERR_LIMIT);
        }
        let Some(inside) = regions.open_inside(name) else {
            return self
                .refuse(raw::ERR_ARG, format!("unmatched end of the region \"{}\", which was not open", shown(name)));
        };
        for closed in 0..=inside {
            let tick = clock::ticks();
            if let Some(inner) = regions.leave(tick).filter(|_| closed < inside) {
                self.note(format!(
                    "the region \"{}\" was still open when \"{}\" ended",
                    shown(&inner.name),
                    shown(name)
                ));
            }
            thread.local.region_ends(&self.writer, tick);
        }
        Ok(())
    }

    fn add_value(&self, name: &[u8], value: f64) -> Result<()> {
        if !value.is_finite() {
            return self.refuse(
                raw::ERR_ARG,
                format!("the value \"{}\" was given as {value}, which was left out", shown(name)),
            );
        }
        let mut names = self.names.lock();
        let Some(cell) = names.value(&self.writer, name, value) else {
            drop(names);
            let limits = format!("{MAX_NAMES} values, {MAX_NAME} bytes a name");
            return self.refuse(raw::ERR_LIMIT, format!("a value was refused, past the limits of {limits}"));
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
