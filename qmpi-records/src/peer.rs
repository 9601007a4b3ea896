//! The other end of an operation that a thread waits for.

/// Whom a call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Peer {
    /// A world rank, or [`Peer::ANY_RANK`]. Any other negative number is a process of another world.
    pub rank: i32,
    /// A tag, or [`Peer::ANY_TAG`].
    pub tag: i32,
    /// The call sends to it, and does not receive from it.
    pub sending: bool,
}

impl Peer {
    /// `MPI_ANY_SOURCE`, on every MPI.
    pub const ANY_RANK: i32 = -2;
    /// What stands for an operation that is no message, such as a nonblocking collective.
    pub const OTHER: Peer = Peer { rank: -1, tag: Peer::ANY_TAG, sending: false };
    /// `MPI_ANY_TAG`, on every MPI.
    pub const ANY_TAG: i32 = -1;

    /// As one word, which another process can read whole at any time.
    #[inline]
    pub fn pack(self) -> u64 {
        u64::from((self.rank << 1 | i32::from(self.sending)) as u32) | u64::from(self.tag as u32) << 32
    }

    /// The reverse of [`pack`](Self::pack).
    pub fn unpack(word: u64) -> Peer {
        Peer { rank: word as i32 >> 1, tag: (word >> 32) as i32, sending: word & 1 == 1 }
    }
}

impl std::fmt::Display for Peer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if *self == Peer::OTHER {
            return f.write_str("an operation that is no message");
        }
        f.write_str(if self.sending { "to " } else { "from " })?;
        match self.rank {
            Peer::ANY_RANK => f.write_str("any rank"),
            0.. => write!(f, "rank {}", self.rank),
            _ => f.write_str("another job"),
        }?;
        if self.tag < 0 { f.write_str(" (any tag)") } else { write!(f, " (tag {})", self.tag) }
    }
}
