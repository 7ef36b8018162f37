//! What the host can know of a kernel before launching it.

mod counters;
#[cfg(test)]
mod tests;

use kerngrad_ir::{Function, Inst, Nesting, Op};
use kerngrad_plan::{Expr, Operator};

use crate::index::{Facts, Geometry, Guard, Guarded, Place, Poly, Trust};

/// A bound up to this is given as a number, even if the arguments could give a tighter one.
const SMALL: i128 = 256;

/// A bound this large only reflects the width of an integer.
const USELESS: i128 = 1 << 30;

/// Upper bounds on the trips of loops.
pub struct Bounds<'f> {
    f: &'f Function,
    nesting: Nesting,
}

impl<'f> Bounds<'f> {
    /// Each bound is worked out when it is asked for.
    pub fn of(f: &'f Function) -> Self {
        Self { f, nesting: Nesting::of(f) }
    }

    /// At most how many trips one execution of a `For` or `Loop` makes, in any work-item.
    /// A number is certain; any other bound must be checked again in the kernel.
    pub fn trips(&self, inst: Inst) -> Option<Expr> {
        let certain = self.candidates(inst, Trust::NoPlan);
        let least = certain.iter().map(|bound| bound.value.range().high).min().unwrap_or(USELESS);
        if least <= SMALL {
            return Some((least.max(0) as i64).into());
        }
        let likely = [certain, self.candidates(inst, Trust::Launch)].concat();
        let mut bounds: Vec<Expr> = Vec::new();
        for bound in likely.iter().filter(|bound| is_useful(&bound.value)).map(|b| self.expr(b)) {
            if !bounds.contains(&bound) {
                bounds.push(bound);
            }
        }
        let least = bounds.into_iter().reduce(|a, b| a.apply(Operator::Min, b))?;
        Some(least.apply(Operator::Max, 0))
    }

    fn expr(&self, bound: &Guarded<Poly>) -> Expr {
        match bound.value.to_expr(self.f) {
            number @ Expr::Number(_) => {
                (Expr::from(1) - bound.guard.to_expr(self.f)) * i64::from(u32::MAX) + number
            }
            checked_again => checked_again,
        }
    }

    fn candidates(&self, inst: Inst, trust: Trust) -> Vec<Guarded<Poly>> {
        let geometry = Geometry::new(self.f, trust, 3);
        let mut place = Place::of(self.f, &self.nesting, geometry, self.nesting.parent(inst));
        if self.f[inst].op == Op::Loop {
            return counters::bounds(self.f, &self.nesting, &mut place, inst);
        }
        let mut guard = Guard::default();
        let [start, end, step] = place.bounds(inst, &mut guard);
        steps_within(&place.facts, &(end - start), &step, &guard)
    }
}

/// Bounds on how many multiples of a positive `step`, zero included, are below `distance`.
fn steps_within(facts: &Facts, distance: &Poly, step: &Poly, guard: &Guard) -> Vec<Guarded<Poly>> {
    let step = if step.is_known_to_host() { step.greatest(&1.into()) } else { 1.into() };
    let count = |bound: Guarded<Poly>| Guarded {
        value: (bound.value + &step - 1).quotient(&step),
        guard: bound.guard.and(guard),
    };
    let distances =
        facts.upper_bounds(distance).into_iter().filter(|bound| is_useful(&bound.value));
    distances.map(count).filter(|count| count.value.is_known_to_host()).collect()
}

fn is_useful(bound: &Poly) -> bool {
    bound.terms().all(|(_, coefficient)| coefficient < USELESS)
}
