//! `let mut` and assignment.

use std::marker::PhantomData;

use super::{LeftTraced, Plain};
use crate::{Element, Expr, Float, Operand};

/// What becomes symbolic when it is declared `mut`. Arrays of integers do not: they are offsets.
pub trait Liftable {
    type Lifted;

    fn lifted(self) -> Self::Lifted;
}

impl<T: Element> Liftable for T {
    type Lifted = Expr<T>;

    fn lifted(self) -> Expr<T> {
        self.into()
    }
}

impl Liftable for bool {
    type Lifted = Expr<bool>;

    fn lifted(self) -> Expr<bool> {
        self.into()
    }
}

impl<T: Element<Real: Float>, const N: usize> Liftable for [T; N] {
    type Lifted = [Expr<T>; N];

    fn lifted(self) -> Self::Lifted {
        self.map(Expr::from)
    }
}

/// Method calls prefer [`Lift`] for it, where that applies, to [`Keep`], which needs one more `&`.
pub struct Probe<T>(PhantomData<T>);

pub fn probe<T>(_: &T) -> Probe<T> {
    Probe(PhantomData)
}

pub struct Lifting;
pub struct Keeping;

pub trait Lift {
    fn kind(&self) -> Lifting {
        Lifting
    }
}

pub trait Keep {
    fn kind(&self) -> Keeping {
        Keeping
    }
}

impl<T: Liftable> Lift for Probe<T> {}
impl<T> Keep for &Probe<T> {}

impl Lifting {
    pub fn apply<T: Liftable>(self, value: T) -> T::Lifted {
        value.lifted()
    }
}

impl Keeping {
    pub fn apply<T>(self, value: T) -> T {
        value
    }
}

#[diagnostic::on_unimplemented(message = "a loop cannot assign `{Value}` to `{Self}`")]
pub trait Assign<Value, Kind> {
    fn assign(&mut self, value: Value);
}

#[diagnostic::do_not_recommend]
impl<T> Assign<T, Plain> for T {
    fn assign(&mut self, value: T) {
        *self = value;
    }
}

#[diagnostic::do_not_recommend]
impl<T: Operand<Value = T>> Assign<T, LeftTraced> for Expr<T> {
    fn assign(&mut self, value: T) {
        *self = Self::of(value.term());
    }
}

pub fn assign<Place: Assign<Value, Kind>, Value, Kind>(place: &mut Place, value: Value) {
    place.assign(value);
}

/// Assignment through an index.
#[diagnostic::on_unimplemented(message = "a loop cannot assign to `{Self}` at an index `{I}`")]
pub trait UpdateAt<I> {
    type Part;

    #[track_caller]
    fn update_at(&mut self, index: I, change: impl FnOnce(&mut Self::Part));
}

impl<T> UpdateAt<usize> for [T] {
    type Part = T;

    fn update_at(&mut self, index: usize, change: impl FnOnce(&mut T)) {
        change(&mut self[index]);
    }
}
