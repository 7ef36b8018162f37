//! Tests of the public interface. Each runs on every device, and again across MPI ranks.

mod common;
mod fields;
mod files;
#[cfg(feature = "mpi")]
mod mpirun;
