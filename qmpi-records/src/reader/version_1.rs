//! Reads a file of version 1, which has the cells of one instance in one process after its first two words.

use super::OpenError;
use super::contents::{Contents, Lane};
use crate::layout::{self, BEFORE_EVENTS, BLOCK, Header, MAX_CELL_WORDS, SHARED, WORD};
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

const FIRST_HEADER: u64 = 2 * WORD;

fn word(input: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; WORD as usize];
    input.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

/// A running job's file may grow meanwhile.
fn read_cells(file: &File, contents: &mut Contents) -> io::Result<()> {
    let (mut input, mut offset) = (BufReader::with_capacity(16 << 10, file), FIRST_HEADER);
    let mut length = file.metadata()?.len();
    input.seek_relative(offset as i64)?;
    while offset + WORD <= length {
        let header = Header::unpack(word(&mut input)?);
        let mut end = offset + WORD * (1 + header.words);
        match header {
            // The next cell begins with the next block.
            Header { kind: 0, owner: SHARED, words: 0 } => {
                end = (offset + WORD).next_multiple_of(BLOCK);
                input.seek_relative((end - offset - WORD) as i64)?;
            }
            Header { kind: layout::EVENTS, owner: SHARED, words: 2.. } => {
                let lane = Lane { log: 0, thread: word(&mut input)? };
                contents.add_events(lane, offset + BEFORE_EVENTS..end.min(length));
                input.seek_relative((end - offset - BEFORE_EVENTS) as i64)?;
            }
            Header { kind: 1..=layout::PADDING, owner: SHARED, words: ..=MAX_CELL_WORDS } if end <= length => {
                let start = contents.words.len();
                contents.words.resize(start + header.words as usize, 0);
                input.read_exact(bytemuck::cast_slice_mut(&mut contents.words[start..]))?;
                contents.add(header, start, offset + WORD);
            }
            _ => return Err(io::Error::other(format!("it is damaged at byte {offset}"))),
        }
        if offset == FIRST_HEADER {
            // The first cell has counted the others, so the file now holds at least those.
            length = file.metadata()?.len();
        }
        offset = end;
    }
    Ok(())
}

pub fn read(file: &File, path: Arc<Path>) -> Result<Contents, OpenError> {
    let mut contents = Contents::new(path, 1);
    let outcome = read_cells(file, &mut contents);
    contents.find_process()?;
    if contents.text(contents.process.tool).is_empty() {
        return Err(OpenError::DamagedProcess);
    }
    let length = file.metadata()?.len();
    contents.damage = if length < contents.process.length {
        Some(format!("it is truncated to {length} of {} bytes", contents.process.length))
    } else if let Some(missing) = contents.missing_cells().filter(|_| outcome.is_ok()) {
        // A part of the events may be among them, and the parts after it cannot be decoded without it.
        contents.event_parts.clear();
        Some(missing)
    } else {
        outcome.err().map(|why| why.to_string())
    };
    Ok(contents)
}
