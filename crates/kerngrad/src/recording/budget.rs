//! What reverse mode holds in memory, and the schedule that this leaves room for.

use std::collections::BTreeSet;

use super::schedule::{self, Cost, Move};
use super::strategy::Strategy;
use super::sweeps::Form;
use crate::{Error, Queue, Result};

impl Strategy {
    /// The moves that run the fewest steps within the budget.
    pub fn schedule(&self, queue: &Queue) -> Result<Vec<Move>> {
        let costs = self.costs();
        let first_sweep = match self.goal.keeps_primal {
            true => self.bytes_away_from_home(),
            false => self.liveness.working_bytes,
        };
        let always = self.shadow_bytes().saturating_add(self.launch_bytes());
        let saved = costs.iter().map(|cost| cost.saved).sum::<u64>();
        let in_one_pass = always.saturating_add(first_sweep + saved);
        let with_replays = self.liveness.stops.last().map_or(u64::MAX, |last| {
            let working = first_sweep.max(self.liveness.working_bytes) + self.bytes(&last.needs);
            let pinned = (0..self.script.steps.len()).map(|step| self.bytes(&self.pinned(step)));
            always.saturating_add(working + pinned.sum::<u64>() + costs[0].state)
        });

        let least = in_one_pass.min(with_replays);
        let budget = match self.goal.memory_budget {
            Some(budget) if budget < least => return Err(self.too_little(budget, least)),
            Some(budget) => budget,
            // With much less, the time would grow almost as the square of the steps.
            None => {
                let largest = costs.iter().map(|cost| cost.state).max().unwrap_or(0);
                let room = largest * u64::from(costs.len().max(1).ilog2());
                (queue.0.info().global_memory / 4).max(least.saturating_add(room))
            }
        };
        Ok(match in_one_pass <= budget {
            true => schedule::one_pass(0..costs.len()).collect(),
            false => schedule::binomial(&costs, budget - with_replays),
        })
    }

    fn too_little(&self, budget: u64, least: u64) -> Error {
        let message = format!(
            "the memory budget is {budget} bytes, and this derivative needs at least {least}"
        );
        let mut operands = self.script.steps.iter().flat_map(|step| &step.operands);
        Error::usage(message).with_help(match operands.any(|it| it.disorder.is_some()) {
            true => {
                "raise it, or find positions by a scan: what atomics place cannot be computed \
                 again, and is kept for every step"
            }
            false => "raise it, or leave it out",
        })
    }

    fn bytes(&self, objects: &[usize]) -> u64 {
        objects.iter().map(|&object| self.script.objects[object].bytes()).sum()
    }

    fn costs(&self) -> Vec<Cost> {
        let (mut saved, mut position) = (BTreeSet::new(), 0);
        let costs = self.liveness.stops.iter().map(|stop| {
            let passed = self.script.steps[position..stop.step].iter();
            for operand in passed.flat_map(|step| &step.operands).filter(|it| it.writes) {
                saved.remove(&operand.object);
            }
            position = stop.step;
            let new = Vec::from_iter(stop.needs.iter().copied().filter(|&it| saved.insert(it)));
            Cost { state: self.bytes(&stop.state), saved: self.bytes(&new) }
        });
        costs.collect()
    }

    /// The objects that a sweep which keeps the primal has in scratch at some time.
    fn bytes_away_from_home(&self) -> u64 {
        let mut away = BTreeSet::new();
        for (index, step) in self.script.steps.iter().enumerate() {
            let leaving = (0..step.operands.len()).filter(|&at| self.leaves_home(index, at));
            away.extend(leaving.map(|at| step.operands[at].object));
        }
        self.bytes(&Vec::from_iter(away))
    }

    /// The scratch of the largest launch, and all that split launches hold on to.
    fn launch_bytes(&self) -> u64 {
        let (mut largest, mut lasting) = (0, 0_u64);
        for (step, sweeps) in self.script.steps.iter().zip(&self.sweeps) {
            for sweep in sweeps {
                if sweep.derived.is_split {
                    let objects = step.operands.iter().map(|it| &self.script.objects[it.object]);
                    let held = objects.filter(|it| it.writers.is_some()).map(|it| it.bytes());
                    lasting =
                        lasting.saturating_add(sweep.scratch_bytes).saturating_add(held.sum());
                } else {
                    largest = sweep.scratch_bytes.max(largest);
                }
            }
        }
        lasting.saturating_add(largest)
    }

    /// The most bytes of cotangents at one time.
    fn shadow_bytes(&self) -> u64 {
        let Self { script, goal, activity, .. } = self;
        let bytes = |object: usize| {
            let is_result = script.objects[object].writers.is_none()
                && goal.wrt.contains(&object)
                && (!goal.accumulates || goal.adds_in_place(script, object));
            let is_buffer = script.objects[object].arg.as_buffer().is_some();
            if is_result && is_buffer { 0 } else { script.objects[object].shadow_bytes() }
        };
        let mut active = activity.at_end.clone();
        let mut total: u64 = (0..active.len()).filter(|&it| active[it]).map(bytes).sum();
        let mut peak = total;
        for ((step, parts), sweeps) in
            script.steps.iter().zip(&activity.parts).zip(&self.sweeps).rev()
        {
            let mut added = 0;
            for Form { wrt, of, in_place } in sweeps.iter().map(|sweep| &sweep.derived.form) {
                let zeros = of.union(in_place).filter(|&&at| !parts[at].after);
                let new = zeros.chain(wrt.difference(in_place));
                added += new.map(|&at| bytes(step.operands[at].object)).sum::<u64>();
            }
            peak = peak.max(total + added);
            for (operand, part) in step.operands.iter().zip(parts) {
                let was_active = std::mem::replace(&mut active[operand.object], part.before);
                let own = bytes(operand.object);
                total = total + own * u64::from(part.before) - own * u64::from(was_active);
            }
        }
        peak
    }
}
