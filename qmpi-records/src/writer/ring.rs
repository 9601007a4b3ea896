//! The parts of a log that keeps only its newest events. The oldest full part of any thread is the next to be used again.

use super::{Segment, Writer, words};
use crate::cells::{Flags, Instance, Live};
use crate::clock;
use crate::layout::{BEFORE_RECAP, BLOCK, Header, LARGEST_SEGMENT, RING_EVENTS, SegmentHeader, WORD};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::time::{Duration, Instant};

const SHORTEST_PART: u64 = 16 << 10;
/// Whatever the limit, this many full parts are kept, so that a crash never finds the ring nearly empty.
const LEAST_FULL_PARTS: usize = 2;

/// How much a ring keeps.
#[derive(Clone, Copy)]
pub struct Keep {
    /// In bytes, for all threads together.
    pub size: u64,
    /// Older events are given up even if there is room.
    pub time: Option<Duration>,
}

struct FullPart {
    segment: Segment,
    /// When it was full.
    tick: u64,
    since: Instant,
}

#[derive(Default)]
struct Parts {
    /// The oldest first.
    full: VecDeque<FullPart>,
    bytes: u64,
}

pub struct Ring {
    keep: Keep,
    instance: &'static Live<Instance>,
    parts: Mutex<Parts>,
}

/// The words of a part that come before its recap.
pub struct PartHeader<'a> {
    cell: &'a AtomicU64,
    thread: &'a AtomicU64,
    number: &'a AtomicU64,
    recap_length: &'a AtomicU64,
}

impl PartHeader<'_> {
    pub fn of(part: &Segment) -> PartHeader<'_> {
        let [cell, thread, number, recap_length] =
            words(part)[SegmentHeader::WORDS..].first_chunk().expect("a part is longer");
        PartHeader { cell, thread, number, recap_length }
    }

    /// From here on, a reader takes the part for the thread's.
    pub fn publish(&self, thread: u64, number: u64, recap_length: u64) {
        self.thread.store(thread, Relaxed);
        self.recap_length.store(recap_length, Relaxed);
        self.number.store(number, Release);
    }
}

impl Ring {
    pub fn new(keep: Keep, instance: &'static Live<Instance>) -> Ring {
        instance.kept_ns.set(keep.time.map_or(0, |time| time.as_nanos().try_into().unwrap_or(u64::MAX)));
        Ring { keep, instance, parts: Mutex::default() }
    }

    fn part_length(&self) -> u64 {
        (self.keep.size / 32 / BLOCK * BLOCK).clamp(SHORTEST_PART, LARGEST_SEGMENT)
    }

    fn clear(&self, FullPart { segment, tick, .. }: FullPart) -> Segment {
        self.instance.dropped_until.set(tick);
        PartHeader::of(&segment).number.store(0, SeqCst);
        let start = SegmentHeader::WORDS + (BEFORE_RECAP / WORD) as usize;
        for word in &words(&segment)[start..] {
            word.store(0, Relaxed);
        }
        segment
    }

    /// Takes a thread's full part, and gives it an empty one.
    pub fn exchange(&self, writer: &Writer, log: u16, full: Option<Segment>) -> Option<Segment> {
        let (mut parts, length) = (self.parts.lock(), self.part_length());
        writer.read_clocks();
        parts.full.extend(full.map(|segment| FullPart { segment, tick: clock::ticks(), since: Instant::now() }));
        let has_expired =
            parts.full.front().zip(self.keep.time).is_some_and(|(oldest, time)| oldest.since.elapsed() > time);
        let is_at_limit = parts.bytes + length > self.keep.size && parts.full.len() > LEAST_FULL_PARTS;
        if !has_expired
            && !is_at_limit
            && let Some(part) = writer.store.lock().ring_part(length)
        {
            parts.bytes += part.len() as u64;
            let words = words(&part).len() - SegmentHeader::WORDS - 1;
            PartHeader::of(&part)
                .cell
                .store(Header { kind: RING_EVENTS, owner: log, words: words as u64 }.pack(), Release);
            return Some(part);
        }
        let oldest = parts.full.pop_front();
        if oldest.is_none() {
            self.instance.add_flags(Flags::DISK_FULL);
        }
        oldest.map(|oldest| self.clear(oldest))
    }
}
