//! Finds events that have turned into zeros, as they do when a host fails before it has written its pages back.

use super::contents::Contents;
use crate::layout::{BLOCK, PIECE, filled_pieces};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// No writer makes a longer part.
const LONGEST_PART: u64 = 1 << 20;

/// How far one part is filled.
struct Filling {
    pieces: usize,
    /// Events follow the zeros, in this part or in the thread's next.
    has_gap: bool,
}

/// Where the segment of these events begins.
fn segment_of(events: &Range<u64>) -> u64 {
    events.start / BLOCK * BLOCK
}

fn measure(file: &File, events: &Range<u64>, is_last: bool, buffer: &mut Vec<u8>) -> io::Result<Filling> {
    let start = segment_of(events);
    buffer.resize(events.end.saturating_sub(start).min(LONGEST_PART) as usize, 0);
    file.read_exact_at(buffer, start)?;
    let pieces = filled_pieces(buffer);
    let rest = buffer.get(pieces * PIECE..).unwrap_or_default();
    Ok(Filling { pieces, has_gap: rest.iter().any(|&byte| byte != 0) || (!is_last && rest.len() > PIECE) })
}

impl Contents {
    /// Reads all events once. Each thread keeps only those before its first gap, and a gap counts as damage.
    pub fn find_gaps(&mut self, file: &File) -> io::Result<()> {
        let (mut buffer, mut pieces, mut gap) = (Vec::new(), 0, None);
        // A job clears a ring's parts itself, so zeros there prove nothing.
        for (_, parts) in self.event_parts.iter_mut().filter(|(lane, _)| !self.ring_starts.contains_key(lane)) {
            for index in 0..parts.len() {
                let mut look = || measure(file, &parts[index], index + 1 == parts.len(), &mut buffer);
                let mut filling = look()?;
                if filling.has_gap {
                    // A running job may have written on while we read.
                    let again = look()?;
                    filling = Filling { has_gap: again.has_gap && again.pieces == filling.pieces, ..again };
                }
                pieces += filling.pieces as u64;
                if filling.has_gap {
                    // The zeros may begin inside the last piece that is filled.
                    let sound_end = segment_of(&parts[index]) + (filling.pieces.saturating_sub(1) * PIECE) as u64;
                    parts[index].end = sound_end.max(parts[index].start);
                    parts.truncate(index + 1);
                    gap.get_or_insert(sound_end + PIECE as u64);
                    break;
                }
            }
        }
        let found = match gap {
            Some(offset) => Some(format!("its events are zeroed from byte {offset}")),
            None => (pieces < self.process.event_pieces).then(|| "its last events are zeroed".into()),
        };
        self.damage = self.damage.take().or(found);
        Ok(())
    }
}
