//! The ranges of `for`, whose bounds the host may know.

use std::iter::{Chain, Once, once};
use std::marker::PhantomData;
use std::ops::Range;

use kerngrad_ir::Predicate;

use super::control::{Condition, Control, Known, branch};
use super::{LeftTraced, Plain, RightTraced};
use crate::trace::Term;
use crate::trace::graph::Operation;
use crate::{Expr, Operand, Real};

#[diagnostic::on_unimplemented(message = "a loop cannot count from `{Self}` to `{End}`")]
pub trait Bounds<End, Kind> {
    type Trips: Iterator;
    type Condition: Condition + Copy;

    fn trips(self, end: End, inclusive: bool) -> (Self::Trips, Self::Condition);
}

impl<T: PartialOrd + Copy> Bounds<T, Plain> for T
where
    Range<T>: Iterator<Item = T>,
{
    type Trips = Chain<Range<T>, std::option::IntoIter<T>>;
    type Condition = bool;

    fn trips(self, end: T, inclusive: bool) -> (Self::Trips, bool) {
        ((self..end).chain((inclusive && self <= end).then_some(end)), true)
    }
}

/// Opens the region when it is asked for its one trip.
pub struct TracedTrips<R> {
    bounds: Once<[Term; 2]>,
    /// What to add to the index.
    shift: Option<Term>,
    index: PhantomData<R>,
}

impl<R: Real> Iterator for TracedTrips<R> {
    type Item = Expr<R>;

    fn next(&mut self) -> Option<Expr<R>> {
        let index = Term::new(Operation::For, &self.bounds.next()?, R::SHAPE);
        Some(Expr::of(self.shift.map_or(index, |shift| index.plus(shift))))
    }
}

impl<R: Real + Ord, End: Operand<Value = R>> Bounds<End, LeftTraced> for Expr<R> {
    type Trips = TracedTrips<R>;
    type Condition = Expr<bool>;

    fn trips(self, end: End, inclusive: bool) -> (Self::Trips, Expr<bool>) {
        let (start, end) = (self.term(), end.term());
        let (mut bounds, shift) = ([start, end], inclusive.then_some(start));
        // It counts its trips, since one past the end may wrap.
        if inclusive {
            let (none, count) = (end.number(0.0), end.minus(start).plus(end.number(1.0)));
            bounds = [none, start.compare(Predicate::Le, end).select(count, none)];
        }
        (TracedTrips { bounds: once(bounds), shift, index: PhantomData }, true.into())
    }
}

impl<R: Real + Ord> Bounds<Expr<R>, RightTraced> for R {
    type Trips = TracedTrips<R>;
    type Condition = Expr<bool>;

    fn trips(self, end: Expr<R>, inclusive: bool) -> (Self::Trips, Expr<bool>) {
        Expr::from(self).trips(end, inclusive)
    }
}

pub fn trips<Start: Bounds<End, Kind>, End, Kind>(
    start: Start,
    end: End,
    inclusive: bool,
) -> (Start::Trips, Control<Start::Condition>) {
    let (trips, condition) = start.trips(end, inclusive);
    (trips, branch(&condition))
}

pub fn trips_on_host<Start: Bounds<End, Kind, Condition: Known>, End, Kind>(
    start: Start,
    end: End,
    inclusive: bool,
) -> Start::Trips {
    start.trips(end, inclusive).0
}
