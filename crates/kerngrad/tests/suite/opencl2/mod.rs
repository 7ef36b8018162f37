//! What OpenCL 2.0 needs besides right values, which `kernels/opencl2` checks.

mod atomics;
mod launches;
mod spaces;
mod variables;

use kerngrad::{Bundle, Source, Standard};

fn build(text: &str) -> Bundle {
    Source::opencl(text).standard(Standard::Cl20).build().unwrap_or_else(|error| panic!("{error}"))
}
