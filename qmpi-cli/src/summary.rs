//! `qmpi summary`: many runs, added up.

use crate::csv::Csv;
use crate::flags::{Grouping, SummaryFlags, SummaryFormat};
use crate::table::Layout;
use crate::{results, text};
use anyhow::Result;
use qmpi_analysis::summary::{self, Summary};
use qmpi_analysis::tables::Table;
use qmpi_analysis::words::{count, number, percent, seconds, several};
use std::io::Write;
use std::process::ExitCode;

fn as_text(summary: &Summary, key_title: &str, layout: Layout) -> String {
    let rows = summary.groups.iter().map(|group| {
        let share = group.mpi_share.map_or("-".into(), percent);
        let counts = [group.runs, group.unfinished_runs, group.ranks].map(count);
        [&[group.key.clone()][..], &counts, &[seconds(group.seconds), number(group.rank_seconds / 3600.0), share]]
            .concat()
    });
    let table = layout.table(&[key_title, "runs", "unfinished", "ranks", "run time", "rank-hours", "in MPI"], rows, 40);
    let skipped = if summary.skipped.is_empty() {
        String::new()
    } else {
        format!(", and {} skipped", count(summary.skipped.len() as u64))
    };
    format!("{}{skipped}\n{table}", several(summary.runs, "run"))
}

pub fn write(flags: &SummaryFlags) -> Result<ExitCode> {
    let (grouping, key_title) = match flags.by {
        Grouping::User => (summary::Grouping::User, "<user"),
        Grouping::Program => (summary::Grouping::Program, "<program"),
        Grouping::Mpi => (summary::Grouping::Mpi, "<MPI"),
    };
    let default = [qmpi_select::output_root()];
    let folders = if flags.folders.is_empty() { &default[..] } else { &flags.folders };
    let (summary, mut out) =
        (Summary::of(folders, flags.since.unwrap_or(std::time::UNIX_EPOCH), grouping)?, std::io::stdout().lock());
    for skipped in &summary.skipped {
        text::say(&text::plain(&format!("skipped {}: {}", skipped.path, skipped.reason)));
    }
    match flags.format {
        SummaryFormat::Text => write!(out, "{}", as_text(&summary, key_title, results::layout(&flags.layout)))?,
        SummaryFormat::Json => writeln!(out, "{}", serde_json::to_string_pretty(&summary)?)?,
        SummaryFormat::Csv => Csv::new(out).write(&Table::of(&serde_json::to_value(&summary.groups)?))?,
    }
    Ok(ExitCode::SUCCESS)
}
