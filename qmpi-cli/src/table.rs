//! Tables for a terminal. They fit its width, unless names could then not be told apart.

use crate::text::{WIDTH, plain};
use console::{Alignment, measure_text_width, pad_str, truncate_str};
use qmpi_analysis::words::count;
use std::collections::BTreeSet;

/// In columns. No name is cut shorter.
const NARROWEST: usize = 12;
/// How many characters are shown before the place where a name differs from others.
const CONTEXT: usize = 3;

/// How much of each table is shown.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// The number of rows, in the place of each table's usual one.
    pub top: Option<usize>,
    /// Nothing is cut.
    pub is_wide: bool,
}

/// A name in this many columns. If its beginning is that of another, its middle is left out.
fn shortened<'a>(name: &'a str, others: &BTreeSet<&'a str>, width: usize) -> String {
    if measure_text_width(name) <= width {
        return name.into();
    }
    let neighbours = [others.range::<&str, _>(..name).next_back(), others.range::<&str, _>(name..).nth(1)];
    let in_common = |other: &&str| name.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    let alike = neighbours.into_iter().flatten().map(in_common).max().unwrap_or(0);
    let whole_start = truncate_str(name, width, "~");
    if alike + 1 < whole_start.chars().count() {
        return whole_start.into();
    }
    let start = truncate_str(name, width / 3, "~");
    let room = width - measure_text_width(&start);
    let ends = name.char_indices().map(|(index, _)| &name[index..]);
    let mut ends =
        ends.enumerate().filter(|(skipped, end)| skipped + CONTEXT >= alike || measure_text_width(end) <= room);
    format!("{start}{}", ends.next().map(|(_, end)| truncate_str(end, room, "~")).unwrap_or_default())
}

/// Cuts a column, unless two of its names would then be the same.
fn cut(rows: &mut [Vec<String>], column: usize, width: usize) {
    let names: BTreeSet<&str> = rows.iter().map(|row| row[column].as_str()).collect();
    let short: Vec<String> = rows.iter().map(|row| shortened(&row[column], &names, width)).collect();
    if BTreeSet::from_iter(&short).len() == names.len() {
        for (row, short) in rows.iter_mut().zip(short) {
            row[column] = short;
        }
    }
}

fn widths(rows: &[Vec<String>]) -> Vec<usize> {
    (0..rows[0].len())
        .map(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0))
        .collect()
}

impl Layout {
    pub fn rows(self, usual: usize) -> usize {
        self.top.unwrap_or(usual)
    }

    /// A blank line, and the first rows under a header; or nothing, if there are none. A title that starts with `<` is
    /// that of a column of names, which is left-aligned and may be cut.
    pub fn table(self, titles: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>, usual: usize) -> String {
        if rows.len() == 0 {
            return String::new();
        }
        let (left_out, is_name) =
            (rows.len().saturating_sub(self.rows(usual)), |column: usize| titles[column].starts_with('<'));
        let header = titles.iter().map(|title| plain(title.trim_start_matches('<'))).collect();
        let shown = rows.take(self.rows(usual)).map(|row| row.iter().map(|cell| plain(cell)).collect());
        let mut rows: Vec<Vec<String>> = [header].into_iter().chain(shown).collect();
        let mut room = widths(&rows);
        while !self.is_wide && room.iter().map(|width| width + 2).sum::<usize>() > WIDTH {
            let names = (0..titles.len()).filter(|&column| is_name(column) && room[column] > NARROWEST);
            let Some(widest) = names.max_by_key(|&column| room[column]) else { break };
            room[widest] -= 1;
        }
        for (column, (width, needed)) in room.into_iter().zip(widths(&rows)).enumerate() {
            if width < needed {
                cut(&mut rows, column, width);
            }
        }
        let widths = widths(&rows);
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                format!(
                    "  {}",
                    pad_str(cell, width, if is_name(column) { Alignment::Left } else { Alignment::Right }, None)
                )
            });
            cells.collect::<String>().trim_end().to_owned() + "\n"
        };
        let more = if left_out > 0 { format!("  ... and {} more\n", count(left_out as u64)) } else { String::new() };
        format!("\n{}{more}", rows.iter().map(line).collect::<String>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(names: &[String]) -> String {
        let table =
            Layout::default().table(&["<name", "calls"], names.iter().map(|name| vec![name.clone(), "12".into()]), 5);
        assert!(table.lines().all(|line| measure_text_width(line) <= WIDTH), "{table}");
        table
    }

    #[test]
    fn tables_fit_and_names_stay_text() {
        let table = table(&[format!("\x1b[2J\n{}", "日本語".repeat(60))]);
        assert!(table.lines().count() == 3 && table.contains("\\u{1b}[2J\\n") && table.ends_with(" 12\n"), "{table}");
    }

    #[test]
    fn a_name_keeps_the_place_where_it_differs() {
        let table = table(&["north", "south"].map(|side| format!("{}_{side}_{}", "halo".repeat(40), "x".repeat(200))));
        assert!(table.contains("_north_") && table.contains("_south_"), "{table}");
    }
}
