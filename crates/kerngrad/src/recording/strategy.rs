//! All that is decided about a derivative before it runs.

use std::ops::Range;

use super::activity::Activity;
use super::goal::Goal;
use super::liveness::Liveness;
use super::schedule::{Move, advances};
use super::script::Script;
use super::sweeps::{Sweep, Sweeps};
use crate::{Queue, Request, Result};

/// A single launch may spend one part in so many of the caller's budget on its own tape.
const TAPE_SHARE: u64 = 4;

pub(super) struct Strategy {
    pub script: Script,
    pub goal: Goal,
    pub activity: Activity,
    /// By step.
    pub sweeps: Vec<Vec<Sweep>>,
    pub liveness: Liveness,
    pub tape_budget: u64,
    pub moves: Vec<Move>,
}

impl Strategy {
    pub fn new(script: &Script, request: &Request, queue: &Queue) -> Result<Self> {
        let mut script = script.clone();
        script.spread_types();
        let goal = Goal::new(&script, request)?;
        let activity = Activity::of(&script, &goal)?;
        let usual = queue.0.info().default_memory_budget();
        let tape_budget = goal.memory_budget.map_or(usual, |budget| usual.min(budget / TAPE_SHARE));
        let sweeps =
            Sweeps { script: &script, goal: &goal, queue, tape_budget }.choose(&activity)?;
        let liveness = Liveness::of(&script, &goal, &sweeps);
        let mut strategy =
            Self { script, goal, activity, sweeps, liveness, tape_budget, moves: Vec::new() };
        if !strategy.goal.is_forward() {
            strategy.moves = strategy.schedule(queue)?;
        }
        Ok(strategy)
    }

    pub fn has_checkpoints(&self) -> bool {
        matches!(self.moves.first(), Some(Move::Checkpoint(_)))
    }

    /// How many steps one run of the moves computes again.
    pub fn replays(&self) -> u64 {
        let Liveness { stops, runs, .. } = &self.liveness;
        let count = |stretch: Range<usize>| {
            runs[stops[stretch.start].step..stops[stretch.end].step]
                .iter()
                .filter(|&&it| it)
                .count()
        };
        let restored = self.moves.iter().position(|step| matches!(step, Move::Restore(_)));
        restored.map_or(0, |at| advances(&self.moves[at..]).map(count).sum::<usize>() as u64)
    }

    /// The sweep that the step's one real run must be recorded for.
    pub fn split(&self, step: usize) -> Option<&Sweep> {
        self.sweeps[step].first().filter(|sweep| sweep.derived.is_split)
    }

    /// The objects whose contents a replay of the step takes from its first run.
    pub fn pinned(&self, step: usize) -> Vec<usize> {
        let Liveness { stops, after, .. } = &self.liveness;
        let is_replayed = stops.first().is_some_and(|first| first.step <= step);
        let operands = self.script.steps[step].operands.iter().zip(&after[step]);
        let pinned =
            operands.filter(|&(it, &is_live)| is_replayed && is_live && it.disorder.is_some());
        pinned.map(|(operand, _)| operand.object).collect()
    }

    /// Whether a sweep that keeps the primal has the step write an operand in scratch, so that it
    /// can be kept without a copy.
    pub fn leaves_home(&self, step: usize, at: usize) -> bool {
        let operand = &self.script.steps[step].operands[at];
        let is_taped = self.split(step).is_some_and(|sweep| sweep.needs.contains(&at));
        let may_be_kept = self.liveness.after[step][at] && !self.goal.is_forward();
        operand.writes
            && !self.script.objects[operand.object].is_final_at(step + 1)
            && (is_taped || (operand.replaces && may_be_kept))
    }
}
