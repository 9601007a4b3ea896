//! What the tracer keeps on requests and on matched messages, as their attribute.

use qmpi_records::events::{Readers, RequestId};
use qmpi_sdk::handles::Key;
use qmpi_sdk::{Call, Function, Handle, Kind};
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tag {
    pub id: RequestId,
    /// The text that describes the datatype, for each start of a persistent request.
    pub signature: u64,
    /// Those who know the id. The others were off when it was given.
    pub readers: Readers,
}

impl Tag {
    const READER_BITS: u32 = 2;
    const ID_BITS: u32 = 40;

    fn pack(self) -> usize {
        ((self.signature << Self::ID_BITS | self.id) << Self::READER_BITS) as usize | usize::from(self.readers.bits())
    }

    pub fn unpack(value: usize) -> Tag {
        let (readers, rest) = (Readers::from_bits_truncate(value as u8), value as u64 >> Self::READER_BITS);
        Tag { id: rest % (1 << Self::ID_BITS), signature: rest >> Self::ID_BITS, readers }
    }
}

#[derive(Default)]
pub struct Tags {
    pub key: OnceLock<Key>,
}

impl Tags {
    pub fn of_request(&self, request: Handle) -> Option<Tag> {
        self.key.get()?.get(Kind::Request, request).ok()?.map(Tag::unpack)
    }

    /// For the request that a call has made.
    #[inline(always)]
    pub fn set_on_request(&self, call: &Call, tag: Tag) {
        if let Some(key) = self.key.get() {
            // A call that MPI has done without us leaves no request to follow.
            let _ = key.set_on_request(call, tag.pack());
        }
    }

    /// MPI never shares a persistent request, so its handle stays as it is.
    pub fn set_on_persistent(&self, mut request: Handle, tag: Tag) {
        if let Some(key) = self.key.get() {
            // MPI will refuse a handle that cannot carry it.
            let _ = key.set(Kind::Request, &mut request, tag.pack());
        }
    }

    /// That of the matching probe which has taken the message of an `MPI_Mrecv` or `MPI_Imrecv`, if it was recorded.
    #[inline(always)]
    pub fn of_probed(&self, call: &Call, function: Function) -> Option<Tag> {
        let key = self.key.get().filter(|_| function.blocking() == Function::MRECV)?;
        key.get(Kind::Message, call.handles(Kind::Message).next()?).ok()?.map(Tag::unpack)
    }

    /// For the message that a matching probe has taken.
    pub fn set_on_message(&self, call: &Call, tag: Tag) {
        if let Some((key, mut message)) = self.key.get().zip(call.handles(Kind::Message).next()) {
            // The message from no one carries no attribute, and has no place in any order.
            let _ = key.set(Kind::Message, &mut message, tag.pack());
        }
    }
}

#[test]
fn a_tag_survives_as_one_word() {
    let tag = Tag { id: (1 << 40) - 1, signature: 70_000, readers: Readers::CHECK };
    assert_eq!(Tag::unpack(tag.pack()), tag);
}
