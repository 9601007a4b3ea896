//! Calls, time and bytes for each call site, and message sizes for each function.

use qmpi_records::cells::{Calls, Cell, Counter, SIZE_BUCKETS, Sizes};
use qmpi_records::{Writer, clock};
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Call, Function, Kind, Result, Setup, Tool, Traits, Transfer, Want, raw};
use qmpi_tools::{Local, Recorder, Site, Standing};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

struct Counts {
    thread: u64,
    /// The ticks of all its finished calls.
    spent: &'static AtomicU64,
    sizes: FxHashMap<Function, &'static Sizes<Counter>>,
}

#[derive(Clone, Copy)]
struct Cells {
    calls: &'static Calls<Counter>,
    sizes: Option<&'static Sizes<Counter>>,
}

impl Cells {
    /// An operation with `MPI_PROC_NULL`, or a cancelled one, is no message.
    #[inline(always)]
    fn add(self, transfer: &Transfer) {
        let is_pairwise = !transfer.function().is(Traits::COLLECTIVE | Traits::FILE_IO);
        if !is_pairwise || transfer.destination != raw::RANK_NONE || transfer.source != raw::RANK_NONE {
            let bytes = transfer.bytes() as u64;
            self.calls.bytes.add(bytes);
            self.sizes
                .inspect(|sizes| sizes.buckets[(64 - bytes.leading_zeros() as usize).min(SIZE_BUCKETS - 1)].add(1));
        }
    }
}

impl Local for Counts {
    type Site = Cells;
    type Settings = ();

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

struct Profile {
    recorder: Recorder<Counts>,
    /// On a receive request: the site that started it, which gets the bytes when they are known.
    key: OnceLock<Key>,
}

fn only_receives(transfer: &Transfer) -> bool {
    transfer.function().is(Traits::RECEIVES) && !transfer.function().is(Traits::SENDS)
}

impl Profile {
    #[inline(never)]
    fn count_requests(&self, call: &Call, site: Site<Cells>) {
        let Some(key) = self.key.get() else { return };
        for (transfer, mut request) in call.transfers().zip(call.handles(Kind::Request)) {
            let is_deferred = only_receives(&transfer) && transfer.source != raw::RANK_NONE;
            if !is_deferred || key.set(Kind::Request, &mut request, site.id as usize).is_err() {
                site.data.add(&transfer);
            }
        }
    }
}

impl Tool for Profile {
    type Carry = Option<(Site<Cells>, Standing, Stopwatch, Option<Transfer>)>;

    fn new(setup: &Setup) -> Result<Profile> {
        setup.want(Want::Receives)?;
        Ok(Profile { recorder: Recorder::new(setup, "profile", ())?, key: OnceLock::new() })
    }

    fn ready(&'static self) -> Result<()> {
        Key::new(self).map(|key| _ = self.key.set(key))
    }

    /// The call is counted here, so that one which never returns counts too.
    #[inline(always)]
    fn before(&self, call: &Call) -> Self::Carry {
        if !self.recorder.admits(call) {
            return None;
        }
        let function = call.function();
        let transfer = if function.is(Traits::MOVES_DATA | Traits::PROBES) { call.transfer(0) } else { None };
        let (site, standing, spent) = self.recorder.with(
            #[inline(always)]
            |thread| (*thread.site(&self.recorder, function, call.caller()), thread.standing, thread.local.spent),
        )?;
        site.data.calls.calls.add(1);
        let tick = clock::ticks();
        standing.enter(site.id, function, call, transfer.as_ref(), tick);
        Some((site, standing, Stopwatch::start(spent, tick), transfer))
    }

    #[inline(always)]
    fn after(&self, call: &Call, carry: Self::Carry, error: i32) {
        let Some((site, standing, stopwatch, transfer)) = carry else { return };
        let (function, tick) = (call.function(), clock::ticks());
        site.data.calls.ticks.add(stopwatch.stop(tick));
        standing.leave(tick);
        match transfer {
            _ if error != 0 || function.is(Traits::PROBES) => {}
            _ if function.is(Traits::STARTS) || (function.is(Traits::NONBLOCKING) && function.is(Traits::RECEIVES)) => {
                self.count_requests(call, site);
            }
            Some(mut transfer) => {
                if function.is(Traits::RECEIVES) && transfer.source != raw::RANK_NONE {
                    call.received(&mut transfer);
                }
                site.data.add(&transfer);
            }
            None => {}
        }
    }

    qmpi_tools::recorded_by!(recorder);
}

impl Watcher for Profile {
    fn completed(&self, event: &Event) {
        if let Some(transfer) = event.transfer() {
            self.recorder.with(|thread| thread.site_by_id(&self.recorder, event.value() as u32).add(transfer));
        }
        // A persistent request may next be started while recording is off.
        if event.transfer().is_some_and(|transfer| transfer.function().is(Traits::PERSISTENT)) {
            self.key.get().map(|key| key.delete(Kind::Request, event.handle()));
        }
    }
}

qmpi_sdk::define_tool!(
    Profile,
    name = "profile",
    help = "calls, time and bytes for each function and call site",
    options = [("off", "false", "record nothing until QMPI_CONTROL_ON or MPI_Pcontrol(1)")],
);
