//! Comparisons and `as`.

use kerngrad_ir::Predicate;
use num_traits::AsPrimitive;

use super::{LeftTraced, Plain, RightTraced};
use crate::{Expr, Operand, Real};

macro_rules! comparisons {
    ($name:ident: $plain:ident, $($method:ident $op:tt |$a:ident, $b:ident| $traced:expr;)*) => {
        #[diagnostic::on_unimplemented(
            message = "a loop cannot compare `{Self}` with `{Right}`",
            note = "values that differ between sites must be real numbers of one type"
        )]
        pub trait $name<Right: ?Sized, Kind> {
            type Truth;
            $(fn $method(&self, other: &Right) -> Self::Truth;)*
        }

        impl<A: $plain<B> + ?Sized, B: ?Sized> $name<B, Plain> for A {
            type Truth = bool;
            $(fn $method(&self, other: &B) -> bool {
                self $op other
            })*
        }

        #[diagnostic::do_not_recommend]
        impl<R: Real, B: Operand<Value = R>> $name<B, LeftTraced> for Expr<R> {
            type Truth = Expr<bool>;
            $(fn $method(&self, other: &B) -> Expr<bool> {
                let ($a, $b) = (self.term(), other.term());
                Expr::of($traced)
            })*
        }

        #[diagnostic::do_not_recommend]
        impl<R: Real> $name<Expr<R>, RightTraced> for R {
            type Truth = Expr<bool>;
            $(fn $method(&self, other: &Expr<R>) -> Expr<bool> {
                let ($a, $b) = (self.term(), other.term());
                Expr::of($traced)
            })*
        }

        $(pub fn $method<A: $name<B, Kind> + ?Sized, B: ?Sized, Kind>(a: &A, b: &B) -> A::Truth {
            a.$method(b)
        })*
    };
}

comparisons! { Equality: PartialEq,
    equal == |a, b| a.compare(Predicate::Eq, b);
    unequal != |a, b| a.compare(Predicate::Ne, b);
}

comparisons! { Order: PartialOrd,
    less < |a, b| a.compare(Predicate::Lt, b);
    less_or_equal <= |a, b| a.compare(Predicate::Le, b);
    greater > |a, b| b.compare(Predicate::Lt, a);
    greater_or_equal >= |a, b| b.compare(Predicate::Le, a);
}

#[diagnostic::on_unimplemented(
    message = "a loop cannot convert `{Self}` to `{Target}` with `as`",
    note = "complex numbers and tensors have `re` and `cast`"
)]
pub trait Cast<Target, Kind> {
    type Output;

    fn cast_to(&self) -> Self::Output;
}

impl<T: AsPrimitive<R>, R: Real> Cast<R, Plain> for T {
    type Output = R;

    fn cast_to(&self) -> R {
        self.as_()
    }
}

impl<T: AsPrimitive<R>, R: Real> Cast<R, LeftTraced> for Expr<T>
where
    Self: Operand,
{
    type Output = Expr<R>;

    fn cast_to(&self) -> Expr<R> {
        Expr::of(self.term().convert(R::SHAPE.scalar))
    }
}

pub fn cast<Target, T: Cast<Target, Kind>, Kind>(value: &T) -> T::Output {
    value.cast_to()
}
