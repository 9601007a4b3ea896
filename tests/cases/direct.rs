//! PMPI tools that the program calls directly, and that call each other and MPI directly.

use qmpi_tests::*;

fn with_tools() -> impl Iterator<Item = Case> {
    each_mpi().inspect(|t| {
        t.program("ring").library("cc", "counter");
        t.run(&format!(
            r#"for n in a b c; do $MPICC {STRICT} -shared -fPIC -DNAME=\"$n\" $FIXTURES/called_by.c -o $n.so; done"#
        ));
    })
}

fn run(t: &Case, tools: &str) -> Outcome {
    t.run(&format!("qmpi run -q -t '{tools}' -- $MPIEXEC -n 2 ./ring"))
}

#[test]
fn none_of_our_code_stands_around_a_pmpi_tool_unless_something_must_be_told_apart() {
    for t in with_tools() {
        run(&t, "./a.so").says(&["a has 10 sends and 0 barriers, from ring to libmpi"]);
        run(&t, "./libcounter.so:./a.so").says(&["a has 10 sends and 0 barriers, from libqmpi.so to libmpi"]);
        run(&t, "./a.so:./b.so")
            .says(&["a has 10 sends and 0 barriers, from libqmpi.so to libqmpi.so", "b has 10 sends and 0 barriers"]);
        let counted = run(&t, "./a.so(expose):./libcounter.so");
        expect(&counted.says(&["from libqmpi.so to libqmpi.so"]).counts("counter"), &[("Send", 20), ("Barrier", 20)]);
    }
}

#[test]
fn tools_that_expose_their_calls_call_each_other() {
    for t in with_tools() {
        run(&t, "./a.so(expose):./b.so(expose):./c.so(expose)").says(&[
            "a has 10 sends and 0 barriers, from ring to b.so",
            "b has 10 sends and 10 barriers, from a.so to c.so",
            "c has 10 sends and 20 barriers, from b.so to libmpi",
        ]);
        run(&t, "./a.so(expose):./b.so(expose):./c.so")
            .says(&["a has 10 sends and 0 barriers, from libqmpi.so to b.so", "c has 10 sends and 20 barriers"]);
    }
}

fn with_leaving() -> impl Iterator<Item = Case> {
    each_mpi().inspect(|t| {
        t.run(&format!(
            r#"C="$MPICC {STRICT} $FIXTURES/leaving.c -L. -Wl,--no-as-needed,-rpath,$PWD"
               $C -shared -fPIC -DHELPER -o libstack.so; $C -shared -fPIC -DLATE -o liblate.so
               for n in a b; do $C -shared -fPIC -DTOOL=\"$n\" -DONLY_$n -lstack -o $n.so; done
               $C -llate -Wl,-z,now,-z,relro -o leaving"#
        ));
    })
}

#[test]
fn a_wrapper_is_called_neither_in_a_child_nor_after_its_exit_handlers() {
    for t in with_leaving() {
        let job = t.run("qmpi run -q -t ./a.so -- $MPIEXEC -n 1 ./leaving fork");
        assert_eq!(job.lines(), ["a is asked in time from ./leaving"], "on {}", t.mpi);
    }
}

#[test]
fn a_tool_whose_library_unwinds_finds_the_program_behind_another_tool() {
    for t in with_leaving() {
        let job = t.run("qmpi run -q -t './a.so(expose):./b.so(expose)' -- $MPIEXEC -n 1 ./leaving plain");
        assert_eq!(job.lines(), ["a is asked in time from ./leaving", "b is asked in time from ./leaving"]);
    }
}

#[test]
fn an_error_handler_may_jump_out_of_a_call_that_a_tool_has_made_directly() {
    for t in with_leaving() {
        t.run("qmpi run -q -t ./a.so:./b.so -- $MPIEXEC -n 1 ./leaving jump")
            .says(&["a is asked in time", "b is asked in time"]);
    }
}
