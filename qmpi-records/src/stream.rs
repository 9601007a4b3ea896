//! One thread's events in the file: writing them, and reading them back.

use crate::codec::{Context, MAX_EVENT};
use crate::events::Event;
use crate::layout::{BEFORE_EVENTS, BLOCK};
use crate::reader::Records;
use crate::writer::{FIRST_SEGMENT, LARGEST_SEGMENT, Segment, Writer};
use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU8, Ordering::Release};

/// Writes one thread's events. Only the part that is being filled is mapped, so memory stays bounded.
pub struct EventWriter {
    thread: u64,
    limit: u64,
    part: Option<Segment>,
    /// The address of the next byte.
    next: usize,
    /// The last address at which an event may start.
    last: usize,
    has_stopped: bool,
    context: Context,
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

impl EventWriter {
    /// `limit` is in bytes, for the events of all the process's threads together.
    pub fn new(thread: u64, limit: u64) -> EventWriter {
        EventWriter { thread, limit, part: None, next: 1, last: 0, has_stopped: false, context: Context::default() }
    }

    /// Begins a new part, twice as long as the last, and returns whether there was room for one.
    #[cold]
    fn begin_part(&mut self, writer: &Writer) -> bool {
        if self.has_stopped {
            return false;
        }
        let length =
            self.part.take().map_or(FIRST_SEGMENT, |part| (2 * part.len() as u64).clamp(BLOCK, LARGEST_SEGMENT));
        self.part = writer.events(self.thread, length, self.limit);
        match &self.part {
            Some(part) => {
                self.next = part.as_ptr() as usize + BEFORE_EVENTS as usize;
                self.last = part.as_ptr() as usize + part.len() - MAX_EVENT;
            }
            None => self.has_stopped = true,
        }
        !self.has_stopped
    }

    /// Appends an event, unless the limit has been reached or the disk is full.
    #[inline(always)]
    pub fn write(&mut self, writer: &Writer, event: Event) {
        if self.next > self.last && !self.begin_part(writer) {
            return;
        }
        let start = self.next as *mut u8;
        // SAFETY: the part is this thread's alone, and from `start` on it has room for any event.
        unsafe {
            let mut end = start.add(1);
            let code = self.context.encode(
                event,
                #[inline(always)]
                |value| end = write_number(end, value),
            );
            // The code goes in last, so that neither a kill nor a reader finds half an event.
            AtomicU8::from_ptr(start).store(code, Release);
            self.next = end as usize;
        }
    }
}

/// One thread's events. It keeps no file open, because a run may have more files than a process may open.
pub struct Stream {
    /// The thread's number in its process.
    pub thread: u64,
    /// It has ended at bytes that could not be read.
    pub damaged: bool,
    /// How much of the file it has read so far.
    pub bytes_read: u64,
    path: PathBuf,
    /// The first range starts where `buffer` does.
    parts: VecDeque<Range<u64>>,
    buffer: Vec<u8>,
    capacity: u64,
    used: usize,
    context: Box<Context>,
}

impl Records {
    /// One stream for each thread that has events. Each reads `buffer` bytes at a time.
    pub fn streams(&self, buffer: usize) -> impl Iterator<Item = Stream> {
        self.event_parts.iter().map(move |(&thread, parts)| Stream {
            thread,
            damaged: false,
            bytes_read: 0,
            path: self.path.clone(),
            parts: parts.clone(),
            buffer: Vec::new(),
            capacity: buffer.max(2 * MAX_EVENT) as u64,
            used: 0,
            context: Box::default(),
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
                continue;
            }
            self.buffer.resize((part.end - part.start).min(self.capacity) as usize, 0);
            File::open(&self.path)?.read_exact_at(&mut self.buffer, part.start)?;
            self.bytes_read += self.buffer.len() as u64;
            if self.buffer[0] != 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[cold]
    fn give_up(&mut self) -> Option<Event> {
        self.damaged = true;
        self.parts.clear();
        self.buffer.clear();
        self.used = 0;
        None
    }
}

impl Iterator for Stream {
    type Item = Event;

    #[inline]
    fn next(&mut self) -> Option<Event> {
        let has_whole_event = self.buffer.len() - self.used >= MAX_EVENT && self.buffer[self.used] != 0;
        if !has_whole_event {
            match self.refill() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(_) => return self.give_up(),
            }
        }
        let mut rest = &self.buffer[self.used..];
        let event = self.context.decode(&mut rest);
        self.used = self.buffer.len() - rest.len();
        event.or_else(|| self.give_up())
    }
}
