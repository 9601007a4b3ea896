//! A tool's own table in the report.

use crate::{Error, Result, Setup, raw};
use std::ffi::CString;

/// A table with a key and `COLUMNS` columns of numbers. What is added to it outlives a kill, is summed over the ranks, and
/// appears in every report.
#[derive(Clone, Copy)]
pub struct Table<const COLUMNS: usize>(&'static raw::Table);

impl<const COLUMNS: usize> Table<COLUMNS> {
    /// Adds to the row of this key, from any thread and at any time. Values of which one is not finite are left out.
    #[inline]
    pub fn add(&self, key: &str, values: [f64; COLUMNS]) {
        // SAFETY: the key has this length, and the table has been declared with this many columns.
        unsafe { (self.0.add)(self.0, key.as_ptr().cast(), key.len(), values.as_ptr()) };
    }
}

impl Setup {
    /// Declares a table, with the titles of its key and of up to 8 columns.
    pub fn table<const COLUMNS: usize>(
        &self,
        name: &str,
        key: &str,
        columns: [&str; COLUMNS],
    ) -> Result<Table<COLUMNS>> {
        let titles: Vec<&str> = [key].into_iter().chain(columns).collect();
        if let Some(title) = titles.iter().chain([&name]).find(|title| title.contains([',', ';', '\0'])) {
            return Err(Error::new(raw::ERR_ARG, format!("{title:?} is no name for a table or a column")));
        }
        let [name, titles] = [name.into(), titles.join(",")].map(|text: String| CString::new(text).unwrap_or_default());
        let mut table = std::ptr::null();
        // SAFETY: the instance is alive and both texts are terminated. A table that has been declared is never freed.
        unsafe {
            Error::check(raw::qmpi_table_declare(self.raw, name.as_ptr(), titles.as_ptr(), &mut table))?;
            Ok(Table(&*table))
        }
    }
}
