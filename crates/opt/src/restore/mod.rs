//! Undoes what LLVM's optimiser does to indices and loops, which hides them from the analyses.

mod guards;
mod halves;
mod loops;

pub(crate) use halves::narrow_indices;
pub(crate) use loops::{count_rotated_loops, merge_last_values};
