//! `check` finds wrong uses of MPI. What one rank can see is found here; the events let `qmpi report` compare the ranks.

mod buffers;
mod findings;
mod layout;
mod lifetimes;
mod signature;

use crate::member::Member;
use crate::sites::SiteId;
use crate::tracer::Descriptions;
use buffers::Buffers;
use findings::Findings;
use layout::Payload;
pub use lifetimes::Freeing;
use lifetimes::Lifetimes;
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Call, Direction, Function, Handle, Kind, Result, Role, Traits};
use signature::Signatures;

pub struct Check {
    lifetimes: &'static Lifetimes,
    buffers: &'static Buffers,
    signatures: Signatures,
}

/// Whether `check` looks at a function's calls. Of many it only keeps that the thread is in them, since they can block.
#[inline(always)]
pub fn concerns(function: Function) -> bool {
    use Traits as T;
    let handles = T::MAKES_REQUEST | T::STARTS | T::COMPLETES | T::MAKES | T::FREES;
    function.is(T::MOVES_DATA | T::PROBES | T::LIFE_CYCLE | handles)
        || function.has(Role::Window)
        || function.index_of_kind(Kind::File).is_some()
        || buffers::PEEKS.contains(&function)
        || [Function::CANCEL, Function::PCONTROL, Function::BUFFER_DETACH].contains(&function)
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

impl Check {
    pub fn new(member: &Member) -> Result<&'static Check> {
        let findings: &Findings = Box::leak(Box::new(Findings::new(member.cells)));
        Ok(Box::leak(Box::new(Check {
            lifetimes: Lifetimes::new(findings)?,
            buffers: Buffers::new(findings)?,
            signatures: Signatures::new(member.cells.writer)?,
        })))
    }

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

    /// Datatypes are looked at before the call: by its end, another thread may have freed them.
    #[inline(never)]
    pub fn describe(&self, call: &Call) -> Descriptions {
        if call.function().is(Traits::COLLECTIVE) { self.of_collective(call) } else { self.of_message(call) }
    }

    /// It has been away.
    pub fn forget_what_may_have_changed(&self) {
        self.lifetimes.forget_freed();
    }

    /// For a call that is not checked.
    #[inline(never)]
    pub fn overlook(&self, call: &Call) {
        self.lifetimes.overlook(call);
    }

    #[inline(never)]
    pub fn before(&self, call: &Call, site: SiteId) -> Option<Freeing> {
        self.buffers.before(call, site);
        self.lifetimes.before(call, site)
    }

    #[inline(never)]
    pub fn after(&self, call: &Call, site: SiteId, freeing: Option<Freeing>, error: i32) {
        if error == 0 {
            self.lifetimes.after(call, site, freeing);
            self.buffers.after(call, site);
        } else {
            self.lifetimes.after_failure(freeing);
        }
    }
}
