//! Merges the tables that anyone's tool has declared.

use super::spread::Spread;
use qmpi_records::Records;
use qmpi_records::cells::{self, TABLE_COLUMNS};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use std::collections::BTreeMap;

/// One row, with a number for each column.
pub struct ToolRow {
    /// What the tool has called it.
    pub key: String,
    /// Over all ranks.
    pub sums: Vec<f64>,
    /// Rank by rank.
    pub per_rank: Vec<Spread>,
}

/// One table. In JSON it is a list of its rows, each with the titles as its keys.
pub struct ToolTable {
    /// That of the rows' keys.
    pub key_title: String,
    /// Those of the numbers.
    pub titles: Vec<String>,
    /// In falling order of the first column.
    pub rows: Vec<ToolRow>,
}

/// What an instance of anyone's tool has recorded.
#[derive(Serialize)]
pub struct ToolTables {
    /// The tool's own name.
    pub tool: String,
    /// By name.
    #[serde(flatten)]
    pub tables: BTreeMap<String, ToolTable>,
}

/// A sum without a fraction is written as an integer.
pub fn json_number(number: f64) -> serde_json::Value {
    if number.fract() == 0.0 && number.abs() < 2f64.powi(63) { (number as i64).into() } else { number.into() }
}

struct TitledRow<'a>(&'a ToolTable, &'a ToolRow);

impl Serialize for TitledRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (TitledRow(table, row), mut map) = (self, serializer.serialize_map(None)?);
        map.serialize_entry(&table.key_title, &row.key)?;
        for (title, &sum) in table.titles.iter().zip(&row.sums) {
            map.serialize_entry(title, &json_number(sum))?;
        }
        map.serialize_entry("per_rank", &BTreeMap::from_iter(table.titles.iter().zip(&row.per_rank)))?;
        map.end()
    }
}

impl Serialize for ToolTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows.iter().map(|row| TitledRow(self, row)))
    }
}

/// One process's part of a table.
pub struct RankTable<'a> {
    pub name: &'a str,
    /// That of the key, and those of the columns, with commas between them.
    pub titles: &'a str,
    /// By key, summed over the threads.
    pub rows: BTreeMap<&'a str, [f64; TABLE_COLUMNS]>,
}

pub fn rank_tables(records: &Records) -> Vec<RankTable<'_>> {
    let table = |cell: cells::Table| {
        (cell.id, RankTable { name: records.text(cell.name), titles: records.text(cell.titles), rows: BTreeMap::new() })
    };
    let mut tables: BTreeMap<u64, RankTable> = records.all().map(table).collect();
    for cell in records.all::<cells::TableRow>() {
        let Some(table) = tables.get_mut(&cell.table) else { continue };
        for (sum, bits) in table.rows.entry(records.text(cell.key)).or_default().iter_mut().zip(cell.sums) {
            *sum += f64::from_bits(bits);
        }
    }
    tables.into_values().collect()
}

/// Ranks that give a table other titles, as the programs of an MPMD job may, have another table.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TableKey {
    name: String,
    titles: String,
}

#[derive(Default)]
pub struct TableSums {
    ranks: u32,
    tables: BTreeMap<TableKey, BTreeMap<String, [Spread; TABLE_COLUMNS]>>,
}

impl TableSums {
    pub fn add(&mut self, records: &Records) {
        self.ranks += 1;
        for RankTable { name, titles, rows } in rank_tables(records) {
            let table = self.tables.entry(TableKey { name: name.into(), titles: titles.into() }).or_default();
            for (key, sums) in rows {
                for (spread, sum) in table.entry(key.into()).or_default().iter_mut().zip(sums) {
                    spread.add(records.rank(), sum);
                }
            }
        }
    }

    /// Adds other ranks.
    pub fn merge(&mut self, other: TableSums) {
        self.ranks += other.ranks;
        for (table, rows) in other.tables {
            let table = self.tables.entry(table).or_default();
            for (key, spreads) in rows {
                for (spread, other) in table.entry(key).or_default().iter_mut().zip(spreads) {
                    spread.merge(other);
                }
            }
        }
    }

    pub fn finish(self, tool: &str) -> ToolTables {
        let mut tables = BTreeMap::new();
        for (TableKey { mut name, titles }, rows) in self.tables {
            let mut titles = titles.split(',').map(String::from);
            let (key_title, titles) = (titles.next().unwrap_or_default(), Vec::from_iter(titles.take(TABLE_COLUMNS)));
            let row = |(key, spreads): (String, [Spread; TABLE_COLUMNS])| {
                let mut per_rank = spreads[..titles.len()].to_vec();
                // Until a spread is finished, its mean is the sum.
                let sums = per_rank.iter().map(|spread| spread.mean).collect();
                for spread in &mut per_rank {
                    spread.finish(self.ranks);
                }
                ToolRow { key, sums, per_rank }
            };
            let mut rows: Vec<ToolRow> = rows.into_iter().map(row).collect();
            let first = |row: &ToolRow| row.sums.first().copied().unwrap_or(0.0);
            rows.sort_by(|a, b| first(b).total_cmp(&first(a)));
            while tables.contains_key(&name) {
                name += " again";
            }
            tables.insert(name, ToolTable { key_title, titles, rows });
        }
        ToolTables { tool: tool.into(), tables }
    }
}
