//! The three bindings.

use qmpi_tests::*;
use serde_json::{Value, json};
use std::sync::LazyLock;

const FLAGS: &str = "-g -w -fallow-argument-mismatch -ffree-line-length-none";

/// Intel's modules are for its own compiler.
fn bindings(t: &Case) -> Vec<(&'static str, u8)> {
    [("-DHEADER", 1), ("-DMODULE", 1), ("", 2)]
        .into_iter()
        .filter(|(flag, _)| t.mpi != "intel" || *flag == "-DHEADER")
        .collect()
}

/// The program `bindings.F90`, as it ran with one binding on one MPI.
struct Run {
    title: String,
    /// Its `QMPI_BINDING_` number.
    binding: u8,
    job: Outcome,
    report: Value,
}

static RUNS: LazyLock<Vec<Run>> = LazyLock::new(|| {
    let mut runs = Vec::new();
    for t in each_bound_mpi() {
        t.library("cc", "counter").library("$MPICC", "spy");
        for (flag, binding) in bindings(&t) {
            t.run(&format!("$MPIFC {FLAGS} {flag} $FIXTURES/bindings.F90 -o program"));
            let job =
                t.same_as_bare(&format!("{OBSERVERS} -t log -t ./libspy.so -t ./libcounter.so"), "-n 2 ./program");
            runs.push(Run { title: format!("{} {flag}", t.mpi), binding, job, report: t.report() });
        }
    }
    runs
});

#[test]
fn each_binding_gives_the_same_calls_once() {
    let once = "Init_thread Comm_rank Get_address Type_create_hindexed Type_commit Bcast Type_free Op_create Op_free \
        Comm_create_keyval Comm_set_attr Comm_get_attr Comm_create_errhandler Comm_set_errhandler Comm_call_errhandler \
        Comm_size Errhandler_free Comm_set_name Comm_get_name Waitany Waitall Pcontrol Wtick Barrier Finalize";
    let expected = once.split(' ').map(|name| (name, 2)).chain([("Allreduce", 4), ("Send", 1), ("Recv", 1)]);
    let expected = expected.map(|(name, count)| (format!("MPI_{name}"), count)).collect();
    for Run { title, job, .. } in &*RUNS {
        assert_eq!(job.counts("counter"), expected, "{title}");
    }
}

#[test]
fn tools_see_the_c_values_of_fortran_arguments() {
    for Run { binding, job, .. } in &*RUNS {
        job.says(&[
            &format!("spy allreduce binding={binding} in_place=1 world=1 int=1"),
            "spy recv ignored=1",
            "spy name [padded]",
            "spy set_attr world=1",
            "spy pcontrol 1 -",
            "handled on 1 T",
        ]);
    }
}

#[test]
fn the_report_has_fortrans_bytes_and_lines() {
    let send = json!(["MPI_Send", "bindings.F90", line_of("bindings.F90", "! the send")]);
    for Run { title, report, .. } in &*RUNS {
        expect(
            &by_function(&report["profile"], "bytes"),
            &[("Allreduce", 128), ("Send", 16), ("Recv", 16), ("Bcast", 16)],
        );
        let sites = columns(&report["profile"]["sites"], &["function", "file", "line"]);
        assert!(sites.as_array().unwrap().contains(&send), "{title}: {sites}");
        assert_eq!(report["check"]["findings"], json!([]), "{title}");
    }
}

#[test]
fn the_datatype_made_for_an_array_section_leaves_nothing_behind() {
    for t in each_bound_mpi().filter(|t| t.mpi != "intel") {
        t.run(&format!("$MPIFC {FLAGS} $FIXTURES/sections.f90 -o program"));
        t.same_as_bare(OBSERVERS, "-n 2 ./program").says(&["1 3 5 0.5 2.5"]);
        let report = t.report();
        expect(&by_function(&report["profile"], "bytes"), &[("Send", 3 * 4 + 2 * 8), ("Recv", 3 * 4 + 2 * 8)]);
        assert_eq!(report["check"]["findings"], json!([]), "on {}", t.mpi);
    }
}

#[test]
fn large_count_forms_are_seen_as_such() {
    for t in each_mpi().filter(|t| t.mpi.starts_with("mpich")) {
        t.library("$MPICC", "spy").run(&format!("$MPIFC {FLAGS} -DLARGE $FIXTURES/bindings.F90 -o program"));
        t.same_as_bare("-t profile -t ./libspy.so", "-n 2 ./program").says(&["spy bcast bottom=0 large=1"]);
        expect(&by_function(&t.report()["profile"], "calls"), &[("Bcast", 4)]);
    }
}

#[test]
fn a_fortran_plugin_opened_after_c_has_started_mpi_is_intercepted() {
    // Intel's binding crashes in such a plugin without us too.
    for t in each_bound_mpi().filter(|t| t.mpi != "intel") {
        // The tool brings a library that calls MPI, so each later object is looked at before its constructors.
        t.run(
            "cc -DHOST $FIXTURES/loading.c -o host && $MPICC -shared -fPIC $FIXTURES/loading.c -o first.so && cp first.so lent.so && \
             cc -shared -fPIC $(qmpi config --cflags) $EXAMPLES/tools/counter.c -Wl,--no-as-needed ./lent.so -o lender.so",
        );
        for (flag, _) in bindings(&t) {
            t.run(&format!("$MPIFC {FLAGS} -DPLUGIN {flag} -shared -fPIC $FIXTURES/bindings.F90 -o second.so"));
            for tools in ["", "-t profile -t ./lender.so"] {
                t.same_as_bare(tools, "-n 2 ./host ./first.so ./second.so");
                expect(
                    &by_function(&t.report()["profile"], "calls"),
                    &[("Barrier", 6), ("Allreduce", 4), ("Comm_set_attr", 2), ("Comm_f2c", 0)],
                );
            }
        }
    }
}

#[test]
fn the_module_and_the_externals_make_every_application_call() {
    for t in each_bound_mpi() {
        t.library("$MPICC", "spy").run(&format!(
            "$MPIFC -Wall -Werror -Wno-missing-include-dirs -c $(qmpi config --fortran-module) && $MPIFC {FLAGS} $FIXTURES/annotated.F90 qmpi.o -o module && \
             $MPIFC {FLAGS} -DEXTERNALS $(qmpi config --cflags) $FIXTURES/annotated.F90 $(qmpi config --libs) -o externals"
        ));
        t.run("$MPIEXEC -n 1 ./module").says(&["codes 1 1 1 1 1 1 1 1 1 0", "kept 0 F F QMPI is not loaded"]);
        for program in ["externals", "module"] {
            let job = t.run(&format!("qmpi run -- $MPIEXEC -n 1 ./{program}"));
            job.says(&[
                "codes 0 0 0 0 0 0 0 0 1 2 profile spy",
                "spy command 3 [solve] spy command 4 [solve] spy command 2 [] spy value load=2.5 spy user 7",
            ]);
            expect(&by_function(&t.report()["profile"]["regions"]["solve"], "calls"), &[("Barrier", 1)]);
            if program == "module" {
                job.says(&[
                    "kept 42 T T success deleted 1 4 42 5 deleted 11 3 43 5",
                    "completed 7 44 5 deleted 11 4 44 5 operation T T",
                ]);
            }
        }
    }
}
