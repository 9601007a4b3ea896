//! Gathers the ranks' own findings, and adds those that show only when ranks are compared.

mod comparison;
mod findings;
mod rules;
mod signatures;
mod strict;
mod windows;

pub use findings::{Finding, Severity};

use super::about::About;
use crate::replay::{At, CollectiveId, Matched, Observer, Process, Sent, Trace};
use crate::run::RunFolder;
use crate::sites::{CallPath, SiteId, Sites};
use comparison::Comparison;
use findings::{Fault, Findings};
use qmpi_model::{Function, Traits};
use qmpi_records::cells;
use qmpi_records::events::{Collective, Event, Message, RequestId};
use rules::Rule;
use serde::Serialize;
use strict::Script;
use windows::Windows;

/// What an instance of `check` has found.
#[derive(Serialize)]
pub struct Check {
    /// In the order of their source lines, but with the leaks after the others, and the warnings last.
    pub findings: Vec<Finding>,
    /// How many more a suppression has covered.
    pub suppressed: usize,
}

/// Whether the run meets ranks whose events are not in it.
fn joins_worlds(trace: &Trace, sites: &Sites) -> bool {
    use Function as F;
    let joining = [F::COMM_SPAWN, F::COMM_SPAWN_MULTIPLE, F::COMM_ACCEPT, F::COMM_CONNECT, F::COMM_JOIN];
    trace.run.folders().iter().any(RunFolder::is_spawned)
        || sites.all.iter().any(|site| site.model.is_some_and(|function| joining.contains(&function)))
}

/// All that a suppression may name of a path. A C++ function is also named without its parameters, and a library without its ending.
fn names_on(path: &CallPath) -> Vec<String> {
    let names = path.frames.iter().flat_map(|frame| {
        let place = frame.file.as_ref().zip(frame.line).map(|(file, line)| format!("{file}:{line}"));
        let [bare, stem] = [(&frame.symbol, "("), (&frame.object, ".so")]
            .map(|(name, end)| Some(name.as_ref()?.split_once(end)?.0.to_owned()));
        [frame.symbol.clone(), frame.object.clone(), frame.file.clone(), frame.path.clone(), place, bare, stem]
    });
    names.flatten().chain([path.function.clone()]).collect()
}

/// The site of the last call that a process has made.
fn last_call(process: &Process) -> Option<SiteId> {
    let call = process.records.all::<cells::CurrentCall>().max_by_key(|call| call.since)?;
    Some(process.sites.get(call.site)?.id())
}

fn add_missing_finalize(findings: &mut Findings, process: &Process) {
    let starts = |&site: &SiteId| {
        matches!(findings.sites.all[site].model, Some(Function::INIT | Function::INIT_THREAD | Function::SESSION_INIT))
    };
    let start =
        process.records.all::<cells::Site>().filter_map(|site| Some(process.sites.get(site.id)?.id())).find(starts);
    if let Some(site) = start.filter(|_| process.records.process.exited != 0 && !process.was_paused()) {
        let fault = Fault { rule: rules::NO_FINALIZE, site, other: last_call(process).filter(|&last| last != site) };
        findings.add(fault, &[process.rank], 1, || "the process exits without finalizing what it starts here".into());
    }
}

fn add_own_findings<'a>(findings: &mut Findings<'a>, process: &'a Process) {
    let (records, site_of) = (&process.records, |id: u64| process.sites.get(id).map(|site| site.id()));
    for cell in records.all::<cells::Finding>().filter(|cell| cell.count > 0) {
        let Some(site) = site_of(cell.site).filter(|_| !records.text(cell.kind).is_empty()) else { continue };
        let rule = Rule { kind: records.text(cell.kind), sentence: records.text(cell.rule) };
        let fault = Fault { rule, site, other: site_of(cell.other) };
        findings.add(fault, &[process.rank], cell.count, || records.text(cell.detail).into());
    }
    add_missing_finalize(findings, process);
    // A rank that was cut short had no chance to free.
    if records.process.stopped == 0 || records.process.flags().contains(cells::Flags::DISK_FULL) {
        return;
    }
    for cell in records.all::<cells::Alive>().filter(|cell| cell.count as i64 > 0) {
        let Some(site) = site_of(cell.site) else { continue };
        let what = records.text(cell.what);
        let end =
            if what == "request" && findings.sites.all[site].is(Traits::NONBLOCKING) { "completed" } else { "freed" };
        let fault = Fault { rule: rules::LEAK, site, other: None };
        findings.add(fault, &[process.rank], cell.count, || format!("the {what} made here was never {end}"));
    }
}

/// All that compares ranks, in one pass over the events.
struct Comparisons<'a> {
    pairs: Comparison<'a>,
    windows: Windows<'a>,
    script: Option<Script<'a>>,
}

impl Observer for Comparisons<'_> {
    type Attachment = ();

    fn event(&mut self, at: At, event: &Event) {
        self.pairs.event(at, event);
        self.windows.event(at, event);
        if let Some(script) = &mut self.script {
            script.event(at, event);
        }
    }

    fn collective(&mut self, at: At, call: &Collective, id: Option<CollectiveId>, request: RequestId) {
        self.pairs.collective(at, call, id, request);
    }

    fn receive(&mut self, at: At, message: &Message, request: RequestId, matched: Matched<()>) {
        self.pairs.receive(at, message, request, matched);
    }

    fn unreceived(&mut self, sent: Sent<()>) {
        self.pairs.unreceived(sent);
    }
}

impl Check {
    pub(super) fn of(instance: &str, trace: &Trace, sites: &Sites, about: &mut About) -> Check {
        let mut own = Findings::new(sites);
        for process in &trace.processes {
            add_own_findings(&mut own, process);
        }
        let mut all = Comparisons {
            pairs: Comparison::new(trace, own),
            windows: Windows::new(trace, Findings::new(sites)),
            script: (!joins_worlds(trace, sites)).then(|| Script::new(trace, sites)),
        };
        let problems = trace.play(&mut all);
        let mut found = all.pairs.finish().by_fault;
        found.extend(all.windows.findings.by_fault);
        match all.script.filter(|_| problems.is_empty()).and_then(Script::finish) {
            Some(findings) => found.extend(findings.by_fault),
            None => about.notes.push(format!(
                "`{instance}` has not looked for deadlocks, races and receives that are too small, because the run joins other jobs, cancels a send, has a collective that fails, or has messages that are not among its events"
            )),
        }
        about.add_problems(problems);
        found.retain(|_, finding| finding.ranks.iter().any(|&rank| trace.run.is_selected(rank)));
        let (before, suppressions) = (found.len(), &trace.run.suppressions);
        if !suppressions.is_empty() {
            let paths = sites.paths_by_site();
            // A line that leaks through two libraries needs both named.
            let is_covered = |Fault { rule, site, .. }: &Fault| {
                paths
                    .get(site)
                    .is_some_and(|paths| paths.iter().all(|path| suppressions.cover(rule.kind, &names_on(path))))
            };
            found.retain(|fault, _| !is_covered(fault));
        }
        let mut findings = Vec::from_iter(found.into_values());
        findings.sort_by_key(|Finding { kind, severity, site, .. }| {
            (*severity == Severity::Warning, kind == rules::LEAK.kind, site.path.clone(), site.line)
        });
        let paused: Vec<u32> =
            trace.processes.iter().filter(|process| process.was_paused()).map(|process| process.rank).collect();
        about.note_unpaired(instance, &paused);
        Check { suppressed: before - findings.len(), findings }
    }
}
