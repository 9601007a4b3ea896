//! `check` on wrong programs, and on their corrected twins.

use qmpi_tests::*;
use serde_json::{Value, json};

const TOOLS: &str = "-t check -t 'watchdog(timeout=500ms,abort)'";
const WITH_THREE_RANKS: [&str; 3] = ["race", "win-shared", "win-exposed"];

/// The line whose comment has this mark.
fn marked(mark: &str) -> Option<u64> {
    let text = std::fs::read_to_string(source("mistakes.c")).unwrap();
    let has_mark =
        |line: &str| line.split_once("/*").is_some_and(|(_, comment)| comment.contains(&format!(" {mark}. ")));
    text.lines().zip(1..).find(|(line, _)| has_mark(line)).map(|(_, number)| number)
}

/// Each is a mistake's name, the kind of its finding, and words of its message. In CI, the MPIs take them in turns.
fn finds(mistakes: &[(&str, &str, &str)]) {
    let mut failures = Vec::new();
    let turns = if runs_all() { 1 } else { each_mpi().count() };
    for (index, t) in each_mpi().enumerate() {
        t.program("mistakes");
        let share = mistakes.iter().skip(index % turns).step_by(turns);
        for &(name, kind, words) in share.filter(|(name, ..)| *name != "persistent" || !t.is_open_mpi()) {
            let job = format!("$MPIEXEC -n {} ./mistakes {name}", if WITH_THREE_RANKS.contains(&name) { 3 } else { 2 });
            t.run(&format!("qmpi run -q -t check -- {job} corrected"));
            let twin = t.report()["check"]["findings"].clone();
            t.try_run(&format!(
                "rm -r qmpi-results; OMPI_MCA_odls_base_sigkill_timeout=0 qmpi run -q {TOOLS} -- {job}"
            ));
            let wrong = t.report()["check"]["findings"].clone();
            let is_right = |finding: &Value| {
                (finding["kind"] == kind && finding["line"] == json!(marked(name)))
                    && marked(&format!("{name}, other")).is_none_or(|line| finding["other"]["line"] == line)
                    && finding["message"].as_str().unwrap().contains(words)
                    && finding["rule"].as_str().is_some_and(|rule| rule.ends_with('.'))
            };
            if twin != json!([]) || !wrong.as_array().unwrap().iter().any(is_right) {
                let [wrong, twin] = [wrong, twin].map(|findings| columns(&findings, &["kind", "line", "message"]));
                failures.push(format!("{name} on {}: {wrong}, and corrected {twin}", t.mpi));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn invalid_arguments_are_found_though_the_job_aborts() {
    let said = [
        ("rank", "`dest` is 2, and the ranks are 0 to 1"),
        ("tag", "`sendtag` is -7"),
        ("count", "`count` is -1"),
        ("root", "`root` is 2"),
        ("null-handle", "`comm` is a null communicator"),
        ("ignored", "`recvtype` is a null datatype"),
        ("operation", "MPI_BAND is not defined for MPI_DOUBLE"),
        ("null-buffer", "null pointer, for 4 bytes"),
        ("aliased", "overlaps"),
        ("topology", "no Cartesian topology"),
        ("uncommitted", "has not been committed"),
        ("freed", "has been freed"),
        ("small", "the buffer has 12 bytes, and the message from rank 0 has 16"),
        ("small-any", "the buffer has 12 bytes"),
    ];
    finds(&said.map(|(name, words)| (name, "invalid-argument", words)));
}

#[test]
fn deadlocks_are_found_and_those_that_mpi_has_spared_the_job() {
    finds(&[
        ("wildcards", "deadlock", "for a message from any rank"),
        ("waitany", "deadlock", "wait for each other"),
        ("finished", "deadlock", "rank 1 has finished"),
        ("barrier", "deadlock", "for rank 0 to join"),
        ("tags", "deadlock", "rank 0 has sent it a message with tag 1"),
        ("communicators", "deadlock", "on another communicator"),
        ("buffered", "potential-deadlock", "has buffered a send"),
        ("unsynchronised", "potential-deadlock", "has not synchronised a collective"),
        ("race", "race", "could have taken one from rank"),
    ]);
}

#[test]
fn every_form_of_collective_is_compared() {
    let said = [
        ("vector", "rank 0 sends 4 bytes to rank 0, which expects 8"),
        ("vector-types", "which expects MPI_FLOAT"),
        ("own-types", "which expects MPI_FLOAT"),
        ("nonblocking", "the operation differs"),
        ("persistent", "the size differs"),
        ("neighbours", "rank 0 sends 8 bytes to rank 1, which expects 16"),
    ];
    finds(&said.map(|(name, words)| (name, "collective-mismatch", words)));
}

#[test]
fn requests_and_their_buffers_are_followed() {
    finds(&[
        ("unstarted", "life-cycle", "never started"),
        ("overwritten", "leak", "never completed"),
        ("written", "buffer-changed", "the receive buffer was written to"),
        ("collective-buffer", "buffer-changed", "the send buffer was changed"),
        ("repeated", "buffer-changed", "the send buffer was changed"),
        ("empty-part", "overlap", "still pending"),
    ]);
}

#[test]
fn one_sided_calls_are_held_against_their_epochs_and_each_other() {
    finds(&[
        ("win-outside", "epoch", "no access epoch"),
        ("win-open", "epoch", "still open"),
        ("win-mixed", "epoch", "since the last fence"),
        ("win-beyond", "epoch", "the bytes 12 to 19 of rank"),
        ("win-fence", "epoch", "conflicting accesses"),
        ("win-flush", "epoch", "conflicting accesses"),
        ("win-shared", "epoch", "conflicting accesses"),
        ("win-exposed", "epoch", "conflicting accesses"),
        ("win-origin", "buffer-changed", "the send buffer was changed"),
    ]);
}

#[test]
fn calls_at_a_wrong_time_or_on_a_wrong_thread_are_found() {
    finds(&[
        ("early", "life-cycle", "has not been started"),
        ("late", "life-cycle", "has been finalized"),
        ("unfinalized", "life-cycle", "exits without finalizing"),
        ("funneled", "thread-level", "MPI_THREAD_FUNNELED"),
        ("serialized", "thread-level", "MPI_THREAD_SERIALIZED"),
    ]);
}

#[test]
fn a_race_fails_a_report_only_if_that_is_asked_for() {
    let t = Case::on_mpich();
    t.program("mistakes").run("qmpi run -q -t check -- $MPIEXEC -n 3 ./mistakes race");
    t.run("qmpi report --fail-on-findings").says(&["No findings. Warnings, which may be meant: race: MPI_Recv at"]);
    assert_eq!(t.fails("qmpi report --fail-on-warnings").code, 1);
    assert_eq!(columns(&t.report()["check"]["findings"], &["severity"]), json!([["warning"]]));
}

#[test]
fn a_suppression_leaves_out_what_it_names_and_sarif_has_the_rest() {
    let t = Case::on_mpich();
    t.run("mkdir 'my src'; cp $FIXTURES/{mistakes.c,expect.h} 'my src'; $MPICC -g my*/mistakes.c -o mistakes -pthread");
    t.run("qmpi run -q -t check -- $MPIEXEC -n 2 ./mistakes overwritten");
    t.run(r"printf '\xef\xbb\xbf# known\r\nLeak: BUFFERS\r\n' >known; echo 'leak libother*' >other; echo 'lek x' >bad");
    t.run("qmpi report --fail-on-findings --suppressions known").says(&["1 finding suppressed"]);
    t.run("QMPI_SUPPRESSIONS=known qmpi report --fail-on-findings");
    t.fails("qmpi report --suppressions bad").says(&["in bad: line 1: `lek` is no kind of finding"]);
    let sarif = t.fails("qmpi report --fail-on-findings --suppressions other --format sarif").out;
    let results = &serde_json::from_str::<Value>(&sarif).unwrap()["runs"][0]["results"];
    assert_eq!(columns(results, &["ruleId", "level"]), json!([["leak", "error"]]));
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(
        [&place["artifactLocation"]["uri"], &place["region"]["startLine"]],
        [&json!("my%20src/mistakes.c"), &json!(marked("overwritten"))]
    );
}

#[test]
fn correct_programs_that_look_wrong_have_no_finding() {
    for t in each_mpi() {
        t.program("unusual");
        for mode in ["cancel", "overtake", "asked", "asked-any", "unseen", "windows"] {
            t.run(&format!("qmpi run -q -t check -- $MPIEXEC -n 3 ./unusual {mode}"));
            assert_eq!(t.report()["check"]["findings"], json!([]), "{mode} on {}", t.mpi);
        }
    }
}
