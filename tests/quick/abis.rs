//! The fake MPI in each ABI.

use qmpi_tests::*;
use serde_json::json;

#[test]
fn each_abi_is_recognised() {
    for (t, name) in each_fake_mpi().zip(["MPICH", "Open MPI", "the MPI 5 standard"]) {
        t.program("hazards").run("QMPI_DEBUG=1 qmpi run -- ./hazards").says(&[&format!("with the ABI of {name}")]);
    }
}

#[test]
fn handles_and_statuses_are_read_in_each_abis_layout() {
    for t in each_fake_mpi() {
        t.program("hazards").run("qmpi run -t profile:matrix:trace:check -- ./hazards message");
        let report = t.report();
        expect(&by_function(&report["profile"], "bytes"), &[("Send", 12), ("Recv", 12)]);
        assert_eq!(columns(&report["matrix"]["pairs"], &["from", "to", "bytes"]), json!([[0, 0, 12]]), "on {}", t.mpi);
        assert_eq!(report["check"]["findings"], json!([]), "on {}", t.mpi);
    }
}

#[test]
fn a_receive_that_fails_moves_nothing_whatever_its_status_says() {
    for t in each_fake_mpi() {
        t.program("hazards").run("FAKE_MPI=failing-recv qmpi run -- ./hazards stale-status");
        expect(&by_function(&t.report()["profile"], "bytes"), &[("Send", 12), ("Recv", 0)]);
    }
}
