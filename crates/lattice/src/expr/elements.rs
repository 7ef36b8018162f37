//! The entries of symbolic tensors. No index becomes an address: a constant one picks values, and
//! one that differs between sites selects among them.

use std::ops::Index;

use kerngrad_ir::Predicate;

use super::{Expr, Operand};
use crate::element::Shape;
use crate::expansion::UpdateAt;
use crate::trace::{Term, refuse};
use crate::{Element, Error, Matrix, Numeric, Vector};

/// An index into a symbolic vector or matrix: a `usize`, or an `Expr<i32>` or `Expr<i64>`.
///
/// One that is out of bounds makes the loop fail.
pub trait Subscript: Copy {
    #[doc(hidden)]
    #[track_caller]
    fn position(self, len: usize) -> Position;
}

#[derive(Clone, Copy, Debug)]
pub enum Position {
    Known(usize),
    Traced(Term),
}

impl Subscript for usize {
    fn position(self, len: usize) -> Position {
        if self >= len {
            refuse(Error::usage(format!("the index {self} is out of bounds for {len} entries")));
        }
        Position::Known(if self < len { self } else { 0 })
    }
}

macro_rules! traced_subscripts {
    ($($ty:ty),*) => {$(
        impl Subscript for Expr<$ty> {
            fn position(self, len: usize) -> Position {
                let is_within = self.term().compare(Predicate::ULt, self.term().number(len as f64));
                is_within.require(format!("an index is out of bounds for {len} entries"));
                Position::Traced(self.term())
            }
        }
    )*};
}

traced_subscripts!(i32, i64);

impl Position {
    fn choose(self, candidate: usize, if_so: Term, if_not: Term) -> Term {
        match self {
            Self::Known(index) if index == candidate => if_so,
            Self::Known(_) => if_not,
            Self::Traced(index) => {
                index.compare(Predicate::Eq, index.number(candidate as f64)).select(if_so, if_not)
            }
        }
    }

    fn read(self, whole: Term, row: Shape) -> Term {
        match self {
            Self::Known(index) => whole.piece(row, index),
            Self::Traced(_) => (1..whole.shape.rows)
                .fold(whole.piece(row, 0), |found, i| self.choose(i, whole.piece(row, i), found)),
        }
    }
}

macro_rules! rows {
    ($($whole:ty => $row:ty),*) => {$(
        impl<T: Numeric, const N: usize, I: Subscript> Index<I> for Expr<$whole> {
            type Output = Expr<$row>;

            #[track_caller]
            fn index(&self, index: I) -> &Expr<$row> {
                Expr::lent(index.position(N).read(self.term(), <$row>::SHAPE))
            }
        }

        impl<T: Numeric, const N: usize, I: Subscript> UpdateAt<I> for Expr<$whole> {
            type Part = Expr<$row>;

            fn update_at(&mut self, index: I, change: impl FnOnce(&mut Expr<$row>)) {
                let (position, whole, shape) = (index.position(N), self.term(), <$row>::SHAPE);
                let mut row = Expr::of(position.read(whole, shape));
                change(&mut row);
                let rows = (0..N).map(|i| position.choose(i, row.term(), whole.piece(shape, i)));
                *self = Self::of(Term::joined(&Vec::from_iter(rows), whole.shape));
            }
        }
    )*};
}

rows!(Vector<T, N> => T, Matrix<T, N> => Vector<T, N>);

impl<T: Numeric, const N: usize, I: Subscript, J: Subscript> Index<(I, J)> for Expr<Matrix<T, N>> {
    type Output = Expr<T>;

    #[track_caller]
    fn index(&self, (row, column): (I, J)) -> &Expr<T> {
        &self[row][column]
    }
}

impl<T: Numeric, const N: usize, I: Subscript, J: Subscript> UpdateAt<(I, J)>
    for Expr<Matrix<T, N>>
{
    type Part = Expr<T>;

    fn update_at(&mut self, (row, column): (I, J), change: impl FnOnce(&mut Expr<T>)) {
        let mut entries = self[row];
        entries.update_at(column, change);
        self.update_at(row, |old| *old = entries);
    }
}
