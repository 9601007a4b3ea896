use proptest::{prelude::*, test_runner::RngSeed};
use qmpi_records::cells::{Calls, Cell, Flags};
use qmpi_records::events::{Access, Collective, Event, Message, Opened, Readers, Sequence, Skipped};
use qmpi_records::{Author, EventLog, EventWriter, Gaps, InstanceWriter, Records, ResultFile, Writer};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

fn event() -> impl Strategy<Value = Event> {
    let number = || (any::<u64>(), 24..64).prop_map(|(bits, shift)| bits >> shift);
    let message = (-3..5i32, any::<i32>(), any::<u64>(), number(), number())
        .prop_map(|(peer, tag, comm, bytes, signature)| Message { peer, tag, comm, bytes, signature });
    (0..20, message, number(), 0..70u64).prop_map(|(kind, m, n, site)| match kind {
        0 => Event::Enter { site, tick: 7 },
        1 => Event::Leave { tick: 7 },
        2 => Event::RegionBegin { region: n, tick: 7 },
        3 => Event::RegionEnd { tick: 7 },
        4 if site == 0 => Event::Sending(m),
        5 if n == 0 => Event::Receiving(m),
        4..8 => [Event::Send, Event::Post, Event::Receive, Event::Probe][kind as usize - 4](m, n),
        8 => Event::Collective(
            Collective { comm: m.comm, members: site, root: m.peer, sent: n, number: n, ..Default::default() },
            n,
        ),
        9 => Event::Done(n),
        10 => Event::Cancel(n),
        11 => Event::Failed,
        15 => Event::Member { comm: m.comm, rank: n, size: site },
        16 => Event::Open(Opened { handle: n, comm: m.comm, path: site }),
        17 => Event::Access(Access { handle: m.comm, target: m.peer, written: m.bytes, read: m.signature }, n),
        19 => {
            let part = qmpi_records::events::Part::ALL[site as usize % 7];
            Event::Meeting(qmpi_records::events::Meeting { series: m.comm, number: m.bytes, members: site, part }, n)
        }
        18 => Event::Synchronised { handle: m.comm, target: m.peer },
        _ => {
            let Message { comm, peer, tag, .. } = m;
            let sequences = [
                Sequence::Collectives { comm },
                Sequence::Sends { comm, peer, tag },
                Sequence::Receives { comm, peer, tag },
            ];
            Event::Skipped(Skipped { sequence: sequences[kind as usize - 12], count: n, tick: site })
        }
    })
}

const RANKS: u32 = 8;

fn instance<'w>(writer: &'w Writer, tool: &str) -> InstanceWriter<'w> {
    let instance = writer.instance(tool, tool);
    instance.own.ranks.set(writer.text("0-7"));
    writer.process.size.set(RANKS.into());
    instance
}

/// Half of it is written before the file exists.
fn write_as(rank: u32, path: &Path, events: &[Event], limit: u64) {
    let writer = Writer::default();
    let trace = instance(&writer, "trace");
    let (calls, log) = (trace.cell(Calls { site: 4, ..Cell::zero() }), EventLog::new(trace));
    log.add_reader(Readers::TRACE, trace, limit);
    let mut stream = EventWriter::new(&log, 0);
    for (index, &event) in events.iter().enumerate() {
        if index == events.len() / 2 {
            writer.persist(path, Author { rank, writer: 0 });
        }
        calls.calls.add(1);
        stream.write(Readers::TRACE, event);
    }
    writer.read_clocks();
    writer.finish();
}

fn write(path: &Path, events: &[Event], limit: u64) {
    write_as(0, path, events, limit);
}

fn read_all(path: &Path) -> Vec<Records> {
    ResultFile::open(path, Gaps::Find).map_or(Vec::new(), |file| file.records)
}

fn read(path: &Path) -> Option<Records> {
    read_all(path).pop()
}

fn events_of(records: &Records) -> Vec<Event> {
    records.streams(300).flatten().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 24, failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_written_is_read(events in prop::collection::vec(event(), 1..6000)) {
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join("f"), &events, u64::MAX);
        let records = read(&folder.path().join("f")).unwrap();
        prop_assert_eq!(records.damage(), None);
        prop_assert_eq!(records.all::<Calls>().map(|c| (c.site, c.calls)).collect::<Vec<_>>(), [(4, events.len() as u64)]);
        prop_assert_eq!(events_of(&records), events);
    }

    #[test]
    fn a_truncated_file_gives_a_prefix_and_says_so(events in prop::collection::vec(event(), 1..3000), keep in 0.0..1.0f64) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("f");
        write(&path, &events, u64::MAX);
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(folder.path().join("cut"), &bytes[..(bytes.len() as f64 * keep) as usize]).unwrap();
        if let Some(records) = read(&folder.path().join("cut")) {
            prop_assert!(records.damage().is_some());
            prop_assert!(events.starts_with(&events_of(&records)));
        }
    }
}

#[test]
fn any_page_that_is_zeroed_is_noticed_and_no_event_is_invented() {
    let folder = tempfile::tempdir().unwrap();
    let (path, damaged) = (folder.path().join("f"), folder.path().join("damaged"));
    let events: Vec<Event> = (0..40_000).map(|tick| Event::Leave { tick: 300 * tick }).collect();
    write(&path, &events, u64::MAX);
    let whole = std::fs::read(&path).unwrap();
    for page in (0..whole.len() / 4096).filter(|page| whole[page * 4096..][..4096] != [0; 4096]) {
        let mut bytes = whole.clone();
        bytes[page * 4096..][..4096].fill(0);
        std::fs::write(&damaged, bytes).unwrap();
        if let Some(records) = read(&damaged) {
            let read = events_of(&records);
            assert!(
                records.damage().is_some() && events.starts_with(&read[..read.len().saturating_sub(1)]),
                "page {page}"
            );
        }
    }
}

#[test]
fn events_stop_at_the_cap() {
    let folder = tempfile::tempdir().unwrap();
    let events: Vec<Event> = (0..100_000).map(|tick| Event::Leave { tick }).collect();
    write(&folder.path().join("f"), &events, 20 << 10);
    let records = read(&folder.path().join("f")).unwrap();
    let read = events_of(&records);
    assert_eq!(records.process.flags(), Flags::CAPPED);
    assert!((9_000..=10_240).contains(&read.len()) && events.starts_with(&read), "{}", read.len());
}

#[test]
fn no_count_is_lost_while_the_records_move_into_their_file() {
    for _ in 0..20 {
        let (folder, writer) = (tempfile::tempdir().unwrap(), Writer::default());
        let (cell, has_moved) = (instance(&writer, "profile").cell(Calls::zero()), AtomicBool::new(false));
        let count = || {
            let mut counted = 0;
            while !has_moved.load(Relaxed) {
                let _pinned = writer.pin();
                cell.calls.add(1);
                counted += 1;
            }
            counted
        };
        let counted = std::thread::scope(|scope| {
            let counting = scope.spawn(count);
            while cell.calls.get() == 0 {
                std::thread::yield_now();
            }
            writer.persist(&folder.path().join("f"), Author::default());
            has_moved.store(true, Relaxed);
            counting.join().unwrap()
        });
        writer.finish();
        assert_eq!(read(&folder.path().join("f")).unwrap().all::<Calls>().next().unwrap().calls, counted);
    }
}

fn ticks_of(rank: u32) -> Vec<Event> {
    (0..60_000).map(|tick| Event::Leave { tick: tick * u64::from(100 + rank) }).collect()
}

/// A process that dies while it extends the file leaves zeros of any length, or zeros with a part of a header.
#[test]
fn ranks_share_a_file_and_one_that_dies_while_it_extends_it_harms_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let (path, is_done) = (&folder.path().join("f"), AtomicBool::new(false));
    let die = |length: usize| {
        let mut bytes = vec![0; length];
        bytes[..8 * (length % 2)].copy_from_slice(&b"QMPIREC\0"[..8 * (length % 2)]);
        std::fs::File::options().append(true).create(true).open(path).unwrap().write_all(&bytes).unwrap();
    };
    die(100);
    std::thread::scope(|scope| {
        let ranks: Vec<_> =
            (0..RANKS).map(|rank| scope.spawn(move || write_as(rank, path, &ticks_of(rank), u64::MAX))).collect();
        scope.spawn(|| {
            for length in [4096, 777, 8193, 20_000].into_iter().cycle().take(200).take_while(|_| !is_done.load(Relaxed))
            {
                die(length);
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
        });
        for rank in ranks {
            rank.join().unwrap();
        }
        is_done.store(true, Relaxed);
    });
    let all = read_all(path);
    assert_eq!(all.iter().map(Records::rank).collect::<Vec<_>>(), Vec::from_iter(0..RANKS));
    for records in all {
        assert!(
            records.damage().is_none() && events_of(&records) == ticks_of(records.rank()),
            "rank {}",
            records.rank()
        );
    }
}

#[test]
fn two_readers_of_one_log_each_get_their_own_events_up_to_their_own_limit() {
    let (folder, writer) = (tempfile::tempdir().unwrap(), Writer::default());
    let (trace, check) = (instance(&writer, "trace"), instance(&writer, "check"));
    let log = EventLog::new(trace);
    log.add_reader(Readers::TRACE, trace, 16 << 10);
    log.add_reader(Readers::CHECK, check, u64::MAX);
    writer.persist(&folder.path().join("f"), Author::default());
    let (mut stream, events) = (EventWriter::new(&log, 0), ticks_of(0));
    for (&event, readers) in events.iter().zip([Readers::TRACE, Readers::all()].into_iter().cycle()) {
        stream.write(readers, event);
    }
    writer.finish();
    let [trace, check] = &read_all(&folder.path().join("f"))[..] else { panic!("there are two instances") };
    assert_eq!([trace, check].map(|records| records.process.flags()), [Flags::CAPPED, Flags::empty()]);
    assert!(events_of(trace).len() > 1000 && events.starts_with(&events_of(trace)));
    assert!(events_of(check).iter().eq(events.iter().skip(1).step_by(2)));
}
