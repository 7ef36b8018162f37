//! Fields on lattices, with site loops that run on every device and have derivatives.

#![warn(missing_docs, missing_debug_implementations)]
#![allow(dead_code)]

mod element;
mod error;
mod field;
pub mod ildg;
mod lattice;
mod ranks;
mod run;
mod site;
mod stamp;

pub use element::{Complex, Element, Float, Matrix, Numeric, Real, Su3, Vector};
pub use error::{Error, ErrorKind, Result};
pub use field::{Field, View, ViewMut};
pub use lattice::{Lattice, LatticeBuilder};
pub use ranks::Ranks;
