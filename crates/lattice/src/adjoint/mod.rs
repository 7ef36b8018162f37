//! Reverse mode over a history of loops: the adjoint of each, from the last to the first.

mod audit;
mod force;
mod gather;
mod order;
mod partials;
mod parts;
mod request;
mod staged;

use std::collections::{BTreeMap, BTreeSet};

use kerngrad_ir::Constant;
pub(crate) use request::Request;
use request::{Seed, Target};

use crate::field::RawField;
use crate::history::{Key, Origin, Replay, Step, ancestry};
use crate::{Result, reduce};

/// A field or parameter to differentiate by.
#[derive(Clone, Debug)]
pub struct Variable {
    pub(crate) key: Key,
    /// Whether a recording wrote or cloned it last.
    pub(crate) is_recorded: bool,
}

pub(crate) struct Wanted {
    /// The sum must depend on some member of each.
    pub groups: Vec<Vec<Variable>>,
    pub is_force: bool,
}

impl Wanted {
    fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.groups.iter().flatten()
    }
}

/// The cotangent of each origin so far. One that is missing is zero.
#[derive(Default)]
pub struct Gradients {
    pub(crate) fields: BTreeMap<Key, RawField>,
    pub(crate) scalars: BTreeMap<Key, Vec<f64>>,
}

impl std::fmt::Debug for Gradients {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gradients").finish_non_exhaustive()
    }
}

/// The gradient of a weighted sum of real scalars.
pub(crate) fn backward(seeds: &[(&Origin, f64)], wanted: &Wanted) -> Result<Gradients> {
    let mut active = BTreeSet::from_iter(wanted.variables().map(|variable| variable.key.0));
    let mut steps =
        Vec::from_iter(ancestry(seeds.iter().map(|seed| seed.0), |_| false).into_values());
    audit::audit(seeds, &steps, wanted)?;
    let mut first_readers = BTreeMap::new();
    steps.retain(|step| {
        let is_active = step.inputs().any(|input| active.contains(&input.key().0));
        active.extend(is_active.then_some(step.id));
        is_active
    });
    for step in steps.iter().rev().filter(|_| wanted.is_force) {
        let given = step.inputs().filter(|input| matches!(input, Origin::Given { .. }));
        first_readers.extend(given.map(|input| (input.key(), step.id)));
    }

    let (mut gradients, mut replay) = (Gradients::default(), Replay::default());
    for (origin, weight) in seeds {
        gradients.add(origin.key(), vec![*weight]);
    }
    for step in steps.into_iter().rev() {
        let is_active = |origin: &&Origin| active.contains(&origin.key().0);
        let is_last = |key: &Key| first_readers.get(key) == Some(&step.id);
        let fields = replay.fields(step)?;
        gradients
            .step(step, fields, is_active, is_last)
            .map_err(|error| error.at(step.location))?;
    }
    Ok(gradients)
}

impl Gradients {
    fn add(&mut self, key: Key, terms: Vec<f64>) {
        let totals = self.scalars.entry(key).or_insert_with(|| vec![0.0; terms.len()]);
        totals.iter_mut().zip(terms).for_each(|(total, term)| *total += term);
    }

    /// Passes the cotangents of a step's outputs on to its inputs. `is_last` tells the links whose
    /// gradient is then complete, and is to become a force.
    fn step(
        &mut self,
        step: &Step,
        mut fields: Vec<Option<RawField>>,
        is_active: impl Fn(&&Origin) -> bool,
        is_last: impl Fn(&Key) -> bool,
    ) -> Result<()> {
        let (function, mut request) = (&step.program.function, Request::default());
        let mut uniform = Vec::new();
        for (field, (_, shape)) in function.fields.iter().enumerate() {
            if let Some(seed) = self.fields.remove(&(step.id, field)) {
                request.seeds.push(Seed { field, is_uniform: false });
                fields.push(Some(seed));
            } else if let Some(seed) = self.scalars.remove(&(step.id, field)) {
                // The gradient alone would not notice a failed check.
                if step.checks.field.is_some_and(|it| function.writes(it)) {
                    step.total()?;
                }
                request.seeds.push(Seed { field, is_uniform: true });
                fields.push(None);
                uniform
                    .extend(seed.iter().map(|&it| Constant::float(shape.scalar.into(), it).bits));
            }
        }

        let mut keys = Vec::new();
        for (field, origin) in step.origins.iter().enumerate() {
            let Some(key) = origin.as_ref().filter(&is_active).map(Origin::key) else { continue };
            if let Some(known) = keys.iter().position(|known| *known == key) {
                request.targets[known].fields.push(field);
                continue;
            }
            let earlier = self.fields.remove(&key);
            let (adds, is_force) = (earlier.is_some(), is_last(&key));
            request.targets.push(Target { fields: vec![field], adds, is_force });
            keys.push(key);
            fields.push(earlier);
        }
        for (argument, captured) in step.arguments.iter().enumerate() {
            if let Some(origin) = captured.origin.as_ref().filter(&is_active) {
                request.arguments.push(argument);
                keys.push(origin.key());
                fields.push(None);
            }
        }

        let arguments = step.arguments.iter().map(|it| &*it.bits).chain([&*uniform]);
        let arguments = Vec::from_iter(arguments);
        let results = fields.len() - keys.len()..fields.len();
        for part in &*step.program.adjoint(&step.lattice, &request)? {
            fields.resize_with(part.function.fields.len(), || None);
            part.launch(&step.lattice, &mut fields, &arguments)?;
        }
        let results = fields.drain(results).flatten();
        for (position, (key, result)) in keys.into_iter().zip(results).enumerate() {
            if position < request.targets.len() {
                self.fields.insert(key, result);
            } else {
                let ty = result.shape().scalar.into();
                let name = format_args!("a gradient of the loop at {}", step.location);
                let totals = reduce::total(&result, &name)?.into_iter();
                self.add(key, totals.filter_map(|bits| Constant { ty, bits }.real()).collect());
            }
        }
        Ok(())
    }
}
