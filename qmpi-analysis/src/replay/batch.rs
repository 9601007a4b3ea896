//! One thread's events in batches, each with its time. Where batches are long, another core decodes the next meanwhile.

use super::trace::Clock;
use qmpi_records::Stream;
use qmpi_records::events::Event;
use std::sync::mpsc::{Receiver, sync_channel};

/// The most events that are read ahead in search of a time.
const MAX_AHEAD: usize = 1 << 20;
/// A shorter batch is decoded sooner than another core could be woken.
const WORTH_ANOTHER_CORE: usize = 512;

#[derive(Default)]
pub struct Batch {
    pub events: Vec<Event>,
    /// Those of the events, by their host's corrected clock.
    pub times: Vec<i64>,
    /// How much of the file has been read with it.
    pub bytes_read: u64,
    /// The stream has ended at bytes that could not be read.
    pub is_damaged: bool,
}

struct Decoder {
    stream: Stream,
    clock: Clock,
    length: usize,
    /// The time of the last event that was read.
    last_time: i64,
}

#[inline(always)]
fn completes(event: &Event) -> bool {
    matches!(event, Event::Receive(..) | Event::Probe(..) | Event::Done(_) | Event::Synchronised { .. })
}

impl Decoder {
    /// What a call starts happens when it is entered. What it completes happens when it is left, so such an event, and
    /// those behind it, get the time of the next event that has one.
    fn fill(&mut self, batch: &mut Batch) {
        let Batch { events, times, .. } = batch;
        events.clear();
        times.clear();
        while events.len() < self.length || (times.len() < events.len() && events.len() < MAX_AHEAD) {
            let Some(event) = self.stream.next() else { break };
            let has_time = match event.tick() {
                Some(tick) => {
                    self.last_time = self.clock.wall_time(tick);
                    true
                }
                None => !completes(&event) && times.len() == events.len(),
            };
            events.push(event);
            while has_time && times.len() < events.len() {
                times.push(self.last_time);
            }
        }
        times.resize(events.len(), self.last_time);
        (batch.bytes_read, batch.is_damaged) = (self.stream.bytes_read, self.stream.damaged);
    }
}

pub struct Batches {
    /// It is away while another core has it.
    decoder: Option<Decoder>,
    coming: Option<Receiver<(Decoder, Batch)>>,
}

impl Batches {
    /// Each has about `length` events. The thread's process has begun at `first_tick`.
    pub fn new(stream: Stream, clock: Clock, first_tick: u64, length: usize) -> Batches {
        Batches {
            decoder: Some(Decoder { stream, clock, length, last_time: clock.wall_time(first_tick) }),
            coming: None,
        }
    }

    /// Replaces a batch with the next, which is empty at the end.
    #[inline(never)]
    pub fn advance(&mut self, batch: &mut Batch) {
        let mut spare = Batch::default();
        let mut decoder = match self.coming.take() {
            Some(coming) => {
                let (decoder, filled) = coming.recv().expect("decoding does not panic");
                spare = std::mem::replace(batch, filled);
                decoder
            }
            None => {
                let mut decoder = self.decoder.take().expect("it is either here or coming");
                decoder.fill(batch);
                decoder
            }
        };
        // A thread of the pool could wait for itself.
        if batch.events.len() < WORTH_ANOTHER_CORE || rayon::current_thread_index().is_some() {
            self.decoder = Some(decoder);
            return;
        }
        let (sender, receiver) = sync_channel(1);
        self.coming = Some(receiver);
        rayon::spawn(move || {
            decoder.fill(&mut spare);
            // No one waits for it if the replay has been given up.
            let _ = sender.send((decoder, spare));
        });
    }
}
