//! Turns an event into its kind and its numbers.

use super::{Context, Fields, kind, zigzag};
use crate::events::{
    Access, BLOCKING, Collective, Event, Meeting, Message, Opened, Readers, RequestId, Sequence, Skipped,
};
use crate::polls::Polls;

#[inline(always)]
fn fields_of(message: Message) -> Fields {
    [zigzag(message.peer.into()), zigzag(message.tag.into()), message.comm, message.bytes, message.signature]
}

#[inline(always)]
pub(super) fn put_all<const N: usize>(kind: u8, numbers: [u64; N], mut put: impl FnMut(u64)) -> u8 {
    if kind > kind::RARE {
        put(kind.into());
    }
    for number in numbers {
        put(number);
    }
    kind.min(kind::RARE)
}

impl Context {
    /// A thread that moves to another core may read an earlier tick. Its time then stands still.
    #[inline(always)]
    fn encode_tick(&mut self, tick: u64) -> u64 {
        let elapsed = tick.saturating_sub(self.tick);
        self.tick += elapsed;
        elapsed
    }

    #[inline(always)]
    fn encode_request(&mut self, request: RequestId) -> u64 {
        if request == BLOCKING {
            return 0;
        }
        let previous = std::mem::replace(&mut self.request, request);
        1 + zigzag(request.wrapping_sub(previous) as i64)
    }

    /// The request, a bit for each field that has changed, and those fields. A blocking call that repeats has no number.
    #[inline(always)]
    fn encode_fields(&mut self, kind: u8, fields: Fields, request: RequestId, mut put: impl FnMut(u64)) -> u8 {
        let (request, last) = (self.encode_request(request), self.last_fields(kind));
        if last.iter().zip(fields).any(|(last, field)| *last != field) {
            qmpi_model::hint::cold_path();
            let changed = (0..fields.len()).filter(|&index| last[index] != fields[index]);
            put(request);
            put(changed.clone().map(|index| 1 << index).sum());
            for index in changed {
                put(fields[index]);
            }
            *last = fields;
        } else if request != 0 {
            put(request);
        }
        kind
    }

    /// Says who the events from here on are for.
    pub fn encode_readers(readers: Readers, put: impl FnMut(u64)) -> u8 {
        put_all(kind::READERS, [readers.bits().into()], put)
    }

    /// Its times are whole, and later events count from the time before it.
    pub fn encode_polls(Polls { site, count, after, until, inside }: Polls, put: impl FnMut(u64)) -> u8 {
        put_all(kind::POLLS, [site, count, after, until - after, inside], put)
    }

    /// Hands the event's numbers to `put`, and returns the kind for its code.
    #[inline(always)]
    pub fn encode(&mut self, event: Event, put: impl FnMut(u64)) -> u8 {
        match event {
            Event::Enter { site, tick } => {
                self.site = site;
                put_all(kind::ENTER, [site, self.encode_tick(tick)], put)
            }
            Event::Leave { tick } => put_all(kind::LEAVE, [self.encode_tick(tick)], put),
            Event::RegionBegin { region, tick } => put_all(kind::REGION_BEGIN, [region, self.encode_tick(tick)], put),
            Event::RegionEnd { tick } => put_all(kind::REGION_END, [self.encode_tick(tick)], put),
            Event::Done(request) => put_all(kind::DONE, [self.encode_request(request)], put),
            Event::Cancel(request) => put_all(kind::CANCEL, [self.encode_request(request)], put),
            Event::Switched { is_on, tick } => put_all(kind::SWITCHED, [is_on.into(), tick], put),
            Event::Failed => put_all(kind::FAILED, [], put),
            Event::Member { comm, rank, size } => put_all(kind::MEMBER, [comm, rank, size], put),
            Event::Open(Opened { handle, comm, path }) => put_all(kind::OPEN, [handle, comm, path], put),
            Event::Meeting(Meeting { series, number, members, part }, request) => {
                put_all(kind::MEETING, [series, number, members, part as u64, request], put)
            }
            Event::Synchronised { handle, target } => put_all(kind::SYNCHRONISED, [handle, zigzag(target.into())], put),
            Event::Send(message, request) => self.encode_fields(kind::SEND, fields_of(message), request, put),
            Event::Sending(message) => self.encode_fields(kind::SENDING, fields_of(message), BLOCKING, put),
            Event::Receiving(message) => self.encode_fields(kind::POST, fields_of(message), BLOCKING, put),
            Event::Detail(detail) => super::details::encode(detail, put),
            Event::Post(message, request) => self.encode_fields(kind::POST, fields_of(message), request, put),
            Event::Receive(message, request) => self.encode_fields(kind::RECEIVE, fields_of(message), request, put),
            Event::Probe(message, request) => self.encode_fields(kind::PROBE, fields_of(message), request, put),
            Event::Access(Access { handle, target, written, read }, request) => {
                self.encode_fields(kind::ACCESS, [zigzag(target.into()), handle, written, read, 0], request, put)
            }
            Event::Collective(collective, request) => {
                let Collective { comm, members, is_inter, root, sent, received, op, signature, number } = collective;
                let (members, request) = (members << 1 | u64::from(is_inter), self.encode_request(request));
                let numbers = [comm, members, zigzag(root.into()), sent, received, op, signature, request, number];
                put_all(kind::COLLECTIVE, numbers, put)
            }
            Event::Skipped(Skipped { sequence, count, tick }) => {
                let (kind, comm, peer, tag) = match sequence {
                    Sequence::Collectives { comm } => (kind::SKIPPED_COLLECTIVES, comm, 0, 0),
                    Sequence::Sends { comm, peer, tag } => (kind::SKIPPED_SENDS, comm, peer, tag),
                    Sequence::Receives { comm, peer, tag } => (kind::SKIPPED_RECEIVES, comm, peer, tag),
                };
                // Its time is whole, because it lies before the events that another reader has had meanwhile.
                put_all(kind, [comm, zigzag(peer.into()), zigzag(tag.into()), count, tick], put)
            }
        }
    }
}
