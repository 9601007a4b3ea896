//! Opens the run that a command names, shows the progress of reading it, and opens the command's output.

use crate::flags::{LayoutFlags, RunFolders};
use crate::table::Layout;
use crate::text;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use qmpi_analysis::{Run, RunFolder, Stage};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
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

/// The same, but a job that is running here comes before any that is not.
pub fn find_running(flags: &RunFolders) -> Result<Run> {
    let folder = flags.folders.first().cloned().unwrap_or_else(qmpi_select::output_root);
    let Some(mut run) = Run::newest_running(&folder).filter(|_| flags.folders.len() <= 1) else { return find(flags) };
    run.mine = flags.mine.clone();
    Ok(run)
}

pub fn open(folder: RunFolder) -> Result<Run> {
    let mut run = Run::open(vec![folder])?;
    run.progress = progress_bar;
    Ok(run)
}

pub fn layout(flags: &LayoutFlags) -> Layout {
    Layout { top: flags.top.map(Into::into), is_wide: flags.wide }
}

/// A file, or standard output. The file is made at the first write, so that a command that fails leaves an old one alone.
pub struct Output<'a> {
    path: Option<&'a Path>,
    open: Option<BufWriter<Box<dyn Write>>>,
}

impl Output<'_> {
    pub fn to(path: Option<&Path>) -> Output<'_> {
        Output { path, open: None }
    }

    fn open(&mut self) -> io::Result<&mut BufWriter<Box<dyn Write>>> {
        let create = |path: &Path| {
            File::create(path).map_err(|why| io::Error::other(format!("cannot write {}: {why}", path.display())))
        };
        match (&mut self.open, self.path) {
            (Some(open), _) => Ok(open),
            (closed, Some(path)) => Ok(closed.insert(BufWriter::new(Box::new(create(path)?)))),
            (closed, None) => Ok(closed.insert(BufWriter::new(Box::new(io::stdout().lock())))),
        }
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.open()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.open()?.flush()
    }
}
