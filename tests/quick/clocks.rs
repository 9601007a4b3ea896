//! An hour's trace from two hosts whose clocks differ, written with the real writer.

use qmpi_records::events::{BLOCKING, Collective, Event, Message};
use qmpi_tests::*;
use xtask::synthetic::{BARRIER_SITE, RECEIVE_SITE, Rank, SEND_SITE};

const SECOND: u64 = 1_000_000_000;
const ROUNDS: u64 = 3600;
const LATENCY: u64 = 2000;

/// A host's clock, by how it differs from true time.
#[derive(Clone, Copy, Debug)]
struct Clock {
    offset_ns: i64,
    drift_ppm: i64,
}

/// Each second the ranks meet, in a barrier or by exchanging messages. Rank 1 is `late` in the middle round alone.
fn write_rank(t: &Case, rank: u64, clock: Clock, with_messages: bool, late: u64) {
    let mut events = Vec::new();
    let mut call = |site, entered, event, left| {
        events.extend([Event::Enter { site, tick: entered }, event, Event::Leave { tick: left }]);
    };
    let message = Message { peer: 1 - rank as i32, comm: 1, bytes: 8, ..Message::default() };
    for round in 1..=ROUNDS {
        let last = round * SECOND + if round == ROUNDS / 2 { late } else { 0 };
        let entered = if rank == 1 { last } else { round * SECOND };
        if with_messages {
            call(SEND_SITE, entered, Event::Send(message, BLOCKING), entered + 100);
            call(RECEIVE_SITE, entered + 200, Event::Receive(message, BLOCKING), last + LATENCY);
        } else {
            let barrier = Collective { comm: 1, members: 2, root: -1, ..Collective::default() };
            call(BARRIER_SITE, entered, Event::Collective(barrier, BLOCKING), last + LATENCY);
        }
    }
    let end = (ROUNDS + 1) * SECOND;
    let end_ns = end.strict_add_signed(end as i64 / 1_000_000 * clock.drift_ppm);
    let rank =
        Rank { rank, size: 2, host: rank, end, end_ns, wall_ns: (1u64 << 60).strict_add_signed(clock.offset_ns) };
    rank.write_trace(&t.path("qmpi-results/run"), events).unwrap();
}

#[test]
fn clocks_that_drift_apart_invent_no_waiting_and_hide_none() {
    for (offset_ns, drift_ppm) in [(0, 50), (0, -50), (3 * SECOND as i64, 50), (-90_000_000, 50)] {
        for with_messages in [true, false] {
            let (t, clock) = (Case::without_mpi(), Clock { offset_ns, drift_ppm });
            write_rank(&t, 0, Clock { offset_ns: 0, drift_ppm: 0 }, with_messages, SECOND / 2);
            write_rank(&t, 1, clock, with_messages, SECOND / 2);
            let waiting = t.report()["trace"]["waiting_seconds"].as_f64().unwrap();
            // No trace tells clocks apart more closely than a message takes.
            let uncertainty = (ROUNDS * LATENCY) as f64 / 1e9;
            assert!(
                (waiting - 0.5).abs() <= 1.5 * uncertainty,
                "{waiting} s with {clock:?}, messages: {with_messages}"
            );
        }
    }
}
