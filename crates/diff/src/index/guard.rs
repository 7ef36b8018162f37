//! Conditions for the host to check, and polynomials as the host evaluates them.

use std::collections::BTreeSet;

use kerngrad_ir::Function;
use kerngrad_plan::{Expr, Fact, Operator};

use super::geometry::without_global_sizes;
use super::{Atom, Derived, Poly};

/// The host's arithmetic saturates. While no term exceeds this, a polynomial's sum is exact.
const MAX_TERM: i128 = 1 << 57;

/// Conditions that must all hold. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guard(BTreeSet<Condition>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Condition {
    /// Of a sum. Its constant stands apart, so that the bounds on one quantity are neighbours.
    AtLeastZero(Poly, i128),
    /// A polynomial can be evaluated in 64 bits.
    Computable(Poly),
    Any(BTreeSet<Guard>),
}

/// Something that is true of the launches that satisfy `guard`.
#[derive(Clone, Debug, Default)]
pub struct Guarded<T> {
    pub value: T,
    pub guard: Guard,
}

impl<T> Guarded<T> {
    pub fn always(value: T) -> Self {
        Self { value, guard: Guard::default() }
    }

    /// The value, for a caller whose own `guard` now includes this one.
    pub fn under(self, guard: &mut Guard) -> T {
        guard.include(&self.guard);
        self.value
    }
}

impl Guard {
    /// The host must know `poly`.
    pub fn at_least_zero(poly: Poly) -> Self {
        if poly.range().low >= 0 {
            return Self::default();
        }
        let mut guard = Self::computable(&poly);
        guard.insert(Condition::at_least_zero(poly));
        guard
    }

    /// What makes 64-bit arithmetic on the terms of `poly` that the host knows exact.
    pub fn computable(poly: &Poly) -> Self {
        if poly.is_lost() {
            return Self([Condition::at_least_zero((-1).into())].into());
        }
        let mut guard = Self::default();
        for (monomial, coefficient) in poly.terms() {
            let operands = monomial.iter().filter_map(Atom::as_derived).flat_map(Derived::operands);
            operands.for_each(|operand| guard.include(&Self::computable(operand)));
            let known = monomial.iter().filter(|atom| atom.is_known_to_host()).cloned();
            let term = Poly::term(known.collect(), coefficient.abs());
            if term.as_constant().is_none() && term.range().magnitude() > MAX_TERM {
                guard.insert(Condition::Computable(term));
            }
        }
        guard
    }

    pub(super) fn any(mut alternatives: BTreeSet<Self>) -> Option<Self> {
        if alternatives.len() > 1 && !alternatives.contains(&Self::default()) {
            return Some(Self([Condition::Any(alternatives)].into()));
        }
        alternatives.pop_first()
    }

    pub fn include(&mut self, other: &Self) {
        other.0.iter().for_each(|condition| self.insert(condition.clone()));
    }

    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.include(other);
        self
    }

    /// Of two bounds on one quantity, only the tighter is kept.
    fn insert(&mut self, new: Condition) {
        let rival = match &new {
            Condition::AtLeastZero(quantity, _) => {
                let [tightest, loosest] =
                    [i128::MIN, i128::MAX].map(|it| Condition::AtLeastZero(quantity.clone(), it));
                self.0.range(tightest..=loosest).next().cloned()
            }
            _ => None,
        };
        match rival {
            Some(old) if old <= new => return,
            Some(old) => _ = self.0.remove(&old),
            None => {}
        }
        self.0.insert(new);
    }

    pub fn to_expr(&self, f: &Function) -> Expr {
        Expr::all(self.0.iter().map(|condition| condition.to_expr(f)))
    }
}

impl FromIterator<Guard> for Guard {
    fn from_iter<I: IntoIterator<Item = Guard>>(guards: I) -> Self {
        guards.into_iter().fold(Self::default(), |all, guard| all.and(&guard))
    }
}

impl Condition {
    fn at_least_zero(poly: Poly) -> Self {
        let constant = poly.constant_term();
        Self::AtLeastZero(poly - constant, constant)
    }

    fn to_expr(&self, f: &Function) -> Expr {
        let at_most = |a: Expr, b: Expr| a.apply(Operator::Le, b);
        match self {
            // Saturation cannot carry a sum of exact terms across a large constant.
            Self::AtLeastZero(quantity, constant) => {
                let sum = quantity + *constant;
                at_most(sum.part(-1, f), sum.part(1, f))
            }
            Self::Computable(term) => {
                let (value, limit) = (term.to_expr(f), MAX_TERM as i64);
                let above = at_most((-limit).into(), value.clone());
                let above = (term.range().low < -MAX_TERM).then_some(above);
                Expr::all(above.into_iter().chain([at_most(value, limit.into())]))
            }
            Self::Any(guards) => {
                let alternatives = guards.iter().map(|guard| guard.to_expr(f));
                alternatives.reduce(|a, b| a.apply(Operator::Or, b)).unwrap_or(0.into())
            }
        }
    }
}

impl Poly {
    /// The host must know this polynomial. The result is exact under [`Guard::computable`].
    pub fn to_expr(&self, f: &Function) -> Expr {
        self.part(1, f) - self.part(-1, f)
    }

    /// The magnitudes of the terms of one sign, summed.
    fn part(&self, sign: i128, f: &Function) -> Expr {
        let terms = self.terms().filter(|(_, coefficient)| coefficient.signum() == sign);
        terms.fold(0.into(), |sum, (monomial, coefficient)| {
            product(monomial, f) * i64::try_from(coefficient.abs()).unwrap_or(i64::MAX) + sum
        })
    }
}

fn product(monomial: &[Atom], f: &Function) -> Expr {
    let (global_sizes, others) = without_global_sizes(monomial);
    let sizes = global_sizes.into_iter().map(|dimension| Fact::GlobalSize(dimension).into());
    sizes.chain(others.iter().map(|atom| factor(atom, f))).fold(1.into(), |a, b: Expr| a * b)
}

fn factor(atom: &Atom, f: &Function) -> Expr {
    match atom {
        Atom::Argument(reading) => {
            let index = f.param_index(reading.value).expect("an argument is a parameter");
            let name = f.params[index].name.clone();
            if reading.signed { Fact::Signed(name) } else { Fact::Unsigned(name) }.into()
        }
        &Atom::LocalSize(dimension) => Fact::LocalSize(dimension).into(),
        &Atom::NumGroups(d) => Expr::from(Fact::GlobalSize(d)) / Fact::LocalSize(d),
        Atom::Derived(derived) => derive(derived, f),
        Atom::Own(_) | Atom::Other(_) => unreachable!("the host knows every atom"),
    }
}

fn derive(derived: &Derived, f: &Function) -> Expr {
    let remainder = |a: &Poly, b: &Poly| match (a.to_expr(f), b.to_expr(f)) {
        (x, y) if a.range().low >= 0 => x % y,
        (x, y) => (x % y.clone() + y.clone()) % y,
    };
    match (derived, derived.as_extremum()) {
        (_, Some((1, a, b))) => a.to_expr(f).apply(Operator::Min, b.to_expr(f)),
        (_, Some((_, a, b))) => a.to_expr(f).apply(Operator::Max, b.to_expr(f)),
        (Derived::Quotient([a, b]), _) if a.range().low >= 0 => a.to_expr(f) / b.to_expr(f),
        (Derived::Quotient([a, b]), _) => (a.to_expr(f) - remainder(a, b)) / b.to_expr(f),
        (Derived::Remainder([a, b]), _) => remainder(a, b),
        (Derived::Choice([test, a, b]), _) => {
            Expr::from(0).apply(Operator::Le, test.to_expr(f)) * (a - b).to_expr(f) + b.to_expr(f)
        }
    }
}
