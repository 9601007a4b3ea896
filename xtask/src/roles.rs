//! Gives parameters their roles. This is the one place that knows the standard's parameter names.

use crate::table::{Function, Parameter, Shape};
use crate::traits;

/// For each role of one direction, the names that the standard uses for it, the most specific first.
struct SideNames {
    buffer: (&'static str, &'static [&'static str]),
    others: [(&'static str, &'static [&'static str]); 4],
}

const SEND: SideNames = SideNames {
    buffer: ("SendBuffer", &["sendbuf", "origin_addr", "inbuf", "buf", "buffer"]),
    others: [
        ("SendCount", &["sendcount", "sendcounts", "origin_count", "incount", "count", "recvcount", "recvcounts"]),
        ("SendDatatype", &["sendtype", "sendtypes", "origin_datatype", "datatype"]),
        ("Destination", &["dest", "target_rank"]),
        ("SendTag", &["sendtag", "tag"]),
    ],
};

const RECEIVE: SideNames = SideNames {
    buffer: ("ReceiveBuffer", &["recvbuf", "result_addr", "origin_addr", "inoutbuf", "outbuf", "buf", "buffer"]),
    others: [
        ("ReceiveCount", &["recvcount", "recvcounts", "result_count", "origin_count", "outcount", "count"]),
        ("ReceiveDatatype", &["recvtype", "recvtypes", "result_datatype", "origin_datatype", "datatype"]),
        ("Source", &["source", "target_rank"]),
        ("ReceiveTag", &["recvtag", "tag"]),
    ],
};

/// The roles found so far, each with the index of its parameter.
struct Assignment<'a> {
    function: &'a Function,
    roles: Vec<(&'static str, usize)>,
}

impl Assignment<'_> {
    fn give_first(&mut self, role: &'static str, fits: impl Fn(&Parameter) -> bool) {
        if let Some(index) = self.function.parameters.iter().position(fits) {
            self.roles.push((role, index));
        }
    }

    fn give_by_name(&mut self, role: &'static str, names: &[&str]) {
        if let Some(name) = names.iter().find(|name| self.function.has_parameter(name)) {
            self.give_first(role, |parameter| parameter.name == *name);
        }
    }

    fn give_side(&mut self, side: &SideNames) {
        for (role, names) in [side.buffer].into_iter().chain(side.others) {
            self.give_by_name(role, names);
        }
    }

    fn give_data_roles(&mut self, has_trait: impl Fn(&str) -> bool) {
        let function = self.function;
        let operation = traits::operation(function);
        let writes_buffer = function.parameters.iter().any(|p| p.kind == "buffer" && p.direction != "in");
        let has_both = has_trait("COLLECTIVE") || operation == "reduce_local";
        let packs = operation.starts_with("pack");
        let unpacks = operation.starts_with("unpack");
        let sends = has_trait("SENDS")
            || (has_trait("ONE_SIDED") && operation != "get")
            || (has_trait("FILE_IO") && !writes_buffer);
        let receives = has_trait("RECEIVES")
            || has_trait("PROBES")
            || ((has_trait("ONE_SIDED") || has_trait("FILE_IO")) && writes_buffer);
        if has_both || sends || packs {
            self.give_side(&SEND);
        }
        if has_both || receives || unpacks {
            self.give_side(&RECEIVE);
        }
        if has_trait("COLLECTIVE") && operation == "scatterv" {
            self.give_by_name("SendDisplacements", &["displs"]);
        } else if has_trait("COLLECTIVE") {
            self.give_by_name("SendDisplacements", &["sdispls"]);
            self.give_by_name("ReceiveDisplacements", &["rdispls", "displs"]);
        }
        if packs || unpacks {
            self.give_by_name("PackedBuffer", if packs { &["outbuf"] } else { &["inbuf"] });
            self.give_by_name("PackedSize", &["outsize", "insize", "size"]);
            self.give_by_name("PackedPosition", &["position"]);
        }
    }

    fn give_constructor_roles(&mut self) {
        if !self.function.has_parameter("newtype") {
            return;
        }
        self.give_by_name("BlockCount", &["count"]);
        self.give_by_name("BlockLengths", &["blocklength", "array_of_blocklengths"]);
        self.give_by_name("BlockDisplacements", &["array_of_displacements"]);
        self.give_by_name("BlockStride", &["stride"]);
        self.give_by_name("BlockDatatypes", &["oldtype", "array_of_types"]);
        self.give_by_name("ArraySizes", &["array_of_sizes"]);
        self.give_by_name("SubarraySizes", &["array_of_subsizes"]);
        self.give_by_name("SubarrayStarts", &["array_of_starts"]);
        self.give_by_name("ArrayOrder", &["order"]);
    }

    fn give_request_roles(&mut self) {
        self.give_first("Requests", |p| p.kind == "request");
        if self.function.has_parameter("array_of_requests") {
            self.give_by_name("RequestCount", &["count", "incount"]);
            self.give_by_name("CompletedIndices", &["index", "array_of_indices"]);
            self.give_by_name("CompletedCount", &["outcount"]);
        }
    }
}

/// The names of the function's `Role`s, each with the index of the parameter that has it.
pub fn of(function: &Function) -> Vec<(&'static str, usize)> {
    let traits = traits::of(function);
    let has_trait = |name: &str| traits.contains(&name);
    let mut assignment = Assignment { function, roles: Vec::new() };
    assignment.give_data_roles(has_trait);
    assignment.give_request_roles();
    assignment.give_constructor_roles();
    for (role, kind) in [("Comm", "comm"), ("Window", "win"), ("Datatype", "type"), ("Op", "op")] {
        assignment.give_first(role, |p| p.kind == kind && p.shape == Shape::Value);
    }
    for (role, kind) in [("Message", "message"), ("Status", "status"), ("Session", "session")] {
        assignment.give_first(role, |p| p.kind == kind && p.shape != Shape::Value);
    }
    for (role, kind) in [("NewComm", "comm"), ("NewDatatype", "type")] {
        assignment.give_first(role, |p| p.kind == kind && p.direction == "out");
    }
    for (role, name) in [
        ("Root", "root"),
        ("Partitions", "partitions"),
        ("Flag", "flag"),
        ("UserFunction", "user_fn"),
        ("Variadic", "arg"),
    ] {
        assignment.give_by_name(role, &[name]);
    }
    // MPI_Comm_spawn has an `argv` of another meaning, and no `argc`.
    if function.has_parameter("argc") {
        assignment.give_by_name("Argc", &["argc"]);
        assignment.give_by_name("Argv", &["argv"]);
    }
    assignment.give_first("StringCapacity", |p| p.direction != "out" && p.name.ends_with("len"));
    if function.stem() == "type_commit" {
        assignment.give_first("Committed", |p| p.kind == "type");
    }
    if has_trait("FREES") {
        assignment.give_first("Freed", |p| p.shape == Shape::Pointer);
    }
    assignment.roles
}
