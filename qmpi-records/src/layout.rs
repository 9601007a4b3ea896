//! The frame of a result file: two words, and then cells that each begin with a header.

/// The version of the format that this release writes. New kinds of cell and longer cells need no new version.
pub const VERSION: u64 = 1;

pub const MAGIC: u64 = u64::from_le_bytes(*b"QMPIREC\0");
pub const WORD: u64 = size_of::<u64>() as u64;
/// Where the fields of the first cell begin, after the two words and its header.
pub const FIRST_CELL: u64 = 3 * WORD;
/// After a zero word, the next cell begins at the next multiple of this many bytes.
pub const BLOCK: u64 = 4096;

/// The kind of cell that holds a text: its id, its length in bytes, and the bytes.
pub const TEXT: u64 = 1;
/// The kind of cell that holds a thread's number, and a part of that thread's events.
pub const EVENTS: u64 = 2;
/// The bytes of such a cell that come before its events.
pub const BEFORE_EVENTS: u64 = 2 * WORD;
/// The greatest kind. Its cells mean nothing.
pub const PADDING: u64 = 0xff;

/// Events fill their cell from its start, and are counted in pieces of this many bytes. A piece is longer than any event.
pub const PIECE: usize = 128;

/// How many pieces lie before the first that is all zeros.
pub fn filled_pieces(part: &[u8]) -> usize {
    part.chunks(PIECE).take_while(|piece| piece.iter().any(|&byte| byte != 0)).count()
}

/// The first word of a cell.
#[derive(Clone, Copy)]
pub struct Header {
    pub kind: u64,
    /// How many words follow.
    pub words: u64,
}

impl Header {
    pub fn pack(self) -> u64 {
        self.kind | self.words << 32
    }

    pub fn unpack(word: u64) -> Header {
        Header { kind: word & 0xffff_ffff, words: word >> 32 }
    }
}
