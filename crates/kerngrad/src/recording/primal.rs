//! Where the primal's objects are while a recording runs.
//!
//! Keeping contents only shares their memory. A step that writes shared memory gets other memory
//! in its place, and a copy only if it needs what was there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kerngrad_runtime::{Arg, Buffer};

use super::helpers;
use super::script::{Action, Call, Operand, Script, Step};
use super::strategy::Strategy;
use crate::{Queue, Result};

/// Scratch memory with the contents of some objects. It is written only while nothing shares it.
pub(super) type Held = BTreeMap<usize, Arc<Buffer>>;

pub(super) struct Primal {
    pub queue: Queue,
    pub homes: Vec<Arg>,
    /// An object that is not here is at home, or of no interest.
    pub state: Held,
    /// This is the sweep whose results the caller keeps. No other writes a home, or prints.
    pub is_kept: bool,
    /// In that sweep, the objects whose homes are out of date.
    away: BTreeSet<usize>,
}

impl Primal {
    pub fn new(queue: &Queue, homes: Vec<Arg>, is_kept: bool) -> Self {
        Self { queue: queue.clone(), homes, state: Held::new(), is_kept, away: BTreeSet::new() }
    }

    /// Gives the operands that a step writes memory that it may write.
    pub fn prepare(&mut self, strategy: &Strategy, step: usize) -> Result<()> {
        let operands = strategy.script.steps[step].operands.iter().enumerate();
        for (at, operand @ &Operand { object, .. }) in operands.filter(|(_, it)| it.writes) {
            let is_wanted = self.is_kept || strategy.liveness.after[step][at];
            let builds_on = operand.reads || (is_wanted && !operand.replaces);
            let is_last = strategy.script.objects[object].is_final_at(step + 1);
            let stays_away = builds_on && !is_last && self.away.contains(&object);
            let old = self.state.remove(&object);
            if !self.is_kept || stays_away || strategy.leaves_home(step, at) {
                let new = self.writable(object, old, builds_on)?;
                self.state.insert(object, new);
                self.away.extend(self.is_kept.then_some(object));
            } else if let Some(old) = old.filter(|_| self.away.remove(&object) && builds_on) {
                helpers::copy(&self.queue, &old, self.home(object))?;
            }
        }
        Ok(())
    }

    pub fn perform(&self, script: &Script, step: &Step) -> Result<()> {
        let buffer = |at: usize| self.buffer(step.operands[at].object);
        match &step.action {
            Action::Launch(call) => {
                let args = self.args(script, step, call, &self.state);
                script.kernel(call, self.is_kept).start(&self.queue, &args, &call.geometry)
            }
            Action::Copy => helpers::copy(&self.queue, buffer(0), buffer(1)),
            Action::Fill(pattern) => script.helpers.fill(&self.queue, buffer(0), pattern),
        }
    }

    /// Drops what a step was the last to need.
    pub fn retire(&mut self, strategy: &Strategy, step: usize) {
        let operands = strategy.script.steps[step].operands.iter();
        for (operand, &is_live) in operands.zip(&strategy.liveness.after[step]) {
            if !is_live && !self.away.contains(&operand.object) {
                self.state.remove(&operand.object);
            }
        }
    }

    /// Keeps the present contents of some objects.
    pub fn hold(&mut self, objects: &[usize]) -> Result<Held> {
        for &object in objects {
            if !self.state.contains_key(&object) {
                let copy = self.writable(object, None, true)?;
                self.state.insert(object, copy);
            }
        }
        Ok(objects.iter().map(|object| (*object, self.state[object].clone())).collect())
    }

    /// The arguments of a launch, from `held` or else from home.
    pub fn args(&self, script: &Script, step: &Step, call: &Call, held: &Held) -> Vec<Arg> {
        let mut args = call.args.clone();
        for (operand, positions) in step.operands.iter().zip(&script.shapes[call.shape].passing) {
            let home = || self.homes[operand.object].clone();
            let arg = held.get(&operand.object).map_or_else(home, |buffer| Arg::from(&**buffer));
            positions.iter().for_each(|&position| args[position] = arg.clone());
        }
        args
    }

    /// Scratch that nothing shares, which holds the object's contents if it `is_filled`.
    fn writable(
        &self,
        object: usize,
        old: Option<Arc<Buffer>>,
        is_filled: bool,
    ) -> Result<Arc<Buffer>> {
        if let Some(own) = old.as_ref().filter(|old| Arc::strong_count(old) == 1) {
            return Ok(own.clone());
        }
        let source = old.as_deref().unwrap_or_else(|| self.home(object));
        let new = helpers::scratch(&self.queue, source.bytes())?;
        if is_filled {
            helpers::copy(&self.queue, source, &new)?;
        }
        Ok(Arc::new(new))
    }

    fn buffer(&self, object: usize) -> &Buffer {
        self.state.get(&object).map_or_else(|| self.home(object), Arc::as_ref)
    }

    fn home(&self, object: usize) -> &Buffer {
        self.homes[object].as_buffer().expect("only buffers are written or copied")
    }
}
