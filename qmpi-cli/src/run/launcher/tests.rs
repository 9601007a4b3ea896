use super::*;

/// A host on which `mpirun` is Open MPI's, `mpiexec` is MPICH's, and `./app` calls MPI. It has these variables.
struct FakeHost(&'static [(&'static str, &'static str)]);

impl Host for FakeHost {
    fn executable(&self, word: &OsStr) -> Option<Executable> {
        match word.to_str()? {
            "./app" => Some(Executable::MpiProgram),
            "mpirun" => Some(Executable::OpenMpiLauncher),
            "mpiexec.ps" => Some(Executable::ParaStationLauncher),
            "mpirun_rsh" | "mpiexec" | "srun" | "timeout" | "./script" => Some(Executable::Other),
            _ => None,
        }
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        let FakeHost(variables) = self;
        variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into())
    }
}

fn words(command: &str) -> Vec<OsString> {
    command.split(' ').map(OsString::from).collect()
}

/// The launch as a shell would spell it.
fn launch_on(host: FakeHost, command: &str) -> String {
    let variables = vec![("QMPI_TOOLS", "log".into()), ("LD_PRELOAD", "q.so".into())];
    let launch = forward(&words(command), &Environment { variables, preload: "q.so".into() }, &host);
    let settings = launch.settings.iter().map(|(name, value)| format!("{name}={}", value.display()));
    settings.chain(launch.words.iter().map(|word| word.display().to_string())).collect::<Vec<_>>().join(" ")
}

fn launch(command: &str) -> String {
    launch_on(FakeHost(&[]), command)
}

#[test]
fn commands_that_pass_the_whole_environment_stay_as_typed() {
    for command in ["./app -n 2", "mpiexec -n 2 ./app", "srun -n 2 ./app", "timeout 5 mpiexec ./app"] {
        assert_eq!(launch(command), command);
    }
}

#[test]
fn open_mpi_gets_flags_for_each_program_of_an_mpmd_command() {
    assert_eq!(
        launch("mpirun -n 1 ./app : -x QMPI_TOOLS=mine ./app"),
        "mpirun -x QMPI_TOOLS -x LD_PRELOAD -n 1 ./app : -x LD_PRELOAD -x QMPI_TOOLS=mine ./app"
    );
}

#[test]
fn open_mpis_own_list_is_extended_in_the_place_of_flags() {
    assert_eq!(
        launch("mpirun --mca mca_base_env_list A;B=1 ./app"),
        "mpirun --mca mca_base_env_list A;B=1;QMPI_TOOLS;LD_PRELOAD ./app"
    );
    assert_eq!(
        launch_on(FakeHost(&[("OMPI_MCA_mca_base_env_list", "LD_PRELOAD=u.so")]), "mpirun ./app"),
        "OMPI_MCA_mca_base_env_list=LD_PRELOAD=q.so:u.so;QMPI_TOOLS mpirun ./app"
    );
}

#[test]
fn hydra_gets_our_values_when_told_to_pass_nothing() {
    assert_eq!(launch("mpiexec -genvnone ./app"), "mpiexec -genv QMPI_TOOLS log -genv LD_PRELOAD q.so -genvnone ./app");
}

#[test]
fn a_preload_for_the_ranks_keeps_ours_in_front() {
    assert_eq!(launch("mpiexec -genv LD_PRELOAD u.so ./app"), "mpiexec -genv LD_PRELOAD q.so:u.so ./app");
    assert_eq!(launch("mpirun -x LD_PRELOAD=u.so ./app"), "mpirun -x QMPI_TOOLS -x LD_PRELOAD=q.so:u.so ./app");
    assert_eq!(launch("mpiexec -genv MY_LD_PRELOAD=u.so ./app"), "mpiexec -genv MY_LD_PRELOAD=u.so ./app");
}

#[test]
fn sruns_lists_gain_our_names_and_lose_the_word_none() {
    assert_eq!(launch("srun --export=NONE ./app"), "srun --export=QMPI_TOOLS,LD_PRELOAD ./app");
    assert_eq!(launch("srun -n 2 --export A ./app"), "srun -n 2 --export A,QMPI_TOOLS,LD_PRELOAD ./app");
    assert_eq!(
        launch_on(FakeHost(&[("SLURM_EXPORT_ENV", "none")]), "srun ./app"),
        "SLURM_EXPORT_ENV=QMPI_TOOLS,LD_PRELOAD srun ./app"
    );
}

#[test]
fn a_programs_own_arguments_are_left_alone() {
    for command in ["./app mpirun LD_PRELOAD=x", "mpiexec ./app LD_PRELOAD=x", "srun -l ./script --export=NONE"] {
        assert_eq!(launch(command), command);
    }
}

#[test]
fn a_launcher_counts_only_before_the_program_and_if_it_exists() {
    let has_one = |command| find_launcher(&words(command), &FakeHost(&[])).is_some();
    assert_eq!(["timeout 5 mpirun ./app", "./app mpirun", "prterun ./app"].map(has_one), [true, false, false]);
}

#[test]
fn mpirun_rsh_gets_settings_between_its_hosts_and_the_program() {
    for (before, after) in [("-np 2 a b", "X=1 ./app 7"), ("-ssh -np 2 -hostfile hosts", "app 7"), ("-np 4", "./app")] {
        assert_eq!(
            launch(&format!("mpirun_rsh {before} {after}")),
            format!("mpirun_rsh {before} QMPI_TOOLS=log LD_PRELOAD=q.so {after}")
        );
    }
    assert_eq!(launch("mpirun_rsh -config jobs -hostfile hosts"), "mpirun_rsh -export -config jobs -hostfile hosts");
}

#[test]
fn parastation_gets_our_names_in_its_list() {
    assert_eq!(
        launch_on(FakeHost(&[("PSI_EXPORTS", "A")]), "mpiexec.ps ./app"),
        "PSI_EXPORTS=A,QMPI_TOOLS,LD_PRELOAD mpiexec.ps ./app"
    );
}

#[test]
fn a_command_that_is_rewritten_twice_changes_only_once() {
    for command in
        ["mpirun -x LD_PRELOAD=u.so ./app", "mpiexec -genv LD_PRELOAD u.so ./app", "mpirun_rsh -np 1 a ./app"]
    {
        assert_eq!(launch(&launch(command)), launch(command));
    }
}

#[test]
fn only_a_path_that_env_sets_before_the_launcher_is_searched() {
    let path_of = |command| ThisHost::for_command(&words(command)).search_path;
    assert_eq!(path_of("timeout 5 /usr/bin/env A=1 PATH=/opt/mpirun mpiexec ./app"), Some("/opt/mpirun".into()));
    assert_eq!(path_of("mpiexec env PATH=/opt ./app"), std::env::var_os("PATH"));
}

#[test]
fn intels_converters_are_preloaded_behind_us_and_not_in_our_place() {
    assert_eq!(launch("mpiexec -ilp64 ./app -ilp64"), "mpiexec -genv LD_PRELOAD q.so:libmpi_ilp64.so ./app -ilp64");
}
