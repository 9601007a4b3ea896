//! An MPI whose ABI is not known. The user's tools then stop the job. Without any, QMPI stands aside, and every call
//! goes where it would have gone without us.

use super::Process;
use super::objects::LoadedObjects;
use super::rebind::Extent;
use qmpi_sdk::{Error, Result, raw};
use qmpi_select::recognise::UnknownMpi;
use qmpi_select::{spec, variable};

impl Process {
    /// Refuses a tool that the user asks for, if we stand aside.
    pub(super) fn check_mpi_is_known(&self) -> Result<()> {
        self.refusal.get().map_or(Ok(()), |unknown| Err(Error::new(raw::ERR_NO_MPI, unknown.to_string())))
    }

    /// Stands aside for good, or returns the error that ends the job.
    pub(super) fn refuse(&self, objects: &LoadedObjects, unknown: UnknownMpi) -> Result<()> {
        let unknown = self.refusal.get_or_init(|| Box::new(unknown));
        let lists_tools = |name| {
            variable(name)
                .is_some_and(|list| !spec::parse(&list.to_string_lossy()).is_ok_and(|entries| entries.is_empty()))
        };
        if self.instances.users().next().is_some() || super::tools::USER_LISTS.into_iter().any(lists_tools) {
            return self.check_mpi_is_known();
        }
        if lists_tools(super::site::SITE_LIST) {
            self.warn_for_site(unknown);
        }
        self.drop_tools();
        self.rebind(objects, Extent::All);
        self.show_available_names(objects);
        Ok(())
    }
}
