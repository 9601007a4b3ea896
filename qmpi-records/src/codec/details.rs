//! The numbers of the events that only `check` reads. None is a difference.

use super::decode::{Decoded, number};
use super::encode::put_all;
use super::{kind, unzigzag, zigzag};
use crate::events::{Block, Detail, Effect, Epoch, Event, Touch, WindowPart};

pub fn encode(detail: Detail, put: impl FnMut(u64)) -> u8 {
    match detail {
        Detail::Awaits(request) => put_all(kind::AWAITS, [request], put),
        Detail::NeedsNoReceive(request) => put_all(kind::NEEDS_NO_RECEIVE, [request], put),
        Detail::Block(Block { peer, is_sent, bytes, signature }) => {
            put_all(kind::BLOCK, [peer.into(), is_sent.into(), bytes, signature], put)
        }
        Detail::Window { part, bytes, unit } => {
            put_all(kind::WINDOW, [part.window, part.rank.into(), bytes, unit], put)
        }
        Detail::Touch(Touch { target, displacement, offset, length, effect, epoch, completions }) => {
            let (epoch, count) = match epoch {
                Epoch::Fence(count) => (0, count),
                Epoch::Started(count) => (1, count),
                Epoch::Shared => (2, 0),
                Epoch::Exclusive => (3, 0),
            };
            let (rank, displacement, offset) = (target.rank.into(), zigzag(displacement), zigzag(offset));
            let numbers = [target.window, rank, displacement, offset, length, effect as u64, epoch, count, completions];
            put_all(kind::TOUCH, numbers, put)
        }
        Detail::Exposed { part, origin, number } => {
            put_all(kind::EXPOSED, [part.window, part.rank.into(), origin.into(), number], put)
        }
        Detail::Hears => put_all(kind::HEARS, [], put),
    }
}

fn window_part(bytes: &mut &[u8]) -> Option<WindowPart> {
    Some(WindowPart { window: number(bytes)?, rank: number(bytes)? as u32 })
}

fn touch(bytes: &mut &[u8]) -> Option<Touch> {
    Some(Touch {
        target: window_part(bytes)?,
        displacement: unzigzag(number(bytes)?),
        offset: unzigzag(number(bytes)?),
        length: number(bytes)?,
        effect: Effect::ALL.get(number(bytes)? as usize).copied().unwrap_or(Effect::Unknown),
        epoch: match (number(bytes)?, number(bytes)?) {
            (0, count) => Epoch::Fence(count),
            (1, count) => Epoch::Started(count),
            (2, _) => Epoch::Shared,
            _ => Epoch::Exclusive,
        },
        completions: number(bytes)?,
    })
}

#[inline(never)]
pub fn decode(kind: u8, bytes: &mut &[u8]) -> Option<Decoded> {
    Some(Decoded::Event(Event::Detail(match kind {
        kind::AWAITS => Detail::Awaits(number(bytes)?),
        kind::NEEDS_NO_RECEIVE => Detail::NeedsNoReceive(number(bytes)?),
        kind::BLOCK => Detail::Block(Block {
            peer: number(bytes)? as u32,
            is_sent: number(bytes)? != 0,
            bytes: number(bytes)?,
            signature: number(bytes)?,
        }),
        kind::WINDOW => Detail::Window { part: window_part(bytes)?, bytes: number(bytes)?, unit: number(bytes)? },
        kind::TOUCH => Detail::Touch(touch(bytes)?),
        kind::EXPOSED => {
            Detail::Exposed { part: window_part(bytes)?, origin: number(bytes)? as u32, number: number(bytes)? }
        }
        _ => Detail::Hears,
    })))
}

#[test]
fn each_detail_reads_back_as_it_was_written() {
    let part = WindowPart { window: 99, rank: 3 };
    let (effect, epoch) = (Effect::Fetches, Epoch::Started(5));
    for detail in [
        Detail::Awaits(7),
        Detail::NeedsNoReceive(8),
        Detail::Block(Block { peer: 1, is_sent: true, bytes: 2, signature: 3 }),
        Detail::Window { part, bytes: 4, unit: 2 },
        Detail::Touch(Touch { target: part, displacement: 9, offset: -4, length: 6, effect, epoch, completions: 2 }),
        Detail::Exposed { part, origin: 1, number: 2 },
        Detail::Hears,
    ] {
        let mut bytes = Vec::new();
        encode(detail, |small| bytes.push(small as u8));
        assert_eq!(decode(bytes[0], &mut &bytes[1..]), Some(Decoded::Event(Event::Detail(detail))));
    }
}
