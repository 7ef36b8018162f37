//! The values that come out of a branch or a loop.
//!
//! `C` is the type of the condition: `bool` if the host decides, and `Expr<bool>` if each site does.

use super::{LeftTraced, Plain, RightTraced};
use crate::trace::Term;
use crate::{Expr, Field, Operand};

/// What variables of the kernel can hold.
pub trait Merge {
    type Merged;

    fn terms(&self) -> Vec<Term>;

    fn merged(next: &mut impl FnMut() -> Term) -> Self::Merged;
}

impl<O: Operand> Merge for O {
    type Merged = Expr<O::Value>;

    fn terms(&self) -> Vec<Term> {
        vec![self.term()]
    }

    fn merged(next: &mut impl FnMut() -> Term) -> Self::Merged {
        Expr::of(next())
    }
}

impl<T: Merge, const N: usize> Merge for [T; N] {
    type Merged = [T::Merged; N];

    fn terms(&self) -> Vec<Term> {
        self.iter().flat_map(T::terms).collect()
    }

    fn merged(next: &mut impl FnMut() -> Term) -> Self::Merged {
        std::array::from_fn(|_| T::merged(next))
    }
}

impl Merge for () {
    type Merged = ();

    fn terms(&self) -> Vec<Term> {
        Vec::new()
    }

    fn merged(_: &mut impl FnMut() -> Term) {}
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*)),*) => {$(
        impl<$($part: Merge),*> Merge for ($($part),*) {
            type Merged = ($($part::Merged),*);

            fn terms(&self) -> Vec<Term> {
                [$(self.$index.terms()),*].concat()
            }

            fn merged(next: &mut impl FnMut() -> Term) -> Self::Merged {
                ($($part::merged(next)),*)
            }
        }
    )*};
}

tuples!((A 0, B 1), (A 0, B 1, C 2), (A 0, B 1, C 2, D 3));

fn read<T: Merge>(variables: &[Term]) -> T::Merged {
    let mut values = variables.iter().map(|variable| variable.get());
    T::merged(&mut || values.next().expect("a value of this type declared the variables"))
}

#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot differ between sites",
    label = "this differs between sites, and the code under it gives or changes a `{Self}`",
    note = "numbers, tensors and `bool`s can, and so can tuples and arrays of them"
)]
pub trait Arm<C> {
    fn arm_terms(&self) -> Vec<Term> {
        Vec::new()
    }
}

impl<T: ?Sized> Arm<bool> for T {}

#[diagnostic::do_not_recommend]
impl<T: Merge> Arm<Expr<bool>> for T {
    fn arm_terms(&self) -> Vec<Term> {
        self.terms()
    }
}

#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot differ between sites",
    label = "this differs between sites, and the code under it changes a `{Self}`"
)]
pub trait Variable<C>: Arm<C> {
    fn restore(&mut self, _variables: &[Term]) {}
}

impl<T: ?Sized> Variable<bool> for T {}

/// The trace orders the writes to a field by itself.
#[diagnostic::do_not_recommend]
impl<T> Variable<Expr<bool>> for Field<T> {}
#[diagnostic::do_not_recommend]
impl<T> Arm<Expr<bool>> for Field<T> {}

#[diagnostic::do_not_recommend]
impl<T: Merge<Merged = T>> Variable<Expr<bool>> for T {
    fn restore(&mut self, variables: &[Term]) {
        *self = read::<T>(variables);
    }
}

#[diagnostic::on_unimplemented(message = "the arms of this `if` give `{Self}` and `{Second}`")]
pub trait Join<Second, C, Kind>: Sized {
    type Joined;

    fn join(first: Option<Self>, second: Option<Second>, variables: &[Term]) -> Self::Joined;
}

#[diagnostic::do_not_recommend]
impl<A: Merge, B: Merge<Merged = A::Merged>> Join<B, Expr<bool>, Plain> for A {
    type Joined = A::Merged;

    fn join(_: Option<A>, _: Option<B>, variables: &[Term]) -> A::Merged {
        read::<A>(variables)
    }
}

fn taken<T>(first: Option<T>, second: Option<T>) -> T {
    first.or(second).expect("the host runs one arm")
}

#[diagnostic::do_not_recommend]
impl<T> Join<T, bool, Plain> for T {
    type Joined = T;

    fn join(first: Option<T>, second: Option<T>, _: &[Term]) -> T {
        taken(first, second)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Operand<Value = T>> Join<T, bool, LeftTraced> for Expr<T> {
    type Joined = Self;

    fn join(first: Option<Self>, second: Option<T>, _: &[Term]) -> Self {
        taken(first, second.map(|it| Self::of(it.term())))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Operand<Value = T>> Join<Expr<T>, bool, RightTraced> for T {
    type Joined = Expr<T>;

    fn join(first: Option<T>, second: Option<Expr<T>>, _: &[Term]) -> Expr<T> {
        taken(first.map(|it| Expr::of(it.term())), second)
    }
}
