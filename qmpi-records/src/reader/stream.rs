//! Reads one thread's events.

use super::Records;
use crate::codec::{Context, Decoded, MAX_EVENT};
use crate::events::{Event, Readers};
use std::collections::VecDeque;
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
}

impl Records {
    /// The numbers of the threads that have events.
    pub fn threads(&self) -> impl Iterator<Item = u64> {
        self.contents.parts_of(self.log).map(|(thread, _)| thread)
    }

    /// One stream for each thread that has events. Each reads `buffer` bytes at a time.
    pub fn streams(&self, buffer: usize) -> impl Iterator<Item = Stream> {
        self.contents.parts_of(self.log).map(move |(thread, parts)| Stream {
            thread,
            damaged: false,
            bytes_read: 0,
            path: self.path().clone(),
            is_version_1: self.contents.version == 1,
            reader: self.reader,
            is_addressed: true,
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

    #[inline(always)]
    fn next(&mut self) -> Option<Event> {
        loop {
            let has_whole_event = self.buffer.len() - self.used > MAX_EVENT && self.buffer[self.used] != 0;
            if !has_whole_event {
                match self.refill() {
                    Ok(true) => {}
                    Ok(false) => return None,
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
                Some(Decoded::Event(_) | Decoded::Unknown) => {}
                Some(Decoded::Readers(readers)) => self.is_addressed = readers.intersects(self.reader),
                None => return self.give_up(),
            }
        }
    }
}
