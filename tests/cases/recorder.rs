//! The one recorder behind the bundled tools: their groups, where a thread stands, and the events of windows and files.

use qmpi_tests::*;
use serde_json::{Value, json};

/// A report without what depends on timing.
fn counts(report: &Value) -> Value {
    let mut sites =
        columns(&report["profile"]["sites"], &["line", "function", "calls", "bytes"]).as_array().unwrap().clone();
    sites.sort_by_key(Value::to_string);
    let findings = columns(&report["check"]["findings"], &["kind", "line", "ranks", "count"]);
    json!([
        report["complete"],
        sites,
        report["matrix"],
        report["trace"]["calls"],
        report["trace"]["messages"],
        findings
    ])
}

#[test]
fn each_tool_finds_the_same_alone_beside_the_others_and_apart_from_them() {
    for t in each_mpi() {
        t.program("traffic").program("faults").program("pauses").library("cc", "counter");
        for job in ["-n 3 ./traffic", "-n 2 ./faults more", "-n 2 ./pauses messages"] {
            let report_of = |tools: &str| {
                t.run(&format!("qmpi run -q -t {tools} -- $MPIEXEC {job}"));
                t.report()
            };
            let mut alone = json!({"complete": true});
            for tool in ["profile", "matrix", "trace", "check"] {
                alone[tool] = report_of(tool)[tool].take();
            }
            for tools in ["profile:matrix:trace:check:watchdog", "check:profile:./libcounter.so:trace:matrix"] {
                assert_eq!(counts(&report_of(tools)), counts(&alone), "{job} under {tools} on {}", t.mpi);
            }
        }
    }
}

#[test]
fn a_foreign_tools_time_is_charged_only_to_those_before_it() {
    let t = Case::on_mpich();
    let slow = "int MPI_Barrier(MPI_Comm comm) { usleep(300000); return PMPI_Barrier(comm); }";
    t.program("barriers")
        .run(&format!("echo '{slow}' | $MPICC -include mpi.h -include unistd.h -shared -fPIC -xc - -o libslow.so"));
    t.run("qmpi run -t 'profile(as=outer):matrix:./libslow.so:trace:profile(as=inner)' -- $MPIEXEC -n 1 ./barriers 1");
    let report = t.report();
    let [outer, inner] =
        ["outer", "inner"].map(|name| report[name]["functions"]["MPI_Barrier"]["seconds"].as_f64().unwrap());
    assert!(outer - inner > 0.29, "{outer} and {inner}");
}

/// Builds `./stuck`, which runs a statement and then deadlocks in `MPI_Recv` on line 3.
fn with_deadlock_after(t: &Case, statement: &str) {
    let source = format!(
        "int main(void) {{ int rank; MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, &rank);
         {statement};
         MPI_Recv(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }}"
    );
    std::fs::write(t.path("stuck.c"), source).unwrap();
    t.run("$MPICC -g $(qmpi config --cflags) -include mpi.h -include qmpi.h stuck.c -o stuck");
}

/// What `qmpi status` prints once it has this phrase, or else after 20 seconds.
fn status_with(t: &Case, tools: &str, phrase: &str) -> Outcome {
    let poll = format!(
        "for i in $(seq 100); do qmpi status >status 2>&1 && grep -q '{phrase}' status && break; sleep 0.2; done"
    );
    t.run(&format!(
        "rm -rf qmpi-results; qmpi run -q {tools} -- $MPIEXEC -n 2 ./stuck & {poll}; kill $!; wait; cat status"
    ))
}

#[test]
fn status_finds_a_deadlock_while_any_tool_is_on() {
    for t in each_mpi() {
        with_deadlock_after(&t, r#"QMPI_Control("trace", QMPI_CONTROL_OFF, 0)"#);
        for tools in ["-t profile -t trace", "-t profile -t 'trace(off)'", "-t trace -t 'log(off)' -t profile"] {
            status_with(&t, tools, "Deadlock")
                .says(&["ranks 0-1: in MPI_Recv at stuck.c:3", "rank 0 -> rank 1 -> rank 0"]);
        }
    }
}

#[test]
fn status_says_so_when_every_tool_is_off() {
    let t = Case::on_mpich();
    with_deadlock_after(&t, "MPI_Pcontrol(0)");
    status_with(&t, "-t profile -t trace", "0-1: not known")
        .says(&["ranks 0-1: not known, since recording is switched off"]);
}

#[test]
fn a_call_that_a_tool_makes_inside_another_leaves_the_thread_in_the_outer_one() {
    let t = Case::on_mpich();
    with_deadlock_after(&t, "");
    let tool = "int MPI_Recv(void *b, int n, MPI_Datatype t, int s, int g, MPI_Comm c, MPI_Status *status) {
        int size; PMPI_Comm_size(c, &size); for (;;) pause(); }";
    t.run(&format!("echo '{tool}' | $MPICC -include mpi.h -include unistd.h -shared -fPIC -xc - -o libasks.so"));
    status_with(&t, "-t 'profile:./libasks.so(expose):trace'", "Deadlock")
        .says(&["ranks 0-1: in MPI_Recv at stuck.c:3"]);
}

#[test]
fn the_exports_show_one_sided_calls_io_and_nonblocking_collectives() {
    needs!(Program("otf2-print"));
    for t in each_mpi() {
        t.program("accesses").run("qmpi run -t trace:check -- $MPIEXEC -n 2 ./accesses").says(&["No findings"]);
        t.run("qmpi export --format perfetto -o p && qmpi export --format otf2 -o o && otf2-print --warnings-as-errors o/traces.otf2");
        let found = t.run("python $FIXTURES/read_accesses.py p o/traces.otf2").out;
        let expected = [
            "perfetto one-sided target=1 written=16 read=0",
            "perfetto one-sided target=1 written=8 read=0",
            "perfetto one-sided target=1 written=0 read=12",
            "perfetto complete one-sided",
            "perfetto one-sided target=1 written=0 read=4",
            "perfetto collective ranks=2 sent=16 received=16",
            "perfetto complete collective",
            "perfetto file access written=16 read=0 file=data.bin",
            "perfetto file access written=0 read=8 file=data.bin",
            "perfetto complete file access",
            "otf2 RmaPut MPI Rank 1 16",
            "otf2 RmaAtomic MPI Rank 1 8",
            "otf2 RmaOpCompleteBlocking of RmaPut",
            "otf2 RmaOpCompleteBlocking of RmaAtomic",
            "otf2 RmaGet MPI Rank 1 12",
            "otf2 RmaOpCompleteNonBlocking of RmaGet",
            "otf2 RmaGet MPI Rank 1 4",
            "otf2 RmaOpCompleteBlocking of RmaGet",
            "otf2 NonBlockingCollectiveRequest",
            "otf2 NonBlockingCollectiveComplete of NonBlockingCollectiveRequest",
            "otf2 IoOperationBegin data.bin IoOperationMode.WRITE 16",
            "otf2 IoOperationComplete of IoOperationBegin",
            "otf2 IoOperationBegin data.bin IoOperationMode.READ 8",
            "otf2 IoOperationIssued of IoOperationBegin",
            "otf2 IoOperationComplete of IoOperationBegin",
        ];
        assert_eq!(found.lines().collect::<Vec<_>>(), expected, "on {}", t.mpi);
    }
}

#[test]
fn a_job_makes_two_files_for_its_host_and_a_ranks_folder_only_for_a_tool_that_asks() {
    for t in each_mpi() {
        let list = "cd qmpi-results/* && ls | sed 's/.*[.]/./' && rm -r ../../qmpi-results";
        let files = |tools: &str| t.run(&format!("qmpi run -q {tools} -- $MPIEXEC -n 3 ./ring >/dev/null && {list}"));
        t.program("ring");
        assert_eq!(files(&format!("{OBSERVERS} -t 'log(off)'")).lines(), [".json", ".qrec", ".ranks"]);
        assert_eq!(files("-t profile -t 'log(file,ranks=1)'").lines(), [".json", ".qrec", ".ranks", "1"]);
    }
}

#[test]
fn a_rank_that_is_killed_leaves_its_records_and_harms_no_other_on_its_host() {
    for t in each_mpi() {
        t.program("barriers")
            .fails("qmpi run -t profile:trace -- $MPIEXEC -n 1 ./barriers 20000 wait : -n 1 ./barriers 20000 kill");
        let report = t.report();
        assert_eq!(report["run"]["problems"], json!([]), "on {}", t.mpi);
        expect(&by_function(&report["profile"], "calls"), &[("Barrier", 40_000)]);
    }
}
