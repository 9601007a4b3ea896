//! Starting and ending, threads, and what survives a job's death.

use qmpi_tests::*;
use serde_json::json;

#[test]
fn calls_before_the_start_and_during_the_end_are_recorded() {
    for t in each_mpi() {
        t.program("life").library("cc", "counter");
        let cases: [(_, &[_]); 3] = [
            ("outside", &[("Get_version", 2), ("Initialized", 2), ("T_cvar_get_num", 2), ("Finalized", 2)]),
            ("atexit", &[("Barrier", 4), ("Finalize", 2)]),
            ("fork", &[("Barrier", 4), ("Wtime", 0), ("Init_thread", 2)]),
        ];
        // When MPI is finalized at exit, MPICH 5's launcher kills whichever rank is slower, without us too.
        let is_racy = |mode: &str| mode == "atexit" && ["mpich5", "abi"].contains(&t.mpi.as_str());
        for (mode, calls) in cases.into_iter().filter(|(mode, _)| !is_racy(mode)) {
            let job = t.run(&format!("qmpi run {OBSERVERS} -t ./libcounter.so -- $MPIEXEC -n 2 ./life {mode}"));
            let report = t.report();
            expect(&job.counts("counter"), calls);
            assert_eq!(job.counts("counter"), by_function(&report["profile"], "calls"));
            assert_eq!(report["complete"], true);
            assert_eq!(
                report["profile"]["regions"]["early"]["functions"]["MPI_Barrier"]["calls"].as_u64(),
                (mode == "outside").then_some(2)
            );
        }
    }
}

#[test]
fn sessions_alone_are_reported_with_one_finish() {
    for t in each_mpi().filter(|t| t.mpi != "openmpi") {
        t.program("life").library("$MPICC", "spy");
        // Not every MPI can start again after its last session has ended.
        let can_restart = t.try_run("timeout 10 $LAUNCHER -n 2 ./life sessions").code == 0;
        assert!(can_restart || ["mpich", "intel"].contains(&t.mpi.as_str()));
        let job = t.same_as_bare(
            &format!("{OBSERVERS} -t ./libspy.so"),
            if can_restart { "-n 2 ./life sessions" } else { "-n 2 ./life overlapping-sessions" },
        );
        assert_eq!(
            ["spy start 1", "spy stop 1", "spy finish 1"].map(|event| job.err.matches(event).count()),
            if can_restart { [2, 2, 1] } else { [1; 3] }
        );
        let report = t.report();
        assert_eq!(columns(&report["matrix"]["pairs"], &["from", "to", "messages"]), json!([[0, 1, 2], [1, 0, 2]]));
        assert_eq!([&report["complete"], &report["check"]["findings"]], [&json!(true), &json!([])]);
        if can_restart {
            t.program("restart").run("$MPIEXEC -n 1 env LD_PRELOAD=$PRELOAD ./restart").says(&["are its own"]);
        }
    }
}

#[test]
fn spawned_ranks_are_kept_apart() {
    for t in each_mpi().filter(Case::is_open_mpi) {
        t.program("life").same_as_bare("-t profile -t matrix", "-n 1 ./life spawn");
        let report = t.report();
        expect(&by_function(&report["profile"], "calls"), &[("Init_thread", 1), ("Send", 1), ("Recv", 0)]);
        assert_eq!([&report["matrix"]["pairs"], &report["matrix"]["outside"]["messages"]], [&json!([]), &json!(1)]);
        t.run("qmpi report qmpi-results/*-spawned").says(&["MPI_Recv"]);
    }
}

#[test]
fn a_job_that_dies_keeps_its_status_and_its_counts() {
    for t in each_mpi() {
        t.program("life");
        for mode in ["abort", "term", "kill", "crash", "quit", "status"] {
            // Hydra combines the statuses of the ranks that it kills, in an order that varies.
            let job = format!("$MPIEXEC -n 2 ./life {mode}");
            let (bare, watched) = (t.fails(&job), t.fails(&format!("qmpi run {OBSERVERS} -- {job}")));
            assert!(
                watched.code == bare.code || (!t.is_open_mpi() && mode != "status"),
                "{mode}: {} and {}",
                watched.code,
                bare.code
            );
            let report = t.report();
            expect(&by_function(&report["profile"], "calls"), &[("Barrier", 2), ("Abort", (mode == "abort").into())]);
            assert_eq!(report["run"]["incomplete_ranks"], if mode == "status" { json!([]) } else { json!([0, 1]) });
            assert_eq!(report["complete"], mode == "status");
            if !t.is_open_mpi() {
                // Even for one rank, and without us, Hydra gives 1 in a few runs of a hundred.
                let job = format!("$MPIEXEC -n 1 ./life {mode} alone");
                let agrees = || t.fails(&format!("qmpi run {OBSERVERS} -- {job}")).code == t.fails(&job).code;
                assert!((0..6).any(|_| agrees()), "{mode} on {}", t.mpi);
            }
        }
    }
}

#[test]
fn the_command_ends_as_the_job_did() {
    let t = Case::without_mpi();
    assert_eq!(
        ["exit 42", "kill -SEGV $$"].map(|end| t.try_run(&format!("qmpi run -- sh -c '{end}'")).code),
        [42, 139]
    );
    assert_eq!(t.fails("qmpi run -- ./absent").says(&["cannot run ./absent"]).code, 127);
}

#[test]
fn the_command_passes_signals_on() {
    let t = Case::without_mpi();
    let trap = "trap \"exit 9\" USR1; touch up; for i in $(seq 300); do sleep 0.1; done";
    assert_eq!(
        t.try_run(&format!(
            "qmpi run -- sh -c '{trap}' & until [ -e up ]; do sleep 0.05; done; kill -USR1 $!; wait $!"
        ))
        .code,
        9
    );
}

#[test]
fn the_jobs_status_stands_though_no_one_reads_the_summary() {
    Case::on_mpich().program("ring").run("qmpi run -- sh -c 'sleep 0.2 && ./ring >/dev/null' 2>&1 | true");
}

#[test]
fn the_job_ignores_the_signals_that_it_would_without_us() {
    let t = Case::without_mpi();
    let job = |start| t.run(&format!("env --ignore-signal=PIPE,CHLD {start} grep SigIgn /proc/self/status")).out;
    assert_eq!([job("qmpi run --"), job("PMI_RANK=1 qmpi run --")], [job(""), job("")]);
}

#[test]
fn a_programs_own_arguments_are_not_taken_for_the_launchers() {
    let t = Case::on_mpich();
    t.program("ring").run("echo 'int main(int n, char **v) { while (*++v) puts(*v); MPI_Finalized(&n); }' | $MPICC -include stdio.h -include mpi.h -xc - -o words");
    t.same_as_bare("", "-n 1 ./words LD_PRELOAD=x -genv LD_PRELOAD y").says(&["LD_PRELOAD=x"]);
    // A library that calls MPI is no program, even if it is executable.
    t.library("$MPICC", "spy")
        .run("qmpi run -- $MPIEXEC -genv TOOL ./libspy.so -genv LD_PRELOAD libm.so.6 -n 2 ./ring");
    expect(&by_function(&t.report()["profile"], "calls"), &[("Send", 20)]);
    assert_eq!(t.run("qmpi run -- ./words mpirun.openmpi z").out, "mpirun.openmpi\nz\n");
}

#[test]
fn no_handler_is_installed_and_no_page_stays_writable() {
    for t in each_mpi() {
        t.run("$MPICC -Wl,-z,now $FIXTURES/life.c -o life");
        t.same_as_bare("-t profile:matrix:trace:check", "-n 1 ./life signals").says(&["SigCgt", "rw-p"]);
    }
}

#[test]
fn the_program_keeps_its_descriptors_limits_and_handlers() {
    for t in each_mpi() {
        t.program("habits");
        let logged = format!("{OBSERVERS} -t 'log(file)'");
        for (mode, tools, calls) in [
            ("descriptors", logged.as_str(), 100_000),
            ("limit", &logged, 100_000),
            ("handler", OBSERVERS, 100_000),
            ("pthread_exit", OBSERVERS, 0),
        ] {
            let job = t.same_as_bare(tools, &format!("-n 1 ./habits {mode}"));
            assert_eq!(job.err.contains("the program has closed its file"), mode == "descriptors", "{}", job.err);
            expect(&by_function(&t.report()["profile"], "calls"), &[("Comm_size", calls), ("Finalize", 1)]);
        }
    }
}

/// `QMPI_SOAK_CALLS` raises the number of calls; `make test-all` makes 100 million.
#[test]
fn threads_that_come_and_go_give_exact_counts_in_flat_memory() {
    let calls: u64 = std::env::var("QMPI_SOAK_CALLS").map_or(1_280_000, |calls| calls.parse().unwrap());
    for t in each_mpi() {
        let rounds = if ["mpich", "openmpi"].contains(&t.mpi.as_str()) { calls } else { 128_000 } / (10 * 8 * 8);
        let tools = "-t profile:matrix:watchdog -t 'trace(limit=8MiB):check(limit=8MiB)'";
        let job = t
            .program("life")
            .run(&format!("qmpi run -q {tools} -- timeout 800 $LAUNCHER -n 1 ./life threads 10 {rounds}"));
        let (report, each) = (t.report(), 80 * rounds);
        expect(
            &by_function(&report["profile"], "calls"),
            &[("Isend", each), ("Irecv", each), ("Type_free", each), ("Comm_rank", each + 1)],
        );
        expect(&by_function(&report["profile"], "bytes"), &[("Isend", 8 * each), ("Irecv", 8 * each)]);
        assert_eq!(
            [&report["matrix"]["pairs"][0]["messages"], &report["check"]["findings"]],
            [&json!(each), &json!([])]
        );
        let peaks: Vec<u64> = job.out.lines().map(|kib| kib.parse().unwrap()).collect();
        assert!(peaks[9] - peaks[1] < 6 << 10, "{peaks:?}");
    }
}

#[test]
fn valgrind_finds_no_error_of_ours() {
    needs!(Program("valgrind"));
    let examples =
        [("inner_comm", 2), ("completion", 1), ("ring", 2), ("op_function", 1), ("session_file", 2), ("heat", 2)];
    let all = runs_all();
    for t in [Case::on_mpich(), Case::on_open_mpi()].into_iter().take(if all { 2 } else { 1 }) {
        t.library("cc", "counter");
        for (name, ranks) in examples.into_iter().take(if all { examples.len() } else { 3 }) {
            let job = t.program(name).run(&format!(
                "rm -f log.*; qmpi run {OBSERVERS} -t ./libcounter.so -- $MPIEXEC -n {ranks} valgrind --log-file=log.%p ./{name} >&2; cat log.*"
            ));
            // An error is ours if our frame comes first, after the C library's and valgrind's own.
            let is_between =
                |frame: &&str| ["vgpreload", "vg_replace", "libc.so"].iter().any(|name| frame.contains(name));
            let stacks = job.says(&["ERROR SUMMARY"]).out.split("   at 0x").skip(1);
            let ours: Vec<&str> = stacks
                .filter_map(|stack| stack.lines().find(|frame| !is_between(frame)))
                .filter(|frame| frame.contains("libqmpi"))
                .collect();
            assert_eq!(ours, [""; 0], "{name} on {}: {}", t.mpi, job.out);
        }
    }
}

#[test]
fn a_tools_objects_outlive_a_finalize_made_at_exit() {
    for t in each_mpi() {
        t.program("life")
            .run(&format!("c++ {STRICT} -shared -fPIC $(qmpi config --cflags) $FIXTURES/statics.cpp -o statics.so"));
        t.run("qmpi run -t ./statics.so -- $MPIEXEC -n 1 ./life atexit")
            .says(&["finished after 1 MPI_Finalize destroyed"]);
    }
}
