//! What can be checked of the kernels for GPUs without one.

use std::process::Command;

use kerngrad::Target;
use kerngrad_lattice::Lattice;
use kerngrad_runtime::{Error, compile_cuda};
use kerngrad_testing::skip;

use crate::common::{DEVICES, IS_SPREAD};

/// Makes any device take the layout and the kernels of a GPU.
pub const AS_ON_A_GPU: &str = "KERNGRAD_ALL_PASSES";

#[test]
fn the_layout_and_the_kernels_of_a_gpu_give_the_same_results() {
    // The single process has done it for the ranks.
    if std::env::var_os(IS_SPREAD).is_some() {
        return;
    }
    let tests = ["in_four_dimensions", "neighbours_wrap", "sums_norms", "a_sequence_of_loops"];
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(tests).envs([(AS_ON_A_GPU, "1"), (DEVICES, "cpu")]).output().unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && log.contains(" 5 passed"), "{log}");
}

/// Compiles the kernels that have run on `cpu` in a single process, so that each is compiled once.
pub fn assert_nvrtc_accepts(lattice: &Lattice) {
    if lattice.queue().device().selector() != "cpu:0" || std::env::var_os(IS_SPREAD).is_some() {
        return;
    }
    for kernel in lattice.kernels() {
        let source = kernel.emit(Target::Cuda).unwrap();
        match compile_cuda(&source, (9, 0), &[]) {
            Ok(binary) => assert!(!binary.is_empty()),
            Err(Error::Unavailable(_)) => skip("compiling CUDA, since NVRTC is not installed"),
            Err(error) => panic!("{error}\n{source}"),
        }
    }
}
