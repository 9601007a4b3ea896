//! Events as bytes. Each is a code and some variable-length numbers. Times and request ids are differences, and a
//! message gives only the fields that differ from the last one at its site. A zero code ends a part.

use crate::events::{BLOCKING, Collective, Event, Message, RequestId, Sequence, Skipped};

const ENTER: u8 = 1;
const LEAVE: u8 = 2;
const REGION_BEGIN: u8 = 3;
const REGION_END: u8 = 4;
const COLLECTIVE: u8 = 5;
const DONE: u8 = 6;
const CANCEL: u8 = 7;
const FAILED: u8 = 8;
const SKIPPED_COLLECTIVES: u8 = 9;
const SKIPPED_SENDS: u8 = 10;
const SKIPPED_RECEIVES: u8 = 11;
const MEMBER: u8 = 12;
/// The low five bits of these four say which of the message's fields follow.
const SEND: u8 = 0x80;
const POST: u8 = 0xa0;
const RECEIVE: u8 = 0xc0;
const PROBE: u8 = 0xe0;

const MESSAGE_FIELDS: usize = 5;
const FIELD_BITS: u8 = (1 << MESSAGE_FIELDS) - 1;
const REMEMBERED_SITES: usize = 32;

/// No event is longer, in bytes.
pub const MAX_EVENT: usize = 96;

/// What the writer and the reader both remember.
#[derive(Default)]
pub struct Context {
    tick: u64,
    site: u64,
    request: RequestId,
    /// By the site's number modulo the length: the last message that was sent, and the last other one.
    messages: [[[u64; MESSAGE_FIELDS]; 2]; REMEMBERED_SITES],
}

/// Gives small numbers of either sign few bytes.
#[inline(always)]
fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// Reads a number of seven bits a byte, the lowest first.
#[inline]
fn number(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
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

impl Context {
    #[inline(always)]
    fn last_message(&mut self, code: u8) -> &mut [u64; MESSAGE_FIELDS] {
        &mut self.messages[self.site as usize % REMEMBERED_SITES][usize::from(code != SEND)]
    }

    /// A thread that moves to another core may read an earlier tick. Its time then stands still.
    #[inline(always)]
    fn encode_tick(&mut self, tick: u64) -> u64 {
        let elapsed = tick.saturating_sub(self.tick);
        self.tick += elapsed;
        elapsed
    }

    #[inline]
    fn decode_tick(&mut self, bytes: &mut &[u8]) -> Option<u64> {
        self.tick = self.tick.checked_add(number(bytes)?)?;
        Some(self.tick)
    }

    #[inline(always)]
    fn encode_request(&mut self, request: RequestId) -> u64 {
        if request == BLOCKING {
            return 0;
        }
        let previous = std::mem::replace(&mut self.request, request);
        1 + zigzag(request.wrapping_sub(previous) as i64)
    }

    #[inline]
    fn decode_request(&mut self, bytes: &mut &[u8]) -> Option<RequestId> {
        let Some(difference) = number(bytes)?.checked_sub(1) else { return Some(BLOCKING) };
        self.request = self.request.wrapping_add_signed(unzigzag(difference));
        Some(self.request)
    }

    #[inline(always)]
    fn encode_message(&mut self, code: u8, message: Message, request: RequestId, mut put: impl FnMut(u64)) -> u8 {
        let fields =
            [zigzag(message.peer.into()), zigzag(message.tag.into()), message.comm, message.bytes, message.signature];
        let mut changed = 0;
        for (index, (last, field)) in self.last_message(code).iter_mut().zip(fields).enumerate() {
            if *last != field {
                qmpi_model::hint::cold_path();
                *last = field;
                changed |= 1 << index;
                put(field);
            }
        }
        put(self.encode_request(request));
        code | changed
    }

    #[inline]
    fn decode_message(&mut self, code: u8, bytes: &mut &[u8]) -> Option<Event> {
        let kind = code & !FIELD_BITS;
        let fields = self.last_message(kind);
        for index in (0..MESSAGE_FIELDS).filter(|index| code >> index & 1 == 1) {
            fields[index] = number(bytes)?;
        }
        let [peer, tag, comm, size, signature] = *fields;
        let message = Message { peer: unzigzag(peer) as i32, tag: unzigzag(tag) as i32, comm, bytes: size, signature };
        let request = self.decode_request(bytes)?;
        Some(match kind {
            SEND => Event::Send(message, request),
            POST => Event::Post(message, request),
            RECEIVE => Event::Receive(message, request),
            _ => Event::Probe(message, request),
        })
    }

    #[inline(always)]
    fn encode_collective(&mut self, collective: Collective, request: RequestId, mut put: impl FnMut(u64)) -> u8 {
        let Collective { comm, members, is_inter, root, sent, received, op, signature } = collective;
        let members = members << 1 | u64::from(is_inter);
        for field in [comm, members, zigzag(root.into()), sent, received, op, signature, self.encode_request(request)] {
            put(field);
        }
        COLLECTIVE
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
        };
        Some(Event::Collective(collective, self.decode_request(bytes)?))
    }

    #[inline(always)]
    fn encode_skipped(&mut self, Skipped { sequence, count, tick }: Skipped, mut put: impl FnMut(u64)) -> u8 {
        let (code, comm, peer, tag) = match sequence {
            Sequence::Collectives { comm } => (SKIPPED_COLLECTIVES, comm, 0, 0),
            Sequence::Sends { comm, peer, tag } => (SKIPPED_SENDS, comm, peer, tag),
            Sequence::Receives { comm, peer, tag } => (SKIPPED_RECEIVES, comm, peer, tag),
        };
        for field in [comm, zigzag(peer.into()), zigzag(tag.into()), count, self.encode_tick(tick)] {
            put(field);
        }
        code
    }

    fn decode_skipped(&mut self, code: u8, bytes: &mut &[u8]) -> Option<Event> {
        let (comm, peer, tag) = (number(bytes)?, signed_number(bytes)?, signed_number(bytes)?);
        let sequence = match code {
            SKIPPED_SENDS => Sequence::Sends { comm, peer, tag },
            SKIPPED_RECEIVES => Sequence::Receives { comm, peer, tag },
            _ => Sequence::Collectives { comm },
        };
        Some(Event::Skipped(Skipped { sequence, count: number(bytes)?, tick: self.decode_tick(bytes)? }))
    }

    /// Hands the event's numbers to `put`, and returns its code.
    #[inline(always)]
    pub fn encode(&mut self, event: Event, mut put: impl FnMut(u64)) -> u8 {
        match event {
            Event::Enter { site, tick } => {
                self.site = site;
                put(site);
                put(self.encode_tick(tick));
                ENTER
            }
            Event::Leave { tick } => {
                put(self.encode_tick(tick));
                LEAVE
            }
            Event::RegionBegin { region, tick } => {
                put(region);
                put(self.encode_tick(tick));
                REGION_BEGIN
            }
            Event::RegionEnd { tick } => {
                put(self.encode_tick(tick));
                REGION_END
            }
            Event::Done(request) => {
                put(self.encode_request(request));
                DONE
            }
            Event::Cancel(request) => {
                put(self.encode_request(request));
                CANCEL
            }
            Event::Failed => FAILED,
            Event::Member { comm, rank } => {
                put(comm);
                put(rank);
                MEMBER
            }
            Event::Send(message, request) => self.encode_message(SEND, message, request, put),
            Event::Post(message, request) => self.encode_message(POST, message, request, put),
            Event::Receive(message, request) => self.encode_message(RECEIVE, message, request, put),
            Event::Probe(message, request) => self.encode_message(PROBE, message, request, put),
            Event::Collective(collective, request) => self.encode_collective(collective, request, put),
            Event::Skipped(skipped) => self.encode_skipped(skipped, put),
        }
    }

    /// Reads one event and moves `bytes` past it. It returns `None` if they are damaged.
    #[inline]
    pub fn decode(&mut self, bytes: &mut &[u8]) -> Option<Event> {
        match *bytes.split_off_first()? {
            ENTER => {
                self.site = number(bytes)?;
                Some(Event::Enter { site: self.site, tick: self.decode_tick(bytes)? })
            }
            LEAVE => Some(Event::Leave { tick: self.decode_tick(bytes)? }),
            REGION_BEGIN => Some(Event::RegionBegin { region: number(bytes)?, tick: self.decode_tick(bytes)? }),
            REGION_END => Some(Event::RegionEnd { tick: self.decode_tick(bytes)? }),
            DONE => Some(Event::Done(self.decode_request(bytes)?)),
            CANCEL => Some(Event::Cancel(self.decode_request(bytes)?)),
            FAILED => Some(Event::Failed),
            MEMBER => Some(Event::Member { comm: number(bytes)?, rank: number(bytes)? }),
            COLLECTIVE => self.decode_collective(bytes),
            code @ SKIPPED_COLLECTIVES..=SKIPPED_RECEIVES => self.decode_skipped(code, bytes),
            code @ SEND.. => self.decode_message(code, bytes),
            _ => None,
        }
    }
}
