//! Where the tangents or cotangents of the objects are while a recording runs.
//!
//! An object without a shadow has a derivative of zero, so nothing is cleared ahead. A shadow that
//! is to end as a result is made in the caller's buffer.

use std::collections::BTreeMap;
use std::sync::Arc;

use kerngrad_plan::Role;
use kerngrad_runtime::{Arg, Buffer};

use super::bind::Ports;
use super::helpers;
use super::primal::Held;
use super::script::Call;
use super::strategy::Strategy;
use super::sweeps::Derived;
use crate::{Queue, Result};

pub(super) struct Shadows<'a> {
    strategy: &'a Strategy,
    queue: Queue,
    table: Held,
    /// Being shared with these, the caller's seeds are never written.
    _seeds: Held,
    /// The tangents of named values.
    values: BTreeMap<usize, Arg>,
    results: BTreeMap<usize, Buffer>,
    /// The results of the launch at hand that are not in place, by operand.
    pending: Vec<(usize, Buffer)>,
}

impl<'a> Shadows<'a> {
    pub fn new(strategy: &'a Strategy, queue: &Queue, Ports { seeds, results }: Ports) -> Self {
        let Strategy { script, goal, activity, .. } = strategy;
        let (mut table, mut values) = (Held::new(), BTreeMap::new());
        for (object, seed) in seeds {
            match seed {
                _ if !goal.is_forward() && !activity.at_end[object] => {}
                Arg::Buffer(buffer) => _ = table.insert(object, Arc::new(buffer)),
                value => _ = values.insert(object, value),
            }
        }
        let _seeds = table.clone();
        let added_to = results.iter().filter(|(object, _)| goal.adds_in_place(script, **object));
        table.extend(added_to.map(|(&object, result)| (object, Arc::new(result.clone()))));
        Self { strategy, queue: queue.clone(), table, _seeds, values, results, pending: Vec::new() }
    }

    /// The seeds and results of a launch, which must then be [settled](Self::settle).
    pub fn ports(&mut self, step: usize, call: &Call, derived: &Derived) -> Result<Vec<Arg>> {
        let script = &self.strategy.script;
        let (operands, shape) = (&script.steps[step].operands, &script.shapes[call.shape]);
        let bindings = derived.variants.asked.plan.bindings.iter();
        let ports = bindings.filter(|it| it.role != Role::Argument).map(|binding| {
            let at = (0..operands.len()).find(|&at| shape.position(at) == binding.parameter);
            let at = at.expect("only operands are differentiated");
            let object = operands[at].object;
            if binding.role == Role::Seed {
                self.seed(object)
            } else if derived.form.in_place.contains(&at) {
                self.writable(step, object).map(Arg::Buffer)
            } else {
                let result = self.fresh(step, object)?;
                self.pending.push((at, result.clone()));
                Ok(Arg::Buffer(result))
            }
        });
        ports.collect()
    }

    /// Takes in the results of a launch.
    pub fn settle(&mut self, step: usize) -> Result<()> {
        for (at, result) in std::mem::take(&mut self.pending) {
            let operand = &self.strategy.script.steps[step].operands[at];
            if operand.writes {
                self.table.remove(&operand.object);
            }
            self.add(step, operand.object, Arc::new(result))?;
        }
        Ok(())
    }

    /// The derivative of a copy.
    pub fn copy(&mut self, step: usize) -> Result<()> {
        let [from, to] = [0, 1].map(|at| self.strategy.script.steps[step].operands[at].object);
        let old = self.table.remove(&to);
        if !self.strategy.activity.parts[step][1].is_output {
            return Ok(());
        }
        if self.strategy.goal.is_forward() {
            self.table.extend(self.table.get(&from).cloned().map(|shadow| (to, shadow)));
            return Ok(());
        }
        old.map_or(Ok(()), |term| self.add(step, from, term))
    }

    /// Drops the shadows that are of no use on the far side of a step.
    pub fn retire(&mut self, step: usize) {
        let Strategy { script, goal, activity, .. } = self.strategy;
        for (operand, part) in script.steps[step].operands.iter().zip(&activity.parts[step]) {
            if !(if goal.is_forward() { part.after } else { part.before }) {
                self.table.remove(&operand.object);
            }
        }
    }

    /// Brings each result into the caller's buffer, if it is not there yet.
    pub fn deliver(self) -> Result<()> {
        let (queue, accumulates) = (&self.queue, self.strategy.goal.accumulates);
        self.results.iter().try_for_each(|(&object, result)| match self.table.get(&object) {
            None if accumulates => Ok(()),
            None => helpers::clear(queue, result),
            Some(shadow) if **shadow == *result => Ok(()),
            Some(shadow) if accumulates => self.add_to(result, object, shadow),
            Some(shadow) => helpers::copy(queue, shadow, result),
        })
    }

    fn seed(&mut self, object: usize) -> Result<Arg> {
        let own = &self.strategy.script.objects[object];
        if own.arg.as_buffer().is_none() {
            let zero = || Arg::Value(vec![0; own.shadow_bytes() as usize]);
            return Ok(self.values.get(&object).cloned().unwrap_or_else(zero));
        }
        if !self.table.contains_key(&object) {
            let zeros = helpers::scratch(&self.queue, own.shadow_bytes())?;
            helpers::clear(&self.queue, &zeros)?;
            self.table.insert(object, Arc::new(zeros));
        }
        Ok(Arg::from(&*self.table[&object]))
    }

    fn add(&mut self, step: usize, object: usize, term: Arc<Buffer>) -> Result<()> {
        if self.table.contains_key(&object) {
            let sum = self.writable(step, object)?;
            return self.add_to(&sum, object, &term);
        }
        let shadow = match self.destination(step, object).filter(|result| **result != *term) {
            Some(result) => {
                helpers::copy(&self.queue, &term, result)?;
                Arc::new(result.clone())
            }
            None => term,
        };
        self.table.insert(object, shadow);
        Ok(())
    }

    fn add_to(&self, sum: &Buffer, object: usize, term: &Buffer) -> Result<()> {
        let script = &self.strategy.script;
        let element = script.objects[object].floats().expect("what has a shadow holds floats");
        script.helpers.add(&self.queue, element, term, sum)
    }

    /// The object's shadow, in memory that nothing shares.
    fn writable(&mut self, step: usize, object: usize) -> Result<Buffer> {
        let old = self.table.get(&object);
        if let Some(own) = old.filter(|old| Arc::strong_count(old) == 1) {
            return Ok(Buffer::clone(own));
        }
        let new = self.fresh(step, object)?;
        match old {
            Some(old) => helpers::copy(&self.queue, old, &new)?,
            None => helpers::clear(&self.queue, &new)?,
        }
        self.table.insert(object, Arc::new(new.clone()));
        Ok(new)
    }

    /// Memory for what a step makes of the object's shadow.
    fn fresh(&self, step: usize, object: usize) -> Result<Buffer> {
        let bytes = self.strategy.script.objects[object].shadow_bytes();
        let result = self.destination(step, object).cloned();
        result.map_or_else(|| helpers::scratch(&self.queue, bytes), Ok)
    }

    /// The object's result, if that is what the step's shadow will end as, and it is not in use.
    fn destination(&self, step: usize, object: usize) -> Option<&Buffer> {
        let Strategy { script, goal, .. } = self.strategy;
        let is_last = match goal.is_forward() {
            true => script.objects[object].is_final_at(step + 1),
            false => script.objects[object].is_initial_at(step),
        };
        let is_free = |result: &&Buffer| {
            self.table.get(&object).is_none_or(|shadow| **shadow != **result)
                && self.pending.iter().all(|(_, other)| other != *result)
        };
        self.results.get(&object).filter(|_| is_last && !goal.accumulates).filter(is_free)
    }
}
