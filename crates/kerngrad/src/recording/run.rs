//! Queues the commands of a derivative.

use std::collections::BTreeMap;
use std::sync::Arc;

use kerngrad_runtime::{self as runtime, Arg};

use super::bind::Ports;
use super::primal::{Held, Primal};
use super::schedule::Move;
use super::script::{Action, Call};
use super::shadows::Shadows;
use super::strategy::Strategy;
use super::sweeps::Derived;
use crate::error::from_runtime;
use crate::launch::Launch;
use crate::{Queue, Result};

pub(super) struct Run {
    pub strategy: Arc<Strategy>,
    pub primal: Primal,
    /// How far the primal is.
    position: usize,
    /// The move after the first sweep, until a reverse sweep has used up what that left.
    turn: Option<usize>,
    checkpoints: Vec<Held>,
    /// These three by step: what its reverse reads, what its replay gives, and its split launch
    /// with the memory that this reads.
    saved: BTreeMap<usize, Held>,
    pinned: BTreeMap<usize, Held>,
    tapes: BTreeMap<usize, (runtime::Run, Held)>,
}

impl Run {
    pub fn new(strategy: &Arc<Strategy>, queue: &Queue, homes: Vec<Arg>) -> Self {
        let (checkpoints, saved, pinned, tapes) = Default::default();
        let primal = Primal::new(queue, homes, strategy.goal.keeps_primal);
        let strategy = strategy.clone();
        Self { strategy, primal, position: 0, turn: None, checkpoints, saved, pinned, tapes }
    }

    /// Runs the primal and its tangents together.
    pub fn forward(mut self, ports: Ports) -> Result<()> {
        let strategy = self.strategy.clone();
        let mut shadows = Shadows::new(&strategy, &self.primal.queue, ports);
        for (index, step) in strategy.script.steps.iter().enumerate() {
            if let (Action::Launch(call), [sweep]) = (&step.action, &strategy.sweeps[index][..]) {
                self.primal.prepare(&strategy, index)?;
                let ports = shadows.ports(index, call, &sweep.derived)?;
                self.start(index, call, &sweep.derived, &self.primal.state, &ports)?;
                shadows.settle(index)?;
                self.primal.retire(&strategy, index);
            } else {
                self.primal_step(&strategy, index)?;
            }
            if let Action::Copy = step.action {
                shadows.copy(index)?;
            }
            shadows.retire(index);
        }
        shadows.deliver()
    }

    /// Runs the primal as far as the caller or the first reverse sweep needs it.
    pub fn first_sweep(&mut self) -> Result<()> {
        let strategy = self.strategy.clone();
        let ahead = strategy.moves.iter().take_while(|step| !matches!(step, Move::Reverse(_)));
        ahead.clone().try_for_each(|&step| self.make(&strategy, step))?;
        if self.primal.is_kept {
            self.advance(&strategy, strategy.script.steps.len())?;
        }
        self.primal.state.clear();
        self.primal.is_kept = false;
        self.turn = Some(ahead.count());
        Ok(())
    }

    /// Another call starts from the first checkpoint, if there is one.
    pub fn reverse(&mut self, ports: Ports) -> Result<()> {
        let strategy = self.strategy.clone();
        let has_checkpoints = strategy.has_checkpoints();
        let turn = if has_checkpoints { self.turn.take() } else { self.turn };
        if turn.is_none() {
            self.checkpoints.truncate(1);
            self.saved.clear();
            self.make(&strategy, Move::Restore(0))?;
        }
        let mut shadows = Shadows::new(&strategy, &self.primal.queue, ports);
        let mut end = strategy.script.steps.len();
        for &step in &strategy.moves[turn.unwrap_or(1)..] {
            self.make(&strategy, step)?;
            if let Move::Reverse(stop) = step {
                let first = strategy.liveness.stops[stop].step;
                (first..end).rev().try_for_each(|index| self.reverse_step(index, &mut shadows))?;
                end = first;
                if has_checkpoints {
                    self.saved.remove(&first);
                }
            }
        }
        (0..end).rev().try_for_each(|index| self.reverse_step(index, &mut shadows))?;
        shadows.deliver()
    }

    /// The primal's part in a move.
    fn make(&mut self, strategy: &Strategy, step: Move) -> Result<()> {
        let stops = &strategy.liveness.stops;
        match step {
            Move::Checkpoint(stop) => {
                self.advance(strategy, stops[stop].step)?;
                self.checkpoints.push(self.primal.hold(&stops[stop].state)?);
            }
            Move::Save(stop) => {
                self.advance(strategy, stops[stop].step)?;
                self.saved.insert(self.position, self.primal.hold(&stops[stop].needs)?);
            }
            Move::Restore(stop) => {
                self.primal.state = self.checkpoints.last().expect("it was taken").clone();
                self.position = stops[stop].step;
            }
            Move::Release => _ = self.checkpoints.pop(),
            Move::Reverse(_) => self.primal.state.clear(),
        }
        Ok(())
    }

    fn advance(&mut self, strategy: &Strategy, to: usize) -> Result<()> {
        let from = std::mem::replace(&mut self.position, to);
        (from..to).try_for_each(|index| self.primal_step(strategy, index))
    }

    fn primal_step(&mut self, strategy: &Strategy, index: usize) -> Result<()> {
        let (step, is_kept) = (&strategy.script.steps[index], self.primal.is_kept);
        if is_kept || strategy.liveness.runs[index] {
            self.primal.prepare(strategy, index)?;
            match (&step.action, strategy.split(index).filter(|_| is_kept)) {
                (Action::Launch(call), Some(sweep)) => {
                    let objects = sweep.needs.iter().map(|&at| step.operands[at].object);
                    let may_change =
                        |&it: &usize| !strategy.script.objects[it].is_final_at(index + 1);
                    let held = self.primal.hold(&Vec::from_iter(objects.filter(may_change)))?;
                    let tape = self.start(index, call, &sweep.derived, &self.primal.state, &[])?;
                    self.tapes.insert(index, (tape, held));
                }
                _ => self.primal.perform(&strategy.script, step)?,
            }
        }
        if is_kept && strategy.has_checkpoints() {
            let pinned = self.primal.hold(&strategy.pinned(index))?;
            self.pinned.extend((!pinned.is_empty()).then_some((index, pinned)));
        } else if let Some(pinned) = self.pinned.get(&index) {
            self.primal.state.extend(pinned.clone());
        }
        self.primal.retire(strategy, index);
        Ok(())
    }

    fn reverse_step(&mut self, index: usize, shadows: &mut Shadows) -> Result<()> {
        let strategy = self.strategy.clone();
        match &strategy.script.steps[index].action {
            Action::Launch(call) => {
                for sweep in &strategy.sweeps[index] {
                    let ports = shadows.ports(index, call, &sweep.derived)?;
                    if let Some((tape, _)) = self.tapes.get_mut(&index) {
                        tape.resume(&ports).map_err(from_runtime)?;
                    } else {
                        let nothing = Held::new();
                        let saved = self.saved.get(&index).unwrap_or(&nothing);
                        self.start(index, call, &sweep.derived, saved, &ports)?;
                    }
                    shadows.settle(index)?;
                }
            }
            Action::Copy => shadows.copy(index)?,
            Action::Fill(_) => {}
        }
        shadows.retire(index);
        Ok(())
    }

    /// Launches a derivative on the primal contents in `held`.
    fn start(
        &self,
        index: usize,
        call: &Call,
        Derived { kernel, variants, .. }: &Derived,
        held: &Held,
        ports: &[Arg],
    ) -> Result<runtime::Run> {
        let script = &self.strategy.script;
        let launch = Launch {
            kernel: kernel.clone(),
            variants,
            memory_budget: Some(self.strategy.tape_budget),
            items: None,
            queue: &self.primal.queue,
            geometry: call.geometry,
            args: self.primal.args(script, &script.steps[index], call, held),
        };
        launch.start(&variants.asked, ports)
    }
}
