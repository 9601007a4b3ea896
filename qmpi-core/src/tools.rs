//! Loads the tools, and keeps the list of their instances.

use crate::adapters::{draft, pmpi};
use crate::attach::{SETUP, attach};
use crate::instance::Instance;
use crate::loader::rebind::rebind;
use crate::loader::{self, Loaded, OURS, Owner, Scene};
use crate::{abi, chain, keeping_errno, life};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use qmpi_sdk::{Error, Function, Result, raw};
use qmpi_select::{MAX_TOOLS, Places, Style, spec, variable};
use std::cell::Cell;
use std::ffi::{OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

static INSTANCES: [OnceLock<&Instance>; MAX_TOOLS] = [const { OnceLock::new() }; _];

/// In chain order.
#[inline]
pub fn instances() -> impl Iterator<Item = &'static Instance> {
    INSTANCES.iter().map_while(|slot| slot.get().copied())
}

static PLACES: LazyLock<Places> = LazyLock::new(|| {
    let library = PathBuf::from(OsStr::from_bytes(OURS.path.to_bytes()));
    Places::new(library.canonicalize().unwrap_or(library).parent().unwrap_or(Path::new("/")))
});

/// A tool has brought a library that calls MPI. Any later plugin may need it too, and so make it the application's.
static LENDS_LIBRARY: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The scene before this thread began to load a tool, and the kind of tool.
    static LOADING: Cell<Option<(&'static Scene, Owner)>> = const { Cell::new(None) };
}

/// Marks what has been loaded since `before` as the tool's, and rebinds it. The loader is held.
fn claim(before: &Scene, owner: Owner) {
    let old = |object: &Arc<Loaded>| before.objects.iter().any(|old| old.image.base == object.image.base);
    let now = Scene::now();
    let new = now.objects.iter().filter(|object| !old(object) && !object.is_mpi && !object.is_binding());
    if new.filter(|object| object.owner.set(owner).is_ok()).count() > 0 {
        rebind(&Scene::anew(), false);
    }
}

/// A tool is rebound before its constructors can look for MPI.
pub fn claim_while_loading() {
    if let Some((before, owner)) = LOADING.get() {
        claim(before, owner);
    }
}

pub fn lends_library() -> bool {
    LENDS_LIBRARY.load(Relaxed)
}

/// Loads a tool's library for good. What another thread loads meanwhile would be taken for the tool's, so none can.
fn open(path: &Path, owner: Owner) -> Result<Arc<Loaded>> {
    loader::holding(|| open_held(path, owner))
}

fn open_held(path: &Path, owner: Owner) -> Result<Arc<Loaded>> {
    let before: &Scene = Box::leak(Box::new(Scene::now()));
    let outer = LOADING.replace(Some((before, owner)));
    // SAFETY: running the tool's code is what the user asked for.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | libc::RTLD_NODELETE) };
    LOADING.set(outer);

    let cannot_load = |why: &dyn std::fmt::Display| {
        Error::new(raw::ERR_BAD_TOOL, format!("cannot load the tool {}: {why}", path.display()))
    };
    let handle = library.map_err(|why| cannot_load(&why))?.into_raw();
    claim(before, owner);
    // A `link_map` begins with the object's base, its name, and the address of its dynamic section.
    let mut map: *const [usize; 3] = std::ptr::null();
    // SAFETY: the handle is open, and this request yields a pointer to its `link_map`.
    let inside =
        unsafe { (libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) == 0).then(|| (*map)[2]) };
    let object = inside
        .and_then(|address| Scene::now().at(address).cloned())
        .ok_or_else(|| cannot_load(&"the loader does not list it"))?;
    adopt(&object, owner);
    let is_lent = |other: &Arc<Loaded>| {
        other.owner.get().is_some() && other.calls_mpi.load(Relaxed) && !Arc::ptr_eq(other, &object)
    };
    let scene = Scene::now();
    LENDS_LIBRARY
        .fetch_or(scene.index_at(object.image.base).is_some_and(|index| scene.scope(index).any(is_lent)), Relaxed);
    Ok(object)
}

/// Marks an object as a tool's, even if it was preloaded or linked in.
pub fn adopt(object: &Loaded, owner: Owner) {
    if !object.is_program() && object.owner.set(owner).is_ok() {
        object.rebound.store(false, Relaxed);
        loader::holding(|| rebind(&Scene::anew(), false));
    }
}

fn init_native(instance: &'static Instance, object: &Loaded) -> Result<()> {
    let descriptor = object.image.find("qmpi_tool_descriptor").unwrap_or(0) as *const raw::Descriptor;
    // SAFETY: `ToolFile` has checked the descriptor, and `init` is the tool's own code.
    let code = unsafe { descriptor.as_ref().and_then(|d| d.init).map_or(raw::SUCCESS, |init| init(instance.as_raw())) };
    Error::check(code).map_err(|error| {
        let why = instance.failure.lock().take().unwrap_or_else(|| format!("its init returned {code} ({error})"));
        Error::new(code, format!("the tool `{}` cannot start: {why}", instance.choice.name))
    })
}

fn check_abi(instance: &Instance) -> Result<()> {
    abi::get().map_or(Ok(()), |abi| instance.choice.file.check_abi(abi.family, &abi::library()))
}

fn add(entry: &spec::Entry) -> Result<()> {
    let earlier: Vec<_> = instances().map(|instance| &instance.choice).collect();
    let instance = Instance::new(qmpi_select::choose(entry, &PLACES, &earlier, draft::is_registered)?, earlier.len());
    let file = &instance.choice.file;
    check_abi(instance)?;
    match file.style {
        Style::Native => init_native(instance, &*open(&file.path, Owner::Tool)?)?,
        Style::Pmpi => {
            let before = Scene::now();
            let library = open(&file.path, Owner::PmpiTool)?;
            pmpi::init(instance, &library, before.objects.iter().any(|old| old.image.base == library.image.base))?;
        }
        Style::Draft if file.path.as_os_str().is_empty() => draft::init(instance, None)?,
        Style::Draft => draft::init(instance, Some(&*open(&file.path, Owner::Tool)?))?,
    }
    if INSTANCES[instance.position].set(instance).is_err() {
        return Err(Error::new(raw::ERR_BAD_TOOL, format!("the tool `{}` added a tool in its init", file.name)));
    }
    instance.activate();
    life::finish_before_destructors();
    Ok(())
}

/// Loads the tools that the environment lists, once; and holds all tools against the MPI, if there is one now.
pub fn load_listed() -> Result<()> {
    static LOADED: AtomicBool = AtomicBool::new(false);
    instances().try_for_each(check_abi)?;
    if !LOADED.swap(true, Relaxed) {
        for list in ["QMPI_TOOLS", "MPIR_CVAR_QMPI_TOOL_LIST"].into_iter().filter_map(variable) {
            spec::parse(&list.to_string_lossy())?.iter().try_for_each(add)?;
        }
    }
    Ok(())
}

pub fn is_debugging() -> bool {
    variable("QMPI_DEBUG").is_some_and(|value| qmpi_sdk::parse_switch(&value.to_string_lossy()) != Some(false))
}

fn describe_instance(instance: &Instance) -> String {
    let (choice, functions) = (&instance.choice, Function::all().filter(|&f| instance.link(f).is_some()).count());
    let options: String = choice.options.iter().map(|(key, value)| format!(" {key}={value}")).collect();
    let (place, style, path) = (instance.position + 1, choice.file.style, choice.file.path.display());
    format!("tool {place}: {} ({style:?}, {path}), {functions} functions{options}", choice.name)
}

/// For `QMPI_DEBUG`.
pub fn describe(real: &Loaded) {
    if let Some(abi) = abi::get().filter(|_| is_debugging()) {
        let folders: String = PLACES.folders.iter().map(|folder| format!("{}, ", folder.display())).collect();
        let chain: String = instances().map(|instance| format!("{} -> ", instance.choice.name)).collect();
        let tools: String = instances().map(|instance| format!("\nqmpi: {}", describe_instance(instance))).collect();
        say!(
            "process {}: MPI is {} at {}, with the ABI of {}\nqmpi: tools are searched in {folders}the folder of {}{tools}\n\
             qmpi: chain: application -> {chain}MPI",
            std::process::id(),
            abi::library(),
            real.path.to_string_lossy(),
            abi.family,
            OURS.path.to_string_lossy(),
        );
    }
}

/// The first QMPI call loads the tools, as the first MPI call does.
#[inline(always)]
pub fn ensure_loaded() {
    #[cold]
    fn load() {
        keeping_errno(|| attach(0));
    }
    if !crate::attach::is_ready() {
        load();
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn QMPI_Tool_add(spec: *const c_char) -> c_int {
    // SAFETY: the text is null or terminated.
    let Some(spec) = (unsafe { raw::text(spec) }) else { return raw::ERR_ARG };
    ensure_loaded();
    let _setup = SETUP.lock();
    if life::is_starting() {
        return raw::ERR_TOO_LATE;
    }
    let added = spec::parse(&spec.to_string_lossy()).and_then(|entries| match entries.as_slice() {
        [entry] => add(entry),
        _ => Err(Error::new(raw::ERR_ARG, format!("QMPI_Tool_add takes one tool, and got {spec:?}"))),
    });
    if let Err(error) = added {
        say!("{error}");
        return error.code;
    }
    if crate::attach::is_ready() {
        Scene::with(|scene| crate::attach::find_next(scene, 0));
    }
    chain::update();
    if let Some(instance) = instances().last().filter(|_| is_debugging()) {
        say!("{}", describe_instance(instance));
    }
    raw::SUCCESS
}

pub fn names() -> impl Iterator<Item = &'static std::ffi::CStr> {
    ensure_loaded();
    instances().filter(|instance| instance.is_active()).map(|instance| instance.name.as_c_str())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn QMPI_Tool_get_initialized(
    count: Option<&mut c_int>,
    list: Option<&mut *mut *mut c_char>,
) -> c_int {
    let Some((count, list)) = count.zip(list) else { return raw::ERR_ARG };
    let copies = names().map(|name| name.to_owned().into_raw());
    let copies: Box<[*mut c_char]> = copies.chain([std::ptr::null_mut()]).collect();
    *count = copies.len() as c_int - 1;
    *list = Box::into_raw(copies).cast();
    raw::SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn QMPI_Tool_list_free(list: Option<&mut *mut *mut c_char>) -> c_int {
    let Some(list) = list else { return raw::ERR_ARG };
    let names = std::mem::replace(list, std::ptr::null_mut());
    if !names.is_null() {
        // SAFETY: the list and its names come from `QMPI_Tool_get_initialized`.
        unsafe {
            let strings = (0..).map(|i| *names.add(i)).take_while(|name| !name.is_null());
            let count = strings.map(|name| drop(std::ffi::CString::from_raw(name))).count();
            drop(Box::from_raw(std::ptr::slice_from_raw_parts_mut(names, count + 1)));
        }
    }
    raw::SUCCESS
}

#[unsafe(no_mangle)]
extern "C-unwind" fn qmpi_strerror(code: c_int) -> *const c_char {
    Error::describe(code).as_ptr()
}
