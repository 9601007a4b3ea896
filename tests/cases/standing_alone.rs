//! A run needs nothing but itself: not its program, nor its place, nor its machine.

use qmpi_tests::*;
use serde_json::{Value, json};

const BUILD: &str = "cp $EXAMPLES/programs/ring.c . && $MPICC -g ring.c -o ring";
/// Without the command, so that no names are stored.
const RUN_BY_HAND: &str = "$MPIEXEC -n 2 env QMPI_TOOLS=profile LD_PRELOAD=$PRELOAD ./ring";

/// Without the run's path.
fn report_on(t: &Case, path: &str) -> Value {
    let mut report: Value = serde_json::from_str(&t.run(&format!("qmpi report {path} --format json")).out).unwrap();
    report["run"]["path"].take();
    report
}

fn line_of_send(report: &Value) -> Value {
    report["profile"]["sites"].as_array().unwrap().iter().find(|site| site["function"] == "MPI_Send").unwrap()["line"]
        .clone()
}

#[test]
fn the_report_is_the_same_after_the_program_is_deleted_and_the_run_is_moved_or_packed() {
    for t in each_mpi() {
        t.run(&format!("{BUILD} && qmpi run -q {OBSERVERS} -- $MPIEXEC -n 2 ./ring && cp -r qmpi-results untouched"));
        let before = t.run("qmpi report").out;
        let before_as_json = report_on(&t, "qmpi-results");
        assert!(line_of_send(&before_as_json).is_u64());
        t.run(
            "rm -r ring ring.c qmpi-results && mv untouched/* 'moved here' && tar -czf 'the run.tar.gz' 'moved here'",
        );
        t.run("tar -czf inside.tgz -C 'moved here' .");
        for path in ["'moved here'", "'the run.tar.gz'", "inside.tgz"] {
            assert_eq!(report_on(&t, path), before_as_json, "{path} on {}", t.mpi);
            assert_eq!(t.run(&format!("qmpi report {path}")).out, before);
        }
        t.run("qmpi export inside.tgz --format perfetto -o p && grep -q ring.c: p");
    }
}

#[test]
fn the_first_report_stores_the_names_and_they_outlast_a_rebuild() {
    let t = Case::on_mpich();
    t.run(&format!("{BUILD} && {RUN_BY_HAND}"));
    let before = t.report();
    t.run("sed -i '1i /* Every line moves down. */' ring.c && $MPICC -g ring.c -o ring");
    assert!(line_of_send(&before).is_u64());
    assert_eq!(t.report(), before);
}

#[test]
fn a_binary_with_another_build_id_gives_no_lines_and_the_report_says_so() {
    let t = Case::on_mpich();
    t.run(&format!("{BUILD} && {RUN_BY_HAND} && mv ring kept"));
    t.run("sed -i '1i /* Every line moves down. */' ring.c && $MPICC -g ring.c -o ring && touch -r kept ring");
    t.run("qmpi report").says(&["ring has changed since the run (its build id differs)"]);
    assert_eq!(line_of_send(&t.report()), Value::Null);
    t.run("cp kept ring");
    assert!(line_of_send(&t.report()).is_u64() && t.report()["run"]["notes"] == json!([]));
}

#[test]
fn separate_debug_files_are_found() {
    let t = Case::on_mpich();
    let id = "$(readelf -n ring | awk '/Build ID/ {print $3}')";
    for (flags, install) in [
        ("", "objcopy --add-gnu-debuglink=ring.debug ring && mkdir .debug && mv ring.debug .debug".to_owned()),
        ("-Wl,--build-id=none", "objcopy --add-gnu-debuglink=ring.debug ring".to_owned()),
        ("", format!("mkdir -p cache/{id} && mv ring.debug cache/{id}/debuginfo")),
    ] {
        t.run(&format!(
            "rm -rf .debug qmpi-results && {BUILD} {flags} && objcopy --only-keep-debug ring ring.debug && strip ring"
        ));
        t.run(&format!("{install} && {RUN_BY_HAND} && DEBUGINFOD_CACHE_PATH=cache qmpi report")).says(&["ring.c:"]);
    }
}

#[test]
fn a_run_says_who_started_it_how_and_where_and_keeps_no_secret() {
    for t in each_mpi() {
        let settings = "SLURM_JOB_ID=4711 OMP_PLACES=cores API_TOKEN=hunter2";
        let now = || t.run("date -u +%FT%TZ").out.trim().to_owned();
        let before = now();
        t.program("ring").run(&format!("qmpi run -- $MPIEXEC -n 2 env {settings} taskset -c 0 ./ring 'two words' ''"));
        let (run, here) = (t.report()["run"].take(), t.run("id -un; pwd -P; hostname").out);
        let [user, directory, host] = here.lines().collect::<Vec<_>>()[..] else { panic!("{here}") };
        assert_eq!(
            json!([run["user"], run["job"], run["command"], run["directory"], run["settings"]["OMP_PLACES"]]),
            json!([user, "4711", ["./ring", "two words", ""], directory, "cores"])
        );
        assert!((before.as_str()..=now().as_str()).contains(&run["started"].as_str().unwrap()), "{run}");
        assert_eq!(columns(&run["processes"], &["rank", "host", "cpus"]), json!([[0, host, "0"], [1, host, "0"]]));
        let process = &run["processes"][1];
        assert!(process["cpu_seconds"].as_f64().unwrap() > 0.0 && process["peak_bytes"].as_u64().unwrap() > 1 << 20);
        t.run("qmpi report && ! grep -r hunter2 qmpi-results")
            .says(&["QMPI: ./ring 'two words' '' on 2 ranks", "as job 4711"]);
    }
}

#[test]
fn a_python_script_has_its_name() {
    let t = Case::on_mpich();
    t.run("echo 'from mpi4py import MPI' >app.py && qmpi run -- $MPIEXEC -n 1 python app.py")
        .says(&["QMPI: python app.py on 1 rank"]);
}
