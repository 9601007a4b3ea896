//! The ways to get QMPI, each used outside the checkout. `make test-dist` makes the tarballs and the wheels first.

use crate::install::use_tree;
use qmpi_tests::*;
use serde_json::json;

const TARBALL: &str = "$ROOT/target/dist/qmpi-*-$(uname -m)-linux.tar.gz";
const WHEEL: &str = "$ROOT/target/dist/qmpi-*-manylinux_2_28_$(uname -m).whl";

/// Builds from source without optimisation, since other tests run the optimised libraries, and in a folder that the next
/// such build finds its dependencies in.
const QUICKLY: &str =
    "export CARGO_PROFILE_RELEASE_{OPT_LEVEL=0,LTO=off,CODEGEN_UNITS=16} CARGO_TARGET_DIR=$ROOT/target/install-test
    rm -rf $CARGO_TARGET_DIR/release/.fingerprint/qmpi-*";

fn unpacked(t: Case) -> Case {
    t.run(&format!("mkdir tree && tar -xzf {TARBALL} -C tree --strip-components=1"));
    t
}

/// Makes `./source` a repository of the checkout's files.
fn with_source(t: Case) -> Case {
    t.run(
        "mkdir source && (cd $ROOT && git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -cT -) | tar -xC source
         git -C source init -q && git -C source add -A
         git -C source -c user.name=test -c user.email=test@example.invalid commit -qm test",
    );
    t
}

/// Profiles the Python example with nothing but the environment `./venv` and these programs on `PATH`, and reads the
/// run with that environment's package.
fn use_environment(t: &Case, programs: &str, launcher: &str) {
    let read = "import qmpi; run = qmpi.load(); print(qmpi.__file__, run.report['profile']['regions']['solve']['functions']['MPI_Barrier']['calls'], 'barriers')";
    t.run(&format!(
        "cp $EXAMPLES/programs/regions.py app.py && mkdir -p few && ln -sf $(which timeout {programs}) few
         unset PYTHONPATH && export PATH=$PWD/venv/bin:$PWD/few XDG_CACHE_HOME=$PWD/cache
         qmpi run -- {launcher} -n 2 python app.py && python -c \"{read}\""
    ))
    .says(&["MPI takes", "site-packages/qmpi/__init__.py 2 barriers"]);
}

#[test]
#[ignore = "make test-dist runs it"]
fn no_file_of_a_tarball_or_a_wheel_needs_a_glibc_after_2_28() {
    let t = Case::without_mpi();
    t.run("for file in $ROOT/target/dist/*.tar.gz; do tar -xzf $file; done");
    t.run("for file in $ROOT/target/dist/*.whl; do python3 -m zipfile -e $file $(basename $file); done");
    let files =
        t.run("find . -type f -exec sh -c 'for f; do if readelf -h $f >/dev/null 2>&1; then echo $f; fi; done' - {} +");
    // Two tarballs and two wheels, each with the command, the library and the tools.
    assert_eq!(files.out.lines().filter(|file| file.ends_with("/qmpi") || file.ends_with("/libqmpi.so")).count(), 8);
    for file in files.out.lines() {
        let needed = t.run(&format!("readelf --version-info {file} | grep -o 'Name: GLIBC_[^ ]*'")).out;
        for version in needed.lines() {
            let minor = version.strip_prefix("Name: GLIBC_2.").and_then(|rest| rest.split('.').next()?.parse().ok());
            assert!(minor.is_some_and(|minor: u32| minor <= 28), "{file} needs {version}");
        }
    }
}

#[test]
#[ignore = "make test-dist runs it"]
fn the_tarball_profiles_a_job_under_the_loader_of_glibc_2_28() {
    let t = unpacked(Case::on("mpich5"));
    let old = "S=$ROOT/target/toolchain/$(uname -m)-conda-linux-gnu/sysroot; LOADER=$(ls $S/lib64/ld-linux*); LIBRARIES=$S/lib64:$MPI_LIBDIR";
    t.run(&format!(
        "{old}; sed 's/return MPI_Finalize/puts(gnu_get_libc_version()); &/' $EXAMPLES/programs/ring.c >ring.c
         $MPICC -g -include gnu/libc-version.h --sysroot=$S -B$S/usr/lib64 -L$S/usr/lib64 -L$S/lib64 ring.c -o ring \
             -Wl,--dynamic-linker=$LOADER,--disable-new-dtags,-rpath,$LIBRARIES"
    ));
    let qmpi = "$LOADER --library-path $LIBRARIES tree/bin/qmpi";
    t.run(&format!("{old}; XDG_CACHE_HOME=$PWD/cache {qmpi} run {OBSERVERS} -- $MPIEXEC -n 2 ./ring"))
        .says(&["2.28", "MPI takes"]);
    let report = t.report();
    let sites = columns(&report["profile"]["sites"], &["function", "file", "line", "calls"]);
    assert!(sites.as_array().unwrap().contains(&json!(["MPI_Send", "ring.c", line_of("ring.c", "MPI_Send"), 20])));
    assert_eq!([&report["complete"], &report["trace"]["messages"]], [&json!(true), &json!(20)]);
}

#[test]
#[ignore = "make test-dist runs it"]
fn the_tarball_works_wherever_it_is_unpacked() {
    use_tree(&unpacked(Case::on_open_mpi()), "$PWD/tree");
}

#[test]
#[ignore = "make test-dist runs it"]
fn the_wheel_works_without_a_compiler_on_pypis_mpis() {
    for mpi in ["mpich", "openmpi"] {
        let t = Case::on(mpi);
        t.run(&format!("python3 -m venv venv && PATH=$PWD/venv/bin pip install --quiet {WHEEL} mpi4py {mpi}"));
        use_environment(&t, "env", "env -u MPI4PY_LIBMPI -u LD_LIBRARY_PATH timeout 60 mpiexec");
        let library = t.report()["run"]["mpi"].as_str().unwrap().to_owned();
        let installed = t.run(&format!("venv/bin/pip show {mpi} | sed -n 's/^Version: //p' | cut -d. -f1,2")).out;
        assert!(library.contains(installed.trim()), "{library} is not PyPI's {installed}");
    }
}

#[test]
#[ignore = "make test-dist runs it"]
fn the_wheel_works_on_the_systems_mpis_and_brings_the_headers() {
    for t in each_bound_mpi() {
        t.run(&format!("python3 -m venv venv && PATH=$PWD/venv/bin pip install --quiet {WHEEL} mpi4py"));
        use_environment(&t, "$LAUNCHER hydra_pmi_proxy ssh", "$MPIEXEC");
        use_tree(&t, "$PWD/venv");
    }
}

#[test]
#[ignore = "make test-dist runs it"]
fn pip_installs_from_a_checkout_and_from_a_git_url() {
    for place in ["./source", "git+file://$PWD/source"] {
        let t = with_source(Case::on_mpich());
        t.run(&format!(
            "{QUICKLY}; python3 -m venv venv && venv/bin/pip install --quiet {place} mpi4py && rm -rf source"
        ));
        use_environment(&t, "$LAUNCHER hydra_pmi_proxy", "$MPIEXEC");
    }
}

#[test]
#[ignore = "make test-dist runs it"]
fn cargo_installs_from_a_git_url() {
    let t = with_source(Case::on_mpich());
    t.run(&format!(
        "{QUICKLY}; mkdir home && ln -s ${{CARGO_HOME:-~/.cargo}}/registry home/
         CARGO_HOME=$PWD/home cargo install --quiet --locked --git file://$PWD/source --root root qmpi-cli
         rm -rf source home"
    ));
    t.program("ring")
        .run("XDG_CACHE_HOME=$PWD/cache root/bin/qmpi run -- $MPIEXEC -n 2 ./ring && root/bin/qmpi install --prefix tree")
        .says(&["MPI takes"]);
    use_tree(&t, "$PWD/tree");
}

#[test]
#[ignore = "make test-dist runs it"]
fn the_conda_package_builds_and_runs_the_demo() {
    let t = with_source(Case::on_mpich());
    t.run("$ROOT/target/rattler-build/bin/rattler-build build --recipe source/packaging/conda --channel conda-forge --output-dir built");
    t.run("micromamba create --yes --quiet --prefix $PWD/conda --channel file://$PWD/built --channel conda-forge qmpi mpich");
    t.run("env -u LD_LIBRARY_PATH MPICH_CC=gcc LD_RUN_PATH=$PWD/conda/lib XDG_CACHE_HOME=/proc/none PATH=$PWD/conda/bin:/usr/bin:/bin source/scripts/demo.sh")
        .says(&["heat.c:", "due to rank 1", "report.html"]);
    t.run("env -u PYTHONPATH PATH=/usr/bin:/bin conda/bin/python -c 'import qmpi; print(qmpi.load(\"source/target/demo/qmpi-results\"))'")
        .says(&["./heat on 2 ranks"]);
}
