//! Polynomials with integer coefficients.

use std::borrow::Cow;
use std::ops::{Add, Mul, Neg, Sub};

use super::Atom;

/// A product of atoms, in order.
pub type Monomial = Vec<Atom>;

const MAX_TERMS: usize = 48;
const MAX_DEGREE: usize = 10;
const MAX_COEFFICIENT: u128 = 1 << 100;

/// An exact integer. One that grows too large to work with is *lost*, as is all that is computed
/// from it, and nothing can be proved of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly {
    /// In the order of their monomials.
    terms: Vec<(Monomial, i128)>,
    lost: bool,
}

impl Poly {
    pub(super) fn lost() -> Self {
        Self { terms: Vec::new(), lost: true }
    }

    pub fn is_lost(&self) -> bool {
        self.lost
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub(super) fn term(monomial: Monomial, coefficient: i128) -> Self {
        let mut poly = Self::default();
        poly.add_term(monomial.into(), Some(coefficient));
        poly
    }

    fn add_term(&mut self, monomial: Cow<'_, [Atom]>, coefficient: Option<i128>) {
        let place = self.terms.binary_search_by(|(other, _)| other.as_slice().cmp(&monomial));
        let old = place.map_or(0, |at| self.terms[at].1);
        let others = self.terms.len() - usize::from(place.is_ok());
        let fits = !self.lost && monomial.len() <= MAX_DEGREE && others < MAX_TERMS;
        let sum = coefficient.and_then(|coefficient| coefficient.checked_add(old));
        match (sum.filter(|sum| *sum == 0 || fits && sum.unsigned_abs() <= MAX_COEFFICIENT), place)
        {
            (None, _) => *self = Self::lost(),
            (Some(0), Ok(at)) => drop(self.terms.remove(at)),
            (Some(0), Err(_)) => {}
            (Some(sum), Ok(at)) => self.terms[at].1 = sum,
            (Some(sum), Err(at)) => self.terms.insert(at, (monomial.into_owned(), sum)),
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = (&[Atom], i128)> {
        self.terms.iter().map(|(monomial, coefficient)| (monomial.as_slice(), *coefficient))
    }

    /// The atoms in its terms, perhaps more than once.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.terms.iter().flat_map(|(monomial, _)| monomial)
    }

    /// The distinct atoms in its terms that satisfy `test`.
    pub fn atoms_where(&self, test: impl Fn(&Atom) -> bool) -> Vec<Atom> {
        let mut atoms: Vec<Atom> = self.atoms().filter(|atom| test(atom)).cloned().collect();
        atoms.sort_unstable();
        atoms.dedup();
        atoms
    }

    pub fn unknowns(&self) -> Vec<Atom> {
        self.atoms_where(|atom| !atom.is_known_to_host())
    }

    pub fn involves(&self, test: &impl Fn(&Atom) -> bool) -> bool {
        self.atoms().any(|atom| atom.involves(test))
    }

    pub fn is_known_to_host(&self) -> bool {
        !self.lost && self.atoms().all(Atom::is_known_to_host)
    }

    pub fn constant_term(&self) -> i128 {
        self.terms().next().filter(|(monomial, _)| monomial.is_empty()).map_or(0, |term| term.1)
    }

    pub fn as_constant(&self) -> Option<i128> {
        (!self.lost && self.atoms().next().is_none()).then(|| self.constant_term())
    }

    /// How many times two divides every coefficient, up to 32.
    pub fn trailing_zeros(&self) -> u32 {
        self.terms().map(|(_, coefficient)| coefficient.trailing_zeros()).fold(32, u32::min)
    }

    fn leading_term(&self) -> Option<(&[Atom], i128)> {
        self.terms().max_by_key(|&(monomial, _)| (monomial.len(), monomial))
    }

    /// Its sign when every atom is large.
    pub fn leading_sign(&self) -> i128 {
        self.leading_term().map_or(0, |(_, coefficient)| coefficient.signum())
    }

    /// A key that orders polynomials by how large they are when every atom is.
    pub fn growth(&self) -> (usize, i128) {
        self.leading_term().map_or((0, 0), |(monomial, factor)| (monomial.len(), factor.abs()))
    }

    /// `(a, b)` such that this is `a * atom + b`, and `atom` is a factor of no term of either.
    pub fn linear_in(&self, atom: &Atom) -> Option<(Self, Self)> {
        let rest = self.terms.iter().filter(|(monomial, _)| !monomial.contains(atom));
        Some((self.slope(atom)?, Self { terms: rest.cloned().collect(), lost: false }))
    }

    /// The first part of [`Poly::linear_in`].
    pub(super) fn slope(&self, atom: &Atom) -> Option<Self> {
        let mut slope = Self::default();
        for (monomial, coefficient) in self.terms() {
            match cancel(monomial, std::slice::from_ref(atom)) {
                Some(others) if others.contains(atom) => return None,
                Some(others) => slope.add_term(others.into(), Some(coefficient)),
                None => {}
            }
        }
        (!self.lost).then_some(slope)
    }

    /// Each atom that is a `variable` with its slope, and what is left. No slope has a variable.
    pub fn affine(&self, variable: impl Fn(&Atom) -> bool) -> Option<(Vec<(Atom, Self)>, Self)> {
        let (mut slopes, mut rest) = (Vec::new(), self.clone());
        for atom in self.atoms_where(&variable) {
            let slope;
            (slope, rest) = rest.linear_in(&atom)?;
            if slope.atoms().any(&variable) {
                return None;
            }
            slopes.push((atom, slope));
        }
        (!self.lost).then_some((slopes, rest))
    }

    /// `(q, r)` such that this is `q * divisor + r`, with as little left in `r` as long division can.
    pub fn divide(&self, divisor: &Self) -> (Self, Self) {
        let (mut quotient, mut rest) = (Self::default(), self.clone());
        let Some((lead, factor)) = divisor.leading_term() else { return (quotient, rest) };
        for _ in 0..MAX_TERMS {
            let divisible = rest.terms().filter(|(_, coefficient)| coefficient % factor == 0);
            let steps = divisible.filter_map(|(monomial, c)| Some((cancel(monomial, lead)?, c)));
            let Some((monomial, c)) = steps.max_by_key(|(monomial, _)| monomial.len()) else {
                break;
            };
            let step = Self::term(monomial, c / factor);
            (quotient, rest) = (quotient + &step, rest - &step * divisor);
        }
        (quotient, rest)
    }

    /// As [`Poly::divide`], but a constant divisor also leaves the constant term closest to zero.
    pub fn divide_to_nearest(&self, divisor: &Self) -> (Self, Self) {
        let (quotient, rest) = self.divide(divisor);
        let Some(by @ 1..) = divisor.as_constant() else { return (quotient, rest) };
        let more = (rest.constant_term() + (by - 1) / 2).div_euclid(by);
        (quotient + more, rest - more * by)
    }

    pub fn divide_exactly(&self, divisor: &Self) -> Option<Self> {
        let (quotient, rest) = self.divide(divisor);
        (rest.is_zero() && !quotient.lost && !divisor.lost).then_some(quotient)
    }

    /// Replaces the atoms for which `rule` gives a polynomial, also inside derived ones.
    pub fn substitute(&self, rule: &impl Fn(&Atom) -> Option<Self>) -> Self {
        if !self.involves(&|atom| rule(atom).is_some()) {
            return self.clone();
        }
        self.terms().fold(Self::default(), |sum, (monomial, coefficient)| {
            sum + monomial.iter().fold(Self::from(coefficient), |p, atom| p * atom.substitute(rule))
        })
    }

    pub fn with(&self, atom: &Atom, value: &Self) -> Self {
        self.substitute(&|other| (other == atom).then(|| value.clone()))
    }

    fn plus(mut self, other: &Self, sign: i128) -> Self {
        if other.lost {
            return Self::lost();
        }
        other.terms().for_each(|(monomial, c)| self.add_term(monomial.into(), Some(sign * c)));
        self
    }

    fn times(&self, other: &Self) -> Self {
        let mut product = if self.lost || other.lost { Self::lost() } else { Self::default() };
        for (left, a) in self.terms() {
            for (right, b) in other.terms() {
                let mut monomial = [left, right].concat();
                monomial.sort_unstable();
                product.add_term(monomial.into(), a.checked_mul(b));
            }
        }
        product
    }
}

/// `monomial / factors`, if it has them all.
pub(super) fn cancel(monomial: &[Atom], factors: &[Atom]) -> Option<Monomial> {
    if !factors.iter().all(|factor| monomial.contains(factor)) {
        return None;
    }
    let mut left = monomial.to_vec();
    for factor in factors {
        left.remove(left.iter().position(|atom| atom == factor)?);
    }
    Some(left)
}

impl From<i128> for Poly {
    fn from(constant: i128) -> Self {
        Self::term(Vec::new(), constant)
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Self {
        Self::term(vec![atom], 1)
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Self {
        poly.clone()
    }
}

/// The right operand of arithmetic, which is only read.
pub trait Operand: Into<Poly> {
    fn read<R>(self, reader: impl FnOnce(&Poly) -> R) -> R {
        reader(&self.into())
    }
}

impl Operand for i128 {}
impl Operand for Atom {}
impl Operand for Poly {}

impl Operand for &Poly {
    fn read<R>(self, reader: impl FnOnce(&Poly) -> R) -> R {
        reader(self)
    }
}

macro_rules! arithmetic {
    ($($operand:ty),*) => {$(
        impl<T: Operand> Add<T> for $operand {
            type Output = Poly;

            fn add(self, other: T) -> Poly {
                other.read(|other| Poly::from(self).plus(other, 1))
            }
        }

        impl<T: Operand> Sub<T> for $operand {
            type Output = Poly;

            fn sub(self, other: T) -> Poly {
                other.read(|other| Poly::from(self).plus(other, -1))
            }
        }

        impl<T: Operand> Mul<T> for $operand {
            type Output = Poly;

            fn mul(self, other: T) -> Poly {
                other.read(|other| self.times(other))
            }
        }

        impl Neg for $operand {
            type Output = Poly;

            fn neg(self) -> Poly {
                let mut negated = Poly::from(self);
                negated.terms.iter_mut().for_each(|(_, coefficient)| *coefficient = -*coefficient);
                negated
            }
        }
    )*};
}

arithmetic!(Poly, &Poly);
