//! From the first call to intercepting: find MPI, open the tools, start them, and publish the chains.
//!
//! Each step takes one lock and gives it back. Any number of threads may attach at once: the first to come to a step
//! does it, and the others wait for its lock.

use super::Process;
use super::object::LoadedObject;
use super::objects::{LoadedObjects, Party};
use super::tools::OpenTool;
use crate::abi::{Library, Mpi};
use crate::arch::DISPATCH;
use crate::chain::SITE_POSITIONS;
use crate::names::Form;
use crate::support::{fatal, keeping_errno};
use parking_lot::Mutex;
use qmpi_model::Kind;
use qmpi_select::recognise::{UnknownMpi, refuse_translator};
use std::sync::atomic::{AtomicBool, Ordering::*};

/// How far the tools that the environment lists have come.
enum ListedTools {
    Closed,
    /// One thread is running their constructors, under the loader's lock.
    Opening,
    Open(Vec<OpenTool>),
    /// One thread is running their `init` functions, under the set-up lock.
    Starting,
    Started,
}

pub struct Attachment {
    /// Our own constructor has run.
    pub is_constructed: AtomicBool,
    listed: Mutex<ListedTools>,
    is_ready: AtomicBool,
}

impl Attachment {
    pub const fn new() -> Attachment {
        Attachment {
            is_constructed: AtomicBool::new(false),
            listed: Mutex::new(ListedTools::Closed),
            is_ready: AtomicBool::new(false),
        }
    }
}

impl Process {
    /// Whether MPI is found and the chains are built.
    #[inline(always)]
    pub fn is_ready(&self) -> bool {
        self.attachment.is_ready.load(Acquire)
    }

    fn identify_mpi(&'static self, objects: &LoadedObjects, real: &LoadedObject) -> Result<(), UnknownMpi> {
        // A translator may stand in front of an MPI that we know, and take handles of its own.
        for object in objects.all() {
            refuse_translator(|name| object.image.defines(name))?;
        }
        let is_needed = |object: &LoadedObject| real.image.needed().any(|name| Some(name) == object.image.soname());
        let core = objects.all().iter().find(|object| object.is_open_mpi_core() && is_needed(object));
        let find = |name: &str| real.image.find(name).or_else(|| core?.image.find(name));
        let find_object = |name: &str| find(name).map(|own| qmpi_loader::first_definition(name).unwrap_or(own));
        let identified = Mpi::identify(&Library { find: &find, find_object: &find_object })?;
        DISPATCH.set_handle_width(identified.handle_width(Kind::Comm));
        let mpi = self.services.set_mpi(identified);
        for form in Form::all() {
            DISPATCH.real[form.index()].store(mpi.functions.real(form).unwrap_or(0), Release);
        }
        Ok(())
    }

    /// Finds what each form's last link calls. A tool that is both preloaded and in the chain does not count.
    pub(super) fn find_profilers(&self, objects: &LoadedObjects, caller: usize) {
        let Some(mpi) = self.services.mpi() else { return };
        let is_profiler = |object: &LoadedObject| !object.is_mpi && object.wraps_mpi();
        let has_any = objects.of_party(Party::Below).any(|object| is_profiler(object));
        let importer = self.importer_at(objects, caller);
        for form in Form::all() {
            let native = if has_any { importer.native(form.name()) } else { None };
            let wrapper = native.filter(|native| is_profiler(native.object));
            if let Some(wrapper) = wrapper {
                wrapper.object.pin_once();
            }
            mpi.functions.set_profiler(form, wrapper.map(|wrapper| wrapper.address));
        }
    }

    /// The first step, under the loader's lock.
    fn find_mpi_and_open_tools(&'static self, objects: &LoadedObjects, caller: usize) -> qmpi_sdk::Result<()> {
        if let Some(real) = self.mpi_object(objects).filter(|_| self.services.mpi().is_none()) {
            real.pin_once();
            if let Err(unknown) = self.identify_mpi(objects, real) {
                return self.refuse(objects, unknown);
            }
            self.find_profilers(objects, caller);
            // From their constructors on, tools' own calls can pass the services.
            self.build_chains();
        }
        let mut listed = self.attachment.listed.lock();
        if matches!(*listed, ListedTools::Closed) {
            *listed = ListedTools::Opening;
            drop(listed);
            let open = self.open_listed_tools()?;
            *self.attachment.listed.lock() = ListedTools::Open(open);
        }
        Ok(())
    }

    /// The second step, under the set-up lock. It returns whether the tools have started. They have not if this thread
    /// has come here from the constructor or the `init` of one of them.
    fn start_listed_tools(&'static self) -> qmpi_sdk::Result<bool> {
        let mut listed = self.attachment.listed.lock();
        let ListedTools::Open(open) = &mut *listed else { return Ok(matches!(*listed, ListedTools::Started)) };
        let open = std::mem::take(open);
        *listed = ListedTools::Starting;
        drop(listed);
        for tool in open {
            if tool.position >= SITE_POSITIONS {
                self.start_site_tool(tool);
            } else {
                self.start_tool(tool)?;
            }
        }
        *self.attachment.listed.lock() = ListedTools::Started;
        Ok(true)
    }

    /// The last step, under the loader's lock. It returns whether this thread was the one to take it.
    fn become_ready(&'static self, objects: &LoadedObjects, caller: usize) -> qmpi_sdk::Result<bool> {
        if self.is_ready() {
            return Ok(false);
        }
        // A tool may have been loaded before MPI was.
        for instance in self.instances.all() {
            match self.check_abi(&instance.choice) {
                Err(error) if instance.is_sites() => {
                    instance.deactivate();
                    self.warn_for_site(error);
                }
                checked => checked?,
            }
        }
        self.find_profilers(objects, caller);
        self.place_pmpi_tools(objects);
        self.build_chains();
        self.attachment.is_ready.store(true, Release);
        self.publish_chains();
        self.describe_for_debugging(objects);
        Ok(true)
    }

    fn try_to_attach(&'static self, caller: usize) -> qmpi_sdk::Result<()> {
        self.with_objects(|objects| self.find_mpi_and_open_tools(objects, caller))?;
        let have_started = self.with_setup_lock(|| self.start_listed_tools()).unwrap_or(Ok(false))?;
        if have_started
            && self.services.mpi().is_some()
            && self.with_objects(|objects| self.become_ready(objects, caller))?
        {
            self.notice_running_mpi();
        }
        Ok(())
    }

    /// Attaches to MPI if one is loaded, and loads the tools in any case. `caller` is an address in the application.
    #[cold]
    pub(super) fn attach(&'static self, caller: usize) {
        // Under the set-up lock, this is a tool's `init` calling back.
        if !self.setup.is_held_by_this_thread() && self.refusal.get().is_none() {
            keeping_errno(|| self.try_to_attach(caller)).unwrap_or_else(|error| fatal(error));
        }
    }

    /// The first QMPI call loads the tools, as the first MPI call does.
    #[inline(always)]
    pub fn ensure_attached(&'static self) {
        if !self.is_ready() {
            self.attach(0);
        }
    }
}
