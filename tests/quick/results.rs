//! Result folders: old and damaged.

use proptest::{prelude::*, test_runner::RngSeed, test_runner::TestRunner};
use qmpi_tests::*;
use serde_json::json;

const SAMPLE: &str = "mkdir -p qmpi-results && tar -xzf $ROOT/tests/samples/format-1.tar.gz -C qmpi-results";

/// The example `heat` on two ranks, under every tool that records.
#[test]
fn the_sample_of_format_1_opens_whole() {
    let t = Case::without_mpi();
    t.run(SAMPLE);
    let report = t.report();
    assert_eq!(
        [&report["complete"], &report["trace"]["messages"], &report["check"]["findings"]],
        [&json!(true), &json!(400), &json!([])]
    );
    expect(
        &by_function(&report["profile"]["regions"]["halo"], "calls"),
        &[("Isend", 800), ("Waitall", 400), ("Allreduce", 0)],
    );
    assert_eq!(
        columns(&report["matrix"]["pairs"], &["from", "messages", "bytes"]),
        json!([[0, 200, 1600], [1, 200, 1600]])
    );
    assert_eq!(
        [&report["profile"]["values"]["cells"]["max"], &report["watchdog"]["alarm"]],
        [&json!(200000.0), &json!(false)]
    );
}

#[test]
fn a_folder_without_a_run_is_named() {
    let t = Case::without_mpi();
    t.fails("qmpi report").says(&["cannot read the results in qmpi-results"]);
    t.run("mkdir qmpi-results");
    t.fails("qmpi report").says(&["no results in qmpi-results"]);
}

#[test]
fn what_cannot_be_read_is_named_and_the_rest_is_reported() {
    let t = Case::without_mpi();
    t.run(&format!(
        "{SAMPLE} && cd qmpi-results/*/1 && truncate -s 20000 trace.qrec && : >matrix.qrec && echo text >check.qrec && \
         printf '\\x63' | dd of=profile.qrec bs=1 seek=8 conv=notrunc"
    ));
    t.run("qmpi report").says(&[
        "is truncated to 20000",
        "matrix.qrec: it is empty",
        "not a QMPI result file",
        "newer format version 99",
    ]);
    let report = t.report();
    assert_eq!([&report["complete"], &report["run"]["incomplete_ranks"]], [&json!(false), &json!([1])]);
    expect(&by_function(&report["profile"], "calls"), &[("Isend", 400)]);
}

#[test]
fn a_run_with_nothing_readable_is_refused() {
    let t = Case::without_mpi();
    t.run(&format!("{SAMPLE} && truncate -s 0 qmpi-results/*/*/*"));
    t.fails("qmpi report").says(&["nothing in", "can be read"]);
}

#[test]
fn random_damage_never_makes_the_command_panic() {
    let t = Case::without_mpi();
    let files: Vec<String> = t.run(&format!("{SAMPLE} && ls qmpi-results/*/1/*")).out.lines().map(Into::into).collect();
    let word =
        prop_oneof![Just(0), Just(u64::MAX), Just(i64::MAX as u64), Just(i32::MAX as u64), 0..9u64, any::<u64>()];
    let damage = prop::collection::vec((prop_oneof![2..300usize, 2050..2500usize], word), 1..12);
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        cases: 60,
        failure_persistence: None,
        ..Default::default()
    });
    let outcome = runner.run(&(0..files.len(), damage), |(file, damage)| {
        let path = t.path(&files[file]);
        let (whole, mut bytes) = (std::fs::read(&path).unwrap(), std::fs::read(&path).unwrap());
        for (at, word) in damage {
            if let Some(chunk) = bytes.chunks_mut(8).nth(at) {
                chunk.copy_from_slice(&word.to_le_bytes());
            }
        }
        std::fs::write(&path, bytes).unwrap();
        let outcomes = ["qmpi report", "qmpi report --format html", "qmpi export --format perfetto -o p"]
            .map(|command| t.try_run(command));
        std::fs::write(&path, whole).unwrap();
        for outcome in outcomes {
            prop_assert!(!outcome.err.contains("panicked") && [0, 2].contains(&outcome.code), "{}", outcome.err);
        }
        Ok(())
    });
    outcome.unwrap();
}

/// `make bench` shows that the time for this grows in proportion.
#[test]
fn receives_that_complete_from_the_middle_outwards_get_their_own_messages() {
    let t = Case::without_mpi();
    xtask::synthetic::write_from_the_middle(&t.path("qmpi-results/run"), 40_000).unwrap();
    let trace = &t.report()["trace"];
    assert_eq!([&trace["messages"], &trace["waiting_seconds"]], [&json!(40_000), &json!(0.02)]);
}
