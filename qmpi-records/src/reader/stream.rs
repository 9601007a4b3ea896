//! Reads one thread's events.

use super::Records;
use super::contents::{Lane, PartNumber};
use crate::cells::LatestPolls;
use crate::codec::{Context, Decoded, MAX_EVENT};
use crate::events::{Event, Readers};
use crate::layout::WORD;
use crate::polls::Polls;
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// One thread's events. It keeps no file open, because a run may have more files than a process may open.
pub struct Stream {
    /// The thread's number in its process.
    pub thread: u64,
    /// It has ended at bytes that could not be read.
    pub damaged: bool,
    /// The reason is that a running job has used a part of its ring again.
    pub was_overwritten: bool,
    /// How much of the file it has read so far.
    pub bytes_read: u64,
    path: Arc<Path>,
    is_version_1: bool,
    reader: Readers,
    /// Whether the events that come next are for `reader`.
    is_addressed: bool,
    /// The first range starts where `buffer` does.
    parts: VecDeque<Range<u64>>,
    buffer: Vec<u8>,
    capacity: u64,
    used: usize,
    context: Box<Context>,
    /// In a ring, one for each of `parts`.
    ring_numbers: VecDeque<PartNumber>,
    /// A run of polls, and those of its events that have yet to be given.
    polls: Polls,
    polls_left: Range<u64>,
    /// The thread's latest run. It comes last, if nothing has been written since it began.
    latest_polls: Option<Polls>,
    /// The latest time of the parts that have been read, and of the runs.
    last_tick: u64,
}

impl Records {
    /// The numbers of the threads that have events.
    pub fn threads(&self) -> impl Iterator<Item = u64> {
        self.contents.parts_of(self.log).map(|(thread, _)| thread)
    }

    /// One stream for each thread that has events. Each reads `buffer` bytes at a time.
    pub fn streams(&self, buffer: usize) -> impl Iterator<Item = Stream> {
        let polls = |LatestPolls { thread, site, count, after, until, inside, .. }| {
            (thread, Polls { site, count, after, until, inside })
        };
        let mut latest = HashMap::<u64, Polls>::from_iter(
            self.all::<LatestPolls>().filter(|cell| cell.log == u64::from(self.log)).map(polls),
        );
        self.contents.parts_of(self.log).map(move |(thread, parts)| {
            let ring = self.contents.ring_starts.get(&Lane { log: self.log, thread });
            Stream {
                thread,
                damaged: false,
                was_overwritten: false,
                bytes_read: 0,
                path: self.path().clone(),
                is_version_1: self.contents.version == 1,
                reader: self.reader,
                is_addressed: true,
                parts: ring.map(|ring| ring.recap.clone()).into_iter().chain(parts.iter().cloned()).collect(),
                buffer: Vec::new(),
                capacity: buffer.max(2 * MAX_EVENT) as u64,
                used: 0,
                context: Box::default(),
                ring_numbers: ring.map(|ring| ring.numbers.clone()).unwrap_or_default(),
                polls: Polls::default(),
                polls_left: 0..0,
                latest_polls: latest
                    .remove(&thread)
                    .filter(|polls| polls.is_plausible() && self.reader == Readers::TRACE),
                last_tick: 0,
            }
        })
    }
}

impl Stream {
    /// Reads on, and returns whether there is another event.
    #[cold]
    fn refill(&mut self) -> io::Result<bool> {
        while let Some(part) = self.parts.front_mut() {
            let has_ended = self.buffer.get(self.used) == Some(&0);
            part.start += std::mem::take(&mut self.used) as u64;
            self.buffer.clear();
            if has_ended || part.is_empty() {
                self.parts.pop_front();
                self.last_tick = self.last_tick.max(self.context.tick());
                if self.ring_numbers.pop_front().is_some() {
                    *self.context = Context::default();
                }
                continue;
            }
            self.buffer.resize((part.end - part.start).min(self.capacity) as usize, 0);
            let file = File::open(&self.path)?;
            file.read_exact_at(&mut self.buffer, part.start)?;
            if let Some(&PartNumber { place, number }) = self.ring_numbers.front() {
                let mut found = [0; WORD as usize];
                file.read_exact_at(&mut found, place)?;
                self.was_overwritten = u64::from_le_bytes(found) != number;
                if self.was_overwritten {
                    return Err(io::ErrorKind::InvalidData.into());
                }
            }
            self.bytes_read += self.buffer.len() as u64;
            if self.buffer[0] != 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn begin_polls(&mut self, polls: Polls) {
        (self.polls, self.polls_left, self.last_tick) = (polls, 0..2 * polls.count, polls.until);
    }

    #[cold]
    fn give_up(&mut self) -> Option<Event> {
        (self.damaged, self.latest_polls) = (true, None);
        self.parts.clear();
        self.buffer.clear();
        self.used = 0;
        None
    }
}

impl Iterator for Stream {
    type Item = Event;

    #[inline(always)]
    fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(index) = self.polls_left.next() {
                return Some(self.polls.event(index));
            }
            let has_whole_event = self.buffer.len() - self.used > MAX_EVENT && self.buffer[self.used] != 0;
            if !has_whole_event {
                match self.refill() {
                    Ok(true) => {}
                    Ok(false) => {
                        let latest = self.latest_polls.take().filter(|polls| polls.after == self.last_tick)?;
                        self.begin_polls(latest);
                        continue;
                    }
                    Err(_) => return self.give_up(),
                }
            }
            let mut rest = &self.buffer[self.used..];
            let decoded = if self.is_version_1 {
                self.context.decode_version_1(&mut rest)
            } else {
                self.context.decode(&mut rest)
            };
            self.used = self.buffer.len() - rest.len();
            match decoded {
                Some(Decoded::Event(event)) if self.is_addressed => return Some(event),
                Some(Decoded::Polls(polls)) if self.is_addressed => self.begin_polls(polls),
                Some(Decoded::Event(_) | Decoded::Polls(_) | Decoded::Unknown) => {}
                Some(Decoded::Readers(readers)) => self.is_addressed = readers.intersects(self.reader),
                None => return self.give_up(),
            }
        }
    }
}
