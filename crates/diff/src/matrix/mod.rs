//! Whole matrices of derivatives, as plans.
//!
//! A loop runs a [vector](crate::lanes) derivative. Before each pass a kernel sets its seeds to the
//! next unit vectors, and after it another files the results as columns or rows.
//!
//! A matrix *per item* is a stack of blocks. Each buffer is dealt out among the items, and a pass
//! seeds the same number of every item at once. That gives the blocks only if no item's outputs
//! depend on another's inputs, which the plan first verifies by a launch with [`tags`].

mod assembly;
mod axis;
mod hessian;
mod jacobian;
mod kernels;
mod sweep;
pub(crate) mod tags;

use assembly::Assembly;
pub use axis::{floats_in, precision};
pub(crate) use hessian::hessian;
pub(crate) use jacobian::jacobian;
use kerngrad_ir::Direction;
use sweep::Pass;

use crate::Mode;
pub use crate::lanes::MAX_WIDTH;

/// The rows or columns that a pass gives, unless the request has a width.
pub const USUAL_WIDTH: u32 = 8;

/// Which entries a matrix has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `of` by `wrt`.
    Jacobian,
    /// `wrt` by `wrt`.
    Square,
    /// The diagonal of that.
    Diagonal,
}

impl Form {
    /// The matrix that a mode gives, if any.
    pub fn of(mode: Mode) -> Option<Self> {
        match mode {
            Mode::Jacobian => Some(Self::Jacobian),
            Mode::Hessian => Some(Self::Square),
            Mode::HessianDiagonal => Some(Self::Diagonal),
            _ => None,
        }
    }
}

/// What a request for a Jacobian or a Hessian adds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Asks for one small matrix for each item, in place of the whole one.
    pub per_item: Option<PerItem>,
    /// The mode that is known to be the cheaper. Without it the plan has both, and chooses.
    pub direction: Option<Direction>,
}

/// How buffers are dealt out among items.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PerItem {
    /// The buffers in `wrt` that all items have in common, as they have what is passed by value.
    pub shared: Vec<usize>,
    /// Element `k` of item `i` is at `k * items + i`, where an item's are otherwise consecutive.
    pub is_planar: bool,
}

/// A pass in reverse costs about as much as so many forward.
const REVERSE_COST: i64 = 2;

/// The mode that gives a matrix or block of this shape for less.
pub fn cheaper_direction(rows: u64, columns: u64) -> Direction {
    let is_forward = columns <= rows.saturating_mul(REVERSE_COST as u64);
    if is_forward { Direction::Forward } else { Direction::Reverse }
}
