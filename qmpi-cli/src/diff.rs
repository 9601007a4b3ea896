//! `qmpi diff`: two runs compared, as text, as JSON or as a page.

use crate::flags::{DiffFlags, DiffFormat, RunFolders};
use crate::report::quantity;
use crate::table::Layout;
use crate::text::{self, wrap};
use crate::{page, results};
use anyhow::{Result, bail};
use qmpi_analysis::diff::{Both, Change, Diff, Figures, Named};
use qmpi_analysis::report::{Report, Timelines};
use qmpi_analysis::words::{count, number, percent, seconds, several};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

const ROWS: usize = 15;
const FIGURES: [&str; 5] = ["old calls", "new calls", "old time", "new time", "change"];

/// A title that starts with `<` is that of a column of names.
struct Section {
    titles: Vec<&'static str>,
    rows: Vec<Vec<String>>,
}

fn section<Name>(
    titles: &[&'static str],
    changes: &[Change<Name>],
    names: impl Fn(&Change<Name>) -> Vec<String>,
) -> Section {
    let row = |change: &Change<Name>| {
        let Both { old, new } = &change.figures;
        let both = |show: fn(&Figures) -> String| [old, new].map(|figures| figures.as_ref().map_or("-".into(), show));
        let sign = if change.change_seconds < 0.0 { "-" } else { "+" };
        let figures =
            [both(|figures| count(figures.total.calls)), both(|figures| seconds(figures.rank_seconds))].concat();
        [names(change), figures, vec![format!("{sign}{}", seconds(change.change_seconds.abs()))]].concat()
    };
    Section { titles: [titles, &FIGURES].concat(), rows: changes.iter().map(row).collect() }
}

fn sections(diff: &Diff) -> [Section; 4] {
    let name = |change: &Change<Named>| vec![change.name.name.clone()];
    let lines = section(&["<line", "<function"], &diff.lines, |Change { name: site, figures, .. }| {
        let old = figures.old.as_ref().and_then(|old| old.line).filter(|&old| Some(old) != site.line);
        vec![site.place() + &old.map_or(String::new(), |old| format!(" (was {old})")), site.call()]
    });
    let numbers = diff.tables.iter().map(|change| {
        let [old, new] =
            [change.sums.old, change.sums.new].map(|sum| sum.map_or("-".into(), |sum| quantity(&change.column, sum)));
        vec![change.table.clone(), change.key.clone(), change.column.clone(), old, new]
    });
    let tables = Section { titles: vec!["<table", "<row", "<column", "old", "new"], rows: numbers.collect() };
    [lines, section(&["<region"], &diff.regions, name), section(&["<function"], &diff.functions, name), tables]
}

fn sentences(diff: &Diff) -> Vec<String> {
    let Diff { runs, ranks, seconds: lengths, .. } = diff;
    let run = |which, path, ranks: u32, length| {
        format!("{which}: {path}, {} on {}", seconds(length), several(ranks.into(), "rank"))
    };
    let (change, word) =
        (percent(diff.change_percent.abs() / 100.0), if lengths.new > lengths.old { "more" } else { "less" });
    let efficiency = if ranks.old == ranks.new {
        String::new()
    } else {
        format!(", and the efficiency is {} for a problem of the same size", percent(diff.efficiency))
    };
    let verdict =
        format!("The new run takes {change} {word} time. The speed-up is {}{efficiency}.", number(diff.speedup));
    let notes = diff.notes.iter().map(|note| format!("Note: {note}"));
    let unit =
        (!diff.lines.is_empty()).then(|| "Calls are those of all ranks, and times are those of the mean rank.".into());
    [run("Old", &runs.old, ranks.old, lengths.old), run("New", &runs.new, ranks.new, lengths.new), verdict]
        .into_iter()
        .chain(notes)
        .chain(unit)
        .collect()
}

fn as_text(diff: &Diff, layout: Layout) -> String {
    let tables = sections(diff).map(|Section { titles, rows }| layout.table(&titles, rows.into_iter(), ROWS));
    sentences(diff).iter().map(|sentence| wrap("", sentence)).chain(tables).collect()
}

fn as_page(diff: &Diff) -> String {
    let sentences = sentences(diff);
    let data = serde_json::json!({"kind": "diff", "sentences": sentences, "diff": diff});
    page::assemble("QMPI: what has changed", &Vec::from_iter(sentences.iter().map(String::as_str)), &data)
}

pub fn write(flags: &DiffFlags) -> Result<ExitCode> {
    let report = |folder: &PathBuf| -> Result<Report> {
        let run = results::find(&RunFolders { folders: vec![folder.clone()], mine: flags.mine.clone() })?;
        Ok(Report::of(&run, Timelines::Without)?)
    };
    let diff = Diff::of(&report(&flags.old)?, &report(&flags.new)?);
    let text = match flags.format {
        DiffFormat::Text => as_text(&diff, results::layout(&flags.layout)),
        DiffFormat::Json => serde_json::to_string_pretty(&diff)? + "\n",
        DiffFormat::Html => as_page(&diff),
    };
    let mut out = results::Output::to(flags.output.as_deref());
    out.write_all(text.as_bytes())?;
    out.flush()?;
    let Some(limit) = flags.fail_above else { return Ok(ExitCode::SUCCESS) };
    if !diff.complete.old || !diff.complete.new {
        bail!("--fail-above cannot judge a run that is incomplete");
    }
    if diff.change_percent > limit {
        text::say(&format!("the new run takes {:.1}% more time, which is above {limit}%", diff.change_percent));
    }
    Ok(u8::from(diff.change_percent > limit).into())
}
