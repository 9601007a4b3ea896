//! Writes events: one log for a group of tools, and in it one row of parts for each thread.

use super::ring::{Keep, PartHeader, Ring};
use super::{InstanceWriter, Segment, Writer};
use crate::cells::{Cell, Flags, Instance, LatestPolls, Live};
use crate::codec::{Context, LONG, MAX_EVENT};
use crate::events::{Event, Readers};
use crate::layout::{BEFORE_EVENTS, BEFORE_RECAP, BLOCK, LARGEST_SEGMENT, SegmentHeader};
use crate::polls::Polls;
use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::*};

/// No event is for these readers, so the next one takes the slow way.
const TO_PREPARE: Readers = Readers::from_bits_retain(0x80);
/// The length of a thread's first part, in bytes.
const FIRST_PART: u64 = 16 << 10;
/// A recap describes this many communicators, windows and files: those that were described last. With the deepest regions,
/// it fills less than half of the shortest part.
const MAX_DESCRIPTIONS: usize = 128;

/// The disk that one reader's events may take.
struct Allowance {
    /// In bytes.
    left: AtomicU64,
    instance: &'static Live<Instance>,
}

impl Allowance {
    /// Takes up to this many bytes, in whole blocks, and returns how many.
    fn take(&self, wanted: u64) -> u64 {
        let granted = |left: u64| wanted.min(left / BLOCK * BLOCK);
        self.left.fetch_update(Relaxed, Relaxed, |left| Some(left - granted(left))).map_or(0, granted)
    }
}

/// The events of all threads, for one or two readers. An event that both read counts against the limit of `trace`.
pub struct EventLog<'w> {
    writer: &'w Writer,
    number: u16,
    /// By the position of the reader's bit.
    allowances: [OnceLock<Allowance>; 2],
    ring: OnceLock<Ring>,
}

impl<'w> EventLog<'w> {
    /// Begins a log, which has the number of the first instance that reads it.
    pub fn new(first: InstanceWriter<'w>) -> EventLog<'w> {
        EventLog { writer: first.writer, number: first.number, allowances: Default::default(), ring: OnceLock::new() }
    }

    fn allowance(&self, reader: Readers) -> &OnceLock<Allowance> {
        &self.allowances[reader.bits().trailing_zeros() as usize]
    }

    /// Makes an instance one of the readers. `limit` is in bytes, for all threads together.
    pub fn add_reader(&self, reader: Readers, instance: InstanceWriter, limit: u64) {
        let (_pinned, instance) = (self.writer.pin(), instance.own);
        instance.log.set(self.number.into());
        instance.reader.set(reader.bits().into());
        self.allowance(reader).get_or_init(|| Allowance { left: limit.into(), instance });
    }

    /// Has the log keep only its newest events. The instance is its one reader, and no event has been written yet.
    pub fn keep_newest(&self, instance: InstanceWriter, keep: Keep) {
        let _pinned = self.writer.pin();
        self.ring.get_or_init(|| Ring::new(keep, instance.own));
    }

    /// Whether it keeps only its newest events.
    pub fn is_ring(&self) -> bool {
        self.ring.get().is_some()
    }

    /// Those that have been added.
    #[inline]
    pub fn readers(&self) -> Readers {
        let [trace, check] = self.allowances.each_ref().map(|allowance| u8::from(allowance.get().is_some()));
        Readers::from_bits_retain(trace | check << 1)
    }

    /// A new part at one reader's cost. If there is none, its records say why.
    fn new_part(&self, reader: Readers, thread: u64, length: u64) -> Option<Segment> {
        let allowance = self.allowance(reader).get()?;
        let part = self.writer.events(self.number, thread, allowance.take(length));
        part.inspect_err(|&loss: &Flags| allowance.instance.add_flags(loss)).ok()
    }
}

/// Writes one thread's events. Only the part that is being filled is mapped, so memory stays bounded.
pub struct EventWriter<'w> {
    log: &'w EventLog<'w>,
    thread: u64,
    part: Option<Segment>,
    /// The address of the next byte.
    next: usize,
    /// The last address at which an event may start.
    last: usize,
    /// Those whom the last event was for.
    addressed: Readers,
    /// Those whose events have not reached their limit, nor a full disk.
    open: Readers,
    context: Context,
    /// How many parts it has had.
    parts: u64,
    /// The beginnings of the regions that the thread is in, from the outermost on.
    regions: Vec<Event>,
    /// How many of those have been written.
    written_regions: usize,
    /// For a ring's recaps.
    descriptions: VecDeque<Event>,
    held: HeldPolls<'w>,
}

/// The trace's latest polls that found nothing. They are written when anything else is.
#[derive(Default)]
struct HeldPolls<'w> {
    polls: Polls,
    /// The writer's `next` when the run began. If that has moved, so has the thread.
    position: usize,
    /// When the poll that is in progress began, if that has not been written.
    entered: Option<u64>,
    /// It keeps the run through a kill.
    cell: Option<&'w Live<LatestPolls>>,
}

/// Writes a number of seven bits a byte, and returns the address after it.
///
/// # Safety
/// There is room at `end` for the number and one byte more.
#[inline(always)]
unsafe fn write_number(mut end: *mut u8, mut value: u64) -> *mut u8 {
    // SAFETY: no more than the number and one byte are written.
    unsafe {
        while value >= 1 << 14 {
            qmpi_model::hint::cold_path();
            end.write(value as u8 | 0x80);
            end = end.add(1);
            value >>= 7;
        }
        // One byte or two without a branch, which times would make unpredictable. A spare second one is 0.
        let is_long = value >= 0x80;
        let pair = value as u16 & 0x7f | u16::from(is_long) << 7 | (value as u16 >> 7) << 8;
        end.cast::<[u8; 2]>().write(pair.to_le_bytes());
        end.add(1 + usize::from(is_long))
    }
}

/// Appends the event whose numbers and kind `$encode` gives, when it is handed `$put`. There must be room for it.
macro_rules! append {
    ($writer:ident, |$put:ident| $encode:expr) => {{
        let start = $writer.next as *mut u8;
        // SAFETY: the part is this thread's alone, and from `start` on it has room for any event.
        unsafe {
            let mut end = start.add(1);
            let $put = |value| end = write_number(end, value);
            let kind = $encode;
            $writer.next = seal(start, end, kind) as usize;
        }
    }};
}

/// Gives the numbers between `start` and `end` their code, and returns the address after the event. The code goes in
/// last, so that neither a kill nor a reader finds half an event.
///
/// # Safety
/// The first byte is free for the code, and so is the one at `end`.
#[inline(always)]
unsafe fn seal(start: *mut u8, mut end: *mut u8, kind: u8) -> *mut u8 {
    // SAFETY: nothing is written outside those bytes.
    unsafe {
        let length = end.offset_from_unsigned(start) - 1;
        if length >= LONG.into() {
            qmpi_model::hint::cold_path();
            start.add(1).copy_to(start.add(2), length);
            start.add(1).write(length as u8);
            end = end.add(1);
        }
        AtomicU8::from_ptr(start).store(kind << 4 | LONG.min(length as u8), Release);
    }
    end
}

impl<'w> EventWriter<'w> {
    /// For the thread of this number.
    pub fn new(log: &'w EventLog<'w>, thread: u64) -> EventWriter<'w> {
        let (addressed, open) = (Readers::all(), Readers::all());
        let (context, regions, descriptions) = Default::default();
        EventWriter {
            log,
            thread,
            part: None,
            next: 1,
            last: 0,
            addressed,
            open,
            context,
            parts: 0,
            regions,
            written_regions: 0,
            descriptions,
            held: HeldPolls::default(),
        }
    }

    fn begin_ring_part(&mut self, ring: &Ring) {
        let Some(part) = ring.exchange(self.log.writer, self.log.number, self.part.take()) else {
            self.open = Readers::empty();
            return;
        };
        let start = part.as_ptr() as usize + (SegmentHeader::BYTES + BEFORE_RECAP) as usize;
        (self.next, self.last) = (start, part.as_ptr() as usize + part.len() - MAX_EVENT);
        let mut context = Context::default();
        for &event in self.descriptions.iter().chain(&self.regions[..self.written_regions]) {
            append!(self, |put| context.encode(event, put));
        }
        self.parts += 1;
        PartHeader::of(&part).publish(self.thread, self.parts, (self.next - start) as u64);
        (self.part, self.context) = (Some(part), Context::default());
    }

    /// Begins a part twice as long as the last, at the cost of the first of these readers that can have one.
    fn begin_part(&mut self, readers: Readers) {
        if let Some(ring) = self.log.ring.get() {
            return self.begin_ring_part(ring);
        }
        let length = self.part.take().map_or(FIRST_PART, |part| LARGEST_SEGMENT.min(2 * part.len() as u64));
        for reader in readers.iter() {
            if let Some(part) = self.log.new_part(reader, self.thread, length) {
                self.next = part.as_ptr() as usize + (SegmentHeader::BYTES + BEFORE_EVENTS) as usize;
                self.last = part.as_ptr() as usize + part.len() - MAX_EVENT;
                self.part = Some(part);
                return;
            }
            self.open.remove(reader);
        }
    }

    /// Makes room for an event, says whom it is for, and returns whether anyone is left to read it.
    #[cold]
    #[inline(never)]
    fn prepare(&mut self, readers: Readers) -> bool {
        self.write_held_polls();
        while readers.contains(Readers::TRACE)
            && let Some(&begin) = self.regions.get(self.written_regions)
        {
            if self.make_room(Readers::TRACE) {
                append!(self, |put| self.context.encode(begin, put));
            }
            self.written_regions += 1;
        }
        self.make_room(readers)
    }

    fn write_held_polls(&mut self) {
        let polls = std::mem::take(&mut self.held.polls);
        if polls.count > 0 && self.make_room(Readers::TRACE) {
            append!(self, |put| Context::encode_polls(polls, put));
        }
        if let Some(tick) = self.held.entered.take()
            && self.make_room(Readers::TRACE)
        {
            append!(self, |put| self.context.encode(Event::Enter { site: polls.site, tick }, put));
        }
    }

    /// For the trace, a call begins that may turn out to have found nothing.
    #[inline(always)]
    pub fn enter_poll(&mut self, site: u64, tick: u64) {
        let held = &mut self.held;
        if held.polls.site == site
            && held.position == self.next
            && held.entered.is_none()
            && self.written_regions == self.regions.len()
        {
            (held.entered, self.addressed) = (Some(tick), TO_PREPARE);
        } else {
            self.write(Readers::TRACE, Event::Enter { site, tick });
        }
    }

    /// Such a call has found nothing.
    #[inline(always)]
    pub fn leave_empty_poll(&mut self, site: u64, tick: u64) {
        let held = &mut self.held;
        if let Some(entered) = held.entered
            && held.polls.add(entered, tick)
        {
            let (log, thread) = (self.log, self.thread);
            let cell = *held
                .cell
                .get_or_insert_with(|| log.writer.cell(LatestPolls { log: log.number.into(), thread, ..Cell::zero() }));
            if held.polls.count == 1 {
                cell.count.set(0);
                cell.site.set(site);
                cell.after.set(held.polls.after);
            }
            cell.until.set(held.polls.until);
            cell.inside.set(held.polls.inside);
            cell.count.set(held.polls.count);
            held.entered = None;
        } else {
            self.write(Readers::TRACE, Event::Leave { tick });
            (self.held.polls, self.held.position) = (Polls::after(site, tick.max(self.context.tick())), self.next);
        }
    }

    fn make_room(&mut self, readers: Readers) -> bool {
        if self.next > self.last && readers.intersects(self.open) {
            self.begin_part(readers & self.open);
        }
        let readers = readers & self.open;
        if !readers.is_empty() && readers != self.addressed {
            // The longest event that we write leaves room for this one before it.
            append!(self, |put| Context::encode_readers(readers, put));
            self.addressed = readers;
        }
        !readers.is_empty()
    }

    /// Appends an event for some readers, unless their limits have been reached or the disk is full.
    #[inline(always)]
    pub fn write(&mut self, readers: Readers, event: Event) {
        if (self.next > self.last || readers != self.addressed) && !self.prepare(readers) {
            return;
        }
        append!(self, |put| self.context.encode(event, put));
    }

    /// Appends an event that describes something for all later ones, so that a ring repeats it.
    pub fn describe(&mut self, readers: Readers, event: Event) {
        self.write(readers, event);
        if self.log.is_ring() {
            self.descriptions.retain(|&known| known != event);
            self.descriptions.push_back(event);
            if self.descriptions.len() > MAX_DESCRIPTIONS {
                self.descriptions.pop_front();
            }
        }
    }

    /// Writes for the trace that a region begins.
    pub fn begin_region(&mut self, region: u64, tick: u64) {
        let begin = Event::RegionBegin { region, tick };
        self.write(Readers::TRACE, begin);
        self.regions.push(begin);
        self.written_regions = self.regions.len();
    }

    /// The same, but only if the trace gets an event before the region ends.
    pub fn begin_region_lazily(&mut self, region: u64, tick: u64) {
        self.regions.push(Event::RegionBegin { region, tick });
        self.addressed = TO_PREPARE;
    }

    /// The innermost region ends.
    pub fn end_region(&mut self, tick: u64) {
        if self.written_regions == self.regions.len() {
            self.write(Readers::TRACE, Event::RegionEnd { tick });
        }
        self.regions.pop();
        self.written_regions = self.written_regions.min(self.regions.len());
    }
}
