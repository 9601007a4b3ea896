//! One module a topic.

mod analysis;
mod arguments;
mod chain;
mod cluster;
mod fortran;
mod handles;
mod headers;
mod install;
mod life;
mod loading;
mod pmpi;
mod programs;
mod results;
