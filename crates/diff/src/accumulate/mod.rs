//! Cheaper forms of `Accumulate` and `Take`, and of the clears and copies around a launch.

use kerngrad_ir::Function;
use kerngrad_plan::{Expr, Step};

use crate::{Note, Request};

/// The names of the passes that may be switched off.
pub const PASSES: &[&str] = &[];

/// A pointer parameter whose contents the plan prepares.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    pub initial: Initial,
    /// Its bytes, if the plan allocates it and nobody reads it afterwards.
    pub scratch: Option<Expr>,
}

/// What a buffer must seem to hold when the kernel starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initial {
    Zero,
    /// The contents of another parameter, which is never written.
    CopyOf(String),
    Given,
}

/// One way to run a kernel, right for the launches that satisfy its guard.
#[derive(Clone, Debug)]
pub struct Variant {
    pub guard: Expr,
    /// The allocations, clears and copies that must come before the launch.
    pub setup: Vec<Step>,
    pub kernel: Function,
    pub notes: Vec<Note>,
}

/// The variants of `kernel`, fastest first, all with its parameters. The last has the guard 1.
pub fn lower(kernel: &Function, buffers: &[Buffer], _request: &Request) -> Vec<Variant> {
    let mut setup = Vec::new();
    for Buffer { name, initial, scratch } in buffers.iter().cloned() {
        setup.extend(scratch.map(|bytes| Step::Allocate { buffer: name.clone(), bytes }));
        match initial {
            Initial::Zero => setup.push(Step::Clear { buffer: name, start: 0.into() }),
            Initial::CopyOf(from) => setup.push(Step::Copy { from, to: name, start: 0.into() }),
            Initial::Given => {}
        }
    }
    vec![Variant { guard: 1.into(), setup, kernel: kernel.clone(), notes: Vec::new() }]
}

/// Lowers what is right for any launch and any aliasing.
pub fn lower_unguarded(_f: &mut Function) {}
