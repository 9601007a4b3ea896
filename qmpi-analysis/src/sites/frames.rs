//! The frames of call paths, and which of them are the user's own code.

use super::binary::{InFunction, Place};
use qmpi_records::cells::PythonFrame;
use serde::Serialize;
use std::sync::Arc;
use wildmatch::WildMatch;

/// Code from these folders has been inlined from the system's headers.
const SYSTEM_SOURCES: [&str; 3] = ["/usr/include/", "/usr/lib/", "/include/c++/"];

pub fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or_default().into()
}

/// A function on a call's path, and the line in it that makes the next call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Frame {
    /// The function's name.
    pub symbol: Option<String>,
    /// The source file's name.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
    /// The name of the program or the library. There is none in Python.
    pub object: Option<String>,
    /// The source file's whole path.
    #[serde(skip)]
    pub path: Option<String>,
    /// `module+0x1234`, in the user's own code where that has no line.
    #[serde(skip)]
    pub address: Option<String>,
    /// It is the user's own code.
    #[serde(skip)]
    pub is_own: bool,
    /// The Python package that its library belongs to.
    #[serde(skip)]
    package: Option<String>,
}

/// A function, with the frames from which it is called.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct CallPath {
    /// The MPI function.
    pub function: String,
    /// From the inside out.
    pub frames: Vec<Arc<Frame>>,
}

impl Frame {
    pub(crate) fn named(name: String) -> Frame {
        Frame { symbol: Some(name), ..Frame::default() }
    }

    /// What to call it in a word. Cython's names say less than that of their package.
    pub fn name(&self) -> String {
        let symbol = self.symbol.as_ref().filter(|symbol| !symbol.to_lowercase().starts_with("__pyx"));
        symbol.or(self.package.as_ref()).or(self.object.as_ref()).map_or("?".into(), String::clone)
    }

    /// `solve (loop.c:8)`.
    pub fn label(&self) -> String {
        self.file
            .as_ref()
            .zip(self.line)
            .map_or_else(|| self.name(), |(file, line)| format!("{} ({file}:{line})", self.name()))
    }

    pub(super) fn is_python(&self) -> bool {
        self.object.is_none() && self.line.is_some()
    }
}

impl CallPath {
    /// The index of the innermost frame in the user's own code. A path without one has that of a text which Python has
    /// compiled, as for `python -c`, or else of its innermost line of Python.
    pub fn own_frame(&self) -> Option<usize> {
        let innermost = |is_wanted: fn(&Frame) -> bool| self.frames.iter().position(|frame| is_wanted(frame));
        innermost(|frame| frame.is_own)
            .or_else(|| {
                innermost(|frame| frame.is_python() && frame.path.as_deref().is_some_and(PythonFrame::is_generated))
            })
            .or_else(|| innermost(Frame::is_python))
    }
}

/// A program or a library.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    /// It is empty for code that is in none.
    pub path: &'a str,
    pub is_program: bool,
}

/// What the user has added to their own code.
#[derive(Default)]
pub struct OwnCode(Vec<WildMatch>);

impl OwnCode {
    /// A pattern may match any part of a path. One that names a file or a folder here stands for its whole path too.
    pub fn new(patterns: &[String]) -> OwnCode {
        let patterns = patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty());
        let whole = |pattern: &str| Some(std::fs::canonicalize(pattern).ok()?.to_str()?.to_owned());
        let all = patterns.flat_map(|pattern| whole(pattern).into_iter().chain([pattern.to_owned()]));
        OwnCode(all.map(|pattern| WildMatch::new_case_insensitive(&format!("*{pattern}*"))).collect())
    }

    fn has(&self, path: &str) -> bool {
        !path.is_empty() && self.0.iter().any(|pattern| pattern.matches(path))
    }

    pub fn python_frame(&self, file: &str, function: &str, line: u32) -> Frame {
        let is_own = PythonFrame::is_users(file) || self.has(file);
        let (symbol, path) = (Some(function.into()), Some(file.into()));
        Frame { symbol, file: Some(file_name(file)), line: Some(line), path, is_own, ..Frame::default() }
    }

    /// The frames at one return address, from the inside out. Python's interpreter is not the user's program.
    pub fn native_frames(&self, object: Object, offset: u64, place: Place) -> Vec<Frame> {
        let name = file_name(object.path);
        let is_own_object = self.has(object.path) || (object.is_program && !name.starts_with("python"));
        let package = object.path.rsplit_once("-packages/").and_then(|(_, rest)| rest.split(['/', '.']).next());
        let only = InFunction { name: place.symbol, path: place.path, line: place.line };
        let functions = if place.functions.is_empty() { vec![only] } else { place.functions };
        let frame = |InFunction { name: symbol, path, line }| {
            let source = path.as_deref().unwrap_or_default();
            let is_systems = SYSTEM_SOURCES.iter().any(|folder| source.contains(folder));
            let is_own = self.has(source) || (is_own_object && !is_systems);
            Frame {
                address: (is_own && line.is_none()).then(|| format!("{name}+{offset:#x}")),
                object: Some(name.clone()).filter(|name| !name.is_empty()),
                file: path.as_deref().map(file_name),
                package: package.map(String::from),
                symbol,
                line,
                path,
                is_own,
            }
        };
        functions.into_iter().map(frame).collect()
    }
}

#[test]
fn own_code_is_the_programs_and_the_scripts_and_what_is_added() {
    let (plain, added) = (OwnCode::default(), OwnCode::new(&[" LIBSOLVER*.so ".into(), "site-packages/mine/".into()]));
    let is_own = |code: &OwnCode, path, is_program, source: &str| {
        let place = Place { path: Some(source.into()), line: Some(1), ..Place::default() };
        code.native_frames(Object { path, is_program }, 1, place)[0].is_own
    };
    assert!(
        is_own(&plain, "/home/a/app", true, "/home/a/app.cpp")
            && !is_own(&plain, "/home/a/app", true, "/usr/include/boost/mpi.hpp")
    );
    assert!(!is_own(&plain, "/usr/bin/python3.11", true, "main.c"));
    assert_eq!([&plain, &added].map(|code| is_own(code, "/opt/libsolver-2.so", false, "s.c")), [false, true]);
    let package = "/v/lib/python3.12/site-packages/mine/a.py";
    assert_eq!([&plain, &added].map(|code| code.python_frame(package, "f", 1).is_own), [false, true]);
    let files = ["/home/a/run.py", "<stdin>", "<ipython-input-3-ab>", "<string>"];
    assert_eq!(files.map(|file| plain.python_frame(file, "f", 1).is_own), [true, true, true, false]);
}
