//! Holds each call on a window against its epochs, watches the origin's buffers, and tells the report which bytes of a target
//! are reached.

use super::arguments::named;
use super::buffers::{Buffers, Operation};
use super::constants::{Constants, value};
use super::datatypes::Datatypes;
use super::epochs::{Epochs, Refusal, Step};
use super::findings::Findings;
use super::rules;
use crate::tracer::ranks_in_window;
use parking_lot::Mutex;
use qmpi_records::events::{Detail, Effect, Epoch, Touch, WindowPart};
use qmpi_sdk::{Call, Direction, Function, Handle, Kind, Role, Traits, Transfer};
use rustc_hash::FxHashMap;

/// The buffers of this many incomplete calls on one window are watched.
const MAX_WATCHED: usize = 1024;

struct Window {
    /// This process's part of it.
    own: WindowPart,
    size: u32,
    epochs: Epochs,
    /// With their targets.
    incomplete: Vec<(u32, Operation)>,
    /// How often the accesses to each rank, or with `None` to all, have been completed.
    completions: FxHashMap<Option<u32>, u64>,
}

pub struct Windows {
    findings: &'static Findings,
    buffers: &'static Buffers,
    /// Those whose every call has been seen.
    all: Mutex<FxHashMap<Handle, Window>>,
}

/// What a call's checks need.
pub struct Context<'a> {
    pub call: &'a Call,
    pub transfer: Option<&'a Transfer>,
    pub site: u32,
    pub constants: &'a Constants,
    pub datatypes: &'a Datatypes,
}

fn handle_of(call: &Call) -> Option<Handle> {
    call.handles(Kind::Win).next()
}

fn target_of(call: &Call) -> Option<i64> {
    call.values(call.function().index_of_kind(Kind::Rank)?).next()
}

/// There is none for a call that leaves the epochs alone, as one with `MPI_PROC_NULL` does. The group of a start or a post is
/// asked about only once MPI has accepted it.
fn step_of(call: &Call, has_succeeded: bool) -> Option<Step> {
    use Function as F;
    let (function, target) = (call.function(), target_of(call).map(u32::try_from).transpose().ok()?);
    let asserts = |mode| named(call, &["assert"]).is_some_and(|given| given & value(mode) != 0);
    let group = || {
        has_succeeded.then(|| ranks_in_window(call)).flatten().into_iter().flatten().map(|rank| rank as u32).collect()
    };
    Some(match function {
        _ if function.is(Traits::ONE_SIDED) => {
            Step::Access { target: target?, needs_lock: function.is(Traits::MAKES_REQUEST) }
        }
        F::WIN_FENCE => Step::Fence {
            has_none_before: asserts(c"MPI_MODE_NOPRECEDE"),
            has_none_after: asserts(c"MPI_MODE_NOSUCCEED"),
        },
        F::WIN_LOCK | F::WIN_LOCK_ALL => {
            Step::Lock { target, is_exclusive: named(call, &["lock_type"]) == Some(value(c"MPI_LOCK_EXCLUSIVE")) }
        }
        F::WIN_UNLOCK | F::WIN_UNLOCK_ALL => Step::Unlock(target),
        F::WIN_FLUSH | F::WIN_FLUSH_LOCAL | F::WIN_FLUSH_ALL | F::WIN_FLUSH_LOCAL_ALL => Step::Flush(target),
        F::WIN_START => Step::Start(group()),
        F::WIN_COMPLETE => Step::Complete,
        F::WIN_POST => Step::Post(group()),
        F::WIN_WAIT => Step::Wait,
        F::WIN_TEST if !has_succeeded || call.values_of(Role::Flag).all(|flag| flag != 0) => Step::Wait,
        F::WIN_FREE => Step::Free,
        _ => return None,
    })
}

/// The target whose accesses a step completes, if it completes any.
fn completed_by(step: &Step) -> Option<Option<u32>> {
    match *step {
        Step::Unlock(target) | Step::Flush(target) => Some(target),
        Step::Fence { .. } | Step::Complete => Some(None),
        _ => None,
    }
}

fn effect_of(function: Function, transfer: &Transfer) -> Effect {
    match function {
        Function::PUT | Function::RPUT => Effect::Writes,
        Function::GET => Effect::Reads,
        Function::ACCUMULATE | Function::RACCUMULATE => Effect::Updates,
        // A fetch is over when its request is, which the report does not follow.
        _ if function.is(Traits::MAKES_REQUEST) => Effect::Unknown,
        _ if transfer.sent == 0 => Effect::Fetches,
        _ => Effect::FetchesAndUpdates,
    }
}

impl Windows {
    pub fn new(findings: &'static Findings, buffers: &'static Buffers) -> Windows {
        Windows { findings, buffers, all: Mutex::default() }
    }

    /// Whether a function's calls concern it.
    #[inline(always)]
    pub fn follows(function: Function) -> bool {
        function.has(Role::Window) || function == Function::WIN_FREE
    }

    /// What is said of a window that a call is about to make.
    pub fn describe_new(call: &Call, part: WindowPart) -> Detail {
        let (bytes, unit) = (named(call, &["size"]).unwrap_or(-1), named(call, &["disp_unit"]).unwrap_or(1));
        Detail::Window { part, bytes: bytes as u64, unit: unit as u64 }
    }

    pub fn add(&self, handle: Handle, own: WindowPart, size: u32) {
        let window =
            Window { own, size, epochs: Epochs::default(), incomplete: Vec::new(), completions: FxHashMap::default() };
        self.all.lock().insert(handle, window);
    }

    fn drop_window(&self, window: Option<Window>) {
        for (_, mut operation) in window.into_iter().flat_map(|window| window.incomplete) {
            self.buffers.release(&mut operation);
        }
    }

    /// A call on the window goes unseen, so its epochs are not known any more.
    pub fn forget(&self, call: &Call) {
        let window = handle_of(call).and_then(|handle| self.all.lock().remove(&handle));
        self.drop_window(window);
    }

    pub fn forget_all(&self) {
        let all = std::mem::take(&mut *self.all.lock());
        all.into_values().for_each(|window| self.drop_window(Some(window)));
    }

    fn report(&self, Refusal { rule, what, other }: Refusal, site: u32) {
        self.findings.add(rule.at(site).with(other), || what.into());
    }

    /// The callbacks that it runs may still close epochs.
    pub fn after_finalize(&self, site: u32) {
        for refusal in self.all.lock().values().filter_map(|window| window.epochs.allows(&Step::Free).err()) {
            self.report(refusal, site);
        }
    }

    /// The target's bytes, in stretches. The last tells only how far they reach.
    fn touches(&self, Context { call, transfer, site, datatypes, .. }: &Context, touch: Touch) -> Option<Vec<Detail>> {
        let (count, transfer) = (named(call, &["target_count"]).unwrap_or(1), (*transfer)?);
        let map =
            &datatypes.of(Handle(named(call, &["target_datatype", "datatype"]).filter(|_| count > 0)? as u64))?.map;
        let room = count.saturating_mul(map.size);
        if touch.displacement < 0 {
            self.findings.add(rules::COUNT.at(*site), || format!("`target_disp` is {}", touch.displacement));
            return None;
        }
        let overflows = |from: i64, to: i64| from > to && to > 0;
        if overflows(transfer.sent, room) || overflows(room, transfer.received) {
            let origin = if overflows(transfer.sent, room) { transfer.sent } else { transfer.received };
            self.findings
                .add(rules::TOO_SMALL.at(*site), || format!("the origin has {origin} bytes, and the target {room}"));
        }
        // A put may fill only the first part of what the target's datatype describes.
        let is_filled = transfer.sent >= room || transfer.received > 0;
        let runs = map.runs.repeated(0, count, map.extent);
        let effect = if is_filled { effect_of(call.function(), transfer) } else { Effect::Unknown };
        let stretch = |start: i64, end: i64, effect| {
            Detail::Touch(Touch { offset: start, length: end.wrapping_sub(start) as u64, effect, ..touch })
        };
        let mut details = Vec::from_iter(runs.first.iter().map(|run| stretch(run.start, run.end, effect)));
        if runs.has_more
            && let Some(last) = map.runs.first.last()
        {
            let shift = (count - 1).wrapping_mul(map.extent);
            details.push(stretch(last.start.wrapping_add(shift), last.end.wrapping_add(shift), Effect::Unknown));
        }
        Some(details)
    }

    fn begin_access(&self, context: &Context, window: &mut Window, rank: u32, epoch: Epoch) -> Vec<Detail> {
        let Context { call, transfer, site, datatypes, .. } = *context;
        if let Some(transfer) = transfer.filter(|_| !call.function().is(Traits::MAKES_REQUEST)) {
            self.buffers.keep_clear(call, transfer, Direction::Send, datatypes, site);
            if window.incomplete.len() < MAX_WATCHED {
                let mut operation = Operation::of(call, transfer, datatypes);
                self.buffers.start(&mut operation, site);
                window.incomplete.push((rank, operation));
            }
        }
        let touch = Touch {
            target: WindowPart { rank, ..window.own },
            displacement: named(call, &["target_disp"]).unwrap_or(0),
            offset: 0,
            length: 0,
            effect: Effect::Unknown,
            epoch,
            completions: [None, Some(rank)].iter().filter_map(|target| window.completions.get(target)).sum(),
        };
        self.touches(context, touch).unwrap_or_default()
    }

    /// Returns what the events are to say of the call.
    pub fn before(&self, context: &Context) -> Vec<Detail> {
        let (call, site, mut all) = (context.call, context.site, self.all.lock());
        let holds_exclusive_lock = all.values().any(|window| window.epochs.has_exclusive_lock());
        let Some(window) = handle_of(call).and_then(|handle| all.get_mut(&handle)) else { return vec![Detail::Hears] };
        if let Some(rank) = target_of(call)
            .filter(|&rank| rank != context.constants.proc_null && !(0..window.size.into()).contains(&rank))
        {
            self.findings.add(rules::RANK.at(site), || {
                format!("the target is {rank}, and the ranks are 0 to {}", window.size - 1)
            });
            return Vec::new();
        }
        let step = step_of(call, false);
        if let Some(Err(refusal)) = step.as_ref().map(|step| window.epochs.allows(step)) {
            self.report(refusal, site);
        }
        if let Some(completed) = step.as_ref().and_then(completed_by) {
            *window.completions.entry(completed).or_default() += 1;
            let is_completed = |(target, _): &&mut (u32, Operation)| completed.is_none_or(|rank| rank == *target);
            window.incomplete.iter_mut().filter(is_completed).for_each(|(_, operation)| self.buffers.look(operation));
        }
        match step {
            Some(Step::Access { target, .. }) => match window.epochs.towards(target) {
                Some(Epoch::Shared) if holds_exclusive_lock => {
                    self.begin_access(context, window, target, Epoch::Exclusive)
                }
                Some(epoch) => self.begin_access(context, window, target, epoch),
                None => Vec::new(),
            },
            Some(Step::Lock { is_exclusive: true, .. } | Step::Start(_) | Step::Wait) => vec![Detail::Hears],
            None if call.function() == Function::WIN_SYNC => vec![Detail::Hears],
            _ => Vec::new(),
        }
    }

    /// The same once it has returned.
    pub fn after(&self, call: &Call, site: u32, has_succeeded: bool) -> Vec<Detail> {
        if !has_succeeded {
            self.forget(call);
            return Vec::new();
        }
        let (step, mut all) = (step_of(call, true), self.all.lock());
        let Some((step, window)) = step.zip(handle_of(call).and_then(|handle| all.get_mut(&handle))) else {
            return Vec::new();
        };
        if let Some(completed) = completed_by(&step) {
            for (_, mut operation) in
                window.incomplete.extract_if(.., |(target, _)| completed.is_none_or(|rank| rank == *target))
            {
                self.buffers.settle(&mut operation);
            }
        } else if let (Step::Access { .. }, Some((_, operation))) = (&step, window.incomplete.last_mut()) {
            self.buffers.look(operation);
        }
        let origins = if matches!(step, Step::Wait) { window.epochs.origins() } else { Vec::new() };
        window.epochs.take(step, site);
        origins.into_iter().map(|(origin, number)| Detail::Exposed { part: window.own, origin, number }).collect()
    }
}
