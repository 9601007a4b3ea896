//! Where each function keeps its payload and its peers, found once from the standard's parameter names.

use qmpi_sdk::table::Shape;
use qmpi_sdk::{Function, Kind};
use std::sync::OnceLock;

/// The indices of one direction's arguments.
#[derive(Clone, Copy, Default)]
pub struct Side {
    /// `None` for one element.
    pub count: Option<u8>,
    pub datatype: Option<u8>,
    pub peer: Option<u8>,
    pub tag: Option<u8>,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub send: Side,
    pub receive: Side,
    /// The communicator or the window.
    pub object: Option<u8>,
    pub root: Option<u8>,
    pub op: Option<u8>,
    pub partitions: Option<u8>,
    pub message: Option<u8>,
    pub status: Option<u8>,
    pub flag: Option<u8>,
    pub request: Option<u8>,
}

#[inline]
pub fn of(function: Function) -> &'static Plan {
    static PLANS: [OnceLock<Plan>; Function::COUNT] = [const { OnceLock::new() }; _];
    PLANS[usize::from(function.0)].get_or_init(|| {
        let first = |names: &[&str]| names.iter().find_map(|name| function.index_of(&[name])).map(|index| index as u8);
        let of_kind = |kind| function.index_of_kind(kind).map(|index| index as u8);
        let by_value = |index: &u8| function.parameters()[usize::from(*index)].shape == Shape::Value;
        Plan {
            send: Side {
                count: first(&["sendcount", "sendcounts", "origin_count", "count", "recvcount", "recvcounts"]),
                datatype: first(&["sendtype", "sendtypes", "origin_datatype", "datatype"]),
                peer: first(&["dest", "target_rank"]),
                tag: first(&["sendtag", "tag"]),
            },
            receive: Side {
                count: first(&["recvcount", "recvcounts", "result_count", "origin_count", "count"]),
                datatype: first(&["recvtype", "recvtypes", "result_datatype", "origin_datatype", "datatype"]),
                peer: first(&["source", "target_rank"]),
                tag: first(&["recvtag", "tag"]),
            },
            object: of_kind(Kind::Comm).or(of_kind(Kind::Win)).filter(by_value),
            root: first(&["root"]),
            op: of_kind(Kind::Op),
            partitions: first(&["partitions"]),
            message: of_kind(Kind::Message),
            status: of_kind(Kind::Status),
            flag: first(&["flag"]),
            request: of_kind(Kind::Request),
        }
    })
}

/// An argument that the plan may or may not have.
#[inline(always)]
pub fn word(call: &qmpi_sdk::raw::Call, index: Option<u8>) -> Option<u64> {
    index.map(|index| call.args[usize::from(index) % 16])
}
