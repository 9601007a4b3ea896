//! Tests that need no MPI and no root, one module a topic. Their jobs run on the fake MPI in `fixtures/fake`.

mod abis;
mod layers;
mod results;
mod snapshots;
mod soundness;
