//! Which objects lie between `wrt` and `of`, step by step.

use kerngrad_ir::{self as ir, Diagnostic};

use super::goal::Goal;
use super::script::{Action, Operand, Script, Step};
use crate::{Error, ErrorKind, Mode, Result};

/// An operand's part in the derivative of its step.
#[derive(Clone, Copy, Default)]
pub(super) struct Part {
    pub is_input: bool,
    pub is_output: bool,
    /// Whether its object needs a shadow before the step, and after it.
    pub before: bool,
    pub after: bool,
}

pub(super) struct Activity {
    /// By step and operand.
    pub parts: Vec<Vec<Part>>,
    /// By object, whether it needs a shadow when the last step is done.
    pub at_end: Vec<bool>,
}

impl Activity {
    pub fn of(script: &Script, goal: &Goal) -> Result<Self> {
        let mut varied = vec![false; script.objects.len()];
        goal.wrt.iter().for_each(|&object| varied[object] = true);
        let were_varied = Vec::from_iter(script.steps.iter().map(|step| vary(step, &mut varied)));

        let mut active = vec![false; script.objects.len()];
        goal.of.iter().for_each(|&object| active[object] = varied[object]);
        goal.wrt.iter().for_each(|&object| active[object] |= goal.adds_in_place(script, object));
        let at_end = active.clone();
        let steps = script.steps.iter().zip(were_varied).rev();
        let mut parts =
            Vec::from_iter(steps.map(|(step, varied)| parts(step, &varied, &mut active)));
        parts.reverse();

        script.steps.iter().zip(&parts).try_for_each(|(step, it)| check_types(script, step, it))?;
        if goal.mode == Mode::Reverse {
            check_order(script, goal.of.iter().copied().filter(|&object| at_end[object]))?;
        }
        Ok(Self { parts, at_end })
    }
}

/// Follows what depends on `wrt` through a step. Returns which operands did before it.
fn vary(step: &Step, varied: &mut [bool]) -> Vec<bool> {
    let before = Vec::from_iter(step.operands.iter().map(|operand| varied[operand.object]));
    for operand in step.operands.iter().filter(|operand| operand.writes) {
        varied[operand.object] = operand.sources.iter().any(|&source| before[source]);
    }
    before
}

/// Follows what is active back through a step.
fn parts(step: &Step, varied: &[bool], active: &mut [bool]) -> Vec<Part> {
    let is_output = |operand: &Operand| operand.writes && active[operand.object];
    let part = |(index, operand): (usize, &Operand)| Part {
        is_input: varied[index]
            && step.operands.iter().any(|other| is_output(other) && other.sources.contains(&index)),
        is_output: is_output(operand),
        before: false,
        after: active[operand.object],
    };
    let mut parts = Vec::from_iter(step.operands.iter().enumerate().map(part));
    for (operand, part) in step.operands.iter().zip(&parts) {
        active[operand.object] = part.is_input || (active[operand.object] && !operand.writes);
    }
    for (operand, part) in step.operands.iter().zip(&mut parts) {
        part.before = active[operand.object];
    }
    parts
}

/// A shadow has one layout, so all who pass a derivative through it must see the same floats.
fn check_types(script: &Script, step: &Step, parts: &[Part]) -> Result<()> {
    let floats = |operand: usize| script.objects[step.operands[operand].object].floats();
    let agree = |own: Option<&ir::Layout>, other: Option<&ir::Layout>| {
        let (Some(own), Some(other)) = (own, other) else { return false };
        own.any_scalar(&|scalar| scalar.is_float() && other.any_scalar(&|it| it == scalar))
    };
    let mut active = (0..parts.len()).filter(|&at| parts[at].is_input || parts[at].is_output);
    let help = "give the buffer the same floating-point type in every step";
    match &step.action {
        Action::Launch(call) => {
            let shape = &script.shapes[call.shape];
            let parameter = |operand| &shape.kernel.parameters()[shape.position(operand)];
            let culprit = active.find(|&at| !agree(Some(&parameter(at).layout().0), floats(at)));
            culprit.map(parameter).map_or(Ok(()), |parameter| {
                let message = format!(
                    "`{parameter}` carries floats of another type from launch to launch, which \
                     would lose their derivative"
                );
                Err(shape.kernel.refusal_at_signature(message).with_help(help))
            })
        }
        Action::Copy if active.next().is_some() && !agree(floats(0), floats(1)) => {
            let message =
                "a copy turns floats into another type, which would lose their derivative";
            Err(Error::new(ErrorKind::Refused, message).with_help(help))
        }
        Action::Copy | Action::Fill(_) => Ok(()),
    }
}

/// Seeds belong to an earlier run, which must have left the `outputs` as this one would.
fn check_order(script: &Script, mut outputs: impl Iterator<Item = usize>) -> Result<()> {
    let mut culprits: Vec<Option<(usize, ir::Location)>> = vec![None; script.objects.len()];
    for Step { action, operands } in &script.steps {
        let seen = operands.iter().filter(|it| it.reads).find_map(|it| culprits[it.object]);
        for operand in operands.iter().filter(|operand| operand.writes) {
            let own = match action {
                Action::Launch(call) => operand.disorder.map(|location| (call.shape, location)),
                _ => None,
            };
            let kept = culprits[operand.object].filter(|_| !operand.replaces);
            culprits[operand.object] = kept.or(seen).or(own);
        }
    }
    let Some((output, (shape, location))) = outputs.find_map(|it| Some((it, culprits[it]?))) else {
        return Ok(());
    };
    let named = script.named.iter().find(|named| named.object == output);
    let name = &named.expect("outputs are named").name;
    let message = format!(
        "the order of work-items here may decide what goes where in `{name}`, so a second run \
         would differ"
    );
    let refusal = Diagnostic::new(location, message)
        .with_help("use split mode, which keeps the first run; or find the positions by a scan");
    Err(script.shapes[shape].kernel.files().refusal(refusal))
}
