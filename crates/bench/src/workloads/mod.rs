//! The workloads. To add one, put `NAME.cl` and `NAME.adjoint.cl` in the crate's `workloads/`,
//! write the function `NAME` in the module of its set, and list it here.

mod first;
mod further;

use crate::workload::{Random, Set, Workload};

macro_rules! workloads {
    ($($set:ident in $module:ident: $($name:ident),*;)*) => {
        pub const WORKLOADS: &[Workload] = &[$($(Workload {
            name: stringify!($name),
            set: Set::$set,
            primal: include_str!(concat!("../../workloads/", stringify!($name), ".cl")),
            baseline: include_str!(concat!("../../workloads/", stringify!($name), ".adjoint.cl")),
            make: |size| $module::$name(size, &mut Random::new(0)),
        },)*)*];
    };
}

workloads! {
    First in first: black_scholes, wave, nbody, matmul, layernorm, duffing, composite, spmv;
    Further in further: heat, convolution, lennard_jones, cross_entropy;
}
