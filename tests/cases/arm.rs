//! Jobs for aarch64 under emulation. `make test-arm` builds what they need, and then runs other modules' jobs there too.

use qmpi_tests::*;
use serde_json::{Value, json};

const TOOLS: &str = "-t profile -t ./libpmpi.so -t matrix -t trace -t check -t ./libcounter.so";
const TRAFFIC: &str = "$MPICC -g $FIXTURES/traffic.c";

fn build_tools(t: &Case, flags: &str) {
    t.library(&format!("$MPICC '-DNAME=\"pmpi\"' {flags}"), "pmpi").library(&format!("cc {flags}"), "counter");
}

/// What is in a report whatever the times were.
fn facts(report: &Value) -> Value {
    let sites = columns(&report["profile"]["sites"], &["function", "file", "line", "calls", "bytes"]);
    let mut sites = sites.as_array().unwrap().clone();
    sites.sort_by_key(Value::to_string);
    json!({
        "complete": report["complete"],
        "sites": sites,
        "pairs": report["matrix"]["pairs"],
        "collectives": report["matrix"]["collectives"],
        "traced": [report["trace"]["calls"], report["trace"]["messages"]],
        "findings": report["check"]["findings"],
    })
}

/// Builds and runs one program on each processor, with each processor's own `qmpi`.
fn compare_with_this_machine(mpi: &str, build: &str, ranks: u32) {
    let [native, arm] = [mpi.into(), format!("{mpi}-arm")].map(|mpi| {
        let t = Case::on(&mpi);
        build_tools(&t, "");
        t.run(&format!("{build} -o program"));
        let job = t.run(&format!("qmpi run {TOOLS} -- $MPIEXEC -n {ranks} ./program"));
        assert!(job.counts("pmpi")["MPI_Send"] > 0, "on {mpi}");
        json!([job.lines(), job.counts("pmpi"), job.counts("counter"), facts(&t.report())])
    });
    assert_eq!(arm, native, "{build} on {mpi}");
    assert_eq!(arm[3]["complete"], true);
}

fn fortran(binding: &str) -> String {
    format!("$MPIFC -g -w -fallow-argument-mismatch -ffree-line-length-none {binding} $FIXTURES/bindings.F90")
}

/// The part that CI runs.
mod short {
    use super::*;

    #[test]
    #[ignore = "make test-arm-short runs it"]
    fn c_on_open_mpi_has_the_same_counts_bytes_and_lines() {
        compare_with_this_machine("openmpi", TRAFFIC, 3);
    }

    #[test]
    #[ignore = "make test-arm-short runs it"]
    fn fortran_2008_on_mpich_has_the_same_counts_bytes_and_lines() {
        compare_with_this_machine("mpich", &fortran(""), 2);
    }

    #[test]
    #[ignore = "make test-arm-short runs it"]
    fn an_unsupported_processor_gets_one_error() {
        let build = "cargo build --locked --package qmpi-core --target powerpc64le-unknown-linux-gnu";
        let failure = Case::without_mpi().fails(&format!("cd $ROOT && source scripts/portable-env.sh && {build}"));
        failure.says(&["QMPI runs on x86-64 and aarch64 Linux", "due to 1 previous error"]);
        assert_eq!(failure.err.matches("could not compile").count(), 1, "{}", failure.err);
    }
}

#[test]
#[ignore = "make test-arm runs it"]
fn every_binding_on_both_mpis_has_the_same_counts_bytes_and_lines() {
    for mpi in ["mpich", "openmpi"] {
        compare_with_this_machine(mpi, TRAFFIC, 3);
        for binding in ["-DHEADER", "-DMODULE", ""] {
            compare_with_this_machine(mpi, &fortran(binding), 2);
        }
    }
}

#[test]
#[ignore = "make test-arm runs it"]
fn results_written_with_one_size_of_page_open_with_any_other() {
    const SIZES: [u32; 3] = [4 << 10, 16 << 10, 64 << 10];
    let t = Case::on("mpich-arm");
    build_tools(&t, "");
    // Enough messages for several parts of events.
    t.run("sed 's/round < 10/round < 20000/' $EXAMPLES/programs/ring.c >ring.c && $MPICC -g ring.c -o ring");
    t.run("echo 'int getpagesize(void); int main(void) { return getpagesize() >> 10; }' | cc -xc - -o page");
    for written in SIZES {
        assert_eq!(t.try_run(&format!("QEMU_PAGESIZE={written} qemu-aarch64 ./page")).code as u32, written >> 10);
        t.run(&format!("QEMU_PAGESIZE={written} qmpi run -q {TOOLS} -- $MPIEXEC -n 2 ./ring"));
        let native = facts(&Case::without_mpi().beside(&t).report());
        assert_eq!([&native["complete"], &native["traced"][1]], [&json!(true), &json!(40_000)]);
        for read in SIZES {
            let report = t.run(&format!("QEMU_PAGESIZE={read} qmpi report --format json")).out;
            assert_eq!(facts(&serde_json::from_str(&report).unwrap()), native, "from {written} to {read}");
        }
    }
}

#[test]
#[ignore = "make test-arm runs it"]
fn tools_whose_branch_targets_and_return_addresses_are_checked_work() {
    // Debian's start-up files and its library of atomics have no landing pads.
    const GUARDED: &str = "-nostartfiles -mno-outline-atomics -Wl,-z,force-bti";
    let t = Case::on("mpich-arm");
    std::fs::write(t.path("stray.c"), "void pad(void) {}\nvoid stray(void) { ((void (*)(void))((char *)pad + 4))(); }")
        .unwrap();
    t.run(&format!("cc -O1 -shared -fPIC {GUARDED} stray.c -o libstray.so"));
    t.run("echo 'void stray(void); int main(void) { stray(); }' | cc -xc - -xnone ./libstray.so -o stray");
    t.fails("ulimit -c 0; qemu-aarch64 ./stray").says(&["Illegal instruction"]);

    build_tools(&t, GUARDED);
    t.run(&format!("$MPICC -g -Dmain=ring -shared -fPIC {GUARDED} $EXAMPLES/programs/ring.c -o libring.so"));
    t.run("echo 'int ring(int, char **); int main(int n, char **a) { return ring(n, a); }' | cc -xc - -xnone ./libring.so -o ring");
    for object in ["libpmpi.so", "libcounter.so", "libring.so"] {
        t.run(&format!("readelf -n {object}")).says(&["BTI"]);
    }
    let job = t.same_as_bare(TOOLS, "-n 2 ./ring");
    for tool in ["pmpi", "counter"] {
        expect(&job.counts(tool), &[("Send", 20), ("Recv", 20), ("Allreduce", 2)]);
    }
    let send = json!(["MPI_Send", "ring.c", line_of("ring.c", "MPI_Send"), 20, 80]);
    assert!(facts(&t.report())["sites"].as_array().unwrap().contains(&send));
}
