//! The text that the command prints for each sample in `tests/samples`. After a change that is meant, run these with
//! `INSTA_UPDATE=always`, and read the difference.

use insta::assert_snapshot;
use qmpi_tests::*;

fn printed(sample: &str, command: &str) -> String {
    let out = Case::without_mpi().run(&format!("tar -xzf $ROOT/tests/samples/{sample}.tar.gz && qmpi {command} *")).out;
    // Another program may lie where the sample's was.
    out.replace("has changed since the run, so", "is not here, so")
}

#[test]
fn the_report_of_a_correct_run() {
    assert_snapshot!(printed("format-1", "report"));
}

#[test]
fn the_report_of_a_run_that_stands_alone() {
    assert_snapshot!(printed("format-2", "report"));
}

#[test]
fn the_report_of_a_run_with_findings() {
    assert_snapshot!(printed("format-1-faults", "report"));
}

#[test]
fn the_report_of_a_deadlock() {
    assert_snapshot!(printed("format-1-deadlock", "report"));
}

#[test]
fn the_status_of_a_deadlock() {
    assert_snapshot!(printed("format-1-deadlock", "status"));
}

#[test]
fn the_report_of_a_paused_trace_that_counted_what_it_skipped() {
    assert_snapshot!(printed("format-1-paused", "report"));
}

#[test]
fn the_report_of_a_paused_trace_that_did_not() {
    assert_snapshot!(printed("format-1-paused-uncounted", "report"));
}

#[test]
fn the_list_of_tools() {
    assert_snapshot!(Case::without_mpi().run("qmpi tools").out);
}

#[test]
fn a_tools_options() {
    assert_snapshot!(Case::without_mpi().run("qmpi tools TRACE | grep -v libqmpi_trace.so").out);
}
