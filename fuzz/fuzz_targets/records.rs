#![no_main]

use qmpi_records::{Gaps, ResultFile, cells, clock::Scale};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = std::env::temp_dir().join(format!("qmpi-fuzz-{}", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    for records in ResultFile::open(&path, Gaps::Find).unwrap_or_default().records {
        Scale::of(&records.process).wall_time(records.process.stopped);
        for site in records.all::<cells::Site>() {
            records.text(site.function);
        }
        assert!(records.streams(200).flatten().count() as u64 <= records.event_bytes());
    }
    std::fs::remove_file(path).unwrap();
});
