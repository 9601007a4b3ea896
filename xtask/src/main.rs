use anyhow::Result;
use clap::Parser;
use std::path::PathBuf;
use xtask::{generate, import, synthetic};

#[derive(Parser)]
enum Task {
    /// Run the benchmarks: all, or some of chain, tools, paths, services, jobs and reports
    Bench { groups: Vec<String> },
    /// Write a synthetic run of `profile` and `matrix`, or with --messages a trace
    Synthesize {
        run: PathBuf,
        ranks: u64,
        /// How many each rank sends
        #[arg(long)]
        messages: Option<u64>,
    },
    /// Write the generated code again from the tables
    Generate,
    /// Append new functions from the MPI Forum's apis.json (PyPI: pympistandard)
    Import { apis: PathBuf },
    /// Append the QMPI draft's function numbers of some MPICH releases, such as 5.0.1,5.0.2
    ImportDraft { releases: String, mpi_proto_h: PathBuf },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench { groups } => xtask::bench::run(&groups),
        Task::Synthesize { run, ranks, messages: None } => {
            synthetic::write_profiles(&run, ranks, synthetic::Ending::Finished)
        }
        Task::Synthesize { run, ranks, messages: Some(messages) } => synthetic::write_ring(&run, ranks, messages),
        Task::Generate => {
            for (path, text) in generate::files()? {
                std::fs::write(path, text)?;
            }
            Ok(())
        }
        Task::Import { apis } => import::standard(&apis),
        Task::ImportDraft { releases, mpi_proto_h } => import::draft(&releases, &mpi_proto_h),
    }
}
