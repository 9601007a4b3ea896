//! Reads the events of version 1. Their codes are numbered otherwise, and have no length.

use super::decode::{Decoded, event_of, number};
use super::{Context, kind};
use crate::events::Event;

/// The kinds of the codes from 1 on.
const KINDS: [u8; 11] = [
    kind::ENTER,
    kind::LEAVE,
    kind::REGION_BEGIN,
    kind::REGION_END,
    kind::COLLECTIVE,
    kind::DONE,
    kind::CANCEL,
    kind::FAILED,
    kind::SKIPPED_COLLECTIVES,
    kind::SKIPPED_SENDS,
    kind::SKIPPED_RECEIVES,
];
const MEMBER: u8 = 12;
/// A code from this one on is a message's. Its low five bits say which fields follow, and the two above them its kind.
const MESSAGE: u8 = 0x80;
const MESSAGE_KINDS: [u8; 4] = [kind::SEND, kind::POST, kind::RECEIVE, kind::PROBE];

impl Context {
    /// Reads one event and moves `bytes` past it. It returns `None` if they are damaged.
    #[inline(always)]
    pub fn decode_version_1(&mut self, bytes: &mut &[u8]) -> Option<Decoded> {
        let mut decoded = match *bytes.split_off_first()? {
            code @ MESSAGE.. => {
                let kind = MESSAGE_KINDS[usize::from(code >> 5 & 3)];
                let fields = self.decode_fields(kind, (code & 0x1f).into(), bytes)?;
                Decoded::Event(event_of(kind, fields, self.decode_request(bytes)?))
            }
            MEMBER => Decoded::Event(Event::Member { comm: number(bytes)?, rank: number(bytes)?, size: 0 }),
            code => self.decode_numbers(*KINDS.get(usize::from(code).checked_sub(1)?)?, bytes)?,
        };
        if let Decoded::Event(Event::Skipped(skipped)) = &mut decoded {
            // Here its time is a difference like all others.
            self.tick = self.tick.checked_add(skipped.tick)?;
            skipped.tick = self.tick;
        }
        // A part has room after its last event, so one that reaches the end of the bytes has been cut short.
        (!bytes.is_empty()).then_some(decoded)
    }
}
