use proptest::{prelude::*, test_runner::RngSeed};
use qmpi_records::cells::{CAPPED, Calls, Cell};
use qmpi_records::events::{Collective, Event, EventWriter, Message};
use qmpi_records::{Records, Writer};
use std::path::Path;

fn event() -> impl Strategy<Value = Event> {
    let number = || (any::<u64>(), 24..64).prop_map(|(bits, shift)| bits >> shift);
    let message = (-3..5i32, any::<i32>(), any::<u64>(), number(), number())
        .prop_map(|(peer, tag, comm, bytes, signature)| Message { peer, tag, comm, bytes, signature });
    (0..12, message, number(), 0..70u64).prop_map(|(kind, m, n, site)| match kind {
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
        _ => Event::Failed,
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
        let records = Records::open(&folder.path().join("f")).unwrap();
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
fn events_stop_at_the_cap() {
    let folder = tempfile::tempdir().unwrap();
    let events: Vec<Event> = (0..100_000).map(|tick| Event::Leave { tick }).collect();
    write(&folder.path().join("f"), &events, 20 << 10);
    let records = Records::open(&folder.path().join("f")).unwrap();
    let read = events_of(&records);
    assert_eq!(records.process.flags, CAPPED);
    assert!((9_000..=10_240).contains(&read.len()) && events.starts_with(&read), "{}", read.len());
}
