//! Facts about a function that several crates need.
