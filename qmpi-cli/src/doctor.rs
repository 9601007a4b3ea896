//! `qmpi doctor`: will this program, under these tools, be intercepted?

use crate::program::{self, Program, Use};
use crate::{payload, text, tools};
use anyhow::{Result, bail};
use qmpi_select::{Abi, Choice};
use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

#[derive(Default)]
struct Findings {
    text: String,
    failed: bool,
}

impl Findings {
    fn ok(&mut self, fact: &str) {
        self.text += &text::wrap("ok       ", fact);
    }

    fn problem(&mut self, problem: &str) {
        self.failed = true;
        self.text += &text::wrap("problem  ", problem);
    }

    fn note(&mut self, note: &str) {
        self.text += &text::wrap("note     ", note);
    }
}

/// The MPI that a program is linked to.
struct Mpi {
    abi: Abi,
    version: String,
}

fn version(library: &Path) -> Option<String> {
    let mut text = vec![0u8; qmpi_select::MAX_LIBRARY_VERSION + 1];
    // SAFETY: the file is the MPI that the user's program loads, and the standard allows this call, with this
    // signature, before MPI starts. The buffer is longer than any MPI's text.
    unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new(library).ok()?);
        let ask = library.get::<unsafe extern "C" fn(*mut u8, &mut i32) -> i32>(b"PMPI_Get_library_version").ok()?;
        ask(text.as_mut_ptr(), &mut 0);
    }
    Some(qmpi_select::version_line(&text))
}

fn find_program(word: &OsStr) -> Result<Program> {
    if let Some(program) = Program::examine(word) {
        return Ok(program);
    }
    let is_file_here = Path::new(word).is_file() && !word.to_string_lossy().contains('/');
    let hint = if is_file_here { "; for a file here, write ./ before it" } else { "" };
    bail!("{} is no executable file, here or on PATH{hint}", word.display())
}

fn examine_program(program: &Program, launcher: Option<&Path>, findings: &mut Findings) -> Option<Mpi> {
    let (path, mut mpi) = (program.path.display(), None);
    if let Use::Library(library, abi) = &program.mpi {
        let version = version(library).unwrap_or("an MPI".into());
        findings.ok(&format!("{path} uses {version} ({}), with the ABI of {abi}", library.display()));
        let is_foreign = |launcher| program::is_open_mpi_launcher(launcher) != (*abi == Abi::OpenMpi);
        if *abi != Abi::Standard && launcher.is_some_and(is_foreign) {
            findings.note("the mpiexec on PATH belongs to another MPI; start this program with its own MPI's launcher");
        }
        mpi = Some(Mpi { abi: *abi, version });
    }
    match (program.obstacle(), &program.mpi) {
        (Some(obstacle), _) => findings.problem(&format!("it cannot be intercepted: {obstacle}")),
        (None, Use::Library(..)) => findings.ok("it can be intercepted"),
        (None, Use::Unknown) => findings.note(&format!("{path} is a script; give doctor the program that it starts")),
        (None, _) => findings.note(&format!(
            "{path} is linked to no MPI. If it loads one as it runs, as Python does, that one is intercepted"
        )),
    }
    if program.calls_pmpi {
        findings.note("it calls PMPI_ functions itself; no tool sees those calls");
    }
    mpi
}

fn examine_tool(Choice { file, .. }: Choice, mpi: Option<&Mpi>) -> qmpi_sdk::Result<String> {
    if let Some(mpi) = mpi {
        file.check_abi(mpi.abi, &mpi.version)?;
    }
    let verdict = if mpi.is_some() { "fits" } else { "can be used" };
    Ok(format!("the tool {} {verdict}: it is for {}", file.name, tools::mpis_of(&file)))
}

pub fn examine(specs: &[String], program: Option<&OsStr>) -> Result<ExitCode> {
    let program = program.map(find_program).transpose()?;
    let mut findings = Findings::default();
    findings.ok(&format!("QMPI {} is in {}", env!("CARGO_PKG_VERSION"), payload::root()?.display()));
    let launcher = which::which("mpiexec").ok().and_then(|path| path.canonicalize().ok());
    match &launcher {
        Some(launcher) => findings.ok(&format!("mpiexec is {}", launcher.display())),
        None => findings.note("there is no mpiexec on PATH; load an MPI's module, or use your scheduler's launcher"),
    }
    let mpi = program.as_ref().and_then(|program| examine_program(program, launcher.as_deref(), &mut findings));

    let registers_tools = || program.as_ref().is_some_and(|program| program.registers_tools);
    for choice in tools::choose(&tools::entries(specs)?, registers_tools)? {
        match choice.and_then(|choice| examine_tool(choice, mpi.as_ref())) {
            Ok(verdict) => findings.ok(&verdict),
            Err(error) => findings.problem(&error.to_string()),
        }
    }
    if program.is_none() {
        findings.note("give a program, as in `qmpi doctor ./app`, to hold it against the tools");
    }
    std::io::stdout().write_all(findings.text.as_bytes())?;
    Ok(u8::from(findings.failed).into())
}
