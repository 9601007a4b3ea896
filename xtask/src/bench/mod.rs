//! `make bench`. Every figure is a ratio of medians from this one run, whose commands take turns.

mod calls;
mod instructions;
mod observers;
mod reports;

use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::path::PathBuf;
use std::process::Command;

const ROUNDS: usize = 21;

const BUILD: &str = r#"
    B=$ROOT/bench C="$MPICC -O2 -falign-functions=64 -Wall -Wextra -Werror $(qmpi config --cflags)"
    $C $B/calls.c -o calls -pthread; $MPIFC -O2 $B/calls.f90 -o fortran
    for n in 1 2 3 4; do
        COPY="$C -shared -fPIC -DOFFSET=\"$((n * 320))\" $B/tools.c"; $COPY -o tool$n.so; $COPY -DLIMIT -o limit$n.so
        $COPY -DPMPI -o pmpi$n.so
    done
    $C -shared -fPIC -DPMPI $B/tools.c -o pmpi.so; $C -shared -fPIC -DSKELETON $B/tools.c -o skeleton.so
    $C -shared -fPIC -DTABLE $B/tools.c -o table.so; $C -shared -fPIC -DCLOCK $B/tools.c -o clock.so
    if [ -n "${MPICH_QMPI:-}" ]; then
        $MPICH_QMPI/bin/mpicc -O2 -DDRAFT $(qmpi config --cflags) $B/calls.c $B/tools.c -o draft -pthread
    fi"#;

struct Bench {
    folder: PathBuf,
    preload: String,
    /// A name that `scripts/mpi-env.sh` knows.
    mpi: String,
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
    /// Builds the programs and the tools for an MPI, in a folder below `target`.
    fn on(mpi: &str, folder: &str) -> Result<Bench> {
        let folder = crate::root().join("target").join(folder);
        std::fs::create_dir_all(&folder)?;
        let mut bench = Bench { folder, preload: String::new(), mpi: mpi.into(), table: String::new() };
        bench.preload = bench.shell(&format!("{BUILD}\nqmpi config --preload"))?.trim().into();
        Ok(bench)
    }

    /// In a command, `with LIST` puts the rest under those tools.
    fn shell(&self, command: &str) -> Result<String> {
        let mpi = &self.mpi;
        let script = format!(
            "source $ROOT/scripts/mpi-env.sh {mpi}; set -e; export OMPI_MCA_ess_singleton_isolated=1 EZTRACE_TRACE={mpi}
             with() {{ timeout 300 env QMPI_TOOLS=\"$1\" LD_PRELOAD=$PRELOAD \"${{@:2}}\"; }}
             plain() {{ timeout 300 env \"$@\"; }}
             EZTRACE=$MPI_LIBDIR/libeztrace-lib.so:$MPI_LIBDIR/libeztrace-{mpi}.so; {command}"
        );
        // The `qmpi` that was built with this program. Its libraries are optimised in every profile.
        let path = format!("{}:{}", std::env::current_exe()?.with_file_name("").display(), std::env::var("PATH")?);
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

    fn number(&self, command: &str) -> Result<f64> {
        Ok(self.shell(command)?.trim().parse()?)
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
    if groups == ["instructions"] {
        return Bench::on("mpich", "bench/mpich")?.check_instructions();
    }
    let table = "| What | Measured | Figure | Target | |\n|---|---|---|---|---|\n".to_owned();
    print!("{table}");
    let mut bench = Bench { table, ..Bench::on(&std::env::var("BENCH_MPI").unwrap_or("openmpi".into()), "bench")? };
    let is_wanted = |group: &str| groups.is_empty() || groups.iter().any(|wanted| wanted == group);
    if is_wanted("chain") {
        let mut plot = BTreeMap::new();
        bench.chain(&mut plot)?;
        std::fs::write(bench.folder.join("plot.svg"), svg(&plot)?)?;
    }
    type Group = fn(&mut Bench) -> Result<()>;
    let others: [(&str, Group); 8] = [
        ("tools", Bench::tools),
        ("observers", Bench::observers),
        ("switching", Bench::switching),
        ("paths", Bench::paths),
        ("services", Bench::services),
        ("jobs", Bench::jobs),
        ("reports", Bench::reports),
        ("page", Bench::page),
    ];
    for (_, group) in others.iter().filter(|(name, _)| is_wanted(name)) {
        group(&mut bench)?;
    }
    Ok(std::fs::write(bench.folder.join("table.md"), &bench.table)?)
}
