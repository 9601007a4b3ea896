//! Errors that the program survives, and programs under a leak checker.

use qmpi_tests::*;
use serde_json::json;

const WAYS: [&str; 3] = ["return", "throw", "jump"];

fn survivors() -> impl Iterator<Item = Case> {
    let cases: Vec<Case> = each_mpi().collect();
    for t in &cases {
        t.run(&format!("$MPICXX {STRICT} $FIXTURES/survivor.cpp -o survivor"));
    }
    cases.into_iter()
}

#[test]
fn a_truncated_receive_has_taken_its_message_however_its_handler_ends() {
    for t in survivors() {
        for (call, way) in ["wait", "waitall", "recv"].into_iter().flat_map(|call| WAYS.map(|way| (call, way))) {
            // MPICH converts its outputs to the standard ABI as a call returns, so there an escape tells nothing.
            if t.mpi == "abi" && way != "return" {
                continue;
            }
            t.run(&format!("qmpi run {OBSERVERS} -- $MPIEXEC -n 2 ./survivor {call} {way}"))
                .says(&["rank 1: 1 errors"]);
            let (report, context) = (t.report(), format!("{call} {way} on {}", t.mpi));
            assert_eq!(columns(&report["check"]["findings"], &["kind"]), json!([["invalid-argument"]]), "{context}");
            let waits = report["trace"]["waits"].as_array().unwrap();
            let late = waits.iter().find(|wait| wait["line"] == line_of("survivor.cpp", "the late receive"));
            assert!(late.is_some_and(|wait| wait["kind"] == "late_sender"), "{context}: {waits:?}");
        }
    }
}

/// Open MPI lets a locked window be freed.
#[test]
fn a_free_that_fails_has_freed_nothing() {
    for t in survivors().filter(|t| t.mpi.starts_with("mpich")) {
        t.same_as_bare(OBSERVERS, "-n 1 ./survivor window return").says(&["rank 0: 1 errors"]);
        assert_eq!(columns(&t.report()["check"]["findings"], &["kind"]), json!([["epoch"]]), "on {}", t.mpi);
        t.try_run("LEAK=1 qmpi run -t check -- $MPIEXEC -n 1 ./survivor window return");
        let leak = json!([["leak", line_of("survivor.cpp", "the window")]]);
        let findings = columns(&t.report()["check"]["findings"], &["kind", "line"]);
        assert_eq!(findings.as_array().unwrap()[1..], leak.as_array().unwrap()[..]);
    }
}

#[test]
fn a_bad_handle_ends_the_job_as_it_does_without_tools() {
    for t in survivors() {
        for mode in ["freed-datatype", "garbage-datatype", "freed-communicator"] {
            // What Open MPI makes of freed memory depends on what has been allocated since.
            if t.is_open_mpi() && mode.starts_with("freed") {
                continue;
            }
            let job = format!("$MPIEXEC -n 1 ./survivor {mode} return");
            let (bare, watched) = (t.try_run(&job), t.try_run(&format!("qmpi run -q {OBSERVERS} -t log -- {job}")));
            let errors =
                |outcome: &Outcome| outcome.out.lines().filter(|line| line.ends_with("errors")).collect::<String>();
            assert_eq!(
                (watched.code, errors(&watched)),
                (bare.code, errors(&bare)),
                "{mode} on {}: {}",
                t.mpi,
                watched.err
            );
        }
    }
}

const EVERY_OBSERVER: &str =
    "QMPI_TOOLS=profile:matrix:trace:check:watchdog:log QMPI_SITE_TOOLS='trace(limit=much):profile'";

/// The fake MPI leaks nothing itself, so the exit status tells.
#[test]
fn a_program_that_is_clean_under_leak_sanitizer_stays_clean() {
    let t = Case::on_fake("mpich", "");
    t.library("cc", "file_system");
    for (program, arguments) in [("hazards", "message"), ("tiny_sends", ""), ("barriers", "20000")] {
        t.run(&format!(
            "$MPICC -fsanitize=address $(qmpi config --cflags) $FIXTURES/{program}.c -o {program} -pthread"
        ));
        for settings in ["", EVERY_OBSERVER, "QMPI_TOOLS=trace FILE_SYSTEM=dvs"] {
            t.run(&format!(
                "{settings} LD_PRELOAD=$PRELOAD:$PWD/libfile_system.so ./{program} {arguments} 2>&1 | tail -n 60"
            ));
        }
    }
}

#[test]
fn leak_checkers_find_nothing_of_ours_in_a_real_job() {
    needs!(Program("valgrind"));
    let t = Case::on_mpich();
    t.program("model").library("$MPICC '-DNAME=\"tool\"'", "pmpi");
    t.run("$MPICC -g -fsanitize=address $(qmpi config --cflags) $FIXTURES/model.c -o sanitized -pthread");
    for job in ["./sanitized", "valgrind --leak-check=full --show-leak-kinds=definite --undef-value-errors=no ./model"]
    {
        let outcome = t.try_run(&format!("qmpi run -q {OBSERVERS} -t ./libpmpi.so -- $MPIEXEC -n 1 {job}"));
        // What MPI leaks in a call has our frames further up, so the allocating frames tell whose it is.
        let leaks = outcome
            .err
            .split("\n\n")
            .flat_map(|part| part.split("== \n"))
            .filter(|part| part.contains(" leak of ") || part.contains("definitely lost in"));
        let ours: Vec<&str> = leaks
            .filter(|leak| leak.lines().take(5).any(|frame| frame.contains("qmpi") || frame.contains(".rs")))
            .collect();
        assert_eq!(ours, [""; 0], "{job}");
        assert!(outcome.code == 0 || outcome.err.contains("LeakSanitizer"), "{}", outcome.err);
    }
}
