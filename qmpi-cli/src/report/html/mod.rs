//! The data of a report's page: the JSON report, cut to a size that a browser handles, and what only the page shows.

mod sources;
mod timeline;
mod traffic;

use super::terminal::command;
use crate::page;
use anyhow::Result;
use qmpi_analysis::Run;
use qmpi_analysis::report::{Instance, Report};
use qmpi_analysis::tables::Tables;
use qmpi_analysis::words::count;
use serde_json::{Map, Value, json};

/// In bytes. Timelines get what the rest leaves of this, but at least [`LEAST_FOR_TIMELINES`].
const PAGE_SIZE: usize = 15_000_000;
const LEAST_FOR_TIMELINES: usize = 4_000_000;
/// In bytes: the scripts and the styles, generously.
const FIXED_SIZE: usize = 300_000;
/// Of any one list.
const MAX_ROWS: usize = 20_000;
const MAX_PATHS: usize = 1_000;
const MAX_CAUSES: usize = 2_000;
/// Each rank's own figures for each line are there only up to this many.
const MAX_RANK_LINES: usize = 30_000;

/// Whether the page has the text of the user's source files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceText {
    With,
    Without,
}

/// Sentences on what the page leaves out.
#[derive(Default)]
struct Omissions(Vec<String>);

impl Omissions {
    fn cut<T>(&mut self, path: &str, rows: &mut Vec<T>, limit: usize) {
        if rows.len() > limit {
            let [kept, all] = [limit, rows.len()].map(|rows| count(rows as u64));
            self.0.push(format!(
                "The page has the first {kept} of {all} rows of {path}. `qmpi report --table {path}` gives all."
            ));
            rows.truncate(limit);
        }
    }

    /// Cuts each list in an object.
    fn cut_lists(&mut self, path: &str, object: &mut Value) {
        for (key, value) in object.as_object_mut().into_iter().flatten() {
            if let Some(rows) = value.as_array_mut().filter(|rows| rows.first().is_some_and(Value::is_object)) {
                self.cut(&format!("{path}.{key}"), rows, MAX_ROWS);
            }
        }
    }
}

/// For each profile that is small enough, the rows of its table `rank_lines` as lists.
fn rank_lines(run: &Run, report: &Report) -> Result<Map<String, Value>> {
    let mut tables = Map::new();
    for (name, instance) in &report.instances {
        let Instance::Profile(profile) = instance else { continue };
        if profile.lines.len() * profile.rank_times.len() <= MAX_RANK_LINES {
            let mut rows = Vec::new();
            Tables::of(run, report).read(&format!("{name}.rank_lines"), &mut |part| {
                rows.extend(part.rows);
                Ok(())
            })?;
            tables.insert(name.clone(), json!(rows));
        }
    }
    Ok(tables)
}

fn instance_data(name: &str, instance: &mut Instance, ranks: u32, omissions: &mut Omissions) -> Value {
    let mut data = match instance {
        Instance::Profile(profile) => {
            omissions.cut(&format!("{name}.paths"), &mut profile.paths, MAX_PATHS);
            json!(instance)
        }
        Instance::Trace(trace) => {
            omissions.cut(&format!("{name}.causes"), &mut trace.causes, MAX_CAUSES);
            json!(instance)
        }
        Instance::Matrix(matrix) => traffic::of_matrix(matrix, ranks),
        Instance::Tables(tool) => {
            let table = |(title, table): (&String, &mut qmpi_analysis::report::ToolTable)| {
                omissions.cut(&format!("{name}.{title}"), &mut table.rows, MAX_ROWS);
                let rows =
                    table.rows.iter().map(|row| json!({"key": row.key, "sums": row.sums, "per_rank": row.per_rank}));
                json!({"name": title, "key_title": table.key_title, "titles": table.titles, "rows": Vec::from_iter(rows)})
            };
            json!({"tool": "tables", "tables": Vec::from_iter(tool.tables.iter_mut().map(table))})
        }
        Instance::Check(_) | Instance::Watchdog { .. } => json!(instance),
    };
    omissions.cut_lists(name, &mut data);
    data["name"] = name.into();
    data
}

pub fn render(run: &Run, mut report: Report, source_text: SourceText) -> Result<String> {
    let mut omissions = Omissions::default();
    let sources = (source_text == SourceText::With).then(|| sources::read(&report, &mut omissions.0));
    let rank_lines = rank_lines(run, &report)?;
    omissions.cut("run.processes", &mut report.run.processes, MAX_ROWS);
    let (mut instances, mut timelines) = (Vec::new(), Vec::new());
    for (name, instance) in &mut report.instances {
        instances.push(instance_data(name, instance, report.ranks, &mut omissions));
        if let Instance::Trace(trace) = instance {
            timelines.extend(trace.timeline.take().map(|timeline| (name, timeline)));
        }
    }
    let mut data = json!({
        "kind": "report",
        "ranks": report.ranks,
        "complete": report.complete,
        "command": command(&report.run),
        "run": report.run,
        "evidence": Vec::from_iter(report.run.headlines.iter().map(|headline| &headline.evidence)),
        "instances": instances,
        "rank_lines": rank_lines,
        "sources": sources,
        "omissions": omissions.0,
    });
    let room = PAGE_SIZE.saturating_sub(FIXED_SIZE + data.to_string().len()).max(LEAST_FOR_TIMELINES);
    let room_for_each = room / timelines.len().max(1);
    data["timelines"] = timelines
        .into_iter()
        .map(|(name, timeline)| timeline::data(name, timeline, room_for_each))
        .collect::<Result<_>>()?;
    let headlines = Vec::from_iter(report.run.headlines.iter().map(|headline| headline.text.as_str()));
    Ok(page::assemble(&format!("QMPI: {}", report.run.program), &headlines, &data))
}
