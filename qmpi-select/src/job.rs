//! A name for the job that all its ranks arrive at without talking, from what the launcher leaves behind.

use std::fs;
use xxhash_rust::xxh3::Xxh3Default;

/// Each is the same on all ranks of one launch. Together they tell launches apart.
const LAUNCH_VARIABLES: [&str; 9] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_orte_precondition_transports",
    "I_MPI_HYDRA_UUID",
    "HYDRA_BSTRAP_PGID",
    "PMI_JOBID",
    "PALS_APID",
    "FLUX_JOB_ID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
];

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

/// Eight hex digits that name this launch. Without any launcher, each process has its own.
pub fn key() -> String {
    let variables = LAUNCH_VARIABLES.map(std::env::var_os);
    let hydra = ["PMI_FD", "PMI_PORT"].iter().find_map(std::env::var_os).and_then(|_| hydra_launch());
    if launched_rank().is_none() && hydra.is_none() && variables.iter().all(Option::is_none) {
        return key_of([format!("{} {:?}", std::process::id(), std::time::SystemTime::now())]);
    }
    let values = variables.into_iter().map(|value| value.unwrap_or_default().into_encoded_bytes());
    key_of(values.chain(hydra.into_iter().flatten().map(String::into_bytes)))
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
    let number = |name: &str| std::env::var(name).ok()?.parse().ok();
    // A batch script has SLURM_PROCID too, and no step.
    let slurm = || number("SLURM_STEP_ID").and(number("SLURM_PROCID"));
    ["PMIX_RANK", "PMI_RANK", "PMI_ID", "OMPI_COMM_WORLD_RANK"].into_iter().find_map(number).or_else(slurm)
}

/// How the name of this job's folder begins. `qmpi run` sets `QMPI_RUN`, to find the job again.
pub fn folder_prefix() -> String {
    let label = crate::variable("QMPI_RUN").map_or("run".into(), |label| label.to_string_lossy().replace('/', "_"));
    format!("{label}-{}", key())
}

#[test]
fn the_key_comes_from_a_specified_hash() {
    assert_eq!(key_of(["ab", "c"]), format!("{:08x}", xxhash_rust::xxh3::xxh3_64(b"ab\0c\0") as u32));
}
