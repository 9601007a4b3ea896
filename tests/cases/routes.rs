//! The less usual ways by which a program reaches MPI.

use qmpi_tests::*;

#[test]
fn calls_through_the_mpi_librarys_own_handle_reach_the_tools() {
    for t in each_mpi() {
        t.run("qmpi run -- $MPIEXEC -n 2 python $FIXTURES/through_handle.py").says(&["MPI takes"]);
        expect(&by_function(&t.report()["profile"], "calls"), &[("Init", 2), ("Barrier", 6), ("Finalize", 2)]);
    }
}

#[test]
fn the_constructors_of_the_cxx_bindings_make_no_calls_of_the_programs() {
    needs!(Debian("libopenmpi-dev"));
    let t = Case::on("openmpi");
    let source =
        "int main() { int flag; MPI::Init(); MPI_Initialized(&flag); MPI::COMM_WORLD.Barrier(); MPI::Finalize(); }";
    for flags in ["-O0", "-O2"] {
        t.run(&format!("echo '{source}' >program.cpp && $MPICXX {flags} -include mpi.h program.cpp -o program && qmpi run -- $MPIEXEC -n 2 ./program"));
        expect(&by_function(&t.report()["profile"], "calls"), &[("Initialized", 2), ("Barrier", 2)]);
    }
}

#[test]
fn fortran_with_8_byte_integers_goes_through_intels_converters() {
    needs!(Program("gfortran"));
    let t = Case::on("intel");
    let build = "gfortran -g -fdefault-integer-8 -fallow-argument-mismatch -w -I$MPI_LIBDIR/../include $FIXTURES/long_integers.f90 -L$MPI_LIBDIR";
    t.run(&format!("{build} -lmpi_ilp64 -lmpifort -lmpi -o linked && {build} -lmpifort -lmpi -o preloaded"));
    for job in ["-n 2 ./linked", "-ilp64 -n 2 ./preloaded"] {
        t.same_as_bare("-t profile:check:log", job)
            .says(&["0 7 T 2.0 2.0 1.0 2.0 2.0", "recvcounts=[1, 2], displs=[0, 1]"]);
        let report = t.report();
        expect(&by_function(&report["profile"], "calls"), &[("Waitall", 2), ("Comm_get_attr", 2), ("Comm_size", 0)]);
        expect(&by_function(&report["profile"], "bytes"), &[("Isend", 32), ("Irecv", 32), ("Allgatherv", 24)]);
        assert_eq!(report["check"]["findings"], serde_json::json!([]));
    }
}

#[test]
fn a_pmpi_tool_with_plain_wrappers_sees_large_calls_whose_counts_lie_behind_pointers() {
    let t = Case::on_mpich();
    t.program("narrowed").library("$MPICC -DTOOL", "narrowed");
    for tools in ["-t ./libnarrowed.so", "-t ./libnarrowed.so -t profile"] {
        t.run(&format!("qmpi run {tools} -- $MPIEXEC -n 1 ./narrowed")).says(&[
            "the tool sees the size 8 the tool sees the size -1 the tool sees 4 become 8 the tool sees 2 at 0",
        ]);
    }
    expect(&by_function(&t.report()["profile"], "calls"), &[("Type_size", 2), ("Pack", 1), ("Iallgatherv", 1)]);
}
