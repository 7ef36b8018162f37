//! The rules of differentiation, and what is rewritten or refused before they apply.

mod bits;
pub mod builtins;
mod collectives;
mod conventions;
mod enzyme;
mod refusals;
