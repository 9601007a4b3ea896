//! `qmpi top`: a running job, as a view that renews itself or as plain lines.

mod screen;
mod session;

use crate::flags::TopFlags;
use crate::text::{self, wrap};
use crate::{results, status};
use anyhow::Result;
use qmpi_analysis::activity::{Activity, Watcher};
use qmpi_analysis::status::JobState;
use qmpi_analysis::words::percent;
use qmpi_analysis::{Run, RunFolder};
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::SystemTime;

const PLAIN_ROWS: usize = 3;

/// Looks at one run until its job ends.
struct Looks {
    folders: Vec<RunFolder>,
    watcher: Watcher,
    left: Option<usize>,
}

/// One look's result.
struct Look {
    activity: Activity,
    has_job_ended: bool,
}

impl Looks {
    fn next(&mut self) -> Result<Look> {
        let mut run = Run::open(self.folders.clone())?;
        let is_over = run.is_cut_short();
        if !is_over {
            run.take_for_running();
        }
        let activity = self.watcher.look(&run)?;
        self.left = self.left.map(|left| left.saturating_sub(1));
        Ok(Look { has_job_ended: is_over || activity.status.state == JobState::Finished, activity })
    }

    fn is_done(&self) -> bool {
        self.left == Some(0)
    }
}

fn plain(Look { activity, has_job_ended }: &Look) -> String {
    let time = humantime::format_rfc3339_seconds(SystemTime::now());
    let share = activity.mpi_share.map_or("no profile has recorded".into(), |share| format!("MPI {}", percent(share)));
    let mut out = wrap("", &format!("{time} {}: {share}", activity.program));
    let lines = activity.lines.iter().take(PLAIN_ROWS).map(|line| format!("{} ({})", line.site, percent(line.share)));
    let mut ranks = Vec::from_iter(activity.ranks.iter().filter_map(|rank| Some((rank.mpi_share?, rank.rank))));
    ranks.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let ranks = ranks
        .iter()
        .take(PLAIN_ROWS)
        .map(|(share, rank)| format!("rank {rank} ({} outside MPI)", percent(1.0 - share)));
    for (title, parts) in [("busiest lines", Vec::from_iter(lines)), ("slowest ranks", Vec::from_iter(ranks))] {
        if !parts.is_empty() {
            out += &wrap("  ", &format!("{title}: {}", parts.join(", ")));
        }
    }
    out + &status::groups(&activity.status) + if *has_job_ended { "The job has ended.\n" } else { "" }
}

pub fn run(flags: &TopFlags) -> Result<ExitCode> {
    let run = results::find_running(&flags.run)?;
    let left = flags.count.map(usize::from);
    let mut looks = Looks { folders: run.folders().into(), watcher: Watcher::of(&run), left };
    let mut look = looks.next()?;
    if std::io::stdout().is_terminal() && std::io::stdin().is_terminal() && !look.has_job_ended {
        look = session::show(&mut looks, look, flags.interval, &text::plain(&run.title()))?;
        if !look.has_job_ended {
            return Ok(ExitCode::SUCCESS);
        }
    }
    loop {
        std::io::stdout().write_all(plain(&look).as_bytes())?;
        if look.has_job_ended || looks.is_done() {
            return Ok(ExitCode::SUCCESS);
        }
        std::thread::sleep(flags.interval);
        look = looks.next()?;
    }
}
