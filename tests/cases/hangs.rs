//! Jobs that spin without progress, and traces that keep only what led to the end.

use qmpi_tests::*;
use serde_json::{Value, json};

fn line(mark: &str) -> u64 {
    line_of("spinning.c", mark)
}

#[test]
fn the_watchdog_ends_ranks_that_poll_without_progress() {
    for t in each_mpi() {
        t.program("spinning");
        t.fails("qmpi run -t 'watchdog(timeout=500ms,abort)' -- $MPIEXEC -n 2 ./spinning poll")
            .says(&["Deadlock, unless one that polls gives up"]);
        let groups = columns(&t.report()["run"]["status"]["groups"], &["state", "line", "waiting"]);
        let polls = json!([
            ["polling", line("the test"), "from rank 1 (tag 5)"],
            ["polling", line("the probe"), "from rank 0 (tag 6)"]
        ]);
        assert_eq!(groups, polls, "on {}", t.mpi);
        t.same_as_bare("-t 'watchdog(timeout=500ms,abort)'", "-n 2 ./spinning work");
    }
}

#[test]
fn status_sees_ranks_that_poll_under_a_profile() {
    for t in each_mpi() {
        let script = "timeout 60 qmpi run -q -t profile -- $MPIEXEC -n 2 ./spinning poll >/dev/null 2>&1 & job=$!
            until qmpi status --format json >status.json 2>/dev/null && [ $(grep -c polling status.json) = 2 ]; do kill -0 $job; done
            kill $job; wait; cat status.json";
        let status: Value = serde_json::from_str(&t.program("spinning").run(script).out).unwrap();
        assert_eq!(columns(&status["groups"], &["line"]), json!([[line("the test")], [line("the probe")]]));
    }
}

#[test]
fn the_open_requests_of_a_waitall_are_named_among_thousands() {
    for t in each_transport() {
        t.program("spinning");
        t.fails("qmpi run -t 'watchdog(timeout=1s,abort)' -- $MPIEXEC -n 2 ./spinning waitall")
            .says(&["from rank 1 (tag 17), from rank 1 (tag 2998) (2 of 3,000 requests still open)", "Deadlock"]);
        let group = &t.report()["run"]["status"]["groups"][0];
        assert_eq!(group["line"], line("the many"));
        let open = columns(&group["requests"], &["index", "kind", "peer", "tag", "may_be_complete"]);
        assert_eq!(open, json!([[17, "receive", 1, 17, false], [2998, "receive", 1, 2998, false]]), "on {}", t.mpi);
    }
}

#[test]
fn the_watchdogs_questions_leave_a_persistent_request_its_status_and_its_error() {
    for t in each_transport() {
        t.program("spinning")
            .same_as_bare("-q -t watchdog", "-n 2 ./spinning persistent")
            .says(&["failed 0: 4 bytes from 1 with tag 8"]);
    }
}

#[test]
fn a_trace_of_the_last_events_shows_what_led_to_a_crash() {
    for t in each_mpi() {
        t.program("spinning");
        for (last, waited) in [("1s", 0.7..1.3), ("'512 KiB'", 1.8..2.6)] {
            t.fails(&format!("qmpi run -q -t trace'(last='{last}')' -- $MPIEXEC -n 2 ./spinning crash 150000"));
            let report = t.report();
            let (trace, context) = (&report["trace"], format!("last={last} on {}: {:#}", t.mpi, report["trace"]));
            let waits = trace["waits"].as_array().unwrap();
            let last_wait = waits.iter().find(|wait| wait["line"] == line("the last receives")).expect(&context);
            assert!(waited.contains(&last_wait["seconds"].as_f64().unwrap()), "{context}");
            assert!(trace["calls"].as_u64().unwrap() < 400_000 && trace["truncated"] == false, "{context}");
            t.run("qmpi report --format html >page.html; qmpi export --format perfetto -o trace.json");
            t.run("rm -rf otf2; qmpi export --format otf2 -o otf2; otf2-print --silent otf2/*.otf2");
        }
    }
}

#[test]
fn a_trace_of_the_last_events_does_not_grow_with_the_job() {
    let t = Case::on_open_mpi();
    t.program("spinning");
    let [short, long] = [100_000, 400_000].map(|trips| {
        let job = format!("qmpi run -q -o {trips} -t 'trace(last=256KiB)' -- $MPIEXEC -n 2 ./spinning none {trips}");
        t.run(&format!("{job}; du -sk {trips} | cut -f1")).out.trim().parse::<u64>().unwrap()
    });
    assert!(long <= short + 64 && long < 2048, "{short} and {long} KiB");
}

#[test]
fn a_million_empty_polls_take_little_room_and_keep_their_count_and_time_through_a_kill() {
    for t in each_mpi() {
        t.program("spinning").fails("qmpi run -q -t profile:trace -- $MPIEXEC -n 2 ./spinning probes");
        let report: Value = serde_json::from_str(&t.run("qmpi report --ranks 0 --format json").out).unwrap();
        let calls = by_function(&report["profile"], "calls");
        assert_eq!(
            [calls["MPI_Iprobe"], report["trace"]["calls"].as_u64().unwrap()],
            [1_200_000, calls.values().sum()]
        );
        let [profiled, traced] =
            ["profile", "trace"].map(|tool| report[tool]["rank_times"][0]["mpi_seconds"].as_f64().unwrap());
        assert!((traced / profiled - 1.0).abs() < 0.01, "{traced} and {profiled} s on {}", t.mpi);
        let bytes: u64 = t.run("cat qmpi-results/*/*.qrec | wc -c").out.trim().parse().unwrap();
        assert!(bytes < 1 << 20, "{bytes} bytes on {}", t.mpi);
    }
}
