//! Tables as CSV, in which a spreadsheet takes no text for a formula.

use qmpi_analysis::tables::Table;
use serde_json::Value;
use std::io::{self, Write};

fn as_text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}

pub struct Csv<W: Write> {
    writer: csv::Writer<W>,
    has_header: bool,
}

/// It keeps its kind, so that a closed pipe is still known as one.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

impl<W: Write> Csv<W> {
    pub fn new(out: W) -> Csv<W> {
        Csv { writer: csv::Writer::from_writer(out), has_header: false }
    }

    /// Writes a table, or the next part of one.
    pub fn write(&mut self, Table { columns, rows }: &Table) -> io::Result<()> {
        if !columns.is_empty() && !std::mem::replace(&mut self.has_header, true) {
            self.writer.write_record(columns.iter().map(|column| as_text(&column.name))).map_err(io_error)?;
        }
        let cell = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => as_text(text),
            other => other.to_string(),
        };
        for row in rows {
            self.writer.write_record(row.iter().map(cell)).map_err(io_error)?;
        }
        self.writer.flush()
    }
}
