//! MPI's special cases, and invalid calls.

use qmpi_tests::*;
use serde_json::json;

#[test]
fn peers_and_bytes_are_right_in_every_special_case() {
    for t in each_mpi() {
        t.program("traffic").library("cc", "counter").library("$MPICC", "spy");
        let job = t.same_as_bare(&format!("{OBSERVERS} -t log -t ./libcounter.so -t ./libspy.so"), "-n 3 ./traffic");
        let report = t.report();
        let pairs = |key: &str| columns(&report["matrix"][key], &["from", "to", "messages", "bytes"]);
        assert_eq!(
            pairs("pairs"),
            json!([[0, 1, 103, 1000], [0, 2, 1, 24], [1, 2, 1, 28], [2, 1, 1, 20]]),
            "on {}",
            t.mpi
        );
        assert_eq!(pairs("one_sided"), json!([[0, 2, 1, 8], [1, 0, 1, 16]]));
        for (function, sent, received) in [
            ("MPI_Gatherv", 24, 24),
            ("MPI_Gather", 8, 8),
            ("MPI_Neighbor_alltoall", 16, 16),
            ("MPI_Neighbor_allgatherv", 12, 16),
            ("MPI_Exscan", 12, 8),
        ] {
            let expected = json!({"calls": 3, "bytes_sent": sent, "bytes_received": received});
            assert_eq!(report["matrix"]["collectives"][function], expected, "{function} on {}", t.mpi);
        }
        let bytes = [
            ("Allgather", 24),
            ("Send", 20),
            ("Recv", 20),
            ("Irecv", 424),
            ("Bcast", 24),
            ("Start", 1200),
            ("Mrecv", 28),
        ];
        expect(&by_function(&report["profile"], "bytes"), &bytes);
        expect(&by_function(&report["profile"], "bytes"), &[("File_write_at_all", 120), ("Ibcast", 3 << 33)]);
        // MPI-IO's own calls, and the tools', are not the application's.
        let calls = job.counts("counter");
        assert_eq!(calls, by_function(&report["profile"], "calls"));
        expect(
            &calls,
            &[
                ("Comm_rank", 3),
                ("Comm_size", 0),
                ("Allreduce", 0),
                ("Bcast", 3),
                ("Barrier", 3),
                ("Type_size", 0),
                ("Type_commit", 6),
            ],
        );
        let source = std::fs::read_to_string(source("traffic.c")).unwrap();
        assert!(calls.keys().all(|function| source.contains(&format!("{function}("))), "{calls:?}");
        assert_eq!(report["check"]["findings"], json!([]));
        assert_eq!(report["trace"]["messages"], 106);
        job.says(&[
            "MPI_Allgather(sendbuf=MPI_IN_PLACE, sendcount=_, sendtype=_,",
            "recvcounts=[1, 2, 3], displs=[0, 1, 3], recvtype=MPI_INT, root=1, comm=MPI_COMM_WORLD) = MPI_SUCCESS",
            "-> MPI_DATATYPE_NULL) = MPI_SUCCESS",
            "made too early 0",
            "made a type 1",
        ]);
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
        t.library("cc", "counter")
            .library("$MPICC '-DNAME=\"p\"'", "pmpi")
            .run(&format!("$MPICXX {STRICT} $FIXTURES/errors.cpp -o errors"));
        let tools = format!("{OBSERVERS} -t log -t $RUST_EXAMPLES/libcounter.so -t ./libcounter.so");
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

        // This PMPI tool's own calls fail too, so its measure is the job with it alone.
        let alone = t.run("$MPIEXEC -n 1 env LD_PRELOAD=$PWD/libpmpi.so ./errors");
        for tools in ["./libpmpi.so", "./libpmpi.so:./libcounter.so", "./libcounter.so:./libpmpi.so"] {
            let job = t.run(&format!("qmpi run -t {tools} -- $MPIEXEC -n 1 ./errors"));
            assert_eq!((job.lines(), job.counts("p")), (alone.lines(), alone.counts("p")), "{tools} on {}", t.mpi);
        }
    }
}
