//! Gathers the ranks' own findings, and adds those that show only when ranks are compared.

use super::about::About;
use super::comparison::{Comparison, Fault, Finding, Findings};
use crate::replay::{Process, Trace};
use crate::sites::Sites;
use qmpi_model::Traits;
use qmpi_records::cells;
use serde::Serialize;

const LEAK: &str = "leak";

/// What an instance of `check` has found.
#[derive(Serialize)]
pub struct Check {
    /// In the order of their source lines, with the leaks last.
    pub findings: Vec<Finding>,
}

fn add_own_findings(findings: &mut Findings, process: &Process) {
    let (records, site_of) = (&process.records, |id: u64| process.sites.get(id).map(|site| site.id()));
    for cell in records.all::<cells::Finding>().filter(|cell| cell.count > 0) {
        let Some(site) = site_of(cell.site).filter(|_| !records.text(cell.kind).is_empty()) else { continue };
        let fault = Fault { kind: records.text(cell.kind).into(), site, other: site_of(cell.other) };
        findings.add(fault, &[process.rank], cell.count, || records.text(cell.detail).into());
    }
    // A rank that was cut short had no chance to free.
    if records.process.stopped == 0 || records.process.flags().contains(cells::Flags::DISK_FULL) {
        return;
    }
    for cell in records.all::<cells::Alive>().filter(|cell| cell.count as i64 > 0) {
        let Some(site) = site_of(cell.site) else { continue };
        let what = records.text(cell.what);
        let end =
            if what == "request" && findings.sites.all[site].is(Traits::NONBLOCKING) { "completed" } else { "freed" };
        let fault = Fault { kind: LEAK.into(), site, other: None };
        findings.add(fault, &[process.rank], cell.count, || format!("the {what} made here was never {end}"));
    }
}

impl Check {
    pub(super) fn of(instance: &str, trace: &Trace, sites: &Sites, about: &mut About) -> Check {
        let mut findings = Findings::new(sites);
        for process in &trace.processes {
            add_own_findings(&mut findings, process);
        }
        let mut comparison = Comparison::new(trace, findings);
        about.add_problems(trace.play(&mut comparison));
        let mut findings = comparison.finish();
        findings.retain(|finding| finding.ranks.iter().any(|&rank| trace.run.is_selected(rank)));
        findings.sort_by_key(|finding| (finding.kind == LEAK, finding.site.path.clone(), finding.site.line));
        let paused: Vec<u32> =
            trace.processes.iter().filter(|process| process.was_paused()).map(|process| process.rank).collect();
        about.note_unpaired(instance, &paused);
        Check { findings }
    }
}
