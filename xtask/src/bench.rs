//! `make bench`. Every figure is a ratio of medians from this one run, whose commands take turns.

use crate::synthetic;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

const ROUNDS: usize = 21;

/// The arguments that make `calls` print its fastest turns.
const QUIET: &str = "5000 fastest";

const BUILD: &str = r#"
    B=$ROOT/bench C="$MPICC -O2 -falign-functions=64 -Wall -Wextra -Werror $(qmpi config --cflags)"
    $C $B/calls.c -o calls -pthread; $MPIFC -O2 $B/calls.f90 -o fortran
    for n in 1 2 3 4; do
        COPY="$C -shared -fPIC -DOFFSET=\"$((n * 320))\" $B/tools.c"; $COPY -o tool$n.so; $COPY -DLIMIT -o limit$n.so
    done
    $C -shared -fPIC -DPMPI $B/tools.c -o pmpi.so; $C -shared -fPIC -DSKELETON $B/tools.c -o skeleton.so
    if [ -n "${MPICH_QMPI:-}" ]; then
        $MPICH_QMPI/bin/mpicc -O2 -DDRAFT $(qmpi config --cflags) $B/calls.c $B/tools.c -o draft -pthread
    fi"#;

struct Bench {
    folder: PathBuf,
    preload: String,
    table: String,
}

/// Two medians: a command's own time, and that of its bare twin.
#[derive(Clone, Copy)]
struct Times(f64, f64);

impl Times {
    fn added(self) -> f64 {
        self.0 - self.1
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Bench {
    /// In a command, `with LIST` puts the rest under those tools.
    fn shell(&self, command: &str) -> Result<String> {
        let mpi = std::env::var("BENCH_MPI").unwrap_or("openmpi".into());
        let script = format!(
            "source $ROOT/scripts/mpi-env.sh {mpi}; set -e; export OMPI_MCA_ess_singleton_isolated=1 EZTRACE_TRACE={mpi}
             with() {{ timeout 300 env QMPI_TOOLS=\"$1\" LD_PRELOAD=$PRELOAD \"${{@:2}}\"; }}
             plain() {{ timeout 300 env \"$@\"; }}
             EZTRACE=$MPI_LIBDIR/libeztrace-lib.so:$MPI_LIBDIR/libeztrace-{mpi}.so; {command}"
        );
        let path = format!("{}/target/release:{}", crate::root().display(), std::env::var("PATH")?);
        let mut shell = Command::new("bash");
        shell
            .args(["-c", &script])
            .current_dir(&self.folder)
            .env("ROOT", crate::root())
            .env("PATH", path)
            .env("PRELOAD", &self.preload);
        let output = shell.env_remove("LD_LIBRARY_PATH").output()?;
        ensure!(output.status.success(), "{command} failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// Each command prints two numbers.
    fn sample<const N: usize>(&self, rounds: usize, commands: &[impl Display; N]) -> Result<[Vec<Times>; N]> {
        let mut samples = [const { Vec::new() }; N];
        for _ in 0..rounds {
            for (command, samples) in commands.iter().zip(&mut samples) {
                let printed = self.shell(&format!("{command}; rm -rf qmpi-results *_trace"))?;
                let numbers: Vec<f64> = printed.split_whitespace().filter_map(|word| word.parse().ok()).collect();
                ensure!(numbers.len() == 2, "{command} printed {printed}");
                samples.push(Times(numbers[0], numbers[1]));
            }
        }
        Ok(samples)
    }

    fn measure<const N: usize>(&self, rounds: usize, commands: [impl Display; N]) -> Result<[Times; N]> {
        Ok(self.sample(rounds, &commands)?.map(|samples| {
            let bare = median(samples.iter().map(|times| times.1).collect());
            Times(bare + median(samples.iter().map(|times| times.added()).collect()), bare)
        }))
    }

    /// For commands that print their fastest turns: those of the round in which the two were least disturbed.
    fn measure_quiet<const N: usize>(&self, commands: [impl Display; N]) -> Result<[Times; N]> {
        let quieter = |a: Times, b: Times| if a.0 + a.1 <= b.0 + b.1 { a } else { b };
        Ok(self.sample(ROUNDS, &commands)?.map(|samples| samples.into_iter().reduce(quieter).expect("a round has run")))
    }

    fn row(&mut self, what: &str, figures: String, ratio: f64, target: Option<f64>) {
        let verdict = target.map_or("| |".into(), |target| {
            format!("| {target} | {}", if ratio <= target { "met" } else { "**missed**" })
        });
        let line = format!("| {what} | {figures} | {ratio:.2} {verdict} |\n");
        print!("{line}");
        self.table += &line;
    }

    fn ratio(&mut self, what: &str, (ours, theirs): (f64, f64), unit: &str, target: Option<f64>) {
        self.row(what, format!("{ours:.1} / {theirs:.1} {unit}"), ours / theirs, target);
    }

    fn chain(&mut self, plot: &mut BTreeMap<(u8, &str), f64>) -> Result<()> {
        for (mode, function) in [("send", "`MPI_Send`"), ("rank", "`MPI_Comm_rank`")] {
            let [none, elsewhere] = self.measure(
                ROUNDS,
                ["''", "'./tool1.so(elsewhere)'"].map(|tools| format!("with {tools} ./calls {mode}")),
            )?;
            self.ratio(&format!("{function}, no tool / bare"), (none.0, none.1), "ns", Some(1.1));
            self.ratio(
                &format!("{function}, a tool on another function / bare"),
                (elsewhere.0, elsewhere.1),
                "ns",
                Some(1.1),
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
                ("one C tool", 0, 3, Some(2.0)),
                ("one safe Rust tool", 1, 3, Some(2.0)),
                ("the skeleton", 5, 3, None),
                ("four tools", 2, 4, Some(1.3)),
            ] {
                let added = |times: [Times; 6]| (times[ours].added(), times[limit].added());
                self.ratio(&format!("{function}, added by {tools} / by the limit"), added(usual), "ns", target);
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
        ];
        let [c, chained, in_front, alone] = self.measure(ROUNDS, commands)?;
        let added = (chained.added(), alone.added());
        self.ratio("Added by a PMPI tool in the chain / preloaded alone", added, "ns", Some(6.0));
        let added = (in_front.added() - c.added(), alone.added());
        self.ratio("The same, in front of another tool", added, "ns", Some(6.0));
        if std::env::var_os("MPICH_QMPI").is_some() {
            let [c, theirs] =
                self.measure(ROUNDS, [commands[0], "plain MPIR_CVAR_QMPI_TOOL_LIST=bench ./draft send"])?;
            self.ratio("Added by one C tool / by one in MPICH's QMPI", (c.added(), theirs.added()), "ns", Some(1.0));
            plot.insert((3, "MPICH's QMPI, 1 tool"), theirs.added());
        }
        Ok(())
    }

    fn tools(&mut self) -> Result<()> {
        let commands = [
            "with profile ./calls send",
            "with trace ./calls send",
            "plain LD_PRELOAD=$EZTRACE ./calls send 20000",
            "plain ./calls clocks",
            "with profile ./calls threads",
        ];
        let [profile, trace, eztrace, clocks, threads] = self.measure(ROUNDS, commands)?;
        self.ratio("Added by `profile` / by EZTrace", (profile.added(), eztrace.added()), "ns", Some(0.2));
        self.ratio("Added by `profile` / two clock reads", (profile.added(), clocks.0), "ns", Some(2.0));
        self.ratio("Added by `trace` / by EZTrace", (trace.added(), eztrace.added()), "ns", Some(0.25));
        self.ratio("`profile`, two threads / one", (threads.0, threads.1), "ns", Some(1.1));
        let [one, three] = self.measure(
            ROUNDS,
            [
                "with profile $LAUNCHER -n 2 ./calls pingpong 10000",
                "with profile:matrix:trace $LAUNCHER -n 2 ./calls pingpong 10000",
            ],
        )?;
        self.ratio("8-byte round trip under `profile` / bare", (one.0, one.1), "ns", Some(1.25));
        self.ratio(
            "8-byte round trip under `profile`, `matrix` and `trace` / bare",
            (three.0, three.1),
            "ns",
            Some(1.75),
        );
        let written = self.shell("with trace $LAUNCHER -n 2 ./calls pingpong 50000 >/dev/null; cat qmpi-results/*/0/* | wc -c; rm -r qmpi-results")?;
        self.row(
            "`trace`, bytes for each send or receive",
            "2.1 million calls".into(),
            written.trim().parse::<f64>()? / 2.1e6,
            Some(16.0),
        );
        Ok(())
    }

    fn services(&mut self) -> Result<()> {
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
        let [region] = self
            .measure(3, ["PYTHONPATH=$ROOT/python with profile $ROOT/target/venv/bin/python $ROOT/bench/regions.py"])?;
        self.ratio("A Python region under `profile` / an empty `with`", (region.0, region.1), "ns", Some(3.0));
        Ok(())
    }

    fn jobs(&mut self) -> Result<()> {
        let lammps = |start: &str| {
            format!(
                "{start} mpiexec.openmpi -n 2 lmp -in /usr/share/lammps/examples/melt/in.melt -log none | awk '/^Loop time/ {{print 1000 * $4, 0}}'"
            )
        };
        let [watched, bare] = self.measure(61, [&lammps("with profile:matrix:trace"), &lammps("plain")])?;
        self.ratio("LAMMPS's loop under those three / bare", (watched.0, bare.0), "ms", Some(1.02));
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

    /// Seconds and peak MiB of a `qmpi` command on synthetic results.
    fn analyse(&self, command: &str, ranks: u64, tool: &str, messages: u64) -> Result<(f64, f64)> {
        self.shell("rm -rf run")?;
        synthetic::write(&self.folder.join("run"), ranks, &[tool], messages)?;
        self.time_and_peak(command)
    }

    /// The seconds and the peak MiB of a command on the folder `run`.
    fn time_and_peak(&self, command: &str) -> Result<(f64, f64)> {
        let peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)";
        let kib: f64 = self.shell(&format!("python3 -c '{peak}' qmpi {command} run; rm -rf out"))?.trim().parse()?;
        let time = |_| -> Result<f64> {
            let start = Instant::now();
            self.shell(&format!("qmpi {command} run >/dev/null"))?;
            let taken = start.elapsed().as_secs_f64();
            self.shell("rm -rf out").map(|_| taken)
        };
        Ok((median((0..3).map(time).collect::<Result<_>>()?), kib / 1024.0))
    }

    fn reports(&mut self) -> Result<()> {
        let [small, large] =
            [self.analyse("report", 1_000, "profile", 100)?, self.analyse("report", 10_000, "profile", 100)?];
        self.row("`qmpi report` on 10,000 profiles, s", format!("{:.2} s for 1,000", small.0), large.0, Some(5.0));
        self.row("The same, peak MiB", format!("{:.0} MiB for 1,000", small.1), large.1, Some(1024.0));
        for command in ["report", "export -o out --format perfetto", "export -o out --format otf2"] {
            let [small, large] =
                [self.analyse(command, 4, "trace", 25_000)?, self.analyse(command, 4, "trace", 250_000)?];
            let figures = format!("{:.2} / {:.2} s; {:.0} and {:.0} MiB", large.0, small.0, large.1, small.1);
            self.row(
                &format!("`qmpi {}`, 2 million calls / 200,000", command.replace(" -o out", "")),
                figures,
                large.0 / small.0,
                Some(11.0),
            );
        }
        let time = |receives| {
            self.shell("rm -rf run")?;
            synthetic::write_from_the_middle(&self.folder.join("run"), receives)?;
            self.time_and_peak("report").map(|(seconds, _)| seconds)
        };
        let (few, many) = (time(40_000)?, time(400_000)?);
        let what = "`qmpi report`, 400,000 receives that complete from the middle outwards / 40,000";
        self.row(what, format!("{many:.2} / {few:.2} s"), many / few, Some(12.0));
        Ok(())
    }
}

fn svg(bars: &BTreeMap<(u8, &str), f64>) -> Result<String> {
    let (scale, height) = (400.0 / bars.values().copied().fold(1.0, f64::max), 26 * bars.len() + 36);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='{height}' font-family='sans-serif' font-size='13'>\n"
    );
    svg += "<rect width='100%' height='100%' fill='white'/><text x='170' y='18'>Nanoseconds added to MPI_Send</text>\n";
    for (((_, name), ns), y) in bars.iter().zip((30..).step_by(26)) {
        let (width, colour, middle) =
            (ns.max(0.0) * scale, if name.starts_with("QMPI") { "#2f6fb3" } else { "#a9b3c1" }, y + 14);
        writeln!(
            svg,
            "<text x='162' y='{middle}' text-anchor='end'>{name}</text><rect x='170' y='{y}' width='{width:.0}' height='20' fill='{colour}'/>"
        )?;
        writeln!(svg, "<text x='{:.0}' y='{middle}'>{:.1}</text>", 176.0 + width, ns.max(0.0))?;
    }
    Ok(svg + "</svg>\n")
}

/// Runs the named groups, or all, and leaves `table.md` and `plot.svg` in `target/bench`.
pub fn run(groups: &[String]) -> Result<()> {
    let table = "| What | Measured | Figure | Target | |\n|---|---|---|---|---|\n".to_owned();
    print!("{table}");
    let mut bench = Bench { folder: crate::root().join("target/bench"), preload: String::new(), table };
    std::fs::create_dir_all(&bench.folder)?;
    bench.preload = bench.shell(&format!("{BUILD}\nqmpi config --preload"))?.trim().into();
    let is_wanted = |group: &str| groups.is_empty() || groups.iter().any(|wanted| wanted == group);
    if is_wanted("chain") {
        let mut plot = BTreeMap::new();
        bench.chain(&mut plot)?;
        std::fs::write(bench.folder.join("plot.svg"), svg(&plot)?)?;
    }
    type Group = fn(&mut Bench) -> Result<()>;
    let others: [(&str, Group); 4] =
        [("tools", Bench::tools), ("services", Bench::services), ("jobs", Bench::jobs), ("reports", Bench::reports)];
    for (_, group) in others.iter().filter(|(name, _)| is_wanted(name)) {
        group(&mut bench)?;
    }
    Ok(std::fs::write(bench.folder.join("table.md"), &bench.table)?)
}
