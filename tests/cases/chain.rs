//! Choosing tools, the examples, and control.

use qmpi_tests::*;
use serde_json::json;

const RING: &[(&str, u64)] =
    &[("Init", 2), ("Send", 20), ("Recv", 20), ("Allreduce", 2), ("Finalize", 2), ("Comm_size", 2)];

#[test]
fn tools_in_c_and_rust_each_see_every_call_once() {
    for t in each_mpi() {
        t.program("ring").library("cc", "counter").library("$MPICC", "spy");
        let tools = "-t ./libspy.so -t ' Profile , matrix:' -t ./libcounter.so -t $RUST_EXAMPLES/libcounter.so -t 'profile(as=one, RANKS=1)'";
        let job = t.same_as_bare(tools, "-n 2 ./ring");
        let report = t.report();
        expect(&job.counts("counter"), RING);
        assert_eq!(job.counts("counter"), job.counts("counter#2"));
        assert_eq!(job.counts("counter"), by_function(&report["profile"], "calls"));
        expect(&by_function(&report["one"], "calls"), &[("Send", 10)]);
    }
}

#[test]
fn a_tool_hears_of_the_start_the_stop_and_the_finish() {
    for t in each_mpi() {
        let job = t.program("ring").library("$MPICC", "spy").run("qmpi run -t ./libspy.so -- $MPIEXEC -n 2 ./ring");
        job.says(&["spy start 1 greeting=hello", "spy stop 0", "spy finish 1"]);
    }
}

#[test]
fn the_report_has_the_rings_messages_at_their_line() {
    for t in each_mpi() {
        t.program("ring").run("qmpi run -t profile -t matrix -- $MPIEXEC -n 2 ./ring").says(&["MPI takes"]);
        let report = t.report();
        assert_eq!([&report["ranks"], &report["complete"]], [&json!(2), &json!(true)]);
        assert_eq!(
            columns(&report["matrix"]["pairs"], &["from", "to", "messages", "bytes"]),
            json!([[0, 1, 10, 40], [1, 0, 10, 40]])
        );
        let send = &report["profile"]["functions"]["MPI_Send"];
        assert_eq!(send["sizes"], json!([{"min_bytes": 4, "max_bytes": 7, "messages": 20}]));
        assert_eq!([&send["bytes"], &send["per_rank"]["calls"]["mean"]], [&json!(80), &json!(10.0)]);
        let sites = columns(&report["profile"]["sites"], &["function", "file", "line", "calls"]);
        assert!(
            sites.as_array().unwrap().contains(&json!(["MPI_Send", "ring.c", line_of("ring.c", "MPI_Send"), 20])),
            "{sites}"
        );
    }
}

#[test]
fn the_timer_and_the_tool_that_changes_a_call_work_in_both_languages() {
    for t in each_mpi() {
        t.program("ring").library("cc", "counter").library("cc", "timer").library("cc", "synchronous");
        for folder in [".", "$RUST_EXAMPLES"] {
            let tools = format!(
                "-t \"{folder}/libtimer.so(ms=0)\" -t ./libcounter.so -t {folder}/libsynchronous.so -t ./libcounter.so"
            );
            let job = t.same_as_bare(&tools, "-n 2 ./ring");
            job.says(&[
                "timer: rank 0: MPI_Recv of 4 bytes with rank 1",
                "timer: rank 1: MPI_Send of 4 bytes with rank 0",
            ]);
            expect(&job.counts("counter"), &[("Send", 20), ("Ssend", 0)]);
            expect(&job.counts("counter#2"), &[("Send", 0), ("Ssend", 20)]);
        }
    }
}

#[test]
fn the_variables_are_enough_preloaded_linked_or_per_rank() {
    for t in each_mpi() {
        t.program("ring").library("cc", "counter").run(
            "mkdir tools && mv libcounter.so tools && $MPICC $EXAMPLES/programs/ring.c $(qmpi config --libs) -o linked",
        );
        for job in [
            "$MPIEXEC -n 2 env LD_PRELOAD=$PRELOAD ./ring",
            "$MPIEXEC -n 2 ./linked",
            "$MPIEXEC -n 2 qmpi run -- ./ring",
        ] {
            let job = t.run(&format!("rm -rf out; QMPI_DEBUG=1 QMPI_OUTPUT=out QMPI_TOOL_PATH=:/none:$PWD/tools QMPI_TOOLS=counter:profile {job}"));
            expect(
                &job.says(&["chain: application -> counter -> profile -> MPI", "with the ABI of"]).counts("counter"),
                RING,
            );
            assert_eq!(t.run("ls out | wc -l; cat out/*/*.ranks").lines(), ["0", "1", "1"]);
        }
    }
}

#[test]
fn a_bad_tool_stops_the_job_with_its_cause() {
    for t in each_mpi() {
        t.program("ring")
            .library("$MPICC -DNEWER", "spy")
            .library("cc -DSTUB", "loading")
            .library("cc", "timer")
            .library("cc", "counter");
        let many = vec!["relax"; 65].join(":");
        let cases: [(&str, &[&str]); 13] = [
            ("profile.something", &["no tool named `profile.something`"]),
            ("profil", &["no tool named `profil`", "Searched", "Did you mean `profile`?"]),
            ("libcounter.so", &["write ./libcounter.so"]),
            ("./absent.so", &["no such file"]),
            ("$EXAMPLES/programs/ring.c", &["not a 64-bit ELF library"]),
            ("$(cc -print-file-name=libm.so.6)", &["it is not a tool"]),
            ("./libspy.so", &["newer tool API version 99"]),
            ("trace(limt=1)", &["no option `limt`", "Did you mean `limit`?"]),
            ("trace(limit=much)", &["bad option limit=much"]),
            ("./libtimer.so(ms=x)", &["`timer` cannot start: the option ms must be a number"]),
            ("profile(ranks=2-1)", &["`2-1` is no rank"]),
            ("profile(as=x):matrix(as=X)", &["is taken"]),
            (&many, &["more than 64 tools"]),
        ];
        for (list, phrases) in cases {
            for job in [
                format!("qmpi run -t \"{list}\" -- ./ring"),
                format!("QMPI_TOOLS=\"{list}\" LD_PRELOAD=$PRELOAD ./ring"),
            ] {
                assert_eq!(t.fails(&job).says(phrases).out, "");
            }
        }
        t.fails("qmpi run -t 'trace(limit=much)' -- $MPIEXEC -n 2 ./ring").says(&["bad option"]);
    }
}

#[test]
fn a_tool_for_another_mpi_is_refused_and_both_are_named() {
    for (t, other) in [(Case::on_mpich(), Case::on_open_mpi()), (Case::on_open_mpi(), Case::on_mpich())] {
        other.beside(t.program("ring")).library("$MPICC", "spy").library("$MPICC '-DNAME=\"p\"'", "pmpi");
        for tool in ["./libspy.so", "./libpmpi.so"] {
            t.fails(&format!("qmpi run -t {tool} -- $MPIEXEC -n 2 ./ring")).says(&[
                "was built for",
                "MPICH",
                "Open MPI",
            ]);
            t.fails(&format!("qmpi doctor -t {tool} ./ring")).says(&["it can be intercepted", "was built for"]);
        }
    }
}

#[test]
fn a_tools_panic_ends_the_job_and_names_the_tool() {
    for t in each_mpi() {
        t.program("ring")
            .fails("qmpi run -t \"$RUST_EXAMPLES/libcounter.so(limit=3)\" -- $MPIEXEC -n 2 ./ring")
            .says(&["the tool `counter` panicked", "too many calls"]);
    }
}

#[test]
fn a_count_that_no_longer_fits_is_an_mpi_error() {
    for t in each_mpi() {
        t.program("ring").library("$MPICC", "spy").library("$MPICC '-DNAME=\"p\"'", "pmpi");
        let job = t.fails("qmpi run -t './libspy.so(overflow)' -t ./libpmpi.so -- ./ring");
        assert!(job.out.is_empty() && job.err.to_lowercase().contains("count"), "{}", job.err);
    }
}

#[test]
fn tools_are_added_and_commands_reach_only_their_target() {
    for t in each_mpi() {
        t.program("control").library("$MPICC", "spy");
        let results = |outcome: &Outcome| {
            outcome.out.lines().filter_map(|line| line.rsplit_once("): ")?.1.parse().ok()).collect::<Vec<u8>>()
        };
        assert_eq!(results(&t.run("$MPIEXEC -n 1 ./control add")), [1; 10]);
        let job = t.run("qmpi run -t ./libspy.so -- $MPIEXEC -n 1 ./control add");
        assert_eq!(results(&job), [0, 1, 6, 3, 0, 2, 4, 0, 1, 1]);
        job.says(&[
            "tool 0: spy tool 1: added QMPI",
            "added user 7 spy command 2 [] added command 2 [] spy pcontrol 1 name added pcontrol 1 name",
        ]);
        assert!(!job.err.contains("spy user"));
    }
}

#[test]
fn bundled_tools_obey_regions_values_and_switches() {
    for t in each_mpi() {
        t.program("control");
        let job = t.run("qmpi run -t profile:matrix:trace -- $MPIEXEC -n 2 ./control deep");
        job.says(&["unmatched end of the region \"never begun\"", "depth 256", "a region was refused"]);
        let report = t.report();
        let profile = &report["profile"];
        expect(&by_function(profile, "calls"), &[("Barrier", 6)]);
        expect(&by_function(&profile["regions"]["outer"], "calls"), &[("Barrier", 4), ("Sendrecv_replace", 2)]);
        expect(&by_function(&profile["regions"]["inner"], "calls"), &[("Barrier", 2), ("Sendrecv_replace", 2)]);
        assert_eq!(
            columns(&report["matrix"]["regions"]["inner"]["pairs"], &["from", "bytes"]),
            json!([[0, 4], [1, 4]])
        );
        assert_eq!(report["matrix"]["collectives"]["MPI_Barrier"]["calls"], 8);
        assert_eq!(
            columns(&json!([profile["values"]["load"]]), &["min", "max", "max_rank", "imbalance"]),
            json!([[1.0, 3.0, 1, 1.5]])
        );
    }
}

#[test]
fn a_rust_application_adds_a_tool_and_marks_a_region() {
    let t = Case::on_mpich();
    t.run("LD_PRELOAD=$PRELOAD:$MPI_LIBRARY $RUST_EXAMPLES/application").says(&["tools: [\"mine\"]"]);
    expect(&by_function(&t.report()["mine"]["regions"]["start"], "calls"), &[("Init", 1), ("Finalize", 0)]);
}

#[test]
fn names_are_refused_just_past_their_limits() {
    let t = Case::on_mpich();
    t.program("control").run("qmpi run -- ./control limits").says(&[
        "65536 values 65536 regions",
        "a value was refused, past the limits of 65536 values, 1024 bytes a name",
        "a region was refused",
    ]);
    let job = |length| format!("qmpi run -t 'profile(as={})' -- true", "n".repeat(length));
    t.run(&job(100));
    t.fails(&job(101)).says(&["is longer than 100 bytes"]);
}
