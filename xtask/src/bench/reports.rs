//! What the commands that read a run cost.

use super::{Bench, Times, median};
use crate::synthetic::{self, Ending};
use anyhow::Result;
use std::path::Path;
use std::time::Instant;

/// The first release, which traces are compared with. It is built from this repository's history.
const FIRST_RELEASE: &str = "f656859";

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    peak_mib: f64,
}

impl Bench {
    /// That of a command on the folder `run`.
    fn cost(&self, command: &str) -> Result<Cost> {
        let peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)";
        let peak_kib = self.number(&format!("python3 -c '{peak}' {command} run; rm -rf out"))?;
        let time = |_| -> Result<f64> {
            let start = Instant::now();
            self.shell(&format!("{command} run >/dev/null"))?;
            let taken = start.elapsed().as_secs_f64();
            self.shell("rm -rf out").map(|_| taken)
        };
        Ok(Cost { seconds: median((0..3).map(time).collect::<Result<_>>()?), peak_mib: peak_kib / 1024.0 })
    }

    /// That of a command on a run that `write` makes.
    fn cost_on(&self, command: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<Cost> {
        self.shell("rm -rf run")?;
        write(&self.folder.join("run"))?;
        self.shell("sync --file-system run")?;
        self.cost(command)
    }

    fn profiles(&mut self) -> Result<()> {
        let on = |command, ranks, ending| self.cost_on(command, |run| synthetic::write_profiles(run, ranks, ending));
        let (small, large) =
            (on("qmpi report", 10_000, Ending::Finished)?, on("qmpi report", 100_000, Ending::Finished)?);
        let status = on("qmpi status", 100_000, Ending::Hung)?;
        let figures = |one: Cost, other: Cost| format!("{:.2} / {:.2} s", one.seconds, other.seconds);
        let what = "`qmpi report` on 100,000 ranks of `profile` and `matrix` / on 10,000";
        self.row(what, figures(large, small), large.seconds / small.seconds, Some(12.0));
        self.row("The same, peak MiB", format!("{:.0} MiB for 10,000", small.peak_mib), large.peak_mib, Some(512.0));
        self.row(
            "`qmpi status` on 100,000 hung ranks / that report",
            figures(status, large),
            status.seconds / large.seconds,
            Some(1.0),
        );
        Ok(())
    }

    /// Each release reads its own trace of a real job, because the first cannot read today's files.
    fn against_the_first_release(&mut self) -> Result<()> {
        let old = format!("$ROOT/target/{FIRST_RELEASE}");
        self.shell(&format!(
            "if [ ! -x {old}/target/release/qmpi ]; then
                 mkdir -p {old}; git -C $ROOT archive {FIRST_RELEASE} | tar -xC {old}
                 cd {old}; cargo build --release --locked --package qmpi-cli --target-dir target
             fi"
        ))?;
        let on_own_trace = |qmpi: &str| {
            let record = format!("timeout 300 {qmpi} run -q -t trace -o run -- $LAUNCHER -n 2 ./calls pingpong 238096");
            self.cost_on(&format!("{qmpi} report"), |_| self.shell(&record).map(drop))
        };
        let (ours, theirs) = (on_own_trace("qmpi")?, on_own_trace(&format!("{old}/target/release/qmpi"))?);
        let what = format!("`qmpi report` on a real trace of 20 million calls / that of `{FIRST_RELEASE}`");
        self.ratio(&what, (ours.seconds * 50.0, theirs.seconds * 50.0), "ns a call", Some(0.5));
        Ok(())
    }

    fn traces(&mut self) -> Result<()> {
        let wide = self.cost_on("qmpi report", |run| synthetic::write_ring(run, 128, 78_125))?;
        let what = "`qmpi report` on 20 million calls of 128 ranks, peak MiB";
        self.row(what, format!("{:.0} ns a call", wide.seconds * 50.0), wide.peak_mib, Some(256.0));
        for format in ["perfetto", "otf2", "parquet"] {
            let command = format!("qmpi export -o out --format {format}");
            let on = |messages| self.cost_on(&command, |run| synthetic::write_ring(run, 4, messages));
            let (small, large) = (on(25_000)?, on(250_000)?);
            let figures = format!(
                "{:.2} / {:.2} s; {:.0} and {:.0} MiB",
                large.seconds, small.seconds, large.peak_mib, small.peak_mib
            );
            let what = format!("`qmpi export --format {format}`, 2 million calls / 200,000");
            self.row(&what, figures, large.seconds / small.seconds, Some(11.0));
        }
        let on = |receives| self.cost_on("qmpi report", |run| synthetic::write_from_the_middle(run, receives));
        let (few, many) = (on(40_000)?.seconds, on(400_000)?.seconds);
        let what = "`qmpi report`, 400,000 receives that complete from the middle outwards / 40,000";
        self.row(what, format!("{many:.2} / {few:.2} s"), many / few, Some(12.0));
        Ok(())
    }

    fn summaries(&mut self) -> Result<()> {
        let on = |runs: u32| {
            let write = |folder: &Path| {
                (0..runs).try_for_each(|run| {
                    synthetic::write_profiles(&folder.join(format!("job{run}")), 2, Ending::Finished)
                })
            };
            self.cost_on("qmpi summary", write)
        };
        let (few, many) = (on(1_000)?.seconds, on(10_000)?.seconds);
        self.row(
            "`qmpi summary` on 10,000 runs of 2 ranks / on 1,000",
            format!("{many:.2} / {few:.2} s"),
            many / few,
            Some(12.0),
        );
        Ok(())
    }

    /// Each trace has a little over a million calls. They are real, since made-up times would compress too well.
    pub(super) fn page(&mut self) -> Result<()> {
        let lammps = "lmp -in melt.in -log none -screen none";
        self.shell(
            "sed 's/^run.*/run 2500/; s/0 10 0 10 0 10/0 6 0 6 0 6/' /usr/share/lammps/examples/melt/in.melt >melt.in",
        )?;
        for (name, job) in
            [("a ping-pong", "-n 2 ./calls pingpong 12000"), ("LAMMPS on 8 ranks", &format!("-n 8 {lammps}"))]
        {
            self.shell(&format!("rm -rf run; timeout 300 qmpi run -q -t profile -t trace -o run -- $MPIEXEC {job}"))?;
            let report: serde_json::Value = serde_json::from_str(&self.shell("qmpi report run --format json")?)?;
            let calls = format!("{:.2} million calls", report["trace"]["calls"].as_f64().unwrap_or(0.0) / 1e6);
            let size = self.number("qmpi report run --format html -o page.html; stat -c %s page.html")? / 1e6;
            let [Times(drawn, rate)] = self.measure(3, ["node $ROOT/web/bench/timeline.js page.html"])?;
            self.row(&format!("The page of {name}, MB"), calls, size, Some(15.0));
            self.row("The same, seconds until its timeline is drawn", String::new(), drawn, Some(2.0));
            self.row(
                "The same, ms for a frame while panning",
                format!("{rate:.0} frames a second"),
                1e3 / rate,
                Some(33.3),
            );
        }
        self.shell("rm -rf run page.html").map(drop)
    }

    pub(super) fn reports(&mut self) -> Result<()> {
        self.summaries()?;
        self.profiles()?;
        self.against_the_first_release()?;
        self.traces()?;
        self.shell("rm -rf run").map(drop)
    }
}
