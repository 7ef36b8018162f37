//! How much of a buffer, from its start, some accesses are certain to touch.

use kerngrad_ir::Function;
use kerngrad_plan::{Expr, Operator};

use super::Id::{Global, Group, Local};
use super::{Atom, Geometry, Guard, Guarded, Poly, Site, Unknown};

/// How many bytes from the start are each touched by one of `sites`, with the sites that do it.
/// The count is zero for launches that leave gaps.
pub fn covered_bytes<'s>(
    f: &Function,
    sites: &[&'s Site],
) -> Option<(Guarded<Expr>, Vec<&'s Site>)> {
    sites.iter().filter(|site| site.is_exact).find_map(|&first| {
        let (mut run, mut width) = (vec![first], i128::from(first.ty.bytes()));
        let stride = first.offset.value.terms().map(|(_, coefficient)| coefficient.abs()).min();
        while let Some(&next) = sites.iter().find(|site| {
            let is_beside = std::rc::Rc::ptr_eq(&site.facts, &first.facts);
            is_beside && Some(width) < stride && site.offset.value == &first.offset.value + width
        }) {
            width += i128::from(next.ty.bytes());
            run.push(next);
        }
        let offsets = run.iter().map(|site| site.offset.guard.clone());
        let guard =
            offsets.chain(first.facts.known.iter().map(|fact| fact.guard.clone())).collect();
        let value = Tiling::of(first)?.bytes(f, width)? * first.facts.geometry.is_launched();
        Some((Guarded { value, guard }, run))
    })
}

/// An offset as a number whose digits are ids and trips, each counting from zero.
struct Tiling {
    offset: Poly,
    /// All that must be at least zero for the access to run.
    facts: Vec<Poly>,
    /// How many values each digit takes, as far as is known.
    limits: Vec<(Atom, Poly)>,
    /// What must be at least zero for there to be no gaps.
    conditions: Vec<Poly>,
}

impl Tiling {
    fn of(site: &Site) -> Option<Self> {
        let (offset, geometry) = (site.offset.value.clone(), site.facts.geometry);
        let digits = offset.unknowns();
        let facts: Vec<Poly> = site
            .facts
            .known
            .iter()
            .map(|fact| in_terms_of(&fact.value, &digits, geometry))
            .collect();
        let is_about_digits =
            |fact: &Poly| fact.unknowns().iter().all(|atom| digits.contains(atom));
        if !are_independent(&digits) || !facts.iter().all(is_about_digits) {
            return None;
        }
        let limits = digits.into_iter().filter_map(|digit| match digit {
            Atom::Own(Unknown::Id(id, dimension)) => Some((digit, geometry.size(id, dimension))),
            _ => None,
        });
        let mut tiling = Self { offset, facts, limits: limits.collect(), conditions: Vec::new() };
        for fact in 0..tiling.facts.len() {
            tiling.join_digits_of(fact)?;
        }
        tiling.facts.clone().iter().try_for_each(|fact| tiling.limit_by(fact))?;
        Some(tiling)
    }

    /// Where a fact is about `low + radix * high`, as in a strided loop, makes that one digit.
    fn join_digits_of(&mut self, fact: usize) -> Option<()> {
        loop {
            let (mut slopes, _) = self.facts[fact].affine(|atom| !atom.is_known_to_host())?;
            slopes.sort_by_key(|(_, slope)| slope.growth());
            let [(low, low_slope), (high, high_slope), ..] = &slopes[..] else { return Some(()) };
            let radix = high_slope.divide_exactly(low_slope)?;
            let joined = Poly::from(low.clone()) - &radix * high.clone();
            for poly in self.facts.iter_mut().chain([&mut self.offset]) {
                *poly = Some(poly.with(low, &joined))
                    .filter(|poly| !poly.involves(&|atom| atom == high))?;
            }
            self.conditions.push(&radix - 1);
            for (digit, limit) in std::mem::take(&mut self.limits) {
                match digit {
                    _ if digit == *low => self.conditions.push(limit - &radix),
                    _ if digit == *high => self.limits.push((low.clone(), limit * &radix)),
                    _ => self.limits.push((digit, limit)),
                }
            }
        }
    }

    fn limit_by(&mut self, fact: &Poly) -> Option<()> {
        let (slopes, rest) = fact.affine(|atom| !atom.is_known_to_host())?;
        match &slopes[..] {
            [] => self.conditions.push(rest),
            [(digit, slope)] if slope.range().high < 0 => {
                self.limits.push((digit.clone(), rest.quotient(&-slope) + 1));
            }
            _ if fact.range().low >= 0 => {}
            _ => return None,
        }
        Some(())
    }

    fn bytes(mut self, f: &Function, width: i128) -> Option<Expr> {
        let (mut digits, start) = self.offset.affine(|atom| !atom.is_known_to_host())?;
        digits.sort_by_key(|(_, stride)| stride.growth());
        if !start.is_zero() {
            return None;
        }
        let mut totals = vec![Poly::from(width)];
        for (digit, stride) in digits {
            // The digits below reach at least to this one's stride, which is positive.
            self.conditions.extend(totals.iter().map(|total| total - &stride).chain([&stride - 1]));
            let limits = self.limits.iter().filter(|(other, _)| *other == digit);
            totals = limits.map(|(_, limit)| limit * &stride).collect();
            totals.first()?;
        }
        let is_usable = |poly: &Poly| poly.is_known_to_host() && poly.range().high >= 0;
        if !self.conditions.iter().chain(&totals).all(is_usable) {
            return None;
        }
        let conditions = self.conditions.into_iter().map(Guard::at_least_zero);
        let is_dense: Guard = conditions.chain(totals.iter().map(Guard::computable)).collect();
        let total =
            totals.iter().map(|total| total.to_expr(f)).reduce(|a, b| a.apply(Operator::Min, b))?;
        Some(is_dense.to_expr(f) * total.apply(Operator::Max, 0))
    }
}

fn is_counter(atom: &Atom) -> bool {
    matches!(atom, Atom::Own(Unknown::Id(..) | Unknown::Trip(_)))
}

/// Whether every combination of values occurs.
fn are_independent(digits: &[Atom]) -> bool {
    let has = |id, dimension| digits.contains(&Atom::id(id, dimension));
    let is_tied = |d| has(Global, d) && (has(Group, d) || has(Local, d));
    digits.iter().all(is_counter) && !(0..3).any(is_tied)
}

/// A fact for the one work-item and trip, among those with the same digits, that is looked at:
/// the counters that the offset leaves free are zero there.
fn in_terms_of(fact: &Poly, digits: &[Atom], geometry: Geometry) -> Poly {
    let has = |id, dimension| digits.contains(&Atom::id(id, dimension));
    let restated = fact.substitute(&|atom| match *atom {
        Atom::Own(Unknown::Id(Global, d)) if has(Group, d) || has(Local, d) => {
            Some(geometry.split_global_id(d))
        }
        _ => None,
    });
    restated.substitute(&|atom| match *atom {
        Atom::Own(Unknown::Id(Group | Local, d)) if has(Global, d) => None,
        _ => (is_counter(atom) && !digits.contains(atom)).then(Poly::default),
    })
}
