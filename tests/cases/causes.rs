//! What a report says of time: the causes of waiting, and nothing that is false. A sleep can only last longer than planned.

use qmpi_tests::*;
use serde_json::{Value, json};

fn line(mark: &str) -> u64 {
    line_of("delays.c", &format!("/* {mark} */"))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn rows(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

/// The report of a mode of `delays.c`, in which caused and measured waiting must add up.
fn traced(t: &Case, ranks: u32, mode: &str) -> Value {
    t.program("delays").run(&format!("qmpi run -t profile -t trace -- $MPIEXEC -n {ranks} ./delays {mode}"));
    let report = t.report();
    let caused: f64 = rows(&report["trace"]["causes"]).map(|cause| number(&cause["seconds"])).sum();
    assert!((caused - number(&report["trace"]["waiting_seconds"])).abs() < 1e-6, "{}", report["trace"]);
    report
}

#[track_caller]
fn expect_cause(report: &Value, expected: Value, least_seconds: f64) {
    let causes = &report["trace"]["causes"];
    assert!(
        columns(causes, &["rank", "line", "region"])[0] == expected && number(&causes[0]["seconds"]) > least_seconds,
        "{causes:#}"
    );
}

#[test]
fn a_chain_of_waiting_is_traced_to_the_work_at_its_start() {
    for t in each_mpi() {
        let report = traced(&t, 4, "chain");
        expect_cause(&report, json!([0, line("down the chain"), "setup"]), 0.7);
        let (path, headlines) = (&report["trace"]["critical_path"], report["run"]["headlines"].to_string());
        assert!(path["ranks"][0]["rank"] == 0 && number(&path["ranks"][0]["seconds"]) > 0.69, "{path}");
        assert!(number(&path["imbalance_seconds"]) > 0.18, "{path}");
        assert!(
            headlines.contains("due to rank 0") && !headlines.contains("rank 2") && !headlines.contains("CPU"),
            "{headlines}"
        );
    }
}

#[test]
fn an_imbalance_that_moves_is_put_down_to_its_line_and_to_no_rank() {
    for t in each_mpi() {
        let report = traced(&t, 3, "moving");
        let causes: Value = rows(&report["trace"]["causes"]).take(3).cloned().collect();
        let expected: Value = (0..3).map(|rank| json!([rank, line("after the moving work")])).collect();
        assert_eq!(sorted(columns(&causes, &["rank", "line"])), expected, "{causes:#}");
        assert!(number(&report["trace"]["critical_path"]["imbalance_seconds"]) > 0.3);
        t.run("qmpi report").says(&["No one rank stands out", "for the last to arrive.", "Perfect balance would save"]);
    }
}

#[test]
fn waiting_is_followed_out_of_a_communicator() {
    for t in each_mpi() {
        expect_cause(&traced(&t, 4, "halves"), json!([3, line("in a half"), null]), 1.0);
    }
}

#[test]
fn the_slow_thread_is_the_cause() {
    for t in each_mpi() {
        let report = traced(&t, 2, "threads");
        expect_cause(&report, json!([0, line("on the slow thread"), null]), 0.4);
        let path = &report["trace"]["critical_path"];
        assert!(path["ranks"][0]["rank"] == 0 && number(&path["imbalance_seconds"]) > 0.15, "{path}");
    }
}

#[test]
fn a_receive_that_is_posted_late_is_the_cause_of_what_its_sender_passes_on() {
    for t in each_mpi() {
        expect_cause(&traced(&t, 3, "posted_late"), json!([0, line("posted late"), null]), 0.65);
    }
}

#[test]
fn a_balanced_program_gets_no_blame() {
    for t in each_mpi() {
        let headlines = traced(&t, 2, "balanced")["run"]["headlines"].to_string();
        assert!(!headlines.contains("caused") && !headlines.contains("uneven"), "{headlines}");
    }
}

#[test]
fn a_wait_for_several_is_for_the_last() {
    for t in each_mpi() {
        let report = traced(&t, 3, "two_late");
        let wait = &report["trace"]["waits"][0];
        assert!(
            wait["function"] == "MPI_Waitall" && wait["for_rank"] == 2 && wait["for_rank_seconds"] == wait["seconds"],
            "{wait}"
        );
        assert_eq!(report["trace"]["causes"][0]["rank"], 2);
    }
}

#[test]
fn waiting_is_found_in_files_windows_requests_probes_and_loops() {
    for t in each_mpi() {
        let report = traced(&t, 2, "ways");
        let long =
            rows(&report["trace"]["waits"]).filter(|wait| number(&wait["seconds"]) > 0.1 && wait["for_rank"] == 0);
        // MPI may take a lock as late as when it is given up.
        let mut functions =
            Vec::from_iter(long.map(|wait| wait["function"].as_str().unwrap()[4..].replace("unlock", "lock")));
        functions.sort();
        let expected =
            ["File_open", "File_write_ordered", "Iprobe", "Probe", "Test", "Wait", "Win_fence", "Win_lock", "Win_wait"];
        assert_eq!(functions, expected, "on {}", t.mpi);
    }
}

#[test]
fn local_queries_are_not_time_in_mpi_and_all_tools_give_one_share() {
    for t in each_mpi() {
        let report = traced(&t, 2, "queries");
        let [profile, trace, run] = [&report["profile"], &report["trace"], &report["run"]["times"]]
            .map(|times| number(&times["mpi_share"]["mean"]));
        assert!(profile < 0.1 && (profile - trace).abs() < 1e-3 && run == profile, "{profile} {trace} {run}");
        assert_eq!(t.run("qmpi report").says(&["to start MPI"]).out.matches("Load balance").count(), 1);
    }
}

#[test]
fn sent_and_received_are_counted_apart() {
    for t in each_mpi() {
        let profile = &traced(&t, 2, "directions")["profile"];
        assert_eq!(
            columns(&profile["sizes"], &["min_bytes", "sent", "received", "collective"]),
            json!([[4, 60, 60, 0]])
        );
        assert_eq!(columns(&profile["region_tree"], &["bytes_sent", "bytes_received"]), json!([[240, 240]]));
    }
}

#[test]
fn a_hang_comes_first_and_has_its_time() {
    for t in each_mpi() {
        let await_hang =
            "for i in $(seq 100); do qmpi status 2>&1 | grep -q Deadlock && break; sleep 0.1; done; sleep 1";
        let job = format!(
            "qmpi run -q -t profile -t trace -- $MPIEXEC -n 2 ./delays hang & {await_hang}; qmpi report >early; kill $!; wait"
        );
        let early = t.program("delays").run(&format!("{job}; cat early"));
        assert!(!early.says(&["The job is still running, with ranks 0-1 in MPI_Recv"]).out.contains("did not reach"));
        let report = t.report();
        let first = report["run"]["headlines"][0].as_str().unwrap();
        assert!(first.contains(&format!("ranks 0-1 stood in MPI_Recv at delays.c:{}", line("for ever"))), "{first}");
        assert!(!report["run"]["headlines"].to_string().contains("Barrier") && report["run"]["state"] == "unfinished");
        for seconds in [
            &report["run"]["seconds"],
            &report["profile"]["lines"][0]["per_rank"]["seconds"]["min"],
            &report["trace"]["rank_times"][0]["mpi_seconds"],
        ] {
            assert!(number(seconds) > 1.0, "{seconds}");
        }
    }
}

#[test]
fn ranks_that_share_a_cpu_are_named() {
    let t = Case::on_mpich();
    t.program("delays")
        .run("qmpi run -- $MPIEXEC -n 2 taskset -c 0 ./delays crowded")
        .says(&["oversubscribed: ranks 0-1 share 1 CPU"]);
}

#[test]
fn a_tool_that_was_never_on_says_so() {
    let t = Case::on_mpich();
    let report = t.program("ring").run("qmpi run -q -t 'trace(off)' -- $MPIEXEC -n 2 ./ring && qmpi report");
    assert!(!report.says(&["never switched on"]).out.contains('%'), "{}", report.out);
}

#[test]
fn the_summary_fits_one_screen() {
    let t = Case::on_mpich();
    let summary = t.program("heat").run(&format!("qmpi run {OBSERVERS} -- $MPIEXEC -n 2 ./heat"));
    summary.says(&["heat.c:", "caused", "More: qmpi report"]);
    assert!(summary.err.lines().count() <= 24 && !summary.err.contains("MPI_Finalize"), "{}", summary.err);
}
