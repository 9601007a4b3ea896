//! The commands that every member obeys: on, off, flush, regions and values.

use crate::member::{MAX_NAME, MAX_NAMES, Member, shown};
use crate::recorder::GroupState;
use crate::regions::KnownRegion;
use crate::thread::InGroup;
use crate::tracer::Tracer;
use qmpi_records::cells::{Cell, RegionTime};
use qmpi_records::{RecordingTool, clock};
use qmpi_sdk::{Command, Error, Result, raw};

const MAX_DEPTH: usize = 256;

/// `tracer` is that of the member's group. A member that is away must have come back before it is told `On`.
#[inline(never)]
pub fn obey(member: &Member, state: &GroupState, tracer: Option<&Tracer>, command: Command) -> Result<()> {
    let _pinned = member.cells.writer.pin();
    match command {
        Command::On | Command::Off => {
            let is_on = command == Command::On;
            let switched = if is_on { member.resume() } else { member.pause() };
            if let Some((tracer, tick)) = tracer.zip(switched).filter(|_| member.tool == RecordingTool::Trace) {
                tracer.note_switch(is_on, tick);
            }
        }
        Command::Flush => member.cells.writer.flush(),
        Command::RegionBegin(name) => {
            state.with(|thread, _| begin(member, thread, name.to_bytes())).unwrap_or(Ok(()))?
        }
        Command::RegionEnd(name) => state.with(|thread, _| end(member, thread, name.to_bytes())).unwrap_or(Ok(()))?,
        Command::Value(name, value) if member.is_on() => member.add_value(name.to_bytes(), value)?,
        Command::Value(..) => {}
        _ => return Error::check(raw::ERR_UNHANDLED),
    }
    Ok(())
}

#[cold]
fn new_region(member: &Member, parent: u32, name: &[u8]) -> Option<KnownRegion> {
    let id = member.region(parent, name)?;
    Some(KnownRegion {
        id,
        time: member.cells.cell(RegionTime { region: id.into(), ..Cell::zero() }),
        name: name.into(),
        text: member.cells.text(name) as u32,
    })
}

fn begin(member: &Member, thread: &mut InGroup, name: &[u8]) -> Result<()> {
    let regions = &mut thread.regions[member.tool as usize];
    let has_room = regions.depth() < MAX_DEPTH && regions.refused == 0;
    let child = if has_room { regions.child(name, |parent| new_region(member, parent, name)) } else { None };
    let Some(index) = child else {
        regions.refused += 1;
        let limits = format!("{MAX_DEPTH} deep, {MAX_NAMES} regions, {MAX_NAME} bytes a name");
        return member.refuse(raw::ERR_LIMIT, format!("a region was refused, past the limits of {limits}"));
    };
    let tick = clock::ticks();
    regions.enter(index, tick);
    if member.tool == RecordingTool::Trace {
        thread.events.begin_region(member, regions.current, tick);
    }
    thread.note_regions();
    Ok(())
}

/// An end that matches an outer region closes the inner ones too. One that matches none changes nothing.
fn end(member: &Member, thread: &mut InGroup, name: &[u8]) -> Result<()> {
    let regions = &mut thread.regions[member.tool as usize];
    if regions.refused > 0 {
        regions.refused -= 1;
        return Error::check(raw::ERR_LIMIT);
    }
    let Some(inside) = regions.open_inside(name) else {
        return member
            .refuse(raw::ERR_ARG, format!("unmatched end of the region \"{}\", which was not open", shown(name)));
    };
    for closed in 0..=inside {
        let tick = clock::ticks();
        if let Some(inner) = regions.leave(tick).filter(|_| closed < inside) {
            member.note(format!("the region \"{}\" was still open when \"{}\" ended", shown(&inner.name), shown(name)));
        }
        if member.tool == RecordingTool::Trace {
            thread.events.end_region(tick);
        }
    }
    thread.note_regions();
    Ok(())
}
