//! Symbolic values whose type is data, and the nodes that make them.

use kerngrad_ir::{self as ir, Constant, Conversion, IntOp, MathFn, Op, Predicate};

use super::graph::{Operation, Pick};
use super::with;
use crate::element::Shape;

pub(crate) const HANDLES: u32 = 1 << 18;

/// Names a node of one trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(pub(crate) u32);

impl Handle {
    /// What an operation gives outside a loop, or once the loop has failed.
    pub(crate) const NONE: Self = Self(HANDLES);
}

/// An [`Expr`](crate::Expr) of any type.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub(crate) handle: Handle,
    pub(crate) shape: Shape,
}

impl Term {
    pub(crate) const BOOL: Shape = Shape::real(ir::Scalar::Bool);
    pub(crate) const I32: Shape = Shape::real(ir::Scalar::I32);

    pub(crate) fn new(operation: Operation, operands: &[Self], shape: Shape) -> Self {
        let handle = with(|trace| trace.push(operation, operands, shape));
        Self { handle: handle.unwrap_or(Handle::NONE), shape }
    }

    pub(crate) fn effect(operation: Operation, operands: &[Self]) {
        Self::new(operation, operands, Self::BOOL);
    }

    /// A constant with `value` in every component.
    pub(crate) fn filled(shape: Shape, value: f64) -> Self {
        let ty = shape.scalar.into();
        let constant = match shape.scalar.is_float() {
            true => Constant::float(ty, value),
            false => Constant::int(ty, value as i64),
        };
        Self::new(Operation::Constant(vec![constant.bits; shape.components()]), &[], shape)
    }

    /// A real constant in its own precision.
    pub(crate) fn number(self, value: f64) -> Self {
        Self::filled(Shape::real(self.shape.scalar), value)
    }

    pub(crate) fn arrange(
        parts: &[Self],
        shape: Shape,
        picks: impl IntoIterator<Item = Pick>,
    ) -> Self {
        Self::new(Operation::Arrange(picks.into_iter().collect()), parts, shape)
    }

    /// The components of the parts, one after another.
    pub(crate) fn joined(parts: &[Self], shape: Shape) -> Self {
        Self::arrange(parts, shape, (0..shape.components()).map(Pick::Same))
    }

    /// Seen as a row of pieces of this shape, the one at `index`.
    pub(crate) fn piece(self, shape: Shape, index: usize) -> Self {
        let first = index * shape.components();
        Self::arrange(&[self], shape, (first..first + shape.components()).map(Pick::Same))
    }

    /// Applies `op` with `self` as the first operand.
    pub(crate) fn map(self, op: Op, others: &[Self]) -> Self {
        Self::new(Operation::Map(op), &[&[self], others].concat(), self.shape)
    }

    pub(crate) fn math(self, function: MathFn, others: &[Self]) -> Self {
        self.map(Op::Math(function, ir::Accuracy::Full), others)
    }

    pub(crate) fn int(self, op: IntOp, others: &[Self]) -> Self {
        self.map(Op::Int(op), others)
    }

    pub(crate) fn compare(self, predicate: Predicate, other: Self) -> Self {
        Self::new(Operation::Map(Op::Compare(predicate)), &[self, other], Self::BOOL)
    }

    pub(crate) fn select(self, then: Self, otherwise: Self) -> Self {
        Self::new(Operation::Map(Op::Select), &[self, then, otherwise], then.shape)
    }

    /// As Rust's `as` does it.
    pub(crate) fn convert(self, scalar: ir::Scalar) -> Self {
        let conversion = Conversion {
            from_signed: self.shape.scalar != ir::Scalar::Bool,
            saturate: self.shape.scalar.is_float() && scalar.is_int(),
            ..Conversion::SIGNED
        };
        if scalar == self.shape.scalar {
            return self;
        }
        // PoCL saturates NaN to the least integer, and not to zero.
        let shape = Shape { scalar: ir::Scalar::Bool, ..self.shape };
        let is_nan = || Self::new(Operation::Map(Op::Compare(Predicate::Ne)), &[self, self], shape);
        let value = if conversion.saturate {
            is_nan().select(Self::filled(self.shape, 0.0), self)
        } else {
            self
        };
        Self::new(Operation::Map(Op::Convert(conversion)), &[value], Shape { scalar, ..self.shape })
    }

    pub(crate) fn declare(self) -> Self {
        Self::new(Operation::Declare, &[self], self.shape)
    }

    pub(crate) fn get(self) -> Self {
        Self::new(Operation::Get, &[self], self.shape)
    }

    pub(crate) fn set(self, value: Self) {
        Self::effect(Operation::Set, &[self, value]);
    }

    /// Applies `step` to it, in a loop of the kernel, for each index below `trips`.
    pub(crate) fn iterate(self, trips: Self, step: impl FnOnce(Self, Self) -> Self) -> Self {
        let variable = self.declare();
        let index = Self::new(Operation::For, &[trips.number(0.0), trips], trips.shape);
        variable.set(step(variable.get(), index));
        Self::effect(Operation::End, &[]);
        variable.get()
    }
}
