//! A run as a folder of Parquet files: one for each table that has rows, and one for each host's events.

mod events;
mod file;

pub use events::write as write_events;

use crate::error::Result;
use crate::tables::Tables;
use file::{Cell, ParquetFile};
use std::path::Path;

const ROWS_PER_GROUP: usize = 1 << 17;

/// Different names get different files, and none leads out of its folder.
fn file_name(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F").replace('\0', "%00") + ".parquet"
}

pub fn write_tables(tables: &Tables, folder: &Path) -> Result<()> {
    let mut open: Option<(String, ParquetFile)> = None;
    tables.read_all(&mut |path, part| {
        if let Some((_, file)) = open.take_if(|(current, _)| current != path) {
            file.close()?;
        }
        for row in &part.rows {
            let (_, file) = match &mut open {
                Some(open) => open,
                None => open.insert((
                    path.into(),
                    ParquetFile::create(folder.join(file_name(path)), &part.columns, ROWS_PER_GROUP)?,
                )),
            };
            file.add(row.iter().zip(&part.columns).map(|(value, column)| Cell::of(value, column.kind)))?;
        }
        Ok(())
    })?;
    Ok(open.map_or(Ok(()), |(_, file)| file.close())?)
}
