//! Other people's programs and tests, unmodified, bare and under every observer. `QMPI_TEST_ALL` runs all of each suite.

use qmpi_tests::*;
use serde_json::json;

/// Runs a job bare and watched, and gives the lines that `filter` keeps, which must be the same.
fn compare(t: &Case, tools: &str, job: &str, filter: &str) -> Outcome {
    let run = |before: &str| {
        t.run(&format!(
            "{before} timeout 800 $LAUNCHER -n 2 {job} >out 2>err || status=$?; echo status ${{status:-0}}; cat err >&2; cat out err | {filter}"
        ))
    };
    let (bare, watched) = (run(""), run(&format!("qmpi run -q {tools} --")));
    assert_eq!(watched.lines(), bare.lines(), "on {}", t.mpi);
    watched
}

#[test]
fn lammps_gives_its_results_and_the_known_counts() {
    needs!(Debian("lammps-examples"));
    let t = Case::on("openmpi");
    t.library("cc", "counter");
    let tools = format!("{OBSERVERS} -t ./libcounter.so");
    let job = compare(&t, &tools, "lmp -in /usr/share/lammps/examples/melt/in.melt -log none", "grep '^ *250 '");
    let counts = [
        ("Send", 2034),
        ("Irecv", 2034),
        ("Wait", 2034),
        ("Allreduce", 180),
        ("Bcast", 128),
        ("Sendrecv", 78),
        ("Barrier", 10),
    ];
    let report = t.report();
    expect(&job.says(&["status 0", "1.6645597"]).counts("counter"), &counts);
    expect(&by_function(&report["profile"], "calls"), &counts);
    let bytes = by_function(&report["profile"], "bytes");
    assert_eq!(bytes["MPI_Send"], bytes["MPI_Irecv"]);
    assert_eq!(columns(&report["matrix"]["pairs"], &["messages"]), json!([[1056], [1056]]));
    assert_eq!(report["check"]["findings"], json!([]));
}

#[test]
fn quantum_espresso_gives_its_energy_and_a_profile() {
    needs!(Debian("quantum-espresso"));
    let t = Case::on("openmpi");
    t.library("cc", "counter");
    let job = compare(&t, &format!("{OBSERVERS} -t ./libcounter.so"), "pw.x -in $FIXTURES/silicon.in", "grep '^!'");
    let (report, counts) = (t.report(), job.says(&["status 0", "total energy = -15."]).counts("counter"));
    assert!(counts["MPI_Alltoall"] > 100 && counts["MPI_Allreduce"] > 100, "{counts:?}");
    assert_eq!(counts, by_function(&report["profile"], "calls"));
    // It does leave communicators unfreed.
    assert!(
        report["check"]["findings"].as_array().unwrap().iter().all(|finding| finding["kind"] == "leak"),
        "{}",
        report["check"]
    );
}

#[test]
fn hpcc_succeeds() {
    needs!(Debian("hpcc"));
    for t in each_mpi().filter(|t| runs_all() || t.mpi == "openmpi") {
        let hpcc = if t.mpi == "openmpi" { "hpcc".into() } else { format!("$ROOT/target/mpis/hpcc/{}/hpcc", t.mpi) };
        t.run("sed 's/^2 *Ps/1 Ps/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt");
        compare(&t, OBSERVERS, &hpcc, "{ cat >/dev/null; grep -h '^Success=' hpccoutf.txt; rm hpccoutf.txt; }")
            .says(&["status 0", "Success=1"]);
        // Its test of latency sends a token before a broadcast, and receives it only after that.
        let findings = t.report()["check"]["findings"].clone();
        let is_token = |finding: &&serde_json::Value| {
            finding["kind"] == "potential-deadlock" && finding["message"].as_str().unwrap().contains("(tag 102)")
        };
        let errors = findings.as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
        assert_eq!(errors.map(|finding| is_token(&finding)).collect::<Vec<_>>(), [true], "on {}: {findings}", t.mpi);
    }
}

/// The only package of them is for the MPICH ABI. For another, `$QMPI_TEST_IMB/NAME` is a folder with a build.
#[test]
fn intels_benchmarks_all_finish() {
    for t in each_mpi() {
        let folder = if !t.is_open_mpi() && t.mpi != "abi" {
            "$ROOT/target/mpis/intel/bin".into()
        } else if let Ok(builds) = std::env::var("QMPI_TEST_IMB") {
            format!("'{builds}/{}'", t.mpi)
        } else {
            println!("IMB does not run on {}: QMPI_TEST_IMB is not set", t.mpi);
            continue;
        };
        for benchmark in ["IMB-MPI1", "IMB-NBC", "IMB-RMA"] {
            let job = format!(
                "env LD_LIBRARY_PATH=${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}$MPI_LIBDIR {folder}/{benchmark} -msglog 2:4 -iter 10"
            );
            let finished = compare(&t, OBSERVERS, &job, "grep -E '^# Benchmarking|entering MPI_Finalize'");
            println!(
                "{benchmark} on {}: {} benchmarks",
                t.mpi,
                finished.says(&["status 0", "entering MPI_Finalize"]).out.matches("Benchmarking").count()
            );
            assert_eq!(t.report()["complete"], true);
        }
    }
}

#[test]
fn mpi4pys_tests_pass_fail_and_skip_alike() {
    let part = "-i test_p2p_buf -i test_cco_vec -i test_request -i test_attributes -i test_errhandler -i test_io -i test_grequest";
    for t in each_mpi().filter(|t| runs_all() || t.mpi != "abi") {
        // Without us too, spawning hangs on some of these MPIs, and opening a port crashes Intel's. The others hang or abort
        // on one MPI each.
        let others = match t.mpi.as_str() {
            "mpich" => "test_util_sync.py",
            "mvapich" => "test_comm_topo.py test_op.py",
            _ => "",
        };
        t.run(&format!(
            "cp -r $ROOT/target/mpi4py-tests suite && cd suite && rm test_spawn.py test_dynproc.py {others}"
        ));
        let build = if t.mpi == "abi" { "env PYTHONPATH=$ROOT/target/mpis/mpi4py-abi" } else { "" };
        let job = format!("{build} python $FIXTURES/logged.py suite/main.py -v {}", if runs_all() { "" } else { part });
        let outcomes = compare(
            &t,
            OBSERVERS,
            &job,
            "{ cat >/dev/null; cat log.* | grep -E '^(test|Ran|OK|FAILED)' | sed 's/ in [0-9.]*s$//'; }",
        );
        let totals: Vec<&str> = outcomes.says(&["Ran "]).out.lines().filter(|line| !line.starts_with("test")).collect();
        println!("mpi4py on {}: {totals:?}", t.mpi);
    }
}
