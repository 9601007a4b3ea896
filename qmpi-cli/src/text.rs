//! Text for a terminal: numbers that read well, tables that fit, and names that stay text.

use console::{Alignment, measure_text_width, pad_str, truncate_str};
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

pub fn seconds(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")]
        .into_iter()
        .find(|(scale, _)| seconds >= *scale * 0.9995)
        .unwrap_or((1e-9, "ns"));
    if seconds == 0.0 { "0".into() } else { format!("{} {unit}", number(seconds / scale)) }
}

/// Three digits, or all those before the point.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size >= 1e12 || (size > 0.0 && size < 0.01) => format!("{value:.2e}"),
        size => format!("{value:.*}", [9.995, 99.95].iter().filter(|&&limit| size < limit && size > 0.0).count()),
    }
}

pub fn bytes(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string().replace(".00 ", " ")
}

pub fn count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// `3 calls`.
pub fn several(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// `rank 3`, or `ranks 0-3, 8`, from ranks in order.
pub fn ranks(ranks: &[u32]) -> String {
    const SHOWN: usize = 6;
    let runs: Vec<_> = ranks.chunk_by(|a, b| a.wrapping_add(1) == *b).collect();
    let run = |run: &&[u32]| if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() };
    let more = if runs.len() > SHOWN { format!(", ... ({} in all)", ranks.len()) } else { String::new() };
    format!(
        "rank{} {}{more}",
        if ranks.len() == 1 { "" } else { "s" },
        runs.iter().take(SHOWN).map(run).collect::<Vec<_>>().join(", ")
    )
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

/// A bar that shows on a terminal once the work has taken a moment.
pub struct Progress {
    bar: indicatif::ProgressBar,
    shown: bool,
}

impl Progress {
    pub fn new(what: &'static str, total: u64) -> Progress {
        let style = indicatif::ProgressStyle::with_template("qmpi: {msg} [{bar:40}] {percent}% {eta}")
            .expect("the template is valid");
        let bar = indicatif::ProgressBar::with_draw_target(Some(total), indicatif::ProgressDrawTarget::hidden());
        Progress { bar: bar.with_style(style.progress_chars("=> ")).with_message(what), shown: false }
    }

    pub fn set(&mut self, done: u64) {
        if !self.shown && self.bar.elapsed().as_millis() > 500 {
            self.shown = true;
            self.bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
        }
        self.bar.set_position(done);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

#[test]
fn tables_fit_and_names_stay_text() {
    let name = format!("\x1b[2J\n{}", "日本語".repeat(60));
    let table = table(&["<name", "calls"], [vec![name, "12".into()]].into_iter(), 5);
    assert!(table.lines().count() == 2 && table.lines().all(|line| measure_text_width(line) <= WIDTH), "{table}");
    assert!(table.contains("\\u{1b}[2J\\n") && table.ends_with(" 12\n"));
}

#[test]
fn quantities() {
    assert_eq!([1.5, 0.99999, 0.0123, 2e-8, 0.0].map(seconds), ["1.50 s", "1.00 s", "12.3 ms", "20.0 ns", "0"]);
    assert_eq!([ranks(&[3]), ranks(&[0, 1, 2, 3, 8])], ["rank 3", "ranks 0-3, 8"]);
}
