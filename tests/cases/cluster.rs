//! Several hosts, full disks, and other users.

use qmpi_tests::*;
use serde_json::json;

#[test]
fn remote_ranks_are_reached_and_folders_from_their_hosts_merge() {
    needs!(Root, Program("ip"));
    for t in each_mpi().filter(|t| !["abi", "intel"].contains(&t.mpi.as_str())) {
        t.program("ring").run("$MPICC -shared -fPIC '-DNAME=\"site\"' $FIXTURES/pmpi.c -o libsite.so");
        let (hosts, preload) = if t.is_open_mpi() {
            ("--host a,b --map-by node", "-x LD_PRELOAD=$PWD/libsite.so -x HOME")
        } else {
            ("-hosts a,b", "-genv LD_PRELOAD $PWD/libsite.so")
        };
        for (before, flags, is_profiled) in
            [("", "", false), ("", preload, true), ("LD_PRELOAD=$PWD/libsite.so", "", true)]
        {
            let job =
                format!("{before} qmpi run -t profile:matrix -o \\$PWD/out -- \\$MPIEXEC {hosts} {flags} -n 2 ./ring");
            let job = t.run(&format!("rm -rf out gathered; bash $FIXTURES/two_hosts.sh \"{job}\""));
            expect(&job.says(&["20 hops"]).counts("site"), &[("Send", if is_profiled { 20 } else { 0 })]);
            t.run("qmpi report gathered/a").says(&["no results from rank 1"]);
            for folders in ["gathered/a gathered/b", "gathered", "gathered/*/*"] {
                let report: serde_json::Value =
                    serde_json::from_str(&t.run(&format!("qmpi report {folders} --format json")).out).unwrap();
                assert_eq!([&report["complete"], &report["run"]["hosts"]], [&json!(true), &json!(["a", "b"])]);
                assert_eq!(columns(&report["matrix"]["pairs"], &["messages"]), json!([[10], [10]]));
            }
        }
    }
}

#[test]
fn an_unwritable_folder_stops_the_job() {
    for t in each_mpi() {
        t.program("ring");
        for job in [
            "qmpi run -o /proc/none -- $MPIEXEC -n 2 ./ring",
            "QMPI_OUTPUT=ring/below QMPI_TOOLS=profile LD_PRELOAD=$PRELOAD ./ring",
        ] {
            assert_eq!(t.fails(job).says(&["cannot write to the output folder"]).out, "");
        }
    }
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_job() {
    needs!(Root);
    for t in each_mpi() {
        t.program("life").program("ring");
        let job = "mount -t tmpfs -o size=256k tmpfs small && qmpi run -t profile:trace -o small -- $MPIEXEC -n 1 ./life many";
        let job = t.run(&format!("mkdir small && unshare --mount sh -c '{job}'"));
        assert_eq!(
            job.says(&["when the disk was full", "MPI_Comm_rank 2000000"]).err.matches("stops recording").count(),
            1
        );
        let job = "mount -t tmpfs -o size=4k tmpfs small && echo >small/full && qmpi run -t log\\(file\\) -o small -- $MPIEXEC -n 2 ./ring";
        let job = t.run(&format!("unshare --mount sh -c '{job}'"));
        assert_eq!(job.says(&["20 hops"]).err.matches("stops recording").count(), 2);
    }
}

#[test]
fn jobs_started_at_once_stay_apart() {
    for t in each_mpi() {
        t.program("ring");
        for job in
            ["qmpi run -- $MPIEXEC -n 2 ./ring", "$MPIEXEC -n 2 env QMPI_TOOLS=profile LD_PRELOAD=$PRELOAD ./ring"]
        {
            // Open MPI 4's launchers race to make their shared folder.
            let both = format!("rm -rf qmpi-results; mkdir -p a b; TMPDIR=$PWD/a {job} & TMPDIR=$PWD/b {job}; wait $!");
            let reports = t.run(&format!(
                "({both}) >/dev/null; for run in qmpi-results/*; do qmpi report $run | grep '^  MPI_Send '; done"
            ));
            assert_eq!(
                reports.out.lines().map(|line| line.split_whitespace().nth(1)).collect::<Vec<_>>(),
                [Some("20"); 2]
            );
        }
    }
}

#[test]
fn the_working_directory_is_never_searched_for_tools() {
    let t = Case::without_mpi();
    t.library("cc", "counter").fails("QMPI_TOOL_PATH=: qmpi run -t counter -- true").says(&["no tool named `counter`"]);
}

#[test]
fn a_cache_that_others_can_write_to_is_refused() {
    let t = Case::without_mpi();
    t.run("mkdir -p -m 777 open/qmpi");
    t.fails("XDG_CACHE_HOME=$PWD/open qmpi tools").says(&["is not yours alone"]);
}

#[test]
fn another_users_cache_is_refused() {
    needs!(Root);
    let t = Case::without_mpi();
    t.run("mkdir -p -m 700 theirs/qmpi && chown nobody theirs/qmpi");
    t.fails("XDG_CACHE_HOME=$PWD/theirs qmpi tools").says(&["is not yours alone"]);
}

#[test]
fn commands_that_race_to_fill_the_cache_make_one_private_copy() {
    let race = "export XDG_CACHE_HOME=$PWD/new; for i in 1 2 3 4; do qmpi run -q -- ./ring & started+=($!); done; \
        for job in ${started[@]}; do wait $job; done; stat -c %a new/qmpi; ls -A new/qmpi | wc -l";
    let expected = [&["1", "700"][..], &["the token made 0 hops"; 4]].concat();
    assert_eq!(Case::on_mpich().program("ring").run(race).lines(), expected);
}

/// Such a program runs with `AT_SECURE`.
#[test]
fn a_set_group_id_program_ignores_our_variables() {
    needs!(Root);
    let t = Case::on_mpich();
    t.library("cc", "counter");
    t.run("$MPICC $EXAMPLES/programs/ring.c $(qmpi config --libs) -o linked");
    expect(&t.run("QMPI_TOOLS=./libcounter.so ./linked").counts("counter"), &[("Init", 1)]);
    let secure =
        t.run("chgrp nogroup linked && chmod g+s linked && QMPI_DEBUG=1 QMPI_TOOLS=./libcounter.so:nonsense ./linked");
    assert!(
        secure.out.contains("hops") && !secure.err.contains("qmpi") && secure.counts("counter").is_empty(),
        "{}",
        secure.err
    );
}

#[test]
fn srun_gets_our_variables_and_no_flag_of_another_launcher() {
    let t = Case::on_open_mpi();
    t.run("printf '#!/bin/sh\\n/bin/echo -- $*' >srun && chmod +x srun && touch ompi_info prterun");
    let ours = "QMPI_TOOLS,QMPI_OUTPUT,LD_PRELOAD,QMPI_RUN";
    for (given, passed) in [
        ("-n 2 app", "-n 2 app"),
        ("--export=NONE app", "--export=OURS app"),
        ("-n 2 --export ALL,A=1 app --export a.png", "-n 2 --export ALL,A=1,OURS app --export a.png"),
        ("-l true --export=a.png : --export=none app", "-l true --export=a.png : --export=OURS app"),
    ] {
        assert_eq!(
            t.run(&format!("qmpi run -q -- ./srun {given}")).out,
            format!("-- {}\n", passed.replace("OURS", ours))
        );
    }
    let inherited =
        t.run("printf '#!/bin/sh\\necho $SLURM_EXPORT_ENV' >srun && SLURM_EXPORT_ENV=NONE qmpi run -q -- ./srun app");
    assert_eq!(inherited.out.trim(), ours);
}

/// Started by a scheduler or alone, Open MPI sets some of the variables that name a launch.
#[test]
fn a_ranks_own_command_finds_the_run_though_mpi_changes_the_environment() {
    Case::on_open_mpi().program("ring").run("PMI_ID=0 PALS_APID=1 timeout 60 qmpi run -- ./ring").says(&["MPI takes"]);
}

/// The calls of the run in this folder.
fn calls_in(t: &Case, folder: &str) -> std::collections::BTreeMap<String, u64> {
    let report: serde_json::Value =
        serde_json::from_str(&t.run(&format!("qmpi report {folder} --format json")).out).unwrap();
    by_function(&report["profile"], "calls")
}

#[test]
fn ranks_are_reached_when_hydra_is_told_what_to_pass() {
    for t in each_mpi().filter(|t| !t.is_open_mpi()) {
        t.program("ring");
        for flags in [
            "-genvnone -genv LD_LIBRARY_PATH $MPI_LIBDIR -genv I_MPI_FABRICS shm -genv UCX_TLS self,sm",
            "-genvlist LD_LIBRARY_PATH,I_MPI_FABRICS,UCX_TLS",
        ] {
            t.run(&format!("rm -rf out && qmpi run -o $PWD/out -- $MPIEXEC {flags} -n 2 ./ring"));
            expect(&calls_in(&t, "out"), &[("Send", 20)]);
        }
    }
}

/// Open MPI's local ranks inherit everything, so only other hosts show what it passes.
#[test]
fn ranks_are_reached_when_open_mpi_is_told_what_to_pass() {
    needs!(Root, Program("ip"));
    for t in each_mpi().filter(Case::is_open_mpi) {
        t.program("ring");
        for job in ["--mca mca_base_env_list HOME -n 2 ./ring", "-n 1 -x HOME ./ring : -n 1 ./ring"] {
            let job = format!("qmpi run -o $PWD/out -- $MPIEXEC --host a,b --map-by node {job}");
            t.run(&format!("rm -rf out gathered && bash $FIXTURES/two_hosts.sh '{job}'"));
            expect(&calls_in(&t, "gathered"), &[("Send", 20)]);
        }
    }
}
