//! Tools' own messages, and recording that is off on one rank. `quick/soundness.rs` has the cases that need no second rank.

use qmpi_tests::*;
use serde_json::{Value, json};

#[test]
fn a_tools_own_receive_does_not_overwrite_the_programs_ignored_status() {
    let own_receives = [
        "MPI_Recv(stamp, 8, MPI_BYTE, own.args.recv.source, 99, own.args.recv.comm, MPI_STATUS_IGNORE)",
        "qmpi_call_mpi(&own)",
        "qmpi_submit(link, &own)",
        "qmpi_next(link, &own)",
    ];
    for t in each_mpi() {
        t.program("pauses");
        for own_receive in own_receives {
            t.library(&format!("$MPICC '-DRECEIVES_TOO={own_receive}'"), "awkward");
            t.run("qmpi run -t profile:check -t ./libawkward.so -- $MPIEXEC -n 2 ./pauses none");
            let report = t.report();
            expect(&by_function(&report["profile"], "bytes"), &[("Send", 1000), ("Recv", 1000)]);
            assert_eq!(report["check"]["findings"], json!([]), "{own_receive} on {}", t.mpi);
        }
    }
}

/// The waits of more than 0.3 s. Each delay in the program is a sleep of 0.5 s, which can only last longer.
fn long_waits(t: &Case, arguments: &str) -> Value {
    t.run(&format!("qmpi run -t trace -t check -- $MPIEXEC -n 2 ./pauses {arguments}"));
    let report = t.report();
    assert_eq!(report["check"]["findings"], json!([]), "{arguments} on {}", t.mpi);
    let mut waits = report["trace"]["waits"].as_array().unwrap().clone();
    waits.retain(|wait| wait["seconds"].as_f64().unwrap() > 0.3);
    columns(&waits.into(), &["kind", "line", "ranks", "for_rank"])
}

#[test]
fn waiting_in_a_collective_is_found_after_one_rank_has_paused() {
    let expected = json!([["collective", line_of("pauses.c", "the barrier"), [1], 0]]);
    for t in each_mpi() {
        t.program("pauses");
        for pauser in [0, 1] {
            assert_eq!(long_waits(&t, &format!("barriers {pauser}")), expected, "rank {pauser} on {}", t.mpi);
        }
    }
}

#[test]
fn waiting_for_a_message_is_found_after_one_rank_has_paused() {
    let expected = json!([["late_sender", line_of("pauses.c", "the receive"), [1], 0]]);
    for t in each_mpi() {
        t.program("pauses");
        for pauser in [0, 1] {
            assert_eq!(long_waits(&t, &format!("messages {pauser}")), expected, "rank {pauser} on {}", t.mpi);
        }
    }
}

#[test]
fn no_waiting_is_invented_after_one_rank_has_paused() {
    for t in each_mpi() {
        assert_eq!(long_waits(t.program("pauses"), "together"), json!([]), "on {}", t.mpi);
    }
}

#[test]
fn safe_rust_may_ask_about_a_receive_whose_handles_another_thread_has_freed() {
    for t in each_mpi() {
        t.program("in_flight")
            .same_as_bare("-t $RUST_EXAMPLES/libcurious.so", "-n 2 ./in_flight")
            .says(&["received true"]);
    }
}
