//! A profile's paths as folded stacks, from which flame graphs are drawn: `main;solve;MPI_Send 1200`.

use crate::report::{PathRow, Profile};
use std::collections::BTreeMap;

/// A name must not end its frame or its line.
fn plain(name: &str) -> String {
    name.chars().map(|character| if character == ';' || character.is_control() { '_' } else { character }).collect()
}

/// Each stack has the microseconds of all ranks, and at least one.
pub fn text(profile: &Profile) -> String {
    let mut stacks: BTreeMap<String, f64> = BTreeMap::new();
    for PathRow { path, total } in &profile.paths {
        let frames =
            path.frames.iter().rev().map(|frame| plain(&if frame.is_own { frame.label() } else { frame.name() }) + ";");
        *stacks.entry(frames.chain([plain(&path.function)]).collect()).or_default() += total.seconds;
    }
    stacks.into_iter().map(|(stack, seconds)| format!("{stack} {:.0}\n", (seconds * 1e6).max(1.0))).collect()
}
