//! Which adjoint of a loop is wanted, and the loops that compute it.
//!
//! If a site reads a field at the offset k, then the field at x is read by the site x − k. So the
//! adjoint at x adds up, over all k, that site's partial derivative for that read. It writes only
//! its own site, so it needs no atomics, and its ghost cells are the adjoint of the loop's own
//! exchange. [`gather`](super::gather) and [`staged`](super::staged) are two ways to those terms.

use std::collections::BTreeMap;

use kerngrad_ir::{Builder, Function, Type, Value};

use super::force::force;
use super::partials::pullback;
use super::{order, parts};
use crate::element::Shape;
use crate::lower::{Input, Inputs, Output, SiteFunction};
use crate::site::Offset;
use crate::{Lattice, Result};

/// The adjoint's fields are the site function's, then one for each seed, target and argument here,
/// and then any temporaries. Its arguments are the function's, and then the uniform seed.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Request {
    pub(super) seeds: Vec<Seed>,
    pub(super) targets: Vec<Target>,
    /// Each gets a field of the sites' terms of its cotangent.
    pub(super) arguments: Vec<usize>,
}

/// A written field that has a cotangent.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Seed {
    pub field: usize,
    /// The field is the terms of a sum, so all sites have the same.
    pub is_uniform: bool,
}

/// A cotangent to compute.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Target {
    /// Several, if they are clones.
    pub fields: Vec<usize>,
    /// Later loops have left their share in it.
    pub adds: bool,
    pub is_force: bool,
}

/// One result of the pullback: the cotangent of a number that was read at `offset`.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub result: usize,
    pub offset: Offset,
    /// The number of the adjoint that it is a term of.
    pub total: Output,
}

/// What the loops of an adjoint are made from.
pub(super) struct Adjoint<'a> {
    targets: &'a [Target],
    /// The field of the first target.
    first_result: usize,
    pub fields: Vec<(String, Shape)>,
    pub arguments: Vec<(String, Shape)>,
    pub pullback: Function,
    /// What the pullback takes at a site.
    pub parameters: Vec<(Input, Type)>,
    pub flows: Vec<Flow>,
}

impl Request {
    /// The loops to run, in this order.
    pub fn adjoint(&self, site: &SiteFunction, lattice: &Lattice) -> Result<Vec<SiteFunction>> {
        let adjoint = self.prepare(site)?;
        let readers = adjoint.readers();
        if adjoint.is_cheaper_staged(&readers) {
            return adjoint.staged();
        }
        let whole = adjoint.gathered(&readers, lattice)?;
        // Across ranks, each part would exchange its ghost cells again.
        let may_split = lattice.suits_gpu() && lattice.ranks().count() == 1;
        Ok(if may_split { parts::for_gpu(whole) } else { vec![order::by_field(whole)] })
    }

    fn prepare(&self, site: &SiteFunction) -> Result<Adjoint<'_>> {
        let shadow = |(name, shape): &(String, Shape)| (format!("d_{name}"), *shape);
        let seeds = self.seeds.iter().map(|seed| shadow(&site.fields[seed.field]));
        let targets = self.targets.iter().map(|target| shadow(&site.fields[target.fields[0]]));
        let terms = self.arguments.iter().map(|&argument| shadow(&site.arguments[argument]));
        let fields = site.fields.iter().cloned().chain(seeds).chain(targets).chain(terms).collect();
        let uniform = self.seeds.iter().find(|seed| seed.is_uniform);
        let uniform = uniform.map(|seed| ("seed".to_owned(), site.fields[seed.field].1));

        let first_result = site.fields.len() + self.seeds.len();
        let (seeded, seeds): (Vec<_>, Vec<_>) = self.seed_inputs(site).unzip();
        let (mut wanted, mut flows) = (Vec::new(), Vec::new());
        for (position, &input) in site.inputs.iter().enumerate() {
            if let Some((nth, offset, component)) = self.destination(input) {
                let total = Output { field: first_result + nth, component };
                flows.push(Flow { result: wanted.len(), offset, total });
                wanted.push(position);
            }
        }
        Ok(Adjoint {
            targets: &self.targets,
            first_result,
            fields,
            arguments: site.arguments.iter().cloned().chain(uniform).collect(),
            pullback: pullback(site, &seeded, &wanted)?,
            parameters: site.parameters().chain(seeds).collect(),
            flows,
        })
    }

    /// The position of each output that has a seed, and where the adjoint reads that.
    fn seed_inputs(&self, site: &SiteFunction) -> impl Iterator<Item = (usize, (Input, Type))> {
        site.outputs.iter().enumerate().filter_map(|(position, &Output { field, component })| {
            let seed = self.seeds.iter().position(|seed| seed.field == field)?;
            let input = match self.seeds[seed].is_uniform {
                true => Input::Argument { argument: site.arguments.len(), component },
                false => Output { field: site.fields.len() + seed, component }.earlier(),
            };
            Some((position, (input, site.fields[field].1.scalar.into())))
        })
    }

    /// The target or argument that an input belongs to, if any, with its offset and component.
    fn destination(&self, input: Input) -> Option<(usize, Offset, usize)> {
        match input {
            Input::Field { field, offset, component } => {
                let nth = self.targets.iter().position(|it| it.fields.contains(&field))?;
                Some((nth, offset, component))
            }
            Input::Argument { argument, component } => {
                let nth = self.arguments.iter().position(|&it| it == argument)?;
                Some((self.targets.len() + nth, [0; 4], component))
            }
            Input::Coordinate { .. } | Input::Inside(_) => None,
        }
    }
}

impl Adjoint<'_> {
    /// The flows, in groups with the same `key`.
    pub fn flows_by<K: Ord>(&self, key: impl Fn(&Flow) -> K) -> BTreeMap<K, Vec<Flow>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.flows.iter().for_each(|flow| groups.entry(key(flow)).or_default().push(*flow));
        groups
    }

    /// The loop that writes the results. `terms` gives the terms of each group of flows in turn.
    pub fn totals<G>(
        &self,
        temporaries: &[(String, Shape)],
        groups: impl IntoIterator<Item = G>,
        terms: impl Fn(&mut Builder, &mut Inputs, G) -> Vec<(Output, Value)>,
    ) -> Result<SiteFunction> {
        let fields = [&self.fields, temporaries].concat();
        SiteFunction::build(fields, self.arguments.clone(), |b, inputs| {
            let mut totals = BTreeMap::<Output, Value>::new();
            for group in groups {
                for (output, term) in terms(b, inputs, group) {
                    totals.entry(output).and_modify(|it| *it = b.add(*it, term)).or_insert(term);
                }
            }
            let mut outputs = Vec::new();
            for (field, &(_, shape)) in self.fields.iter().enumerate().skip(self.first_result) {
                let target = self.targets.get(field - self.first_result);
                let places = (0..shape.components()).map(|component| Output { field, component });
                let mut values = Vec::from_iter(places.clone().map(|place| {
                    let ty = shape.scalar.into();
                    let earlier =
                        target.filter(|it| it.adds).map(|_| inputs.get(b, place.earlier(), ty));
                    let terms = earlier.into_iter().chain(totals.get(&place).copied());
                    terms.reduce(|earlier, own| b.add(earlier, own)).unwrap_or_else(|| b.zero(ty))
                }));
                if let Some(Target { fields, is_force: true, .. }) = target {
                    values = force(b, inputs, &values, fields[0], shape)?;
                }
                outputs.extend(places.zip(values));
            }
            Ok(outputs)
        })
    }
}
