//! Parts of a JSON report, in shapes that are easy to compare.

use serde_json::Value;
use std::collections::BTreeMap;

/// One field of each function in a profile.
pub fn by_function(profile: &Value, field: &str) -> BTreeMap<String, u64> {
    profile["functions"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, row)| (name.clone(), row[field].as_u64().unwrap()))
        .collect()
}

/// Checks numbers by function; a name is given without `MPI_`, and a function that is absent counts as 0.
#[track_caller]
pub fn expect(found: &BTreeMap<String, u64>, expected: &[(&str, u64)]) {
    let found: Vec<_> =
        expected.iter().map(|(name, _)| (*name, found.get(&format!("MPI_{name}")).copied().unwrap_or(0))).collect();
    assert_eq!(found, expected);
}

/// Some fields of each element of a JSON array, as an array of arrays.
pub fn columns(rows: &Value, fields: &[&str]) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| fields.iter().map(|field| row[field].clone()).collect::<Value>())
        .collect()
}

/// The same, of the rows for one MPI function, in an order that does not depend on their times.
pub fn columns_for(rows: &Value, function: &str, fields: &[&str]) -> Value {
    let rows = rows.as_array().unwrap().iter().filter(|row| row["function"] == format!("MPI_{function}"));
    sorted(columns(&rows.cloned().collect(), fields))
}

/// An array in the order of its elements' JSON.
pub fn sorted(mut array: Value) -> Value {
    array.as_array_mut().unwrap().sort_by_key(Value::to_string);
    array
}

/// Each of a profile's paths to one function: its calls, and then its lines in one file from the inside out.
pub fn lines_of_paths(profile: &Value, function: &str, file: &str) -> Value {
    let lines = |path: &Value| {
        let frames = path[1].as_array().unwrap().iter().filter(|frame| frame["file"] == file);
        [path[0].clone()].into_iter().chain(frames.map(|frame| frame["line"].clone())).collect::<Value>()
    };
    sorted(
        columns_for(&profile["paths"], function, &["calls", "frames"]).as_array().unwrap().iter().map(lines).collect(),
    )
}

/// The names of a report's instances, in order.
pub fn instances(report: &Value) -> Vec<String> {
    report
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, value)| value["tool"].is_string())
        .map(|(name, _)| name.clone())
        .collect()
}
