//! Attributes and shared ownership on every kind of handle. On an error, nothing changes.

use super::keys::{self, Attributes};
use super::{Demand, Services};
use crate::abi::{HandleVariable, Mpi};
use qmpi_model::{Handle, Kind};
use qmpi_sdk::raw;
use std::ffi::c_int;

/// One of `raw::ERR_*`.
type ErrorCode = c_int;

impl Demand {
    /// What attributes on this kind of handle need, before the first is set.
    pub fn for_attributes_on(kind: Kind) -> Demand {
        match kind {
            Kind::Request => Demand::REQUEST_ATTRIBUTES,
            Kind::Message => Demand::MESSAGE_ATTRIBUTES,
            _ => Demand::empty(),
        }
    }
}

impl Services {
    /// Whether a handle stands for one object, and so can carry attributes.
    pub fn can_carry_attributes(mpi: &Mpi, kind: Kind, handle: Handle) -> bool {
        // MPI_MESSAGE_NO_PROC stands for any number of messages.
        mpi.looks_valid(kind, handle) && !(kind == Kind::Message && mpi.constants.is_predefined(kind, handle))
    }

    /// Sets an attribute. A request that MPI shares between operations is replaced in its variable.
    pub fn set_attribute(
        &'static self,
        mpi: &'static Mpi,
        kind: Kind,
        variable: HandleVariable,
        key: c_int,
        value: usize,
    ) -> Result<(), ErrorCode> {
        let attribute = self.keys.find(key).ok_or(raw::ERR_KEY)?.attribute(value);
        let replaced = match kind {
            Kind::Request => self.requests.set_attribute(mpi, variable, attribute)?,
            _ => self.objects.set_attribute(kind, variable.get(), attribute),
        };
        if let Some(old) = replaced {
            self.keys.report_deleted(&old, &mut keys::event(kind, &variable.get(), raw::REASON_REPLACED, None));
        }
        Ok(())
    }

    /// The commonest case of `set_attribute`, where MPI's own calls take a few nanoseconds: a shared request, for which
    /// this thread has a stand-in ready. It calls nothing, and returns false unless it has done the work.
    #[inline(always)]
    pub fn set_attribute_quickly(&self, mpi: &Mpi, request: HandleVariable, key: c_int, value: usize) -> bool {
        let Some(key) = self.keys.find(key).filter(|_| mpi.is_known_shared_request(request.get())) else {
            return false;
        };
        self.requests.replace_with_ready_stand_in(request, || key.attribute(value))
    }

    /// The next commonest: a request that is followed, and so is valid and is not shared.
    #[inline(always)]
    pub fn add_request_attribute(&self, request: Handle, key: c_int, value: usize) -> bool {
        self.keys.find(key).is_some_and(|key| self.requests.add_attribute(request, key, value))
    }

    fn with_attributes<T>(
        &self,
        kind: Kind,
        handle: Handle,
        work: impl FnOnce(&mut Attributes) -> Option<T>,
    ) -> Option<T> {
        match kind {
            Kind::Request => self.requests.with_attributes(handle, work),
            _ => self.objects.with_attributes(kind, handle, work),
        }
    }

    pub fn attribute(&self, kind: Kind, handle: Handle, key: c_int) -> Result<Option<usize>, ErrorCode> {
        if key == raw::KEY_OP_FUNCTION && kind == Kind::Op {
            return Ok(self.objects.op_function(handle).map(|record| std::ptr::from_ref(record) as usize));
        }
        self.keys.find(key).ok_or(raw::ERR_KEY)?;
        Ok(self.with_attributes(kind, handle, |attributes| attributes.get(key)))
    }

    pub fn delete_attribute(&self, kind: Kind, handle: Handle, key: c_int) -> Result<(), ErrorCode> {
        self.keys.find(key).ok_or(raw::ERR_KEY)?;
        if let Some(old) = self.with_attributes(kind, handle, |attributes| attributes.remove(key)) {
            self.keys.report_deleted(&old, &mut keys::event(kind, &handle, raw::REASON_DELETED, None));
        }
        Ok(())
    }

    /// Whether owners of this kind of handle can be counted.
    pub fn can_be_shared(kind: Kind) -> bool {
        !matches!(kind, Kind::Errhandler | Kind::Session | Kind::Message | Kind::Request)
    }

    pub fn add_owner(&self, kind: Kind, handle: Handle) {
        self.objects.add_owner(kind, handle);
    }
}
