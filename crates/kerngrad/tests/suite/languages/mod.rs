//! What CUDA and SYCL need besides right values, which `kernels/cuda` and `kernels/sycl` check.

mod cuda;
mod refusals;
mod sycl;

use kerngrad::{Bundle, Source};

fn build(source: Source) -> Bundle {
    source.build().unwrap_or_else(|error| panic!("{error}"))
}
