//! The site of a loop, its neighbours, and the values of fields there.

use std::ops::{Add, AddAssign, Index, Sub, SubAssign};

use kerngrad_ir::IntOp;

use super::{Expr, Operand, Times};
use crate::expansion::UpdateAt;
use crate::site::Offset;
use crate::trace::graph::Operation;
use crate::trace::{Term, refuse};
use crate::{Element, Error, Field};

/// Far beyond any extent, and small enough that the differences of offsets fit in `i32`.
const MAX_STEPS: i64 = 1 << 29;

/// The site that a loop is at, or one at a fixed offset from it.
///
/// | site | is |
/// |---|---|
/// | `x + mu`, `x - mu` | one step forward or backward along the axis `mu`, a `usize` |
/// | `x + mu - nu` | the end of a path |
/// | `x + [2, 0, -1]` | at any offset |
///
/// A field is zero beyond an open boundary.
#[derive(Clone, Copy, Debug)]
pub struct Site(Offset);

impl Site {
    pub(crate) const OWN: Self = Self([0; 4]);

    /// The site so many steps along an axis, backward if they are negative.
    #[track_caller]
    #[must_use]
    pub fn step(self, axis: usize, steps: i32) -> Self {
        self.moved(axis, steps.into())
    }

    #[track_caller]
    fn moved(mut self, axis: usize, steps: i64) -> Self {
        match self.0.get(axis).map(|&offset| i64::from(offset) + steps) {
            Some(offset) if offset.abs() <= MAX_STEPS => self.0[axis] = offset as i32,
            Some(_) => refuse(Error::usage(format!("an offset has over {MAX_STEPS} steps"))),
            None => refuse(no_axis(axis)),
        }
        self
    }

    /// Its coordinate in the whole lattice, which wraps on a periodic axis.
    pub fn coordinate(self, axis: usize) -> Expr<i32> {
        Expr::of(Term::new(Operation::Coordinate { offset: self.0, axis }, &[], Term::I32))
    }

    /// Zero if the sum of its coordinates is even, and otherwise one.
    pub fn parity(self) -> Expr<i32> {
        let total = Term::new(Operation::CoordinateSum(self.0), &[], Term::I32);
        Expr::of(total.int(IntOp::And, &[total.number(1.0)]))
    }

    /// Whether it is short of every open boundary.
    pub fn is_inside(self) -> Expr<bool> {
        Expr::of(Term::new(Operation::Inside(self.0), &[], Term::BOOL))
    }

    /// The product of the links along a path from here. Each leg is an axis and a number of steps,
    /// and a step backward takes the adjoint of its link.
    ///
    /// A plaquette is `x.transport(&u, [(mu, 1), (nu, 1), (mu, -1), (nu, -1)])`.
    #[track_caller]
    pub fn transport<T: Times<T, Product = T>>(
        mut self,
        links: &[Field<T>],
        path: impl IntoIterator<Item = (usize, i32)>,
    ) -> Expr<T> {
        let mut factors = Vec::new();
        for (axis, steps) in path {
            let Some(link) = links.get(axis) else {
                refuse(Error::usage(format!("there are no links along the axis {axis}")));
                break;
            };
            // Any more than this overflow the trace.
            for _ in 0..steps.unsigned_abs().min(1 << 16) {
                let next = self.step(axis, steps.signum());
                factors.push(if steps > 0 {
                    link[self]
                } else {
                    Expr::of(link[next].term().adjoint())
                });
                self = next;
            }
        }
        factors.into_iter().product()
    }
}

fn no_axis(axis: usize) -> Error {
    Error::usage(format!("no lattice has an axis {axis}")).with_help("axes are counted from zero")
}

macro_rules! steps {
    ($($name:ident::$method:ident, $assign:ident::$assign_method:ident, $sign:literal;)*) => {$(
        impl $name<usize> for Site {
            type Output = Self;

            #[track_caller]
            fn $method(self, axis: usize) -> Self {
                self.moved(axis, $sign)
            }
        }

        impl<const N: usize> $name<[i32; N]> for Site {
            type Output = Self;

            #[track_caller]
            fn $method(mut self, offset: [i32; N]) -> Self {
                for (axis, steps) in offset.into_iter().enumerate() {
                    self = self.moved(axis, i64::from(steps).saturating_mul($sign));
                }
                self
            }
        }

        impl<Step> $assign<Step> for Site where Self: $name<Step, Output = Self> {
            #[track_caller]
            fn $assign_method(&mut self, step: Step) {
                *self = self.$method(step);
            }
        }
    )*};
}

steps! {
    Add::add, AddAssign::add_assign, 1;
    Sub::sub, SubAssign::sub_assign, -1;
}

/// Inside a loop, the field's value at a site.
impl<T: Element> Index<Site> for Field<T> {
    type Output = Expr<T>;

    #[track_caller]
    fn index(&self, site: Site) -> &Expr<T> {
        Expr::lent(Term::read(&self.raw, site.0))
    }
}

impl<T: Element> UpdateAt<Site> for Field<T> {
    type Part = Expr<T>;

    fn update_at(&mut self, site: Site, change: impl FnOnce(&mut Expr<T>)) {
        if site.0 != Site::OWN.0 {
            let help = "read from the opposite neighbour instead";
            return refuse(Error::usage("a loop writes only its own site").with_help(help));
        }
        let mut value = self[site];
        change(&mut value);
        value.term().write(&mut self.raw);
    }
}
