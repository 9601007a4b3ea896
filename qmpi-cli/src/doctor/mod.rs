//! `qmpi doctor`: will this job, under these tools, be intercepted and leave its results?

mod trial;

pub use trial::start_listed_tools;

use crate::flags::DoctorFlags;
use crate::program::{self, Program, Use};
use crate::run::launcher::{self, Executable, Host, ThisHost};
use crate::{payload, text, tools};
use anyhow::{Result, bail};
use qmpi_select::recognise::{Evidence, UnknownMpi};
use qmpi_select::spec::{self, Entry};
use qmpi_select::{Abi, Choice, Style};
use std::ffi::{OsStr, OsString, c_int};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::ExitCode;
use trial::List;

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

/// Loads the library and judges it as a job would.
fn recognise(path: &Path) -> Result<Mpi, UnknownMpi> {
    let (mut text, mut abi_major) = (vec![0u8; qmpi_select::MAX_LIBRARY_VERSION + 1], None);
    // SAFETY: the file is the MPI that the user's program loads, and the standard allows both calls, with these
    // signatures, before MPI starts. The buffer is longer than any MPI's text. Other symbols are only looked for.
    unsafe {
        let library =
            libloading::Library::new(path).map_err(|why| UnknownMpi(format!("which does not load: {why}")))?;
        let library = std::mem::ManuallyDrop::new(library);
        if let Ok(ask) = library.get::<unsafe extern "C" fn(*mut u8, &mut c_int) -> c_int>(b"PMPI_Get_library_version")
        {
            ask(text.as_mut_ptr(), &mut 0);
        }
        if let Ok(ask) = library.get::<unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int>(b"PMPI_Abi_get_version") {
            ask(abi_major.insert(-1), &mut 0);
        }
        let (version, defines) =
            (qmpi_select::version_line(&text), &|name: &str| library.get::<*const ()>(name.as_bytes()).is_ok());
        Ok(Mpi { abi: Evidence { defines, version: &version, abi_major }.abi()?, version })
    }
}

fn find_program(word: &OsStr) -> Result<Program> {
    if let Some(program) = Program::examine(word) {
        return Ok(program);
    }
    let is_file_here = Path::new(word).is_file() && !word.to_string_lossy().contains('/');
    let hint = if is_file_here { "; for a file here, write ./ before it" } else { "" };
    bail!("{} is no executable file, here or on PATH{hint}", word.display())
}

/// The program of a job: the first word that is linked to an MPI, or else the last that can be run.
fn program_of(command: &[OsString], host: &ThisHost) -> Result<Option<Program>> {
    let Some(first) = command.first() else { return Ok(None) };
    let first = find_program(first)?;
    let words = command.iter().filter(|word| !launcher::is_launcher(word, host));
    let mut programs: Vec<Program> = words.filter_map(|word| Program::examine(word)).collect();
    let with_mpi = programs.iter().position(|program| !matches!(program.mpi, Use::None | Use::Unknown));
    if programs.is_empty() {
        bail!("the command has no program that {} could start", first.path.display());
    }
    Ok(with_mpi.map(|index| programs.swap_remove(index)).or_else(|| programs.pop()))
}

fn examine_program(program: &Program, findings: &mut Findings) -> Option<Mpi> {
    let (path, mut mpi, mut obstacle) = (program.path.display(), None, program.obstacle());
    if let Use::Library(library) = &program.mpi {
        match recognise(library) {
            Ok(Mpi { abi, version }) => {
                findings.ok(&format!("{path} uses {version} ({}), with the ABI of {abi}", library.display()));
                mpi = Some(Mpi { abi, version });
            }
            Err(unknown) => obstacle = Some(format!("{path} uses {}, and {unknown}", library.display())),
        }
    }
    match (obstacle, &program.mpi) {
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

/// Judges the launcher that the job names, or else the `mpiexec` that it would probably use.
fn examine_launcher(command: &[OsString], host: &ThisHost, mpi: Option<&Mpi>, findings: &mut Findings) {
    let named = launcher::find_launcher(command, host);
    let word = named.clone().unwrap_or("mpiexec".into());
    let Some(path) = host.find(&word).and_then(|path| path.canonicalize().ok()) else {
        return findings.note("there is no mpiexec on PATH; load an MPI's module, or use your scheduler's launcher");
    };
    findings.ok(&format!("{} is {}", word.display(), path.display()));
    let serves_any = Path::new(&word).ends_with("srun") || host.executable(&word) == Some(Executable::Script);
    let is_foreign =
        |mpi: &&Mpi| mpi.abi != Abi::Standard && program::is_open_mpi_launcher(&path) != (mpi.abi == Abi::OpenMpi);
    match mpi.filter(is_foreign).filter(|_| !serves_any) {
        Some(mpi) if named.is_some() => findings.problem(&format!(
            "that launcher belongs to another MPI than {}, so each process would run as a world of one rank",
            mpi.version
        )),
        Some(_) => {
            findings.note("the mpiexec on PATH belongs to another MPI; start this program with its own MPI's launcher")
        }
        None => {}
    }
}

/// Judges a folder without making it.
fn examine_output(what: &str, folder: &Path, findings: &mut Findings) -> Result<()> {
    let folder = std::path::absolute(folder)?;
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    let probe = || tempfile::tempfile_in(existing)?.write_all(&[0; 4096]);
    match probe() {
        Err(why) => findings.problem(&format!("cannot write to {what} {}: {why}", folder.display())),
        Ok(()) => findings.ok(&format!("{what} {} can be written", folder.display())),
    }
    Ok(())
}

/// Every user must be able to add a run to the site's folder, and none to remove another's.
fn examine_site_output(folder: &Path, findings: &mut Findings) -> Result<()> {
    examine_output("the site's output folder", folder, findings)?;
    match folder.metadata().map(|found| found.mode()) {
        Ok(mode) if mode & 0o002 != 0 && mode & libc::S_ISVTX == 0 => {
            findings.note("any user can remove the others' runs there; give the folder the mode 1777");
        }
        Ok(mode) if mode & libc::S_ISGID != 0 => findings.note("it is set-group-ID, so its group can read every run"),
        Ok(_) => {}
        Err(_) => findings.note("it does not exist, and the first job would make it for its own user alone"),
    }
    Ok(())
}

fn examine_tool(entry: &Entry, Choice { file, .. }: Choice, list: List, mpi: Option<&Mpi>) -> Result<String> {
    if let Some(mpi) = mpi {
        file.check_abi(mpi.abi, &mpi.version)?;
    }
    // Other tools may need their MPI, or a job, even to be loaded.
    if file.style == Style::Native && file.abi.is_none() {
        if let Some(why) = trial::failure_of(entry, list)? {
            bail!(why);
        }
    } else if let Some((_, value)) = entry.options.iter().find(|(key, _)| key == "expose" && file.style == Style::Pmpi)
        && qmpi_sdk::parse_switch(value).is_none()
    {
        bail!("the tool `{}`: bad option expose={value}: use true or false", file.name);
    }
    let verdict = if mpi.is_some() { "fits" } else { "can be used" };
    Ok(format!("the tool {} {verdict}: it is for {}", file.name, tools::mpis_of(&file)))
}

fn examine_tools(
    entries: &[Entry],
    list: List,
    program: Option<&Program>,
    mpi: Option<&Mpi>,
    findings: &mut Findings,
) -> Result<()> {
    let source = if list == List::Sites { "in QMPI_SITE_TOOLS, " } else { "" };
    for (entry, choice) in
        entries.iter().zip(tools::choose(entries, || program.is_some_and(|program| program.registers_tools))?)
    {
        match choice.map_err(Into::into).and_then(|choice| examine_tool(entry, choice, list, mpi)) {
            Ok(verdict) => findings.ok(&format!("{source}{verdict}")),
            Err(error) => findings.problem(&format!("{source}{error}")),
        }
    }
    Ok(())
}

pub fn examine(DoctorFlags { tools, output, command }: &DoctorFlags) -> Result<ExitCode> {
    let host = ThisHost::for_command(command);
    let program = program_of(command, &host)?;
    let mut findings = Findings::default();
    findings.ok(&format!("QMPI {} is in {}", env!("CARGO_PKG_VERSION"), payload::root()?.display()));
    let mpi = program.as_ref().and_then(|program| examine_program(program, &mut findings));
    examine_launcher(command, &host, mpi.as_ref(), &mut findings);
    examine_tools(&tools::entries(tools)?, List::Users, program.as_ref(), mpi.as_ref(), &mut findings)?;
    examine_output("the output folder", &output.clone().unwrap_or_else(qmpi_select::output_root), &mut findings)?;
    if let Some(list) = qmpi_select::variable(List::Sites.variable()) {
        match spec::parse(&list.to_string_lossy()) {
            Ok(entries) => examine_tools(&entries, List::Sites, program.as_ref(), mpi.as_ref(), &mut findings)?,
            Err(error) => findings.problem(&format!("in QMPI_SITE_TOOLS, {error}")),
        }
        if let Some(folder) = qmpi_select::site_output_root() {
            examine_site_output(&folder, &mut findings)?;
        }
    }
    if program.is_none() {
        findings.note("give a program, as in `qmpi doctor ./app`, to hold it against the tools");
    }
    std::io::stdout().write_all(findings.text.as_bytes())?;
    Ok(u8::from(findings.failed).into())
}
