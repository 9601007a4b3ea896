//! The loader on small libraries, which each test builds with `cc`.

use qmpi_loader::{Object, ObjectList, RelocationKind, Visibility, Write};
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

/// A folder for one test's libraries. Tests take turns, because each changes the process's list of objects.
struct Libraries {
    folder: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Libraries {
    fn new() -> Libraries {
        static TURN: Mutex<()> = Mutex::new(());
        Libraries { folder: tempfile::tempdir().unwrap(), _turn: TURN.lock().unwrap_or_else(|turn| turn.into_inner()) }
    }

    fn build(&self, name: &str, source: &str, flags: &[&str]) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(path.with_extension("c"), source).unwrap();
        let mut cc = std::process::Command::new("cc");
        cc.args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-Wl,--no-as-needed", "-o"]).arg(&path);
        assert!(cc.arg(path.with_extension("c")).args(flags).status().unwrap().success());
        path
    }

    fn open(&self, source: &str, flags: &[&str]) -> Object {
        open(&self.build("libtest.so", source, flags))
    }
}

fn open(path: &Path) -> Object {
    // SAFETY: the library is the test's own, and is never unloaded.
    unsafe { qmpi_loader::object_at(qmpi_loader::open_for_good(path).unwrap()).unwrap() }
}

fn list(previous: Option<&ObjectList<Box<Object>>>) -> ObjectList<Box<Object>> {
    // SAFETY: only the test whose turn it is unloads anything.
    qmpi_loader::with_frozen_list(|frozen| unsafe { ObjectList::read(frozen, previous, |_| false, Box::new) })
}

fn call(object: &Object, name: &str) -> i32 {
    // SAFETY: each function that the tests call takes nothing and returns an int.
    unsafe { std::mem::transmute::<usize, extern "C" fn() -> i32>(object.image.find(name).unwrap())() }
}

fn rights_at(address: usize) -> String {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let rights_if_inside = |line: &str| {
        let mut fields = line.split(['-', ' ']).map(|field| usize::from_str_radix(field, 16));
        let range = fields.next()?.ok()?..fields.next()?.ok()?;
        range.contains(&address).then(|| line.split(' ').nth(1).unwrap().to_owned())
    };
    maps.lines().find_map(rights_if_inside).unwrap()
}

const CALLER: &str = "int getpid(void); int absent(void) __attribute__((weak));
    int (*pointer)(void) = getpid;
    int calls(void) { return absent ? absent() : 7; }";

#[test]
fn symbols_are_found_through_either_hash_table() {
    for style in ["-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv"] {
        let object = Libraries::new().open(CALLER, &[style]);
        assert_eq!(call(&object, "calls"), 7);
        assert!(!object.image.defines("getpid") && !object.image.defines("nonsense"));
    }
}

#[test]
fn weak_references_are_told_from_other_undefined_names() {
    let image = Libraries::new().open(CALLER, &[]).image;
    assert!(image.undefined().any(|name| name == b"getpid"));
    assert!(image.weak_references().any(|name| name == b"absent"));
    assert!(image.weak_references().all(|name| name != b"getpid"));
}

#[test]
fn relocations_say_how_an_address_is_used() {
    let image = Libraries::new().open(CALLER, &[]).image;
    let has = |name: &[u8], kind| image.relocations().any(|found| found.name == name && found.kind == kind);
    assert!(has(b"getpid", RelocationKind::Data) && has(b"absent", RelocationKind::GotEntry));
}

#[test]
fn a_sealed_jump_slot_is_rewritten_and_sealed_again() {
    extern "C" fn replacement() -> i32 {
        -5
    }
    let source = "int getpid(void); int calls(void) { return getpid(); }";
    let object = Libraries::new().open(source, &["-Wl,-z,now,-z,relro"]);
    let slot = object.image.relocations().find(|found| found.name == b"getpid").unwrap();
    assert_eq!(slot.kind, RelocationKind::JumpSlot);
    let write = Write { place: slot.place, value: replacement as *const () as usize };
    // SAFETY: the replacement has the signature of `getpid`.
    unsafe { object.image.patch(vec![write]).unwrap() };
    assert_eq!((call(&object, "calls"), rights_at(slot.place).as_str()), (-5, "r--p"));
}

#[test]
fn a_hidden_function_is_not_found_until_it_is_shown_again() {
    let object = Libraries::new().open(CALLER, &[]);
    for (visibility, is_found) in [(Visibility::Hidden, false), (Visibility::Shown, true)] {
        // SAFETY: the write is the image's own, and the strings are terminated.
        let found = unsafe {
            object.image.patch(vec![object.image.visibility_write("calls", visibility).unwrap()]).unwrap();
            libc::dlsym(libc::dlopen(object.path.as_ptr(), libc::RTLD_NOW), c"calls".as_ptr())
        };
        assert_eq!(!found.is_null(), is_found);
    }
}

#[test]
fn a_scope_is_in_breadth_first_order() {
    let libraries = Libraries::new();
    let build = |name, needs: &[&PathBuf]| {
        libraries.build(name, "int unused;", &needs.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>())
    };
    let deep = build("deep.so", &[]);
    let top = open(&build("top.so", &[&build("first.so", &[&deep]), &build("second.so", &[])]));
    let list = list(None);
    let scope = list.scope(list.index_at(top.image.base).unwrap());
    let names = scope.iter().map(|&index| String::from_utf8_lossy(list.all()[index].file_name()));
    assert_eq!(
        names.filter(|name| name.ends_with(".so")).collect::<Vec<_>>(),
        ["top.so", "first.so", "second.so", "deep.so"]
    );
}

#[test]
fn a_library_that_was_loaded_again_counts_as_new_and_the_others_do_not() {
    let libraries = Libraries::new();
    let path = CString::new(libraries.build("again.so", CALLER, &[]).to_str().unwrap()).unwrap();
    // SAFETY: the library is the test's own.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
    let before = list(None);
    // SAFETY: nothing uses the first copy any more.
    unsafe {
        libc::dlclose(handle);
        libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
    }
    let after = list(Some(&before));
    let is_shared = before.all().iter().zip(after.all()).map(|(old, new)| Arc::ptr_eq(old, new));
    assert_eq!(is_shared.filter(|is_shared| !is_shared).count(), 1);
    assert_eq!(after.all().last().unwrap().path, path);
}

#[test]
fn only_a_constructor_is_called_by_the_loader() {
    extern "C" fn ask() -> i32 {
        qmpi_loader::is_called_by_loader().into()
    }
    let source = format!(
        "static int answer; int answered(void) {{ return answer; }}
         __attribute__((constructor)) static void run(void) {{ answer = ((int (*)(void)){})(); }}",
        ask as *const () as usize
    );
    assert_eq!([call(&Libraries::new().open(&source, &[]), "answered"), ask()], [1, 0]);
}

#[test]
fn a_library_that_cannot_be_loaded_gives_the_loaders_reason() {
    let libraries = Libraries::new();
    let path = libraries.build("broken.so", "int missing(void); int calls(void) { return missing(); }", &[]);
    // SAFETY: the library is the test's own.
    let why = unsafe { qmpi_loader::open_for_good(&path) }.unwrap_err();
    assert!(why.contains("undefined symbol: missing"), "{why}");
}
