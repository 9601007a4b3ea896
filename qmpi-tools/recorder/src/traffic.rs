//! One thread's counters for `matrix`: messages and bytes between world ranks. The sender counts; for one-sided calls,
//! the origin.

use qmpi_records::InstanceWriter;
use qmpi_records::cells::{self, Cell, Collective, Live, Pair};
use qmpi_sdk::{Function, Traits, Transfer, raw};
use rustc_hash::FxHashMap;

/// Whether a function adds to the traffic.
#[inline(always)]
pub fn is_counted(function: Function) -> bool {
    function.is(Traits::SENDS | Traits::ONE_SIDED | Traits::COLLECTIVE | Traits::STARTS)
        && !function.is(Traits::PERSISTENT)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PairKey {
    /// `cells::POINT_TO_POINT`, `cells::PUT` or `cells::GET`.
    kind: u8,
    peer: i32,
    region: u32,
}

#[derive(PartialEq, Eq, Hash)]
struct CollectiveKey {
    function: Function,
    region: u32,
}

#[derive(Default)]
pub struct Traffic {
    pairs: FxHashMap<PairKey, &'static Live<Pair>>,
    collectives: FxHashMap<CollectiveKey, &'static Live<Collective>>,
}

impl Traffic {
    #[cold]
    fn new_pair(
        &mut self,
        writer: InstanceWriter,
        key @ PairKey { kind, peer, region }: PairKey,
    ) -> &'static Live<Pair> {
        let pair = writer.cell(Pair { kind: kind.into(), peer: peer as u64, region: region.into(), ..Cell::zero() });
        self.pairs.insert(key, pair);
        pair
    }

    #[inline(always)]
    fn add_pair(&mut self, writer: InstanceWriter, kind: u64, peer: i32, region: u32, bytes: i64) {
        if peer != raw::RANK_NONE {
            let key = PairKey { kind: kind as u8, peer, region };
            let pair = self.pairs.get(&key).copied().unwrap_or_else(|| self.new_pair(writer, key));
            pair.messages.add(1);
            pair.bytes.add(bytes as u64);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, writer: InstanceWriter, region: u32, transfer: &Transfer) {
        let function = transfer.function();
        if function.is(Traits::SENDS) {
            self.add_pair(writer, cells::POINT_TO_POINT, transfer.destination, region, transfer.sent);
        } else if function.is(Traits::ONE_SIDED) {
            self.add_pair(writer, cells::PUT, transfer.destination, region, transfer.sent);
            self.add_pair(writer, cells::GET, transfer.source, region, transfer.received);
        } else if function.is(Traits::COLLECTIVE) {
            let new = || {
                writer.cell(Collective {
                    function: writer.text(function.name()),
                    region: region.into(),
                    ..Cell::zero()
                })
            };
            let cell = self.collectives.entry(CollectiveKey { function, region }).or_insert_with(new);
            cell.calls.add(1);
            cell.sent.add(transfer.sent as u64);
            cell.received.add(transfer.received as u64);
        }
    }
}
