//! An hour's trace from two hosts whose clocks differ, written with the real writer.

use qmpi_records::cells::Site;
use qmpi_records::events::{BLOCKING, Collective, Event, Message};
use qmpi_records::{EventWriter, Writer};
use qmpi_tests::*;

const SECOND: u64 = 1_000_000_000;
const ROUNDS: u64 = 3600;
const LATENCY: u64 = 2000;
const SITES: [(&str, u64); 3] = [("MPI_Send", 1), ("MPI_Recv", 2), ("MPI_Barrier", 8)];

/// A host's clock, by how it differs from true time.
#[derive(Clone, Copy, Debug)]
struct Clock {
    offset_ns: i64,
    drift_ppm: i64,
}

/// Each second the ranks meet, in a barrier or by exchanging messages. Rank 1 is `late` in the middle round alone.
fn write_rank(t: &Case, rank: u64, clock: Clock, with_messages: bool, late: u64) {
    let (folder, writer) = (t.path(&format!("qmpi-results/run/{rank}")), Writer::new("trace", "trace"));
    std::fs::create_dir_all(&folder).unwrap();
    writer.persist(&folder.join("trace.qrec"));
    for ((name, traits), id) in SITES.into_iter().zip(1..) {
        writer.cell(Site { id, function: writer.text(name), traits, module: 0, offset: id, region: 0 });
    }
    let mut stream = EventWriter::new(0, u64::MAX);
    let mut call = |site, entered, event, left| {
        for event in [Event::Enter { site, tick: entered }, event, Event::Leave { tick: left }] {
            stream.write(&writer, event);
        }
    };
    let message = Message { peer: 1 - rank as i32, comm: 1, bytes: 8, ..Message::default() };
    for round in 1..=ROUNDS {
        let last = round * SECOND + if round == ROUNDS / 2 { late } else { 0 };
        let entered = if rank == 1 { last } else { round * SECOND };
        if with_messages {
            call(1, entered, Event::Send(message, BLOCKING), entered + 100);
            call(2, entered + 200, Event::Receive(message, BLOCKING), last + LATENCY);
        } else {
            let barrier = Collective { comm: 1, members: 2, root: -1, ..Collective::default() };
            call(3, entered, Event::Collective(barrier, BLOCKING), last + LATENCY);
        }
    }
    let (process, end) = (writer.process, (ROUNDS + 1) * SECOND);
    process.rank.set(rank);
    process.size.set(2);
    process.host.set(writer.text(rank.to_string()));
    for (counter, value) in [
        (&process.first_tick, 0),
        (&process.first_ns, 0),
        (&process.started, 1),
        (&process.stopped, end),
        (&process.last_tick, end),
        (&process.last_ns, end.strict_add_signed(end as i64 / 1_000_000 * clock.drift_ppm)),
        (&process.wall_ns, (1u64 << 60).strict_add_signed(clock.offset_ns)),
    ] {
        counter.set(value);
    }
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
