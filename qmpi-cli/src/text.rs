//! Text for a terminal: paragraphs that fit, and names that stay text.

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
