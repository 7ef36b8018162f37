//! Which kernels a run is going to launch, so that one build serves them all.
//!
//! The forecast follows the plan without running it, and enters no branch that depends on a word
//! that is not read yet. It only saves builds: a kernel that it misses is built when it is reached.

use std::collections::HashMap;

use kerngrad_plan::{Expr, Fact, Plan, Step};

use super::State;

pub(super) fn launches<'a>(plan: &'a Plan, state: &'a State) -> Vec<&'a str> {
    let mut forecast = Forecast { state, known: HashMap::new(), kernels: Vec::new() };
    let part = state.scope.part.as_deref().and_then(|name| plan.part(name));
    for steps in part.unwrap_or([&plan.steps, &plan.resume]) {
        forecast.follow(steps);
    }
    forecast.kernels
}

#[derive(PartialEq, Eq, Hash)]
enum Name<'a> {
    Variable(&'a str),
    Scratch(&'a str),
}

struct Forecast<'a> {
    state: &'a State,
    /// The values and sizes that the steps so far would define.
    known: HashMap<Name<'a>, Option<i64>>,
    kernels: Vec<&'a str>,
}

impl<'a> Forecast<'a> {
    fn follow(&mut self, steps: &'a [Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &'a Step) {
        match step {
            Step::Let { name, value } => self.define(Name::Variable(name), self.number(value)),
            Step::Allocate { buffer, bytes } => {
                self.define(Name::Scratch(buffer), self.number(bytes))
            }
            Step::Launch { kernel, grid, .. } => {
                let mut extents = grid.iter().flat_map(|grid| &grid.global);
                if extents.all(|extent| self.number(extent) != Some(0)) {
                    self.kernels.push(kernel);
                }
            }
            Step::If { condition, then, otherwise } => match self.number(condition) {
                Some(0) => self.follow(otherwise),
                Some(_) => self.follow(then),
                None => {}
            },
            Step::For { name, end, body, .. } => {
                if self.number(end).is_none_or(|end| end > 0) {
                    self.define(Name::Variable(name), Some(0));
                    self.follow(body);
                }
            }
            Step::While { body, .. } => self.follow(body),
            Step::Clear { .. } | Step::Copy { .. } | Step::Read { .. } | Step::Require { .. } => {}
            // A part has its own forecast, once its names are known.
            Step::Part { .. } | Step::Run { .. } | Step::Unwind { .. } => {}
        }
    }

    fn define(&mut self, name: Name<'a>, value: Option<i64>) {
        self.known.insert(name, value);
    }

    fn number(&self, expr: &Expr) -> Option<i64> {
        let lookup = |fact: &Fact| {
            let known = match fact {
                Fact::Variable(name) => self.known.get(&Name::Variable(name)).copied(),
                Fact::Bytes(name) => self.known.get(&Name::Scratch(name)).copied(),
                _ => None,
            };
            known.unwrap_or_else(|| self.state.fact(fact).ok()).ok_or(())
        };
        expr.evaluate(&lookup).ok()
    }
}
