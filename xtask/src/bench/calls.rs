//! What a call and a job cost.

use super::{Bench, ROUNDS, Times};
use anyhow::Result;
use std::collections::BTreeMap;

/// The arguments that make `calls` print its fastest turns.
const QUIET: &str = "5000 fastest";

impl Bench {
    pub(super) fn chain(&mut self, plot: &mut BTreeMap<(u8, &str), f64>) -> Result<()> {
        for (mode, function) in [("send", "`MPI_Send`"), ("rank", "`MPI_Comm_rank`")] {
            let [none, elsewhere] = self.measure(
                ROUNDS,
                ["''", "'./tool1.so(elsewhere)'"].map(|tools| format!("with {tools} ./calls {mode}")),
            )?;
            self.ratio(&format!("{function}, no tool / bare"), (none.0, none.1), "ns", Some(1.05));
            self.ratio(
                &format!("{function}, a tool on another function / bare"),
                (elsewhere.0, elsewhere.1),
                "ns",
                Some(1.05),
            );
            let commands = [
                "with ./tool1.so",
                "with $ROOT/target/release/libqmpi_bench_tool.so",
                "with ./tool1.so:./tool2.so:./tool3.so:./tool4.so",
                "plain LD_PRELOAD=./limit1.so",
                "plain LD_PRELOAD=./limit1.so:./limit2.so:./limit3.so:./limit4.so",
                "plain LD_PRELOAD=./skeleton.so",
            ];
            let usual = self.measure(ROUNDS, commands.map(|start| format!("{start} ./calls {mode}")))?;
            let quiet = self.measure_quiet(commands.map(|start| format!("{start} ./calls {mode} {QUIET}")))?;
            for (tools, ours, limit, target) in [
                ("one C tool / by the skeleton", 0, 5, Some(1.1)),
                ("one safe Rust tool / by the skeleton", 1, 5, Some(1.1)),
                ("the skeleton / by the limit", 5, 3, None),
                ("four tools / by the limit", 2, 4, Some(1.5)),
            ] {
                let added = |times: [Times; 6]| (times[ours].added(), times[limit].added());
                self.ratio(&format!("{function}, added by {tools}"), added(usual), "ns", target);
                self.ratio("The same, undisturbed", added(quiet), "ns", None);
            }
            let [c, rust, four, limit, limit_four, _] = usual;
            if mode == "send" {
                let names = [
                    "QMPI, no tool",
                    "the limit, 1 wrapper",
                    "QMPI, 1 C tool",
                    "QMPI, 1 Rust tool",
                    "the limit, 4 wrappers",
                    "QMPI, 4 tools",
                ];
                plot.extend((0..).zip(names).zip([none, limit, c, rust, limit_four, four].map(Times::added)));
            }
        }
        let [c, fortran, bare_fortran] = self.measure_quiet([
            &format!("with ./tool1.so ./calls send {QUIET}"),
            "with ./tool1.so ./fortran",
            "plain ./fortran",
        ])?;
        let added = (fortran.0 - bare_fortran.0, c.added());
        self.ratio("Added to a Fortran call / to the C call, undisturbed", added, "ns", Some(1.5));
        let commands = [
            "with ./tool1.so ./calls send",
            "with ./pmpi.so ./calls send",
            "with ./pmpi.so:./tool1.so ./calls send",
            "plain LD_PRELOAD=./pmpi.so ./calls send",
            "with './pmpi1.so(expose):./pmpi2.so(expose):./pmpi3.so(expose):./pmpi4.so(expose)' ./calls send",
            "plain LD_PRELOAD=./limit1.so:./limit2.so:./limit3.so:./limit4.so ./calls send",
        ];
        let [c, chained, in_front, alone, four, limit] = self.measure(ROUNDS, commands)?;
        let added = (chained.added(), alone.added());
        self.ratio("Added by a PMPI tool in the chain / preloaded alone", added, "ns", Some(1.15));
        let added = (in_front.added() - c.added(), alone.added());
        self.ratio("The same, in front of another tool", added, "ns", Some(6.0));
        self.ratio(
            "Added by four PMPI tools with `expose` / by the limit",
            (four.added(), limit.added()),
            "ns",
            Some(1.15),
        );
        plot.insert((1, "QMPI, 1 PMPI tool"), chained.added());
        if std::env::var_os("MPICH_QMPI").is_some() {
            let [c, theirs] =
                self.measure(ROUNDS, [commands[0], "plain MPIR_CVAR_QMPI_TOOL_LIST=bench ./draft send"])?;
            self.ratio("Added by one C tool / by one in MPICH's QMPI", (c.added(), theirs.added()), "ns", Some(1.0));
            self.ratio("Added by one PMPI tool / by that", (chained.added(), theirs.added()), "ns", Some(0.7));
            plot.insert((3, "MPICH's QMPI, 1 tool"), theirs.added());
        }
        Ok(())
    }

    pub(super) fn tools(&mut self) -> Result<()> {
        let commands = [
            "with profile ./calls send",
            "with trace ./calls send",
            "plain LD_PRELOAD=$EZTRACE ./calls send 20000",
            "plain ./calls clocks",
            "with profile ./calls threads",
            "with 'profile(depth=1)' ./calls send",
            "with ./table.so ./calls send",
        ];
        let [profile, trace, eztrace, clocks, threads, sites, table] = self.measure(ROUNDS, commands)?;
        self.ratio("Added by `profile` / by EZTrace", (profile.added(), eztrace.added()), "ns", Some(0.2));
        self.ratio("Added by `profile` / two clock reads", (profile.added(), clocks.0), "ns", Some(2.0));
        self.ratio("The same with `depth=1`", (sites.added(), clocks.0), "ns", Some(1.2));
        self.ratio(
            "Added by a tool that counts in a table / by `profile(depth=1)`",
            (table.added(), sites.added()),
            "ns",
            Some(1.0),
        );
        self.ratio("Added by `trace` / by EZTrace", (trace.added(), eztrace.added()), "ns", Some(0.25));
        self.ratio("`profile`, two threads / one", (threads.0, threads.1), "ns", Some(1.1));
        let written = self.number(
            "with trace ./calls send 100000 >/dev/null; cat qmpi-results/*/*.qrec | wc -c; rm -r qmpi-results",
        )?;
        self.row("`trace`, bytes for each send", "2.1 million calls".into(), written / 2.1e6, Some(8.0));
        let written =
            self.number("with trace $LAUNCHER -n 2 ./calls pingpong 50000 >/dev/null; cat qmpi-results/*/*.qrec | wc -c; rm -r qmpi-results")?;
        self.row("The same for each call of a round trip", "4.2 million calls".into(), written / 4.2e6, Some(16.0));
        Ok(())
    }

    pub(super) fn paths(&mut self) -> Result<()> {
        for (mode, what, target) in [("deep", "16 frames deep", 1.5), ("paths", "100 such paths in turn", 2.0)] {
            let [whole, short] = self.measure(
                ROUNDS,
                ["profile", "'profile(depth=1)'"].map(|tool| format!("with {tool} ./calls {mode} 50000")),
            )?;
            self.ratio(
                &format!("Added by `profile`, {what} / with `depth=1`"),
                (whole.added(), short.added()),
                "ns",
                Some(target),
            );
        }
        let [ours, bare] = self.measure(
            11,
            ["with profile", "plain"].map(|start| format!("{start} $ROOT/target/venv/bin/python $ROOT/bench/send.py")),
        )?;
        self.ratio("An mpi4py `Send` under `profile` / bare, delivered to itself", (ours.0, bare.0), "ns", Some(1.5));
        self.ratio("The same, to `MPI_PROC_NULL`", (ours.1, bare.1), "ns", Some(1.5));
        self.shell(
            "mpicc.openmpi -g -O2 $ROOT/tests/fixtures/petsc_solve.c $(pkg-config --cflags --libs petsc) -o solve",
        )?;
        let [ours, bare] = self.measure(
            31,
            ["with profile", "plain"].map(|start| format!("{start} mpiexec.openmpi -n 2 ./solve 100000 1000")),
        )?;
        self.ratio("A PETSc solve under `profile` / bare", (ours.0, bare.0), "ms", Some(1.02));
        Ok(())
    }

    pub(super) fn services(&mut self) -> Result<()> {
        let commands = [
            "with profile ./calls control",
            "plain ./calls control",
            "with '' ./calls pair",
            "with '' ./calls marked",
            "with '' ./calls crowded",
            "with '' ./calls delivered 50000",
        ];
        let [loaded, absent, unused, marked, crowded, delivered] = self.measure(ROUNDS, commands)?;
        self.ratio("`QMPI_Control_target` to `profile` / bare `MPI_Comm_rank`", (loaded.0, loaded.1), "ns", Some(3.0));
        self.ratio("The same without QMPI", (absent.0, absent.1), "ns", Some(3.0));
        self.ratio("`MPI_Isend` and `MPI_Wait`, attributes unused / bare", (unused.0, unused.1), "ns", Some(1.1));
        self.ratio(
            "Added by an attribute / that bare pair, to `MPI_PROC_NULL`",
            (marked.added(), marked.1),
            "ns",
            Some(2.0),
        );
        self.ratio(
            "Added by an attribute / that bare pair, delivered to itself",
            (delivered.added(), delivered.1),
            "ns",
            Some(2.0),
        );
        self.ratio("An attribute among 100,000 live requests / among none", (crowded.0, marked.0), "ns", Some(1.1));
        let [region] = self.measure(
            3,
            ["PYTHONPATH=$ROOT/python with profile $ROOT/target/venv/bin/python $ROOT/bench/region_cost.py"],
        )?;
        self.ratio("A Python region under `profile` / an empty `with`", (region.0, region.1), "ns", Some(3.0));
        Ok(())
    }

    pub(super) fn jobs(&mut self) -> Result<()> {
        let lammps = |start: &str| {
            format!(
                "{start} mpiexec.openmpi -n 2 lmp -in /usr/share/lammps/examples/melt/in.melt -log none | awk '/^Loop time/ {{print 1000 * $4, 0}}'"
            )
        };
        let [watched, checked, bare] =
            self.measure(31, ["with profile:matrix:trace", "with check", "plain"].map(lammps))?;
        self.ratio("LAMMPS's loop under those three / bare", (watched.0, bare.0), "ms", Some(1.02));
        self.ratio("The same under `check`", (checked.0, bare.0), "ms", Some(1.05));
        self.shell(&lammps("with profile"))?;
        let (bytes, files) = (
            self.number("cat qmpi-results/*/* | wc -c")?,
            self.number("qmpi report >/dev/null; find qmpi-results | wc -l")?,
        );
        self.row("KiB on disk for a LAMMPS rank under `profile`", "2 ranks".into(), bytes / 2048.0, Some(64.0));
        self.row("Files and folders that this job makes", "1 host".into(), files, Some(6.0));
        let shell = |preload: &str| {
            format!(
                "s=$EPOCHREALTIME; for i in {{1..200}}; do LD_PRELOAD={preload} /bin/true; done; awk \"BEGIN {{print ($EPOCHREALTIME - $s) * 5, 0}}\""
            )
        };
        let [profiled, bare, preloaded, plain] =
            self.measure(21, ["with profile ./calls start", "plain ./calls start", &shell("$PRELOAD"), &shell("")])?;
        let added = (profiled.0 - bare.0) / 1e6 + preloaded.0 - plain.0;
        self.row("Start-up under `profile`, ms more", format!("{:.1} ms bare", bare.0 / 1e6), added, Some(10.0));
        self.row(
            "A preloaded process without MPI, ms more",
            format!("{:.2} ms bare", plain.0),
            preloaded.0 - plain.0,
            Some(1.0),
        );
        let [bare, few, many] = self.measure(
            3,
            ["plain ./calls memory 10", "with profile ./calls memory 10", "with profile ./calls memory 1000000"],
        )?;
        self.row("Resident MiB more under `profile`", "210 calls".into(), (few.0 - bare.0) / 1048576.0, Some(4.0));
        self.row("The same", "21 million calls".into(), (many.0 - bare.0) / 1048576.0, Some(4.0));
        Ok(())
    }
}
