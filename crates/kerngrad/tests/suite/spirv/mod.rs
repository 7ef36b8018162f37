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
    // CUDA has no `get_work_dim`.
    Queue::open("opencl:oclgrind").or_else(|_| Queue::open("opencl")).unwrap()
}
