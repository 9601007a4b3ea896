//! The fake MPI in each ABI.

use qmpi_tests::*;
use serde_json::json;

#[test]
fn each_abi_is_recognised() {
    for (t, name) in each_fake_mpi().zip(["MPICH", "Open MPI", "the MPI 5 standard"]) {
        t.program("hazards").run("QMPI_DEBUG=1 qmpi run -- ./hazards").says(&[&format!("with the ABI of {name}")]);
    }
}

#[test]
fn handles_and_statuses_are_read_in_each_abis_layout() {
    for t in each_fake_mpi() {
        t.program("hazards").run("qmpi run -t profile:matrix:trace:check -- ./hazards message");
        let report = t.report();
        expect(&by_function(&report["profile"], "bytes"), &[("Send", 12), ("Recv", 12)]);
        assert_eq!(columns(&report["matrix"]["pairs"], &["from", "to", "bytes"]), json!([[0, 0, 12]]), "on {}", t.mpi);
        // The one rank sends to itself before it receives.
        assert_eq!(columns(&report["check"]["findings"], &["kind"]), json!([["potential-deadlock"]]), "on {}", t.mpi);
    }
}

#[test]
fn a_receive_that_fails_moves_nothing_whatever_its_status_says() {
    for t in each_fake_mpi() {
        t.program("hazards").run("FAKE_MPI=failing-recv qmpi run -- ./hazards stale-status");
        expect(&by_function(&t.report()["profile"], "bytes"), &[("Send", 12), ("Recv", 0)]);
    }
}

#[test]
fn open_mpi_6_is_recognised_by_the_handles_in_its_second_library() {
    let t = Case::on_fake("openmpi", "-DOPEN_MPI");
    let library = "cc -DOPEN_MPI -shared -fPIC -Wl,-Bsymbolic-functions,-rpath,$PWD $FIXTURES/fake/mpi.c";
    t.run(&format!(
        "{library} -DONLY_HANDLES -Wl,-soname,libopen_mpi.so.0 -o libopen_mpi.so.0
         {library} -DWITHOUT_HANDLES ./libopen_mpi.so.0 -o libmpi.so
         $MPICC $(qmpi config --cflags) $FIXTURES/hazards.c ./libopen_mpi.so.0 -o hazards -pthread"
    ));
    t.run("qmpi doctor ./hazards").says(&["with the ABI of Open MPI"]);
    t.run("qmpi run -- ./hazards message");
    expect(&by_function(&t.report()["profile"], "bytes"), &[("Send", 12), ("Recv", 12)]);
}

/// The fake MPI with handles of its own, and with the name by which it is to be refused. It ends the process with 99 if
/// it is handed a guessed handle.
fn each_unknown_mpi() -> impl Iterator<Item = (Case, &'static str)> {
    let disguises = [
        ("HPE MPT 2.25", "", "HPE MPT 2.25"),
        ("Some MPI 1.0", "", "Some MPI 1.0"),
        ("MPICH Version: 4.0.2", "-DMARK=mpitrampoline_version", "MPItrampoline"),
        ("MPICH Version: 4.0.2", "-DMARK=wi4mpi_alloc", "Wi4MPI"),
        ("MPICH Version: 4.0.2", "-DMARK=MUK_Init", "Mukautuva"),
        ("MPICH Version: 4.0.2", "", "whose handles are not those of MPICH"),
    ];
    disguises.into_iter().map(|(version, mark, name)| {
        let t = Case::on_fake("own", "-DOWN_ABI");
        t.run(&format!("cc -DOWN_ABI '-DVERSION=\"{version}\"' {mark} -shared -fPIC -Wl,-Bsymbolic-functions $FIXTURES/fake/mpi.c -o libmpi.so"));
        t.program("barriers");
        (t, name)
    })
}

#[test]
fn an_mpi_of_no_known_abi_is_refused_by_name_before_any_guessed_handle() {
    for (t, name) in each_unknown_mpi() {
        let job = t.fails("qmpi run -q -- ./barriers 3");
        assert_eq!((job.says(&[name, "an ABI that QMPI does not know"]).code, job.out.as_str()), (1, ""));
        if !name.contains("handles") {
            t.fails("qmpi doctor ./barriers").says(&["cannot be intercepted", name]);
        }
    }
}

#[test]
fn without_the_users_tools_a_job_on_an_unknown_mpi_goes_on() {
    for (t, name) in each_unknown_mpi() {
        let silent = t.try_run("LD_PRELOAD=$PRELOAD ./barriers 3 5");
        assert_eq!(
            (silent.code, silent.out.as_str(), silent.err.as_str()),
            (5, "the barriers are done\n", ""),
            "{name}"
        );
        let warned = t.try_run("QMPI_SITE_TOOLS=profile:trace LD_PRELOAD=$PRELOAD ./barriers 3 5");
        assert_eq!((warned.says(&[name]).code, &warned.out, warned.err.lines().count()), (5, &silent.out, 1));
    }
}

#[test]
fn a_shared_request_that_looks_like_any_other_is_found_when_it_comes_again() {
    for t in each_fake_mpi() {
        t.program("tiny_sends").run("LD_PRELOAD=$PRELOAD ./tiny_sends").says(&["each attribute was deleted once"]);
        t.run("qmpi run -t check:trace -- ./tiny_sends late").says(&["each attribute was deleted once"]);
        // The fake MPI drops the messages, and that is all there is to find.
        assert_eq!(columns(&t.report()["check"]["findings"], &["kind"]), json!([["unreceived"]]), "on {}", t.mpi);
    }
}
