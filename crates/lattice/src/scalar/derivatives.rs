//! Gradients and forces, and what they can be taken by.

use std::panic::Location;

use kerngrad_ir::Constant;

use super::{Part, Scalar};
use crate::adjoint::{Gradients, Variable, Wanted, backward};
use crate::field::RawField;
use crate::history::{self, Key, Writer};
use crate::trace::from_bits;
use crate::{Complex, Element, Error, Field, Float, Matrix, Numeric, Result};

impl<R: Float> Scalar<R> {
    /// Its gradient by a field or a [parameter](Self::new), or by an array, slice or tuple of them.
    ///
    /// For a complex entry `z` it is ∂S/∂(Re z) + i ∂S/∂(Im z), so that a change δ of a field
    /// changes the sum by Re ⟨gradient, δ⟩. Other fields count as independent, unless the loops
    /// that wrote them were [recorded](crate::record).
    #[track_caller]
    pub fn gradient<V: Variables>(&self, by: V) -> Result<V::Gradient> {
        self.derivative(by, false)
    }

    /// The force on links U of a group: minus the projection of G U† onto the Lie algebra, where G
    /// is the [`gradient`](Self::gradient). It takes no kernel more than that does.
    ///
    /// If U moves to exp(εX) U, with X in the algebra, the sum changes by −ε Re ⟨force, X⟩. So
    /// U′ = P U and P′ = force conserve ½ ‖P‖² plus the sum.
    #[track_caller]
    pub fn force<L: Links>(&self, links: L) -> Result<L::Gradient> {
        self.derivative(links, true)
    }

    #[track_caller]
    fn derivative<V: Variables>(&self, by: V, is_force: bool) -> Result<V::Gradient> {
        let caller = Location::caller();
        let gradient = self.parts().and_then(|parts| {
            let seeds = parts.iter().filter_map(|part| Some((part.followed()?, part.weight)));
            let seeds = Vec::from_iter(seeds);
            seeds.iter().for_each(|(origin, _)| history::escape(origin));
            by.take(&backward(&seeds, &Wanted { groups: by.groups()?, is_force })?)
        });
        gradient.map_err(|error| error.at(caller))
    }
}

/// What a [gradient](Scalar::gradient) can be taken by: a reference to a [`Field`] or [`Scalar`] of
/// floats, or to an array, slice or `Vec` of them, or a tuple of such references.
#[diagnostic::on_unimplemented(
    message = "there is no gradient by `{Self}`",
    note = "pass a reference to a `Field` of floats, or to an array of them",
    note = "for a number, use `let beta = Scalar::new(5.7)`, and write `beta[x]` in the loop"
)]
pub trait Variables {
    /// The same arrangement of new fields, with a plain value for each scalar.
    type Gradient;

    /// In groups, of each of which the sum must depend on some member.
    #[doc(hidden)]
    fn groups(&self) -> Result<Vec<Vec<Variable>>>;

    #[doc(hidden)]
    fn take(&self, gradients: &Gradients) -> Result<Self::Gradient>;
}

/// What has a [force](Scalar::force): fields of complex numbers for U(1), of complex matrices for
/// SU(N) and of real ones for SO(N), and references and collections as for [`Variables`].
#[diagnostic::on_unimplemented(
    message = "there is no force on `{Self}`",
    note = "links are matrices or complex numbers; for other fields, take the `gradient`"
)]
pub trait Links: Variables {}

#[diagnostic::do_not_recommend]
impl<R: Float> Links for Field<Complex<R>> {}
#[diagnostic::do_not_recommend]
impl<T: Numeric<Real: Float>, const N: usize> Links for Field<Matrix<T, N>> {}
impl<L: Links + ?Sized> Links for &L {}
impl<L: Links> Links for [L] {}
impl<L: Links> Links for Vec<L> {}
impl<L: Links, const N: usize> Links for [L; N] {}

#[diagnostic::do_not_recommend]
impl<T: Element<Real: Float>> Variables for Field<T> {
    type Gradient = Self;

    fn groups(&self) -> Result<Vec<Vec<Variable>>> {
        let is_recorded = matches!(self.raw.stamp.writer(), Writer::Recording(_));
        Ok(vec![vec![Variable { key: (self.raw.stamp.id(), 0), is_recorded }]])
    }

    fn take(&self, gradients: &Gradients) -> Result<Self> {
        let found = gradients.fields.get(&(self.raw.stamp.id(), 0)).map(RawField::snapshot);
        found.map_or_else(|| Self::new(self.lattice()), |raw| Ok(Self::from_raw(raw)))
    }
}

impl<T: Element<Real: Float>> Scalar<T> {
    fn key(&self) -> Result<Key> {
        match self.parts()? {
            [Part { weight: 1.0, origin: origin @ history::Origin::Given { .. }, .. }] => {
                Ok(origin.key())
            }
            _ => Err(Error::usage("there is no gradient by a scalar that was computed")
                .with_help("make a parameter of its value, with `Scalar::new`")),
        }
    }
}

impl<T: Element<Real: Float>> Variables for Scalar<T> {
    type Gradient = T;

    fn groups(&self) -> Result<Vec<Vec<Variable>>> {
        Ok(vec![vec![Variable { key: self.key()?, is_recorded: false }]])
    }

    fn take(&self, gradients: &Gradients) -> Result<T> {
        let bits = |&number: &f64| Constant::float(T::SHAPE.scalar.into(), number).bits;
        let found = gradients.scalars.get(&self.key()?);
        Ok(found.map_or(T::zeroed(), |it| from_bits(&Vec::from_iter(it.iter().map(bits)))))
    }
}

impl<V: Variables + ?Sized> Variables for &V {
    type Gradient = V::Gradient;

    fn groups(&self) -> Result<Vec<Vec<Variable>>> {
        V::groups(self)
    }

    fn take(&self, gradients: &Gradients) -> Result<V::Gradient> {
        V::take(self, gradients)
    }
}

impl<V: Variables> Variables for [V] {
    type Gradient = Vec<V::Gradient>;

    fn groups(&self) -> Result<Vec<Vec<Variable>>> {
        Ok(vec![self.iter().map(V::groups).collect::<Result<Vec<_>>>()?.concat().concat()])
    }

    fn take(&self, gradients: &Gradients) -> Result<Self::Gradient> {
        self.iter().map(|variable| variable.take(gradients)).collect()
    }
}

impl<V: Variables> Variables for Vec<V> {
    type Gradient = Vec<V::Gradient>;

    fn groups(&self) -> Result<Vec<Vec<Variable>>> {
        self.as_slice().groups()
    }

    fn take(&self, gradients: &Gradients) -> Result<Self::Gradient> {
        <[V]>::take(self, gradients)
    }
}

impl<V: Variables, const N: usize> Variables for [V; N] {
    type Gradient = [V::Gradient; N];

    fn groups(&self) -> Result<Vec<Vec<Variable>>> {
        self.as_slice().groups()
    }

    fn take(&self, gradients: &Gradients) -> Result<Self::Gradient> {
        let mut all = <[V]>::take(self, gradients)?.into_iter();
        Ok(std::array::from_fn(|_| all.next().expect("there is one for each")))
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*)),*) => {$(
        impl<$($part: Variables),*> Variables for ($($part),*) {
            type Gradient = ($($part::Gradient),*);

            fn groups(&self) -> Result<Vec<Vec<Variable>>> {
                Ok([$(self.$index.groups()?),*].concat())
            }

            fn take(&self, gradients: &Gradients) -> Result<Self::Gradient> {
                Ok(($(self.$index.take(gradients)?),*))
            }
        }
    )*};
}

tuples!((A 0, B 1), (A 0, B 1, C 2), (A 0, B 1, C 2, D 3));
