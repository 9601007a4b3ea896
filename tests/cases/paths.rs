//! Call paths, the user's own line, and the profile by communicator and by file.

use qmpi_tests::*;
use serde_json::{Value, json};

#[test]
fn cached_paths_are_those_of_a_full_unwind() {
    for (t, seed) in each_mpi().zip(1..) {
        t.library("cc", "path_check");
        for flags in ["-O0", "-O2 -fomit-frame-pointer", "-O2 -fno-omit-frame-pointer -no-pie"] {
            t.run(&format!("$MPICC {STRICT} {flags} $FIXTURES/maze.c -o maze -pthread"));
            for tools in ["./libpath_check.so", "profile:./libpath_check.so"] {
                t.run(&format!("qmpi run -q -t {tools} -- $MPIEXEC -n 1 ./maze {seed} 2000 4"))
                    .says(&["4000 paths are right, and many differ"]);
            }
        }
    }
}

fn line(mark: &str) -> u64 {
    line_of("layered.cpp", &format!("// {mark}"))
}

fn layered(t: &Case, library_flags: &str, program_flags: &str) {
    let build = "$MPICXX -O2 -Wall -Wextra -Werror $(qmpi config --cflags) $FIXTURES/layered.cpp";
    t.run(&format!("{build} {library_flags} -DLIBRARY -shared -fPIC -o libsolver.so"));
    t.run(&format!("{build} {program_flags} -L. -lsolver -Wl,-rpath,$PWD -o layered"));
}

#[test]
fn every_result_names_the_users_line_and_its_region() {
    for t in each_mpi() {
        layered(&t, "-g", "-g");
        let lead = format!("layered.cpp:{} solver::Grid::settle > MPI_Barrier 2", line("the late one"));
        t.run("qmpi run -t profile:trace:check -- $MPIEXEC -n 2 ./layered && qmpi report").says(&[&lead]);
        let (report, via) = (t.report(), "solver::Grid::settle");
        let lines = json!([[line("inlined"), via, 6], [line("the first"), via, 2], [line("the late one"), via, 2]]);
        assert_eq!(columns_for(&report["profile"]["lines"], "Barrier", &["line", "via", "calls"]), lines);
        assert_eq!(
            columns_for(&report["profile"]["sites"], "Barrier", &["line", "calls"]),
            json!([[line("in the library"), 10]])
        );
        let paths = lines_of_paths(&report["profile"], "Barrier", "layered.cpp");
        assert_eq!(paths[2].as_array().unwrap()[3..], [line("inlined"), line("the steps")]);
        assert_eq!(
            columns(&report["trace"]["waits"], &["line", "via", "region"])[0],
            json!([line("the late one"), via, "solve"])
        );
        assert_eq!(
            columns(&report["check"]["findings"], &["line", "via", "region"]),
            json!([[line("the leak"), "solver::Grid::leak", "solve"]])
        );
    }
}

#[test]
fn the_exports_name_the_users_line() {
    needs!(Program("otf2-print"));
    let (t, late) = (Case::on_mpich(), line("the late one"));
    layered(&t, "", "-g");
    t.run("qmpi run -t profile:trace -- $MPIEXEC -n 2 ./layered && for format in folded perfetto otf2; do qmpi export --format $format -o $format; done");
    t.run(&format!(
        "grep -q layered.cpp:{late} perfetto && otf2-print --warnings-as-errors otf2/traces.otf2 | grep SOURCE"
    ))
    .says(&[&format!("layered.cpp:{late}")]);
    let stacks = t.run("cat folded").out;
    let stack = format!("main (layered.cpp:{late});solver::Grid::settle;meet;MPI_Barrier ");
    let microseconds: u64 = stacks.lines().find_map(|line| line.strip_prefix(&stack)).expect(&stacks).parse().unwrap();
    assert!(microseconds > 200_000, "{stacks}");
    t.fails("qmpi export --format folded --instance other -o f").says(&["has no profile named `other`"]);
}

#[test]
fn status_and_the_watchdog_name_the_users_line() {
    let t = Case::on_open_mpi();
    layered(&t, "-g", "-g");
    t.fails("qmpi run -t 'watchdog(timeout=500ms,abort)' -- $MPIEXEC -n 2 ./layered hang").says(&[
        "at ./layered+0x",
        "in the region \"solve\"",
        &format!("in solver::Grid::hang > MPI_Recv at layered.cpp:{} in the region solve", line("the hang")),
    ]);
}

#[test]
fn mine_adds_a_library_or_a_source_folder_to_the_users_code() {
    let t = Case::on_mpich();
    layered(&t, "-g", "-g");
    t.run("qmpi run -- $MPIEXEC -n 2 ./layered");
    for pattern in ["libsolver", "./libsolver.so", "' LibSolver*.so '", "$FIXTURES/", "none --mine solver"] {
        let report: Value =
            serde_json::from_str(&t.run(&format!("qmpi report --format json --mine {pattern}")).out).unwrap();
        assert_eq!(
            columns_for(&report["profile"]["lines"], "Barrier", &["line", "via", "calls"]),
            json!([[line("in the library"), null, 10]])
        );
    }
}

#[test]
fn debug_information_is_advised_only_for_the_users_own_code() {
    let t = Case::on_mpich();
    for (library_flags, program_flags) in [("", "-g"), ("-g", "")] {
        layered(&t, library_flags, program_flags);
        assert_eq!(
            t.run("qmpi run -- $MPIEXEC -n 2 ./layered").err.contains("compiled with -g"),
            program_flags.is_empty()
        );
    }
}

#[test]
fn each_caller_of_a_fortran_wrapper_has_its_own_path() {
    let [wrapper, residual, steps, norm] =
        ["in the wrapper", "the residual", "the loop", "the norm"].map(|mark| line_of("wrappers.f90", mark));
    for t in each_bound_mpi().filter(|t| t.mpi != "intel") {
        for flags in ["-O0", "-O2 -fstack-arrays"] {
            let job = t.run(&format!("$MPIFC -g {flags} $FIXTURES/wrappers.f90 -o wrappers && qmpi run -- $MPIEXEC -n 2 ./wrappers && qmpi report"));
            job.says(&[
                &format!("relax (wrappers.f90:{residual}) 6 4.69 KiB"),
                &format!("comms::global_sum (wrappers.f90:{wrapper}) 2 16 B"),
            ]);
            // The compiler's own `main` calls the program.
            let mut paths = lines_of_paths(&t.report()["profile"], "Allreduce", "wrappers.f90");
            for path in paths.as_array_mut().unwrap() {
                path.as_array_mut().unwrap().pop();
            }
            assert_eq!(paths, json!([[2, wrapper, norm], [6, wrapper, residual, steps]]), "{flags} on {}", t.mpi);
        }
    }
}

#[test]
fn calls_are_broken_down_by_communicator() {
    let made = |function: &str, mark| format!("MPI_Comm_{function} at subjects.c:{}", line_of("subjects.c", mark));
    for t in each_mpi() {
        t.program("subjects").run("qmpi run -- $MPIEXEC -n 2 ./subjects && qmpi report").says(&["rows 2 200 1.56 KiB"]);
        let communicators = &t.report()["profile"]["communicators"];
        let expected = json!([
            ["MPI_COMM_WORLD", 2, 202, 808],
            [made("dup", "made in each step"), 2, 200, 3200],
            [made("split", "made alone"), 1, 200, 2400],
            ["late", 2, 2, 0],
            ["rows", 2, 200, 1600],
            ["started second", 2, 0, 8],
        ]);
        assert_eq!(sorted(columns(communicators, &["name", "size", "calls", "bytes"])), expected, "on {}", t.mpi);
        let late = communicators.as_array().unwrap().iter().find(|row| row["name"] == "late").unwrap();
        assert!(late["seconds"].as_f64().unwrap() > 0.2, "{late}");
    }
}

#[test]
fn io_is_broken_down_by_file() {
    for t in each_mpi() {
        t.program("accesses").run("qmpi run -- $MPIEXEC -n 2 ./accesses").says(&["data.bin 8 B 32 B"]);
        let files = &t.report()["profile"]["files"];
        let expected = json!([["data.bin", 8, 32, 7, {"calls": 2, "bytes": 32}, {"calls": 1, "bytes": 8}]]);
        assert_eq!(
            columns(files, &["path", "bytes_read", "bytes_written", "calls", "collective", "independent"]),
            expected
        );
        assert_eq!(columns(&files[0]["sizes"], &["min_bytes", "messages"]), json!([[8, 1], [16, 2]]));
        assert!(files[0]["bytes_per_second"].as_f64().unwrap() >= 40.0 / files[0]["seconds"].as_f64().unwrap());
    }
}
