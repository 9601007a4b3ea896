//! A group's link in the chain. It asks once when a call is made, from where, to whom and how much it moves.

use crate::check::{Checked, Entering};
use crate::counts::Stopwatch;
use crate::current_call::CurrentCall;
use crate::group::Group;
use crate::lookup;
use crate::member::{Member, Tools};
use crate::polling;
use crate::presence::{self, concerns};
use crate::sites::SiteKey;
use crate::subjects::{self, SubjectKey};
use crate::thread::{KnownSite, Nesting};
use crate::tracer::{self, Descriptions, Entry, Numbered, Outcome, Skipping, Traced, Tracer};
use qmpi_records::events::Readers;
use qmpi_records::{RecordingTool, clock};
use qmpi_sdk::table::hint::cold_path;
use qmpi_sdk::{Call, Command, Error, Function, Result, Setup, Tool, Traits, Transfer, mpi, raw};

/// The instance of a group's newest member. `TOOLS` has the bits of all [`Tools`] that the group may have.
pub struct Link<const TOOLS: u8> {
    group: Group,
}

/// A call that has become its thread's current one.
#[derive(Clone, Copy)]
struct Entered {
    site: KnownSite,
    current: CurrentCall,
    nesting: Nesting,
    stopwatch: Stopwatch,
    traced: Option<Traced>,
    /// It is an `MPI_Test` of a null request, whose success is no progress.
    is_idle_test: bool,
}

#[derive(Clone, Copy)]
pub struct InProgress {
    /// The members that record it.
    recording: Tools,
    /// What the arguments ask for. By the call's end, another thread may have freed its handles.
    transfer: Option<Transfer>,
    entered: Option<Entered>,
    skipping: Option<Skipping>,
    numbered: Option<Numbered>,
    checked: Checked,
}

impl<const TOOLS: u8> Link<TOOLS> {
    const TOOLS: Tools = Tools::from_bits_retain(TOOLS);

    #[inline(always)]
    fn member(&self, tool: RecordingTool) -> Option<&'static Member> {
        if Self::TOOLS.bits() == Tools::only(tool).bits() {
            return Some(self.group.newest);
        }
        self.group.members[tool as usize].filter(|_| Self::TOOLS.contains(Tools::only(tool)))
    }

    #[inline(always)]
    fn tracer(&self) -> Option<&'static Tracer> {
        self.group.tracer.filter(|_| Self::TOOLS.intersects(Tools::TRACE.union(Tools::CHECK)))
    }

    #[inline(always)]
    fn tracer_of_meetings(&self, function: Function) -> Option<&'static Tracer> {
        self.tracer().filter(|_| tracer::may_meet(function))
    }

    /// The members that are on, and look at this function.
    #[inline(always)]
    fn recording(&self, function: Function) -> Tools {
        let of = |tool| {
            let is_recording = self.member(tool).is_some_and(|member| member.is_on() && concerns(tool, function));
            if is_recording { Tools::only(tool) } else { Tools::empty() }
        };
        use RecordingTool::*;
        of(Profile) | of(Matrix) | of(Trace) | of(Check) | of(Watchdog)
    }

    #[cold]
    #[inline(never)]
    fn obey_pcontrol(&self, call: &Call) {
        let Some(command) = call.pcontrol() else { return };
        for member in self.group.members.iter().flatten() {
            // MPI_Pcontrol has no way to return our error, which is in the report.
            let _ = presence::obey(&self.group, member, command);
        }
    }

    /// What the events will say of a call, if any member reads them.
    #[inline(always)]
    fn plan_events(
        &self,
        call: &Call,
        function: Function,
        recording: Tools,
        transfer: Option<&Transfer>,
    ) -> Option<Traced> {
        let (mut readers, mut descriptions) = (Readers::empty(), Descriptions::default());
        readers.set(Readers::TRACE, recording.contains(Tools::TRACE));
        if let Some(check) = self.group.check.filter(|_| recording.contains(Tools::CHECK)) {
            readers |= Readers::CHECK;
            descriptions = check.describe(call, function, transfer);
        }
        Some(self.tracer().filter(|_| !readers.is_empty())?.plan(call, function, readers, descriptions))
    }

    /// `profile` counts the call here, so that one which never returns counts too.
    #[inline(always)]
    fn enter(
        &self,
        call: &Call,
        function: Function,
        recording: Tools,
        transfer: Option<Transfer>,
        numbered: Option<Numbered>,
    ) -> Option<Entered> {
        let (state, mut traced) = (&self.group.state, self.plan_events(call, function, recording, transfer.as_ref()));
        let profile = self.group.profile.filter(|_| recording.contains(Tools::PROFILE));
        let subject =
            profile.map_or(SubjectKey::NONE, |profile| profile.subjects.key_of(call, function, transfer.as_ref()));
        let path = self.group.depth.filter(|&depth| depth > 1).and_then(|depth| call.path(depth));
        // Reading the clock waits for all that came before. After it, the lookups overlap with MPI's own work.
        let mut tick = clock::ticks();
        state.with(
            #[inline(always)]
            |thread, position| {
                let key = SiteKey { caller: call.caller(), path, region_name: thread.region_name, function };
                let site = loop {
                    if let Some(site) = lookup::among_recent(thread, key, profile, subject) {
                        break site;
                    }
                    if lookup::make_recent(&self.group, thread, call, path, profile, subject) {
                        tick = clock::ticks();
                    }
                };
                if let Some(cells) = site.cells.filter(|_| profile.is_some()) {
                    cells.calls.calls.add(1);
                }
                let (nesting, current) = (position.begin(call, state.number), position.current);
                if nesting != Nesting::Same {
                    current.enter(site.row.site, function, call, transfer.as_ref(), tick);
                }
                if let Some((tracer, traced)) = self.tracer().zip(traced.as_mut()) {
                    tracer.enter(
                        &mut thread.events,
                        call,
                        Entry { function, site: site.row.site, tick, transfer, numbered },
                        traced,
                    );
                }
                let stopwatch = thread.counts.start_stopwatch(tick);
                if profile.is_some() && function.is(Traits::COMPLETES) {
                    stopwatch.forget_awaited();
                }
                let is_idle_test = function == Function::TEST && current.is_polling() && polling::tests_nothing(call);
                Entered { site, current, nesting, stopwatch, traced, is_idle_test }
            },
        )
    }

    /// What is written into the thread's own state when a call has returned.
    #[inline(always)]
    fn leave(&self, call: &Call, recording: Tools, entered: Option<Entered>, outcome: Outcome, tick: u64) {
        let is_counted = recording.contains(Tools::MATRIX) && outcome.error == 0;
        let matrix = self.member(RecordingTool::Matrix).filter(|_| is_counted);
        let tracing = self.tracer().zip(entered.and_then(|entered| Some((entered.traced?, entered.site.row.site))));
        if matrix.is_none() && tracing.is_none() {
            return;
        }
        self.group.state.with(
            #[inline(always)]
            |thread, _| {
                if let Some((tracer, (traced, site))) = tracing {
                    tracer.leave(&mut thread.events, call, &traced, outcome, site, tick);
                }
                let (Some(matrix), region) = (matrix, thread.region(RecordingTool::Matrix)) else { return };
                if outcome.function.is(Traits::STARTS) {
                    for transfer in call.transfers() {
                        thread.traffic.add(matrix.cells, region, &transfer);
                    }
                } else if let Some(transfer) = &outcome.transfer {
                    thread.traffic.add(matrix.cells, region, transfer);
                }
            },
        );
    }
}

impl<const TOOLS: u8> Tool for Link<TOOLS> {
    type Carry = InProgress;
    const HAS_FINISH: bool = false;
    const SEES_ESCAPES: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let tool =
            RecordingTool::named(setup.tool_name()).ok_or(Error::new(raw::ERR_BAD_TOOL, "it does not record"))?;
        Ok(Link { group: Group::join(setup, tool)? })
    }

    fn ready(&'static self) -> Result<()> {
        let (group, member) = (&self.group, self.group.newest);
        member.instance.on_outside_command(move |command| presence::obey_from_outside(group, member, command));
        presence::update_links(group);
        Ok(())
    }

    fn wants(&self, function: Function) -> bool {
        function == Function::PCONTROL
            || self.group.members.iter().flatten().any(|member| concerns(member.tool, function))
    }

    #[inline(always)]
    fn before(&self, call: &Call) -> InProgress {
        // MPI_Pcontrol counts if recording was on before it.
        let (function, mut recording) = (call.function(), self.recording(call.function()));
        if function == Function::PCONTROL {
            self.obey_pcontrol(call);
        }
        let is_skipped = !recording.contains(Tools::TRACE)
            && tracer::has_partner(function)
            && self
                .member(RecordingTool::Trace)
                .is_some_and(|trace| !trace.is_away() || tracer::is_partitioned(function));
        let numbered =
            self.tracer().filter(|_| function.is(Traits::COLLECTIVE)).and_then(|tracer| tracer.number_collective(call));
        let has_transfer = function.is(Traits::MOVES_DATA | Traits::PROBES)
            && (!recording.is_empty() || is_skipped || numbered.is_some());
        let transfer = if has_transfer { call.transfer(0) } else { None };
        let skipping = self.tracer().filter(|_| is_skipped).map(|tracer| tracer.skip(call));
        let check = self.group.check.filter(|_| Self::TOOLS.contains(Tools::CHECK));
        if let Some(check) = check.filter(|_| !recording.contains(Tools::CHECK) || call.reported()) {
            recording.remove(Tools::CHECK);
            check.overlook(call);
        }
        if let Some(tracer) = self.tracer().filter(|_| function.is(Traits::STARTS) && !recording.is_empty()) {
            tracer.adopt_started(call);
        }
        let needs_site = !(recording - Tools::MATRIX).is_empty();
        let entered = if needs_site { self.enter(call, function, recording, transfer, numbered) } else { None };
        if let Some(tracer) = self.tracer_of_meetings(function) {
            tracer.meet_before(call, entered.and_then(|entered| entered.traced));
        }
        let mut checked = Checked::default();
        if let Some(check) = check.filter(|_| recording.contains(Tools::CHECK))
            && let Some(Entered { site, nesting, traced: Some(traced), .. }) = &entered
        {
            let (site, is_inner) = (site.row.site, matches!(nesting, Nesting::Inner(_)));
            checked = check.before(function, Entering { call, site, transfer: transfer.as_ref(), traced, is_inner });
        }
        InProgress { recording, transfer, entered, skipping, numbered, checked }
    }

    #[inline(always)]
    fn after(&self, call: &Call, in_progress: InProgress, error: i32) {
        let InProgress { recording, mut transfer, entered, skipping, numbered, checked } = in_progress;
        let (function, recording) = (call.function(), recording & Self::TOOLS);
        if let Some(transfer) = &mut transfer {
            // It is so already. Saying it lets the compiler drop every question about the transfer's function.
            transfer.function = function.0.into();
        }
        let entered = entered.filter(|_| Self::TOOLS != Tools::MATRIX);
        let tick = if entered.is_some() { clock::ticks() } else { 0 };
        let _pinned = self.group.state.recorder.writer.pin();

        let has_moved_data =
            error == 0 || (self.tracer().is_some() && mpi::error_name(error) == Some("MPI_ERR_TRUNCATE"));
        let has_status = function.is(Traits::RECEIVES | Traits::PROBES) && !function.is(Traits::MAKES_REQUEST);
        let is_empty_poll = polling::is_poll(function) && error == 0 && polling::has_found_nothing(call, function);
        let has_received = has_status
            && has_moved_data
            && Self::TOOLS != Tools::MATRIX
            && !is_empty_poll
            && transfer.as_mut().is_some_and(|transfer| transfer.source != raw::RANK_NONE && call.received(transfer));
        let outcome = Outcome { function, error, has_moved_data, transfer, has_received, is_empty_poll };
        let traced = entered.and_then(|entered| entered.traced);
        if let Some(tracer) = self.tracer_of_meetings(function).filter(|_| error == 0) {
            tracer.meet_after(call, traced);
        }
        self.leave(call, recording, entered, outcome, tick);

        if let Some(Entered { site, current, nesting, stopwatch, is_idle_test, .. }) = entered {
            match nesting {
                Nesting::Outermost => {
                    current.leave(tick);
                    if is_empty_poll {
                        if current.count_poll(site.row.site, tick) {
                            self.group.state.with(|_, position| position.look_at_polling(call, site.row.site, tick));
                        }
                    } else if current.is_polling() && !is_idle_test && polling::is_progress(function) {
                        current.end_polling();
                    }
                }
                Nesting::Same => {}
                Nesting::Inner(depth) => {
                    cold_path();
                    self.group.state.with(|_, position| position.return_to(depth, tick));
                }
            }
            if let Some((profile, cells)) =
                self.group.profile.zip(site.cells).filter(|_| recording.contains(Tools::PROFILE))
            {
                let ticks = stopwatch.stop(tick);
                cells.calls.ticks.add(ticks);
                if function.is(Traits::COMPLETES) {
                    stopwatch.count_awaited(ticks);
                }
                if error == 0 {
                    profile.count_bytes(call, function, transfer.as_ref(), site.row, cells);
                }
            }
        }
        if let Some(profile) = self.group.profile.filter(|_| error == 0 && subjects::is_followed(function)) {
            profile.subjects.follow(call, entered.map_or(0, |entered| entered.site.row.site));
        }
        if let Some(tracer) = self.tracer() {
            if let Some(traced) = traced.filter(|_| error == 0) {
                tracer.follow(call, function, traced, skipping);
            }
            if skipping.is_some() && has_moved_data {
                cold_path();
                // With a copy that is made here, the transfer need not lie in memory on the usual way.
                let copy = transfer.map(|transfer| Transfer { spare: [0; 2], ..transfer });
                tracer.leave_skipped(call, traced.map(|traced| traced.request), copy.as_ref());
            }
            // A failed call that moved nothing was refused for its arguments, and the other ranks never see it.
            if let Some(numbered) =
                numbered.filter(|_| error != 0 && transfer.is_none_or(|transfer| transfer.bytes() == 0))
            {
                tracer.take_number_back(numbered);
            }
            if error == 0 && tracer::makes_described(function) {
                tracer.describe_made(call);
            }
        }
        if let Some((check, entered)) = self.group.check.zip(entered).filter(|_| recording.contains(Tools::CHECK)) {
            check.after(call, function, entered.site.row.site, checked, error);
        }
    }

    #[inline(always)]
    fn control(&self, command: Command) -> Result<()> {
        match command {
            Command::On | Command::Off if self.group.newest.is_on() == (command == Command::On) => Ok(()),
            _ => presence::obey(&self.group, self.group.newest, command),
        }
    }

    fn start(&'static self) {
        let Group { newest, state, watchdog, .. } = self.group;
        state.recorder.start(newest.instance, newest.cells, newest.ranks.as_deref());
        if let Some(watchdog) = watchdog.filter(|_| newest.tool == RecordingTool::Watchdog) {
            watchdog.start();
        }
    }

    fn stop(&self) {
        let Group { newest, state, .. } = self.group;
        state.with(|thread, _| thread.regions[newest.tool as usize].count_time_until(clock::ticks()));
        state.recorder.stop();
    }
}
