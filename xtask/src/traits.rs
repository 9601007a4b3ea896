//! What each function does, derived from the standard's naming rules and the parameters.

use crate::table::{Function, Shape, is_handle};

const SENDS: &str = "send bsend ssend rsend psend sendrecv sendrecv_replace";
const RECEIVES: &str = "recv mrecv precv sendrecv sendrecv_replace";
const COLLECTIVES: &str = "barrier bcast gather gatherv scatter scatterv allgather allgatherv alltoall alltoallv \
    alltoallw reduce allreduce reduce_scatter reduce_scatter_block scan exscan";
const ONE_SIDED: &str = "put get accumulate get_accumulate fetch_and_op compare_and_swap";
const COMPLETES: &str = "wait waitall waitany waitsome test testall testany testsome";
const LIFE_CYCLE: &str = "init init_thread finalize session_init session_finalize abort";
const FREES: &str = "comm_free comm_disconnect type_free group_free op_free info_free win_free file_close \
    errhandler_free session_finalize request_free";
/// They hand out a handle that the caller does not come to own.
const LENDS: &str = "comm_get_parent type_match_size type_get_value_index type_create_f90_real \
    type_create_f90_complex type_create_f90_integer t_cvar_get_info t_pvar_get_info t_event_get_info";

fn among(list: &str, stem: &str) -> bool {
    list.split_whitespace().any(|item| item == stem)
}

fn makes_request(function: &Function) -> bool {
    function.parameters.iter().any(|p| p.kind == "request" && p.direction == "out")
}

/// The stem of the blocking operation: `allreduce` for `MPI_Iallreduce` and `MPI_Allreduce_init`.
pub fn operation(function: &Function) -> String {
    let stem = function.stem();
    if !makes_request(function) && !stem.ends_with("probe") {
        return stem;
    }
    match (stem.strip_suffix("_init"), stem.strip_prefix('i'), stem.strip_prefix('r')) {
        (Some(plain), ..) | (_, Some(plain), _) | (.., Some(plain)) => plain.into(),
        _ => stem.replacen("_i", "_", 1),
    }
}

/// The names of the function's `QMPI_TRAIT_*` bits.
pub fn of(function: &Function) -> Vec<&'static str> {
    let (stem, operation) = (function.stem(), operation(function));
    let persistent = makes_request(function) && stem.ends_with("_init");
    let neighbor = operation.starts_with("neighbor_");
    let makes = function
        .parameters
        .iter()
        .any(|p| is_handle(&p.kind) && p.direction == "out" && p.shape != Shape::Value && p.kind != "request");
    let traits = [
        ("SENDS", among(SENDS, &operation)),
        ("RECEIVES", among(RECEIVES, &operation)),
        ("PROBES", among("probe mprobe", &operation)),
        ("COLLECTIVE", neighbor || among(COLLECTIVES, &operation)),
        ("NEIGHBOR", neighbor),
        ("ONE_SIDED", among(ONE_SIDED, &operation)),
        (
            "FILE_IO",
            (operation.starts_with("file_read") || operation.starts_with("file_write")) && !stem.ends_with("_end"),
        ),
        ("NONBLOCKING", makes_request(function) && !persistent),
        ("PERSISTENT", persistent),
        ("STARTS", among("start startall", &stem)),
        ("COMPLETES", among(COMPLETES, &stem)),
        ("MAKES", makes && !among(LENDS, &stem)),
        ("FREES", among(FREES, &stem)),
        ("LIFE_CYCLE", among(LIFE_CYCLE, &stem)),
        ("LARGE_FORM", function.has("large")),
    ];
    traits.iter().filter(|(_, set)| *set).map(|(name, _)| *name).collect()
}
