//! The names of a running plan, and of each part that it runs.

use std::collections::{BTreeMap, HashMap};

use kerngrad_plan::{Argument, Grid, Plan, Step};

use super::{State, undefined};
use crate::{Arg, Error, Geometry, Result};

/// Bounds the host's stack.
const MAX_SCOPES: usize = 80;

#[derive(Clone, Debug)]
pub(super) struct Scope {
    /// `None` for the plan's own.
    pub part: Option<String>,
    pub geometry: Geometry,
    pub bound: HashMap<String, Arg>,
    pub scratch: HashMap<String, Arg>,
    pub variables: HashMap<String, i64>,
    /// The parts that wait to be resumed, and all their scratch.
    kept: Vec<Scope>,
    kept_bytes: u64,
}

impl Scope {
    pub fn new(geometry: Geometry) -> Self {
        let (bound, scratch, variables) = Default::default();
        Self { part: None, geometry, bound, scratch, variables, kept: Vec::new(), kept_bytes: 0 }
    }

    pub fn named(&self, name: &str) -> Option<&Arg> {
        self.scratch.get(name).or_else(|| self.bound.get(name))
    }

    pub fn held_bytes(&self) -> u64 {
        self.kept_bytes + self.scratch.values().map(Arg::bytes).sum::<u64>()
    }
}

impl State {
    /// From the innermost outwards.
    pub(super) fn scopes(&self) -> impl Iterator<Item = &Scope> {
        std::iter::once(&self.scope).chain(self.outer.iter().rev())
    }

    pub(super) fn run_part(
        &mut self,
        plan: &Plan,
        part: &str,
        with: &BTreeMap<String, Argument>,
        grid: Option<&Grid>,
    ) -> Result<()> {
        let [steps, resume] = plan.part(part).ok_or_else(|| undefined(part))?;
        let Some(geometry) = self.grid(grid)? else { return Ok(()) };
        let scope =
            Scope { part: Some(part.into()), bound: self.passed(with)?, ..Scope::new(geometry) };
        let scope = self.within(scope, plan, steps)?;
        if !resume.is_empty() {
            self.scope.kept_bytes += scope.held_bytes();
            self.scope.kept.push(scope);
        }
        Ok(())
    }

    pub(super) fn unwind(&mut self, plan: &Plan, with: &BTreeMap<String, Argument>) -> Result<()> {
        let passed = self.passed(with)?;
        while let Some(mut scope) = self.scope.kept.pop() {
            self.scope.kept_bytes -= scope.held_bytes();
            let part = scope.part.as_deref().and_then(|part| plan.part(part));
            let [_, resume] = part.expect("only a part's scope is kept");
            scope.bound.extend(passed.clone());
            self.within(scope, plan, resume)?;
        }
        Ok(())
    }

    fn passed(&self, with: &BTreeMap<String, Argument>) -> Result<HashMap<String, Arg>> {
        with.iter().map(|(name, argument)| Ok((name.clone(), self.argument(argument)?))).collect()
    }

    /// Gives the scope back as the steps leave it.
    fn within(&mut self, scope: Scope, plan: &Plan, steps: &[Step]) -> Result<Scope> {
        if self.outer.len() == MAX_SCOPES {
            return Err(Error::Plan(format!("parts are nested over {MAX_SCOPES} deep")));
        }
        self.outer.push(std::mem::replace(&mut self.scope, scope));
        let outcome = self.run(plan, steps);
        let caller = self.outer.pop().expect("it was pushed above");
        let scope = std::mem::replace(&mut self.scope, caller);
        outcome.map(|()| scope)
    }
}
