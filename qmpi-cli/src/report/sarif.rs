//! The findings of `check` in SARIF 2.1.0, which code review tools show at their lines.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use qmpi_analysis::Site;
use qmpi_analysis::report::{Finding, Report};
use qmpi_analysis::words::{ranks, several};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn escaped(path: &Path) -> String {
    percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED).to_string()
}

/// A file below `root` is named from there, as a repository knows it.
fn artifact(file: &str, root: &Path) -> Value {
    let whole = root.join(file);
    match whole.strip_prefix(root) {
        Ok(below) => json!({"uri": escaped(below), "uriBaseId": "SRCROOT"}),
        Err(_) => json!({"uri": format!("file://{}", escaped(&whole))}),
    }
}

fn location(site: &Site, root: &Path) -> Value {
    let mut location = json!({"message": {"text": site.to_string()}});
    if let Some((artifact, line)) =
        site.path.as_ref().map(|file| artifact(file, root)).zip(site.line.filter(|&line| line > 0))
    {
        location["physicalLocation"] = json!({"artifactLocation": artifact, "region": {"startLine": line}});
    }
    if let Some(symbol) = &site.symbol {
        location["logicalLocations"] = json!([{"name": symbol, "kind": "function"}]);
    }
    location
}

fn result(finding: &Finding, root: &Path) -> Value {
    let Finding { site, message, rule, .. } = finding;
    let (ranks, times, rule) =
        (ranks(&finding.ranks), several(finding.count, "time"), rule.as_deref().unwrap_or_default());
    // Square brackets would begin a link.
    let text = format!("{}: {message} ({ranks}, {times}). {rule}", site.call()).replace('[', "\\[").replace(']', "\\]");
    json!({
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": {"text": text.trim_end()},
        "locations": [location(site, root)],
        "relatedLocations": Vec::from_iter(finding.other.iter().map(|other| location(other, root))),
        "occurrenceCount": finding.count,
    })
}

pub fn log(report: &Report, root: &Path) -> Value {
    let kinds = BTreeSet::from_iter(report.findings().map(|finding| &finding.kind));
    let rules = Vec::from_iter(kinds.into_iter().map(|kind| json!({"id": kind})));
    let base = format!("file://{}", escaped(&root.join("")));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "QMPI check", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "originalUriBaseIds": {"SRCROOT": {"uri": base}},
            "results": Vec::from_iter(report.findings().map(|finding| result(finding, root))),
        }],
    })
}
