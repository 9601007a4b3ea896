#![no_main]

use qmpi_select::spec::{Entry, Ranks, parse};

libfuzzer_sys::fuzz_target!(|list: &str| {
    let Ok(entries) = parse(list) else { return };
    let written = entries.iter().map(Entry::to_string).collect::<Vec<_>>().join(":");
    // `qmpi run` hands the ranks the list as it writes it.
    if written.len() <= qmpi_select::MAX_LIST {
        assert_eq!(parse(&written).unwrap(), entries);
    }
    for ranks in entries.iter().flat_map(|entry| &entry.options).filter_map(|(_, value)| value.parse::<Ranks>().ok()) {
        assert!(ranks.contains(ranks.lowest()));
    }
});
