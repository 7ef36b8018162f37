//! Values with operators, so that a rule reads like its formula.

use std::cell::RefCell;
use std::ops;

use kerngrad_ir::{Accuracy, Builder, Constant, IntOp, MathFn, Op, Predicate, Scalar, Type, Value};

use super::derivative_type;

/// Where terms put their instructions, and how exact their built-ins must be.
pub struct Writer<'a> {
    builder: RefCell<Builder<'a>>,
    accuracy: Accuracy,
}

impl<'a> Writer<'a> {
    pub fn new(b: &'a mut Builder, accuracy: Accuracy) -> Self {
        Self { builder: RefCell::new(b.at(b.region)), accuracy }
    }

    pub fn term(&'a self, value: Value) -> Term<'a> {
        Term { writer: self, value }
    }

    /// A primal value, in the precision of its derivative.
    pub fn widened(&'a self, value: Value) -> Term<'a> {
        let term = self.term(value);
        derivative_type(term.ty()).scalar().map_or(term, |scalar| term.convert(scalar))
    }
}

#[derive(Clone, Copy)]
pub struct Term<'a> {
    writer: &'a Writer<'a>,
    pub value: Value,
}

/// A term, or a number that takes the type of the term it meets.
pub trait Operand<'a>: Copy {
    fn like(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn like(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn like(self, other: Term<'a>) -> Term<'a> {
        let ty = other.ty();
        other.build(|b| if ty.is_float() { b.float(ty, self) } else { b.int(ty, self as i64) })
    }
}

impl<'a> Term<'a> {
    pub fn build(self, build: impl FnOnce(&mut Builder) -> Value) -> Self {
        Self { value: build(&mut self.writer.builder.borrow_mut()), ..self }
    }

    pub fn ty(self) -> Type {
        self.writer.builder.borrow().ty(self.value)
    }

    pub fn constant(self) -> Option<f64> {
        let constant = self.writer.builder.borrow().f.as_constant(self.value);
        constant.map(|constant: Constant| constant.real().unwrap_or(constant.signed() as f64))
    }

    pub fn is_approximate(self) -> bool {
        self.writer.accuracy != Accuracy::Full
    }

    pub fn convert(self, scalar: Scalar) -> Self {
        self.build(|b| b.convert(self.value, scalar))
    }

    /// A built-in of this term and `rest`, as approximate as the primal where it has such a form.
    pub fn with(self, function: MathFn, rest: &[Self]) -> Self {
        use MathFn::*;
        let has_fast_form = matches!(function, Cos | Length | Log | Powr | Recip | Rsqrt | Sin);
        let accuracy = if has_fast_form { self.writer.accuracy } else { Accuracy::Full };
        let args: Vec<Value> = [self].iter().chain(rest).map(|term| term.value).collect();
        self.build(|b| b.math_with(function, accuracy, &args))
    }

    pub fn apply(self, function: MathFn) -> Self {
        self.with(function, &[])
    }

    pub fn recip(self) -> Self {
        // A constant's reciprocal should fold; any other need not be correctly rounded.
        if self.writer.builder.borrow().f.as_constant(self.value).is_none() {
            return self.apply(MathFn::Recip);
        }
        let one = 1.0.like(self);
        self.build(|b| b.div(one.value, self.value))
    }

    pub fn squared(self) -> Self {
        self * self
    }

    /// The product, but zero where this term is, whatever `factor` is.
    pub fn scale(self, factor: Self) -> Self {
        match factor.constant().filter(|factor| factor.is_finite()) {
            Some(factor) => self.times(factor),
            None => self.build(|b| b.scale(self.value, factor.value)),
        }
    }

    /// The product with a number, which joins one that this term was just multiplied by.
    pub fn times(self, factor: f64) -> Self {
        let earlier = match self.writer.builder.borrow().f.definition(self.value) {
            Some((Op::Mul, &[value, by])) => {
                Some((Self { value, ..self }, Self { value: by, ..self }))
            }
            _ => None,
        };
        let joined = earlier.and_then(|(term, by)| Some((term, by.constant()? * factor)));
        let (term, factor) =
            joined.filter(|&(_, both)| (both as f32).is_normal()).unwrap_or((self, factor));
        term * factor
    }

    /// Zero by convention where `condition` holds.
    pub fn zero_where(self, condition: Self) -> Self {
        let ty = self.ty();
        self.build(|b| b.value(Op::ZeroWhere, &[condition.value, self.value], ty))
    }

    /// Says where this slope is infinite, which higher derivatives need to know.
    pub fn infinite_where(self, condition: Self) -> Self {
        f64::INFINITY.like(self).or_else(condition, self)
    }

    /// This term, which must be zero, with no finite derivative.
    pub fn steep_zero(self) -> Self {
        self.scale(f64::NAN.like(self))
    }

    /// This term where `condition` holds, and `other` elsewhere.
    pub fn or_else(self, condition: Self, other: impl Operand<'a>) -> Self {
        let other = other.like(self);
        self.build(|b| b.select(condition.value, self.value, other.value))
    }

    pub fn only_where(self, condition: Self) -> Self {
        self.or_else(condition, 0.0)
    }

    pub fn except_where(self, condition: Self) -> Self {
        0.0.like(self).or_else(condition, self)
    }

    pub fn negated_where(self, condition: Self) -> Self {
        (-self).or_else(condition, self)
    }

    fn compare(self, predicate: Predicate, other: impl Operand<'a>) -> Self {
        let other = other.like(self);
        self.build(|b| b.compare(predicate, self.value, other.value))
    }

    pub fn equals(self, other: impl Operand<'a>) -> Self {
        self.compare(Predicate::Eq, other)
    }

    pub fn below(self, other: impl Operand<'a>) -> Self {
        self.compare(Predicate::Lt, other)
    }

    pub fn at_most(self, other: impl Operand<'a>) -> Self {
        self.compare(Predicate::Le, other)
    }

    pub fn splat(self, lanes: u8) -> Self {
        self.build(|b| b.splat(self.value, lanes))
    }

    pub fn lane_sum(self) -> Self {
        self.build(|b| {
            let lanes = b.lanes(self.value);
            lanes[1..].iter().fold(lanes[0], |sum, &lane| b.add(sum, lane))
        })
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident => $op:expr),*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Term<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let (other, ty) = (other.like(self), self.ty());
                self.build(|b| b.value($op, &[self.value, other.value], ty))
            }
        }

        impl<'a> ops::$name<Term<'a>> for f64 {
            type Output = Term<'a>;

            fn $method(self, other: Term<'a>) -> Term<'a> {
                ops::$name::$method(self.like(other), other)
            }
        }
    )*};
}

operators!(
    Add::add => Op::Add,
    Sub::sub => Op::Sub,
    Mul::mul => Op::Mul,
    BitAnd::bitand => Op::Int(IntOp::And),
    BitOr::bitor => Op::Int(IntOp::Or),
    BitXor::bitxor => Op::Int(IntOp::Xor)
);

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.build(|b| b.neg(self.value))
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.build(|b| b.not(self.value))
    }
}
