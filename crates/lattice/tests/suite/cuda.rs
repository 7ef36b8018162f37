//! What can be checked of CUDA kernels without a GPU.

use std::io::Write;

use kerngrad::Target;
use kerngrad_lattice::Lattice;
use kerngrad_runtime::{Error, compile_cuda};

use crate::common::IS_SPREAD;

/// Compiles the kernels that have run on `cpu` in a single process, so that each is compiled once.
pub fn assert_nvrtc_accepts(lattice: &Lattice) {
    if lattice.queue().device().selector() != "cpu:0" || std::env::var_os(IS_SPREAD).is_some() {
        return;
    }
    for kernel in lattice.kernels() {
        let source = kernel.emit(Target::Cuda).unwrap();
        match compile_cuda(&source, (9, 0), &[]) {
            Ok(binary) => assert!(!binary.is_empty()),
            // Written past the test harness, which hides what a passing test prints.
            Err(Error::Unavailable(_)) => {
                writeln!(std::io::stderr(), "skipped compiling CUDA: NVRTC is not installed")
                    .unwrap();
            }
            Err(error) => panic!("{error}\n{source}"),
        }
    }
}
