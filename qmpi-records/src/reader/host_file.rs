//! Reads a file of version 2, in which the segments of a host's processes lie in the order in which they were added.

use super::OpenError;
use super::contents::{Contents, Lane, PartNumber, RingPart};
use crate::layout::{self, Author, BEFORE_EVENTS, BEFORE_RECAP, BLOCK, Header, SegmentHeader, VERSION, WORD};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// A segment's header, and the two words that tell whether it holds events, and whose.
type Start = [u64; SegmentHeader::WORDS + 2];

/// One process, as far as the file has been read.
struct Found {
    contents: Contents,
    /// The number of the segment that follows the unbroken row from its first.
    next_number: u64,
    rings: BTreeMap<Lane, Vec<RingPart>>,
}

/// Reads until `words` are full or the file ends, and returns how many bytes there were.
fn read_up_to(file: &File, words: &mut [u64], offset: u64) -> io::Result<u64> {
    let (bytes, mut filled): (&mut [u8], usize) = (bytemuck::cast_slice_mut(words), 0);
    while filled < bytes.len() {
        match file.read_at(&mut bytes[filled..], offset + filled as u64)? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled as u64)
}

fn read_start(file: &File, offset: u64) -> io::Result<Option<Start>> {
    let mut start = Start::default();
    Ok((read_up_to(file, &mut start, offset)? == size_of::<Start>() as u64).then_some(start))
}

impl Found {
    fn note_truncation(&mut self, length: u64) {
        self.contents.damage.get_or_insert_with(|| format!("it is truncated to {length} bytes"));
    }

    /// Returns the start of the next segment, which comes with the same read.
    fn read_cells(&mut self, file: &File, offset: u64, length: u64) -> io::Result<Option<Start>> {
        let (first, contents) = (self.contents.words.len(), &mut self.contents);
        let segment_end = first + (length / WORD) as usize;
        contents.words.resize(segment_end + size_of::<Start>() / WORD as usize, 0);
        let read = read_up_to(file, &mut contents.words[first..], offset)?;
        contents.words.truncate(first + (read / WORD) as usize);
        let next = contents.words.get(segment_end..).and_then(|words| Start::try_from(words).ok());
        contents.words.truncate(segment_end);

        let mut index = first + SegmentHeader::WORDS;
        while let Some(header) = contents.words.get(index).filter(|&&word| word != 0).map(|&word| Header::unpack(word))
        {
            let (start, place) = (index + 1, offset + WORD * (index - first) as u64);
            if !(1..=layout::PADDING).contains(&header.kind) || start + header.words as usize > contents.words.len() {
                if read >= length {
                    contents.damage.get_or_insert_with(|| format!("it is damaged at byte {place}"));
                }
                break;
            }
            contents.add(header, start, place + WORD);
            index = start + header.words as usize;
        }
        contents.words.truncate(index);
        if read < length {
            self.note_truncation(offset + read);
        }
        Ok(next)
    }

    fn add_ring_part(&mut self, file: &File, log: u16, cell: Range<u64>) -> io::Result<()> {
        let mut words = [0; (BEFORE_RECAP / WORD) as usize];
        read_up_to(file, &mut words, cell.start)?;
        let ([_, thread, number, recap_length], start) = (words, cell.start + BEFORE_RECAP);
        self.contents.count += 1;
        if let Some(events) = start.checked_add(recap_length).filter(|&events| number != 0 && events <= cell.end) {
            let part = RingPart {
                number: PartNumber { place: cell.start + 2 * WORD, number },
                recap: start..events,
                events: events..cell.end,
            };
            self.rings.entry(Lane { log, thread }).or_default().push(part);
        }
        Ok(())
    }

    fn read_segment(
        &mut self,
        file: &File,
        offset: u64,
        segment: SegmentHeader,
        start: Start,
    ) -> io::Result<Option<Start>> {
        let is_in_turn = segment.number == self.next_number;
        self.next_number += u64::from(is_in_turn);
        let ([.., header, thread], mut end) = (start, offset + segment.length);
        let Header { kind: kind @ (layout::EVENTS | layout::RING_EVENTS), owner: log, .. } = Header::unpack(header)
        else {
            return self.read_cells(file, offset, segment.length);
        };
        let next = read_start(file, end)?;
        if next.is_none()
            && let length = file.metadata()?.len()
            && length < end
        {
            self.note_truncation(length);
            end = length;
        }
        if kind == layout::RING_EVENTS {
            self.add_ring_part(file, log, offset + SegmentHeader::BYTES..end)?;
        } else if is_in_turn {
            self.contents.add_events(Lane { log, thread }, offset + SegmentHeader::BYTES + BEFORE_EVENTS..end);
        } else {
            // The segment that is missing may hold events, without which these cannot be decoded.
            self.contents.count += 1;
        }
        Ok(next)
    }

    fn finish(self, author: Author) -> Result<Contents, OpenError> {
        let mut contents = self.contents;
        for (lane, parts) in self.rings {
            contents.add_ring(lane, parts);
        }
        contents.find_process()?;
        if contents.process.rank != author.rank.into() {
            return Err(OpenError::DamagedProcess);
        }
        contents.damage = contents.damage.take().or_else(|| contents.missing_cells());
        Ok(contents)
    }
}

/// Each process in the order of the ranks. Blocks that belong to no segment are passed over: a process has died, or
/// is still at work, between adding them and writing its header.
pub fn read(
    file: &File,
    path: Arc<Path>,
) -> Result<impl Iterator<Item = (Author, Result<Contents, OpenError>)>, OpenError> {
    let (mut processes, mut offset) = (BTreeMap::<Author, Found>::new(), 0);
    let mut next = read_start(file, offset)?;
    let is_ours = next.is_none_or(|[first, ..]| first == 0 || first == layout::MAGIC);
    while let Some(start) = next {
        if let Some(segment) = start.first_chunk().copied().and_then(SegmentHeader::unpack) {
            let new =
                || Found { contents: Contents::new(path.clone(), VERSION), next_number: 0, rings: BTreeMap::new() };
            next = processes.entry(segment.author).or_insert_with(new).read_segment(file, offset, segment, start)?;
            offset += segment.length;
        } else {
            offset += BLOCK;
            next = read_start(file, offset)?;
        }
    }
    if processes.is_empty() {
        return Err(if is_ours { OpenError::NoProcess } else { OpenError::Foreign });
    }
    Ok(processes.into_iter().map(|(author, found)| (author, found.finish(author))))
}
