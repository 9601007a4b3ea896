//! The `qmpi` command: flags, launching and rendering. `qmpi-analysis` works the results out.
//!
//! Each module uses only those declared before it, and a test holds them to that.

mod flags;

mod text;

mod table;

mod csv;

mod payload;

mod program;

mod tools;

mod results;

mod page;

mod status;

mod report;

mod control;

mod top;

mod diff;

mod summary;

mod export;

mod run;

mod doctor;

mod install;

mod new;

use anyhow::Result;
use clap::Parser;
use flags::{Command, InternalCommand, StatusFormat};
use std::{io::Write, process::ExitCode};

fn execute(command: Command) -> Result<ExitCode> {
    let output = match command {
        Command::Run(flags) => return run::run(&flags),
        Command::Report(flags) => return report::write(&flags),
        Command::Diff(flags) => return diff::write(&flags),
        Command::Summary(flags) => return summary::write(&flags),
        Command::Export(flags) => return export::write(&flags),
        Command::Doctor(flags) => return doctor::examine(&flags),
        Command::Control(flags) => return control::run(&flags),
        Command::Top(flags) => return top::run(&flags),
        Command::Status { run, format: StatusFormat::Json } => status::as_json(&results::find(&run)?)?,
        Command::Status { run, format: StatusFormat::Text } => status::describe(&results::find(&run)?)?,
        Command::Tools { name } => tools::describe(name.as_deref())?,
        Command::New { name, lang } => new::make(&name, lang)?,
        Command::Config(flags) => install::config(&flags)?,
        Command::Install { prefix } => install::install(&prefix)?,
    };
    std::io::stdout().write_all(output.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let outcome = match InternalCommand::try_parse() {
        Ok(InternalCommand::InternalRelay { launcher, words }) => run::relay(&launcher, &words),
        Ok(InternalCommand::InternalTrial) => doctor::start_listed_tools(),
        Err(_) => execute(Command::parse()),
    };
    outcome.unwrap_or_else(|error| {
        // The reader, such as `head`, has seen enough.
        let writing = match error.downcast_ref() {
            Some(qmpi_analysis::Error::Writing(error)) => Some(error),
            _ => error.downcast_ref::<std::io::Error>(),
        };
        if writing.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        text::say(&format!("{error:#}"));
        ExitCode::from(2)
    })
}
