//! The report as one page. The model goes in as JSON, and the page's script puts every name in as text.

use anyhow::Result;
use qmpi_analysis::report::{Amount, Instance, Pairs, Report};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The heat map's side, in cells. With more ranks, each cell stands for several.
const MAX_CELLS: u32 = 128;
/// The page has only the greatest.
const MAX_CAUSES: usize = 200;

fn heat(pairs: &Pairs, ranks: u32) -> Value {
    let (group, mut cells) = (ranks.div_ceil(MAX_CELLS), BTreeMap::<_, Amount>::new());
    for pair in pairs.iter() {
        cells.entry((pair.from / group, pair.to / group)).or_default().add(pair.amount.messages, pair.amount.bytes);
    }
    let cells: Vec<_> =
        cells.into_iter().map(|((from, to), amount)| (from, to, amount.messages, amount.bytes)).collect();
    json!({"group": group, "side": ranks.div_ceil(group), "cells": cells})
}

pub fn render(report: &mut Report) -> Result<String> {
    // The page does not show these.
    report.run.processes.clear();
    for instance in report.instances.values_mut() {
        if let Instance::Profile(profile) = instance {
            profile.paths.clear();
        } else if let Instance::Trace(trace) = instance {
            trace.causes.truncate(MAX_CAUSES);
        }
    }
    let instance = |(name, instance): (&String, &Instance)| match instance {
        Instance::Matrix(matrix) => json!({"name": name, "data": {
            "tool": "matrix",
            "pairs": heat(&matrix.all.pairs, report.ranks),
            "one_sided": heat(&matrix.all.one_sided, report.ranks),
            "collectives": matrix.all.collectives,
        }}),
        Instance::Trace(trace) => json!({"name": name, "data": instance, "timeline": trace.timeline}),
        Instance::Tables(tool) => json!({"name": name, "data": {}, "tables": tool.tables}),
        _ => json!({"name": name, "data": instance}),
    };
    let data = json!({"ranks": report.ranks, "run": report.run, "instances": report.instances.iter().map(instance).collect::<Vec<_>>()});
    // Only a `<` could end the script element early.
    let data = serde_json::to_string(&data)?.replace('<', "\\u003c");
    let page = include_str!("../../templates/report.html");
    Ok(page
        .replace("@STYLE@", include_str!("../../templates/report.css"))
        .replace("@SCRIPT@", include_str!("../../templates/report.js"))
        .replace("@DATA@", &data))
}
