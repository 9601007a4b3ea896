//! `check` finds wrong uses of MPI. What one rank can see is found here; the events let `qmpi report` compare the ranks.

mod arguments;
mod blocks;
mod buffers;
mod constants;
mod contents;
mod datatypes;
mod epochs;
mod findings;
mod landing;
mod layout;
mod life_cycle;
mod lifetimes;
mod operations;
mod requests;
mod rules;
mod signature;
mod topology;
mod typemap;
mod windows;

use crate::member::Member;
use crate::recorder::GroupState;
use crate::sites::SiteId;
use crate::tracer::{Descriptions, Traced, Tracer, transfer_of_starts};
use arguments::{Arguments, Wrong};
use buffers::{Buffers, Operation};
use constants::Constants;
use datatypes::Datatypes;
use findings::{Counted, Findings};
use life_cycle::LifeCycle;
use lifetimes::{Freeing, Lifetimes};
use qmpi_records::Writer;
use qmpi_records::events::Detail;
use qmpi_sdk::table::Shape;
use qmpi_sdk::{Call, Direction, Function, Handle, Kind, Result, Role, Traits, Transfer};
use requests::{Making, Requests};
use std::sync::OnceLock;
use windows::Windows;

pub struct Check {
    writer: &'static Writer,
    tracer: &'static Tracer,
    findings: &'static Findings,
    lifetimes: &'static Lifetimes,
    buffers: &'static Buffers,
    requests: &'static Requests,
    datatypes: Datatypes,
    windows: Windows,
    life_cycle: LifeCycle,
    constants: OnceLock<Constants>,
}

/// A call that is about to be passed on.
#[derive(Clone, Copy)]
pub struct Entering<'a> {
    pub call: &'a Call,
    pub site: SiteId,
    pub transfer: Option<&'a Transfer>,
    pub traced: &'a Traced,
    /// A callback or a tool makes it inside another.
    pub is_inner: bool,
}

/// What is kept until it returns.
#[derive(Clone, Copy, Default)]
pub struct Checked {
    /// A finding that is taken back if MPI accepts the call.
    doubt: Option<Counted>,
    freeing: Option<Freeing>,
    making: Option<Making>,
    has_mpi_to_itself: bool,
}

/// Whether `check` looks at a function's calls. Any may come at a wrong time or on a wrong thread, but for these.
#[inline(always)]
pub fn concerns(function: Function) -> bool {
    !matches!(function, Function::WTIME | Function::WTICK | Function::INITIALIZED | Function::FINALIZED)
}

/// Whether it only sends or receives a message, and is done when it returns.
#[inline(always)]
fn is_plain_message(function: Function) -> bool {
    function.is(Traits::SENDS | Traits::RECEIVES) && !function.is(Traits::MAKES_REQUEST) && !function.has(Role::Message)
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
    pub fn new(member: &'static Member, state: GroupState, tracer: &'static Tracer) -> Result<&'static Check> {
        let findings: &Findings = Box::leak(Box::new(Findings::new(member.cells)));
        let buffers: &Buffers = Box::leak(Box::new(Buffers::new(findings)));
        Ok(Box::leak(Box::new(Check {
            writer: member.cells.writer,
            tracer,
            findings,
            lifetimes: Lifetimes::new(findings)?,
            buffers,
            requests: Requests::new(findings, buffers)?,
            datatypes: Datatypes::new(member.cells.writer)?,
            windows: Windows::new(findings, buffers),
            life_cycle: LifeCycle::new(findings, member, state.recorder),
            constants: OnceLock::new(),
        })))
    }

    #[inline(always)]
    fn constants(&self) -> &Constants {
        self.constants.get_or_init(|| Constants::new(self.writer))
    }

    /// The signature of one direction of a point-to-point call, or 0.
    #[inline(always)]
    fn signature_of(&self, call: &Call, function: Function, direction: Direction) -> u64 {
        let (side, moves) =
            (direction.side(), if direction == Direction::Send { Traits::SENDS } else { Traits::RECEIVES });
        let (Some(count), Some(datatype)) = (function.position(side.count), function.position(side.datatype)) else {
            return 0;
        };
        let has_elements = function.is(moves) && !function.has(Role::Partitions) && call.words()[count] as i64 > 0;
        if has_elements { self.datatypes.signature(Handle(call.words()[datatype])) } else { 0 }
    }

    #[inline(never)]
    fn of_collective(&self, call: &Call, transfer: Option<&Transfer>) -> Descriptions {
        let moves_data =
            transfer.copied().or_else(|| transfer_of_starts(call)).is_some_and(|transfer| transfer.bytes() > 0);
        let (datatype, constants) = (collective_datatype(call).filter(|_| moves_data), self.constants());
        let name_op = |op| constants.operation(Handle(op)).map_or(constants.user_operation, |operation| operation.text);
        Descriptions {
            sent: datatype.map_or(0, |datatype| self.datatypes.signature(datatype)),
            received: 0,
            op: call.word(Role::Op).map_or(0, name_op),
        }
    }

    /// Datatypes are looked at before the call: by its end, another thread may have freed them.
    #[inline(always)]
    pub fn describe(&self, call: &Call, function: Function, transfer: Option<&Transfer>) -> Descriptions {
        if !self.life_cycle.is_up() {
            Descriptions::default()
        } else if function.is(Traits::COLLECTIVE) {
            self.of_collective(call, transfer)
        } else {
            let sent = self.signature_of(call, function, Direction::Send);
            Descriptions { sent, received: self.signature_of(call, function, Direction::Receive), op: 0 }
        }
    }

    /// It has been away.
    pub fn forget_what_may_have_changed(&self) {
        self.lifetimes.forget_unusable();
        self.windows.forget_all();
        self.buffers.forget_all();
    }

    /// For a call that is not checked.
    #[inline(never)]
    pub fn overlook(&self, call: &Call) {
        let function = call.function();
        self.lifetimes.overlook(call);
        self.life_cycle.note(function);
        if Windows::follows(function) {
            self.windows.forget(call);
        } else if function.is(Traits::STARTS) || requests::PEEKS.contains(&function) {
            self.buffers.forget_all();
        }
    }

    #[cold]
    fn report(&self, Wrong { rule, what, other, is_doubtful }: Wrong, site: SiteId) -> Option<Counted> {
        Some(self.findings.add(rule.at(site).with(other), || what)).filter(|_| is_doubtful)
    }

    /// The requests that a blocking completion waits for. Of too many alternatives, none is named.
    fn awaited(&self, call: &Call) -> Vec<Detail> {
        let is_named = match call.function() {
            Function::WAIT | Function::WAITALL => true,
            Function::WAITANY | Function::WAITSOME => {
                call.values_of(Role::Requests).len() <= requests::MAX_ALTERNATIVES
            }
            _ => false,
        };
        let live = call
            .handles(Kind::Request)
            .take_while(|_| is_named)
            .filter(|&request| !self.constants().is_null(Kind::Request, request));
        live.map(|request| Detail::Awaits(self.tracer.id_of(request))).collect()
    }

    /// All that a call with right arguments needs, unless it is a plain message.
    #[inline(never)]
    fn follow(&self, Entering { call, site, transfer, traced, .. }: Entering, checked: &mut Checked) {
        let (function, datatypes, mut details) = (call.function(), &self.datatypes, Vec::new());
        if Windows::follows(function) {
            details =
                self.windows.before(&windows::Context { call, transfer, site, constants: self.constants(), datatypes });
        } else if let Some((part, _)) = self.tracer.window_being_made(call) {
            details.push(Windows::describe_new(call, part));
        } else if function.is(Traits::COLLECTIVE) {
            let blocks = Direction::BOTH.into_iter().filter_map(|direction| blocks::of(call, direction, datatypes));
            details.extend(blocks.flatten().map(Detail::Block));
        } else if function.has(Role::Requests) && !function.is(Traits::MAKES_REQUEST)
            || function == Function::REQUEST_FREE
            || function == Function::CANCEL
        {
            self.requests.before(call, site);
            details = self.awaited(call);
        } else if function == Function::BSEND_INIT || function == Function::PSEND_INIT {
            details.push(Detail::NeedsNoReceive(traced.request));
        }
        self.tracer.write_details(details);
        let Some(transfer) = transfer.filter(|_| function.is(Traits::MOVES_DATA)) else { return };
        if function.is(Traits::MAKES_REQUEST) {
            if function.is(Traits::NONBLOCKING) {
                self.buffers.keep_clear(call, transfer, Direction::Send, datatypes, site);
            }
            // A flush completes a one-sided call too, whenever its request is waited for.
            let operation = if function.is(Traits::ONE_SIDED) {
                Operation::default()
            } else {
                Operation::of(call, transfer, datatypes)
            };
            checked.making = Some(self.requests.begin(function, operation, transfer, site));
        } else if !function.is(Traits::ONE_SIDED) {
            Direction::BOTH
                .into_iter()
                .for_each(|direction| self.buffers.keep_clear(call, transfer, direction, datatypes, site));
        }
    }

    #[inline(always)]
    pub fn before(&self, function: Function, entering: Entering) -> Checked {
        let Entering { call, site, transfer, traced, .. } = entering;
        if let (Function::SEND | Function::RECV, Some(transfer)) = (function, transfer)
            && self.life_cycle.needs_no_look()
            && arguments::is_plainly_right(call, function, transfer, self.constants(), &self.datatypes)
        {
            self.tracer.announce(function, transfer, traced);
            let direction = if function == Function::SEND { Direction::Send } else { Direction::Receive };
            self.buffers.keep_clear(call, transfer, direction, &self.datatypes, site);
            return Checked::default();
        }
        self.before_any(entering)
    }

    #[inline(never)]
    fn before_any(&self, entering: Entering) -> Checked {
        let (Entering { call, site, is_inner, .. }, mut checked) = (entering, Checked::default());
        let (function, datatypes) = (call.function(), &self.datatypes);
        if function.is(Traits::LIFE_CYCLE) {
            checked.doubt = self.life_cycle.start_or_end(function, site);
        }
        if function.has(Role::Freed) && (self.life_cycle.is_up() || is_inner || function == Function::INFO_FREE) {
            checked.freeing = self.lifetimes.before(call, site);
        }
        if !self.life_cycle.is_up() {
            checked.doubt = checked.doubt.or_else(|| (!is_inner).then(|| self.life_cycle.outside(function, site))?);
            return checked;
        }
        checked.has_mpi_to_itself = self.life_cycle.enter(function, site);
        let of_starts = if function.is(Traits::PERSISTENT) { transfer_of_starts(call) } else { None };
        let (transfer, lifetimes) = (entering.transfer.or(of_starts.as_ref()), (!is_inner).then_some(self.lifetimes));
        let constants = self.constants();
        if !transfer.is_some_and(|transfer| arguments::is_plainly_right(call, function, transfer, constants, datatypes))
            && let Err(wrong) = (Arguments { call, transfer, constants, datatypes, lifetimes }).verdict()
        {
            checked.doubt = self.report(wrong, site);
            self.tracer.write_details(vec![Detail::Hears]);
            return checked;
        }
        if let Some(transfer) =
            transfer.filter(|_| is_plain_message(function) || matches!(function, Function::PROBE | Function::MPROBE))
        {
            self.tracer.announce(function, transfer, entering.traced);
            for direction in Direction::BOTH.into_iter().filter(|_| !function.is(Traits::PROBES)) {
                self.buffers.keep_clear(call, transfer, direction, &self.datatypes, site);
            }
        } else {
            self.follow(Entering { transfer, ..entering }, &mut checked);
        }
        if function == Function::WIN_FREE {
            self.windows.forget(call);
        }
        checked
    }

    #[inline(never)]
    fn follow_outcome(&self, call: &Call, site: SiteId, checked: Checked, has_succeeded: bool) {
        let function = call.function();
        if !has_succeeded {
            self.lifetimes.after_failure(checked.freeing);
        } else if Lifetimes::follows(function) {
            self.lifetimes.after(call, site, checked.freeing);
        }
        if let Some(making) = checked.making {
            self.requests.attach(call, making, has_succeeded);
        } else if !function.is(Traits::MAKES_REQUEST) {
            self.requests.after(call, has_succeeded);
        }
        if function == Function::FINALIZE {
            self.windows.after_finalize(site);
        } else if function.has(Role::Window) {
            self.tracer.write_details(self.windows.after(call, site, has_succeeded));
        } else if let Some((part, size)) = self.tracer.window_being_made(call).filter(|_| has_succeeded) {
            call.made().for_each(|(_, handle)| self.windows.add(handle, part, size));
        }
    }

    #[inline(always)]
    pub fn after(&self, call: &Call, function: Function, site: SiteId, checked: Checked, error: i32) {
        if let Some(doubt) = checked.doubt.filter(|_| error == 0) {
            self.findings.withdraw(doubt);
        }
        if !is_plain_message(function) {
            self.follow_outcome(call, site, checked, error == 0);
        }
        if checked.has_mpi_to_itself {
            self.life_cycle.leave();
        }
    }
}
