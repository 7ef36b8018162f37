//! The Jacobian, by whichever mode is the cheaper of those that the kernel allows.

use kerngrad_ir::{Diagnostic, Direction, Function};
use kerngrad_plan::{Operator, Step};

use super::{Assembly, Form, Pass, REVERSE_COST, USUAL_WIDTH};
use crate::{Derivative, Mode, Note, Request, Topic, differentiate};

pub(crate) fn jacobian(kernel: &Function, request: &Request) -> Result<Derivative, Diagnostic> {
    let mut assembly = Assembly::new(kernel, request, "jacobian", Form::Jacobian)?;
    let width = request.width.unwrap_or(USUAL_WIDTH);
    let pass = |mode| {
        let direction = if mode == Mode::Forward { Direction::Forward } else { Direction::Reverse };
        Ok(Pass::of(differentiate(kernel, &assembly.inner_request(mode))?, direction))
    };
    // Only split mode gives all rows from one run, where a second would differ.
    let or_split = |refusal: Diagnostic| pass(Mode::Split).map_err(|_: Diagnostic| refusal);
    let is_per_item = request.matrix.per_item.is_some();
    // Reverse mode would sum the columns of shared inputs over all items.
    let has_shared = is_per_item && assembly.columns.parts.iter().any(|part| part.run.is_none());
    let either = |first, second| pass(first).or_else(|refusal| pass(second).map_err(|_| refusal));
    let passes = match request.matrix.direction {
        _ if has_shared => vec![pass(Mode::Forward)?],
        Some(Direction::Forward) => vec![either(Mode::Forward, Mode::Reverse).or_else(or_split)?],
        Some(Direction::Reverse) => vec![either(Mode::Reverse, Mode::Forward).or_else(or_split)?],
        None => match [Mode::Forward, Mode::Reverse].map(pass) {
            [Err(refusal), Err(_)] => vec![or_split(refusal)?],
            passes => passes.into_iter().flatten().collect(),
        },
    };

    let text = describe(&passes, width, is_per_item);
    assembly.notes.push(Note { location: Default::default(), topic: Topic::Lowered, text });
    let mut sweeps = Vec::from_iter(passes.into_iter().map(|pass| assembly.sweep(pass, width)));
    let mut steps = sweeps.remove(0);
    if let Some(otherwise) = sweeps.pop() {
        let [rows, columns] = [&assembly.rows, &assembly.columns].map(|axis| axis.length.clone());
        let condition = columns.apply(Operator::Le, rows * REVERSE_COST);
        steps = vec![Step::If { condition, then: steps, otherwise }];
    }
    assembly.finish(steps)
}

fn describe(passes: &[Pass], width: u32, is_per_item: bool) -> String {
    let whose = if is_per_item { "every item's block" } else { "the Jacobian" };
    let each = |pass: &Pass| match pass.direction {
        Direction::Forward => format!("{width} columns from each launch in forward mode"),
        Direction::Reverse if pass.derivative.plan.resume.is_empty() => {
            format!("{width} rows from each launch in reverse mode")
        }
        Direction::Reverse => format!("{width} rows from each reverse sweep of one recorded run"),
    };
    let ways = Vec::from_iter(passes.iter().map(each));
    let other = format!(" or, with over {REVERSE_COST} times as many columns as rows, ");
    format!("{whose} gets {}", ways.join(&other))
}
