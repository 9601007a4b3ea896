//! Finds wrong uses of MPI. What one rank can see is found here; the events let `qmpi report` compare the ranks.

mod buffers;
mod findings;
mod layout;
mod lifetimes;
mod signature;

use buffers::Buffers;
use findings::Findings;
use layout::Payload;
use lifetimes::{Freeing, Lifetimes};
use qmpi_records::RecordingTool;
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Call, Direction, Function, Handle, Result, Role, Setup, Tool, Traits};
use qmpi_tools::{Descriptions, Detail, Traced, Tracer};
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

#[derive(Clone, Copy)]
struct InProgress {
    traced: Traced,
    freeing: Option<Freeing>,
}

/// The datatype of a collective that MPI reads on this rank. The root's own side is compared with the other ranks'.
fn collective_datatype(call: &Call) -> Option<Handle> {
    let function = call.function();
    let is_read = |role: &Role| {
        function.parameter(*role).is_some_and(|parameter| parameter.shape == Shape::Value)
            && call.values_of(*role).len() == 1
    };
    let read = [Role::SendDatatype, Role::ReceiveDatatype].into_iter().filter(is_read);
    let role = read.max_by_key(|&role| function.parameter(role).is_some_and(|parameter| parameter.root_only))?;
    call.word(role).map(Handle)
}

impl Parts {
    fn of_message(&self, call: &Call) -> Descriptions {
        let describe =
            |direction| Payload::of(call, direction).map_or(0, |payload| self.signatures.of(payload.datatype));
        Descriptions { sent: describe(Direction::Send), received: describe(Direction::Receive), op: 0 }
    }

    fn of_collective(&self, call: &Call) -> Descriptions {
        let moves_data = call.transfer(0).is_some_and(|transfer| transfer.bytes() > 0);
        let datatype = collective_datatype(call).filter(|_| moves_data);
        // SAFETY: the argument is no string, and an operation is only compared with the predefined ones.
        let op = call.function().position(Role::Op).map(|position| unsafe { call.format(position) });
        let name_op = |name: String| {
            self.signatures.writer.text(if name.starts_with("MPI_") { &name } else { "a user-defined operation" })
        };
        Descriptions {
            sent: datatype.map_or(0, |datatype| self.signatures.of(datatype)),
            received: 0,
            op: op.map_or(0, name_op),
        }
    }
}

impl Tool for Check {
    type Carry = Option<InProgress>;

    fn new(setup: &Setup) -> Result<Check> {
        Ok(Check { tracer: Tracer::new(setup, RecordingTool::Check)?, parts: OnceLock::new() })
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
        let detail = if has_events { Detail::Events } else { Detail::CurrentCall };
        // Datatypes are looked at now: by the call's end, another thread may have freed them.
        let descriptions =
            if function.is(Traits::COLLECTIVE) { parts.of_collective(call) } else { parts.of_message(call) };
        let traced = self.tracer.enter(call, detail, descriptions)?;
        parts.buffers.before(call, traced.site);
        Some(InProgress { traced, freeing: parts.lifetimes.before(call, traced.site) })
    }

    fn after(&self, call: &Call, carry: Self::Carry, error: i32) {
        let (Some(parts), Some(InProgress { traced, freeing })) = (self.parts.get(), carry) else { return };
        self.tracer.leave(call, traced, error);
        if error == 0 {
            parts.lifetimes.after(call, traced.site, freeing);
            parts.buffers.after(call, traced.site);
        } else {
            parts.lifetimes.after_failure(freeing);
        }
    }

    fn wants(&self, function: Function) -> bool {
        use Traits as T;
        let concerns = T::MOVES_DATA
            | T::PROBES
            | T::MAKES_REQUEST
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
