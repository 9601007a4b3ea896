//! The Python package.

use qmpi_tests::*;

/// This machine's Python, and those that `scripts/setup.sh all` has installed.
fn each_python(t: &Case) -> Vec<String> {
    let found = t.run("shopt -s nullglob; echo python3 $ROOT/target/pythons/*/bin/python").out;
    found.split_whitespace().map(String::from).collect()
}

#[test]
fn an_mpi4py_program_marks_regions_and_values() {
    for t in each_bound_mpi() {
        t.same_as_bare("", "-n 2 python $EXAMPLES/programs/regions.py");
        let profile = &t.report()["profile"];
        for region in ["solve", "exchange"] {
            expect(&by_function(&profile["regions"][region], "calls"), &[("Barrier", 2)]);
        }
        assert_eq!([&profile["values"]["load"]["min"], &profile["values"]["load"]["max"]], [1.0, 2.0]);
    }
}

#[test]
fn the_packages_own_tests_pass_on_each_python() {
    let t = Case::on_mpich();
    for python in each_python(&t) {
        t.run(&format!("{python} -W error -m unittest discover -s $ROOT/tests/python")).says(&["OK"]);
    }
}
