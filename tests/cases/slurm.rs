//! A real Slurm with two nodes on this machine. These run in `make test-all`.

use qmpi_tests::*;
use serde_json::{Value, json};

/// A launcher's own use of Slurm needs a build that has it, and `srun` a build with PMIx or PMI-2.
const MPIS: [(&str, &[&str]); 4] = [
    ("mpich", &["$MPIEXEC", "srun --mpi=pmi2"]),
    ("openmpi", &["$MPIEXEC", "srun --mpi=pmix"]),
    ("mpich5", &["$MPIEXEC", "srun --mpi=pmi2"]),
    ("openmpi5", &["$MPIEXEC --map-by node"]),
];

fn is_left_out() -> bool {
    [Need::Root, Need::Program("slurmctld"), Need::Program("ip")].into_iter().any(Need::is_missing)
}

/// Runs `job.sh` through a command such as `sbatch`, and checks that it has left this many whole runs from both nodes.
#[track_caller]
fn expect_runs(t: &Case, submit: &str, script: &str, runs: usize) -> Outcome {
    std::fs::write(t.path("job.sh"), format!("#!/bin/bash\nset -e\nexport UCX_TLS=self,tcp\n{script}\n")).unwrap();
    let job = t.run(&format!("rm -rf qmpi-results slurm*; export PRELOAD; bash $FIXTURES/slurm.sh \"timeout 120 {submit} job.sh\"; cat slurm-*.out 2>/dev/null || true"));
    let folders = t.run("ls -d qmpi-results/*").out;
    assert_eq!(folders.lines().count(), runs, "{script} on {}: {folders}", t.mpi);
    for folder in folders.lines() {
        let report: Value = serde_json::from_str(&t.run(&format!("qmpi report {folder} --format json")).out).unwrap();
        assert_eq!(
            [&report["complete"], &report["run"]["hosts"]],
            [&json!(true), &json!(["a", "b"])],
            "{script} on {}",
            t.mpi
        );
        expect(&by_function(&report["profile"], "calls"), &[("Send", 20)]);
    }
    job
}

#[test]
#[ignore = "make test-all runs it"]
fn a_batch_job_is_one_run_with_srun_and_with_each_mpis_own_launcher() {
    if is_left_out() {
        return;
    }
    for (mpi, launchers) in MPIS {
        let t = Case::on(mpi);
        t.program("ring");
        for launcher in launchers {
            let script = format!("qmpi run -- {launcher} ./ring\n{launcher} qmpi run -- ./ring");
            assert_eq!(expect_runs(&t, "sbatch --wait -N 2 -n 2", &script, 2).out.matches("MPI takes").count(), 2);
        }
    }
}

#[test]
#[ignore = "make test-all runs it"]
fn a_script_in_an_interactive_shell_gets_its_summary() {
    if is_left_out() {
        return;
    }
    let t = Case::on("mpich");
    t.program("ring");
    for shell in ["salloc -N 2 -n 2", "salloc -N 2 -n 2 srun --interactive --preserve-env"] {
        expect_runs(&t, &format!("{shell} qmpi run -- bash"), "$MPIEXEC ./ring", 1).says(&["MPI takes"]);
    }
}

#[test]
#[ignore = "make test-all runs it"]
fn two_steps_at_once_stay_apart() {
    if is_left_out() {
        return;
    }
    let t = Case::on("mpich");
    let step = "QMPI_SITE_TOOLS=profile LD_PRELOAD=$PRELOAD srun --mpi=pmi2 --exact -N 2 -n 2 ./ring";
    expect_runs(t.program("ring"), "sbatch --wait -N 2 -n 4", &format!("{step} &\n{step}\nwait $!"), 2);
}
