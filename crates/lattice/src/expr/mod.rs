//! The values of a loop's body.

mod elements;
mod functions;
mod operators;
mod site;
mod tensors;

use std::fmt;
use std::marker::PhantomData;
use std::sync::LazyLock;

use bytemuck::TransparentWrapper;
pub use elements::Subscript;
pub use operators::{Plus, Times};
pub use site::Site;
pub use tensors::CastTo;

use crate::Element;
use crate::element::Shape;
use crate::trace::{self, Captured, HANDLES, Handle, Term, bits_of};

/// A `T` that may differ from site to site: what a field gives inside a loop.
///
/// It stands for a computation of the kernel, and means nothing outside the loop that made it. It
/// has the operators of `T`, and plain numbers and tensors mix with it. A function that takes or
/// returns it becomes part of the loop that calls it.
///
/// ```
/// use kerngrad_lattice::{Expr, Field, Lattice, Site, each};
///
/// fn slope(height: &Field<f64>, x: Site, mu: usize) -> Expr<f64> {
///     0.5 * (height[x + mu] - height[x - mu])
/// }
///
/// let lattice = Lattice::new([8, 8])?;
/// let height = Field::from_fn(&lattice, |[x, y, ..]| (3 * x + 4 * y) as f64)?;
/// let mut steepness = Field::<f64>::new(&lattice)?;
/// each!(lattice, |x| steepness[x] = slope(&height, x, 0).hypot(slope(&height, x, 1)))?;
/// assert_eq!(steepness.get([2, 2])?, 5.0);
/// # Ok::<(), kerngrad_lattice::Error>(())
/// ```
#[derive(TransparentWrapper)]
#[repr(transparent)]
#[transparent(Handle)]
pub struct Expr<T>(Handle, PhantomData<*const T>);

impl<T> Expr<T> {
    pub(crate) fn of(term: Term) -> Self {
        Self(term.handle, PhantomData)
    }

    /// `Index` must lend what it gives, so every handle has a home that lasts.
    pub(crate) fn lent<'a>(term: Term) -> &'a Self {
        static ALL: LazyLock<Vec<Handle>> = LazyLock::new(|| (0..=HANDLES).map(Handle).collect());
        Self::wrap_ref(&ALL[term.handle.0 as usize])
    }
}

impl<T> Clone for Expr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Expr<T> {}

impl<T> fmt::Debug for Expr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr<{}>", std::any::type_name::<T>())
    }
}

/// What a loop can compute with: an [`Expr`], or a plain [`Element`] or `bool` that is the same at
/// all sites.
#[diagnostic::on_unimplemented(
    message = "a loop cannot compute with `{Self}`",
    note = "it takes `f32`, `f64`, `i32`, `i64`, `Complex`, `Vector` and `Matrix`",
    note = "a `Field` or a `Scalar` gives its value when it is indexed by a site: `a[x]`"
)]
pub trait Operand: Copy {
    /// Its type at one site.
    type Value;

    #[doc(hidden)]
    fn term(self) -> Term;
}

impl<T: Element> Operand for T {
    type Value = T;

    fn term(self) -> Term {
        Term::captured(T::SHAPE, Captured { bits: bits_of(&self), origin: None })
    }
}

/// What an [`Expr`] can stand for. With one `Operand` for all, rustc infers `T` from that.
pub trait Symbolic {
    const LAYOUT: Shape;
}

impl<T: Element> Symbolic for T {
    const LAYOUT: Shape = T::SHAPE;
}

impl Symbolic for bool {
    const LAYOUT: Shape = Term::BOOL;
}

impl<T: Symbolic> Operand for Expr<T> {
    type Value = T;

    fn term(self) -> Term {
        Term { handle: self.0, shape: T::LAYOUT }
    }
}

impl Operand for bool {
    type Value = Self;

    fn term(self) -> Term {
        Term::new(trace::graph::Operation::Constant(vec![self.into()]), &[], Term::BOOL)
    }
}

impl<T: Element> From<T> for Expr<T> {
    fn from(value: T) -> Self {
        Self::of(value.term())
    }
}

impl From<bool> for Expr<bool> {
    fn from(value: bool) -> Self {
        Self::of(value.term())
    }
}
