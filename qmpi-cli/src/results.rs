//! Opens the run that a command names, and shows the progress of reading it.

use crate::flags::RunFolders;
use crate::text;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use qmpi_analysis::{Run, RunFolder, Stage};
use std::time::Duration;

/// A bar that shows on a terminal once the work has taken a second.
fn progress_bar(stage: Stage, total: u64) -> Box<dyn FnMut(u64)> {
    let style = ProgressStyle::with_template("qmpi: {msg} [{bar:40}] {percent}% {eta}").expect("the template is valid");
    let message = match stage {
        Stage::Reading => "reading",
        Stage::Merging => "merging",
    };
    let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
        .with_style(style.progress_chars("=> "))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    let mut is_shown = false;
    Box::new(move |done| {
        if !is_shown && bar.elapsed() > Duration::from_secs(1) {
            is_shown = true;
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_position(done);
    })
}

pub fn find(RunFolders { folders, mine }: &RunFolders) -> Result<Run> {
    let default = [qmpi_select::output_root()];
    let mut run = Run::find(if folders.is_empty() { &default } else { folders })?;
    if let Some(name) = &run.chosen_as_newest {
        text::say(&format!("this is the newest run that recorded anything, {name}"));
    }
    run.progress = progress_bar;
    run.mine = mine.clone();
    Ok(run)
}

pub fn open(folder: RunFolder) -> Result<Run> {
    let mut run = Run::open(vec![folder])?;
    run.progress = progress_bar;
    Ok(run)
}
