//! Real jobs on real MPIs, one module a topic.

mod analysis;
mod arguments;
mod arm;
mod chain;
mod cluster;
mod fortran;
mod handles;
mod headers;
mod install;
mod launchers;
mod life;
mod loading;
mod manual;
mod matching;
mod packages;
mod page;
mod pmpi;
mod programs;
mod python;
mod recorder;
mod released;
mod routes;
mod slurm;
mod soundness;
mod standing_alone;
mod survival;
