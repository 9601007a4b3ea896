//! Which predefined operations the standard defines for which predefined datatypes.

use super::signature::is_pair;
use std::ffi::CStr;

pub const PREDEFINED: [&CStr; 14] = [
    c"MPI_SUM",
    c"MPI_MAX",
    c"MPI_MIN",
    c"MPI_PROD",
    c"MPI_LAND",
    c"MPI_LOR",
    c"MPI_LXOR",
    c"MPI_BAND",
    c"MPI_BOR",
    c"MPI_BXOR",
    c"MPI_MAXLOC",
    c"MPI_MINLOC",
    c"MPI_REPLACE",
    c"MPI_NO_OP",
];

/// The standard's groups of datatypes.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    CInteger,
    /// Fortran's integers, and those that all languages share.
    OtherInteger,
    Real,
    Logical,
    Complex,
    Byte,
    Pair,
}

fn group_of(datatype: &str) -> Option<Group> {
    if is_pair(datatype) {
        return Some(Group::Pair);
    }
    let name = datatype.strip_prefix("MPI_")?;
    Some(match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "BYTE" => Group::Byte,
        "LOGICAL" | "C_BOOL" | "CXX_BOOL" => Group::Logical,
        "INTEGER" | "AINT" | "OFFSET" | "COUNT" => Group::OtherInteger,
        "FLOAT" | "DOUBLE" | "LONG_DOUBLE" | "REAL" | "DOUBLE_PRECISION" => Group::Real,
        "INT" | "LONG" | "SHORT" | "LONG_LONG" | "LONG_LONG_INT" | "SIGNED_CHAR" => Group::CInteger,
        _ if name.contains("COMPLEX") => Group::Complex,
        _ if name.starts_with("UNSIGNED") || (name.contains("INT") && name.ends_with("_T")) => Group::CInteger,
        _ => return None,
    })
}

/// There is no answer for a datatype of no group, such as `MPI_CHAR`, which the common MPIs take for an integer.
pub fn is_defined(operation: &str, datatype: &str) -> Option<bool> {
    use Group::*;
    let group = group_of(datatype)?;
    Some(match operation.strip_prefix("MPI_")? {
        "MAX" | "MIN" => matches!(group, CInteger | OtherInteger | Real),
        "SUM" | "PROD" => matches!(group, CInteger | OtherInteger | Real | Complex),
        "LAND" | "LOR" | "LXOR" => matches!(group, CInteger | Logical),
        "BAND" | "BOR" | "BXOR" => matches!(group, CInteger | OtherInteger | Byte),
        "MAXLOC" | "MINLOC" => group == Pair,
        _ => true,
    })
}

#[test]
fn operations_fit_the_groups_that_the_standard_gives() {
    let fits = |operation: &str, datatype: &str| is_defined(&format!("MPI_{operation}"), &format!("MPI_{datatype}"));
    for (operation, datatype) in [
        ("SUM", "C_DOUBLE_COMPLEX"),
        ("BOR", "UINT64_T"),
        ("MINLOC", "DOUBLE_INT"),
        ("MAX", "REAL8"),
        ("REPLACE", "BYTE"),
    ] {
        assert_eq!(fits(operation, datatype), Some(true), "{operation} on {datatype}");
    }
    for (operation, datatype) in
        [("MAX", "COMPLEX16"), ("BAND", "DOUBLE"), ("MAXLOC", "INT"), ("SUM", "2INT"), ("LOR", "INTEGER")]
    {
        assert_eq!(fits(operation, datatype), Some(false), "{operation} on {datatype}");
    }
    assert_eq!(fits("SUM", "CHAR"), None);
}
