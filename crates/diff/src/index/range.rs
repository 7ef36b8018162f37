//! Interval arithmetic.

use super::atom::Reading;
use super::{Atom, Derived, Id, Poly, Unknown};

/// No device runs more work-items of a group, or more groups, along one dimension.
const MAX_LOCAL_SIZE: i128 = 1 << 16;
const MAX_GROUPS: i128 = 1 << 40;

/// Stands for any greater magnitude, and absorbs what is added to it.
const INFINITY: i128 = 1 << 120;

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    const ANY: Self = Self { low: -INFINITY, high: INFINITY };

    pub fn new(low: i128, high: i128) -> Self {
        let finite = |end: i128| end.clamp(-INFINITY, INFINITY);
        Self { low: finite(low).min(INFINITY - 1), high: finite(high).max(1 - INFINITY) }
    }

    pub fn of_type(bits: u32, signed: bool) -> Self {
        let low = if signed { -(1 << (bits - 1)) } else { 0 };
        Self::new(low, low + (1 << bits) - 1)
    }

    pub fn magnitude(self) -> i128 {
        self.high.max(-self.low)
    }

    fn plus(self, other: Self) -> Self {
        let sum = |a, b, end: i128| if a == end || b == end { end } else { a + b };
        Self::new(sum(self.low, other.low, -INFINITY), sum(self.high, other.high, INFINITY))
    }

    fn times(self, other: Self) -> Self {
        let [a, b] =
            [self.low, self.high].map(|x| [other.low, other.high].map(|y| x.saturating_mul(y)));
        Self::new(a[0].min(a[1]).min(b[0]).min(b[1]), a[0].max(a[1]).max(b[0]).max(b[1]))
    }
}

impl Reading {
    pub(super) fn range(self) -> Range {
        Range::of_type(self.bits, self.signed)
    }
}

impl Poly {
    /// What it may be, in any launch.
    pub fn range(&self) -> Range {
        self.range_given(None)
    }

    /// What it may be while every argument and size is in `sample`, if there is one.
    pub(super) fn range_given(&self, sample: Option<Range>) -> Range {
        let zero = if self.is_lost() { Range::ANY } else { Range::new(0, 0) };
        self.terms().fold(zero, |sum, (monomial, coefficient)| {
            let factors = monomial.iter().map(|atom| atom.range(sample));
            sum.plus(factors.fold(Range::new(coefficient, coefficient), Range::times))
        })
    }
}

impl Atom {
    fn range(&self, sample: Option<Range>) -> Range {
        match self {
            Self::Argument(reading) => sample.unwrap_or(reading.range()),
            Self::LocalSize(_) => sample.unwrap_or(Range::new(1, MAX_LOCAL_SIZE)),
            Self::NumGroups(_) => sample.unwrap_or(Range::new(1, MAX_GROUPS)),
            Self::Own(unknown) | Self::Other(unknown) => match *unknown {
                Unknown::Opaque(reading) => reading.range(),
                Unknown::Id(Id::Local, _) => Range::new(0, MAX_LOCAL_SIZE - 1),
                Unknown::Id(Id::Group, _) => Range::new(0, MAX_GROUPS - 1),
                Unknown::Id(Id::Global, _) => Range::new(0, MAX_LOCAL_SIZE * MAX_GROUPS - 1),
                Unknown::Trip(_) => Range::new(0, INFINITY),
                Unknown::Unit(count) => Range::new(0, i128::from(count) - 1),
            },
            Self::Derived(derived) => derived.range(sample),
        }
    }
}

impl Derived {
    fn range(&self, sample: Option<Range>) -> Range {
        let [.., a, b] = self.operands() else { return Range::ANY };
        let (a, b) = (a.range_given(sample), b.range_given(sample));
        match (self, self.as_extremum()) {
            (Self::Quotient(_), _) if a.magnitude() >= INFINITY => {
                Range::new(a.low.min(0), INFINITY)
            }
            (Self::Quotient(_), _) => {
                let ends = |x: i128| [b.low, b.high].map(|divisor| x.div_euclid(divisor.max(1)));
                let (low, high) = (ends(a.low), ends(a.high));
                Range::new(low[0].min(low[1]), high[0].max(high[1]))
            }
            (Self::Remainder(_), _) if b.high >= INFINITY => Range::new(0, INFINITY),
            (Self::Remainder(_), _) => Range::new(0, b.high.max(1) - 1),
            (_, Some((1, ..))) => Range::new(a.low.min(b.low), a.high.min(b.high)),
            (_, Some(_)) => Range::new(a.low.max(b.low), a.high.max(b.high)),
            (_, None) => Range::new(a.low.min(b.low), a.high.max(b.high)),
        }
    }
}
