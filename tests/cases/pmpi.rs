//! Tools that were not written for us.

use qmpi_tests::*;

const CALLS: &[(&str, u64)] = &[("Send", 20), ("Recv", 20), ("Allreduce", 2)];

fn build(t: &Case, name: &str, flags: &str) {
    t.run(&format!("$MPICC {STRICT} -shared -fPIC '-DNAME=\"{name}\"' $FIXTURES/pmpi.c {flags} -o lib{name}.so"));
}

/// The source line that the tool found by unwinding from its `MPI_Send`.
fn site(t: &Case, job: &Outcome, tool: &str, program: &str) -> u64 {
    let address = job.err.lines().find_map(|line| line.strip_prefix(tool)?.strip_prefix(" site ")).unwrap();
    let place = t.run(&format!("addr2line -e {program} {address}")).out;
    place.split([':', ' ', '\n']).nth(1).unwrap().parse().unwrap()
}

#[test]
fn every_style_of_tool_reports_what_it_does_alone_in_either_order() {
    needs!(Debian("libunwind-dev"));
    let styles = [
        ("imports", ""),
        ("constructor", "-DCONSTRUCTOR -Wl,--as-needed"),
        ("dependency", "-DDEPENDENCY -L. -lhelper -Wl,-rpath,$PWD"),
        ("exports", "-DEXPORTS"),
        ("names", "-DNAMES"),
        ("unwinds", "-DUNWIND -lunwind"),
        ("libc", "-DLIBC -DCONSTRUCTOR -Wl,--no-as-needed"),
    ];
    for t in each_mpi() {
        t.program("ring");
        build(&t, "helper", "-DHELPER");
        for (name, flags) in styles {
            build(&t, name, flags);
        }
        let alone = styles.map(|(name, _)| {
            t.run(&format!("$MPIEXEC -n 2 env LD_PRELOAD=$PWD/lib{name}.so:$PWD/libhelper.so ./ring"))
        });
        let mut tools: Vec<String> = styles.iter().map(|(name, _)| format!("-t ./lib{name}.so")).collect();
        tools.insert(0, "-t profile".into());
        // The last tool has a path of its own, so each way of unwinding takes that place once.
        let (reversed, rotated) = (tools.iter().rev().cloned().collect(), [&tools[7..], &tools[..7]].concat());
        for tools in [tools, reversed, rotated] {
            let job = t.same_as_bare(&tools.join(" "), "-n 2 ./ring");
            for ((name, _), alone) in styles.into_iter().zip(&alone) {
                expect(&job.counts(name), CALLS);
                assert_eq!(job.counts(name), alone.counts(name), "{name} on {}", t.mpi);
                assert_eq!(site(&t, &job, name, "ring"), line_of("ring.c", "MPI_Send"), "{name} on {}", t.mpi);
            }
            expect(
                &by_function(&t.report()["profile"], "calls"),
                &[CALLS, &[("Comm_rank", 2), ("Barrier", 0)]].concat(),
            );
            expect(&by_function(&t.report()["profile"], "bytes"), &[("Send", 80), ("Allreduce", 8)]);
            job.says(&["libc saw fopen"]);
        }
    }
}

#[test]
fn a_pmpi_tool_cannot_be_named_twice() {
    let t = Case::on_mpich();
    build(&t, "tool", "");
    t.program("ring").run("ln -s libtool.so libsame.so");
    t.fails("qmpi run -t ./libtool.so -t ./libsame.so -- ./ring").says(&["is named twice"]);
}

#[test]
fn own_calls_are_shown_only_when_asked_and_pcontrol_keeps_its_arguments() {
    for t in each_mpi() {
        t.program("ring").program("control").library("$MPICC", "spy");
        build(&t, "replaces", "-DREPLACES");
        build(&t, "other", "");
        for (option, shown) in [("", 0), ("(expose)", 20)] {
            t.same_as_bare(&format!("-t './libreplaces.so{option}' -t profile"), "-n 2 ./ring");
            expect(&by_function(&t.report()["profile"], "calls"), &[("Send", 0), ("Ssend", shown), ("Recv", 20)]);
        }
        let job = t.run("qmpi run -t ./libreplaces.so -t ./libother.so -- $MPIEXEC -n 1 ./control add");
        job.says(&[
            "replaces pcontrol 2 - 0 0 other pcontrol 2 - 0 0 added command 2",
            "replaces pcontrol 1 name 3 2.5 other pcontrol 1 name 3 2.5",
        ]);
        let job = t.run("qmpi run -t ./libreplaces.so -t ./libother.so -- $MPIEXEC -n 1 ./control other");
        assert_eq!(
            job.err.lines().filter(|line| line.contains(" pcontrol ")).collect::<Vec<_>>(),
            ["0 - 0 0", "9093 solve 0 0", "9094 solve 0 0", "7 - 0 0"].map(|words| format!("other pcontrol {words}"))
        );
    }
}

#[test]
fn a_c_only_tool_sees_fortran() {
    for t in each_bound_mpi() {
        build(&t, "tool", "");
        t.run(&format!(
            "$MPIFC -g -w -fallow-argument-mismatch {} $FIXTURES/bindings.F90 -o program",
            if t.mpi == "intel" { "-DHEADER" } else { "" }
        ));
        let job = t.run("qmpi run -t profile -t ./libtool.so -- $MPIEXEC -n 2 ./program");
        expect(&job.counts("tool"), &[("Send", 1), ("Recv", 1), ("Allreduce", 4)]);
        assert_eq!(site(&t, &job, "tool", "program"), line_of("bindings.F90", "! the send"));
    }
}

/// The wheel calls the `_c` forms where MPI has them, and this tool does not wrap those.
#[test]
fn a_tool_with_plain_wrappers_sees_python() {
    for t in each_bound_mpi() {
        build(&t, "tool", "");
        let script = "from mpi4py import MPI; c = MPI.COMM_WORLD; b = bytearray([1 + c.rank] * 4); \
            c.Allreduce(MPI.IN_PLACE, b, MPI.BOR); (c.Recv if c.rank else c.Send)(b, 1 - c.rank); \
            b[c.rank] = c.rank; c.Allgatherv(MPI.IN_PLACE, [b, [1, 2], [0, 1], MPI.BYTE]); assert list(b) == [0, 1, 3, 3]";
        for tools in ["./libtool.so", "./libtool.so:profile:log"] {
            let job = t.run(&format!("qmpi run -t {tools} -- $MPIEXEC -n 2 python -m mpi4py -c '{script}'"));
            expect(
                &job.says(&["tool gathers 1 at 0 and 2 at 1"]).counts("tool"),
                &[("Allreduce", 2), ("Send", 1), ("Recv", 1)],
            );
            if tools.contains("log") && !t.is_open_mpi() {
                job.says(&["MPI_Recv_c(", "MPI_Allgatherv_c("]);
            }
        }
        expect(&by_function(&t.report()["profile"], "calls"), &[("Allreduce", 2), ("Recv", 1), ("Allgatherv", 2)]);
    }
}

#[test]
fn a_profiler_behind_us_keeps_working_and_stays_out_of_the_chain() {
    for t in each_mpi() {
        build(&t, "site", "-DNAMES");
        t.program("ring").run("$MPICC $EXAMPLES/programs/ring.c -L. -lsite -Wl,-rpath,$PWD -o linked");
        for job in ["LD_PRELOAD=$PWD/libsite.so qmpi run -- $MPIEXEC -n 2 ./ring", "qmpi run -- $MPIEXEC -n 2 ./linked"]
        {
            expect(&t.run(job).counts("site"), CALLS);
            expect(&by_function(&t.report()["profile"], "calls"), &[CALLS, &[("Barrier", 0)]].concat());
        }
    }
}

#[test]
fn eztrace_stacks_with_other_tools_in_both_orders() {
    needs!(Debian("eztrace"), Program("otf2-print"));
    for mpi in ["mpich", "openmpi"] {
        let t = Case::on(mpi);
        t.program("ring");
        build(&t, "other", "");
        let eztrace = format!("-t $MPI_LIBDIR/libeztrace-{mpi}.so");
        for tools in
            [format!("{eztrace} -t ./libother.so -t profile"), format!("-t profile -t ./libother.so {eztrace}")]
        {
            let job = t.run(&format!("rm -rf ring_trace; qmpi run {tools} -- $MPIEXEC -n 2 ./ring"));
            expect(&job.counts("other"), CALLS);
            expect(&by_function(&t.report()["profile"], "calls"), CALLS);
            let events = t.run("otf2-print ring_trace/eztrace_log.otf2").out;
            assert_eq!(
                ["MPI_SEND ", "MPI_RECV "].map(|kind| events.lines().filter(|line| line.starts_with(kind)).count()),
                [20, 20]
            );
        }
    }
}

#[test]
fn draft_tools_run_by_path_or_linked_in() {
    for t in each_mpi().filter(|t| t.mpi != "abi") {
        let compile = "$MPICC -g -Wall -Wextra -Werror $(qmpi config --cflags) -D_GNU_SOURCE= -include qmpi_draft.h $FIXTURES/draft.c";
        // Only MPICH's library defines the draft's functions for the linker.
        let libs = if t.mpi.starts_with("mpich") { "" } else { "$(qmpi config --libs)" };
        t.program("ring").run(&format!(
            "{compile} -shared -fPIC -o libdraft.so && {compile} $EXAMPLES/programs/ring.c {libs} -o linked"
        ));
        for job in [
            "qmpi run -t ./libdraft.so -t profile -t ./libdraft.so -- $MPIEXEC -n 2 ./ring",
            "qmpi run -t drafty:profile:drafty -- $MPIEXEC -n 2 ./linked",
            "MPIR_CVAR_QMPI_TOOL_LIST=drafty:drafty qmpi run -t profile -- $MPIEXEC -n 2 ./linked",
        ] {
            let job = t.run(job);
            for name in ["draft1", "draft2"] {
                expect(&job.counts(name), &[("Send", 20)]);
            }
            expect(&by_function(&t.report()["profile"], "calls"), CALLS);
        }
        // The tool has no callback for the _c form, which the tools below must still see.
        if !t.is_open_mpi() {
            t.run("sed s/MPI_Send/MPI_Send_c/ $EXAMPLES/programs/ring.c > large.c && $MPICC large.c -o large");
            let job = t.run("qmpi run -t ./libdraft.so -t log -- $MPIEXEC -n 2 ./large");
            expect(&job.says(&["MPI_Send_c("]).counts("draft1"), &[("Send", 20)]);
        }
    }
}

#[test]
fn a_draft_tool_with_mpichs_numbering_is_refused_on_another_mpi() {
    let t = Case::on_open_mpi();
    let flags = "$($MPICC -show | grep -o -e ' -I[^ ]*' | tr -d '\"')";
    Case::on_mpich()
        .beside(t.program("ring"))
        .run(&format!("cc {flags} -shared -fPIC $FIXTURES/draft.c -o libdraft.so"));
    t.fails("qmpi run -t ./libdraft.so -- ./ring").says(&["numbering for this MPI (Open MPI", "is unknown"]);
}
