//! Findings, and the list in which equal ones become one.

use super::rules::{self, Rule};
use crate::sites::{Site, SiteId, Sites};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// How sure it is that a finding is not meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The standard forbids it.
    Error,
    /// The standard allows it, and programs often mean it.
    Warning,
}

/// A wrong use of MPI, however often it happened.
#[derive(Serialize)]
pub struct Finding {
    /// One of the kinds in `docs/tools.md`.
    pub kind: String,
    /// Only a race is a warning.
    pub severity: Severity,
    /// The call that made the object or started the operation.
    #[serde(flatten)]
    pub site: Arc<Site>,
    /// The ranks on which it happened.
    pub ranks: BTreeSet<u32>,
    /// How often.
    pub count: u64,
    /// What was wrong, the first time.
    pub message: String,
    /// What the standard requires.
    pub rule: Option<String>,
    /// A second call that is involved.
    pub other: Option<Arc<Site>>,
}

/// What makes two findings the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault<'a> {
    pub rule: Rule<'a>,
    pub site: SiteId,
    pub other: Option<SiteId>,
}

pub struct Findings<'a> {
    pub sites: &'a Sites,
    pub by_fault: BTreeMap<Fault<'a>, Finding>,
}

impl<'a> Findings<'a> {
    pub fn new(sites: &'a Sites) -> Findings<'a> {
        Findings { sites, by_fault: BTreeMap::new() }
    }

    pub fn add(&mut self, fault: Fault<'a>, ranks: &[u32], count: u64, message: impl FnOnce() -> String) {
        let site = |id: SiteId| self.sites.all[id].clone();
        let finding = self.by_fault.entry(fault).or_insert_with(|| Finding {
            kind: fault.rule.kind.into(),
            severity: if fault.rule == rules::RACE { Severity::Warning } else { Severity::Error },
            site: site(fault.site),
            ranks: BTreeSet::new(),
            count: 0,
            message: message(),
            rule: Some(fault.rule.sentence.to_owned()).filter(|sentence| !sentence.is_empty()),
            other: fault.other.map(site),
        });
        finding.ranks.extend(ranks);
        finding.count = finding.count.saturating_add(count);
    }
}
