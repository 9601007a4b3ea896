//! A folder in which commands run, with one MPI.

use crate::STRICT;
use crate::outcome::Outcome;
use crate::sources::{root, source};
use serde_json::Value;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::{LazyLock, Mutex, PoisonError};

/// The folder with `qmpi` and the SDK's examples.
static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let build = ["build", "--quiet", "--locked", "--workspace", "--bins", "--examples"];
    assert!(Command::new(env!("CARGO")).args(build).current_dir(root()).status().unwrap().success());
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
});

/// MPI spins, so one command runs at a time.
static TURN: Mutex<()> = Mutex::new(());

/// The real MPIs under test: those that `QMPI_TEST_MPIS` names, or else the two that `scripts/setup.sh` installs.
static MPIS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let are_from_conda = root().join("target/mpis/default-is-conda").exists();
    let installed = if are_from_conda { "mpich5 openmpi5" } else { "mpich openmpi" };
    let names = std::env::var("QMPI_TEST_MPIS").unwrap_or(installed.into());
    names.split([' ', ',']).filter(|name| !name.is_empty()).map(String::from).collect()
});

/// A folder of a test's own, and the MPI that its commands use.
pub struct Case {
    /// A name that `scripts/mpi-env.sh` knows, or else one of the fake MPI's ABIs.
    pub mpi: String,
    /// The commands that set the variables for that MPI.
    prelude: String,
    folder: Rc<tempfile::TempDir>,
}

/// Whether `QMPI_TEST_ALL` asks for the whole of each suite that CI runs a part of.
pub fn runs_all() -> bool {
    std::env::var_os("QMPI_TEST_ALL").is_some()
}

/// One case for each real MPI under test.
pub fn each_mpi() -> impl Iterator<Item = Case> {
    MPIS.iter().map(|name| Case::on(name))
}

/// The same, and each Open MPI once more over UCX, which has requests of its own.
pub fn each_transport() -> impl Iterator<Item = Case> {
    each_mpi().chain(each_mpi().filter(Case::is_open_mpi).map(Case::over_ucx))
}

/// Those that have Fortran bindings, and that mpi4py's wheel supports: all but the standard ABI.
pub fn each_bound_mpi() -> impl Iterator<Item = Case> {
    each_mpi().filter(|case| case.mpi != "abi")
}

/// One case for each ABI that the fake MPI can have.
pub fn each_fake_mpi() -> impl Iterator<Item = Case> {
    [("mpich", ""), ("openmpi", "-DOPEN_MPI"), ("abi", "-DMPI_ABI_VERSION=1")]
        .into_iter()
        .map(|(abi, flag)| Case::on_fake(abi, flag))
}

impl Case {
    /// On the real MPI of this name.
    pub fn on(mpi: &str) -> Case {
        Case { mpi: mpi.into(), prelude: format!("source \"$ROOT/scripts/mpi-env.sh\" {mpi}"), ..Case::without_mpi() }
    }

    fn on_first(family: &str) -> Case {
        Case::on(MPIS.iter().find(|name| name.starts_with(family)).map_or(family, String::as_str))
    }

    /// On the first MPICH under test.
    pub fn on_mpich() -> Case {
        Case::on_first("mpich")
    }

    /// On the first Open MPI under test.
    pub fn on_open_mpi() -> Case {
        Case::on_first("openmpi")
    }

    /// For commands that start no job.
    pub fn without_mpi() -> Case {
        Case { mpi: "no MPI".into(), prelude: String::new(), folder: Rc::new(tempfile::tempdir().unwrap()) }
    }

    /// On the fake MPI, built with these flags. `$MPICC` builds for it, and a program runs without a launcher.
    pub fn on_fake(abi: &str, flags: &str) -> Case {
        let prelude = format!("MPICC=\"cc {flags} -I$FIXTURES/fake -Wl,--no-as-needed,-rpath,$PWD -L$PWD -lmpi\"");
        let case = Case { mpi: abi.into(), prelude, ..Case::without_mpi() };
        case.run(&format!(
            "cc {STRICT} {flags} -shared -fPIC -Wl,-Bsymbolic-functions $FIXTURES/fake/mpi.c -o libmpi.so"
        ));
        case
    }

    /// The same Open MPI over UCX, as InfiniBand clusters run it, though here on shared memory.
    pub fn over_ucx(self) -> Case {
        let settings = "export OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any";
        Case { prelude: format!("{}\n{settings}", self.prelude), mpi: format!("{} over UCX", self.mpi), ..self }
    }

    /// The same MPI, in the other case's folder.
    pub fn beside(self, other: &Case) -> Case {
        Case { folder: other.folder.clone(), ..self }
    }

    /// Whether the MPI has the ABI of Open MPI.
    pub fn is_open_mpi(&self) -> bool {
        self.mpi.starts_with("openmpi")
    }

    /// Whether it is Debian's Open MPI 4, for either processor.
    pub fn is_open_mpi_4(&self) -> bool {
        ["openmpi", "openmpi-arm"].contains(&self.mpi.as_str())
    }

    /// A file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs a line of shell, which ends at the first command that fails, whether `;` or `&&` or `|` follows it.
    ///
    /// Besides what `scripts/mpi-env.sh` sets, the command has `$FIXTURES`, `$EXAMPLES`, `$RUST_EXAMPLES` and `$PRELOAD`.
    pub fn try_run(&self, command: &str) -> Outcome {
        let built = &*BUILT;
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        println!("[{}] $ {command}", self.mpi);
        let start = std::time::Instant::now();
        // With `exit`, the shell does not become the last command, and so tells of a signal as a status.
        let script = format!("{}\nPRELOAD=$(qmpi config --preload)\n{command}\nexit $?", self.prelude);
        let output = Command::new("timeout")
            .args(["--kill-after=5", "900", "bash", "-eo", "pipefail", "-O", "inherit_errexit", "-c", &script])
            .current_dir(self.folder.path())
            .env(
                "PATH",
                format!("{}:{}/target/venv/bin:{}", built.display(), root().display(), std::env::var("PATH").unwrap()),
            )
            .envs([
                ("ROOT", root().into()),
                ("FIXTURES", root().join("tests/fixtures")),
                ("EXAMPLES", root().join("examples-c")),
            ])
            .envs([("RUST_EXAMPLES", built.join("examples")), ("XDG_CACHE_HOME", built.join("test-cache"))])
            .env("PYTHONPATH", root().join("python"))
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env_remove("LD_LIBRARY_PATH")
            .env_remove("RUST_BACKTRACE")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        println!("took {:.1?}", start.elapsed());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn run(&self, command: &str) -> Outcome {
        let outcome = self.try_run(command);
        assert_eq!(outcome.code, 0, "on {}: {command}\n{}{}", self.mpi, outcome.out, outcome.err);
        outcome
    }

    /// Runs a command that must fail, and not by a panic of ours.
    #[track_caller]
    pub fn fails(&self, command: &str) -> Outcome {
        let outcome = self.try_run(command);
        assert!(
            outcome.code != 0
                && !["qmpi-cli", "qmpi-core", "qmpi-analysis"]
                    .iter()
                    .any(|ours| outcome.err.contains(&format!("panicked at {ours}"))),
            "on {}: {command}\n{}{}",
            self.mpi,
            outcome.out,
            outcome.err
        );
        outcome
    }

    /// Builds `NAME.c` from the fixtures or the examples into `./NAME`.
    #[track_caller]
    pub fn program(&self, name: &str) -> &Case {
        self.run(&format!(
            "$MPICC {STRICT} $(qmpi config --cflags) {} -o {name} -pthread",
            source(&format!("{name}.c")).display()
        ));
        self
    }

    /// Builds `NAME.c` into `./libNAME.so`, with `cc` or `$MPICC` and any flags.
    #[track_caller]
    pub fn library(&self, compiler: &str, name: &str) -> &Case {
        self.run(&format!(
            "{compiler} {STRICT} -shared -fPIC $(qmpi config --cflags) {} -o lib{name}.so",
            source(&format!("{name}.c")).display()
        ));
        self
    }

    /// Runs a job bare and under these tools, checks that its output and status are the same, and gives the second.
    #[track_caller]
    pub fn same_as_bare(&self, tools: &str, job: &str) -> Outcome {
        let (bare, watched) =
            (self.run(&format!("$MPIEXEC {job}")), self.run(&format!("qmpi run {tools} -- $MPIEXEC {job}")));
        assert_eq!(watched.lines(), bare.lines(), "on {}", self.mpi);
        watched
    }

    /// The newest run as JSON.
    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.run("qmpi report --format json").out).unwrap()
    }
}
