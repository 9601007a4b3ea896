//! One job is one run, and the launcher that really runs gets our variables. `slurm.rs` has a real scheduler.

use qmpi_tests::*;
use serde_json::json;

#[test]
fn ranks_of_one_launch_share_a_run_whatever_step_slurm_has_given_their_daemons() {
    for t in each_mpi() {
        t.program("ring").run("SLURM_JOB_ID=7 qmpi run -- env -u SLURM_JOB_ID $MPIEXEC -n 1 env SLURM_JOB_ID=7 ./ring : -n 1 env SLURM_JOB_ID=7 SLURM_STEP_ID=0 ./ring");
        assert_eq!(
            (t.run("ls qmpi-results").lines().len(), &t.report()["complete"]),
            (1, &json!(true)),
            "on {}",
            t.mpi
        );
    }
}

#[test]
fn a_script_in_an_interactive_slurm_shell_gets_its_summary() {
    for t in each_mpi() {
        t.program("ring").run("echo '$MPIEXEC -n 2 ./ring' >job.sh");
        t.run("SLURM_STEP_ID=4294967290 SLURM_PROCID=0 qmpi run -- sh job.sh").says(&["20 hops", "MPI takes"]);
    }
}

#[test]
fn the_launcher_is_looked_up_on_the_path_that_env_gives_it() {
    let t = Case::on("intel");
    let open_mpis = Case::on_open_mpi().run("readlink -f $(command -v $LAUNCHER)").out;
    t.program("ring").run(&format!("mkdir bin && ln -s {} bin/mpiexec", open_mpis.trim()));
    t.run("PATH=$PWD/bin:$PATH; qmpi run -- timeout 60 env PATH=$I_MPI_ROOT/bin:$PATH mpiexec -n 2 ./ring")
        .says(&["20 hops", "MPI takes"]);
}

#[test]
fn a_launcher_inside_a_script_passes_our_variables_to_other_hosts() {
    needs!(Root, Program("ip"));
    for t in each_mpi().filter(|t| t.is_open_mpi() || t.mpi.starts_with("mpich")) {
        let flags = if t.is_open_mpi() {
            "--host a,b --map-by node -x HOME"
        } else {
            "-hosts a,b -genvlist UCX_TLS,FI_PROVIDER,FI_TCP_IFACE"
        };
        t.program("ring").run(&format!(
            "printf '#!/bin/sh\\n%s \"$@\"\\n' \"$MPIEXEC {flags}\" >mpirun && chmod +x mpirun && cp mpirun submit"
        ));
        for script in ["./submit", "./mpirun"] {
            t.run(&format!(
                "rm -rf out gathered && bash $FIXTURES/two_hosts.sh 'qmpi run -o $PWD/out -- {script} -n 2 ./ring'"
            ));
            t.run("qmpi report gathered").says(&["MPI_Send 20"]);
        }
    }
}

/// The stand-ins give the program only what the real ones would, by their source.
#[test]
fn mpirun_rsh_and_parastation_get_our_variables() {
    let t = Case::on_mpich();
    let rsh = r#"shift 3; exec env -i UCX_TLS=self,sm MPIRUN_ID=1 MPIRUN_RANK=0 "$@""#;
    let parastation = r#"int main(int count, char **words) {
        static char *kept[64] = {"UCX_TLS=self,sm"}; int used = 1;
        for (char *name = strtok(getenv("PSI_EXPORTS"), ","); name; name = strtok(0, ",")) asprintf(&kept[used++], "%s=%s", name, getenv(name));
        return execve(words[3], words + 3, kept); }"#;
    t.program("ring").run(&format!(
        "printf '#!/bin/sh\\n%s\\n' '{rsh}' >mpirun_rsh && chmod +x mpirun_rsh && cc -shared -xc /dev/null -o libpsi.so
         echo '{parastation}' | cc -D_GNU_SOURCE -w -include stdio.h -include stdlib.h -include string.h -include unistd.h -xc - -o mpiexec -Wl,--no-as-needed,-rpath,$PWD -L. -lpsi"
    ));
    for launcher in ["./mpirun_rsh -np 1 localhost", "./mpiexec -n 1"] {
        t.run(&format!("qmpi run -- {launcher} ./ring")).says(&["MPI takes"]);
    }
}

#[test]
fn doctor_judges_the_launcher_of_a_whole_job() {
    let mpich = Case::on_mpich();
    mpich.program("ring").run("qmpi doctor -- $MPIEXEC -n 2 ./ring").says(&["it can be intercepted"]);
    Case::on_open_mpi()
        .beside(&mpich)
        .fails("qmpi doctor -- $MPIEXEC -n 2 ./ring")
        .says(&["problem that launcher belongs to another MPI"]);
}

#[test]
fn a_job_of_several_ranks_gets_one_warning_about_the_sites_tools() {
    for t in each_mpi() {
        t.program("ring");
        for settings in ["QMPI_SITE_TOOLS=nonsense", "QMPI_SITE_TOOLS=profile QMPI_SITE_OUTPUT=/proc/none"] {
            let job = t.run(&format!("{settings} qmpi run -q -t matrix -- $MPIEXEC -n 2 ./ring"));
            assert_eq!(
                (job.says(&["20 hops"]).err.matches("qmpi:").count(), &t.report()["complete"]),
                (1, &json!(true)),
                "on {}",
                t.mpi
            );
        }
    }
}
