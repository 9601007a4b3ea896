//! What the recording tools cost a program that is bound by latency, on each MPI; and what they cost while they are off.

use super::Bench;
use anyhow::Result;

const THREE: &str = "profile:matrix:trace";
const OVER_UCX: &str = "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any";
/// Each command has 21 turns of its own, and takes longer to start than most.
const FEW_ROUNDS: usize = 7;

impl Bench {
    /// Rows for one MPI and transport, which `settings` choose.
    fn observers_on(&mut self, other: &Bench, name: &str, settings: &str) -> Result<()> {
        let two = "$LAUNCHER -n 2 ./calls";
        let rows = [
            ("8-byte round trip under `profile`", format!("profile {two} pingpong 5000"), 1.2),
            ("The same under `profile`, `matrix` and `trace`", format!("{THREE} {two} pingpong 5000"), 1.35),
            ("The same under `check`", format!("check {two} pingpong 5000"), 1.5),
            ("64 small requests and `MPI_Waitall` under those three", format!("{THREE} {two} halo 300"), 1.5),
            ("An empty `MPI_Test` under `profile`", "profile ./calls test 20000".into(), 1.5),
            ("An empty `MPI_Iprobe` under `profile`", "profile ./calls iprobe 20000".into(), 1.5),
            ("Making and freeing a datatype, no tool", "'' ./calls datatype 10000".into(), 1.15),
        ];
        let times =
            other.measure(FEW_ROUNDS, rows.each_ref().map(|(_, command, _)| format!("{settings} with {command}")))?;
        for ((what, _, target), times) in rows.iter().zip(times) {
            self.ratio(&format!("{name}: {what} / bare"), (times.0, times.1), "ns", Some(*target));
        }
        Ok(())
    }

    /// What no tool that times each call can beat.
    fn clock_alone(&mut self, other: &Bench) -> Result<()> {
        let rows = [
            ("A round trip", "$LAUNCHER -n 2 ./calls pingpong 5000"),
            ("64 small requests", "$LAUNCHER -n 2 ./calls halo 300"),
            ("An empty `MPI_Test`", "./calls test 20000"),
            ("An empty `MPI_Iprobe`", "./calls iprobe 20000"),
        ];
        let times = other.measure(FEW_ROUNDS, rows.map(|(_, command)| format!("with ./clock.so {command}")))?;
        for ((what, _), times) in rows.iter().zip(times) {
            let what = format!("Open MPI: {what} under a tool that only reads the clock / bare");
            self.ratio(&what, (times.0, times.1), "ns", None);
        }
        Ok(())
    }

    pub(super) fn observers(&mut self) -> Result<()> {
        let [one, three] =
            self.measure(11, ["profile", THREE].map(|tools| format!("with {tools} ./calls send 50000")))?;
        self.ratio(
            "Added by `profile`, `matrix` and `trace` / by `profile`",
            (three.added(), one.added()),
            "ns",
            Some(1.4),
        );
        let bytes = |polls| {
            self.number(&format!(
                "with trace ./calls test {polls} once; cat qmpi-results/*/*.qrec | wc -c; rm -r qmpi-results"
            ))
        };
        let sizes = (bytes(10_000_000)? / 1024.0, bytes(1000)? / 1024.0);
        self.ratio("A trace of 10 million empty polls / of 1,000", sizes, "KiB", Some(2.0));
        let (open_mpi, mpich) = (Bench::on("openmpi", "bench/openmpi")?, Bench::on("mpich", "bench/mpich")?);
        self.observers_on(&open_mpi, "Open MPI", "")?;
        self.clock_alone(&open_mpi)?;
        self.observers_on(&open_mpi, "Over UCX", OVER_UCX)?;
        self.observers_on(&mpich, "MPICH", "")
    }

    pub(super) fn switching(&mut self) -> Result<()> {
        let off = "'profile(off):matrix(off):trace(off):check(off):live(period=10ms)'";
        let window = "until qmpi control trace on >/dev/null 2>&1; do sleep 0.05; done; qmpi control trace off >/dev/null; touch after";
        for (mode, calls) in
            [("send", "`MPI_Send`"), ("rank", "`MPI_Comm_rank`"), ("pair", "`MPI_Isend` and `MPI_Wait`")]
        {
            let commands = [
                format!("with {off} ./calls {mode}"),
                format!("rm -f after; AFTER_FILE=after with {off} ./calls {mode} & {window}; wait"),
            ];
            let [never, after] = self.measure(FEW_ROUNDS, commands)?;
            self.ratio(&format!("{calls}, four tools that are off / bare"), (never.0, never.1), "ns", Some(1.1));
            self.ratio("The same after a window of `trace`", (after.0, after.1), "ns", Some(1.1));
        }
        Ok(())
    }
}
