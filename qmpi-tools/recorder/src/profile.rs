//! `profile`: calls, time and bytes for each call site, and message sizes for each function.

use crate::counts::{Cells, Row};
use crate::member::Member;
use crate::recorder::GroupState;
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Call, Function, Kind, Result, Setup, Traits, Transfer, Want, raw};
use std::sync::OnceLock;

pub struct Profile {
    member: &'static Member,
    state: GroupState,
    /// On a receive request: the row that started it, which gets the bytes when they are known.
    key: OnceLock<Key>,
}

impl Profile {
    pub fn new(setup: &Setup, member: &'static Member, state: GroupState) -> Result<&'static Profile> {
        setup.want(Want::Receives)?;
        let profile: &Profile = Box::leak(Box::new(Profile { member, state, key: OnceLock::new() }));
        let key = Key::new(profile)?;
        profile.key.get_or_init(|| key);
        Ok(profile)
    }

    /// Counts an operation that has a request. A receive counts when it completes, so `mark` puts its row on it.
    #[inline(always)]
    fn count_start(&self, transfer: &Transfer, cells: Cells, mark: impl FnOnce(Key) -> Result<()>) {
        let function = transfer.function();
        let only_receives =
            function.is(Traits::RECEIVES) && !function.is(Traits::SENDS) && transfer.source != raw::RANK_NONE;
        let is_deferred = only_receives && self.key.get().is_some_and(|&key| mark(key).is_ok());
        if !is_deferred {
            cells.add(transfer);
        }
    }

    /// Counts the bytes of a call that has succeeded. The transfer has what a blocking receive has received.
    #[inline(always)]
    pub fn count_bytes(&self, call: &Call, function: Function, transfer: Option<&Transfer>, row: Row, cells: Cells) {
        if function.is(Traits::STARTS) {
            for (transfer, request) in call.transfers().zip(call.handles(Kind::Request)) {
                self.count_start(&transfer, cells, |key| key.set(Kind::Request, &mut { request }, row.pack()));
            }
        } else if let Some(transfer) = transfer.filter(|_| !function.is(Traits::PROBES)) {
            if function.is(Traits::NONBLOCKING) {
                self.count_start(transfer, cells, |key| key.set_on_request(call, row.pack()));
            } else {
                cells.add(transfer);
            }
        }
    }
}

impl Watcher for Profile {
    fn completed(&self, event: &Event) {
        let (Some(transfer), row) = (event.transfer(), Row::unpack(event.value())) else { return };
        self.state.with(|thread, _| {
            // Another thread may have started the request.
            let cells = thread.counts.known(row).or_else(|| {
                let function = self.state.recorder.sites.lock().key(row.site)?.function;
                Some(thread.counts.add_row(self.member.cells, row, function))
            });
            if let Some(cells) = cells {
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
