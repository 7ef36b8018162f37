//! The steps that plans often take, and edits to the kernels and steps of a finished derivative.

use std::collections::BTreeMap;

use kerngrad_ir::Function;
use kerngrad_plan::{Argument, Expr, Fact, Grid, Step};

use crate::interface::Interface;

pub(crate) fn clear(buffer: &str) -> Step {
    Step::Clear { buffer: buffer.into(), start: 0.into() }
}

pub(crate) fn copy(from: &str, to: &str) -> Step {
    Step::Copy { from: from.into(), to: to.into(), start: 0.into() }
}

/// Makes `to` a scratch copy of `from`.
pub(crate) fn duplicate(from: &str, to: &str) -> [Step; 2] {
    [Step::Allocate { buffer: to.into(), bytes: Expr::bytes(from) }, copy(from, to)]
}

/// Offers every list of steps to `edit`, inner ones first.
pub(crate) fn edit_lists(steps: &mut Vec<Step>, edit: &mut impl FnMut(&mut Vec<Step>)) {
    for step in steps.iter_mut() {
        match step {
            Step::If { then, otherwise, .. } => {
                edit_lists(then, edit);
                edit_lists(otherwise, edit);
            }
            Step::For { body, .. } | Step::While { body, .. } => edit_lists(body, edit),
            Step::Part { steps, resume, .. } => {
                edit_lists(steps, edit);
                edit_lists(resume, edit);
            }
            _ => {}
        }
    }
    edit(steps);
}

/// Offers every step to `edit`, at any depth.
pub(crate) fn edit_each(steps: &mut Vec<Step>, mut edit: impl FnMut(&mut Step)) {
    edit_lists(steps, &mut |list| list.iter_mut().for_each(&mut edit));
}

/// Replaces each fact for which `meaning` has an expression.
pub(crate) fn substitute(steps: &mut Vec<Step>, meaning: impl Fn(&Fact) -> Option<Expr>) {
    fn within(expr: &mut Expr, meaning: &impl Fn(&Fact) -> Option<Expr>) {
        match expr {
            Expr::Number(_) => {}
            Expr::Fact(fact) => meaning(fact).into_iter().for_each(|new| *expr = new),
            Expr::Apply(_, a, b) => [a, b].into_iter().for_each(|side| within(side, meaning)),
        }
    }
    edit_each(steps, |step| expressions(step).into_iter().for_each(|it| within(it, &meaning)));
}

fn expressions(step: &mut Step) -> Vec<&mut Expr> {
    match step {
        Step::Let { value: expr, .. }
        | Step::Allocate { bytes: expr, .. }
        | Step::Clear { start: expr, .. }
        | Step::Copy { start: expr, .. }
        | Step::Require { condition: expr, .. }
        | Step::While { condition: expr, .. }
        | Step::If { condition: expr, .. } => vec![expr],
        Step::For { end, stride, .. } => vec![end, stride],
        Step::Read { .. } | Step::Part { .. } => Vec::new(),
        Step::Launch { arguments, grid, .. } => passed(arguments).chain(sizes(grid)).collect(),
        Step::Run { with, grid, .. } => passed(with.values_mut()).chain(sizes(grid)).collect(),
        Step::Unwind { with } => passed(with.values_mut()).collect(),
    }
}

fn passed<'a>(
    all: impl IntoIterator<Item = &'a mut Argument>,
) -> impl Iterator<Item = &'a mut Expr> {
    all.into_iter().filter_map(|argument| match argument {
        Argument::Local(expr) | Argument::Long(expr) => Some(expr),
        Argument::Named(_) => None,
    })
}

fn sizes(grid: &mut Option<Box<Grid>>) -> impl Iterator<Item = &mut Expr> {
    grid.iter_mut().flat_map(|grid| grid.global.iter_mut().chain(&mut grid.local))
}

/// Makes the steps read and write the buffer `to` in place of `from`.
pub(crate) fn redirect(steps: &mut Vec<Step>, from: &str, to: &str) {
    edit_each(steps, |step| {
        let names = match step {
            Step::Clear { buffer, .. } | Step::Read { buffer, .. } => vec![buffer],
            Step::Copy { from, to, .. } => vec![from, to],
            Step::Launch { arguments, .. } => {
                Vec::from_iter(arguments.iter_mut().filter_map(|argument| match argument {
                    Argument::Named(name) => Some(name),
                    _ => None,
                }))
            }
            _ => Vec::new(),
        };
        names.into_iter().filter(|name| *name == from).for_each(|name| *name = to.into());
    });
}

/// Makes each launch use the new name of its kernel.
pub(crate) fn relaunch(steps: &mut Vec<Step>, names: &BTreeMap<String, String>) {
    edit_each(steps, |step| {
        if let Step::Launch { kernel, .. } = step {
            *kernel = names[kernel].clone();
        }
    });
}

/// Adds `kernel` to `kernels`, with a number after its name if that is taken. Returns the name.
pub(crate) fn add_kernel(kernels: &mut Vec<Function>, mut kernel: Function) -> String {
    let is_free = |name: &String| kernels.iter().all(|other| other.name != *name);
    let numbered = (2..).map(|number| format!("{}_{number}", kernel.name));
    let name = std::iter::once(kernel.name.clone()).chain(numbered).find(is_free);
    let name = name.expect("the names never run out");
    kernel.name.clone_from(&name);
    kernels.push(kernel);
    name
}

/// Adds a kernel that only moves data, and returns its launch.
pub(crate) fn add_helper(
    kernels: &mut Vec<Function>,
    mut kernel: Function,
    interface: &Interface,
    grid: Grid,
) -> Step {
    kerngrad_opt::simplify(&mut kernel);
    crate::edit::remove_unused_params(&mut kernel, 0);
    let arguments = interface.arguments(&kernel);
    Step::Launch { kernel: add_kernel(kernels, kernel), arguments, grid: Some(Box::new(grid)) }
}
