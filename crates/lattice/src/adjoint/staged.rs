//! The adjoint as two loops: each site stores its partial derivatives, and then adds up those of the
//! sites that read it.
//!
//! A gather repeats, for each offset, whatever the partial derivatives share. In a stout smearing,
//! that is the staples, the exponential and its derivative.

use std::convert::Infallible;

use kerngrad_ir::{Function, Op, Region};

use super::gather::Reader;
use super::request::{Adjoint, Flow};
use crate::Result;
use crate::element::Shape;
use crate::lower::{Output, SiteFunction};

/// What a number's way to memory and back costs, in additions.
const ROUND_TRIP: u64 = 64;
/// What a math function costs.
const FUNCTION: u64 = 16;
/// The trips that a loop is taken to have.
const TRIPS: u64 = 8;

impl Adjoint<'_> {
    pub fn is_cheaper_staged(&self, readers: &[Reader]) -> bool {
        let whole = |f: &Function| work(f, f.body);
        let gathered = readers.iter().map(|it| whole(&it.partials)).fold(0, u64::saturating_add);
        gathered.saturating_sub(whole(&self.pullback)) > ROUND_TRIP * self.flows.len() as u64
    }

    /// There is a temporary for each field and offset, so that ranks exchange no more of it than
    /// they need. Like any field, it is zero beyond an open boundary.
    pub fn staged(&self) -> Result<Vec<SiteFunction>> {
        let groups = self.flows_by(|flow| (flow.total.field, flow.offset));
        let temporaries = Vec::from_iter(groups.iter().map(|(&(field, _), flows)| {
            let (name, shape) = &self.fields[field];
            (format!("{name}_term"), Shape { rows: flows.len(), ..Shape::real(shape.scalar) })
        }));
        let stored = (self.fields.len()..).zip(groups.values()).flat_map(|(field, flows)| {
            (0..).zip(flows).map(move |(component, &flow)| (Output { field, component }, flow))
        });
        let stored = Vec::<(Output, Flow)>::from_iter(stored);

        let fields = [&self.fields[..], &temporaries].concat();
        let Ok(first) = SiteFunction::build(fields, self.arguments.clone(), |b, inputs| {
            let args = Vec::from_iter(self.parameters.iter().map(|it| inputs.get(b, it.0, it.1)));
            let results = kerngrad_opt::inline(b, &self.pullback, &args);
            Ok::<_, Infallible>(stored.iter().map(|it| (it.0, results[it.1.result])).collect())
        });
        let second = self.totals(&temporaries, stored, |b, inputs, (place, flow)| {
            let ty = self.fields[flow.total.field].1.scalar.into();
            vec![(flow.total, inputs.get(b, place.earlier().behind(flow.offset), ty))]
        })?;
        Ok(vec![first, second])
    }
}

fn work(f: &Function, region: Region) -> u64 {
    let costs = f[region].insts.iter().map(|&inst| {
        let inside = f[inst].regions.iter().map(|&it| work(f, it)).fold(1, u64::saturating_add);
        match f[inst].op {
            Op::For(_) | Op::Loop => inside.saturating_mul(TRIPS),
            Op::Math(..) => FUNCTION,
            _ => inside,
        }
    });
    costs.fold(0, u64::saturating_add)
}
