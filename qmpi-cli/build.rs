//! Cargo installs only executables, so the command carries the libraries, the headers and the SDK inside it.

use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};
use xxhash_rust::xxh3::Xxh3Default;

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| !path.ends_with("__pycache__"));
    paths.sort();
    paths.into_iter().flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Lists the report page's modules, for `src/page.rs`.
fn list_modules(folder: &Path, out: &Path) {
    println!("cargo::rerun-if-changed={}", folder.display());
    let modules = files(folder).into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "js"));
    let entries: String =
        modules.map(|path| format!("({:?}, include_str!({path:?})),", path.strip_prefix(folder).unwrap())).collect();
    fs::write(out.join("modules.rs"), format!("&[{entries}]")).unwrap();
}

fn main() {
    let manifest = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap());
    let root = manifest.parent().unwrap();
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    list_modules(&root.join("web/src"), &out);
    for input in [
        "qmpi-core",
        "qmpi-loader",
        "qmpi-model",
        "qmpi-records",
        "qmpi-sdk",
        "qmpi-select",
        "qmpi-tools",
        "python/qmpi",
        "examples-c/programs/ring.c",
        "Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    let manifests = files(&root.join("qmpi-tools")).into_iter().filter(|path| path.ends_with("Cargo.toml"));
    let tools: Vec<String> = manifests
        .map(|path| path.parent().unwrap().file_name().unwrap().to_string_lossy().into())
        .filter(|name| name != "qmpi-tools")
        .collect();

    // The outer build holds the lock on its own folder. Every profile shares this one, beside them.
    let target = out.ancestors().nth(4).unwrap().join("payload");
    let triple = env::var("TARGET").unwrap();
    let mut cargo = Command::new(env::var_os("CARGO").unwrap());
    cargo
        .current_dir(root)
        .args(["build", "--release", "--locked", "--package=qmpi-core", "--target-dir"])
        .arg(&target)
        .args(["--target", &triple]);
    cargo.args(tools.iter().map(|tool| format!("--package=qmpi-{tool}")));
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    assert!(cargo.status().unwrap().success(), "the libraries did not build");

    // The recorder is no tool, so its name must not begin as theirs do.
    let library = |tool: &String| format!("libqmpi{}{tool}.so", if tool == "recorder" { "" } else { "_" });
    let libraries = tools.iter().map(library).chain(["libqmpi.so".into()]);
    let mut payload: Vec<(PathBuf, PathBuf)> =
        libraries.map(|name| (Path::new("lib").join(&name), target.join(&triple).join("release").join(name))).collect();
    for (from, to) in [
        ("qmpi-sdk/include", "include"),
        ("qmpi-sdk/fortran", "include"),
        ("qmpi-sdk/src", "share/qmpi/qmpi-sdk/src"),
        ("qmpi-model/src", "share/qmpi/qmpi-model/src"),
        ("python/qmpi", "share/qmpi/python/qmpi"),
    ] {
        let from = root.join(from);
        payload
            .extend(files(&from).into_iter().map(|path| (Path::new(to).join(path.strip_prefix(&from).unwrap()), path)));
    }
    payload.push(("share/qmpi/LICENSE".into(), root.join("LICENSE")));

    let mut hasher = Xxh3Default::new();
    for (name, path) in &payload {
        hasher.update(name.as_os_str().as_encoded_bytes());
        hasher.update(&fs::read(path).unwrap());
    }
    let entries: String = payload.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")).collect();
    let source = format!(
        "pub const FILES: &[(&str, &[u8])] = &[{entries}];\npub const ID: &str = \"{:016x}\";\n",
        hasher.digest()
    );
    fs::write(out.join("payload.rs"), source).unwrap();
}
