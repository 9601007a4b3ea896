//! A timeline as columns of integers, which `web/src/timeline/decode.js` reads.
//!
//! Each integer is a zigzag varint. The columns follow each other, and are compressed together.

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use integer_encoding::VarIntWriter;
use qmpi_analysis::report::timeline::{CallId, Lane, Stretch, Timeline};
use qmpi_analysis::words::seconds;
use serde_json::{Value, json};
use std::io::{self, Write};

/// What stands for a whole cell of the grid.
const FULL: f64 = 250.0;

#[derive(Default)]
struct Columns(Vec<u8>);

impl Columns {
    fn add(&mut self, values: impl Iterator<Item = i64>) -> io::Result<()> {
        for value in values {
            self.0.write_varint(value)?;
        }
        Ok(())
    }

    /// Each value as its distance from the one before.
    fn add_steps(&mut self, values: impl Iterator<Item = i64>) -> io::Result<()> {
        self.add(values.scan(0, |previous, value| Some(value - std::mem::replace(previous, value))))
    }

    /// Two columns: the distances from each end to the next start, and the lengths.
    fn add_times(&mut self, times: impl Iterator<Item = Stretch> + Clone) -> io::Result<()> {
        self.add(times.clone().scan(0, |end, time| Some(time.start - std::mem::replace(end, time.end))))?;
        self.add(times.map(|time| time.end - time.start))
    }
}

fn encode(timeline: &Timeline) -> io::Result<String> {
    let (lanes, mut columns) = (&timeline.lanes, Columns::default());
    let calls = lanes.iter().flat_map(|lane| &lane.calls);
    columns.add_times(calls.clone().map(|call| call.time))?;
    columns.add(calls.clone().map(|call| call.site as i64))?;
    columns.add(calls.map(|call| call.depth as i64))?;

    let waits = lanes.iter().flat_map(|lane| &lane.waits);
    columns.add_times(waits.clone().map(|wait| wait.time))?;
    columns.add(waits.clone().map(|wait| wait.kind as i64))?;
    columns.add(waits.map(|wait| wait.for_rank.into()))?;

    let visits = lanes.iter().flat_map(|lane| &lane.regions);
    columns.add_times(visits.clone().map(|visit| visit.time))?;
    columns.add(visits.clone().map(|visit| visit.region as i64))?;
    columns.add(visits.map(|visit| visit.depth as i64))?;

    columns.add_times(lanes.iter().flat_map(|lane| &lane.gaps).copied())?;

    // Calls are numbered through all lanes.
    let first_calls: Vec<usize> =
        lanes.iter().scan(0, |next, lane| Some(std::mem::replace(next, *next + lane.calls.len()))).collect();
    let number = |CallId { lane, call }| (call < lanes[lane].calls.len()).then(|| (first_calls[lane] + call) as i64);
    let operations = lanes.iter().zip(&first_calls).flat_map(|(lane, first)| {
        lane.operations.iter().map(move |operation| ((first + operation.call) as i64, operation))
    });
    columns.add_steps(operations.clone().map(|(call, _)| call))?;
    columns.add(operations.clone().map(|(_, operation)| operation.kind as i64))?;
    columns.add(operations.clone().map(|(_, operation)| operation.peer.into()))?;
    columns.add(operations.clone().map(|(_, operation)| operation.tag.into()))?;
    columns.add(operations.clone().map(|(_, operation)| operation.bytes as i64))?;
    // The distance to the sending call changes little from one message to the next. It is 0 if there is no other call.
    columns
        .add(operations.map(|(call, operation)| operation.sender.and_then(number).map_or(0, |sender| sender - call)))?;

    columns.add(
        timeline.grid.mpi_shares().chain(timeline.grid.waiting_shares()).map(|share| (share * FULL).round() as i64),
    )?;

    let mut compressed = GzEncoder::new(Vec::new(), Compression::default());
    compressed.write_all(&columns.0)?;
    Ok(BASE64_STANDARD.encode(compressed.finish()?))
}

fn lane_data(lane: &Lane) -> Value {
    let counts = [lane.calls.len(), lane.waits.len(), lane.regions.len(), lane.operations.len(), lane.gaps.len()];
    json!({"rank": lane.rank, "thread": lane.thread, "counts": counts})
}

/// The latest calls are left out until it takes no more than `room` bytes.
pub fn data(name: &str, mut timeline: Timeline, room: usize) -> Result<Value> {
    if timeline.window.start >= timeline.window.end {
        bail!("the window begins after the end of `{name}`, which lasts {}", seconds(timeline.length as f64 / 1e9));
    }
    loop {
        let data = json!({
            "name": name,
            "length": timeline.length,
            "window": timeline.window,
            "detail_until": timeline.detail_until.min(timeline.window.end),
            "calls": timeline.calls,
            "has_unmarked_pauses": timeline.has_unmarked_pauses,
            "lanes": Vec::from_iter(timeline.lanes.iter().map(lane_data)),
            "sites": timeline.sites,
            "regions": timeline.regions,
            "grid": {"lanes_per_row": timeline.grid.lanes_per_row, "columns": timeline.grid.columns, "full": FULL},
            "columns": encode(&timeline)?,
        });
        let size = data.to_string().len();
        if size <= room || timeline.calls_kept() == 0 {
            return Ok(data);
        }
        timeline.keep_share(0.95 * room as f64 / size as f64);
    }
}
