//! What the macros expand to. Not a stable interface.
//!
//! Most traits here have one implementation for plain values, which does what Rust would, and
//! others for symbolic ones. Their last parameter only keeps those apart, and is always inferred.

#![allow(missing_docs, missing_debug_implementations)]

mod control;
mod hints;
mod merge;
mod operators;
mod ranges;
mod variables;

use std::panic::Location;

pub use control::{branch, on_host, release};
pub use hints::*;
pub use operators::*;
pub use ranges::{trips, trips_on_host};
pub use variables::{Keep, Lift, UpdateAt, assign, probe};

use crate::trace::Trace;
use crate::{Element, Expr, Lattice, Operand, Result, Scalar, Site};

pub struct Plain;
pub struct LeftTraced;
pub struct RightTraced;

pub fn owned(lattice: &Lattice) -> Lattice {
    lattice.clone()
}

#[track_caller]
pub fn each(lattice: &Lattice, body: impl FnOnce(Site)) -> Result<()> {
    let caller = Location::caller();
    let trace = Trace::of(|| body(Site::OWN));
    trace.and_then(|it| crate::run::each(lattice, it, caller)).map_err(|error| error.at(caller))
}

#[track_caller]
pub fn sum<T: Element>(lattice: &Lattice, body: impl FnOnce(Site) -> Expr<T>) -> Scalar<T> {
    Scalar::sum(lattice, body)
}

pub fn term<O: Operand<Value: Element>>(value: O) -> Expr<O::Value> {
    Expr::of(value.term())
}
