//! What a run says about itself: who started it, how and where, and what each process has used.

use qmpi_records::Writer;
use qmpi_sdk::{app, mpi};
use std::env::{self, var_os};
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;

/// The first that is set holds the scheduler's id of the job.
const JOB_VARIABLES: [&str; 7] =
    ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "PJM_JOBID", "OAR_JOB_ID", "COBALT_JOBID"];

/// All that is kept of the environment, which may hold secrets.
const SETTINGS: [&str; 24] = [
    "FI_PROVIDER",
    "I_MPI_ASYNC_PROGRESS",
    "I_MPI_FABRICS",
    "I_MPI_PIN",
    "I_MPI_PIN_DOMAIN",
    "MPICH_ASYNC_PROGRESS",
    "MPICH_GPU_SUPPORT_ENABLED",
    "MPICH_RANK_REORDER_METHOD",
    "MPIR_CVAR_ASYNC_PROGRESS",
    "MV2_ENABLE_AFFINITY",
    "OMPI_MCA_btl",
    "OMPI_MCA_coll",
    "OMPI_MCA_io",
    "OMPI_MCA_mtl",
    "OMPI_MCA_osc",
    "OMPI_MCA_pml",
    "OMP_DYNAMIC",
    "OMP_NUM_THREADS",
    "OMP_PLACES",
    "OMP_PROC_BIND",
    "OMP_SCHEDULE",
    "OMP_WAIT_POLICY",
    "UCX_NET_DEVICES",
    "UCX_TLS",
];

/// In bytes. A report takes the command line from the lowest rank, so the others need not keep all of a long one.
const SHORT_COMMAND: usize = 8 << 10;

pub fn program_name() -> OsString {
    env::args_os().next().unwrap_or_default()
}

fn name_in_passwd(passwd: &str, uid: u32) -> Option<&str> {
    passwd.lines().find_map(|line| {
        let mut fields = line.split(':');
        let name = fields.next()?;
        (fields.nth(1)?.parse() == Ok(uid)).then_some(name)
    })
}

/// `getpwuid` would load modules into the job, and have every rank ask the site's directory server.
fn user_name() -> OsString {
    // SAFETY: `getuid` cannot fail.
    let uid = unsafe { libc::getuid() };
    let listed = name_in_passwd(&fs::read_to_string("/etc/passwd").unwrap_or_default(), uid).map(OsString::from);
    listed.or_else(|| var_os("USER")).or_else(|| var_os("LOGNAME")).unwrap_or_else(|| uid.to_string().into())
}

/// A line of `/proc/self/status`, without its name.
fn status_line(name: &str) -> Option<String> {
    let status = fs::read("/proc/self/status").ok()?;
    Some(String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix(name))?.trim().into())
}

/// For how many nanoseconds the main thread has been ready to run without a processor, or 0 if the kernel does not say.
fn queued_nanoseconds() -> u64 {
    let figures = fs::read_to_string("/proc/self/schedstat").unwrap_or_default();
    figures.split(' ').nth(1).and_then(|queued| queued.parse().ok()).unwrap_or(0)
}

/// What the program and MPI may change later.
pub fn note_launch(writer: &Writer) {
    let (process, mut settings) = (writer.process, Vec::new());
    for name in SETTINGS {
        if let Some(value) = var_os(name) {
            settings.extend([name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat());
        }
    }
    process.settings.set(writer.text(settings));
    process.user.set(writer.text(user_name().as_bytes()));
    process.job.set(writer.text(JOB_VARIABLES.into_iter().find_map(var_os).unwrap_or_default().as_bytes()));
    process.directory.set(writer.text(env::current_dir().unwrap_or_default().as_os_str().as_bytes()));
}

/// What is known when MPI has come up.
pub fn note_start(writer: &Writer, rank: u32, size: u32) {
    let (process, mut command) = (writer.process, fs::read("/proc/self/cmdline").unwrap_or_default());
    if rank != 0 {
        command.truncate(SHORT_COMMAND);
    }
    process.size.set(size.into());
    process.pid.set(std::process::id().into());
    process.host.set(writer.text(fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim()));
    process.program.set(writer.text(program_name().as_bytes()));
    process.command.set(writer.text(command));
    process.library.set(writer.text(mpi::library().unwrap_or_default()));
    process.instances.set(writer.text(app::tools().unwrap_or_default().join("/")));
    process.cpus.set(writer.text(status_line("Cpus_allowed_list:").unwrap_or_default()));
    process.queued_at_start.set(queued_nanoseconds());
}

/// What the process has used so far. The peak of `getrusage` may be that of the launcher, from before `exec`.
pub fn note_usage(writer: &Writer) {
    let peak_kib = status_line("VmHWM:").and_then(|peak| peak.strip_suffix(" kB")?.parse().ok());
    writer.process.peak_bytes.set(1024 * peak_kib.unwrap_or(0));
    writer.process.cpu_ns.set(qmpi_records::clock::processor_nanoseconds());
    writer.process.queued_at_stop.set(queued_nanoseconds());
}

#[test]
fn a_user_is_found_by_the_id_and_not_by_the_group() {
    let passwd = "root:x:0:1000::/root:/bin/sh\nbroken\nada:x:1000:7::/home/ada:/bin/sh\n";
    assert_eq!([0, 1000, 7].map(|uid| name_in_passwd(passwd, uid)), [Some("root"), Some("ada"), None]);
}
