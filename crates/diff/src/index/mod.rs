//! Reasoning about integers and addresses.
//!
//! An integer is read as a [`Poly`]nomial over ids, loop trips, arguments and values that nothing
//! is known about. The conditions and loops around an instruction give [`Facts`], from which
//! inequalities are proved. What a proof needs of the launch or of the arguments is never assumed:
//! it comes back as a [`Guard`] for the host to check.

mod atom;
mod conditions;
mod coverage;
mod emit;
mod epochs;
mod facts;
mod geometry;
mod guard;
mod overlap;
mod place;
mod poly;
mod range;
mod reading;
mod sites;
mod users;

pub use atom::{Atom, Derived, Id, Unknown};
pub use conditions::{Truths, choice};
pub use coverage::covered_bytes;
pub use emit::Emitter;
pub use facts::{Facts, Risk};
pub use geometry::{Geometry, Trust};
pub use guard::{Guard, Guarded};
pub use overlap::Overlap;
pub use place::Place;
pub use poly::Poly;
pub use range::Range;
pub use sites::{Indexing, Site};
