//! `profile`: calls, time and bytes for each call site, and message sizes for each function.

use crate::counts::{Cells, Row};
use crate::member::Member;
use crate::recorder::GroupState;
use crate::subjects::{SubjectKey, Subjects};
use crate::thread::InGroup;
use qmpi_records::cells::SideCount;
use qmpi_sdk::handles::{Event, Key, Watcher};
use qmpi_sdk::{Call, Function, Kind, Result, Setup, Traits, Transfer, Want, raw};
use std::sync::OnceLock;

pub struct Profile {
    pub member: &'static Member,
    pub subjects: Subjects,
    state: GroupState,
    /// On a request other than a send's: the row that started it. A receive's gets the bytes when they are known.
    key: OnceLock<Key>,
}

#[inline(always)]
fn only_receives(transfer: &Transfer) -> bool {
    let function = transfer.function();
    function.is(Traits::RECEIVES) && !function.is(Traits::SENDS) && transfer.source != raw::RANK_NONE
}

impl Profile {
    pub fn new(setup: &Setup, member: &'static Member, state: GroupState) -> Result<&'static Profile> {
        setup.want(Want::Receives)?;
        let profile: &Profile =
            Box::leak(Box::new(Profile { member, subjects: Subjects::new(member)?, state, key: OnceLock::new() }));
        let key = Key::new(profile)?;
        profile.key.get_or_init(|| key);
        Ok(profile)
    }

    /// Counts an operation that has a request. A receive counts when it completes, so `mark` puts its row on it. A send is
    /// not marked, since that would cost as much again as all else.
    #[inline(always)]
    fn count_start(&self, transfer: &Transfer, cells: Cells, mark: impl FnOnce(Key) -> Result<()>) {
        let is_followed = only_receives(transfer) || transfer.function().is(Traits::COLLECTIVE | Traits::FILE_IO);
        let is_marked = is_followed && self.key.get().is_some_and(|&key| mark(key).is_ok());
        if !(is_marked && only_receives(transfer)) {
            cells.add(transfer);
        }
    }

    /// Another thread may have made the row.
    #[inline(always)]
    fn cells(&self, thread: &mut InGroup, row: Row) -> Option<Cells> {
        thread.counts.known(row).or_else(|| self.new_cells(thread, row))
    }

    #[cold]
    fn new_cells(&self, thread: &mut InGroup, row: Row) -> Option<Cells> {
        let function = self.state.recorder.sites.lock().key(row.site)?.function;
        Some(thread.counts.add_row(self.member.cells, row, function))
    }

    #[inline(never)]
    fn count_aside(&self, kind: SideCount, bytes: i64) {
        self.state.with(|thread, _| thread.counts.count_aside(self.member.cells, kind, bytes));
    }

    /// The requests of one `MPI_Startall` may be on different communicators.
    #[inline(never)]
    fn count_starts(&self, call: &Call, first: Row, first_cells: Cells) {
        let mut first_comm = None;
        for (transfer, request) in call.transfers().zip(call.handles(Kind::Request)) {
            let (mut row, mut cells) = (first, first_cells);
            if *first_comm.get_or_insert(transfer.comm_id) != transfer.comm_id {
                row.subject = self.subjects.find(call, SubjectKey::of_comm(transfer.comm_id));
                cells = self.state.with(|thread, _| self.cells(thread, row)).flatten().unwrap_or(cells);
            }
            if transfer.function().is(Traits::COLLECTIVE) {
                self.count_aside(SideCount::StartedCollectives, transfer.bytes());
            }
            self.count_start(&transfer, cells, |key| key.set(Kind::Request, &mut { request }, row.pack()));
        }
    }

    /// Counts the bytes of a call that has succeeded. The transfer has what a blocking receive has received.
    #[inline(always)]
    pub fn count_bytes(&self, call: &Call, function: Function, transfer: Option<&Transfer>, row: Row, cells: Cells) {
        if function.is(Traits::STARTS) {
            self.count_starts(call, row, cells);
        } else if let Some(transfer) = transfer.filter(|_| !function.is(Traits::PROBES)) {
            if function.is(Traits::SENDS)
                && function.is(Traits::RECEIVES)
                && !function.is(Traits::PERSISTENT)
                && transfer.source != raw::RANK_NONE
            {
                let sends = transfer.destination != raw::RANK_NONE;
                self.count_aside(
                    if sends { SideCount::AlsoReceiving } else { SideCount::OnlyReceiving },
                    transfer.received,
                );
            }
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
        let row = Row::unpack(event.value());
        self.state.with(|thread, _| {
            thread.counts.note_awaited(self.member.cells, row.subject);
            if let Some(transfer) = event.transfer().filter(|transfer| only_receives(transfer))
                && let Some(cells) = self.cells(thread, row)
            {
                cells.add(transfer);
                if transfer.function().is(Traits::PERSISTENT) {
                    thread.counts.count_aside(self.member.cells, SideCount::OnlyReceiving, transfer.received);
                }
            }
        });
        // A persistent request may next be started while recording is off.
        let may_last = event.transfer().is_none_or(|transfer| transfer.function().is(Traits::PERSISTENT));
        if let Some(key) = self.key.get().filter(|_| may_last) {
            // It fails only for a request that is gone, and then so is the attribute.
            let _ = key.delete(Kind::Request, event.handle());
        }
    }
}
