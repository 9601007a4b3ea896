//! The instances of tools, with the callbacks that each has registered.

use super::Step;
use crate::arch::fast_thread_local;
use once_cell::race::OnceRef;
use parking_lot::Mutex;
use qmpi_model::Function;
use qmpi_sdk::raw::{self, Callback, ControlFn, EventFn, OpenRequestsFn, Target};
use qmpi_select::{Choice, MAX_TOOLS};
use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::*};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LifeEvent {
    /// MPI has come up.
    Start,
    /// MPI is about to go down.
    Stop,
    /// The process is ending.
    Finish,
}

#[derive(Clone, Copy)]
struct EventCallback {
    event: LifeEvent,
    callback: EventFn,
    state: usize,
}

/// What takes an instance's commands.
#[derive(Clone, Copy)]
pub struct ControlCallback {
    pub callback: ControlFn,
    pub state: usize,
}

/// What is told of the requests that an `MPI_Waitall` still waits for.
#[derive(Clone, Copy)]
pub struct OpenRequestsCallback {
    pub callback: OpenRequestsFn,
    pub state: usize,
    pub limit: Duration,
}

struct OptionValue {
    key: String,
    value: CString,
}

/// The site's tools have the positions from this one on, so that they stay behind any that the program adds.
pub const SITE_POSITIONS: usize = MAX_TOOLS;

fast_thread_local! {
    /// The instance whose life-cycle callback is running on this thread.
    unsafe zeroed fn notified() -> Cell<Option<&'static Instance>> = "qmpi_notified"
}

/// What a `qmpi_tool *` points to. It is never freed.
#[repr(C)]
pub struct Instance {
    /// It comes first, so that a resolved target leads back to its instance.
    target: Target,
    control: AtomicPtr<ControlCallback>,
    /// Set once its `init` has succeeded; cleared on a rank outside `ranks=`, and at the end.
    is_active: AtomicBool,
    /// The `QMPI_WANT_*` that it has asked for.
    pub wants: AtomicU32,
    /// The program has added it, so it was not named at launch.
    pub is_added: AtomicBool,
    /// It is a PMPI tool that calls its neighbours' wrappers, or is called by them, and so cannot leave.
    pub is_bound: AtomicBool,
    /// While it has left the chain: for each function, whether its link stays.
    staying: Mutex<Option<Vec<bool>>>,
    /// What takes its commands from outside the job, if it takes them on any thread.
    pub outside_control: Mutex<Option<ControlCallback>>,
    pub open_requests: Mutex<Option<OpenRequestsCallback>>,
    /// Its place in the chain, from 0 or from [`SITE_POSITIONS`].
    pub position: usize,
    pub choice: Choice,
    pub name: CString,
    options: Vec<OptionValue>,
    /// By function.
    steps: Mutex<Vec<Option<Step>>>,
    events: Mutex<Vec<EventCallback>>,
    /// Why its `init` is about to fail.
    pub failure: Mutex<Option<String>>,
}

impl Instance {
    pub fn new(choice: Choice, position: usize) -> &'static Instance {
        let c_string = |text: &str| CString::new(text).unwrap_or_default();
        let options =
            choice.options.iter().map(|(key, value)| OptionValue { key: key.clone(), value: c_string(value) });
        let ranks =
            choice.ranks.as_ref().map(|ranks| OptionValue { key: "ranks".into(), value: c_string(&ranks.to_string()) });
        Box::leak(Box::new(Instance {
            target: Target { send: send_to_one },
            control: AtomicPtr::default(),
            is_active: false.into(),
            wants: 0.into(),
            is_bound: false.into(),
            is_added: false.into(),
            staying: Mutex::default(),
            outside_control: Mutex::default(),
            open_requests: Mutex::default(),
            position,
            name: c_string(&choice.name),
            options: options.chain(ranks).collect(),
            steps: Mutex::new(vec![None; Function::COUNT]),
            events: Mutex::default(),
            failure: Mutex::default(),
            choice,
        }))
    }

    #[inline]
    pub fn is_active(&self) -> bool {
        self.is_active.load(Relaxed)
    }

    /// Whether `QMPI_SITE_TOOLS` names it.
    pub fn is_sites(&self) -> bool {
        self.position >= SITE_POSITIONS
    }

    /// The instance whose life-cycle callback is running on this thread.
    pub fn being_notified() -> Option<&'static Instance> {
        notified().get()
    }

    pub fn deactivate(&self) {
        self.is_active.store(false, Release);
    }

    pub fn as_raw(&self) -> *mut raw::Tool {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    pub fn option(&self, key: &[u8]) -> Option<&CStr> {
        let option = self.options.iter().find(|option| option.key.as_bytes().eq_ignore_ascii_case(key))?;
        Some(&option.value)
    }

    /// Sets its callback for a function, or with `None` takes it away.
    ///
    /// # Safety
    /// The callback takes this state, which lasts for ever, and calls to this function.
    pub unsafe fn intercept(&'static self, function: Function, callback: Option<Callback>, state: usize) {
        // SAFETY: the step goes into this function's chain alone.
        let step = callback.map(|callback| unsafe { Step::new(callback, state, Some(self)) });
        self.steps.lock()[function.index()] = step;
    }

    /// Its link for a function, unless that has left the chain.
    pub fn step(&self, function: Function) -> Option<Step> {
        let is_linked = self.staying.lock().as_ref().is_none_or(|staying| staying[function.index()]);
        self.steps.lock()[function.index()].filter(|_| is_linked)
    }

    /// Whether it has a callback for a function, in the chain or not.
    pub fn intercepts(&self, function: Function) -> bool {
        self.steps.lock()[function.index()].is_some()
    }

    pub fn has_left(&self) -> bool {
        self.staying.lock().is_some()
    }

    /// Each of these two takes effect when the chains are next built, and returns whether anything will change.
    pub fn leave(&self, stays: impl FnMut(Function) -> bool) -> bool {
        let staying = Some(Function::all().map(stays).collect());
        std::mem::replace(&mut *self.staying.lock(), staying.clone()) != staying
    }

    pub fn rejoin(&self) -> bool {
        self.staying.lock().take().is_some()
    }

    /// Gives it a command that has no argument, as `QMPI_Control` does.
    pub fn command(&self, command: c_int) -> c_int {
        // SAFETY: the target is the instance's own, and a command that needs an argument is refused without one.
        unsafe { send_to_one(std::ptr::from_ref(self).cast(), command, std::ptr::null_mut()) }
    }

    /// # Safety
    /// The callback takes this state, which lasts for ever.
    pub unsafe fn on_control(&self, control: ControlCallback) {
        // An earlier one is not freed, because another thread may be running it.
        self.control.store(Box::into_raw(Box::new(control)), Release);
    }

    /// # Safety
    /// The callback takes this state, which lasts for ever.
    pub unsafe fn on_event(&self, event: LifeEvent, callback: EventFn, state: usize) {
        self.events.lock().push(EventCallback { event, callback, state });
    }

    pub fn listens_to(&self, event: LifeEvent) -> bool {
        self.events.lock().iter().any(|registered| registered.event == event)
    }

    pub fn notify(&'static self, event: LifeEvent) {
        let outer = notified().replace(Some(self));
        // A copy, because a callback may register another.
        let callbacks = self.events.lock().clone();
        for registered in callbacks.into_iter().filter(|registered| registered.event == event) {
            // SAFETY: the tool gave this state with this callback.
            unsafe { (registered.callback)(registered.state as _) }
        }
        notified().set(outer);
    }
}

#[inline]
fn is_well_formed(command: c_int, arg: *mut c_void) -> bool {
    match command {
        raw::CONTROL_REGION_BEGIN | raw::CONTROL_REGION_END | raw::CONTROL_VALUE => !arg.is_null(),
        _ => command >= 0,
    }
}

unsafe extern "C-unwind" fn send_to_one(target: *const Target, command: c_int, arg: *mut c_void) -> c_int {
    // SAFETY: a target with this function is the first field of its instance, whose callbacks are never freed.
    let (instance, control) = unsafe {
        let instance = &*target.cast::<Instance>();
        (instance, instance.control.load(Acquire).as_ref())
    };
    if !instance.is_active() {
        return raw::ERR_NO_TOOL;
    }
    if !is_well_formed(command, arg) {
        return raw::ERR_ARG;
    }
    // SAFETY: the tool gave this state with this callback, and the program gave the command's argument.
    control.map_or(raw::ERR_UNHANDLED, |control| unsafe { (control.callback)(control.state as _, command, arg) })
}

/// Of several instances' answers to a command, the first with the greatest weight is the answer of all.
fn weight(code: c_int) -> u8 {
    match code {
        raw::ERR_NO_TOOL => 0,
        raw::ERR_UNHANDLED => 1,
        raw::SUCCESS => 2,
        _ => 3,
    }
}

unsafe extern "C-unwind" fn send_to_all(target: *const Target, command: c_int, arg: *mut c_void) -> c_int {
    if command >= raw::CONTROL_USER {
        return raw::ERR_ARG;
    }
    // SAFETY: a target with this function is the first field of the list.
    let instances = unsafe { &*target.cast::<Instances>() };
    let mut answer = raw::ERR_NO_TOOL;
    for instance in instances.all() {
        // SAFETY: the target is the instance's own, and the program gave the command's argument.
        let code = unsafe { send_to_one(std::ptr::from_ref(instance).cast(), command, arg) };
        if weight(code) > weight(answer) {
            answer = code;
        }
    }
    answer
}

/// The instances whose `init` has succeeded, in chain order. The list only grows, and is read without a lock.
#[repr(C)]
pub struct Instances {
    /// The target `*`. It comes first, so that it leads back to the list.
    everyone: Target,
    /// The user's, and from [`SITE_POSITIONS`] on the site's.
    by_position: [OnceRef<'static, Instance>; SITE_POSITIONS + MAX_TOOLS],
    /// Those whose `init` has failed. Their keys may still be in use, and a leak checker must find them.
    failed: Mutex<Vec<&'static Instance>>,
}

impl Instances {
    pub const fn new() -> Instances {
        Instances {
            everyone: Target { send: send_to_all },
            by_position: [const { OnceRef::new() }; SITE_POSITIONS + MAX_TOOLS],
            failed: Mutex::new(Vec::new()),
        }
    }

    #[inline]
    pub fn all(&self) -> impl Iterator<Item = &'static Instance> + Clone {
        self.users().chain(self.sites())
    }

    /// Those that the user or the program has asked for.
    #[inline]
    pub fn users(&self) -> impl Iterator<Item = &'static Instance> + Clone {
        self.by_position[..SITE_POSITIONS].iter().map_while(OnceRef::get)
    }

    #[inline]
    pub fn sites(&self) -> impl Iterator<Item = &'static Instance> + Clone {
        self.by_position[SITE_POSITIONS..].iter().map_while(OnceRef::get)
    }

    pub fn keep_failed(&self, instance: &'static Instance) {
        self.failed.lock().push(instance);
    }

    pub fn active(&self) -> impl Iterator<Item = &'static Instance> + Clone {
        self.all().filter(|instance| instance.is_active())
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    /// Adds an instance and makes it active, unless another has taken its position. Returns whether it did.
    pub fn add(&self, instance: &'static Instance) -> bool {
        let is_added = self.by_position[instance.position].set(instance).is_ok();
        instance.is_active.store(is_added, Release);
        is_added
    }

    /// The target for an instance's name as people type it, or for `*`.
    pub fn target(&'static self, name: &[u8]) -> Option<&'static Target> {
        let name = name.trim_ascii();
        if name == b"*" {
            return Some(&self.everyone);
        }
        let instance = self.active().find(|instance| instance.name.to_bytes().eq_ignore_ascii_case(name))?;
        Some(&instance.target)
    }
}
