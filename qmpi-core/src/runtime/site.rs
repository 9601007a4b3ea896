//! The tools of `QMPI_SITE_TOOLS`. They come last in the chain, and one that cannot run is left out with a warning.

use super::Process;
use super::tools::OpenTool;
use crate::chain::{Instance, SITE_POSITIONS};
use crate::services::{Output, Owner};
use qmpi_select::{Choice, Style, spec, variable};
use std::fmt::Display;

pub const SITE_LIST: &str = "QMPI_SITE_TOOLS";

impl Process {
    pub(super) fn warn_for_site(&self, failure: impl Display) {
        self.services.output.warn_for_site(&self.services.life, failure);
    }

    /// Whether the site's instances must be named apart from the user's, because they write to the same folder.
    pub(super) fn do_names_collide() -> bool {
        !Output::is_sites_apart()
    }

    /// A PMPI tool's state is global, so one that the user has named too runs only there.
    fn is_among(&self, entry: &spec::Entry, users: &[&Choice]) -> bool {
        let Ok(path) = self.places().find(&entry.tool).map(|path| path.canonicalize().unwrap_or(path)) else {
            return false;
        };
        users
            .iter()
            .any(|user| user.file.style == Style::Pmpi && user.file.path.canonicalize().is_ok_and(|own| own == path))
    }

    /// Runs under the loader's lock.
    pub(super) fn open_site_tools(&self, users: &[OpenTool]) -> Vec<OpenTool> {
        let Some(list) = variable(SITE_LIST) else { return Vec::new() };
        let entries = spec::parse(&list.to_string_lossy()).unwrap_or_else(|error| {
            self.warn_for_site(error);
            Vec::new()
        });
        let users: Vec<&Choice> = users.iter().map(|tool| &tool.choice).collect();
        let mut open: Vec<OpenTool> = Vec::new();
        for entry in entries.iter().filter(|entry| !self.is_among(entry, &users)) {
            let mut earlier = if Self::do_names_collide() { users.clone() } else { Vec::new() };
            earlier.extend(open.iter().map(|tool| &tool.choice));
            match self.open_tool(entry, &earlier, SITE_POSITIONS) {
                Ok(tool) => open.push(tool),
                Err(error) => self.warn_for_site(error),
            }
        }
        open
    }

    /// Runs under the set-up lock.
    pub(super) fn start_site_tool(&'static self, tool: OpenTool) {
        let position = SITE_POSITIONS + self.instances.sites().count();
        if let Err(error) = self.start_tool(OpenTool { position, ..tool }) {
            self.warn_for_site(error);
        }
    }

    /// Who has asked for the tool that is calling from this address, if that can be told.
    pub fn owner_of_calling_tool(&self, caller: usize) -> Option<Owner> {
        let owner_of = |instance: &Instance| if instance.is_sites() { Owner::Site } else { Owner::User };
        if self.instances.sites().next().is_none() {
            return Some(Owner::User);
        }
        Instance::being_notified().map(owner_of).or_else(|| {
            let objects = self.objects.current();
            let path = objects.at(caller)?.path.to_bytes();
            self.instances
                .all()
                .find(|instance| instance.choice.file.path.as_os_str().as_encoded_bytes() == path)
                .map(owner_of)
        })
    }
}
