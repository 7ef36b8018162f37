//! Which primal contents the derivative needs, and which steps make them.
//!
//! Contents that are in the caller's buffers for good cost nothing, and are never *live*. Those
//! are the final ones if the primal is kept, and otherwise the initial ones.

use std::collections::BTreeSet;

use super::goal::Goal;
use super::script::{Object, Script};
use super::sweeps::Sweep;

/// A step whose reverse sweep reads live contents.
pub(super) struct Stop {
    pub step: usize,
    /// The objects that it reads.
    pub needs: Vec<usize>,
    /// The objects from which its needs and all later ones can be computed.
    pub state: Vec<usize>,
}

pub(super) struct Liveness {
    /// By step and operand, whether the object is live afterwards.
    pub after: Vec<Vec<bool>>,
    /// By step, whether it must run where the caller does not want its results.
    pub runs: Vec<bool>,
    pub stops: Vec<Stop>,
    /// The most bytes that are live or being written at one time.
    pub working_bytes: u64,
}

impl Goal {
    pub fn is_at_home(&self, object: &Object, position: usize) -> bool {
        match self.keeps_primal {
            true => object.is_final_at(position),
            false => object.is_initial_at(position),
        }
    }
}

impl Liveness {
    pub fn of(script: &Script, goal: &Goal, sweeps: &[Vec<Sweep>]) -> Self {
        let bytes = |objects: &mut dyn Iterator<Item = usize>| -> u64 {
            objects.map(|object| script.objects[object].bytes()).sum()
        };
        let mut liveness =
            Self { after: Vec::new(), runs: Vec::new(), stops: Vec::new(), working_bytes: 0 };
        let mut live = BTreeSet::new();
        for (index, (step, sweeps)) in script.steps.iter().zip(sweeps).enumerate().rev() {
            let operands = &step.operands;
            let after = Vec::from_iter(operands.iter().map(|it| live.contains(&it.object)));
            // What depends on the order of work-items is kept from the first run, and not made again.
            let is_made = |at: usize| {
                let is_kept = operands[at].disorder.is_some() && !goal.is_forward();
                operands[at].writes && after[at] && !is_kept
            };
            let runs = (goal.is_forward() && !sweeps.is_empty()) || (0..after.len()).any(is_made);
            let reversed = sweeps.iter().filter(|it| !goal.is_forward() && !it.derived.is_split);
            let needed = BTreeSet::from_iter(reversed.flat_map(|sweep| &sweep.needs));

            let mut needs = Vec::new();
            for (at, operand) in operands.iter().enumerate() {
                if operand.writes {
                    live.remove(&operand.object);
                }
                if goal.is_at_home(&script.objects[operand.object], index) {
                    continue;
                }
                needs.extend(needed.contains(&at).then_some(operand.object));
                if (runs && operand.reads) || (is_made(at) && !operand.replaces) {
                    live.insert(operand.object);
                }
            }
            live.extend(&needs);

            let fresh =
                operands.iter().filter(|it| runs && it.writes && !live.contains(&it.object));
            let working = bytes(&mut fresh.map(|it| it.object).chain(live.iter().copied()));
            liveness.working_bytes = liveness.working_bytes.max(working);
            if !needs.is_empty() {
                let state = live.iter().copied().collect();
                liveness.stops.push(Stop { step: index, needs, state });
            }
            liveness.after.push(after);
            liveness.runs.push(runs);
        }
        liveness.after.reverse();
        liveness.runs.reverse();
        liveness.stops.reverse();
        liveness
    }
}
