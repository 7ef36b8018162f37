//! SPIR-V in and out.

mod damage;
mod input;
mod output;
mod producers;

use std::process::Command;

use kerngrad::Queue;

use crate::skip;

fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success())
}

/// A queue on the device that builds fastest.
fn quick_queue() -> Queue {
    Queue::open("opencl:oclgrind").unwrap_or_else(|_| crate::devices::any().clone())
}
