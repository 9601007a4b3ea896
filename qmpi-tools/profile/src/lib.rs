//! Calls, time and bytes for each call site, and message sizes for each function.

use qmpi_records::cells::{Calls, Cell, Live, SIZE_BUCKETS, Sizes};
use qmpi_records::{RecordingTool, Writer, clock};
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Call, Function, Kind, Result, Setup, Tool, Traits, Transfer, Want, raw};
use qmpi_tools::{CurrentCall, Local, Recorder, Site};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

struct Counts {
    thread: u64,
    /// The ticks of all its finished calls.
    spent: &'static AtomicU64,
    sizes: FxHashMap<Function, &'static Live<Sizes>>,
}

#[derive(Clone, Copy)]
struct Cells {
    calls: &'static Live<Calls>,
    sizes: Option<&'static Live<Sizes>>,
}

impl Cells {
    /// An operation with `MPI_PROC_NULL`, or a cancelled one, is no message.
    #[inline(always)]
    fn add(self, transfer: &Transfer) {
        let is_pairwise = !transfer.function().is(Traits::COLLECTIVE | Traits::FILE_IO);
        if !is_pairwise || transfer.destination != raw::RANK_NONE || transfer.source != raw::RANK_NONE {
            let bytes = transfer.bytes() as u64;
            self.calls.bytes.add(bytes);
            if let Some(sizes) = self.sizes {
                let bits = (u64::BITS - bytes.leading_zeros()) as usize;
                sizes.buckets[bits.min(SIZE_BUCKETS - 1)].add(1);
            }
        }
    }
}

impl Local for Counts {
    type Site = Cells;
    type Shared = ();

    fn new((): &(), _: &Writer, thread: u64) -> Counts {
        Counts { thread, spent: Box::leak(Box::default()), sizes: FxHashMap::default() }
    }

    fn site(&mut self, writer: &Writer, id: u32, function: Function) -> Cells {
        let has_sizes = function.is(Traits::MOVES_DATA | Traits::STARTS)
            && !function.is(Traits::PERSISTENT)
            && function.blocking() != Function::BARRIER;
        let new_sizes = || writer.cell(Sizes { function: writer.text(function.name()), ..Cell::zero() });
        let sizes = has_sizes.then(|| *self.sizes.entry(function).or_insert_with(new_sizes));
        Cells { calls: writer.cell(Calls { site: id.into(), thread: self.thread, ..Cell::zero() }), sizes }
    }
}

/// Times a call without the calls that its callbacks make, which have their own rows.
#[derive(Clone, Copy)]
struct Stopwatch {
    spent: &'static AtomicU64,
    /// The thread's ticks outside finished calls, when this one began.
    outside: u64,
}

impl Stopwatch {
    #[inline(always)]
    fn start(spent: &'static AtomicU64, tick: u64) -> Stopwatch {
        Stopwatch { spent, outside: tick.wrapping_sub(spent.load(Relaxed)) }
    }

    #[inline(always)]
    fn stop(self, tick: u64) -> u64 {
        let spent = self.spent.load(Relaxed);
        let own = (tick.wrapping_sub(spent).wrapping_sub(self.outside) as i64).max(0) as u64;
        self.spent.store(spent.wrapping_add(own), Relaxed);
        own
    }
}

#[derive(Clone, Copy)]
struct InProgress {
    site: Site<Cells>,
    current_call: CurrentCall,
    stopwatch: Stopwatch,
    /// What the arguments ask for. By the call's end, another thread may have freed its handles.
    transfer: Option<Transfer>,
}

struct Profile {
    recorder: Recorder<Counts>,
    /// On a receive request: the site that started it, which gets the bytes when they are known.
    key: OnceLock<Key>,
}

impl Profile {
    /// Counts an operation that has a request. A receive counts when it completes, so `mark` puts its site on it.
    #[inline(always)]
    fn count_start(&self, transfer: &Transfer, site: Site<Cells>, mark: impl FnOnce(Key, usize) -> Result<()>) {
        let function = transfer.function();
        let only_receives =
            function.is(Traits::RECEIVES) && !function.is(Traits::SENDS) && transfer.source != raw::RANK_NONE;
        let is_deferred = only_receives && self.key.get().is_some_and(|&key| mark(key, site.id as usize).is_ok());
        if !is_deferred {
            site.data.add(transfer);
        }
    }
}

impl Tool for Profile {
    type Carry = Option<InProgress>;

    fn new(setup: &Setup) -> Result<Profile> {
        setup.want(Want::Receives)?;
        Ok(Profile { recorder: Recorder::new(setup, RecordingTool::Profile, ())?, key: OnceLock::new() })
    }

    fn ready(&'static self) -> Result<()> {
        let key = Key::new(self)?;
        self.key.get_or_init(|| key);
        Ok(())
    }

    /// The call is counted here, so that one which never returns counts too.
    #[inline(always)]
    fn before(&self, call: &Call) -> Self::Carry {
        if !self.recorder.admits(call) {
            return None;
        }
        let function = call.function();
        let transfer = if function.is(Traits::MOVES_DATA | Traits::PROBES) { call.transfer(0) } else { None };
        self.recorder.with(
            #[inline(always)]
            |thread| {
                let site = *thread.site(&self.recorder, function, call.caller());
                site.data.calls.calls.add(1);
                let (current_call, tick) = (thread.current_call, clock::ticks());
                current_call.enter(site.id, function, call, transfer.as_ref(), tick);
                InProgress { site, current_call, stopwatch: Stopwatch::start(thread.local.spent, tick), transfer }
            },
        )
    }

    #[inline(always)]
    fn after(&self, call: &Call, in_progress: Self::Carry, error: i32) {
        let Some(InProgress { site, current_call, stopwatch, transfer }) = in_progress else { return };
        let (function, tick) = (call.function(), clock::ticks());
        let _pinned = self.recorder.writer.pin();
        site.data.calls.ticks.add(stopwatch.stop(tick));
        current_call.leave(tick);
        if error != 0 || function.is(Traits::PROBES) {
            return;
        }
        if function.is(Traits::STARTS) {
            for (transfer, request) in call.transfers().zip(call.handles(Kind::Request)) {
                self.count_start(&transfer, site, |key, value| key.set(Kind::Request, &mut { request }, value));
            }
        } else if let Some(mut transfer) = transfer {
            if function.is(Traits::NONBLOCKING) {
                return self.count_start(&transfer, site, |key, value| key.set_on_request(call, value));
            }
            if function.is(Traits::RECEIVES) && transfer.source != raw::RANK_NONE {
                call.received(&mut transfer);
            }
            site.data.add(&transfer);
        }
    }

    qmpi_tools::recorded_by!(recorder);
}

impl Watcher for Profile {
    fn completed(&self, event: &Event) {
        let Some(transfer) = event.transfer() else { return };
        self.recorder.with(|thread| {
            if let Some(cells) = thread.site_by_id(&self.recorder, event.value() as u32) {
                cells.add(transfer);
            }
        });
        // A persistent request may next be started while recording is off.
        if let Some(key) = self.key.get().filter(|_| transfer.function().is(Traits::PERSISTENT)) {
            // It fails only for a request that is gone, and then so is the attribute.
            let _ = key.delete(Kind::Request, event.handle());
        }
    }
}

qmpi_sdk::define_tool!(
    Profile,
    name = "profile",
    help = "calls, time and bytes for each function and call site",
    options = [("off", "false", "record nothing until QMPI_CONTROL_ON or MPI_Pcontrol(1)")],
);
