//! Arguments that the standard forbids. Each is looked at as a plain word, and only one that seems wrong costs more.
//!
//! Where the standard has exceptions, or MPIs commonly allow more, a finding is doubtful: it is counted before the call, and
//! taken back if MPI accepts the call.

use super::constants::{Constants, value};
use super::datatypes::Datatypes;
use super::findings::{Rule, noun};
use super::layout::Payload;
use super::lifetimes::{Lifetimes, Unusable};
use super::{operations, rules, topology};
use qmpi_sdk::table::{Parameter, Shape};
use qmpi_sdk::{Call, Direction, Function, Handle, Kind, Role, Traits, Transfer, raw};

/// Every MPI takes tags up to this.
const SURE_TAGS: i64 = 32767;

pub struct Wrong {
    pub rule: &'static Rule,
    pub what: String,
    /// A site that has to do with it, or 0.
    pub other: u32,
    pub is_doubtful: bool,
}

pub type Verdict = Result<(), Wrong>;

pub fn sure(rule: &'static Rule, what: String) -> Verdict {
    Err(Wrong { rule, what, other: 0, is_doubtful: false })
}

pub fn doubtful(rule: &'static Rule, what: String) -> Verdict {
    Err(Wrong { rule, what, other: 0, is_doubtful: true })
}

/// The integer or the handle that a call is given by value under one of these names.
pub fn named(call: &Call, names: &[&str]) -> Option<i64> {
    call.values(call.function().index_of(names)?).next()
}

/// A look at one call.
pub struct Arguments<'a> {
    pub call: &'a Call,
    /// What it moves, or what its persistent request will.
    pub transfer: Option<&'a Transfer>,
    pub constants: &'a Constants,
    pub datatypes: &'a Datatypes,
    /// There are none for a call inside another, whose handles may be MPI's own.
    pub lifetimes: Option<&'a Lifetimes>,
}

impl Arguments<'_> {
    fn handle(&self, parameter: &Parameter, handle: Handle) -> Verdict {
        let (function, Parameter { name, kind, .. }) = (self.call.function(), *parameter);
        if self.constants.is_null(kind, handle) {
            let may_be_null = kind == Kind::Info
                || (kind == Kind::Request && !function.is(Traits::STARTS) && function != Function::CANCEL);
            return if may_be_null {
                Ok(())
            } else {
                doubtful(&rules::NULL_HANDLE, format!("`{name}` is a null {}", noun(kind)))
            };
        }
        let is_lasting =
            handle == self.constants.world || (kind == Kind::Type && self.datatypes.predefined(handle).is_some());
        // Requests and messages end without a free, and their values return at once.
        let lifetimes = self.lifetimes.filter(|_| !is_lasting && !matches!(kind, Kind::Request | Kind::Message));
        let moves_data =
            || function.is(Traits::MOVES_DATA) && self.transfer.is_some_and(|transfer| transfer.bytes() > 0);
        let (rule, what, other, is_doubtful) = match lifetimes.and_then(|lifetimes| lifetimes.unusable(kind, handle)) {
            Some(Unusable::Freed { made, freed }) => {
                // Only the leaders read `peer_comm`, and a datatype is not read for no elements.
                let is_read = parameter.shape == Shape::Value && name != "peer_comm" && !self.is_without_elements();
                let is_gone = !qmpi_sdk::mpi::has_unseen_handles();
                (
                    &rules::FREED_HANDLE,
                    format!("`{name}` is a {} that has been freed", noun(kind)),
                    if freed == 0 { made } else { freed },
                    !(is_read && is_gone),
                )
            }
            Some(Unusable::Uncommitted { made })
                if function.is(Traits::MOVES_DATA) || function.has(Role::PackedBuffer) =>
            {
                (
                    &rules::UNCOMMITTED,
                    format!("`{name}` is a datatype that has not been committed"),
                    made,
                    !moves_data() || parameter.shape != Shape::Value,
                )
            }
            _ => return Ok(()),
        };
        Err(Wrong { rule, what, other, is_doubtful })
    }

    fn is_without_elements(&self) -> bool {
        [Role::SendCount, Role::ReceiveCount].into_iter().any(|role| self.call.word(role) == Some(0))
    }

    /// Whether MPI reads or writes the argument on this rank.
    fn counts(&self, index: usize) -> bool {
        self.call.length(index) > 0
    }

    fn parameter(&self, index: usize, parameter: &Parameter, word: u64) -> Verdict {
        let (function, Parameter { name, kind, shape, .. }) = (self.call.function(), *parameter);
        if shape == Shape::Pointer && word == 0 {
            let is_allowed =
                kind == Kind::Status && self.constants.status_ignore == 0 || function.is(Traits::LIFE_CYCLE);
            return if is_allowed {
                Ok(())
            } else {
                doubtful(&rules::NULL_POINTER, format!("`{name}` is a null pointer"))
            };
        }
        if !kind.is_handle() || !parameter.input || function.position(Role::Freed) == Some(index) {
            return Ok(());
        }
        match shape {
            Shape::Value => self
                .handle(parameter, Handle(word))
                .or_else(|wrong| if self.counts(index) { Err(wrong) } else { Ok(()) }),
            _ if function.is(Traits::COMPLETES) => Ok(()),
            _ => self.call.values(index).try_for_each(|handle| self.handle(parameter, Handle(handle as u64))),
        }
    }

    fn numbers(&self) -> Verdict {
        use Role::*;
        let function = self.call.function();
        let by_role = [SendCount, ReceiveCount, BlockCount, BlockLengths, RequestCount, Partitions]
            .map(|role| function.position(role));
        let names: &[&str] = if function.is(Traits::ONE_SIDED) {
            &["target_count"]
        } else if function.is(Traits::MAKES) {
            &["size", "n", "ndims"]
        } else {
            &[]
        };
        for index in by_role.into_iter().chain([function.index_of(names)]).flatten() {
            let Parameter { name, shape, .. } = function.parameters()[index];
            if (shape != Shape::Value || (self.call.words()[index] as i64) < 0)
                && function.parameters()[index].input
                && let Some(number) = self.call.values(index).find(|&number| number < 0)
            {
                let verb = if shape == Shape::Value { "is" } else { "has" };
                return doubtful(&rules::COUNT, format!("`{name}` {verb} {number}"));
            }
        }
        Ok(())
    }

    fn rank_and_tag(&self, direction: Direction) -> Verdict {
        let (call, side, &Constants { proc_null, any_source, any_tag, .. }) =
            (self.call, direction.side(), self.constants);
        let (receives, name) = (direction == Direction::Receive, |role| {
            call.function().parameter(role).map_or("", |parameter| parameter.name)
        });
        if let Some(rank) = call.word(side.peer).map(|word| word as i64)
            && rank != proc_null
            && !(receives && rank == any_source && !call.function().has(Role::Partitions))
            && let Some(comm) = call.comm()
        {
            let peers = if comm.remote_size > 0 { comm.remote_size } else { comm.size };
            if !(0..peers.into()).contains(&rank) {
                return sure(
                    &rules::RANK,
                    format!("`{}` is {rank}, and the ranks are 0 to {}", name(side.peer), peers - 1),
                );
            }
        }
        match call.word(side.tag).map(|word| word as i64) {
            Some(tag) if tag < 0 && !(receives && tag == any_tag) => {
                let what = format!("`{}` is {tag}", name(side.tag));
                if call.word(side.peer) == Some(proc_null as u64) {
                    doubtful(&rules::TAG, what)
                } else {
                    sure(&rules::TAG, what)
                }
            }
            Some(tag) if tag > SURE_TAGS => match self.constants.greatest_tag() {
                Some(greatest) if tag > greatest => {
                    sure(&rules::TAG, format!("`{}` is {tag}, and MPI_TAG_UB is {greatest}", name(side.tag)))
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn root(&self) -> Verdict {
        let Some(root) = self.call.word(Role::Root).map(|word| word as i64) else { return Ok(()) };
        let Some(comm) = self.call.comm() else { return Ok(()) };
        let peers = if comm.remote_size > 0 { comm.remote_size } else { comm.size };
        let is_special = || comm.remote_size > 0 && [self.constants.proc_null, value(c"MPI_ROOT")].contains(&root);
        if (0..peers.into()).contains(&root) || is_special() {
            return Ok(());
        }
        sure(&rules::ROOT, format!("`root` is {root}, and the ranks are 0 to {}", peers - 1))
    }

    fn operation(&self) -> Verdict {
        let (call, is_one_sided) = (self.call, self.call.function().is(Traits::ONE_SIDED));
        let Some((op, datatype)) = call.word(Role::Op).zip(call.word(Role::Datatype)) else { return Ok(()) };
        let Some(operation) = self.constants.operation(Handle(op)).map(|operation| operation.name) else {
            return if is_one_sided {
                doubtful(&rules::OPERATION, "a window takes no user-defined operation".into())
            } else {
                Ok(())
            };
        };
        let is_for_windows = matches!(operation, "MPI_REPLACE" | "MPI_NO_OP");
        if is_for_windows && is_one_sided {
            return Ok(());
        }
        let Some(described) = self.datatypes.of(Handle(datatype)) else { return Ok(()) };
        let name = described.name.as_deref().unwrap_or("a derived datatype");
        let what = || format!("{operation} is not defined for {name} here");
        match operations::is_defined(operation, name) {
            Some(false) if self.transfer.is_some_and(|transfer| transfer.bytes() > 0) => {
                sure(&rules::OPERATION, what())
            }
            Some(true) if !is_for_windows => Ok(()),
            None if is_one_sided => Ok(()),
            _ => doubtful(&rules::OPERATION, what()),
        }
    }

    fn buffer(&self, direction: Direction, transfer: &Transfer) -> Verdict {
        let (call, function, side) = (self.call, self.call.function(), direction.side());
        let Some((index, word)) = function.position(side.buffer).zip(call.word(side.buffer)) else { return Ok(()) };
        let (name, bytes) = (
            function.parameters()[index].name,
            if direction == Direction::Send { transfer.sent } else { transfer.received },
        );
        if word == self.constants.in_place && self.counts(index) {
            let scatters = matches!(function.blocking(), Function::SCATTER | Function::SCATTERV);
            let is_root =
                || call.comm().is_some_and(|comm| call.word(Role::Root).is_none_or(|root| root == comm.rank as u64));
            let is_allowed = function.is(Traits::COLLECTIVE)
                && function.blocking() != Function::BCAST
                && scatters == (direction == Direction::Receive)
                && is_root();
            return if is_allowed { Ok(()) } else { doubtful(&rules::IN_PLACE, format!("`{name}` is MPI_IN_PLACE")) };
        }
        // A null buffer is MPI_BOTTOM, from which a datatype or a displacement may lead anywhere.
        let begins_at_zero = |payload: Payload| payload.sure_bytes().first().is_some_and(|bytes| bytes.start == 0);
        if word == 0 && Payload::of(call, transfer, direction, self.datatypes).is_some_and(begins_at_zero) {
            return doubtful(&rules::NULL_POINTER, format!("`{name}` is a null pointer, for {bytes} bytes"));
        }
        Ok(())
    }

    fn buffers(&self) -> Verdict {
        let (call, function) = (self.call, self.call.function());
        let Some(transfer) = self.transfer else { return Ok(()) };
        Direction::BOTH.into_iter().try_for_each(|direction| self.buffer(direction, transfer))?;
        let payload = |direction| Payload::of(call, transfer, direction, self.datatypes);
        if function.position(Role::SendBuffer) != function.position(Role::ReceiveBuffer)
            && let Some((sent, received)) = payload(Direction::Send).zip(payload(Direction::Receive))
        {
            let (sent, received) = (sent.sure_bytes(), received.sure_bytes());
            if sent.iter().any(|one| received.iter().any(|other| one.start < other.end && other.start < one.end)) {
                return sure(&rules::ALIASED, "the buffer that is sent overlaps the one that is received into".into());
            }
        }
        Ok(())
    }

    /// A matched message's size is known before it is received.
    fn room_for_message(&self) -> Verdict {
        let (call, Some(transfer)) = (self.call, self.transfer.filter(|transfer| transfer.source != raw::RANK_NONE))
        else {
            return Ok(());
        };
        let size = call.word(Role::ReceiveDatatype).and_then(|datatype| self.datatypes.of(Handle(datatype)));
        match size
            .zip(call.word(Role::ReceiveCount))
            .map(|(described, count)| described.map.size.saturating_mul(count as i64))
        {
            Some(room) if room < transfer.received => doubtful(
                &rules::TOO_SMALL,
                format!("the buffer has {room} bytes, and the message {}", transfer.received),
            ),
            _ => Ok(()),
        }
    }

    fn particular(&self) -> Verdict {
        let call = self.call;
        let is_among = |name, allowed: &dyn Fn(i64) -> bool| match named(call, &[name]) {
            Some(given) if !allowed(given) => doubtful(&rules::CHOICE, format!("`{name}` is {given}")),
            _ => Ok(()),
        };
        match call.function() {
            Function::COMM_SPLIT => is_among("color", &|color| color >= 0 || color == value(c"MPI_UNDEFINED"))
                .map_err(|wrong| Wrong { is_doubtful: false, ..wrong }),
            Function::WIN_CREATE | Function::WIN_ALLOCATE | Function::WIN_ALLOCATE_SHARED => {
                is_among("disp_unit", &|unit| unit > 0)
            }
            Function::WIN_LOCK => {
                is_among("lock_type", &|lock| [value(c"MPI_LOCK_SHARED"), value(c"MPI_LOCK_EXCLUSIVE")].contains(&lock))
            }
            Function::MRECV | Function::IMRECV => self.room_for_message(),
            _ => topology::verdict(call),
        }
    }

    /// The first thing that is wrong.
    pub fn verdict(&self) -> Verdict {
        let parameters = self.call.function().parameters().iter().zip(self.call.words());
        // MPI may accept a handle that seems wrong, and then it cannot be asked about; nothing else is looked at.
        parameters.enumerate().try_for_each(|(index, (parameter, &word))| self.parameter(index, parameter, word))?;
        self.numbers()?;
        Direction::BOTH.into_iter().try_for_each(|direction| self.rank_and_tag(direction))?;
        self.root()?;
        self.buffers()?;
        self.operation()?;
        self.particular()
    }
}

/// A short cut for the most common calls: whether this is `MPI_Send`, `MPI_Recv` or a nonblocking form of them, with a predefined
/// datatype on the world, and with nothing wrong. The function comes apart, so that the compiler may know it.
#[inline(always)]
pub fn is_plainly_right(
    call: &Call,
    function: Function,
    transfer: &Transfer,
    constants: &Constants,
    datatypes: &Datatypes,
) -> bool {
    let (peer, may_be_any) = match function {
        Function::SEND | Function::ISEND => (transfer.destination, false),
        Function::RECV | Function::IRECV => (transfer.source, true),
        _ => return false,
    };
    let [buffer, count, datatype, rank, tag, comm, ref last @ ..] = *call.words() else { return false };
    let may_be_null = function == Function::RECV && constants.status_ignore == 0;
    (peer >= 0 || rank as i64 == constants.proc_null || (may_be_any && rank as i64 == constants.any_source))
        && Handle(comm) == constants.world
        && (tag <= SURE_TAGS as u64 || (may_be_any && tag as i64 == constants.any_tag))
        && count as i64 >= 0
        && (buffer != 0 && buffer != constants.in_place)
        && datatypes.predefined(Handle(datatype)).is_some()
        && (may_be_null || last.first() != Some(&0))
}
