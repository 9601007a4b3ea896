//! The sources that tests build.

use std::path::{Path, PathBuf};

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A fixture or an example, by its file name.
pub fn source(file: &str) -> PathBuf {
    let folders = ["tests/fixtures", "examples-c/programs", "examples-c/tools", "examples-c/handles"];
    folders
        .iter()
        .map(|folder| root().join(folder).join(file))
        .find(|path| path.exists())
        .unwrap_or_else(|| panic!("no source {file}"))
}

/// The number of the one line of a source that has this mark.
pub fn line_of(file: &str, mark: &str) -> u64 {
    let text = std::fs::read_to_string(source(file)).unwrap();
    let lines: Vec<u64> =
        text.lines().zip(1..).filter(|(line, _)| line.contains(mark)).map(|(_, number)| number).collect();
    assert_eq!(lines.len(), 1, "{mark:?} in {file}");
    lines[0]
}
