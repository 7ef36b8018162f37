//! SPIR-V in and out.

mod damage;
mod input;
mod output;
mod producers;

use std::process::Command;

use kerngrad::Queue;

use crate::case::{self, Case};
use crate::skip;

fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success())
}

/// The test kernels with these names, or those that `KERNGRAD_TEST_KERNELS` names.
fn cases(usual: &str) -> Vec<Case> {
    let names = std::env::var("KERNGRAD_TEST_KERNELS").unwrap_or(usual.into());
    let paths = names.split(',').flat_map(|name| {
        ["basic", "control", "cooperative"].map(|it| case::folder().join(format!("{it}/{name}.cl")))
    });
    paths.filter(|path| path.is_file()).map(|path| Case::read(&path, 1)).collect()
}

/// A queue on the device that builds fastest.
fn quick_queue() -> Queue {
    Queue::open("opencl:oclgrind").unwrap_or_else(|_| crate::devices::any().clone())
}
