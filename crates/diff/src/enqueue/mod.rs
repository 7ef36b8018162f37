//! Device-side enqueue, on any device: a kernel and its descendants as one plan.
//!
//! The kernel's [outline](kerngrad_ir::QueueOp) is cut into a kernel for each stage. An enqueue
//! writes an entry to a queue in scratch memory. After each launch the host reads that queue's
//! tally, and launches its children in *batches*: all those of one round, stage and group size
//! together, each with ids of its own. A batch has its own queue, so the plan has a recursive part
//! for each stage. This is one of the schedules that OpenCL allows, whatever the flags are.
//!
//! A derivative differentiates each stage as a kernel. Captured floats are in the queue, which is
//! a buffer like any other, so its shadow takes their derivatives between parent and child.

mod batch;
mod derivative;
mod dispatch;
mod flow;
mod post;
mod queue;
mod races;
mod range;
mod stages;

pub(crate) use derivative::differentiate;
use kerngrad_ir::{Diagnostic, Function};
use kerngrad_plan::{Plan, Step, VERSION_WITH_PARTS};

use self::dispatch::Dispatcher;
use self::queue::Queue;
use crate::interface::Interface;
use crate::{Derivative, Request};

/// The kernels and the plan that run a kernel which enqueues others.
pub fn schedule(kernel: &Function) -> Result<Derivative, Diagnostic> {
    let stages = stages::cut(kernel);
    let queue = Queue::new(kernel, &stages);
    let dispatcher = Dispatcher::new(&queue, &stages, races::check(&stages)?);
    let (mut kernels, mut steps) = (queue.helpers(), Vec::new());
    for stage in &stages {
        let lowered = queue.lower(stage, &stages, false);
        let arguments = Interface::of(&lowered, &Request::default()).arguments(&lowered);
        let launch = Step::Launch { kernel: lowered.name.clone(), arguments, grid: None };
        steps.push(dispatcher.part(stage, vec![launch], Vec::new(), |_| Default::default()));
        kernels.push(lowered);
    }
    steps.extend(dispatcher.start(Default::default()));
    let bindings = Interface::of(kernel, &Request::default()).bindings;
    let (version, kernel) = (VERSION_WITH_PARTS, kernel.name.clone());
    let plan = Plan { version, kernel, bindings, steps, resume: Vec::new() };
    Ok(Derivative { kernels, plan, notes: Vec::new() })
}

/// Refuses a kernel that enqueues others, for a job that needs all its work in one launch.
pub(crate) fn refuse(f: &Function) -> Result<(), Diagnostic> {
    let Some(inst) = f.first_enqueue() else { return Ok(()) };
    let message = "a kernel that enqueues others has only plain forward, reverse and split mode";
    Err(Diagnostic::new(f[inst].location, message)
        .with_help("ask for one of those, or launch the children from the host"))
}
