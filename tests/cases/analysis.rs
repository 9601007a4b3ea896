//! Waiting times, findings, hangs, the log, and exports.

use qmpi_tests::*;
use serde_json::{Value, json};

fn line(mark: &str) -> u64 {
    line_of("faults.c", &format!("/* {mark} */"))
}

#[test]
fn planted_delays_are_found_at_their_lines() {
    for t in each_mpi() {
        t.program("faults")
            .run("qmpi run -t trace -- $MPIEXEC -n 2 ./faults delays")
            .says(&["of that is due to rank", "Load balance"]);
        let mut waits = t.report()["trace"]["waits"].as_array().unwrap().clone();
        // Each delay is a sleep of 0.3 s, which can only last longer.
        waits.retain(|wait| wait["seconds"].as_f64().unwrap() > 0.2 && wait["function"] != "MPI_Barrier");
        waits.sort_by_key(|wait| wait["line"].as_u64());
        let expected = json!([
            ["late_sender", line("late sender"), [1], 0],
            ["late_receiver", line("late receiver"), [0], 1],
            ["collective", line("late collective"), [0], 1]
        ]);
        assert_eq!(columns(&Value::from(waits), &["kind", "line", "ranks", "for_rank"]), expected, "on {}", t.mpi);
    }
}

/// Rank 0 waits for two sleeps of 0.3 s and rank 1 for one, and each sleeps for the rest. A sleep can only last longer.
#[test]
fn profile_gives_times_and_their_spread_over_ranks() {
    for t in each_mpi() {
        t.program("faults").run("qmpi run -- $MPIEXEC -n 2 ./faults delays");
        let (profile, number) = (&t.report()["profile"], |value: &Value| value.as_f64().unwrap());
        let (ssend, recv) = (&profile["functions"]["MPI_Ssend"], &profile["functions"]["MPI_Recv"]);
        assert_eq!(ssend["per_rank"]["calls"], json!({"min": 0.0, "mean": 0.5, "max": 1.0, "max_rank": 0}));
        assert_eq!(recv["per_rank"]["bytes"], json!({"min": 0.0, "mean": 4.0, "max": 8.0, "max_rank": 1}));
        assert!(number(&ssend["seconds"]) > 0.2 && ssend["seconds"] == ssend["per_rank"]["seconds"]["max"], "{ssend}");
        let mut shares = Vec::new();
        for (rank, (waited, slept)) in [(0.4, 0.3), (0.2, 0.6)].into_iter().enumerate() {
            let times = &profile["rank_times"][rank];
            let [all, inside, share] = ["seconds", "mpi_seconds", "mpi_share"].map(|key| number(&times[key]));
            assert!(inside > waited && all - inside > 0.99 * slept && (share - inside / all).abs() < 1e-6, "{times}");
            shares.push(share);
        }
        assert_eq!(number(&profile["mpi_share"]["max"]), shares[0].max(shares[1]));
    }
}

#[test]
fn a_call_from_a_callback_is_timed_once() {
    for t in each_mpi() {
        t.program("faults").run("qmpi run -- $MPIEXEC -n 2 ./faults nested");
        let (profile, number) = (&t.report()["profile"], |value: &Value| value.as_f64().unwrap());
        let times = &profile["rank_times"][0];
        assert!(number(&profile["functions"]["MPI_Barrier"]["seconds"]) > 0.2, "{profile}");
        assert!(number(&times["mpi_seconds"]) <= number(&times["seconds"]), "{times}");
    }
}

#[test]
fn each_wrong_use_is_one_finding_at_its_line() {
    for t in each_transport() {
        t.program("faults").try_run("qmpi run -t check -- $MPIEXEC -n 2 ./faults wrong");
        let expected = json!([
            ["overlap", line("overlap"), [0, 1]],
            ["buffer-changed", line("changed buffer"), [0, 1]],
            ["unreceived", line("never received"), [0]],
            ["type-mismatch", line("other type"), [1]],
            ["collective-mismatch", line("other operation"), [0, 1]],
            ["collective-mismatch", line("other size"), [0, 1]],
            ["collective-mismatch", line("other root"), [0, 1]],
            ["leak", line("leaked type"), [0, 1]],
            ["leak", line("leaked request"), [0, 1]],
        ]);
        assert_eq!(columns(&t.report()["check"]["findings"], &["kind", "line", "ranks"]), expected, "on {}", t.mpi);
        assert_eq!(
            t.fails("qmpi report --fail-on-findings")
                .says(&["MPI_SUM", "sends MPI_INT, and rank 1 receives it as MPI_FLOAT"])
                .code,
            1
        );
    }
}

#[test]
fn a_collective_with_another_datatype_or_too_few_ranks_is_found() {
    for t in each_mpi() {
        t.program("faults")
            .run("qmpi run -t check -- $MPIEXEC -n 2 ./faults more")
            .says(&["the datatype differs", "only 1 of the communicator's 2 ranks"]);
        assert_eq!(
            columns(&t.report()["check"]["findings"], &["line"]),
            json!([[line("truncated, and so received")], [line("gathered as another type")], [line("lonely")]])
        );
    }
}

#[test]
fn a_changed_buffer_is_found_through_absolute_addresses() {
    for t in each_mpi() {
        t.program("faults").run("qmpi run -t check -- $MPIEXEC -n 2 ./faults bottom");
        assert_eq!(
            columns(&t.report()["check"]["findings"], &["kind", "line"]),
            json!([["buffer-changed", line("changed from the bottom")]])
        );
    }
}

#[test]
fn a_second_free_is_found() {
    for t in each_mpi() {
        t.program("faults").try_run("qmpi run -t check -- $MPIEXEC -n 1 ./faults twice");
        assert_eq!(
            columns(&t.report()["check"]["findings"], &["kind", "line"]),
            json!([["double-free", line("freed twice")]])
        );
    }
}

#[test]
fn ranks_that_hang_in_different_collectives_are_found() {
    for t in each_mpi() {
        t.program("faults")
            .fails("qmpi run -t check -t 'watchdog(timeout=300ms,abort)' -- $MPIEXEC -n 2 ./faults functions")
            .says(&["the function differs"]);
    }
}

#[test]
fn a_correct_program_has_no_findings() {
    for t in each_transport() {
        t.program("faults")
            .run("qmpi run -t check -- $MPIEXEC -n 2 ./faults && qmpi report --fail-on-findings")
            .says(&["No findings"]);
    }
}

#[test]
fn the_watchdog_ends_a_deadlock_and_the_cycle_is_named() {
    for t in each_mpi() {
        let job = t.program("faults").fails("qmpi run -t 'watchdog(timeout=1, abort)' -- $MPIEXEC -n 3 ./faults ring");
        let cycle = "cycle: rank 0 -> rank 1 -> rank 2 -> rank 0";
        job.says(&["watchdog: rank 2 has been in MPI_Recv from rank 0 (tag 7) for 1s", "ends the job", cycle]);
        t.run("qmpi status").says(&[
            &format!("ranks 0-2: in MPI_Recv at faults.c:{}, rank 0 from rank 1 (tag 7)", line("stuck receive")),
            cycle,
        ]);
    }
}

#[test]
fn status_shows_a_running_job() {
    for t in each_mpi() {
        let poll =
            "for i in $(seq 100); do qmpi status >status 2>&1 && grep -q Deadlock status && break; sleep 0.2; done";
        t.program("faults")
            .run(&format!("qmpi run -q -- $MPIEXEC -n 2 ./faults mixed & {poll}; kill $!; wait; cat status"))
            .says(&[
                "2 ranks, running",
                &format!("rank 0: in MPI_Barrier at faults.c:{}, waiting for rank 1", line("stuck barrier")),
                &format!("rank 1: in MPI_Wait at faults.c:{}, from rank 0 (tag 8)", line("stuck wait")),
                "rank 0 -> rank 1 -> rank 0",
            ]);
    }
}

#[test]
fn the_log_is_filtered_by_function_and_rank() {
    for t in each_mpi() {
        let job = t
            .program("ring")
            .run("qmpi run -t 'log(functions=mpi_s*+Comm_rank, except=Sendrecv, ranks=1)' -- $MPIEXEC -n 2 ./ring");
        job.says(&[
            "log: rank 1: MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=1) = MPI_SUCCESS",
            "count=1, datatype=MPI_INT, dest=0, tag=0,",
        ]);
        assert_eq!(job.err.lines().count(), 11, "{}", job.err);
        t.run("qmpi run -t 'log(file)' -- $MPIEXEC -n 2 ./ring && cat qmpi-results/*/0/log.txt")
            .says(&["MPI_Finalize() = MPI_SUCCESS"]);
    }
}

#[test]
fn a_trace_stops_at_its_limit_and_says_so() {
    let t = Case::on_mpich();
    t.program("life")
        .run("qmpi run -t 'trace(limit=64 kib)' -- $MPIEXEC -n 1 ./life many")
        .says(&["truncated at its limit"]);
    assert_eq!(t.report()["trace"]["truncated"], true);
    assert!(t.run("cat qmpi-results/*/*.qrec | wc -c").out.trim().parse::<u32>().unwrap() <= 96 << 10);
}

#[test]
fn the_real_readers_read_the_exports() {
    needs!(Program("otf2-print"));
    for t in each_mpi() {
        t.program("heat").program("traffic");
        for (job, count) in [("-n 2 ./heat", 400), ("-n 3 ./traffic", 106)] {
            let summary = format!("{count} messages, {count} arrows, 0 backwards");
            t.run(&format!("rm -rf otf2 && qmpi run -t trace -- $MPIEXEC {job} && qmpi export --format perfetto -o p && qmpi export --format otf2 -o otf2"));
            let readers = t.run("python $FIXTURES/read_exports.py p otf2/traces.otf2 && otf2-print --warnings-as-errors otf2/traces.otf2 | grep -c '^ENTER'");
            readers.says(&[&format!("perfetto: {summary}"), &format!("otf2: {summary}"), "MPI_Waitall"]);
        }
        t.fails("qmpi export --format otf2 -o otf2").says(&["exists already"]);
        t.fails("QMPI_OTF2_LIBRARY=/none qmpi export --format otf2 -o other").says(&["OTF2 library was not found"]);
    }
}

/// The second host's clock is five seconds behind.
#[test]
fn clocks_are_aligned_so_that_no_message_arrives_before_it_was_sent() {
    needs!(Program("otf2-print"));
    use qmpi_records::{Gaps, ResultFile, cells::Process};
    use std::{mem::offset_of, os::unix::fs::FileExt};
    let t = Case::on_mpich();
    let path =
        t.program("ring").run("qmpi run -t trace -- $MPIEXEC -n 2 ./ring >/dev/null && ls qmpi-results/*/*.qrec").out;
    let path = t.path(path.trim());
    let records = ResultFile::open(&path, Gaps::Ignore).unwrap().records.pop().unwrap();
    let (process, place) = records.all_with_places::<Process>().next().unwrap();
    let file = std::fs::File::options().write(true).open(path).unwrap();
    for (offset, word) in
        [(offset_of!(Process, wall_ns), process.wall_ns - 5_000_000_000), (offset_of!(Process, host), process.program)]
    {
        file.write_all_at(&word.to_le_bytes(), place.offset() + offset as u64).unwrap();
    }
    t.run("qmpi export --format perfetto -o p && qmpi export --format otf2 -o o && python $FIXTURES/read_exports.py p o/traces.otf2")
        .says(&["perfetto: 20 messages, 20 arrows, 0 backwards", "otf2: 20 messages, 20 arrows, 0 backwards"]);
    assert!(t.report()["trace"]["waiting_seconds"].as_f64().unwrap() < 4.0);
}
