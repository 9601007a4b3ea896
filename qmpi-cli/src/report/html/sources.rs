//! Reads the user's source files for `--source`.

use crate::text;
use qmpi_analysis::Site;
use qmpi_analysis::report::Report;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// In bytes, for all files together.
const MAX_SIZE: u64 = 4_000_000;

/// Those that the report names, with the findings and the slowest lines first.
fn sites(report: &Report) -> impl Iterator<Item = &Site> {
    let findings = report.findings().flat_map(|finding| [Some(&finding.site), finding.other.as_ref()]).flatten();
    let positions = report.run.status.iter().flat_map(|status| &status.groups).map(|group| &group.site);
    let lines = report.profiles().flat_map(|profile| &profile.lines).map(|row| &row.site);
    let causes = report.traces().flat_map(|trace| &trace.causes).map(|cause| &cause.site);
    let drawn = report.traces().flat_map(|trace| &trace.timeline).flat_map(|timeline| &timeline.sites);
    findings.chain(positions).chain(lines).chain(causes).chain(drawn).map(|site| &**site)
}

fn read_file(path: &Path, room: &mut u64, started: Option<SystemTime>) -> io::Result<Value> {
    let file = std::fs::metadata(path)?;
    if !file.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    *room = room.checked_sub(file.len()).ok_or(io::Error::other("the page holds at most 4 MB of source text"))?;
    let modified = file.modified()?;
    let is_newer = started.is_some_and(|started| modified > started);
    Ok(json!({"text": String::from_utf8_lossy(&std::fs::read(path)?), "is_newer": is_newer}))
}

/// By path. Each file that is left out gets a sentence, which is also printed.
pub fn read(report: &Report, omissions: &mut Vec<String>) -> Map<String, Value> {
    let launch = &report.run.launch;
    // The start is known only to the second.
    let started = humantime::parse_rfc3339(&launch.started).ok().map(|started| started + Duration::from_secs(1));
    let (mut files, mut seen, mut room) = (Map::new(), BTreeSet::new(), MAX_SIZE);
    let paths = sites(report).filter(|site| site.is_own).filter_map(|site| site.path.as_deref());
    for path in paths.filter(|path| seen.insert(*path)) {
        match read_file(&Path::new(launch.directory.as_deref().unwrap_or_default()).join(path), &mut room, started) {
            Ok(file) => drop(files.insert(path.into(), file)),
            Err(why) => {
                text::say(&text::plain(&format!("the page lacks the text of {path}: {why}")));
                omissions.push(format!("The page lacks the text of {path}: {why}."));
            }
        }
    }
    if seen.is_empty() {
        text::say("the run names no source file of your own; compile with -g, or see --mine");
    }
    files
}
