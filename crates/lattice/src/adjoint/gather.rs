//! The adjoint of a loop, as another loop.
//!
//! If a site reads a field at the offset k, then the field at x is read by the site x − k. So the
//! adjoint at x evaluates that site's partial derivatives for that read alone, and adds them up over
//! all k. It writes only its own site, so it needs no atomics, and its ghost cells are the adjoint
//! of the loop's own exchange.

use std::collections::BTreeMap;

use kerngrad_ir::{Builder, Function, Type, Value};

use super::force::force;
use super::partials::pullback;
use super::parts;
use crate::element::Shape;
use crate::lower::{Input, Inputs, Output, SiteFunction};
use crate::site::Offset;
use crate::{Lattice, Result};

/// Which adjoint of a site function is wanted.
///
/// Its fields are the function's, then one for each seed, target and argument here. Its arguments
/// are the function's, and then the uniform seed.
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

impl Request {
    pub fn adjoint(&self, site: &SiteFunction, lattice: &Lattice) -> Result<Vec<SiteFunction>> {
        let whole = self.gather(site, lattice)?;
        // Across ranks, each part would exchange its ghost cells again.
        let may_split = lattice.suits_gpu() && lattice.ranks().count() == 1;
        Ok(if may_split { parts::for_gpu(whole) } else { vec![whole] })
    }

    fn gather(&self, site: &SiteFunction, lattice: &Lattice) -> Result<SiteFunction> {
        let shadow = |(name, shape): &(String, Shape)| (format!("d_{name}"), *shape);
        let seeds = self.seeds.iter().map(|seed| shadow(&site.fields[seed.field]));
        let targets = self.targets.iter().map(|target| shadow(&site.fields[target.fields[0]]));
        let terms = self.arguments.iter().map(|&argument| shadow(&site.arguments[argument]));
        let fields =
            Vec::from_iter(site.fields.iter().cloned().chain(seeds).chain(targets).chain(terms));
        let uniform = self.seeds.iter().find(|seed| seed.is_uniform);
        let uniform = uniform.map(|seed| ("seed".to_owned(), site.fields[seed.field].1));
        let arguments = site.arguments.iter().cloned().chain(uniform).collect();

        let (seeded, seeds): (Vec<_>, Vec<_>) = self.seed_inputs(site).unzip();
        let (wanted, flows): (Vec<_>, Vec<_>) = self.flows(site).unzip();
        let pullback = pullback(site, &seeded, &wanted)?;
        let parameters = Vec::from_iter(site.parameters().chain(seeds));
        SiteFunction::build(fields.clone(), arguments, |b, inputs| {
            let mut totals = BTreeMap::<Output, Value>::new();
            for (offset, flows) in by_offset(&flows) {
                let reader = Reader { offset, pullback: &pullback, parameters: &parameters };
                let terms = reader.partials(b, inputs, lattice, flows.iter().map(|flow| flow.0));
                for (&(_, output), term) in flows.iter().zip(terms) {
                    totals
                        .entry(output)
                        .and_modify(|total| *total = b.add(*total, term))
                        .or_insert(term);
                }
            }
            let mut outputs = Vec::new();
            for (field, &(_, shape)) in fields.iter().enumerate().skip(self.first_result(site)) {
                let target = self.targets.get(field - self.first_result(site));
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

    fn first_result(&self, site: &SiteFunction) -> usize {
        site.fields.len() + self.seeds.len()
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

    /// The position of each input whose cotangent is wanted, its offset, and where that goes.
    fn flows(&self, site: &SiteFunction) -> impl Iterator<Item = (usize, (Offset, Output))> {
        site.inputs.iter().enumerate().filter_map(|(position, input)| {
            let (result, offset, component) = match *input {
                Input::Field { field, offset, component } => (
                    self.targets.iter().position(|it| it.fields.contains(&field))?,
                    offset,
                    component,
                ),
                Input::Argument { argument, component } => {
                    let nth = self.arguments.iter().position(|&it| it == argument)?;
                    (self.targets.len() + nth, [0; 4], component)
                }
                _ => return None,
            };
            Some((
                position,
                (offset, Output { field: self.first_result(site) + result, component }),
            ))
        })
    }
}

fn by_offset(flows: &[(Offset, Output)]) -> BTreeMap<Offset, Vec<(usize, Output)>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (position, &(offset, output)) in flows.iter().enumerate() {
        groups.entry(offset).or_default().push((position, output));
    }
    groups
}

/// The site that reads this one at `offset`.
struct Reader<'a> {
    offset: Offset,
    pullback: &'a Function,
    parameters: &'a [(Input, Type)],
}

impl Reader<'_> {
    /// These results of the pullback there. They are zero if there is no such site.
    fn partials(
        &self,
        b: &mut Builder,
        inputs: &mut Inputs,
        lattice: &Lattice,
        results: impl Iterator<Item = usize>,
    ) -> Vec<Value> {
        let (mut part, body) = (self.pullback.clone(), self.pullback.body);
        part[body].yields = results.map(|result| self.pullback[body].yields[result]).collect();
        kerngrad_opt::remove_dead_code(&mut part);
        let args = self
            .parameters
            .iter()
            .map(|&(input, ty)| inputs.get(b, self.seen_from_here(input), ty));
        let args = Vec::from_iter(args);
        let there = |b: &mut Builder| kerngrad_opt::inline(b, &part, &args);
        if !(0..4).any(|axis| lattice.is_open(axis) && self.offset[axis] != 0) {
            return there(b);
        }
        let exists = inputs.get(b, self.seen_from_here(Input::Inside([0; 4])), Type::BOOL);
        b.if_else(exists, there, |b| {
            part[body].yields.iter().map(|&it| b.zero(part.ty(it))).collect()
        })
    }

    fn seen_from_here(&self, mut input: Input) -> Input {
        if let Input::Field { offset, .. }
        | Input::Coordinate { offset, .. }
        | Input::Inside(offset) = &mut input
        {
            *offset = std::array::from_fn(|axis| offset[axis] - self.offset[axis]);
        }
        input
    }
}
