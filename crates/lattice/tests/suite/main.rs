//! Tests of the public interface. They run on every device, and can run across MPI ranks.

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
mod spread;
mod stencils;
mod sums;
