//! Writes one Parquet file, a group of rows at a time.

use crate::tables::{Column, Kind};
use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use serde_json::Value;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

/// A file that is open only while it is written, since a run may have more hosts than a process may have open files.
struct Appender(PathBuf);

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        File::options().append(true).create(true).open(&self.0)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// One value. It has the type of its column.
pub enum Cell {
    Null,
    Flag(bool),
    Integer(i64),
    Real(f64),
    Text(ByteArray),
}

impl Cell {
    pub fn of(value: &Value, kind: Kind) -> Cell {
        let cell = match (kind, value) {
            (_, Value::Null) => None,
            (Kind::Flag, _) => value.as_bool().map(Cell::Flag),
            (Kind::Integer, _) => value.as_i64().map(Cell::Integer),
            (Kind::Real, _) => value.as_f64().map(Cell::Real),
            (Kind::Text, Value::String(text)) => Some(Cell::Text(text.as_str().into())),
            (Kind::Text, _) => Some(Cell::Text(value.to_string().as_str().into())),
        };
        cell.unwrap_or(Cell::Null)
    }
}

/// The values of one column that have yet to be written. Only the list of its own type is used.
#[derive(Default)]
struct Buffer {
    /// For each row, 1 if it has a value.
    levels: Vec<i16>,
    flags: Vec<bool>,
    integers: Vec<i64>,
    reals: Vec<f64>,
    texts: Vec<ByteArray>,
}

pub struct ParquetFile {
    writer: SerializedFileWriter<Appender>,
    buffers: Vec<(Kind, Buffer)>,
    rows: usize,
    rows_per_group: usize,
}

impl ParquetFile {
    pub fn create(path: PathBuf, columns: &[Column], rows_per_group: usize) -> io::Result<ParquetFile> {
        let field = |Column { name, kind }: &Column| {
            let (physical, converted) = match kind {
                Kind::Flag => (Physical::BOOLEAN, ConvertedType::NONE),
                Kind::Integer => (Physical::INT64, ConvertedType::NONE),
                Kind::Real => (Physical::DOUBLE, ConvertedType::NONE),
                Kind::Text => (Physical::BYTE_ARRAY, ConvertedType::UTF8),
            };
            let field = Type::primitive_type_builder(name, physical).with_converted_type(converted);
            field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        };
        let schema = Type::group_type_builder("qmpi")
            .with_fields(columns.iter().map(field).collect::<Result<_, _>>()?)
            .build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let writer = SerializedFileWriter::new(Appender(path), schema.into(), properties.into())?;
        Ok(ParquetFile {
            writer,
            buffers: columns.iter().map(|column| (column.kind, Buffer::default())).collect(),
            rows: 0,
            rows_per_group,
        })
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.writer.next_row_group()?;
        for (kind, buffer) in &mut self.buffers {
            let (Some(mut column), Buffer { levels, flags, integers, reals, texts }) =
                (group.next_column()?, std::mem::take(buffer))
            else {
                break;
            };
            match kind {
                Kind::Flag => column.typed::<BoolType>().write_batch(&flags, Some(&levels), None),
                Kind::Integer => column.typed::<Int64Type>().write_batch(&integers, Some(&levels), None),
                Kind::Real => column.typed::<DoubleType>().write_batch(&reals, Some(&levels), None),
                Kind::Text => column.typed::<ByteArrayType>().write_batch(&texts, Some(&levels), None),
            }?;
            column.close()?;
        }
        self.rows = 0;
        Ok(group.close().map(drop)?)
    }

    /// Columns that the row has no cell for are null.
    pub fn add(&mut self, row: impl IntoIterator<Item = Cell>) -> io::Result<()> {
        let mut cells = row.into_iter();
        for (_, buffer) in &mut self.buffers {
            let cell = cells.next().unwrap_or(Cell::Null);
            buffer.levels.push(i16::from(!matches!(cell, Cell::Null)));
            match cell {
                Cell::Null => {}
                Cell::Flag(flag) => buffer.flags.push(flag),
                Cell::Integer(integer) => buffer.integers.push(integer),
                Cell::Real(real) => buffer.reals.push(real),
                Cell::Text(text) => buffer.texts.push(text),
            }
        }
        self.rows += 1;
        if self.rows >= self.rows_per_group { self.write_group() } else { Ok(()) }
    }

    pub fn close(mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        Ok(self.writer.close().map(drop)?)
    }
}
