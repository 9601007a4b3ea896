//! Attributes, shared ownership, `relax` and `bigcount`.

use qmpi_tests::*;
use serde_json::json;

#[test]
fn the_examples_and_the_model_hold_with_and_without_tools() {
    let cases = [
        ("completion", 1, "each callback ran once"),
        ("op_function", 1, "the result is 42"),
        ("inner_comm", 2, "made 2, freed 2"),
        ("model", 1, "the model holds"),
        ("stand_ins", 1, "each was completed once"),
    ];
    for t in each_transport() {
        for (name, ranks, phrase) in cases {
            t.program(name).run(&format!("$MPIEXEC -n {ranks} env LD_PRELOAD=$PRELOAD ./{name}")).says(&[phrase]);
            t.run(&format!("qmpi run {OBSERVERS} -- $MPIEXEC -n {ranks} ./{name}")).says(&[phrase]);
            // The first shows a request that completes with an error, by a receive that is too small.
            let expected = if name == "completion" { json!([["invalid-argument"]]) } else { json!([]) };
            assert_eq!(columns(&t.report()["check"]["findings"], &["kind"]), expected, "{name} on {}", t.mpi);
        }
        t.run("$MPIEXEC -n 1 env LD_PRELOAD=$PRELOAD ./stand_ins behind").says(&["each was completed once"]);
    }
}

#[test]
fn sends_that_are_complete_at_once_each_keep_their_own_attribute() {
    for t in each_transport() {
        t.program("tiny_sends");
        for when in ["", "late"] {
            t.run(&format!("$MPIEXEC -n 2 env LD_PRELOAD=$PRELOAD ./tiny_sends {when}")).says(&["deleted once"]);
            t.run(&format!("qmpi run {OBSERVERS} -- $MPIEXEC -n 2 ./tiny_sends {when}")).says(&["deleted once"]);
            assert_eq!(t.report()["check"]["findings"], json!([]), "on {}", t.mpi);
        }
    }
}

#[test]
fn a_sessions_attribute_is_deleted_while_its_file_still_works() {
    for t in each_mpi() {
        let job = t.program("session_file").run("qmpi run -- $MPIEXEC -n 2 ./session_file");
        if t.is_open_mpi_4() {
            job.says(&["has no sessions"]);
        } else {
            assert_eq!(t.run("cat session.log").out, "ab");
        }
    }
}

#[test]
fn an_earlier_free_is_local_and_callbacks_come_newest_first() {
    for t in each_mpi() {
        let job = t.program("owners").run("$MPIEXEC -n 2 env LD_PRELOAD=$PRELOAD ./owners");
        assert_eq!(job.says(&["past the limit of 4096 at one time"]).lines(), ["4096 keys"; 2]);
    }
}

#[test]
fn a_library_keeps_a_communicator_that_mpi4py_frees() {
    for t in each_bound_mpi() {
        t.library("$MPICC", "keeper")
            .run("qmpi run -t profile:check -- $MPIEXEC -n 2 python $EXAMPLES/handles/keeper.py")
            .says(&["counts 2 ranks"]);
        let report = t.report();
        expect(&by_function(&report["profile"], "calls"), &[("Comm_dup", 2), ("Comm_free", 4)]);
        assert_eq!(report["check"]["findings"], json!([]));
    }
}

#[test]
fn relax_lets_null_and_predefined_handles_be_freed() {
    for t in each_mpi() {
        let job = t.program("frees").run("qmpi run -t relax -- $MPIEXEC -n 1 ./frees all");
        let refused: Vec<&str> = job.out.lines().filter(|line| !line.ends_with(" 1")).collect();
        assert_eq!(
            (job.out.lines().count(), refused),
            (if t.is_open_mpi_4() { 16 } else { 17 }, vec!["MPI_COMM_WORLD 0", "MPI_COMM_SELF 0"])
        );
        t.same_as_bare(OBSERVERS, "-n 1 ./frees").says(&["MPI_DOUBLE_INT 0"]);
    }
}

const BUILD: &str = "$MPICC -g -Wall -Wextra -Werror $(qmpi config --cflags) $FIXTURES/counts.c";

#[test]
fn bigcount_gives_what_the_plain_and_the_native_functions_give() {
    for t in each_mpi() {
        t.run(&format!("{BUILD} -o plain && {BUILD} -DLARGE -o large"));
        let reference = t.run(if t.is_open_mpi() { "$MPIEXEC -n 2 ./plain" } else { "$MPIEXEC -n 2 ./large" });
        for threshold in [2, 5, i32::MAX] {
            let job = t.run(&format!(
                "qmpi run -t check:profile -t 'bigcount(force,threshold={threshold})' -- $MPIEXEC -n 2 ./large"
            ));
            let differing: Vec<_> = job.lines().into_iter().zip(reference.lines()).filter(|(a, b)| a != b).collect();
            assert_eq!(
                (job.lines().len(), differing),
                (reference.lines().len(), vec![]),
                "threshold {threshold} on {}",
                t.mpi
            );
            expect(&by_function(&t.report()["profile"], "calls"), &[("Allreduce", 4), ("Gatherv", 8), ("Pack", 2)]);
        }
        // Without agreement it sends nothing of its own, so one rank may call the plain forms.
        t.run("qmpi run -t 'bigcount(force,agree=no)' -- $MPIEXEC -n 1 ./plain : -n 1 ./large");
        t.run("qmpi run -t 'bigcount(force,threshold=5)' -- $MPIEXEC -n 2 ./large refused");
    }
}

#[test]
fn bigcount_moves_more_than_two_gibibytes() {
    for t in each_mpi().filter(Case::is_open_mpi) {
        t.run(&format!("{BUILD} -DLARGE -o large && qmpi run -t bigcount -- $MPIEXEC -n 2 ./large huge"));
        let script = "from mpi4py import MPI; c = MPI.COMM_WORLD; b = bytearray(2**31 + 5); b[-1] = 1 - c.rank; (c.Recv if c.rank else c.Send)(b, 1 - c.rank); assert b[-1]";
        let job = format!("$MPIEXEC -n 2 python -m mpi4py -c '{script}'");
        t.fails(&job);
        t.run(&format!("qmpi run -t profile:matrix:bigcount -- {job}"));
        assert_eq!(columns(&t.report()["matrix"]["pairs"], &["messages", "bytes"]), json!([[1, (1u64 << 31) + 5]]));
    }
}
