//! `qmpi control` and `qmpi top`, on jobs that are running.

use qmpi_tests::*;
use serde_json::{Value, json};

const STEER: &str = "source $FIXTURES/steer.sh";
const QUICKLY: &str = "-t 'live(period=5ms)'";
const JOB: &str = "-- $MPIEXEC -n 2 ./steered";

/// What the ranks of `steered` have printed, summed.
fn rounds(t: &Case) -> u64 {
    t.run("cat job.out").out.lines().map(|line| line.parse::<u64>().unwrap()).sum()
}

fn waiting_at(trace: &Value, mark: &str) -> f64 {
    let waits = trace["waits"].as_array().unwrap().iter().filter(|wait| wait["line"] == line_of("steered.c", mark));
    waits.map(|wait| wait["seconds"].as_f64().unwrap()).sum()
}

#[test]
fn a_thousand_switches_among_eight_threads_leave_the_results_and_a_profile_exact() {
    for t in each_mpi() {
        let tools = "-t profile -t 'trace(off)' -t 'profile(as=window,off)' -t matrix -t check -t ./libcounter.so";
        let switches = "for i in $(seq 100); do for tool in trace window matrix check counter; do
            qmpi control $tool on; qmpi control $tool off; done; done | grep -c '2 of 2 ranks answered'";
        t.program("steered").library("cc", "counter");
        t.run(&format!("{STEER}; start {tools} {QUICKLY} {JOB} threads; {switches}; stop")).says(&["1000"]);
        let (report, rounds) = (t.report(), rounds(&t));
        expect(&by_function(&report["profile"], "calls"), &[("Isend", rounds), ("Irecv", rounds), ("Ibcast", rounds)]);
        assert_eq!(report["profile"]["regions"]["round"]["entries"], rounds);
        assert!((1..rounds).contains(&by_function(&report["window"], "calls")["MPI_Isend"]));
        assert_eq!([&report["check"]["findings"], &report["run"]["problems"]], [&json!([]); 2], "on {}", t.mpi);
    }
}

#[test]
fn several_windows_show_the_true_waiting_and_no_other() {
    for t in each_mpi() {
        let windows = "for i in 1 2 3; do
            qmpi control check on --for 150ms; qmpi control ' Trace' ON --for 310ms; sleep 0.5; done";
        t.program("steered");
        t.run(&format!("{STEER}; start -t 'trace(off)' -t 'check(off)' {QUICKLY} {JOB}; {windows}; stop"))
            .says(&["trace on for 310ms: 2 of 2 ranks answered."]);
        let report = t.report();
        let (trace, context) = (&report["trace"], format!("on {}: {report:#}", t.mpi));
        let recorded = trace["rank_times"][1]["seconds"].as_f64().unwrap();
        assert!((0.9..1.4).contains(&recorded), "{context}");
        assert!((0.6 * recorded..recorded).contains(&waiting_at(trace, "the late one")), "{context}");
        assert_eq!(waiting_at(trace, "sent long before") + waiting_at(trace, "has arrived"), 0.0, "{context}");
        assert_eq!([&report["check"]["findings"], &report["run"]["problems"]], [&json!([]); 2], "{context}");
        t.run("qmpi report --format html >page.html; qmpi export --format perfetto -o trace.json; qmpi export --format otf2 -o otf2");
        t.run("otf2-print --silent -Werror otf2/*.otf2");
    }
}

#[test]
fn a_command_for_some_ranks_switches_only_those_and_gives_no_false_waiting() {
    for t in each_mpi() {
        let commands = "qmpi control profile on --ranks 1; qmpi control trace on --ranks 1; sleep 0.2";
        t.program("steered");
        t.run(&format!("{STEER}; start -t 'profile(off):trace(off)' {QUICKLY} {JOB}; {commands}; stop"))
            .says(&["profile on: 1 of 1 rank answered."]);
        let report = t.report();
        let calls = by_function(&report["profile"], "calls");
        assert!(calls["MPI_Recv"] > 0 && !calls.contains_key("MPI_Send"), "{calls:?}");
        assert_eq!(report["trace"]["waits"], json!([]));
    }
}

#[test]
fn a_pmpi_tool_is_switched_too() {
    for t in each_mpi() {
        t.program("steered").library("$MPICC '-DNAME=\"pmpi\"'", "pmpi");
        let sends = |commands: &str| {
            let job =
                t.run(&format!("{STEER}; start -t './libpmpi.so(off)' {QUICKLY} {JOB}; sleep 0.3; {commands}; stop"));
            job.counts("pmpi").get("MPI_Send").copied().unwrap_or(0)
        };
        assert_eq!(sends("true"), 0);
        let seen = sends("qmpi control pmpi on; sleep 0.2; qmpi control pmpi off; sleep 0.3");
        assert!((1..rounds(&t) / 2 * 3 / 2).contains(&seen), "{seen} of {}", rounds(&t));
    }
}

#[test]
fn a_command_reaches_every_host_that_shares_the_folder_and_names_the_ranks_of_others() {
    needs!(Root, Program("ip"));
    for t in each_mpi().filter(|t| !["abi", "intel"].contains(&t.mpi.as_str())) {
        let hosts = if t.is_open_mpi() { "--host a,b --map-by node" } else { "-hosts a,b" };
        t.program("steered");
        let steer = |folder: &str| {
            let job = format!("start -o $PWD/{folder} -t 'profile(off)' {QUICKLY} -- $MPIEXEC {hosts} -n 2 ./steered");
            let script = format!(
                "set -e; {STEER}; {job}; qmpi control -o {folder} profile on || echo status $?; sleep 0.1; stop"
            );
            std::fs::write(t.path("script"), script).unwrap();
            t.run("bash $FIXTURES/two_hosts.sh 'bash script'")
        };
        steer("shared").says(&["2 of 2 ranks answered"]);
        t.run("qmpi report shared").says(&["MPI_Send", "MPI_Recv"]);
        steer("out").says(&["1 of 2 ranks answered", "this folder is not shared, from rank 1.", "status 1"]);
    }
}

#[test]
fn a_command_that_cannot_be_obeyed_gets_an_error_that_says_why() {
    for t in each_mpi() {
        t.program("steered").run("mkdir qmpi-results");
        t.fails("qmpi control trace on").says(&["there is no job in"]);
        t.fails(&format!("{STEER}; start -t trace {JOB}; qmpi control trace off")).says(&["start it with `-t live`"]);
        let with_live = format!("{STEER}; start -t profile {QUICKLY} {JOB}");
        t.fails(&format!("{with_live}; qmpi control trace on")).says(&["has no tool `trace`", "launched with profile"]);
        t.fails(&format!("{with_live}; qmpi control profile on --ranks 7")).says(&["names no rank"]);
        t.fails("qmpi control profile on").says(&["has ended"]);
    }
}

#[test]
fn only_the_owner_commands_a_job() {
    needs!(Root, Program("setpriv"));
    let t = Case::on_mpich();
    t.program("steered").run("chmod 755 .; cp $(command -v qmpi) .");
    let start = format!("{STEER}; start -t 'profile(off)' {QUICKLY} {JOB}");
    t.fails(&format!("{start}; setpriv --reuid 65534 ./qmpi control profile on")).says(&["only its owner"]);
    // Of two commands in the folder, the job takes only the one that its owner has written.
    let command = qmpi_records::control::Command {
        tool: "profile".into(),
        action: qmpi_records::control::Action::On,
        duration: None,
        ranks: String::new(),
    };
    std::fs::write(t.path("text"), command.to_string()).unwrap();
    let put = "put() { install -o $1 text $1.command; mv $1.command qmpi-results/*/control; sleep 0.3; }";
    let answered =
        t.run(&format!("rm -r qmpi-results; {put}; {start}; put 65534; put 0; stop; ls qmpi-results/*/control"));
    let answers = Vec::from_iter(answered.out.lines().filter(|name| name.ends_with(".answers")));
    assert!(answers.len() == 1 && answers[0].starts_with("0."), "{answers:?}");
}

#[test]
fn status_report_and_top_tell_of_a_running_job_without_a_terminal() {
    for t in each_mpi() {
        let looks = "sleep 0.3; qmpi status --format json >status.json; qmpi report; qmpi top -n 2 --interval 0.3s";
        let line = format!("steered.c:{}", line_of("steered.c", "the late one"));
        t.program("steered").run(&format!("{STEER}; start -t profile {JOB}; {looks}; stop")).says(&[
            "is still running",
            &format!("busiest lines: MPI_Recv at {line}"),
            "slowest ranks: rank 0",
        ]);
        let status: Value = serde_json::from_str(&t.run("cat status.json").out).unwrap();
        assert_eq!([&status["state"], &status["cycle"]], [&json!("running"), &json!([])]);
        assert_eq!(sorted(columns(&status["groups"], &["ranks"])), json!([[[0]], [[1]]]));
        t.run("qmpi top").says(&["The job has ended."]);
    }
}

#[test]
fn top_in_a_terminal_shows_the_job_and_switches_its_tools() {
    needs!(Program("tmux"));
    let t = Case::on_open_mpi();
    let script = "tmux() { command tmux -S ./socket \"$@\"; }
        see() { timeout 20 bash -c \"until tmux -S ./socket capture-pane -p | grep '$1'; do sleep 0.1; done\"; }
        tmux new -d -x 120 -y 30 'timeout --foreground 60 qmpi top --interval 0.2s; echo status $? >ended'
        see '%.*steered.c:'; tmux send 2; see 'trace on: 2 of 2'; tmux send q
        timeout 20 bash -c 'until [ -s ended ]; do sleep 0.1; done'; cat ended";
    t.program("steered");
    t.run(&format!("{STEER}; start -t profile -t 'trace(off)' {QUICKLY} {JOB}; {script}; stop")).says(&["status 0"]);
    assert!(t.report()["trace"]["messages"].as_u64().unwrap() > 0);
}
