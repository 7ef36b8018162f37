//! The launches of a [deterministic](crate::deterministic) derivative.

use kerngrad_ir::Function;
use kerngrad_plan::{Expr, Step};

use super::{Program, on_grid};
use crate::accumulate::Variant;
use crate::deterministic::{self, Finisher, Ordered, Passes};
use crate::interface::Interface;

impl Program<'_> {
    /// The variants of `kernel` that the request allows, and the choice that fails the launches
    /// that none of them takes.
    pub(super) fn order(
        &mut self,
        kernel: &Function,
        variants: Vec<Variant>,
        interface: &mut Interface,
    ) -> (Vec<Ordered>, Option<(Expr, Vec<Step>)>) {
        if !self.request.deterministic {
            return (variants.into_iter().map(Ordered::as_it_comes).collect(), None);
        }
        let (ordered, refusal) = deterministic::order(kernel, variants, interface);
        let last_choice = refusal.as_ref().map(deterministic::refuse_at_launch);
        if ordered.is_empty() {
            self.refusal = self.refusal.take().or(refusal);
        }
        (ordered, last_choice.map(|step| (1.into(), vec![step])))
    }

    pub(super) fn in_passes(&mut self, passes: Passes, launch: Vec<Step>) -> Vec<Step> {
        let mut steps = passes.repeat(launch);
        for Finisher { kernel, interface, grid } in passes.finishers {
            steps.push(on_grid(self.add(kernel, "round", 0, &interface), grid));
        }
        steps
    }
}
