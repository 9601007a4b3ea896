//! Each list of a report as a flat table, for CSV and Parquet. The rows of single ranks are read from the run as they are written.

use crate::error::{Error, Result};
use crate::report::{Instance, Report, Totals, calls, json_number, rank_tables};
use crate::run::Run;
use crate::scan::{Purpose, Recorded, scan};
use crate::sites::{Site, Sites};
use qmpi_records::cells::TABLE_COLUMNS;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;

/// How the name of a table with each rank's rows begins.
const OF_RANKS: &str = "rank_";

/// What a column holds, where it is not null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "they are the plain types")]
pub enum Kind {
    Flag,
    Integer,
    Real,
    Text,
}

/// The title and the type of a column.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// Its path in a row of the JSON, as in `per_rank.seconds.max`.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
}

/// A table, or the next rows of one.
#[derive(Default)]
pub struct Table {
    /// They are the same for all its parts.
    pub columns: Vec<Column>,
    /// Each has a value for each column, which is no list and no object.
    pub rows: Vec<Vec<Value>>,
}

/// A list of plain values becomes text with spaces between them, and any other list its JSON.
fn flatten(path: String, value: &Value, cells: &mut Vec<(String, Value)>) {
    match value {
        Value::Object(fields) => {
            for (key, value) in fields {
                flatten(if path.is_empty() { key.clone() } else { format!("{path}.{key}") }, value, cells);
            }
        }
        Value::Array(items) if items.iter().all(Value::is_number) => {
            cells.push((path, Vec::from_iter(items.iter().map(Value::to_string)).join(" ").into()));
        }
        Value::Array(_) => cells.push((path, value.to_string().into())),
        _ => cells.push((if path.is_empty() { "value".into() } else { path }, value.clone())),
    }
}

impl Table {
    /// From a list of rows, or from rows by their names, which get the column `name`.
    pub fn of(rows: &Value) -> Table {
        let named = rows.as_object().into_iter().flatten().map(|(name, row)| (Some(name), row));
        let (mut table, mut indices, mut kinds) = (Table::default(), BTreeMap::new(), Vec::new());
        for (name, row) in named.chain(rows.as_array().into_iter().flatten().map(|row| (None, row))) {
            let (mut cells, mut values) =
                (Vec::from_iter(name.map(|name| ("name".to_owned(), json!(name)))), Vec::new());
            flatten(String::new(), row, &mut cells);
            for (name, value) in cells {
                let index = *indices.entry(name).or_insert_with_key(|name| {
                    kinds.push((name.clone(), None));
                    kinds.len() - 1
                });
                let kind = match &value {
                    Value::Null => None,
                    Value::Bool(_) => Some(Kind::Flag),
                    Value::Number(number) => Some(if number.is_i64() { Kind::Integer } else { Kind::Real }),
                    _ => Some(Kind::Text),
                };
                kinds[index].1 = kinds[index].1.max(kind);
                values.resize(values.len().max(index + 1), Value::Null);
                values[index] = value;
            }
            table.rows.push(values);
        }
        let unknown = |name: &str| if name.ends_with("line") { Kind::Integer } else { Kind::Text };
        table.columns =
            kinds.into_iter().map(|(name, kind)| Column { kind: kind.unwrap_or(unknown(&name)), name }).collect();
        for row in &mut table.rows {
            row.resize(table.columns.len(), Value::Null);
        }
        table
    }

    /// The rows as JSON objects.
    pub fn objects(&self) -> impl Iterator<Item = Map<String, Value>> {
        self.rows
            .iter()
            .map(|row| self.columns.iter().map(|column| column.name.clone()).zip(row.iter().cloned()).collect())
    }
}

fn is_table(value: &Value) -> bool {
    value.is_array() || value.as_object().is_some_and(|rows| rows.values().all(Value::is_object))
}

/// The outermost tables in a value, with their paths.
fn outermost<'a>(path: String, value: &'a Value, found: &mut Vec<(String, &'a Value)>) {
    for (key, child) in value.as_object().into_iter().flatten() {
        if is_table(child) {
            found.push((format!("{path}.{key}"), child));
        } else {
            outermost(format!("{path}.{key}"), child, found);
        }
    }
}

/// The table at a path as people type it. Keys may themselves have dots.
fn at_path<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    value.as_object()?.iter().find_map(|(key, child)| match path.strip_prefix(&key.to_lowercase())? {
        "" => Some(child).filter(|child| is_table(child)),
        rest => at_path(child, rest.strip_prefix('.')?),
    })
}

fn columns(names: impl IntoIterator<Item = (impl Into<String>, Kind)>) -> Vec<Column> {
    names.into_iter().map(|(name, kind)| Column { name: name.into(), kind }).collect()
}

fn rank_lines(Recorded { records, sites: local }: &Recorded, sites: &[Arc<Site>]) -> Vec<Vec<Value>> {
    let mut by_line: BTreeMap<u32, Totals> = BTreeMap::new();
    for (cell, totals) in calls(records) {
        if let Some(site) = local.get(cell.site) {
            *by_line.entry(site.ids.line).or_default() += totals;
        }
    }
    let row = |(line, Totals { calls, bytes, seconds }): (u32, Totals)| {
        let Site { function, file, line, address, via, .. } = &*sites[line as usize];
        vec![
            json!(records.rank()),
            json!(function),
            json!(file),
            json!(line),
            json!(address),
            json!(via),
            json!(calls),
            json!(bytes),
            json!(seconds),
        ]
    };
    by_line.into_iter().filter(|(_, totals)| totals.calls > 0).map(row).collect()
}

fn rank_rows(Recorded { records, .. }: &Recorded, name: &str, columns: usize) -> Vec<Vec<Value>> {
    let rows = rank_tables(records).into_iter().filter(|table| table.name == name).flat_map(|table| table.rows);
    let row = |(key, sums): (&str, [f64; TABLE_COLUMNS])| {
        [json!(records.rank()), json!(key)].into_iter().chain(sums.map(json_number)).take(columns).collect()
    };
    rows.map(row).collect()
}

/// A table with each rank's own rows.
struct OfRanks<'a> {
    path: String,
    instance: &'a str,
    /// The name of a tool's own table, or none for the lines of a profile.
    table: Option<&'a str>,
    columns: Vec<Column>,
}

/// The tables of one run.
pub struct Tables<'a> {
    run: &'a Run,
    report: &'a Report,
}

/// What is done with each part of a table.
pub type Take<'a> = &'a mut dyn FnMut(Table) -> std::io::Result<()>;

impl<'a> Tables<'a> {
    /// The report is that of this run.
    pub fn of(run: &'a Run, report: &'a Report) -> Tables<'a> {
        Tables { run, report }
    }

    /// The JSON of `run` and of each instance, one at a time, where the name passes the test.
    fn sections(&self, is_wanted: impl Fn(&str) -> bool + Copy) -> impl Iterator<Item = Value> {
        let run = is_wanted("run").then(|| json!({"run": self.report.run}));
        let instances = self.report.instances.iter().filter(move |(name, _)| is_wanted(name));
        run.into_iter().chain(instances.map(|(name, instance)| json!({name: instance})))
    }

    fn of_ranks(&self) -> Vec<OfRanks<'a>> {
        use Kind::*;
        let mut found = Vec::new();
        for (instance, results) in &self.report.instances {
            if let Instance::Profile(_) = results {
                let names = ["rank", "function", "file", "line", "address", "via", "calls", "bytes", "seconds"];
                let columns =
                    columns(names.into_iter().zip([Integer, Text, Text, Integer, Text, Text, Integer, Integer, Real]));
                found.push(OfRanks { path: format!("{instance}.{OF_RANKS}lines"), instance, table: None, columns });
            } else if let Instance::Tables(tool) = results {
                for (name, table) in &tool.tables {
                    let numbers = table.titles.iter().map(|title| (title.as_str(), Real));
                    let columns = columns([("rank", Integer), (&table.key_title, Text)].into_iter().chain(numbers));
                    found.push(OfRanks {
                        path: format!("{instance}.{OF_RANKS}{name}"),
                        instance,
                        table: Some(name),
                        columns,
                    });
                }
            }
        }
        found
    }

    fn read_ranks(&self, wanted: &OfRanks, take: Take) -> Result<()> {
        let rows_of_host = |host: Vec<Recorded>, sites: &[Arc<Site>]| {
            let own = host.iter().filter(|recorded| {
                recorded.instance() == wanted.instance && self.run.is_selected(recorded.records.rank())
            });
            Vec::from_iter(own.flat_map(|recorded| match wanted.table {
                Some(name) => rank_rows(recorded, name, wanted.columns.len()),
                None => rank_lines(recorded, sites),
            }))
        };
        let mut outcome = Ok(());
        scan(self.run, Purpose::Names, &mut Sites::of(self.run), rows_of_host, |rows| {
            if outcome.is_ok() {
                outcome = take(Table { columns: wanted.columns.clone(), rows });
            }
        });
        Ok(outcome?)
    }

    /// Hands each of the outermost tables to `take` with its path, part by part.
    pub fn read_all(&self, take: &mut dyn FnMut(&str, Table) -> std::io::Result<()>) -> Result<()> {
        for section in self.sections(|_| true) {
            for (path, rows) in tables_of(&section) {
                take(&path, Table::of(rows))?;
            }
        }
        self.of_ranks().iter().try_for_each(|wanted| self.read_ranks(wanted, &mut |part| take(&wanted.path, part)))
    }

    /// Hands the table at a path such as `profile.lines` to `take`, part by part.
    pub fn read(&self, name: &str, take: Take) -> Result<()> {
        let path = Vec::from_iter(name.split(['.', '/']).map(str::trim)).join(".").to_lowercase();
        if let Some(wanted) = self.of_ranks().iter().find(|table| table.path.to_lowercase() == path) {
            return self.read_ranks(wanted, take);
        }
        for section in self.sections(|section| path.starts_with(&section.to_lowercase())) {
            if let Some(rows) = at_path(&section, &path).filter(|_| path.contains('.')) {
                return Ok(take(Table::of(rows))?);
            }
        }
        let paths = |section: Value| Vec::from_iter(tables_of(&section).into_iter().map(|(path, _)| path));
        let known = self
            .sections(|_| true)
            .flat_map(paths)
            .chain(self.of_ranks().into_iter().map(|table| table.path))
            .collect();
        Err(Error::NoTable { run: self.run.title(), name: name.into(), known })
    }
}

fn tables_of(section: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for (name, value) in section.as_object().into_iter().flatten() {
        outermost(name.clone(), value, &mut found);
    }
    found
}

#[test]
fn rows_are_flattened_and_their_columns_typed() {
    let table =
        Table::of(&json!({"a": {"spread": {"max": 1}, "ranks": [0, 2]}, "b": {"spread": {"max": 0.5}, "more": true}}));
    assert_eq!(
        table.columns,
        columns([("name", Kind::Text), ("spread.max", Kind::Real), ("ranks", Kind::Text), ("more", Kind::Flag)])
    );
    assert_eq!(json!(table.rows), json!([["a", 1, "0 2", null], ["b", 0.5, null, true]]));
}
