//! The indeterminates of polynomials.

use std::rc::Rc;

use kerngrad_ir::{Inst, Value};

use super::{Poly, Range};

/// Later variants vary faster, and proofs eliminate them first.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Argument(Reading),
    LocalSize(u8),
    NumGroups(u8),
    Own(Unknown),
    /// The same quantity at a second access, perhaps in another work-item.
    Other(Unknown),
    Derived(Rc<Derived>),
}

/// An integer value, read as signed or unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reading {
    pub value: Value,
    pub bits: u32,
    pub signed: bool,
}

/// A number that the host does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unknown {
    Opaque(Reading),
    Id(Id, u8),
    /// Which index of a `For`, or which trip of a `Loop`, counted from zero.
    Trip(Inst),
    /// Which of the so many units that an access touches.
    Unit(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Id {
    Group,
    Local,
    Global,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Derived {
    /// Rounded down. The divisor is positive, as is that of a remainder.
    Quotient([Poly; 2]),
    Remainder([Poly; 2]),
    /// `[test, a, b]`: `a` if the test is at least zero, else `b`.
    Choice([Poly; 3]),
}

impl Derived {
    pub fn operands(&self) -> &[Poly] {
        match self {
            Self::Quotient(operands) | Self::Remainder(operands) => operands,
            Self::Choice(operands) => operands,
        }
    }

    fn map(&self, change: impl Fn(&Poly) -> Poly) -> Poly {
        match self {
            Self::Quotient([a, b]) => change(a).quotient(&change(b)),
            Self::Remainder([a, b]) => change(a).remainder(&change(b)),
            Self::Choice([test, a, b]) => change(test).choose(&change(a), &change(b)),
        }
    }

    /// For a minimum 1, and for a maximum -1, with the two candidates.
    pub fn as_extremum(&self) -> Option<(i128, &Poly, &Poly)> {
        let Self::Choice([test, a, b]) = self else { return None };
        let is_test = |sign: &i128| {
            let slack = ((b - a) * *sign - test).as_constant();
            matches!(slack, Some(0 | 1))
        };
        [1, -1].into_iter().find(is_test).map(|sign| (sign, a, b))
    }
}

impl Atom {
    pub fn id(id: Id, dimension: u8) -> Self {
        Self::Own(Unknown::Id(id, dimension))
    }

    pub fn trip(inst: Inst) -> Self {
        Self::Own(Unknown::Trip(inst))
    }

    pub fn as_derived(&self) -> Option<&Derived> {
        match self {
            Self::Derived(derived) => Some(derived),
            _ => None,
        }
    }

    /// Whether `test` holds for this atom, or for any that it is derived from.
    pub fn involves(&self, test: &impl Fn(&Atom) -> bool) -> bool {
        let operands = self.as_derived().map_or(&[][..], Derived::operands);
        test(self) || operands.iter().any(|operand| operand.involves(test))
    }

    pub fn is_size(&self) -> bool {
        matches!(self, Self::LocalSize(_) | Self::NumGroups(_))
    }

    pub fn is_known_to_host(&self) -> bool {
        !self.involves(&|atom| matches!(atom, Self::Own(_) | Self::Other(_)))
    }

    pub(super) fn depth(&self) -> usize {
        let operands = self.as_derived().map_or(&[][..], Derived::operands);
        operands.iter().flat_map(Poly::atoms).map(|atom| atom.depth() + 1).max().unwrap_or(0)
    }

    /// How many atoms it is written with.
    fn size(&self) -> usize {
        let operands = self.as_derived().map_or(&[][..], Derived::operands);
        1 + operands.iter().flat_map(Poly::atoms).map(Self::size).sum::<usize>()
    }

    pub(super) fn substitute(&self, rule: &impl Fn(&Atom) -> Option<Poly>) -> Poly {
        rule(self).unwrap_or_else(|| match self {
            Self::Derived(derived) => derived.map(|operand| operand.substitute(rule)),
            _ => self.clone().into(),
        })
    }
}

/// Derived atoms nest no deeper than this.
const MAX_DEPTH: usize = 5;
/// A choice repeats its candidates in its test, so a chain of clamps grows exponentially.
const MAX_SIZE: usize = 128;

impl Poly {
    fn derived(derived: Derived) -> Self {
        let is_lost = derived.operands().iter().any(Self::is_lost);
        let atom = Atom::Derived(Rc::new(derived));
        let is_large = atom.depth() > MAX_DEPTH || atom.size() > MAX_SIZE;
        if is_lost || is_large { Self::lost() } else { atom.into() }
    }

    /// Rounded down; `divisor` must be positive.
    pub fn quotient(&self, divisor: &Self) -> Self {
        match (self.as_constant(), divisor.as_constant()) {
            (Some(a), Some(b @ 1..)) => a.div_euclid(b).into(),
            _ => (self.divide_exactly(divisor)).unwrap_or_else(|| {
                Self::derived(Derived::Quotient([self.clone(), divisor.clone()]))
            }),
        }
    }

    /// What [`Poly::quotient`] leaves.
    pub fn remainder(&self, divisor: &Self) -> Self {
        match (self.as_constant(), divisor.as_constant()) {
            (Some(a), Some(b @ 1..)) => a.rem_euclid(b).into(),
            _ if self.divide_exactly(divisor).is_some() => 0.into(),
            _ => Self::derived(Derived::Remainder([self.clone(), divisor.clone()])),
        }
    }

    /// `a` if this is at least zero, else `b`.
    pub fn choose(&self, a: &Self, b: &Self) -> Self {
        match self.range() {
            _ if a == b => a.clone(),
            Range { low: 0.., .. } => a.clone(),
            Range { high: ..0, .. } => b.clone(),
            _ => Self::derived(Derived::Choice([self.clone(), a.clone(), b.clone()])),
        }
    }

    pub fn least(&self, other: &Self) -> Self {
        (other - self).choose(self, other)
    }

    pub fn greatest(&self, other: &Self) -> Self {
        (self - other).choose(self, other)
    }
}
