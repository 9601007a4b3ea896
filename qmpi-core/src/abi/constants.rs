//! The constants of each ABI, read from `constants.txt`.

use qmpi_model::{Handle, Kind};
use qmpi_select::Abi as Family;
use std::ffi::{CStr, CString};

struct Constant {
    name: CString,
    kind: Kind,
    value: i64,
}

/// The constants, sentinels, predefined handles and error classes that one MPI has.
pub struct Constants(Vec<Constant>);

fn kind_named(name: &str) -> Kind {
    match name {
        "comm" => Kind::Comm,
        "type" => Kind::Type,
        "group" => Kind::Group,
        "op" => Kind::Op,
        "info" => Kind::Info,
        "win" => Kind::Win,
        "file" => Kind::File,
        "errhandler" => Kind::Errhandler,
        "session" => Kind::Session,
        "message" => Kind::Message,
        "request" => Kind::Request,
        "rank" => Kind::Rank,
        "tag" => Kind::Tag,
        "buffer" => Kind::Buffer,
        "status" => Kind::Status,
        "error" => Kind::Error,
        _ => Kind::Int,
    }
}

/// A row's constant, unless this MPI lacks it.
fn parse_row(row: &str, family: Family, find_object: &dyn Fn(&str) -> Option<usize>) -> Option<Constant> {
    let [name, kind, mpich, open_mpi, standard] = row.split(' ').collect::<Vec<_>>()[..] else { return None };
    let text = match family {
        Family::Mpich => mpich,
        Family::OpenMpi => open_mpi,
        Family::Standard => standard,
        Family::Other => return None,
    };
    let value = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok()?,
        None => text.parse().ok().or_else(|| Some(find_object(text)? as i64))?,
    };
    Some(Constant { name: CString::new(name).ok()?, kind: kind_named(kind), value })
}

impl Constants {
    /// `find_object` gives the address of a symbol, for a constant that is one.
    pub fn of(family: Family, find_object: &dyn Fn(&str) -> Option<usize>) -> Constants {
        let rows = include_str!("constants.txt").lines().filter(|row| !row.starts_with('#'));
        Constants(rows.filter_map(|row| parse_row(row, family, find_object)).collect())
    }

    pub fn value_of(&self, name: &str) -> Option<i64> {
        self.0.iter().find(|constant| constant.name.to_bytes() == name.as_bytes()).map(|constant| constant.value)
    }

    /// Whether the constant of this name has this value.
    pub fn is(&self, name: &str, value: impl Into<i64>) -> bool {
        self.value_of(name) == Some(value.into())
    }

    pub fn name_of(&self, kind: Kind, value: i64) -> Option<&CStr> {
        let constant = self.0.iter().find(|constant| constant.kind == kind && constant.value == value)?;
        Some(&constant.name)
    }

    pub fn is_predefined(&self, kind: Kind, handle: Handle) -> bool {
        self.name_of(kind, handle.0 as i64).is_some()
    }

    pub fn handles(&self, kind: Kind) -> impl DoubleEndedIterator<Item = Handle> {
        self.0.iter().filter(move |constant| constant.kind == kind).map(|constant| Handle(constant.value as u64))
    }

    pub fn null_handle(&self, kind: Kind) -> Option<Handle> {
        let is_null = |constant: &&Constant| constant.kind == kind && constant.name.to_bytes().ends_with(b"_NULL");
        self.0.iter().find(is_null).map(|constant| Handle(constant.value as u64))
    }
}
