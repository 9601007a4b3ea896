//! Messages are paired as MPI pairs them, and a run that has lost records says so.

use qmpi_tests::*;
use serde_json::json;

#[test]
fn a_matching_probe_takes_its_message_whenever_that_is_received() {
    for t in each_transport() {
        t.program("pairing");
        for mode in ["mrecv", "imrecv"] {
            t.run(&format!("qmpi run -t check:trace -- $MPIEXEC -n 2 ./pairing {mode}"));
            let report = t.report();
            assert_eq!(
                [&report["check"]["findings"], &report["trace"]["messages"]],
                [&json!([]), &json!(3)],
                "{mode} on {}",
                t.mpi
            );
        }
    }
}

#[test]
fn partitioned_messages_meet_only_their_own_partner() {
    for t in each_mpi() {
        let job = t.program("pairing").run("qmpi run -t check:trace -- $MPIEXEC -n 2 ./pairing partitions");
        let (report, messages) = (t.report(), if job.out.contains("no partitions") { 0 } else { 6 });
        assert_eq!(
            [&report["check"]["findings"], &report["trace"]["messages"]],
            [&json!([]), &json!(messages)],
            "on {}",
            t.mpi
        );
    }
}

#[test]
fn otf2_names_peers_and_roots_by_their_rank_in_the_communicator() {
    needs!(Library("libopen-trace-format2"));
    for t in each_mpi() {
        t.program("pairing");
        let peers = |settings: &str| {
            t.run(&format!("{settings} qmpi run -t trace -- $MPIEXEC -n 4 ./pairing reversed"));
            t.run(
                "rm -rf o && qmpi export --format otf2 -o o >/dev/null && python $FIXTURES/read_peers.py o/traces.otf2",
            )
        };
        assert_eq!(peers("").lines(), ["MPI Rank 1: sender 0 is MPI Rank 3", "MPI Rank 3: receiver 2 is MPI Rank 1"]);
        peers("BCAST=1").says(&["MPI Rank 2: root 2 is MPI Rank 1"]);
    }
}

#[test]
fn missing_or_zeroed_records_make_a_run_incomplete_and_give_no_finding() {
    let t = Case::on_mpich();
    t.run("sed 's/round < 10/round < 5000/' $EXAMPLES/programs/ring.c >ring.c && $MPICC ring.c -o ring");
    t.run("qmpi run -t trace:check -o whole -- $MPIEXEC -n 2 ./ring");
    let zero =
        |pages: &str| format!("for file in *.qrec; do dd if=/dev/zero of=$file bs=4096 conv=notrunc {pages}; done");
    let to_the_end = |first: u32| zero(&format!("seek={first} count=$(($(stat -c %s $file) / 4096 - {first}))"));
    for damage in [
        "rm trace.qrec".into(),
        "rm check.qrec".into(),
        "rm *".into(),
        zero("seek=5 count=1"),
        zero("seek=4 count=4"),
        to_the_end(4),
        to_the_end(18),
    ] {
        t.run(&format!("rm -rf qmpi-results && cp -r whole qmpi-results && cd qmpi-results/*/1 && {damage}"));
        let report = t.report();
        assert_eq!(
            [&report["complete"], &report["run"]["incomplete_ranks"], &report["check"]["findings"]],
            [&json!(false), &json!([1]), &json!([])],
            "after {damage}"
        );
    }
}

#[test]
fn a_rank_that_never_had_the_tool_is_not_missing_its_file() {
    let t = Case::on_mpich();
    t.program("ring");
    for job in [
        "qmpi run -t 'trace(ranks=0)' -- $MPIEXEC -n 2 ./ring",
        "qmpi run -t profile -- $MPIEXEC -n 1 ./ring : -n 1 env QMPI_TOOLS=trace ./ring",
    ] {
        t.run(job);
        assert_eq!(t.report()["complete"], json!(true), "{job}");
    }
}

/// Without the counter, a tick is a nanosecond of the monotonic clock.
#[test]
fn the_processors_counter_is_not_used_where_the_kernel_distrusts_it() {
    needs!(Root);
    let t = Case::on_mpich();
    let distrust = "mount --bind hpet /sys/devices/system/clocksource/clocksource0/current_clocksource";
    t.program("ring")
        .run(&format!("echo hpet >hpet && unshare --mount sh -c '{distrust} && qmpi run -- $MPIEXEC -n 1 ./ring'"));
    let file = t.path(t.run("ls qmpi-results/*/0/profile.qrec").out.trim());
    let process = qmpi_records::Records::open(&file).unwrap().process;
    assert!(process.first_tick.abs_diff(process.first_ns) < 1_000_000_000 && process.last_tick > process.first_tick);
}
