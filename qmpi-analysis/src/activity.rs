//! What a running job has done between two looks at its profile.

use crate::error::{Error, Result};
use crate::report::{Totals, calls, ratio, recorded_seconds};
use crate::run::Run;
use crate::scan::{Purpose, Recorded, scan};
use crate::sites::{Site, SiteId, Sites};
use crate::status::Status;
use qmpi_records::RecordingTool;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// One rank's seconds so far.
#[derive(Clone, Copy, Default)]
struct RankSums {
    recorded: f64,
    /// Of its busiest thread.
    in_mpi: f64,
}

#[derive(Default)]
struct Sums {
    ranks: BTreeMap<u32, RankSums>,
    lines: FxHashMap<SiteId, Totals>,
    /// By instance, on how many ranks it is on.
    switched_on: BTreeMap<String, u32>,
    program: String,
    size: u32,
}

impl Sums {
    /// Of a rank's profiles, the first counts.
    fn of_host(host: Vec<Recorded>, sites: &[Arc<Site>]) -> Sums {
        let mut sums = Sums::default();
        for recorded @ Recorded { records, sites: local } in &host {
            (sums.program, sums.size) = (records.text(records.process.program).into(), records.process.size as u32);
            if recorded.tool().is_some() {
                *sums.switched_on.entry(recorded.instance().into()).or_default() +=
                    u32::from(records.process.off_since == 0);
            }
            if recorded.tool() != Some(RecordingTool::Profile) || sums.ranks.contains_key(&records.rank()) {
                continue;
            }
            let mut by_thread: FxHashMap<u64, f64> = FxHashMap::default();
            for (cell, totals) in calls(records) {
                if let Some(site) = local.get(cell.site).filter(|site| sites[site.id()].used_for.is_in_mpi()) {
                    *sums.lines.entry(site.ids.line as SiteId).or_default() += totals;
                    *by_thread.entry(cell.thread).or_default() += totals.seconds;
                }
            }
            let in_mpi = by_thread.into_values().fold(0.0, f64::max);
            sums.ranks.insert(records.rank(), RankSums { recorded: recorded_seconds(records), in_mpi });
        }
        sums
    }

    fn merge(&mut self, other: Sums) {
        if other.size != 0 {
            (self.program, self.size) = (other.program, other.size);
        }
        self.ranks.extend(other.ranks);
        for (line, totals) in other.lines {
            *self.lines.entry(line).or_default() += totals;
        }
        for (instance, ranks) in other.switched_on {
            *self.switched_on.entry(instance).or_default() += ranks;
        }
    }
}

/// One line of the user's between two looks.
pub struct LineActivity {
    /// The line.
    pub site: Arc<Site>,
    /// Of all ranks' time.
    pub share: f64,
    /// On all ranks.
    pub calls_per_second: f64,
    /// On all ranks.
    pub bytes_per_second: f64,
}

/// One rank between two looks.
pub struct RankActivity {
    /// The rank.
    pub rank: u32,
    /// There is none if no profile has recorded meanwhile.
    pub mpi_share: Option<f64>,
    /// The index of its group in the status, if it has one.
    pub group: Option<usize>,
}

/// A job between two looks, or from its start until the first.
pub struct Activity {
    /// The program's first argument.
    pub program: String,
    /// The mean rank's. There is none if no profile has recorded meanwhile.
    pub mpi_share: Option<f64>,
    /// The busiest first.
    pub lines: Vec<LineActivity>,
    /// In their order.
    pub ranks: Vec<RankActivity>,
    /// Where they stand now.
    pub status: Status,
    /// For each instance of a recording tool, on how many ranks it is on.
    pub switched_on: BTreeMap<String, u32>,
}

/// Looks at one run again and again.
pub struct Watcher {
    sites: Sites,
    before: Sums,
}

impl Watcher {
    /// It has not looked yet.
    pub fn of(run: &Run) -> Watcher {
        Watcher { sites: Sites::of(run), before: Sums::default() }
    }

    /// The run has been opened anew, since ranks may have joined it.
    pub fn look(&mut self, run: &Run) -> Result<Activity> {
        let mut now = Sums::default();
        let problems = scan(run, Purpose::Names, &mut self.sites, Sums::of_host, |host| now.merge(host));
        if now.size == 0 {
            return Err(Error::NothingReadable {
                run: run.title(),
                problem: problems.into_iter().next().map(|problem| problem.message),
            });
        }
        let status = Status::without_cycle(run, &mut self.sites);
        let groups = status.groups.iter().enumerate().rev();
        let group_of: FxHashMap<u32, usize> =
            groups.flat_map(|(index, group)| group.ranks.iter().map(move |&rank| (rank, index))).collect();
        let change = |rank: u32| {
            let (new, old) = (now.ranks.get(&rank)?, self.before.ranks.get(&rank).copied().unwrap_or_default());
            Some(RankSums { recorded: new.recorded - old.recorded, in_mpi: new.in_mpi - old.in_mpi })
                .filter(|change| change.recorded > 0.0)
        };
        let share = |change: RankSums| (change.in_mpi / change.recorded).clamp(0.0, 1.0);
        let ranks = Vec::from_iter((0..now.size).map(|rank| RankActivity {
            rank,
            mpi_share: change(rank).map(share),
            group: group_of.get(&rank).copied(),
        }));
        let changes = Vec::from_iter((0..now.size).filter_map(change));
        let total: f64 = changes.iter().map(|change| change.recorded).sum();
        let per_second = |amount: u64| ratio(amount as f64 * changes.len() as f64, total);
        let mut lines = Vec::new();
        for (&line, new) in &now.lines {
            let old = self.before.lines.get(&line).copied().unwrap_or_default();
            if new.calls > old.calls || new.seconds > old.seconds * (1.0 + 1e-4) {
                lines.push(LineActivity {
                    site: self.sites.all[line].clone(),
                    share: ratio((new.seconds - old.seconds).max(0.0), total),
                    calls_per_second: per_second(new.calls.saturating_sub(old.calls)),
                    bytes_per_second: per_second(new.bytes.saturating_sub(old.bytes)),
                });
            }
        }
        lines.sort_by(|a, b| b.share.total_cmp(&a.share).then_with(|| a.site.cmp(&b.site)));
        let mpi_share =
            (!changes.is_empty()).then(|| changes.iter().copied().map(share).sum::<f64>() / changes.len() as f64);
        let activity = Activity {
            program: now.program.clone(),
            mpi_share,
            lines,
            ranks,
            status,
            switched_on: now.switched_on.clone(),
        };
        self.before = now;
        Ok(activity)
    }
}
