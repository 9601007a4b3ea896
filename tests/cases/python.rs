//! The Python package, and Python's lines in call paths.

use qmpi_tests::*;
use serde_json::json;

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

#[test]
fn paths_have_pythons_lines_on_each_version() {
    let (t, line) = (Case::on_fake("mpich", ""), |mark| line_of("lines.py", &format!("# {mark}")));
    for python in each_python(&t) {
        t.run(&format!("qmpi run -- {python} $FIXTURES/lines.py"));
        let profile = &t.report()["profile"];
        let mut lines: Vec<_> =
            (0..40).map(|number| json!([format!("cell{}.py", number % 2), 1 + number / 2, "<module>", 1])).collect();
        lines.push(json!(["lines.py", line("in a function"), "meet", 211]));
        assert_eq!(
            columns_for(&profile["lines"], "Barrier", &["file", "line", "symbol", "calls"]),
            sorted(lines.into()),
            "{python}"
        );
        let paths = lines_of_paths(profile, "Barrier", "lines.py");
        for expected in [
            json!([100, line("in a function"), line("in a generator"), line("the generator")]),
            json!([100, line("in a function"), line("in a constructor"), line("the constructor")]),
            json!([1, line("in a function")]),
        ] {
            assert!(paths.as_array().unwrap().contains(&expected), "{python}: {expected} is not in {paths}");
        }
        for name in (0..10).map(|number| format!("step_{number}")).chain(["größe".into()]) {
            assert!(profile["paths"].to_string().contains(&name), "{python}: no {name}");
        }
    }
}

#[test]
fn a_path_is_found_while_another_thread_holds_the_gil() {
    let source = "static char data;
        void send_later(void) { usleep(500000); MPI_Send(&data, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD); }
        void receive(void) { MPI_Recv(&data, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }";
    for t in each_bound_mpi() {
        t.run(&format!("echo '{source}' | $MPICC -include mpi.h -include unistd.h -shared -fPIC -xc - -o libgil.so"));
        assert!(!t.run("qmpi run -- $MPIEXEC -n 2 python $FIXTURES/gil.py").err.contains("compiled with -g"));
        let (lines, line) = (&t.report()["profile"]["lines"], |mark| line_of("gil.py", &format!("# {mark}")));
        assert_eq!(columns_for(lines, "Send", &["line"])[0], json!([line("the helper")]));
        assert_eq!(columns_for(lines, "Recv", &["line"]), json!([[line("with the GIL")], [line("the receive")]]));
        assert_eq!(columns_for(lines, "Recv", &["line", "via"])[1][1], "mpi4py");
    }
}
