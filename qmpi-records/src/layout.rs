//! The frame of a result file: segments that each belong to one process, and cells that each begin with a header.

/// The version of the format that this release writes. New kinds of cell or event, and longer ones, need no new version.
pub const VERSION: u64 = 2;

pub const MAGIC: u64 = u64::from_le_bytes(*b"QMPIREC\0");
pub const WORD: u64 = size_of::<u64>() as u64;
/// Segments begin and end at multiples of this many bytes.
pub const BLOCK: u64 = 4096;
/// No writer makes a longer segment, in bytes.
pub const LARGEST_SEGMENT: u64 = 256 << 10;
/// No writer makes a larger cell, but for events.
pub const MAX_CELL_WORDS: u64 = 1 << 14;

/// The kind of cell that holds a text: its id, its length in bytes, and the bytes.
pub const TEXT: u16 = 1;
/// The kind of cell that holds a thread's number, and a part of that thread's events. It fills its segment.
pub const EVENTS: u16 = 2;
/// The bytes of such a cell that come before its events.
pub const BEFORE_EVENTS: u64 = 2 * WORD;
/// The kind of cell that holds events and is used again: a thread's number, the part's number in that thread's row, the
/// length of its recap in bytes, the recap, and the events. The part's number is 0 while it is being cleared. A recap
/// repeats what still holds of earlier parts. It and the events are each coded as if nothing came before them.
pub const RING_EVENTS: u16 = 0xfe;
/// The bytes of such a cell that come before its recap.
pub const BEFORE_RECAP: u64 = 4 * WORD;
/// The greatest kind. Its cells mean nothing.
pub const PADDING: u16 = 0xff;

/// Events fill their segment from its start, and are counted in pieces of this many bytes. A piece is longer than any
/// event.
pub const PIECE: usize = 128;

/// How many pieces lie before the first that is all zeros.
pub fn filled_pieces(part: &[u8]) -> usize {
    part.chunks(PIECE).take_while(|piece| piece.iter().any(|&byte| byte != 0)).count()
}

/// The [`Header::owner`] of a cell that all instances share.
pub const SHARED: u16 = 0;

/// The first word of a cell.
#[derive(Clone, Copy)]
pub struct Header {
    pub kind: u16,
    /// The number of the instance that it belongs to, or [`SHARED`]. For events, the number of their log.
    pub owner: u16,
    /// How many words follow.
    pub words: u64,
}

impl Header {
    pub fn pack(self) -> u64 {
        u64::from(self.kind) | u64::from(self.owner) << 16 | self.words << 32
    }

    #[inline]
    pub fn unpack(word: u64) -> Header {
        Header { kind: word as u16, owner: (word >> 16) as u16, words: word >> 32 }
    }
}

/// Who writes a segment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Author {
    /// Its rank in the world.
    pub rank: u32,
    /// Tells apart the writers of one process, as the user's tools and the site's each have one.
    pub writer: u32,
}

/// The first words of a segment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SegmentHeader {
    pub author: Author,
    /// How many segments its author has had before.
    pub number: u64,
    /// In bytes, with this header.
    pub length: u64,
}

impl SegmentHeader {
    pub const WORDS: usize = 6;
    pub const BYTES: u64 = Self::WORDS as u64 * WORD;

    /// The last word is a check of the others. It is written last, so that half a header counts as none.
    pub fn pack(self) -> [u64; Self::WORDS] {
        let author = u64::from(self.author.rank) | u64::from(self.author.writer) << 32;
        let check = MAGIC ^ author ^ self.number.rotate_left(24) ^ self.length.rotate_left(40);
        [MAGIC, VERSION, author, self.number, self.length, check]
    }

    pub fn unpack(words: [u64; Self::WORDS]) -> Option<SegmentHeader> {
        let [_, _, author, number, length, _] = words;
        let author = Author { rank: author as u32, writer: (author >> 32) as u32 };
        let is_sized = (BLOCK..=LARGEST_SEGMENT).contains(&length) && length % BLOCK == 0;
        Some(SegmentHeader { author, number, length }).filter(|header| is_sized && header.pack() == words)
    }
}

/// Where the fields of a process's first cell begin in its first segment.
pub const FIRST_CELL: u64 = SegmentHeader::BYTES + WORD;

#[test]
fn a_header_with_any_word_missing_is_none() {
    let header = SegmentHeader { author: Author { rank: 3, writer: 1 }, number: 2, length: BLOCK };
    assert_eq!(SegmentHeader::unpack(header.pack()), Some(header));
    for missing in 0..SegmentHeader::WORDS {
        let mut words = header.pack();
        words[missing] = 0;
        assert_eq!(SegmentHeader::unpack(words), None);
    }
}
