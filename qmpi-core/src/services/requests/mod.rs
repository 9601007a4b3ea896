//! What we keep about each request, by its handle.
//!
//! A call that may free a request first takes its record out of the table, and puts it back if the request survives.
//! MPI may give a freed handle to another thread at once, and that thread must not find our record.

mod completion;
mod exchange;
mod links;
mod pool;
mod stand_ins;

use super::comms::Members;
use super::handle_table::HandleTable;
use super::keys::{Attribute, Attributes, Key};
use crate::abi::{HandleVariable, Mpi};
use pool::{Pool, RecordKind};
use qmpi_model::{Handle, Kind};
use qmpi_sdk::{Transfer, raw};
use stand_ins::{RecentStandIns, StandIn};
use std::ffi::c_int;
use std::sync::Arc;

/// What we know of one request.
#[derive(Default)]
struct Record {
    attributes: Attributes,
    /// The stand-in that this record belongs to for good, if it has one.
    stand_in: Option<&'static StandIn>,
    transfer: Option<Transfer>,
    /// For a receive from any source on a communicator other than the world.
    members: Option<Arc<Members>>,
    /// A persistent request that has been started and has not completed.
    is_started: bool,
    /// In the pool, the next record.
    next_idle: Option<Box<Record>>,
}

impl Record {
    #[inline(always)]
    fn clear(&mut self) {
        self.attributes.clear();
        self.transfer = None;
        self.is_started = false;
        if self.members.is_some() {
            qmpi_model::hint::cold_path();
            self.members = None;
        }
    }
}

enum Entry {
    Ordinary(Box<Record>),
    /// It stays in the table between its uses, and holds the record itself.
    StandIn(&'static StandIn),
}

impl Entry {
    #[inline(always)]
    fn with_record<T>(&mut self, work: impl FnOnce(&mut Record) -> T) -> Option<T> {
        match self {
            Entry::Ordinary(record) => Some(work(record)),
            Entry::StandIn(stand_in) => stand_in.record.with(work),
        }
    }
}

pub struct Requests {
    table: HandleTable<Entry, 1024>,
    recent_stand_ins: RecentStandIns,
    pool: Pool,
}

impl Requests {
    pub const fn new() -> Requests {
        Requests { table: HandleTable::new(), recent_stand_ins: RecentStandIns::new(), pool: Pool::new() }
    }

    #[inline(always)]
    fn with_entry<T>(&self, request: Handle, work: impl FnOnce(&mut Option<Entry>) -> T) -> T {
        self.table.with((Kind::Request, request), work)
    }

    /// False if the request surely has no record. It takes no lock.
    #[inline(always)]
    fn may_know(&self, request: Handle) -> bool {
        self.table.may_have((Kind::Request, request))
    }

    #[inline(always)]
    fn take(&self, request: Handle) -> Option<Box<Record>> {
        match self.recent_stand_ins.find(request) {
            Some(stand_in) => stand_in.record.take(),
            None if self.may_know(request) => self.take_from_table(request),
            None => None,
        }
    }

    #[inline(never)]
    fn take_from_table(&self, request: Handle) -> Option<Box<Record>> {
        self.with_entry(request, |entry| match entry {
            Some(Entry::StandIn(stand_in)) => stand_in.record.take(),
            _ => match entry.take()? {
                Entry::Ordinary(record) => Some(record),
                Entry::StandIn(_) => None,
            },
        })
    }

    #[inline(always)]
    fn put(&self, request: Handle, record: Box<Record>) {
        match record.stand_in {
            Some(stand_in) => stand_in.record.put(record),
            None => self.put_into_table(request, record),
        }
    }

    #[inline(never)]
    fn put_into_table(&self, request: Handle, record: Box<Record>) {
        self.with_entry(request, |entry| *entry = Some(Entry::Ordinary(record)));
    }

    /// Runs `work` under a lock, if the request has a record.
    #[inline(always)]
    fn with_record<T>(&self, request: Handle, work: impl FnOnce(&mut Record) -> T) -> Option<T> {
        match self.recent_stand_ins.find(request) {
            Some(stand_in) => stand_in.record.with(work),
            None => self.with_entry(request, |entry| entry.as_mut()?.with_record(work)),
        }
    }

    /// The same, with a new record if need be. It fails only for a stand-in that is not in use.
    fn with_new_record<T>(&self, request: Handle, work: impl FnOnce(&mut Record) -> T) -> Option<T> {
        match self.recent_stand_ins.find(request) {
            Some(stand_in) => stand_in.record.with(work),
            None => self.with_entry(request, |entry| {
                entry.get_or_insert_with(|| Entry::Ordinary(self.new_ordinary_record())).with_record(work)
            }),
        }
    }

    #[inline(always)]
    fn new_ordinary_record(&self) -> Box<Record> {
        self.pool.take(RecordKind::Ordinary).unwrap_or_default()
    }

    pub fn with_attributes<T>(&self, request: Handle, work: impl FnOnce(&mut Attributes) -> Option<T>) -> Option<T> {
        self.with_record(request, |record| work(&mut record.attributes))?
    }

    /// Adds an attribute to a request that has a record with room for it, and none under that key. It returns whether it has.
    #[inline(always)]
    pub fn add_attribute(&self, request: Handle, key: Key, value: usize) -> bool {
        self.with_record(request, |record| record.attributes.add(key, value)) == Some(true)
    }

    /// Returns the attribute that it replaces. A shared request is replaced in its variable.
    pub fn set_attribute(
        &'static self,
        mpi: &'static Mpi,
        variable: HandleVariable,
        attribute: Attribute,
    ) -> Result<Option<Attribute>, c_int> {
        let with_stand_in =
            if mpi.is_shared_request(variable.get()) { self.give_stand_in(mpi, variable) } else { None };
        let Some(mut record) = with_stand_in else {
            return self
                .with_new_record(variable.get(), |record| record.attributes.set(attribute))
                .ok_or(raw::ERR_HANDLE);
        };
        record.attributes.set(attribute);
        self.put(variable.get(), record);
        Ok(None)
    }
}
