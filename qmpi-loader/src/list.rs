//! The list of loaded objects, and which of them need which.

use crate::Image;
use once_cell::race::OnceBox;
use rustc_hash::FxHashMap;
use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::{ControlFlow, Deref};
use std::sync::Arc;

/// What the loader says about one object, while its list stands still.
struct Entry<'a>(&'a libc::dl_phdr_info);

impl Entry<'_> {
    fn base(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    fn path(&self) -> &CStr {
        // SAFETY: the name is the loader's own terminated string, which lasts as long as the object is listed.
        if self.0.dlpi_name.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0.dlpi_name) } }
    }

    fn image(&self) -> Image {
        // SAFETY: only `each_entry` makes an entry, from what `dl_iterate_phdr` is passing to it.
        unsafe { Image::new(self.0) }
    }

    fn image_if_it_contains(&self, address: usize) -> Option<Image> {
        (self.base() <= address).then(|| self.image()).filter(|image| image.contains(address))
    }
}

/// Calls `visit` for each loaded object until it breaks. Meanwhile the loader adds and removes none.
fn each_entry<T>(mut visit: impl FnMut(Entry) -> ControlFlow<T>) -> Option<T> {
    type Step<'a> = &'a mut dyn FnMut(Entry) -> bool;
    unsafe extern "C" fn callback(info: *mut libc::dl_phdr_info, _size: usize, step: *mut c_void) -> c_int {
        // SAFETY: `step` is the closure below, and `info` is valid until we return.
        c_int::from(unsafe { (*step.cast::<Step>())(Entry(&*info)) })
    }
    let mut result = None;
    let mut step: Step = &mut |entry| {
        result = visit(entry).break_value();
        result.is_some()
    };
    // SAFETY: `callback` takes a pointer to a `Step`, and the closure outlives the iteration.
    unsafe { libc::dl_iterate_phdr(Some(callback), (&raw mut step).cast()) };
    result
}

fn find_entry<T>(mut select: impl FnMut(Entry) -> Option<T>) -> Option<T> {
    each_entry(|entry| select(entry).map_or(ControlFlow::Continue(()), ControlFlow::Break))
}

/// How many objects the process has loaded and unloaded so far. The list is the same as long as this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generation {
    loads: u64,
    unloads: u64,
}

/// Shows that the loader's list stands still.
#[non_exhaustive]
pub struct FrozenList {
    /// The state in which it stands.
    pub generation: Generation,
}

/// Runs `work` while the loader can add and remove no object. It does not wait for a `dlopen` that is running
/// constructors. `work` must not call `dlsym` or its kin, whose lock is taken before this one.
pub fn with_frozen_list<T>(work: impl FnOnce(&FrozenList) -> T) -> T {
    let mut work = Some(work);
    let result = find_entry(|entry| {
        let generation = Generation { loads: entry.0.dlpi_adds, unloads: entry.0.dlpi_subs };
        work.take().map(|work| work(&FrozenList { generation }))
    });
    result.expect("the program itself is always listed")
}

impl FrozenList {
    /// All loaded objects, the program first.
    ///
    /// # Safety
    /// Each stays loaded while its image is used to read its memory.
    pub unsafe fn objects(&self) -> Vec<Object> {
        let mut objects = Vec::new();
        each_entry::<()>(|entry| {
            objects.push(Object { image: entry.image(), path: entry.path().into() });
            ControlFlow::Continue(())
        });
        objects
    }
}

/// The object at an address, and whether it is the program. It allocates nothing.
///
/// # Safety
/// The object stays loaded while the image is used to read its memory.
pub unsafe fn image_at(address: usize) -> Option<(Image, bool)> {
    find_entry(|entry| Some((entry.image_if_it_contains(address)?, entry.path().is_empty())))
}

/// The object at an address. Unlike `dladdr`, it does not wait for a `dlopen` that is running constructors.
///
/// # Safety
/// The object stays loaded while its image is used to read its memory.
pub unsafe fn object_at(address: usize) -> Option<Object> {
    find_entry(|entry| Some(Object { image: entry.image_if_it_contains(address)?, path: entry.path().into() }))
}

/// A loaded object with its name.
pub struct Object {
    /// Its memory.
    pub image: Image,
    /// The path by which it was loaded, which is empty for the program.
    pub path: CString,
}

impl Object {
    /// Whether it is the program, and not a library.
    pub fn is_program(&self) -> bool {
        self.path.is_empty()
    }

    /// The last part of its path.
    pub fn file_name(&self) -> &[u8] {
        self.path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    /// Keeps it loaded for good. If it is being loaded just now, this may run its constructors.
    pub fn pin(&self) {
        // SAFETY: the path is terminated, and with these flags nothing new is loaded.
        unsafe { libc::dlopen(self.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
    }
}

/// The objects of one generation, in the loader's order. `T` is an [`Object`] with what the caller knows about it.
pub struct ObjectList<T> {
    generation: Generation,
    objects: Vec<Arc<T>>,
    /// For each object, the indices of those that it needs.
    needs: OnceBox<Vec<Vec<usize>>>,
}

impl<T: Deref<Target = Object>> ObjectList<T> {
    /// Lists the loaded objects. Those that `previous` has, and that are surely still the same, are shared with it, and
    /// `describe` makes the others.
    ///
    /// After an unload, a new object may stand at an old one's address, even from the same file. New objects come last
    /// in the loader's list, so only the last few are in doubt. They count as new, unless `is_lasting` says otherwise.
    ///
    /// # Safety
    /// The objects' memory is read, and [`scope`](Self::scope) and its kin are called, only while the list is current
    /// and no object can be unloaded.
    pub unsafe fn read(
        frozen: &FrozenList,
        previous: Option<&Self>,
        is_lasting: impl Fn(&T) -> bool,
        describe: impl Fn(Object) -> T,
    ) -> Self {
        let generation = frozen.generation;
        let known = previous.iter().flat_map(|list| &list.objects);
        let known: FxHashMap<usize, &Arc<T>> = known.map(|object| (object.image.base, object)).collect();
        let in_doubt = match previous {
            Some(list) if list.generation.unloads != generation.unloads => generation.loads - list.generation.loads,
            _ => 0,
        };
        let mut count = 0u64;
        each_entry::<()>(|_| {
            count += 1;
            ControlFlow::Continue(())
        });
        let surely_old = count.saturating_sub(in_doubt) as usize;

        let mut objects = Vec::new();
        each_entry::<()>(|entry| {
            let is_same = |old: &T| *old.path == *entry.path() && (objects.len() < surely_old || is_lasting(old));
            let object = match known.get(&entry.base()) {
                Some(old) if is_same(old) => Arc::clone(old),
                _ => Arc::new(describe(Object { image: entry.image(), path: entry.path().into() })),
            };
            objects.push(object);
            ControlFlow::Continue(())
        });
        ObjectList { generation, objects, needs: OnceBox::new() }
    }

    /// The state of the loader that the list shows.
    pub fn generation(&self) -> Generation {
        self.generation
    }

    /// The objects. The program is the first.
    pub fn all(&self) -> &[Arc<T>] {
        &self.objects
    }

    /// The index of the object that contains this address.
    pub fn index_at(&self, address: usize) -> Option<usize> {
        self.objects.iter().position(|object| object.image.contains(address))
    }

    /// The object that contains this address.
    pub fn at(&self, address: usize) -> Option<&Arc<T>> {
        self.index_at(address).map(|index| &self.objects[index])
    }

    fn find_needs(&self) -> Vec<Vec<usize>> {
        let mut by_name: FxHashMap<&[u8], usize> = FxHashMap::default();
        for (index, object) in self.objects.iter().enumerate() {
            for name in [object.path.to_bytes(), object.file_name()].into_iter().chain(object.image.soname()) {
                by_name.entry(name).or_insert(index);
            }
        }
        let needs_of = |object: &Arc<T>| object.image.needed().filter_map(|name| by_name.get(name).copied()).collect();
        self.objects.iter().map(needs_of).collect()
    }

    /// The indices of the objects that this one names as `DT_NEEDED`.
    pub fn needs(&self, index: usize) -> &[usize] {
        &self.needs.get_or_init(|| Box::new(self.find_needs()))[index]
    }

    /// These objects and all that they need, in the loader's breadth-first order. The search leaves out, and does not
    /// go through, an object that `may_enter` refuses.
    pub fn with_dependencies(&self, roots: Vec<usize>, may_enter: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut found = roots;
        let mut is_found = vec![false; self.objects.len()];
        for &root in &found {
            is_found[root] = true;
        }
        let mut next = 0;
        while let Some(&index) = found.get(next) {
            for &need in self.needs(index) {
                if !is_found[need] && may_enter(need) {
                    is_found[need] = true;
                    found.push(need);
                }
            }
            next += 1;
        }
        found
    }

    /// The indices of an object and of all that it needs: where the loader looks after the global scope.
    pub fn scope(&self, index: usize) -> Vec<usize> {
        self.with_dependencies(vec![index], |_| true)
    }
}
