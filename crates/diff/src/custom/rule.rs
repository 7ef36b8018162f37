//! What a pushforward and a pullback have in common.

use kerngrad_ir::*;

use super::outputs::Bar;
use super::signature::{self, Line, Shadows, declared};
use super::subject::{Subject, refuse_cooperation};
use crate::memory::{drop_printing, outlives, touches};

/// A flattened rule, lined up with its function.
pub struct Fitted {
    pub rule: Function,
    pub shadows: Shadows,
}

impl Fitted {
    pub fn new(
        subject: &Subject,
        mut rule: Function,
        direction: Direction,
    ) -> Result<Self, Diagnostic> {
        let shadows = signature::shadows(&subject.f, &rule, direction).filter(|shadows| {
            let mut omitted = shadows.params.iter().filter(|line| line.shadow.is_none());
            omitted.all(|line| subject.stored_in(line.own).next().is_none())
        });
        let mut shadows =
            shadows.ok_or_else(|| signature::mismatch(&subject.f, &rule, direction))?;
        for primal in declared(&rule).end..rule.params.len() {
            shadows.params.push(supplied(&subject.f, &rule, primal)?);
        }
        refuse_cooperation(&rule)?;
        drop_printing(&mut rule);
        Ok(Self { rule, shadows })
    }

    /// Simplifies the rule, which by now may write only to the `allowed` parameters.
    pub fn finish(&mut self, allowed: &[Value]) -> Result<(), Diagnostic> {
        let rule = &mut self.rule;
        kerngrad_opt::simplify(rule);
        let mut writes = touches(rule).into_iter().filter(|touch| touch.writes);
        let stray = writes.find(|it| outlives(rule, it.root) && !allowed.contains(&it.root));
        stray.map_or(Ok(()), |touch| {
            let message =
                format!("`{}` writes to memory that is not its to write", rule.source_name());
            Err(Diagnostic::new(rule[touch.inst].location, message)
                .with_help("a rule may write only derivatives, and what its function writes"))
        })
    }

    /// Arguments for the rule, in a function with the subject's parameters. Those that are not the
    /// subject's own are undefined.
    pub fn arguments(&self, b: &mut Builder) -> Vec<Value> {
        let types = self.rule.param_values().iter().map(|&param| self.rule.ty(param));
        let mut args: Vec<Value> = types.map(|ty| b.f.undefined(ty)).collect();
        for line in &self.shadows.params {
            args[line.primal] = b.f.param_values()[line.own];
        }
        args
    }

    pub fn omitted(&self, subject: &Subject) -> Bar {
        let covered = self.shadows.params.iter().filter(|line| line.shadow.is_some());
        let result = subject.f.origin.returns_in_param.then_some(0);
        let message = format!(
            "`{}` gives no derivative by memory that `{}` reads, and one is needed",
            self.rule.source_name(),
            subject.f.source_name()
        );
        let refusal = Diagnostic::new(self.rule.location, message)
            .with_help("pass that memory as a pointer, and give the rule a `d_` parameter for it");
        Bar::except(covered.map(|line| line.own).chain(result).collect(), refusal)
    }
}

/// Lines up a variable that the launch supplies to the rule with the function's.
fn supplied(f: &Function, rule: &Function, primal: usize) -> Result<Line, Diagnostic> {
    let name = &rule.params[primal].name;
    let own = (declared(f).end..f.params.len()).find(|&own| f.params[own].name == *name);
    own.map(|own| Line { own, primal, shadow: None }).ok_or_else(|| {
        let message = format!("this rule uses `{name}`, which its function does not");
        Diagnostic::new(rule.location, message).with_help("pass it to both as a parameter")
    })
}

/// A function with the parameters of `f`, and no body.
pub fn blank_like(f: &Function) -> Function {
    let mut blank = Function::new(f.name.clone(), false);
    blank.location = f.location;
    for (param, &value) in f.params.iter().zip(f.param_values()) {
        blank.add_param(param.clone(), f.ty(value));
    }
    blank
}
