//! A thread's events as bytes. Each is a code and some variable-length numbers; times are differences, and a message
//! gives only the fields that differ from the last one at its site. A zero code ends a part.

use crate::writer::Segment;
use crate::{PAGE, Writer};
use std::sync::atomic::{Ordering, compiler_fence};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// A world rank, or a negative `QMPI_RANK_*`.
    pub peer: i32,
    pub tag: i32,
    pub comm: u64,
    pub bytes: u64,
    /// The text that describes the datatype, or 0.
    pub signature: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Collective {
    pub comm: u64,
    /// Of both groups on an intercommunicator.
    pub members: u64,
    pub is_inter: bool,
    pub root: i32,
    pub sent: u64,
    pub received: u64,
    /// Texts, or 0.
    pub op: u64,
    pub signature: u64,
}

/// The number after a message or a collective is its request's id, unique in the process; 0 if it is blocking.
/// An event without a time belongs to the call that was entered last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Enter {
        site: u64,
        tick: u64,
    },
    Leave {
        tick: u64,
    },
    RegionBegin {
        region: u64,
        tick: u64,
    },
    RegionEnd {
        tick: u64,
    },
    Send(Message, u64),
    /// A receive is posted; its peer and tag may be wildcards.
    Post(Message, u64),
    Receive(Message, u64),
    Probe(Message, u64),
    Collective(Collective, u64),
    /// A request has completed, other than by receiving.
    Done(u64),
    Cancel(u64),
    /// The call returns an error.
    Failed,
}

const ENTER: u8 = 1;
const LEAVE: u8 = 2;
const REGION_BEGIN: u8 = 3;
const REGION_END: u8 = 4;
const COLLECTIVE: u8 = 5;
const DONE: u8 = 6;
const CANCEL: u8 = 7;
const FAILED: u8 = 8;
/// Then two bits for the kind of event, and five for the fields that follow.
const MESSAGE: u8 = 0x80;

/// No event is longer.
pub(crate) const MAX_EVENT: usize = 96;

/// What writer and reader both remember.
pub(crate) struct Context {
    tick: u64,
    site: u64,
    request: u64,
    messages: [[u64; 5]; 64],
}

impl Default for Context {
    fn default() -> Context {
        Context { tick: 0, site: 0, request: 0, messages: [[0; 5]; 64] }
    }
}

#[inline(always)]
fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

impl Context {
    #[inline(always)]
    fn last_message(&mut self, kind: u8) -> &mut [u64; 5] {
        &mut self.messages[(self.site % 32 * 2) as usize + usize::from(kind != 0)]
    }

    /// A thread that moves to another core may read an earlier tick; its time then stands still.
    #[inline(always)]
    fn elapsed(&mut self, tick: u64) -> u64 {
        let elapsed = tick.saturating_sub(self.tick);
        self.tick += elapsed;
        elapsed
    }

    #[inline(always)]
    fn request(&mut self, id: u64) -> u64 {
        if id == 0 { 0 } else { 1 + zigzag(id.wrapping_sub(std::mem::replace(&mut self.request, id)) as i64) }
    }

    /// Returns the code.
    #[inline(always)]
    fn encode(&mut self, event: Event, mut put: impl FnMut(u64)) -> u8 {
        let (kind, message, request) = match event {
            Event::Send(message, request) => (0, message, request),
            Event::Post(message, request) => (1, message, request),
            Event::Receive(message, request) => (2, message, request),
            Event::Probe(message, request) => (3, message, request),
            Event::Enter { site, tick } => {
                self.site = site;
                put(site);
                put(self.elapsed(tick));
                return ENTER;
            }
            Event::RegionBegin { region, tick } => {
                put(region);
                put(self.elapsed(tick));
                return REGION_BEGIN;
            }
            Event::Leave { tick } | Event::RegionEnd { tick } => {
                put(self.elapsed(tick));
                return if matches!(event, Event::Leave { .. }) { LEAVE } else { REGION_END };
            }
            Event::Done(request) | Event::Cancel(request) => {
                put(self.request(request));
                return if matches!(event, Event::Done(_)) { DONE } else { CANCEL };
            }
            Event::Collective(c, request) => {
                let (members, root) = (c.members << 1 | u64::from(c.is_inter), zigzag(c.root.into()));
                [c.comm, members, root, c.sent, c.received, c.op, c.signature, self.request(request)]
                    .into_iter()
                    .for_each(put);
                return COLLECTIVE;
            }
            Event::Failed => return FAILED,
        };
        let fields =
            [zigzag(message.peer.into()), zigzag(message.tag.into()), message.comm, message.bytes, message.signature];
        let mut code = MESSAGE | kind << 5;
        for (index, (last, field)) in self.last_message(kind).iter_mut().zip(fields).enumerate() {
            if *last != field {
                std::hint::cold_path();
                (*last, code) = (field, code | 1 << index);
                put(field);
            }
        }
        put(self.request(request));
        code
    }

    /// Reads one event and moves `bytes` past it; `None` if they are damaged.
    #[inline]
    pub(crate) fn decode(&mut self, bytes: &mut &[u8]) -> Option<Event> {
        let code = *bytes.split_off_first()?;
        let mut get = || {
            let mut value = 0;
            for shift in (0..64).step_by(7) {
                let byte = *bytes.split_off_first()?;
                value |= u64::from(byte & 0x7f) << shift;
                if byte < 0x80 {
                    return Some(value);
                }
            }
            None
        };
        let mut tick = |elapsed: u64| {
            self.tick = self.tick.checked_add(elapsed)?;
            Some(self.tick)
        };
        let request = |last: &mut u64, step: u64| {
            *last = last.wrapping_add_signed(unzigzag(step.saturating_sub(1)));
            if step == 0 { 0 } else { *last }
        };
        Some(match code {
            ENTER => {
                self.site = get()?;
                Event::Enter { site: self.site, tick: tick(get()?)? }
            }
            LEAVE => Event::Leave { tick: tick(get()?)? },
            REGION_BEGIN => Event::RegionBegin { region: get()?, tick: tick(get()?)? },
            REGION_END => Event::RegionEnd { tick: tick(get()?)? },
            DONE => Event::Done(request(&mut self.request, get()?)),
            CANCEL => Event::Cancel(request(&mut self.request, get()?)),
            FAILED => Event::Failed,
            COLLECTIVE => {
                let (comm, members, root) = (get()?, get()?, unzigzag(get()?) as i32);
                let (sent, received, op, signature) = (get()?, get()?, get()?, get()?);
                let collective = Collective {
                    comm,
                    members: members >> 1,
                    is_inter: members & 1 == 1,
                    root,
                    sent,
                    received,
                    op,
                    signature,
                };
                Event::Collective(collective, request(&mut self.request, get()?))
            }
            MESSAGE.. => {
                let kind = code >> 5 & 3;
                let fields = self.last_message(kind);
                for index in (0..5).filter(|index| code >> index & 1 == 1) {
                    fields[index] = get()?;
                }
                let [peer, tag, comm, bytes, signature] = *fields;
                let message =
                    Message { peer: unzigzag(peer) as i32, tag: unzigzag(tag) as i32, comm, bytes, signature };
                [Event::Send, Event::Post, Event::Receive, Event::Probe][usize::from(kind)](
                    message,
                    request(&mut self.request, get()?),
                )
            }
            _ => return None,
        })
    }
}

/// Writes one thread's events. Only the part being filled is mapped, so memory stays bounded.
pub struct EventWriter {
    thread: u64,
    /// In bytes, for all threads of the process together.
    cap: u64,
    part: Option<Segment>,
    /// The addresses of the next byte, and of the last at which an event may start.
    next: usize,
    last: usize,
    stopped: bool,
    context: Context,
}

impl EventWriter {
    pub fn new(thread: u64, cap: u64) -> EventWriter {
        EventWriter { thread, cap, part: None, next: 1, last: 0, stopped: false, context: Context::default() }
    }

    #[cold]
    fn renew(&mut self, writer: &Writer) -> bool {
        if !self.stopped {
            let length = self.part.take().map_or(4 * PAGE, |part| (2 * part.len() as u64).min(64 * PAGE));
            self.part = writer.events(self.thread, length, self.cap);
            self.stopped = self.part.is_none();
        }
        if let Some(part) = &self.part {
            (self.next, self.last) = (part.as_ptr() as usize + 16, part.as_ptr() as usize + part.len() - MAX_EVENT);
        }
        !self.stopped
    }

    #[inline(always)]
    pub fn write(&mut self, writer: &Writer, event: Event) {
        if self.next > self.last && !self.renew(writer) {
            return;
        }
        let start = self.next as *mut u8;
        // SAFETY: the part is this thread's alone, and has room for any event.
        unsafe {
            let mut end = start.add(1);
            let code = self.context.encode(event, |mut value| {
                while value >= 1 << 14 {
                    std::hint::cold_path();
                    end.write(value as u8 | 0x80);
                    (end, value) = (end.add(1), value >> 7);
                }
                // One byte or two without a branch, which times would make unpredictable. A spare second one is 0.
                let is_long = value >= 0x80;
                end.cast::<[u8; 2]>()
                    .write((value as u16 & 0x7f | u16::from(is_long) << 7 | (value as u16 >> 7) << 8).to_le_bytes());
                end = end.add(1 + usize::from(is_long));
            });
            // The code goes in last, so that a kill never leaves half an event.
            compiler_fence(Ordering::Release);
            start.write(code);
            self.next = end as usize;
        }
    }
}
