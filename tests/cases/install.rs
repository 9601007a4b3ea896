//! The ways to get QMPI, each used outside the checkout; and a new user's first steps.

use qmpi_tests::*;

/// Builds a tool through pkg-config and through CMake, and profiles a job with the tree's own command.
pub fn use_tree(t: &Case, prefix: &str) {
    let cmake = "cmake_minimum_required(VERSION 3.13)\nproject(tool C)\nfind_package(QMPI 0.1 REQUIRED)\nfind_package(MPI REQUIRED)\n\
        add_library(counter MODULE counter.c)\ntarget_link_libraries(counter QMPI::headers)\n\
        add_executable(linked ring.c)\ntarget_link_libraries(linked MPI::MPI_C QMPI::qmpi)\n";
    std::fs::write(t.path("CMakeLists.txt"), cmake).unwrap();
    let job = t.program("ring").run(&format!(
        "export PKG_CONFIG_PATH={prefix}/lib/pkgconfig XDG_CACHE_HOME=/proc/none && cp $EXAMPLES/*/counter.c $EXAMPLES/*/ring.c . && \
         cc -shared -fPIC $(pkg-config --cflags qmpi) counter.c -o libfirst.so && $MPICC ring.c $(pkg-config --libs qmpi) -o linked && \
         cmake -B build -DCMAKE_PREFIX_PATH={prefix} -DMPI_C_COMPILER=${{MPICC%% *}} && cmake --build build && \
         {prefix}/bin/qmpi run -t profile -t ./libfirst.so -t build/libcounter.so -- $MPIEXEC -n 2 ./ring && \
         for program in ./linked build/linked; do QMPI_TOOLS='./libfirst.so(as=linked)' $MPIEXEC -n 2 $program; done"
    ));
    for (name, sends) in [("counter", 20), ("counter#2", 20), ("linked", 40)] {
        expect(&job.counts(name), &[("Send", sends)]);
    }
    expect(&by_function(&t.report()["profile"], "calls"), &[("Send", 20)]);
}

/// The tree that a tarball holds, moved to `./moved`.
fn moved_tree() -> Case {
    let t = Case::on_open_mpi();
    t.run("qmpi install --prefix tree && mv tree moved");
    t
}

#[test]
fn a_tree_works_wherever_it_is_moved() {
    needs!(Program("cmake"), Program("pkg-config"));
    use_tree(&moved_tree(), "$PWD/moved");
}

#[test]
fn the_module_file_finds_its_own_tree() {
    needs!(Program("tclsh"));
    let t = moved_tree();
    let module = "proc module-whatis args {}; proc setenv args {}; proc prepend-path {name path} {puts \"$name $path\"}; \
        set ModulesCurrentModulefile [glob moved/share/modulefiles/qmpi/*]; source $ModulesCurrentModulefile";
    t.run(&format!("echo '{module}' | tclsh")).says(&[&format!("PATH {}", t.path("moved/bin").display())]);
}

#[test]
fn the_tree_has_completions_and_manual_pages() {
    let t = moved_tree();
    t.run("source moved/share/bash-completion/completions/qmpi && complete -p qmpi").says(&["_qmpi"]);
    t.run("cat moved/share/man/man1/qmpi{,-run}.1").says(&[".TH qmpi-run"]);
}

#[test]
fn a_tree_works_under_a_path_with_a_space() {
    let t = moved_tree();
    t.program("ring")
        .run("mv moved 'with space' && 'with space/bin/qmpi' run -- $MPIEXEC -n 2 ./ring")
        .says(&["MPI takes"]);
    t.run("'with space/bin/qmpi' config --preload").says(&["has a space"]);
}

#[test]
fn the_demo_runs_on_the_mpi_on_path_and_without_one() {
    let t = Case::on_mpich();
    t.run("mkdir bin && ln -s /usr/bin/* bin && rm -f bin/mpi* && ln -sf $(command -v qmpi) $(python3 -c 'import sys; print(sys.executable)') bin");
    for path in ["$PATH", "$PWD/bin"] {
        t.run(&format!("env -u LD_LIBRARY_PATH PATH={path} $ROOT/scripts/demo.sh")).says(&[
            "heat.c:",
            "due to rank 1",
            "report.html",
        ]);
    }
}

#[test]
fn a_new_project_builds_and_runs_as_printed() {
    let t = Case::on_mpich();
    for (name, language) in [("in_c", "C"), ("in-rust", "rust")] {
        let printed = t.run(&format!("qmpi new {name} --lang {language}")).out;
        let steps: Vec<&str> = printed.lines().filter_map(|line| line.strip_prefix("  ")).collect();
        let steps = steps.join(" && ").replace("mpicc", "$MPICC").replace("mpiexec", "$MPIEXEC");
        t.run(&steps).says(&[&format!("{name}.functions"), "MPI_Send 20 80 B"]);
        t.fails(&format!("qmpi new {name}")).says(&["exists already"]);
    }
    t.fails("qmpi new 'a;b'").says(&["cannot name a tool"]);
}

#[test]
fn doctor_says_whether_the_tools_fit_the_program() {
    for t in each_mpi() {
        let abi = if t.is_open_mpi() {
            "Open MPI"
        } else if t.mpi == "abi" {
            "the MPI 5 standard"
        } else {
            "MPICH"
        };
        t.program("ring").run("qmpi doctor -t trace ./ring").says(&[
            &format!("with the ABI of {abi}"),
            "it can be intercepted",
            "the tool trace fits",
        ]);
        t.fails("qmpi doctor -t 'trace(as=a)' -t 'profile(as=a)' ./ring")
            .says(&["trace fits", "is taken by an earlier tool"]);
    }
}

#[test]
fn a_new_users_mistakes_get_a_hint() {
    let t = Case::on_mpich();
    t.program("ring").library("cc", "counter").run("strip ring -o stripped");
    for (command, hint) in [
        ("report", "which only a tool that records makes"),
        ("-t profile -- ./ring", "qmpi run [-t TOOL]"),
        ("run -- ring", "write ./ring"),
        ("run -t profile matrix -- ./ring", "write -t matrix"),
        ("run -t counter -- ./ring", "write ./libcounter.so"),
        (
            "run -t 'trace(limit=lots)' -- ./ring",
            "give a size, such as 10MiB qmpi: nothing was recorded: the job failed before",
        ),
    ] {
        t.fails(&format!("qmpi {command}")).says(&[hint]);
    }
    for (command, hint) in [
        ("run -t 'profile(ranks=5)' -- ./ring", "no rank that `ranks=` names"),
        ("run -t '' -- ./ring", "the list of tools is empty"),
        ("run -- ./stripped", "compiled with -g"),
        ("run -- ./ring && qmpi report", "this is the newest run"),
        ("report -o page.HTML", "add --format html"),
    ] {
        t.run(&format!("qmpi {command}")).says(&[hint]);
    }
}

#[test]
fn another_mpis_launcher_gets_a_hint() {
    needs!(Debian("mpich"), Debian("openmpi-bin"));
    let t = Case::on("mpich");
    t.program("ring")
        .run("qmpi run -- timeout 60 mpiexec.openmpi -n 2 ./ring")
        .says(&["2 processes each ran as a world of one rank"]);
    assert!(!t.run("qmpi run -- $MPIEXEC -n 2 ./ring").err.contains("world of one"));
}
