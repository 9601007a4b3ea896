//! What a program's file and its libraries say about how it uses MPI.

use object::{Object, ObjectSymbol};
use qmpi_select::elf::{self, Linkage};
use qmpi_select::recognise::{UnknownMpi, refuse_translator};
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
pub enum Use {
    Library(PathBuf),
    /// It reaches MPI through a library that translates its calls.
    Translator(UnknownMpi),
    /// MPI, or a stand-in for it, is linked into the program's own file.
    Inside,
    Stub(PathBuf),
    /// It calls MPI through libraries that the loader cannot find.
    Missing(Vec<String>),
    /// It asks whether MPI is there, and is linked to none.
    OnlyProbes,
    /// It is linked to no MPI, though it may load one, as Python does.
    None,
    /// A script, or no program at all.
    Unknown,
}

pub struct Program {
    pub path: PathBuf,
    pub mpi: Use,
    pub is_static: bool,
    pub is_privileged: bool,
    /// It has a tool for MPICH's QMPI draft linked in.
    pub registers_tools: bool,
    /// It wraps or bypasses MPI itself.
    pub calls_pmpi: bool,
}

fn linkage(path: &Path) -> Option<Linkage> {
    elf::with(path, |elf| Ok(Linkage::of(elf))).ok()
}

/// The libraries that the loader would load, and the names that it cannot find.
fn libraries(path: &Path) -> (Vec<PathBuf>, Vec<String>) {
    let listing = std::process::Command::new("ldd")
        .arg(path)
        .stdin(std::process::Stdio::null())
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for line in String::from_utf8_lossy(&listing).lines().map(str::trim) {
        let (name, place) = line.split_once(" => ").unwrap_or((line, line));
        match place.rsplit_once(" (0x") {
            Some((path, _)) => found.push(PathBuf::from(path)),
            None if place == "not found" => missing.push(name.into()),
            None => {}
        }
    }
    (found, missing)
}

/// Whether the file is a program that calls MPI itself. Its libraries do not count, because with a profiler preloaded
/// even `timeout` has an MPI among them.
pub fn calls_mpi(path: &Path) -> bool {
    let is_of_mpi = |name: &String| elf::is_mpi_function(name) || name.starts_with("mpi_init");
    let examine =
        |elf: &elf::Elf| Ok(elf.section_by_name(".interp").is_some() && Linkage::of(elf).imports.iter().any(is_of_mpi));
    elf::with(path, examine).unwrap_or(false)
}

pub fn is_open_mpi_launcher(path: &Path) -> bool {
    let is_theirs =
        |library: &String| ["libopen-pal", "libopen-rte", "libprrte"].iter().any(|name| library.starts_with(name));
    // Open MPI 5's is a small program that starts `prterun`.
    let starts_prrte = || {
        path.with_file_name("prterun").exists() && ["mpirun", "prterun", "prte"].iter().any(|name| path.ends_with(name))
    };
    linkage(path).is_some_and(|linkage| linkage.needed.iter().any(is_theirs)) || starts_prrte()
}

pub fn is_parastation_launcher(path: &Path) -> bool {
    linkage(path).is_some_and(|linkage| linkage.needed.iter().any(|library| library.starts_with("libpsi.so")))
}

pub fn is_script(path: &Path) -> bool {
    let mut start = [0; 4];
    std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start != object::elf::ELFMAG
}

impl Program {
    /// `None` unless the word names an executable file.
    pub fn examine(word: &OsStr) -> Option<Program> {
        let path = which::which(word).ok()?;
        let is_privileged = path.metadata().is_ok_and(|file| file.mode() & (libc::S_ISUID | libc::S_ISGID) != 0);
        let mut program = Program {
            path,
            mpi: Use::Unknown,
            is_static: false,
            is_privileged,
            registers_tools: false,
            calls_pmpi: false,
        };
        let is_init = |name: &str| ["MPI_Init", "MPI_Init_thread", "PMPI_Init", "mpi_init_"].contains(&name);
        let own = elf::with(&program.path, |elf| {
            Ok((Linkage::of(elf), elf.symbols().any(|s| !s.is_undefined() && s.name().is_ok_and(is_init))))
        });
        let Ok((own, defines_init)) = own else { return Some(program) };
        program.is_static = own.needed.is_empty();
        program.calls_pmpi = own.imports.iter().any(|name| name.starts_with("PMPI_"));
        let (paths, missing) = if program.is_static { Default::default() } else { libraries(&program.path) };
        let libraries: Vec<_> = paths
            .into_iter()
            .filter_map(|path| Some((linkage(&path)?, path)))
            .filter(|(l, _)| !l.exports("qmpi_intercept"))
            .collect();
        program.registers_tools =
            libraries.iter().map(|(library, _)| library).chain([&own]).any(|l| l.imports("QMPI_Register_tool_name"));
        let stub = || libraries.iter().find(|(library, _)| library.exports.iter().any(|name| is_init(name)));
        let translator =
            libraries.iter().find_map(|(library, _)| refuse_translator(|name| library.exports(name)).err());
        program.mpi = if let Some(unknown) = translator {
            Use::Translator(unknown)
        } else if let Some((_, path)) = libraries.iter().find(|(library, _)| library.is_mpi()) {
            Use::Library(path.clone())
        } else if !missing.is_empty() {
            Use::Missing(missing)
        } else if defines_init || own.exports.iter().any(|name| is_init(name)) {
            Use::Inside
        } else if let Some((_, path)) = stub() {
            Use::Stub(path.clone())
        } else if own.imports.iter().any(|name| elf::is_mpi_function(name)) {
            Use::OnlyProbes
        } else {
            Use::None
        };
        Some(program)
    }

    /// Why its calls cannot be intercepted, and what to do about it.
    pub fn obstacle(&self) -> Option<String> {
        let path = self.path.display();
        Some(match &self.mpi {
            Use::Inside => format!(
                "{path} has a static MPI linked in, which no library can intercept. Link it to the shared MPI library"
            ),
            _ if self.is_static => {
                format!("{path} is a static program, which loads no library. Link it to the shared MPI library")
            }
            Use::Stub(library) => {
                format!("{path} uses the serial stub {}, not a real MPI. Use its MPI build", library.display())
            }
            Use::Missing(names) => format!(
                "{path} needs {}, which the loader cannot find. Load its MPI's module, or set LD_LIBRARY_PATH",
                names.join(", ")
            ),
            Use::Translator(unknown) => format!("{path} cannot be served, because {unknown}"),
            Use::OnlyProbes => format!("{path} only asks whether an MPI is loaded, and is linked to none"),
            Use::Library(..) if self.is_privileged => format!(
                "{path} is set-user-ID or set-group-ID, so the loader ignores LD_PRELOAD and QMPI its variables"
            ),
            _ => return None,
        })
    }
}
