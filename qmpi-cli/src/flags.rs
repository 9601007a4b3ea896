//! The command line. Its comments are the text of `--help` and of the manual pages.

use clap::{Args, Parser, ValueEnum};
use qmpi_analysis::report::timeline::Window;
use qmpi_select::spec::Ranks;
use std::num::NonZeroUsize;
use std::time::{Duration, SystemTime};
use std::{ffi::OsString, path::PathBuf};

const USAGE: &str = "qmpi run [-t TOOL]... -- mpiexec -n 4 ./app\n       qmpi <COMMAND>";

const EXAMPLES: &str = "\
Examples:
  qmpi run -- mpiexec -n 4 ./app                       profile a job
  qmpi run -t profile -t matrix -t ./libmine.so -- mpiexec -n 4 ./app
  qmpi run -t trace -t check -- mpiexec -n 4 ./app     waiting times and wrong uses of MPI
  qmpi report --format html -o report.html             the newest run as a page
  qmpi diff before after                               what has changed between two runs
  qmpi status                                          where each rank of a hanging job stands
  qmpi control trace on --for 10s                      trace a job that runs under -t live -t 'trace(off)'";

/// Run MPI programs under several tools at once, on any MPI, with no rebuild
#[derive(Parser)]
#[command(name = "qmpi", version, override_usage = USAGE, after_help = EXAMPLES)]
pub enum Command {
    /// Run a job under tools, and print a summary
    Run(RunFlags),
    /// Report on a run
    Report(ReportFlags),
    /// Compare two runs by line, region and function
    Diff(DiffFlags),
    /// Add up a folder of runs by program, user or MPI
    Summary(SummaryFlags),
    /// Write a run for Perfetto, Vampir or Scalasca, as Parquet, or for a flame graph
    Export(ExportFlags),
    /// Show where each rank of a running or killed job stands
    Status {
        #[command(flatten)]
        run: RunFolders,
        #[arg(long, value_enum, ignore_case = true, default_value = "text")]
        format: StatusFormat,
    },
    /// Watch a running job: MPI's share, the busiest lines, the slowest ranks, and where each stands
    Top(TopFlags),
    /// Switch a tool of a running job that has the tool `live`
    Control(ControlFlags),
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
    /// Exit with 1 if the check tool found anything but warnings
    #[arg(long)]
    pub fail_on_findings: bool,
    /// Exit with 1 for its warnings too
    #[arg(long)]
    pub fail_on_warnings: bool,
    /// Leave out the findings that this file names, in lines such as `leak libpetsc*`. QMPI_SUPPRESSIONS names one more
    #[arg(long, value_name = "FILE")]
    pub suppressions: Vec<PathBuf>,
    /// Give only this list of the JSON, such as profile.lines. profile.rank_lines has each rank's own rows
    #[arg(long, value_name = "NAME")]
    pub table: Option<String>,
    /// Count only these world ranks, such as 0-3,8
    #[arg(long, value_name = "LIST")]
    pub ranks: Option<Ranks>,
    /// Give the page's timeline only this part of the trace, such as 10s-12.5s or 2min-
    #[arg(long, value_name = "FROM-TO", value_parser = parse_window, allow_hyphen_values = true)]
    pub window: Option<Window>,
    /// Put the text of your own source files into the page
    #[arg(long)]
    pub source: bool,
    #[command(flatten)]
    pub layout: LayoutFlags,
}

#[derive(Args)]
pub struct ControlFlags {
    /// A run, or a folder of runs for its newest running job. The default is QMPI_OUTPUT, else qmpi-results
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// The name of a tool's instance
    pub tool: String,
    #[arg(value_enum, ignore_case = true)]
    pub action: ControlAction,
    /// Switch it back after this time, such as 10s
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_positive_duration)]
    pub duration: Option<Duration>,
    /// Only on these world ranks, such as 0-3,8
    #[arg(long, value_name = "LIST")]
    pub ranks: Option<Ranks>,
}

#[derive(Args)]
pub struct TopFlags {
    #[command(flatten)]
    pub run: RunFolders,
    /// The time from one look to the next
    #[arg(long, value_name = "DURATION", value_parser = parse_positive_duration, default_value = "1s")]
    pub interval: Duration,
    /// End after this many looks, and not only when the job does
    #[arg(short = 'n', long, value_name = "N")]
    pub count: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct LayoutFlags {
    /// Show this many rows of each table
    #[arg(long, value_name = "N", value_parser = |text: &str| text.trim().parse::<NonZeroUsize>())]
    pub top: Option<NonZeroUsize>,
    /// Cut no name to fit 100 columns
    #[arg(long)]
    pub wide: bool,
}

fn parse_duration(text: &str) -> Result<Duration, String> {
    qmpi_select::parse_time(text).ok_or_else(|| format!("`{}` is no time such as 10s, 250ms or 2min", text.trim()))
}

fn parse_positive_duration(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?).filter(|duration| !duration.is_zero()).ok_or("give a time above 0".into())
}

fn parse_window(text: &str) -> Result<Window, String> {
    let ends = ["..", "-", ":", ","].iter().find_map(|separator| text.split_once(separator));
    let (from, until) = ends.ok_or("give a start and an end, such as 10s-12.5s")?;
    let or_open = |text: &str, open| if text.trim().is_empty() { Ok(open) } else { parse_duration(text) };
    let window = Window { from: or_open(from, Window::ALL.from)?, until: or_open(until, Window::ALL.until)? };
    if window.from < window.until { Ok(window) } else { Err("the window must end after it begins".into()) }
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim().parse().ok();
    number.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0).ok_or("give a percentage, such as 5 or 2.5%")
}

fn parse_date(text: &str) -> Result<SystemTime, &'static str> {
    let text = text.trim().replace('/', "-");
    let dates = ["", ":00", " 00:00:00"]
        .map(|rest| humantime::parse_rfc3339_weak(&format!("{}{rest}", text.to_uppercase())).ok());
    let ago = || SystemTime::now().checked_sub(humantime::parse_duration(&text.to_lowercase()).ok()?);
    dates
        .into_iter()
        .flatten()
        .next()
        .or_else(ago)
        .ok_or("give a date in UTC, such as 2027-01-31, or an age, such as 7days")
}

#[derive(Args)]
pub struct DiffFlags {
    /// A run, a folder of runs for its newest, or a .tar.gz of either
    pub old: PathBuf,
    /// The run to compare with it
    pub new: PathBuf,
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    pub format: DiffFormat,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Exit with 1 if the new run takes more than this much longer
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    pub fail_above: Option<f64>,
    /// As for `qmpi report`
    #[arg(long, value_name = "PATTERN")]
    pub mine: Vec<String>,
    #[command(flatten)]
    pub layout: LayoutFlags,
}

#[derive(Args)]
pub struct SummaryFlags {
    /// Folders with runs in or below them. The default is QMPI_OUTPUT, else qmpi-results
    #[arg(value_name = "DIR")]
    pub folders: Vec<PathBuf>,
    /// Count only runs that began then or later: a date in UTC, such as 2027-01-31, or an age, such as 7days
    #[arg(long, value_name = "DATE", value_parser = parse_date)]
    pub since: Option<SystemTime>,
    #[arg(long, value_enum, ignore_case = true, default_value = "program")]
    pub by: Grouping,
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    pub format: SummaryFormat,
    #[command(flatten)]
    pub layout: LayoutFlags,
}

#[derive(Args)]
pub struct ExportFlags {
    #[command(flatten)]
    pub run: RunFolders,
    #[arg(long, value_enum, ignore_case = true)]
    pub format: ExportFormat,
    /// A file; for OTF2 and Parquet a new folder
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
    Csv,
    /// The findings of check, for code review
    Sarif,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StatusFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ControlAction {
    On,
    Off,
    Flush,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    Text,
    Json,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SummaryFormat {
    Text,
    Json,
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Grouping {
    User,
    Program,
    Mpi,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    Perfetto,
    Otf2,
    Parquet,
    Folded,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    C,
    Rust,
}

#[test]
fn a_window_is_read_as_people_type_it() {
    let window = Ok(Window { from: Duration::from_millis(1500), until: Duration::from_secs(120) });
    for text in ["1.5-120", " 1500 MS .. 2min ", "1.5s:2m", "1.5,120s"] {
        assert_eq!(parse_window(text), window, "{text}");
    }
    assert_eq!(parse_window("-"), Ok(Window::ALL));
    assert!(["2-1", "3", "1-soon"].map(parse_window).iter().all(Result::is_err));
}
