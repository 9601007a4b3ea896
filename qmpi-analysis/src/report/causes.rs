//! What has caused the waiting, and the path that has set the run's length.

use super::waiting::{Account, Cause, Cost};
use crate::replay::Trace;
use crate::sites::{Site, Sites};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The waiting that one rank's work before one line, or its time in the call there, has caused.
#[derive(Serialize)]
pub struct CauseRow {
    /// The rank.
    pub rank: u32,
    /// The call. Its region is the one in which the work was done.
    #[serde(flatten)]
    pub site: Arc<Site>,
    /// The delay was inside that call, and not in the work before it.
    pub in_call: bool,
    /// On all ranks, direct and passed on.
    pub seconds: f64,
    /// The part in which ranks waited for this one itself.
    pub direct_seconds: f64,
}

/// The greatest first. `regions` has the number of each name.
pub fn cause_rows(costs: FxHashMap<Cause, Cost>, regions: FxHashMap<String, u32>, sites: &Sites) -> Vec<CauseRow> {
    let names: FxHashMap<u32, String> = regions.into_iter().map(|(name, number)| (number, name)).collect();
    let (mut named, mut sums) = (FxHashMap::default(), BTreeMap::<_, Cost>::new());
    for (Cause { rank, activity }, cost) in costs {
        let site = named.entry((activity.site, activity.region)).or_insert_with(|| {
            let site = sites.all.get(activity.site as usize).map_or_else(Site::default, |site| Site::clone(site));
            Arc::new(Site { region: names.get(&activity.region).cloned(), ..site })
        });
        let sum = sums.entry((rank, site.clone(), activity.is_in_call)).or_default();
        *sum = Cost { all: sum.all + cost.all, direct: sum.direct + cost.direct };
    }
    let row = |((rank, site, in_call), Cost { all, direct })| CauseRow {
        rank,
        site,
        in_call,
        seconds: all / 1e9,
        direct_seconds: direct / 1e9,
    };
    let mut rows: Vec<CauseRow> = sums.into_iter().map(row).collect();
    rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    rows
}

/// One rank's part in the critical path.
#[derive(Serialize)]
pub struct OnPath {
    /// The rank.
    pub rank: u32,
    /// For how long the path runs there.
    pub seconds: f64,
}

/// The longest chain of work and communication without waiting, from the start of MPI to its end.
#[derive(Serialize)]
pub struct CriticalPath {
    /// Its length.
    pub seconds: f64,
    /// How much longer it is than the mean rank's time without waiting. Perfect balance would save that.
    pub imbalance_seconds: f64,
    /// The greatest part first.
    pub ranks: Vec<OnPath>,
}

impl CriticalPath {
    /// It ends where the last rank begins to end MPI. The accounts are by thread.
    pub(super) fn of(trace: &Trace, accounts: &[Account]) -> Option<CriticalPath> {
        let (thread, last) = trace.threads.iter().zip(accounts).max_by_key(|(_, account)| account.ended)?;
        let times = last.path.rank_times(trace.processes[thread.process].rank, last.ended);
        let mut ranks: Vec<OnPath> =
            times.into_iter().map(|(rank, time)| OnPath { rank, seconds: time as f64 / 1e9 }).collect();
        ranks.sort_by(|a, b| b.seconds.total_cmp(&a.seconds).then(a.rank.cmp(&b.rank)));
        let mut busy = vec![0f64; trace.processes.len()];
        for (thread, account) in trace.threads.iter().zip(accounts) {
            let lasted = account.ended.saturating_sub(account.began.unwrap_or(i64::MAX)) as f64;
            busy[thread.process] =
                busy[thread.process].max((lasted - account.time.waiting - account.waited_by_worker) / 1e9);
        }
        let seconds: f64 = ranks.iter().map(|part| part.seconds).sum();
        let imbalance_seconds = (seconds - busy.iter().sum::<f64>() / busy.len() as f64).max(0.0);
        Some(CriticalPath { seconds, imbalance_seconds, ranks })
    }
}
