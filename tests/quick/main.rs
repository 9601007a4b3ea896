//! Tests that need no MPI and no root, one module a topic. Their jobs run on the fake MPI in `fixtures/fake`.

mod abis;
mod clocks;
mod doctor;
mod file_systems;
mod layers;
mod results;
mod site;
mod snapshots;
mod soundness;
mod stacks;
