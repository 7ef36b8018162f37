//! Facts about a function that several crates need.

mod uniformity;

pub use uniformity::{Level, Uniformity};
