//! Result folders: old and damaged.

use proptest::{prelude::*, test_runner::RngSeed, test_runner::TestRunner};
use qmpi_tests::*;
use serde_json::json;
use xtask::synthetic::{self, Ending};

const SAMPLE: &str = "mkdir -p qmpi-results && tar -xzf $ROOT/tests/samples/format-1.tar.gz -C qmpi-results";
const SAMPLE_2: &str = "mkdir -p qmpi-results && tar -xzf $ROOT/tests/samples/format-2.tar.gz -C qmpi-results";

/// Each is the example `heat` on two ranks, under every tool that records.
#[test]
fn the_sample_of_each_format_opens_whole() {
    for sample in [SAMPLE, SAMPLE_2] {
        let t = Case::without_mpi();
        t.run(sample);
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
}

#[test]
fn the_sample_with_windows_a_ring_polls_and_the_events_of_check_opens_whole() {
    let t = Case::without_mpi();
    t.run("tar -xzf $ROOT/tests/samples/format-2-windows-ring-check.tar.gz");
    let report = |run: &str| {
        serde_json::from_str::<serde_json::Value>(&t.run(&format!("qmpi report {run} --format json")).out).unwrap()
    };
    let traces = json!([report("windows")["trace"], report("ring")["trace"]]);
    assert_eq!(columns(&traces, &["calls", "messages"]), json!([[170, 30], [1_215_197, 7598]]));
    assert_eq!(columns(&report("check")["check"]["findings"], &["kind"]), json!([["epoch"]]));
}

#[test]
fn an_archive_that_cannot_be_read_is_named() {
    let t = Case::without_mpi();
    t.run("echo text >text.tar.gz && head -c 3000 $ROOT/tests/samples/format-1.tar.gz >cut.tar.gz && tar -czf other.tar.gz text.tar.gz");
    for name in ["text.tar.gz", "cut.tar.gz"] {
        t.fails(&format!("qmpi report {name}"))
            .says(&[&format!("cannot read {name} as a run's folder, nor as a .tar.gz")]);
    }
    t.fails("qmpi report other.tar.gz").says(&["no results in other.tar.gz"]);
}

#[test]
fn an_archive_writes_nothing_outside_its_temporary_folder_and_leaves_nothing() {
    let t = Case::without_mpi();
    t.run(&format!("{SAMPLE} && mkdir tmp && echo >stuck && tar -czPf run.tar.gz --transform 's,^stuck,../stuck,' stuck qmpi-results"));
    t.run("TMPDIR=$PWD/tmp qmpi report run.tar.gz && rmdir tmp").says(&["MPI takes"]);
}

#[test]
fn the_hosts_of_a_large_run_add_up_alike_on_any_number_of_cores() {
    let t = Case::without_mpi();
    synthetic::write_profiles(&t.path("qmpi-results/run"), 600, Ending::Finished).unwrap();
    let report = t.report();
    assert_eq!([&report["complete"], &report["profile"]["mpi_share"]["max_rank"]], [&json!(true), &json!(599)]);
    expect(&by_function(&report["profile"], "calls"), &[("Send", 600 * 50 * 100)]);
    assert_eq!(report["matrix"]["pairs"].as_array().unwrap().len(), 600 * 26);
    let on_one_core = t.run("RAYON_NUM_THREADS=1 qmpi report --format json").out;
    assert!(on_one_core == t.run("RAYON_NUM_THREADS=7 qmpi report --format json").out);
}

#[test]
fn a_hosts_lost_file_makes_its_ranks_incomplete_and_its_lost_folder_makes_them_absent() {
    let t = Case::without_mpi();
    synthetic::write_profiles(&t.path("qmpi-results/run"), 130, Ending::Finished).unwrap();
    t.run("rm qmpi-results/run/host1.qrec && qmpi report")
        .says(&["the records of `profile` on ranks 128-129 are missing"]);
    t.run("rm qmpi-results/run/host1.ranks && qmpi report").says(&["there are no results from ranks 128-129"]);
}

#[test]
fn a_host_that_was_gathered_twice_counts_once() {
    let t = Case::without_mpi();
    t.run(&format!(
        "{SAMPLE_2} && mv qmpi-results a && mkdir qmpi-results && cp -r a qmpi-results/b && mv a qmpi-results"
    ));
    assert_eq!([&t.report()["complete"], &t.report()["trace"]["messages"]], [&json!(true), &json!(400)]);
}

#[test]
fn status_finds_the_cycle_among_many_ranks_with_wildcards() {
    let t = Case::without_mpi();
    synthetic::write_profiles(&t.path("qmpi-results/run"), 300, Ending::Hung).unwrap();
    t.run("qmpi status").says(&["ranks 0-299: in MPI_Recv", "... (300 ranks) -> rank 0"]);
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
    let list =
        t.run(&format!("{SAMPLE} && mv qmpi-results 1 && {SAMPLE_2} && mv qmpi-results 2 && ls 1/*/1/* 2/*/*.qrec"));
    let files: Vec<&str> = list.out.lines().collect();
    let word =
        prop_oneof![Just(0), Just(u64::MAX), Just(i64::MAX as u64), Just(i32::MAX as u64), 0..9u64, any::<u64>()];
    let damage = prop::collection::vec((prop_oneof![2..300usize, 2050..2500usize, 0..8000usize], word), 1..12);
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        cases: 60,
        failure_persistence: None,
        ..Default::default()
    });
    let outcome = runner.run(&(0..2 * files.len(), damage), |(file, damage)| {
        // Half of the cases go to the one file of format 2.
        let file = files[file.min(files.len() - 1)];
        let (path, run) = (t.path(file), &file[..1]);
        let (whole, mut bytes) = (std::fs::read(&path).unwrap(), std::fs::read(&path).unwrap());
        for (at, word) in damage {
            if let Some(chunk) = bytes.chunks_mut(8).nth(at) {
                chunk.copy_from_slice(&word.to_le_bytes());
            }
        }
        std::fs::write(&path, bytes).unwrap();
        let outcomes = ["qmpi report", "qmpi report --format html", "qmpi export --format perfetto -o p"]
            .map(|command| t.try_run(&format!("{command} {run}")));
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
    synthetic::write_from_the_middle(&t.path("qmpi-results/run"), 40_000).unwrap();
    let trace = &t.report()["trace"];
    assert_eq!([&trace["messages"], &trace["waiting_seconds"]], [&json!(40_000), &json!(0.02)]);
}

#[test]
fn two_jobs_that_have_shared_a_folder_do_not_pass_for_one() {
    let t = Case::on_fake("mpich", "");
    t.program("barriers").run("qmpi run -q -o one -- ./barriers 1 && qmpi run -q -- ./barriers 1");
    t.run("cp one/*/*.qrec $(echo qmpi-results/*)/other.qrec && qmpi report")
        .says(&["two jobs have left records of rank 0"]);
    assert_eq!(t.report()["complete"], json!(false));
}
