//! Tensor algebra, written with the few operations of a graph.

use std::collections::BTreeMap;

use kerngrad_ir::{self as ir, IntOp, MathFn, Op, Predicate};

use super::graph::{Operation, Pick};
use super::{Term, refuse};
use crate::Error;
use crate::element::Shape;

/// The expansion by minors takes 2ⁿ of them.
const MAX_DETERMINANT: usize = 8;
/// Enough for any norm at which an exponential has a correct digit left in `f32`.
const MAX_SQUARINGS: f64 = 32.0;

impl Shape {
    pub(crate) fn entry(self) -> Self {
        Self { rows: 1, cols: 1, ..self }
    }

    pub(crate) fn is_number(self) -> bool {
        self == self.entry()
    }

    /// The components of an entry.
    pub(crate) fn width(self) -> usize {
        self.entry().components()
    }
}

impl Term {
    fn is_float(self) -> bool {
        self.shape.scalar.is_float()
    }

    /// The tensor whose entry `(i, j)` is entry number `source(i, j)` of this one, or else zero.
    fn entries(self, shape: Shape, source: impl Fn(usize, usize) -> Option<usize>) -> Self {
        let picks = (0..shape.components()).map(|component| {
            let (entry, part) = (component / shape.width(), component % shape.width());
            let source = source(entry / shape.cols, entry % shape.cols);
            let source = source.filter(|_| part < self.shape.width());
            source.map_or(Pick::Zero, |source| Pick::Same(source * self.shape.width() + part))
        });
        Self::arrange(&[self], shape, picks)
    }

    /// Makes real entries complex, and a number a multiple of the identity.
    pub(crate) fn widened(self, shape: Shape) -> Self {
        match self.shape.is_number() {
            _ if shape == self.shape => self,
            true => self.entries(shape, |i, j| (i == j).then_some(0)),
            false => self.entries(shape, |i, j| Some(i * shape.cols + j)),
        }
    }

    fn termwise(self, float: Op, int: IntOp, other: Self) -> Self {
        let larger = if self.shape.is_number() { other.shape } else { self.shape };
        let shape = Shape { complex: self.shape.complex || other.shape.complex, ..larger };
        let op = if self.is_float() { float } else { Op::Int(int) };
        self.widened(shape).map(op, &[other.widened(shape)])
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        self.termwise(Op::Add, IntOp::WrappingAdd, other)
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        self.termwise(Op::Sub, IntOp::WrappingSub, other)
    }

    pub(crate) fn negated(self) -> Self {
        Self::arrange(&[self], self.shape, (0..self.shape.components()).map(Pick::Negated))
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let (left, right) = (self.shape, other.shape);
        let extents = match (left.is_number(), right.is_number()) {
            (true, _) => right,
            (_, true) => left,
            _ => Shape { cols: right.cols, ..left },
        };
        let shape = Shape { complex: left.complex || right.complex, ..extents };
        Self::new(Operation::Product, &[self, other], shape)
    }

    #[track_caller]
    pub(crate) fn over(self, number: Self) -> Self {
        if !self.is_float() {
            return self.divided(IntOp::SDiv, number);
        }
        if !number.shape.complex {
            return self.map(Op::Div, &[number]);
        }
        // Dividing twice by the modulus keeps its square from overflowing.
        let modulus = number.modulus();
        self.times(number.conj().over(modulus)).over(modulus)
    }

    #[track_caller]
    pub(crate) fn remainder(self, number: Self) -> Self {
        match self.is_float() {
            true => self.math(MathFn::Fmod, &[number]),
            false => self.divided(IntOp::SRem, number),
        }
    }

    /// Devices trap on a divisor of zero, and on the least integer over −1.
    #[track_caller]
    fn divided(self, op: IntOp, divisor: Self) -> Self {
        let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|value| self.number(value));
        let is_defined = divisor.compare(Predicate::Ne, zero);
        is_defined.require("an integer is divided by zero".into());
        let flips = divisor.compare(Predicate::Eq, minus_one);
        let divisor = flips.select(one, is_defined.select(divisor, one));
        flips.select(self.negated(), self).int(op, &[divisor])
    }

    /// The real parts for zero, and the imaginary ones for one.
    pub(crate) fn part(self, part: usize) -> Self {
        let (shape, width) = (Shape { complex: false, ..self.shape }, self.shape.width());
        let pick = |entry| if part < width { Pick::Same(entry * width + part) } else { Pick::Zero };
        Self::arrange(&[self], shape, (0..shape.components()).map(pick))
    }

    pub(crate) fn modulus(self) -> Self {
        self.part(0).math(MathFn::Hypot, &[self.part(1)])
    }

    pub(crate) fn conj(self) -> Self {
        let pick =
            |at| if at % self.shape.width() == 1 { Pick::Negated(at) } else { Pick::Same(at) };
        Self::arrange(&[self], self.shape, (0..self.shape.components()).map(pick))
    }

    pub(crate) fn transpose(self) -> Self {
        let Shape { rows, cols, .. } = self.shape;
        self.entries(Shape { rows: cols, cols: rows, ..self.shape }, |i, j| Some(j * cols + i))
    }

    pub(crate) fn adjoint(self) -> Self {
        self.transpose().conj()
    }

    pub(crate) fn trace(self) -> Self {
        let diagonal = |i| self.piece(self.shape.entry(), i * (self.shape.cols + 1));
        let total = (0..self.shape.rows).map(diagonal).reduce(Self::plus);
        total.unwrap_or_else(|| Self::filled(self.shape.entry(), 0.0))
    }

    pub(crate) fn inner(self, other: Self) -> Self {
        let column = Shape { rows: self.shape.rows * self.shape.cols, cols: 1, ..self.shape };
        Self::joined(&[self], column).adjoint().times(Self::joined(&[other], column))
    }

    pub(crate) fn norm2(self) -> Self {
        let column = Shape { rows: self.shape.components(), ..Shape::real(self.shape.scalar) };
        let reals = Self::joined(&[self], column);
        reals.inner(reals)
    }

    #[track_caller]
    pub(crate) fn determinant(self) -> Self {
        let (n, entry) = (self.shape.rows, self.shape.entry());
        if n > MAX_DETERMINANT {
            refuse(Error::refused(format!("`det` takes up to {MAX_DETERMINANT} rows, not {n}")));
            return self.piece(entry, 0);
        }
        // The minors of the rows so far, by their set of columns.
        let mut minors = BTreeMap::from([(0_u32, self.number(1.0))]);
        for row in 0..n {
            for (set, minor) in std::mem::take(&mut minors) {
                for col in (0..n).filter(|col| set >> col & 1 == 0) {
                    let term = minor.times(self.piece(entry, row * n + col));
                    let term =
                        if (set >> col).count_ones() % 2 == 1 { term.negated() } else { term };
                    minors
                        .entry(set | 1 << col)
                        .and_modify(|it| *it = it.plus(term))
                        .or_insert(term);
                }
            }
        }
        minors[&((1 << n) - 1)].widened(entry)
    }

    /// The nearest element of su(n) or so(n), or for a number, of u(1).
    pub(crate) fn in_lie_algebra(self, is_traceless: bool) -> Self {
        let skew = self.minus(self.adjoint()).times(self.number(0.5));
        let mean = || skew.trace().times(self.number(1.0 / self.shape.rows as f64));
        if is_traceless { skew.minus(mean()) } else { skew }
    }

    /// Halves the matrix until its norm is at most ¼, sums the series, and squares it back.
    pub(crate) fn matrix_exp(self) -> Self {
        let size = self.norm2().math(MathFn::Fmax, &[self.number(1.0 / 16.0)]);
        let halvings = size.math(MathFn::Log2, &[]).times(self.number(0.5)).plus(self.number(2.0));
        let halvings = halvings.math(MathFn::Ceil, &[]).convert(ir::Scalar::I32);
        let halvings = halvings.int(IntOp::SMin, &[halvings.number(MAX_SQUARINGS)]);
        let small = self.times(self.number(1.0).math(MathFn::Ldexp, &[halvings.negated()]));

        let terms = halvings.number(if self.shape.scalar == ir::Scalar::F32 { 7.0 } else { 12.0 });
        let one = self.number(1.0);
        let series = one.widened(self.shape).iterate(terms, |tail, done| {
            let weight = one.over(terms.minus(done).convert(self.shape.scalar));
            small.times(tail).times(weight).plus(one)
        });
        series.iterate(halvings, |power, _| power.times(power))
    }
}
