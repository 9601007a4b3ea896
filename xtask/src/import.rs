//! Appends to the tables what the MPI Forum's `apis.json`, or an MPICH header, has and they lack.

use crate::table::{self, Function, Parameter, Shape};
use anyhow::{Context, Result};
use serde_json::Value;
use std::{fs, io::Write, path::Path};

/// Our kinds, each with the Forum's kinds that it covers. Every other kind is a plain `int`.
const KINDS: &[(&str, &str)] = &[
    ("comm", "COMMUNICATOR"),
    ("type", "DATATYPE"),
    ("group", "GROUP"),
    ("op", "OPERATION"),
    ("info", "INFO"),
    ("win", "WINDOW"),
    ("file", "FILE"),
    ("errhandler", "ERRHANDLER"),
    ("session", "SESSION"),
    ("message", "MESSAGE"),
    ("request", "REQUEST"),
    ("status", "STATUS"),
    ("rank", "RANK RANK_NNI"),
    ("tag", "TAG"),
    ("logical", "LOGICAL LOGICAL_OPTIONAL"),
    ("buffer", "BUFFER"),
    ("string", "STRING"),
    ("real", "WALL_TIME TICK_RESOLUTION"),
    ("offset", "OFFSET"),
    ("address", "C_BUFFER C_BUFFER2 EXTRA_STATE EXTRA_STATE2 ATTRIBUTE_VAL ATTRIBUTE_VAL_10 LOGICAL_VOID TOOL_MPI_OBJ"),
    ("aint", "WINDOW_SIZE ALLOC_MEM_NUM_BYTES WIN_ATTACH_SIZE DISPLACEMENT DISPLACEMENT_NNI RMA_DISPLACEMENT_NNI"),
    ("aint", "LOCATION_SMALL"),
    ("size", "GENERIC_DTYPE_COUNT NUM_BYTES TOOLS_TICK_COUNT XFER_NUM_ELEM_NNI XFER_NUM_ELEM"),
    ("disp", "POLYDISPLACEMENT POLYRMA_DISPLACEMENT"),
    ("extent", "POLYDISPOFFSET POLYDTYPE_STRIDE_BYTES POLYDISPLACEMENT_AINT_COUNT POLYDTYPE_PACK_SIZE POLYLOCATION"),
    ("count", "POLYDTYPE_NUM_ELEM_NNI POLYDTYPE_NUM_ELEM POLYDTYPE_NUM_ELEM_PI POLYDISPLACEMENT_COUNT POLYNUM_BYTES"),
    ("count", "POLYNUM_BYTES_NNI POLYXFER_NUM_ELEM_NNI POLYXFER_NUM_ELEM POLYNUM_PARAM_VALUES"),
    ("function", "FUNCTION POLYFUNCTION"),
    ("function(MPI_T_event_cb_function*)", "EVENT_CB_FUNCTION"),
    ("function(MPI_T_event_free_cb_function*)", "EVENT_FREE_CB_FUNCTION"),
    ("function(MPI_T_event_dropped_cb_function*)", "EVENT_DROP_CB_FUNCTION"),
    ("int(MPI_T_source_order)", "SOURCE_ORDERING"),
    ("int(MPI_T_cb_safety)", "CALLBACK_SAFETY"),
    ("address(char**)", "STRING_ARRAY ARGUMENT_LIST"),
    ("address(char***)", "STRING_2DARRAY"),
    ("address(MPI_Fint*)", "F90_STATUS"),
    ("address(MPI_F08_status*)", "F08_STATUS"),
    ("word(MPI_T_enum)", "TOOLS_ENUM"),
    ("word(MPI_T_cvar_handle)", "CVAR"),
    ("word(MPI_T_pvar_handle)", "PVAR"),
    ("word(MPI_T_pvar_session)", "PVAR_SESSION"),
    ("word(MPI_T_event_registration)", "EVENT_REGISTRATION"),
    ("word(MPI_T_event_instance)", "EVENT_INSTANCE"),
    ("address", "VARARGS"),
];

/// Their `_c` forms differ in more than the width of a count, so each is a function of its own.
const SPLIT: [&str; 4] = ["MPI_Op_create", "MPI_Register_datarep", "MPI_Type_get_envelope", "MPI_Type_get_contents"];

fn kind(forum: &str) -> (String, Option<String>) {
    let ours = KINDS.iter().find(|(_, all)| all.split(' ').any(|k| k == forum)).map_or("int", |(ours, _)| ours);
    match ours.split_once('(') {
        Some((kind, c_type)) => (kind.into(), Some(c_type.trim_end_matches(')').into())),
        None => (ours.into(), None),
    }
}

fn parameter(json: &Value, all: &[Value], split_large: Option<bool>) -> Parameter {
    let text = |key: &str| json[key].as_str().unwrap_or_default();
    let (mut kind, mut c_type) = kind(text("kind"));
    let mut name = text("name").to_owned();
    match (text("kind"), split_large) {
        ("VARARGS", _) => name = "arg".into(),
        ("ARGUMENT_LIST", _) if json["pointer"] == true => c_type = Some("char***".into()),
        ("POLYFUNCTION", Some(true)) => c_type = Some(format!("{}_c*", text("func_type"))),
        ("FUNCTION" | "POLYFUNCTION", _) => c_type = Some(format!("{}*", text("func_type"))),
        (_, Some(large)) if kind == "count" => kind = if large { "size" } else { "int" }.into(),
        _ => {}
    }
    let is_pointer_itself = ["buffer", "address", "string", "function"].contains(&kind.as_str());
    let shape = match &json["length"] {
        _ if is_pointer_itself => Shape::Value,
        Value::String(length) if all.iter().any(|p| p["name"] == **length) => Shape::Array(length.clone()),
        Value::Null if kind == "status" || json["pointer"].as_bool().unwrap_or(text("param_direction") != "in") => {
            Shape::Pointer
        }
        Value::Null => Shape::Value,
        _ => Shape::Array("*".into()),
    };
    Parameter {
        direction: text("param_direction").into(),
        constant: json["constant"] == true && (is_pointer_itself || shape != Shape::Value),
        root_only: json["root_only"] == true,
        name,
        kind,
        c_type,
        shape,
    }
}

fn functions(json: &Value) -> Vec<Function> {
    let is = |attribute: &str| json["attributes"][attribute] == true;
    if !is("c_expressible") || is("callback") || !json["attributes"]["predefined_function"].is_null() {
        return Vec::new();
    }
    let name = json["name"].as_str().unwrap_or_default();
    let all = json["parameters"].as_array().map_or(&[][..], Vec::as_slice);
    let returns = match json["return_kind"].as_str().unwrap_or_default() {
        "ERROR_CODE" => "error".into(),
        other => kind(other).0,
    };
    let make = |name: String, split_large: Option<bool>| {
        let large =
            split_large.is_none() && all.iter().any(|p| p["kind"].as_str().is_some_and(|k| k.starts_with("POLY")));
        let in_c = |p: &&Value| {
            let hidden = p["suppress"].as_str().is_some_and(|s| s.contains("c_parameter"));
            !hidden && (p["large_only"] != true || split_large == Some(true))
        };
        let flags = [
            ("c", true),
            ("large", large),
            ("f90", is("f90_expressible") && split_large != Some(true)),
            ("f08", is("f08_expressible")),
            ("cptr", json["attributes"]["f90_index_overload"].is_string()),
        ];
        Function {
            name,
            returns: returns.clone(),
            flags: flags.iter().filter(|(_, set)| *set).map(|(flag, _)| flag.to_string()).collect(),
            parameters: all.iter().filter(in_c).map(|p| parameter(p, all, split_large)).collect(),
        }
    };
    if SPLIT.contains(&name) {
        vec![make(name.into(), Some(false)), make(format!("{name}_c"), Some(true))]
    } else {
        vec![make(name.into(), None)]
    }
}

fn append(table: &str, lines: impl Iterator<Item = String>) -> Result<()> {
    let mut file = fs::OpenOptions::new().append(true).open(crate::root().join("xtask/tables").join(table))?;
    for line in lines {
        writeln!(file, "{line}")?;
    }
    Ok(())
}

/// Function numbers are part of the tool ABI, so known functions keep their lines.
pub fn standard(apis: &Path) -> Result<()> {
    let json: Value = serde_json::from_slice(&fs::read(apis).with_context(|| apis.display().to_string())?)?;
    let known = table::load()?;
    let all = json.as_object().context("not the Forum's apis.json")?.values().flat_map(functions);
    append("functions.txt", all.filter(|new| known.iter().all(|old| old.name != new.name)).map(|f| f.to_string()))
}

/// The names in `enum QMPI_Functions_enum` of an MPICH `mpi_proto.h`, as our C names; `-` for one that we lack.
pub fn draft_numbering(header: &str) -> Result<Vec<String>> {
    let body = header.split("enum QMPI_Functions_enum {").nth(1).and_then(|rest| rest.split("MPI_LAST_FUNC_T").next());
    let forms: Vec<String> = table::load()?.iter().flat_map(Function::forms).map(|(name, _)| name).collect();
    let ours = |item: &str| forms.iter().find(|name| format!("{}_T", name.to_uppercase()) == item).cloned();
    let items = body.context("no QMPI_Functions_enum in this header")?.split(',').map(str::trim);
    Ok(items.filter(|item| !item.is_empty()).map(|item| ours(item).unwrap_or("-".into())).collect())
}

pub fn draft(releases: &str, header: &Path) -> Result<()> {
    let names = draft_numbering(&fs::read_to_string(header)?)?;
    let stems: Vec<&str> = names.iter().map(|name| name.trim_start_matches("MPI_")).collect();
    append("draft.txt", std::iter::once(format!("{releases} {}", stems.join(" "))))
}
