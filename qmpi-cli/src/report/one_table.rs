//! `qmpi report --table`: one list of the report.

use crate::csv::Csv;
use crate::flags::ReportFormat;
use crate::table::Layout;
use anyhow::{Result, bail};
use qmpi_analysis::tables::{Kind, Table, Tables};
use qmpi_analysis::words::number;
use serde_json::Value;
use std::io::Write;

fn as_text(table: &Table, layout: Layout) -> String {
    let titles = table
        .columns
        .iter()
        .map(|column| format!("{}{}", if column.kind == Kind::Text { "<" } else { "" }, column.name));
    let cell = |value: &Value| match value {
        Value::Null => "-".into(),
        Value::String(text) => text.clone(),
        Value::Number(real) if real.is_f64() => number(real.as_f64().unwrap_or_default()),
        other => other.to_string(),
    };
    let (titles, rows) = (Vec::from_iter(titles), table.rows.iter().map(|row| row.iter().map(cell).collect()));
    let text =
        Layout { is_wide: true, ..layout }.table(&Vec::from_iter(titles.iter().map(String::as_str)), rows, usize::MAX);
    text.trim_start_matches('\n').into()
}

/// CSV is written part by part, so it takes a table of any length.
pub fn write(tables: &Tables, name: &str, format: ReportFormat, layout: Layout, out: &mut impl Write) -> Result<()> {
    let (mut whole, mut room) = (Table::default(), layout.rows(usize::MAX));
    if let ReportFormat::Csv = format {
        let mut csv = Csv::new(out);
        return Ok(tables.read(name, &mut |mut part| {
            part.rows.truncate(room);
            room -= part.rows.len();
            csv.write(&part)
        })?);
    }
    tables.read(name, &mut |part| {
        whole.columns = part.columns;
        whole.rows.extend(part.rows);
        Ok(())
    })?;
    match format {
        ReportFormat::Text => write!(out, "{}", as_text(&whole, layout))?,
        ReportFormat::Json => writeln!(out, "{:#}", Value::from_iter(whole.objects().take(room)))?,
        _ => bail!("--table gives text, json or csv; the page has all tables"),
    }
    Ok(())
}
