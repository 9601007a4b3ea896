//! However the program is linked, and whenever MPI arrives.

use qmpi_tests::*;
use serde_json::json;

const SOURCE: &str = "-g -O1 $FIXTURES/loading.c";

#[test]
fn a_process_without_mpi_does_not_notice_us() {
    for t in each_mpi() {
        t.run(&format!(
            "cc -DPROBE {SOURCE} -o probe && cc -DPROBE -shared -fPIC {SOURCE} -o probe.so && cc -DHOST {SOURCE} -o host && \
             cc -DHOST {SOURCE} -Wl,--no-as-needed ./probe.so -o linked"
        ));
        let script = "sh -ec 'hostname; ./probe; ./host ./probe.so; ./linked ./probe.so; grep Threads /proc/self/status; $MPIEXEC -n 1 hostname; ls'";
        let (bare, preloaded) =
            (t.run(script), t.run(&format!("QMPI_DEBUG=1 QMPI_TOOLS=nonsense:profile LD_PRELOAD=$PRELOAD {script}")));
        assert_eq!((&preloaded.out, &preloaded.err), (&bare.out, &bare.err));
        bare.says(&["errno 0, MPI is absent"]);
    }
}

#[test]
fn another_preloaded_librarys_malloc_is_not_called_before_its_constructor() {
    let t = Case::on_mpich();
    t.run(&format!("cc -DALLOCATOR -shared -fPIC {SOURCE} -o allocator.so && cc -DPROBE {SOURCE} -o probe"));
    t.run("LD_PRELOAD=$PRELOAD:./allocator.so ./probe").says(&["errno 0, MPI is absent"]);
}

#[test]
fn every_way_of_linking_is_intercepted() {
    for t in each_mpi() {
        // Even without us, AddressSanitizer ends the other MPIs in MPI_Init.
        let sanitizer = ["mpich", "openmpi"].contains(&t.mpi.as_str()).then_some("-fsanitize=address");
        let ways = ["", "-no-pie -fno-pie", "-Wl,-z,now", "-fno-plt -Wl,-z,now", "-Wl,--hash-style=sysv"];
        for flags in ways.into_iter().chain(sanitizer) {
            t.run(&format!("$MPICC {SOURCE} {flags} -o program"));
            t.same_as_bare("", "-n 2 env ASAN_OPTIONS=detect_leaks=0 ./program").says(&["same address 1"]);
            expect(
                &by_function(&t.report()["profile"], "calls"),
                &[("Initialized", 2), ("Barrier", 4), ("Comm_size", 2)],
            );
        }
    }
}

#[test]
fn plugins_opened_late_are_intercepted_and_one_with_a_stub_keeps_it() {
    for t in each_mpi() {
        t.run(&format!(
            "cc -DHOST {SOURCE} -o host && $MPICC -shared -fPIC {SOURCE} -o first.so && $MPICC -shared -fPIC -fno-plt {SOURCE} -o second.so && \
             cc -DSTUB -shared -fPIC {SOURCE} -o libstub.so && cc -DSERIAL -shared -fPIC {SOURCE} -L. -lstub -Wl,-rpath,$PWD -o serial.so"
        ));
        t.same_as_bare("", "-n 2 ./host ./first.so ./second.so");
        let profile = &t.report()["profile"];
        expect(&by_function(profile, "calls"), &[("Init", 2), ("Barrier", 8), ("Comm_size", 4)]);
        // Two libraries, two inlined copies in each, two ranks: one line.
        let mut sites = columns(&profile["sites"], &["function", "line", "calls"]).as_array().unwrap().clone();
        sites.retain(|site| site[0] == "MPI_Barrier");
        assert_eq!(sites, [json!(["MPI_Barrier", line_of("loading.c", "the inlined line"), 8])]);
        // Open MPI makes itself global as it starts, and so takes a later plugin's calls without us too.
        if !t.is_open_mpi() && t.mpi != "intel" {
            t.same_as_bare("", "-n 1 env HOST_CLOSES=1 ./host ./first.so ./second.so ./serial.so")
                .says(&["stub barrier"]);
            expect(&by_function(&t.report()["profile"], "calls"), &[("Init", 1), ("Barrier", 4)]);
        }
    }
}

#[test]
fn a_program_that_cannot_be_intercepted_runs_and_is_explained() {
    needs!(StaticLibc);
    let t = Case::on_mpich();
    t.run(&format!(
        "cc -DSTUB -shared -fPIC {SOURCE} -o libstub.so && cc -DSERIAL {SOURCE} -L. -lstub -Wl,-rpath,$PWD -o serial && \
         cc -DSTUB -c {SOURCE} -o stub.o && cc -static -DSERIAL {SOURCE} stub.o -o static && cc -DPROBE {SOURCE} -o probe"
    ));
    for (program, why) in [("serial", "serial stub"), ("static", "static MPI"), ("probe", "only asks whether")] {
        t.same_as_bare("", &format!("-n 1 ./{program}")).says(&["nothing was recorded", why]);
        t.fails(&format!("qmpi doctor ./{program}")).says(&["cannot be intercepted", why]);
    }
}

#[test]
fn mpi4py_chooses_its_own_mpi_and_falls_back_as_usual() {
    needs!(Debian("openmpi-bin"));
    let t = Case::on("openmpi");
    let script = "from mpi4py import MPI; c = MPI.COMM_WORLD; c.Bcast(bytearray(8)); print(f'{MPI.Get_version()} {c.allreduce(1)}\\n', end='')";
    t.same_as_bare("", &format!("-n 2 env -u MPI4PY_LIBMPI python -c \"{script}\"")).says(&["(3, 1) 2"]);
    assert!(by_function(&t.report()["profile"], "calls")["MPI_Get_version"] >= 2);
}

#[test]
fn only_some_ranks_need_load_a_tool() {
    for t in each_mpi() {
        t.program("ring")
            .run(&format!("$MPIEXEC -n 1 qmpi run {OBSERVERS} -- ./ring : -n 1 ./ring"))
            .says(&["20 hops"]);
        let report = t.report();
        expect(&by_function(&report["profile"], "calls"), &[("Send", 10)]);
        assert_eq!([&report["run"]["absent_ranks"], &report["check"]["findings"]], [&json!([1]), &json!([])]);
    }
}

#[test]
fn a_library_stays_the_applications_if_it_defines_an_mpi_name_or_a_tool_needs_it_too() {
    for t in each_mpi() {
        t.run(&format!(
            "cc -DHOST {SOURCE} -o host && $MPICC -shared -fPIC {SOURCE} -o first.so && echo 'int MPI_Type_ub(void) {{ return 0; }}' >shim.c && \
             $MPICC -shared -fPIC {SOURCE} shim.c -o libsolver.so && needs='-shared -fPIC -Wl,--no-as-needed -L. -lsolver -Wl,-rpath,'$PWD && \
             cc -xc /dev/null $needs -o second.so && cc $(qmpi config --cflags) $EXAMPLES/tools/counter.c $needs -o libcounter.so"
        ));
        expect(
            &t.run("qmpi run -t ./libcounter.so -- $MPIEXEC -n 1 ./host ./first.so ./second.so").counts("counter"),
            &[("Barrier", 4)],
        );
    }
}

#[test]
fn plugins_come_and_go_in_awkward_ways() {
    for t in each_mpi() {
        t.library("$MPICC -DPLUGIN", "plugins").run(&format!(
            "C=\"$MPICC {STRICT} $(qmpi config --cflags) $FIXTURES/plugins.c\" && $C -rdynamic -pthread -o plugins && \
             cc -shared -xc /dev/null -o bystander.so && cp libplugins.so mca_solver.so && \
             cc -DSTUB -shared -fPIC {SOURCE} -o libstub.so && $C -DTOOL -shared -fPIC -o opener.so && \
             $C -DPLUGIN -fPIC -c -o plugin.o && cc -shared plugin.o -L. -lstub -Wl,-rpath,$PWD -o stubbed.so"
        ));
        for (job, calls) in [
            ("./plugins churn ./libplugins.so", 50),
            ("./plugins deep ./libplugins.so", 50),
            ("./plugins lazy-deep ./libplugins.so", 50),
            ("./plugins plain ./mca_solver.so", 50),
            // The program's MPI comes before the plugin's stub library, unless the plugin is bound deeply.
            ("./plugins plain ./stubbed.so", 50),
            ("env ANY_DLERROR=1 ./plugins lazy ./stubbed.so", 50),
            ("./plugins deep ./stubbed.so", 0),
            ("./plugins lazy-deep ./stubbed.so", 0),
            ("env PLUGIN_WAITS=1 ./plugins plain ./libplugins.so", 150),
        ] {
            t.same_as_bare(OBSERVERS, &format!("-n 1 {job}"));
            expect(&by_function(&t.report()["profile"], "calls"), &[("Bcast", calls), ("Barrier", calls)]);
        }
        let job = "-n 1 env PLUGIN_ASKS=1 ANY_DLERROR=1 ./plugins plain ./libplugins.so";
        t.same_as_bare("-t profile -t ./opener.so", job);
        expect(&by_function(&t.report()["profile"], "calls"), &[("Bcast", 50)]);
    }
}

#[test]
fn a_program_that_wraps_the_life_cycle_itself_is_recorded_to_its_last_exit_handler() {
    for t in each_mpi() {
        t.program("wrapped").library("cc", "counter");
        for job in ["-n 2 ./wrapped", "-n 2 ./wrapped ask-first"] {
            expect(&t.same_as_bare("-t profile -t ./libcounter.so", job).counts("counter"), &[("Finalized", 2)]);
            let report = t.report();
            expect(&by_function(&report["profile"], "calls"), &[("Init", 0), ("Barrier", 2), ("Finalized", 2)]);
            assert_eq!(report["complete"], true, "{job} on {}", t.mpi);
        }
    }
}
