//! Awkward tools and programs that must not crash, hang or miscount. `cases/soundness.rs` has those with two ranks.

use qmpi_tests::*;

fn with_tool(flags: &str) -> Case {
    let t = Case::on_fake("mpich", "");
    t.program("hazards").library(&format!("$MPICC {flags}"), "awkward");
    t
}

#[test]
fn a_tools_constructor_may_open_and_close_a_library_that_has_exit_handlers() {
    let libraries = [
        (
            "cc -xc",
            "static void end(void) { write(2, \"ended\\n\", 6); } __attribute__((constructor)) static void begin(void) { atexit(end); }",
        ),
        ("c++ -xc++", "static struct Static { ~Static() { write(2, \"ended\\n\", 6); } } object;"),
    ];
    for kind_of_tool in ["", "-DPMPI_TOOL"] {
        let t = with_tool(&format!("-DOPENS_AND_CLOSES {kind_of_tool}"));
        for (compiler, source) in libraries {
            t.run(&format!(
                "echo '{source}' | {compiler} -include stdlib.h -include unistd.h -shared -fPIC - -o passing.so"
            ));
            let job = t.run("qmpi run -q -t ./libawkward.so -- ./hazards");
            assert_eq!(job.says(&["ended closed"]).err.matches("ended").count(), 1);
        }
    }
}

const CURIOUS: &str = "qmpi run -q -t $RUST_EXAMPLES/libcurious.so -- ./hazards";

#[test]
fn safe_rust_does_not_read_a_status_before_mpi_has_written_it() {
    for t in each_fake_mpi() {
        for mode in ["stale-status", "message"] {
            t.program("hazards")
                .run(&format!("{CURIOUS} {mode}"))
                .says(&["before: 40 bytes, peer None, received false. after: 12 bytes, peer Some(0), received true."]);
        }
    }
}

#[test]
fn safe_rust_does_not_read_the_status_of_a_receive_that_has_failed() {
    for t in each_fake_mpi() {
        t.program("hazards")
            .run(&format!("FAKE_MPI=failing-recv {CURIOUS} stale-status"))
            .says(&["after: 40 bytes, peer None, received false."]);
    }
}

/// Only in MPICH's ABI is null not `MPI_STATUS_IGNORE`.
#[test]
fn safe_rust_does_not_read_a_null_status() {
    Case::on_fake("mpich", "")
        .program("hazards")
        .run(&format!("{CURIOUS} null-status"))
        .says(&["before: 40 bytes, peer None, received false. after: 40 bytes, peer None, received false."]);
}

#[test]
fn safe_rust_does_not_ask_mpi_about_a_freed_datatype() {
    for t in each_fake_mpi() {
        t.program("hazards")
            .run(&format!("{CURIOUS} type-freed-during-receive"))
            .says(&["after: 16 bytes, peer Some(0), received true."]);
    }
}

/// One thread is in a tool's `init` when another, holding the loader's lock, comes to set QMPI up.
fn load_plugin_during_init(rest_of_init: &str) {
    let t = with_tool(&format!("'-DSLOW_INIT={rest_of_init}'"));
    t.run(&format!("$MPICC {STRICT} -DPLUGIN -shared -fPIC $(qmpi config --cflags) $FIXTURES/awkward.c -o plugin.so"));
    t.run("timeout 20 qmpi run -t ./libawkward.so -t profile -- ./hazards plugin-during-init")
        .says(&["the plugin has asked"]);
    expect(&by_function(&t.report()["profile"], "calls"), &[("Init_thread", 1), ("Barrier", 1)]);
}

#[test]
fn a_constructor_may_call_mpi_while_another_thread_starts_the_tools() {
    load_plugin_during_init("");
}

#[test]
fn a_tools_init_may_use_the_loader_while_a_constructor_waits_for_it() {
    load_plugin_during_init("dlopen(\"libm.so.6\", RTLD_NOW)");
}

#[test]
fn calls_that_threads_make_while_the_records_move_into_their_file_are_all_counted() {
    let t = Case::on_fake("mpich", "");
    t.program("hazards");
    for _ in 0..10 {
        let job = t.run("rm -rf qmpi-results && FAKE_MPI=slow-init qmpi run -q -- ./hazards calls-during-init");
        expect(&by_function(&t.report()["profile"], "calls"), &[("Initialized", job.out.trim().parse().unwrap())]);
    }
}

fn abort_under(tool_flags: &str, mode: &str) {
    let job =
        with_tool(tool_flags).fails(&format!("FAKE_MPI=slow-abort qmpi run -q -t ./libawkward.so -- ./hazards {mode}"));
    assert_eq!((job.code, job.err.as_str()), (7, "finished\n"));
}

#[test]
fn a_thread_inside_a_tool_leaves_it_before_on_finish_runs_at_an_abort() {
    abort_under("-DDAWDLES", "abort-beside-calls");
}

#[test]
fn a_thread_blocked_in_mpi_does_not_return_into_a_tool_that_has_finished() {
    abort_under("", "abort-beside-receive");
}

#[test]
fn a_panic_in_the_core_names_qmpi_and_does_not_unwind_into_the_program() {
    let job = with_tool("-DSUBMITS_NONSENSE").try_run("qmpi run -q -t ./libawkward.so -- ./hazards");
    assert_eq!(job.says(&["qmpi: internal error: libqmpi.so", "qmpi_submit: no such function"]).code, 128 + 6);
}

/// The fake `MPI_Isend` lets any datatype pass, and every question about a bad one ends the process.
#[test]
fn no_bundled_tool_asks_mpi_about_a_freed_or_garbage_datatype() {
    let source = "int main(void) { MPI_Datatype type, freed; MPI_Request request; int data; MPI_Init(0, 0);
        MPI_Type_contiguous(1, MPI_INT, &type); freed = type; MPI_Type_free(&type);
        for (int i = 0; i < 2; i++) {
            MPI_Isend(&data, 1, i ? freed : (MPI_Datatype)(uintptr_t)0x8c000777, 0, 0, MPI_COMM_WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } return MPI_Finalize(); }";
    for t in each_fake_mpi() {
        t.run(&format!("echo '{source}' | $MPICC -include mpi.h -xc - -o careless"));
        t.run(&format!("qmpi run {OBSERVERS} -t log -- ./careless"));
        expect(&by_function(&t.report()["profile"], "calls"), &[("Isend", 2)]);
    }
}
