//! One thread's events during a replay, each with its time.

use crate::sites::SiteId;
use qmpi_records::Stream;
use qmpi_records::events::Event;
use std::collections::VecDeque;

/// The most events that are read ahead in search of a time.
const MAX_AHEAD: usize = 1 << 20;

/// A call or a region that the thread is in.
#[derive(Clone, Copy)]
pub enum Frame {
    Call { site: Option<SiteId>, entered: i64 },
    Region(u64),
}

#[derive(Clone, Copy)]
pub struct TimedEvent {
    pub tick: u64,
    pub event: Event,
}

pub struct Lane {
    pub stream: Stream,
    /// The time of the last event that was played.
    pub time: i64,
    pub stack: Vec<Frame>,
    ahead: VecDeque<TimedEvent>,
    /// The last tick that was read.
    tick: u64,
}

impl Lane {
    pub fn new(stream: Stream, first_tick: u64) -> Lane {
        Lane { stream, time: i64::MIN, stack: Vec::new(), ahead: VecDeque::new(), tick: first_tick }
    }

    /// What a call starts happens when it is entered. What it completes happens when it is left, so from such an event
    /// we read on to the next one that has a time.
    fn read_ahead(&mut self) {
        for event in self.stream.by_ref() {
            let completes =
                matches!(event, Event::Receive(..) | Event::Probe(..) | Event::Done(_) | Event::Synchronised { .. });
            let needs_later_time = completes || !self.ahead.is_empty();
            self.tick = event.tick().unwrap_or(self.tick);
            self.ahead.push_back(TimedEvent { tick: self.tick, event });
            if event.tick().is_some() || !needs_later_time || self.ahead.len() > MAX_AHEAD {
                break;
            }
        }
        for waiting in &mut self.ahead {
            waiting.tick = self.tick;
        }
    }

    pub fn peek(&mut self) -> Option<TimedEvent> {
        if self.ahead.is_empty() {
            self.read_ahead();
        }
        self.ahead.front().copied()
    }

    pub fn advance(&mut self) {
        self.ahead.pop_front();
    }
}
