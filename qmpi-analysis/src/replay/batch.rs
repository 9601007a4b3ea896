//! One thread's events in batches, each with its time. Where batches are long, another core decodes the next meanwhile.

use super::trace::{Clock, Process};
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
    /// The reason is that a running job has overwritten them.
    pub was_overwritten: bool,
}

struct Decoder {
    stream: Stream,
    clock: Clock,
    length: usize,
    /// The time of the last event that was read.
    last_time: i64,
    /// They come before the stream's next.
    held: std::vec::IntoIter<Event>,
}

/// Reads up to the first event from a tick on, and returns it with what still holds then: the descriptions, the regions that
/// are open, and the call that is in progress.
fn skip_to(stream: &mut Stream, start: u64) -> Vec<Event> {
    let (mut descriptions, mut regions, mut call, mut depth) = (Vec::new(), Vec::new(), Vec::new(), 0usize);
    for event in stream {
        match event {
            _ if event.tick().is_some_and(|tick| tick >= start) => {
                call.push(event);
                break;
            }
            Event::Member { .. } | Event::Open(_) => descriptions.push(event),
            Event::RegionBegin { region, .. } if depth == 0 => regions.push(region),
            Event::RegionEnd { .. } if depth == 0 => drop(regions.pop()),
            Event::Leave { .. } if depth <= 1 => (call, depth) = (Vec::new(), 0),
            Event::Enter { .. } => {
                depth += 1;
                call.push(event);
            }
            _ if depth > 0 => {
                depth -= usize::from(matches!(event, Event::Leave { .. }));
                call.push(event);
            }
            _ => {}
        }
    }
    let tick = call.first().and_then(Event::tick).unwrap_or(start).min(start);
    descriptions
        .into_iter()
        .chain(regions.into_iter().map(|region| Event::RegionBegin { region, tick }))
        .chain(call)
        .collect()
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
            let Some(event) = self.held.next().or_else(|| self.stream.next()) else { break };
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
        batch.was_overwritten = self.stream.was_overwritten;
    }
}

pub struct Batches {
    /// It is away while another core has it.
    decoder: Option<Decoder>,
    coming: Option<Receiver<(Decoder, Batch)>>,
}

impl Batches {
    /// Each has about `length` events. The thread is one of this process's.
    pub fn new(mut stream: Stream, clock: Clock, process: &Process, length: usize) -> Batches {
        let held = process.kept_from.map(|start| skip_to(&mut stream, start)).unwrap_or_default();
        let first_tick = held.iter().find_map(Event::tick).unwrap_or(process.records.process.first_tick);
        let decoder = Decoder { stream, clock, length, last_time: clock.wall_time(first_tick), held: held.into_iter() };
        Batches { decoder: Some(decoder), coming: None }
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
