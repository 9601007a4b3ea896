//! The report as a page. Each case makes a run, and has the tests in `web/tests` use its page in Chromium.

use qmpi_tests::*;
use xtask::synthetic::{Ending, write_profiles, write_ring};

const RECORDERS: &str = "-q -t profile -t matrix -t trace -t check";
/// The tests that hold for any run, but for the slow ones on looks and keys.
const ANY_RUN: &str = "any-run(?!.*@)";

fn write_page(t: &Case, arguments: &str) {
    t.run(&format!("qmpi report {arguments} --format html -o report.html --source"));
    t.run(&format!("qmpi report {arguments} --format json -o report.json"));
}

/// Runs the tests whose file or title matches one of these patterns.
fn in_chromium(t: &Case, patterns: &[&str]) {
    let playwright = "$ROOT/web/node_modules/.bin/playwright test --config $ROOT/web";
    t.run(&format!("QMPI_PAGES=$PWD {playwright} --grep '{}'", patterns.join("|")));
}

/// Runs the tests with this tag, and in `make test-all` those for any run too.
fn tagged_in_chromium(t: &Case, tag: &str) {
    in_chromium(t, &[tag, ANY_RUN][..if runs_all() { 2 } else { 1 }]);
}

#[test]
fn the_page_of_the_heat_example_can_be_used() {
    needs!(Program("chromium"), Program("npm"));
    let t = Case::on_open_mpi();
    t.program("heat").run(&format!("qmpi run {RECORDERS} -- $MPIEXEC -n 4 ./heat"));
    write_page(&t, "");
    let start = t.report()["trace"]["rank_times"][1].clone();
    let middle = start["startup_seconds"].as_f64().unwrap() + start["seconds"].as_f64().unwrap() / 2.0;
    let end = middle + start["seconds"].as_f64().unwrap() / 8.0;
    t.run(&format!("qmpi report --format html --ranks 1-2 --window {middle:.6}-{end:.6} -o window.html"));
    in_chromium(&t, &["heat.spec", "any-run"]);
}

#[test]
fn the_page_shows_threads_one_sided_calls_and_findings() {
    needs!(Program("chromium"), Program("npm"));
    let t = Case::on_mpich();
    for (program, mode, tag) in
        [("delays", "threads", "@threads"), ("accesses", "", "@one-sided"), ("faults", "wrong", "@findings")]
    {
        t.program(program).run(&format!("qmpi run {RECORDERS} -- $MPIEXEC -n 2 ./{program} {mode}"));
        write_page(&t, "");
        tagged_in_chromium(&t, tag);
    }
}

#[test]
fn the_page_shows_several_hosts() {
    needs!(Program("chromium"), Program("npm"), Root, Program("ip"));
    let t = Case::on_mpich();
    let job = format!("qmpi run {RECORDERS} -o $PWD/out -- $MPIEXEC -hosts a,b -n 2 ./ring");
    t.program("ring").run(&format!("bash $FIXTURES/two_hosts.sh \"{job}\""));
    write_page(&t, "gathered");
    tagged_in_chromium(&t, "@hosts");
}

#[test]
fn the_page_shows_a_truncated_trace() {
    needs!(Program("chromium"), Program("npm"));
    let t = Case::on_mpich();
    t.program("life").run("qmpi run -q -t profile -t 'trace(limit=64KiB)' -- $MPIEXEC -n 1 ./life many");
    write_page(&t, "");
    tagged_in_chromium(&t, "@truncated");
}

#[test]
fn the_page_shows_a_killed_job() {
    needs!(Program("chromium"), Program("npm"));
    let t = Case::on_open_mpi();
    let job = format!("qmpi run {RECORDERS} -t 'watchdog(timeout=1s)' -- $MPIEXEC -n 2 ./delays hang");
    let await_alarm = "for i in $(seq 200); do [ ! -e qmpi-results/*/stuck ] || break; sleep 0.1; done";
    t.program("delays").try_run(&format!("{job} & {await_alarm}; kill $!; wait"));
    write_page(&t, "");
    in_chromium(&t, &["@killed", ANY_RUN, "@look"]);
}

#[test]
fn names_stay_text_in_a_report_and_in_a_difference() {
    needs!(Program("chromium"), Program("npm"));
    let t = Case::on_mpich();
    let name = "</script><img src=x onerror=alert(1)>@data@&#<!--";
    let job = format!("qmpi run {OBSERVERS} -t ./libtally.so -- $MPIEXEC -n 2 ./control plain");
    t.library("cc", "tally").program("control").run(&format!("{job}; mv qmpi-results old; {job} '{name}'"));
    assert!(t.run("qmpi report").says(&[&name[..30]]).out.lines().all(|line| line.chars().count() <= 100));
    write_page(&t, "");
    in_chromium(&t, &["@names"]);
    t.run("for format in html json; do qmpi diff old qmpi-results --format $format -o report.$format; done");
    in_chromium(&t, &["@diff", "@look", "@keys"]);
}

fn write_ten_thousand_ranks(t: &Case) {
    write_profiles(&t.path("qmpi-results/run"), 10_000, Ending::Finished).unwrap();
    write_ring(&t.path("qmpi-results/run"), 10_000, 4).unwrap();
}

#[test]
fn ten_thousand_ranks_stay_readable() {
    needs!(Program("chromium"), Program("npm"));
    let t = Case::without_mpi();
    write_ten_thousand_ranks(&t);
    t.run("qmpi report --format html -o report.html");
    in_chromium(&t, &["@many-ranks"]);
}

#[test]
fn a_page_says_which_calls_it_has_left_out() {
    needs!(Program("chromium"), Program("npm"));
    let t = Case::without_mpi();
    write_ring(&t.path("qmpi-results/run"), 1, 1_100_000).unwrap();
    t.run("qmpi report --format html -o report.html; qmpi report --format html --window 430s-430004ms -o window.html");
    assert!(std::fs::metadata(t.path("report.html")).unwrap().len() <= 15_000_000);
    in_chromium(&t, &["@many-calls"]);
}

#[test]
fn a_window_that_cannot_be_shown_is_refused() {
    let t = Case::without_mpi();
    write_ring(&t.path("traced/run"), 2, 4).unwrap();
    write_profiles(&t.path("profiled/run"), 2, Ending::Finished).unwrap();
    t.fails("qmpi report traced --window 1-2").says(&["needs --format html"]);
    t.fails("qmpi report traced --format html --window 1-2").says(&["after the end of `trace`, which lasts 2.00 ms"]);
    t.fails("qmpi report profiled --format html --window 1-2").says(&["needs a run with `-t trace`"]);
}

#[test]
fn ten_thousand_ranks_make_a_short_report() {
    let t = Case::without_mpi();
    write_ten_thousand_ranks(&t);
    let text = t.run("qmpi report");
    assert!(text.says(&["10,000 ranks"]).out.lines().count() < 200);
    assert!(text.out.lines().all(|line| line.chars().count() <= 100));
}
