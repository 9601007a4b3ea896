//! Holds our tables, facts and exports against the real headers and libraries.

use qmpi_sdk::raw;
use qmpi_tests::*;
use std::collections::{BTreeMap, BTreeSet};
use xtask::table::{self, Function, Shape};

/// What bindgen finds in some C.
#[derive(Default)]
struct Bindings {
    functions: BTreeMap<String, syn::Signature>,
    constants: BTreeMap<String, i64>,
    aliases: BTreeMap<String, syn::Type>,
}

fn number(expression: &syn::Expr) -> Option<i64> {
    match expression {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) => literal.base10_parse().ok(),
        syn::Expr::Unary(negated) => number(&negated.expr).map(|number| -number),
        _ => None,
    }
}

fn bind(t: &Case, source: &str) -> Bindings {
    let shown = t.run("$MPICC -show -c x.c").out.replace('"', "");
    let flags = shown.split_whitespace().filter(|flag| flag.starts_with("-I") || flag.starts_with("-D"));
    let builder = bindgen::builder()
        .header_contents("all.h", source)
        .clang_args(flags)
        .clang_arg(format!("-I{}/qmpi-sdk/include", root().display()));
    let code = builder
        .layout_tests(false)
        .prepend_enum_name(false)
        .formatter(bindgen::Formatter::None)
        .generate()
        .unwrap()
        .to_string();
    let mut found = Bindings::default();
    for item in syn::parse_file(&code).unwrap().items {
        match item {
            syn::Item::Const(item) => {
                found.constants.extend(number(&item.expr).map(|value| (item.ident.to_string(), value)))
            }
            syn::Item::Type(item) => {
                found.aliases.insert(item.ident.to_string(), *item.ty);
            }
            syn::Item::ForeignMod(block) => {
                found.functions.extend(block.items.into_iter().filter_map(|item| match item {
                    syn::ForeignItem::Fn(function) => Some((function.sig.ident.to_string(), function.sig)),
                    _ => None,
                }))
            }
            _ => {}
        }
    }
    found
}

impl Bindings {
    /// The type as the table would name it: a handle's name, `i32` or `i64`, with a `*` for a pointer.
    fn class(&self, of: &syn::Type) -> String {
        let syn::Type::Path(path) = of else {
            return if let syn::Type::Ptr(to) = of { self.class(&to.elem) + "*" } else { "other".into() };
        };
        let name = path.path.segments.last().unwrap().ident.to_string();
        match name.as_str() {
            _ if name == "MPI_Status" || table::HANDLES.iter().any(|handle| handle.1 == name) => name,
            "c_int" | "c_uint" => "i32".into(),
            "c_long" | "c_longlong" | "isize" | "i64" => "i64".into(),
            "Option" => "function*".into(),
            _ => self.aliases.get(&name).map_or(name, |alias| self.class(alias)),
        }
    }
}

fn class_of(kind: &str, large: bool) -> &'static str {
    match table::c_type(kind, large) {
        "int" => "i32",
        "double" => "f64",
        "MPI_Count" | "MPI_Aint" | "MPI_Offset" => "i64",
        other => other,
    }
}

fn differences(function: &Function, large: bool, signature: &syn::Signature, bindings: &Bindings) -> Option<String> {
    let declared = signature
        .inputs
        .iter()
        .filter_map(|input| if let syn::FnArg::Typed(typed) = input { Some(bindings.class(&typed.ty)) } else { None });
    let mut declared: Vec<String> = declared.chain(signature.variadic.as_ref().map(|_| "*".into())).collect();
    let matches = declared.len() == function.parameters.len()
        && function.parameters.iter().zip(&declared).all(|(p, found)| match p.kind.as_str() {
            "buffer" | "address" | "string" | "function" | "word" => found.ends_with('*'),
            _ if p.name == "ranges" => found == "other*",
            kind => *found == format!("{}{}", class_of(kind, large), if p.shape == Shape::Value { "" } else { "*" }),
        });
    let syn::ReturnType::Type(_, returns) = &signature.output else { return Some(function.name.clone()) };
    declared.push(bindings.class(returns));
    (!matches || declared[declared.len() - 1] != class_of(&function.returns, large))
        .then(|| format!("{} {declared:?}", function.name))
}

#[test]
fn the_table_matches_each_mpi_h() {
    needs!(Library("libclang"));
    let functions = table::load().unwrap();
    for t in each_mpi() {
        let bindings = bind(&t, "#include <mpi.h>");
        let forms = functions.iter().flat_map(|f| f.forms().into_iter().map(move |(name, large)| (f, name, large)));
        let found: Vec<_> = forms
            .filter_map(|(f, name, large)| Some(differences(f, large, bindings.functions.get(&name)?, &bindings)))
            .collect();
        assert!(found.len() > 380, "{}", found.len());
        assert_eq!(found.into_iter().flatten().collect::<Vec<_>>(), [""; 0], "on {}", t.mpi);
    }
}

#[test]
fn the_abi_facts_match_each_mpi_h() {
    needs!(Library("libclang"));
    let facts = std::fs::read_to_string(root().join("qmpi-core/src/abi/constants.txt")).unwrap();
    let rows: Vec<Vec<&str>> = table::rows(&facts).map(|row| row.split(' ').collect()).collect();
    for t in each_mpi() {
        let (column, handle, status) = if t.is_open_mpi() {
            (3, 8, [24, 0])
        } else if t.mpi == "abi" {
            (4, 8, [32, 0])
        } else {
            (2, 4, [20, 8])
        };
        let mentioned = t.run("echo '#include <mpi.h>' >x.c && $MPICC -E -dD x.c").out;
        let words: BTreeSet<&str> = mentioned.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let rows: Vec<_> = rows.iter().filter(|row| words.contains(row[0]) && row[column] != "-").collect();
        let (symbols, numbers): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row[column].starts_with("ompi_"));
        let probes =
            numbers.iter().map(|row: &&&Vec<&str>| format!("static const long fact_{0} = (long)({0});\n", row[0]));
        let layout = "enum { handle = sizeof(MPI_Comm), file = sizeof(MPI_File), status = sizeof(MPI_Status), source = __builtin_offsetof(MPI_Status, MPI_SOURCE) };";
        let found = bind(&t, &format!("#include <mpi.h>\n{layout}\n{}", probes.collect::<String>())).constants;
        assert_eq!(["handle", "file", "status", "source"].map(|name| found[name]), [handle, 8, status[0], status[1]]);
        assert!(numbers.len() > 80);
        for row in numbers {
            let (ours, theirs) = (row[column], found[&format!("fact_{}", row[0])]);
            assert!(
                ours == theirs.to_string() || ours == format!("{:#x}", theirs as u32),
                "{} is {theirs} on {}",
                row[0],
                t.mpi
            );
        }
        // An address is no number to bindgen.
        let uses: String = symbols.iter().map(|row: &&&Vec<&str>| format!("@{} {}\n", row[column], row[0])).collect();
        let expanded =
            t.run(&format!("cat >x.c <<END && $MPICC -E -P x.c | tr -d '\\n'\n#include <mpi.h>\n{uses}END")).out;
        for (symbol, expansion) in expanded.split('@').skip(1).map(|line| line.split_once(' ').unwrap()) {
            assert!(expansion.contains(&format!("({symbol})")), "{symbol}: {expansion}");
        }
    }
}

#[test]
fn we_export_every_standard_function_of_each_library_in_c_and_fortran() {
    let exports = |path: &str| -> BTreeSet<String> {
        let listing = Case::without_mpi().run(&format!("nm -D --defined-only {path} | awk '$2 ~ /[TW]/ {{print $3}}'"));
        listing.out.lines().map(Into::into).collect()
    };
    let ours = exports("$PRELOAD");
    // Callbacks, MPI_Sizeof and MPI_F_sync_reg are no C functions; the rest is one MPI's own.
    let is_standard = |name: &str| {
        let lower = name.to_lowercase();
        let others = [
            "_fn",
            "sizeof",
            "f_sync_reg",
            "mpi_fortran_",
            "_mp_",
            "._",
            "session_set_info",
            "mpi_delete_error_",
            "mpi_f08_",
            "mpi_c_interface",
        ];
        let is_alias =
            lower.ends_with("_f") || lower.ends_with("_f08") || lower.trim_end_matches('_').ends_with("_f90");
        let is_c_only = lower.contains("_toint") && (name == lower || name == name.to_uppercase());
        lower.starts_with("mpi_") && !is_alias && !is_c_only && !others.iter().any(|other| lower.contains(other))
    };
    for t in each_mpi() {
        let libraries = if t.is_open_mpi() {
            "$MPI_LIBDIR/libmpi_{mpifh,usempif08}.so"
        } else if t.mpi == "mpich" {
            "$MPI_LIBDIR/libmpichfort.so"
        } else {
            "$MPI_LIBDIR/libmpifort.so"
        };
        let theirs = exports(t.run(&format!("echo $MPI_LIBRARY {libraries}")).out.trim());
        assert!(theirs.len() > 1000);
        assert_eq!(
            theirs.difference(&ours).filter(|name| is_standard(name)).collect::<Vec<_>>(),
            [""; 0],
            "on {}",
            t.mpi
        );
    }
}

#[test]
fn the_structs_of_qmpi_h_match_their_rust_twins() {
    needs!(Library("libclang"));
    let t = Case::on_mpich();
    macro_rules! layout {
        ($($c:ident = $rust:ident { $($field:ident),* })*) => {
            [$((format!("sizeof({})", stringify!($c)), size_of::<raw::$rust>()),
               $((format!("offsetof({}, {})", stringify!($c), stringify!($field)), std::mem::offset_of!(raw::$rust, $field)),)*)*]
        };
    }
    let facts = layout! {
        qmpi_call = Call { function, binding, large, flags, caller, result, args }
        qmpi_link = Link { callback, state, next, tool }
        qmpi_descriptor = Descriptor { size, api_version, abi, name, init, options, help }
        qmpi_transfer = Transfer { sent, received, destination, source, send_tag, receive_tag, root, function, comm_id }
        qmpi_deletion = Deletion { kind, reason, handle, value, status, transfer, call }
        qmpi_status = Status { source, tag, error, cancelled, bytes }
        qmpi_frame = Frame { object, build_id, offset, file, function, line, outer }
        qmpi_table = Table { add }
        qmpi_comm_info = CommInfo { id, rank, size, remote_size }
    };
    let probes: String =
        facts.iter().enumerate().map(|(index, (c, _))| format!("enum {{ fact_{index} = {c} }};\n")).collect();
    let found = bind(&t, &format!("#include <mpi.h>\n#include <qmpi.h>\n{probes}"));
    for (index, (c, rust)) in facts.iter().enumerate() {
        assert_eq!(found.constants[&format!("fact_{index}")], *rust as i64, "{c}");
    }
}

#[test]
fn the_numbers_of_qmpi_h_match_their_rust_twins() {
    needs!(Library("libclang"));
    let found = bind(&Case::on_mpich(), "#include <qmpi.h>").constants;
    for (name, value) in raw::CONSTANTS {
        assert_eq!(found[&format!("QMPI_{name}")], i64::from(*value), "{name}");
    }
    for function in qmpi_sdk::Function::all() {
        assert_eq!(found[&function.name().to_uppercase().replacen("MPI_", "QMPI_FN_", 1)], function.index() as i64);
    }
}

#[test]
fn the_library_exports_each_function_of_qmpi_h() {
    needs!(Library("libclang"));
    let t = Case::on_mpich();
    let exported = t.run("nm -D --defined-only $PRELOAD").out;
    for name in bind(&t, "#include <qmpi.h>").functions.keys().filter(|name| name.starts_with("qmpi_")) {
        assert!(exported.contains(&format!(" {name}\n")), "{name}");
    }
}

#[test]
fn qmpi_h_and_rust_describe_errors_alike() {
    let header = std::fs::read_to_string(root().join("qmpi-sdk/include/qmpi.h")).unwrap();
    for code in 0..=raw::ERR_PENDING + 1 {
        assert!(header.contains(qmpi_sdk::Error::describe(code).to_str().unwrap()), "{code}");
    }
}

#[test]
fn qmpi_h_compiles_strictly_alone_and_after_each_mpi_h() {
    let source = "#include <qmpi.h>\nstatic const qmpi_option options[] = {{\"a\", \"b\", \"c\"}, {0}};\n\
        static int init(qmpi_tool *tool) { return !tool; }\nQMPI_DEFINE_TOOL(.name = \"x\", .init = init, .options = options)\n";
    for t in each_mpi() {
        for (file, standard) in [("tool.c", "-std=c99"), ("tool.cpp", "-std=c++11")] {
            std::fs::write(t.path(file), source).unwrap();
            let mut build = cc::Build::new();
            let triple = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
            build.target(&triple).host(&triple).opt_level(2).cargo_metadata(false).out_dir(t.path(""));
            build
                .cpp(file.ends_with("pp"))
                .flag(standard)
                .warnings_into_errors(true)
                .include(root().join("qmpi-sdk/include"))
                .file(t.path(file))
                .compile_intermediates();
            let after = format!("{STRICT} {standard} -DOMPI_SKIP_MPICXX -include mpi.h $(qmpi config --cflags)");
            t.run(&format!("$MPICC {after} -shared -fPIC {file} -o libx.so && qmpi tools ./libx.so")).says(&["a=b c"]);
        }
    }
}

#[test]
fn the_draft_numbering_matches_each_mpich() {
    let known = std::fs::read_to_string(root().join("xtask/tables/draft.txt")).unwrap();
    for t in each_mpi().filter(|t| t.mpi.starts_with("mpich") || t.mpi == "mvapich") {
        let header = t.run("printf '#include <mpi.h>\\nMPICH_VERSION' | $MPICC -E -P -xc -").out;
        let version = header.lines().last().unwrap().trim_matches('"');
        let release = if t.mpi == "mvapich" { format!("MVAPICH-{version}") } else { version.into() };
        let row = table::rows(&known).find(|row| row.split([' ', ',']).any(|word| word == release)).unwrap();
        assert_eq!(
            row.split_once(' ').unwrap().1,
            xtask::import::draft_numbering(&header).unwrap().join(" ").replace("MPI_", "")
        );
    }
}
