//! Call paths on stacks that are hard to unwind, and past their limits.

use qmpi_tests::*;
use serde_json::json;

fn odd_stacks() -> Case {
    let t = Case::on_fake("mpich", "");
    t.program("odd_stacks");
    t
}

#[test]
fn a_stack_that_cannot_be_unwound_gives_a_shorter_path() {
    let (t, line) = (odd_stacks(), line_of("odd_stacks.c", "/* the call */"));
    for (mode, calls) in [("signal", 1), ("damaged", 5), ("coroutine", 5)] {
        t.run(&format!("qmpi run -- ./odd_stacks {mode}"));
        assert_eq!(
            columns_for(&t.report()["profile"]["lines"], "Barrier", &["line", "calls"]),
            json!([[line, calls]]),
            "{mode}"
        );
    }
    t.run("$MPICC -g0 -fno-asynchronous-unwind-tables $FIXTURES/odd_stacks.c -o bare && qmpi run -- ./bare damaged");
    let paths = columns_for(&t.report()["profile"]["paths"], "Barrier", &["frames"]);
    assert_eq!(columns(&paths[0][0], &["symbol"]), json!([["call"]]));
}

#[test]
fn a_library_that_takes_anothers_place_gets_its_own_lines() {
    let t = odd_stacks();
    for name in ["a", "b"] {
        t.run(&format!("echo 'void work(void) {{ MPI_Barrier(MPI_COMM_WORLD); }}' >{name}.c && $MPICC -g -include mpi.h -shared -fPIC {name}.c -o {name}.so"));
    }
    t.run("qmpi run -- ./odd_stacks plugins ./a.so ./b.so ./a.so");
    assert_eq!(
        columns_for(&t.report()["profile"]["sites"], "Barrier", &["file", "calls"]),
        json!([["a.c", 2], ["b.c", 1]])
    );
}

#[test]
fn past_the_limits_calls_count_under_their_site_and_the_report_says_so() {
    let t = Case::on_fake("mpich", "");
    t.program("maze").run("qmpi run -- ./maze 1 10000 30").says(&["so further calls count under their site alone"]);
    assert_eq!(columns_for(&t.report()["profile"]["sites"], "Comm_rank", &["calls"]), json!([[20_000]]));
    assert!(t.run("cat qmpi-results/*/*.qrec | wc -c").out.trim().parse::<u32>().unwrap() < 10 << 20);
}

#[test]
fn depth_bounds_a_path_and_is_checked() {
    let t = Case::on_fake("mpich", "");
    t.program("maze").run("qmpi run -t 'profile(as=one,depth=1):profile(as=three, Depth = 3):trace' -- ./maze 1 20 3");
    let report = t.report();
    let longest = |name: &str| {
        report[name]["paths"].as_array().unwrap().iter().map(|path| path["frames"].as_array().unwrap().len()).max()
    };
    assert_eq!([longest("one"), longest("three")], [Some(1), Some(3)]);
    for depth in ["0", "129", "deep"] {
        t.fails(&format!("qmpi run -t 'profile(depth={depth})' -- ./maze 1 1 1"))
            .says(&["give a number of frames from 1 to 128"]);
    }
}

#[test]
fn an_unknown_python_gives_native_frames_and_a_note() {
    let t = Case::on_fake("mpich", "");
    t.run("echo 'const char *Py_GetVersion(void) { return \"3.99.0 (main)\"; }' >python.c");
    t.run("$MPICC -g -rdynamic python.c $FIXTURES/barriers.c -o embedder && qmpi run -- ./embedder 1")
        .says(&["the frames of this build of Python 3.99.0 cannot be read", "barriers.c:"]);
}
