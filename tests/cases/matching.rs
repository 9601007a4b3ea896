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
    let file = t.path(t.run("ls whole/*/*.qrec").out.trim());
    let whole = std::fs::read(&file).unwrap();
    let pages = whole.len() / 4096;
    let mut damaged = Vec::new();
    for zeroed in (0..pages).step_by(5).map(|page| page..page + 1).chain([4..8, 4..pages, pages / 2..pages]) {
        let mut bytes = whole.clone();
        bytes[4096 * zeroed.start..4096 * zeroed.end].fill(0);
        damaged.push((format!("zeros in pages {zeroed:?}"), bytes));
    }
    damaged.push(("a cut".into(), whole[..whole.len() / 3].into()));
    for (damage, bytes) in damaged.into_iter().filter(|(_, bytes)| *bytes != whole) {
        std::fs::write(&file, bytes).unwrap();
        let report: serde_json::Value = serde_json::from_str(&t.run("qmpi report whole --format json").out).unwrap();
        assert_eq!([&report["complete"], &report["check"]["findings"]], [&json!(false), &json!([])], "after {damage}");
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
    let file = t.path(t.run("ls qmpi-results/*/*.qrec").out.trim());
    let process = qmpi_records::ResultFile::open(&file, qmpi_records::Gaps::Ignore).unwrap().records[0].process;
    assert!(process.first_tick.abs_diff(process.first_ns) < 1_000_000_000 && process.last_tick > process.first_tick);
}
