//! Events as bytes. Each is a code and some variable-length numbers. Times and request ids are differences, and a
//! message gives only the fields that differ from the last one at its site. A zero code ends a part.
//!
//! A code has the event's kind in its high four bits, and the length of its numbers in the low four. A reader takes
//! numbers that are missing for 0, leaves out those that it does not expect, and skips kinds that it does not know. So a
//! later kind or number must not be a difference, nor change anything else in the [`Context`].

mod decode;
mod details;
mod encode;
mod version_1;

pub use decode::Decoded;

use crate::events::RequestId;

/// The length in a code which says that the true one is in the next byte.
pub const LONG: u8 = 15;
/// No event is longer, in bytes.
pub const MAX_EVENT: usize = 120;

mod kind {
    pub const ENTER: u8 = 1;
    pub const LEAVE: u8 = 2;
    pub const REGION_BEGIN: u8 = 3;
    pub const REGION_END: u8 = 4;
    pub const COLLECTIVE: u8 = 5;
    pub const DONE: u8 = 6;
    pub const SEND: u8 = 7;
    pub const POST: u8 = 8;
    pub const RECEIVE: u8 = 9;
    pub const PROBE: u8 = 10;
    pub const ACCESS: u8 = 11;
    pub const SYNCHRONISED: u8 = 12;
    /// The events that follow are for these readers.
    pub const READERS: u8 = 13;
    /// It shares the remembered fields of `SEND`.
    pub const SENDING: u8 = 14;
    /// Its first number is one of the kinds below.
    pub const RARE: u8 = 15;
    pub const CANCEL: u8 = 16;
    pub const FAILED: u8 = 17;
    pub const SKIPPED_COLLECTIVES: u8 = 18;
    pub const SKIPPED_SENDS: u8 = 19;
    pub const SKIPPED_RECEIVES: u8 = 20;
    pub const MEMBER: u8 = 21;
    pub const OPEN: u8 = 22;
    pub const MEETING: u8 = 23;
    pub const SWITCHED: u8 = 24;
    pub const AWAITS: u8 = 25;
    pub const NEEDS_NO_RECEIVE: u8 = 26;
    pub const BLOCK: u8 = 27;
    pub const WINDOW: u8 = 28;
    pub const TOUCH: u8 = 29;
    pub const EXPOSED: u8 = 30;
    pub const HEARS: u8 = 31;
    pub const POLLS: u8 = 32;
}

const REMEMBERED_SITES: usize = 32;

/// The numbers of a message or an access.
type Fields = [u64; 5];

/// What the writer and the reader both remember.
#[derive(Default)]
pub struct Context {
    tick: u64,
    site: u64,
    request: RequestId,
    /// By the site's number modulo the length: the last message that was sent, and the last other one.
    messages: [[Fields; 2]; REMEMBERED_SITES],
}

impl Context {
    /// That of the last event that has one.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    #[inline(always)]
    fn last_fields(&mut self, kind: u8) -> &mut Fields {
        &mut self.messages[self.site as usize % REMEMBERED_SITES]
            [usize::from(kind != kind::SEND && kind != kind::SENDING)]
    }
}

/// Gives small numbers of either sign few bytes.
#[inline(always)]
fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline(always)]
fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}
