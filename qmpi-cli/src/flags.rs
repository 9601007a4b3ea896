//! The command line. Its comments are the text of `--help` and of the manual pages.

use clap::{Args, Parser, ValueEnum};
use std::{ffi::OsString, path::PathBuf};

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
pub enum Command {
    /// Run a job under tools, and print a summary
    Run(RunFlags),
    /// Report on a run
    Report(ReportFlags),
    /// Write a run's trace for Perfetto, Vampir or Scalasca, or its profile for a flame graph
    Export(ExportFlags),
    /// Show where each rank of a running or killed job stands
    Status {
        #[command(flatten)]
        run: RunFolders,
    },
    /// List the tools, or show one tool's options
    Tools { name: Option<String> },
    /// Say whether a job can be intercepted, and whether its tools, options, launcher and output folder will do
    Doctor(DoctorFlags),
    /// Make a project for a new tool
    New {
        name: String,
        #[arg(long, value_enum, ignore_case = true, default_value = "c")]
        lang: Language,
    },
    /// Print the flags and paths for building against QMPI
    Config(ConfigFlags),
    /// Lay out the command, the libraries and the headers as a tree that can be moved
    Install {
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
    },
}

/// What QMPI itself starts the command for. It stands apart from the help, the manual pages and the completions.
#[derive(Parser)]
pub enum InternalCommand {
    /// Starts a launcher again, with the arguments that pass QMPI's variables on
    InternalRelay {
        launcher: PathBuf,
        #[arg(last = true)]
        words: Vec<OsString>,
    },
    /// Starts tools for `qmpi doctor`, in a process of its own
    InternalTrial,
}

#[derive(Args)]
pub struct RunFlags {
    /// A tool by name or path, with options: 'trace(ranks=0-3)'. The default is QMPI_TOOLS, else profile
    #[arg(short, long = "tool", value_name = "SPEC")]
    pub tools: Vec<String>,
    /// The folder that holds one folder a run. The default is QMPI_OUTPUT, else qmpi-results
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Print no summary
    #[arg(short, long)]
    pub quiet: bool,
    /// The job: a launcher and a program; or, under a launcher, the program
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct DoctorFlags {
    /// As for `qmpi run`
    #[arg(short, long = "tool", value_name = "SPEC")]
    pub tools: Vec<String>,
    /// As for `qmpi run`
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// The program, or the whole job with its launcher. It is not run
    #[arg(trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct ReportFlags {
    #[command(flatten)]
    pub run: RunFolders,
    /// The default is text
    #[arg(long, value_enum, ignore_case = true)]
    pub format: Option<ReportFormat>,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Exit with 1 if the check tool found anything
    #[arg(long)]
    pub fail_on_findings: bool,
}

#[derive(Args)]
pub struct ExportFlags {
    #[command(flatten)]
    pub run: RunFolders,
    #[arg(long, value_enum, ignore_case = true)]
    pub format: ExportFormat,
    /// A file; for OTF2 a new folder
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    /// Which instance of the tool, if there are several
    #[arg(long, value_name = "NAME")]
    pub instance: Option<String>,
}

#[derive(Args)]
pub struct RunFolders {
    /// A run, a folder of runs for its newest, or a .tar.gz of either; several are parts of one run, gathered from its hosts.
    /// The default is QMPI_OUTPUT, else qmpi-results
    #[arg(value_name = "DIR")]
    pub folders: Vec<PathBuf>,
    /// A library or a source folder that counts as your own code, as any part of its path. * stands for anything
    #[arg(long, value_name = "PATTERN")]
    pub mine: Vec<String>,
}

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct ConfigFlags {
    /// For compiling a tool or an annotated program
    #[arg(long)]
    pub cflags: bool,
    /// For linking a program to QMPI; they come before the MPI's
    #[arg(long)]
    pub libs: bool,
    /// The value for LD_PRELOAD
    #[arg(long)]
    pub preload: bool,
    /// The source of the Fortran module
    #[arg(long)]
    pub fortran_module: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    Perfetto,
    Otf2,
    Folded,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    C,
    Rust,
}
