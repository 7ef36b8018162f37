//! The adjoint as one loop: each site evaluates the partial derivatives of the sites that read it.

use kerngrad_ir::{Builder, Function, Type, Value};

use super::request::{Adjoint, Flow};
use crate::lower::{Input, Inputs, SiteFunction};
use crate::site::Offset;
use crate::{Lattice, Result};

/// The site that reads this one at `offset`.
pub(super) struct Reader {
    offset: Offset,
    flows: Vec<Flow>,
    /// What those flows need of the pullback.
    pub partials: Function,
}

impl Adjoint<'_> {
    pub fn readers(&self) -> Vec<Reader> {
        let reader = |(offset, flows): (Offset, Vec<Flow>)| {
            let (mut partials, body) = (self.pullback.clone(), self.pullback.body);
            let results = flows.iter().map(|flow| self.pullback[body].yields[flow.result]);
            partials[body].yields = results.collect();
            kerngrad_opt::remove_dead_code(&mut partials);
            Reader { offset, flows, partials }
        };
        self.flows_by(|flow| flow.offset).into_iter().map(reader).collect()
    }

    pub fn gathered(&self, readers: &[Reader], lattice: &Lattice) -> Result<SiteFunction> {
        self.totals(&[], readers, |b, inputs, reader| {
            let terms = reader.terms(b, inputs, &self.parameters, lattice);
            reader.flows.iter().map(|flow| flow.total).zip(terms).collect()
        })
    }
}

impl Reader {
    /// They are zero if there is no such site.
    fn terms(
        &self,
        b: &mut Builder,
        inputs: &mut Inputs,
        parameters: &[(Input, Type)],
        lattice: &Lattice,
    ) -> Vec<Value> {
        let (f, args) = (&self.partials, parameters.iter());
        let args = Vec::from_iter(args.map(|&(it, ty)| inputs.get(b, it.behind(self.offset), ty)));
        let there = |b: &mut Builder| kerngrad_opt::inline(b, f, &args);
        if !(0..4).any(|axis| lattice.is_open(axis) && self.offset[axis] != 0) {
            return there(b);
        }
        let exists = inputs.get(b, Input::Inside([0; 4]).behind(self.offset), Type::BOOL);
        b.if_else(exists, there, |b| f[f.body].yields.iter().map(|&it| b.zero(f.ty(it))).collect())
    }
}
