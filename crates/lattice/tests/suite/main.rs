//! Tests of the public interface. Each runs on every device, and again across MPI ranks.

mod common;
mod control;
mod fields;
mod files;
mod gauge;
mod gpu;
mod gradients;
mod loops;
mod model;
#[cfg(feature = "mpi")]
mod mpirun;
mod recordings;
mod refusals;
mod stencils;
mod sums;
