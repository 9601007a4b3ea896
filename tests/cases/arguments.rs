//! MPI's special cases, and invalid calls.

use qmpi_tests::*;
use serde_json::{Value, json};
use std::sync::LazyLock;

/// The program `traffic`, which has each special case once, as it ran on one MPI.
struct Traffic {
    mpi: String,
    job: Outcome,
    report: Value,
}

static TRAFFIC: LazyLock<Vec<Traffic>> = LazyLock::new(|| {
    let run = |t: Case| {
        t.program("traffic").library("cc", "counter").library("$MPICC", "spy");
        let job = t.same_as_bare(&format!("{OBSERVERS} -t log -t ./libcounter.so -t ./libspy.so"), "-n 3 ./traffic");
        Traffic { report: t.report(), job, mpi: t.mpi }
    };
    each_transport().map(run).collect()
});

#[test]
fn peers_are_world_ranks_in_every_special_case() {
    for Traffic { mpi, report, .. } in &*TRAFFIC {
        let pairs = |key: &str| columns(&report["matrix"][key], &["from", "to", "messages", "bytes"]);
        assert_eq!(pairs("pairs"), json!([[0, 1, 103, 1000], [0, 2, 1, 24], [1, 2, 1, 28], [2, 1, 1, 20]]), "on {mpi}");
        assert_eq!(pairs("one_sided"), json!([[0, 2, 1, 8], [1, 0, 1, 16]]), "on {mpi}");
    }
}

#[test]
fn collectives_count_only_what_each_rank_moves() {
    for Traffic { mpi, report, .. } in &*TRAFFIC {
        for (function, sent, received) in [
            ("MPI_Gatherv", 24, 24),
            ("MPI_Gather", 8, 8),
            ("MPI_Neighbor_alltoall", 16, 16),
            ("MPI_Neighbor_allgatherv", 12, 16),
            ("MPI_Exscan", 12, 8),
        ] {
            let expected = json!({"calls": 3, "bytes_sent": sent, "bytes_received": received});
            assert_eq!(report["matrix"]["collectives"][function], expected, "{function} on {mpi}");
        }
    }
}

#[test]
fn bytes_are_right_in_every_special_case() {
    let bytes = [
        ("Allgather", 24),
        ("Send", 20),
        ("Recv", 20),
        ("Irecv", 424),
        ("Bcast", 24),
        ("Start", 1200),
        ("Mrecv", 28),
        ("File_write_at_all", 120),
        ("Ibcast", 3 << 33),
    ];
    for Traffic { report, .. } in &*TRAFFIC {
        expect(&by_function(&report["profile"], "bytes"), &bytes);
    }
}

#[test]
fn the_own_calls_of_mpi_io_and_of_tools_are_not_the_applications() {
    let source = std::fs::read_to_string(source("traffic.c")).unwrap();
    for Traffic { job, report, .. } in &*TRAFFIC {
        let calls = job.counts("counter");
        assert_eq!(calls, by_function(&report["profile"], "calls"));
        expect(&calls, &[("Comm_rank", 3), ("Bcast", 3), ("Barrier", 3), ("Type_commit", 6)]);
        expect(&calls, &[("Comm_size", 0), ("Allreduce", 0), ("Type_size", 0)]);
        assert!(calls.keys().all(|function| source.contains(&format!("{function}("))), "{calls:?}");
    }
}

#[test]
fn every_special_message_is_matched() {
    for Traffic { mpi, report, .. } in &*TRAFFIC {
        assert_eq!([&report["check"]["findings"], &report["trace"]["messages"]], [&json!([]), &json!(106)], "on {mpi}");
    }
}

#[test]
fn the_log_shows_sentinels_arrays_and_ignored_arguments() {
    for Traffic { job, .. } in &*TRAFFIC {
        job.says(&[
            "MPI_Allgather(sendbuf=MPI_IN_PLACE, sendcount=_, sendtype=_,",
            "recvcounts=[1, 2, 3], displs=[0, 1, 3], recvtype=MPI_INT, root=1, comm=MPI_COMM_WORLD) = MPI_SUCCESS",
            "-> MPI_DATATYPE_NULL) = MPI_SUCCESS",
        ]);
    }
}

#[test]
fn a_calls_new_handles_are_known_only_after_it() {
    for Traffic { job, .. } in &*TRAFFIC {
        job.says(&["made too early 0", "made a type 1"]);
    }
}

#[test]
fn another_thread_may_free_the_handles_of_a_blocked_call() {
    for t in each_mpi() {
        t.program("in_flight").same_as_bare(&format!("{OBSERVERS} -t log"), "-n 2 ./in_flight");
        let report = t.report();
        let pairs = columns(&report["matrix"]["pairs"], &["from", "to", "messages", "bytes"]);
        assert_eq!(pairs, json!([[0, 1, 2, 400], [1, 0, 2, 400]]), "on {}", t.mpi);
        assert_eq!([&report["trace"]["messages"], &report["check"]["findings"]], [&json!(4), &json!([])]);
    }
}

#[test]
fn invalid_calls_keep_their_codes_and_handlers_run_once_throw_and_jump() {
    for t in each_mpi() {
        t.library("cc", "counter").run(&format!("$MPICXX {STRICT} $FIXTURES/errors.cpp -o errors"));
        // The examples in Rust are built only for this machine's own processor.
        let folder = if t.mpi.ends_with("-arm") { "." } else { "$RUST_EXAMPLES" };
        let tools = format!("{OBSERVERS} -t log -t {folder}/libcounter.so -t ./libcounter.so");
        let job = t.same_as_bare(&tools, "-n 1 ./errors");
        job.says(&[
            "way 0, call 0: class 6, 0 runs",
            "way 2, call 5: class -2, 1 runs",
            "way 3, call 3: class -1, 1 runs",
            "= MPI_ERR_RANK",
        ]);
        expect(&job.counts("counter"), &[("Send", 8), ("Barrier", 1)]);
        assert_eq!(job.counts("counter"), job.counts("counter#2"));
        assert_eq!(job.counts("counter"), by_function(&t.report()["profile"], "calls"));
    }
}

/// This PMPI tool's own calls fail too, so its measure is the job with it alone.
#[test]
fn a_pmpi_tool_meets_invalid_calls_as_it_does_alone() {
    for t in each_mpi() {
        t.library("cc", "counter")
            .library("$MPICC '-DNAME=\"p\"'", "pmpi")
            .run(&format!("$MPICXX {STRICT} $FIXTURES/errors.cpp -o errors"));
        let alone = t.run("$MPIEXEC -n 1 env LD_PRELOAD=$PWD/libpmpi.so ./errors");
        for tools in ["./libpmpi.so", "./libpmpi.so:./libcounter.so", "./libcounter.so:./libpmpi.so"] {
            let job = t.run(&format!("qmpi run -t {tools} -- $MPIEXEC -n 1 ./errors"));
            assert_eq!((job.lines(), job.counts("p")), (alone.lines(), alone.counts("p")), "{tools} on {}", t.mpi);
        }
    }
}
