//! Loading a tool. It is *opened* under the loader's lock, and then *started* under the set-up lock.

use super::object::{LoadedObject, ToolKind};
use super::objects::{LoadedObjects, Party};
use super::rebind::Extent;
use super::{Process, entry};
use crate::arch::Caller;
use crate::chain::{Instance, SITE_POSITIONS};
use crate::frontends::draft::Registration;
use crate::frontends::pmpi;
use crate::names::Form;
use crate::support::{say, this_thread};
use once_cell::race::OnceBox;
use parking_lot::Mutex;
use qmpi_model::Function;
use qmpi_sdk::{Error, Result, raw};
use qmpi_select::{Choice, Places, Style, spec, variable};
use rustc_hash::FxHashMap;
use std::ffi::{OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// The variables that list the user's tools.
pub const USER_LISTS: [&str; 2] = ["QMPI_TOOLS", "MPIR_CVAR_QMPI_TOOL_LIST"];

/// What starts a tool.
pub enum Starter {
    Native(Arc<LoadedObject>),
    Pmpi(Arc<LoadedObject>),
    Draft(Registration),
}

/// A tool whose library is loaded, and whose `init` has not run.
pub struct OpenTool {
    pub choice: Choice,
    pub position: usize,
    pub starter: Starter,
}

/// A tool's `dlopen` that is in progress.
#[derive(Clone)]
struct Opening {
    /// The objects that were loaded before it.
    before: Arc<LoadedObjects>,
    kind: ToolKind,
}

pub struct ToolLoader {
    places: OnceBox<Places>,
    /// The thread that is opening a tool, or 0.
    opening_thread: AtomicUsize,
    opening: Mutex<Option<Opening>>,
    has_lent_library: AtomicBool,
    /// The address of the recorder's function that declares a table, once a tool that may do so has been opened.
    table_maker: AtomicUsize,
}

/// The recorder's `qmpi_recorder_declare_table`.
pub type TableMaker = unsafe extern "C-unwind" fn(
    *mut raw::Tool,
    *const c_char,
    *const c_char,
    *const c_char,
    &mut *const raw::Table,
) -> c_int;

impl ToolLoader {
    pub const fn new() -> ToolLoader {
        ToolLoader {
            places: OnceBox::new(),
            opening_thread: AtomicUsize::new(0),
            opening: Mutex::new(None),
            has_lent_library: AtomicBool::new(false),
            table_maker: AtomicUsize::new(0),
        }
    }

    /// Whether a tool has brought a library that calls MPI. Any later plugin may need it too, and so make it the
    /// application's.
    pub fn has_lent_library(&self) -> bool {
        self.has_lent_library.load(Relaxed)
    }

    pub fn is_opening_on_this_thread(&self) -> bool {
        self.opening_thread.load(Relaxed) == this_thread()
    }

    /// Returns the one that it replaces, because a tool's constructor may add another tool.
    fn set_opening(&self, opening: Option<Opening>) -> Option<Opening> {
        self.opening_thread.store(if opening.is_some() { this_thread() } else { 0 }, Relaxed);
        std::mem::replace(&mut *self.opening.lock(), opening)
    }
}

fn has_object_like(objects: &LoadedObjects, object: &LoadedObject) -> bool {
    objects.all().iter().any(|other| other.image.base == object.image.base)
}

fn is_debugging() -> bool {
    variable("QMPI_DEBUG").is_some_and(|value| qmpi_sdk::parse_switch(&value.to_string_lossy()) != Some(false))
}

fn describe(instance: &Instance) -> String {
    let choice = &instance.choice;
    let functions = Function::all().filter(|&function| instance.step(function).is_some()).count();
    let options: String = choice.options.iter().map(|(key, value)| format!(" {key}={value}")).collect();
    let (place, style, path) = (instance.position % SITE_POSITIONS + 1, choice.file.style, choice.file.path.display());
    let owner = if instance.is_sites() { "the site's " } else { "" };
    let functions = if functions == 0 { "no link of its own".into() } else { format!("{functions} functions") };
    format!("{owner}tool {place}: {} ({style:?}, {path}), {functions}{options}", choice.name)
}

fn run_native_init(instance: &'static Instance, library: &LoadedObject) -> Result<()> {
    let descriptor = library.image.find("qmpi_tool_descriptor").unwrap_or(0) as *const raw::Descriptor;
    // SAFETY: `ToolFile` has checked the descriptor, the tool is never unloaded, and `init` is its own code.
    let code = unsafe {
        descriptor.as_ref().and_then(|descriptor| descriptor.init).map_or(raw::SUCCESS, |init| init(instance.as_raw()))
    };
    Error::check(code).map_err(|error| {
        let why = instance.failure.lock().take().unwrap_or_else(|| format!("its init returned {code} ({error})"));
        Error::new(code, format!("the tool `{}` cannot start: {why}", instance.choice.name))
    })
}

/// These functions run under the loader's lock. What another thread loaded meanwhile would be taken for the tool's.
impl Process {
    fn own_folder(&self) -> PathBuf {
        let library = PathBuf::from(OsStr::from_bytes(self.objects.ours().path.to_bytes()));
        library.canonicalize().unwrap_or(library).parent().unwrap_or(Path::new("/")).into()
    }

    pub(super) fn places(&self) -> &Places {
        self.tools.places.get_or_init(|| Box::new(Places::new(&self.own_folder())))
    }

    /// A tool's `init` must not wait for the loader, so the recorder is loaded with the tool.
    fn open_table_maker(&self) -> Result<()> {
        let recorder = self.open_library(&self.own_folder().join(qmpi_select::RECORDER), ToolKind::Native)?;
        self.tools.table_maker.store(recorder.image.find("qmpi_recorder_declare_table").unwrap_or(0), Relaxed);
        Ok(())
    }

    pub fn table_maker(&self) -> Option<TableMaker> {
        // SAFETY: the address is 0, or that of the recorder's function, which has this signature and is never unloaded.
        unsafe { std::mem::transmute::<usize, Option<TableMaker>>(self.tools.table_maker.load(Relaxed)) }
    }

    /// Marks objects as a tool's and rebinds them, even if they were preloaded or linked in.
    fn claim<'a>(&self, objects: impl IntoIterator<Item = &'a Arc<LoadedObject>>, kind: ToolKind) {
        let mut has_claimed = false;
        for object in objects {
            if !object.is_program() && object.tool_kind.set(kind).is_ok() {
                object.is_rebound.store(false, Relaxed);
                has_claimed = true;
            }
        }
        if has_claimed {
            self.rebind(&self.objects.read_again(), Extent::New);
        }
    }

    fn claim_new_objects(&self, Opening { before, kind }: &Opening) {
        let is_tools =
            |object: &&Arc<LoadedObject>| !has_object_like(before, object) && !object.is_mpi && !object.is_binding();
        self.claim(self.objects.current().all().iter().filter(is_tools), *kind);
    }

    /// A tool is rebound before its constructors can look for MPI.
    pub(super) fn claim_objects_of_loading_tool(&self) {
        if !self.tools.is_opening_on_this_thread() {
            return;
        }
        let opening = self.tools.opening.lock().clone();
        if let Some(opening) = opening {
            self.claim_new_objects(&opening);
        }
    }

    /// A PMPI tool that was preloaded has already looked MPI up, perhaps in its constructor, and keeps the addresses.
    fn redirect_cached_pointers(&self, objects: &LoadedObjects, tool_index: usize) {
        let definers = objects
            .all()
            .iter()
            .enumerate()
            .filter(|(index, object)| *index != tool_index && !object.is_mpi && object.wraps_mpi());
        let definers: Vec<_> = definers.map(|(_, object)| object).chain(self.mpi_object(objects)).collect();
        let mut forms: FxHashMap<usize, Form> = FxHashMap::default();
        for form in Form::all() {
            let addresses =
                definers.iter().filter_map(|object| object.image.find(form.name())).chain(self.real_function(form));
            forms.extend(addresses.map(|address| (address, form)));
        }
        for index in objects.scope(tool_index) {
            let part = self.importer(objects, index);
            if part.party() == Party::Tool(ToolKind::Pmpi) {
                self.claim([part.object()], ToolKind::Pmpi);
                part.swap_pointers(|address| Some(entry(*forms.get(&address)?, Caller::Tool)));
            }
        }
    }

    /// Loads a tool's library for good.
    fn open_library(&self, path: &Path, kind: ToolKind) -> Result<Arc<LoadedObject>> {
        let cannot_load =
            |why: &str| Error::new(raw::ERR_BAD_TOOL, format!("cannot load the tool {}: {why}", path.display()));
        let opening = Opening { before: self.objects.current(), kind };
        let outer = self.tools.set_opening(Some(opening.clone()));
        // SAFETY: running the tool's code is what the user has asked for.
        let opened = unsafe { qmpi_loader::open_for_good(path) };
        self.tools.set_opening(outer);
        let address = opened.map_err(|why| cannot_load(&why))?;

        self.claim_new_objects(&opening);
        self.claim(self.objects.current().at(address), kind);
        let objects = self.objects.current();
        let index = objects.index_at(address).ok_or_else(|| cannot_load("the loader does not list it"))?;
        let library = objects.all()[index].clone();
        let is_lent = |other: usize| {
            other != index && objects.all()[other].belongs_to_tool() && objects.all()[other].calls_mpi.load(Relaxed)
        };
        self.tools.has_lent_library.fetch_or(objects.scope(index).into_iter().any(is_lent), Relaxed);
        if kind == ToolKind::Pmpi && has_object_like(&opening.before, &library) {
            self.redirect_cached_pointers(&objects, index);
        }
        Ok(library)
    }

    fn draft_named(&self, name: &str) -> Option<Registration> {
        self.drafts.registration(|registration| registration.name.eq_ignore_ascii_case(name))
    }

    /// A draft tool is given by its file, or by the name under which a linked library has registered it.
    fn open_draft(&self, choice: &Choice) -> Result<Registration> {
        let path = &choice.file.path;
        let registration = if path.as_os_str().is_empty() {
            self.draft_named(&choice.file.name)
        } else {
            let library = self.open_library(path, ToolKind::Native)?;
            self.drafts.registration(|registration| library.image.contains(registration.init as usize))
        };
        let registration = registration.ok_or_else(|| {
            let cause = format!("the tool {} did not call QMPI_Register_tool_name when it was loaded", path.display());
            Error::new(raw::ERR_BAD_TOOL, cause)
        })?;
        self.claim(self.objects.current().at(registration.init as usize), ToolKind::Native);
        Ok(registration)
    }

    pub(super) fn check_abi(&self, choice: &Choice) -> Result<()> {
        self.services.mpi().map_or(Ok(()), |mpi| choice.file.check_abi(mpi.family, &mpi.name()))
    }

    pub(super) fn open_tool(&self, entry: &spec::Entry, earlier: &[&Choice], position: usize) -> Result<OpenTool> {
        let choice = qmpi_select::choose(entry, self.places(), earlier, |name| self.draft_named(name).is_some())?;
        self.check_abi(&choice)?;
        if choice.file.declares_tables {
            self.open_table_maker()?;
        }
        let starter = match choice.file.style {
            Style::Native => Starter::Native(self.open_library(&choice.file.path, ToolKind::Native)?),
            Style::Pmpi => Starter::Pmpi(self.open_library(&choice.file.path, ToolKind::Pmpi)?),
            Style::Draft => Starter::Draft(self.open_draft(&choice)?),
        };
        Ok(OpenTool { choice, position, starter })
    }

    pub(super) fn open_listed_tools(&self) -> Result<Vec<OpenTool>> {
        let mut open: Vec<OpenTool> = Vec::new();
        for list in USER_LISTS.into_iter().filter_map(variable) {
            for entry in spec::parse(&list.to_string_lossy())? {
                let earlier: Vec<&Choice> = open.iter().map(|tool| &tool.choice).collect();
                let tool = self.open_tool(&entry, &earlier, earlier.len())?;
                open.push(tool);
            }
        }
        open.extend(self.open_site_tools(&open));
        Ok(open)
    }

    pub(super) fn describe_for_debugging(&self, objects: &LoadedObjects) {
        let Some((mpi, real)) = self.services.mpi().zip(self.mpi_object(objects)).filter(|_| is_debugging()) else {
            return;
        };
        let folders: String = self.places().folders.iter().map(|folder| format!("{}, ", folder.display())).collect();
        let chain: String = self.instances.all().map(|instance| format!("{} -> ", instance.choice.name)).collect();
        let (process, path, ours) =
            (std::process::id(), real.path.to_string_lossy(), self.objects.ours().path.to_string_lossy());
        let mut lines = vec![
            format!("process {process}: MPI is {} at {path}, with the ABI of {}", mpi.name(), mpi.family),
            format!("tools are searched in {folders}the folder of {ours}"),
        ];
        lines.extend(self.instances.all().map(describe));
        lines.push(format!("chain: application -> {chain}MPI"));
        say(lines.join("\nqmpi: "));
    }
}

impl Process {
    /// Runs a tool's `init`, and adds its instance. The set-up lock is held.
    pub(super) fn start_tool(
        &'static self,
        OpenTool { choice, position, starter }: OpenTool,
    ) -> Result<&'static Instance> {
        let instance = Instance::new(choice, position);
        let started = match &starter {
            Starter::Native(library) => run_native_init(instance, library),
            Starter::Pmpi(library) => {
                // SAFETY: the addresses are those of the tool's own functions, and it is never unloaded.
                unsafe { pmpi::install(instance, &self.services, |name| library.image.find(name)) }
            }
            Starter::Draft(registration) => self.drafts.install(instance, registration),
        };
        if started.is_err() {
            self.instances.keep_failed(instance);
        }
        started?;
        if !self.instances.add(instance) {
            let name = &instance.choice.file.name;
            return Err(Error::new(raw::ERR_BAD_TOOL, format!("the tool `{name}` added a tool in its init")));
        }
        self.exit.ensure_early_handler();
        Ok(instance)
    }

    /// Starts a tool that has been opened for `QMPI_Tool_add`. It returns `None` if another thread has taken its place.
    fn start_added_tool(&'static self, tool: OpenTool) -> Option<Result<&'static Instance>> {
        let started = self.with_setup_lock(|| {
            if self.services.life.has_begun() {
                return Some(Err(Error { code: raw::ERR_TOO_LATE, cause: None }));
            }
            (self.instances.users().count() == tool.position).then(|| self.start_tool(tool))
        });
        let busy = "a constructor cannot add a tool while another thread is starting one";
        started.unwrap_or_else(|| Some(Err(Error::new(raw::ERR_BAD_TOOL, busy))))
    }

    /// `QMPI_Tool_add`.
    pub fn add_tool(&'static self, text: &str) -> Result<()> {
        self.ensure_attached();
        self.check_mpi_is_known()?;
        if self.services.life.has_begun() {
            return Error::check(raw::ERR_TOO_LATE);
        }
        let [entry] = &spec::parse(text)?[..] else {
            return Err(Error::new(raw::ERR_ARG, format!("QMPI_Tool_add takes one tool, and got {text:?}")));
        };
        let instance = loop {
            let position = self.instances.users().count();
            // The site's tools count for a name only in the same folder, and a PMPI tool can stand only once.
            let counts = |other: &&Instance| {
                !other.is_sites() || other.choice.file.style == Style::Pmpi || Self::do_names_collide()
            };
            let earlier: Vec<&Choice> = self.instances.all().filter(counts).map(|instance| &instance.choice).collect();
            if position >= SITE_POSITIONS {
                return Err(Error::new(raw::ERR_LIMIT, format!("more than {SITE_POSITIONS} tools in the chain")));
            }
            let tool = self.with_objects(|_| self.open_tool(entry, &earlier, position))?;
            if let Some(started) = self.start_added_tool(tool) {
                break started?;
            }
        };
        instance.is_added.store(true, Relaxed);
        self.with_objects(|objects| self.find_profilers(objects, 0));
        self.update_chains();
        if is_debugging() {
            say(describe(instance));
        }
        Ok(())
    }
}
