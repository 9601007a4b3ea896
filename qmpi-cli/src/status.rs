//! `qmpi status`: where the ranks stand, as text.

use crate::text::wrap;
use anyhow::Result;
use qmpi_analysis::status::{Group, JobState, LiveStatus, State, Status};
use qmpi_analysis::{Run, words};

const MAX_GROUPS: usize = 40;
const MAX_NOTES: usize = 10;

fn line(Group { ranks, state, site, waiting, .. }: &Group) -> String {
    let place = match state {
        State::Inside if waiting.is_empty() => format!("in {site}"),
        State::Inside => format!("in {site}, {waiting}"),
        State::After => format!("outside MPI, after {site}"),
        State::Finished => "finished".into(),
        State::Off => "not known, since recording is switched off".into(),
    };
    wrap("  ", &format!("{}: {place}", words::ranks(ranks)))
}

/// One line for each group of ranks that stand at the same place.
pub fn groups(status: &Status) -> String {
    let mut out: String = status.groups.iter().take(MAX_GROUPS).map(line).collect();
    if status.groups.len() > MAX_GROUPS {
        out += &format!("  ... and {} more groups\n", status.groups.len() - MAX_GROUPS);
    }
    out
}

pub fn describe(run: &Run) -> Result<String> {
    let live = LiveStatus::of(run)?;
    let state = match live.state {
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
