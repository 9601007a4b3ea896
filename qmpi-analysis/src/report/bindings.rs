//! Finds ranks that have held the job up because they share CPUs.

use super::launch::Process;
use crate::words::{percent, ranks, several};
use qmpi_select::spec::Ranks;
use std::collections::{BTreeMap, BTreeSet};

/// No host has a CPU with a higher number.
const MAX_CPUS: u32 = 1 << 13;
/// Ranks are named if those that the job waits for were kept from running for this share of the time.
const LEAST_QUEUED: f64 = 0.15;
/// Ranks that use less of their CPUs' time than this were kept from running by something else.
const LEAST_USE: f64 = 0.7;
/// In seconds. A rank's CPU time may include this much from before MPI came up.
const START_UP: f64 = 1.0;
/// In seconds. In a shorter run, one turn of the scheduler would decide.
const SHORTEST_RUN: f64 = 0.1;

/// Ranks of one host whose CPUs overlap.
#[derive(Default)]
struct Sharers<'a> {
    cpus: BTreeSet<u32>,
    processes: Vec<&'a Process>,
}

fn sharers<'a>(host: &[&'a Process]) -> Vec<Sharers<'a>> {
    let mut by_list: BTreeMap<&str, Vec<&Process>> = BTreeMap::new();
    for process in host {
        by_list.entry(process.cpus.as_deref().unwrap_or_default()).or_default().push(process);
    }
    let mut groups: Vec<Sharers> = Vec::new();
    for (list, processes) in by_list {
        let Ok(cpus) = list.parse::<Ranks>() else { continue };
        let mut joined = Sharers { cpus: cpus.below(MAX_CPUS).collect(), processes };
        let (overlapping, others): (Vec<_>, _) =
            groups.into_iter().partition(|group| !group.cpus.is_disjoint(&joined.cpus));
        for group in overlapping {
            joined.cpus.extend(group.cpus);
            joined.processes.extend(group.processes);
        }
        groups = others;
        groups.push(joined);
    }
    groups
}

/// A sentence about the sharing of CPUs, if that has slowed the job. `weights` has each rank's share in what the job waits for.
pub fn shared_cpus(processes: &[Process], weights: &BTreeMap<u32, f64>, run_seconds: f64) -> Option<String> {
    let queued = |process: &Process| (process.queued_seconds.unwrap_or(0.0) / run_seconds).min(1.0);
    let weighted = |process: &Process| queued(process) * weights.get(&process.rank).unwrap_or(&0.0);
    if run_seconds < SHORTEST_RUN || processes.iter().map(weighted).sum::<f64>() < LEAST_QUEUED {
        return None;
    }
    let mut by_host: BTreeMap<&str, Vec<&Process>> = BTreeMap::new();
    for process in processes {
        by_host.entry(&process.host).or_default().push(process);
    }
    let is_crowded = |Sharers { cpus, processes }: &Sharers| {
        let used: f64 = processes.iter().filter_map(|process| process.cpu_seconds).sum();
        // With a CPU for each rank, only their own threads can crowd them.
        let has_threads = used > processes.len() as f64 * (run_seconds + START_UP);
        processes.len() > 1
            && (processes.len() > cpus.len() || has_threads)
            && used >= LEAST_USE * cpus.len() as f64 * run_seconds
    };
    let crowded: Vec<Sharers> = by_host.values().flat_map(|host| sharers(host)).filter(is_crowded).collect();
    let weight = |group: &Sharers| group.processes.iter().map(|process| weighted(process)).sum::<f64>();
    let worst = crowded.iter().max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
    let (who, count) = (BTreeSet::from_iter(worst.processes.iter().map(|process| process.rank)), worst.processes.len());
    let lead = if count > worst.cpus.len() { "The CPUs are oversubscribed" } else { "The CPU bindings overlap" };
    let share = percent(worst.processes.iter().map(|process| queued(process)).sum::<f64>() / count as f64);
    let (host, cpus) = (&worst.processes[0].host, several(worst.cpus.len() as u64, "CPU"));
    let others = if crowded.len() > 1 {
        format!(" So it is in {}.", several(crowded.len() as u64 - 1, "more group"))
    } else {
        String::new()
    };
    (crowded.iter().map(weight).sum::<f64>() >= LEAST_QUEUED).then(|| {
        format!("{lead}: {} share {cpus} on {host}, and waited for one for {share} of the time. Check the launcher's binding.{others}", ranks(&who))
    })
}

#[test]
fn sharing_is_named_only_if_it_has_held_up_the_ranks_that_the_job_waits_for() {
    let process = |rank, cpus: &str, queued| Process {
        rank,
        host: "node".into(),
        cpus: Some(cpus.into()),
        cpu_seconds: Some(1.0 - queued),
        peak_bytes: None,
        queued_seconds: Some(queued),
    };
    let processes = [process(0, "4", 0.5), process(1, "4", 0.5), process(2, "0-3", 0.0)];
    let headline = |rank| shared_cpus(&processes, &[(rank, 1.0)].into(), 1.0);
    assert!(
        headline(1)
            .unwrap()
            .starts_with("The CPUs are oversubscribed: ranks 0-1 share 1 CPU on node, and waited for one for 50.0%")
    );
    assert_eq!(headline(2), None);
    assert_eq!(shared_cpus(&[process(0, "0-1", 0.25), process(1, "0-1", 0.25)], &[(0, 1.0)].into(), 1.0), None);
    let threaded = |rank| Process { cpu_seconds: Some(4.0), ..process(rank, "0-7", 0.5) };
    assert!(shared_cpus(&[threaded(0), threaded(1)], &[(0, 1.0)].into(), 1.0).unwrap().contains("bindings overlap"));
}
