//! Fields on lattices, with site loops that run on every device and have derivatives.
//!
//! ```
//! use kerngrad_lattice::{Field, Lattice, each, sum};
//!
//! let lattice = Lattice::new([16, 16])?;
//! let mut phi = Field::<f64>::gaussian(&lattice, 1)?;
//! let energy = sum!(lattice, |x| (phi[x + 0] - phi[x]).norm2() + (phi[x + 1] - phi[x]).norm2());
//! let slope = energy.gradient(&phi)?;
//! each!(lattice, |x| phi[x] -= 0.1 * slope[x])?;
//! # Ok::<(), kerngrad_lattice::Error>(())
//! ```
//!
//! The manual starts at `docs/lattice.md`.

#![warn(missing_docs, missing_debug_implementations)]

// The macros name this crate.
extern crate self as kerngrad_lattice;

mod adjoint;
mod element;
mod error;
#[doc(hidden)]
pub mod expansion;
mod expr;
mod field;
mod history;
pub mod ildg;
mod lattice;
mod lower;
mod ranks;
mod reduce;
mod run;
mod scalar;
mod site;
mod stamp;
mod trace;

pub use element::{Complex, Element, Float, Matrix, Numeric, Real, Su3, Vector};
pub use error::{Error, ErrorKind, Result};
pub use expr::{CastTo, Expr, Operand, Plus, Site, Subscript, Times};
pub use field::{Field, View, ViewMut};
pub use history::{checkpoint, record, unrecorded};
pub use lattice::{Lattice, LatticeBuilder};
pub use ranks::Ranks;
pub use scalar::{Links, Scalar, Variables};

/// Runs a body at every site of a lattice, as one kernel: `each!(lattice, |x| c[x] = a[x] * b[x])`.
///
/// It gives a [`Result<()>`](Result). In the body, `x` is a [`Site`], and a field gives an [`Expr`]
/// there. The body may use `let`, `if`, `for`, captured values and functions, and may assign to
/// fields at `x`. It cannot read such a field at another site.
pub use kerngrad_lattice_macros::each;

/// Adds up a body's value over all sites: `sum!(lattice, |x| a[x] * b[x])`.
///
/// It gives a [`Scalar`], which has a value and gradients. The body is as for [`each!`], but
/// writes no field.
pub use kerngrad_lattice_macros::sum;

/// Lets a function use `if`, `for`, comparisons, `as` and assignment as the body of [`each!`] does.
///
/// A function that needs only operators, methods and indexing works without it.
pub use kerngrad_lattice_macros::per_site;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/lattice.md")]
#[doc = include_str!("../../../docs/lattice-fields.md")]
#[doc = include_str!("../../../docs/gauge-fields.md")]
#[cfg_attr(feature = "mpi", doc = include_str!("../../../docs/lattice-mpi.md"))]
struct Manual;
