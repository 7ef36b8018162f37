//! Facts about a function that several crates need.

mod roots;
mod uniformity;

pub use roots::Roots;
pub use uniformity::{Level, Uniformity};
