//! QMPI left on for a whole site, through `QMPI_SITE_TOOLS` and `QMPI_SITE_OUTPUT`.

use qmpi_tests::*;
use serde_json::{Value, json};

fn site() -> Case {
    let t = Case::on_fake("mpich", "");
    t.program("barriers");
    t
}

fn report_on(t: &Case, folder: &str) -> Value {
    serde_json::from_str(&t.run(&format!("qmpi report {folder} --format json")).out).unwrap()
}

#[test]
fn the_sites_tools_come_last_whatever_the_user_selects() {
    let t = site();
    t.run("QMPI_DEBUG=1 QMPI_SITE_TOOLS=profile qmpi run -t matrix -t profile -- ./barriers 3")
        .says(&["application -> matrix -> profile -> profile#2 -> MPI"]);
    let report = t.report();
    assert_eq!(
        [&report["complete"], &report["profile#2"]["functions"]["MPI_Barrier"]["calls"]],
        [&json!(true), &json!(3)]
    );
}

#[test]
fn they_stay_behind_a_tool_that_the_program_adds_which_keeps_its_name() {
    let t = site();
    let source = r#"int main(void) { QMPI_Tool_add("log(functions=Init)"); MPI_Init(0, 0); return MPI_Finalize(); }"#;
    t.run(&format!("echo '{source}' | $MPICC -include mpi.h $(qmpi config --cflags) -include qmpi.h -xc - -o adder"));
    let job = t.run("QMPI_SITE_OUTPUT=site QMPI_SITE_TOOLS='log(as=sites,functions=Init)' LD_PRELOAD=$PRELOAD ./adder");
    // The inner tool sees the call end first.
    assert_eq!(job.err.lines().filter_map(|line| line.split(':').next()).collect::<Vec<_>>(), ["sites", "log"]);
}

#[test]
fn with_a_folder_of_their_own_they_leave_the_users_results_alone() {
    let t = site();
    t.run("QMPI_SITE_TOOLS=profile:watchdog QMPI_SITE_OUTPUT=site qmpi run -t profile:matrix -- ./barriers 3");
    assert_eq!(instances(&t.report()), ["matrix", "profile"]);
    assert_eq!(instances(&report_on(&t, "site")), ["profile", "watchdog"]);
    expect(&by_function(&report_on(&t, "site")["profile"], "calls"), &[("Barrier", 3)]);
}

#[test]
fn alone_they_print_nothing_and_leave_nothing_in_the_users_folder() {
    let job = site()
        .run("QMPI_SITE_TOOLS=profile QMPI_SITE_OUTPUT=site LD_PRELOAD=$PRELOAD ./barriers 3 && [ ! -e qmpi-results ]");
    assert_eq!(job.err, "");
}

#[test]
fn any_failure_of_theirs_is_one_warning_and_the_job_goes_on() {
    let t = site();
    t.run("cc -DOPEN_MPI -I$FIXTURES/fake -include mpi.h -shared -fPIC $(qmpi config --cflags) $EXAMPLES/tools/counter.c -o libforeign.so");
    for (settings, cause) in [
        ("QMPI_SITE_TOOLS=nonsense:other", "no tool named `nonsense`"),
        ("QMPI_SITE_TOOLS='profile('", "is not closed"),
        ("QMPI_SITE_TOOLS='trace(limit=much)'", "bad option limit=much"),
        ("QMPI_SITE_TOOLS='watchdog(abort)'", "never stops a job"),
        ("QMPI_SITE_TOOLS=./libforeign.so", "was built for Open MPI"),
        ("QMPI_SITE_TOOLS=profile:matrix QMPI_SITE_OUTPUT=/proc/none", "cannot write to the output folder"),
        ("QMPI_SITE_TOOLS=profile QMPI_OUTPUT=barriers/below", "cannot write to the output folder"),
        ("ulimit -f 4; QMPI_SITE_TOOLS=profile:trace", "stops recording"),
    ] {
        let job = t.try_run(&format!("{settings} LD_PRELOAD=$PRELOAD ./barriers 3 5"));
        job.says(&[cause]);
        assert_eq!(
            (job.code, job.out.as_str(), job.err.lines().count()),
            (5, "the barriers are done\n", 1),
            "{}",
            job.err
        );
    }
}

#[test]
fn the_others_run_when_one_of_them_cannot() {
    let t = site();
    t.run(
        "QMPI_SITE_TOOLS='nonsense:trace(limit=much):profile' QMPI_SITE_OUTPUT=site qmpi run -t matrix -- ./barriers 3",
    );
    expect(&by_function(&report_on(&t, "site")["profile"], "calls"), &[("Barrier", 3)]);
    assert_eq!(t.report()["complete"], json!(true));
}

#[test]
fn the_users_own_tools_still_stop_the_job() {
    let job = site().fails("QMPI_SITE_TOOLS=profile QMPI_TOOLS=nonsense LD_PRELOAD=$PRELOAD ./barriers 3");
    assert_eq!(job.says(&["no tool named `nonsense`"]).out, "");
}

#[test]
fn a_run_is_private_unless_the_sites_folder_is_set_group_id() {
    let t = site();
    for (mode, expected) in [("1777", "700"), ("3777", "2750")] {
        let job = format!(
            "umask 022; mkdir -m {mode} {mode}; QMPI_SITE_TOOLS=profile QMPI_SITE_OUTPUT={mode} LD_PRELOAD=$PRELOAD ./barriers 1"
        );
        assert_eq!(t.run(&format!("{job} >/dev/null; stat -c %a {mode}/*")).out.trim(), expected);
    }
}

#[test]
fn a_link_that_has_taken_the_runs_name_is_not_followed() {
    let t = site();
    let job = "PMI_JOBID=7 QMPI_SITE_TOOLS=profile QMPI_SITE_OUTPUT=site LD_PRELOAD=$PRELOAD ./barriers 1";
    t.run(&format!("{job}; run=$(echo site/*); rm -r $run; mkdir elsewhere; ln -s ../elsewhere $run; {job}; rmdir elsewhere; ls $run.2"))
        .says(&[".qrec"]);
}

#[test]
fn the_command_replaces_the_sites_own_copy_of_the_library() {
    let t = site();
    t.run("qmpi install --prefix theirs && export LD_PRELOAD=$PWD/theirs/lib/libqmpi.so QMPI_SITE_TOOLS=matrix && qmpi run -- ./barriers 3");
    expect(&by_function(&t.report()["profile"], "calls"), &[("Barrier", 3)]);
    assert_eq!(instances(&t.report()), ["matrix", "profile"]);
}
