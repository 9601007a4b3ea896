//! Writes one-sided calls and I/O, each with the event that completes it.

use super::definitions::{Definitions, Shared};
use super::members::Members;
use super::output::{Output, event};
use crate::replay::At;
use qmpi_model::{Function, Role, Traits};
use qmpi_records::events::{Access, BLOCKING, Opened, RequestId};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// `OTF2_RmaAtomicType`.
const ACCUMULATE: u8 = 0;
const COMPARE_AND_SWAP: u8 = 3;
const FETCH_AND_ACCUMULATE: u8 = 7;
/// `OTF2_IoOperationMode`.
const READ: u8 = 0;
const WRITE: u8 = 1;
/// `OTF2_IoOperationFlag`.
const NON_BLOCKING: u32 = 1;
const COLLECTIVE: u32 = 2;

struct Window {
    number: u32,
    comm: u64,
    /// The ids of the accesses that wait for a synchronisation, by their target's rank in the window.
    unfinished: BTreeMap<u32, Vec<u64>>,
}

/// An access that a request, or the end of its call, will complete.
enum Unfinished {
    OneSided { window: u32, id: u64 },
    File { file: u32, bytes: u64, id: u64 },
}

#[derive(Default)]
pub struct Accesses {
    /// By rank and communicator, how many windows and files have been made.
    made: FxHashMap<(u32, u64), u64>,
    /// By rank and handle.
    windows: FxHashMap<(u32, u64), Window>,
    files: FxHashMap<(u32, u64), u32>,
    /// By rank and request.
    requests: FxHashMap<(u32, RequestId), Unfinished>,
    /// By thread.
    blocking: FxHashMap<usize, Unfinished>,
    last_id: u64,
}

impl Unfinished {
    fn complete(self, output: &mut Output, at: At) {
        match self {
            Unfinished::OneSided { window, id } => event!(output, output.otf2.rma_request_complete, at, window, id),
            Unfinished::File { file, bytes, id } => event!(output, output.otf2.io_complete, at, file, bytes, id),
        }
    }
}

impl Accesses {
    pub fn open(&mut self, definitions: &mut Definitions, rank: u32, opened: &Opened, path: &str) {
        let made = self.made.entry((rank, opened.comm)).or_default();
        let shared = Shared { comm: opened.comm, number: std::mem::replace(made, *made + 1) };
        if opened.path == 0 {
            let window = Window { number: definitions.window(shared), comm: opened.comm, unfinished: BTreeMap::new() };
            self.windows.insert((rank, opened.handle), window);
        } else {
            self.files.insert((rank, opened.handle), definitions.file(shared, path));
        }
    }

    fn begin_io(&mut self, output: &mut Output, at: At, function: Function, access: &Access, request: RequestId) {
        let Some(&file) = self.files.get(&(at.rank, access.handle)) else { return };
        let (mode, bytes) = if function.has(Role::SendBuffer) { (WRITE, access.written) } else { (READ, access.read) };
        let (id, is_collective) = (self.last_id, function.is_collective_io());
        let flags = if request == BLOCKING { 0 } else { NON_BLOCKING } | if is_collective { COLLECTIVE } else { 0 };
        event!(output, output.otf2.io_begin, at, file, mode, flags, bytes, id);
        if request == BLOCKING {
            self.blocking.insert(at.thread, Unfinished::File { file, bytes, id });
        } else {
            event!(output, output.otf2.io_issued, at, file, id);
            self.requests.insert((at.rank, request), Unfinished::File { file, bytes, id });
        }
    }

    pub fn begin(
        &mut self,
        output: &mut Output,
        members: &Members,
        at: At,
        function: Function,
        access: &Access,
        request: RequestId,
    ) {
        self.last_id += 1;
        if function.is(Traits::FILE_IO) {
            return self.begin_io(output, at, function, access, request);
        }
        let Some(Window { number, comm, unfinished }) = self.windows.get_mut(&(at.rank, access.handle)) else { return };
        let Some(target) = members.rank_in(*comm, access.target) else { return };
        let (window, id, Access { written, read, .. }) = (*number, self.last_id, *access);
        let atomic = match function {
            Function::PUT | Function::RPUT | Function::GET | Function::RGET => None,
            Function::ACCUMULATE | Function::RACCUMULATE => Some(ACCUMULATE),
            Function::COMPARE_AND_SWAP => Some(COMPARE_AND_SWAP),
            _ => Some(FETCH_AND_ACCUMULATE),
        };
        match atomic {
            Some(kind) => event!(output, output.otf2.atomic, at, window, target, kind, written, read, id),
            None if function.has(Role::SendBuffer) => event!(output, output.otf2.put, at, window, target, written, id),
            None => event!(output, output.otf2.get, at, window, target, read, id),
        }
        if request == BLOCKING {
            unfinished.entry(target).or_default().push(id);
        } else {
            self.requests.insert((at.rank, request), Unfinished::OneSided { window, id });
        }
    }

    pub fn synchronise(&mut self, output: &mut Output, at: At, handle: u64, target: Option<u32>) {
        let Some(Window { number, unfinished, .. }) = self.windows.get_mut(&(at.rank, handle)) else { return };
        let ids = match target {
            Some(target) => unfinished.remove(&target).unwrap_or_default(),
            None => std::mem::take(unfinished).into_values().flatten().collect(),
        };
        for id in ids {
            event!(output, output.otf2.rma_complete, at, *number, id);
        }
    }

    pub fn complete(&mut self, output: &mut Output, at: At, request: RequestId) {
        if let Some(unfinished) = self.requests.remove(&(at.rank, request)) {
            unfinished.complete(output, at);
        }
    }

    /// A call returns.
    pub fn leave(&mut self, output: &mut Output, at: At) {
        if let Some(unfinished) = self.blocking.remove(&at.thread) {
            unfinished.complete(output, at);
        }
    }
}
