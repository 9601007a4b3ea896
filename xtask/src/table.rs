//! The function table, `xtask/tables/functions.txt`: its model and its text form.

use anyhow::{Context, Result, bail};
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Value,
    Pointer,
    /// The length is a parameter's name, or `*` where the operation implies it.
    Array(String),
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub direction: String,
    pub name: String,
    pub kind: String,
    /// The C type, where the kind does not imply it.
    pub c_type: Option<String>,
    pub shape: Shape,
    pub constant: bool,
    pub root_only: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub returns: String,
    pub flags: Vec<String>,
    pub parameters: Vec<Parameter>,
}

/// The table's name of each kind of handle, and its C type.
pub const HANDLES: [(&str, &str); 11] = [
    ("comm", "MPI_Comm"),
    ("type", "MPI_Datatype"),
    ("group", "MPI_Group"),
    ("op", "MPI_Op"),
    ("info", "MPI_Info"),
    ("win", "MPI_Win"),
    ("file", "MPI_File"),
    ("errhandler", "MPI_Errhandler"),
    ("session", "MPI_Session"),
    ("message", "MPI_Message"),
    ("request", "MPI_Request"),
];

pub fn is_handle(kind: &str) -> bool {
    HANDLES.iter().any(|(name, _)| *name == kind)
}

/// The C type of one element of a kind, in the plain or the `_c` form.
pub fn c_type(kind: &str, large: bool) -> &'static str {
    match (kind, large) {
        ("count" | "extent", true) | ("size", _) => "MPI_Count",
        ("disp", true) | ("extent" | "aint", _) => "MPI_Aint",
        ("offset", _) => "MPI_Offset",
        ("real", _) => "double",
        ("buffer" | "address", _) => "void*",
        ("string", _) => "char*",
        ("status", _) => "MPI_Status",
        _ => HANDLES.iter().find(|(name, _)| *name == kind).map_or("int", |(_, c)| c),
    }
}

impl Parameter {
    /// The type as `mpi.h` declares it, with an array as a pointer.
    pub fn declared_type(&self, large: bool) -> String {
        let element = self.c_type.as_deref().unwrap_or(c_type(&self.kind, large));
        let star = if self.shape == Shape::Value { "" } else { "*" };
        format!("{}{element}{star}", if self.constant { "const " } else { "" })
    }

    fn parse(text: &str) -> Result<Self> {
        let fields: Vec<&str> = text.split(':').collect();
        let [direction, name, kind, flags @ ..] = fields.as_slice() else { bail!("bad parameter `{text}`") };
        let (kind, shape) = match (kind.strip_suffix('*'), kind.split_once('[')) {
            (Some(kind), _) => (kind, Shape::Pointer),
            (_, Some((kind, length))) => (kind, Shape::Array(length.trim_end_matches(']').into())),
            _ => (*kind, Shape::Value),
        };
        let (kind, c_type) = kind.split_once('(').map_or((kind, None), |(k, c)| (k, c.strip_suffix(')')));
        Ok(Self {
            direction: direction.to_string(),
            name: name.to_string(),
            kind: kind.into(),
            c_type: c_type.map(Into::into),
            shape,
            constant: flags.contains(&"const"),
            root_only: flags.contains(&"root"),
        })
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.direction, self.name, self.kind)?;
        if let Some(c_type) = &self.c_type {
            write!(f, "({c_type})")?;
        }
        match &self.shape {
            Shape::Value => {}
            Shape::Pointer => f.write_str("*")?,
            Shape::Array(length) => write!(f, "[{length}]")?,
        }
        write!(f, "{}{}", if self.constant { ":const" } else { "" }, if self.root_only { ":root" } else { "" })
    }
}

impl Function {
    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|f| f == flag)
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.name == name)
    }

    /// `send` for `MPI_Send`.
    pub fn stem(&self) -> String {
        self.name["MPI_".len()..].to_lowercase()
    }

    /// The C names, each with whether it is the `_c` form.
    pub fn forms(&self) -> Vec<(String, bool)> {
        let large = self.has("large").then(|| (format!("{}_c", self.name), true));
        std::iter::once((self.name.clone(), false)).chain(large).collect()
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {}", self.name, self.returns, self.flags.join(","))?;
        for parameter in &self.parameters {
            write!(f, " {parameter}")?;
        }
        Ok(())
    }
}

/// The lines of a table that are neither blank nor comments.
pub fn rows(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn parse(text: &str) -> Result<Vec<Function>> {
    let function = |line: &str| -> Result<Function> {
        let mut words = line.split_whitespace();
        let mut word = || words.next().with_context(|| format!("short line `{line}`"));
        let (name, returns) = (word()?.into(), word()?.into());
        let flags = word()?.split(',').map(Into::into).collect();
        Ok(Function { name, returns, flags, parameters: words.map(Parameter::parse).collect::<Result<_>>()? })
    };
    rows(text).map(function).collect()
}

pub fn load() -> Result<Vec<Function>> {
    parse(&std::fs::read_to_string(crate::root().join("xtask/tables/functions.txt"))?)
}
