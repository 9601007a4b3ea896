//! For development only: the function table, its generator, and the benchmarks.

pub mod bench;
pub mod generate;
pub mod import;
mod roles;
pub mod synthetic;
pub mod table;
mod traits;

/// The top of the checkout.
pub fn root() -> &'static std::path::Path {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the checkout")
}
