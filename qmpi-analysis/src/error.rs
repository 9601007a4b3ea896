//! Why a run gives no result at all. What is only partly lost is a [`Problem`](crate::Problem) in the result.

use qmpi_records::RecordingTool;
use std::{io, path::PathBuf};

/// Why a run gives no result.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    #[error("cannot read the results in {}, which only a tool that records makes, such as profile", .0.display())]
    NoFolder(PathBuf, #[source] io::Error),
    #[error("cannot read the results in {}", .0.display())]
    UnreadableFolder(PathBuf, #[source] io::Error),
    #[error("cannot read {} as a run's folder, nor as a .tar.gz of one", .0.display())]
    UnreadableArchive(PathBuf, #[source] io::Error),
    #[error("no results in {}: it holds no run of a tool that records, such as profile", .0.display())]
    NoRun(PathBuf),
    #[error("{} and {} are different runs; give one, or the parts of one", .0.display(), .1.display())]
    DifferentRuns(PathBuf, PathBuf),
    #[error("nothing in {run} can be read{}", problem.as_ref().map_or(String::new(), |problem| format!(": {problem}")))]
    NothingReadable { run: String, problem: Option<String> },
    #[error(
        "{run} does not say where the ranks stand{}; that takes one of the tools {}",
        problem.as_ref().map_or(String::new(), |problem| format!(" ({problem})")),
        tools_with_current_calls()
    )]
    NoCurrentCalls { run: String, problem: Option<String> },
    #[error(
        "{run} has no trace{}; record one with `qmpi run -t trace`",
        instance.as_ref().map_or(String::new(), |name| format!(" named `{name}`"))
    )]
    NoTrace { run: String, instance: Option<String> },
    #[error(
        "{run} has no profile{}; record one with `qmpi run -t profile`",
        instance.as_ref().map_or(String::new(), |name| format!(" named `{name}`"))
    )]
    NoProfile { run: String, instance: Option<String> },
    #[error("cannot read the trace in {run}: {problem}")]
    UnreadableTrace { run: String, problem: String },
    #[error("none of the ranks that were asked for has results in {run}, whose world has {size}")]
    NoSelectedRank { run: String, size: u32 },
    #[error("{run} has no table `{name}`; it has {}", known.join(", "))]
    NoTable { run: String, name: String, known: Vec<String> },
    #[error(transparent)]
    Writing(#[from] io::Error),
    #[error("cannot export to {}", output.display())]
    Export { output: PathBuf, source: io::Error },
}

fn tools_with_current_calls() -> String {
    let tools = RecordingTool::ALL.into_iter().filter(|tool| tool.keeps_current_calls());
    tools.map(RecordingTool::name).collect::<Vec<_>>().join(", ")
}

/// The result of an analysis.
pub type Result<T> = std::result::Result<T, Error>;
