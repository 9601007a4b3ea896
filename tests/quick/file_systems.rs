//! File systems that refuse a shared mapping, or kill a process that stores to one. `fixtures/file_system.c` plays them.

use qmpi_tests::*;
use serde_json::json;

const FILE_SYSTEMS: [&str; 2] = ["dvs", "lustre"];

fn case() -> Case {
    let t = Case::on_fake("mpich", "");
    t.program("barriers").library("cc", "file_system");
    t
}

fn job(file_system: &str, arguments: &str) -> String {
    format!(
        "FILE_SYSTEM={file_system} QMPI_TOOLS=profile:trace LD_PRELOAD=$PRELOAD:$PWD/libfile_system.so ./barriers {arguments}"
    )
}

/// How many of this folder's result files have a twin in memory, whose name has the file's inode.
fn twins(t: &Case) -> usize {
    let list = "for file in qmpi-results/*/*.qrec; do compgen -G /dev/shm/qmpi-records-$(id -u)-$(printf %x $(stat -c %i $file))-\\* || true; done";
    t.run(list).lines().len()
}

#[track_caller]
fn expect_barriers(t: &Case, count: u64, is_complete: bool) {
    let report = t.report();
    expect(&by_function(&report["profile"], "calls"), &[("Barrier", count)]);
    assert!(report["trace"]["calls"].as_u64().unwrap() > count, "{}", report["trace"]["calls"]);
    assert_eq!([&report["complete"], &report["run"]["problems"]], [&json!(is_complete), &json!([])]);
}

#[test]
fn the_job_is_unharmed_and_gets_all_its_results() {
    for file_system in FILE_SYSTEMS {
        let t = case();
        let outcome = t.try_run(&job(file_system, "50000 5"));
        assert_eq!((outcome.code, outcome.err.as_str(), twins(&t)), (5, "", 0));
        expect_barriers(&t, 50_000, true);
    }
}

#[test]
fn what_was_recorded_outlives_sigkill() {
    for file_system in FILE_SYSTEMS {
        let t = case();
        assert_eq!(t.try_run(&job(file_system, "50000 kill")).code, 128 + 9);
        expect_barriers(&t, 50_000, false);
        assert_eq!(twins(&t), 0);
    }
}

#[test]
fn an_abort_writes_the_records_out() {
    let t = case();
    assert_eq!((t.try_run(&job("lustre", "100 abort")).code, twins(&t)), (7, 0));
    expect_barriers(&t, 100, false);
}

#[test]
fn the_users_next_job_on_the_host_finishes_the_copy_and_frees_the_memory() {
    let t = case();
    t.run(&format!("{} || true; QMPI_OUTPUT=other {}", job("lustre", "100 kill"), job("lustre", "1")));
    assert_eq!(twins(&t), 0);
    expect_barriers(&t, 100, false);
}

/// A copy of a file has no twin, like a file that is read on another host.
#[test]
fn another_host_sees_a_running_job_after_a_moment_and_is_told_that_it_lags() {
    let t = case();
    let copy = "until [ -s said ]; do sleep 0.1; done; sleep 2; cp -r qmpi-results seen; touch go; wait $!";
    t.run(&format!("{} >said & {copy}", job("lustre", "100 wait")));
    t.run("qmpi report seen").says(&["MPI_Barrier 100", "the last seconds may be only in the memory of the host"]);
}

#[test]
fn a_quota_costs_one_warning_and_the_report_says_what_is_lost() {
    let t = case();
    let outcome = t.try_run(&format!("QUOTA=100000 {}", job("lustre", "50000 5")));
    assert_eq!((outcome.says(&["stops recording", "quota"]).code, outcome.err.lines().count(), twins(&t)), (5, 1, 0));
    let report = t.report();
    expect(&by_function(&report["profile"], "calls"), &[("Barrier", 50_000)]);
    assert_eq!(report["complete"], json!(false));
}
