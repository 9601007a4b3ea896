//! The `qmpi` command.

mod doctor;
mod export;
mod install;
mod new;
mod payload;
mod program;
mod replay;
mod report;
mod results;
mod run;
mod sites;
mod status;
mod text;
mod tools;

use anyhow::Result;
use clap::{Args, Parser, ValueEnum};
use std::{ffi::OsString, io::Write, path::PathBuf, process::ExitCode};

const USAGE: &str = "qmpi run [-t TOOL]... -- mpiexec -n 4 ./app\n       qmpi <COMMAND>";

const EXAMPLES: &str = "\
Examples:
  qmpi run -- mpiexec -n 4 ./app                       profile a job
  qmpi run -t profile -t matrix -t ./libmine.so -- mpiexec -n 4 ./app
  qmpi run -t trace -t check -- mpiexec -n 4 ./app     waiting times and wrong uses of MPI
  qmpi report --format html -o report.html             the newest run as a page
  qmpi status                                          where each rank of a hanging job stands";

/// Run MPI programs under several tools at once, on any MPI, with no rebuild
#[derive(Parser)]
#[command(name = "qmpi", version, override_usage = USAGE, after_help = EXAMPLES)]
enum Command {
    /// Run a job under tools, and print a summary
    Run {
        /// A tool by name or path, with options: 'trace(ranks=0-3)'. The default is QMPI_TOOLS, else profile
        #[arg(short, long = "tool", value_name = "SPEC")]
        tools: Vec<String>,
        /// The folder that holds one folder a run. The default is QMPI_OUTPUT, else qmpi-results
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
        /// Print no summary
        #[arg(short, long)]
        quiet: bool,
        /// The job: a launcher and a program; or, under a launcher, the program
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Report on a run
    Report {
        #[command(flatten)]
        run: RunFolders,
        /// The default is text
        #[arg(long, value_enum, ignore_case = true)]
        format: Option<ReportFormat>,
        /// Write to this file, not to standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Exit with 1 if the check tool found anything
        #[arg(long)]
        fail_on_findings: bool,
    },
    /// Write a run's trace for Perfetto, or for Vampir and Scalasca
    Export {
        #[command(flatten)]
        run: RunFolders,
        #[arg(long, value_enum, ignore_case = true)]
        format: ExportFormat,
        /// A file for Perfetto; a new folder for OTF2
        #[arg(short, long, value_name = "PATH")]
        output: PathBuf,
        /// Which instance of the trace tool, if there are several
        #[arg(long, value_name = "NAME")]
        instance: Option<String>,
    },
    /// Show where each rank of a running or killed job stands
    Status {
        #[command(flatten)]
        run: RunFolders,
    },
    /// List the tools, or show one tool's options
    Tools { name: Option<String> },
    /// Say whether a program can be intercepted, and whether the tools fit it
    Doctor {
        /// As for `qmpi run`
        #[arg(short, long = "tool", value_name = "SPEC")]
        tools: Vec<String>,
        /// The program alone, without its launcher or arguments
        program: Option<OsString>,
    },
    /// Make a project for a new tool
    New {
        name: String,
        #[arg(long, value_enum, ignore_case = true, default_value = "c")]
        lang: new::Language,
    },
    /// Print the flags and paths for building against QMPI
    Config(Config),
    /// Lay out the command, the libraries and the headers as a tree that can be moved
    Install {
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
    },
}

#[derive(Args)]
struct RunFolders {
    /// A run, or a folder of runs for its newest; several are parts of one run, gathered from its hosts.
    /// The default is QMPI_OUTPUT, else qmpi-results
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
struct Config {
    /// For compiling a tool or an annotated program
    #[arg(long)]
    cflags: bool,
    /// For linking a program to QMPI; they come before the MPI's
    #[arg(long)]
    libs: bool,
    /// The value for LD_PRELOAD
    #[arg(long)]
    preload: bool,
    /// The source of the Fortran module
    #[arg(long)]
    fortran_module: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExportFormat {
    Perfetto,
    Otf2,
}

fn config(config: &Config) -> Result<String> {
    let root = payload::root()?;
    install::warn_of_spaces(&root);
    let root = root.display();
    let parts = [
        (config.cflags, format!("-I{root}/include")),
        // Our exports satisfy every MPI reference, so --as-needed would drop the MPI that follows.
        (config.libs, format!("-L{root}/lib -Wl,-rpath,{root}/lib -Wl,--no-as-needed -lqmpi")),
        (config.preload, format!("{root}/lib/libqmpi.so")),
        (config.fortran_module, format!("{root}/include/qmpi.f90")),
    ];
    Ok(parts.into_iter().filter(|part| part.0).map(|part| part.1).collect::<Vec<_>>().join(" ") + "\n")
}

fn execute(command: Command) -> Result<ExitCode> {
    let output = match command {
        Command::Run { tools, output, quiet, command } => return run::run(&tools, output, quiet, command),
        Command::Report { run, format, output, fail_on_findings } => {
            let ending = output.as_ref().and_then(|file| file.extension()?.to_str()).map(str::to_lowercase);
            if let (None, Some(ending @ ("html" | "json"))) = (format, ending.as_deref()) {
                text::say(&format!("writing plain text; for {ending}, add --format {ending}"));
            }
            let format = format.unwrap_or(ReportFormat::Text);
            return report::write(&results::Run::find(&run.folders)?, format, output.as_deref(), fail_on_findings);
        }
        Command::Doctor { tools, program } => return doctor::examine(&tools, program.as_deref()),
        Command::Export { run, format, output, instance } => {
            export::write(&results::Run::find(&run.folders)?, instance.as_deref(), format, &output)?
        }
        Command::Status { run } => status::of_run(&results::Run::find(&run.folders)?)?,
        Command::Tools { name } => tools::describe(name.as_deref())?,
        Command::New { name, lang } => new::make(&name, lang)?,
        Command::Config(flags) => config(&flags)?,
        Command::Install { prefix } => install::install(&prefix)?,
    };
    std::io::stdout().write_all(output.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    execute(Command::parse()).unwrap_or_else(|error| {
        // The reader, such as `head`, has seen enough.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        text::say(&format!("{error:#}"));
        ExitCode::from(2)
    })
}
