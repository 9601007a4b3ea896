//! `qmpi doctor`: will this program, under these tools, be intercepted?

use crate::program::{Program, Use};
use crate::{payload, text, tools};
use anyhow::{Context, Result};
use qmpi_select::Choice;
use std::ffi::{CStr, OsStr};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

#[derive(Default)]
struct Findings {
    text: String,
    failed: bool,
}

impl Findings {
    fn add(&mut self, outcome: Result<String, String>) {
        self.failed |= outcome.is_err();
        self.text +=
            &outcome.map_or_else(|fault| text::wrap("problem  ", &fault), |fact| text::wrap("ok       ", &fact));
    }

    fn note(&mut self, note: &str) {
        self.text += &text::wrap("note     ", note);
    }
}

fn version(library: &Path) -> Option<String> {
    let mut text = vec![0u8; 8193];
    // SAFETY: it is an MPI library, and the standard allows this call before MPI starts. No MPI's text is longer.
    unsafe {
        let library = std::mem::ManuallyDrop::new(libloading::Library::new(library).ok()?);
        library.get::<unsafe extern "C" fn(*mut u8, &mut i32) -> i32>(b"PMPI_Get_library_version").ok()?(
            text.as_mut_ptr(),
            &mut 0,
        );
    }
    Some(
        CStr::from_bytes_until_nul(&text)
            .ok()?
            .to_str()
            .ok()?
            .split(['\n', ','])
            .next()?
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
    )
}

pub fn examine(specs: &[String], program: Option<&OsStr>) -> Result<ExitCode> {
    let examine = |word: &OsStr| {
        let hint = if Path::new(word).is_file() && !word.to_string_lossy().contains('/') {
            "; for a file here, write ./ before it"
        } else {
            ""
        };
        Program::examine(word)
            .with_context(|| format!("{} is no executable file, here or on PATH{hint}", word.display()))
    };
    let program = program.map(examine).transpose()?;
    let mut findings = Findings::default();
    findings.add(Ok(format!("QMPI {} is in {}", env!("CARGO_PKG_VERSION"), payload::root()?.display())));
    let launcher = which::which("mpiexec").ok().and_then(|path| path.canonicalize().ok());
    match &launcher {
        Some(launcher) => findings.add(Ok(format!("mpiexec is {}", launcher.display()))),
        None => findings.note("there is no mpiexec on PATH; load an MPI's module, or use your scheduler's launcher"),
    }

    let mut mpi = None;
    if let Some(program) = &program {
        let path = program.path.display();
        if let Use::Library(library, abi) = &program.mpi {
            let version = version(library).unwrap_or("an MPI".into());
            findings.add(Ok(format!("{path} uses {version} ({}), with the ABI of {abi}", library.display())));
            let is_open_mpi = *abi == qmpi_select::Abi::OpenMpi;
            if *abi != qmpi_select::Abi::Standard
                && launcher.is_some_and(|launcher| crate::run::is_open_mpi_launcher(&launcher) != is_open_mpi)
            {
                findings
                    .note("the mpiexec on PATH belongs to another MPI; start this program with its own MPI's launcher");
            }
            mpi = Some((*abi, version));
        }
        match (program.obstacle(), &program.mpi) {
            (Some(obstacle), _) => findings.add(Err(format!("it cannot be intercepted: {obstacle}"))),
            (None, Use::Library(..)) => findings.add(Ok("it can be intercepted".into())),
            (None, Use::Unknown) => {
                findings.note(&format!("{path} is a script; give doctor the program that it starts"))
            }
            (None, _) => findings.note(&format!(
                "{path} is linked to no MPI. If it loads one as it runs, as Python does, that one is intercepted"
            )),
        }
        if program.calls_pmpi {
            findings.note("it calls PMPI_ functions itself; no tool sees those calls");
        }
    }

    let registers_tools = || program.as_ref().is_some_and(|program| program.registers_tools);
    for choice in tools::choose(&tools::entries(specs)?, registers_tools)? {
        let outcome = choice.and_then(|Choice { file, .. }| {
            mpi.iter().try_for_each(|(abi, version)| file.check_abi(*abi, version))?;
            let verdict = if mpi.is_some() { "fits" } else { "can be used" };
            let abi = file.abi.map_or("any MPI".into(), |abi| abi.to_string());
            Ok(format!("the tool {} {verdict}: it is for {abi}", file.name))
        });
        findings.add(outcome.map_err(|error| error.to_string()));
    }
    if program.is_none() {
        findings.note("give a program, as in `qmpi doctor ./app`, to hold it against the tools");
    }
    std::io::stdout().write_all(findings.text.as_bytes())?;
    Ok(u8::from(findings.failed).into())
}
