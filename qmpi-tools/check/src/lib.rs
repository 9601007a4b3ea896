//! Finds wrong uses of MPI. What one rank can see is found here; the events let `qmpi report` compare the ranks.

mod buffers;
mod findings;
mod lifetimes;
mod signature;

use buffers::Buffers;
use findings::Findings;
use lifetimes::Lifetimes;
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Call, Function, Kind, Result, Setup, Tool, Traits};
use qmpi_tools::{Traced, Tracer};
use signature::Signatures;
use std::sync::OnceLock;

struct Check {
    tracer: Tracer,
    parts: OnceLock<Parts>,
}

struct Parts {
    lifetimes: &'static Lifetimes,
    buffers: &'static Buffers,
    signatures: Signatures,
}

/// One direction's buffer, count and datatype.
pub(crate) fn side(call: &Call, sends: bool) -> Option<[u64; 3]> {
    let (traits, names) =
        if sends { (Traits::SENDS, ["sendbuf", "buf"]) } else { (Traits::RECEIVES, ["recvbuf", "buf"]) };
    let function = Some(call.function()).filter(|f| f.is(traits) && f.index_of(&["partitions"]).is_none())?;
    function.index_of(&names).map(|buffer| [0, 1, 2].map(|offset| call.words()[buffer + offset]))
}

impl Parts {
    /// The datatypes that a point-to-point call sends and receives.
    fn of_message(&self, call: &Call) -> [u64; 2] {
        let filled = |sends| side(call, sends).filter(|[_, count, _]| *count as i64 > 0);
        [true, false].map(|sends| filled(sends).map_or(0, |[.., datatype]| self.signatures.of(datatype)))
    }

    /// A collective's datatype and its operation.
    fn of_collective(&self, call: &Call) -> [u64; 2] {
        let function = call.function();
        let moves = call.transfer(0).is_some_and(|transfer| transfer.bytes() > 0);
        // The root's side is compared with the other ranks'.
        let types = || {
            function
                .parameters()
                .iter()
                .enumerate()
                .filter(|(index, p)| p.kind == Kind::Type && p.shape == Shape::Value && call.length(*index) == 1)
        };
        let datatype = types()
            .max_by_key(|(_, p)| p.root_only)
            .filter(|_| moves)
            .map(|(index, _)| self.signatures.of(call.words()[index]));
        // SAFETY: an operation is only compared with the predefined ones.
        let op = function.index_of_kind(Kind::Op).map(|index| unsafe { call.format(index) });
        let op = op.map(|name| {
            self.signatures.writer.text(if name.starts_with("MPI_") { &name } else { "a user-defined operation" })
        });
        [datatype.unwrap_or(0), op.unwrap_or(0)]
    }
}

impl Tool for Check {
    type Carry = Option<(Traced, lifetimes::Doubt)>;

    fn new(setup: &Setup) -> Result<Check> {
        Ok(Check { tracer: Tracer::new(setup, "check")?, parts: OnceLock::new() })
    }

    fn ready(&'static self) -> Result<()> {
        self.tracer.ready()?;
        let writer = &self.tracer.recorder.writer;
        let findings: &Findings = Box::leak(Box::new(Findings::new(writer)));
        let parts = Parts {
            lifetimes: Lifetimes::new(findings)?,
            buffers: Buffers::new(findings)?,
            signatures: Signatures::new(writer)?,
        };
        self.parts.get_or_init(|| parts);
        Ok(())
    }

    fn before(&self, call: &Call) -> Self::Carry {
        let (parts, function) = (self.parts.get()?, call.function());
        if !self.tracer.recorder.admits(call) || call.reported() {
            parts.lifetimes.overlook(call);
            return None;
        }
        // Loops that poll would fill the disk with calls that tell nothing.
        let has_events = function.is(Traits::SENDS | Traits::RECEIVES | Traits::COLLECTIVE | Traits::STARTS);
        // Datatypes are looked at now: by the call's end, another thread may have freed them.
        let signatures =
            if function.is(Traits::COLLECTIVE) { parts.of_collective(call) } else { parts.of_message(call) };
        let traced = self.tracer.enter(call, has_events, signatures)?;
        parts.buffers.before(call, traced.site);
        Some((traced, parts.lifetimes.before(call, traced.site)))
    }

    fn after(&self, call: &Call, carry: Self::Carry, error: i32) {
        let (Some(parts), Some((traced, doubt))) = (self.parts.get(), carry) else { return };
        self.tracer.leave(call, traced, error);
        if error == 0 {
            parts.lifetimes.after(call, traced.site, doubt);
            parts.buffers.after(call, traced.site);
        }
    }

    fn wants(&self, function: Function) -> bool {
        use Traits as T;
        let concerns = T::MOVES_DATA
            | T::PROBES
            | T::NONBLOCKING
            | T::PERSISTENT
            | T::STARTS
            | T::COMPLETES
            | T::MAKES
            | T::FREES
            | T::LIFE_CYCLE;
        function.is(concerns)
            || buffers::PEEKS.contains(&function)
            || [Function::CANCEL, Function::PCONTROL].contains(&function)
    }

    qmpi_tools::recorded_by!(tracer.recorder);
}

qmpi_sdk::define_tool!(
    Check,
    name = "check",
    help = "leaks, double frees, misused buffers, lost messages, and mismatches between ranks",
    options = [
        ("limit", "1GiB", "stop comparing ranks after this much of the disk for each rank"),
        ("off", "false", "check nothing until QMPI_CONTROL_ON or MPI_Pcontrol(1)"),
    ],
);
