//! Sees a program write into a buffer while a receive is pending.
//!
//! A network card may deliver at any moment, so no single change proves anything. But MPI writes each byte of a message
//! once: a byte that changes twice has been written by the program too.

use super::layout::read;
use std::ops::Range;

const WATCHED_BYTES: usize = 64;

pub struct Landing {
    bytes: Range<usize>,
    last: [u8; WATCHED_BYTES],
    /// A bit for each byte that has changed.
    changed: u64,
}

impl Landing {
    /// Watches the first bytes of a stretch, if they can be read.
    pub fn of(stretch: &Range<usize>) -> Option<Landing> {
        let (bytes, mut last) = (stretch.start..stretch.end.min(stretch.start + WATCHED_BYTES), [0; WATCHED_BYTES]);
        read(bytes.start, &mut last[..bytes.len()])?;
        Some(Landing { bytes, last, changed: 0 })
    }

    /// Looks again, and returns whether a byte has changed for the second time.
    pub fn has_changed_twice(&mut self) -> bool {
        let mut now = self.last;
        if read(self.bytes.start, &mut now[..self.bytes.len()]).is_none() {
            return false;
        }
        let changed: u64 = (0..WATCHED_BYTES).map(|index| u64::from(now[index] != self.last[index]) << index).sum();
        let twice = changed & self.changed;
        (self.last, self.changed) = (now, self.changed | changed);
        twice != 0
    }
}

#[test]
fn a_message_may_land_in_pieces_but_no_byte_twice() {
    let buffer = [const { std::sync::atomic::AtomicU8::new(0) }; 8];
    let start = buffer.as_ptr() as usize;
    let mut landing = Landing::of(&(start..start + 8)).unwrap();
    let verdicts = [(0, 1), (7, 1), (7, 1), (0, 2)].map(|(index, value)| {
        buffer[index].store(value, std::sync::atomic::Ordering::SeqCst);
        landing.has_changed_twice()
    });
    assert_eq!(verdicts, [false, false, false, true]);
}
