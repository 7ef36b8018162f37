//! Functions of real and complex numbers, under the names that Rust gives them.

use kerngrad_ir::{IntOp, MathFn, Predicate};

use super::{Expr, Operand};
use crate::trace::Term;
use crate::{Complex, Element, Float, Real};

macro_rules! functions {
    ($($name:ident($($other:ident)?) = $function:ident),* $(,)?) => {$(
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        pub fn $name(self $(, $other: impl Operand<Value = R>)?) -> Self {
            Self::of(self.term().math(MathFn::$function, &[$($other.term())?]))
        }
    )*};
}

impl<R: Float> Expr<R> {
    functions! {
        sqrt() = Sqrt, cbrt() = Cbrt, hypot(other) = Hypot, powf(exponent) = Pow,
        exp() = Exp, exp2() = Exp2, exp_m1() = Expm1,
        ln() = Log, log2() = Log2, log10() = Log10, ln_1p() = Log1p,
        sin() = Sin, cos() = Cos, tan() = Tan,
        asin() = Asin, acos() = Acos, atan() = Atan, atan2(other) = Atan2,
        sinh() = Sinh, cosh() = Cosh, tanh() = Tanh,
        asinh() = Asinh, acosh() = Acosh, atanh() = Atanh,
        floor() = Floor, ceil() = Ceil, round() = Round, trunc() = Trunc,
        copysign(sign) = Copysign,
    }

    /// The error function.
    pub fn erf(self) -> Self {
        Self::of(self.term().math(MathFn::Erf, &[]))
    }

    /// One with its sign. Unlike [`f64::signum`], it gives that for NaN too.
    pub fn signum(self) -> Self {
        Self::of(self.term().number(1.0)).copysign(self)
    }

    /// One over it.
    pub fn recip(self) -> Self {
        Self::of(self.term().number(1.0).over(self.term()))
    }

    /// A whole power, by multiplication. Each exponent makes a kernel of its own.
    pub fn powi(self, exponent: i32) -> Self {
        let (base, bits) = (self.term(), exponent.unsigned_abs());
        let Some(highest) = bits.checked_ilog2() else { return Self::of(base.number(1.0)) };
        let power = Self::of((0..highest).rev().fold(base, |power, bit| match bits >> bit & 1 {
            0 => power.times(power),
            _ => power.times(power).times(base),
        }));
        if exponent < 0 { power.recip() } else { power }
    }

    /// The complex number of modulus one with this argument.
    pub fn cis(self) -> Expr<Complex<R>> {
        Expr::complex(self.cos(), self.sin())
    }
}

impl<R: Real> Expr<R> {
    fn apply(self, float: MathFn, int: IntOp, others: &[Term]) -> Self {
        Self::of(match R::SHAPE.scalar.is_float() {
            true => self.term().math(float, others),
            false => self.term().int(int, others),
        })
    }

    /// The absolute value.
    pub fn abs(self) -> Self {
        self.apply(MathFn::Fabs, IntOp::Abs, &[])
    }

    /// The lesser of the two.
    pub fn min(self, other: impl Operand<Value = R>) -> Self {
        self.apply(MathFn::Fmin, IntOp::SMin, &[other.term()])
    }

    /// The greater of the two.
    pub fn max(self, other: impl Operand<Value = R>) -> Self {
        self.apply(MathFn::Fmax, IntOp::SMax, &[other.term()])
    }

    /// The nearest number from `low` to `high`. NaN stays NaN.
    pub fn clamp(self, low: impl Operand<Value = R>, high: impl Operand<Value = R>) -> Self {
        let (own, low, high) = (self.term(), low.term(), high.term());
        let capped = high.compare(Predicate::Lt, own).select(high, own);
        Self::of(own.compare(Predicate::Lt, low).select(low, capped))
    }

    /// The remainder that is not negative.
    #[track_caller]
    pub fn rem_euclid(self, divisor: impl Operand<Value = R>) -> Self {
        let divisor = Self::of(divisor.term());
        let rest = self.term().remainder(divisor.term());
        let is_negative = rest.compare(Predicate::Lt, rest.number(0.0));
        Self::of(is_negative.select(rest.plus(divisor.abs().term()), rest))
    }
}

impl<R: Float> Expr<Complex<R>> {
    /// The number with these real and imaginary parts.
    pub fn complex(re: impl Operand<Value = R>, im: impl Operand<Value = R>) -> Self {
        Self::of(Term::joined(&[re.term(), im.term()], Complex::<R>::SHAPE))
    }

    /// The modulus.
    pub fn abs(self) -> Expr<R> {
        Expr::of(self.term().modulus())
    }

    /// The argument, from −π to π.
    pub fn arg(self) -> Expr<R> {
        self.im().atan2(self.re())
    }

    /// The exponential.
    pub fn exp(self) -> Self {
        Self::of(self.re().exp().term().times(self.im().cis().term()))
    }

    /// The principal logarithm.
    pub fn ln(self) -> Self {
        Self::complex(self.abs().ln(), self.arg())
    }

    /// The principal square root.
    pub fn sqrt(self) -> Self {
        let half = Expr::<R>::of(self.arg().term().times(self.term().number(0.5)));
        Self::of(self.abs().sqrt().term().times(half.cis().term()))
    }
}
