//! Reads events back. Each function returns `None` if the bytes are damaged.

use super::{Context, Fields, LONG, kind, unzigzag};
use crate::events::{
    Access, BLOCKING, Collective, Event, Meeting, Message, Opened, Part, Readers, RequestId, Sequence, Skipped,
};
use crate::polls::Polls;

/// What one code and its numbers hold.
#[derive(Debug, PartialEq)]
pub enum Decoded {
    Event(Event),
    /// The events that follow are for these.
    Readers(Readers),
    /// It stands for two events each.
    Polls(Polls),
    /// A later release has written it.
    Unknown,
}

/// Reads a number of seven bits a byte, the lowest first. One that is missing is 0.
#[inline(always)]
pub(super) fn number(bytes: &mut &[u8]) -> Option<u64> {
    let Some(&first) = bytes.split_off_first() else { return Some(0) };
    if first < 0x80 {
        return Some(first.into());
    }
    let mut value = u64::from(first & 0x7f);
    for shift in (7..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

fn signed_number(bytes: &mut &[u8]) -> Option<i32> {
    Some(unzigzag(number(bytes)?) as i32)
}

#[inline(always)]
pub(super) fn event_of(kind: u8, fields: Fields, request: RequestId) -> Event {
    if kind == kind::ACCESS {
        let [target, handle, written, read, _] = fields;
        return Event::Access(Access { handle, target: unzigzag(target) as i32, written, read }, request);
    }
    let [peer, tag, comm, bytes, signature] = fields;
    let message = Message { peer: unzigzag(peer) as i32, tag: unzigzag(tag) as i32, comm, bytes, signature };
    match kind {
        kind::SEND => Event::Send(message, request),
        kind::SENDING => Event::Sending(message),
        kind::POST if request == BLOCKING => Event::Receiving(message),
        kind::POST => Event::Post(message, request),
        kind::RECEIVE => Event::Receive(message, request),
        _ => Event::Probe(message, request),
    }
}

impl Context {
    #[inline(always)]
    fn decode_tick(&mut self, bytes: &mut &[u8]) -> Option<u64> {
        self.tick = self.tick.checked_add(number(bytes)?)?;
        Some(self.tick)
    }

    #[inline(always)]
    pub(super) fn decode_request(&mut self, bytes: &mut &[u8]) -> Option<RequestId> {
        let Some(difference) = number(bytes)?.checked_sub(1) else { return Some(BLOCKING) };
        self.request = self.request.wrapping_add_signed(unzigzag(difference));
        Some(self.request)
    }

    /// Reads the fields that have a bit in `changed`, and returns all.
    #[inline(always)]
    pub(super) fn decode_fields(&mut self, kind: u8, changed: u64, bytes: &mut &[u8]) -> Option<Fields> {
        let fields = self.last_fields(kind);
        if changed != 0 {
            for (_, field) in fields.iter_mut().enumerate().filter(|(index, _)| changed >> index & 1 == 1) {
                *field = number(bytes)?;
            }
        }
        Some(*fields)
    }

    fn decode_collective(&mut self, bytes: &mut &[u8]) -> Option<Event> {
        let (comm, members) = (number(bytes)?, number(bytes)?);
        let collective = Collective {
            comm,
            members: members >> 1,
            is_inter: members & 1 == 1,
            root: signed_number(bytes)?,
            sent: number(bytes)?,
            received: number(bytes)?,
            op: number(bytes)?,
            signature: number(bytes)?,
            number: 0,
        };
        Some(Event::Collective(collective, self.decode_request(bytes)?))
    }

    fn decode_polls(bytes: &mut &[u8]) -> Option<Polls> {
        let (site, count, after) = (number(bytes)?, number(bytes)?, number(bytes)?);
        Some(Polls { site, count, after, until: after.checked_add(number(bytes)?)?, inside: number(bytes)? })
            .filter(Polls::is_plausible)
    }

    fn decode_skipped(kind: u8, bytes: &mut &[u8]) -> Option<Event> {
        let (comm, peer, tag) = (number(bytes)?, signed_number(bytes)?, signed_number(bytes)?);
        let sequence = match kind {
            kind::SKIPPED_SENDS => Sequence::Sends { comm, peer, tag },
            kind::SKIPPED_RECEIVES => Sequence::Receives { comm, peer, tag },
            _ => Sequence::Collectives { comm },
        };
        Some(Event::Skipped(Skipped { sequence, count: number(bytes)?, tick: number(bytes)? }))
    }

    /// Reads the numbers of an event of this kind.
    #[inline(always)]
    pub(super) fn decode_numbers(&mut self, kind: u8, bytes: &mut &[u8]) -> Option<Decoded> {
        Some(Decoded::Event(match kind {
            kind::ENTER => {
                self.site = number(bytes)?;
                Event::Enter { site: self.site, tick: self.decode_tick(bytes)? }
            }
            kind::LEAVE => Event::Leave { tick: self.decode_tick(bytes)? },
            kind::SEND..=kind::ACCESS | kind::SENDING => {
                let request = self.decode_request(bytes)?;
                event_of(kind, self.decode_fields(kind, number(bytes)?, bytes)?, request)
            }
            kind::REGION_BEGIN => Event::RegionBegin { region: number(bytes)?, tick: self.decode_tick(bytes)? },
            kind::REGION_END => Event::RegionEnd { tick: self.decode_tick(bytes)? },
            kind::DONE => Event::Done(self.decode_request(bytes)?),
            kind::CANCEL => Event::Cancel(self.decode_request(bytes)?),
            kind::SWITCHED => Event::Switched { is_on: number(bytes)? != 0, tick: number(bytes)? },
            kind::FAILED => Event::Failed,
            kind::MEMBER => Event::Member { comm: number(bytes)?, rank: number(bytes)?, size: number(bytes)? },
            kind::OPEN => Event::Open(Opened { handle: number(bytes)?, comm: number(bytes)?, path: number(bytes)? }),
            kind::MEETING => {
                let (series, place, members) = (number(bytes)?, number(bytes)?, number(bytes)?);
                let Some(&part) = Part::ALL.get(number(bytes)? as usize) else { return Some(Decoded::Unknown) };
                Event::Meeting(Meeting { series, number: place, members, part }, number(bytes)?)
            }
            kind::SYNCHRONISED => Event::Synchronised { handle: number(bytes)?, target: signed_number(bytes)? },
            kind::COLLECTIVE => self.decode_collective(bytes)?,
            kind::SKIPPED_COLLECTIVES..=kind::SKIPPED_RECEIVES => Self::decode_skipped(kind, bytes)?,
            kind::AWAITS..=kind::HEARS => return super::details::decode(kind, bytes),
            kind::POLLS => return Self::decode_polls(bytes).map(Decoded::Polls),
            kind::READERS => return Some(Decoded::Readers(Readers::from_bits_retain(number(bytes)? as u8))),
            0 => return None,
            _ => return Some(Decoded::Unknown),
        }))
    }

    /// Reads one code with its numbers, and moves `bytes` past them.
    #[inline(always)]
    pub fn decode(&mut self, bytes: &mut &[u8]) -> Option<Decoded> {
        let code = *bytes.split_off_first()?;
        let length = if code & LONG == LONG { *bytes.split_off_first()? } else { code & LONG };
        let mut numbers = bytes.split_off(..usize::from(length))?;
        let kind = if code >> 4 == kind::RARE { number(&mut numbers)?.min(u8::MAX.into()) as u8 } else { code >> 4 };
        let mut decoded = self.decode_numbers(kind, &mut numbers);
        // Version 1 has no such number, and no length that would tell.
        if kind == kind::COLLECTIVE
            && let Some(Decoded::Event(Event::Collective(collective, _))) = &mut decoded
        {
            collective.number = number(&mut numbers)?;
        }
        decoded
    }
}

#[test]
fn kinds_and_numbers_of_a_later_release_are_skipped() {
    let (unknown, unknown_and_rare, longer_leave) = ([0xf2, 90, 7], [0xff, 3, 99, 0x80, 1], [0x23, 5, 0xff, 1]);
    let all = [&unknown[..], &unknown_and_rare, &longer_leave, &[0x21, 2]].concat();
    let (mut context, mut bytes) = (Context::default(), &all[..]);
    let leave = |tick| Decoded::Event(Event::Leave { tick });
    assert_eq!(
        [(); 4].map(|()| context.decode(&mut bytes).unwrap()),
        [Decoded::Unknown, Decoded::Unknown, leave(5), leave(7)]
    );
}
