//! Values of the whole lattice that have derivatives: sums, and the parameters of loops.

mod arithmetic;
mod derivatives;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Index;
use std::panic::Location;

pub use derivatives::{Links, Variables};
use kerngrad_ir::Constant;

use crate::history::{self, Origin, Step, Writer};
use crate::run::Program;
use crate::stamp::fresh_id;
use crate::trace::{self, Captured, Term, Trace, bits_of, from_bits};
use crate::{Element, Error, Expr, Field, Lattice, Operand, Result, Site};

/// One `T` for the whole lattice, which derivatives can follow: a [`sum!`](crate::sum), or a
/// [parameter](Self::new).
///
/// A sum runs when its [`value`](Self::value) is first needed, and its [`gradient`](Self::gradient)
/// does not need that. Both see the fields as they were when it was made, so a field that is
/// written while the sum lives takes a second buffer.
///
/// In a loop, `scalar[x]` is its value at every site. Real ones can be added, subtracted and scaled.
///
/// ```
/// use kerngrad_lattice::{Field, Lattice, Scalar, sum};
///
/// let lattice = Lattice::new([4, 4])?;
/// let (phi, mass) = (Field::from_fn(&lattice, |_| 3.0_f64)?, Scalar::new(0.5));
/// let action = sum!(lattice, |x| (mass[x] * phi[x]).norm2());
/// assert_eq!(action.value()?, 36.0);
/// let (by_phi, by_mass) = action.gradient((&phi, &mass))?;
/// assert_eq!((by_phi.get([0, 0])?, by_mass), (1.5, 144.0));
/// # Ok::<(), kerngrad_lattice::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "a sum runs only when its value or gradient is asked for"]
pub struct Scalar<T> {
    /// It is their sum. There is at least one.
    parts: Result<Vec<Part>>,
    element: PhantomData<T>,
}

#[derive(Clone)]
struct Part {
    /// One, unless `T` is a real float.
    weight: f64,
    origin: Origin,
    /// The value of a parameter.
    given: Vec<u64>,
}

impl Part {
    /// Its origin, unless derivatives are to take it for a constant.
    fn followed(&self) -> Option<&Origin> {
        match &self.origin {
            Origin::Output(step, _) if step.is_sealed() => None,
            origin => Some(origin),
        }
    }

    fn bits(&self) -> Result<Vec<u64>> {
        match &self.origin {
            Origin::Given { .. } => Ok(self.given.clone()),
            Origin::Output(step, _) => step.total(),
        }
    }
}

impl<T: Element> Scalar<T> {
    /// A parameter to differentiate by. A plain captured value does for any other purpose.
    pub fn new(value: T) -> Self {
        Self::single(
            Ok(Origin::Given { id: fresh_id(), version: 0, writer: Writer::Unknown }),
            bits_of(&value),
        )
    }

    fn single(origin: Result<Origin>, given: Vec<u64>) -> Self {
        let parts = origin.map(|origin| vec![Part { weight: 1.0, origin, given }]);
        Self { parts, element: PhantomData }
    }

    #[track_caller]
    pub(crate) fn sum(lattice: &Lattice, body: impl FnOnce(Site) -> Expr<T>) -> Self {
        let caller = Location::caller();
        let origin = Trace::of(|| body(Site::OWN).term().write_own("terms")).and_then(|trace| {
            let mut own = (0..trace.fields.len()).filter(|&field| trace.fields[field].is_some());
            if let Some(field) = own.find(|&field| trace.graph.writes(field)) {
                let message = format!("a sum cannot write `{}`", trace.graph.fields[field].name);
                return Err(Error::usage(message).with_help("write it in an `each!` first"));
            }
            let program = Program::of(lattice, "sum", &trace)?;
            let step = Step::new(lattice, &program, &trace, caller).kept_sum();
            Ok(Origin::Output(step, trace.fields.len() - 1))
        });
        Self::single(origin.map_err(|error| error.at(caller)), Vec::new())
    }

    fn parts(&self) -> Result<&[Part]> {
        self.parts.as_deref().map_err(Error::clone)
    }

    /// Waits for it. Every rank must ask, and all get the same bits, on every run.
    pub fn value(&self) -> Result<T> {
        let (parts, ty) = (self.parts()?, T::SHAPE.scalar.into());
        if T::SHAPE.scalar.is_float() {
            parts.iter().filter_map(Part::followed).for_each(history::escape);
        }
        if let [only @ Part { weight: 1.0, .. }] = parts {
            return Ok(from_bits(&only.bits()?));
        }
        let mut total = 0.0;
        for part in parts {
            total +=
                part.weight * Constant { ty, bits: part.bits()?[0] }.real().unwrap_or_default();
        }
        Ok(from_bits(&[Constant::float(ty, total).bits]))
    }

    fn term(&self) -> Result<Term> {
        let mut terms = Vec::new();
        for part in self.parts()? {
            let origin = part.followed().filter(|_| T::SHAPE.scalar.is_float()).cloned();
            let term = Term::captured(T::SHAPE, Captured { bits: part.bits()?, origin });
            terms.push(if part.weight == 1.0 {
                term
            } else {
                term.times(weight::<T>(part.weight))
            });
        }
        Ok(terms[1..].iter().copied().fold(terms[0], Term::plus))
    }
}

fn weight<T: Element>(weight: f64) -> Term {
    let bits = vec![Constant::float(T::SHAPE.scalar.into(), weight).bits];
    Term::captured(T::Real::SHAPE, Captured { bits, origin: None })
}

/// Inside a loop, its value, which is the same at all sites.
impl<T: Element> Index<Site> for Scalar<T> {
    type Output = Expr<T>;

    fn index(&self, _: Site) -> &Expr<T> {
        Expr::lent(self.term().unwrap_or_else(|error| {
            trace::refuse(error);
            Expr::<T>::zero().term()
        }))
    }
}

impl<T> fmt::Debug for Scalar<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scalar<{}>", std::any::type_name::<T>())
    }
}

impl<T: Element> Field<T> {
    /// The sum of its elements.
    #[track_caller]
    pub fn sum(&self) -> Scalar<T> {
        Scalar::sum(self.lattice(), |x| self[x])
    }

    /// The sum of the squared moduli of all its entries.
    #[track_caller]
    pub fn norm2(&self) -> Scalar<T::Real> {
        Scalar::sum(self.lattice(), |x| self[x].norm2())
    }

    /// The inner product, which conjugates `self`.
    #[track_caller]
    pub fn inner(&self, other: &Self) -> Scalar<T::Entry> {
        crate::sum!(self.lattice(), |x| self[x].inner(other[x]))
    }
}
