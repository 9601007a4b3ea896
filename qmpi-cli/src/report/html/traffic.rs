//! A matrix for the page: a heat map of all pairs, and a list of the heaviest.

use qmpi_analysis::report::{Amount, Matrix, Pairs, Traffic};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// The heat map's side, in cells. With more ranks, each cell stands for several.
const MAX_CELLS: u32 = 64;
const MAX_PAIRS: usize = 5_000;
/// All regions together list about this many pairs.
const MAX_PAIRS_OF_REGIONS: usize = 20_000;

fn of_pairs(pairs: &Pairs, ranks: u32, listed: usize) -> Value {
    let (group, mut cells) = (ranks.div_ceil(MAX_CELLS).max(1), BTreeMap::<_, Amount>::new());
    for pair in pairs.iter() {
        cells.entry((pair.from / group, pair.to / group)).or_default().add(pair.amount.messages, pair.amount.bytes);
    }
    let cells = cells.into_iter().map(|((from, to), amount)| (from, to, amount.messages, amount.bytes));
    json!({
        "count": pairs.iter().len(),
        "total": pairs.total(),
        "heaviest": pairs.busiest(listed),
        "ranks_per_cell": group,
        "cells": Vec::from_iter(cells),
    })
}

fn of_traffic(traffic: &Traffic, ranks: u32, listed: usize) -> Value {
    json!({
        "pairs": of_pairs(&traffic.pairs, ranks, listed),
        "one_sided": of_pairs(&traffic.one_sided, ranks, listed),
        "collectives": traffic.collectives,
        "outside": traffic.outside,
    })
}

pub fn of_matrix(matrix: &Matrix, ranks: u32) -> Value {
    let listed = (MAX_PAIRS_OF_REGIONS / matrix.regions.len().max(1)).clamp(10, MAX_PAIRS);
    let regions = matrix.regions.iter().map(|(name, traffic)| (name.clone(), of_traffic(traffic, ranks, listed)));
    json!({
        "tool": "matrix",
        "all": of_traffic(&matrix.all, ranks, MAX_PAIRS),
        "regions": Map::from_iter(regions),
        "values": matrix.values,
    })
}
