//! Messages and bytes between world ranks. The sender counts; for one-sided calls, the origin.

use qmpi_records::cells::{self, Cell, Collective, Live, Pair};
use qmpi_records::{RecordingTool, Writer};
use qmpi_sdk::{Call, Function, Result, Setup, Tool, Traits, Transfer, raw};
use qmpi_tools::{Local, Recorder};
use rustc_hash::FxHashMap;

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
struct Traffic {
    pairs: FxHashMap<PairKey, &'static Live<Pair>>,
    collectives: FxHashMap<CollectiveKey, &'static Live<Collective>>,
}

impl Local for Traffic {
    type Site = ();
    type Shared = ();

    fn new((): &(), _: &Writer, _: u64) -> Traffic {
        Traffic::default()
    }

    fn site(&mut self, _: &Writer, _: u32, _: Function) {}
}

impl Traffic {
    #[cold]
    fn new_pair(&mut self, writer: &Writer, key @ PairKey { kind, peer, region }: PairKey) -> &'static Live<Pair> {
        let pair = writer.cell(Pair { kind: kind.into(), peer: peer as u64, region: region.into(), ..Cell::zero() });
        self.pairs.insert(key, pair);
        pair
    }

    #[inline(always)]
    fn add_pair(&mut self, writer: &Writer, kind: u64, peer: i32, region: u32, bytes: i64) {
        if peer != raw::RANK_NONE {
            let key = PairKey { kind: kind as u8, peer, region };
            let pair = self.pairs.get(&key).copied().unwrap_or_else(|| self.new_pair(writer, key));
            pair.messages.add(1);
            pair.bytes.add(bytes as u64);
        }
    }

    #[inline(always)]
    fn add(&mut self, writer: &Writer, region: u32, transfer: &Transfer) {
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

struct Matrix {
    recorder: Recorder<Traffic>,
}

impl Matrix {
    #[inline(always)]
    fn add(&self, transfer: &Transfer) {
        self.recorder.with(
            #[inline(always)]
            |thread| {
                let region = thread.region();
                thread.local.add(&self.recorder.writer, region, transfer);
            },
        );
    }
}

impl Tool for Matrix {
    /// The call's first operation: by its end, another thread may have freed the handles.
    type Carry = Option<Transfer>;

    fn new(setup: &Setup) -> Result<Matrix> {
        Ok(Matrix { recorder: Recorder::new(setup, RecordingTool::Matrix, ())? })
    }

    fn wants(&self, function: Function) -> bool {
        let moves = function.is(Traits::SENDS | Traits::ONE_SIDED | Traits::COLLECTIVE | Traits::STARTS);
        (moves && !function.is(Traits::PERSISTENT)) || function == Function::PCONTROL
    }

    #[inline(always)]
    fn before(&self, call: &Call) -> Option<Transfer> {
        if self.recorder.admits(call) { call.transfer(0) } else { None }
    }

    #[inline(always)]
    fn after(&self, call: &Call, first: Option<Transfer>, error: i32) {
        let Some(first) = first.filter(|_| error == 0) else { return };
        self.add(&first);
        if call.function() == Function::STARTALL {
            for transfer in call.transfers().skip(1) {
                self.add(&transfer);
            }
        }
    }

    qmpi_tools::recorded_by!(recorder);
}

qmpi_sdk::define_tool!(
    Matrix,
    name = "matrix",
    help = "messages and bytes between world ranks",
    options = [("off", "false", "record nothing until QMPI_CONTROL_ON or MPI_Pcontrol(1)")],
);
