//! Programs that reach MPI through real libraries.

use qmpi_tests::*;
use serde_json::json;

/// `flags` build against PETSc. Conjugate gradients take three reductions an iteration.
fn expect_petscs_lines(t: &Case, flags: &str) {
    t.library("cc", "counter").run(&format!("$MPICC -g -O2 $FIXTURES/petsc_solve.c {flags} -o solve"));
    let [solve, norm] = ["the solve", "the norm"].map(|mark| line_of("petsc_solve.c", &format!("/* {mark} */")));
    let reductions_in_solve = |iterations: u32| {
        let job = t.run(&format!(
            "qmpi run -t profile:check:./libcounter.so -- $MPIEXEC -n 2 ./solve 100 {iterations} && qmpi report"
        ));
        job.says(&[&format!("petsc_solve.c:{solve} KSPSolve > MPI_Allreduce")]);
        assert_eq!(t.report()["check"]["findings"], json!([]));
        assert!(!job.err.contains("compiled with -g"), "{}", job.err);
        let lines = columns_for(&t.report()["profile"]["lines"], "Allreduce", &["file", "line", "via", "calls"]);
        let lines = lines.as_array().unwrap();
        assert!(
            lines.iter().all(|line| line[0] == "petsc_solve.c")
                && lines.contains(&json!(["petsc_solve.c", norm, "VecNorm", 6])),
            "{lines:?}"
        );
        assert_eq!(
            lines.iter().map(|line| line[3].as_u64().unwrap()).sum::<u64>(),
            job.counts("counter")["MPI_Allreduce"]
        );
        lines.iter().find(|line| line[1] == solve).unwrap()[3].as_u64().unwrap()
    };
    assert_eq!(reductions_in_solve(20) - reductions_in_solve(10), 2 * 3 * 10);
}

fn expect_h5pys_lines(t: &Case, python: &str) {
    t.run(&format!(
        "qmpi run -t profile:check -- $MPIEXEC -n 2 {python} $FIXTURES/write_hdf5.py; qmpi report --fail-on-warnings"
    ))
    .says(&["write_hdf5.py:", "out.h5"]);
    let (profile, line) = (&t.report()["profile"], |mark| line_of("write_hdf5.py", mark));
    let at = |function, mark| {
        let lines = columns_for(&profile["lines"], function, &["line", "file", "via", "calls", "bytes"]);
        lines.as_array().unwrap().iter().find(|row| row[0] == line(mark)).map(|row| json!(row.as_array().unwrap()[1..]))
    };
    assert_eq!(at("File_write_at", "# the write"), Some(json!(["write_hdf5.py", "__setitem__", 6, 48_000])));
    assert_eq!(at("File_write_at_all", "# the write"), Some(json!(["write_hdf5.py", "__setitem__", 4, 32_000])));
    assert_eq!(at("File_open", "# the open"), Some(json!(["write_hdf5.py", "__init__", 2, 0])));
    let file = &profile["files"][0];
    assert!(file["path"] == "out.h5" && file["bytes_written"].as_u64().unwrap() >= 80_000, "{file}");
}

#[test]
fn petsc_on_open_mpi() {
    needs!(Debian("libpetsc-real-dev"));
    expect_petscs_lines(&Case::on("openmpi"), "$(pkg-config --cflags --libs petsc)");
}

#[test]
fn h5py_on_open_mpi() {
    needs!(Debian("python3-h5py-mpi"));
    expect_h5pys_lines(&Case::on("openmpi"), "/usr/bin/python3");
}

#[test]
#[ignore = "make test-all runs it"]
fn petsc_and_h5py_on_mpich() {
    let t = Case::on("mpich-libraries");
    expect_petscs_lines(&t, "-lpetsc");
    expect_h5pys_lines(&t, "$MPI_LIBDIR/../bin/python");
}
