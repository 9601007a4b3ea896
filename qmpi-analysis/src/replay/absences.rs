//! The times for which a process's events say nothing: it was out of the chain, or its ring has been overwritten.

use qmpi_records::Records;
use qmpi_records::cells::{Absence, CurrentCall};
use qmpi_records::clock::Scale;
use std::ops::Range;

/// The tick from which a ring has kept every thread's events, and is to show them; `None` if that is all of them.
pub fn kept_from(records: &Records) -> Option<u64> {
    let (process, instance) = (&records.process, &records.instance);
    let last_call = records.all::<CurrentCall>().map(|call| call.since).max().unwrap_or(0);
    let end = if process.off_since == 0 { last_call } else { last_call.min(process.off_since) };
    let kept_ticks = instance.kept_ns as f64 / 1e9 / Scale::of(process).seconds(1);
    let by_time = if instance.kept_ns == 0 { 0 } else { end.saturating_sub(kept_ticks as u64) };
    Some(by_time.max(instance.dropped_until)).filter(|&tick| tick > process.first_tick)
}

/// In order, with those joined that touch.
fn joined(mut all: Vec<Range<u64>>) -> Vec<Range<u64>> {
    all.sort_by_key(|absence| absence.start);
    all.dedup_by(|later, kept| {
        let touches = later.start <= kept.end;
        if touches {
            kept.end = kept.end.max(later.end);
        }
        touches
    });
    all
}

/// In ticks. One that has not ended lasts for ever.
pub fn of(records: &Records) -> Vec<Range<u64>> {
    let away = records.all::<Absence>().map(|cell| cell.from..if cell.until == 0 { u64::MAX } else { cell.until });
    joined(away.chain(kept_from(records).map(|tick| records.process.first_tick..tick)).collect())
}

#[test]
fn absences_that_touch_are_one() {
    assert_eq!(joined(vec![8..9, 2..5, 0..3, 3..4]), [0..5, 8..9]);
}
