//! Proofs of inequalities, by eliminating one unknown at a time until the host knows what is left.

use std::collections::BTreeSet;

use super::{Atom, Derived, Geometry, Guard, Guarded, Poly, Range, Trust, Unknown};

/// How many goals one search may look at.
const FUEL: u32 = 400;
/// Each choice squares the number of bounds, which fuel does not limit.
const MAX_BOUNDS: usize = 16;

/// Which conditions a proof may leave to the host. A guard that fails costs a kernel all its
/// lowerings, so only those that fail seldom are worth asking for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Risk {
    None,
    /// Those that hold for ordinary arguments, and say nothing of the launch.
    Arguments,
    /// Those that hold for ordinary arguments and launches.
    Routine,
    /// Those that can hold without a size of one.
    Hope,
}

/// Polynomials that are at least zero.
#[derive(Clone, Debug)]
pub struct Facts {
    pub geometry: Geometry,
    pub known: Vec<Guarded<Poly>>,
}

/// `scale * goal >= rest`, where `rest` lacks one unknown of the goal and `scale` is positive.
struct Reduction {
    scale: Poly,
    rest: Poly,
    guard: Guard,
}

impl Facts {
    pub fn new(geometry: Geometry) -> Self {
        Self { geometry, known: Vec::new() }
    }

    pub fn assume(&mut self, value: Poly, guard: Guard) {
        self.known.push(Guarded { value, guard });
    }

    /// These facts, and that each of `more` is at least zero.
    pub fn and(&self, more: &[Poly]) -> Self {
        let mut facts = self.clone();
        facts.known.extend(more.iter().cloned().map(Guarded::always));
        facts
    }

    pub fn substitute(&self, rule: &impl Fn(&Atom) -> Option<Poly>) -> Self {
        let mut facts = self.clone();
        facts.known.iter_mut().for_each(|fact| fact.value = fact.value.substitute(rule));
        facts
    }

    /// A guard under which `goal` is at least zero.
    pub fn prove(&self, goal: &Poly, risk: Risk) -> Option<Guard> {
        self.search(goal, Risk::None)
            .or_else(|| (risk != Risk::None).then(|| self.search(goal, risk))?)
    }

    /// One attempt, which may leave to the host what a more careful one would prove.
    pub(super) fn search(&self, goal: &Poly, risk: Risk) -> Option<Guard> {
        Search::new(self).prove(goal, risk, &[])
    }

    /// A guard under which `low <= poly <= high`.
    pub fn within(&self, poly: &Poly, low: &Poly, high: &Poly, risk: Risk) -> Option<Guard> {
        Some(self.prove(&(poly - low), risk)?.and(&self.prove(&(high - poly), risk)?))
    }

    /// Polynomials that the host knows, and that `poly` never exceeds.
    pub fn upper_bounds(&self, poly: &Poly) -> Vec<Guarded<Poly>> {
        let lower = Search::new(self).lower_bounds(&-poly, &[]);
        lower.into_iter().map(|bound| Guarded { value: -bound.value, ..bound }).collect()
    }
}

struct Search<'a> {
    facts: &'a Facts,
    /// The tests of the cases being looked at.
    cases: Vec<Poly>,
    fuel: u32,
}

impl<'a> Search<'a> {
    fn new(facts: &'a Facts) -> Self {
        Self { facts, cases: Vec::new(), fuel: FUEL }
    }

    /// `gone` has the unknowns already eliminated, which must not come back.
    fn prove(&mut self, goal: &Poly, risk: Risk, gone: &[Atom]) -> Option<Guard> {
        self.fuel = self.fuel.checked_sub(1)?;
        match goal.range() {
            Range { low: 0.., .. } => return Some(Guard::default()),
            Range { high: ..0, .. } => return None,
            _ => {}
        }
        let Some(atom) = innermost(goal) else { return self.leave_to_host(goal, risk) };
        let gone = [gone, std::slice::from_ref(&atom)].concat();
        let mut proofs = BTreeSet::new();
        for Reduction { scale, rest, guard } in self.reductions(goal, &atom, &gone) {
            // Between integers, `scale * goal > -scale` is enough.
            if let Some(proof) = self.prove(&(rest + scale - 1), risk, &gone) {
                proofs.insert(proof.and(&guard));
                if risk != Risk::Hope {
                    break;
                }
            }
        }
        Guard::any(proofs).or_else(|| self.prove_by_cases(goal, &atom, risk, &gone))
    }

    fn prove_by_cases(
        &mut self,
        goal: &Poly,
        atom: &Atom,
        risk: Risk,
        gone: &[Atom],
    ) -> Option<Guard> {
        let mut guard = Guard::default();
        for (test, value) in cases(atom)? {
            self.cases.push(test.clone());
            let proof = self.prove(&goal.with(atom, &value), risk, gone);
            self.cases.pop();
            guard.include(&proof.or_else(|| self.prove(&(-test - 1), risk, gone))?);
        }
        Some(guard)
    }

    fn leave_to_host(&self, goal: &Poly, risk: Risk) -> Option<Guard> {
        let relates_arguments = goal.involves(&|atom| matches!(atom, Atom::Argument(_)));
        let (sample, needed) = match risk {
            _ if goal.is_lost() => return None,
            Risk::None => return None,
            Risk::Arguments if goal.involves(&Atom::is_size) => return None,
            Risk::Arguments | Risk::Routine => (Range::new(16, 32), Trust::Launch),
            Risk::Hope if relates_arguments => (Range::new(2, 1 << 20), Trust::Arguments),
            Risk::Hope => (Range::new(2, 1 << 20), Trust::Launch),
        };
        let is_likely = goal.range_given(Some(sample)).high >= 0;
        (is_likely && self.facts.geometry.trust >= needed)
            .then(|| Guard::at_least_zero(goal.clone()))
    }

    fn lower_bounds(&mut self, goal: &Poly, gone: &[Atom]) -> Vec<Guarded<Poly>> {
        if self.fuel == 0 || goal.is_lost() {
            return Vec::new();
        }
        self.fuel -= 1;
        let Some(atom) = innermost(goal) else { return vec![Guarded::always(goal.clone())] };
        let gone = [gone, std::slice::from_ref(&atom)].concat();
        let mut found = Vec::new();
        for Reduction { scale, rest, guard } in self.reductions(goal, &atom, &gone) {
            for bound in self.lower_bounds(&rest, &gone) {
                let value = -(-bound.value).quotient(&scale);
                found.push(Guarded { value, guard: bound.guard.and(&guard) });
            }
        }
        if found.is_empty() {
            found = self.lower_bounds_by_cases(goal, &atom, &gone);
        }
        found.retain(|bound| bound.value.is_known_to_host());
        found.truncate(MAX_BOUNDS);
        found
    }

    fn lower_bounds_by_cases(
        &mut self,
        goal: &Poly,
        atom: &Atom,
        gone: &[Atom],
    ) -> Vec<Guarded<Poly>> {
        let Some(cases) = cases(atom) else { return Vec::new() };
        let [first, second] = cases.map(|(test, value)| {
            let impossible = self.prove(&(-&test - 1), Risk::None, gone);
            self.cases.push(test);
            let bounds = impossible
                .map_or_else(|| Ok(self.lower_bounds(&goal.with(atom, &value), gone)), Err);
            self.cases.pop();
            bounds
        });
        let also = |a: &Guarded<Poly>, value: Poly, guard: &Guard| Guarded {
            value,
            guard: a.guard.clone().and(guard),
        };
        match (first, second) {
            (Ok(first), Ok(second)) => {
                let pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
                pairs.map(|(a, b)| also(a, a.value.least(&b.value), &b.guard)).collect()
            }
            (Ok(only), Err(guard)) | (Err(guard), Ok(only)) => {
                only.iter().map(|a| also(a, a.value.clone(), &guard)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn reductions(&mut self, goal: &Poly, atom: &Atom, gone: &[Atom]) -> Vec<Reduction> {
        let Some(slope) = goal.slope(atom) else { return Vec::new() };
        let is_usable = |fact: &Poly| {
            let returns = |other: &Atom| other != atom && gone.contains(other);
            fact.atoms().any(|other| other == atom) && !fact.atoms().any(returns)
        };
        let stated = self.facts.known.iter().rev().filter(|fact| is_usable(&fact.value));
        // A fact about a quotient is also one about its dividend.
        let mentioned = self
            .facts
            .known
            .iter()
            .flat_map(|fact| fact.value.atoms().map(move |atom| (atom, fact)));
        let quotients = mentioned.filter(|(other, _)| {
            matches!(other.as_derived(), Some(Derived::Quotient(_)))
                && *other != atom
                && other.involves(&|part| part == atom)
        });
        let dividends = quotients.flat_map(|(quotient, fact)| {
            let definition = self.by_definition(quotient).into_iter().filter(is_usable);
            definition.map(|value| Guarded { value, guard: fact.guard.clone() })
        });
        let implied = self.cases.iter().cloned().chain(self.by_definition(atom)).filter(is_usable);
        let derived: Vec<_> = implied.map(Guarded::always).chain(dividends).collect();
        stated.chain(&derived).filter_map(|fact| self.reduce(goal, &slope, atom, fact)).collect()
    }

    /// Subtracts from the goal the multiple of `fact` that cancels `atom`.
    fn reduce(
        &mut self,
        goal: &Poly,
        slope: &Poly,
        atom: &Atom,
        fact: &Guarded<Poly>,
    ) -> Option<Reduction> {
        let fact_slope = fact.value.slope(atom)?;
        let sign = slope.leading_sign();
        if fact_slope.leading_sign() != sign {
            return None;
        }
        let (scale, multiple) = match slope.divide_exactly(&fact_slope) {
            Some(multiple) => (1.into(), multiple),
            None => (fact_slope * sign, slope * sign),
        };
        let mut guard = fact.guard.clone();
        for side_goal in [&scale - 1, multiple.clone()] {
            if !matches!(side_goal.as_constant(), Some(0..)) {
                guard.include(&self.prove(&side_goal, Risk::Routine, &[])?);
            }
        }
        Some(Reduction { rest: goal * &scale - &fact.value * multiple, scale, guard })
    }

    /// What is at least zero just because of what `atom` is.
    fn by_definition(&self, atom: &Atom) -> Vec<Poly> {
        let x = Poly::from(atom.clone());
        match atom {
            Atom::Own(unknown) | Atom::Other(unknown) => match *unknown {
                Unknown::Id(id, d) => vec![self.facts.geometry.size(id, d) - 1 - &x, x],
                Unknown::Trip(_) => vec![x],
                Unknown::Opaque(_) | Unknown::Unit(_) => {
                    let Range { low, high } = x.range();
                    vec![&x - low, -x + high]
                }
            },
            Atom::Derived(derived) => match (&**derived, derived.as_extremum()) {
                (_, Some((sign, a, b))) => vec![(a - &x) * sign, (b - &x) * sign],
                (Derived::Quotient([a, b]), _) => vec![a - &x * b, &x * b + b - 1 - a],
                (Derived::Remainder([a, b]), _) => {
                    let exact = a - a.quotient(b) * b - &x;
                    vec![b - 1 - &x, x, -&exact, exact]
                }
                (Derived::Choice(_), _) => Vec::new(),
            },
            _ => Vec::new(),
        }
    }
}

fn innermost(goal: &Poly) -> Option<Atom> {
    let unknowns = goal.atoms().filter(|atom| !atom.is_known_to_host());
    unknowns.max_by_key(|&atom| (atom.depth(), atom)).cloned()
}

/// For each way that a choice may go, what is then at least zero, and its value.
fn cases(atom: &Atom) -> Option<[(Poly, Poly); 2]> {
    let Derived::Choice([test, a, b]) = atom.as_derived()? else { return None };
    Some([(test.clone(), a.clone()), (-test - 1, b.clone())])
}
