//! What `qmpi doctor` says about options and folders. `cases/launchers.rs` has what it says about launchers.

use qmpi_tests::*;

#[test]
fn an_options_value_is_judged_by_its_tool() {
    let t = Case::without_mpi();
    t.run("qmpi doctor -t 'trace(limit=10 MiB)' -t 'watchdog(timeout=5min)'").says(&["the tool trace can be used"]);
    t.fails("qmpi doctor -t 'trace(limit=much)' -t 'log(functions=Sned)' -t profile").says(&[
        "problem the tool `trace` cannot start: bad option limit=much",
        "no MPI function matches `Sned`",
        "the tool profile can be used",
    ]);
}

#[test]
fn the_output_folder_is_judged_and_not_made() {
    let t = Case::without_mpi();
    t.run("qmpi doctor -o new/results && [ -z \"$(ls)\" ]").says(&["new/results can be written"]);
    t.fails("qmpi doctor -o /proc/none").says(&["problem cannot write to the output folder /proc/none"]);
}

#[test]
fn the_sites_tools_and_their_folder_are_judged_too() {
    let t = Case::without_mpi();
    t.fails("mkdir -m 777 site; QMPI_SITE_TOOLS='profile:watchdog(abort)' QMPI_SITE_OUTPUT=site qmpi doctor").says(&[
        "ok in QMPI_SITE_TOOLS, the tool profile can be used",
        "problem in QMPI_SITE_TOOLS, the tool `watchdog` cannot start",
        "give the folder the mode 1777",
    ]);
}
