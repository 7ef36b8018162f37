//! Arithmetic and logic, and the types that they give.

use std::iter::{Product, Sum};
use std::ops::*;

use kerngrad_ir::IntOp;

use super::{Expr, Operand};
use crate::trace::Term;
use crate::{Complex, Element, Float, Matrix, Numeric, Real, Vector};

/// The types that a loop can add and subtract. A number added to a matrix is a multiple of the
/// identity.
#[diagnostic::on_unimplemented(
    message = "a loop cannot add or subtract `{Self}` and `{Right}`",
    note = "precisions do not mix: convert with `as` or `cast`",
    note = "a `Field` or a `Scalar` gives its value when it is indexed by a site: `a[x]`"
)]
pub trait Plus<Right: Element>: Element {
    /// The type of the sum.
    type Sum: Element;
}

/// The types that a loop can multiply.
#[diagnostic::on_unimplemented(
    message = "a loop cannot multiply `{Self}` by `{Right}`",
    note = "precisions do not mix: convert with `as` or `cast`",
    note = "a `Field` or a `Scalar` gives its value when it is indexed by a site: `a[x]`",
    note = "for two vectors, use `inner` or `outer`"
)]
pub trait Times<Right: Element>: Element {
    /// The type of the product.
    type Product: Element;
}

/// The type in which two numbers meet.
pub trait Meets<Right>: Numeric {
    type Both: Numeric;
}

impl<R: Real> Meets<R> for R {
    type Both = R;
}

impl<R: Float> Meets<Complex<R>> for R {
    type Both = Complex<R>;
}

impl<R: Float> Meets<R> for Complex<R> {
    type Both = Self;
}

impl<R: Float> Meets<Self> for Complex<R> {
    type Both = Self;
}

macro_rules! rules {
    ($name:ident::$output:ident: $([$($n:ident)?] $left:ty, $right:ty => $result:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<A: Meets<B>, B: Numeric $(, const $n: usize)?> $name<$right> for $left {
            type $output = $result;
        }
    )*};
}

rules! { Plus::Sum:
    [] A, B => A::Both;
    [N] Vector<A, N>, Vector<B, N> => Vector<A::Both, N>;
    [N] Matrix<A, N>, Matrix<B, N> => Matrix<A::Both, N>;
    [N] Matrix<A, N>, B => Matrix<A::Both, N>;
    [N] A, Matrix<B, N> => Matrix<A::Both, N>;
}

rules! { Times::Product:
    [] A, B => A::Both;
    [N] Vector<A, N>, B => Vector<A::Both, N>;
    [N] A, Vector<B, N> => Vector<A::Both, N>;
    [N] Matrix<A, N>, B => Matrix<A::Both, N>;
    [N] A, Matrix<B, N> => Matrix<A::Both, N>;
    [N] Matrix<A, N>, Vector<B, N> => Vector<A::Both, N>;
    [N] Matrix<A, N>, Matrix<B, N> => Matrix<A::Both, N>;
}

/// Rust allows no blanket for the left operand, so each kind of plain value is listed.
macro_rules! operator {
    ($name:ident::$method:ident, $assign:ident::$assign_method:ident, $apply:expr,
     $rule:ident::$output:ident, $right:ident) => {
        impl<T: $rule<B::Value>, B: Operand<Value: $right>> $name<B> for Expr<T> {
            type Output = Expr<T::$output>;

            #[track_caller]
            fn $method(self, other: B) -> Self::Output {
                Expr::of($apply(self.term(), other.term()))
            }
        }

        impl<T: $rule<B::Value, $output = T>, B: Operand<Value: $right>> $assign<B> for Expr<T> {
            #[track_caller]
            fn $assign_method(&mut self, other: B) {
                *self = self.$method(other);
            }
        }

        operator!($name::$method, $apply, $rule::$output, $right:
            [] f32, [] f64, [] i32, [] i64, [R: Float] Complex<R>,
            [A: Numeric, const N: usize] Vector<A, N>, [A: Numeric, const N: usize] Matrix<A, N>);
    };
    ($name:ident::$method:ident, $apply:expr, $rule:ident::$output:ident, $right:ident:
     $([$($generics:tt)*] $left:ty),*) => {$(
        impl<T: $right, $($generics)*> $name<Expr<T>> for $left where $left: $rule<T> {
            type Output = Expr<<$left as $rule<T>>::$output>;

            #[track_caller]
            fn $method(self, other: Expr<T>) -> Self::Output {
                Expr::of($apply(self.term(), other.term()))
            }
        }
    )*};
}

operator!(Add::add, AddAssign::add_assign, Term::plus, Plus::Sum, Element);
operator!(Sub::sub, SubAssign::sub_assign, Term::minus, Plus::Sum, Element);
operator!(Mul::mul, MulAssign::mul_assign, Term::times, Times::Product, Element);
operator!(Div::div, DivAssign::div_assign, Term::over, Times::Product, Numeric);

/// An operator whose operands and result have one type.
macro_rules! closed {
    ($name:ident::$method:ident, $assign:ident::$assign_method:ident,
     |$a:ident, $b:ident| $result:expr, $($ty:ty),*) => {$(
        impl<B: Operand<Value = $ty>> $name<B> for Expr<$ty> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: B) -> Self {
                let ($a, $b) = (self.term(), other.term());
                Self::of($result)
            }
        }

        impl<B: Operand<Value = $ty>> $assign<B> for Expr<$ty> {
            #[track_caller]
            fn $assign_method(&mut self, other: B) {
                *self = self.$method(other);
            }
        }

        impl $name<Expr<$ty>> for $ty {
            type Output = Expr<$ty>;

            #[track_caller]
            fn $method(self, other: Expr<$ty>) -> Expr<$ty> {
                Expr::from(self).$method(other)
            }
        }
    )*};
}

closed!(Rem::rem, RemAssign::rem_assign, |a, b| a.remainder(b), f32, f64, i32, i64);
closed!(
    BitAnd::bitand,
    BitAndAssign::bitand_assign,
    |a, b| a.int(IntOp::And, &[b]),
    bool,
    i32,
    i64
);
closed!(BitOr::bitor, BitOrAssign::bitor_assign, |a, b| a.int(IntOp::Or, &[b]), bool, i32, i64);
closed!(
    BitXor::bitxor,
    BitXorAssign::bitxor_assign,
    |a, b| a.int(IntOp::Xor, &[b]),
    bool,
    i32,
    i64
);
closed!(Shl::shl, ShlAssign::shl_assign, |a, b| shifted(a, IntOp::Shl, b), i32, i64);
closed!(Shr::shr, ShrAssign::shr_assign, |a, b| shifted(a, IntOp::SShr, b), i32, i64);

/// The amount wraps, as in `wrapping_shl`.
fn shifted(value: Term, op: IntOp, amount: Term) -> Term {
    let mask = value.number((value.shape.scalar.bits() - 1).into());
    value.int(op, &[amount.int(IntOp::And, &[mask])])
}

impl<T: Element> Neg for Expr<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::of(self.term().negated())
    }
}

impl<T: Not> Not for Expr<T>
where
    Self: Operand,
{
    type Output = Self;

    fn not(self) -> Self {
        Self::of(self.term().int(IntOp::Not, &[]))
    }
}

impl<T: Element> Sum for Expr<T> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.map(Operand::term).reduce(Term::plus).map_or_else(Self::zero, Self::of)
    }
}

impl<T: Times<T, Product = T>> Product for Expr<T> {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).unwrap_or_else(Self::identity)
    }
}
