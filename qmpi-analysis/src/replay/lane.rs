//! One thread's events during a replay, and the calls and regions that it is in.

use super::batch::{Batch, Batches};
use super::observer::At;
use crate::sites::SiteId;
use qmpi_records::events::Event;

/// A call or a region that the thread is in.
#[derive(Clone, Copy)]
pub enum Frame {
    Call { site: Option<SiteId>, entered: i64 },
    Region(u64),
}

pub struct Lane {
    /// Where the thread is, at the time of the last event that was played.
    pub at: At,
    pub stack: Vec<Frame>,
    pub batch: Batch,
    /// How many of its process's absences lie before the last event that was played.
    pub returns: usize,
    /// The index of the next event.
    next: usize,
    batches: Batches,
}

impl Lane {
    pub fn new(batches: Batches, at: At) -> Lane {
        Lane { at, stack: Vec::new(), batch: Batch::default(), returns: 0, next: 0, batches }
    }

    /// The time of the next event, if there is one. Only after this are [`peek`](Self::peek) and
    /// [`advance`](Self::advance) used.
    #[inline(always)]
    pub fn next_time(&mut self) -> Option<i64> {
        if self.next == self.batch.times.len() {
            self.batches.advance(&mut self.batch);
            self.next = 0;
        }
        self.batch.times.get(self.next).copied()
    }

    #[inline(always)]
    pub fn peek(&self) -> &Event {
        &self.batch.events[self.next]
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.next += 1;
    }

    /// Leaves the innermost frame.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<Frame> {
        let frame = self.stack.pop();
        let call = self.stack.iter().rev().find_map(|frame| match *frame {
            Frame::Call { site, entered } => Some((site, entered)),
            Frame::Region(_) => None,
        });
        (self.at.site, self.at.entered) = call.unwrap_or((None, self.at.time));
        frame
    }
}
