//! Tools that were written for a released QMPI keep working, both as they were built and when built again.

use qmpi_tests::*;

/// The header, the Rust SDK and the example tools of each release, in `tests/samples`.
const RELEASES: [&str; 1] = ["sdk-0.1.0"];
const TOOLS: [&str; 3] = ["counter", "timer", "synchronous"];

fn unpack(t: &Case, release: &str) {
    t.run(&format!("tar -xzf $ROOT/tests/samples/{release}.tar.gz"));
}

fn use_tools(t: &Case, folder: &str) {
    let tools = format!("\"{folder}/libtimer.so(ms=0)\":{folder}/libsynchronous.so:{folder}/libcounter.so");
    let job = t.program("ring").same_as_bare(&format!("-t {tools}"), "-n 2 ./ring");
    job.says(&["timer: rank 0: MPI_Recv of 4 bytes with rank 1", "timer: rank 1: MPI_Send of 4 bytes with rank 0"]);
    expect(&job.counts("counter"), &[("Init", 2), ("Send", 0), ("Ssend", 20), ("Recv", 20), ("Finalize", 2)]);
}

fn build_and_use_c_tools(header_flags: &str) {
    for release in RELEASES {
        for t in each_mpi() {
            unpack(&t, release);
            for tool in TOOLS {
                t.run(&format!("cc {STRICT} -shared -fPIC {header_flags} tools/{tool}.c -o lib{tool}.so"));
            }
            use_tools(&t, ".");
        }
    }
}

fn build_and_use_rust_tools(sdk: &str) {
    for release in RELEASES {
        let t = Case::without_mpi();
        unpack(&t, release);
        let examples =
            TOOLS.map(|tool| format!("{{ name = '{tool}', path = 'tools/{tool}.rs', crate-type = ['cdylib'] }}"));
        let manifest = format!(
            "example = [{}]\n[package]\nname = 'released'\nedition = '2024'\n[dependencies]\nqmpi-sdk.path = '{sdk}'\n[workspace]\n",
            examples.join(", ")
        );
        std::fs::write(t.path("Cargo.toml"), manifest).unwrap();
        t.run("cargo build --quiet --offline --examples --target-dir target");
        for case in each_mpi() {
            use_tools(&case.beside(&t), "target/debug/examples");
        }
    }
}

#[test]
fn c_tools_built_with_a_released_header_work() {
    build_and_use_c_tools("-I qmpi-sdk/include");
}

#[test]
fn released_c_tools_build_with_todays_header() {
    build_and_use_c_tools("$(qmpi config --cflags)");
}

#[test]
fn rust_tools_built_with_a_released_sdk_work() {
    build_and_use_rust_tools("qmpi-sdk");
}

#[test]
fn released_rust_tools_build_with_todays_sdk() {
    build_and_use_rust_tools(root().join("qmpi-sdk").to_str().unwrap());
}
