//! A name for the job that all its ranks arrive at without talking, from what the launcher leaves behind.

use std::fs;
use std::path::Path;
use xxhash_rust::xxh3::Xxh3Default;

/// Each is set by a launcher, the same on all ranks of one launch. Together they tell launches apart.
const LAUNCH_VARIABLES: [&str; 9] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_orte_precondition_transports",
    "I_MPI_HYDRA_UUID",
    "HYDRA_BSTRAP_PGID",
    "PMI_JOBID",
    "PALS_APID",
    "FLUX_JOB_ID",
    "MPIRUN_ID",
    "PMI_KVS_TMP",
];

/// They name a launch only if `srun` has started the ranks. Under an MPI's own launcher they are those of its daemons,
/// and the ranks on the first node have none.
const STEP_VARIABLES: [&str; 2] = ["SLURM_JOB_ID", "SLURM_STEP_ID"];

/// Slurm gives the ids from this one on to steps that run no tasks: the batch script, and the shell of `salloc`.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// The launchers that are known by their program's name, which may have an ending such as `.mpich`.
const LAUNCHERS: [&str; 7] = ["mpiexec", "mpirun", "mpirun_rsh", "orterun", "prterun", "oshrun", "srun"];

/// Holds the path of the `qmpi` command, where a script under `qmpi run` may start a launcher.
pub const RELAY_VARIABLE: &str = "QMPI_RELAY";

/// Whether a program has the name of a launcher.
pub fn has_launchers_name(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    LAUNCHERS.contains(&name.split('.').next().unwrap_or_default())
}

/// MPICH's launcher sets no such variable, but its proxy, an ancestor of the rank, is told where the launcher listens.
fn hydra_launch() -> Option<Vec<String>> {
    let parent = |pid: &u32| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok().filter(|&parent| parent > 1)
    };
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent).find_map(|pid| {
        let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let words: Vec<&str> = command.split('\0').collect();
        let values = words.windows(2).filter(|pair| ["--control-port", "--pgid"].contains(&pair[0]));
        words[0].ends_with("hydra_pmi_proxy").then(|| values.map(|pair| pair[1].to_owned()).collect())
    })
}

/// What a process can see of how it was started.
struct Surroundings<'a> {
    variable: &'a dyn Fn(&str) -> Option<String>,
    hydra: Option<Vec<String>>,
    /// It has a terminal, and is not the process that the terminal was made for.
    is_below_a_shell: bool,
}

fn is_below_a_shell() -> bool {
    // SAFETY: `getsid` takes no pointer.
    let is_session_leader = unsafe { libc::getsid(0) } as u32 == std::process::id();
    !is_session_leader && fs::File::open("/dev/tty").is_ok()
}

impl Surroundings<'_> {
    fn of_this_process() -> Surroundings<'static> {
        let is_set = |name| std::env::var_os(name).is_some();
        Surroundings {
            variable: &|name| Some(std::env::var_os(name)?.to_string_lossy().into()),
            hydra: if is_set("PMI_FD") || is_set("PMI_PORT") { hydra_launch() } else { None },
            is_below_a_shell: is_set("SLURM_PTY_PORT") && is_below_a_shell(),
        }
    }

    fn number(&self, name: &str) -> Option<u32> {
        (self.variable)(name)?.parse().ok()
    }

    /// Whether it runs in the shell of `salloc` or of `srun --pty`. Slurm counts that as a task, and it is no rank.
    fn is_in_slurms_shell(&self) -> bool {
        self.is_below_a_shell || self.number("SLURM_STEP_ID").is_some_and(|step| step >= FIRST_SPECIAL_STEP)
    }

    fn rank(&self) -> Option<u32> {
        let first = |names: &[&str]| names.iter().find_map(|name| self.number(name));
        if self.hydra.is_some() {
            return first(&["PMI_RANK", "PMI_ID"]);
        }
        if let Some(rank) = first(&["OMPI_COMM_WORLD_RANK", "MPIRUN_RANK"]) {
            return Some(rank);
        }
        // A batch script has SLURM_PROCID too, and no step.
        let slurm = || self.number("SLURM_STEP_ID").and(self.number("SLURM_PROCID"));
        let is_slurms = (self.variable)("PMIX_NAMESPACE").is_none_or(|name| name.starts_with("slurm."))
            && (self.variable)("PMI_KVS_TMP").is_none();
        first(&["PMIX_RANK", "PMI_RANK", "PMI_ID"]).or_else(slurm).filter(|_| !(is_slurms && self.is_in_slurms_shell()))
    }

    /// The values that name the launch, or `None` for a process that no launcher has started.
    fn launch(&self) -> Option<Vec<String>> {
        let mut values: Vec<String> = LAUNCH_VARIABLES.into_iter().filter_map(self.variable).collect();
        values.extend(self.hydra.iter().flatten().cloned());
        if values.is_empty() {
            self.rank()?;
            values.extend(STEP_VARIABLES.into_iter().filter_map(self.variable));
        }
        // A job that Slurm has queued again has the same ids as before, and may run on other hosts.
        values.extend((self.variable)("SLURM_RESTART_COUNT"));
        Some(values)
    }
}

/// Eight hex digits that name this launch. Without any launcher, each process has its own.
pub fn key() -> String {
    let own = || vec![format!("{} {:?}", std::process::id(), std::time::SystemTime::now())];
    key_of(Surroundings::of_this_process().launch().unwrap_or_else(own))
}

/// The low 32 bits of XXH3 of the parts, each followed by a zero byte. Ranks agree on it whatever built their library.
fn key_of(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let mut hasher = Xxh3Default::new();
    for part in parts {
        hasher.update(part.as_ref());
        hasher.update(&[0]);
    }
    format!("{:08x}", hasher.digest() as u32)
}

/// The rank that a launcher gave this process, if one started it.
pub fn launched_rank() -> Option<u32> {
    Surroundings::of_this_process().rank()
}

/// How many processes that launcher has started, if it says so.
pub fn launched_size() -> Option<u32> {
    let surroundings = Surroundings::of_this_process();
    ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"].into_iter().find_map(|name| surroundings.number(name))
}

/// How the name of this job's folder begins. `qmpi run` sets `QMPI_RUN`, to find the job again.
pub fn folder_prefix() -> String {
    let label = crate::variable("QMPI_RUN").map_or("run".into(), |label| label.to_string_lossy().replace('/', "_"));
    format!("{label}-{}", key())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `settings` is a list of `NAME=VALUE`.
    fn with<T>(settings: &str, is_below_a_shell: bool, work: impl FnOnce(Surroundings) -> T) -> T {
        let variable =
            |name: &str| settings.split(' ').find_map(|word| Some(word.strip_prefix(name)?.strip_prefix('=')?.into()));
        work(Surroundings { variable: &variable, hydra: None, is_below_a_shell })
    }

    fn launch(settings: &str) -> Option<Vec<String>> {
        with(settings, false, |surroundings| surroundings.launch())
    }

    #[test]
    fn the_key_comes_from_a_specified_hash() {
        assert_eq!(key_of(["ab", "c"]), format!("{:08x}", xxhash_rust::xxh3::xxh3_64(b"ab\0c\0") as u32));
    }

    #[test]
    fn slurms_step_counts_only_where_no_launcher_names_the_launch() {
        assert_eq!(
            launch("PMIX_NAMESPACE=9 SLURM_JOB_ID=7"),
            launch("PMIX_NAMESPACE=9 SLURM_JOB_ID=7 SLURM_STEP_ID=0")
        );
        let step = |step| launch(&format!("SLURM_JOB_ID=7 SLURM_PROCID=1 SLURM_STEP_ID={step}")).unwrap();
        assert_ne!(step(0), step(1));
    }

    #[test]
    fn a_batch_script_and_an_interactive_shell_are_no_ranks() {
        for (settings, is_below_a_shell) in [
            ("SLURM_JOB_ID=7 SLURM_PROCID=0", false),
            ("SLURM_PROCID=0 SLURM_STEP_ID=4294967290", false),
            ("SLURM_PROCID=0 SLURM_STEP_ID=0 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0", true),
        ] {
            assert_eq!(with(settings, is_below_a_shell, |surroundings| surroundings.rank()), None, "{settings}");
        }
    }

    #[test]
    fn a_launcher_in_such_a_shell_still_starts_ranks() {
        let settings = "SLURM_PROCID=0 SLURM_STEP_ID=4294967290 OMPI_COMM_WORLD_RANK=3";
        assert_eq!(with(settings, true, |surroundings| surroundings.rank()), Some(3));
    }
}
