//! Text for a terminal: tables that fit, and names that stay text.

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use qmpi_analysis::words::count;
use std::io::Write;

pub const WIDTH: usize = 100;

/// Writes to standard error. If no one reads that any more, the job's status still stands.
pub fn show(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn say(message: &str) {
    show(&format!("qmpi: {message}\n"));
}

/// A name from the program must not move the cursor or break the line.
pub fn plain(text: &str) -> String {
    text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
}

/// A paragraph, with `lead` before its first line.
pub fn wrap(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.len());
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&plain(text), options) + "\n"
}

pub fn bytes(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string().replace(".00 ", " ")
}

/// The first `limit` rows under a header. A title that starts with `<` is left-aligned and may be cut to fit.
pub fn table(titles: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>, limit: usize) -> String {
    let left_out = rows.len().saturating_sub(limit);
    let header = titles.iter().map(|title| title.trim_start_matches('<').to_owned()).collect();
    let rows: Vec<Vec<String>> =
        [header].into_iter().chain(rows.take(limit).map(|row| row.iter().map(|cell| plain(cell)).collect())).collect();
    if rows.len() == 1 {
        return String::new();
    }
    let mut widths: Vec<usize> = (0..titles.len())
        .map(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0))
        .collect();
    while widths.iter().map(|width| width + 2).sum::<usize>() > WIDTH {
        let widest = (0..titles.len())
            .max_by_key(|&column| (titles[column].starts_with('<') && widths[column] > 12, widths[column]));
        widths[widest.unwrap_or(0)] -= 1;
    }
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(titles).zip(&widths).map(|((cell, title), &width)| {
            let cell = if measure_text_width(cell) > width { truncate_str(cell, width, "~") } else { cell.into() };
            format!(
                "  {}",
                pad_str(&cell, width, if title.starts_with('<') { Alignment::Left } else { Alignment::Right }, None)
            )
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    let more = if left_out > 0 { format!("  ... and {} more\n", count(left_out as u64)) } else { String::new() };
    rows.iter().map(line).collect::<String>() + &more
}

#[test]
fn tables_fit_and_names_stay_text() {
    let name = format!("\x1b[2J\n{}", "日本語".repeat(60));
    let table = table(&["<name", "calls"], [vec![name, "12".into()]].into_iter(), 5);
    assert!(table.lines().count() == 2 && table.lines().all(|line| measure_text_width(line) <= WIDTH), "{table}");
    assert!(table.contains("\\u{1b}[2J\\n") && table.ends_with(" 12\n"));
}
