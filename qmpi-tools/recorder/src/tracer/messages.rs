//! A transfer's two directions, as the messages of events.

use qmpi_records::events::Message;
use qmpi_sdk::{Traits, Transfer, raw};

/// The point-to-point message that an operation sends, if it sends one.
#[inline(always)]
pub fn sent(transfer: &Transfer, signature: u64) -> Option<Message> {
    let Transfer { destination: peer, send_tag: tag, comm_id: comm, sent: bytes, .. } = *transfer;
    let sends = peer != raw::RANK_NONE && transfer.function().is(Traits::SENDS);
    sends.then_some(Message { peer, tag, comm, bytes: bytes as u64, signature })
}

/// The message that an operation receives or probes for. Until it has completed, that may have wildcards.
#[inline(always)]
pub fn received(transfer: &Transfer, signature: u64) -> Option<Message> {
    let Transfer { source: peer, receive_tag: tag, comm_id: comm, received: bytes, .. } = *transfer;
    let receives = peer != raw::RANK_NONE && transfer.function().is(Traits::RECEIVES | Traits::PROBES);
    receives.then_some(Message { peer, tag, comm, bytes: bytes as u64, signature })
}

/// The message that a completed request has received. A send-receive with a wildcard does not say what it matched.
#[inline(always)]
pub fn matched(transfer: &Transfer) -> Option<Message> {
    received(transfer, 0).filter(|message| message.peer != raw::RANK_ANY && message.tag != raw::TAG_ANY)
}
