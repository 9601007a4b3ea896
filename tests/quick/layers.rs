//! Holds the source to the layers of `docs/architecture.md`.

use proc_macro2::{TokenStream, TokenTree};
use qmpi_tests::*;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each crate, with all the crates of ours that it may use. A bundled tool counts as `qmpi-tools`.
const CRATES: [(&str, &[&str]); 9] = [
    ("qmpi-model", &[]),
    ("qmpi-sdk", &["qmpi-model"]),
    ("qmpi-select", &["qmpi-model", "qmpi-sdk"]),
    // Only to have an unsupported processor refused before the loader is compiled.
    ("qmpi-loader", &["qmpi-model"]),
    ("qmpi-core", &["qmpi-model", "qmpi-sdk", "qmpi-select", "qmpi-loader"]),
    ("qmpi-records", &["qmpi-model"]),
    ("qmpi-tools", &["qmpi-model", "qmpi-sdk", "qmpi-select", "qmpi-loader", "qmpi-records", "qmpi-tools"]),
    ("qmpi-analysis", &["qmpi-model", "qmpi-select", "qmpi-records"]),
    ("qmpi-cli", &["qmpi-model", "qmpi-sdk", "qmpi-select", "qmpi-records", "qmpi-analysis"]),
];

/// A source file, with its path from the folder that was searched.
struct Source {
    path: PathBuf,
    text: String,
}

fn sources(folder: &str) -> Vec<Source> {
    let folder = root().join(folder);
    let found = Case::without_mpi().run(&format!("find '{}' -name '*.rs' -printf '%P\\n'", folder.display())).out;
    let read = |path| Source { text: std::fs::read_to_string(folder.join(path)).unwrap(), path: PathBuf::from(path) };
    found.lines().map(read).collect()
}

fn is_below(path: &Path, module: &str) -> bool {
    path.with_extension("").iter().any(|part| part == module)
}

/// The first names of the paths in what follows `crate::`, which is a name or a list in braces.
fn first_names(tree: &TokenTree) -> Vec<String> {
    let TokenTree::Group(list) = tree else { return vec![tree.to_string()] };
    let trees: Vec<TokenTree> = list.stream().into_iter().collect();
    trees.split(|tree| tree.to_string() == ",").filter_map(<[_]>::first).flat_map(first_names).collect()
}

/// The names at the crate's root that these tokens reach, through `crate::` or enough `super::`, in macros too.
/// `depth` is that of their module, which is 1 for one at the top.
fn reached_names(tokens: TokenStream, depth: usize) -> BTreeSet<String> {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    let is = |index: usize, word: &str| trees.get(index).is_some_and(|tree| tree.to_string() == word);
    // A step of a path is a word and two colons.
    let is_step = |index: usize, word: &str| is(index, word) && is(index + 1, ":") && is(index + 2, ":");
    let mut names = BTreeSet::new();
    for (index, tree) in trees.iter().enumerate() {
        if let TokenTree::Group(group) = tree {
            let is_module = index >= 2 && is(index - 2, "mod");
            names.extend(reached_names(group.stream(), depth + usize::from(is_module)));
        } else if is_step(index, "crate") {
            names.extend(first_names(&trees[index + 3]));
        } else if (0..depth).all(|step| is_step(index + 3 * step, "super")) {
            names.extend(first_names(&trees[index + 3 * depth]));
        }
    }
    names
}

/// Each use of a name that is not a module declared before the user's own.
fn imports_the_wrong_way(folder: &str, root_file: &str) -> Vec<String> {
    let sources = sources(folder);
    let root_source = sources.iter().find(|source| source.path == Path::new(root_file)).unwrap();
    let items = syn::parse_file(&root_source.text).unwrap().items;
    let module_name =
        |item: &syn::Item| if let syn::Item::Mod(module) = item { Some(module.ident.to_string()) } else { None };
    let modules: Vec<String> = items.iter().filter_map(module_name).collect();
    let mut wrong = Vec::new();
    for Source { path, text } in sources.iter().filter(|source| source.path != root_source.path) {
        // Generated files are included by the layers that need them, so they may use nothing.
        let own = modules.iter().position(|module| path.with_extension("").starts_with(module));
        let allowed = &modules[..own.map_or(0, |own| own + 1)];
        let depth = path.iter().filter(|part| *part != "mod.rs").count();
        let reached = reached_names(text.parse().unwrap(), depth);
        wrong.extend(
            reached.iter().filter(|name| !allowed.contains(name)).map(|name| format!("{} uses {name}", path.display())),
        );
    }
    wrong
}

#[test]
fn every_way_to_reach_another_module_is_seen() {
    let source = "use crate::{a::X, b}; macro_rules! m { () => { $crate::c::f() } } fn f() { super::sibling(); super::super::d::g() }
        mod tests { use super::super::nearer; use super::super::super::e; } pub(crate) struct S;";
    assert_eq!(Vec::from_iter(reached_names(source.parse().unwrap(), 2)), ["a", "b", "c", "d", "e"]);
}

#[test]
fn modules_use_only_those_declared_before_them() {
    for (folder, root_file) in [
        ("qmpi-core/src", "lib.rs"),
        ("qmpi-analysis/src", "lib.rs"),
        ("qmpi-cli/src", "main.rs"),
        ("qmpi-tools/recorder/src", "lib.rs"),
    ] {
        assert_eq!(imports_the_wrong_way(folder, root_file), [""; 0], "in {folder}");
    }
}

#[test]
fn crates_use_only_those_below_them() {
    let metadata =
        Case::without_mpi().run("cargo metadata --format-version 1 --no-deps --manifest-path $ROOT/Cargo.toml");
    let metadata: serde_json::Value = serde_json::from_str(&metadata.out).unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let manifest = Path::new(package["manifest_path"].as_str().unwrap()).strip_prefix(root()).unwrap();
        if ["tests", "xtask", "bench"].iter().any(|folder| manifest.starts_with(folder)) {
            continue;
        }
        let (_, allowed) =
            CRATES.iter().find(|(folder, _)| manifest.starts_with(folder)).expect("the crate has a layer");
        for dependency in
            package["dependencies"].as_array().unwrap().iter().filter(|dependency| dependency["path"].is_string())
        {
            assert!(
                allowed.contains(&dependency["name"].as_str().unwrap()),
                "{} uses {}",
                package["name"],
                dependency["name"]
            );
        }
    }
}

/// The other statics are the tables that assembly reads, two tables of names that never change, and the constructor.
#[test]
fn the_processs_state_has_one_owner() {
    let mut statics = Vec::new();
    for Source { text, .. } in sources("qmpi-core/src").iter().filter(|source| !is_below(&source.path, "tests")) {
        let words: Vec<&str> = text.split_whitespace().collect();
        let is_declaration =
            |[keyword, name]: &&[&str; 2]| *keyword == "static" && (name.ends_with(':') || *name == "mut");
        statics.extend(
            words.array_windows().filter(is_declaration).map(|[_, name]| name.trim_end_matches(':').to_owned()),
        );
    }
    statics.sort();
    assert_eq!(statics, ["BY_FUNCTION", "CONSTRUCTOR", "DISPATCH", "PROCESS", "TABLE"]);
}

fn assert_only_in(modules: &[&str], folder: &str, marks: &[&str]) {
    for Source { path, text } in
        sources(folder).iter().filter(|source| !modules.iter().any(|module| is_below(&source.path, module)))
    {
        for mark in marks {
            assert!(!text.contains(mark), "{folder}/{} has {mark}, which belongs in {modules:?}", path.display());
        }
    }
}

/// `arch` has the macros with which `capi` exports stubs that are written in assembly.
#[test]
fn the_core_exports_c_functions_only_from_capi() {
    assert_only_in(&["capi", "stubs"], "qmpi-core/src", &["no_mangle", "export_name"]);
    assert_only_in(
        &["capi", "generated"],
        "qmpi-core/src",
        &["export_stub!", "export_indirect_function!", "export_with_return_address!"],
    );
}

#[test]
fn the_processor_and_its_pages_are_known_only_under_arch() {
    for (folder, _) in CRATES {
        assert_only_in(
            &["arch"],
            folder,
            &[
                "asm!",
                "std::arch",
                "core::arch",
                "sysv64",
                "_SC_PAGESIZE",
                "AT_PAGESZ",
                "_X86_64",
                "_AARCH64",
                "target_arch",
            ],
        );
    }
}
