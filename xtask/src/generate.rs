//! Turns the tables into the Rust and C that is committed beside the handwritten code.

use crate::table::{self, Function, Parameter, Shape, is_handle};
use crate::{roles, traits};
use anyhow::{Context, Result};
use std::{fs, path::PathBuf};

const NOTICE: &str = "Written by `cargo xtask generate` from xtask/tables. Do not edit.";

fn camel(stem: &str) -> String {
    stem.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn lines(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|line| line + "\n").collect()
}

/// The `Kind` of the model: kinds that are 64 bits wide in both forms are one.
fn rust_kind(kind: &str) -> String {
    match kind {
        "disp" => "Count".into(),
        "aint" | "offset" | "size" | "extent" => "Long".into(),
        "word" => "Address".into(),
        other => camel(other),
    }
}

fn rust_parameter(function: &Function, p: &Parameter) -> String {
    let shape = match &p.shape {
        Shape::Value => "VALUE".into(),
        Shape::Pointer => "POINTER".into(),
        Shape::Array(length) => {
            function.parameters.iter().position(|q| q.name == *length).map_or("IMPLIED".into(), |i| i.to_string())
        }
    };
    let field = match rust_kind(&p.kind).as_str() {
        "Buffer" | "Address" | "String" | "Function" => "Address",
        _ if p.shape != Shape::Value => "Address",
        _ if is_handle(&p.kind) => "Handle",
        _ => "i64",
    };
    let direction = p.direction.to_uppercase() + if p.root_only { "_AT_ROOT" } else { "" };
    format!("{}: {field} = {} {direction} {shape}", p.name, rust_kind(&p.kind))
}

fn model_table(functions: &[Function]) -> String {
    let rows = functions.iter().enumerate().map(|(number, f)| {
        let blocking = functions.iter().find(|g| g.stem() == traits::operation(f)).unwrap_or(f);
        let parameters: Vec<String> = f.parameters.iter().map(|p| rust_parameter(f, p)).collect();
        let roles: Vec<String> = roles::of(f).iter().map(|(role, index)| format!("{role}: {index}")).collect();
        format!(
            "{number} {} {} {} -> {} like {} [{}] ({}) {{{}}}",
            f.stem().to_uppercase(),
            camel(&f.stem()),
            f.name,
            rust_kind(&f.returns),
            blocking.stem().to_uppercase(),
            traits::of(f).join(" "),
            parameters.join(", "),
            roles.join(", ")
        )
    });
    format!("// {NOTICE}\nfunctions! {{\n{}}}\n", lines(rows))
}

/// The linker names of a function in `mpif.h` and `use mpi`, and in `use mpi_f08`.
fn fortran_names(f: &Function) -> [Vec<String>; 2] {
    let name = f.name.to_lowercase();
    let mut classic = Vec::new();
    for (base, flag) in [(name.clone(), "f90"), (format!("{name}_cptr"), "cptr")] {
        if f.has(flag) {
            classic.extend([format!("{base}_"), format!("{base}__"), base.to_uppercase(), base]);
        }
    }
    let takes_choice = f.parameters.iter().any(|p| p.kind == "buffer");
    let mut modern = Vec::new();
    for suffix in [("f08", true), ("f08ts", takes_choice)].iter().filter(|s| s.1 && f.has("f08")).map(|s| s.0) {
        modern.push(format!("{name}_{suffix}_"));
        if f.has("large") {
            modern.extend([format!("{name}_{suffix}_large_"), format!("{name}_c_{suffix}_")]);
        }
        modern.extend(name.strip_suffix("_c").map(|plain| format!("{plain}_{suffix}_large_")));
    }
    [classic, modern]
}

fn core_exports(functions: &[Function]) -> String {
    let rows = functions.iter().map(|f| {
        let forms: Vec<String> = f.forms().into_iter().map(|(name, _)| name).collect();
        let [classic, modern] = fortran_names(f).map(|names| names.join(" "));
        format!("{} {} [{}] [{classic}] [{modern}]", f.stem().to_uppercase(), forms[0], forms[1..].join(" "))
    });
    format!("// {NOTICE}\nexports! {{\n{}}}\n", lines(rows))
}

fn c_field(p: &Parameter) -> String {
    let constant = if p.constant { "const " } else { "" };
    let c_type = match (p.kind.as_str(), p.shape == Shape::Value) {
        (kind, true) if is_handle(kind) => return format!("qmpi_{kind}_t {} QMPI_SLOT_;", p.name),
        (kind, false) if is_handle(kind) || kind == "status" => format!("qmpi_{kind}_ref *"),
        ("function", _) => "qmpi_any_fn *".into(),
        ("string", _) => "char *".into(),
        ("buffer" | "address" | "word", _) | ("count" | "disp" | "extent", false) => "void *".into(),
        (_, true) => "int64_t ".into(),
        (kind @ ("aint" | "offset" | "size"), false) => format!("qmpi_{kind}_t *"),
        (_, false) => "int *".into(),
    };
    format!("{constant}{c_type}{};", p.name)
}

fn header_table(functions: &[Function]) -> String {
    let rows = functions.iter().enumerate().map(|(number, f)| {
        let fields: Vec<String> = f.parameters.iter().map(c_field).collect();
        let fields = if fields.is_empty() { "int64_t none_;".into() } else { fields.join(" ") };
        format!("    F({number}, QMPI_FN_{}, {}, {fields}) \\", f.stem().to_uppercase(), f.stem())
    });
    format!("#define QMPI_FUNCTIONS_(F) \\\n{}\n", lines(rows))
}

fn declared_parameters(f: &Function, large: bool) -> Vec<String> {
    let declared = |p: &Parameter| match p.name.as_str() {
        "arg" => "...".into(),
        "ranges" => "int ranges[][3]".into(),
        name => format!("{} {name}", p.declared_type(large)),
    };
    f.parameters.iter().map(declared).collect()
}

fn draft_table(functions: &[Function]) -> String {
    let rows = functions.iter().enumerate().flat_map(|(number, f)| {
        f.forms().into_iter().map(move |(name, large)| {
            let parameters = declared_parameters(f, large).iter().map(|p| format!(", {p}")).collect::<String>();
            let (returns, upper) = (table::c_type(&f.returns, large), name.to_uppercase());
            format!("    F({}, {upper}_T, {returns}, Q{name}_t{parameters}) \\", 2 * number + usize::from(large))
        })
    });
    format!("#define QMPI_DRAFT_FUNCTIONS_(F) \\\n{}\n", lines(rows))
}

fn large_prototypes(functions: &[Function]) -> String {
    let prototype = |f: &Function, name: String, large| {
        format!("QMPI_LARGE_ int {name}({});", declared_parameters(f, large).join(", "))
    };
    let newer = |f: &Function| f.parameters.iter().any(|p| p.kind == "session");
    lines(functions.iter().filter(|f| !newer(f)).filter_map(|f| match f.name.as_str() {
        "MPI_Type_get_envelope_c" | "MPI_Type_get_contents_c" => Some(prototype(f, f.name.clone(), false)),
        name => f.has("large").then(|| prototype(f, format!("{name}_c"), true)),
    }))
}

fn draft_numberings(functions: &[Function]) -> Result<String> {
    let text = fs::read_to_string(crate::root().join("xtask/tables/draft.txt"))?;
    let code = |stem: &str| {
        let wanted = format!("MPI_{stem}");
        let mut codes = functions.iter().enumerate().flat_map(|(number, f)| {
            f.forms().into_iter().map(move |(name, large)| (name, 2 * number as i32 + i32::from(large)))
        });
        codes.find(|(name, _)| *name == wanted).map_or(-1, |(_, code)| code).to_string()
    };
    let rows = table::rows(&text).map(|row| {
        let (releases, stems) = row.split_once(' ').unwrap_or_default();
        format!("({releases:?}, &[{}]),", stems.split(' ').map(code).collect::<Vec<_>>().join(","))
    });
    Ok(format!("// {NOTICE}\n[\n{}]\n", lines(rows)))
}

/// Replaces the marked part of a header. Headers are single files, so that each can be copied alone.
fn splice(path: &str, table: String) -> Result<(PathBuf, String)> {
    let path = crate::root().join(path);
    let old = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let (head, rest) = old.split_once("/* BEGIN TABLE").context("no table marker")?;
    let (_, tail) = rest.split_once("/* END TABLE */").context("no end marker")?;
    Ok((path, format!("{head}/* BEGIN TABLE. {NOTICE} */\n{table}/* END TABLE */{tail}")))
}

/// Every generated file, with what it should hold.
pub fn files() -> Result<Vec<(PathBuf, String)>> {
    let functions = table::load()?;
    let root = crate::root();
    Ok(vec![
        (root.join("qmpi-model/src/generated/functions.rs"), model_table(&functions)),
        (root.join("qmpi-core/src/generated/exports.rs"), core_exports(&functions)),
        (root.join("qmpi-core/src/generated/draft_numberings.rs"), draft_numberings(&functions)?),
        splice("qmpi-sdk/include/qmpi.h", header_table(&functions))?,
        splice("qmpi-sdk/include/qmpi_draft.h", draft_table(&functions))?,
        splice("qmpi-sdk/include/qmpi_bigcount.h", large_prototypes(&functions))?,
    ])
}

#[test]
fn generated_files_are_current() {
    for (path, text) in files().unwrap() {
        assert!(fs::read_to_string(&path).unwrap() == text, "{} is stale: run `cargo xtask generate`", path.display());
    }
}
