//! Functions' names as their authors wrote them.

/// Takes off a C++ function's parameters, and what follows them. It leaves `(anonymous namespace)` and `operator()`.
fn without_parameters(name: &str) -> &str {
    let Some(end) = name.rfind(')').filter(|&end| !name[end..].contains("::")) else { return name };
    let mut depth = 0;
    for (index, character) in name[..=end].char_indices().rev() {
        depth += i32::from(character == ')') - i32::from(character == '(');
        if depth == 0 {
            return &name[..index];
        }
    }
    name
}

/// A symbol's name, demangled. `is_fortran` is known only from debug information.
pub fn readable(symbol: &str, is_fortran: bool) -> String {
    // The compiler's own copies of a function end with such as `.isra.0` or `.cold`.
    let symbol = symbol.split_once('.').map_or(symbol, |(start, _)| start).split('@').next().unwrap_or(symbol);
    let in_module = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_"));
    match in_module.or(symbol.strip_suffix('_').and_then(|rest| rest.split_once("_mp_"))) {
        Some((module, procedure)) => format!("{module}::{procedure}"),
        None if is_fortran => symbol.trim_end_matches('_').into(),
        None => without_parameters(&addr2line::demangle_auto(symbol.into(), None)).into(),
    }
}

#[test]
fn names_read_as_in_the_source() {
    for (symbol, is_fortran, name) in [
        ("_ZN6solver4GridIdE8exchangeEi.isra.0", false, "solver::Grid<double>::exchange"),
        ("_ZNK12_GLOBAL__N_14HaloclEPFviE", false, "(anonymous namespace)::Halo::operator()"),
        ("__comms_MOD_global_sum", false, "comms::global_sum"),
        ("comms_mp_global_sum_", false, "comms::global_sum"),
        ("solve_", true, "solve"),
        ("solve_", false, "solve_"),
        ("KSPSolve", false, "KSPSolve"),
    ] {
        assert_eq!(readable(symbol, is_fortran), name);
    }
}
