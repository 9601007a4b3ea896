use proptest::{prelude::*, test_runner::RngSeed};
use qmpi_records::cells::{Calls, Cell, Flags};
use qmpi_records::events::{Collective, Event, Message, Sequence, Skipped};
use qmpi_records::{EventWriter, Records, Writer};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

fn event() -> impl Strategy<Value = Event> {
    let number = || (any::<u64>(), 24..64).prop_map(|(bits, shift)| bits >> shift);
    let message = (-3..5i32, any::<i32>(), any::<u64>(), number(), number())
        .prop_map(|(peer, tag, comm, bytes, signature)| Message { peer, tag, comm, bytes, signature });
    (0..16, message, number(), 0..70u64).prop_map(|(kind, m, n, site)| match kind {
        0 => Event::Enter { site, tick: 7 },
        1 => Event::Leave { tick: 7 },
        2 => Event::RegionBegin { region: n, tick: 7 },
        3 => Event::RegionEnd { tick: 7 },
        4..8 => [Event::Send, Event::Post, Event::Receive, Event::Probe][kind as usize - 4](m, n),
        8 => Event::Collective(
            Collective { comm: m.comm, members: site, root: m.peer, sent: n, ..Default::default() },
            n,
        ),
        9 => Event::Done(n),
        10 => Event::Cancel(n),
        11 => Event::Failed,
        15 => Event::Member { comm: m.comm, rank: n },
        _ => {
            let Message { comm, peer, tag, .. } = m;
            let sequences = [
                Sequence::Collectives { comm },
                Sequence::Sends { comm, peer, tag },
                Sequence::Receives { comm, peer, tag },
            ];
            Event::Skipped(Skipped { sequence: sequences[kind as usize - 12], count: n, tick: 7 })
        }
    })
}

/// Half of it is written before the file exists.
fn write(path: &Path, events: &[Event], cap: u64) {
    let writer = Writer::new("trace", "trace");
    writer.process.size.set(1);
    let (calls, mut stream) = (writer.cell(Calls { site: 4, ..Cell::zero() }), EventWriter::new(0, cap));
    for (index, &event) in events.iter().enumerate() {
        if index == events.len() / 2 {
            writer.persist(path);
        }
        calls.calls.add(1);
        stream.write(&writer, event);
    }
    writer.read_clocks();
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
        let mut records = Records::open(&folder.path().join("f")).unwrap();
        records.find_gaps().unwrap();
        prop_assert_eq!(&records.damage, &None);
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
        if let Ok(records) = Records::open(&folder.path().join("cut")) {
            prop_assert!(records.damage.as_ref().unwrap().contains("truncated"));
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
        if let Ok(mut records) = Records::open(&damaged) {
            records.find_gaps().unwrap();
            let read = events_of(&records);
            assert!(
                records.damage.is_some() && events.starts_with(&read[..read.len().saturating_sub(1)]),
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
    let records = Records::open(&folder.path().join("f")).unwrap();
    let read = events_of(&records);
    assert_eq!(records.process.flags(), Flags::CAPPED);
    assert!((9_000..=10_240).contains(&read.len()) && events.starts_with(&read), "{}", read.len());
}

#[test]
fn no_count_is_lost_while_the_records_move_into_their_file() {
    for _ in 0..20 {
        let (folder, writer) = (tempfile::tempdir().unwrap(), Writer::new("profile", "profile"));
        writer.process.size.set(1);
        let (cell, has_moved) = (writer.cell(Calls::zero()), AtomicBool::new(false));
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
            writer.persist(&folder.path().join("f"));
            has_moved.store(true, Relaxed);
            counting.join().unwrap()
        });
        assert_eq!(Records::open(&folder.path().join("f")).unwrap().all::<Calls>().next().unwrap().calls, counted);
    }
}
