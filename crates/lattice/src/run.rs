//! The kernels that a lattice has built.

#[derive(Default)]
pub(crate) struct Kernels;
