//! The tables that any tool may declare. Each thread adds to rows of its own, which lie in the result file.

use crate::group::recorder_for;
use crate::member::{MAX_NAME, MAX_NAMES};
use parking_lot::Mutex;
use qmpi_records::InstanceWriter;
use qmpi_records::cells::{self, Cell, Live, TABLE_COLUMNS, TableRow};
use qmpi_sdk::{Error, PerThread, Result, Setup, raw};
use rustc_hash::FxHashMap;
use std::ffi::{c_char, c_int};

/// In one process.
const MAX_TABLES: usize = 64;
/// The key of the row that takes what is past the limits.
const OTHERS: &[u8] = b"(others)";

type Rows = FxHashMap<Box<[u8]>, &'static Live<TableRow>>;

/// What a `qmpi_table *` points to. It is never freed.
#[repr(C)]
struct Table {
    /// It comes first, so that it leads back to the table.
    public: raw::Table,
    /// The address of the instance that has declared it.
    owner: usize,
    cells: InstanceWriter<'static>,
    id: u64,
    name: String,
    columns: usize,
    rows: PerThread<Rows>,
}

static TABLES: Mutex<Vec<&'static Table>> = Mutex::new(Vec::new());

impl Table {
    #[cold]
    #[inline(never)]
    fn new_row(&self, rows: &mut Rows, key: &[u8]) -> &'static Live<TableRow> {
        let key = if key.len() <= MAX_NAME && rows.len() < MAX_NAMES { key } else { OTHERS };
        rows.entry(key.into())
            .or_insert_with(|| self.cells.cell(TableRow { table: self.id, key: self.cells.text(key), ..Cell::zero() }))
    }

    #[inline(always)]
    fn add(&self, key: &[u8], values: &[f64]) -> c_int {
        if !values.iter().all(|value| value.is_finite()) {
            return raw::ERR_ARG;
        }
        let _pinned = self.cells.writer.pin();
        let add = |rows: &mut Rows| {
            let row = rows.get(key).copied().unwrap_or_else(|| self.new_row(rows, key));
            for (sum, value) in row.sums.iter().zip(values) {
                sum.set((f64::from_bits(sum.get()) + value).to_bits());
            }
        };
        // Only a signal handler that has interrupted this function finds the rows in use.
        self.rows.try_with(Rows::default, add).map_or(raw::ERR_UNHANDLED, |()| raw::SUCCESS)
    }
}

unsafe extern "C" fn add(table: *const raw::Table, key: *const c_char, length: usize, values: *const f64) -> c_int {
    // SAFETY: only `declare` hands out a table with this function. The key has this length, and each column has a value.
    unsafe {
        let table = &*table.cast::<Table>();
        table.add(std::slice::from_raw_parts(key.cast(), length), std::slice::from_raw_parts(values, table.columns))
    }
}

/// A name serves as a key in the JSON, as a part of a path there, and in the name of a file.
fn checked_name(name: &str) -> Result<&str, String> {
    let name = name.trim();
    let is_word = name.chars().all(|character| character.is_ascii_alphanumeric() || " _-".contains(character));
    if name.is_empty() || name.len() > 100 || !is_word {
        return Err(format!("`{name:.120}` is no name: use up to 100 letters, digits, spaces, `_` and `-`"));
    }
    if ["tool", "rank", "per_rank"].contains(&name) || name.starts_with("rank_") {
        return Err(format!("the name `{name}` is reserved"));
    }
    Ok(name)
}

fn checked_titles(titles: &str) -> Result<Vec<&str>, String> {
    let titles: Vec<&str> = titles.split([',', ';']).map(checked_name).collect::<Result<_, _>>()?;
    if !(2..=1 + TABLE_COLUMNS).contains(&titles.len()) {
        return Err(format!(
            "give the title of its key, and of 1 to {TABLE_COLUMNS} columns, as in \"function, calls\""
        ));
    }
    let is_repeated =
        |(index, title): &(usize, &&str)| titles[..*index].iter().any(|earlier| earlier.eq_ignore_ascii_case(title));
    match titles.iter().enumerate().find(is_repeated) {
        Some((_, title)) => Err(format!("it has the title `{title}` twice")),
        None => Ok(titles),
    }
}

/// Gives an instance its place in the results.
fn begin_records(setup: &Setup, tool: &str) -> Result<InstanceWriter<'static>> {
    let (recorder, instance, ranks) = (recorder_for(setup)?, setup.instance(), setup.option("ranks"));
    let _pinned = recorder.writer.pin();
    let cells = recorder.writer.instance(tool, &setup.name());
    instance.on_start(move || recorder.start(instance, cells, ranks.as_deref()));
    instance.on_stop(|| recorder.stop());
    Ok(cells)
}

/// `owner` tells the instance from all others.
pub fn declare(setup: &Setup, owner: usize, tool: &str, name: &str, titles: &str) -> Result<&'static raw::Table> {
    let refuse =
        |code, why: String| Error::new(code, format!("cannot declare the table `{:.120}`: {why}", name.trim()));
    let name = checked_name(name).map_err(|why| refuse(raw::ERR_ARG, why))?;
    let titles = checked_titles(titles).map_err(|why| refuse(raw::ERR_ARG, why))?;
    let mut tables = TABLES.lock();
    let mut own = tables.iter().filter(|table| table.owner == owner);
    if tables.len() >= MAX_TABLES {
        return Err(refuse(raw::ERR_LIMIT, format!("a process has at most {MAX_TABLES} tables")));
    }
    if own.clone().any(|table| table.name.eq_ignore_ascii_case(name)) {
        return Err(refuse(raw::ERR_ARG, "the tool has one of that name".into()));
    }
    let (cells, id) =
        (own.next().map_or_else(|| begin_records(setup, tool), |table| Ok(table.cells))?, tables.len() as u64 + 1);
    let _pinned = cells.writer.pin();
    cells.cell(cells::Table { id, name: cells.text(name), titles: cells.text(titles.join(",")) });
    let table = Table {
        public: raw::Table { add },
        owner,
        cells,
        id,
        name: name.into(),
        columns: titles.len() - 1,
        rows: PerThread::default(),
    };
    let table: &Table = Box::leak(Box::new(table));
    tables.push(table);
    Ok(&table.public)
}

#[test]
fn titles_are_taken_as_people_type_them_and_bad_ones_are_named() {
    assert_eq!(checked_titles(" function ;calls, total bytes").unwrap(), ["function", "calls", "total bytes"]);
    for (titles, why) in [
        ("key", "1 to 8 columns"),
        ("a,,b", "no name"),
        ("a,b,B", "twice"),
        ("a,b.c", "no name"),
        ("a,per_rank", "reserved"),
    ] {
        assert!(checked_titles(titles).unwrap_err().contains(why), "{titles}");
    }
}
