//! `qmpi status`: where the ranks stand, as text or as JSON.

use crate::text::{self, wrap};
use anyhow::Result;
use qmpi_analysis::status::{Group, JobState, LiveStatus, State, Status};
use qmpi_analysis::{Run, words};

const MAX_GROUPS: usize = 40;
const MAX_NOTES: usize = 10;

/// Where a group's ranks stand.
pub fn place(Group { state, site, waiting, seconds, .. }: &Group) -> String {
    match state {
        State::Polling => {
            let peers = if waiting.is_empty() { String::new() } else { format!(", {waiting}") };
            format!("polling with {site}{peers}, without progress for {}", words::seconds(*seconds))
        }
        State::Inside if waiting.is_empty() => format!("in {site}"),
        State::Inside => format!("in {site}, {waiting}"),
        State::After => format!("outside MPI, after {site}"),
        State::Finished => "finished".into(),
        State::Off => "not known, since recording is switched off".into(),
    }
}

fn line(group: &Group) -> String {
    wrap("  ", &format!("{}: {}", words::ranks(&group.ranks), place(group)))
}

/// One line for each group of ranks that stand at the same place.
pub fn groups(status: &Status) -> String {
    let mut out: String = status.groups.iter().take(MAX_GROUPS).map(line).collect();
    if status.groups.len() > MAX_GROUPS {
        out += &format!("  ... and {} more groups\n", status.groups.len() - MAX_GROUPS);
    }
    out
}

pub fn as_json(run: &Run) -> Result<String> {
    let live = LiveStatus::of(run)?;
    for note in live.notes.iter().take(MAX_NOTES) {
        text::say(&text::plain(note));
    }
    Ok(serde_json::to_string_pretty(&live.status)? + "\n")
}

pub fn describe(run: &Run) -> Result<String> {
    let live = LiveStatus::of(run)?;
    let state = match live.status.state {
        JobState::Finished => "finished",
        JobState::Running => "running",
        JobState::Unfinished => "unfinished (killed, or running on other hosts)",
    };
    let mut out = wrap("", &format!("{}: {}, {state}", run.title(), words::several(live.ranks.into(), "rank")));
    out += &groups(&live.status);
    if let Some(deadlock) = live.status.cycle_in_words() {
        out += &wrap("", &deadlock);
    }
    for note in live.notes.iter().take(MAX_NOTES) {
        out += &wrap("Note: ", note);
    }
    Ok(out)
}
